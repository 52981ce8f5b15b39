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

/* ---- alter_rows.c: the actions that look at the table's rows ---- */

Status alter_add_constraint(Alteration *alteration, Error *err);
Status alter_drop_constraint(Alteration *alteration, Error *err);
/* Refuses a column or nested field that holds a NULL. */
Status alter_check_not_null(Alteration *alteration, const AstName *path, Error *err);
/* Moves an identity column's high-water mark past the values that it holds. */
Status alter_sync_identity(Alteration *alteration, const AstName *path, Field *column, Error *err);

/* ---- alter_columns.c ---- */

Status alter_columns(Alteration *alteration, Error *err);
