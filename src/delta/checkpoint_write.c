/* PROTOCOL.md, "Checkpoints". The older checkpoint is streamed into the new one, less what the
 * newer commits replace, and their actions follow. */
#include "delta/checkpoint_write.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/system.h"
#include "delta/partition.h"
#include "delta/properties.h"
#include "delta/replay.h"
#include "delta/statistics.h"
#include "formats/json/json_tree.h"
#include "formats/parquet/writer.h"

enum { CHECKPOINT_COLUMNS = ACTION_COMMIT_INFO, ROW_GROUP_ROWS = 1 << 17 };

typedef struct CheckpointWriter {
    const Snapshot *snapshot;
    const Metadata *metadata;
    CheckpointName name;
    /* The columns of the Parquet file. The other kinds of action go in the JSON file. */
    ActionKind first_kind, end_kind;
    const char *parquet_path;
    Bytes json;
    const Type *schema;
    const Type *parsed_statistics; /* or NULL; follows the fields of an add */
    const Type *parsed_partition;  /* or NULL; follows parsed_statistics */
    FileFields fields;             /* of an add, and of a remove as far as it has them */
    int64_t expiry_millis;         /* of tombstones */
    OutputFile *output;
    ParquetWriter *parquet;
    VectorBuilder *columns[CHECKPOINT_COLUMNS];
    uint32_t pending_rows;
    int64_t action_count, add_count;
    JsonParser parser;
    Arena arena;
} CheckpointWriter;

static void writer_release(CheckpointWriter *writer) {
    for (size_t i = 0; i < CHECKPOINT_COLUMNS; i++)
        builder_destroy(&writer->columns[i]);
    parquet_writer_destroy(&writer->parquet);
    output_close(&writer->output);
    bytes_release(&writer->json);
    json_parser_release(&writer->parser);
    arena_release(&writer->arena);
}

static Status make_parsed_types(CheckpointWriter *writer, Error *err) {
    Arena *arena = &writer->arena;
    IndexedFields indexed;
    Fields partition = {0};
    TRY(statistics_choose_fields(arena, writer->snapshot->definition, false, &indexed, err));
    TRY(statistics_type(arena, &indexed, &writer->parsed_statistics, err));
    FOR_EACH (position, writer->metadata->partition_columns) {
        Field field = writer->metadata->schema->fields[*position];
        field = (Field){.name = field_stored_name(&field), .type = field.type, .nullable = true};
        TRY(LIST_PUSH(arena, partition, field, err));
    }
    if (partition.count)
        TRY(type_struct(arena, partition.items, partition.count, &writer->parsed_partition, err));
    return STATUS_OK;
}

/* Every column costs bytes, so those of features that the table lacks are left out. */
static FileFields choose_fields(const Snapshot *snapshot) {
    FileFields fields =
        state_file_fields(snapshot_protocol(snapshot)) | FILE_FIELD(FILE_DATA_CHANGE);
    if (!property_number(snapshot_metadata(snapshot), PROPERTY_STATISTICS_AS_JSON))
        fields &= ~FILE_FIELD(FILE_STATISTICS);
    return fields;
}

static bool has_field(const CheckpointWriter *writer, ActionKind kind, FileField field) {
    if (kind == ACTION_REMOVE && (field == FILE_STATISTICS || field == FILE_CLUSTERING_PROVIDER))
        return field == FILE_STATISTICS;
    return writer->fields & FILE_FIELD(field);
}

static Status make_file_type(CheckpointWriter *writer, ActionKind kind, const Type **out,
                             Error *err) {
    Field fields[FILE_FIELDS + 2];
    size_t count = 0;
    for (FileField field = 0; field < FILE_FIELDS; field++)
        if (has_field(writer, kind, field))
            fields[count++] = ACTION_FIELDS[kind].type->fields[field];
    if (kind == ACTION_ADD && writer->parsed_statistics)
        fields[count++] =
            (Field){.name = "stats_parsed", .type = writer->parsed_statistics, .nullable = true};
    if (kind == ACTION_ADD && writer->parsed_partition)
        fields[count++] = (Field){
            .name = "partitionValues_parsed", .type = writer->parsed_partition, .nullable = true};
    return type_struct(&writer->arena, fields, count, out, err);
}

