/* The files that a transaction names, adds and removes, and their lines in the commit. */
#include <inttypes.h>

#include "base/mutex.h"
#include "delta/file_actions.h"
#include "delta/partition.h"
#include "delta/properties.h"
#include "delta/skipping.h"
#include "delta/transaction_state.h"
#include "formats/json/json_print.h"

void transaction_keep_rows(Transaction *transaction) {
    transaction->footprint.keeps_rows = true;
}

Status transaction_label_files(Transaction *transaction, const Properties *tags,
                               const char *clustering_provider, Error *err) {
    Arena *arena = &transaction->arena;
    TextEntry *entries;
    TRY(ARENA_ARRAY(arena, entries, tags->count, err));
    for (size_t i = 0; i < tags->count; i++) {
        TRY(arena_copy(arena, slice_of(tags->items[i].key), &entries[i].key, err));
        TRY(arena_copy(arena, slice_of(tags->items[i].value), &entries[i].value, err));
    }
    transaction->labels = (FileAction){.is_add = true, .tags = {entries, tags->count}};
    return arena_copy(arena, slice_of(clustering_provider ? clustering_provider : ""),
                      &transaction->labels.clustering_provider, err);
}

static const char *data_change(const Transaction *transaction) {
    return transaction->footprint.keeps_rows ? "false" : "true";
}

/* Any folder from the file's up to the table's may have gained an entry, from this writer or from
 * another that has not synced it yet. */
static Status note_folders(Transaction *transaction, Slice folder, Error *err) {
    size_t table_size = strlen(transaction->log->path);
    for (;;) {
        bool is_new;
        const char *name;
        TRY(key_set_add_text(&transaction->known_folders, &transaction->arena, folder, &is_new,
                             err));
        if (!is_new)
            return STATUS_OK;
        TRY(arena_text(&transaction->arena, folder, &name, err));
        TRY(LIST_PUSH(&transaction->arena, transaction->folders, name, err));
        if (folder.size <= table_size)
            return STATUS_OK;
        while (folder.data[--folder.size] != '/') {
        }
    }
}

#define CHANGE_FOLDER "_change_data"

static Status name_file(Transaction *transaction, bool is_change, const Value *partition_values,
                        const char *suffix, const char **location, Error *err) {
    SCOPED(bytes_release) Bytes folder = {.budget = transaction->arena.budget};
    char uuid[UUID_TEXT_BYTES];
    system_uuid(uuid);
    TRY(bytes_printf(&folder, err, "%s%s", transaction->log->path,
                     is_change ? "/" CHANGE_FOLDER : ""));
    TRY(partition_print_folder(transaction_metadata(transaction), partition_values, &folder, err));
    LOCK_SCOPE(&transaction->lock);
    if (!transaction->snapshot && !transaction->folders.count)
        TRY(store_make_folder(transaction->log->path, err));
    TRY(note_folders(transaction, bytes_slice(&folder), err));
    TRY(arena_printf(&transaction->arena, location, err, "%s/%s-%05zu-%s-c000%s",
                     bytes_text(&folder), is_change ? "cdc" : "part", transaction->files.count,
                     uuid, suffix));
    return LIST_PUSH(&transaction->arena, transaction->files, *location, err);
}

Status transaction_new_file(Transaction *transaction, const Value *partition_values,
                            const char *suffix, const char **location, Error *err) {
    return name_file(transaction, false, partition_values, suffix, location, err);
}

Status transaction_new_change_file(Transaction *transaction, const Value *partition_values,
                                   const char *suffix, const char **location, Error *err) {
    return name_file(transaction, true, partition_values, suffix, location, err);
}

Status transaction_new_vector_file(Transaction *transaction, Slice *name, const char **location,
                                   Error *err) {
    const char *table = transaction->log->path;
    LOCK_SCOPE(&transaction->lock);
    TRY(deletion_vector_new_name(&transaction->arena, name, err));
    DeletionVector vector = {.storage = VECTOR_RELATIVE, .text = *name};
    TRY(deletion_vector_location(&transaction->arena, table, &vector, location, err));
    TRY(note_folders(transaction, slice_of(table), err));
    return LIST_PUSH(&transaction->arena, transaction->files, *location, err);
}

static Status print_new_file(const Transaction *transaction, const char *action, Slice path,
                             const WrittenFile *file, Bytes *out, Error *err) {
    TRY(bytes_printf(out, err, "{\"%s\":{\"path\":\"", action));
    TRY(path_encode(path, out, err));
    TRY(bytes_append_text(out, "\",\"partitionValues\":", err));
    TRY(partition_print(transaction_metadata(transaction), file->partition_values, out, err));
    return bytes_printf(out, err, ",\"size\":%" PRIu64, file->size_bytes);
}

