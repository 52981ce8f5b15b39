/* row_number, rank and dense_rank: sorts, then compares each row's keys with the last row's. */
#include "column/compare.h"
#include "exec/operators.h"
#include "exec/projection.h"
#include "exec/streaming.h"

/* The sort gives one split at a time, so this state passes from cursor to cursor. */
typedef struct Ranker {
    Streaming streaming;
    Ranking ranking;
    size_t partition_keys;
    Projection keys;
    Batch last_keys;
    int32_t row_number, rank;
} Ranker;

typedef struct RankerCursor {
    Cursor base;
    Ranker *ranker;
    Cursor *input;
} RankerCursor;

static int32_t next_rank(Ranker *ranker, const Batch *keys, uint32_t row) {
    const Batch *last = row ? keys : &ranker->last_keys;
    uint32_t last_row = (row ? row : last->row_count) - 1;
    size_t shared = 0;
    while (shared < last->column_count &&
           vector_compare(last->columns[shared], last_row, keys->columns[shared], row) == 0)
        shared++;
    if (last->row_count == 0 || shared < ranker->partition_keys)
        return ranker->row_number = ranker->rank = 1;
    ranker->row_number++;
    if (ranker->ranking == RANKING_ROW_NUMBER || shared < keys->column_count)
        ranker->rank =
            ranker->ranking == RANKING_DENSE_RANK ? ranker->rank + 1 : ranker->row_number;
    return ranker->rank;
}

static Status ranker_next(Cursor *base, Batch *out, Error *err) {
    RankerCursor *cursor = (RankerCursor *)base;
    Ranker *ranker = cursor->ranker;
    Budget *budget = ranker->keys.budget;
    SCOPED(batch_release) Batch rows = {0};
    SCOPED(batch_release) Batch keys = {0};
    TRY(cursor->input->next(cursor->input, &rows, err));
    if (rows.selection.count == 0)
        return STATUS_OK;
    TRY(projection_run(&ranker->keys, &rows, rows.selection, &keys, err));
    TRY(batch_init(budget, rows.column_count + 1, rows.row_count, out, err));
    for (size_t i = 0; i < rows.column_count; i++)
        out->columns[i] = TAKE(rows.columns[i]);
    Vector **ranks = &out->columns[rows.column_count];
    TRY(vector_create_unset(budget, type_simple(TYPE_INT), rows.row_count, ranks, err));
    for (uint32_t row = 0; row < rows.row_count; row++)
        ((int32_t *)(*ranks)->values)[row] = next_rank(ranker, &keys, row);
    batch_release(&ranker->last_keys);
    ranker->last_keys = batch_move(&keys);
    return STATUS_OK;
}

static void cursor_release(Cursor *base) {
    cursor_close(&((RankerCursor *)base)->input);
}

static Status ranker_open(Operator *self, size_t split, Cursor **out, Error *err) {
    RankerCursor *cursor = NULL;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (RankerCursor){.base = {ranker_next, cursor_release}, .ranker = (Ranker *)self};
    *out = &cursor->base;
    Operator *input = cursor->ranker->streaming.input;
    return input->open(input, split, &cursor->input, err);
}

static void ranker_release(void *object) {
    Ranker *ranker = object;
    projection_release(&ranker->keys);
    batch_release(&ranker->last_keys);
}

Status exec_ranking(const ExecContext *context, Operator *input, Ranking ranking, Exprs partition,
                    SortKeys order, ColumnId id, Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    SortKeys keys = {0};
    Exprs expressions = {0};
    FOR_EACH (expr, partition)
        TRY(LIST_PUSH(arena, keys, ((SortKey){.expr = *expr, .nulls_first = true}), err));
    FOR_EACH (key, order)
        TRY(LIST_PUSH(arena, keys, *key, err));
    FOR_EACH (key, keys)
        TRY(LIST_PUSH(arena, expressions, key->expr, err));
    LayoutColumn rank = {id, type_simple(TYPE_INT)};
    Layout layout;
    Ranker *ranker;
    TRY(layout_concatenate(arena, input->layout, (Layout){&rank, 1, 1}, &layout, err));
    TRY(exec_sort(context, input, keys, UINT64_MAX, &input, err));
    TRY(ARENA_NEW(arena, ranker, err));
    *ranker = (Ranker){.streaming = streaming_over(input, layout),
                       .ranking = ranking,
                       .partition_keys = partition.count};
    *out = &ranker->streaming.base;
    (*out)->open = ranker_open;
    TRY(arena_defer(arena, ranker_release, ranker, err));
    return projection_init(context->runtime->budget, expressions, &input->layout, &ranker->keys,
                           err);
}
