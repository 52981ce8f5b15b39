/* Sorting each batch on its own, ahead of a whole sort on few distinct keys. That sort then gathers
 * runs of rows, where it would miss the cache for every value. */
#pragma once

#include "exec/operators.h"

/* Gives the rows that pass `filter`, which may be NULL, in vectors that hold no others. */
Status exec_sort_batches(const ExecContext *context, Operator *input, Expr *filter, SortKeys keys,
                         Operator **out, Error *err);
