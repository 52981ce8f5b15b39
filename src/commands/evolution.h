/* Schema evolution: a table grows to hold the data that is written to it. */
#pragma once

#include "commands/dml.h"

/* Whether the statement or the session asks for it. */
bool evolution_is_wanted(const Command *command);

/* Adds the columns and nested fields of `data` that the table lacks, and widens types if it allows
 * that. Columns are matched by name, and nested fields as `nested` says. Call it before anything is
 * bound to the table, whose layout and scope it renews. */
Status evolution_apply(Dml *dml, const Type *data, FieldMatch nested, Error *err);
