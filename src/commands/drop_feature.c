/* ALTER TABLE DROP FEATURE. Old versions still use a reader feature that is dropped, so an older
 * reader must never have to replay them. Either checkpoints bar the way, and the feature
 * checkpointProtection keeps those; or, with TRUNCATE HISTORY, the old versions are deleted once
 * they have expired, which takes a second run. */
#include "commands/drop_feature.h"

#include "base/system.h"
#include "delta/definition.h"
#include "delta/log_upkeep.h"
#include "delta/properties.h"

#define PROTECTION "checkpointProtection"

/* As many as Delta Spark writes, so that a damaged one is no disaster. */
enum { BARRIER_CHECKPOINTS = 3 };

static Status find_removal(const Command *command, const Target *target, const Removal **out,
                           Error *err) {
    const AstUpkeep *ast = &command->ast->upkeep;
    const char *name = ast->subject;
    const char *property;
    TRY(arena_printf(&command->statement->arena, &property, err, "delta.%s", name));
    if (!feature_exists(name) && (property_exists(name) || property_exists(property)))
        return error_set(err, ERR_DELTA_FEATURE_DROP_FEATURE_IS_DELTA_PROPERTY,
                         "cannot drop `%s`: it is a table property, not a table feature", name);
    if (!feature_exists(name))
        return error_set(err, ERR_DELTA_FEATURE_DROP_UNSUPPORTED_CLIENT_FEATURE,
                         "cannot drop %s: Silt knows no such table feature", name);
    *out = removal_find(name);
    if (!*out)
        return error_set(err, ERR_DELTA_FEATURE_DROP_NONREMOVABLE_FEATURE,
                         "cannot drop %s: dropping this feature is not supported", name);
    if (!protocol_has_feature(snapshot_protocol(target->table.snapshot), name))
        return error_set(err, ERR_DELTA_FEATURE_DROP_FEATURE_NOT_PRESENT,
                         "cannot drop %s: it is not present in the table's protocol", name);
    bool is_protection = strcasecmp(name, PROTECTION) == 0;
    if (is_protection && !ast->truncates_history)
        return error_set(
            err, ERR_DELTA_FEATURE_CAN_ONLY_DROP_CHECKPOINT_PROTECTION_WITH_HISTORY_TRUNCATION,
            PROTECTION " can only be dropped with TRUNCATE HISTORY");
    if (ast->truncates_history && !is_protection && !feature_is_for_readers(name))
        return error_set(err, ERR_DELTA_FEATURE_DROP_HISTORY_TRUNCATION_NOT_ALLOWED,
                         "dropping %s does not require history truncation", name);
    return STATUS_OK;
}

static Status checkpoint_latest(Target *target, Error *err) {
    TRY(target_restart(target, err));
    if (log_checkpoint(target->table.log, target->table.snapshot, err) == STATUS_OK)
        return target_restart(target, err);
    err->error_class = ERR_DELTA_FEATURE_DROP_CHECKPOINT_FAILED;
    return error_prefix(err, "dropping the feature needs a checkpoint");
}

static Status add_barrier(Target *target, Error *err) {
    TRY(target_commit_marker(target, "Empty Commit", err));
    return checkpoint_latest(target, err);
}

static int64_t truncation_retention(const Target *target) {
    return property_number(snapshot_metadata(target->table.snapshot),
                           PROPERTY_TRUNCATION_RETENTION);
}

static Status ask_to_wait(const Target *target, ErrorClass error_class, const char *feature,
                          Error *err) {
    return error_set(
        err, error_class,
        "the latest version no longer uses %s, but historical versions do; run DROP "
        "FEATURE %s TRUNCATE HISTORY again when they have expired, in at most %g hours",
        feature, feature, (double)truncation_retention(target) / 3600000);
}

static Status truncate_history(Target *target, int64_t *earliest, Error *err) {
    TRY(log_clean(target->table.log, target->table.snapshot,
                  system_time_micros() / 1000 - truncation_retention(target), err));
    TRY(log_earliest_version(target->table.log, earliest, err));
    return target_restart(target, err);
}

