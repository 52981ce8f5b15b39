/* What the catalog's commands share. */
#include "commands/catalog_commands.h"

#include "delta/clustering.h"

typedef struct EditCall {
    NameEdit edit;
    NameEditor editor;
} EditCall;

static Status call_editor(void *state, CatalogChange *change, Error *err) {
    EditCall *call = state;
    call->edit.change = change;
    TRY(catalog_get(&change->log, call->edit.name, &call->edit.entry, err));
    return call->editor(&call->edit, err);
}

Status edit_name(Command *command, const char *name, NameEditor editor, const void *state,
                 Error *err) {
    Statement *statement = command->statement;
    EditCall call = {{.ast = command->ast, .name = name, .state = state}, editor};
    return catalog_change(&statement->session->catalog, statement->arena.budget, call_editor, &call,
                          err);
}

Status edit_properties(NameEdit *edit, Error *err) {
    Arena *arena = edit->change->log.arena;
    const AstCatalog *ast = &edit->ast->catalog;
    Properties kept = {0};
    FOR_EACH (property, edit->entry.properties)
        if (!names_contain(ast->removed_keys, property->key))
            TRY(LIST_PUSH(arena, kept, *property, err));
    FOR_EACH (property, ast->properties)
        TRY(properties_set(arena, &kept, property->key, property->value, err));
    properties_sort(&kept);
    edit->entry.properties = kept;
    return change_put(edit->change, &edit->entry, err);
}

static Status table_properties(Statement *statement, Snapshot *snapshot, Properties *out,
                               Error *err) {
    Arena *arena = &statement->arena;
    const Protocol *protocol = snapshot_protocol(snapshot);
    FOR_EACH (property, snapshot_metadata(snapshot)->configuration)
        TRY(LIST_PUSH(arena, *out, *property, err));
    TRY(properties_set_number(arena, out, "delta.minReaderVersion", protocol->reader_version, err));
    TRY(properties_set_number(arena, out, "delta.minWriterVersion", protocol->writer_version, err));
    FOR_EACH (feature, protocol->writer_features) {
        const char *key;
        TRY(arena_printf(arena, &key, err, "delta.feature.%s", *feature));
        TRY(properties_set(arena, out, key, "supported", err));
    }
    ColumnPaths clustering;
    TRY(clustering_read(snapshot, arena, &clustering, err));
    if (clustering.count) {
        SCOPED(bytes_release) Bytes text = {.budget = arena->budget};
        TRY(column_paths_print(clustering, &text, err));
        TRY(properties_set(arena, out, CLUSTERING_PROPERTY, bytes_text(&text), err));
    }
    properties_sort(out);
    return STATUS_OK;
}

static Status bind_schema(Statement *statement, const AstName *name, const Type **out, Error *err) {
    AstRelation relation = {.kind = AST_TABLE, .position = name->position, .table.name = *name};
    Plan plan;
    statement->describe_only = true;
    TRY(bind_query(statement, &relation, &plan, err));
    return plan_schema(statement, &plan, out, err);
}

Status relation_open(Statement *statement, const AstName *name, Relation *out, Error *err) {
    *out = (Relation){.temporary = statement_find_view(statement, name)};
    if (out->temporary) {
        out->schema = out->temporary->schema;
        return STATUS_OK;
    }
    TRY(statement_look_up(statement, name, &out->table, err));
    if (out->table.entry.kind == CATALOG_VIEW || out->table.entry.kind == CATALOG_FILES) {
        out->properties = out->table.entry.properties;
        return bind_stored_columns(&statement->arena, &out->table.entry, &out->schema, err);
    }
    if (!out->table.location)
        return bind_schema(statement, name, &out->schema, err);
    TRY(statement_open_stored_table(statement, name, &out->table, err));
    out->schema = snapshot_metadata(out->table.snapshot)->schema;
    return table_properties(statement, out->table.snapshot, &out->properties, err);
}

Status table_full_name(Arena *arena, const Table *table, const char **out, Error *err) {
    if (table->catalog_name)
        return arena_printf(arena, out, err, CATALOG_NAME ".%s", table->catalog_name);
    return arena_printf(arena, out, err, "delta.`%s`", table->location);
}

Status location_uri(Arena *arena, const char *location, const char **out, Error *err) {
    return arena_printf(arena, out, err, "%s%s", *location == '/' ? "file:" : "", location);
}

/* Every statement reads the newest version anyway, so there is only the name to check. */
Status command_refresh(Command *command, Error *err) {
    Relation relation;
    return relation_open(command->statement, &command->ast->name, &relation, err);
}
