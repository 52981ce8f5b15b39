/* PIVOT, which is an aggregate with a filter for each value, and UNPIVOT, which is a generator. */
#include "plan/grouping.h"

#include "expr/evaluate.h"
#include "plan/bind_frame.h"
#include "plan/subquery.h"

enum { LIMIT_PIVOT_VALUES = 10000 };

/* The columns of the plan that none of `reads` is. */
static Status list_unread(Binder *binder, const Plan *plan, ColumnIds reads, PlanColumns *out) {
    SCOPED(memory_free) bool *is_read = NULL;
    TRY(MEMORY_ZEROED(binder->arena->budget, is_read, (size_t)binder->statement->last_column + 1,
                      binder->err));
    FOR_EACH (id, reads)
        is_read[*id] = true;
    FOR_EACH (column, plan->columns)
        if (!is_read[column->id])
            TRY(LIST_PUSH(binder->arena, *out, *column, binder->err));
    return STATUS_OK;
}

/* Adds the items as columns, which the plan's own names do not include. */
static Status compute_items(Binder *binder, AstExprs items, Plan *plan, PlanColumns *out) {
    Plan computed = *plan;
    TRY(apply_select(binder, &(AstRelation){.kind = AST_PROJECT, .select.items = items}, NULL,
                     &computed));
    if (computed.scope->grouping)
        return error_set(binder->err, ERR_GROUP_BY_AGGREGATE, "an aggregate cannot stand here");
    plan->root = computed.root;
    *out = computed.columns;
    return STATUS_OK;
}

/* ---- PIVOT ---- */

typedef struct Pivot {
    Binder *binder;
    const AstRelation *ast;
    Clause clause;
    Expr *column; /* a struct, if there are several */
    NamedExprs cells;
} Pivot;

static Status bind_pivot_column(Pivot *pivot) {
    AstExprs columns = pivot->ast->pivot.columns;
    AstExpr all = {.kind = AST_CALL, .name = "struct", .arguments = columns};
    TRY(bind_expr(&pivot->clause, columns.count == 1 ? columns.items[0] : &all, &pivot->column));
    if (!type_is_orderable(pivot->column->type))
        return error_set(pivot->binder->err, ERR_INCOMPARABLE_PIVOT_COLUMN,
                         "PIVOT cannot compare values of %s", type_name(pivot->column->type).text);
    return STATUS_OK;
}

static Status name_value(Binder *binder, const AstExpr *ast, Expr *value, const char **out) {
    *out = ast->name;
    if (ast->kind == AST_ALIAS)
        return STATUS_OK;
    SCOPED(vector_release) Vector *text = NULL;
    TRY(coerce(binder->expressions, &value, type_simple(TYPE_STRING), binder->err));
    TRY(expr_evaluate_constant(binder->arena->budget, value, &text, binder->err));
    return arena_text(binder->arena,
                      vector_is_null(text, 0) ? SLICE("null") : vector_string(text, 0), out,
                      binder->err);
}

static Status bind_value(Pivot *pivot, const AstExpr *ast, const char **name, Expr **condition) {
    Binder *binder = pivot->binder;
    Expr *value;
    TRY(bind_expr(&pivot->clause, ast, &value));
    if (!value->constant)
        return error_at(ast->position, binder->err, ERR_NON_LITERAL_PIVOT_VALUES,
                        "the PIVOT value %.*s is not a constant", SLICE_ARGS(ast->text));
    TRY(name_value(binder, ast, value, name));
    if (expr_cast(binder->expressions, value, pivot->column->type, CAST_ANSI, &value,
                  binder->err) != STATUS_OK)
        return !error_is_from_data(binder->err)
                   ? STATUS_FAILED
                   : error_at(ast->position, binder->err, ERR_PIVOT_VALUE_DATA_TYPE_MISMATCH,
                              "the PIVOT value %.*s does not fit %s", SLICE_ARGS(ast->text),
                              type_name(pivot->column->type).text);
    return expr_compare(binder->expressions, COMPARE_NULL_SAFE_EQUAL, pivot->column, value,
                        condition, binder->err);
}

