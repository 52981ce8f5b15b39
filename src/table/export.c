/* The first few partitions each have a file open, which takes their rows as they come. The rows of
 * the others are sorted by partition, and share one lane. Files wait under hidden names until the
 * last is written. */
#include "table/export.h"

#include "base/name.h"
#include "base/system.h"
#include "column/compare.h"
#include "delta/partition.h"
#include "delta/paths.h"
#include "exec/relay.h"
#include "table/export_divert.h"
#include "table/row_writer.h"

enum {
    MOST_LANES = 64,
    BYTES_PER_LANE = 128 << 20, /* of the memory limit */
    LANES_SHARE = 3, /* they are closed once this fraction of the memory limit is in use */
};

/* Writes one file after another. */
typedef struct Lane {
    Bytes folder;
    OutputFile *file;
    RowWriter *writer; /* NULL between files */
    uint64_t file_rows;
} Lane;

typedef struct Export {
    const ExportRequest *request;
    const Runtime *runtime;
    Arena *arena;
    Metadata partitioned; /* only the schema and the partition columns */
    Positions stored_columns;
    RowFormat format;
    char uuid[UUID_TEXT_BYTES]; /* in the name of each new file */

    KeySet folders; /* that get files, and those above them */
    Names made_folders;
    LIST(OutputFile *) files;
    Names paths; /* of those, which go again unless all of them are published */
    Value *values;
    Bytes folder; /* of the rows at hand */
    Lane sorted, lanes[MOST_LANES];
    size_t lane_count;
    Lane *key_lanes[MOST_LANES];
    int64_t row_count;
} Export;

static void lane_release(Lane *lane) {
    row_writer_destroy(&lane->writer);
    bytes_release(&lane->folder);
}

static void export_release(Export *export) {
    lane_release(&export->sorted);
    for (size_t i = 0; i < export->lane_count; i++)
        lane_release(&export->lanes[i]);
    FOR_EACH (file, export->files)
        output_close(file);
    while (export->made_folders.count)
        store_remove_if_empty(export->arena->budget,
                              export->made_folders.items[--export->made_folders.count]);
    key_set_release(&export->folders);
    bytes_release(&export->folder);
}

/* ---- Before anything is written ---- */

static Status check_no_table(const Export *export, const char *folder, const FolderEntry *above,
                             Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = export->arena->budget};
    bool replaces = export->request->mode != EXPORT_ADD;
    FolderEntries entries;
    TRY(replaces ? store_list_children(&arena, folder, above, &entries, err)
                 : store_list_entries(&arena, folder, "", &entries, err));
    FOR_EACH (entry, entries) {
        if (strcmp(entry->name, "_delta_log") == 0)
            return error_set(err, replaces ? ERR_UNSUPPORTED_OVERWRITE__PATH : ERR_INVALID_OPTIONS,
                             "writing %s files there would %s the Delta table at %s",
                             export->request->format.name, replaces ? "delete" : "bypass", folder);
        if (!replaces || entry->is_link || entry->info.kind != ENTRY_FOLDER)
            continue;
        const char *path;
        TRY(arena_printf(&arena, &path, err, "%s/%s", folder, entry->name));
        TRY(check_no_table(export, path, entry, err));
    }
    return STATUS_OK;
}

static Status add_partition_column(Export *export, const char *name, Field *fields,
                                   bool *is_partition, Error *err) {
    const Type *schema = export->request->format.schema;
    size_t position;
    if (!type_find_field(schema, name, &position))
        return error_set(err, ERR_PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA,
                         "the partition column `%s` is not in %s", name, type_name(schema).text);
    if (is_partition[position])
        return error_set(err, ERR_COLUMN_ALREADY_EXISTS, "the partition column `%s` is named twice",
                         name);
    if (fields[position].type->kind >= TYPE_VARIANT)
        return error_set(err, ERR_INVALID_PARTITION_COLUMN_DATA_TYPE,
                         "the partition column `%s` cannot have the type %s", name,
                         type_name(fields[position].type).text);
    is_partition[position] = true;
    fields[position] = (Field){.name = name, .type = fields[position].type};
    return LIST_PUSH(export->arena, export->partitioned.partition_columns, position, err);
}

