/* Batches to Arrow. Several batches become one array, so each level works from a list of parts.
 * Each node of what is exported is a block of its own, since a consumer may move a child out and
 * release it alone:
 *
 *   | Node | the children | pointers to them |
 */
#include "column/arrow.h"
#include "column/arrow_fill.h"
#include "column/variant.h"

#include "silt_arrow.h"

enum { MOST_BUFFERS = 3 };

typedef struct Node {
    const void *buffers[MOST_BUFFERS];
    Buffer *regions[MOST_BUFFERS]; /* that have them */
    struct ArrowArray children[];
} Node;

typedef struct Export {
    ArrowSpace *space;
    Arena scratch;
    Error *err;
} Export;

static void release_array(struct ArrowArray *array) {
    if (!array->release)
        return;
    Node *node = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        release_array(&node->children[i]);
    for (size_t i = 0; i < MOST_BUFFERS; i++)
        buffer_release(&node->regions[i]);
    memory_free(&node);
    array->release = NULL;
}

static void release_vector(void *vector) {
    vector_release(&(Vector *){vector});
}

/* It has one buffer, of validity, which is NULL. */
static Status start_array(Export *export, uint32_t length, size_t child_count,
                          struct ArrowArray *out) {
    Node *node;
    size_t size = sizeof *node + child_count * (sizeof *node->children + sizeof(void *));
    TRY(memory_allocate_zeroed(export->space->budget, 1, size, &node, export->err));
    *out = (struct ArrowArray){.length = length,
                               .n_buffers = 1,
                               .n_children = (int64_t)child_count,
                               .buffers = node->buffers,
                               .children = (void *)(node->children + child_count),
                               .release = release_array,
                               .private_data = node};
    for (size_t i = 0; i < child_count; i++)
        out->children[i] = &node->children[i];
    return STATUS_OK;
}

static Status set_buffer(Export *export, struct ArrowArray *array, int64_t position, size_t size,
                         uint8_t **out) {
    Node *node = array->private_data;
    TRY(arrow_space_take(export->space, size, &node->regions[position], out, export->err));
    node->buffers[position] = *out;
    return STATUS_OK;
}

static Status add_buffer(Export *export, struct ArrowArray *array, size_t size, uint8_t **out) {
    return set_buffer(export, array, array->n_buffers++, size, out);
}

static Status export_validity(Export *export, const ArrowColumn *column, struct ArrowArray *out) {
    bool may_have_nulls = false;
    uint8_t *bits;
    FOR_EACH_PART (part, column)
        may_have_nulls |= part->vector->nulls != NULL;
    if (!may_have_nulls)
        return STATUS_OK;
    TRY(set_buffer(export, out, 0, column->length / 8, &bits));
    out->null_count = arrow_fill_validity(column, bits);
    return STATUS_OK;
}

static Status export_offsets(Export *export, const ArrowColumn *column, struct ArrowArray *out,
                             ArrowLengths *lengths) {
    uint8_t *offsets;
    TRY(add_buffer(export, out, (column->length + (size_t)1) * sizeof(int32_t), &offsets));
    *lengths = arrow_fill_offsets(export->space, column, offsets);
    if (lengths->total > INT32_MAX)
        return error_set(export->err, ERR_LIMIT_EXCEEDED,
                         "one batch of a %s column is too large for Arrow's 32-bit offsets",
                         type_name(column->type).text);
    return STATUS_OK;
}

static Status export_strings(Export *export, const ArrowColumn *column, struct ArrowArray *out) {
    ArrowLengths lengths;
    uint8_t *bytes;
    TRY(export_offsets(export, column, out, &lengths));
    TRY(add_buffer(export, out, lengths.total, &bytes));
    arrow_fill_strings(export->space, column, lengths.longest, bytes);
    return STATUS_OK;
}

static Status export_fixed(Export *export, const ArrowColumn *column, struct ArrowArray *out) {
    uint8_t *values;
    if (column->type->kind == TYPE_BOOLEAN) {
        TRY(add_buffer(export, out, column->length / 8, &values));
        arrow_fill_booleans(column, values);
        return STATUS_OK;
    }
    size_t width = column->type->kind == TYPE_DECIMAL ? sizeof(Int128) : type_width(column->type);
    TRY(add_buffer(export, out, column->length * width, &values));
    arrow_fill_fixed(export->space, column, width, values);
    return STATUS_OK;
}

