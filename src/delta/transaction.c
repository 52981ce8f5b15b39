/* Gathers a transaction's reads, metadata and file actions. */
#include <inttypes.h>

#include "delta/partition.h"
#include "delta/properties.h"
#include "delta/schema.h"
#include "delta/transaction_state.h"
#include "formats/json/json_print.h"

static Status check_writable(const Definition *definition, Error *err) {
    TRY(features_check_writer(&definition->protocol, &definition->metadata, err));
    return properties_check_writer(&definition->metadata, err);
}

Status transaction_begin(DeltaLog *log, Snapshot *snapshot, Transaction **out, Error *err) {
    Budget *budget = log->runtime->budget;
    if (snapshot && check_writable(snapshot->definition, err) != STATUS_OK)
        return error_prefix(err, "cannot write to %s", log->path);
    SCOPED(transaction_destroy) Transaction *transaction = NULL;
    TRY(MEMORY_NEW(budget, transaction, err));
    *transaction = (Transaction){
        .log = log,
        .snapshot = snapshot_retain(snapshot),
        .definition = snapshot ? definition_retain(snapshot->definition) : NULL,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .footprint = {.read_files.budget = budget, .removed_files.budget = budget},
        .actions.budget = budget,
        .known_folders.budget = budget,
        .arena.budget = budget,
    };
    system_uuid(transaction->id);
    if (snapshot)
        TRY(statistics_choose_fields(&transaction->arena, transaction->definition, false,
                                     &transaction->indexed_fields, err));
    *out = TAKE(transaction);
    return STATUS_OK;
}

void transaction_destroy(Transaction **transaction) {
    Transaction *ended = TAKE(*transaction);
    if (!ended)
        return;
    for (size_t i = 0; !ended->keeps_files && i < ended->files.count; i++) {
        Error ignored; /* a file that stays is in no version, and harms nothing */
        StatusCode status = store_delete(ended->files.items[i], &ignored);
        (void)status;
    }
    key_set_release(&ended->footprint.read_files);
    key_set_release(&ended->footprint.removed_files);
    key_set_release(&ended->known_folders);
    bytes_release(&ended->actions);
    arena_release(&ended->arena);
    definition_release(&ended->definition);
    snapshot_release(&ended->snapshot);
    pthread_mutex_destroy(&ended->lock);
    memory_free(&ended);
}

static Status check_columns(Budget *budget, const Metadata *metadata, Error *err) {
    if (!metadata->schema->field_count)
        return error_set(err, ERR_DELTA_EMPTY_DATA, "a Delta table needs at least one column");
    return schema_check_names(budget, metadata->schema, err);
}

/* Going through the log's own form copies the definition, and checks it as a reader will. */
static Status define(Transaction *transaction, const Protocol *protocol, const Metadata *metadata,
                     Definition **out, Error *err) {
    Budget *budget = transaction->arena.budget;
    SCOPED(bytes_release) Bytes protocol_text = {.budget = budget};
    SCOPED(bytes_release) Bytes metadata_text = {.budget = budget};
    TRY(protocol_print(protocol, &protocol_text, err));
    TRY(metadata_print(metadata, &metadata_text, err));
    TRY(definition_parse(budget, bytes_slice(&protocol_text), bytes_slice(&metadata_text), out,
                         err));
    if (!(*out)->data_columns.count)
        return error_set(err, ERR_ALL_PARTITION_COLUMNS_NOT_ALLOWED,
                         "a table needs a column that is not a partition column");
    return check_writable(*out, err);
}

static bool protocol_equals(const Protocol *a, const Protocol *b) {
    return a->reader_version == b->reader_version && a->writer_version == b->writer_version &&
           features_kept(a, b) && features_kept(b, a);
}

static void release_definition(void *definition) {
    definition_release(&(Definition *){definition});
}

