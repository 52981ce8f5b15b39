/* The SHOW statements that list what the catalog or a table has, in Spark's columns. */

#include "base/name.h"
#include "commands/catalog_commands.h"
#include "commands/report.h"

static Status return_matches(Command *command, const char *heading, Names names, Error *err) {
    Report *report;
    TRY(report_create_text(command, &heading, 1, &report, err));
    FOR_EACH (name, names)
        if (name_is_like(*name, command->ast->catalog.pattern))
            TRY(report_text(report, *name, err));
    return report_return(report, err);
}

Status command_show_catalogs(Command *command, Error *err) {
    return return_matches(command, "catalog", (Names){(const char *[]){CATALOG_NAME}, 1, 0}, err);
}

Status command_show_databases(Command *command, Error *err) {
    const CatalogLog *catalog;
    CatalogEntries databases = {0};
    TRY(statement_catalog(command->statement, &catalog, err));
    if (!command->ast->name.parts.count || names_the_catalog(&command->ast->name)) {
        TRY(catalog_list(catalog, NULL, &databases, err));
    } else {
        CatalogEntry holds_none;
        TRY(command_find_database(command, &holds_none, err));
    }
    Names names = {0};
    FOR_EACH (database, databases)
        TRY(LIST_PUSH(&command->statement->arena, names, database->name, err));
    return return_matches(command, "namespace", names, err);
}

Status command_show_current(Command *command, Error *err) {
    Property row = {CATALOG_NAME, command->statement->database};
    return command_return_pairs(command, "catalog", "namespace", &row, 1, err);
}

/* A temporary view's `database` is empty. */
static Status report_match(Command *command, Report *report, const char *database, const char *name,
                           Error *err) {
    if (!name_is_like(name, command->ast->catalog.pattern))
        return STATUS_OK;
    TRY(report_text(report, database, err));
    TRY(report_text(report, name, err));
    return report_value(report, value_integer(!*database || name_equals(database, GLOBAL_DATABASE)),
                        err);
}

static Status temporary_names(Statement *statement, Names *out, Error *err) {
    TRY(session_list_views(statement->session, &statement->arena, out, err));
    names_sort(out);
    return STATUS_OK;
}

Status command_show_tables(Command *command, Error *err) {
    Statement *statement = command->statement;
    bool only_views = command->ast->kind == AST_SHOW_VIEWS;
    CatalogEntry database = {0};
    CatalogEntries entries = {0};
    Names temporary = {0};
    Names parts = command->ast->name.parts;
    bool is_global = parts.count == 1 && name_equals(parts.items[0], GLOBAL_DATABASE);
    if (!is_global) {
        TRY(command_find_database(command, &database, err));
        TRY(catalog_list(&statement->catalog, database.name, &entries, err));
    }
    TRY(temporary_names(statement, &temporary, err));

    const Field columns[] = {
        {.name = "namespace", .type = type_simple(TYPE_STRING)},
        {.name = only_views ? "viewName" : "tableName", .type = type_simple(TYPE_STRING)},
        {.name = "isTemporary", .type = type_simple(TYPE_BOOLEAN)}};
    Report *report;
    TRY(report_create(command, columns, COUNT_OF(columns), &report, err));
    FOR_EACH (entry, entries)
        if (!only_views || entry->kind == CATALOG_VIEW)
            TRY(report_match(command, report, database.name, catalog_short_name(entry->name), err));
    FOR_EACH (name, temporary)
        if (is_global && view_global_name(*name))
            TRY(report_match(command, report, GLOBAL_DATABASE, view_global_name(*name), err));
    FOR_EACH (name, temporary)
        if (!view_global_name(*name))
            TRY(report_match(command, report, "", *name, err));
    return report_return(report, err);
}

/* SHOW COLUMNS IN table IN database. */
static Status apply_database(Statement *statement, const AstStatement *ast, Error *err) {
    Names parts = ast->name.parts;
    TRY(statement_database_name(statement, &ast->catalog.other, &statement->database, err));
    if (!ast->catalog.other.parts.count || parts.count == 1 ||
        name_equals(parts.items[parts.count - 2], statement->database))
        return STATUS_OK;
    return error_at(ast->name.position, err, ERR_SHOW_COLUMNS_WITH_CONFLICT_NAMESPACE,
                    "%s is not in the database `%s`", name_quoted(parts).text, statement->database);
}

Status command_show_columns(Command *command, Error *err) {
    Relation relation;
    Names names = {0};
    TRY(apply_database(command->statement, command->ast, err));
    TRY(relation_open(command->statement, &command->ast->name, &relation, err));
    for (size_t i = 0; i < relation.schema->field_count; i++)
        TRY(LIST_PUSH(&command->statement->arena, names, relation.schema->fields[i].name, err));
    return return_matches(command, "col_name", names, err);
}

Status command_show_properties(Command *command, Error *err) {
    Arena *arena = &command->statement->arena;
    Relation relation;
    TRY(relation_open(command->statement, &command->ast->name, &relation, err));
    Properties shown = relation.properties;
    Property asked = {.key = command->ast->catalog.key};
    if (asked.key && relation.table.name.count) {
        const char *name;
        TRY(table_full_name(arena, &relation.table, &name, err));
        asked.value = properties_get(&shown, asked.key);
        if (!asked.value)
            TRY(arena_printf(arena, &asked.value, err, "Table %s does not have property: %s", name,
                             asked.key));
        shown = (Properties){&asked, 1, 0};
    }
    return command_return_pairs(command, "key", "value", shown.items, shown.count, err);
}
