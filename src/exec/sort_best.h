/* The first step of ORDER BY with a small LIMIT. */
#pragma once

#include "exec/operators.h"

/* Leaves of each split not many more than its first `limit` rows, or gives `input` itself if the
 * limit is large. `key_columns` says where the keys' values stand. */
Status sort_keep_best(const ExecContext *context, Operator *input, SortKeys keys,
                      const size_t *key_columns, uint64_t limit, Operator **out, Error *err);