static Status export_column(Export *export, const ArrowColumn *column, struct ArrowArray *out);

/* `parents` has, for each part, a nested vector and rows of its children. */
static Status export_children(Export *export, const ArrowColumn *parents, struct ArrowArray *out) {
    ArrowColumn child = *parents;
    TRY(ARENA_ARRAY(&export->scratch, child.parts, child.part_count, export->err));
    for (size_t field = 0; field < parents->type->field_count; field++) {
        child.type = parents->type->fields[field].type;
        for (size_t i = 0; i < child.part_count; i++)
            child.parts[i] =
                (ArrowPart){parents->parts[i].vector->children[field], parents->parts[i].rows};
        TRY(export_column(export, &child, out->children[field]));
    }
    return STATUS_OK;
}

/* Whether the part leads to just the first rows of its children, in order, and to how many. */
static bool has_children_in_order(const ArrowPart *part, uint32_t *count) {
    const Vector *vector = part->vector;
    *count = part->rows.count;
    if (part->rows.rows || vector->shape != VECTOR_FLAT)
        return false;
    if (vector->type->physical == PHYSICAL_STRUCT)
        return true;
    const ListEntry *lists = vector->values;
    if (!part->rows.count)
        return true;
    uint32_t faults = lists[0].offset;
    for (size_t i = 1; i < part->rows.count; i++)
        faults |= (lists[i - 1].offset + lists[i - 1].length) ^ lists[i].offset;
    for (size_t i = 0; vector->nulls && i < part->rows.count; i++)
        faults |= lists[i].length & -(uint32_t)vector->nulls[i];
    *count = lists[part->rows.count - 1].offset + lists[part->rows.count - 1].length;
    return !faults;
}

static Selection list_child_rows(const ArrowPart *part, uint32_t *out) {
    uint32_t *next = out;
    FOR_EACH_ROW (row, part->rows) {
        if (part->vector->type->physical == PHYSICAL_STRUCT) {
            *next++ = vector_slot(part->vector, row);
        } else if (!vector_is_null(part->vector, row)) {
            ListEntry list = VECTOR_AT(part->vector, ListEntry, row);
            for (uint32_t i = 0; i < list.length; i++)
                *next++ = list.offset + i;
        }
    }
    return (Selection){out, (uint32_t)(next - out)};
}

/* The same vectors, with the rows of their children that the column's rows lead to. `*out` comes
 * with their number. */
static Status find_child_rows(Export *export, const ArrowColumn *column, ArrowColumn *out) {
    uint32_t *next = NULL;
    TRY(ARENA_ARRAY(&export->scratch, out->parts, out->part_count, export->err));
    for (size_t i = 0; i < out->part_count; i++) {
        ArrowPart *children = &out->parts[i];
        children->vector = column->parts[i].vector;
        if (has_children_in_order(&column->parts[i], &children->rows.count))
            continue;
        if (!next)
            TRY(ARENA_ARRAY(&export->scratch, next, out->length, export->err));
        children->rows = list_child_rows(&column->parts[i], next);
        next += children->rows.count;
    }
    return STATUS_OK;
}

static Status export_nested(Export *export, const ArrowColumn *column, struct ArrowArray *out) {
    ArrowLengths lengths = {.total = column->length};
    if (column->type->physical == PHYSICAL_LIST)
        TRY(export_offsets(export, column, out, &lengths));
    ArrowColumn children = {column->type, NULL, column->part_count, (uint32_t)lengths.total};
    TRY(find_child_rows(export, column, &children));
    if (column->type->kind == TYPE_MAP) {
        out = out->children[0];
        TRY(start_array(export, children.length, 2, out));
    }
    return export_children(export, &children, out);
}

