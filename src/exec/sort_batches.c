/* A batch is reordered while it is in the cache. Dictionaries stay dictionaries. */
#include "exec/sort_batches.h"

#include "column/builder.h"
#include "exec/order.h"
#include "exec/projection.h"
#include "exec/streaming.h"

typedef struct BatchSort {
    Streaming streaming;
    SortKeys keys;
    Exprs expressions;
} BatchSort;

typedef struct BatchSortCursor {
    Cursor base;
    const BatchSort *sort;
    Cursor *input;
    Projection keys;
} BatchSortCursor;

/* The selected rows, by their keys. The caller frees `*out`. */
static Status order_batch(BatchSortCursor *cursor, const Batch *batch, uint32_t **out, Error *err) {
    const Runtime *runtime = cursor->sort->streaming.base.runtime;
    SCOPED(batch_release) Batch keys = {0};
    TRY(projection_run(&cursor->keys, batch, batch->selection, &keys, err));
    TRY(batch_compact(runtime->budget, &keys, err));
    TRY(order_rows(runtime, cursor->sort->keys, keys.columns, keys.row_count, out, err));
    for (uint32_t i = 0; i < keys.row_count; i++)
        (*out)[i] = selection_row(batch->selection, (*out)[i]);
    return STATUS_OK;
}

/* Strings are copied too, so that they lie in order and their pages can go. */
static Status copy_rows(Budget *budget, const Vector *vector, Selection rows, Vector **out,
                        Error *err) {
    if (vector->shape != VECTOR_FLAT)
        return vector_take(budget, vector, rows, out, err);
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    TRY(builder_create(budget, vector->type, &builder, err));
    TRY(builder_reserve(builder, rows.count, err));
    TRY(builder_append(builder, vector, rows, err));
    return builder_finish(builder, out, err);
}

static Status next_batch(Cursor *base, Batch *out, Error *err) {
    BatchSortCursor *cursor = (BatchSortCursor *)base;
    Budget *budget = cursor->keys.budget;
    SCOPED(batch_release) Batch batch = {0};
    SCOPED(memory_free) uint32_t *order = NULL;
    TRY(cursor->input->next(cursor->input, &batch, err));
    if (batch.selection.count == 0)
        return STATUS_OK;
    TRY(order_batch(cursor, &batch, &order, err));
    Selection rows = {order, batch.selection.count};
    TRY(batch_init(budget, batch.column_count, rows.count, out, err));
    for (size_t i = 0; i < batch.column_count; i++)
        TRY(copy_rows(budget, batch.columns[i], rows, &out->columns[i], err));
    return STATUS_OK;
}

static void release_cursor(Cursor *base) {
    BatchSortCursor *cursor = (BatchSortCursor *)base;
    projection_release(&cursor->keys);
    cursor_close(&cursor->input);
}

static Status open_split(Operator *self, size_t split, Cursor **out, Error *err) {
    const BatchSort *sort = (BatchSort *)self;
    Operator *input = sort->streaming.input;
    BatchSortCursor *cursor = NULL;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (BatchSortCursor){.base = {next_batch, release_cursor}, .sort = sort};
    *out = &cursor->base;
    TRY(projection_init(self->runtime->budget, sort->expressions, &input->layout, &cursor->keys,
                        err));
    return input->open(input, split, &cursor->input, err);
}

Status exec_sort_batches(const ExecContext *context, Operator *input, Expr *filter, SortKeys keys,
                         Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    if (filter)
        TRY(exec_filter(context, input, filter, &input, err));
    BatchSort *sort;
    TRY(ARENA_NEW(arena, sort, err));
    *sort = (BatchSort){.streaming = streaming_over(input, input->layout), .keys = keys};
    FOR_EACH (key, keys)
        TRY(LIST_PUSH(arena, sort->expressions, key->expr, err));
    *out = &sort->streaming.base;
    (*out)->open = open_split;
    return STATUS_OK;
}