static Status choose_columns(Export *export, Error *err) {
    Arena *arena = export->arena;
    FormatRequest format = export->request->format;
    size_t count = format.schema->field_count;
    Fields all = {0}, stored = {0};
    bool *is_partition;
    TRY(ARENA_ARRAY(arena, is_partition, count, err));
    TRY(ARENA_ARRAY(arena, export->values, export->request->partitioning.count, err));
    for (size_t i = 0; i < count; i++)
        TRY(LIST_PUSH(arena, all, format.schema->fields[i], err));
    FOR_EACH (name, export->request->partitioning)
        TRY(add_partition_column(export, *name, all.items, is_partition, err));
    for (size_t i = 0; i < count; i++) {
        if (is_partition[i])
            continue;
        TRY(LIST_PUSH(arena, stored, all.items[i], err));
        TRY(LIST_PUSH(arena, export->stored_columns, i, err));
    }
    if (count && !stored.count)
        return error_set(err, ERR_ALL_PARTITION_COLUMNS_NOT_ALLOWED,
                         "not every column can be a partition column");
    TRY(type_struct(arena, all.items, count, &export->partitioned.schema, err));
    TRY(type_struct(arena, stored.items, stored.count, &format.schema, err));
    return row_format_as_spark(arena, &format, &export->format, err);
}

static Status sort_by_partition(const ExecContext *context, const Export *export, Operator **rows,
                                Error *err) {
    SortKeys keys = {0};
    FOR_EACH (position, export->partitioned.partition_columns) {
        SortKey key = {.nulls_first = true};
        Field field = export->partitioned.schema->fields[*position];
        field.nullable = true;
        TRY(expr_column(context->expressions, (*rows)->layout.items[*position].id, &field,
                        &key.expr, err));
        TRY(LIST_PUSH(export->arena, keys, key, err));
    }
    return keys.count ? exec_sort(context, *rows, keys, UINT64_MAX, rows, err) : STATUS_OK;
}

/* ---- Writing ---- */

static Status make_folder(Export *export, Slice path, Error *err) {
    bool is_new;
    const char *folder;
    EntryInfo info;
    TRY(key_set_add_text(&export->folders, export->arena, path, &is_new, err));
    if (!is_new)
        return STATUS_OK;
    TRY(arena_text(export->arena, path, &folder, err));
    TRY(store_stat(export->arena->budget, folder, &info, err));
    if (info.kind == ENTRY_FILE)
        return error_set(err, ERR_PATH_ALREADY_EXISTS,
                         "%s is a file, where a folder of files is to be written", folder);
    if (info.kind == ENTRY_FOLDER)
        return STATUS_OK;
    TRY(LIST_PUSH(export->arena, export->made_folders, folder, err));
    return store_make_folder(folder, err);
}

static Status end_file(Lane *lane, Error *err) {
    if (!lane->writer)
        return STATUS_OK;
    TRY(row_writer_finish(lane->writer, err));
    row_writer_destroy(&lane->writer);
    return output_rest(lane->file, err);
}

static Status begin_file(Export *export, Lane *lane, Error *err) {
    Slice folder = bytes_slice(&lane->folder);
    for (size_t end = strlen(export->request->folder); end <= folder.size; end++)
        if (end == folder.size || folder.data[end] == '/')
            TRY(make_folder(export, (Slice){folder.data, end}, err));
    const char *path;
    TRY(arena_printf(export->arena, &path, err, "%s/part-%05zu-%s-c000%s",
                     bytes_text(&lane->folder), export->files.count, export->uuid,
                     export->format.extension));
    TRY(LIST_PUSH(export->arena, export->paths, path, err));
    TRY(LIST_PUSH(export->arena, export->files, NULL, err));
    OutputFile **file = &export->files.items[export->files.count - 1];
    TRY(output_open(export->arena->budget, path, OUTPUT_REPLACE, file, err));
    lane->file = *file;
    lane->file_rows = 0;
    return row_writer_create(export->runtime, &export->format, (RowDestination){.file = *file},
                             &lane->writer, err);
}

/* Turns the lane to the partition of a row. */
static Status choose_folder(Export *export, Lane *lane, const Batch *batch, uint32_t row,
                            Error *err) {
    Positions columns = export->partitioned.partition_columns;
    for (size_t i = 0; i < columns.count; i++)
        export->values[i] = vector_get(batch->columns[columns.items[i]], row);
    export->folder.size = 0;
    TRY(bytes_append_text(&export->folder, export->request->folder, err));
    TRY(partition_print_whole_folder(&export->partitioned, export->values,
                                     export->request->format.zone, &export->folder, err));
    if (slice_equals(bytes_slice(&export->folder), bytes_slice(&lane->folder)))
        return STATUS_OK;
    TRY(end_file(lane, err));
    lane->folder.budget = export->folder.budget;
    lane->folder.size = 0;
    return bytes_append_slice(&lane->folder, bytes_slice(&export->folder), err);
}

