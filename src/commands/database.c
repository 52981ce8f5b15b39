/* CREATE, ALTER, DROP and DESCRIBE DATABASE, and USE. */
#include <stdio.h>

#include "base/name.h"
#include "commands/catalog_commands.h"
#include "commands/report.h"

static Status edit_database(Command *command, NameEditor editor, Error *err) {
    Statement *statement = command->statement;
    const char *name;
    const char *location = command->ast->catalog.location;
    TRY(statement_database_name(statement, &command->ast->name, &name, err));
    if (location && !*location)
        return error_set(err, ERR_INVALID_EMPTY_LOCATION, "the LOCATION of a database is empty");
    if (location)
        TRY(store_resolve(&statement->arena, location, &location, err));
    return edit_name(command, name, editor, location, err);
}

/* Its folder is made with its first managed table. */
static Status create_database(NameEdit *edit, Error *err) {
    const AstCatalog *ast = &edit->ast->catalog;
    if (edit->entry.kind == CATALOG_DATABASE)
        return ast->if_not_exists ? STATUS_OK
                                  : error_set(err, ERR_SCHEMA_ALREADY_EXISTS,
                                              "the database `%s` already exists", edit->name);
    edit->entry = (CatalogEntry){.kind = CATALOG_DATABASE,
                                 .name = edit->name,
                                 .location = edit->state,
                                 .comment = ast->comment};
    if (!edit->entry.location)
        TRY(arena_printf(edit->change->log.arena, &edit->entry.location, err, "%s/%s.db",
                         edit->change->log.warehouse, edit->name));
    return edit_properties(edit, err);
}

Status command_create_database(Command *command, Error *err) {
    return edit_database(command, create_database, err);
}

static Status alter_database(NameEdit *edit, Error *err) {
    TRY(catalog_get_database(&edit->change->log, edit->name, &edit->entry, err));
    if (edit->state)
        edit->entry.location = edit->state;
    if (edit->ast->catalog.comment)
        edit->entry.comment = edit->ast->catalog.comment;
    return edit_properties(edit, err);
}

Status command_alter_database(Command *command, Error *err) {
    return edit_database(command, alter_database, err);
}

static Status drop_database(NameEdit *edit, Error *err) {
    if (edit->entry.kind != CATALOG_DATABASE && edit->ast->catalog.if_exists)
        return STATUS_OK;
    if (strcmp(edit->name, DEFAULT_DATABASE) == 0)
        return error_set(err, ERR_UNSUPPORTED_FEATURE__DROP_DATABASE,
                         "the default database cannot be dropped");
    CatalogEntries contents = {0};
    TRY(catalog_get_database(&edit->change->log, edit->name, &edit->entry, err));
    TRY(catalog_list(&edit->change->log, edit->name, &contents, err));
    if (contents.count && !edit->ast->catalog.cascade)
        return error_set(err, ERR_SCHEMA_NOT_EMPTY,
                         "cannot drop the database `%s` because it is not empty: it contains %s. "
                         "CASCADE drops what it contains too",
                         edit->name, contents.items[0].name);
    FOR_EACH (entry, contents)
        TRY(change_drop(edit->change, entry, err));
    return change_drop(edit->change, &edit->entry, err);
}

Status command_drop_database(Command *command, Error *err) {
    return edit_database(command, drop_database, err);
}

Status command_find_database(Command *command, CatalogEntry *out, Error *err) {
    const CatalogLog *catalog;
    const char *name;
    TRY(statement_catalog(command->statement, &catalog, err));
    TRY(statement_database_name(command->statement, &command->ast->name, &name, err));
    return catalog_get_database(catalog, name, out, err);
}

Status command_describe_database(Command *command, Error *err) {
    Arena *arena = &command->statement->arena;
    CatalogEntry database;
    const char *location;
    TRY(command_find_database(command, &database, err));
    TRY(location_uri(arena, database.location, &location, err));
    SCOPED(bytes_release) Bytes properties = {.budget = arena->budget};
    FOR_EACH (property, database.properties)
        TRY(bytes_printf(&properties, err, "%s(%s,%s)", properties.size ? ", " : "(", property->key,
                         property->value));
    TRY(bytes_append_text(&properties, properties.size ? ")" : "", err));
    const Property lines[] = {
        {"Catalog Name", CATALOG_NAME},
        {"Namespace Name", database.name},
        {"Comment", database.comment ? database.comment : ""},
        {"Location", location},
        {"Properties", command->ast->catalog.extended ? bytes_text(&properties) : NULL}};
    return command_return_pairs(command, "info_name", "info_value", lines, COUNT_OF(lines), err);
}

bool names_the_catalog(const AstName *name) {
    return name->parts.count == 1 && name_equals(name->parts.items[0], CATALOG_NAME);
}

Status command_use_catalog(Command *command, Error *err) {
    const AstName *name = &command->ast->name;
    if (names_the_catalog(name))
        return STATUS_OK;
    return error_at(name->position, err, ERR_CATALOG_NOT_FOUND,
                    "the catalog %s is not found: the only one is " CATALOG_NAME,
                    name_quoted(name->parts).text);
}

Status command_use(Command *command, Error *err) {
    if (names_the_catalog(&command->ast->name))
        return STATUS_OK;
    CatalogEntry database;
    TRY(command_find_database(command, &database, err));
    Session *session = command->statement->session;
    (void)snprintf(session->database, sizeof session->database, "%s", database.name);
    return STATUS_OK;
}
