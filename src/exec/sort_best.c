/* A cursor buffers the rows that could still make the limit, and sorts them down now and then.
 * The last row that it keeps then sets a bar for the rows of every split. */
#include "exec/sort_best.h"

#include "base/cpu.h"
#include "exec/order.h"
#include "exec/order_words.h"
#include "exec/row_buffer.h"
#include "exec/streaming.h"

enum { SMALL_LIMIT = 1 << 16 };

typedef struct Best {
    Streaming streaming;
    SortKeys keys;
    const size_t *key_columns;
    uint32_t limit;
    _Atomic uint64_t bar; /* no row with a higher first word can make the limit */
} Best;

typedef struct BestCursor {
    Cursor base;
    Best *best;
    Cursor *input;
    RowBuffer buffer;
    bool is_full; /* row limit - 1 of the buffer is then the one to beat */
} BestCursor;

static Status keep_best(BestCursor *cursor, Error *err) {
    Best *best = cursor->best;
    SCOPED(batch_release) Batch all = {0};
    SCOPED(memory_free) uint32_t *order = NULL;
    TRY(row_buffer_finish(&cursor->buffer, &all, err));
    TRY(order_batch_rows(best->streaming.base.runtime, best->keys, best->key_columns, &all, &order,
                         err));
    cursor->is_full = true;
    uint64_t bar;
    order_first_words(best->keys.items, all.columns[best->key_columns[0]],
                      (Selection){&order[best->limit - 1], 1}, &bar);
    if (bar < best->bar) /* If threads cross here, the bar is only less strict. */
        best->bar = bar;
    return row_buffer_append(&cursor->buffer, all.columns, (Selection){order, best->limit}, err);
}

static bool beats_last_kept(BestCursor *cursor, const Batch *batch, uint32_t row) {
    const Best *best = cursor->best;
    int order = 0;
    for (size_t i = 0; order == 0 && i < best->keys.count; i++) {
        size_t column = best->key_columns[i];
        order = order_compare(&best->keys.items[i], batch->columns[column], row,
                              builder_peek(cursor->buffer.builders[column]), best->limit - 1);
    }
    return order < 0;
}

VECTORISED static size_t count_within(const uint64_t *words, size_t count, uint64_t bar) {
    size_t within = 0;
    for (size_t i = 0; i < count; i++)
        within += words[i] <= bar;
    return within;
}

static Status offer(BestCursor *cursor, const Batch *batch, Error *err) {
    const Best *best = cursor->best;
    Selection offered = batch->selection;
    uint64_t bar = best->bar;
    SCOPED(memory_free) uint64_t *words = NULL;
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(MEMORY_ARRAY(cursor->buffer.budget, words, offered.count, err));
    order_first_words(best->keys.items, batch->columns[best->key_columns[0]], offered, words);
    if (count_within(words, offered.count, bar) == 0)
        return STATUS_OK;
    TRY(MEMORY_ARRAY(cursor->buffer.budget, rows, offered.count, err));
    uint32_t count = 0;
    for (uint32_t i = 0; i < offered.count; i++) {
        uint32_t row = rows[count] = selection_row(offered, i);
        count += UNLIKELY(words[i] == bar) && cursor->is_full ? beats_last_kept(cursor, batch, row)
                                                              : words[i] <= bar;
    }
    TRY(row_buffer_append(&cursor->buffer, batch->columns, (Selection){rows, count}, err));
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

Status sort_keep_best(const ExecContext *context, Operator *input, SortKeys keys,
                      const size_t *key_columns, uint64_t limit, Operator **out, Error *err) {
    *out = input;
    if (limit == 0 || limit > SMALL_LIMIT || keys.count == 0)
        return STATUS_OK;
    Best *best;
    TRY(ARENA_NEW(context->expressions->arena, best, err));
    *best = (Best){streaming_over(input, input->layout), keys, key_columns, (uint32_t)limit,
                   UINT64_MAX};
    *out = &best->streaming.base;
    (*out)->open = best_open;
    return STATUS_OK;
}
