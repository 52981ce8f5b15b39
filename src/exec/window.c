/* The window operator. Sorted rows go on a tape, and come out chunk by chunk, each call reading as
 * far behind and ahead as its frames reach. A chunk's columns are:
 *
 *     | the input's | for each call: its arguments, its edges' keys and bounds | shared keys |
 *
 * The last says how many leading keys a row shares with the one before, which marks where
 * partitions and ties begin. If the sort's splits hold whole partitions, each has its own tape. */
#include "column/compare.h"
#include "exec/order.h"
#include "exec/projection.h"
#include "exec/window_frames.h"

typedef struct Window {
    Operator base;
    Operator *sorted;
    Exprs keys; /* the partition's, then the order's */
    int32_t partition_count;
    SortKeys order;
    WindowCalls calls;
    Exprs columns; /* of a chunk, but for the last */
    Layout chunk_layout;
    bool started, follows_splits;
} Window;

typedef struct Edge {
    FrameEdge spec;
    bool is_end;
    size_t key_column; /* the bound's is the next */
    int64_t row;
    TapeHead head;
} Edge;

typedef struct CallState {
    const WindowCall *window;
    size_t first_argument;
    int32_t key_count; /* that its ties share */
    int64_t dense_rank;
    Edge partition_start, peer_start, peer_end, edges[2];
    NthState nth;
    SlidingState sliding;
} CallState;

typedef struct WindowCursor {
    Cursor base;
    const Window *window;
    Puller *puller; /* of all the sorted rows, unless there is `split` */
    Cursor *split;
    Projection keys, columns;
    Batch last_keys;
    Tape *tape;
    TapeHead current;
    CallState *calls;
    int64_t *places; /* room for three rows for each of the current chunk's */
    size_t place_capacity;
} WindowCursor;

/* ---- Filling the tape ---- */

static Status count_shared_keys(WindowCursor *cursor, const Batch *keys, Vector **out, Error *err) {
    Budget *budget = cursor->keys.budget;
    uint32_t count = keys->row_count;
    SCOPED(memory_free) uint32_t *rows = NULL;
    SCOPED(memory_free) uint8_t *equal = NULL;
    TRY(MEMORY_ARRAY(budget, rows, count, err));
    TRY(MEMORY_ARRAY(budget, equal, count, err));
    TRY(vector_create(budget, type_simple(TYPE_INT), count, out, err));
    int32_t *shared = (*out)->values;
    for (uint32_t i = 0; i < count; i++)
        rows[i] = i;
    const Batch *last = &cursor->last_keys;
    memset(equal, 1, count);
    equal[0] = last->row_count > 0;
    shared[0] = equal[0] - 1;
    for (size_t key = 0; key < keys->column_count; key++) {
        const Vector *column = keys->columns[key];
        equal[0] = equal[0] && !vector_compare(last->columns[key], last->row_count - 1, column, 0);
        vector_match(column, rows, column, rows + 1, count - 1, equal + 1);
        for (uint32_t i = 0; i < count; i++)
            shared[i] += equal[i];
    }
    return STATUS_OK;
}

static Status next_chunk(void *state, Batch *out, Error *err) {
    WindowCursor *cursor = state;
    Budget *budget = cursor->keys.budget;
    SCOPED(batch_release) Batch rows = {0};
    SCOPED(batch_release) Batch keys = {0};
    SCOPED(batch_release) Batch columns = {0};
    TRY(cursor->split ? cursor->split->next(cursor->split, &rows, err)
                      : puller_next(cursor->puller, &rows, err));
    if (!rows.selection.count)
        return STATUS_OK;
    TRY(batch_compact(budget, &rows, err));
    TRY(projection_run(&cursor->keys, &rows, rows.selection, &keys, err));
    TRY(projection_run(&cursor->columns, &rows, rows.selection, &columns, err));
    TRY(batch_init(budget, columns.column_count + 1, rows.row_count, out, err));
    for (size_t i = 0; i < columns.column_count; i++)
        out->columns[i] = TAKE(columns.columns[i]);
    TRY(count_shared_keys(cursor, &keys, &out->columns[columns.column_count], err));
    batch_release(&cursor->last_keys);
    cursor->last_keys = batch_move(&keys);
    return STATUS_OK;
}

