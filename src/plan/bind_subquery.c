/* Subqueries in expressions. One that reads nothing of the query around it is run at once, and
 * gives way to a constant or a set. For the others, see bind_correlated.c. */
#include "plan/bind_correlated.h"

#include "expr/value_set.h"

/* What a value in a set costs, with its share of a hash table; and the share of memory for a set.
 */
enum { SET_VALUE_BYTES = 64, SET_BUDGET_SHARE = 4 };

static Status make_boolean(Binder *binder, Value value, Expr **out) {
    return expr_literal(binder->expressions, type_simple(TYPE_BOOLEAN), value, out, binder->err);
}

/* No rows when the statement is only described. */
static Status first_rows(Binder *binder, Plan *plan, Exprs outputs, uint64_t count, Batch *out) {
    if (binder->statement->describe_only)
        return STATUS_OK;
    TRY(node_wrap(binder->arena, NODE_LIMIT, &plan->root, binder->err));
    plan->root->limit = count;
    Operator *query;
    TRY(lower(binder->statement, plan->root, outputs, PURPOSE_RUN_EARLY, &query, binder->err));
    return operator_collect(query, out, binder->err);
}

/* ---- One value ---- */

static Status bind_scalar(Binder *binder, Plan *plan, Exprs outputs, Expr **out) {
    SCOPED(batch_release) Batch rows = {0};
    TRY(first_rows(binder, plan, outputs, 2, &rows));
    if (rows.row_count > 1)
        return fail_too_many_rows(binder->err);
    TRY(rows.row_count ? value_as_expr(binder->expressions, rows.columns[0], 0, out, binder->err)
                       : expr_literal(binder->expressions, outputs.items[0]->type, VALUE_NULL, out,
                                      binder->err));
    return expr_rename(binder, "scalarsubquery()", out);
}

static Status bind_exists(Binder *binder, Plan *plan, Expr **out) {
    SCOPED(batch_release) Batch rows = {0};
    TRY(first_rows(binder, plan, (Exprs){0}, 1, &rows));
    TRY(make_boolean(binder, value_integer(rows.row_count > 0), out));
    return expr_rename(binder, "exists()", out);
}

/* ---- IN ---- */

/* Several columns are compared as one struct, in which a NULL field is unknown. */
static Status pack_row(Binder *binder, Exprs parts, Expr **out) {
    *out = parts.items[0];
    if (parts.count == 1)
        return STATUS_OK;
    Fields fields = {0};
    const Type *type;
    FOR_EACH (part, parts)
        TRY(LIST_PUSH(binder->arena, fields,
                      ((Field){.name = "column", .type = (*part)->type, .nullable = true}),
                      binder->err));
    TRY(type_struct(binder->arena, fields.items, fields.count, &type, binder->err));
    return expr_struct(binder->expressions, type, parts, NULL, out, binder->err);
}

/* Makes the subquery read its own stored rows, and `outputs` their columns. */
static Status store_rows(Binder *binder, Subquery *subquery, Exprs *outputs) {
    PlanNode *stored = NULL;
    TRY(node_wrap(binder->arena, NODE_SHARED, &stored, binder->err));
    TRY(ARENA_NEW(binder->arena, stored->shared, binder->err));
    *stored->shared =
        (SharedQuery){.name = "a subquery", .root = subquery->root, .outputs = *outputs};
    subquery->root = stored;
    *outputs = (Exprs){0};
    FOR_EACH (output, stored->shared->outputs) {
        Expr *column;
        TRY(column_for(binder->statement, *output, &column, binder->err));
        TRY(LIST_PUSH(binder->arena, stored->columns,
                      ((LayoutColumn){column->column, column->type}), binder->err));
        TRY(LIST_PUSH(binder->arena, *outputs, column, binder->err));
    }
    return shared_query_run(binder->statement, stored->shared, binder->err);
}

static Status in_set(Binder *binder, PlanNode *rows, Exprs values, Exprs outputs, Expr **out) {
    Expr *value, *row;
    Operator *query;
    ValueSet *set;
    SCOPED(puller_destroy) Puller *puller = NULL;
    TRY(pack_row(binder, values, &value));
    TRY(pack_row(binder, outputs, &row));
    Exprs wanted = {0};
    TRY(LIST_PUSH(binder->arena, wanted, row, binder->err));
    TRY(lower(binder->statement, rows, wanted, PURPOSE_RUN_EARLY, &query, binder->err));
    TRY(value_set_create(binder->arena, value->type, &set, binder->err));
    TRY(puller_create(query, &puller, binder->err));
    while (true) {
        SCOPED(batch_release) Batch batch = {0};
        TRY(puller_next(puller, &batch, binder->err));
        if (!batch.row_count)
            break;
        TRY(value_set_add(set, batch.columns[0], batch.selection, binder->err));
    }
    TRY(value_set_finish(set, binder->err));
    return expr_in_set(binder->expressions, value, set, out, binder->err);
}

