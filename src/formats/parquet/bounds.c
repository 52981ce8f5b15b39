/* A file's statistics as Bounds: only those that can be trusted, and true in Spark's order. */
#include "formats/parquet/conversion.h"

/* ---- Trust. ---- */

static bool is_binary_decimal(const SchemaNode *leaf) {
    return leaf->logical.kind == LOGICAL_DECIMAL && leaf->element->type >= STORED_BYTE_ARRAY;
}

/* The order that the legacy bounds were found in, whatever the type. */
static bool has_signed_order(const SchemaNode *leaf) {
    return leaf->element->type < STORED_BYTE_ARRAY &&
           (leaf->logical.kind != LOGICAL_INTEGER || leaf->logical.is_signed);
}

static bool order_is_trusted(const ParquetFile *file, size_t position) {
    const SchemaNode *leaf = file->leaves[position];
    const Footer *footer = &file->footer;
    if (leaf->element->type == STORED_INT96 || leaf->logical.kind == LOGICAL_INTERVAL ||
        leaf->logical.kind >= LOGICAL_FLOAT16)
        return false;
    if (footer->column_orders.count != file->root.leaf_count)
        return has_signed_order(leaf);
    /* Arrow's C++ writer compared such decimals wrongly while it still went by this name. */
    if (is_binary_decimal(leaf) &&
        (!leaf->width || slice_starts_with(footer->created_by, SLICE("parquet-cpp version"))))
        return false;
    return footer->column_orders.items[position] == COLUMN_ORDER_TYPE_DEFINED;
}

static bool is_sound_bound(const SchemaNode *leaf, Slice bound) {
    float single;
    double real;
    if (!bound.data)
        return false;
    if (leaf->element->type == STORED_BOOLEAN)
        return bound.size == 1 && (uint8_t)bound.data[0] <= 1;
    if (leaf->width && bound.size != leaf->width)
        return false;
    if (leaf->element->type == STORED_FLOAT) {
        memcpy(&single, bound.data, sizeof single);
        return !__builtin_isnan(single);
    }
    if (leaf->element->type == STORED_DOUBLE) {
        memcpy(&real, bound.data, sizeof real);
        return !__builtin_isnan(real);
    }
    return true;
}

bool parquet_chunk_bounds(const ParquetFile *file, size_t row_group, size_t leaf, Slice *min,
                          Slice *max) {
    const Statistics *statistics = &parquet_chunk(file, row_group, leaf)->statistics;
    const SchemaNode *node = file->leaves[leaf];
    bool legacy = !statistics->min.data && !statistics->max.data && has_signed_order(node);
    *min = legacy ? statistics->legacy_min : statistics->min;
    *max = legacy ? statistics->legacy_max : statistics->max;
    return order_is_trusted(file, leaf) && is_sound_bound(node, *min) && is_sound_bound(node, *max);
}

/* ---- Filling Bounds. ---- */

typedef struct Subject {
    const SchemaNode *node; /* NULL if the file lacks the field */
    bool is_leaf;           /* and readable as the field's type */
    Conversion conversion;
} Subject;

static Subject find_subject(const ParquetFile *file, const Type *type, FieldPath path) {
    Subject subject = {.node = &file->root};
    for (size_t i = 0; i < path.depth; i++) {
        if (subject.node->kind != NODE_STRUCT)
            return subject;
        const Field *field = &type->fields[path.steps[i]];
        subject.node = schema_find_child(subject.node, field);
        if (!subject.node)
            return subject;
        type = field->type;
    }
    subject.is_leaf = conversion_choose(file, subject.node, type, &subject.conversion);
    return subject;
}

static Status create_unknown(Budget *budget, const Type *type, uint32_t count, Vector **out,
                             Error *err) {
    TRY(vector_create(budget, type, count, out, err));
    TRY(vector_add_nulls(*out, err));
    memset((*out)->nulls, 1, count);
    return STATUS_OK;
}

static Status create_bounds(Budget *budget, const Subject *subject, uint32_t count, Bounds *out,
                            Error *err) {
    const Type *type = subject->conversion.type;
    TRY(vector_create(budget, type_simple(TYPE_LONG), count, &out->row_count, err));
    TRY(create_unknown(budget, type_simple(TYPE_LONG), count, &out->null_count, err));
    /* Rebasing does not always keep the order. */
    if (!subject->is_leaf || subject->conversion.rebases)
        return STATUS_OK;
    TRY(create_unknown(budget, type, count, &out->min, err));
    /* Writers leave NaN, the largest value, out of a maximum. */
    return type_is_float(type) ? STATUS_OK : create_unknown(budget, type, count, &out->max, err);
}