/* The rows are listed. */
static Status append_rows(Export *export, Lane *lane, const Batch *batch, Selection rows,
                          Error *err) {
    Budget *budget = export->arena->budget;
    uint64_t most = export->request->file_rows ? export->request->file_rows : UINT64_MAX;
    for (uint32_t start = 0, count; start < rows.count; start += count) {
        SCOPED(batch_release) Batch stored = {0};
        if (lane->file_rows == most)
            TRY(end_file(lane, err));
        if (!lane->writer)
            TRY(begin_file(export, lane, err));
        count = (uint32_t)MIN(most - lane->file_rows, rows.count - start);
        lane->file_rows += count;
        TRY(batch_init(budget, export->stored_columns.count, batch->row_count, &stored, err));
        for (size_t i = 0; i < stored.column_count; i++)
            stored.columns[i] = vector_retain(batch->columns[export->stored_columns.items[i]]);
        if (count < batch->row_count)
            TRY(batch_select(budget, &stored, (Selection){rows.rows + start, count}, err));
        TRY(row_writer_append(lane->writer, &stored, err));
    }
    export->row_count += rows.count;
    return STATUS_OK;
}

static StatusCode take_diverted(void *context, uint32_t key, const Batch *batch, Selection rows,
                                Error *err) {
    Export *export = context;
    if (!export->key_lanes[key]) {
        /* NULL and the empty string have one folder. */
        Lane *added = &export->lanes[export->lane_count++], *lane = export->lanes;
        TRY(choose_folder(export, added, batch, rows.rows[0], err));
        while (!slice_equals(bytes_slice(&lane->folder), bytes_slice(&added->folder)))
            lane++;
        export->key_lanes[key] = lane;
    }
    return append_rows(export, export->key_lanes[key], batch, rows, err);
}

static StatusCode flush_lane(void *lanes, size_t number, size_t worker, Error *err) {
    (void)worker;
    RowWriter *writer = ((Lane *)lanes)[number].writer;
    return writer ? row_writer_append(writer, &(Batch){0}, err) : STATUS_OK;
}

static StatusCode end_lane(void *lanes, size_t number, size_t worker, Error *err) {
    (void)worker;
    return end_file((Lane *)lanes + number, err);
}

static StatusCode flush_diverted(void *context, bool *goes_on, Error *err) {
    Export *export = context;
    const Budget *budget = export->runtime->budget;
    *goes_on = budget_used_bytes(budget) < budget_limit_bytes(budget) / LANES_SHARE;
    return runtime_run(export->runtime, export->lane_count, *goes_on ? flush_lane : end_lane,
                       export->lanes, err);
}

static Status divert_partitions(const ExecContext *context, Export *export, Operator **rows,
                                Error *err) {
    size_t most = budget_limit_bytes(export->runtime->budget) / BYTES_PER_LANE;
    Diversion diversion = {export->partitioned.partition_columns,
                           (uint32_t)MIN(most, (size_t)MOST_LANES), take_diverted, flush_diverted,
                           export};
    return diversion.key_columns.count && most ? export_divert(context, *rows, diversion, rows, err)
                                               : STATUS_OK;
}

/* How many of the rows are of the first one's partition. */
static uint32_t count_run(const Export *export, const Batch *batch, Selection rows) {
    FOR_EACH (position, export->partitioned.partition_columns) {
        const Vector *column = batch->columns[*position];
        uint32_t same = 1;
        while (same < rows.count &&
               vector_compare(column, rows.rows[0], column, rows.rows[same]) == 0)
            same++;
        rows.count = same;
    }
    return rows.count;
}

static StatusCode write_sorted(void *state, size_t worker, size_t split, Batch *batch, Error *err) {
    (void)split;
    Export *export = state;
    uint32_t count = batch->selection.count;
    if (!count)
        return flush_lane(&export->sorted, 0, worker, err);
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(MEMORY_ARRAY(export->arena->budget, rows, count, err));
    for (uint32_t i = 0; i < count; i++)
        rows[i] = selection_row(batch->selection, i);
    for (Selection run = {rows, 0}; (run.rows += run.count) < rows + count;) {
        run.count =
            count_run(export, batch, (Selection){run.rows, (uint32_t)(rows + count - run.rows)});
        TRY(choose_folder(export, &export->sorted, batch, run.rows[0], err));
        TRY(append_rows(export, &export->sorted, batch, run, err));
    }
    return STATUS_OK;
}

