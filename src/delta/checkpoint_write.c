/* PROTOCOL.md, "Checkpoints". The older checkpoint is streamed into the new one, less what the
 * newer commits replace, and their actions follow. */
#include "delta/checkpoint_write.h"

#include <inttypes.h>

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
    const Type *schema;
    const Type *parsed_statistics; /* or NULL; follows the fields of an add */
    const Type *parsed_partition;  /* or NULL; follows parsed_statistics */
    bool statistics_as_json;
    int64_t expiry_millis; /* of tombstones */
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
        field.nullable = true;
        TRY(LIST_PUSH(arena, partition, field, err));
    }
    if (partition.count)
        TRY(type_struct(arena, partition.items, partition.count, &writer->parsed_partition, err));
    return STATUS_OK;
}

static Status make_schema(CheckpointWriter *writer, Error *err) {
    Field columns[CHECKPOINT_COLUMNS];
    Field add[FILE_FIELDS + 2];
    size_t count = FILE_FIELDS - !writer->statistics_as_json;
    memcpy(columns, ACTION_FIELDS, sizeof columns);
    memcpy(add, ACTION_FIELDS[ACTION_ADD].type->fields, count * sizeof *add);
    if (property_number(writer->metadata, PROPERTY_STATISTICS_AS_STRUCT))
        TRY(make_parsed_types(writer, err));
    if (writer->parsed_statistics)
        add[count++] =
            (Field){.name = "stats_parsed", .type = writer->parsed_statistics, .nullable = true};
    if (writer->parsed_partition)
        add[count++] = (Field){
            .name = "partitionValues_parsed", .type = writer->parsed_partition, .nullable = true};
    TRY(type_struct(&writer->arena, add, count, &columns[ACTION_ADD].type, err));
    return type_struct(&writer->arena, columns, CHECKPOINT_COLUMNS, &writer->schema, err);
}

