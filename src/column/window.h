/* Batches that wait to be handled together: enough for threads to share, and few enough to stay in
 * the cache. */
#pragma once

#include "column/batch.h"

/* Starts zeroed. */
typedef struct BatchWindow {
    Batch *items;
    size_t count, capacity;
    size_t selected_rows, held_bytes;
} BatchWindow;

/* Moves the batch in. */
Status batch_window_add(Budget *budget, BatchWindow *window, Batch *batch, Error *err);
bool batch_window_is_full(const Budget *budget, const BatchWindow *window);
/* Leaves it empty, and ready for more. */
void batch_window_release(BatchWindow *window);

/* Roughly, from a few of its strings. */
size_t batch_estimate_bytes(const Batch *batch);
