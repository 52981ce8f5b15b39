/* A transaction's life, and what it reads and declares. Its files are in transaction_files.c. */
#include <inttypes.h>

#include "base/mutex.h"
#include "delta/change_feed.h"
#include "delta/column_mapping.h"
#include "delta/properties.h"
#include "delta/schema.h"
#include "delta/skipping.h"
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
        .footprint = {.read_files.budget = budget,
                      .removed_files.budget = budget,
                      .app_ids.budget = budget},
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
    for (size_t i = 0; i < COUNT_OF(ended->sent); i++)
        output_close(&ended->sent[i]);
    Error ignored; /* a file that stays is in no version, and harms nothing */
    Runtime uncancelled = {.budget = ended->arena.budget};
    StatusCode status =
        ended->keeps_files ? STATUS_OK : store_delete_all(&uncancelled, ended->files, &ignored);
    (void)status;
    key_set_release(&ended->footprint.read_files);
    key_set_release(&ended->footprint.removed_files);
    key_set_release(&ended->footprint.app_ids);
    key_set_release(&ended->known_folders);
    bytes_release(&ended->actions);
    arena_release(&ended->arena);
    definition_release(&ended->definition);
    definition_release(&ended->agreed);
    snapshot_release(&ended->snapshot);
    pthread_mutex_destroy(&ended->lock);
    memory_free(&ended);
}

