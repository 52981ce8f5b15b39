/* DROP TABLE and DROP VIEW. */
#include "commands/command.h"

static Status not_found(const AstStatement *ast, Error *err) {
    if (ast->if_exists)
        return STATUS_OK;
    return error_at(ast->name.position, err, ERR_TABLE_OR_VIEW_NOT_FOUND,
                    "the table or view %s cannot be found", name_quoted(ast->name.parts).text);
}

static bool drop_view(Command *command) {
    const View *view = statement_find_view(command->statement, &command->ast->name);
    return view && session_drop_view(command->statement->session, view->name);
}

/* A named table's log is not read, so a damaged one can be dropped. */
Status command_drop_table(Command *command, Error *err) {
    if (drop_view(command))
        return STATUS_OK;
    Statement *statement = command->statement;
    Table table;
    bool found;
    if (statement_locate_table(statement, &command->ast->name, &table, err) != STATUS_OK)
        return err->error_class == ERR_SCHEMA_NOT_FOUND ? not_found(command->ast, err)
                                                        : STATUS_FAILED;
    if (table.catalog_name) {
        TRY(catalog_drop(&statement->session->catalog, &statement->arena, table.catalog_name,
                         &found, err));
    } else {
        /* Like an external table it keeps its files, and it has no name to forget. */
        TRY(statement_load_table(statement, &table, err));
        found = table.snapshot != NULL;
    }
    return found ? STATUS_OK : not_found(command->ast, err);
}

Status command_drop_view(Command *command, Error *err) {
    if (drop_view(command))
        return STATUS_OK;
    const AstName *name = &command->ast->name;
    Table table;
    TRY(statement_locate_table(command->statement, name, &table, err));
    if (table.catalog_name && table.location)
        return error_at(name->position, err, ERR_WRONG_COMMAND_FOR_OBJECT_TYPE,
                        "%s is a table, not a view: use DROP TABLE", name_quoted(name->parts).text);
    return not_found(command->ast, err);
}
