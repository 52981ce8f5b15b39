/* ALTER TABLE: the table of its actions, and those on properties. */
#include "commands/alter.h"

#include "commands/backfill.h"
#include "delta/definition.h"
#include "delta/properties.h"

static Status check_settable(const char *key, Error *err) {
    if (strncasecmp(key, CONSTRAINT_PREFIX, strlen(CONSTRAINT_PREFIX)) == 0)
        return error_set(err, ERR_DELTA_ADD_CONSTRAINTS,
                         "use ALTER TABLE ADD CONSTRAINT to add a CHECK constraint");
    if (strcmp(key, "location") == 0 || strcmp(key, "provider") == 0 || strcmp(key, "owner") == 0)
        return error_set(err, ERR_UNSUPPORTED_FEATURE__SET_TABLE_PROPERTY,
                         "%s is a reserved table property", key);
    return STATUS_OK;
}

static Status set_properties(Alteration *alteration, Error *err) {
    Metadata *metadata = &alteration->metadata;
    FOR_EACH (property, alteration->ast->properties) {
        TRY(check_settable(property->key, err));
        if (strcmp(property->key, "comment") == 0) {
            metadata->description = property->value;
            continue;
        }
        properties_unset(&metadata->configuration, property->key);
        TRY(LIST_PUSH(alteration->arena, metadata->configuration, *property, err));
    }
    SCOPED(bytes_release) Bytes text = {.budget = alteration->arena->budget};
    TRY(properties_print(&alteration->ast->properties, &text, err));
    return target_parameter(&alteration->target, "properties", bytes_text(&text), err);
}

/* As in Spark, a key that is not there is no error, with or without IF EXISTS. */
static Status unset_properties(Alteration *alteration, Error *err) {
    FOR_EACH (key, alteration->ast->keys) {
        if (strcmp(*key, "comment") == 0)
            alteration->metadata.description = NULL;
        properties_unset(&alteration->metadata.configuration, *key);
    }
    TRY(target_list_parameter(&alteration->target, "properties", alteration->ast->keys, err));
    return target_parameter(&alteration->target, "ifExists", "true", err);
}

static const struct {
    const char *operation;
    StatusCode (*apply)(Alteration *alteration, Error *err);
} ACTIONS[] = {
    [ALTER_SET_PROPERTIES] = {"SET TBLPROPERTIES", set_properties},
    [ALTER_UNSET_PROPERTIES] = {"UNSET TBLPROPERTIES", unset_properties},
};

static Status alter(Command *command, Table table, Error *err) {
    Alteration alteration = {.command = command,
                             .statement = command->statement,
                             .arena = &command->statement->arena,
                             .ast = &command->ast->alter};
    if (alteration.ast->action >= COUNT_OF(ACTIONS))
        return error_set(err, ERR_UNSUPPORTED_FEATURE, "this ALTER TABLE is not supported");
    Target *target = &alteration.target;
    TRY(target_begin(command, &table, target, err));
    TRY(metadata_copy(alteration.arena, snapshot_metadata(table.snapshot), &alteration.metadata,
                      err));
    TRY(ACTIONS[alteration.ast->action].apply(&alteration, err));
    TRY(transaction_set_metadata(target->transaction, &alteration.metadata, err));
    TRY(backfill_row_ids(target, &table.snapshot, err));
    if (table.snapshot != target->table.snapshot) {
        transaction_destroy(&command->statement->transaction);
        return alter(command, table, err);
    }
    target->must_commit = true;
    return target_commit(target, ACTIONS[alteration.ast->action].operation, err);
}

Status command_alter_table(Command *command, Error *err) {
    Table table;
    TRY(statement_open_table(command->statement, &command->ast->name, &table, err));
    return alter(command, table, err);
}
