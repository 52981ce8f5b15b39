/* The order of rows by several keys. */
#pragma once

#include "exec/operators.h"

/* The rows 0..count of `columns`, one for each of `keys`, in stable order. The caller frees it. */
Status order_rows(const Runtime *runtime, SortKeys keys, Vector *const *columns, uint32_t count,
                  uint32_t **out, Error *err);
/* The same for keys that stand among other columns. */
Status order_batch_rows(const Runtime *runtime, SortKeys keys, const size_t *key_columns,
                        const Batch *batch, uint32_t **out, Error *err);
/* Below zero if row `a_row` comes first under `key`. */
int order_compare(const SortKey *key, const Vector *a, uint32_t a_row, const Vector *b,
                  uint32_t b_row);

/* Has a new sort fetch its rows on all threads, for a consumer that takes the splits in order. */
void sort_expect_puller(Operator *sort);
/* Reads all of a new sort's input, for a consumer that takes its splits in order unless each has
 * whole groups: all the rows that tie on the first `key_count` keys. */
Status sort_prepare_groups(Operator *sort, size_t key_count, bool *has_whole_groups, Error *err);