static Status name_cell(const Pivot *pivot, const AstExpr *ast, const char *value,
                        const char **out) {
    Binder *binder = pivot->binder;
    const char *suffix = ast->name;
    *out = value;
    if (pivot->ast->pivot.aggregates.count == 1)
        return STATUS_OK;
    if (ast->kind != AST_ALIAS) {
        Clause plain = pivot->clause;
        Expr *expr;
        TRY(grouping_create(binder, &plain.grouping));
        TRY(bind_expr(&plain, ast, &expr));
        TRY(expr_short_name(binder->arena, expr, &suffix, binder->err));
    }
    return arena_printf(binder->arena, out, binder->err, "%s_%s", value, suffix);
}

/* Where all the aggregates give numbers or booleans, Spark gives NULL for a value without rows,
 * even as a count. */
static Status blank_missing(Pivot *pivot, Grouping *grouping, Expr *condition, size_t first) {
    Binder *binder = pivot->binder;
    for (size_t i = first; i < pivot->cells.count; i++) {
        const Type *type = pivot->cells.items[i].expr->type;
        if (!type_is_numeric(type) && type->kind != TYPE_BOOLEAN)
            return STATUS_OK;
    }
    AggregateCall any = {0};
    Expr *present;
    TRY(aggregate_bind(binder->expressions, "bool_or", EXPRS(condition), &any, binder->err));
    TRY(grouping_add_call(grouping, &any, &present));
    for (NamedExpr *cell = pivot->cells.items + first;
         cell < pivot->cells.items + pivot->cells.count; cell++)
        TRY(expr_case(binder->expressions, EXPRS(present, cell->expr), &cell->expr, binder->err));
    return STATUS_OK;
}

static Status bind_cells(Pivot *pivot, Grouping *grouping, const AstExpr *value) {
    Clause clause = pivot->clause;
    const char *name;
    size_t first = pivot->cells.count;
    clause.grouping = grouping;
    TRY(bind_value(pivot, value, &name, &clause.aggregate_filter));
    FOR_EACH (ast, pivot->ast->pivot.aggregates) {
        NamedExpr cell = {0};
        TRY(bind_expr(&clause, *ast, &cell.expr));
        TRY(grouping_restate(grouping, &cell.expr));
        TRY(name_cell(pivot, *ast, name, &cell.name));
        TRY(LIST_PUSH(pivot->binder->arena, pivot->cells, cell, pivot->binder->err));
    }
    return blank_missing(pivot, grouping, clause.aggregate_filter, first);
}

static Status query_values(Binder *binder, const AstRelation *ast, Batch *out) {
    AstRelation values = {
        .kind = AST_PROJECT, .input = ast->input, .select.items = ast->pivot.columns};
    Plan plan;
    Exprs outputs;
    Operator *rows;
    TRY(bind_relation(binder, &values, &plan));
    TRY(apply_distinct(binder, &plan));
    TRY(plan_outputs(binder->statement, &plan, &outputs, binder->err));
    TRY(node_wrap(binder->arena, NODE_SORT, &plan.root, binder->err));
    plan.root->limit = UINT64_MAX;
    TRY(LIST_PUSH(binder->arena, plan.root->order,
                  ((SortKey){.expr = outputs.items[0], .nulls_first = true}), binder->err));
    TRY(apply_limit(binder, LIMIT_PIVOT_VALUES + 1, &plan.root));
    TRY(lower(binder->statement, plan.root, outputs, PURPOSE_RUN_EARLY, &rows, binder->err));
    TRY(operator_collect(rows, out, binder->err));
    if (out->row_count > LIMIT_PIVOT_VALUES)
        return error_set(binder->err, ERR_LIMIT_EXCEEDED,
                         "the pivot's column has more than %d values", LIMIT_PIVOT_VALUES);
    return STATUS_OK;
}

static Status push_value(const ExprContext *context, const Vector *values, uint32_t row,
                         AstExprs *out, Error *err) {
    AstParameter *parameter;
    AstExpr *ast;
    TRY(ARENA_NEW(context->arena, parameter, err));
    TRY(ARENA_NEW(context->arena, ast, err));
    *ast = (AstExpr){.kind = AST_PARAMETER, .text = SLICE("?"), .parameter = parameter};
    TRY(value_as_expr(context, values, row, &parameter->value, err));
    return LIST_PUSH(context->arena, *out, ast, err);
}