/* With one column, what is unknown can be told apart from the join, which then has a key. */
static Status not_in_join(const Clause *clause, Subquery *subquery, Exprs values, Exprs outputs,
                          Expr **out) {
    Binder *binder = clause->binder;
    Plan nulls = {.root = subquery->root};
    Expr *is_null, *has_null;
    TRY(expr_call(binder->expressions, "isnull", outputs, &is_null, binder->err));
    TRY(apply_filter(binder, is_null, &nulls.root));
    TRY(bind_exists(binder, &nulls, &has_null));
    Clause positive = *clause;
    positive.negated = false;
    TRY(correlate_in(&positive, subquery, values, outputs, out));
    TRY(expr_call(binder->expressions, "isnull", values, &is_null, binder->err));
    return expr_or(binder->expressions, EXPRS(has_null, is_null, *out), out, binder->err);
}

/* Spark gives FALSE for an IN, or a NOT IN, that is unknown. A condition cannot tell. */
static Status settle_unknown(const Clause *clause, Expr **in) {
    Binder *binder = clause->binder;
    Expr *fallback;
    if (clause->in_condition)
        return STATUS_OK;
    TRY(make_boolean(binder, value_integer(clause->negated), &fallback));
    return expr_call(binder->expressions, "coalesce", EXPRS(*in, fallback), in, binder->err);
}

/* Rows that are too many for a set are joined, which can spill. */
static Status run_in(const Clause *clause, Subquery *subquery, Exprs values, Exprs outputs,
                     Expr **out) {
    Binder *binder = clause->binder;
    if (binder->statement->describe_only) {
        TRY(make_boolean(binder, VALUE_NULL, out));
        return settle_unknown(clause, out);
    }
    TRY(store_rows(binder, subquery, &outputs));
    uint64_t count = stored_rows_count(subquery->root->shared->rows);
    if (!count)
        return make_boolean(binder, value_integer(false), out);
    size_t most = budget_limit_bytes(binder->arena->budget) / SET_BUDGET_SHARE / SET_VALUE_BYTES;
    if (count * values.count > most && !clause->negated)
        return correlate_in(clause, subquery, values, outputs, out);
    if (count > most && values.count == 1)
        return not_in_join(clause, subquery, values, outputs, out);
    TRY(in_set(binder, subquery->root, values, outputs, out));
    return settle_unknown(clause, out);
}

static Status match_types(Binder *binder, Exprs values, Exprs outputs) {
    if (values.count != outputs.count)
        return error_set(binder->err, ERR_DATATYPE_MISMATCH__IN_SUBQUERY_LENGTH_MISMATCH,
                         "the left of IN has %zu columns, but the subquery has %zu", values.count,
                         outputs.count);
    for (size_t i = 0; i < values.count; i++) {
        const Type *left = values.items[i]->type, *right = outputs.items[i]->type, *common;
        TRY(comparable_type(binder->expressions, left, right, &common, binder->err));
        if (!common)
            return error_set(binder->err, ERR_DATATYPE_MISMATCH__IN_SUBQUERY_DATA_TYPE_MISMATCH,
                             "IN cannot compare %s with the subquery's %s", type_name(left).text,
                             type_name(right).text);
        TRY(check_orderable("IN", common, binder->err));
        TRY(coerce(binder->expressions, &values.items[i], common, binder->err));
        TRY(coerce(binder->expressions, &outputs.items[i], common, binder->err));
    }
    return STATUS_OK;
}

static Status bind_in(const Clause *clause, const AstExpr *ast, Subquery *subquery, Exprs outputs,
                      Expr **out) {
    Binder *binder = clause->binder;
    Clause operand = *clause;
    operand.in_condition = operand.negated = false;
    Exprs values = {0};
    TRY(bind_exprs(&operand, ast->arguments, &values));
    const char *name = "struct()";
    if (values.count == 1)
        TRY(expr_short_name(binder->arena, values.items[0], &name, binder->err));
    TRY(arena_printf(binder->arena, &name, binder->err, "(%s IN (listquery()))", name));
    TRY(match_types(binder, values, outputs));
    if (subquery->parameters.count)
        TRY(correlate_in(clause, subquery, values, outputs, out));
    else
        TRY(run_in(clause, subquery, values, outputs, out));
    return expr_rename(binder, name, out);
}

Status bind_subquery(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    if (clause->refuses_subqueries)
        return error_set(binder->err, ERR_UNSUPPORTED_FEATURE, "a subquery cannot stand here");
    Subquery *subquery;
    Plan plan;
    Exprs outputs;
    TRY(bind_inner_query(clause, ast->query, &subquery, &plan));
    TRY(plan_outputs(binder->statement, &plan, &outputs, binder->err));
    if (ast->kind == AST_IN_SUBQUERY)
        return bind_in(clause, ast, subquery, outputs, out);
    if (ast->kind == AST_EXISTS)
        return subquery->parameters.count ? correlate_exists(clause, subquery, out)
                                          : bind_exists(binder, &plan, out);
    if (outputs.count != 1)
        return error_set(
            binder->err,
            ERR_INVALID_SUBQUERY_EXPRESSION__SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN,
            "a scalar subquery must give one column, but this gives %zu", outputs.count);
    return subquery->parameters.count ? correlate_scalar(clause, subquery, outputs.items[0], out)
                                      : bind_scalar(binder, &plan, outputs, out);
}
