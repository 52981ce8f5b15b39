/* Names from the query around a subquery become its parameters, and the subquery becomes calls (see
 * subquery.h). IN is a kind of EXISTS, and every scalar subquery is an aggregate. */
#include "plan/bind_correlated.h"

#include "plan/explain.h"

Status bind_inner_query(const Clause *clause, const AstRelation *ast, Subquery **subquery,
                        Plan *out) {
    Binder *binder = clause->binder;
    const Clause *outer = binder->outer;
    Clause holder = *clause;
    TRY(ARENA_NEW(binder->arena, holder.subquery, binder->err));
    binder->outer = &holder;
    StatusCode status = bind_relation(binder, ast, out);
    binder->outer = outer;
    TRY(status);
    *subquery = holder.subquery;
    holder.subquery->root = out->root;
    return STATUS_OK;
}

Status bind_lateral(Binder *binder, const AstRelation *ast, const Scope *left, PlanNode *join,
                    Plan *out) {
    Clause clause = clause_of(binder, left);
    Subquery *subquery;
    if (join->join != JOIN_INNER && join->join != JOIN_LEFT)
        return error_set(binder->err, ERR_INVALID_LATERAL_JOIN_TYPE,
                         "a join with LATERAL must be INNER, CROSS or LEFT OUTER");
    TRY(bind_inner_query(&clause, ast, &subquery, out));
    if (subquery->parameters.count)
        join->lateral = subquery;
    join->expressions = subquery->arguments;
    return STATUS_OK;
}

/* ---- Parameters ---- */

static Status pass_inwards(const Clause *outer, Expr **value) {
    Binder *binder = outer->binder;
    binder->outer_reads++;
    return subquery_add_parameter(binder->statement, outer->subquery, *value, value, binder->err);
}

Status read_outer_name(const Clause *outer, const AstExpr *name, Expr **out) {
    *out = NULL;
    if (!outer)
        return STATUS_OK;
    TRY(read_name(outer, name, out));
    if (!*out)
        TRY(read_outer_name(outer->outer, name, out));
    return *out ? pass_inwards(outer, out) : STATUS_OK;
}

typedef struct NameCounts {
    size_t own, other;
} NameCounts;

static Status count_names(const Clause *clause, AstExprs asts, NameCounts *counts) {
    FOR_EACH (item, asts) {
        const AstExpr *ast = *item;
        Expr *own = NULL;
        if (ast->kind == AST_COLUMN)
            TRY(read_name(clause, ast, &own));
        counts->own += own || ast->kind == AST_STAR || ast->kind == AST_SUBQUERY;
        counts->other += !own && ast->kind == AST_COLUMN;
        TRY(count_names(clause, ast->arguments, counts));
    }
    return STATUS_OK;
}

Status bind_outer_aggregate(const Clause *clause, const AstExpr *ast, Expr **out) {
    const Clause *outer = clause->outer;
    *out = NULL;
    if (!outer || !outer->grouping || outer->item || ast->window || !aggregate_exists(ast->name))
        return STATUS_OK;
    Clause columns =
        clause_of(clause->binder, clause->sees_below ? clause->scope->below : clause->scope);
    NameCounts counts = {0};
    TRY(count_names(&columns, ast->arguments, &counts));
    if (counts.own || !counts.other)
        return STATUS_OK;
    Binder *binder = clause->binder;
    binder->outer = outer->outer;
    StatusCode status = bind_call(outer, ast, out);
    binder->outer = outer;
    TRY(status);
    return pass_inwards(outer, out);
}

/* ---- Calls ---- */

static Status add_call(const Clause *clause, Subquery *subquery, const Type *type, Expr **out) {
    Binder *binder = clause->binder;
    if (clause->lambda)
        return error_set(binder->err,
                         ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__HIGHER_ORDER_FUNCTION,
                         "a correlated subquery cannot stand in a lambda");
    return subquery_add_call(binder->statement, subquery, type, out, binder->err);
}

Status correlate_exists(const Clause *clause, Subquery *subquery, Expr **out) {
    const PlanNode *root = subquery->root;
    if (root->kind == NODE_LIMIT && root->limit && !root->offset)
        subquery->root = node_input(root);
    subquery->tests_existence = true;
    TRY(add_call(clause, subquery, type_simple(TYPE_BOOLEAN), out));
    return expr_name_as_call(clause->binder, "exists", subquery->arguments, out);
}