static Status expire_protection(Target *target, Error *err) {
    int64_t end =
        property_number(snapshot_metadata(target->table.snapshot), PROPERTY_PROTECTED_BEFORE);
    int64_t earliest = 0;
    if (end)
        TRY(truncate_history(target, &earliest, err));
    if (earliest >= end)
        return STATUS_OK;
    TRY(add_barrier(target, err));
    return ask_to_wait(target,
                       ERR_DELTA_FEATURE_DROP_CHECKPOINT_PROTECTION_WAIT_FOR_RETENTION_PERIOD,
                       PROTECTION, err);
}

static Status expire_traces(Target *target, const Removal *removal, Error *err) {
    int64_t earliest;
    TRY(truncate_history(target, &earliest, err));
    for (int64_t version = earliest; version < snapshot_version(target->table.snapshot);
         version++) {
        SCOPED(snapshot_release) Snapshot *snapshot = NULL;
        bool found = false;
        TRY(snapshot_at_version(target->table.log, version, &snapshot, err));
        if (snapshot)
            TRY(removal_find_traces(removal, snapshot, &target->statement->arena, &found, err));
        if (!found)
            continue;
        /* Without a checkpoint after them, they would never expire. */
        TRY(checkpoint_latest(target, err));
        return ask_to_wait(target, ERR_DELTA_FEATURE_DROP_HISTORICAL_VERSIONS_EXIST,
                           removal->feature, err);
    }
    return STATUS_OK;
}

static Status lower_definition(Target *target, const Removal *removal, bool protects, Error *err) {
    Arena *arena = &target->statement->arena;
    const Snapshot *snapshot = target->table.snapshot;
    const char *prefix = removal->properties;
    Metadata metadata = *snapshot_metadata(snapshot);
    Protocol protocol;
    metadata.configuration = (Properties){0};
    FOR_EACH (property, snapshot_metadata(snapshot)->configuration)
        if (!prefix || !has_prefix(property->key, prefix))
            TRY(LIST_PUSH(arena, metadata.configuration, *property, err));
    if (protects)
        TRY(properties_set_number(arena, &metadata.configuration,
                                  property_key(PROPERTY_PROTECTED_BEFORE),
                                  snapshot_version(snapshot) + 1, err));
    TRY(features_remove(arena, snapshot_protocol(snapshot), removal->feature, &protocol, err));
    TRY(transaction_adopt_definition(target->transaction, &protocol, &metadata, err));
    return protects ? transaction_require_feature(target->transaction, PROTECTION, err) : STATUS_OK;
}

static Status commit_drop(Target *target, const Removal *removal, bool truncates, bool protects,
                          Error *err) {
    bool found;
    TRY(removal_find_traces(removal, target->table.snapshot, &target->statement->arena, &found,
                            err));
    if (found)
        return error_set(err, ERR_DELTA_FEATURE_DROP_CONFLICT_REVALIDATION_FAIL,
                         "cannot drop %s, since another writer has used it meanwhile; try again",
                         removal->feature);
    transaction_exclude_others(target->transaction);
    TRY(lower_definition(target, removal, protects, err));
    TRY(target_parameter(target, "featureName", removal->feature, err));
    TRY(target_parameter(target, "truncateHistory", truncates ? "true" : "false", err));
    target->must_commit = true;
    TRY(target_commit(target, "DROP FEATURE", err));
    return protects ? checkpoint_latest(target, err) : STATUS_OK;
}

Status command_drop_feature(Command *command, Error *err) {
    bool truncates = command->ast->upkeep.truncates_history;
    const Removal *removal;
    Target target;
    TRY(target_open_for_upkeep(command, &target, err));
    TRY(find_removal(command, &target, &removal, err));
    int64_t version = snapshot_version(target.table.snapshot);
    bool for_readers = feature_is_for_readers(removal->feature);
    if (removal->remove_traces)
        TRY(removal->remove_traces(&target, err));
    if (truncates && snapshot_version(target.table.snapshot) != version) {
        TRY(add_barrier(&target, err));
        return ask_to_wait(&target, ERR_DELTA_FEATURE_DROP_WAIT_FOR_RETENTION_PERIOD,
                           removal->feature, err);
    }
    if (truncates)
        TRY(for_readers ? expire_traces(&target, removal, err) : expire_protection(&target, err));
    for (int i = 0; for_readers && !truncates && i < BARRIER_CHECKPOINTS; i++)
        TRY(add_barrier(&target, err));
    return commit_drop(&target, removal, truncates, for_readers && !truncates, err);
}
