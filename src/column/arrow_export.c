/* Batches to Arrow. Each node of what is exported has an arena of its own, since a consumer may
 * move a child out and release it alone. Fixed-width values are shared, and the rest copied. */
#include "column/arrow.h"
#include "column/variant.h"

#include "silt_arrow.h"

static void free_node_arena(void *private_data) {
    Arena *arena = private_data;
    arena_release(arena);
    memory_free(&arena);
}

static Status create_node_arena(Budget *budget, Arena **out, Error *err) {
    TRY(MEMORY_NEW(budget, *out, err));
    (*out)->budget = budget;
    return STATUS_OK;
}

static void release_schema(struct ArrowSchema *schema) {
    if (!schema->release)
        return;
    for (int64_t i = 0; i < schema->n_children; i++)
        release_schema(schema->children[i]);
    free_node_arena(schema->private_data);
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    if (!array->release)
        return;
    for (int64_t i = 0; i < array->n_children; i++)
        release_array(array->children[i]);
    free_node_arena(array->private_data);
    array->release = NULL;
}

/* Arrow's map is a list of structs, and this is their type. */
static Type entries_of(const Type *map) {
    Type entries = *map;
    entries.kind = TYPE_STRUCT;
    entries.physical = PHYSICAL_STRUCT;
    return entries;
}

static Status export_field(Budget *budget, const Field *field, struct ArrowSchema *out,
                           Error *err) {
    static const char *const FORMATS[] = {[TYPE_NULL] = "n",         [TYPE_BOOLEAN] = "b",
                                          [TYPE_BYTE] = "c",         [TYPE_SHORT] = "s",
                                          [TYPE_INT] = "i",          [TYPE_LONG] = "l",
                                          [TYPE_FLOAT] = "f",        [TYPE_DOUBLE] = "g",
                                          [TYPE_STRING] = "u",       [TYPE_BINARY] = "z",
                                          [TYPE_DATE] = "tdD",       [TYPE_TIMESTAMP] = "tsu:UTC",
                                          [TYPE_YEAR_MONTH] = "tiM", [TYPE_TIMESTAMP_NTZ] = "tsu:",
                                          [TYPE_DAY_TIME] = "tDu",   [TYPE_ARRAY] = "+l",
                                          [TYPE_MAP] = "+m",         [TYPE_STRUCT] = "+s"};
    const Type *type = field->type->kind == TYPE_VARIANT ? variant_stored_type() : field->type;
    Arena *arena;
    TRY(create_node_arena(budget, &arena, err));
    *out = (struct ArrowSchema){.format = FORMATS[type->kind],
                                .flags = field->nullable ? ARROW_FLAG_NULLABLE : 0,
                                .release = release_schema,
                                .private_data = arena};
    TRY(arena_text(arena, slice_of(field->name), &out->name, err));
    if (type->kind == TYPE_DECIMAL)
        return arena_printf(arena, &out->format, err, "d:%d,%d", type->precision, type->scale);

    Type entries = entries_of(type);
    Field entries_field = {.name = "entries", .type = &entries};
    const Field *fields = type->kind == TYPE_MAP ? &entries_field : type->fields;
    size_t count = type->kind == TYPE_MAP ? 1 : type->field_count;
    TRY(ARENA_ARRAY(arena, out->children, count, err));
    for (size_t i = 0; i < count; i++) {
        TRY(ARENA_NEW(arena, out->children[i], err));
        out->n_children++;
        TRY(export_field(budget, &fields[i], out->children[i], err));
    }
    return STATUS_OK;
}

Status arrow_export_schema(Budget *budget, const Type *schema, struct ArrowSchema *out,
                           Error *err) {
    SCOPED(release_schema) struct ArrowSchema exported = {0};
    TRY(export_field(budget, &(Field){.name = "", .type = schema}, &exported, err));
    *out = exported;
    exported.release = NULL;
    return STATUS_OK;
}

