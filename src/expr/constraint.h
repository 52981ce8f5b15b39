/* What a table's definition adds to the values that are written to it. */
#pragma once

#include "expr/expr.h"

/* A condition that must be TRUE of every row. */
typedef struct Constraint {
    const char *name, *text; /* for the message */
    Expr *condition;
    Layout columns; /* that it reads */
    Names column_names;
} Constraint;

/* `values` has one for each of the constraint's columns, and perhaps one more. The result is the
 * one at `carrier`, and raises on a row that violates the constraint. Each is computed once. */
Status expr_constrain(const ExprContext *context, const Constraint *constraint, Exprs values,
                      size_t carrier, Expr **out, Error *err);

/* The numbers first, first + step..., of which each is given to one row, on any thread. */
typedef struct Numbering {
    const char *name; /* of its column */
    Int128 first;
    int64_t step;
    _Atomic int64_t given;
} Numbering;

Status expr_next_number(const ExprContext *context, Numbering *numbering, Expr **out, Error *err);
