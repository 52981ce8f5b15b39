/* Works out, from the root down, which columns each node must give, and drops the computing of the
 * others. */
#include "plan/optimiser.h"

#include <stdlib.h>

static int compare_ids(const void *a, const void *b) {
    ColumnId left = ((const LayoutColumn *)a)->id;
    ColumnId right = ((const LayoutColumn *)b)->id;
    return (left > right) - (left < right);
}

/* Marks the columns of the output, which is what is_wanted tests until the next call. */
static Status set_output(Optimiser *optimiser, PlanNode *node, ColumnIds wanted) {
    size_t mark = ++optimiser->last_mark;
    FOR_EACH (id, wanted) {
        ColumnFacts *facts = &optimiser->facts[*id];
        if (facts->mark == mark || !node_covers(optimiser, node, *id))
            continue;
        facts->mark = mark;
        TRY(LIST_PUSH(optimiser->arena, node->output, ((LayoutColumn){*id, facts->type}),
                      optimiser->err));
    }
    if (node->output.count)
        qsort(node->output.items, node->output.count, sizeof *node->output.items, compare_ids);
    return STATUS_OK;
}

static bool is_wanted(const Optimiser *optimiser, const PlanNode *node, size_t position) {
    return optimiser->facts[node->columns.items[position].id].mark == optimiser->last_mark;
}

static Status trim_projection(Optimiser *optimiser, PlanNode *node) {
    PlanNode trimmed = {0};
    for (size_t i = 0; i < node->columns.count; i++)
        if (is_wanted(optimiser, node, i))
            TRY(node_define(optimiser->arena, &trimmed, node->columns.items[i].id,
                            node->expressions.items[i], optimiser->err));
    node->columns = trimmed.columns;
    node->expressions = trimmed.expressions;
    return STATUS_OK;
}

static Status trim_calls(Optimiser *optimiser, PlanNode *node) {
    size_t key_count = node->expressions.count;
    Layout columns = {0};
    AggregateCalls calls = {0};
    for (size_t i = 0; i < node->columns.count; i++) {
        if (i >= key_count && !is_wanted(optimiser, node, i))
            continue;
        TRY(LIST_PUSH(optimiser->arena, columns, node->columns.items[i], optimiser->err));
        if (i >= key_count)
            TRY(LIST_PUSH(optimiser->arena, calls, node->calls.items[i - key_count],
                          optimiser->err));
    }
    node->columns = columns;
    node->calls = calls;
    return STATUS_OK;
}

static Status trim_windows(Optimiser *optimiser, PlanNode *node) {
    PlanNode trimmed = {0};
    size_t order_count = 0;
    for (size_t i = 0; i < node->columns.count; i++) {
        if (!is_wanted(optimiser, node, i))
            continue;
        TRY(LIST_PUSH(optimiser->arena, trimmed.columns, node->columns.items[i], optimiser->err));
        TRY(LIST_PUSH(optimiser->arena, trimmed.windows, node->windows.items[i], optimiser->err));
        order_count = MAX(order_count, node->windows.items[i].order_count);
    }
    node->columns = trimmed.columns;
    node->windows = trimmed.windows;
    node->order.count = order_count;
    return STATUS_OK;
}

static Status list_reads(Optimiser *optimiser, PlanNode *node, ColumnIds *out) {
    FOR_EACH (column, node->output)
        TRY(LIST_PUSH(optimiser->arena, *out, column->id, optimiser->err));
    FOR_EACH_EXPRESSION (expr, node)
        TRY(expr_columns(optimiser->arena, *expr, out, optimiser->err));
    return STATUS_OK;
}

/* INTERSECT and EXCEPT compare whole rows; a union needs only what is read. */
static Status prune_branches(Optimiser *optimiser, PlanNode *node) {
    Positions positions = {0};
    for (size_t i = 0; i < node->columns.count; i++)
        if (node->kind != NODE_UNION || is_wanted(optimiser, node, i))
            TRY(LIST_PUSH(optimiser->arena, positions, i, optimiser->err));
    for (size_t branch = 0; branch < node->inputs.count; branch++) {
        ColumnIds wanted = {0};
        FOR_EACH (position, positions)
            TRY(LIST_PUSH(optimiser->arena, wanted, node->input_columns[branch].items[*position].id,
                          optimiser->err));
        TRY(prune_columns(optimiser, node->inputs.items[branch], wanted));
    }
    return STATUS_OK;
}

Status prune_columns(Optimiser *optimiser, PlanNode *node, ColumnIds wanted) {
    TRY(set_output(optimiser, node, wanted));
    if (!node->inputs.count)
        return STATUS_OK;
    if (node->kind >= NODE_UNION)
        return prune_branches(optimiser, node);
    if (node->kind == NODE_PROJECT)
        TRY(trim_projection(optimiser, node));
    else if (node->kind == NODE_AGGREGATE)
        TRY(trim_calls(optimiser, node));
    else if (node->kind == NODE_WINDOW)
        TRY(trim_windows(optimiser, node));
    if ((node->kind == NODE_PROJECT || node->kind == NODE_WINDOW) && !node->columns.count) {
        *node = *node_input(node);
        return prune_columns(optimiser, node, wanted);
    }
    ColumnIds reads = {0};
    TRY(list_reads(optimiser, node, &reads));
    FOR_EACH (input, node->inputs)
        TRY(prune_columns(optimiser, *input, reads));
    return STATUS_OK;
}
