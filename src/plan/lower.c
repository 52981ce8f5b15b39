/* Turns an optimised plan into operators, each of which gives exactly its node's output. */
#include "plan/node.h"

#include "exec/expand.h"
#include "exec/first_rows.h"
#include "exec/order.h"
#include "table/scan.h"

static bool same_columns(Layout a, Layout b) {
    for (size_t i = 0; i < a.count && i < b.count; i++)
        if (a.items[i].id != b.items[i].id)
            return false;
    return a.count == b.count;
}

static Status read_column(Statement *statement, LayoutColumn column, Exprs *out, Error *err) {
    Expr *expr;
    TRY(column_read(statement, column, &expr, err));
    return LIST_PUSH(&statement->arena, *out, expr, err);
}

/* Makes `*operator` give `layout`, from its own columns and those that `projection` defines. */
static Status arrange(Statement *statement, const PlanNode *projection, Layout layout,
                      Operator **operator, Error * err) {
    if (same_columns((*operator)->layout, layout))
        return STATUS_OK;
    Exprs expressions = {0};
    size_t next = 0;
    FOR_EACH (column, layout) {
        if (projection && next < projection->columns.count &&
            projection->columns.items[next].id == column->id)
            TRY(LIST_PUSH(&statement->arena, expressions, projection->expressions.items[next++],
                          err));
        else
            TRY(read_column(statement, *column, &expressions, err));
    }
    return exec_project(&statement->exec, *operator, layout, expressions, operator, err);
}

static Status condition_of(Statement *statement, const PlanNode *node, Expr **out, Error *err) {
    *out = NULL;
    return node->terms.count ? expr_and(&statement->expressions, node->terms, out, err) : STATUS_OK;
}

/* Where each column of a source's output stands among all its columns. */
static Status output_positions(Statement *statement, const PlanNode *node, Positions *out,
                               Error *err) {
    FOR_EACH (column, node->output)
        TRY(LIST_PUSH(&statement->arena, *out, column->id - node->columns.items[0].id, err));
    return STATUS_OK;
}

Status lower_scan(Statement *statement, const PlanNode *node, Operator **out, Error *err) {
    Positions wanted = {0};
    Expr *filter;
    TRY(output_positions(statement, node, &wanted, err));
    TRY(condition_of(statement, node, &filter, err));
    if (node->kind == NODE_FILES)
        return file_source_scan(&statement->exec, node->source, node->read_schema, node->columns,
                                wanted, filter, out, err);
    const Metadata *metadata = snapshot_metadata(node->table.snapshot);
    ScanSpec *spec;
    TRY(ARENA_NEW(&statement->arena, spec, err));
    *spec = (ScanSpec){.runtime = statement->exec.runtime,
                       .schema = node->read_schema,
                       .table = metadata,
                       .layout = node->columns,
                       .partition_columns = metadata->partition_columns,
                       .filter = filter,
                       .skip = filter};
    return table_scan(&statement->exec, spec, node->files.files.items, node->files.files.count,
                      wanted, out, err);
}

Status shared_query_run(Statement *statement, SharedQuery *shared, Error *err) {
    if (shared->rows)
        return STATUS_OK;
    Operator *query;
    TRY(lower(statement, shared->root, shared->outputs, PURPOSE_RUN_EARLY, &query, err));
    return stored_rows_create(&statement->exec, query, &shared->rows, err);
}

static Status lower_source(Statement *statement, const PlanNode *node, Operator **out, Error *err) {
    const ExecContext *exec = &statement->exec;
    if (node->mark)
        return error_set(err, ERR_CALL_ON_STREAMING_DATASET_UNSUPPORTED,
                         "Queries with streaming sources must be executed with "
                         "writeStream.start(), and a subquery cannot read one");
    switch (node->kind) {
    case NODE_FRAME:
        return node->frame->source.scan(node->frame->source.state, exec, node->columns, out, err);
    case NODE_SHARED:
        return stored_rows_read(exec, node->shared->rows, node->columns, out, err);
    case NODE_VALUES:
        return exec_values(exec, node->columns, node->expressions, node->row_count, out, err);
    case NODE_RANGE:
        return exec_range(exec, node->columns, node->range.start, node->range.step,
                          node->range.count, node->range.split_count, out, err);
    default:
        return node->runtime_filters.count || node->wanted_ends.count
                   ? lower_filtered_scan(statement, node, out, err)
                   : lower_scan(statement, node, out, err);
    }
}

