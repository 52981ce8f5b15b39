/* Goes a field at a time, in short loops over all the rows, so that their cache misses overlap. */
#include "column/collect.h"

#include "column/vector_internal.h"

/* Also turns the rows into slots. */
static Status collect_nulls(VectorRow *rows, Vector *out, Error *err) {
    bool may_have_nulls = false;
    for (uint32_t i = 0; i < out->count; i++)
        may_have_nulls |= rows[i].vector->nulls != NULL;
    if (may_have_nulls)
        TRY(vector_add_nulls(out, err));
    uint8_t *nulls = out->nulls;
    for (uint32_t i = 0, count = out->count; i < count; i++) {
        if (nulls)
            nulls[i] = vector_is_null(rows[i].vector, rows[i].row);
        rows[i].row = vector_slot(rows[i].vector, rows[i].row);
    }
    return STATUS_OK;
}

static void collect_values(const VectorRow *slots, Vector *out) {
    char *values = out->values;
    switch (type_width(out->type)) {
#define COLLECT(physical, name, T)                                                                 \
    case sizeof(T):                                                                                \
        for (size_t i = 0, count = out->count; i < count; i++)                                     \
            memcpy(values + i * sizeof(T),                                                         \
                   (const char *)slots[i].vector->values + slots[i].row * sizeof(T), sizeof(T));   \
        break;
        INTEGER_PHYSICALS(COLLECT)
#undef COLLECT
    }
}

static Status own_strings(Vector *out, Error *err) {
    enum { AHEAD = 8 };
    StringView *views = out->values;
    for (uint32_t i = 0; i < out->count; i++) {
        __builtin_prefetch(views[MIN(i + AHEAD, out->count - 1)].pointer);
        if (vector_is_null(out, i))
            views[i] = (StringView){.words = {0, 0}};
        else if (views[i].size > STRING_INLINE_BYTES)
            TRY(vector_own_string(out, &views[i], err));
    }
    return STATUS_OK;
}

/* `parents` has the vector above each child row. */
static Status collect_children(const VectorRow *parents, uint32_t count, Vector *out, Error *err) {
    SCOPED(memory_free) VectorRow *rows = NULL;
    TRY(MEMORY_ARRAY(out->budget, rows, count, err));
    for (size_t field = 0; field < out->type->field_count; field++) {
        for (uint32_t i = 0; i < count; i++)
            rows[i] = (VectorRow){parents[i].vector->children[field], parents[i].row};
        TRY(vector_collect(out->budget, out->type->fields[field].type, rows, count,
                           &out->children[field], err));
    }
    return STATUS_OK;
}

/* The entries of `out` still point into the children of their sources. */
static Status collect_elements(const VectorRow *slots, Vector *out, Error *err) {
    ListEntry *lists = out->values;
    size_t total = 0;
    for (uint32_t i = 0; i < out->count; i++)
        total += lists[i].length = vector_is_null(out, i) ? 0 : lists[i].length;
    if (total >= UINT32_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED,
                         "a column in memory cannot hold more than %u rows or elements",
                         UINT32_MAX - 1);
    SCOPED(memory_free) VectorRow *elements = NULL;
    TRY(MEMORY_ARRAY(out->budget, elements, total, err));
    for (uint32_t i = 0, next = 0; i < out->count; i++) {
        ListEntry list = lists[i];
        lists[i].offset = next;
        for (uint32_t element = 0; element < list.length; element++)
            elements[next++] = (VectorRow){slots[i].vector, list.offset + element};
    }
    return collect_children(elements, (uint32_t)total, out, err);
}

Status vector_collect(Budget *budget, const Type *type, VectorRow *rows, uint32_t count,
                      Vector **out, Error *err) {
    SCOPED(vector_release) Vector *vector = NULL;
    TRY(vector_create_unset(budget, type, count, &vector, err));
    TRY(collect_nulls(rows, vector, err));
    collect_values(rows, vector);
    if (type->physical == PHYSICAL_STRING)
        TRY(own_strings(vector, err));
    else if (type->physical == PHYSICAL_LIST)
        TRY(collect_elements(rows, vector, err));
    else if (type->physical == PHYSICAL_STRUCT)
        TRY(collect_children(rows, count, vector, err));
    *out = TAKE(vector);
    return STATUS_OK;
}
