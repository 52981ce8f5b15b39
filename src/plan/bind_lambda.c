/* Binds the lambdas among a call's arguments. Their parameters get their types from the arguments
 * before them, and hide columns and outer parameters of the same names. */
#include "expr/lambda.h"
#include "plan/binding.h"

typedef struct LambdaScope {
    Names names;
    Expr *variables[MOST_PARAMETERS];
    uint32_t next_variable;
    const struct LambdaScope *outer;
} LambdaScope;

Expr *lambda_find_variable(const Clause *clause, const char *name) {
    for (const LambdaScope *scope = clause->lambda; scope; scope = scope->outer)
        for (size_t i = 0; i < scope->names.count; i++)
            if (name_equals(scope->names.items[i], name))
                return scope->variables[i];
    return NULL;
}

static Status check_names(const AstExpr *lambda, const char *function, const Parameters *wanted,
                          Error *err) {
    Names names = lambda->parts;
    if (names.count < wanted->least || names.count > wanted->most)
        return error_at(lambda->position, err, ERR_INVALID_LAMBDA_FUNCTION_CALL__NUM_ARGS_MISMATCH,
                        "this lambda has %zu parameters, but %s gives it %zu", names.count,
                        function, names.count < wanted->least ? wanted->least : wanted->most);
    for (size_t i = 0; i < names.count; i++)
        for (size_t j = 0; j < i; j++)
            if (name_equals(names.items[i], names.items[j]))
                return error_at(lambda->position, err,
                                ERR_INVALID_LAMBDA_FUNCTION_CALL__DUPLICATE_ARG_NAMES,
                                "this lambda has two parameters named `%s`", names.items[i]);
    return STATUS_OK;
}

/* Any other expression stands for a lambda that ignores its parameters. */
static Status bind_lambda(const Clause *clause, const char *function, Exprs earlier,
                          const AstExpr *ast, Expr **out) {
    const ExprContext *context = clause->binder->expressions;
    Error *err = clause->binder->err;
    Parameters parameters;
    TRY(lambda_parameters(context, function, earlier, &parameters, err));
    LambdaScope scope = {.outer = clause->lambda};
    if (ast->kind == AST_LAMBDA) {
        TRY(check_names(ast, function, &parameters, err));
        scope.names = ast->parts;
        ast = ast->arguments.items[0];
    }
    uint32_t first = scope.next_variable =
        scope.outer ? scope.outer->next_variable : FIRST_VARIABLE;
    for (size_t i = 0; i < scope.names.count; i++)
        TRY(expr_variable(context, scope.next_variable++, &parameters.fields[i],
                          &scope.variables[i], err));
    Clause inner = *clause;
    inner.lambda = &scope;
    TRY(bind_expr(&inner, ast, out));
    return expr_lambda(context, first, scope.names.count, *out, out, err);
}

Status bind_arguments(const Clause *clause, const AstExpr *call, Exprs *out) {
    FOR_EACH (ast, call->arguments) {
        if (!function_takes_lambda(call->name, out->count)) {
            TRY(bind_exprs(clause, (AstExprs){ast, 1, 0}, out));
            continue;
        }
        Expr *lambda;
        TRY(bind_lambda(clause, call->name, *out, *ast, &lambda));
        TRY(LIST_PUSH(clause->binder->arena, *out, lambda, clause->binder->err));
    }
    return STATUS_OK;
}
