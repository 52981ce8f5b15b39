/* Parameters become constant expressions, which the parser hands on unseen. */
#include "plan/parameters.h"

#include "base/name.h"
#include "expr/evaluate.h"
#include "plan/binder.h"
#include "plan/subquery.h"
#include "syntax/parser.h"

Status parameters_add(Statement *statement, AstParameters *parameters, const char *name,
                      Expr *value, Error *err) {
    Arena *arena = &statement->arena;
    AstParameter parameter = {.value = value};
    if (value->kind == EXPR_LITERAL && value->type->kind == TYPE_STRING && !value->literal.is_null)
        TRY(arena_copy(arena, value->literal.bytes, &parameter.text, err));
    if (!parameters->names)
        TRY(ARENA_NEW(arena, parameters->names, err));
    if (name && *name) {
        size_t earlier;
        if (name_index_find(parameters->names, name, &earlier))
            return error_set(err, ERR_EXEC_IMMEDIATE_DUPLICATE_ARGUMENT_ALIASES,
                             "the parameter `%s` is given twice", name);
        TRY(arena_text(arena, slice_of(name), &name, err));
        TRY(name_index_add(arena, parameters->names, name, parameters->count, err));
    }
    return LIST_PUSH(arena, *parameters, parameter, err);
}

static Status cast_to(Statement *statement, const char *type_text, Expr **expr, Error *err) {
    AstType *ast;
    const Type *type;
    SCOPED(vector_release) Vector *value = NULL;
    TRY(parse_schema(&statement->arena, slice_of(type_text), &ast, err));
    TRY(bind_type(&statement->arena, ast, &type, err));
    TRY(expr_cast(&statement->expressions, *expr, type, CAST_ANSI, expr, err));
    TRY(expr_evaluate_constant(statement->arena.budget, *expr, &value, err));
    return value_as_expr(&statement->expressions, value, 0, expr, err);
}

Status parameters_add_vector(Statement *statement, AstParameters *parameters, const char *name,
                             const Vector *value, const char *type, Error *err) {
    const Type *kept;
    Expr *expr;
    SCOPED(vector_release) Vector *retyped = NULL;
    TRY(type_copy(&statement->arena, value->type, &kept, err));
    TRY(vector_retype(statement->arena.budget, value, kept, &retyped, err));
    TRY(value_as_expr(&statement->expressions, retyped, 0, &expr, err));
    if (type && cast_to(statement, type, &expr, err) != STATUS_OK)
        return name && *name ? error_prefix(err, "in the parameter `%s`", name)
                             : error_prefix(err, "in parameter %zu", parameters->count + 1);
    return parameters_add(statement, parameters, name, expr, err);
}
