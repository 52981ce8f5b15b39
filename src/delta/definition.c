/* The protocol and metaData actions, to and from JSON. */
#include "delta/definition.h"

#include <inttypes.h>

#include "delta/column_mapping.h"
#include "delta/features.h"
#include "delta/schema.h"
#include "delta/widening.h"
#include "formats/json/json_print.h"
#include "formats/json/json_tree.h"

Status names_read(Arena *arena, const Json *list, Names *out, Error *err) {
    FOR_EACH_JSON (element, list) {
        const char *name;
        TRY(arena_text(arena, element->text, &name, err));
        TRY(LIST_PUSH(arena, *out, name, err));
    }
    return STATUS_OK;
}

static Status read_protocol(Arena *arena, const Json *node, Protocol *out, Error *err) {
    int64_t reader = json_integer(json_member(node, "minReaderVersion"), -1);
    int64_t writer = json_integer(json_member(node, "minWriterVersion"), -1);
    if (reader < 0 || writer < 0)
        return error_set(err, ERR_DELTA_MALFORMED_LOG, "the protocol action lacks its versions");
    out->reader_version = (int32_t)MIN(reader, INT32_MAX);
    out->writer_version = (int32_t)MIN(writer, INT32_MAX);
    TRY(names_read(arena, json_member(node, "readerFeatures"), &out->reader_features, err));
    return names_read(arena, json_member(node, "writerFeatures"), &out->writer_features, err);
}

Status properties_read(Arena *arena, const Json *object, Properties *out, Error *err) {
    FOR_EACH_JSON (member, object) {
        Property property;
        TRY(arena_text(arena, member->key, &property.key, err));
        TRY(json_text(arena, member, &property.value, err));
        if (property.value)
            TRY(LIST_PUSH(arena, *out, property, err));
    }
    return STATUS_OK;
}

static Status read_partitioning(Definition *definition, const Json *list, Error *err) {
    Arena *arena = &definition->arena;
    Metadata *metadata = &definition->metadata;
    Names names = {0};
    bool *is_partition;
    TRY(names_read(arena, list, &names, err));
    TRY(ARENA_ARRAY(arena, is_partition, metadata->schema->field_count, err));
    FOR_EACH (name, names) {
        size_t position;
        if (!type_find_field(metadata->schema, *name, &position))
            return error_set(err, ERR_DELTA_PARTITION_COLUMN_NOT_FOUND,
                             "the partition column `%s` is not in the table's schema", *name);
        if (is_partition[position])
            return error_set(err, ERR_COLUMN_ALREADY_EXISTS,
                             "the partition column `%s` is named twice", *name);
        const Type *type = metadata->schema->fields[position].type;
        if (type_is_nested(type) || type->kind == TYPE_VARIANT)
            return error_set(err, ERR_INVALID_PARTITION_COLUMN_DATA_TYPE,
                             "the column `%s` of type %s cannot be a partition column", *name,
                             type_name(type).text);
        is_partition[position] = true;
        TRY(LIST_PUSH(arena, metadata->partition_columns, position, err));
    }
    for (size_t i = 0; i < metadata->schema->field_count; i++)
        if (!is_partition[i])
            TRY(LIST_PUSH(arena, definition->data_columns, i, err));
    return STATUS_OK;
}

static Status read_metadata(Definition *definition, const Json *node, Error *err) {
    Arena *arena = &definition->arena;
    Metadata *metadata = &definition->metadata;
    const char *schema;
    TRY(json_text(arena, json_member(node, "id"), &metadata->id, err));
    TRY(json_text(arena, json_member(node, "name"), &metadata->name, err));
    TRY(json_text(arena, json_member(node, "description"), &metadata->description, err));
    TRY(json_text(arena, json_member(node, "schemaString"), &schema, err));
    if (!schema)
        return error_set(err, ERR_DELTA_SCHEMA_NOT_SET, "the table has no schema");
    if (!metadata->id)
        metadata->id = "";
    metadata->created_millis = json_integer(json_member(node, "createdTime"), 0);
    TRY(schema_from_json(arena, slice_of(schema), &metadata->schema, err));
    TRY(properties_read(arena, json_member(node, "configuration"), &metadata->configuration, err));
    return read_partitioning(definition, json_member(node, "partitionColumns"), err);
}