Status transaction_set_metadata(Transaction *transaction, const Metadata *metadata, Error *err) {
    Arena *arena = &transaction->arena;
    const Snapshot *snapshot = transaction->snapshot;
    const Protocol *current = snapshot ? snapshot_protocol(snapshot) : NULL;
    char id[UUID_TEXT_BYTES];
    system_uuid(id);
    Metadata checked = *metadata;
    checked.id = snapshot ? snapshot_metadata(snapshot)->id : id;
    checked.created_millis = system_time_micros() / 1000;

    ProtocolRequest request;
    Protocol protocol;
    SCOPED(definition_release) Definition *definition = NULL;
    TRY(check_columns(arena->budget, metadata, err));
    TRY(properties_normalise(arena, &metadata->configuration, &checked.configuration, &request,
                             err));
    TRY(features_choose_protocol(arena, current, &checked, &request, &protocol, err));
    TRY(define(transaction, &protocol, &checked, &definition, err));
    IndexedFields indexed_fields;
    TRY(statistics_choose_fields(arena, definition, true, &indexed_fields, err));

    /* Callers may still hold the metadata that this replaces. */
    if (transaction->definition)
        TRY(arena_defer(arena, release_definition, TAKE(transaction->definition), err));
    transaction->definition = TAKE(definition);
    transaction->indexed_fields = indexed_fields;
    transaction->changes_metadata = true;
    transaction->footprint.changes_protocol = !current || !protocol_equals(current, &protocol);
    return STATUS_OK;
}

const Metadata *transaction_metadata(const Transaction *transaction) {
    return transaction->definition ? &transaction->definition->metadata : NULL;
}

Snapshot *transaction_snapshot(const Transaction *transaction) {
    return transaction->snapshot;
}

static Status remember_file(Transaction *transaction, KeySet *set, const DataFile *file,
                            bool *is_new, Error *err) {
    Key key;
    TRY(path_key(&transaction->arena, slice_of(file->path), &key, err));
    return key_set_add_text(set, &transaction->arena, key.text, is_new, err);
}

static void unlock(Transaction **transaction) {
    pthread_mutex_unlock(&(*transaction)->lock);
}

/* Holds the transaction's lock until the scope ends. */
#define LOCK(transaction)                                                                          \
    SCOPED(unlock) __attribute__((unused)) Transaction *locked = (transaction);                    \
    pthread_mutex_lock(&(transaction)->lock)

Status transaction_read_files(Transaction *transaction, const FileQuery *query, Arena *arena,
                              FileSelection *out, Error *err) {
    *out = (FileSelection){0};
    if (!transaction->snapshot)
        return STATUS_OK;
    TRY(snapshot_select_files(transaction->snapshot, query, arena, out, err));
    LOCK(transaction);
    TRY(LIST_PUSH(&transaction->arena, transaction->footprint.queries, *query, err));
    FOR_EACH (file, out->files) {
        bool is_new;
        TRY(remember_file(transaction, &transaction->footprint.read_files, file, &is_new, err));
    }
    return STATUS_OK;
}

