/* An ALTER TABLE: each action changes a copy of the table's metadata, which is then committed. */
#pragma once

#include "commands/target.h"

typedef struct Alteration {
    Command *command;
    Statement *statement;
    Arena *arena;
    const AstAlterTable *ast;
    Target target;
    Metadata metadata; /* its lists are its own */
} Alteration;