static void set_counts(Bounds *bounds, uint32_t row, int64_t row_count, int64_t null_count) {
    ((int64_t *)bounds->row_count->values)[row] = row_count;
    if (null_count >= 0 && null_count <= row_count) {
        ((int64_t *)bounds->null_count->values)[row] = null_count;
        bounds->null_count->nulls[row] = 0;
    }
}

static Status set_bound(const Conversion *conversion, Slice plain, Vector *vector, uint32_t row,
                        Error *err) {
    uint8_t padded[2 * sizeof(Int128) + MEMORY_PADDING] = {0};
    if (!vector)
        return STATUS_OK;
    if (vector->type->physical == PHYSICAL_STRING)
        return vector_set(vector, row, value_bytes(plain), err);
    if (plain.size > sizeof padded - MEMORY_PADDING ||
        conversion->leaf->element->type == STORED_BYTE_ARRAY)
        return STATUS_OK;
    memcpy(padded, plain.data, plain.size);
    vector->nulls[row] = !conversion_run(
        conversion, padded, 1, (uint8_t *)vector->values + row * type_width(vector->type));
    return STATUS_OK;
}

static Status set_range(const Conversion *conversion, Slice min, Slice max, Bounds *bounds,
                        uint32_t row, Error *err) {
    TRY(set_bound(conversion, min, bounds->min, row, err));
    TRY(set_bound(conversion, max, bounds->max, row, err));
    /* A minimum above the maximum was found in some other order. */
    if (bounds->max && value_compare(conversion->type, vector_get(bounds->min, row),
                                     vector_get(bounds->max, row)) > 0)
        bounds->min->nulls[row] = bounds->max->nulls[row] = 1;
    return STATUS_OK;
}

Status parquet_row_group_bounds(const ParquetFile *file, const Type *schema, FieldPath path,
                                Bounds *out, Error *err) {
    SCOPED(bounds_release) Bounds bounds = {0};
    Subject subject = find_subject(file, schema, path);
    uint32_t count = (uint32_t)parquet_row_group_count(file);
    TRY(create_bounds(file->runtime->budget, &subject, count, &bounds, err));
    for (uint32_t group = 0; group < count; group++) {
        int64_t rows = parquet_row_group_rows(file, group);
        if (!subject.is_leaf) {
            set_counts(&bounds, group, rows, subject.node ? -1 : rows);
            continue;
        }
        size_t leaf = subject.node->first_leaf;
        const Statistics *statistics = &parquet_chunk(file, group, leaf)->statistics;
        Slice min, max;
        set_counts(&bounds, group, rows, statistics->has_null_count ? statistics->null_count : -1);
        if (parquet_chunk_bounds(file, group, leaf, &min, &max))
            TRY(set_range(&subject.conversion, min, max, &bounds, group, err));
    }
    *out = bounds;
    bounds = (Bounds){0};
    return STATUS_OK;
}

Status parquet_page_bounds(const ParquetFile *file, size_t row_group, const Type *schema,
                           FieldPath path, Bounds *out, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = file->runtime->budget};
    SCOPED(bounds_release) Bounds bounds = {0};
    Subject subject = find_subject(file, schema, path);
    ColumnIndex index;
    OffsetIndex offsets;
    *out = (Bounds){0};
    if (!subject.is_leaf)
        return STATUS_OK;
    size_t leaf = subject.node->first_leaf;
    TRY(parquet_read_column_index(file, row_group, leaf, &arena, &index, err));
    TRY(parquet_read_offset_index(file, row_group, leaf, &arena, &offsets, err));
    uint32_t count = (uint32_t)offsets.pages.count;
    if (!count || count != index.null_pages.count)
        return STATUS_OK;
    TRY(create_bounds(arena.budget, &subject, count, &bounds, err));
    bool trusted = order_is_trusted(file, leaf);
    for (uint32_t page = 0; page < count; page++) {
        int64_t end = page + 1 < count ? offsets.pages.items[page + 1].first_row
                                       : parquet_row_group_rows(file, row_group);
        /* Some writers mark a page as NULL when they merely have no bounds for it. */
        set_counts(&bounds, page, end - offsets.pages.items[page].first_row,
                   index.null_counts.count ? index.null_counts.items[page] : -1);
        Slice min = index.mins.items[page], max = index.maxes.items[page];
        if (trusted && !index.null_pages.items[page] && is_sound_bound(subject.node, min) &&
            is_sound_bound(subject.node, max))
            TRY(set_range(&subject.conversion, min, max, &bounds, page, err));
    }
    *out = bounds;
    bounds = (Bounds){0};
    return STATUS_OK;
}
