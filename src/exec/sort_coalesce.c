/* Batches pass as they are until many have come, and again when memory is short. */
#include "exec/sort_coalesce.h"

#include "exec/row_buffer.h"
#include "exec/streaming.h"

enum { MOST_COLUMNS = 32, UNJOINED_BATCHES = 128, JOINED_BATCHES = 31, MEMORY_SHARE = 5 };

typedef struct Coalesce {
    Streaming streaming;
    atomic_size_t row_count;
} Coalesce;

typedef struct CoalesceCursor {
    Cursor base;
    Coalesce *coalesce;
    Cursor *input;
} CoalesceCursor;

static bool is_worth_joining(Coalesce *coalesce, const Batch *batch) {
    const Runtime *runtime = coalesce->streaming.base.runtime;
    size_t seen = atomic_fetch_add(&coalesce->row_count, batch->selection.count);
    size_t needed = budget_used_bytes(runtime->budget) + runtime_threads(runtime) * BATCH_BYTES;
    return seen >= (size_t)UNJOINED_BATCHES * runtime->batch_rows &&
           batch->selection.count <= runtime->batch_rows &&
           needed < budget_limit_bytes(runtime->budget) / MEMORY_SHARE;
}

static Status read_batch(CoalesceCursor *cursor, Batch *out, Error *err) {
    batch_release(out);
    TRY(runtime_check(cursor->coalesce->streaming.base.runtime, err));
    if (cursor->input)
        TRY(cursor->input->next(cursor->input, out, err));
    if (out->selection.count == 0)
        cursor_close(&cursor->input);
    return STATUS_OK;
}

static Status coalesce_next(Cursor *base, Batch *out, Error *err) {
    CoalesceCursor *cursor = (CoalesceCursor *)base;
    const Operator *self = &cursor->coalesce->streaming.base;
    TRY(read_batch(cursor, out, err));
    if (out->selection.count == 0 || !is_worth_joining(cursor->coalesce, out))
        return STATUS_OK;
    SCOPED(row_buffer_release) RowBuffer joined = {0};
    uint32_t room = JOINED_BATCHES * out->selection.count;
    TRY(row_buffer_init(self->runtime->budget, &self->layout, &joined, err));
    for (size_t i = 0; i < joined.column_count; i++)
        TRY(builder_reserve(joined.builders[i], room, err));
    while (out->selection.count) {
        TRY(row_buffer_append(&joined, out->columns, out->selection, err));
        if (joined.row_count + out->selection.count > room ||
            row_buffer_size_bytes(&joined) >= BATCH_BYTES)
            break;
        TRY(read_batch(cursor, out, err));
    }
    batch_release(out);
    TRY(row_buffer_finish(&joined, out, err));
    if (out->row_count >= room / 2)
        return STATUS_OK;
    /* A copy, without the room that was reserved. */
    TRY(row_buffer_append(&joined, out->columns, out->selection, err));
    batch_release(out);
    return row_buffer_finish(&joined, out, err);
}

static void coalesce_release(Cursor *base) {
    cursor_close(&((CoalesceCursor *)base)->input);
}

static Status coalesce_open(Operator *self, size_t split, Cursor **out, Error *err) {
    CoalesceCursor *cursor;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (CoalesceCursor){{coalesce_next, coalesce_release}, .coalesce = (Coalesce *)self};
    *out = &cursor->base;
    Operator *input = cursor->coalesce->streaming.input;
    return input->open(input, split, &cursor->input, err);
}

Status exec_coalesce(const ExecContext *context, Operator *input, Operator **out, Error *err) {
    *out = input;
    FOR_EACH (column, input->layout)
        if (input->layout.count > MOST_COLUMNS || type_is_nested(column->type))
            return STATUS_OK;
    Coalesce *coalesce;
    TRY(ARENA_NEW(context->expressions->arena, coalesce, err));
    coalesce->streaming = streaming_over(input, input->layout);
    *out = &coalesce->streaming.base;
    (*out)->open = coalesce_open;
    return STATUS_OK;
}