/* The struct that Parquet and Arrow keep a variant in. */
static Status store_variants(Export *export, const ArrowPart *part, ArrowPart *out) {
    Budget *budget = export->space->budget;
    SCOPED(vector_release) Vector *flat = NULL;
    Vector *stored;
    Selection all = selection_all(part->rows.count);
    TRY(vector_gather(budget, part->vector, part->rows, &flat, export->err));
    TRY(vector_create(budget, variant_stored_type(), all.count, &stored, export->err));
    TRY(arena_defer(&export->scratch, release_vector, stored, export->err));
    if (flat->nulls) {
        TRY(vector_add_nulls(stored, export->err));
        memcpy(stored->nulls, flat->nulls, all.count);
    }
    for (size_t i = 0; i < stored->type->field_count; i++)
        TRY(variant_stored_field(budget, flat, all, i, &stored->children[i], export->err));
    *out = (ArrowPart){stored, all};
    return STATUS_OK;
}

static Status export_variants(Export *export, const ArrowColumn *column, struct ArrowArray *out) {
    ArrowColumn stored = {variant_stored_type(), NULL, column->part_count, column->length};
    TRY(ARENA_ARRAY(&export->scratch, stored.parts, stored.part_count, export->err));
    for (size_t i = 0; i < stored.part_count; i++)
        TRY(store_variants(export, &column->parts[i], &stored.parts[i]));
    return export_column(export, &stored, out);
}

static Status export_column(Export *export, const ArrowColumn *column, struct ArrowArray *out) {
    const Type *type = column->type;
    if (type->kind == TYPE_VARIANT)
        return export_variants(export, column, out);
    TRY(start_array(export, column->length, type->kind == TYPE_MAP ? 1 : type->field_count, out));
    if (type->kind == TYPE_NULL) {
        out->n_buffers = 0;
        out->null_count = column->length;
        return STATUS_OK;
    }
    TRY(export_validity(export, column, out));
    if (type_is_nested(type))
        return export_nested(export, column, out);
    return type->physical == PHYSICAL_STRING ? export_strings(export, column, out)
                                             : export_fixed(export, column, out);
}

static void export_release(Export *export) {
    arrow_space_flush();
    arena_release(&export->scratch);
}

Status arrow_export_batches(ArrowSpace *space, const Type *schema, const Batch *batches,
                            size_t count, struct ArrowArray *out, Error *err) {
    SCOPED(export_release) Export export = {space, {.budget = space->budget}, err};
    SCOPED(release_array) struct ArrowArray exported = {0};
    ArrowColumn rows = {.type = schema, .part_count = count};
    Vector *holders;
    TRY(ARENA_ARRAY(&export.scratch, rows.parts, count, err));
    TRY(ARENA_ARRAY(&export.scratch, holders, count, err));
    for (size_t i = 0; i < count; i++) {
        holders[i].children = batches[i].columns;
        rows.parts[i] = (ArrowPart){&holders[i], batches[i].selection};
        rows.length += batches[i].selection.count;
    }
    TRY(start_array(&export, rows.length, schema->field_count, &exported));
    TRY(export_children(&export, &rows, &exported));
    *out = exported;
    exported.release = NULL;
    return STATUS_OK;
}

Status arrow_export_columns(ArrowSpace *space, const Type *schema, Selection rows,
                            ColumnLoader load, void *context, struct ArrowArray *out, Error *err) {
    SCOPED(export_release) Export export = {space, {.budget = space->budget}, err};
    SCOPED(release_array) struct ArrowArray exported = {0};
    TRY(start_array(&export, rows.count, schema->field_count, &exported));
    for (size_t i = 0; i < schema->field_count; i++) {
        SCOPED(vector_release) Vector *vector = NULL;
        TRY(load(context, i, &vector, err));
        ArrowColumn column = {schema->fields[i].type, &(ArrowPart){vector, rows}, 1, rows.count};
        TRY(export_column(&export, &column, exported.children[i]));
        arena_release(&export.scratch);
    }
    *out = exported;
    exported.release = NULL;
    return STATUS_OK;
}

Status arrow_export_batch(Budget *budget, const Type *schema, const Batch *batch,
                          struct ArrowArray *out, Error *err) {
    SCOPED(arrow_space_release) ArrowSpace space = {.budget = budget};
    return arrow_export_batches(&space, schema, batch, 1, out, err);
}