Status definition_parse(Budget *budget, Slice protocol, Slice metadata, Definition **out,
                        Error *err) {
    SCOPED(json_parser_release) JsonParser parser = {.budget = budget};
    SCOPED(definition_release) Definition *definition = NULL;
    TRY(MEMORY_NEW(budget, definition, err));
    atomic_init(&definition->references, 1);
    Arena *arena = &definition->arena;
    arena->budget = budget;
    TRY(arena_copy(arena, protocol, &definition->protocol_text, err));
    TRY(arena_copy(arena, metadata, &definition->metadata_text, err));

    const Json *node;
    TRY(json_parse(&parser, definition->protocol_text, &node, err));
    TRY(read_protocol(arena, node, &definition->protocol, err));
    TRY(features_check_reader_protocol(&definition->protocol, err));
    TRY(json_parse(&parser, definition->metadata_text, &node, err));
    TRY(read_metadata(definition, node, err));
    TRY(features_check_reader_metadata(&definition->metadata, err));
    TRY(widening_check(arena, definition->metadata.schema, err));
    TRY(mapping_attach(arena, &definition->protocol, &definition->metadata, err));
    *out = TAKE(definition);
    return STATUS_OK;
}

Definition *definition_retain(Definition *definition) {
    if (definition)
        atomic_fetch_add(&definition->references, 1);
    return definition;
}

void definition_release(Definition **definition) {
    Definition *released = TAKE(*definition);
    if (released && atomic_fetch_sub(&released->references, 1) == 1) {
        arena_release(&released->arena);
        memory_free(&released);
    }
}

Status metadata_copy(Arena *arena, const Metadata *metadata, Metadata *out, Error *err) {
    *out = *metadata;
    out->partition_columns = (Positions){0};
    out->configuration = (Properties){0};
    FOR_EACH (position, metadata->partition_columns)
        TRY(LIST_PUSH(arena, out->partition_columns, *position, err));
    FOR_EACH (property, metadata->configuration)
        TRY(LIST_PUSH(arena, out->configuration, *property, err));
    return STATUS_OK;
}

static Status print_names(const char *key, const Names *names, Bytes *out, Error *err) {
    TRY(bytes_printf(out, err, ",\"%s\":", key));
    return json_print_names(*names, out, err);
}

Status protocol_print(const Protocol *protocol, Bytes *out, Error *err) {
    TRY(bytes_printf(out, err, "{\"minReaderVersion\":%d,\"minWriterVersion\":%d",
                     protocol->reader_version, protocol->writer_version));
    if (protocol->reader_version == FEATURES_READER_VERSION)
        TRY(print_names("readerFeatures", &protocol->reader_features, out, err));
    if (protocol->writer_version == FEATURES_WRITER_VERSION)
        TRY(print_names("writerFeatures", &protocol->writer_features, out, err));
    return bytes_append_byte(out, '}', err);
}

Status properties_print(const Properties *properties, Bytes *out, Error *err) {
    TRY(bytes_append_byte(out, '{', err));
    FOR_EACH (property, *properties) {
        if (property != properties->items)
            TRY(bytes_append_byte(out, ',', err));
        TRY(json_print_string(slice_of(property->key), out, err));
        TRY(bytes_append_byte(out, ':', err));
        TRY(property->value ? json_print_string(slice_of(property->value), out, err)
                            : bytes_append_text(out, "null", err));
    }
    return bytes_append_byte(out, '}', err);
}

Status print_text_member(const char *key, const char *text, Bytes *out, Error *err) {
    if (!text)
        return STATUS_OK;
    TRY(bytes_printf(out, err, ",\"%s\":", key));
    return json_print_string(slice_of(text), out, err);
}

Status metadata_print(const Metadata *metadata, Bytes *out, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = out->budget};
    SCOPED(bytes_release) Bytes schema = {.budget = out->budget};
    Names partition_names = {0};
    TRY(schema_to_json(metadata->schema, &schema, err));
    FOR_EACH (position, metadata->partition_columns)
        TRY(LIST_PUSH(&arena, partition_names, metadata->schema->fields[*position].name, err));

    TRY(bytes_append_text(out, "{\"id\":", err));
    TRY(json_print_string(slice_of(metadata->id), out, err));
    TRY(print_text_member("name", metadata->name, out, err));
    TRY(print_text_member("description", metadata->description, out, err));
    TRY(bytes_append_text(out, ",\"format\":{\"provider\":\"parquet\",\"options\":{}}", err));
    TRY(print_text_member("schemaString", bytes_text(&schema), out, err));
    TRY(print_names("partitionColumns", &partition_names, out, err));
    TRY(bytes_append_text(out, ",\"configuration\":", err));
    TRY(properties_print(&metadata->configuration, out, err));
    return bytes_printf(out, err, ",\"createdTime\":%" PRId64 "}", metadata->created_millis);
}