static const int32_t *shared_counts(const TapeHead *head) {
    return head->chunk.columns[head->chunk.column_count - 1]->values;
}

static int32_t shared_keys(const TapeHead *head, int64_t row) {
    return shared_counts(head)[row - head->first];
}

/* ---- Frames ---- */

/* Moves past the rows after `row` that share `key_count` keys with it, but not past `limit`. */
static Status pass_alike(WindowCursor *cursor, Edge *edge, int64_t row, int32_t key_count,
                         int64_t limit, Error *err) {
    for (edge->row = MAX(edge->row, row + 1); edge->row < limit; edge->row++) {
        TRY(tape_seek(cursor->tape, &edge->head, edge->row, err));
        if (!head_holds(&edge->head, edge->row) || shared_keys(&edge->head, edge->row) < key_count)
            break;
    }
    return STATUS_OK;
}

static Status pass_to_bound(WindowCursor *cursor, Edge *edge, int64_t row, Error *err) {
    const Vector *bounds = cursor->current.chunk.columns[edge->key_column + 1];
    for (TapeHead *head = &edge->head;; edge->row++) {
        TRY(tape_seek(cursor->tape, head, edge->row, err));
        if (edge->row > row && (!head_holds(head, edge->row) ||
                                shared_keys(head, edge->row) < cursor->window->partition_count))
            return STATUS_OK;
        if (order_compare(cursor->window->order.items, head->chunk.columns[edge->key_column],
                          (uint32_t)(edge->row - head->first), bounds,
                          (uint32_t)(row - cursor->current.first)) >= edge->is_end)
            return STATUS_OK;
    }
}

/* For each row of the current chunk, the first that shares `key_count` keys with it. */
static void find_starts(const WindowCursor *cursor, Edge *edge, int32_t key_count, int64_t *out) {
    const int32_t *shared = shared_counts(&cursor->current);
    int64_t start = edge->row, first = cursor->current.first;
    for (int64_t i = 0, count = cursor->current.chunk.row_count; i < count; i++)
        out[i] = start = MAX(start, (first + i) & -(int64_t)(shared[i] < key_count));
    edge->row = start;
}

/* Likewise the row after the last, looking no further than `limit` beyond the chunk. */
static Status find_ends(WindowCursor *cursor, Edge *edge, int32_t key_count, int64_t limit,
                        int64_t *out, Error *err) {
    TRY(pass_alike(cursor, edge, cursor->current.end - 1, key_count, limit, err));
    const int32_t *shared = shared_counts(&cursor->current);
    int64_t end = edge->row, first = cursor->current.first;
    for (int64_t i = cursor->current.chunk.row_count; i-- > 0;) {
        out[i] = end;
        end = MIN(end, (first + i) | INT64_MAX * (shared[i] >= key_count));
    }
    return STATUS_OK;
}

