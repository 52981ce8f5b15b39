/* Each round has two tasks. The thread that ends first helps with the tasks that the other starts.
 */
#include "exec/relay.h"

#include "base/progress.h"
#include "column/window.h"
#include "exec/puller.h"

enum { FIRST_PACE = 16 }; /* in batches, until a window shows how many it takes */

typedef struct Relay {
    Operator *input;
    Sink sink;
    void *state;
    size_t first_split, worker, split;
    Puller *puller; /* or else the cursor */
    Cursor *cursor;
    BatchWindow ready, ahead;
    bool reads_ahead, has_ended;
    atomic_bool is_reading; /* in this round */
} Relay;

static void relay_release(Relay *relay) {
    batch_window_release(&relay->ready);
    batch_window_release(&relay->ahead);
    puller_destroy(&relay->puller);
    cursor_close(&relay->cursor);
}

/* Without reading ahead, each batch goes to the sink at once, to the end of the split. */
static Status read_window(Relay *relay, Error *err) {
    const Runtime *runtime = relay->input->runtime;
    do {
        SCOPED(batch_release) Batch batch = {0};
        TRY(runtime_check(runtime, err));
        TRY(relay->puller ? puller_next(relay->puller, &batch, err)
                          : relay->cursor->next(relay->cursor, &batch, err));
        relay->has_ended = batch.selection.count == 0;
        if (!relay->has_ended)
            TRY(relay->reads_ahead
                    ? batch_window_add(runtime->budget, &relay->ahead, &batch, err)
                    : relay->sink(relay->state, relay->worker, relay->split, &batch, err));
    } while (!relay->has_ended && !batch_window_is_full(runtime->budget, &relay->ahead));
    return STATUS_OK;
}

static Status give_window(const Relay *relay, BatchWindow *window, Error *err) {
    for (size_t i = 0; i < window->count; i++)
        TRY(relay->sink(relay->state, relay->worker, relay->split, &window->items[i], err));
    batch_window_release(window);
    return STATUS_OK;
}

static Status give_ready(Relay *relay, Error *err) {
    TRY(give_window(relay, &relay->ready, err));
    return relay->sink(relay->state, relay->worker, relay->split, &(Batch){0}, err);
}

/* Only the caller's thread gives, whichever task it gets. */
static Status give_or_read(void *context, size_t task, size_t thread, Error *err) {
    (void)task;
    Relay *relay = context;
    if (thread == 0 && relay->ready.count)
        return give_ready(relay, err);
    return atomic_exchange(&relay->is_reading, true) ? STATUS_OK : read_window(relay, err);
}

static Status run(Relay *relay, Error *err) {
    TRY(read_window(relay, err));
    while (!relay->has_ended) {
        relay->ready = relay->ahead;
        relay->ahead = (BatchWindow){0};
        if (relay->puller)
            puller_pace(relay->puller, relay->ready.count);
        relay->is_reading = false;
        TRY(runtime_run(relay->input->runtime, 2, give_or_read, relay, err));
        if (relay->ready.count)
            TRY(give_ready(relay, err));
    }
    return give_window(relay, &relay->ahead, err);
}

Status relay_in_order(Operator *input, Sink sink, void *state, Error *err) {
    SCOPED(relay_release)
    Relay relay = {.input = input, .sink = sink, .state = state, .reads_ahead = true};
    TRY(puller_create(input, &relay.puller, err));
    puller_pace(relay.puller, FIRST_PACE);
    return run(&relay, err);
}

static Status relay_split(void *context, size_t split, size_t worker, Error *err) {
    SCOPED(relay_release) Relay relay = *(const Relay *)context;
    relay.worker = worker;
    relay.split = relay.first_split + split;
    TRY(relay.input->open(relay.input, split, &relay.cursor, err));
    return run(&relay, err);
}

Status relay_drain(Operator *input, Sink sink, void *state, Error *err) {
    Relay phase = {.input = input, .sink = sink, .state = state};
    for (size_t split_count;; phase.first_split += split_count) {
        split_count = 0;
        TRY(input->next_phase(input, &split_count, err));
        if (split_count == 0)
            return STATUS_OK;
        phase.reads_ahead = split_count < runtime_threads(input->runtime);
        TRY(progress_run(input->runtime, split_count, relay_split, &phase, err));
    }
}
