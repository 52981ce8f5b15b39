/* ALTER TABLE: the table of its actions, and those on properties. */
#include "commands/alter.h"

#include "commands/backfill.h"
#include "commands/load.h"
#include "delta/clustering.h"
#include "delta/column_mapping.h"
#include "delta/definition.h"
#include "delta/properties.h"

static Status check_settable(const char *key, Error *err) {
    if (constraint_name(key))
        return error_set(err, ERR_DELTA_ADD_CONSTRAINTS,
                         "use ALTER TABLE ADD CONSTRAINT to add a CHECK constraint");
    if (strcasecmp(key, property_key(PROPERTY_HIGHEST_ID)) == 0)
        return error_set(err, ERR_DELTA_CANNOT_MODIFY_TABLE_PROPERTY,
                         "the table property %s cannot be set by users", key);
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

/* Files written by id cannot be read by name, nor files without ids by id. */
static Status change_mapping(Alteration *alteration, bool *rewrites, Error *err) {
    MappingMode from = mapping_mode(snapshot_metadata(alteration->target.table.snapshot));
    MappingMode to = mapping_mode(&alteration->metadata);
    *rewrites = from != to && to == MAPPING_NONE;
    if (from == to)
        return STATUS_OK;
    if (to == MAPPING_NONE)
        return mapping_end(alteration->arena, &alteration->metadata, err);
    if (from == MAPPING_NONE && to == MAPPING_NAME)
        return mapping_start(alteration->arena, &alteration->metadata, err);
    return error_set(err, ERR_DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE,
                     "changing the column mapping mode to '%s' is not supported: an existing table "
                     "can only go from 'none' to 'name', or to 'none'",
                     property_text(&alteration->metadata, PROPERTY_MAPPING_MODE));
}

/* The files and the list of clustering columns both hold the names that column mapping gave. */
static Status rewrite_unmapped(Alteration *alteration, Error *err) {
    Target *target = &alteration->target;
    ColumnPaths clustering;
    TRY(clustering_read(target->table.snapshot, alteration->arena, &clustering, err));
    if (clustering.count)
        TRY(clustering_write(target->transaction, alteration->arena, clustering, err));
    return load_rewrite(target, err);
}

static const struct {
    const char *operation;
    StatusCode (*apply)(Alteration *alteration, Error *err);
} ACTIONS[] = {
    [ALTER_SET_PROPERTIES] = {"SET TBLPROPERTIES", set_properties},
    [ALTER_UNSET_PROPERTIES] = {"UNSET TBLPROPERTIES", unset_properties},
    [ALTER_ADD_CONSTRAINT] = {"ADD CONSTRAINT", alter_add_constraint},
    [ALTER_DROP_CONSTRAINT] = {"DROP CONSTRAINT", alter_drop_constraint},
    [ALTER_ADD_COLUMNS] = {"ADD COLUMNS", alter_columns},
    [ALTER_CHANGE_COLUMNS] = {"CHANGE COLUMN", alter_columns},
    [ALTER_REPLACE_COLUMNS] = {"REPLACE COLUMNS", alter_columns},
    [ALTER_RENAME_COLUMN] = {"RENAME COLUMN", alter_columns},
    [ALTER_DROP_COLUMNS] = {"DROP COLUMNS", alter_columns},
};

static Status alter(Command *command, Table table, Error *err) {
    Alteration alteration = {.command = command,
                             .statement = command->statement,
                             .arena = &command->statement->arena,
                             .ast = &command->ast->alter};
    Target *target = &alteration.target;
    TRY(target_begin(command, &table, target, err));
    TRY(metadata_copy(alteration.arena, snapshot_metadata(table.snapshot), &alteration.metadata,
                      err));
    TRY(ACTIONS[alteration.ast->action].apply(&alteration, err));
    bool rewrites;
    TRY(change_mapping(&alteration, &rewrites, err));
    TRY(transaction_set_metadata(target->transaction, &alteration.metadata, err));
    if (rewrites)
        TRY(rewrite_unmapped(&alteration, err));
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
