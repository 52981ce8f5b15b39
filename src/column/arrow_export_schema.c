/* Types to Arrow. Each node of a schema has an arena of its own, since a consumer may move a child
 * out and release it alone. */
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
