/* Most traces go by statements that a user could have run. */
#include "commands/drop_feature.h"

#include "commands/load.h"
#include "delta/definition.h"
#include "delta/field_metadata.h"
#include "delta/properties.h"
#include "delta/row_ids.h"
#include "delta/schema.h"
#include "syntax/parser.h"

static const Metadata *metadata_of(const Target *target) {
    return snapshot_metadata(target->table.snapshot);
}

/* Runs a statement of its own on the target, whatever table the text names. */
static Status run_step(Target *target, const char *text, Error *err) {
    SCOPED(statement_release) Statement statement;
    statement_begin(&statement, target->statement->session);
    AstStatement *ast;
    Script script = script_of(slice_of(text));
    TRY(parse_statement(&statement.arena, &script, &ast, err));
    const char *parts[] = {"spark_catalog", "delta", target->table.location};
    ast->name.parts = (Names){parts, COUNT_OF(parts), COUNT_OF(parts)};
    TRY(command_run(&(Command){.statement = &statement, .ast = ast}, err));
    return target_restart(target, err);
}

static Status switch_off(Target *target, const char *feature, const char *property, Error *err) {
    const char *text;
    if (!feature_is_used(feature, metadata_of(target)))
        return STATUS_OK;
    TRY(arena_printf(&target->statement->arena, &text, err, "ALTER TABLE t SET TBLPROPERTIES (%s)",
                     property));
    return run_step(target, text, err);
}

static Status has_vectors(Snapshot *snapshot, Budget *budget, bool *found, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = budget};
    FileSelection selection;
    TRY(snapshot_select_files(snapshot, &(FileQuery){.zone = zone_local()}, &arena, &selection,
                              err));
    *found = false;
    FOR_EACH (file, selection.files)
        *found |= file->vector != NULL;
    return STATUS_OK;
}

static Status remove_vectors(Target *target, Error *err) {
    bool found;
    TRY(switch_off(target, "deletionVectors", "delta.enableDeletionVectors = false", err));
    TRY(has_vectors(target->table.snapshot, target->statement->arena.budget, &found, err));
    return found ? run_step(target, "REORG TABLE t APPLY (PURGE)", err) : STATUS_OK;
}

static Status remove_mapping(Target *target, Error *err) {
    return switch_off(target, "columnMapping", "delta.columnMapping.mode = 'none'", err);
}

static Status remove_v2_checkpoints(Target *target, Error *err) {
    return switch_off(target, "v2Checkpoint", "delta.checkpointPolicy = 'classic'", err);
}

static Status remove_timestamps(Target *target, Error *err) {
    return switch_off(target, "inCommitTimestamp", "delta.enableInCommitTimestamps = false", err);
}

static Status refuse_constraints(Target *target, Error *err) {
    if (!feature_is_used("checkConstraints", metadata_of(target)))
        return STATUS_OK;
    return error_set(err, ERR_DELTA_CANNOT_DROP_CHECK_CONSTRAINT_FEATURE,
                     "the table has CHECK constraints; first drop each with ALTER TABLE ... DROP "
                     "CONSTRAINT");
}

static Status remove_domains(Target *target, Error *err) {
    static const char *const DEPENDENTS[] = {"clustering", "rowTracking"};
    Properties domains;
    for (size_t i = 0; i < COUNT_OF(DEPENDENTS); i++)
        if (protocol_has_feature(snapshot_protocol(target->table.snapshot), DEPENDENTS[i]))
            return error_set(err, ERR_DELTA_FEATURE_DROP_DEPENDENT_FEATURE,
                             "cannot drop domainMetadata, since the feature %s depends on it",
                             DEPENDENTS[i]);
    TRY(snapshot_domains(target->table.snapshot, &target->statement->arena, &domains, err));
    FOR_EACH (domain, domains)
        TRY(transaction_set_domain(target->transaction, domain->key, NULL, err));
    target->must_commit = domains.count > 0;
    TRY(target_commit(target, "DOMAIN METADATA CLEANUP", err));
    return target_restart(target, err);
}

