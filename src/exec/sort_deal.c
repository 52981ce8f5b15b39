/* The rows are counted first, so that each thread knows where its rows go. Columns then move one at
 * a time, and each takes the memory that the last one left. */
#include "exec/sort_deal.h"

enum { SLABS_PER_THREAD = 4, CACHE_LINE_BYTES = 64 };

/* Consecutive chunks that one task deals. */
typedef struct Slab {
    size_t start, end;
    uint32_t first_row, row_count;
    uint16_t *buckets; /* by row */
    uint32_t *offsets; /* by bucket: where this slab's rows begin in it */
} Slab;

typedef struct Dealer {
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
    Vector *keeper; /* of its strings */
} Dealer;

static void dealer_release(Dealer *dealer) {
    for (size_t i = 0; dealer->chunks && i < dealer->chunk_count; i++)
        batch_release(&dealer->chunks[i]);
    for (size_t i = 0; dealer->slabs && i < dealer->slab_count; i++) {
        memory_free(&dealer->slabs[i].buckets);
        memory_free(&dealer->slabs[i].offsets);
    }
    memory_free(&dealer->chunks);
    memory_free(&dealer->slabs);
    vector_release(&dealer->keeper);
}

static Status share_chunks(Dealer *dealer, const RowStore *store, Error *err) {
    Budget *budget = dealer->runtime->budget;
    dealer->chunk_count = row_store_chunk_count(store);
    dealer->slab_count = SLABS_PER_THREAD * runtime_threads(dealer->runtime);
    TRY(MEMORY_ZEROED(budget, dealer->chunks, dealer->chunk_count, err));
    TRY(MEMORY_ZEROED(budget, dealer->slabs, dealer->slab_count, err));
    for (size_t i = 0; i < dealer->chunk_count; i++) {
        uint32_t first_row;
        TRY(batch_share(budget, row_store_chunk(store, i, &first_row), &dealer->chunks[i], err));
        Slab *slab = &dealer->slabs[first_row * dealer->slab_count / row_store_count(store)];
        if (slab->end == 0)
            *slab = (Slab){.start = i, .first_row = first_row};
        slab->end = i + 1;
        slab->row_count += dealer->chunks[i].row_count;
    }
    return STATUS_OK;
}

static Status count_slab(void *context, size_t index, size_t worker, Error *err) {
    (void)worker;
    const Dealer *dealer = context;
    Slab *slab = &dealer->slabs[index];
    TRY(MEMORY_ARRAY(dealer->runtime->budget, slab->buckets, slab->row_count, err));
    TRY(MEMORY_ZEROED(dealer->runtime->budget, slab->offsets, dealer->bucket_count, err));
    uint16_t *next = slab->buckets;
    uint32_t *counts = slab->offsets;
    for (size_t i = slab->start; i < slab->end; i++) {
        TRY(runtime_check(dealer->runtime, err));
        TRY(ranges_find(dealer->ranges, &dealer->chunks[i], next, err));
        for (const uint16_t *end = next + dealer->chunks[i].row_count; next < end; next++)
            counts[*next]++;
    }
    return STATUS_OK;
}

static Status size_buckets(Dealer *dealer, size_t column_count, Error *err) {
    TRY(runtime_run(dealer->runtime, dealer->slab_count, count_slab, dealer, err));
    for (uint32_t bucket = 0; bucket < dealer->bucket_count; bucket++) {
        uint32_t total = 0;
        for (Slab *slab = dealer->slabs; slab < dealer->slabs + dealer->slab_count; slab++) {
            uint32_t count = slab->offsets[bucket];
            slab->offsets[bucket] = total;
            total += count;
        }
        if (total)
            TRY(batch_init(dealer->runtime->budget, column_count, total, &dealer->buckets[bucket],
                           err));
    }
    return STATUS_OK;
}

/* ---- Moving one column ---- */

static Status make_vector(void *context, size_t index, size_t worker, Error *err) {
    (void)worker;
    const Dealer *dealer = context;
    Batch *bucket = &dealer->buckets[index];
    if (bucket->row_count == 0)
        return STATUS_OK;
    Vector **out = &bucket->columns[dealer->column];
    TRY(vector_create_unset(dealer->runtime->budget, dealer->type, bucket->row_count, out, err));
    if (dealer->has_nulls)
        TRY(vector_add_nulls(*out, err));
    return dealer->keeper ? vector_keep_vector(*out, dealer->keeper, err) : STATUS_OK;
}