static Status write_rows(Export *export, Operator *rows, Error *err) {
    Lane *lane = &export->sorted;
    bool is_partitioned = export->request->partitioning.count;
    /* A file without rows still tells the columns. */
    if (!is_partitioned) {
        TRY(choose_folder(export, lane, NULL, 0, err));
        TRY(begin_file(export, lane, err));
    }
    TRY(is_partitioned || export->request->file_rows
            ? relay_in_order(rows, write_sorted, export, err)
            : row_writer_drain(lane->writer, rows, &export->row_count, err));
    TRY(end_file(lane, err));
    return runtime_run(export->runtime, export->lane_count, end_lane, export->lanes, err);
}

/* ---- Publishing ---- */

typedef struct Removal {
    Budget *budget;
    Names paths;
} Removal;

static StatusCode remove_entry(void *context, size_t task, Error *err) {
    const Removal *removal = context;
    return store_remove(removal->budget, removal->paths.items[task], &(bool){0}, err);
}

/* `levels` of partition folders lie below this one. */
static Status remove_older(const Export *export, const char *folder, size_t levels, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = export->arena->budget};
    Names names, older = {0};
    TRY(store_list(&arena, folder, "", &names, err));
    FOR_EACH (name, names) {
        const char *path;
        TRY(arena_printf(&arena, &path, err, "%s/%s", folder, *name));
        Key key = key_of(slice_of(path));
        if (key_set_contains(&export->folders, &key))
            TRY(remove_older(export, path, levels - 1, err));
        else if (!strstr(*name, export->uuid) &&
                 (!levels || export->request->mode == EXPORT_REPLACE))
            TRY(LIST_PUSH(&arena, older, path, err));
    }
    TRY(store_run(arena.budget, folder, older.count, remove_entry, &(Removal){arena.budget, older},
                  err));
    return store_sync_folder(folder, err);
}

/* After a failure. Files that stay would be read, and doubled by another attempt. */
static Status withdraw(const Export *export, Error *err) {
    Error later;
    FOR_EACH (path, export->paths) {
        if (store_delete(export->arena->budget, *path, &later) == STATUS_OK)
            continue;
        err->error_class = ERR_COMMIT_OUTCOME_UNKNOWN;
        return error_prefix(err, "some of the new files may be in %s", export->request->folder);
    }
    return STATUS_FAILED;
}

static Status publish(Export *export, Error *err) {
    const ExportRequest *request = export->request;
    const char *mark;
    TRY(arena_printf(export->arena, &mark, err, "%s/_SUCCESS", request->folder));
    TRY(runtime_check(export->runtime, err));
    TRY(store_delete_with_checksum(export->arena->budget, mark, err));
    FOR_EACH (file, export->files)
        if (output_finish(*file, err) != STATUS_OK)
            return withdraw(export, err);
    export->made_folders.count = 0;
    if ((request->mode == EXPORT_ADD ||
         remove_older(export, request->folder, request->partitioning.count, err) == STATUS_OK) &&
        (request->omits_mark ||
         store_replace(export->arena->budget, mark, SLICE(""), err) == STATUS_OK))
        return STATUS_OK;
    err->error_class = ERR_COMMIT_OUTCOME_UNKNOWN;
    return error_prefix(err, "the new files are in %s, but older ones may remain", request->folder);
}

Status export_folder(const ExecContext *context, const ExportRequest *request, Operator *rows,
                     int64_t *row_count, Error *err) {
    Budget *budget = context->runtime->budget;
    SCOPED(export_release)
    Export export = {.request = request,
                     .runtime = context->runtime,
                     .arena = context->expressions->arena,
                     .folders.budget = budget,
                     .folder.budget = budget};
    system_uuid(export.uuid);
    TRY(choose_columns(&export, err));
    TRY(make_folder(&export, slice_of(request->folder), err));
    TRY(check_no_table(&export, request->folder, NULL, err));
    TRY(divert_partitions(context, &export, &rows, err));
    TRY(sort_by_partition(context, &export, &rows, err));
    TRY(write_rows(&export, rows, err));
    *row_count = export.row_count;
    return publish(&export, err);
}