/* As in Spark, a comparison that is unknown counts as a match under NOT, and else as none. */
Status correlate_in(const Clause *clause, Subquery *subquery, Exprs values, Exprs outputs,
                    Expr **out) {
    Binder *binder = clause->binder;
    const ExprContext *context = binder->expressions;
    Expr *yes;
    TRY(expr_and(context, (Exprs){0}, &yes, binder->err));
    TRY(node_wrap(binder->arena, NODE_FILTER, &subquery->root, binder->err));
    for (size_t i = 0; i < values.count; i++) {
        Expr *term;
        TRY(subquery_add_parameter(binder->statement, subquery, values.items[i], &term,
                                   binder->err));
        TRY(expr_compare(context, COMPARE_EQUAL, term, outputs.items[i], &term, binder->err));
        if (clause->negated && term->nullable)
            TRY(expr_call(context, "coalesce", EXPRS(term, yes), &term, binder->err));
        TRY(LIST_PUSH(binder->arena, subquery->root->terms, term, binder->err));
    }
    return correlate_exists(clause, subquery, out);
}

Status fail_too_many_rows(Error *err) {
    return error_set(err, ERR_SCALAR_SUBQUERY_TOO_MANY_ROWS,
                     "a subquery used as an expression gave more than one row");
}

static StatusCode check_single_row(Call *call, Vector **out) {
    const Vector *counts = call->arguments[1];
    FOR_EACH_ROW (row, call->rows)
        if (!vector_is_null(counts, row) && VECTOR_AT(counts, int64_t, row) > 1)
            return fail_too_many_rows(call->err);
    *out = vector_retain(call->arguments[0]);
    return STATUS_OK;
}

/* Makes the subquery an aggregate, whose value is checked only in the rows that ask for it. */
static Status demand_single_row(Binder *binder, Subquery *subquery, Expr **value) {
    static const Function SINGLE_ROW = {.name = "single_row",
                                        .signature = "any long -> same",
                                        .vector = check_single_row,
                                        .flags = FUNCTION_CAN_FAIL | FUNCTION_SEES_NULL};
    Expr *first, *count;
    TRY(node_wrap(binder->arena, NODE_AGGREGATE, &subquery->root, binder->err));
    TRY(node_add_call(binder->statement, subquery->root, "first", EXPRS(*value), &first,
                      binder->err));
    TRY(node_add_call(binder->statement, subquery->root, "count", (Exprs){0}, &count, binder->err));
    return function_call(binder->expressions, &SINGLE_ROW, EXPRS(first, count), value, binder->err);
}

static StatusCode replace_defined(void *state, Expr *expr, Expr **replacement, Error *err) {
    (void)err;
    const PlanNode *projection = state;
    size_t position;
    if (expr->kind == EXPR_COLUMN && layout_find(&projection->columns, expr->column, &position))
        *replacement = projection->expressions.items[position];
    return STATUS_OK;
}

/* Restates the value in the calls of the aggregate that is the subquery's root. */
static Status call_aggregate(const Clause *clause, Subquery *subquery, Expr **value) {
    Binder *binder = clause->binder;
    PlanNode results = {.columns = subquery->root->columns};
    FOR_EACH (call, subquery->root->calls) {
        Expr *result;
        TRY(add_call(clause, subquery, call->type, &result));
        TRY(default_to_empty_group(binder->expressions, call, &result, binder->err));
        TRY(LIST_PUSH(binder->arena, results.expressions, result, binder->err));
    }
    return expr_rewrite(binder->arena, *value, replace_defined, &results, value, binder->err);
}

static bool gives_one_row(const PlanNode *node) {
    while (node->kind == NODE_PROJECT)
        node = node_input(node);
    if (node->kind == NODE_VALUES)
        return node->row_count == 1 && !node->columns.count;
    return node->kind == NODE_AGGREGATE && !node->expressions.count;
}

Status correlate_scalar(const Clause *clause, Subquery *subquery, Expr *output, Expr **out) {
    Binder *binder = clause->binder;
    *out = output;
    if (!gives_one_row(subquery->root))
        TRY(demand_single_row(binder, subquery, out));
    for (; subquery->root->kind == NODE_PROJECT; subquery->root = node_input(subquery->root))
        TRY(expr_rewrite(binder->arena, *out, replace_defined, subquery->root, out, binder->err));
    if (subquery->root->kind == NODE_AGGREGATE)
        TRY(call_aggregate(clause, subquery, out));
    TRY(subquery_substitute(binder->arena, subquery, subquery->arguments, out, binder->err));
    TRY(expr_name_as_call(binder, "scalarsubquery", subquery->arguments, out));
    (*out)->nullable = true;
    return STATUS_OK;
}
