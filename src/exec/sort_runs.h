/* Fetching stored rows that mostly follow one another, as they do after exec/sort_batches.h. */
#pragma once

#include "exec/row_store.h"

typedef struct RunFetcher RunFetcher;

/* For the store's first `column_count` columns. Borrows the store. Threads share a fetcher. */
Status run_fetcher_create(Budget *budget, const RowStore *store, size_t column_count,
                          RunFetcher **out, Error *err);
void run_fetcher_destroy(RunFetcher **fetcher);

/* Into out[i] for each column i, as a flat or a dictionary vector. */
Status run_fetcher_fetch(const RunFetcher *fetcher, Selection rows, Vector **out, Error *err);
