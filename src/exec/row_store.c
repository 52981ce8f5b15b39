/* Each worker keeps whole batches as they are, and copies small or thinned ones together, so that
 * a few rows never keep a whole page alive. The chunks are then put in the order of their splits.
 */
#include "exec/row_store.h"

#include <stdlib.h>

#include "column/collect.h"
#include "column/vector_internal.h"
#include "exec/row_buffer.h"
#include "exec/spill.h"

enum { KEEP_ROWS = 512, BLOCK_SHIFT = 8, GATHER_ROWS = 256 };

typedef struct Chunk {
    Batch batch;
    size_t split, sequence;
} Chunk;

typedef struct Filler {
    Chunk *chunks;
    size_t count, capacity;
    RowBuffer buffer;
    size_t buffered_split;
    size_t row_count;
} Filler;

typedef struct Filling {
    const Runtime *runtime;
    Layout layout;
    Filler *fillers; /* by worker */
    Overflow overflow;
    void *state;
    Pressure pressure;
    atomic_size_t row_count;
    atomic_bool overflowed;
} Filling;

/* What gathering needs of one chunk's vector, packed so that all of a column's stay in cache. All
 * have indices, so that there is no branch and the cache misses overlap. */
typedef struct Piece {
    const void *values;
    const uint32_t *indices;
    uint32_t row_mask;
} Piece;

typedef struct StoredColumn {
    Piece *pieces;
    Vector *keeper; /* keeps every chunk's strings alive, at the cost of one reference */
    bool has_nulls;
} StoredColumn;

struct RowStore {
    Budget *budget;
    Layout layout;

    Chunk *chunks;
    size_t chunk_count;
    uint32_t *first_rows;   /* of each chunk, and then the total */
    uint32_t *block_chunks; /* the chunk that holds row i << BLOCK_SHIFT */
    uint32_t *own_slots;    /* 0, 1, 2...: the indices of a vector that has none */
    StoredColumn *columns;
};

static Status keep_chunk(Budget *budget, Filler *filler, size_t split, Batch *take, Error *err) {
    TRY(MEMORY_RESERVE(budget, filler->chunks, filler->capacity, filler->count + 1, err));
    filler->chunks[filler->count] = (Chunk){batch_move(take), split, filler->count};
    filler->count++;
    return STATUS_OK;
}

static Status flush_buffer(Budget *budget, Filler *filler, Error *err) {
    if (filler->buffer.row_count == 0)
        return STATUS_OK;
    SCOPED(batch_release) Batch batch = {0};
    TRY(row_buffer_finish(&filler->buffer, &batch, err));
    return keep_chunk(budget, filler, filler->buffered_split, &batch, err);
}

static Status add_batch(const Filling *filling, Filler *filler, size_t split, Batch *batch,
                        Error *err) {
    Budget *budget = filling->runtime->budget;
    /* When memory is short, a batch must not keep the rest of a spilled sort or join alive. */
    bool is_kept = batch->selection.count == batch->row_count && batch->row_count >= KEEP_ROWS &&
                   budget_used_bytes(budget) < budget_limit_bytes(budget) / 4;
    if (is_kept || split != filler->buffered_split || filler->buffer.row_count >= BATCH_ROWS)
        TRY(flush_buffer(budget, filler, err));
    if (is_kept)
        return keep_chunk(budget, filler, split, batch, err);
    if (!filler->buffer.budget)
        TRY(row_buffer_init(budget, &filling->layout, &filler->buffer, err));
    filler->buffered_split = split;
    return row_buffer_append(&filler->buffer, batch->columns, batch->selection, err);
}

