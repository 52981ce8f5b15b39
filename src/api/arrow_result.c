/* A result as an Arrow stream. The arrays are made on all threads, ahead of the reader. */
#include <errno.h>
#include <stdio.h>

#include "api/arrow_packer.h"
#include "api/handles.h"
#include "column/arrow.h"
#include "exec/puller.h"

/* A reader that keeps its arrays needs the memory anyway, so the work may run this many times as
 * far ahead as it has kept. That is what lets threads work on large splits side by side. */
enum { LEAD_PER_KEPT_BYTE = 8 };

typedef struct ResultStream {
    silt_result *result;
    Operator *packer;
    Puller *puller;
    size_t kept_bytes; /* given since the reader last released anything */
    size_t used_bytes; /* of the budget, after the last array was given */
    int failure;       /* an errno value, repeated by every later call */
    char message[sizeof(silt_error) + sizeof "[] "];
} ResultStream;

static Budget *budget_of(const ResultStream *state) {
    return state->result->statement.arena.budget;
}

static int fail(ResultStream *state, const Error *err) {
    snprintf(state->message, sizeof state->message, "[%s] %s", error_class_name(err->error_class),
             err->message);
    state->failure = err->error_class == ERR_OUT_OF_MEMORY ? ENOMEM : EIO;
    return state->failure;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    ResultStream *state = stream->private_data;
    Error err;
    if (arrow_export_schema(budget_of(state), state->result->schema, out, &err) != STATUS_OK)
        return fail(state, &err);
    return 0;
}

static Status export_next(ResultStream *state, struct ArrowArray *out, Error *err) {
    SCOPED(batch_release) Batch batch = {0};
    if (!state->puller)
        return STATUS_OK;
    if (budget_used_bytes(budget_of(state)) < state->used_bytes)
        state->kept_bytes = 0;
    puller_allow(state->puller, state->kept_bytes * LEAD_PER_KEPT_BYTE);
    packer_note_kept(state->packer, state->kept_bytes);
    TRY(result_next(state->result, state->puller, &batch, err));
    if (batch.row_count)
        state->kept_bytes += packer_take(state->packer, out);
    else
        puller_destroy(&state->puller);
    state->used_bytes = budget_used_bytes(budget_of(state));
    return STATUS_OK;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    ResultStream *state = stream->private_data;
    Error err;
    *out = (struct ArrowArray){0};
    if (!state->failure && export_next(state, out, &err) != STATUS_OK)
        return fail(state, &err);
    return state->failure;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const ResultStream *state = stream->private_data;
    return state->failure ? state->message : NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    ResultStream *state = stream->private_data;
    puller_destroy(&state->puller);
    silt_result_close(state->result);
    stream->release = NULL;
}

static Status export_result(silt_result *take, struct ArrowArrayStream *out, Error *err) {
    SCOPED(result_release) silt_result *result = take;
    TRY(api_require(result, "result", err));
    TRY(api_require(out, "place for the stream", err));
    ResultStream *state;
    TRY(ARENA_NEW(&result->statement.arena, state, err));
    TRY(packer_create(&result->statement.arena, result->rows, result->schema, &state->packer, err));
    TRY(puller_create(state->packer, &state->puller, err));
    state->result = TAKE(result);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, state};
    return STATUS_OK;
}

silt_status silt_result_to_arrow(silt_result *result, struct ArrowArrayStream *stream,
                                 silt_error *error) {
    Error err;
    return api_return(export_result(result, stream, &err), &err, error);
}
