/* Binds an expression: its names here, and its calls, literals and subqueries in their own files.
 */
#include "plan/bind_frame.h"

#include "expr/evaluate.h"
#include "expr/functions/nested.h"
#include "plan/explain.h"

static Status read_fields(Binder *binder, Names parts, size_t first, Expr **expr) {
    for (size_t i = first; i < parts.count; i++)
        TRY(expr_field(binder->expressions, *expr, parts.items[i], expr, binder->err));
    return STATUS_OK;
}

/* These leave `*out` NULL if the name is not theirs. */

static Status read_column(Binder *binder, const Scope *scope, const AstExpr *name, Expr **out) {
    Names parts = name->parts;
    ScopeMatch match;
    TRY(find_column(binder, scope, name, &match));
    if (!match.column) {
        Expr *metadata = NULL;
        TRY(bind_file_metadata(binder, scope, parts, &match.part, &metadata));
        if (!metadata)
            return STATUS_OK;
        *out = metadata;
        return read_fields(binder, parts, match.part + 1, out);
    }
    /* Spark keeps the name as the query spells it. */
    Field field = match.column->field;
    field.name = parts.items[match.part];
    TRY(expr_column(binder->expressions, match.column->id, &field, out, binder->err));
    return read_fields(binder, parts, match.part + 1, out);
}

static Status check_alias_use(const Clause *clause, const SelectItem *item) {
    Error *err = clause->binder->err;
    if (item->name_repeats)
        return error_set(err,
                         clause->alias_use == ALIAS_LATERAL ? ERR_AMBIGUOUS_LATERAL_COLUMN_ALIAS
                                                            : ERR_AMBIGUOUS_REFERENCE,
                         "the alias `%s` is ambiguous: more than one item has it", item->name);
    if (clause->enclosing)
        return error_set(err, ERR_UNSUPPORTED_FEATURE, "the alias `%s` cannot be read inside %s()",
                         item->name, clause->enclosing);
    if (clause->in_window && (clause->item || item->has_window))
        return error_set(err, ERR_UNSUPPORTED_FEATURE__LATERAL_COLUMN_ALIAS_IN_WINDOW,
                         "the alias `%s` cannot be read inside a window function", item->name);
    if (clause->alias_use == ALIAS_LATERAL || clause->windows || clause->in_window)
        return STATUS_OK;
    if (item->has_window)
        return error_set(err, ERR_UNSUPPORTED_EXPR_FOR_OPERATOR,
                         "`%s` holds a window function, which cannot be read here", item->name);
    if (clause->alias_use == ALIAS_INLINE && item->level)
        return error_set(err, ERR_UNSUPPORTED_FEATURE,
                         "a generator cannot read `%s`, which reads another alias", item->name);
    if (clause->alias_use == ALIAS_KEY && (item->has_aggregate || item->is_generated))
        return error_set(err, ERR_GROUP_BY_AGGREGATE,
                         "GROUP BY cannot read `%s`, which holds an aggregate or a generator",
                         item->name);
    if (clause->alias_use == ALIAS_KEY && item->level)
        return error_set(err, ERR_UNSUPPORTED_FEATURE__LATERAL_COLUMN_ALIAS_IN_GROUP_BY,
                         "GROUP BY cannot read `%s`, which reads another alias", item->name);
    return STATUS_OK;
}

static Status read_alias(const Clause *clause, Names parts, Expr **out) {
    Binder *binder = clause->binder;
    size_t position;
    if (!clause->select || !name_index_find(&clause->select->aliases, parts.items[0], &position))
        return STATUS_OK;
    const SelectItem *item = &clause->select->items.items[position];
    TRY(check_alias_use(clause, item));
    *out = item->expr;
    if (clause->alias_use != ALIAS_KEY && clause->alias_use != ALIAS_INLINE) {
        Field field = {
            .name = parts.items[0], .type = item->expr->type, .nullable = item->expr->nullable};
        TRY(expr_column(binder->expressions, item->id, &field, out, binder->err));
    }
    if (clause->item) {
        clause->item->level = MAX(clause->item->level, item->level + 1);
        clause->item->has_aggregate |= item->has_aggregate;
        clause->item->has_window |= item->has_window;
    }
    return read_fields(binder, parts, 1, out);
}

/* A DataFrame's filter or sort may read what earlier steps dropped, back to an aggregate. */
static Status read_below(Binder *binder, const Scope *scope, const AstExpr *name, Expr **out) {
    const Scope *below = scope->below;
    if (!below)
        return STATUS_OK;
    TRY(read_column(binder, below, name, out));
    if (!*out && !below->grouping)
        TRY(read_below(binder, below, name, out));
    return *out && scope->duplicates ? read_in_first_row(binder, scope->duplicates, out)
                                     : STATUS_OK;
}

