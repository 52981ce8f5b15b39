/* A window of consecutive splits, each with a queue of batches. When the first has nothing to hand
 * out, a round runs them all on the pool until enough is queued. What counts as enough starts at
 * one batch and doubles, so that a LIMIT reads little and a full read uses every thread. A failure
 * waits its turn like a batch, so a reader that stops early never sees it. */
#include "exec/puller.h"

#include "base/progress.h"

enum { SPLITS_PER_THREAD = 8, MOST_BYTES_PER_THREAD = 16 << 20, MOST_BATCHES_PER_THREAD = 256 };

enum { GUESSED_COLUMN_BYTES = 256 << 10 };

typedef struct Lane {
    Cursor *cursor;
    Batch *queue;
    size_t capacity, count, handed_out;
    bool ended, failed;
    Error error;
} Lane;

struct Puller {
    Operator *input;
    size_t split, split_count; /* the first of the window, and those of this phase */
    bool ended;
    size_t batch_allowance;
    size_t byte_ceiling; /* on the budget's use, which is how batches are weighed */
    size_t extra_bytes;
    size_t pace, round_end; /* of `queued` */
    atomic_size_t queued;
    atomic_size_t cursor_bytes; /* that a split takes for its first batch; at first a guess */
    size_t lane_count;
    Lane *lanes;
};

static Lane *lane_of(const Puller *puller, size_t split) {
    return &puller->lanes[split % puller->lane_count];
}

static Status fill_lane(Puller *puller, size_t split, Error *err) {
    Lane *lane = lane_of(puller, split);
    const Runtime *runtime = puller->input->runtime;
    size_t ceiling =
        MIN(puller->byte_ceiling + puller->extra_bytes, budget_limit_bytes(runtime->budget) / 2);
    ceiling = MAX(ceiling, puller->byte_ceiling);
    while (!lane->ended) {
        bool is_awaited = split == puller->split && lane->count == 0;
        bool opens = !lane->cursor;
        size_t used = budget_used_bytes(runtime->budget);
        /* With hundreds of columns, a second cursor costs more than working ahead gains. */
        size_t more = opens && puller->pace ? puller->cursor_bytes : 0;
        if (!is_awaited && (puller->queued >= puller->round_end || used + more > ceiling))
            break;
        TRY(runtime_check(runtime, err));
        if (opens)
            TRY(puller->input->open(puller->input, split, &lane->cursor, err));
        TRY(MEMORY_RESERVE(runtime->budget, lane->queue, lane->capacity, lane->count + 1, err));
        SCOPED(batch_release) Batch batch = {0};
        TRY(lane->cursor->next(lane->cursor, &batch, err));
        lane->ended = batch.selection.count == 0;
        if (opens) {
            size_t now = budget_used_bytes(runtime->budget);
            size_t taken = lane->ended ? 0 : now - MIN(used, now);
            /* A split that goes on with the last one's file takes little. */
            if (split == 0 || taken > puller->cursor_bytes)
                puller->cursor_bytes = taken;
        }
        if (!lane->ended) {
            lane->queue[lane->count++] = batch_move(&batch);
            puller->queued++;
        }
    }
    return STATUS_OK;
}

static Status run_lane(void *context, size_t task, size_t worker, Error *err) {
    (void)worker, (void)err;
    Puller *puller = context;
    Lane *lane = lane_of(puller, puller->split + task);
    if (fill_lane(puller, puller->split + task, &lane->error) != STATUS_OK)
        lane->failed = lane->ended = true;
    if (lane->ended)
        cursor_close(&lane->cursor);
    return STATUS_OK;
}

static Status run_round(Puller *puller, Error *err) {
    const Runtime *runtime = puller->input->runtime;
    size_t threads = runtime_threads(runtime);
    size_t used = budget_used_bytes(runtime->budget);
    size_t spare = budget_limit_bytes(runtime->budget) / 8;
    if (puller->queued == 0)
        puller->byte_ceiling = used + MIN(threads * MOST_BYTES_PER_THREAD, spare);
    puller->round_end = puller->pace ? MIN(puller->queued + puller->pace, puller->batch_allowance)
                                     : puller->batch_allowance;
    size_t lanes = MIN(puller->lane_count, puller->split_count - puller->split);
    TRY(runtime_run(runtime, lanes, run_lane, puller, err));
    puller->batch_allowance = MIN(puller->batch_allowance * 2, threads * MOST_BATCHES_PER_THREAD);
    return STATUS_OK;
}

Status puller_create(Operator *input, Puller **out, Error *err) {
    SCOPED(puller_destroy) Puller *puller = NULL;
    TRY(MEMORY_NEW(input->runtime->budget, puller, err));
    size_t lane_count = runtime_threads(input->runtime) * SPLITS_PER_THREAD;
    TRY(MEMORY_ZEROED(input->runtime->budget, puller->lanes, lane_count, err));
    puller->input = input;
    puller->lane_count = lane_count;
    puller->batch_allowance = 1;
    puller->cursor_bytes = input->layout.count * GUESSED_COLUMN_BYTES;
    *out = TAKE(puller);
    return STATUS_OK;
}

void puller_allow(Puller *puller, size_t extra_bytes) {
    puller->extra_bytes = extra_bytes;
}

void puller_pace(Puller *puller, size_t batch_count) {
    puller->pace = batch_count;
}

Status puller_next(Puller *puller, Batch *out, Error *err) {
    while (!puller->ended) {
        Lane *lane = lane_of(puller, puller->split);
        if (puller->split == puller->split_count) {
            puller->split = puller->split_count = 0;
            TRY(puller->input->next_phase(puller->input, &puller->split_count, err));
            puller->ended = puller->split_count == 0;
            progress_expect(puller->input->runtime, puller->split_count);
        } else if (lane->count) {
            *out = batch_move(&lane->queue[lane->handed_out++]);
            if (lane->handed_out == lane->count)
                lane->handed_out = lane->count = 0;
            puller->queued--;
            break;
        } else if (lane->failed) {
            *err = lane->error;
            return STATUS_FAILED;
        } else if (lane->ended) {
            lane->ended = false;
            puller->split++;
            progress_advance(puller->input->runtime, 1);
        } else {
            TRY(run_round(puller, err));
        }
    }
    return STATUS_OK;
}

void puller_destroy(Puller **puller) {
    if (!*puller)
        return;
    for (size_t i = 0; i < (*puller)->lane_count; i++) {
        Lane *lane = &(*puller)->lanes[i];
        for (size_t j = 0; j < lane->count; j++)
            batch_release(&lane->queue[j]);
        memory_free(&lane->queue);
        cursor_close(&lane->cursor);
    }
    memory_free(&(*puller)->lanes);
    memory_free(puller);
}
