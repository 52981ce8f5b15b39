/* Values are copied a run at a time. A column that is all dictionaries gets one that joins them, so
 * that only indices are copied, and whoever takes the rows sees each entry once. */
#include "exec/sort_runs.h"

enum {
    LEAST_RUN_ROWS = 4, /* on average; with fewer, gathering row by row is faster */
    LEAST_ROWS_PER_ENTRY = 16,
    PREFETCH_RUNS = 4,
    PREFETCH_BYTES = 512,
    CACHE_LINE_BYTES = 64,
};

typedef struct Piece {
    const Vector *vector;
    uint32_t first_entry; /* of its dictionary, in the joined one */
} Piece;

typedef struct RunColumn {
    Piece *pieces;      /* by chunk */
    Vector *dictionary; /* NULL if they are not joined */
    Vector *keeper;     /* of every chunk's strings */
    bool has_nulls;
} RunColumn;

struct RunFetcher {
    Budget *budget;
    const RowStore *store;
    size_t column_count;
    RunColumn columns[];
};

typedef struct Run {
    RowPlace start;
    uint32_t count;
} Run;

/* ---- Ordering ---- */

/* Lists the first row of each run. Returns how many, or 0 if they are more than `room` or the key
 * does not suit. */
static uint32_t find_run_starts(const RowStore *store, size_t column, uint32_t room,
                                uint32_t *out) {
    uint32_t count = 0;
    for (size_t chunk = 0; chunk < row_store_chunk_count(store); chunk++) {
        uint32_t first_row;
        const Batch *batch = row_store_chunk(store, chunk, &first_row);
        const Vector *vector = batch->columns[column];
        if (vector->type->physical != PHYSICAL_I64 || vector->nulls)
            return 0;
        for (uint32_t row = 0; row < batch->row_count; row++) {
            if (row && VECTOR_AT(vector, int64_t, row) == VECTOR_AT(vector, int64_t, row - 1))
                continue;
            if (count == room)
                return 0;
            out[count++] = first_row + row;
        }
    }
    return count;
}

Status order_runs(const Runtime *runtime, const RowStore *store, size_t column, SortKey key,
                  uint32_t **out, Error *err) {
    uint32_t row_count = row_store_count(store);
    uint32_t room = row_count / LEAST_RUN_ROWS;
    SCOPED(memory_free) uint32_t *starts = NULL;
    TRY(MEMORY_ARRAY(runtime->budget, starts, room + 1, err));
    uint32_t run_count = find_run_starts(store, column, room, starts);
    if (run_count == 0)
        return STATUS_OK;
    starts[run_count] = row_count;

    SCOPED(memory_free) RowPlace *places = NULL;
    SCOPED(vector_release) Vector *keys = NULL;
    SCOPED(memory_free) uint32_t *order = NULL;
    TRY(row_store_locate(store, (Selection){starts, run_count}, &places, err));
    TRY(row_store_gather(store, column, places, run_count, &keys, err));
    TRY(order_rows(runtime, (SortKeys){&key, 1, 0}, &keys, run_count, &order, err));
    TRY(MEMORY_ARRAY(runtime->budget, *out, row_count, err));
    uint32_t *next = *out;
    for (uint32_t i = 0; i < run_count; i++)
        for (uint32_t row = starts[order[i]], end = starts[order[i] + 1]; row < end; row++)
            *next++ = row;
    return STATUS_OK;
}

/* ---- Fetching ---- */

static const Type *column_type(const RunColumn *column) {
    return column->pieces[0].vector->type;
}

static bool starts_dictionary(const Piece *pieces, size_t i) {
    return i == 0 || pieces[i].vector->dictionary != pieces[i - 1].vector->dictionary;
}

static Status join_dictionaries(const RunFetcher *fetcher, RunColumn *column, Error *err) {
    size_t count = row_store_chunk_count(fetcher->store);
    Piece *pieces = column->pieces;
    uint64_t entries = 0;
    for (size_t i = 0; i < count; i++) {
        const Vector *dictionary = pieces[i].vector->dictionary;
        if (!dictionary)
            return STATUS_OK;
        entries += starts_dictionary(pieces, i) ? dictionary->count : 0;
        if (entries > row_store_count(fetcher->store) / LEAST_ROWS_PER_ENTRY)
            return STATUS_OK;
        pieces[i].first_entry = (uint32_t)entries - dictionary->count;
    }
    TRY(vector_create_unset(fetcher->budget, column_type(column), (uint32_t)entries,
                            &column->dictionary, err));
    size_t width = type_width(column_type(column));
    for (size_t i = 0; i < count; i++)
        if (starts_dictionary(pieces, i))
            memcpy((char *)column->dictionary->values + pieces[i].first_entry * width,
                   pieces[i].vector->values, pieces[i].vector->dictionary->count * width);
    return column->keeper ? vector_keep_vector(column->dictionary, column->keeper, err) : STATUS_OK;
}

static Status index_column(RunFetcher *fetcher, size_t index, Error *err) {
    RunColumn *column = &fetcher->columns[index];
    size_t count = row_store_chunk_count(fetcher->store);
    TRY(MEMORY_ZEROED(fetcher->budget, column->pieces, count, err));
    for (size_t i = 0; i < count; i++) {
        uint32_t first_row;
        column->pieces[i].vector = row_store_chunk(fetcher->store, i, &first_row)->columns[index];
        column->has_nulls |= column->pieces[i].vector->nulls != NULL;
    }
    if (count == 0 || type_is_nested(column_type(column)))
        return STATUS_OK;
    if (column_type(column)->physical == PHYSICAL_STRING)
        TRY(vector_create(fetcher->budget, column_type(column), 0, &column->keeper, err));
    for (size_t i = 0; column->keeper && i < count; i++)
        TRY(vector_keep_vector(column->keeper, column->pieces[i].vector, err));
    return join_dictionaries(fetcher, column, err);
}