Status read_name(const Clause *clause, const AstExpr *name, Expr **out) {
    Names parts = name->parts;
    *out = name->of ? NULL : lambda_find_variable(clause, parts.items[0]);
    if (*out)
        return read_fields(clause->binder, parts, 1, out);
    if (clause->alias_use == ALIAS_FIRST && !clause->enclosing && !name->of)
        TRY(read_alias(clause, parts, out));
    if (!*out)
        TRY(read_column(clause->binder, clause->scope, name, out));
    if (!*out && clause->sees_below)
        TRY(read_below(clause->binder, clause->scope, name, out));
    if (!*out && !name->of)
        TRY(read_alias(clause, parts, out));
    return STATUS_OK;
}

static Status fail_unresolved(const Clause *clause, Names parts) {
    Scope seen = clause->scope ? *clause->scope : (Scope){0};
    if (!clause->sees_below)
        seen.below = NULL;
    return error_unresolved(&seen, parts, clause->binder->err);
}

static Status bind_column(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    Names parts = ast->parts;
    TRY(read_name(clause, ast, out));
    if (*out)
        return STATUS_OK;
    if (ast->of) {
        TRY(read_outer_name(clause->outer, ast, out));
        return *out ? STATUS_OK : fail_foreign_column(binder, ast);
    }
    const char *name = parts.items[0];
    if (parts.count == 1 &&
        (name_equals(name, "current_date") || name_equals(name, "current_timestamp")))
        return expr_call(binder->expressions, name, (Exprs){0}, out, binder->err);
    TRY(read_outer_name(clause->outer, ast, out));
    if (*out)
        return STATUS_OK;
    if (parts.count == 1 && name_is_like(name, "current_user|session_user|user"))
        return expr_call(binder->expressions, "current_user", (Exprs){0}, out, binder->err);
    if (parts.count == 1 && name_equals(name, "default"))
        return error_set(binder->err, ERR_UNSUPPORTED_FEATURE, "DEFAULT is not supported yet");
    return fail_unresolved(clause, parts);
}

static Status bind_nth_column(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    if (!clause->scope || (uint64_t)ast->index >= clause->scope->visible_count)
        return error_set(binder->err, ERR_INVALID_TREE, "there is no column at position %lld",
                         (long long)ast->index);
    const PlanColumn *column = &clause->scope->columns.items[ast->index];
    return expr_column(binder->expressions, column->id, &column->field, out, binder->err);
}

/* ---- Stars ---- */

static Status add_qualified(Binder *binder, PlanColumns columns, Names qualifier, NamedExprs *out) {
    FOR_EACH (column, columns) {
        if (!column_is_qualified_by(column, qualifier))
            continue;
        NamedExpr named = {.name = column->field.name, .column = column};
        TRY(expr_column(binder->expressions, column->id, &column->field, &named.expr, binder->err));
        TRY(LIST_PUSH(binder->arena, *out, named, binder->err));
    }
    return STATUS_OK;
}

static Status expand_struct(const Clause *clause, const AstExpr *star, NamedExprs *out) {
    Binder *binder = clause->binder;
    Expr *base;
    TRY(read_name(clause, star, &base));
    if (!base)
        return error_at(star->position, binder->err, ERR_CANNOT_RESOLVE_STAR_EXPAND,
                        "%s.* cannot be resolved: no table or column has that name",
                        name_quoted(star->parts).text);
    if (base->type->kind != TYPE_STRUCT)
        return error_at(star->position, binder->err, ERR_CANNOT_RESOLVE_STAR_EXPAND,
                        "only a struct can be expanded with .*, but %s is %s",
                        name_quoted(star->parts).text, type_name(base->type).text);
    for (size_t i = 0; i < base->type->field_count; i++) {
        NamedExpr named = {.name = base->type->fields[i].name};
        TRY(expr_field_at(binder->expressions, base, i, &named.expr, binder->err));
        TRY(LIST_PUSH(binder->arena, *out, named, binder->err));
    }
    return STATUS_OK;
}

static Status expand_whole(const Clause *clause, const AstExpr *star, NamedExprs *out) {
    if (star->of && !star->parts.count)
        return find_columns_of(clause->binder, clause->scope, star, out);
    size_t before = out->count;
    if (clause->scope && star->parts.count)
        TRY(add_qualified(clause->binder, scope_hidden(clause->scope), star->parts, out));
    if (clause->scope)
        TRY(add_qualified(clause->binder, scope_visible(clause->scope), star->parts, out));
    return out->count == before && star->parts.count ? expand_struct(clause, star, out) : STATUS_OK;
}

