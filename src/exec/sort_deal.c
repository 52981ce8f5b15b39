/* The rows are counted first, so that each thread knows where its rows go. Columns then move one at
 * a time, and each takes the memory that the last one left. */
#include "exec/sort_deal.h"

enum { SLABS_PER_THREAD = 4, SLAB_ROWS = 1 << 20, STEP_ROWS = 4096, CACHE_LINE_BYTES = 64 };
/* Strings stay where they are if they are longer on average, or come from smaller dictionaries. */
enum { MOST_MOVED_TEXT_BYTES = 128, CACHED_ENTRIES = 4096 };

/* Consecutive chunks that one task deals. */
typedef struct Slab {
    size_t start, end;
    uint32_t first_row, row_count;
    uint16_t *buckets;    /* by row */
    uint32_t *offsets;    /* by bucket: where this slab's rows begin in it */
    size_t *text_offsets; /* the same for the bytes of its long strings */
} Slab;

typedef struct Deal {
    const Runtime *runtime;
    const KeyRanges *ranges;
    Batch *chunks;
    size_t chunk_count;
    Slab *slabs;
    size_t slab_count;
    Batch *buckets;
    uint32_t bucket_count;

    size_t column; /* that is being moved */
    const Type *type;
    bool has_nulls;
    Vector *keeper; /* of its strings, unless they move */
    char **texts;   /* by bucket, if they do */
} Deal;

static void deal_release(Deal *deal) {
    for (size_t i = 0; deal->chunks && i < deal->chunk_count; i++)
        batch_release(&deal->chunks[i]);
    for (size_t i = 0; deal->slabs && i < deal->slab_count; i++) {
        memory_free(&deal->slabs[i].buckets);
        memory_free(&deal->slabs[i].offsets);
        memory_free(&deal->slabs[i].text_offsets);
    }
    memory_free(&deal->chunks);
    memory_free(&deal->slabs);
    memory_free(&deal->texts);
    vector_release(&deal->keeper);
}

static Status share_chunks(Deal *deal, const RowStore *store, Error *err) {
    Budget *budget = deal->runtime->budget;
    deal->chunk_count = row_store_chunk_count(store);
    deal->slab_count =
        MAX(SLABS_PER_THREAD * runtime_threads(deal->runtime), row_store_count(store) / SLAB_ROWS);
    TRY(MEMORY_ZEROED(budget, deal->chunks, deal->chunk_count, err));
    TRY(MEMORY_ZEROED(budget, deal->slabs, deal->slab_count, err));
    for (size_t i = 0; i < deal->chunk_count; i++) {
        uint32_t first_row;
        TRY(batch_share(budget, row_store_chunk(store, i, &first_row), &deal->chunks[i], err));
        Slab *slab = &deal->slabs[first_row * deal->slab_count / row_store_count(store)];
        if (slab->end == 0)
            *slab = (Slab){.start = i, .first_row = first_row};
        slab->end = i + 1;
        slab->row_count += deal->chunks[i].row_count;
    }
    return STATUS_OK;
}

static Status count_slab(void *context, size_t index, size_t worker, Error *err) {
    (void)worker;
    const Deal *deal = context;
    Slab *slab = &deal->slabs[index];
    TRY(MEMORY_ARRAY(deal->runtime->budget, slab->buckets, slab->row_count, err));
    TRY(MEMORY_ZEROED(deal->runtime->budget, slab->offsets, deal->bucket_count, err));
    uint16_t *next = slab->buckets;
    uint32_t *counts = slab->offsets;
    for (size_t i = slab->start; i < slab->end; i++) {
        TRY(runtime_check(deal->runtime, err));
        const Batch *chunk = &deal->chunks[i];
        for (uint32_t start = 0; start < chunk->row_count; start += STEP_ROWS) {
            SCOPED(batch_release) Batch rows = {0};
            TRY(batch_slice(deal->runtime->budget, chunk, start,
                            MIN(chunk->row_count - start, (uint32_t)STEP_ROWS), &rows, err));
            TRY(ranges_find(deal->ranges, &rows, next, err));
            for (const uint16_t *end = next + rows.row_count; next < end; next++)
                counts[*next]++;
        }
    }
    return STATUS_OK;
}

static Status size_buckets(Deal *deal, size_t column_count, Error *err) {
    TRY(runtime_run(deal->runtime, deal->slab_count, count_slab, deal, err));
    for (uint32_t bucket = 0; bucket < deal->bucket_count; bucket++) {
        uint32_t total = 0;
        for (Slab *slab = deal->slabs; slab < deal->slabs + deal->slab_count; slab++) {
            uint32_t count = slab->offsets[bucket];
            slab->offsets[bucket] = total;
            total += count;
        }
        if (total)
            TRY(batch_init(deal->runtime->budget, column_count, total, &deal->buckets[bucket],
                           err));
    }
    return STATUS_OK;
}

/* ---- Moving one column ---- */

