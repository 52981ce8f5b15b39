/* Running expressions over batches. An evaluator belongs to one thread at a time. It touches only
 * the columns that its expression reads (the others may be NULL pointers), and only the selected
 * rows: no other row can raise. */
#pragma once

#include "column/batch.h"
#include "expr/expr.h"

typedef struct Evaluator Evaluator;

/* `layout` describes the batches to come, and is not kept. */
Status evaluator_create(Budget *budget, const Expr *expr, const Layout *layout, Evaluator **out,
                        Error *err);
/* Says which part of the input it will see, in the order of the rows. That makes seeded random
 * numbers and row ids the same in every run; otherwise parts are numbered as they start. */
void evaluator_set_part(Evaluator *evaluator, uint32_t part);
void evaluator_destroy(Evaluator **evaluator);

/* Gives a vector of batch->row_count rows, in any shape, whose `rows` hold the results.
 * `rows` ascends, and stands in for the batch's own selection. */
Status evaluator_run(Evaluator *evaluator, const Batch *batch, Selection rows, Vector **out,
                     Error *err);
/* Those of `rows` for which a predicate is TRUE; valid until this evaluator's next call. */
Status evaluator_filter(Evaluator *evaluator, const Batch *batch, Selection rows, Selection *out,
                        Error *err);

/* An expression that reads no column, as a vector of one row. */
Status expr_evaluate_constant(Budget *budget, const Expr *expr, Vector **out, Error *err);
