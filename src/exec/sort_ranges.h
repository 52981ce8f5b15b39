/* Ranges of sort keys that hold about as many rows each, chosen from a sample. */
#pragma once

#include "exec/operators.h"
#include "exec/row_store.h"

enum { MOST_RANGES = 2048 };

typedef struct KeyRanges KeyRanges;

/* `key_columns` says where each key stands; none is nested. `count` is 2 to MOST_RANGES. */
Status ranges_create(const Runtime *runtime, const RowStore *store, SortKeys keys,
                     const size_t *key_columns, uint32_t count, KeyRanges **out, Error *err);
void ranges_destroy(KeyRanges **ranges);

/* The range of each row of a stored chunk. A later row never has an earlier range, and rows that
 * tie have the same. Threads may call it at once. */
Status ranges_find(const KeyRanges *ranges, const Batch *chunk, uint16_t *out, Error *err);
