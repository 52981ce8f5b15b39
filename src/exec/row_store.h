/* Rows held in memory, for joins, sorts and the source of a MERGE. They stay in the batches that
 * they came in, dictionaries and all, and are numbered in order. Threads share a store. */
#pragma once

#include "exec/operator.h"

typedef struct RowStore RowStore;

/* What a hash table or a sort will yet need for each row. */
enum { ROW_STORE_WORK_BYTES = 64 };

/* Takes some of the rows off the store's hands. Workers call it at the same time. */
typedef StatusCode (*Overflow)(void *state, size_t worker, const RowStore *rows, Error *err);

/* Drains `input`. If memory runs short and there is an `overflow`, every row goes through that
 * instead, and `*out` is NULL. */
Status row_store_fill(Operator *input, Overflow overflow, void *state, RowStore **out, Error *err);
void row_store_destroy(RowStore **store);

uint32_t row_store_count(const RowStore *store);
size_t row_store_chunk_count(const RowStore *store);
/* A batch without a selection, whose row 0 is row number `*first_row`. */
const Batch *row_store_chunk(const RowStore *store, size_t chunk, uint32_t *first_row);

typedef struct RowPlace {
    uint32_t chunk, row;
} RowPlace;

/* Finds rows once, for gathering any number of columns. The caller frees `*out`. */
Status row_store_locate(const RowStore *store, Selection rows, RowPlace **out, Error *err);
/* A flat vector. */
Status row_store_gather(const RowStore *store, size_t column, const RowPlace *places,
                        uint32_t count, Vector **out, Error *err);
/* Both steps, into out[i] for each column i that is `wanted`, or for all if that is NULL. */
Status row_store_fetch(const RowStore *store, Selection rows, const bool *wanted, Vector **out,
                       Error *err);
/* All of a column, as a flat vector. */
Status row_store_column(const Runtime *runtime, const RowStore *store, size_t column, Vector **out,
                        Error *err);
/* The same for a column that is not stored, given as a vector for each chunk. */
Status row_store_concatenate(const Runtime *runtime, const RowStore *store, const Type *type,
                             Vector *const *vectors, Vector **out, Error *err);