static Status lower_set_operation(Statement *statement, const PlanNode *node, Operators inputs,
                                  Operator **out, Error *err) {
    SetOperation operation = node->kind == NODE_INTERSECT ? SET_INTERSECT : SET_EXCEPT;
    TRY(exec_set_operation(&statement->exec, operation, node->all, inputs.items[0], inputs.items[1],
                           out, err));
    Exprs columns = {0};
    FOR_EACH (column, (*out)->layout)
        TRY(read_column(statement, *column, &columns, err));
    return exec_project(&statement->exec, *out, node->columns, columns, out, err);
}

static Status lower_first_rows(Statement *statement, const PlanNode *window, Operator **rows,
                               Error *err) {
    PlanNode number = {.columns = window->columns};
    Expr *one;
    TRY(expr_literal(&statement->expressions, type_simple(TYPE_INT), value_integer(1), &one, err));
    TRY(LIST_PUSH(&statement->arena, number.expressions, one, err));
    TRY(exec_first_rows(&statement->exec, *rows, window->expressions, window->order, window->rows,
                        rows, err));
    return arrange(statement, &number, window->output, rows, err);
}

static Status lower_step(Statement *statement, PlanNode *node, Operators inputs, Operator **out,
                         Error *err) {
    const ExecContext *exec = &statement->exec;
    Operator *input = *out = inputs.items[0];
    Expr *condition;
    TRY(condition_of(statement, node, &condition, err));
    switch (node->kind) {
    case NODE_FILTER:
        return exec_filter(exec, input, condition, out, err);
    case NODE_PROJECT:
        return arrange(statement, node, node->output, out, err);
    case NODE_AGGREGATE:
        if (!node->columns.count)
            return exec_values(exec, node->columns, node->expressions, 1, out, err);
        return exec_aggregate(exec, input, node->columns, node->expressions, node->calls, out, err);
    case NODE_WINDOW:
        if (node->wants_first_rows)
            return lower_first_rows(statement, node, out, err);
        return exec_window(exec, input, node->expressions, node->order, node->windows,
                           node->columns, out, err);
    case NODE_EXPAND:
        return exec_expand(exec, input, node->columns, node->expressions, node->row_count, out,
                           err);
    case NODE_GENERATE:
        return exec_generate(exec, input, node->output, node->columns, node->expressions.items[0],
                             node->keeps_empty, out, err);
    case NODE_SORT:
        TRY(exec_sort(exec, input, node->order, node->limit, out, err));
        if (node->is_pulled)
            sort_expect_puller(*out);
        return STATUS_OK;
    case NODE_LIMIT:
        return exec_limit(exec, input, node->offset, node->limit, out, err);
    case NODE_JOIN:
        TRY(exec_join(exec, node->join, input, inputs.items[1], condition, out, err));
        node->join_table = join_table_of(*out);
        join_want_only(*out, &node->output);
        return STATUS_OK;
    case NODE_UNION:
        return exec_union(exec, inputs, node->output, out, err);
    default:
        return lower_set_operation(statement, node, inputs, out, err);
    }
}

static Status lower_node(Statement *statement, PlanNode *node, Operator **out, Error *err) {
    if (node_groups_before_expanding(node)) {
        TRY(lower_node(statement, node_input(node_input(node)), out, err));
        TRY(lower_grouping_sets(statement, node, out, err));
        return arrange(statement, NULL, node->output, out, err);
    }
    Operators inputs = {0};
    FOR_EACH (input, node->inputs) {
        TRY(lower_node(statement, *input, out, err));
        TRY(LIST_PUSH(&statement->arena, inputs, *out, err));
    }
    TRY(inputs.count ? lower_step(statement, node, inputs, out, err)
                     : lower_source(statement, node, out, err));
    return arrange(statement, NULL, node->output, out, err);
}

Status lower(Statement *statement, PlanNode *root, Exprs outputs, Purpose purpose, Operator **out,
             Error *err) {
    PlanNode *optimised;
    TRY(optimise(statement, root, outputs, purpose, &optimised, err));
    TRY(lower_node(statement, optimised, out, err));

    SCOPED(memory_free) bool *taken = NULL;
    TRY(MEMORY_ZEROED(statement->arena.budget, taken, (size_t)statement->last_column + 1, err));
    Layout layout = {0};
    FOR_EACH (output, outputs) {
        LayoutColumn column = {.type = (*output)->type};
        if ((*output)->kind == EXPR_COLUMN && !taken[(*output)->column])
            taken[column.id = (*output)->column] = true;
        else
            column.id = statement_new_column(statement);
        TRY(LIST_PUSH(&statement->arena, layout, column, err));
    }
    if (same_columns((*out)->layout, layout))
        return STATUS_OK;
    return exec_project(&statement->exec, *out, layout, outputs, out, err);
}

Status plan_lower(Statement *statement, Plan *plan, Exprs outputs, Operator **out, Error *err) {
    return lower(statement, plan->root, outputs, PURPOSE_RUN, out, err);
}
