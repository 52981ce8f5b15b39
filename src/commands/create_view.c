/* CREATE [OR REPLACE] TEMPORARY VIEW. */
#include "commands/command.h"

Status command_create_view(Command *command, Error *err) {
    Statement *statement = command->statement;
    const AstName *name = &command->ast->name;
    const AstCreateView *ast = &command->ast->create_view;
    if (name->parts.count != 1)
        return error_at(name->position, err, ERR_TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS,
                        "a temporary view's name has one part, unlike %s",
                        name_quoted(name->parts).text);
    if (!ast->replace && statement_find_view(statement, name))
        return error_at(name->position, err, ERR_TEMP_TABLE_OR_VIEW_ALREADY_EXISTS,
                        "the temporary view %s already exists", name_quoted(name->parts).text);

    SCOPED(view_release) View *view = NULL;
    TRY(view_create(statement->arena.budget, name->parts.items[0], &view, err));
    TRY(arena_text(&view->arena, ast->query_text, &view->query, err));
    FOR_EACH (column, ast->columns) {
        const char *copy;
        TRY(arena_text(&view->arena, slice_of(column->name), &copy, err));
        TRY(LIST_PUSH(&view->arena, view->columns, copy, err));
    }
    statement->describe_only = true;
    TRY(bind_view(statement, view, err));
    session_take_view(statement->session, &view);
    return STATUS_OK;
}
