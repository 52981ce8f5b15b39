/* Column definitions, as CREATE TABLE and ALTER TABLE give them. */
#pragma once

#include "commands/row_rules.h"

/* bind_field, with DEFAULT and GENERATED kept in the field's metadata. */
Status column_define(Statement *statement, const AstField *ast, Field *out, Error *err);
/* Checks that it is a constant that fits the column, and stores its text. */
Status column_set_default(Statement *statement, Field *column, const AstExpr *ast, Error *err);
/* Refuses defaults unless the table has their feature, or its properties ask for it. `protocol` is
 * NULL for a new table. */
Status columns_check_defaults(const Protocol *protocol, const Metadata *metadata, Error *err);
/* Binds and checks the generated and identity columns and the constraints of a new table. */
Status columns_check_rules(Statement *statement, const Metadata *metadata, RowRules *rules,
                           Error *err);
