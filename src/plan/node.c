/* Making plan nodes, and looking at a plan's columns. */
#include "plan/node.h"

#include "base/stack.h"
#include "expr/make.h"

Status node_deepen(PlanNode *node, const PlanNode *input, Error *err) {
    node->depth = MAX(node->depth, input->depth + 1);
    if (!stack_holds_plan(node->depth))
        return error_set(err, ERR_LIMIT_EXCEEDED, "the query's plan is more than %d steps deep",
                         stack_plan_depth());
    return STATUS_OK;
}

Status node_add_input(Arena *arena, PlanNode *node, PlanNode *input, Error *err) {
    TRY(node_deepen(node, input, err));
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

Status node_join(Arena *arena, JoinType type, PlanNode **left, PlanNode *right, Exprs terms,
                 Error *err) {
    TRY(node_wrap(arena, NODE_JOIN, left, err));
    (*left)->join = type;
    (*left)->terms = terms;
    return node_add_input(arena, *left, right, err);
}

Status column_read(Statement *statement, LayoutColumn column, Expr **out, Error *err) {
    Field field = {.type = column.type, .nullable = true};
    return expr_column(&statement->expressions, column.id, &field, out, err);
}

Status column_for(Statement *statement, const Expr *value, Expr **out, Error *err) {
    Field field = {.type = value->type, .nullable = value->nullable};
    TRY(expr_short_name(&statement->arena, value, &field.name, err));
    return expr_column(&statement->expressions, statement_new_column(statement), &field, out, err);
}

Status node_compute_column(Statement *statement, PlanNode *node, Expr *value, Expr **out,
                           Error *err) {
    TRY(column_for(statement, value, out, err));
    return node_define(&statement->arena, node, (*out)->column, value, err);
}

Status node_add_key(Statement *statement, PlanNode *node, Expr *key, Expr **out, Error *err) {
    TRY(node_compute_column(statement, node, key, out, err));
    LayoutColumn *place = &node->columns.items[node->expressions.count - 1];
    memmove(place + 1, place, node->calls.count * sizeof *place);
    *place = (LayoutColumn){(*out)->column, (*out)->type};
    return STATUS_OK;
}

Status node_add_call(Statement *statement, PlanNode *node, const char *name, Exprs arguments,
                     Expr **out, Error *err) {
    Arena *arena = &statement->arena;
    AggregateCall call = {0};
    Exprs kept = {0};
    FOR_EACH (argument, arguments)
        TRY(LIST_PUSH(arena, kept, *argument, err));
    TRY(aggregate_bind(&statement->expressions, name, kept, &call, err));
    LayoutColumn column = {statement_new_column(statement), call.type};
    TRY(LIST_PUSH(arena, node->calls, call, err));
    TRY(LIST_PUSH(arena, node->columns, column, err));
    return column_read(statement, column, out, err);
}

Status node_number_rows(Statement *statement, PlanNode **node, Exprs partition, SortKeys order,
                        Expr **out, Error *err) {
    Arena *arena = &statement->arena;
    LayoutColumn column = {statement_new_column(statement), type_simple(TYPE_INT)};
    TRY(node_wrap(arena, NODE_WINDOW, node, err));
    WindowCall number = {.kind = WINDOW_ROW_NUMBER,
                         .call = {.name = "row_number", .type = column.type},
                         .order_count = order.count};
    TRY(LIST_PUSH(arena, (*node)->windows, number, err));
    (*node)->order = order;
    FOR_EACH (key, partition)
        TRY(LIST_PUSH(arena, (*node)->expressions, *key, err));
    TRY(LIST_PUSH(arena, (*node)->columns, column, err));
    return column_read(statement, column, out, err);
}

/* The lists are `expressions`, `terms`, `order`, and then one for each call. */
/* Its arguments, and then the key and the bound of each edge that has them. */
static Expr **window_expression(WindowCall *window, size_t position) {
    if (position < window->call.arguments.count)
        return &window->call.arguments.items[position];
    position -= window->call.arguments.count;
    size_t side = position / 2 + (window->edges[FRAME_START].kind != EDGE_VALUE);
    if (side > FRAME_END || window->edges[side].kind != EDGE_VALUE)
        return NULL;
    return position % 2 ? &window->edges[side].bound : &window->edges[side].key;
}

Expr **node_next_expression(PlanNode *node, ExpressionCursor *cursor) {
    enum { EXPRESSIONS, TERMS, ORDER, FIRST_CALL };
    size_t call_count = node->kind == NODE_AGGREGATE ? node->calls.count : 0;
    if (node->kind == NODE_WINDOW)
        call_count = node->windows.count;
    for (; cursor->list < FIRST_CALL + call_count; cursor->list++, cursor->position = 0) {
        size_t i = cursor->position++;
        if (cursor->list == EXPRESSIONS && i < node->expressions.count)
            return &node->expressions.items[i];
        if (cursor->list == TERMS && i < node->terms.count)
            return &node->terms.items[i];
        if (cursor->list == ORDER && i < node->order.count)
            return &node->order.items[i].expr;
        if (cursor->list < FIRST_CALL)
            continue;
        if (node->kind == NODE_WINDOW) {
            Expr **expr = window_expression(&node->windows.items[cursor->list - FIRST_CALL], i);
            if (expr)
                return expr;
            continue;
        }
        AggregateCall *call = &node->calls.items[cursor->list - FIRST_CALL];
        if (i < call->arguments.count)
            return &call->arguments.items[i];
        if (i == call->arguments.count && call->filter)
            return &call->filter;
    }
    return NULL;
}

bool node_partitions_by(const PlanNode *node, ColumnId id) {
    FOR_EACH (key, node->expressions)
        if (node->kind == NODE_WINDOW && (*key)->kind == EXPR_COLUMN && (*key)->column == id)
            return true;
    return false;
}

const Type *node_schema(const PlanNode *node) {
    if (node->schema_with_metadata)
        return node->schema_with_metadata;
    if (node->kind == NODE_TABLE)
        return snapshot_metadata(node->table.snapshot)->schema;
    return node->kind == NODE_FILES ? file_source_schema(node->source) : node->frame->schema;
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