/* They decide the columns, so they are found even when the query is only described. */
static Status find_values(Binder *binder, const AstRelation *ast, const AstExprs **out) {
    *out = ast->pivot.values.count ? &ast->pivot.values : frame_recall(binder, ast);
    if (*out)
        return STATUS_OK;
    SCOPED(batch_release) Batch rows = {0};
    bool describe_only = binder->statement->describe_only;
    binder->statement->describe_only = false;
    StatusCode status = query_values(binder, ast, &rows);
    binder->statement->describe_only = describe_only;
    TRY(status);
    ExprContext kept = *binder->expressions;
    kept.arena = frame_arena(binder);
    AstExprs *values;
    TRY(ARENA_NEW(kept.arena, values, binder->err));
    SCOPED(vector_release) Vector *column = NULL;
    if (rows.row_count) {
        const Type *type;
        TRY(type_copy(kept.arena, rows.columns[0]->type, &type, binder->err));
        TRY(vector_retype(kept.arena->budget, rows.columns[0], type, &column, binder->err));
    }
    for (uint32_t row = 0; row < rows.row_count; row++)
        TRY(push_value(&kept, column, row, values, binder->err));
    *out = values;
    return frame_remember(binder, ast, values);
}

static Status list_implied_keys(const Pivot *pivot, const Plan *plan, Grouping *grouping,
                                PlanColumns *out) {
    Binder *binder = pivot->binder;
    ColumnIds reads = {0};
    TRY(expr_columns(binder->arena, pivot->column, &reads, binder->err));
    FOR_EACH_EXPRESSION (expr, grouping->node)
        TRY(expr_columns(binder->arena, *expr, &reads, binder->err));
    return list_unread(binder, plan, reads, out);
}

Status bind_pivot(Binder *binder, const AstRelation *ast, Plan *plan) {
    Pivot pivot = {.binder = binder, .ast = ast, .clause = clause_of(binder, plan->scope)};
    PlanColumns columns = {0};
    Grouping *grouping;
    const AstExprs *values;
    if (ast->pivot.has_keys)
        TRY(compute_items(binder, ast->pivot.keys, plan, &columns));
    TRY(grouping_create(binder, &grouping));
    TRY(bind_pivot_column(&pivot));
    TRY(find_values(binder, ast, &values));
    FOR_EACH (value, *values)
        TRY(bind_cells(&pivot, grouping, *value));
    if (!ast->pivot.has_keys)
        TRY(list_implied_keys(&pivot, plan, grouping, &columns));
    FOR_EACH (column, columns) {
        Expr *key;
        TRY(expr_column(binder->expressions, column->id, &column->field, &key, binder->err));
        TRY(grouping_add_key(grouping, key));
        column_move(column, grouping_find_key(grouping, key)->column);
    }
    TRY(grouping_apply(grouping, &plan->root));
    TRY(project_named(binder, pivot.cells, &plan->root, &columns));
    return plan_set_columns(binder, plan, columns);
}

/* ---- UNPIVOT ---- */

static Status bind_label(Binder *binder, const AstUnpivotRow *row, Expr **out) {
    SCOPED(bytes_release) Bytes label = {.budget = binder->arena->budget};
    if (row->label)
        TRY(bytes_append_text(&label, row->label, binder->err));
    for (size_t i = 0; !row->label && i < row->columns.count; i++)
        TRY(bytes_printf(&label, binder->err, "%s%s", i ? "_" : "",
                         own_name(row->columns.items[i])));
    return expr_literal(binder->expressions, type_simple(TYPE_STRING),
                        value_bytes(bytes_slice(&label)), out, binder->err);
}

static Status widen_value(Binder *binder, Field *field, const Expr *cell) {
    const Type *before = field->type;
    bool mixes = before->kind != TYPE_NULL && cell->type->kind != TYPE_NULL &&
                 (before->kind == TYPE_STRING) != (cell->type->kind == TYPE_STRING);
    TRY(expr_common_type(binder->expressions, before, cell->type, &field->type, binder->err));
    if (mixes || !field->type)
        return error_set(binder->err, ERR_UNPIVOT_VALUE_DATA_TYPE_MISMATCH,
                         "the UNPIVOT column `%s` would have the types %s and %s", field->name,
                         type_name(before).text, type_name(cell->type).text);
    field->nullable |= cell->nullable;
    return STATUS_OK;
}