/* `out` comes with the starts of the rows' partitions, and is left with the edge's rows. */
static Status find_edge(WindowCursor *cursor, const CallState *call, Edge *edge, int64_t *out,
                        Error *err) {
    int32_t partition_count = cursor->window->partition_count;
    int64_t first = cursor->current.first, count = cursor->current.chunk.row_count;
    int64_t ahead = (int64_t)edge->spec.offset + edge->is_end;
    switch (edge->spec.kind) {
    case EDGE_UNBOUNDED:
        return edge->is_end ? find_ends(cursor, edge, partition_count, INT64_MAX, out, err)
                            : STATUS_OK;
    case EDGE_ROWS:
        if (ahead > 1)
            TRY(find_ends(cursor, edge, partition_count, first + count - 1 + ahead, out, err));
        for (int64_t i = 0; i < count; i++)
            out[i] = ahead > 1 ? MIN(out[i], first + i + ahead) : MAX(out[i], first + i + ahead);
        break;
    case EDGE_PEERS:
        if (edge->is_end)
            return find_ends(cursor, edge, call->key_count, INT64_MAX, out, err);
        find_starts(cursor, edge, call->key_count, out);
        break;
    default:
        for (int64_t i = 0; i < count; i++) {
            edge->row = MAX(edge->row, out[i]);
            TRY(pass_to_bound(cursor, edge, first + i, err));
            out[i] = edge->row;
        }
    }
    edge->row = out[count - 1];
    return STATUS_OK;
}

/* An end may come before its start. */
static Status find_frames(WindowCursor *cursor, CallState *call, int64_t *starts, int64_t *ends,
                          Error *err) {
    find_starts(cursor, &call->partition_start, cursor->window->partition_count, starts);
    memcpy(ends, starts, cursor->current.chunk.row_count * sizeof *ends);
    TRY(find_edge(cursor, call, &call->edges[FRAME_START], starts, err));
    return find_edge(cursor, call, &call->edges[FRAME_END], ends, err);
}

/* ---- Functions ---- */

static Status compute_ranks(WindowCursor *cursor, CallState *call, int32_t *out, Error *err) {
    WindowKind kind = call->window->kind;
    const int32_t *shared = shared_counts(&cursor->current);
    int32_t partition_count = cursor->window->partition_count, key_count = call->key_count;
    int64_t first = cursor->current.first, count = cursor->current.chunk.row_count;
    int64_t *starts = cursor->places, *peers = starts + count, rank = call->dense_rank, highest = 0;
    if (kind != WINDOW_DENSE_RANK)
        find_starts(cursor, &call->partition_start, partition_count, starts);
    if (kind == WINDOW_RANK)
        find_starts(cursor, &call->peer_start, key_count, peers);
    for (int64_t i = 0; i < count; i++) {
        if (kind == WINDOW_DENSE_RANK)
            rank = rank * (shared[i] >= partition_count) + (shared[i] < key_count);
        else
            rank = (kind == WINDOW_RANK ? peers[i] : first + i) - starts[i] + 1;
        highest = MAX(highest, rank);
        out[i] = (int32_t)rank;
    }
    call->dense_rank = rank;
    if (highest > INT32_MAX)
        return error_set(err, ERR_ARITHMETIC_OVERFLOW, "INT overflow in %s()",
                         call->window->call.name);
    return STATUS_OK;
}

/* The first buckets have one row more. */
static int32_t bucket_of(int64_t position, int64_t size, int64_t buckets) {
    int64_t small = size / buckets, in_large = size % buckets * (small + 1);
    if (position < in_large)
        return (int32_t)(position / (small + 1) + 1);
    return (int32_t)(size % buckets + (position - in_large) / small + 1);
}

static Status compute_shares(WindowCursor *cursor, CallState *call, void *out, Error *err) {
    WindowKind kind = call->window->kind;
    int64_t count = cursor->current.chunk.row_count;
    int64_t *starts = cursor->places, *ends = starts + count, *peers = ends + count;
    TRY(find_frames(cursor, call, starts, ends, err));
    if (kind == WINDOW_PERCENT_RANK)
        find_starts(cursor, &call->peer_start, call->key_count, peers);
    if (kind == WINDOW_CUME_DIST)
        TRY(find_ends(cursor, &call->peer_end, call->key_count, INT64_MAX, peers, err));
    for (int64_t i = 0; i < count; i++) {
        int64_t size = ends[i] - starts[i];
        if (kind == WINDOW_NTILE)
            ((int32_t *)out)[i] =
                bucket_of(cursor->current.first + i - starts[i], size, call->window->n);
        else
            ((double *)out)[i] = (double)(peers[i] - starts[i]) /
                                 (double)(kind == WINDOW_CUME_DIST ? size : MAX(size - 1, 1));
    }
    return STATUS_OK;
}

