/* What a table's definition asks of each row that is written: defaults, generated and identity
 * columns, CHECK constraints and invariants. They become part of the expressions that give the
 * row's values, so every way of writing keeps them, and only rules that a write touches cost it
 * anything. */
#pragma once

#include "commands/target.h"
#include "expr/constraint.h"

typedef struct Rule {
    Constraint constraint;
    const AstExpr *ast;
    Positions columns; /* in the table, of the constraint's */
} Rule;

typedef struct GeneratedColumn {
    size_t position;
    Rule rule; /* that a given value must keep */
    Expr *value;
} GeneratedColumn;

typedef struct IdentityColumn {
    size_t position;
    bool takes_values; /* BY DEFAULT */
    Numbering numbering;
} IdentityColumn;

/* It lives in the statement's arena. */
typedef struct RowRules {
    Statement *statement;
    const Type *schema;
    Layout layout;
    Scope *scope;
    LIST(Rule) checks;
    LIST(GeneratedColumn) generated;
    LIST(IdentityColumn *) identities;
} RowRules;

/* `layout` has a column for each field of the schema. */
Status row_rules_bind(Statement *statement, const Metadata *metadata, Layout layout, RowRules *out,
                      Error *err);

/* In both, `values` has a place for each column: NULL if none is given, or else a value that
 * expr_assign has fitted to it. */

/* Gives every column a value. */
Status row_rules_insert(const RowRules *rules, Expr **values, Error *err);
/* A column that keeps its value stays NULL. Old values are read through the layout. */
Status row_rules_update(const RowRules *rules, Expr **values, Error *err);
/* After the rows are written: raises the high-water marks of the identity columns. */
Status row_rules_finish(const RowRules *rules, Transaction *transaction, Error *err);

/* A constraint or a generated column that reads the column or nested field; or NULL. */
const Rule *row_rules_find_reader(const RowRules *rules, Names path, bool *is_generated);

/* Moves `*value` on to the first number of the column's sequence that does not lie before it. */
Status identity_round_up(Arena *arena, const Field *column, Int128 *value, Error *err);

/* Whether the table computes the column's value: it is generated, or an identity. */
bool column_is_computed(const Field *column);
/* The bare word DEFAULT. */
bool ast_is_default(const AstExpr *ast);
/* What DEFAULT means for a column that is not computed: NULL, if it has none. */
Status column_default(Arena *arena, const Field *column, AstExpr **out, Error *err);