Status run_fetcher_create(Budget *budget, const RowStore *store, size_t column_count,
                          RunFetcher **out, Error *err) {
    SCOPED(run_fetcher_destroy) RunFetcher *fetcher = NULL;
    TRY(memory_allocate_zeroed(budget, 1, sizeof *fetcher + column_count * sizeof(RunColumn),
                               &fetcher, err));
    *fetcher = (RunFetcher){budget, store, column_count};
    for (size_t i = 0; i < column_count; i++)
        TRY(index_column(fetcher, i, err));
    *out = TAKE(fetcher);
    return STATUS_OK;
}

void run_fetcher_destroy(RunFetcher **fetcher) {
    for (size_t i = 0; *fetcher && i < (*fetcher)->column_count; i++) {
        RunColumn *column = &(*fetcher)->columns[i];
        memory_free(&column->pieces);
        vector_release(&column->dictionary);
        vector_release(&column->keeper);
    }
    memory_free(fetcher);
}

static void prefetch_run(const RunColumn *column, Run run, size_t width) {
    const Vector *vector = column->pieces[run.start.chunk].vector;
    size_t step = vector->indices ? sizeof *vector->indices : width;
    const char *start = vector->indices ? (const char *)vector->indices : vector->values;
    start += (run.start.row & vector->row_mask) * step;
    size_t size = MIN(run.count * step, (size_t)PREFETCH_BYTES);
    for (size_t offset = 0; offset < size; offset += CACHE_LINE_BYTES)
        __builtin_prefetch(start + offset);
    __builtin_prefetch(start + size - 1);
}

static void copy_indices(Piece piece, Run run, uint32_t *restrict out) {
    const uint32_t *indices = piece.vector->indices + run.start.row;
    for (size_t i = 0; i < run.count; i++)
        out[i] = indices[i] + piece.first_entry;
}

static void copy_values(const Vector *vector, Run run, size_t width, void *restrict out) {
    if (vector->shape == VECTOR_FLAT) {
        memcpy(out, (const char *)vector->values + run.start.row * width, run.count * width);
        return;
    }
    switch (width) {
#define COPY(physical, name, T)                                                                    \
    case sizeof(T):                                                                                \
        for (uint32_t i = 0; i < run.count; i++)                                                   \
            memcpy((char *)out + i * sizeof(T),                                                    \
                   (const char *)vector->values +                                                  \
                       vector_slot(vector, run.start.row + i) * sizeof(T),                         \
                   sizeof(T));                                                                     \
        break;
        INTEGER_PHYSICALS(COPY)
#undef COPY
    }
}

static void copy_nulls(const Vector *vector, Run run, uint8_t *out) {
    if (vector->nulls && vector->shape != VECTOR_CONSTANT)
        memcpy(out, vector->nulls + run.start.row, run.count);
    else
        memset(out, vector_is_null(vector, 0), run.count);
}

static Status copy_runs(Budget *budget, const RunColumn *column, const Run *runs, size_t run_count,
                        uint32_t row_count, Vector **out, Error *err) {
    TRY(column->dictionary
            ? vector_create_dictionary(budget, column->dictionary, row_count, out, err)
            : vector_create_unset(budget, column_type(column), row_count, out, err));
    Vector *result = *out;
    if (column->has_nulls)
        TRY(vector_add_nulls(result, err));
    size_t width = type_width(result->type);
    for (size_t i = 0, row = 0; i < run_count; row += runs[i++].count) {
        if (i + PREFETCH_RUNS < run_count)
            prefetch_run(column, runs[i + PREFETCH_RUNS], width);
        Piece piece = column->pieces[runs[i].start.chunk];
        if (column->dictionary)
            copy_indices(piece, runs[i], result->indices + row);
        else
            copy_values(piece.vector, runs[i], width, (char *)result->values + row * width);
        if (column->has_nulls)
            copy_nulls(piece.vector, runs[i], result->nulls + row);
    }
    return column->keeper ? vector_keep_vector(result, column->keeper, err) : STATUS_OK;
}

static size_t find_runs(const RowPlace *places, uint32_t count, Run *runs) {
    size_t run_count = 0;
    for (uint32_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && places[end].chunk == places[start].chunk &&
               places[end].row == places[end - 1].row + 1)
            end++;
        runs[run_count++] = (Run){places[start], end - start};
    }
    return run_count;
}

Status run_fetcher_fetch(const RunFetcher *fetcher, Selection rows, Vector **out, Error *err) {
    SCOPED(memory_free) RowPlace *places = NULL;
    SCOPED(memory_free) Run *runs = NULL;
    TRY(row_store_locate(fetcher->store, rows, &places, err));
    TRY(MEMORY_ARRAY(fetcher->budget, runs, rows.count, err));
    size_t run_count = find_runs(places, rows.count, runs);
    for (size_t i = 0; i < fetcher->column_count; i++) {
        const RunColumn *column = &fetcher->columns[i];
        if (run_count >= rows.count / LEAST_RUN_ROWS || type_is_nested(column_type(column)))
            TRY(row_store_gather(fetcher->store, i, places, rows.count, &out[i], err));
        else
            TRY(copy_runs(fetcher->budget, column, runs, run_count, rows.count, &out[i], err));
    }
    return STATUS_OK;
}