static Status bind_unpivot_row(const Clause *clause, const AstUnpivotRow *row, Fields fields,
                               Exprs *cells, ColumnIds *reads) {
    Binder *binder = clause->binder;
    if (row->columns.count != fields.count - 1)
        return error_at(row->columns.items[0]->position, binder->err,
                        ERR_UNPIVOT_VALUE_SIZE_MISMATCH,
                        "UNPIVOT has %zu value columns, but this gives %zu", fields.count - 1,
                        row->columns.count);
    for (size_t i = 0; i < fields.count; i++) {
        Expr *cell;
        TRY(i ? bind_expr(clause, row->columns.items[i - 1], &cell)
              : bind_label(binder, row, &cell));
        TRY(widen_value(binder, &fields.items[i], cell));
        TRY(LIST_PUSH(binder->arena, *cells, cell, binder->err));
        if (cell->kind == EXPR_COLUMN)
            TRY(LIST_PUSH(binder->arena, *reads, cell->column, binder->err));
    }
    return STATUS_OK;
}

/* Drops the rows in which the last `count` columns are all NULL. */
static Status exclude_nulls(Binder *binder, size_t count, Plan *plan) {
    Exprs outputs;
    Expr *any;
    TRY(plan_outputs(binder->statement, plan, &outputs, binder->err));
    Exprs terms = {outputs.items + outputs.count - count, count, 0};
    FOR_EACH (term, terms)
        TRY(expr_call(binder->expressions, "isnotnull", EXPRS(*term), term, binder->err));
    TRY(expr_or(binder->expressions, terms, &any, binder->err));
    return apply_filter(binder, any, &plan->root);
}

Status bind_unpivot(Binder *binder, const AstRelation *ast, Plan *plan) {
    Clause clause = clause_of(binder, plan->scope);
    Names names = ast->unpivot.value_names;
    Fields fields = {0};
    for (size_t i = 0; i <= names.count; i++) {
        Field field = {.name = i ? names.items[i - 1] : ast->unpivot.label_name,
                       .type = type_simple(TYPE_NULL)};
        TRY(LIST_PUSH(binder->arena, fields, field, binder->err));
    }
    Exprs cells = {0};
    ColumnIds reads = {0};
    FOR_EACH (row, ast->unpivot.rows)
        TRY(bind_unpivot_row(&clause, row, fields, &cells, &reads));
    PlanColumns columns = {0};
    Generated generated = {0};
    TRY(list_unread(binder, plan, reads, &columns));
    TRY(generate_rows(binder, fields, cells, &generated));
    TRY(apply_generated(binder, &generated, &plan->root, &columns));
    TRY(plan_set_columns(binder, plan, columns));
    return ast->unpivot.include_nulls ? STATUS_OK : exclude_nulls(binder, names.count, plan);
}

/* ---- A DataFrame's unpivot ---- */

static Status list_melted(Binder *binder, const AstStep *step, PlanColumns ids, Plan *plan,
                          PlanColumns *out) {
    ColumnIds reads = {0};
    FOR_EACH (id, ids)
        TRY(LIST_PUSH(binder->arena, reads, id->id, binder->err));
    TRY(step->takes_all ? list_unread(binder, plan, reads, out)
                        : compute_items(binder, step->values, plan, out));
    if (!out->count)
        return error_set(binder->err, ERR_UNPIVOT_REQUIRES_VALUE_COLUMNS,
                         "unpivot needs at least one column of values");
    return STATUS_OK;
}

Status bind_melt(Binder *binder, const AstStep *step, Plan *plan) {
    Field fields[] = {{.name = step->new_names.items[0], .type = type_simple(TYPE_STRING)},
                      {.name = step->new_names.items[1], .type = type_simple(TYPE_NULL)}};
    PlanColumns columns, values = {0};
    Exprs cells = {0};
    TRY(compute_items(binder, step->columns, plan, &columns));
    TRY(list_melted(binder, step, columns, plan, &values));
    FOR_EACH (column, values) {
        Expr *label, *value;
        TRY(expr_literal(binder->expressions, fields[0].type,
                         value_bytes(slice_of(column->field.name)), &label, binder->err));
        TRY(expr_column(binder->expressions, column->id, &column->field, &value, binder->err));
        TRY(widen_value(binder, &fields[1], value));
        TRY(LIST_PUSH(binder->arena, cells, label, binder->err));
        TRY(LIST_PUSH(binder->arena, cells, value, binder->err));
    }
    Generated generated = {0};
    TRY(generate_rows(binder, (Fields){fields, 2, 2}, cells, &generated));
    TRY(apply_generated(binder, &generated, &plan->root, &columns));
    return plan_set_columns(binder, plan, columns);
}
