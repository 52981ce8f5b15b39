/* Once the protocol has the feature, every writer gives row ids to its new files. So one pass over
 * the older files is enough, and no append conflicts with it. */
#include "commands/backfill.h"

#include "delta/properties.h"

static Status load(const Target *target, Snapshot **out, Error *err) {
    TRY(snapshot_latest(target->table.log, out, err));
    if (!*out)
        return error_set(err, ERR_DELTA_MISSING_DELTA_TABLE, "%s is no longer a Delta table",
                         target->table.location);
    return statement_take_snapshot(target->statement, *out, err);
}

static Status add_feature(const Target *target, Snapshot **latest, Error *err) {
    SCOPED(transaction_destroy) Transaction *transaction = NULL;
    TRY(transaction_begin(target->table.log, *latest, &transaction, err));
    TRY(transaction_require_feature(transaction, "rowTracking", err));
    TRY(transaction_commit(transaction, &(Operation){.name = "UPGRADE PROTOCOL"}, err));
    return load(target, latest, err);
}

static Status add_row_ids(const Target *target, Snapshot **latest, Error *err) {
    Statement *statement = target->statement;
    SCOPED(transaction_destroy) Transaction *transaction = NULL;
    FileQuery query = {
        .layout = &(Layout){0}, .zone = statement->expressions.zone, .with_actions = true};
    FileSelection selection;
    TRY(transaction_begin(target->table.log, *latest, &transaction, err));
    transaction_keep_rows(transaction);
    TRY(transaction_read_files(transaction, &query, &statement->arena, &selection, err));
    FOR_EACH (file, selection.files)
        if (file->base_row_id < 0 || file->row_commit_version < 0)
            TRY(transaction_put_action(transaction, file->action, err));
    if (!transaction_totals(transaction).added_files)
        return STATUS_OK;
    TRY(transaction_commit(transaction, &(Operation){.name = "ROW TRACKING BACKFILL"}, err));
    return load(target, latest, err);
}

Status backfill_row_ids(const Target *target, Snapshot **latest, Error *err) {
    const Snapshot *snapshot = target->table.snapshot;
    *latest = target->table.snapshot;
    if (!property_number(transaction_metadata(target->transaction), PROPERTY_ROW_TRACKING) ||
        property_number(snapshot_metadata(snapshot), PROPERTY_ROW_TRACKING))
        return STATUS_OK;
    if (property_number(snapshot_metadata(snapshot), PROPERTY_ROW_IDS_SUSPENDED))
        return error_set(
            err, ERR_DELTA_ROW_TRACKING_ILLEGAL_PROPERTY_COMBINATION,
            "row tracking cannot be turned on while delta.rowTrackingSuspended is true");
    if (!protocol_has_feature(snapshot_protocol(snapshot), "rowTracking"))
        TRY(add_feature(target, latest, err));
    return add_row_ids(target, latest, err);
}