Status expand_star(const Clause *clause, const AstExpr *star, NamedExprs *out) {
    size_t before = out->count;
    TRY(expand_whole(clause, star, out));
    if (star->name)
        TRY(keep_matching(clause->binder, star->name, before, out));
    return star->arguments.count ? leave_out_columns(clause->binder, star->arguments, before, out)
                                 : STATUS_OK;
}

const char *own_name(const AstExpr *ast) {
    if (ast->kind == AST_COLUMN)
        return ast->parts.items[ast->parts.count - 1];
    return ast->kind == AST_ALIAS || ast->kind == AST_FIELD ? ast->name : NULL;
}

/* ---- Any expression ---- */

/* Inside a DataFrame's expression, an alias shows in the default name. */
static Status print_with_alias(Binder *binder, const char *alias, Expr **expr) {
    const char *name;
    TRY(expr_short_name(binder->arena, *expr, &name, binder->err));
    TRY(arena_printf(binder->arena, &alias, binder->err, "%s AS %s", name, alias));
    return expr_rename(binder, alias, expr);
}

static Status bind_operand_of(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    TRY(bind_expr(clause, ast->arguments.items[0], out));
    if (ast->kind == AST_ALIAS && ast->parts.count)
        return error_set(binder->err, ERR_MULTI_ALIAS_WITHOUT_GENERATOR,
                         "only a generator takes names in parentheses");
    if (ast->kind == AST_ALIAS)
        return ast->position.line ? STATUS_OK : print_with_alias(binder, ast->name, out);
    if (ast->kind == AST_FIELD)
        return expr_field(binder->expressions, *out, ast->name, out, binder->err);
    if (ast->kind == AST_SUBSCRIPT) {
        Expr *index;
        TRY(bind_expr(clause, ast->arguments.items[1], &index));
        return expr_subscript(binder->expressions, *out, index, out, binder->err);
    }
    const Type *type;
    TRY(bind_type(binder->arena, ast->type, &type, binder->err));
    return expr_cast(binder->expressions, *out, type,
                     ast->kind == AST_CAST ? context_cast_mode(binder->expressions) : CAST_TRY, out,
                     binder->err);
}

static bool is_call_of(const AstExpr *ast, const char *name) {
    return ast->kind == AST_CALL && strcasecmp(ast->name, name) == 0;
}

static Status apply_label(Binder *binder, const AstExpr *ast, Expr **call) {
    const Expr *written = *call;
    while (written->written)
        written = written->written;
    SCOPED(bytes_release) Bytes list = {.budget = binder->arena->budget};
    for (size_t i = 0; i < written->arguments.count; i++) {
        TRY(bytes_append_text(&list, i ? ", " : "", binder->err));
        if (i < ast->arguments.count && ast->arguments.items[i]->kind == AST_NAMED_ARGUMENT)
            TRY(bytes_printf(&list, binder->err, "%s => ", ast->arguments.items[i]->name));
        TRY(expr_print(written->arguments.items[i], &list, binder->err));
    }
    const char *label;
    TRY(arena_printf(binder->arena, &label, binder->err, "%s(%s)", ast->label, bytes_text(&list)));
    return expr_rename(binder, label, call);
}

/* A labelled call takes named arguments by their position. */
static Status bind_labelled(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    AstExpr plain = *ast;
    plain.label = NULL;
    plain.arguments = (AstExprs){0};
    FOR_EACH (each, ast->arguments) {
        AstExpr *argument =
            (*each)->kind == AST_NAMED_ARGUMENT ? (*each)->arguments.items[0] : *each;
        TRY(LIST_PUSH(binder->arena, plain.arguments, argument, binder->err));
    }
    TRY(bind_expr(clause, &plain, out));
    return apply_label(binder, ast, out);
}

static Status bind_any_call(const Clause *clause, const Clause *inner, const AstExpr *ast,
                            Expr **out) {
    if (ast->label)
        return bind_labelled(clause, ast, out);
    TRY(bind_outer_aggregate(clause, ast, out));
    if (!*out)
        TRY(bind_self_comparison(clause, ast, out));
    return *out ? STATUS_OK : bind_call(inner, ast, out);
}

