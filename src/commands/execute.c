/* EXECUTE IMMEDIATE: runs the statement in a string, with its own parameters. */
#include "commands/command.h"
#include "expr/evaluate.h"
#include "plan/parameters.h"
#include "plan/subquery.h"
#include "syntax/parser.h"

static Status evaluate(Statement *statement, const AstExpr *ast, Expr **out, Error *err) {
    SCOPED(vector_release) Vector *value = NULL;
    TRY(bind_expression(statement, NULL, ast, out, err));
    TRY(expr_evaluate_constant(statement->arena.budget, *out, &value, err));
    return value_as_expr(&statement->expressions, value, 0, out, err);
}

Status command_execute(Command *command, Error *err) {
    Statement *statement = command->statement;
    const AstStatement *ast = command->ast;
    Expr *text, *value;
    TRY(evaluate(statement, ast->execute.text, &text, err));
    if (text->type->kind != TYPE_STRING || text->literal.is_null)
        return error_at(ast->position, err, ERR_INVALID_EXPR_TYPE_FOR_QUERY_EXECUTE_IMMEDIATE,
                        "EXECUTE IMMEDIATE needs a STRING that is not NULL");
    Script script = script_of(text->literal.bytes);
    FOR_EACH (argument, ast->execute.arguments) {
        TRY(evaluate(statement, *argument, &value, err));
        TRY(parameters_add(statement, &script.parameters,
                           (*argument)->kind == AST_ALIAS ? (*argument)->name : NULL, value, err));
    }
    AstStatement *inner;
    TRY(parse_statement(&statement->arena, &script, &inner, err));
    script_skip_empty(&script);
    if (!inner || script.rest.size)
        return error_at(ast->position, err, ERR_PARSE_SYNTAX_ERROR,
                        "EXECUTE IMMEDIATE runs exactly one statement");
    if (inner->kind == AST_EXECUTE)
        return error_at(ast->position, err, ERR_NESTED_EXECUTE_IMMEDIATE,
                        "EXECUTE IMMEDIATE cannot run another");
    command->ast = inner;
    return command_run(command, err);
}
