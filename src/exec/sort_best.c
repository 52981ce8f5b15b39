/* A cursor buffers the rows that could still make the limit, and sorts them down now and then. */
#include "exec/sort_best.h"

#include "exec/order.h"
#include "exec/row_buffer.h"
#include "exec/streaming.h"

enum { SMALL_LIMIT = 1 << 16 };

typedef struct Best {
    Streaming streaming;
    SortKeys keys;
    uint32_t limit;
} Best;

typedef struct BestCursor {
    Cursor base;
    const Best *best;
    Cursor *input;
    RowBuffer buffer;
    bool is_full; /* row limit - 1 of the buffer is then the one to beat */
} BestCursor;

static Status keep_best(BestCursor *cursor, Error *err) {
    const Best *best = cursor->best;
    SCOPED(batch_release) Batch all = {0};
    SCOPED(memory_free) uint32_t *order = NULL;
    TRY(row_buffer_finish(&cursor->buffer, &all, err));
    TRY(order_rows(best->streaming.base.runtime, best->keys,
                   all.columns + all.column_count - best->keys.count, all.row_count, &order, err));
    cursor->is_full = all.row_count >= best->limit;
    Selection kept = {order, MIN(all.row_count, best->limit)};
    return row_buffer_append(&cursor->buffer, all.columns, kept, err);
}

static Status offer(BestCursor *cursor, const Batch *batch, Error *err) {
    const Best *best = cursor->best;
    SCOPED(memory_free) uint32_t *rows = NULL;
    Selection hopeful = batch->selection;
    if (cursor->is_full) {
        size_t key = batch->column_count - best->keys.count;
        const Vector *kept = builder_peek(cursor->buffer.builders[key]);
        TRY(MEMORY_ARRAY(cursor->buffer.budget, rows, hopeful.count, err));
        hopeful = (Selection){rows, 0};
        FOR_EACH_ROW (row, batch->selection) {
            rows[hopeful.count] = row;
            hopeful.count += order_compare(best->keys.items, batch->columns[key], row, kept,
                                           best->limit - 1) <= 0;
        }
    }
    TRY(row_buffer_append(&cursor->buffer, batch->columns, hopeful, err));
    return cursor->buffer.row_count >= 2 * best->limit ? keep_best(cursor, err) : STATUS_OK;
}

static Status best_next(Cursor *base, Batch *out, Error *err) {
    BestCursor *cursor = (BestCursor *)base;
    while (cursor->input) {
        SCOPED(batch_release) Batch batch = {0};
        TRY(runtime_check(cursor->best->streaming.base.runtime, err));
        TRY(cursor->input->next(cursor->input, &batch, err));
        if (batch.selection.count)
            TRY(offer(cursor, &batch, err));
        else
            cursor_close(&cursor->input);
    }
    return cursor->buffer.row_count ? row_buffer_finish(&cursor->buffer, out, err) : STATUS_OK;
}

static void best_release(Cursor *base) {
    BestCursor *cursor = (BestCursor *)base;
    row_buffer_release(&cursor->buffer);
    cursor_close(&cursor->input);
}

static Status best_open(Operator *self, size_t split, Cursor **out, Error *err) {
    BestCursor *cursor = NULL;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (BestCursor){.base = {best_next, best_release}, .best = (Best *)self};
    *out = &cursor->base;
    TRY(row_buffer_init(self->runtime->budget, &self->layout, &cursor->buffer, err));
    Operator *input = cursor->best->streaming.input;
    return input->open(input, split, &cursor->input, err);
}

Status sort_keep_best(const ExecContext *context, Operator *input, SortKeys keys, uint64_t limit,
                      Operator **out, Error *err) {
    *out = input;
    if (limit == 0 || limit > SMALL_LIMIT || keys.count == 0)
        return STATUS_OK;
    Best *best;
    TRY(ARENA_NEW(context->expressions->arena, best, err));
    *best = (Best){streaming_over(input, input->layout), keys, (uint32_t)limit};
    *out = &best->streaming.base;
    (*out)->open = best_open;
    return STATUS_OK;
}
