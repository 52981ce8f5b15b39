/* DROP TABLE and DROP VIEW. A named table's log is not read, so a damaged one can be dropped. */
#include "commands/catalog_commands.h"

static Status not_found(const AstStatement *ast, Error *err) {
    return ast->catalog.if_exists ? STATUS_OK : fail_table_not_found(&ast->name, err);
}

static Status drop_entry(NameEdit *edit, Error *err) {
    const AstName *name = &edit->ast->name;
    bool is_view = edit->entry.kind == CATALOG_VIEW;
    if (!edit->entry.kind)
        return not_found(edit->ast, err);
    if (is_view != (edit->ast->kind == AST_DROP_VIEW))
        return error_at(name->position, err, ERR_WRONG_COMMAND_FOR_OBJECT_TYPE, "%s is a %s",
                        name_quoted(name->parts).text,
                        is_view ? "view: use DROP VIEW" : "table: use DROP TABLE");
    return change_drop(edit->change, &edit->entry, err);
}

Status command_drop(Command *command, Error *err) {
    Statement *statement = command->statement;
    const View *temporary = statement_find_view(statement, &command->ast->name);
    if (temporary && session_drop_view(statement->session, temporary->name))
        return STATUS_OK;
    Table table;
    TRY(statement_look_up(statement, &command->ast->name, &table, err));
    if (table.catalog_name)
        return edit_name(command, table.catalog_name, drop_entry, NULL, err);
    /* Like an external table a path keeps its files, and it has no name to forget. */
    if (table.location && command->ast->kind == AST_DROP_TABLE)
        TRY(statement_load_table(statement, &table, err));
    return table.snapshot ? STATUS_OK : not_found(command->ast, err);
}
