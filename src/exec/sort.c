/* ORDER BY and the ranking functions. The keys are computed once, as columns after the input's;
 * the rows are stored, ordered by number, and gathered as they are pulled. Under a small limit,
 * each split first keeps only its own best rows. */
#include "column/compare.h"
#include "exec/indexed.h"
#include "exec/order.h"
#include "exec/projection.h"
#include "exec/row_buffer.h"
#include "exec/row_store.h"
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

typedef struct Sort {
    Indexed indexed;
    Operator *input; /* with the keys' columns */
    SortKeys keys;
    uint64_t limit;
    bool *is_output; /* by column of the input */

    bool ranks;
    Ranking ranking;
    size_t partition_keys; /* the first keys */

    RowStore *store;
    uint32_t *order;
    Vector *rank_column; /* in output order */
} Sort;

static bool keys_differ(const Batch *keys, size_t first, size_t end, uint32_t a, uint32_t b) {
    for (size_t i = first; i < end; i++)
        if (vector_compare(keys->columns[i], a, keys->columns[i], b))
            return true;
    return false;
}

static Status rank_rows(Sort *sort, const Batch *keys, Error *err) {
    TRY(vector_create_unset(sort->input->runtime->budget, type_simple(TYPE_INT), keys->row_count,
                            &sort->rank_column, err));
    int32_t *ranks = sort->rank_column->values;
    const uint32_t *order = sort->order;
    for (uint32_t i = 0, start = 0; i < keys->row_count; i++) {
        if (i && keys_differ(keys, 0, sort->partition_keys, order[i - 1], order[i]))
            start = i;
        ranks[i] = (int32_t)(i - start + 1);
        if (i == start || sort->ranking == RANKING_ROW_NUMBER)
            continue;
        if (!keys_differ(keys, sort->partition_keys, keys->column_count, order[i - 1], order[i]))
            ranks[i] = ranks[i - 1];
        else if (sort->ranking == RANKING_DENSE_RANK)
            ranks[i] = ranks[i - 1] + 1;
    }
    return STATUS_OK;
}

static Status sort_prepare(Indexed *self, Error *err) {
    Sort *sort = (Sort *)self;
    TRY(row_store_fill(sort->input, &sort->store, err));
    uint32_t count = row_store_count(sort->store);
    size_t first_key = sort->input->layout.count - sort->keys.count;
    SCOPED(batch_release) Batch keys = {0};
    SCOPED(memory_free) RowPlace *places = NULL;
    TRY(batch_init(self->base.runtime->budget, sort->keys.count, count, &keys, err));
    TRY(row_store_locate(sort->store, keys.selection, &places, err));
    for (size_t i = 0; i < sort->keys.count; i++)
        TRY(row_store_gather(sort->store, first_key + i, places, count, &keys.columns[i], err));
    memory_free(&places);
    TRY(order_rows(self->base.runtime, sort->keys, keys.columns, count, &sort->order, err));
    self->row_count = MIN(count, sort->limit);
    return sort->ranks ? rank_rows(sort, &keys, err) : STATUS_OK;
}

static Status sort_fetch(const Indexed *self, uint64_t start, uint32_t count, Batch *out,
                         Error *err) {
    const Sort *sort = (const Sort *)self;
    Budget *budget = self->base.runtime->budget;
    TRY(batch_init(budget, self->base.layout.count, count, out, err));
    if (sort->ranks)
        TRY(vector_slice(budget, sort->rank_column, (uint32_t)start, count,
                         &out->columns[out->column_count - 1], err));
    return row_store_fetch(sort->store, (Selection){sort->order + start, count}, sort->is_output,
                           out->columns, err);
}

static void sort_release(void *object) {
    Sort *sort = object;
    row_store_destroy(&sort->store);
    memory_free(&sort->order);
    vector_release(&sort->rank_column);
}

static Status append_key_columns(const ExecContext *context, Operator *input, SortKeys keys,
                                 Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    Exprs columns = {0};
    Layout layout = {0};
    FOR_EACH (column, input->layout) {
        Expr *read;
        const Field field = {.name = "", .type = column->type, .nullable = true};
        TRY(expr_column(context->expressions, column->id, &field, &read, err));
        TRY(LIST_PUSH(arena, columns, read, err));
    }
    FOR_EACH (key, keys)
        TRY(LIST_PUSH(arena, columns, key->expr, err));
    TRY(layout_append_types(arena, &layout, columns, err));
    return exec_project(context, input, layout, columns, out, err);
}

static Status sort_create(const ExecContext *context, Operator *input, SortKeys keys,
                          uint64_t limit, Sort **out, Error *err) {
    Arena *arena = context->expressions->arena;
    Sort *sort;
    TRY(indexed_create(context, input->layout, sizeof *sort, &sort, err));
    TRY(arena_defer(arena, sort_release, sort, err));
    sort->indexed.prepare = sort_prepare;
    sort->indexed.fetch = sort_fetch;
    sort->keys = keys;
    sort->limit = limit;
    TRY(append_key_columns(context, input, keys, &sort->input, err));
    TRY(ARENA_ARRAY(arena, sort->is_output, sort->input->layout.count, err));
    memset(sort->is_output, true, input->layout.count);
    if (limit > 0 && limit <= SMALL_LIMIT && keys.count) {
        Best *best;
        TRY(ARENA_NEW(arena, best, err));
        *best = (Best){streaming_over(sort->input, sort->input->layout), keys, (uint32_t)limit};
        sort->input = &best->streaming.base;
        sort->input->open = best_open;
    }
    *out = sort;
    return STATUS_OK;
}

Status exec_sort(const ExecContext *context, Operator *input, SortKeys keys, uint64_t limit,
                 Operator **out, Error *err) {
    Sort *sort;
    TRY(sort_create(context, input, keys, limit, &sort, err));
    sort->indexed.one_split = true;
    *out = &sort->indexed.base;
    return STATUS_OK;
}

Status exec_ranking(const ExecContext *context, Operator *input, Ranking ranking, Exprs partition,
                    SortKeys order, ColumnId id, Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    SortKeys keys = {0};
    FOR_EACH (expr, partition)
        TRY(LIST_PUSH(arena, keys, ((SortKey){.expr = *expr, .nulls_first = true}), err));
    FOR_EACH (key, order)
        TRY(LIST_PUSH(arena, keys, *key, err));
    Sort *sort;
    TRY(sort_create(context, input, keys, UINT64_MAX, &sort, err));
    sort->ranks = true;
    sort->ranking = ranking;
    sort->partition_keys = partition.count;
    *out = &sort->indexed.base;
    LayoutColumn rank = {id, type_simple(TYPE_INT)};
    return layout_concatenate(arena, input->layout, (Layout){&rank, 1, 1}, &(*out)->layout, err);
}