static Status start_array(Budget *budget, uint32_t length, size_t child_count,
                          struct ArrowArray *out, Error *err) {
    Arena *arena;
    TRY(create_node_arena(budget, &arena, err));
    *out = (struct ArrowArray){
        .length = length, .n_buffers = 1, .release = release_array, .private_data = arena};
    TRY(ARENA_ARRAY(arena, out->buffers, 3, err));
    TRY(ARENA_ARRAY(arena, out->children, child_count, err));
    for (; (size_t)out->n_children < child_count; out->n_children++)
        TRY(ARENA_NEW(arena, out->children[out->n_children], err));
    return STATUS_OK;
}

static Status add_buffer(struct ArrowArray *array, size_t count, size_t size, void *pointer,
                         Error *err) {
    TRY(arena_allocate(array->private_data, MAX(count, 1), size, pointer, err));
    memcpy(&array->buffers[array->n_buffers++], pointer, sizeof(void *));
    return STATUS_OK;
}

/* Sets a bit for each byte that equals `wanted`, and returns how many did not. */
static int64_t pack_bits(const uint8_t *bytes, uint32_t count, uint8_t wanted, uint8_t *bits) {
    int64_t others = 0;
    for (uint32_t i = 0; i < count; i++) {
        bits[i / 8] |= (bytes[i] == wanted) << i % 8;
        others += bytes[i] != wanted;
    }
    return others;
}

static uint32_t row_length(const Vector *flat, uint32_t row) {
    if (vector_is_null(flat, row))
        return 0;
    return flat->type->physical == PHYSICAL_STRING ? VECTOR_AT(flat, StringView, row).size
                                                   : VECTOR_AT(flat, ListEntry, row).length;
}

static Status export_offsets(const Vector *flat, struct ArrowArray *out, int32_t **offsets,
                             Error *err) {
    TRY(add_buffer(out, (size_t)flat->count + 1, sizeof **offsets, offsets, err));
    for (uint32_t row = 0; row < flat->count; row++)
        if (__builtin_add_overflow((*offsets)[row], row_length(flat, row), &(*offsets)[row + 1]))
            return error_set(err, ERR_LIMIT_EXCEEDED,
                             "one batch of a %s column is too large for Arrow's 32-bit offsets",
                             type_name(flat->type).text);
    return STATUS_OK;
}

static Status export_strings(const Vector *flat, struct ArrowArray *out, Error *err) {
    int32_t *offsets;
    char *text;
    TRY(export_offsets(flat, out, &offsets, err));
    TRY(add_buffer(out, offsets[flat->count], 1, &text, err));
    for (uint32_t row = 0; row < flat->count; row++)
        memcpy(text + offsets[row], vector_string(flat, row).data, offsets[row + 1] - offsets[row]);
    return STATUS_OK;
}

static Status export_vector(Budget *budget, const Type *type, const Vector *vector, Selection rows,
                            struct ArrowArray *out, Error *err);

static Status export_children(Budget *budget, const Type *type, Vector *const *children,
                              Selection rows, struct ArrowArray *out, Error *err) {
    for (size_t i = 0; i < type->field_count; i++)
        TRY(export_vector(budget, type->fields[i].type, children[i], rows, out->children[i], err));
    return STATUS_OK;
}

static Status export_list(Budget *budget, const Type *type, const Vector *flat,
                          struct ArrowArray *out, Error *err) {
    int32_t *offsets;
    TRY(export_offsets(flat, out, &offsets, err));
    SCOPED(memory_free) uint32_t *elements = NULL;
    TRY(MEMORY_ARRAY(budget, elements, offsets[flat->count], err));
    for (uint32_t row = 0; row < flat->count; row++)
        for (int32_t i = offsets[row]; i < offsets[row + 1]; i++)
            elements[i] = VECTOR_AT(flat, ListEntry, row).offset + i - offsets[row];
    Selection rows = {elements, offsets[flat->count]};
    if (type->kind == TYPE_MAP) {
        out = out->children[0];
        TRY(start_array(budget, rows.count, 2, out, err));
    }
    return export_children(budget, type, flat->children, rows, out, err);
}

