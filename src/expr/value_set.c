/* A set only collects vectors. Its hash table and its ranges are each built when first needed, so
 * the keys of a MERGE, which only prune, are never hashed here. */
#include <pthread.h>

#include "column/builder.h"
#include "column/compare.h"
#include "column/key_bitmap.h"
#include "column/key_table.h"
#include "expr/evaluate.h"
#include "expr/membership.h"
#include "expr/partial_rows.h"
#include "expr/select.h"
#include "expr/value_ranges.h"

struct ValueSet {
    Budget *budget;
    const Type *type;
    bool holds_rows; /* structs in which a NULL field is unknown */
    Vector **chunks;
    size_t chunk_count, chunk_capacity;

    pthread_mutex_t lock; /* over building what follows */
    atomic_bool hashed, ranged;
    bool has_tried_bitmap;
    KeyBitmap *bitmap; /* if there is one, it stands in for the table and the ranges */
    KeyTable *table;
    bool has_null;
    PartialRows *partial; /* if it holds rows */
    ValueRanges ranges;
};

static void release(void *object) {
    ValueSet *set = object;
    for (size_t i = 0; i < set->chunk_count; i++)
        vector_release(&set->chunks[i]);
    memory_free(&set->chunks);
    key_bitmap_destroy(&set->bitmap);
    key_table_destroy(&set->table);
    partial_rows_destroy(&set->partial);
    value_ranges_release(&set->ranges);
    pthread_mutex_destroy(&set->lock);
}

Status value_set_create(Arena *arena, const Type *type, ValueSet **out, Error *err) {
    ValueSet *set;
    TRY(ARENA_NEW(arena, set, err));
    set->budget = arena->budget;
    set->type = type;
    set->holds_rows = type->kind == TYPE_STRUCT;
    pthread_mutex_init(&set->lock, NULL);
    *out = set;
    return arena_defer(arena, release, set, err);
}

Status value_set_add(ValueSet *set, const Vector *values, Selection rows, Error *err) {
    if (!rows.count)
        return STATUS_OK;
    TRY(MEMORY_RESERVE(set->budget, set->chunks, set->chunk_capacity, set->chunk_count + 1, err));
    Vector **chunk = &set->chunks[set->chunk_count];
    if (!rows.rows && rows.count == values->count)
        *chunk = vector_retain(values);
    else
        TRY(vector_gather(set->budget, values, rows, chunk, err));
    set->chunk_count++;
    return STATUS_OK;
}

Status value_set_finish(ValueSet *set, Error *err) {
    set->chunk_capacity = set->chunk_count;
    return memory_resize(set->budget, set->chunk_count, sizeof *set->chunks, &set->chunks, err);
}

Status value_set_of_constants(Arena *arena, const Type *type, Exprs constants, ValueSet **out,
                              Error *err) {
    Budget *budget = arena->budget;
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    TRY(builder_create(budget, type, &builder, err));
    FOR_EACH (constant, constants) {
        SCOPED(vector_release) Vector *value = NULL;
        TRY(expr_evaluate_constant(budget, *constant, &value, err));
        TRY(builder_append(builder, value, selection_all(1), err));
    }
    SCOPED(vector_release) Vector *values = NULL;
    TRY(builder_finish(builder, &values, err));
    TRY(value_set_create(arena, type, out, err));
    (*out)->holds_rows = false;
    TRY(value_set_add(*out, values, selection_all(values->count), err));
    return value_set_finish(*out, err);
}

bool value_set_is_empty(const ValueSet *set) {
    return set->chunk_count == 0;
}

size_t value_set_size(const ValueSet *set) {
    size_t size = 0;
    for (size_t i = 0; i < set->chunk_count; i++)
        size += set->chunks[i]->count;
    return size;
}

static Status try_bitmap(ValueSet *set, Error *err) {
    if (!set->has_tried_bitmap)
        TRY(key_bitmap_create(set->budget, set->chunks, set->chunk_count, false, &set->bitmap,
                              err));
    set->has_tried_bitmap = true;
    return STATUS_OK;
}