static Status bind_kind(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    Clause inner = *clause;
    if (is_call_of(ast, "not"))
        inner.negated = !inner.negated;
    else if (!is_call_of(ast, "and") && !is_call_of(ast, "or") && ast->kind != AST_IN_SUBQUERY)
        inner.in_condition = inner.negated = false;
    switch (ast->kind) {
    case AST_LITERAL:
        return bind_literal_value(binder, ast, out);
    case AST_PARAMETER:
        *out = ast->parameter->value;
        return STATUS_OK;
    case AST_COLUMN:
        return bind_column(clause, ast, out);
    case AST_NTH_COLUMN:
        return bind_nth_column(clause, ast, out);
    case AST_CALL:
        return bind_any_call(clause, &inner, ast, out);
    case AST_SUBQUERY:
    case AST_EXISTS:
    case AST_IN_SUBQUERY:
        return bind_subquery(&inner, ast, out);
    case AST_LAMBDA:
        return error_set(binder->err, ERR_INVALID_LAMBDA_FUNCTION_CALL__NON_HIGHER_ORDER_FUNCTION,
                         "a lambda can only be the function that a higher-order function takes");
    case AST_STAR:
        return error_set(binder->err, ERR_INVALID_USAGE_OF_STAR_OR_REGEX, "* cannot stand here");
    case AST_NAMED_ARGUMENT:
        return error_set(binder->err, ERR_NAMED_PARAMETERS_NOT_SUPPORTED,
                         "this function takes no named arguments, such as `%s`", ast->name);
    default:
        return bind_operand_of(&inner, ast, out);
    }
}

/* In `SELECT a + 1 AS a ... GROUP BY a + 1 HAVING a + 1 > 2`, the sum is the key, not the alias
 * plus one. So each part of HAVING is first tried as a key. */
static Expr *try_as_key(const Clause *clause, const AstExpr *ast) {
    Clause trial = clause_of(clause->binder, clause->scope);
    trial.refuses_subqueries = true;
    trial.lambda = clause->lambda;
    Expr *expr;
    if (bind_expr(&trial, ast, &expr) != STATUS_OK)
        return NULL;
    return grouping_find_key(clause->grouping, expr);
}

Status bind_expr(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    if (clause->alias_use == ALIAS_FIRST && !clause->enclosing && clause->select->aliases.count &&
        (*out = try_as_key(clause, ast)))
        return STATUS_OK;
    bool bound = binder_descend(binder) == STATUS_OK && bind_kind(clause, ast, out) == STATUS_OK;
    binder->depth--;
    if (!bound)
        return error_locate(binder->err, ast->position);
    binder->volatile_count += !(*out)->deterministic;
    return STATUS_OK;
}

Status bind_exprs(const Clause *clause, AstExprs asts, Exprs *out) {
    Binder *binder = clause->binder;
    FOR_EACH (ast, asts) {
        NamedExpr one;
        NamedExprs bound = {0};
        if ((*ast)->kind == AST_STAR) {
            TRY(expand_star(clause, *ast, &bound));
        } else {
            TRY(bind_expr(clause, *ast, &one.expr));
            bound = (NamedExprs){&one, 1, 0};
        }
        FOR_EACH (named, bound)
            TRY(LIST_PUSH(binder->arena, *out, named->expr, binder->err));
    }
    return STATUS_OK;
}

Status bind_predicate(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    Clause condition = *clause;
    condition.in_condition = true;
    TRY(bind_expr(&condition, ast, out));
    if ((*out)->type->kind != TYPE_BOOLEAN && (*out)->type->kind != TYPE_NULL)
        return error_at(ast->position, binder->err, clause->not_boolean,
                        "the condition %.*s is %s, not BOOLEAN", SLICE_ARGS(ast->text),
                        type_name((*out)->type).text);
    return coerce(binder->expressions, out, type_simple(TYPE_BOOLEAN), binder->err);
}

Status bind_constant(Binder *binder, const AstExpr *ast, Expr **out) {
    Clause clause = clause_of(binder, NULL);
    clause.outer = NULL;
    TRY(bind_expr(&clause, ast, out));
    if ((*out)->kind == EXPR_LITERAL)
        return STATUS_OK;
    /* What was not folded may be an error in waiting. */
    SCOPED(vector_release) Vector *value = NULL;
    TRY(expr_evaluate_constant(binder->arena->budget, *out, &value, binder->err));
    return error_at(ast->position, binder->err, ERR_NON_FOLDABLE_ARGUMENT,
                    "%.*s must be a constant that is not nested", SLICE_ARGS(ast->text));
}

Status bind_sort_key(const Clause *clause, const AstSortKey *ast, Expr *expr, SortKeys *out) {
    Binder *binder = clause->binder;
    if (check_orderable("ORDER BY", expr->type, binder->err) != STATUS_OK)
        return error_locate(binder->err, ast->expr->position);
    return LIST_PUSH(binder->arena, *out, ((SortKey){expr, ast->descending, ast->nulls_first}),
                     binder->err);
}
