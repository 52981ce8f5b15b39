/* Sorting many rows that fit in memory. */
#pragma once

#include "exec/order.h"
#include "exec/row_store.h"

typedef struct BucketSort {
    Layout layout;       /* of the store */
    size_t output_count; /* of its columns, from the first */
    SortKeys keys;
    const size_t *key_columns;
    size_t group_key_count; /* rows that tie on this many keys, at least one, share a split */
    uint64_t limit;
} BucketSort;

/* Whether the rows are enough to gain from buckets, and the keys and the memory allow them. */
bool buckets_suit(const Runtime *runtime, BucketSort sort, const RowStore *store);
/* Gives the rows in stable order, in many splits. It takes the store. */
Status exec_buckets(const ExecContext *context, BucketSort sort, RowStore **store, Operator **out,
                    Error *err);
