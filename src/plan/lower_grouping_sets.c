/* Grouping sets repeat each row for each set. Where the totals can be added up, the rows are first
 * grouped by all the keys, and only those groups are repeated. */
#include "exec/expand.h"
#include "exec/projection.h"
#include "expr/accumulator.h"
#include "expr/make.h"
#include "plan/node.h"

/* The aggregate that makes the call's result from its results for parts of the rows, or NULL. */
static const char *combiner_of(const AggregateCall *call) {
    if (call->distinct || call->function->manner)
        return NULL;
    switch (call->function->measure) {
    case MEASURE_SUM:
        /* With ANSI mode off, a part that overflows is NULL, and would be left out unseen. */
        return call->legacy && call->type->kind == TYPE_DECIMAL ? NULL : "sum";
    case MEASURE_COUNT:
    case MEASURE_COUNT_IF:
        return "sum";
    case MEASURE_MIN:
        return "min";
    case MEASURE_MAX:
        return "max";
    default:
        return NULL;
    }
}

bool node_groups_before_expanding(PlanNode *node) {
    if (node->kind != NODE_AGGREGATE || !node->expressions.count ||
        node_input(node)->kind != NODE_EXPAND)
        return false;
    const PlanNode *expand = node_input(node);
    const Layout *rows = &node_input(expand)->output;
    bool has_key = false;
    FOR_EACH (cell, expand->expressions) {
        if ((*cell)->kind != EXPR_LITERAL &&
            ((*cell)->kind != EXPR_COLUMN || !type_is_orderable((*cell)->type)))
            return false;
        has_key |= (*cell)->kind == EXPR_COLUMN;
    }
    FOR_EACH (key, node->expressions)
        if (!(*key)->deterministic || !expr_reads_only(*key, &expand->columns))
            return false;
    FOR_EACH (call, node->calls) {
        if (!combiner_of(call) ||
            (call->filter && !(call->filter->deterministic && expr_reads_only(call->filter, rows))))
            return false;
        FOR_EACH (argument, call->arguments)
            if (!(*argument)->deterministic || !expr_reads_only(*argument, rows))
                return false;
    }
    return has_key;
}

/* Groups by the columns that the cells read, which keep their ids. The calls' columns come last. */
static Status group_finely(Statement *statement, const PlanNode *node, Operator **rows,
                           Error *err) {
    Arena *arena = &statement->arena;
    Layout layout = {0};
    Exprs keys = {0};
    FOR_EACH (cell, node_input(node)->expressions) {
        if ((*cell)->kind != EXPR_COLUMN || layout_find(&layout, (*cell)->column, &(size_t){0}))
            continue;
        TRY(LIST_PUSH(arena, layout, ((LayoutColumn){(*cell)->column, (*cell)->type}), err));
        TRY(LIST_PUSH(arena, keys, *cell, err));
    }
    FOR_EACH (call, node->calls)
        TRY(LIST_PUSH(arena, layout, ((LayoutColumn){statement_new_column(statement), call->type}),
                      err));
    return exec_aggregate(&statement->exec, *rows, layout, keys, node->calls, rows, err);
}

Status lower_grouping_sets(Statement *statement, const PlanNode *node, Operator **rows,
                           Error *err) {
    const PlanNode *expand = node_input(node);
    PlanNode sets = {.kind = NODE_AGGREGATE};
    Exprs results = {0};
    TRY(group_finely(statement, node, rows, err));
    const LayoutColumn *parts = (*rows)->layout.items + (*rows)->layout.count - node->calls.count;
    for (size_t i = 0; i < node->columns.count; i++) {
        Expr *result;
        if (i < node->expressions.count) {
            TRY(node_add_key(statement, &sets, node->expressions.items[i], &result, err));
        } else {
            const AggregateCall *call = &node->calls.items[i - node->expressions.count];
            TRY(column_read(statement, *parts++, &result, err));
            TRY(node_add_call(statement, &sets, combiner_of(call), EXPRS(result), &result, err));
            TRY(coerce(&statement->expressions, &result, call->type, err));
        }
        TRY(LIST_PUSH(&statement->arena, results, result, err));
    }
    const ExecContext *exec = &statement->exec;
    TRY(exec_expand(exec, *rows, expand->columns, expand->expressions, expand->row_count, rows,
                    err));
    TRY(exec_aggregate(exec, *rows, sets.columns, sets.expressions, sets.calls, rows, err));
    return exec_project(exec, *rows, node->columns, results, rows, err);
}
