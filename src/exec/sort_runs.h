/* Ordering and fetching stored rows that come in runs of one key, as after exec/sort_batches.h. */
#pragma once

#include "exec/order.h"
#include "exec/row_store.h"

/* What order_rows gives for the one key in `column`, found by ordering whole runs. `*out` stays
 * NULL unless the key is a 64-bit integer without NULLs, in long runs. The caller frees it. */
Status order_runs(const Runtime *runtime, const RowStore *store, size_t column, SortKey key,
                  uint32_t **out, Error *err);

typedef struct RunFetcher RunFetcher;

/* For the store's first `column_count` columns. Borrows the store. Threads share a fetcher. */
Status run_fetcher_create(Budget *budget, const RowStore *store, size_t column_count,
                          RunFetcher **out, Error *err);
void run_fetcher_destroy(RunFetcher **fetcher);

/* Into out[i] for each column i, as a flat or a dictionary vector. */
Status run_fetcher_fetch(const RunFetcher *fetcher, Selection rows, Vector **out, Error *err);