/* Lowers `*needed` to the first row that the call may yet read. */
static Status compute_over_frames(WindowCursor *cursor, CallState *call, Vector **out,
                                  int64_t *needed, Error *err) {
    const Batch *chunk = &cursor->current.chunk;
    int64_t *starts = cursor->places, *ends = starts + chunk->row_count;
    TRY(find_frames(cursor, call, starts, ends, err));
    FrameTask task = {cursor->window->base.runtime,
                      call->window,
                      cursor->tape,
                      call->first_argument,
                      chunk,
                      starts,
                      ends};
    int64_t first;
    TRY(call->window->kind == WINDOW_AGGREGATE
            ? sliding_compute(&call->sliding, &task, out, &first, err)
            : nth_compute(&call->nth, &task, out, &first, err));
    first = MIN(first, call->edges[FRAME_END].row);
    *needed = MIN(*needed, first);
    return STATUS_OK;
}

static Status compute(WindowCursor *cursor, CallState *call, Vector **out, int64_t *needed,
                      Error *err) {
    if (call->window->kind >= WINDOW_NTH)
        return compute_over_frames(cursor, call, out, needed, err);
    TRY(vector_create_unset(cursor->keys.budget, call->window->call.type,
                            cursor->current.chunk.row_count, out, err));
    return call->window->kind <= WINDOW_DENSE_RANK
               ? compute_ranks(cursor, call, (*out)->values, err)
               : compute_shares(cursor, call, (*out)->values, err);
}

/* ---- The operator ---- */

static Status window_next(Cursor *base, Batch *out, Error *err) {
    WindowCursor *cursor = (WindowCursor *)base;
    const Window *window = cursor->window;
    int64_t first = cursor->current.end;
    TRY(tape_seek(cursor->tape, &cursor->current, first, err));
    if (!head_holds(&cursor->current, first))
        return STATUS_OK;
    const Batch *chunk = &cursor->current.chunk;
    size_t input_count = window->sorted->layout.count;
    TRY(batch_init(cursor->keys.budget, window->base.layout.count, chunk->row_count, out, err));
    for (size_t i = 0; i < input_count; i++)
        out->columns[i] = vector_retain(chunk->columns[i]);
    TRY(MEMORY_RESERVE(cursor->keys.budget, cursor->places, cursor->place_capacity,
                       3 * (size_t)chunk->row_count, err));
    int64_t needed = cursor->current.end;
    for (size_t i = 0; i < window->calls.count; i++)
        TRY(compute(cursor, &cursor->calls[i], &out->columns[input_count + i], &needed, err));
    tape_forget(cursor->tape, needed);
    return STATUS_OK;
}

static void window_release(Cursor *base) {
    WindowCursor *cursor = (WindowCursor *)base;
    for (size_t i = 0; cursor->calls && i < cursor->window->calls.count; i++) {
        CallState *call = &cursor->calls[i];
        head_release(&call->edges[FRAME_START].head);
        head_release(&call->edges[FRAME_END].head);
        head_release(&call->peer_end.head);
        nth_release(&call->nth);
        sliding_release(&call->sliding);
    }
    memory_free(&cursor->calls);
    memory_free(&cursor->places);
    head_release(&cursor->current);
    tape_destroy(&cursor->tape);
    batch_release(&cursor->last_keys);
    projection_release(&cursor->keys);
    projection_release(&cursor->columns);
    puller_destroy(&cursor->puller);
    cursor_close(&cursor->split);
}

