/* Totals over frames, each made from its neighbour's state and the rows by which the two differ, so
 * that a whole chunk is a few calls of one loop. Running frames are one chain. Moving frames that
 * overlap are cut at a pivot: their heads are a chain backwards from it, and their tails forwards.
 */
#include "exec/window_frames.h"

/* Moving frames are chained afresh for each chunk, which long ones would not repay. */
enum { LINKS = 1024, FED_FRAME = 4, LONGEST_FRAME_CHUNKS = 8 };

/* Rows of the head's chunk that wait for accumulator_extend. */
typedef struct Links {
    const Chain *chain;
    Accumulator *into;
    TapeHead *head;
    uint32_t rows[LINKS], groups[LINKS], bases[LINKS];
} Links;

/* Then moves the head to `row`, unless that is negative. */
static Status flush_links(Links *links, uint32_t count, int64_t row, Error *err) {
    const FrameTask *task = links->chain->task;
    Vector *const *columns =
        links->head->shared ? links->head->chunk.columns : task->current->columns;
    TRY(runtime_check(task->runtime, err));
    TRY(accumulator_extend(links->into, columns + task->first_argument,
                           (Selection){links->rows, count}, links->groups, links->bases,
                           links->chain->count, err));
    return row < 0 ? STATUS_OK : tape_seek(task->tape, links->head, row, err);
}

/* Makes `group` what `base` holds, and the rows `added`. `*count` links are waiting. */
static ALWAYS_INLINE Status link_group(Links *links, uint32_t *count, Frame added, uint32_t group,
                                       uint32_t base, Error *err) {
    bool is_copy = added.start >= added.end;
    int64_t row = added.start;
    do {
        if (UNLIKELY(*count == LINKS || (!head_holds(links->head, row) && !is_copy))) {
            TRY(flush_links(links, *count, is_copy ? -1 : row, err));
            *count = 0;
        }
        links->rows[*count] = (uint32_t)(row - links->head->first) | ROW_NONE * is_copy;
        links->groups[*count] = group;
        links->bases[(*count)++] = base;
        base = group;
    } while (++row < added.end);
    return STATUS_OK;
}

Status chain_running(const Chain *chain, Error *err) {
    SlidingState *state = chain->state;
    if (chain->count == 0)
        return STATUS_OK;
    Frame last = state->last;
    if (state->tail && chain->frames[0].start == last.start)
        TRY(accumulator_add_group(chain->results, 0, state->tail, 0, err));
    Links links = {chain, chain->results, .head = &state->front};
    uint32_t waiting = 0;
    for (uint32_t group = 0, count = chain->count; group < count; group++) {
        Frame frame = chain->frames[group];
        uint32_t base = group - ((frame.start == last.start) & (group > 0));
        TRY(link_group(&links, &waiting, (Frame){MAX(frame.start, last.end), frame.end}, group,
                       base, err));
        last = frame;
    }
    TRY(flush_links(&links, waiting, -1, err));
    accumulator_destroy(&state->tail);
    TRY(accumulator_create(chain->task->runtime->budget, &chain->task->window->call, &state->tail,
                           err));
    return accumulator_add_group(state->tail, 0, chain->results, chain->count - 1, err);
}

bool chain_suits_moving(const Chain *chain) {
    const WindowCall *window = chain->task->window;
    if (starts_unbounded(window) || !accumulator_can_extend(chain->results))
        return false;
    int64_t longest = 0, total = 0;
    for (const Frame *frame = chain->frames; frame < chain->frames + chain->count; frame++) {
        longest = MAX(longest, frame->end - frame->start);
        total += frame->end - frame->start;
    }
    bool has_reals =
        window->call.arguments.count && type_is_float(window->call.arguments.items[0]->type);
    return total > (int64_t)FED_FRAME * chain->count && (!has_reals || longest > SMALL_FRAME) &&
           longest <= (int64_t)LONGEST_FRAME_CHUNKS * chain->task->current->row_count;
}

Status chain_moving(const Chain *chain, Error *err) {
    Budget *budget = chain->task->runtime->budget;
    const Frame *frames = chain->frames;
    SCOPED(accumulator_destroy) Accumulator *tail_totals = NULL;
    SCOPED(memory_free) uint32_t *groups = NULL;
    TRY(accumulator_create(budget, &chain->task->window->call, &tail_totals, err));
    TRY(MEMORY_ARRAY(budget, groups, chain->count, err));
    Links heads = {chain, chain->results, .head = &chain->state->front};
    Links tails = {chain, tail_totals, .head = &chain->state->back};
    uint32_t waiting_heads = 0, waiting_tails = 0;
    for (uint32_t first = 0, end = 1; first < chain->count; first = end++) {
        int64_t pivot = frames[first].end;
        for (; end < chain->count && frames[end].start < pivot; end++)
            TRY(link_group(&tails, &waiting_tails, (Frame){frames[end - 1].end, frames[end].end},
                           end, end - 1, err));
        for (uint32_t group = end, base = end - 1; group-- > first; base = group) {
            TRY(link_group(&heads, &waiting_heads, (Frame){frames[group].start, pivot}, group, base,
                           err));
            pivot = frames[group].start;
            groups[group] = group;
        }
    }
    TRY(flush_links(&heads, waiting_heads, -1, err));
    TRY(flush_links(&tails, waiting_tails, -1, err));
    return accumulator_merge(chain->results, tail_totals, groups, chain->count, chain->count, err);
}