static Status make_schema(CheckpointWriter *writer, Error *err) {
    Field columns[CHECKPOINT_COLUMNS];
    memcpy(columns, ACTION_FIELDS, sizeof columns);
    if (property_number(writer->metadata, PROPERTY_STATISTICS_AS_STRUCT))
        TRY(make_parsed_types(writer, err));
    TRY(make_file_type(writer, ACTION_ADD, &columns[ACTION_ADD].type, err));
    TRY(make_file_type(writer, ACTION_REMOVE, &columns[ACTION_REMOVE].type, err));
    return type_struct(&writer->arena, columns + writer->first_kind,
                       writer->end_kind - writer->first_kind, &writer->schema, err);
}

static Status name_files(CheckpointWriter *writer, Error *err) {
    const Snapshot *snapshot = writer->snapshot;
    const char *policy = property_text(writer->metadata, PROPERTY_CHECKPOINT_POLICY);
    writer->name.version = snapshot->version;
    writer->end_kind = (ActionKind)CHECKPOINT_COLUMNS;
    if (!policy || strcasecmp(policy, "v2") != 0 ||
        !protocol_has_feature(snapshot_protocol(snapshot), "v2Checkpoint"))
        return arena_printf(&writer->arena, &writer->parquet_path, err, "%s",
                            log_checkpoint_path(snapshot->path, writer->name, 0).text);
    LogPath folder = log_sidecars_path(snapshot->path);
    char uuid[UUID_TEXT_BYTES];
    system_uuid(uuid);
    snprintf(writer->name.unique, sizeof writer->name.unique, "%s.json", uuid);
    writer->first_kind = ACTION_ADD;
    writer->end_kind = ACTION_REMOVE + 1;
    TRY(store_make_folder(folder.text, err));
    return arena_printf(&writer->arena, &writer->parquet_path, err, "%s/%s.parquet", folder.text,
                        uuid);
}

static Status open_file(CheckpointWriter *writer, Error *err) {
    const Snapshot *snapshot = writer->snapshot;
    Budget *budget = writer->arena.budget;
    ParquetOptions options = {
        .codec = CODEC_SNAPPY, .row_group_rows = ROW_GROUP_ROWS, .omit_statistics = true};
    TRY(name_files(writer, err));
    TRY(make_schema(writer, err));
    for (size_t i = 0; i < writer->schema->field_count; i++)
        TRY(builder_create(budget, writer->schema->fields[i].type,
                           &writer->columns[writer->first_kind + i], err));
    TRY(output_open(budget, writer->parquet_path, OUTPUT_REPLACE, &writer->output, err));
    return parquet_writer_create(snapshot->runtime, writer->output, writer->schema, &options,
                                 &writer->parquet, err);
}

/* Fills a column with NULLs for the rows that hold other kinds of action. */
static Status pad_column(CheckpointWriter *writer, ActionKind kind, Error *err) {
    uint32_t missing = writer->pending_rows - builder_count(writer->columns[kind]);
    return missing ? builder_append_nulls(writer->columns[kind], missing, err) : STATUS_OK;
}

static Status flush(CheckpointWriter *writer, Error *err) {
    SCOPED(batch_release) Batch batch = {0};
    TRY(runtime_check(writer->snapshot->runtime, err));
    TRY(batch_init(writer->arena.budget, writer->schema->field_count, writer->pending_rows, &batch,
                   err));
    for (ActionKind kind = writer->first_kind; kind < writer->end_kind; kind++) {
        TRY(pad_column(writer, kind, err));
        TRY(builder_finish(writer->columns[kind], &batch.columns[kind - writer->first_kind], err));
    }
    writer->pending_rows = 0;
    return parquet_writer_append(writer->parquet, batch.columns, batch.selection, err);
}

static Status begin_row(CheckpointWriter *writer, ActionKind kind, Error *err) {
    if (writer->pending_rows == CHECKPOINT_BATCH_ROWS)
        TRY(flush(writer, err));
    TRY(pad_column(writer, kind, err));
    writer->pending_rows++;
    writer->action_count++;
    writer->add_count += kind == ACTION_ADD;
    return STATUS_OK;
}

static Status write_text(CheckpointWriter *writer, ActionKind kind, Slice text, Error *err) {
    if (!writer->columns[kind]) {
        writer->action_count++;
        return action_print(kind, text, &writer->json, err);
    }
    const Json *action;
    TRY(json_parse(&writer->parser, text, &action, err));
    TRY(begin_row(writer, kind, err));
    return json_append_row(writer->arena.budget, action, ACTION_FIELDS[kind].type,
                           writer->columns[kind], err);
}