static int compare_chunks(const void *left, const void *right) {
    const Chunk *a = left;
    const Chunk *b = right;
    if (a->split != b->split)
        return a->split < b->split ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static Status take_chunks(RowStore *store, Filler *fillers, size_t filler_count, Error *err) {
    size_t total = 0;
    for (size_t i = 0; i < filler_count; i++) {
        TRY(flush_buffer(store->budget, &fillers[i], err));
        total += fillers[i].count;
    }
    TRY(MEMORY_ARRAY(store->budget, store->chunks, total, err));
    for (Filler *filler = fillers; filler < fillers + filler_count; filler++)
        while (filler->count)
            store->chunks[store->chunk_count++] = filler->chunks[--filler->count];
    qsort(store->chunks, total, sizeof *store->chunks, compare_chunks);
    return STATUS_OK;
}

static Status number_rows(RowStore *store, Error *err) {
    TRY(MEMORY_ARRAY(store->budget, store->first_rows, store->chunk_count + 1, err));
    uint64_t total = 0;
    uint32_t longest = 0;
    for (size_t i = 0; i < store->chunk_count; i++) {
        longest = MAX(longest, store->chunks[i].batch.row_count);
        store->first_rows[i] = (uint32_t)total;
        total += store->chunks[i].batch.row_count;
    }
    if (total > INT32_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a join or sort holds more than 2^31 rows");
    store->first_rows[store->chunk_count] = (uint32_t)total;
    TRY(MEMORY_ARRAY(store->budget, store->own_slots, longest, err));
    for (uint32_t row = 0; row < longest; row++)
        store->own_slots[row] = row;
    TRY(MEMORY_ARRAY(store->budget, store->block_chunks, (total >> BLOCK_SHIFT) + 1, err));
    for (uint32_t row = 0, chunk = 0; row < total; row += 1 << BLOCK_SHIFT) {
        while (row >= store->first_rows[chunk + 1])
            chunk++;
        store->block_chunks[row >> BLOCK_SHIFT] = chunk;
    }
    return STATUS_OK;
}

static Status index_column(RowStore *store, size_t index, Error *err) {
    StoredColumn *column = &store->columns[index];
    const Type *type = store->layout.items[index].type;
    TRY(MEMORY_ARRAY(store->budget, column->pieces, store->chunk_count, err));
    if (type->physical == PHYSICAL_STRING)
        TRY(vector_create(store->budget, type, 0, &column->keeper, err));
    for (size_t i = 0; i < store->chunk_count; i++) {
        const Vector *vector = store->chunks[i].batch.columns[index];
        column->pieces[i] = (Piece){
            vector->values, vector->indices ? vector->indices : store->own_slots, vector->row_mask};
        column->has_nulls |= vector->nulls != NULL;
        if (column->keeper)
            TRY(vector_keep_vector(column->keeper, vector, err));
    }
    return STATUS_OK;
}

static Status store_create(const Filling *filling, Filler *fillers, size_t filler_count,
                           RowStore **out, Error *err) {
    Budget *budget = filling->runtime->budget;
    SCOPED(row_store_destroy) RowStore *store = NULL;
    TRY(MEMORY_NEW(budget, store, err));
    store->budget = budget;
    store->layout = filling->layout;
    TRY(MEMORY_ZEROED(budget, store->columns, store->layout.count, err));
    TRY(take_chunks(store, fillers, filler_count, err));
    TRY(number_rows(store, err));
    for (size_t i = 0; i < store->layout.count; i++)
        TRY(index_column(store, i, err));
    *out = TAKE(store);
    return STATUS_OK;
}

static Status overflow_worker(void *context, size_t owner, size_t worker, Error *err) {
    Filling *filling = context;
    Filler *filler = &filling->fillers[owner];
    if (filler->row_count == 0)
        return STATUS_OK;
    SCOPED(row_store_destroy) RowStore *rows = NULL;
    filling->overflowed = true;
    TRY(store_create(filling, filler, 1, &rows, err));
    TRY(filling->overflow(filling->state, worker, rows, err));
    filling->row_count -= filler->row_count;
    filler->row_count = 0;
    return STATUS_OK;
}

static Status fill(void *state, size_t worker, size_t split, Batch *batch, Error *err) {
    Filling *filling = state;
    Filler *filler = &filling->fillers[worker];
    filler->row_count += batch->selection.count;
    size_t total =
        atomic_fetch_add(&filling->row_count, batch->selection.count) + batch->selection.count;
    TRY(add_batch(filling, filler, split, batch, err));
    if (!filling->overflow || !pressure_is_high(&filling->pressure, filling->runtime->budget,
                                                total * ROW_STORE_WORK_BYTES))
        return STATUS_OK;
    /* A worker with few of the rows goes on, unless those with more have stopped. */
    Budget *budget = filling->runtime->budget;
    if (filler->row_count < total / runtime_threads(filling->runtime) / 2 &&
        budget_used_bytes(budget) < budget_limit_bytes(budget) / 8 * 5)
        return STATUS_OK;
    return overflow_worker(filling, worker, worker, err);
}

static void release_chunks(Chunk **chunks, size_t count) {
    for (size_t i = 0; i < count; i++)
        batch_release(&(*chunks)[i].batch);
    memory_free(chunks);
}

static void filling_release(Filling *filling) {
    for (size_t i = 0; filling->fillers && i < runtime_threads(filling->runtime); i++) {
        release_chunks(&filling->fillers[i].chunks, filling->fillers[i].count);
        row_buffer_release(&filling->fillers[i].buffer);
    }
    memory_free(&filling->fillers);
}

Status row_store_fill(Operator *input, Overflow overflow, void *state, RowStore **out, Error *err) {
    const Runtime *runtime = input->runtime;
    size_t threads = runtime_threads(runtime);
    SCOPED(filling_release)
    Filling filling = {
        .runtime = runtime, .layout = input->layout, .overflow = overflow, .state = state};
    *out = NULL;
    TRY(MEMORY_ZEROED(runtime->budget, filling.fillers, threads, err));
    TRY(operator_drain(input, fill, &filling, err));
    if (filling.overflowed)
        return runtime_run(runtime, threads, overflow_worker, &filling, err);
    return store_create(&filling, filling.fillers, threads, out, err);
}

void row_store_destroy(RowStore **store) {
    RowStore *ended = TAKE(*store);
    if (!ended)
        return;
    for (size_t i = 0; ended->columns && i < ended->layout.count; i++) {
        memory_free(&ended->columns[i].pieces);
        vector_release(&ended->columns[i].keeper);
    }
    release_chunks(&ended->chunks, ended->chunk_count);

    memory_free(&ended->columns);
    memory_free(&ended->own_slots);
    memory_free(&ended->first_rows);
    memory_free(&ended->block_chunks);
    memory_free(&ended);
}

uint32_t row_store_count(const RowStore *store) {
    return store->first_rows[store->chunk_count];
}

size_t row_store_chunk_count(const RowStore *store) {
    return store->chunk_count;
}

const Batch *row_store_chunk(const RowStore *store, size_t chunk, uint32_t *first_row) {
    *first_row = store->first_rows[chunk];
    return &store->chunks[chunk].batch;
}

Status row_store_locate(const RowStore *store, Selection rows, RowPlace **out, Error *err) {
    TRY(MEMORY_ARRAY(store->budget, *out, rows.count, err));
    RowPlace *place = *out;
    FOR_EACH_ROW (row, rows) {
        uint32_t chunk = store->block_chunks[row >> BLOCK_SHIFT];
        while (row >= store->first_rows[chunk + 1])
            chunk++;
        *place++ = (RowPlace){chunk, row - store->first_rows[chunk]};
    }
    return STATUS_OK;
}

static ALWAYS_INLINE void gather_pieces(const Piece *pieces, const RowPlace *places, uint32_t count,
                                        size_t width, char *restrict out) {
    const char *addresses[GATHER_ROWS];
    for (size_t start = 0; start < count; start += GATHER_ROWS, places += GATHER_ROWS) {
        size_t step = MIN(count - start, (size_t)GATHER_ROWS);
        for (size_t i = 0; i < step; i++) {
            const Piece *piece = &pieces[places[i].chunk];
            addresses[i] = (const char *)&piece->indices[places[i].row & piece->row_mask];
            __builtin_prefetch(addresses[i]);
        }
        for (size_t i = 0; i < step; i++) {
            size_t slot = *(const uint32_t *)addresses[i];
            addresses[i] = (const char *)pieces[places[i].chunk].values + slot * width;
            __builtin_prefetch(addresses[i]);
        }
        for (size_t i = 0; i < step; i++)
            memcpy(out + (start + i) * width, addresses[i], width);
    }
}

static Status gather_nested(const RowStore *store, size_t column, const RowPlace *places,
                            uint32_t count, Vector **out, Error *err) {
    SCOPED(memory_free) VectorRow *rows = NULL;
    TRY(MEMORY_ARRAY(store->budget, rows, count, err));
    for (uint32_t i = 0; i < count; i++)
        rows[i] = (VectorRow){store->chunks[places[i].chunk].batch.columns[column], places[i].row};
    return vector_collect(store->budget, store->layout.items[column].type, rows, count, out, err);
}

Status row_store_gather(const RowStore *store, size_t column, const RowPlace *places,
                        uint32_t count, Vector **out, Error *err) {
    const Type *type = store->layout.items[column].type;
    if (type_is_nested(type))
        return gather_nested(store, column, places, count, out, err);
    const StoredColumn *stored = &store->columns[column];
    SCOPED(vector_release) Vector *result = NULL;
    TRY(vector_create_unset(store->budget, type, count, &result, err));
    switch (type_width(type)) {
#define GATHER(physical, name, T)                                                                  \
    case sizeof(T):                                                                                \
        gather_pieces(stored->pieces, places, count, sizeof(T), result->values);                   \
        break;
        INTEGER_PHYSICALS(GATHER)
#undef GATHER
    }
    if (stored->has_nulls) {
        TRY(vector_add_nulls(result, err));
        for (uint32_t i = 0; i < count; i++)
            result->nulls[i] =
                vector_is_null(store->chunks[places[i].chunk].batch.columns[column], places[i].row);
    }
    if (stored->keeper)
        TRY(vector_keep_vector(result, stored->keeper, err));
    *out = TAKE(result);
    return STATUS_OK;
}

typedef struct Joining {
    const RowStore *store;
    Vector *const *vectors;
    Vector *out;
} Joining;

static Status join_chunk(void *context, size_t index, size_t worker, Error *err) {
    (void)worker, (void)err;
    const Joining *joining = context;
    Selection rows = joining->store->chunks[index].batch.selection;
    const Vector *vector = joining->vectors[index];
    size_t first = joining->store->first_rows[index];
    Vector *out = joining->out;
    gather_values(vector, rows, false, (char *)out->values + first * type_width(out->type));
    if (vector->nulls)
        gather_nulls(vector, rows, false, out->nulls + first);
    return STATUS_OK;
}

Status row_store_concatenate(const Runtime *runtime, const RowStore *store, const Type *type,
                             Vector *const *vectors, Vector **out, Error *err) {
    if (type_is_nested(type)) {
        SCOPED(builder_destroy) VectorBuilder *builder = NULL;
        TRY(builder_create(store->budget, type, &builder, err));
        for (size_t i = 0; i < store->chunk_count; i++)
            TRY(builder_append(builder, vectors[i], store->chunks[i].batch.selection, err));
        return builder_finish(builder, out, err);
    }
    SCOPED(vector_release) Vector *result = NULL;
    TRY(vector_create_unset(store->budget, type, row_store_count(store), &result, err));
    for (size_t i = 0; i < store->chunk_count; i++) {
        if (vectors[i]->nulls)
            TRY(vector_add_nulls(result, err));
        if (type->physical == PHYSICAL_STRING)
            TRY(vector_keep_vector(result, vectors[i], err));
    }
    TRY(runtime_run(runtime, store->chunk_count, join_chunk, &(Joining){store, vectors, result},
                    err));
    *out = TAKE(result);
    return STATUS_OK;
}

Status row_store_column(const Runtime *runtime, const RowStore *store, size_t column, Vector **out,
                        Error *err) {
    SCOPED(memory_free) Vector **vectors = NULL;
    TRY(MEMORY_ARRAY(store->budget, vectors, store->chunk_count, err));
    for (size_t i = 0; i < store->chunk_count; i++)
        vectors[i] = store->chunks[i].batch.columns[column];
    return row_store_concatenate(runtime, store, store->layout.items[column].type, vectors, out,
                                 err);
}

Status row_store_fetch(const RowStore *store, Selection rows, const bool *wanted, Vector **out,
                       Error *err) {
    SCOPED(memory_free) RowPlace *places = NULL;
    for (size_t i = 0; i < store->layout.count; i++) {
        if (wanted && !wanted[i])
            continue;
        if (!places)
            TRY(row_store_locate(store, rows, &places, err));
        TRY(row_store_gather(store, i, places, rows.count, &out[i], err));
    }
    return STATUS_OK;
}

Status operator_collect(Operator *input, Batch *out, Error *err) {
    SCOPED(row_store_destroy) RowStore *store = NULL;
    SCOPED(batch_release) Batch all = {0};
    TRY(row_store_fill(input, NULL, NULL, &store, err));
    TRY(batch_init(store->budget, store->layout.count, row_store_count(store), &all, err));
    for (size_t i = 0; i < all.column_count; i++)
        TRY(row_store_column(input->runtime, store, i, &all.columns[i], err));
    *out = batch_move(&all);
    return STATUS_OK;
}