static Status print_add(const Transaction *transaction, Slice path, const WrittenFile *file,
                        Bytes *out, Error *err) {
    const Metadata *metadata = transaction_metadata(transaction);
    SCOPED(bytes_release) Bytes statistics = {.budget = out->budget};
    TRY(statistics_print(&transaction->indexed_fields,
                         (size_t)property_number(metadata, PROPERTY_STRING_PREFIX), file->row_count,
                         file->columns, &statistics, err));
    TRY(print_new_file(transaction, "add", path, file, out, err));
    TRY(bytes_printf(out, err, ",\"modificationTime\":%" PRId64 ",\"dataChange\":%s,\"stats\":",
                     system_time_micros() / 1000, data_change(transaction)));
    TRY(json_print_string(bytes_slice(&statistics), out, err));
    return file_action_print_labels(&transaction->labels, out, err);
}

Status transaction_describe_file(const Transaction *transaction, const WrittenFile *file,
                                 Arena *arena, FileAction **out, Error *err) {
    SCOPED(bytes_release) Bytes line = {.budget = arena->budget};
    SCOPED(json_parser_release) JsonParser parser = {.budget = arena->budget};
    Slice path = path_in_table(transaction->log->path, file->location);
    const Json *root;
    TRY(file->columns ? print_add(transaction, path, file, &line, err)
                      : print_new_file(transaction, "add", path, file, &line, err));
    TRY(bytes_append_text(&line, "}}", err));
    TRY(json_parse(&parser, bytes_slice(&line), &root, err));
    TRY(ARENA_NEW(arena, *out, err));
    TRY(file_action_parse(arena, root + 1, true, *out, err));
    (*out)->time_millis = system_time_micros() / 1000;
    return STATUS_OK;
}

/* Leaves the add that was just printed open for its row ids. Under the lock. */
static Status end_add(Transaction *transaction, int64_t row_count, int64_t base_row_id,
                      int64_t row_commit_version, Error *err) {
    OpenAdd add = {transaction->actions.size, row_count, base_row_id, row_commit_version};
    return LIST_PUSH(&transaction->arena, transaction->adds, add, err);
}

static Status add_change_file(Transaction *transaction, Slice path, const WrittenFile *file,
                              Error *err) {
    LOCK_SCOPE(&transaction->lock);
    transaction->totals.change_files++;
    transaction->totals.change_bytes += (int64_t)file->size_bytes;
    TRY(print_new_file(transaction, "cdc", path, file, &transaction->actions, err));
    return bytes_append_text(&transaction->actions, ",\"dataChange\":false}}\n", err);
}

Status transaction_note_written(Transaction *transaction, const Value *partition_values,
                                int64_t size_bytes, Error *err) {
    const Metadata *metadata = transaction_metadata(transaction);
    FOR_EACH (position, metadata->partition_columns) {
        Value value = *partition_values++;
        if (!value.is_null)
            TRY(value_keep(&transaction->arena, metadata->schema->fields[*position].type, &value,
                           err));
        TRY(LIST_PUSH(&transaction->arena, transaction->written_partitions, value, err));
    }
    return LIST_PUSH(&transaction->arena, transaction->written_sizes, size_bytes, err);
}

PartitionValues transaction_written_partitions(const Transaction *transaction) {
    return transaction->written_partitions;
}

static OutputFile *swap_oldest_output(Transaction *transaction, OutputFile *file) {
    LOCK_SCOPE(&transaction->lock);
    OutputFile **slot = &transaction->sent[transaction->sent_count++ % COUNT_OF(transaction->sent)];
    OutputFile *oldest = *slot;
    *slot = file;
    return oldest;
}

Status transaction_take_output(Transaction *transaction, OutputFile **file, Error *err) {
    TRY(output_send(*file, err));
    SCOPED(output_close) OutputFile *oldest = swap_oldest_output(transaction, TAKE(*file));
    return oldest ? output_finish(oldest, err) : STATUS_OK;
}

Status transaction_add_file(Transaction *transaction, const WrittenFile *file, Error *err) {
    Slice path = slice_of(file->location + strlen(transaction->log->path) + 1);
    if (slice_starts_with(path, SLICE(CHANGE_FOLDER "/")))
        return add_change_file(transaction, path, file, err);
    SCOPED(bytes_release) Bytes line = {.budget = transaction->arena.budget};
    TRY(print_add(transaction, path, file, &line, err));
    LOCK_SCOPE(&transaction->lock);
    TRY(bytes_append_slice(&transaction->actions, bytes_slice(&line), err));
    TRY(transaction_note_written(transaction, file->partition_values, (int64_t)file->size_bytes,
                                 err));
    transaction->totals.added_files++;
    transaction->totals.added_bytes += (int64_t)file->size_bytes;
    transaction->totals.added_rows += file->row_count;
    return end_add(transaction, file->row_count, -1, -1, err);
}