static Status append_map(VectorBuilder *builder, const TextMap *map, Error *err) {
    for (size_t i = 0; i < map->count; i++) {
        Slice value = map->entries[i].value;
        TRY(builder_append_value(builder_child(builder, 0), value_bytes(map->entries[i].key), err));
        TRY(builder_append_value(builder_child(builder, 1),
                                 value.data ? value_bytes(value) : VALUE_NULL, err));
    }
    return builder_close_row(builder, err);
}

static Status append_parsed(CheckpointWriter *writer, const FileAction *file, VectorBuilder *add,
                            size_t next, Error *err) {
    const Json *statistics = NULL;
    if (file->statistics.size &&
        json_parse(&writer->parser, file->statistics, &statistics, err) != STATUS_OK &&
        err->error_class == ERR_OUT_OF_MEMORY)
        return STATUS_FAILED;
    TRY(json_append_row(writer->arena.budget, statistics, writer->parsed_statistics,
                        builder_child(add, next), err));
    if (!writer->parsed_partition)
        return STATUS_OK;
    VectorBuilder *partition = builder_child(add, next + 1);
    for (size_t i = 0; i < writer->parsed_partition->field_count; i++) {
        Value value;
        TRY(partition_read(&writer->parsed_partition->fields[i], file, zone_local(), &value, err));
        TRY(builder_append_value(builder_child(partition, i), value, err));
    }
    return builder_close_row(partition, err);
}

static Status append_text(VectorBuilder *builder, Slice text, Error *err) {
    return builder_append_value(builder, text.size ? value_bytes(text) : VALUE_NULL, err);
}

static Value number_or_null(int64_t number) {
    return number >= 0 ? value_integer(number) : VALUE_NULL;
}

static Status append_vector(VectorBuilder *builder, const DeletionVector *vector, Error *err) {
    char storage = (char)vector->storage;
    const Value fields[] = {value_bytes((Slice){&storage, 1}), value_bytes(vector->text),
                            number_or_null(vector->offset), value_integer(vector->size_bytes),
                            value_integer(vector->cardinality)};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        TRY(builder_append_value(builder_child(builder, i), fields[i], err));
    return builder_close_row(builder, err);
}

static Status append_field(const FileAction *file, FileField field, VectorBuilder *builder,
                           Error *err) {
    bool has_size = file->size_bytes >= 0;
    switch (field) {
    case FILE_PATH:
        return append_text(builder, file->path, err);
    case FILE_PARTITION_VALUES:
        return append_map(builder, &file->partition_values, err);
    case FILE_SIZE:
        return builder_append_value(
            builder,
            has_size || file->is_add ? value_integer(MAX(file->size_bytes, 0)) : VALUE_NULL, err);
    case FILE_TIME:
        return builder_append_value(builder, value_integer(file->time_millis), err);
    case FILE_TAGS:
        return file->tags.count ? append_map(builder, &file->tags, err)
                                : builder_append_nulls(builder, 1, err);
    case FILE_STATISTICS:
        return file->is_add ? append_text(builder, file->statistics, err)
                            : builder_append_value(builder, value_integer(has_size), err);
    case FILE_VECTOR:
        return file->vector ? append_vector(builder, file->vector, err)
                            : builder_append_nulls(builder, 1, err);
    case FILE_BASE_ROW_ID:
        return builder_append_value(builder, number_or_null(file->base_row_id), err);
    case FILE_ROW_COMMIT_VERSION:
        return builder_append_value(builder, number_or_null(file->row_commit_version), err);
    case FILE_CLUSTERING_PROVIDER:
        return append_text(builder, file->clustering_provider, err);
    default: /* dataChange */
        return builder_append_value(builder, value_integer(false), err);
    }
}

static Status write_file(void *context, const FileAction *file, Error *err) {
    CheckpointWriter *writer = context;
    if (!file->is_add && file->time_millis <= writer->expiry_millis)
        return STATUS_OK;
    /* Without its vector, the tombstone would be that of another file, which may be live. */
    if (!file->is_add && file->vector && !has_field(writer, ACTION_REMOVE, FILE_VECTOR))
        return STATUS_OK;
    ActionKind kind = file->is_add ? ACTION_ADD : ACTION_REMOVE;
    VectorBuilder *row = writer->columns[kind];
    size_t next = 0;
    TRY(begin_row(writer, kind, err));
    for (FileField field = 0; field < FILE_FIELDS; field++)
        if (has_field(writer, kind, field))
            TRY(append_field(file, field, builder_child(row, next++), err));
    if (file->is_add && writer->parsed_statistics)
        TRY(append_parsed(writer, file, row, next, err));
    return builder_close_row(row, err);
}

