/* Rows that travel together: vectors of one length, and one selection of the rows that count.
 * Producers aim at Runtime.batch_rows rows and BATCH_BYTES, but consumers take any size. */
#pragma once

#include "column/vector.h"

enum { BATCH_BYTES = 8 << 20 };

/* Zeroed, it is the empty batch that ends a stream. It owns its vectors, and may be moved. */
typedef struct Batch {
    uint32_t row_count;  /* of each vector; a batch may have rows and no columns */
    Selection selection; /* ascending */
    size_t column_count;
    Vector **columns;
    uint32_t *selection_storage; /* private */
} Batch;

/* All rows are selected, and the caller moves a reference into each column. */
Status batch_init(Budget *budget, size_t column_count, uint32_t row_count, Batch *out, Error *err);
void batch_release(Batch *batch);

static inline Batch batch_move(Batch *batch) {
    Batch moved = *batch;
    *batch = (Batch){0};
    return moved;
}

/* Replaces the selection with a copy of `selection`, which may be part of the present one. */
Status batch_select(Budget *budget, Batch *batch, Selection selection, Error *err);
/* Leaves only the selected rows in the vectors, through vector_take. */
Status batch_compact(Budget *budget, Batch *batch, Error *err);
/* Another batch over the same vectors and selection. */
Status batch_share(Budget *budget, const Batch *batch, Batch *out, Error *err);
/* Rows start..start + count of the vectors, all selected, without copying. */
Status batch_slice(Budget *budget, const Batch *batch, uint32_t start, uint32_t count, Batch *out,
                   Error *err);
