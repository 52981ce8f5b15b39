/* The window functions that pick one row of the frame: first, last, nth_value, lag and lead. To
 * ignore NULLs, at most n rows that have a value are queued. */
#include "column/builder.h"
#include "exec/window_frames.h"

enum { NO_ROW = -1 };

void nth_release(NthState *state) {
    head_release(&state->picker);
    head_release(&state->scanner);
    memory_free(&state->present);
}

static int64_t queued(const NthState *state) {
    return (int64_t)(state->back - state->front);
}

static Status enqueue(NthState *state, Budget *budget, int64_t row, Error *err) {
    if (state->back == state->capacity && state->front > state->back / 2) {
        state->back -= state->front;
        memmove(state->present, state->present + state->front, state->back * sizeof row);
        state->front = 0;
    }
    if (state->back == state->capacity)
        TRY(MEMORY_RESERVE(budget, state->present, state->capacity, state->back + 1, err));
    state->present[state->back++] = row;
    return STATUS_OK;
}

static Status pick_present(NthState *state, const FrameTask *task, Frame frame, int64_t *out,
                           Error *err) {
    int64_t n = task->window->n;
    bool from_end = task->window->kind == WINDOW_NTH_LAST;
    while (queued(state) && state->present[state->front] < frame.start)
        state->front++;
    TapeHead *head = &state->scanner;
    int64_t row = MAX(state->scanned, frame.start);
    for (; row < frame.end && (from_end || queued(state) < n); row++) {
        TRY(tape_seek(task->tape, head, row, err));
        if (vector_is_null(head->chunk.columns[task->first_argument],
                           (uint32_t)(row - head->first)))
            continue;
        state->front += queued(state) == n;
        TRY(enqueue(state, task->runtime->budget, row, err));
    }
    state->scanned = row;
    *out = queued(state) < n ? NO_ROW : state->present[from_end ? state->front : state->back - 1];
    return STATUS_OK;
}

static Status pick_rows(NthState *state, const FrameTask *task, int64_t *picks, Error *err) {
    const WindowCall *window = task->window;
    for (uint32_t i = 0; i < task->current->row_count; i++) {
        Frame frame = frame_of(task, i);
        if (window->ignore_nulls)
            TRY(pick_present(state, task, frame, &picks[i], err));
        else
            picks[i] =
                (window->kind == WINDOW_NTH ? frame.start + window->n - 1 : frame.end - window->n) |
                NO_ROW * (frame.end - frame.start < window->n);
    }
    return STATUS_OK;
}

/* Appends the picks from `*next` on, for as long as they come from one vector. */
static Status append_run(NthState *state, const FrameTask *task, const int64_t *picks,
                         uint32_t *rows, uint32_t *next, VectorBuilder *out, Error *err) {
    uint32_t i = *next, count = 0, total = task->current->row_count;
    const Vector *defaults = task->window->call.arguments.count > 1
                                 ? task->current->columns[task->first_argument + 1]
                                 : NULL;
    bool has_default =
        defaults && !(defaults->shape == VECTOR_CONSTANT && vector_is_null(defaults, 0));
    const Vector *source = task->current->columns[task->first_argument + has_default];
    TapeHead *head = &state->picker;
    if (picks[i] == NO_ROW) {
        for (; i < total && picks[i] == NO_ROW; i++)
            rows[count++] = has_default ? i : ROW_NONE;
    } else {
        TRY(tape_seek(task->tape, head, picks[i], err));
        source = head->chunk.columns[task->first_argument];
        for (int64_t first = head->first, end = head->end; i < total; i++) {
            bool is_none = picks[i] == NO_ROW;
            bool is_elsewhere = (picks[i] < first) | (picks[i] >= end);
            if (has_default ? is_elsewhere : is_elsewhere != is_none)
                break;
            rows[count++] = (uint32_t)(picks[i] - first) | ROW_NONE * is_none;
        }
    }
    *next = i;
    return builder_append(out, source, (Selection){rows, count}, err);
}

/* While the start stays where it is, the next pick is the last one, which the picker holds, or a
 * later row of the queue, or beyond the frame. */
static int64_t first_needed(const NthState *state, const WindowCall *window, Frame frame) {
    if (!starts_unbounded(window))
        return frame.start;
    if (window->kind == WINDOW_NTH_LAST && window->n > 1)
        return queued(state) ? state->present[state->front] : frame.end - window->n;
    return frame.end;
}

Status nth_compute(NthState *state, const FrameTask *task, Vector **out, int64_t *needed,
                   Error *err) {
    Budget *budget = task->runtime->budget;
    uint32_t count = task->current->row_count;
    SCOPED(memory_free) int64_t *picks = NULL;
    SCOPED(memory_free) uint32_t *rows = NULL;
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    TRY(MEMORY_ARRAY(budget, picks, count, err));
    TRY(MEMORY_ARRAY(budget, rows, count, err));
    TRY(builder_create(budget, task->window->call.type, &builder, err));
    TRY(builder_reserve(builder, count, err));
    TRY(pick_rows(state, task, picks, err));
    for (uint32_t next = 0; next < count;)
        TRY(append_run(state, task, picks, rows, &next, builder, err));
    *needed = first_needed(state, task->window, frame_of(task, count - 1));
    return builder_finish(builder, out, err);
}