static Status write_entries(CheckpointWriter *writer, const CheckpointRanges *ranges,
                            ActionKind kind, Error *err) {
    ActionTexts texts;
    TRY(replay_entries(writer->snapshot, ranges, kind, &writer->arena, &texts, err));
    FOR_EACH (text, texts)
        TRY(write_text(writer, kind, *text, err));
    return STATUS_OK;
}

static Status write_actions(CheckpointWriter *writer, Error *err) {
    const Snapshot *snapshot = writer->snapshot;
    CheckpointRanges ranges;
    TRY(checkpoint_open(snapshot, 1, &writer->arena, &ranges, err));
    TRY(write_text(writer, ACTION_PROTOCOL, snapshot->definition->protocol_text, err));
    TRY(write_text(writer, ACTION_METADATA, snapshot->definition->metadata_text, err));
    TRY(write_entries(writer, &ranges, ACTION_TXN, err));
    TRY(write_entries(writer, &ranges, ACTION_DOMAIN, err));
    TRY(replay_files(snapshot, true, write_file, writer, err));
    return writer->pending_rows ? flush(writer, err) : STATUS_OK;
}

/* Appends the object by which a file of a V2 checkpoint is named. */
static Status print_reference(const char *path, uint64_t size_bytes, Bytes *out, Error *err) {
    return bytes_printf(
        out, err, "{\"path\":\"%s\",\"sizeInBytes\":%" PRIu64 ",\"modificationTime\":%" PRId64 "}",
        strrchr(path, '/') + 1, size_bytes, system_time_micros() / 1000);
}

static Status write_json(CheckpointWriter *writer, uint64_t sidecar_bytes, Error *err) {
    Bytes *json = &writer->json;
    TRY(bytes_printf(json, err, "{\"checkpointMetadata\":{\"version\":%" PRId64 "}}\n{\"sidecar\":",
                     writer->name.version));
    TRY(print_reference(writer->parquet_path, sidecar_bytes, json, err));
    TRY(bytes_append_text(json, "}\n", err));
    writer->action_count += 2;
    return store_replace(json->budget,
                         log_checkpoint_path(writer->snapshot->path, writer->name, 0).text,
                         bytes_slice(json), err);
}

static Status write_hint(CheckpointWriter *writer, uint64_t size_bytes, Error *err) {
    const char *table = writer->snapshot->path;
    SCOPED(bytes_release) Bytes text = {.budget = writer->arena.budget};
    TRY(bytes_printf(&text, err,
                     "{\"version\":%" PRId64 ",\"size\":%" PRId64 ",\"sizeInBytes\":%" PRIu64
                     ",\"numOfAddFiles\":%" PRId64,
                     writer->name.version, writer->action_count, size_bytes, writer->add_count));
    if (checkpoint_is_json(&writer->name)) {
        TRY(bytes_append_text(&text, ",\"v2Checkpoint\":", err));
        TRY(print_reference(log_checkpoint_path(table, writer->name, 0).text, writer->json.size,
                            &text, err));
    }
    TRY(bytes_append_text(&text, "}\n", err));
    return store_replace(text.budget, log_hint_path(table).text, bytes_slice(&text), err);
}

Status checkpoint_write(const Snapshot *snapshot, CheckpointName *out, Error *err) {
    const Metadata *metadata = snapshot_metadata(snapshot);
    SCOPED(writer_release)
    CheckpointWriter writer = {
        .snapshot = snapshot,
        .metadata = metadata,
        .fields = choose_fields(snapshot),
        .expiry_millis =
            system_time_micros() / 1000 - property_number(metadata, PROPERTY_TOMBSTONE_RETENTION),
        .json.budget = snapshot->runtime->budget,
        .parser.budget = snapshot->runtime->budget,
        .arena.budget = snapshot->runtime->budget,
    };
    ParquetSummary summary;
    TRY(open_file(&writer, err));
    TRY(write_actions(&writer, err));
    TRY(parquet_writer_finish(writer.parquet, &writer.arena, &summary, err));
    TRY(output_finish(writer.output, err));
    *out = writer.name;
    if (checkpoint_is_json(out))
        TRY(write_json(&writer, summary.size_bytes, err));
    return write_hint(&writer, summary.size_bytes + writer.json.size, err);
}
