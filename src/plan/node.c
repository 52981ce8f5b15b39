/* Making plan nodes, and looking at a plan's columns. */
#include "plan/node.h"

#include "base/limits.h"

Status node_add_input(Arena *arena, PlanNode *node, PlanNode *input, Error *err) {
    node->depth = MAX(node->depth, input->depth + 1);
    if (node->depth > LIMIT_PLAN_DEPTH)
        return error_set(err, ERR_LIMIT_EXCEEDED, "the query's plan is more than %d steps deep",
                         LIMIT_PLAN_DEPTH);
    return LIST_PUSH(arena, node->inputs, input, err);
}

Status node_wrap(Arena *arena, NodeKind kind, PlanNode **node, Error *err) {
    PlanNode *input = *node;
    TRY(ARENA_NEW(arena, *node, err));
    (*node)->kind = kind;
    return input ? node_add_input(arena, *node, input, err) : STATUS_OK;
}

Status node_define(Arena *arena, PlanNode *node, ColumnId id, Expr *expr, Error *err) {
    TRY(LIST_PUSH(arena, node->columns, ((LayoutColumn){id, expr->type}), err));
    return LIST_PUSH(arena, node->expressions, expr, err);
}

const Type *node_schema(const PlanNode *node) {
    if (node->kind == NODE_TABLE)
        return snapshot_metadata(node->table.snapshot)->schema;
    return node->kind == NODE_FILES ? file_source_schema(node->source) : node->view->source.schema;
}

Status plan_schema(Statement *statement, const Plan *plan, const Type **out, Error *err) {
    Fields fields = {0};
    FOR_EACH (column, plan->columns)
        TRY(LIST_PUSH(&statement->arena, fields, column->field, err));
    return type_struct(&statement->arena, fields.items, fields.count, out, err);
}

Status plan_outputs(Statement *statement, const Plan *plan, Exprs *out, Error *err) {
    *out = (Exprs){0};
    FOR_EACH (column, plan->columns) {
        Expr *expr;
        TRY(expr_column(&statement->expressions, column->id, &column->field, &expr, err));
        TRY(LIST_PUSH(&statement->arena, *out, expr, err));
    }
    return STATUS_OK;
}