Status transaction_set_app_version(Transaction *transaction, const char *app_id, int64_t version,
                                   Error *err) {
    LOCK(transaction);
    Bytes *actions = &transaction->actions;
    TRY(arena_text(&transaction->arena, slice_of(app_id), &app_id, err));
    TRY(LIST_PUSH(&transaction->arena, transaction->footprint.app_ids, app_id, err));
    TRY(bytes_append_text(actions, "{\"txn\":{\"appId\":", err));
    TRY(json_print_string(slice_of(app_id), actions, err));
    return bytes_printf(actions, err, ",\"version\":%" PRId64 ",\"lastUpdated\":%" PRId64 "}}\n",
                        version, system_time_micros() / 1000);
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

Status transaction_new_file(Transaction *transaction, const Value *partition_values,
                            const char *suffix, const char **location, Error *err) {
    SCOPED(bytes_release) Bytes folder = {.budget = transaction->arena.budget};
    char uuid[UUID_TEXT_BYTES];
    system_uuid(uuid);
    TRY(bytes_append_text(&folder, transaction->log->path, err));
    TRY(partition_print_folder(transaction_metadata(transaction), partition_values, &folder, err));
    LOCK(transaction);
    if (!transaction->snapshot && !transaction->folders.count)
        TRY(store_make_folder(transaction->log->path, err));
    TRY(note_folders(transaction, bytes_slice(&folder), err));
    TRY(arena_printf(&transaction->arena, location, err, "%s/part-%05zu-%s-c000%s",
                     bytes_text(&folder), transaction->files.count, uuid, suffix));
    return LIST_PUSH(&transaction->arena, transaction->files, *location, err);
}

static Status print_add(const Transaction *transaction, const WrittenFile *file, Bytes *out,
                        Error *err) {
    const Metadata *metadata = transaction_metadata(transaction);
    SCOPED(bytes_release) Bytes statistics = {.budget = out->budget};
    TRY(statistics_print(&transaction->indexed_fields,
                         (size_t)property_number(metadata, PROPERTY_STRING_PREFIX), file->row_count,
                         file->columns, &statistics, err));
    TRY(bytes_append_text(out, "{\"add\":{\"path\":\"", err));
    TRY(path_encode(slice_of(file->location + strlen(transaction->log->path) + 1), out, err));
    TRY(bytes_append_text(out, "\",\"partitionValues\":", err));
    TRY(partition_print(metadata, file->partition_values, out, err));
    TRY(bytes_printf(out, err,
                     ",\"size\":%" PRIu64 ",\"modificationTime\":%" PRId64
                     ",\"dataChange\":true,\"stats\":",
                     file->size_bytes, system_time_micros() / 1000));
    TRY(json_print_string(bytes_slice(&statistics), out, err));
    return bytes_append_text(out, "}}\n", err);
}

Status transaction_add_file(Transaction *transaction, const WrittenFile *file, Error *err) {
    SCOPED(bytes_release) Bytes line = {.budget = transaction->arena.budget};
    TRY(print_add(transaction, file, &line, err));
    LOCK(transaction);
    TRY(bytes_append_slice(&transaction->actions, bytes_slice(&line), err));
    transaction->totals.added_files++;
    transaction->totals.added_bytes += (int64_t)file->size_bytes;
    transaction->totals.added_rows += file->row_count;
    return STATUS_OK;
}

Status transaction_remove_file(Transaction *transaction, const DataFile *file, Error *err) {
    const Metadata *metadata = snapshot_metadata(transaction->snapshot);
    if (property_number(metadata, PROPERTY_APPEND_ONLY))
        return error_set(err, ERR_DELTA_CANNOT_MODIFY_APPEND_ONLY,
                         "rows of %s cannot be changed or deleted, since delta.appendOnly is true",
                         transaction->log->path);
    LOCK(transaction);
    Bytes *actions = &transaction->actions;
    bool is_new;
    TRY(remember_file(transaction, &transaction->footprint.removed_files, file, &is_new, err));
    if (!is_new)
        return STATUS_OK;
    transaction->totals.removed_files++;
    transaction->totals.removed_bytes += file->size_bytes;
    TRY(bytes_append_text(actions, "{\"remove\":{\"path\":", err));
    TRY(json_print_string(slice_of(file->path), actions, err));
    TRY(bytes_printf(actions, err,
                     ",\"deletionTimestamp\":%" PRId64
                     ",\"dataChange\":true,\"extendedFileMetadata\":true,\"partitionValues\":",
                     system_time_micros() / 1000));
    TRY(partition_print(metadata, file->partition_values, actions, err));
    return bytes_printf(actions, err, ",\"size\":%" PRId64 "}}\n", file->size_bytes);
}

ChangeTotals transaction_totals(const Transaction *transaction) {
    return transaction->totals;
}
