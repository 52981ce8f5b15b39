/* Finds the held rows of a join by their keys. Threads build it together, and then share it. */
#pragma once

#include "column/key_bitmap.h"
#include "column/key_table.h"
#include "exec/row_store.h"

/* Zeroed, it has no keys. */
typedef struct JoinIndex {
    uint32_t key_count;
    /* The rows of a key form a chain, in their order. If no key repeats, `next_rows` is NULL, and
     * a key's number is its row. */
    uint32_t *first_rows; /* by key */
    uint32_t *next_rows;  /* by row */
    bool *has_nulls;      /* by key column */
    size_t chunk_count;

    /* Private. */
    const bool *null_safe;
    Vector **chunks;
    Batch columns; /* flat, by row; without the bitmap's */
    KeyBitmap *bitmap;
    size_t bitmap_column;
    KeyTable *table; /* if there is no bitmap */
    Budget *budget;
} JoinIndex;

/* `keys` read `layout`, which is that of `rows`. A NULL equals NULL in the keys that are
 * `null_safe`, which it borrows. The caller releases `*out` even after a failure. */
Status join_index_build(const Runtime *runtime, const RowStore *rows, const Layout *layout,
                        Exprs keys, const bool *null_safe, JoinIndex *out, Error *err);
void join_index_release(JoinIndex *index);

/* The values of one key column, for each of the store's chunks. */
static inline Vector **join_index_chunks(const JoinIndex *index, size_t column) {
    return index->chunks + column * index->chunk_count;
}

/* Lists those of the selected rows whose keys are held, and the numbers of those keys. It may
 * narrow the selection of `keys`. */
Status join_index_find(const JoinIndex *index, Batch *keys, uint32_t *rows, uint32_t *numbers,
                       uint32_t *count, Error *err);
