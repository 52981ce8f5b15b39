/* Stored rows dealt into buckets that fit in the cache. */
#pragma once

#include "exec/sort_ranges.h"

/* Moves the rows of `*store`, which has `layout`, into a batch of flat vectors for each of `count`
 * ranges, in the order that they came in. The store is destroyed, unless some columns are nested.
 * Those stay in it and are NULL in the buckets, which have the rows' numbers as one more column.
 * `buckets` come zeroed, and the caller releases them even after a failure. */
Status deal_rows(const Runtime *runtime, Layout layout, RowStore **store, const KeyRanges *ranges,
                 Batch *buckets, uint32_t count, Error *err);
