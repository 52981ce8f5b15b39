/* Several expressions evaluated together, and the layouts around them. */
#include "exec/projection.h"

Status projection_init(Budget *budget, Exprs expressions, const Layout *layout, Projection *out,
                       Error *err) {
    *out = (Projection){.budget = budget};
    TRY(MEMORY_ZEROED(budget, out->evaluators, expressions.count, err));
    out->count = expressions.count;
    for (size_t i = 0; i < out->count; i++)
        TRY(evaluator_create(budget, expressions.items[i], layout, &out->evaluators[i], err));
    return STATUS_OK;
}

void projection_release(Projection *projection) {
    for (size_t i = 0; i < projection->count; i++)
        evaluator_destroy(&projection->evaluators[i]);
    memory_free(&projection->evaluators);
    projection->count = 0;
}

Status projection_run(Projection *projection, const Batch *batch, Selection rows, Batch *out,
                      Error *err) {
    SCOPED(batch_release) Batch result = {0};
    TRY(batch_init(projection->budget, projection->count, batch->row_count, &result, err));
    for (size_t i = 0; i < projection->count; i++)
        TRY(evaluator_run(projection->evaluators[i], batch, rows, &result.columns[i], err));
    if (rows.count < batch->row_count)
        TRY(batch_select(projection->budget, &result, rows, err));
    *out = batch_move(&result);
    return STATUS_OK;
}

Status layout_expressions(const ExprContext *context, Layout layout, Exprs *out, Error *err) {
    FOR_EACH (column, layout) {
        const Field field = {.name = "", .type = column->type, .nullable = true};
        Expr *read;
        TRY(expr_column(context, column->id, &field, &read, err));
        TRY(LIST_PUSH(context->arena, *out, read, err));
    }
    return STATUS_OK;
}

Status layout_append_types(Arena *arena, Layout *layout, Exprs expressions, Error *err) {
    FOR_EACH (expr, expressions)
        TRY(LIST_PUSH(arena, *layout, ((LayoutColumn){.type = (*expr)->type}), err));
    return STATUS_OK;
}

void layout_number(Layout *layout) {
    for (size_t i = 0; i < layout->count; i++)
        layout->items[i].id = (ColumnId)i + 1;
}

Status layout_concatenate(Arena *arena, Layout left, Layout right, Layout *out, Error *err) {
    *out = (Layout){0};
    FOR_EACH (column, left)
        TRY(LIST_PUSH(arena, *out, *column, err));
    FOR_EACH (column, right)
        TRY(LIST_PUSH(arena, *out, *column, err));
    return STATUS_OK;
}

Status layout_mark_reads(Arena *arena, const Layout *layout, const Expr *expr, bool *reads,
                         Error *err) {
    ColumnIds ids = {0};
    if (expr)
        TRY(expr_columns(arena, expr, &ids, err));
    size_t position;
    FOR_EACH (id, ids)
        if (layout_find(layout, *id, &position))
            reads[position] = true;
    return STATUS_OK;
}

Status key_table_for_layout(Budget *budget, const Layout *layout, KeyTable **out, Error *err) {
    SCOPED(memory_free) const Type **types = NULL;
    TRY(MEMORY_ARRAY(budget, types, layout->count, err));
    for (size_t i = 0; i < layout->count; i++)
        types[i] = layout->items[i].type;
    return key_table_create(budget, types, layout->count, out, err);
}

Status key_table_for_expressions(Budget *budget, Exprs keys, KeyTable **out, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = budget};
    Layout layout = {0};
    TRY(layout_append_types(&arena, &layout, keys, err));
    return key_table_for_layout(budget, &layout, out, err);
}
