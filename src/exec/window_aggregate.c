/* Aggregates over frames. Each distinct frame of a chunk is a group of one accumulator.
 *
 * A small frame is fed its rows. A large one is put together from two states that meet at a pivot:
 *
 *              start          pivot            end
 *     suffix     |<------------|-------------->|    tail
 *
 * The tail grows with the frame's end. When the start passes the pivot, the pivot jumps to the end,
 * and suffixes are computed backwards from it: first one for each block of rows, and then, as the
 * start enters a block, one for each of its rows. So each row is fed at most three times, and few
 * states are held. An aggregate whose states cannot be reused is fed every frame. Sums and their
 * like mostly go the quicker way of window_chain.c. */
#include "column/builder.h"
#include "exec/window_frames.h"

enum { SMALL_GROWING_FRAME = 8, BLOCK_ROWS = 1024, PAIRS = 2048 };

typedef struct Sliding {
    SlidingState *state;
    const FrameTask *task;
    Error *err;
    Accumulator *results;
    uint32_t group_count;
    /* Rows of the front head's chunk that wait to be fed to `results`. */
    uint32_t pair_count;
    uint32_t rows[PAIRS], groups[PAIRS];
} Sliding;

void sliding_release(SlidingState *state) {
    head_release(&state->front);
    head_release(&state->back);
    vector_release(&state->last_results);
    accumulator_destroy(&state->tail);
    accumulator_destroy(&state->blocks);
    accumulator_destroy(&state->suffixes);
}

static Status restart(const Sliding *sliding, Accumulator **accumulator) {
    const FrameTask *task = sliding->task;
    accumulator_destroy(accumulator);
    return accumulator_create(task->runtime->budget, &task->window->call, accumulator,
                              sliding->err);
}

/* ---- Feeding each frame ---- */

static Status flush_pairs(Sliding *sliding) {
    Selection rows = {sliding->rows, sliding->pair_count};
    sliding->pair_count = 0;
    if (!rows.count)
        return STATUS_OK;
    TRY(runtime_check(sliding->task->runtime, sliding->err));
    return accumulator_update(sliding->results,
                              sliding->state->front.chunk.columns + sliding->task->first_argument,
                              rows, sliding->groups, sliding->group_count, sliding->err);
}

static Status feed_frame(Sliding *sliding, Frame frame, uint32_t group) {
    TapeHead *head = &sliding->state->front;
    for (int64_t row = frame.start; row < frame.end;) {
        if (!head_holds(head, row) || sliding->pair_count == PAIRS) {
            TRY(flush_pairs(sliding));
            TRY(tape_seek(sliding->task->tape, head, row, sliding->err));
        }
        uint32_t pair = sliding->pair_count;
        for (int64_t end = MIN(frame.end, head->end); row < end && pair < PAIRS; pair++) {
            sliding->rows[pair] = (uint32_t)(row++ - head->first);
            sliding->groups[pair] = group;
        }
        sliding->pair_count = pair;
    }
    return STATUS_OK;
}

/* ---- Suffixes and the tail ---- */

static Status feed_rows(const Sliding *sliding, TapeHead *head, Frame range, Accumulator *into) {
    enum { STEP_ROWS = 256 };
    uint32_t rows[STEP_ROWS];
    while (range.start < range.end) {
        TRY(tape_seek(sliding->task->tape, head, range.start, sliding->err));
        uint32_t count = 0;
        for (int64_t end = MIN(range.end, head->end); range.start < end && count < STEP_ROWS;)
            rows[count++] = (uint32_t)(range.start++ - head->first);
        TRY(accumulator_update(into, head->chunk.columns + sliding->task->first_argument,
                               (Selection){rows, count}, NULL, 1, sliding->err));
    }
    return STATUS_OK;
}

/* Adds `range` to `carry` in steps from the last, and notes what it holds after each. */
static Status scan_backwards(Sliding *sliding, Frame range, int64_t step, Accumulator *carry,
                             Accumulator **out) {
    TRY(flush_pairs(sliding));
    TRY(restart(sliding, out));
    for (int64_t i = (range.end - range.start + step - 1) / step; i-- > 0;) {
        Frame part = {range.start + i * step, MIN(range.start + (i + 1) * step, range.end)};
        TRY(feed_rows(sliding, &sliding->state->front, part, carry));
        TRY(accumulator_add_group(*out, (uint32_t)i, carry, 0, sliding->err));
    }
    return STATUS_OK;
}

static Status move_pivot(Sliding *sliding, Frame frame) {
    SlidingState *state = sliding->state;
    state->pivot = starts_unbounded(sliding->task->window) ? frame.start : frame.end;
    state->tail_end = state->pivot;
    state->blocks_start = state->suffixes_end = frame.start;
    TRY(restart(sliding, &state->tail));
    if (state->pivot == frame.start)
        return STATUS_OK;
    SCOPED(accumulator_destroy) Accumulator *carry = NULL;
    TRY(restart(sliding, &carry));
    return scan_backwards(sliding, frame, BLOCK_ROWS, carry, &state->blocks);
}

static Status enter_block(Sliding *sliding, int64_t start) {
    SlidingState *state = sliding->state;
    int64_t next_block = (start - state->blocks_start) / BLOCK_ROWS + 1;
    state->suffixes_start = start;
    state->suffixes_end = MIN(state->blocks_start + next_block * BLOCK_ROWS, state->pivot);
    SCOPED(accumulator_destroy) Accumulator *carry = NULL;
    TRY(restart(sliding, &carry));
    TRY(accumulator_add_group(carry, 0, state->blocks, (uint32_t)next_block, sliding->err));
    return scan_backwards(sliding, (Frame){start, state->suffixes_end}, 1, carry, &state->suffixes);
}

