/* Several expressions evaluated together. One thread at a time. */
#pragma once

#include "column/key_table.h"
#include "expr/evaluate.h"

/* Zeroed, it has no expressions. */
typedef struct Projection {
    Budget *budget;
    size_t count;
    Evaluator **evaluators;
} Projection;

Status projection_init(Budget *budget, Exprs expressions, const Layout *layout, Projection *out,
                       Error *err);
void projection_release(Projection *projection);
/* A batch of the results, row for row, in which `rows` are selected. */
Status projection_run(Projection *projection, const Batch *batch, Selection rows, Batch *out,
                      Error *err);

/* Whether a term could be the key of a hash join. */
static inline bool expr_is_equality(const Expr *term) {
    return term->kind == EXPR_COMPARE && term->deterministic &&
           (term->comparison == COMPARE_EQUAL || term->comparison == COMPARE_NULL_SAFE_EQUAL);
}

/* Appends an expression that reads each column. */
Status layout_expressions(const ExprContext *context, Layout layout, Exprs *out, Error *err);
/* A column of no identity for each expression. */
Status layout_append_types(Arena *arena, Layout *layout, Exprs expressions, Error *err);
/* Gives the columns the identities 1, 2, 3..., for use inside one operator. */
void layout_number(Layout *layout);
Status layout_concatenate(Arena *arena, Layout left, Layout right, Layout *out, Error *err);
/* Sets reads[i] for each column of `layout` that `expr`, which may be NULL, reads. */
Status layout_mark_reads(Arena *arena, const Layout *layout, const Expr *expr, bool *reads,
                         Error *err);

/* A key table with the types of a layout's columns, or of expressions. */
Status key_table_for_layout(Budget *budget, const Layout *layout, KeyTable **out, Error *err);
Status key_table_for_expressions(Budget *budget, Exprs keys, KeyTable **out, Error *err);
