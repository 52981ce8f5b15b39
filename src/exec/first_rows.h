/* The first row of each partition of a window, found by hashing instead of sorting. */
#pragma once

#include "exec/operators.h"

/* Of the rows with equal `partition`, gives the one that comes first in `order`, and of those that
 * tie, the earliest. The expressions are deterministic. If many rows are expected, they may come
 * out in any order. */
Status exec_first_rows(const ExecContext *context, Operator *input, Exprs partition, SortKeys order,
                       double expected_rows, Operator **out, Error *err);