static Status combine_frame(Sliding *sliding, Frame frame, uint32_t group) {
    SlidingState *state = sliding->state;
    if (!state->tail || frame.start > state->pivot)
        TRY(move_pivot(sliding, frame));
    if (frame.start < state->pivot) {
        if (frame.start >= state->suffixes_end)
            TRY(enter_block(sliding, frame.start));
        TRY(accumulator_add_group(sliding->results, group, state->suffixes,
                                  (uint32_t)(frame.start - state->suffixes_start), sliding->err));
    }
    TRY(feed_rows(sliding, &state->back, (Frame){state->tail_end, frame.end}, state->tail));
    state->tail_end = frame.end;
    return accumulator_add_group(sliding->results, group, state->tail, 0, sliding->err);
}

/* ---- A chunk ---- */

static bool spans_partition(const WindowCall *window) {
    return starts_unbounded(window) && window->edges[FRAME_END].kind == EDGE_UNBOUNDED;
}

/* Frames of more rows than this are combined. */
static int64_t largest_fed(const Sliding *sliding) {
    const WindowCall *window = sliding->task->window;
    Reuse reuse = accumulator_reuse(sliding->results);
    if (spans_partition(window) ||
        reuse < (starts_unbounded(window) ? REUSE_ONLY_GROUP : REUSE_ANY))
        return INT64_MAX;
    return starts_unbounded(window) ? SMALL_GROWING_FRAME : SMALL_FRAME;
}

/* Lists the chunk's new frames, and sets each row's group, or ROW_NONE while the last chunk's last
 * frame goes on. */
static void list_frames(Sliding *sliding, Frame *restrict frames, uint32_t *restrict groups) {
    FrameTask task = *sliding->task;
    Frame last = sliding->state->last_results ? sliding->state->last : (Frame){-1, -1};
    uint32_t count = 0;
    for (uint32_t i = 0, row_count = task.current->row_count; i < row_count; i++) {
        Frame frame = frames[count] = frame_of(&task, i);
        count += (frame.start != last.start) | (frame.end != last.end);
        groups[i] = count - 1;
        last = frame;
    }
    sliding->group_count = count;
}

static Status add_frames(Sliding *sliding, const Frame *frames) {
    int64_t largest = largest_fed(sliding);
    for (uint32_t group = 0; group < sliding->group_count; group++)
        TRY(frames[group].end - frames[group].start > largest
                ? combine_frame(sliding, frames[group], group)
                : feed_frame(sliding, frames[group], group));
    return flush_pairs(sliding);
}

static Status prepend_last(const Sliding *sliding, uint32_t *groups, Vector **results) {
    const Vector *last = sliding->state->last_results;
    SCOPED(builder_destroy) VectorBuilder *both = NULL;
    TRY(builder_create(sliding->task->runtime->budget, last->type, &both, sliding->err));
    TRY(builder_append(both, last, (Selection){&(uint32_t){last->count - 1}, 1}, sliding->err));
    TRY(builder_append(both, *results, selection_all((*results)->count), sliding->err));
    for (uint32_t i = 0; i < sliding->task->current->row_count; i++)
        groups[i]++;
    vector_release(results);
    return builder_finish(both, results, sliding->err);
}

static Status give_results(Sliding *sliding, uint32_t *groups, Vector **out) {
    Budget *budget = sliding->task->runtime->budget;
    uint32_t count = sliding->task->current->row_count;
    Vector **last = &sliding->state->last_results;
    if (!sliding->group_count)
        return vector_repeat(budget, *last, (*last)->count - 1, count, out, sliding->err);
    SCOPED(vector_release) Vector *results = NULL;
    TRY(accumulator_finish(sliding->results, sliding->group_count, &results, sliding->err));
    if (groups[0] == ROW_NONE)
        TRY(prepend_last(sliding, groups, &results));
    vector_release(last);
    *last = TAKE(results);
    Selection rows = {(*last)->count == count ? NULL : groups, count};
    return vector_take(budget, *last, rows, out, sliding->err);
}

Status sliding_compute(SlidingState *state, const FrameTask *task, Vector **out, int64_t *needed,
                       Error *err) {
    SCOPED(accumulator_destroy) Accumulator *results = NULL;
    SCOPED(memory_free) uint32_t *groups = NULL;
    SCOPED(memory_free) Frame *frames = NULL;
    Sliding sliding = {.state = state, .task = task, .err = err};
    TRY(restart(&sliding, &results));
    sliding.results = results;
    TRY(MEMORY_ARRAY(task->runtime->budget, groups, task->current->row_count, err));
    TRY(MEMORY_ARRAY(task->runtime->budget, frames, task->current->row_count, err));
    list_frames(&sliding, frames, groups);
    Chain chain = {task, state, results, frames, sliding.group_count};
    bool runs = starts_unbounded(task->window) && !spans_partition(task->window) &&
                accumulator_can_extend(results);
    if (runs)
        TRY(chain_running(&chain, err));
    else
        TRY(chain_suits_moving(&chain) ? chain_moving(&chain, err) : add_frames(&sliding, frames));
    Frame last = state->last = frame_of(task, task->current->row_count - 1);
    bool in_tail =
        runs || (starts_unbounded(task->window) && last.end - last.start > largest_fed(&sliding));
    *needed = in_tail || spans_partition(task->window) ? last.end : last.start;
    return give_results(&sliding, groups, out);
}
