/* Subqueries in expressions. One that reads nothing of the query around it is run at once, and
 * gives way to a constant or a set. For the others, see bind_correlated.c. */
#include "plan/bind_correlated.h"

#include "expr/evaluate.h"
#include "expr/value_set.h"

/* Each column doubles the sets that NOT IN needs. With more, it becomes a join. */
enum { MOST_NOT_IN_COLUMNS = 6 };

static Status make_boolean(Binder *binder, Value value, Expr **out) {
    return expr_literal(binder->expressions, type_simple(TYPE_BOOLEAN), value, out, binder->err);
}

static Status start_query(Binder *binder, const Plan *plan, Exprs outputs, Operator **out) {
    return lower(binder->statement, plan->root, outputs, PURPOSE_RUN_EARLY, out, binder->err);
}

/* No rows when the statement is only described. */
static Status first_rows(Binder *binder, Plan *plan, Exprs outputs, uint64_t count, Batch *out) {
    if (binder->statement->describe_only)
        return STATUS_OK;
    TRY(node_wrap(binder->arena, NODE_LIMIT, &plan->root, binder->err));
    plan->root->limit = count;
    Operator *query;
    TRY(start_query(binder, plan, outputs, &query));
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

/* ---- IN, with one column ---- */

static Status in_column(Binder *binder, Operator *query, Expr *value, Expr **out) {
    ValueSet *set;
    SCOPED(puller_destroy) Puller *puller = NULL;
    TRY(value_set_create(binder->arena, value->type, &set, binder->err));
    TRY(puller_create(query, &puller, binder->err));
    for (bool empty = true;; empty = false) {
        SCOPED(batch_release) Batch batch = {0};
        TRY(puller_next(puller, &batch, binder->err));
        if (!batch.row_count && empty)
            return make_boolean(binder, value_integer(false), out);
        if (!batch.row_count)
            break;
        TRY(value_set_add(set, batch.columns[0], batch.selection, binder->err));
    }
    TRY(value_set_finish(set, binder->err));
    return expr_in_set(binder->expressions, value, set, out, binder->err);
}

/* ---- IN, with several columns ----
 *
 * IN holds if some row equals the values in every column. NOT IN holds if no row equals them in
 * every column where neither side is NULL. Columns are the bits of a mask. */

typedef struct RowMatch {
    Binder *binder;
    Exprs values;
    Layout layout;
    Batch rows;
} RowMatch;

static bool in_mask(uint64_t mask, size_t column) {
    return column < MOST_NOT_IN_COLUMNS && (mask >> column & 1);
}

/* The values outside `skipped` as a struct, and the same columns of the subquery as another. */
static Status pack_columns(RowMatch *match, uint64_t skipped, Expr **value, Expr **row) {
    Binder *binder = match->binder;
    Fields fields = {0};
    Exprs values = {0}, columns = {0};
    for (size_t i = 0; i < match->values.count; i++) {
        if (in_mask(skipped, i))
            continue;
        Field field = {"column", match->values.items[i]->type, true, NULL};
        TRY(expr_column(binder->expressions, match->layout.items[i].id, &field, row, binder->err));
        TRY(LIST_PUSH(binder->arena, fields, field, binder->err));
        TRY(LIST_PUSH(binder->arena, values, match->values.items[i], binder->err));
        TRY(LIST_PUSH(binder->arena, columns, *row, binder->err));
    }
    const Type *type;
    TRY(type_struct(binder->arena, fields.items, fields.count, &type, binder->err));
    TRY(expr_struct(binder->expressions, type, values, NULL, value, binder->err));
    return expr_struct(binder->expressions, type, columns, NULL, row, binder->err);
}

/* Whether the values equal one of `rows`, apart from the `skipped` columns. */
static Status match_rows(RowMatch *match, Selection rows, uint64_t skipped, Expr **out) {
    Binder *binder = match->binder;
    Expr *value, *row;
    TRY(pack_columns(match, skipped, &value, &row));
    if (!value->type->field_count || !rows.count)
        return make_boolean(binder, value_integer(rows.count > 0), out);
    SCOPED(evaluator_destroy) Evaluator *evaluator = NULL;
    SCOPED(vector_release) Vector *packed = NULL;
    ValueSet *set;
    TRY(evaluator_create(binder->arena->budget, row, &match->layout, &evaluator, binder->err));
    TRY(evaluator_run(evaluator, &match->rows, rows, &packed, binder->err));
    TRY(value_set_create(binder->arena, value->type, &set, binder->err));
    TRY(value_set_add(set, packed, rows, binder->err));
    TRY(value_set_finish(set, binder->err));
    return expr_in_set(binder->expressions, value, set, out, binder->err);
}

/* The rows that are NULL in just the columns of `mask`. */
static Selection rows_with_nulls(const RowMatch *match, uint64_t mask, uint32_t *storage) {
    Selection rows = {storage, 0};
    for (uint32_t row = 0; row < match->rows.row_count; row++) {
        bool fits = true;
        for (size_t i = 0; fits && i < match->values.count; i++)
            fits = vector_is_null(match->rows.columns[i], row) == in_mask(mask, i);
        if (fits)
            storage[rows.count++] = row;
    }
    return rows;
}

/* Appends a term for each way in which NULLs may hide a match with `rows`. */
static Status add_unknown_terms(RowMatch *match, Selection rows, uint64_t row_nulls, Exprs *out) {
    Binder *binder = match->binder;
    for (uint64_t nulls = !row_nulls; !(nulls >> match->values.count); nulls++) {
        Exprs terms = {0};
        Expr *term;
        bool possible = !(nulls & row_nulls);
        for (size_t i = 0; possible && i < match->values.count; i++) {
            if (!in_mask(nulls, i))
                continue;
            possible = match->values.items[i]->nullable;
            TRY(expr_call(binder->expressions, "isnull", EXPRS(match->values.items[i]), &term,
                          binder->err));
            TRY(LIST_PUSH(binder->arena, terms, term, binder->err));
        }
        if (!possible)
            continue;
        TRY(match_rows(match, rows, nulls | row_nulls, &term));
        TRY(LIST_PUSH(binder->arena, terms, term, binder->err));
        TRY(expr_and(binder->expressions, terms, &term, binder->err));
        TRY(LIST_PUSH(binder->arena, *out, term, binder->err));
    }
    return STATUS_OK;
}

static void release_match(RowMatch *match) {
    batch_release(&match->rows);
}

static Status in_rows(const Clause *clause, Operator *query, Exprs values, Expr **out) {
    Binder *binder = clause->binder;
    SCOPED(release_match) RowMatch match = {binder, values, query->layout, {0}};
    SCOPED(memory_free) uint32_t *storage = NULL;
    TRY(operator_collect(query, &match.rows, binder->err));
    TRY(MEMORY_ARRAY(binder->arena->budget, storage, match.rows.row_count, binder->err));
    TRY(match_rows(&match, rows_with_nulls(&match, 0, storage), 0, out));
    if (!clause->negated)
        return STATUS_OK;
    Exprs terms = {0};
    TRY(LIST_PUSH(binder->arena, terms, *out, binder->err));
    for (uint64_t nulls = 0; !(nulls >> values.count); nulls++) {
        Selection rows = rows_with_nulls(&match, nulls, storage);
        if (rows.count)
            TRY(add_unknown_terms(&match, rows, nulls, &terms));
    }
    return expr_or(binder->expressions, terms, out, binder->err);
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

static Status bind_in(const Clause *clause, const AstExpr *ast, Subquery *subquery,
                      const Plan *plan, Exprs outputs, Expr **out) {
    Binder *binder = clause->binder;
    Clause operand = *clause;
    operand.in_condition = operand.negated = false;
    Exprs values = {0};
    TRY(bind_exprs(&operand, ast->arguments, &values));
    const char *name;
    TRY(arena_printf(binder->arena, &name, binder->err, "(%s IN (listquery()))",
                     values.count == 1 ? expr_text(binder->arena->budget, values.items[0]).text
                                       : "struct()"));
    TRY(match_types(binder, values, outputs));
    if (subquery->parameters.count || (clause->negated && values.count > MOST_NOT_IN_COLUMNS)) {
        TRY(correlate_in(clause, subquery, values, outputs, out));
        return expr_rename(binder, name, out);
    }
    if (binder->statement->describe_only) {
        TRY(make_boolean(binder, VALUE_NULL, out));
    } else {
        Operator *query;
        TRY(start_query(binder, plan, outputs, &query));
        TRY(values.count == 1 ? in_column(binder, query, values.items[0], out)
                              : in_rows(clause, query, values, out));
    }
    TRY(settle_unknown(clause, out));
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
        return bind_in(clause, ast, subquery, &plan, outputs, out);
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
