/* The rows are sorted by partition, so one file is open at a time. Files wait under hidden names
 * until the last is written. */
#include "table/export.h"

#include "base/name.h"
#include "base/system.h"
#include "column/compare.h"
#include "delta/partition.h"
#include "delta/paths.h"
#include "exec/relay.h"
#include "table/row_writer.h"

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
    Bytes folder, next_folder; /* of the open file, and of the rows at hand */
    RowWriter *writer;
    uint64_t file_rows;
    int64_t row_count;
} Export;

static void export_release(Export *export) {
    row_writer_destroy(&export->writer);
    FOR_EACH (file, export->files)
        output_close(file);
    Error ignored;
    FOR_EACH (path, export->paths)
        if (store_delete(export->arena->budget, *path, &ignored) != STATUS_OK)
            break;
    while (export->made_folders.count)
        store_remove_if_empty(export->arena->budget,
                              export->made_folders.items[--export->made_folders.count]);
    key_set_release(&export->folders);
    bytes_release(&export->folder);
    bytes_release(&export->next_folder);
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

static Status end_file(Export *export, Error *err) {
    if (!export->writer)
        return STATUS_OK;
    TRY(row_writer_finish(export->writer, err));
    row_writer_destroy(&export->writer);
    return output_rest(export->files.items[export->files.count - 1], err);
}

static Status begin_file(Export *export, Slice folder, Error *err) {
    TRY(end_file(export, err));
    for (size_t end = strlen(export->request->folder); end <= folder.size; end++)
        if (end == folder.size || folder.data[end] == '/')
            TRY(make_folder(export, (Slice){folder.data, end}, err));
    export->folder.size = export->file_rows = 0;
    TRY(bytes_append_slice(&export->folder, folder, err));
    const char *path;
    TRY(arena_printf(export->arena, &path, err, "%s/part-%05zu-%s-c000%s",
                     bytes_text(&export->folder), export->files.count, export->uuid,
                     export->format.extension));
    TRY(LIST_PUSH(export->arena, export->paths, path, err));
    TRY(LIST_PUSH(export->arena, export->files, NULL, err));
    OutputFile **file = &export->files.items[export->files.count - 1];
    TRY(output_open(export->arena->budget, path, OUTPUT_REPLACE, file, err));
    return row_writer_create(export->runtime, &export->format, (RowDestination){.file = *file},
                             &export->writer, err);
}

static Status choose_file(Export *export, const Batch *batch, uint32_t row, Error *err) {
    Positions columns = export->partitioned.partition_columns;
    for (size_t i = 0; i < columns.count; i++)
        export->values[i] = vector_get(batch->columns[columns.items[i]], row);
    export->next_folder.size = 0;
    TRY(bytes_append_text(&export->next_folder, export->request->folder, err));
    TRY(partition_print_whole_folder(&export->partitioned, export->values,
                                     export->request->format.zone, &export->next_folder, err));
    Slice folder = bytes_slice(&export->next_folder);
    bool is_full = export->request->file_rows && export->file_rows == export->request->file_rows;
    if (export->writer && !is_full && slice_equals(folder, bytes_slice(&export->folder)))
        return STATUS_OK;
    return begin_file(export, folder, err);
}

/* How many rows, from `start` on, go to the open file. */
static uint32_t count_run(const Export *export, const Batch *batch, uint32_t start) {
    uint64_t room =
        export->request->file_rows ? export->request->file_rows - export->file_rows : UINT64_MAX;
    uint32_t count = (uint32_t)MIN(room, batch->row_count - start);
    FOR_EACH (position, export->partitioned.partition_columns) {
        const Vector *column = batch->columns[*position];
        uint32_t same = 1;
        while (same < count && vector_compare(column, start, column, start + same) == 0)
            same++;
        count = same;
    }
    return count;
}

static StatusCode write_batch(void *state, size_t worker, size_t split, Batch *batch, Error *err) {
    (void)worker, (void)split;
    Export *export = state;
    if (!batch->selection.count)
        return row_writer_append(export->writer, batch, err);
    export->row_count += batch->selection.count;
    Budget *budget = export->arena->budget;
    SCOPED(batch_release) Batch stored = {0};
    TRY(batch_compact(budget, batch, err));
    TRY(batch_init(budget, export->stored_columns.count, batch->row_count, &stored, err));
    for (size_t i = 0; i < stored.column_count; i++)
        stored.columns[i] = vector_retain(batch->columns[export->stored_columns.items[i]]);
    for (uint32_t start = 0, count; start < batch->row_count; start += count) {
        SCOPED(batch_release) Batch run = {0};
        TRY(choose_file(export, batch, start, err));
        count = count_run(export, batch, start);
        export->file_rows += count;
        TRY(batch_slice(budget, &stored, start, count, &run, err));
        TRY(row_writer_append(export->writer, &run, err));
    }
    return STATUS_OK;
}

static Status write_rows(Export *export, Operator *rows, int64_t *row_count, Error *err) {
    TRY(relay_in_order(rows, write_batch, export, err));
    *row_count = export->row_count;
    /* A file without rows still tells the columns. */
    Slice top = slice_of(export->request->folder);
    if (!*row_count)
        TRY(export->request->partitioning.count ? make_folder(export, top, err)
                                                : begin_file(export, top, err));
    return end_file(export, err);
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

static Status publish(Export *export, Error *err) {
    const ExportRequest *request = export->request;
    const char *mark;
    TRY(arena_printf(export->arena, &mark, err, "%s/_SUCCESS", request->folder));
    TRY(runtime_check(export->runtime, err));
    TRY(store_delete_with_checksum(export->arena->budget, mark, err));
    FOR_EACH (file, export->files)
        TRY(output_finish(*file, err));
    export->made_folders.count = export->paths.count = 0;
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
                     .folder.budget = budget,
                     .next_folder.budget = budget};
    system_uuid(export.uuid);
    TRY(choose_columns(&export, err));
    TRY(make_folder(&export, slice_of(request->folder), err));
    TRY(check_no_table(&export, request->folder, NULL, err));
    TRY(sort_by_partition(context, &export, &rows, err));
    TRY(write_rows(&export, rows, row_count, err));
    return publish(&export, err);
}
