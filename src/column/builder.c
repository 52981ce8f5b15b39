/* A builder grows the very vector that it hands over, so peeking and finishing copy nothing. */
#include "column/builder.h"

#include "column/vector_internal.h"

struct VectorBuilder {
    Vector *vector; /* its children are the vectors of `children` */
    size_t width, capacity;
    uint32_t closed_elements; /* of a list's children, those that rows refer to */
    size_t child_count;
    VectorBuilder *children[];
};

/* Gives the builder an empty vector over its children's. */
static Status start_vector(VectorBuilder *builder, Budget *budget, const Type *type, Error *err) {
    Vector *vector;
    TRY(vector_create_unset(budget, type, 0, &vector, err));
    for (size_t i = 0; i < builder->child_count; i++)
        vector->children[i] = vector_retain(builder->children[i]->vector);
    vector_release(&builder->vector);
    builder->vector = vector;
    builder->capacity = builder->closed_elements = 0;
    return STATUS_OK;
}

Status builder_create(Budget *budget, const Type *type, VectorBuilder **out, Error *err) {
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    TRY(memory_allocate_zeroed(budget, 1, sizeof *builder + type->field_count * sizeof builder,
                               &builder, err));
    builder->width = type_width(type);
    builder->child_count = type->field_count;
    for (size_t i = 0; i < type->field_count; i++)
        TRY(builder_create(budget, type->fields[i].type, &builder->children[i], err));
    TRY(start_vector(builder, budget, type, err));
    *out = TAKE(builder);
    return STATUS_OK;
}

void builder_destroy(VectorBuilder **builder) {
    if (!*builder)
        return;
    for (size_t i = 0; i < (*builder)->child_count; i++)
        builder_destroy(&(*builder)->children[i]);
    vector_release(&(*builder)->vector);
    memory_free(builder);
}

uint32_t builder_count(const VectorBuilder *builder) {
    return builder->vector->count;
}

size_t builder_size_bytes(const VectorBuilder *builder) {
    const Vector *vector = builder->vector;
    size_t size = vector->count * (builder->width + (vector->nulls != NULL)) +
                  vector->owners->text_total - vector->owners->text_free;
    for (size_t i = 0; i < builder->child_count; i++)
        size += builder_size_bytes(builder->children[i]);
    return size;
}

Status builder_reserve(VectorBuilder *builder, uint32_t rows, Error *err) {
    if (rows <= builder->capacity)
        return STATUS_OK;
    Vector *vector = builder->vector;
    VectorOwners *owners = vector->owners;
    if (builder->width) {
        TRY(memory_resize(vector->budget, rows, builder->width, &owners->values_block, err));
        vector->values = owners->values_block;
    } else {
        for (size_t i = 0; i < builder->child_count; i++)
            TRY(builder_reserve(builder->children[i], rows, err));
    }
    if (vector->nulls) {
        TRY(memory_resize(vector->budget, rows, 1, &owners->nulls_block, err));
        vector->nulls = owners->nulls_block;
    }
    builder->capacity = rows;
    return STATUS_OK;
}

static inline Status make_room(VectorBuilder *builder, size_t extra, Error *err) {
    size_t needed = builder->vector->count + extra;
    if (LIKELY(needed <= builder->capacity))
        return STATUS_OK;
    if (needed >= UINT32_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED,
                         "a column in memory cannot hold more than %u rows or elements",
                         UINT32_MAX - 1);
    size_t doubled = MIN(MAX(builder->capacity * 2, 8), UINT32_MAX - 1);
    return builder_reserve(builder, MAX(needed, doubled), err);
}

static Status start_nulls(VectorBuilder *builder, Error *err) {
    Vector *vector = builder->vector;
    if (vector->nulls)
        return STATUS_OK;
    TRY(memory_allocate(vector->budget, builder->capacity, 1, &vector->owners->nulls_block, err));
    vector->nulls = memset(vector->owners->nulls_block, 0, vector->count);
    return STATUS_OK;
}

static void *next_element(const VectorBuilder *builder) {
    return (char *)builder->vector->values + builder->vector->count * builder->width;
}

static bool has_null_row(const Vector *vector, Selection rows) {
    if (!vector->nulls)
        return false;
    if (!rows.rows && vector->shape != VECTOR_CONSTANT)
        return memchr(vector->nulls, 1, rows.count);
    FOR_EACH_ROW (row, rows) {
        if (vector->nulls[row & vector->row_mask])
            return true;
    }
    return false;
}

enum { STRING_CACHE_SLOTS = 512, STRING_CACHE_MIN_ROWS = 32 };

/* Rows that repeat a string point at the same bytes, which a small cache then copies once. */
static Status own_repeated_strings(Vector *vector, StringView *views, uint32_t count, Error *err) {
    struct {
        const char *source, *copy;
        size_t size;
    } cache[STRING_CACHE_SLOTS] = {0};
    for (StringView *view = views; view != views + count; view++) {
        if (view->size <= STRING_INLINE_BYTES)
            continue;
        __auto_type entry =
            &cache[((uintptr_t)view->pointer * 0x9e3779b97f4a7c15U >> 40) % STRING_CACHE_SLOTS];
        if (entry->source != view->pointer || entry->size != view->size) {
            entry->source = view->pointer;
            entry->size = view->size;
            TRY(vector_own_string(vector, view, err));
            entry->copy = view->pointer;
        }
        view->pointer = entry->copy;
    }
    return STATUS_OK;
}