static Status open_file(CheckpointWriter *writer, Error *err) {
    const Snapshot *snapshot = writer->snapshot;
    Budget *budget = writer->arena.budget;
    LogPath path =
        log_checkpoint_path(snapshot->path, (CheckpointName){.version = snapshot->version}, 0);
    ParquetOptions options = {
        .codec = CODEC_SNAPPY, .row_group_rows = ROW_GROUP_ROWS, .omit_statistics = true};
    TRY(make_schema(writer, err));
    for (size_t i = 0; i < CHECKPOINT_COLUMNS; i++)
        TRY(builder_create(budget, writer->schema->fields[i].type, &writer->columns[i], err));
    TRY(output_open(budget, path.text, OUTPUT_REPLACE, &writer->output, err));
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
    TRY(batch_init(writer->arena.budget, CHECKPOINT_COLUMNS, writer->pending_rows, &batch, err));
    for (ActionKind kind = 0; kind < (ActionKind)CHECKPOINT_COLUMNS; kind++) {
        TRY(pad_column(writer, kind, err));
        TRY(builder_finish(writer->columns[kind], &batch.columns[kind], err));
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
                            Error *err) {
    size_t next = FILE_FIELDS - !writer->statistics_as_json;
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

static Status write_file(CheckpointWriter *writer, const FileAction *file, Error *err) {
    if (!file->is_add && file->time_millis <= writer->expiry_millis)
        return STATUS_OK;
    ActionKind kind = file->is_add ? ACTION_ADD : ACTION_REMOVE;
    VectorBuilder *row = writer->columns[kind];
    bool has_size = file->size_bytes >= 0;
    Value size = has_size || file->is_add ? value_integer(MAX(file->size_bytes, 0)) : VALUE_NULL;
    TRY(begin_row(writer, kind, err));
    TRY(builder_append_value(builder_child(row, FILE_PATH), value_bytes(file->path), err));
    TRY(append_map(builder_child(row, FILE_PARTITION_VALUES), &file->partition_values, err));
    TRY(builder_append_value(builder_child(row, FILE_SIZE), size, err));
    TRY(builder_append_value(builder_child(row, FILE_TIME), value_integer(file->time_millis), err));
    TRY(builder_append_value(builder_child(row, FILE_DATA_CHANGE), value_integer(false), err));
    TRY(file->tags.count ? append_map(builder_child(row, FILE_TAGS), &file->tags, err)
                         : builder_append_nulls(builder_child(row, FILE_TAGS), 1, err));
    if (!file->is_add)
        TRY(builder_append_value(builder_child(row, FILE_STATISTICS), value_integer(has_size),
                                 err));
    else if (writer->statistics_as_json)
        TRY(builder_append_value(builder_child(row, FILE_STATISTICS),
                                 file->statistics.size ? value_bytes(file->statistics) : VALUE_NULL,
                                 err));
    if (file->is_add && writer->parsed_statistics)
        TRY(append_parsed(writer, file, row, err));
    return builder_close_row(row, err);
}

static Status copy_files(CheckpointWriter *writer, const CheckpointRange *range, ActionKind kind,
                         const Replay *replay, Error *err) {
    SCOPED(memory_free) ActionBatch *batch = NULL;
    SCOPED(action_reader_close) ActionReader *reader = NULL;
    TRY(MEMORY_ARRAY(writer->arena.budget, batch, 1, err));
    batch->row_count = 0;
    TRY(action_reader_open(writer->arena.budget, range, kind,
                           ALL_FILE_FIELDS & ~FILE_FIELD(FILE_DATA_CHANGE), &reader, err));
    while (action_batch_next(range, batch)) {
        TRY(action_reader_read(reader, batch, err));
        replay_filter(replay, batch);
        for (uint32_t i = 0; i < batch->count; i++)
            TRY(write_file(writer, &batch->actions[batch->rows[i]], err));
    }
    return STATUS_OK;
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
    SCOPED(replay_release) Replay replay = {0};
    CheckpointRanges ranges;
    TRY(replay_commits(snapshot, true, &replay, err));
    TRY(checkpoint_open(snapshot->runtime, snapshot->path, snapshot->checkpoint, 1, &writer->arena,
                        &ranges, err));
    TRY(write_text(writer, ACTION_PROTOCOL, snapshot->definition->protocol_text, err));
    TRY(write_text(writer, ACTION_METADATA, snapshot->definition->metadata_text, err));
    TRY(write_entries(writer, &ranges, ACTION_TXN, err));
    TRY(write_entries(writer, &ranges, ACTION_DOMAIN, err));
    FOR_EACH (range, ranges) {
        TRY(copy_files(writer, range, ACTION_ADD, &replay, err));
        TRY(copy_files(writer, range, ACTION_REMOVE, &replay, err));
    }
    for (size_t i = 0; i < replay.count; i++)
        TRY(write_file(writer, replay.files[i], err));
    return flush(writer, err);
}

static Status write_hint(CheckpointWriter *writer, uint64_t size_bytes, Error *err) {
    LogPath path = log_hint_path(writer->snapshot->path);
    SCOPED(output_close) OutputFile *file = NULL;
    const char *text;
    TRY(arena_printf(&writer->arena, &text, err,
                     "{\"version\":%" PRId64 ",\"size\":%" PRId64 ",\"sizeInBytes\":%" PRIu64
                     ",\"numOfAddFiles\":%" PRId64 "}\n",
                     writer->snapshot->version, writer->action_count, size_bytes,
                     writer->add_count));
    TRY(output_open(writer->arena.budget, path.text, OUTPUT_REPLACE, &file, err));
    TRY(output_write(file, text, strlen(text), err));
    return output_finish(file, err);
}

Status checkpoint_write(const Snapshot *snapshot, Error *err) {
    const Metadata *metadata = snapshot_metadata(snapshot);
    SCOPED(writer_release)
    CheckpointWriter writer = {
        .snapshot = snapshot,
        .metadata = metadata,
        .statistics_as_json = property_number(metadata, PROPERTY_STATISTICS_AS_JSON),
        .expiry_millis =
            system_time_micros() / 1000 - property_number(metadata, PROPERTY_TOMBSTONE_RETENTION),
        .parser.budget = snapshot->runtime->budget,
        .arena.budget = snapshot->runtime->budget,
    };
    ParquetSummary summary;
    TRY(open_file(&writer, err));
    TRY(write_actions(&writer, err));
    TRY(parquet_writer_finish(writer.parquet, &writer.arena, &summary, err));
    TRY(output_finish(writer.output, err));
    return write_hint(&writer, summary.size_bytes, err);
}
