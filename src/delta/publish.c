/* Commits a transaction. Once the data files and their folders are synced, the commit file is put
 * under the next version's name, unless another writer has that. The loser of a race checks the
 * winners and tries again at once, while they are still syncing, so no writer starves. */
#include <assert.h>
#include <inttypes.h>

#include "delta/commit_time.h"
#include "delta/manifests.h"
#include "delta/properties.h"
#include "delta/transaction_state.h"
#include "store/publish.h"

/* The files and folders that are not durable yet. They need no order among themselves. */
static size_t unsynced_count(const Transaction *transaction) {
    return MIN(transaction->sent_count, COUNT_OF(transaction->sent)) + transaction->folders.count;
}

static Status sync_one(void *context, size_t task, size_t worker, Error *err) {
    (void)worker;
    Transaction *transaction = context;
    size_t files = unsynced_count(transaction) - transaction->folders.count;
    if (task >= files)
        return store_sync_folder(transaction->folders.items[task - files], err);
    SCOPED(output_close) OutputFile *file = TAKE(transaction->sent[task]);
    return file ? output_finish(file, err) : STATUS_OK;
}

Status transaction_sync_files(Transaction *transaction, Error *err) {
    return runtime_run(transaction->log->runtime, unsynced_count(transaction), sync_one,
                       transaction, err);
}

static Status print_commit_info(const Transaction *transaction, const Operation *operation,
                                int64_t millis, Bytes *out, Error *err) {
    bool is_blind =
        !transaction->footprint.queries.count && !transaction->footprint.removed_files.count;
    TRY(bytes_append_text(out, "{\"commitInfo\":{", err));
    if (commit_time_is_stated(transaction->definition))
        TRY(bytes_printf(out, err, "\"inCommitTimestamp\":%" PRId64 ",", millis));
    TRY(bytes_printf(out, err, "\"timestamp\":%" PRId64, millis));
    TRY(print_text_member("operation", operation->name, out, err));
    TRY(bytes_append_text(out, ",\"operationParameters\":", err));
    TRY(properties_print(&operation->parameters, out, err));
    if (transaction->snapshot)
        TRY(bytes_printf(out, err, ",\"readVersion\":%" PRId64, transaction->snapshot->version));
    TRY(bytes_printf(out, err,
                     ",\"isolationLevel\":\"%s\",\"isBlindAppend\":%s,\"operationMetrics\":",
                     transaction->footprint.keeps_rows ? "SnapshotIsolation" : "Serializable",
                     is_blind ? "true" : "false"));
    TRY(properties_print(&operation->metrics, out, err));
    if (property_number(&transaction->definition->metadata, PROPERTY_ROW_TRACKING))
        TRY(bytes_append_text(out, ",\"tags\":{\"delta.rowTracking.preserved\":\"true\"}", err));
    TRY(print_text_member("userMetadata", operation->user_metadata, out, err));
    return bytes_printf(out, err, ",\"engineInfo\":\"Silt/" SILT_VERSION "\",\"txnId\":\"%s\"}}\n",
                        transaction->id);
}

/* The text depends on `base`, the version before it. */
static Status print_commit(const Transaction *transaction, const Operation *operation,
                           const Snapshot *base, Bytes *out, Error *err) {
    const Definition *definition = transaction->definition;
    out->size = 0;
    int64_t millis;
    TRY(commit_time_next(base, definition, &millis, err));
    TRY(print_commit_info(transaction, operation, millis, out, err));
    if (transaction->changes_metadata) {
        TRY(bytes_append_text(out, "{\"metaData\":", err));
        TRY(commit_time_print_metadata(base, definition, millis, out, err));
        TRY(bytes_append_text(out, "}\n", err));
    }
    if (transaction->footprint.changes_protocol)
        TRY(bytes_printf(out, err, "{\"protocol\":%s}\n", definition->protocol_text.data));
    FOR_EACH (domain, transaction->footprint.domains) {
        TRY(bytes_printf(out, err, "{\"domainMetadata\":{\"removed\":%s",
                         domain->value ? "false" : "true"));
        TRY(print_text_member("domain", domain->key, out, err));
        TRY(print_text_member("configuration", domain->value ? domain->value : "", out, err));
        TRY(bytes_append_text(out, "}}\n", err));
    }
    const Protocol *protocol =
        transaction->footprint.changes_protocol ? &definition->protocol : snapshot_protocol(base);
    return row_ids_print_actions(bytes_slice(&transaction->actions), &transaction->adds, protocol,
                                 base, out, err);
}