static Status make_vector(void *context, size_t index, size_t worker, Error *err) {
    (void)worker;
    const Deal *deal = context;
    Batch *bucket = &deal->buckets[index];
    if (bucket->row_count == 0)
        return STATUS_OK;
    Vector **out = &bucket->columns[deal->column];
    TRY(vector_create_unset(deal->runtime->budget, deal->type, bucket->row_count, out, err));
    if (deal->has_nulls)
        TRY(vector_add_nulls(*out, err));
    if (deal->texts) {
        size_t total = 0;
        for (Slab *slab = deal->slabs; slab < deal->slabs + deal->slab_count; slab++) {
            size_t size = slab->text_offsets[index];
            slab->text_offsets[index] = total;
            total += size;
        }
        TRY(vector_string_space(*out, total, &deal->texts[index], err));
    }
    return deal->keeper ? vector_keep_vector(*out, deal->keeper, err) : STATUS_OK;
}

/* For each bucket, where the slab's next value, or else its next NULL flag, goes. */
static Status find_places(const Deal *deal, const Slab *slab, bool of_nulls, char ***out,
                          Error *err) {
    TRY(MEMORY_ZEROED(deal->runtime->budget, *out, deal->bucket_count, err));
    for (uint32_t i = 0; i < deal->bucket_count; i++) {
        if (deal->buckets[i].row_count == 0)
            continue;
        const Vector *vector = deal->buckets[i].columns[deal->column];
        (*out)[i] = of_nulls ? (char *)vector->nulls + slab->offsets[i]
                             : (char *)vector->values + slab->offsets[i] * type_width(deal->type);
    }
    return STATUS_OK;
}

/* The processor cannot follow this many streams, so each asks for its next line itself. */
static ALWAYS_INLINE void put(char **place, const void *value, size_t width) {
    char *next = *place;
    *place = next + width;
    memcpy(next, value, width);
    __builtin_prefetch(next + CACHE_LINE_BYTES, 1, 2);
}

static ALWAYS_INLINE void scatter_as(const Vector *vector, const uint16_t *buckets, char **places,
                                     size_t width) {
    const char *values = vector->values;
    const uint32_t *indices = vector->indices;
    size_t count = vector->count, stride = width & vector->row_mask;
    for (size_t row = 0; indices && row < count; row++)
        put(&places[buckets[row]], values + indices[row] * width, width);
    for (size_t row = 0; !indices && row < count; row++)
        put(&places[buckets[row]], values + row * stride, width);
}

static void scatter_values(const Vector *vector, const uint16_t *buckets, char **places) {
    switch (type_width(vector->type)) {
#define SCATTER(physical, name, T)                                                                 \
    case sizeof(T):                                                                                \
        scatter_as(vector, buckets, places, sizeof(T));                                            \
        break;
        INTEGER_PHYSICALS(SCATTER)
#undef SCATTER
    }
}

/* Nothing is written past the end, where another thread's strings may begin. */
static ALWAYS_INLINE void copy_long_string(char *to, const char *from, size_t size) {
    enum { WORD = 8, PAIR = 16 };
    if (size < PAIR) {
        memcpy(to, from, WORD);
        memcpy(to + size - WORD, from + size - WORD, WORD);
        return;
    }
    for (size_t offset = 0; offset + PAIR < size; offset += PAIR)
        memcpy(to + offset, from + offset, PAIR);
    memcpy(to + size - PAIR, from + size - PAIR, PAIR);
}

static void scatter_strings(const Vector *vector, const uint16_t *buckets, char **places,
                            char **texts) {
    for (uint32_t row = 0, count = vector->count; row < count; row++) {
        StringView view = VECTOR_AT(vector, StringView, row);
        if (view.size > STRING_INLINE_BYTES) {
            char *copy = texts[buckets[row]];
            texts[buckets[row]] = copy + view.size;
            copy_long_string(copy, view.pointer, view.size);
            __builtin_prefetch(copy + view.size + CACHE_LINE_BYTES, 1, 2);
            view.pointer = copy;
        }
        put(&places[buckets[row]], &view, sizeof view);
    }
}

static void scatter_nulls(const Vector *vector, const uint16_t *buckets, char **places) {
    const uint8_t *nulls = vector->nulls ? vector->nulls : &(const uint8_t){0};
    size_t mask = vector->nulls ? vector->row_mask : 0;
    for (size_t row = 0, count = vector->count; row < count; row++)
        put(&places[buckets[row]], &nulls[row & mask], 1);
}

static Status move_slab(void *context, size_t index, size_t worker, Error *err) {
    (void)worker;
    const Deal *deal = context;
    const Slab *slab = &deal->slabs[index];
    SCOPED(memory_free) char **values = NULL;
    SCOPED(memory_free) char **nulls = NULL;
    TRY(find_places(deal, slab, false, &values, err));
    if (deal->has_nulls)
        TRY(find_places(deal, slab, true, &nulls, err));
    SCOPED(memory_free) char **texts = NULL;
    if (deal->texts)
        TRY(MEMORY_ZEROED(deal->runtime->budget, texts, deal->bucket_count, err));
    for (uint32_t i = 0; texts && i < deal->bucket_count; i++)
        if (deal->texts[i])
            texts[i] = deal->texts[i] + slab->text_offsets[i];
    const uint16_t *buckets = slab->buckets;
    for (size_t i = slab->start; i < slab->end; buckets += deal->chunks[i++].row_count) {
        Vector **vector = &deal->chunks[i].columns[deal->column];
        TRY(runtime_check(deal->runtime, err));
        if (texts)
            scatter_strings(*vector, buckets, values, texts);
        else
            scatter_values(*vector, buckets, values);
        if (nulls)
            scatter_nulls(*vector, buckets, nulls);
        vector_release(vector);
    }
    return STATUS_OK;
}

