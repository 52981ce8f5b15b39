/* PROTOCOL.md, "Column Mapping". */
#include "delta/column_mapping.h"

#include "base/system.h"
#include "delta/field_metadata.h"
#include "delta/properties.h"
#include "delta/schema.h"

#define MAPPING_KEYS "delta.columnMapping."
#define ID_KEY MAPPING_KEYS "id"
#define NAME_KEY MAPPING_KEYS "physicalName"

typedef struct Mapper {
    Arena *arena;
    MappingMode mode;
    bool is_binding; /* the protocol has the feature */
    int64_t highest_id;
} Mapper;

MappingMode mapping_mode(const Metadata *metadata) {
    const char *mode = property_text(metadata, PROPERTY_MAPPING_MODE);
    if (!mode || strcasecmp(mode, "none") == 0)
        return MAPPING_NONE;
    return strcasecmp(mode, "id") == 0 ? MAPPING_ID : MAPPING_NAME;
}

/* Spark leaves a VOID field out of its files. Silt stores its NULLs under a name that no column
 * has, so that no reader meets them once the field has another type. */
static Status hide_void(Arena *arena, Field *field, Error *err) {
    StoredName *stored;
    TRY(ARENA_NEW(arena, stored, err));
    TRY(arena_printf(arena, &stored->name, err, "%s=void", field->name));
    field->stored = stored;
    return STATUS_OK;
}

static StatusCode attach(void *state, Field *field, Error *err) {
    const Mapper *mapper = state;
    if (field->type->kind == TYPE_NULL)
        return hide_void(mapper->arena, field, err);
    if (mapper->mode == MAPPING_NONE)
        return STATUS_OK;
    StoredName *stored;
    int64_t id = 0;
    TRY(ARENA_NEW(mapper->arena, stored, err));
    TRY(field_get(mapper->arena, field, NAME_KEY, &stored->name, err));
    TRY(field_get_number(mapper->arena, field, ID_KEY, &id, err));
    if (!stored->name && !mapper->is_binding)
        return STATUS_OK;
    if (!stored->name || !field_has(field, ID_KEY) || id != (int32_t)id)
        return error_set(err, ERR_DELTA_MALFORMED_LOG,
                         "the table has column mapping, but `%s` lacks its physical name or id",
                         field->name);
    stored->id = (int32_t)id;
    stored->has_id = true;
    stored->is_by_id = mapper->mode == MAPPING_ID;
    field->stored = stored;
    return STATUS_OK;
}

static bool is_void(const Type *parent, const Field *field, const void *context) {
    (void)parent, (void)context;
    return field->type->kind == TYPE_NULL;
}

Status mapping_attach(Arena *arena, const Protocol *protocol, Metadata *metadata, Error *err) {
    Mapper mapper = {.arena = arena, .mode = mapping_mode(metadata)};
    if (mapper.mode == MAPPING_NONE && !schema_find(metadata->schema, is_void, NULL))
        return STATUS_OK;
    mapper.is_binding = protocol_has_feature(protocol, "columnMapping");
    return schema_change(arena, &metadata->schema, attach, &mapper, err);
}

static StatusCode note_id(void *state, Field *field, Error *err) {
    Mapper *mapper = state;
    int64_t id = 0;
    TRY(field_get_number(mapper->arena, field, ID_KEY, &id, err));
    mapper->highest_id = MAX(mapper->highest_id, id);
    return STATUS_OK;
}

static StatusCode complete(void *state, Field *field, Error *err) {
    Mapper *mapper = state;
    if (!field_has(field, ID_KEY))
        TRY(field_put_number(mapper->arena, field, ID_KEY, ++mapper->highest_id, err));
    if (field_has(field, NAME_KEY))
        return STATUS_OK;
    char name[sizeof "col-" + UUID_TEXT_BYTES] = "col-";
    system_uuid(name + strlen(name));
    return field_put_text(mapper->arena, field, NAME_KEY, name, err);
}

Status mapping_complete(Arena *arena, const Metadata *previous, Metadata *metadata, Error *err) {
    if (mapping_mode(metadata) == MAPPING_NONE)
        return STATUS_OK;
    Mapper mapper = {.arena = arena, .highest_id = property_number(metadata, PROPERTY_HIGHEST_ID)};
    if (previous)
        mapper.highest_id = MAX(mapper.highest_id, property_number(previous, PROPERTY_HIGHEST_ID));
    TRY(schema_change(arena, &metadata->schema, note_id, &mapper, err));
    TRY(schema_change(arena, &metadata->schema, complete, &mapper, err));
    return properties_set_number(arena, &metadata->configuration, property_key(PROPERTY_HIGHEST_ID),
                                 mapper.highest_id, err);
}

static StatusCode keep_name(void *arena, Field *field, Error *err) {
    return field_put_text(arena, field, NAME_KEY, field->name, err);
}

Status mapping_start(Arena *arena, Metadata *metadata, Error *err) {
    return schema_change(arena, &metadata->schema, keep_name, arena, err);
}

static StatusCode forget(void *arena, Field *field, Error *err) {
    return field_remove(arena, field, MAPPING_KEYS, err);
}

Status mapping_end(Arena *arena, Metadata *metadata, Error *err) {
    properties_unset(&metadata->configuration, property_key(PROPERTY_HIGHEST_ID));
    return schema_change(arena, &metadata->schema, forget, arena, err);
}