static Status build_table(ValueSet *set, Error *err) {
    SCOPED(row_buffer_release) RowBuffer ids = {0};
    key_table_destroy(&set->table);
    TRY(try_bitmap(set, err));
    if (!set->bitmap)
        TRY(key_table_create(set->budget, &set->type, 1, &set->table, err));
    for (size_t i = 0; i < set->chunk_count; i++) {
        Selection all = selection_all(set->chunks[i]->count);
        TRY(row_buffer_reserve(set->budget, &ids, all.count, err));
        set->has_null |= select_not_null(set->chunks[i], all, ids.rows).count < all.count;
        if (set->table)
            TRY(key_table_insert(set->table, &set->chunks[i], all, ids.rows, err));
    }
    if (set->table)
        TRY(key_table_seal(set->table, err));
    if (!set->holds_rows)
        return STATUS_OK;
    return partial_rows_create(set->budget, key_table_column(set->table, 0), &set->partial, err);
}

static Status build_ranges(ValueSet *set, Error *err) {
    TRY(try_bitmap(set, err));
    return set->bitmap
               ? STATUS_OK
               : value_ranges_build(set->budget, set->chunks, set->chunk_count, &set->ranges, err);
}

static Status build_once(ValueSet *set, atomic_bool *built,
                         StatusCode (*build)(ValueSet *, Error *), Error *err) {
    if (atomic_load(built))
        return STATUS_OK;
    pthread_mutex_lock(&set->lock);
    StatusCode status = atomic_load(built) ? STATUS_OK : build(set, err);
    atomic_store(built, status == STATUS_OK);
    pthread_mutex_unlock(&set->lock);
    return status;
}

Status value_set_select(const ValueSet *shared, const Vector *values, Selection rows,
                        uint32_t *room, Selection *out, Error *err) {
    ValueSet *set = (ValueSet *)shared;
    TRY(build_once(set, &set->hashed, build_table, err));
    if (set->bitmap) {
        *out = key_bitmap_select(set->bitmap, values, rows, room);
        return STATUS_OK;
    }
    SCOPED(memory_free) uint32_t *ids = NULL;
    TRY(MEMORY_ARRAY(set->budget, ids, rows.count, err));
    key_table_find(set->table, (Vector *const *)&values, rows, ids);
    uint32_t count = 0;
    FOR_EACH_ROW (row, rows) {
        room[count] = row;
        count += (ids[row_position] != ROW_NONE) & !vector_is_null(values, row) &
                 !(set->holds_rows && row_has_null_field(values, row));
    }
    *out = (Selection){room, count};
    return STATUS_OK;
}

Status value_set_test(const ValueSet *set, const Vector *values, Selection rows, Vector **out,
                      Error *err) {
    const Type *boolean = type_simple(TYPE_BOOLEAN);
    if (value_set_is_empty(set))
        return vector_constant(set->budget, boolean, value_integer(false), values->count, out, err);
    SCOPED(memory_free) uint32_t *room = NULL;
    SCOPED(vector_release) Vector *result = NULL;
    Selection members;
    TRY(MEMORY_ARRAY(set->budget, room, rows.count, err));
    TRY(vector_create(set->budget, boolean, values->count, &result, err));
    TRY(value_set_select(set, values, rows, room, &members, err));
    uint8_t *found = result->values;
    FOR_EACH_ROW (row, members)
        found[row] = true;

    if (values->nulls || set->has_null || set->holds_rows) {
        TRY(vector_add_nulls(result, err));
        FOR_EACH_ROW (row, rows) {
            bool unknown = !found[row] && (set->has_null || vector_is_null(values, row));
            if (!found[row] && !unknown && set->holds_rows)
                TRY(partial_rows_match(set->partial, values, row, &unknown, err));
            result->nulls[row] = unknown;
        }
    }
    *out = TAKE(result);
    return STATUS_OK;
}

static bool overlaps(const ValueSet *set, Value min, Value max) {
    if (!set->bitmap)
        return value_ranges_overlap(&set->ranges, set->type, min, max);
    return key_bitmap_overlaps(set->bitmap, min.is_null ? INT64_MIN : (int64_t)min.integer,
                               max.is_null ? INT64_MAX : (int64_t)max.integer);
}

Status value_set_prune(const ValueSet *shared, const Vector *min, const Vector *max, uint32_t count,
                       uint8_t *keep, Error *err) {
    ValueSet *set = (ValueSet *)shared;
    if (type_is_nested(set->type) || (!min && !max))
        return STATUS_OK;
    TRY(build_once(set, &set->ranged, build_ranges, err));
    for (uint32_t i = 0; i < count; i++)
        keep[i] = keep[i] && overlaps(set, min ? vector_get(min, i) : VALUE_NULL,
                                      max ? vector_get(max, i) : VALUE_NULL);
    return STATUS_OK;
}