static Status number_slab(void *context, size_t index, size_t worker, Error *err) {
    (void)worker;
    const Deal *deal = context;
    const Slab slab = deal->slabs[index];
    SCOPED(memory_free) char **places = NULL;
    TRY(find_places(deal, &slab, false, &places, err));
    for (uint32_t i = 0; i < slab.row_count; i++)
        put(&places[slab.buckets[i]], &(uint32_t){slab.first_row + i}, sizeof i);
    return STATUS_OK;
}

static Status fill_column(Deal *deal, size_t column, const Type *type, TaskFunction fill,
                          Error *err) {
    deal->column = column;
    deal->type = type;
    TRY(runtime_run(deal->runtime, deal->bucket_count, make_vector, deal, err));
    TRY(runtime_run(deal->runtime, deal->slab_count, fill, deal, err));
    deal->has_nulls = false;
    memory_free(&deal->texts);
    vector_release(&deal->keeper);
    return STATUS_OK;
}

static Status measure_text(void *context, size_t index, size_t worker, Error *err) {
    (void)worker;
    const Deal *deal = context;
    Slab *slab = &deal->slabs[index];
    memory_free(&slab->text_offsets);
    TRY(MEMORY_ZEROED(deal->runtime->budget, slab->text_offsets, deal->bucket_count, err));
    const uint16_t *buckets = slab->buckets;
    size_t *sizes = slab->text_offsets;
    for (size_t i = slab->start; i < slab->end; i++) {
        const Vector *vector = deal->chunks[i].columns[deal->column];
        for (uint32_t row = 0, count = vector->count; row < count; row++) {
            size_t size = VECTOR_AT(vector, StringView, row).size;
            sizes[*buckets++] += size > STRING_INLINE_BYTES ? size : 0;
        }
    }
    return STATUS_OK;
}

/* Strings that lie all over memory move with their rows, if there is room. */
static Status plan_strings(Deal *deal, size_t column, const Type *type, Error *err) {
    Budget *budget = deal->runtime->budget;
    size_t rows = 0, scattered_rows = 0, bytes = 0;
    for (size_t i = 0; i < deal->chunk_count; i++) {
        const Vector *vector = deal->chunks[i].columns[column];
        rows += vector->count;
        if (vector->dictionary ? vector->dictionary->count > CACHED_ENTRIES : vector->row_mask)
            scattered_rows += vector->count;
    }
    if (scattered_rows > rows / 2) {
        deal->column = column;
        TRY(runtime_run(deal->runtime, deal->slab_count, measure_text, deal, err));
        for (size_t i = 0; i < deal->slab_count; i++)
            for (uint32_t bucket = 0; bucket < deal->bucket_count; bucket++)
                bytes += deal->slabs[i].text_offsets[bucket];
        if (bytes <= rows * MOST_MOVED_TEXT_BYTES &&
            budget_used_bytes(budget) + bytes < budget_limit_bytes(budget) / 4)
            return MEMORY_ZEROED(budget, deal->texts, deal->bucket_count, err);
    }
    return vector_create(budget, type, 0, &deal->keeper, err);
}

static Status move_column(Deal *deal, size_t column, const Type *type, Error *err) {
    if (type->physical == PHYSICAL_STRING)
        TRY(plan_strings(deal, column, type, err));
    for (size_t i = 0; i < deal->chunk_count; i++) {
        const Vector *vector = deal->chunks[i].columns[column];
        deal->has_nulls |= vector->nulls != NULL;
        if (deal->keeper)
            TRY(vector_keep_vector(deal->keeper, vector, err));
    }
    return fill_column(deal, column, type, move_slab, err);
}

Status deal_rows(const Runtime *runtime, Layout layout, RowStore **store, const KeyRanges *ranges,
                 Batch *buckets, uint32_t count, Error *err) {
    SCOPED(deal_release)
    Deal deal = {.runtime = runtime, .ranges = ranges, .buckets = buckets, .bucket_count = count};
    bool has_nested = false;
    FOR_EACH (column, layout)
        has_nested |= type_is_nested(column->type);
    TRY(share_chunks(&deal, *store, err));
    if (!has_nested)
        row_store_destroy(store);
    TRY(size_buckets(&deal, layout.count + has_nested, err));
    for (size_t i = 0; i < layout.count; i++)
        if (!type_is_nested(layout.items[i].type))
            TRY(move_column(&deal, i, layout.items[i].type, err));
    return has_nested ? fill_column(&deal, layout.count, type_simple(TYPE_INT), number_slab, err)
                      : STATUS_OK;
}