static void release_vector(void *vector) {
    vector_release(&(Vector *){vector});
}

static Status export_fixed(const Vector *flat, struct ArrowArray *out, Error *err) {
    if (flat->type->kind == TYPE_BOOLEAN) {
        uint8_t *bits;
        TRY(add_buffer(out, flat->count / 8 + 1, 1, &bits, err));
        pack_bits(flat->values, flat->count, 1, bits);
    } else if (flat->type->kind == TYPE_DECIMAL && flat->type->physical == PHYSICAL_I64) {
        Int128 *wide;
        TRY(add_buffer(out, flat->count, sizeof *wide, &wide, err));
        for (uint32_t row = 0; row < flat->count; row++)
            wide[row] = ((const int64_t *)flat->values)[row];
    } else {
        TRY(arena_defer(out->private_data, release_vector, vector_retain(flat), err));
        out->buffers[out->n_buffers++] = flat->values;
    }
    return STATUS_OK;
}

static Status export_variants(Budget *budget, const Vector *vector, Selection rows,
                              struct ArrowArray *out, Error *err) {
    SCOPED(vector_release) Vector *flat = NULL;
    SCOPED(vector_release) Vector *stored = NULL;
    Selection all = selection_all(rows.count);
    TRY(vector_gather(budget, vector, rows, &flat, err));
    TRY(vector_create(budget, variant_stored_type(), rows.count, &stored, err));
    if (flat->nulls) {
        TRY(vector_add_nulls(stored, err));
        memcpy(stored->nulls, flat->nulls, rows.count);
    }
    for (size_t i = 0; i < stored->type->field_count; i++)
        TRY(variant_stored_field(budget, flat, all, i, &stored->children[i], err));
    return export_vector(budget, stored->type, stored, all, out, err);
}

static Status export_vector(Budget *budget, const Type *type, const Vector *vector, Selection rows,
                            struct ArrowArray *out, Error *err) {
    if (type->kind == TYPE_VARIANT)
        return export_variants(budget, vector, rows, out, err);
    TRY(start_array(budget, rows.count, type->kind == TYPE_MAP ? 1 : type->field_count, out, err));
    if (type->kind == TYPE_NULL) {
        out->n_buffers = 0;
        out->null_count = rows.count;
        return STATUS_OK;
    }
    SCOPED(vector_release) Vector *flat = NULL;
    if (vector->shape == VECTOR_FLAT && !rows.rows)
        TRY(vector_slice(budget, vector, 0, rows.count, &flat, err));
    else
        TRY(vector_gather(budget, vector, rows, &flat, err));
    if (flat->nulls) {
        uint8_t *validity;
        TRY(ARENA_ARRAY(out->private_data, validity, flat->count / 8 + 1, err));
        out->null_count = pack_bits(flat->nulls, flat->count, 0, validity);
        out->buffers[0] = validity;
    }
    switch (type->physical) {
    case PHYSICAL_STRING:
        return export_strings(flat, out, err);
    case PHYSICAL_LIST:
        return export_list(budget, type, flat, out, err);
    case PHYSICAL_STRUCT:
        return export_children(budget, type, flat->children, selection_all(rows.count), out, err);
    default:
        return export_fixed(flat, out, err);
    }
}

Status arrow_export_batch(Budget *budget, const Type *schema, const Batch *batch,
                          struct ArrowArray *out, Error *err) {
    SCOPED(release_array) struct ArrowArray exported = {0};
    TRY(start_array(budget, batch->selection.count, schema->field_count, &exported, err));
    TRY(export_children(budget, schema, batch->columns, batch->selection, &exported, err));
    *out = exported;
    exported.release = NULL;
    return STATUS_OK;
}