/* For each bucket, where the slab's next value, or else its next NULL flag, goes. */
static Status find_places(const Dealer *dealer, const Slab *slab, bool of_nulls, char ***out,
                          Error *err) {
    TRY(MEMORY_ZEROED(dealer->runtime->budget, *out, dealer->bucket_count, err));
    for (uint32_t i = 0; i < dealer->bucket_count; i++) {
        if (dealer->buckets[i].row_count == 0)
            continue;
        const Vector *vector = dealer->buckets[i].columns[dealer->column];
        (*out)[i] = of_nulls ? (char *)vector->nulls + slab->offsets[i]
                             : (char *)vector->values + slab->offsets[i] * type_width(dealer->type);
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

static void scatter_nulls(const Vector *vector, const uint16_t *buckets, char **places) {
    const uint8_t *nulls = vector->nulls ? vector->nulls : &(const uint8_t){0};
    size_t mask = vector->nulls ? vector->row_mask : 0;
    for (size_t row = 0, count = vector->count; row < count; row++)
        put(&places[buckets[row]], &nulls[row & mask], 1);
}

static Status move_slab(void *context, size_t index, size_t worker, Error *err) {
    (void)worker;
    const Dealer *dealer = context;
    const Slab *slab = &dealer->slabs[index];
    SCOPED(memory_free) char **values = NULL;
    SCOPED(memory_free) char **nulls = NULL;
    TRY(find_places(dealer, slab, false, &values, err));
    if (dealer->has_nulls)
        TRY(find_places(dealer, slab, true, &nulls, err));
    const uint16_t *buckets = slab->buckets;
    for (size_t i = slab->start; i < slab->end; buckets += dealer->chunks[i++].row_count) {
        Vector **vector = &dealer->chunks[i].columns[dealer->column];
        TRY(runtime_check(dealer->runtime, err));
        scatter_values(*vector, buckets, values);
        if (nulls)
            scatter_nulls(*vector, buckets, nulls);
        vector_release(vector);
    }
    return STATUS_OK;
}

static Status number_slab(void *context, size_t index, size_t worker, Error *err) {
    (void)worker;
    const Dealer *dealer = context;
    const Slab slab = dealer->slabs[index];
    SCOPED(memory_free) char **places = NULL;
    TRY(find_places(dealer, &slab, false, &places, err));
    for (uint32_t i = 0; i < slab.row_count; i++)
        put(&places[slab.buckets[i]], &(uint32_t){slab.first_row + i}, sizeof i);
    return STATUS_OK;
}

static Status fill_column(Dealer *dealer, size_t column, const Type *type, TaskFunction fill,
                          Error *err) {
    dealer->column = column;
    dealer->type = type;
    TRY(runtime_run(dealer->runtime, dealer->bucket_count, make_vector, dealer, err));
    TRY(runtime_run(dealer->runtime, dealer->slab_count, fill, dealer, err));
    dealer->has_nulls = false;
    vector_release(&dealer->keeper);
    return STATUS_OK;
}

static Status move_column(Dealer *dealer, size_t column, const Type *type, Error *err) {
    if (type->physical == PHYSICAL_STRING)
        TRY(vector_create(dealer->runtime->budget, type, 0, &dealer->keeper, err));
    for (size_t i = 0; i < dealer->chunk_count; i++) {
        const Vector *vector = dealer->chunks[i].columns[column];
        dealer->has_nulls |= vector->nulls != NULL;
        if (dealer->keeper)
            TRY(vector_keep_vector(dealer->keeper, vector, err));
    }
    return fill_column(dealer, column, type, move_slab, err);
}

Status deal_rows(const Runtime *runtime, Layout layout, RowStore **store, const KeyRanges *ranges,
                 Batch *buckets, uint32_t count, Error *err) {
    SCOPED(dealer_release)
    Dealer dealer = {
        .runtime = runtime, .ranges = ranges, .buckets = buckets, .bucket_count = count};
    bool has_nested = false;
    FOR_EACH (column, layout)
        has_nested |= type_is_nested(column->type);
    TRY(share_chunks(&dealer, *store, err));
    if (!has_nested)
        row_store_destroy(store);
    TRY(size_buckets(&dealer, layout.count + has_nested, err));
    for (size_t i = 0; i < layout.count; i++)
        if (!type_is_nested(layout.items[i].type))
            TRY(move_column(&dealer, i, layout.items[i].type, err));
    return has_nested ? fill_column(&dealer, layout.count, type_simple(TYPE_INT), number_slab, err)
                      : STATUS_OK;
}