static Status own_strings(VectorBuilder *builder, const Vector *source, uint32_t count,
                          const uint8_t *nulls, Error *err) {
    StringView *views = next_element(builder);
    for (uint32_t i = 0; nulls && i < count; i++)
        if (nulls[i])
            views[i] = (StringView){.words = {0, 0}};
    bool few_strings = source->shape == VECTOR_CONSTANT ||
                       (source->dictionary && source->dictionary->count <= 4 * STRING_CACHE_SLOTS);
    if (few_strings && count >= STRING_CACHE_MIN_ROWS)
        return own_repeated_strings(builder->vector, views, count, err);
    for (uint32_t i = 0; i < count; i++)
        if (views[i].size > STRING_INLINE_BYTES)
            TRY(vector_own_string(builder->vector, &views[i], err));
    return STATUS_OK;
}

enum { CHILD_ROWS_STEP = 512 };

static Status append_children(VectorBuilder *builder, const Vector *source, Selection rows,
                              Error *err) {
    for (size_t i = 0; i < builder->child_count; i++)
        TRY(builder_append(builder->children[i], source->children[i], rows, err));
    return STATUS_OK;
}

/* The new entries still point into the source's children; this copies those and repoints them. */
static Status own_elements(VectorBuilder *builder, const Vector *source, uint32_t count,
                           const uint8_t *nulls, Error *err) {
    ListEntry *entries = next_element(builder);
    uint32_t elements[CHILD_ROWS_STEP], pending = 0;
    for (uint32_t i = 0; i < count; i++) {
        ListEntry from = nulls && nulls[i] ? (ListEntry){0} : entries[i];
        entries[i] = (ListEntry){builder_count(builder->children[0]) + pending, from.length};
        for (uint32_t j = 0; j < from.length; j++) {
            elements[pending++] = from.offset + j;
            if (pending == CHILD_ROWS_STEP) {
                TRY(append_children(builder, source, (Selection){elements, pending}, err));
                pending = 0;
            }
        }
    }
    if (pending)
        TRY(append_children(builder, source, (Selection){elements, pending}, err));
    builder->closed_elements = builder_count(builder->children[0]);
    return STATUS_OK;
}

static Status append_fields(VectorBuilder *builder, const Vector *source, Selection rows,
                            Error *err) {
    if (source->shape == VECTOR_FLAT && !source->nulls)
        return append_children(builder, source, rows, err);
    SCOPED(memory_free) uint32_t *slots = NULL;
    TRY(MEMORY_ARRAY(builder->vector->budget, slots, rows.count, err));
    gather_child_rows(source, rows, slots);
    return append_children(builder, source, (Selection){slots, rows.count}, err);
}

Status builder_append(VectorBuilder *builder, const Vector *vector, Selection rows, Error *err) {
    if (rows.count == 0)
        return STATUS_OK;
    Vector *built = builder->vector;
    TRY(make_room(builder, rows.count, err));
    bool has_none = selection_has_none(rows);
    if (!built->nulls && (has_none || has_null_row(vector, rows)))
        TRY(start_nulls(builder, err));
    uint8_t *nulls = built->nulls ? built->nulls + built->count : NULL;
    if (nulls)
        gather_nulls(vector, rows, has_none, nulls);
    gather_values(vector, rows, has_none, next_element(builder));
    if (built->type->physical == PHYSICAL_STRING)
        TRY(own_strings(builder, vector, rows.count, vector->nulls ? nulls : NULL, err));
    else if (built->type->physical == PHYSICAL_LIST)
        TRY(own_elements(builder, vector, rows.count, nulls, err));
    else if (built->type->physical == PHYSICAL_STRUCT)
        TRY(append_fields(builder, vector, rows, err));
    built->count += rows.count;
    return STATUS_OK;
}

Status builder_append_nulls(VectorBuilder *builder, uint32_t count, Error *err) {
    if (count == 0)
        return STATUS_OK;
    Vector *vector = builder->vector;
    TRY(make_room(builder, count, err));
    TRY(start_nulls(builder, err));
    memset(vector->nulls + vector->count, 1, count);
    memset(next_element(builder), 0, count * builder->width);
    for (size_t i = 0; vector->type->kind == TYPE_STRUCT && i < builder->child_count; i++)
        TRY(builder_append_nulls(builder->children[i], count, err));
    vector->count += count;
    return STATUS_OK;
}

Status builder_append_value(VectorBuilder *builder, Value value, Error *err) {
    if (value.is_null)
        return builder_append_nulls(builder, 1, err);
    TRY(make_room(builder, 1, err));
    TRY(vector_set(builder->vector, builder->vector->count, value, err));
    builder->vector->count++;
    return STATUS_OK;
}

VectorBuilder *builder_child(VectorBuilder *builder, size_t field) {
    return builder->children[field];
}

Status builder_close_row(VectorBuilder *builder, Error *err) {
    Vector *vector = builder->vector;
    TRY(make_room(builder, 1, err));
    if (vector->type->physical == PHYSICAL_LIST) {
        uint32_t end = builder_count(builder->children[0]);
        *(ListEntry *)next_element(builder) =
            (ListEntry){builder->closed_elements, end - builder->closed_elements};
        builder->closed_elements = end;
    }
    if (vector->nulls)
        vector->nulls[vector->count] = 0;
    vector->count++;
    return STATUS_OK;
}

const Vector *builder_peek(VectorBuilder *builder) {
    return builder->vector;
}

static Status restart(VectorBuilder *builder, Error *err) {
    for (size_t i = 0; i < builder->child_count; i++)
        TRY(restart(builder->children[i], err));
    return start_vector(builder, builder->vector->budget, builder->vector->type, err);
}

Status builder_finish(VectorBuilder *builder, Vector **out, Error *err) {
    SCOPED(vector_release) Vector *finished = vector_retain(builder->vector);
    TRY(restart(builder, err));
    *out = TAKE(finished);
    return STATUS_OK;
}