Status transaction_check_removable(const Transaction *transaction, Error *err) {
    if (property_number(snapshot_metadata(transaction->snapshot), PROPERTY_APPEND_ONLY) &&
        !transaction->footprint.keeps_rows)
        return error_set(err, ERR_DELTA_CANNOT_MODIFY_APPEND_ONLY,
                         "rows of %s cannot be changed or deleted: delta.appendOnly is true, to "
                         "only allow appends",
                         transaction->log->path);
    return STATUS_OK;
}

/* Under the lock. */
static Status note_removal(Transaction *transaction, Slice path, int64_t size_bytes,
                           const DeletionVector *vector, bool *is_new, Error *err) {
    TRY(transaction_check_removable(transaction, err));
    TRY(transaction_remember_file(transaction, &transaction->footprint.removed_files, path, is_new,
                                  err));
    transaction->totals.removed_files += *is_new;
    transaction->totals.removed_bytes += *is_new ? MAX(size_bytes, 0) : 0;
    transaction->totals.removed_vectors += *is_new && vector;
    return STATUS_OK;
}

/* Under the lock. */
static Status put_action(Transaction *transaction, FileAction action, Error *err) {
    Bytes *actions = &transaction->actions;
    action.data_change = !transaction->footprint.keeps_rows;
    if (action.is_add) {
        transaction->totals.added_files++;
        transaction->totals.added_bytes += MAX(action.size_bytes, 0);
        transaction->totals.added_vectors += action.vector != NULL;
        TRY(file_action_print_start(&action, actions, err));
        return end_add(transaction, file_row_count(&action), action.base_row_id,
                       action.row_commit_version, err);
    }
    bool is_new;
    action.time_millis = system_time_micros() / 1000;
    TRY(note_removal(transaction, action.path, action.size_bytes, action.vector, &is_new, err));
    if (!is_new)
        return STATUS_OK;
    TRY(file_action_print_start(&action, actions, err));
    return file_action_print_end(action.base_row_id, action.row_commit_version, actions, err);
}

Status transaction_put_action(Transaction *transaction, const FileAction *file, Error *err) {
    LOCK_SCOPE(&transaction->lock);
    return put_action(transaction, *file, err);
}

Status transaction_remove_file(Transaction *transaction, const DataFile *file, Error *err) {
    const Metadata *metadata = snapshot_metadata(transaction->snapshot);
    LOCK_SCOPE(&transaction->lock);
    Bytes *actions = &transaction->actions;
    bool is_new;
    TRY(note_removal(transaction, slice_of(file->path), file->size_bytes, file->vector, &is_new,
                     err));
    if (!is_new)
        return STATUS_OK;
    TRY(bytes_append_text(actions, "{\"remove\":{\"path\":", err));
    TRY(json_print_string(slice_of(file->path), actions, err));
    TRY(bytes_printf(actions, err,
                     ",\"deletionTimestamp\":%" PRId64
                     ",\"dataChange\":%s,\"extendedFileMetadata\":true,\"partitionValues\":",
                     system_time_micros() / 1000, data_change(transaction)));
    TRY(partition_print(metadata, file->partition_values, actions, err));
    TRY(bytes_printf(actions, err, ",\"size\":%" PRId64, file->size_bytes));
    TRY(file_action_print_vector(file->vector, actions, err));
    return file_action_print_end(file->base_row_id, file->row_commit_version, actions, err);
}

Status transaction_set_vector(Transaction *transaction, const DataFile *file, int64_t row_count,
                              const DeletionVector *vector, Error *err) {
    SCOPED(bytes_release) Bytes statistics = {.budget = transaction->arena.budget};
    FileAction remove = *file->action;
    FileAction add = *file->action;
    TRY(statistics_loosen(add.statistics, row_count, &statistics, err));
    remove.is_add = false;
    add.statistics = bytes_slice(&statistics);
    add.vector = vector;
    LOCK_SCOPE(&transaction->lock);
    ChangeTotals totals = transaction->totals;
    TRY(put_action(transaction, remove, err));
    TRY(put_action(transaction, add, err));
    totals.added_vectors++;
    totals.removed_vectors += file->vector != NULL;
    totals.updated_vectors += file->vector != NULL;
    transaction->totals = totals;
    return STATUS_OK;
}

FileSizes transaction_written_sizes(const Transaction *transaction) {
    return transaction->written_sizes;
}

ChangeTotals transaction_totals(const Transaction *transaction) {
    return transaction->totals;
}