/* A store may report a taken name for a write of ours that it repeated. */
static bool is_own(const Transaction *transaction, const Commit *commit) {
    FOR_EACH (info, commit->texts[ACTION_COMMIT_INFO])
        if (strstr(info->data, transaction->id))
            return true;
    return false;
}

/* Moves `*base` past the commits of other writers up to `last`, unless one of them conflicts. */
static Status pass_winners(Transaction *transaction, int64_t last, Snapshot **base, Error *err) {
    DeltaLog *log = transaction->log;
    SCOPED(commit_release) Commit *winners = NULL;
    SCOPED(snapshot_release) Snapshot *newer = NULL;
    TRY(commits_read(log->runtime, log->path, *base ? (*base)->version + 1 : 0, last,
                     *base ? (*base)->commits : NULL, &winners, err));
    transaction->keeps_files = is_own(transaction, winners);
    if (transaction->keeps_files)
        return STATUS_OK;
    TRY(snapshot_advance(log, *base, winners, &newer, err));
    TRY(conflicts_check(&transaction->footprint, *base, newer, err));
    snapshot_release(base);
    *base = TAKE(newer);
    return STATUS_OK;
}

/* Without the version before it, a commit would land in a table that was made anew, or in the part
 * of a log that was cleaned away. */
static Status find_last_version(const DeltaLog *log, const Snapshot *base, int64_t *last,
                                Error *err) {
    bool intact;
    TRY(log_probe(log, base, &intact, last, err));
    if (base && !intact)
        return error_set(err, ERR_DELTA_CONCURRENT_WRITE,
                         "version %" PRId64
                         " of %s was deleted or replaced while the statement ran",
                         base->version, base->path);
    return STATUS_OK;
}

/* Leaves `*base` at the version before the commit, and the commit in `text`. */
static Status publish(Transaction *transaction, const Operation *operation, Snapshot **base,
                      Bytes *text, Error *err) {
    enum { FEW_SYNCS = 6 }; /* more would keep the commit's version at risk for long */
    DeltaLog *log = transaction->log;
    Prerequisites syncs = {unsynced_count(transaction), sync_one, transaction};
    if (syncs.count > FEW_SYNCS || store_is_remote(log->path)) {
        TRY(transaction_sync_files(transaction, err));
        syncs.count = 0;
    }
    while (!transaction->keeps_files) {
        int64_t version = *base ? (*base)->version + 1 : 0;
        int64_t last;
        TRY(runtime_check(log->runtime, err));
        TRY(find_last_version(log, *base, &last, err));
        if (last >= version) {
            TRY(pass_winners(transaction, last, base, err));
            continue;
        }
        LogPath path = log_commit_path(log->path, version);
        TRY(print_commit(transaction, operation, *base, text, err));
        if (store_put_after(log->runtime, syncs, path.text, bytes_slice(text),
                            &transaction->keeps_files, err) != STATUS_OK) {
            transaction->keeps_files = err->error_class == ERR_COMMIT_OUTCOME_UNKNOWN;
            return STATUS_FAILED;
        }
        if (transaction->keeps_files)
            break;
        syncs.count = 0;
        /* Until the winner has been read, it may be this commit, sent twice by a proxy. */
        transaction->keeps_files = store_is_remote(log->path);
        if (pass_winners(transaction, version, base, err) != STATUS_OK)
            return transaction->keeps_files ? error_set(err, ERR_COMMIT_OUTCOME_UNKNOWN,
                                                        "%s may or may not be this statement's: %s",
                                                        path.text, err->message)
                                            : STATUS_FAILED;
    }
    return STATUS_OK;
}

Status transaction_commit(Transaction *transaction, const Operation *operation, Error *err) {
    DeltaLog *log = transaction->log;
    SCOPED(bytes_release) Bytes text = {.budget = log->runtime->budget};
    SCOPED(snapshot_release) Snapshot *base = snapshot_retain(transaction->snapshot);
    assert(transaction->definition && !transaction->keeps_files);
    if (base && !transaction->footprint.removed_files.count)
        TRY(manifests_check_start(base, transaction_metadata(transaction), err));
    if (!base) {
        LogPath folder = log_folder_path(log->path);
        TRY(store_make_folder(folder.text, err));
    }
    TRY(publish(transaction, operation, &base, &text, err));

    transaction_follow_commit(transaction, operation, base, bytes_slice(&text));
    return STATUS_OK;
}