static void start_calls(const Window *window, CallState *states) {
    size_t column = window->sorted->layout.count;
    FOR_EACH (call, window->calls) {
        *states = (CallState){.window = call,
                              .first_argument = column,
                              .key_count = window->partition_count + (int32_t)call->order_count};
        column += call->call.arguments.count;
        for (size_t side = FRAME_START; side <= FRAME_END; side++) {
            states->edges[side] = (Edge){
                .spec = call->edges[side], .is_end = side == FRAME_END, .key_column = column};
            column += call->edges[side].kind == EDGE_VALUE ? 2 : 0;
        }
        states++;
    }
}

static Status window_open(Operator *self, size_t split, Cursor **out, Error *err) {
    const Window *window = (Window *)self;
    Budget *budget = self->runtime->budget;
    WindowCursor *cursor = NULL;
    TRY(MEMORY_NEW(budget, cursor, err));
    *cursor = (WindowCursor){.base = {window_next, window_release}, .window = window};
    *out = &cursor->base;
    TRY(MEMORY_ARRAY(budget, cursor->calls, window->calls.count, err));
    start_calls(window, cursor->calls);
    TRY(projection_init(budget, window->keys, &window->sorted->layout, &cursor->keys, err));
    TRY(projection_init(budget, window->columns, &window->sorted->layout, &cursor->columns, err));
    TRY(tape_create(self->runtime, window->chunk_layout, next_chunk, cursor, &cursor->tape, err));
    return window->follows_splits ? window->sorted->open(window->sorted, split, &cursor->split, err)
                                  : puller_create(window->sorted, &cursor->puller, err);
}

static Status window_next_phase(Operator *self, size_t *split_count, Error *err) {
    Window *window = (Window *)self;
    if (!window->started && window->keys.count)
        TRY(sort_prepare_groups(window->sorted, (size_t)window->partition_count,
                                &window->follows_splits, err));
    *split_count = only_phase(&window->started, 1);
    return window->follows_splits ? window->sorted->next_phase(window->sorted, split_count, err)
                                  : STATUS_OK;
}

static Status lay_out_chunks(const ExecContext *context, Window *window, Error *err) {
    Arena *arena = context->expressions->arena;
    TRY(layout_expressions(context->expressions, window->sorted->layout, &window->columns, err));
    FOR_EACH (call, window->calls) {
        FOR_EACH (argument, call->call.arguments)
            TRY(LIST_PUSH(arena, window->columns, *argument, err));
        for (size_t side = FRAME_START; side <= FRAME_END; side++) {
            if (call->edges[side].kind != EDGE_VALUE)
                continue;
            TRY(LIST_PUSH(arena, window->columns, call->edges[side].key, err));
            TRY(LIST_PUSH(arena, window->columns, call->edges[side].bound, err));
        }
    }
    TRY(layout_append_types(arena, &window->chunk_layout, window->columns, err));
    return LIST_PUSH(arena, window->chunk_layout, ((LayoutColumn){0, type_simple(TYPE_INT)}), err);
}

Status exec_window(const ExecContext *context, Operator *input, Exprs partition, SortKeys order,
                   WindowCalls calls, Layout columns, Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    Window *window;
    TRY(ARENA_NEW(arena, window, err));
    *window = (Window){
        .base = {.runtime = context->runtime, .next_phase = window_next_phase, .open = window_open},
        .sorted = input,
        .partition_count = (int32_t)partition.count,
        .order = order,
        .calls = calls};
    *out = &window->base;
    SortKeys keys = {0};
    FOR_EACH (expr, partition)
        TRY(LIST_PUSH(arena, keys, ((SortKey){.expr = *expr, .nulls_first = true}), err));
    FOR_EACH (key, order)
        TRY(LIST_PUSH(arena, keys, *key, err));
    FOR_EACH (key, keys)
        TRY(LIST_PUSH(arena, window->keys, key->expr, err));
    if (keys.count)
        TRY(exec_sort(context, input, keys, UINT64_MAX, &window->sorted, err));
    TRY(layout_concatenate(arena, input->layout, columns, &window->base.layout, err));
    return lay_out_chunks(context, window, err);
}