/* A table may start without columns, and take them from its first data. */
static Status check_columns(Budget *budget, const Snapshot *snapshot, const Metadata *metadata,
                            Error *err) {
    if (!metadata->schema->field_count && snapshot &&
        snapshot_metadata(snapshot)->schema->field_count)
        return error_set(err, ERR_DELTA_EMPTY_DATA, "a Delta table needs at least one column");
    return schema_check_names(budget, metadata->schema, mapping_mode(metadata) != MAPPING_NONE,
                              err);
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
    if (!(*out)->data_columns.count && metadata->partition_columns.count)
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

static Status take_definition(Transaction *transaction, Definition **definition, Error *err) {
    const Snapshot *snapshot = transaction->snapshot;
    /* Callers may still hold the metadata that this replaces. */
    if (transaction->definition)
        TRY(arena_defer(&transaction->arena, release_definition, TAKE(transaction->definition),
                        err));
    transaction->definition = TAKE(*definition);
    transaction->footprint.changes_protocol =
        !snapshot ||
        !protocol_equals(snapshot_protocol(snapshot), transaction_protocol(transaction));
    return STATUS_OK;
}

/* A list that the table has had before does not stop a change of something else. */
static bool names_indexed_columns(const Snapshot *snapshot, const Metadata *metadata) {
    return !snapshot || property_text(metadata, PROPERTY_STATISTICS_COLUMNS) !=
                            property_text(snapshot_metadata(snapshot), PROPERTY_STATISTICS_COLUMNS);
}

Status transaction_set_metadata(Transaction *transaction, const Metadata *metadata, Error *err) {
    Arena *arena = &transaction->arena;
    const Snapshot *snapshot = transaction->snapshot;
    const Protocol *current = transaction_protocol(transaction);
    char id[UUID_TEXT_BYTES];
    system_uuid(id);
    Metadata checked = *metadata;
    checked.id = snapshot ? snapshot_metadata(snapshot)->id : id;
    if (!checked.created_millis)
        checked.created_millis = system_time_micros() / 1000;

    ProtocolRequest request;
    Protocol protocol;
    SCOPED(definition_release) Definition *definition = NULL;
    TRY(check_columns(arena->budget, snapshot, metadata, err));
    TRY(properties_normalise(arena, &metadata->configuration,
                             snapshot ? &snapshot_metadata(snapshot)->configuration
                                      : &(Properties){0},
                             &checked.configuration, &request, err));
    TRY(mapping_complete(arena, snapshot ? snapshot_metadata(snapshot) : NULL, &checked, err));
    TRY(features_choose_protocol(arena, current, &checked, &request, &protocol, err));
    const Metadata *before = snapshot ? snapshot_metadata(snapshot) : NULL;
    TRY(change_feed_check_columns(before, &checked, err));
    TRY(row_ids_name_columns(arena, &protocol, before, &checked, err));
    definition = definition_retain(transaction->agreed);
    if (!definition)
        TRY(define(transaction, &protocol, &checked, &definition, err));
    IndexedFields indexed_fields;
    TRY(statistics_choose_fields(arena, definition, names_indexed_columns(snapshot, metadata),
                                 &indexed_fields, err));

    transaction->indexed_fields = indexed_fields;
    transaction->changes_metadata = true;
    return take_definition(transaction, &definition, err);
}

Status transaction_adopt_definition(Transaction *transaction, const Protocol *protocol,
                                    const Metadata *metadata, Error *err) {
    SCOPED(definition_release) Definition *definition = NULL;
    char id[UUID_TEXT_BYTES];
    system_uuid(id);
    Metadata adopted = *metadata;
    adopted.id = transaction->snapshot ? snapshot_metadata(transaction->snapshot)->id : id;
    TRY(define(transaction, protocol, &adopted, &definition, err));
    TRY(statistics_choose_fields(&transaction->arena, definition, false,
                                 &transaction->indexed_fields, err));
    transaction->changes_metadata = true;
    return take_definition(transaction, &definition, err);
}

void transaction_exclude_others(Transaction *transaction) {
    transaction->footprint.excludes_others = true;
}

Status transaction_require_feature(Transaction *transaction, const char *name, Error *err) {
    if (protocol_has_feature(transaction_protocol(transaction), name))
        return STATUS_OK;
    const Metadata *metadata = transaction_metadata(transaction);
    ProtocolRequest request = {.features = {&name, 1, 1}};
    Protocol protocol;
    SCOPED(definition_release) Definition *definition = NULL;
    TRY(features_choose_protocol(&transaction->arena, transaction_protocol(transaction), metadata,
                                 &request, &protocol, err));
    TRY(define(transaction, &protocol, metadata, &definition, err));
    return take_definition(transaction, &definition, err);
}

const Protocol *transaction_protocol(const Transaction *transaction) {
    return transaction->definition ? &transaction->definition->protocol : NULL;
}

const Metadata *transaction_metadata(const Transaction *transaction) {
    return transaction->definition ? &transaction->definition->metadata : NULL;
}

Snapshot *transaction_snapshot(const Transaction *transaction) {
    return transaction->snapshot;
}

Status transaction_remember_file(Transaction *transaction, KeySet *set, Slice path, bool *is_new,
                                 Error *err) {
    Key key;
    TRY(path_key(&transaction->arena, path, &key, err));
    return key_set_add_text(set, &transaction->arena, key.text, is_new, err);
}

Status transaction_read_files(Transaction *transaction, const FileQuery *query, Arena *arena,
                              FileSelection *out, Error *err) {
    *out = (FileSelection){0};
    if (!transaction->snapshot)
        return STATUS_OK;
    TRY(snapshot_select_files(transaction->snapshot, query, arena, out, err));
    LOCK_SCOPE(&transaction->lock);
    TRY(LIST_PUSH(&transaction->arena, transaction->footprint.queries, *query, err));
    FOR_EACH (file, out->files) {
        bool is_new;
        TRY(transaction_remember_file(transaction, &transaction->footprint.read_files,
                                      slice_of(file->path), &is_new, err));
    }
    return STATUS_OK;
}

static Status put_app_version(Transaction *transaction, const char *app_id, int64_t version,
                              int64_t updated_millis, Error *err) {
    LOCK_SCOPE(&transaction->lock);
    Bytes *actions = &transaction->actions;
    bool is_new;
    TRY(key_set_add_text(&transaction->footprint.app_ids, &transaction->arena, slice_of(app_id),
                         &is_new, err));
    TRY(bytes_append_text(actions, "{\"txn\":{\"appId\":", err));
    TRY(json_print_string(slice_of(app_id), actions, err));
    return bytes_printf(actions, err, ",\"version\":%" PRId64 ",\"lastUpdated\":%" PRId64 "}}\n",
                        version, updated_millis);
}

Status transaction_set_app_version(Transaction *transaction, const char *app_id, int64_t version,
                                   Error *err) {
    return put_app_version(transaction, app_id, version, system_time_micros() / 1000, err);
}

Status transaction_set_lasting_app_version(Transaction *transaction, const char *app_id,
                                           int64_t version, Error *err) {
    const int64_t START_OF_9999_MILLIS = 253370764800000;
    return put_app_version(transaction, app_id, version, START_OF_9999_MILLIS, err);
}

Status transaction_set_domain(Transaction *transaction, const char *domain,
                              const char *configuration, Error *err) {
    Arena *arena = &transaction->arena;
    Property entry = {0};
    TRY(transaction_require_feature(transaction, "domainMetadata", err));
    TRY(arena_text(arena, slice_of(domain), &entry.key, err));
    if (configuration)
        TRY(arena_text(arena, slice_of(configuration), &entry.value, err));
    FOR_EACH (known, transaction->footprint.domains) {
        if (strcmp(known->key, domain) == 0) {
            *known = entry;
            return STATUS_OK;
        }
    }
    return LIST_PUSH(arena, transaction->footprint.domains, entry, err);
}