/* While row tracking is suspended, a file that is added again without ids gets none. */
static Status remove_row_ids(Target *target, Error *err) {
    Arena *arena = &target->statement->arena;
    FileQuery query = {.zone = target->statement->expressions.zone, .with_actions = true};
    FileSelection selection;
    TRY(run_step(target,
                 "ALTER TABLE t SET TBLPROPERTIES (delta.enableRowTracking = false, "
                 "delta.rowTrackingSuspended = true)",
                 err));
    transaction_keep_rows(target->transaction);
    TRY(transaction_read_files(target->transaction, &query, arena, &selection, err));
    FOR_EACH (file, selection.files) {
        FileAction action = *file->action;
        action.base_row_id = action.row_commit_version = -1;
        if (file->base_row_id >= 0)
            TRY(transaction_put_action(target->transaction, &action, err));
    }
    TRY(transaction_set_domain(target->transaction, ROW_TRACKING_DOMAIN, NULL, err));
    target->must_commit = true;
    TRY(target_commit(target, "ROW TRACKING UNBACKFILL", err));
    return target_restart(target, err);
}

static bool was_widened(const Type *parent, const Field *field, const void *context) {
    (void)parent, (void)context;
    return field_has(field, FIELD_TYPE_CHANGES);
}

static Status forget_widening(void *arena, Field *field, Error *err) {
    return field_remove(arena, field, FIELD_TYPE_CHANGES, err);
}

/* Any file may hold a narrower type than the schema's. */
static Status remove_widening(Target *target, Error *err) {
    Arena *arena = &target->statement->arena;
    TRY(switch_off(target, "typeWidening", "delta.enableTypeWidening = false", err));
    Metadata metadata = *metadata_of(target);
    if (!schema_find(metadata.schema, was_widened, NULL))
        return STATUS_OK;
    TRY(load_rewrite(target, err));
    TRY(schema_change(arena, &metadata.schema, forget_widening, arena, err));
    TRY(transaction_adopt_definition(target->transaction, snapshot_protocol(target->table.snapshot),
                                     &metadata, err));
    target->must_commit = true;
    TRY(target_commit(target, "REORG", err));
    return target_restart(target, err);
}

static const Removal REMOVALS[] = {
    {"checkConstraints", refuse_constraints, NULL},
    {"checkpointProtection", NULL, "delta.requireCheckpointProtectionBeforeVersion"},
    {"columnMapping", remove_mapping, "delta.columnMapping."},
    {"deletionVectors", remove_vectors, NULL},
    {"domainMetadata", remove_domains, NULL},
    {"inCommitTimestamp", remove_timestamps, "delta.enableInCommitTimestamps"},
    {"rowTracking", remove_row_ids, "delta.rowTracking"},
    {"typeWidening", remove_widening, "delta.enableTypeWidening"},
    {"typeWidening-preview", remove_widening, "delta.enableTypeWidening"},
    {"v2Checkpoint", remove_v2_checkpoints, NULL},
    {"vacuumProtocolCheck", NULL, NULL},
};

const Removal *removal_find(const char *feature) {
    for (size_t i = 0; i < COUNT_OF(REMOVALS); i++)
        if (strcasecmp(REMOVALS[i].feature, feature) == 0)
            return &REMOVALS[i];
    return NULL;
}

Status removal_find_traces(const Removal *removal, Snapshot *snapshot, Arena *arena, bool *found,
                           Error *err) {
    const Metadata *metadata = snapshot_metadata(snapshot);
    *found = feature_is_used(removal->feature, metadata) ||
             (removal->remove_traces == remove_widening &&
              schema_find(metadata->schema, was_widened, NULL));
    if (*found || removal->remove_traces != remove_vectors)
        return STATUS_OK;
    return has_vectors(snapshot, arena->budget, found, err);
}
