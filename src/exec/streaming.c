/* Filter, project, intercept and limit: the operators that hold no rows. */
#include "exec/streaming.h"

#include "base/mutex.h"
#include "exec/operators.h"
#include "exec/projection.h"

Status streaming_next_phase(Operator *self, size_t *split_count, Error *err) {
    Operator *input = ((Streaming *)self)->input;
    return input->next_phase(input, split_count, err);
}

/* A filter is a mapping with one expression, its predicate. */
typedef struct Mapping {
    Streaming streaming;
    Exprs expressions;
    StatusCode (*next)(Cursor *cursor, Batch *out, Error *err);
    size_t earlier_splits, phase_splits;
} Mapping;

typedef struct MappingCursor {
    Cursor base;
    const Runtime *runtime;
    Cursor *input;
    Projection projection;
} MappingCursor;

static Status filter_next(Cursor *base, Batch *out, Error *err) {
    MappingCursor *cursor = (MappingCursor *)base;
    while (true) {
        SCOPED(batch_release) Batch batch = {0};
        TRY(runtime_check(cursor->runtime, err));
        TRY(cursor->input->next(cursor->input, &batch, err));
        if (batch.selection.count == 0)
            return STATUS_OK;
        Selection kept;
        TRY(evaluator_filter(cursor->projection.evaluators[0], &batch, batch.selection, &kept,
                             err));
        if (kept.count == 0)
            continue;
        if (kept.count < batch.selection.count)
            TRY(batch_select(cursor->runtime->budget, &batch, kept, err));
        *out = batch_move(&batch);
        return STATUS_OK;
    }
}

static Status project_next(Cursor *base, Batch *out, Error *err) {
    MappingCursor *cursor = (MappingCursor *)base;
    SCOPED(batch_release) Batch batch = {0};
    TRY(cursor->input->next(cursor->input, &batch, err));
    if (batch.selection.count == 0)
        return STATUS_OK;
    return projection_run(&cursor->projection, &batch, batch.selection, out, err);
}

static void mapping_release(Cursor *base) {
    MappingCursor *cursor = (MappingCursor *)base;
    projection_release(&cursor->projection);
    cursor_close(&cursor->input);
}

static Status mapping_open(Operator *self, size_t split, Cursor **out, Error *err) {
    const Mapping *mapping = (Mapping *)self;
    Operator *input = mapping->streaming.input;
    MappingCursor *cursor = NULL;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (MappingCursor){.base = {mapping->next, mapping_release}, .runtime = self->runtime};
    *out = &cursor->base;
    TRY(projection_init(self->runtime->budget, mapping->expressions, &input->layout,
                        &cursor->projection, err));
    for (size_t i = 0; i < cursor->projection.count; i++)
        evaluator_set_part(cursor->projection.evaluators[i], mapping->earlier_splits + split);
    return input->open(input, split, &cursor->input, err);
}

static Status mapping_next_phase(Operator *self, size_t *split_count, Error *err) {
    Mapping *mapping = (Mapping *)self;
    TRY(streaming_next_phase(self, split_count, err));
    mapping->earlier_splits += mapping->phase_splits;
    mapping->phase_splits = *split_count;
    return STATUS_OK;
}

static Status mapping_create(const ExecContext *context, Mapping wanted, Operator **out,
                             Error *err) {
    Mapping *mapping;
    TRY(ARENA_NEW(context->expressions->arena, mapping, err));
    *mapping = wanted;
    *out = &mapping->streaming.base;
    (*out)->open = mapping_open;
    (*out)->next_phase = mapping_next_phase;
    return STATUS_OK;
}

Status exec_filter(const ExecContext *context, Operator *input, Expr *predicate, Operator **out,
                   Error *err) {
    Mapping filter = {.streaming = streaming_over(input, input->layout), .next = filter_next};
    TRY(LIST_PUSH(context->expressions->arena, filter.expressions, predicate, err));
    return mapping_create(context, filter, out, err);
}

Status exec_project(const ExecContext *context, Operator *input, Layout layout, Exprs expressions,
                    Operator **out, Error *err) {
    Mapping project = {.streaming = streaming_over(input, layout),
                       .expressions = expressions,
                       .next = project_next};
    return mapping_create(context, project, out, err);
}

const Operator *projection_input(const Operator *rows, Exprs *expressions) {
    const Mapping *mapping = (const Mapping *)rows;
    if (rows->open != mapping_open || mapping->next != project_next)
        return NULL;
    *expressions = mapping->expressions;
    return mapping->streaming.input;
}

typedef struct Intercept {
    Streaming streaming;
    Interceptor intercept;
    void *state;
    pthread_mutex_t *workers; /* a cursor has no worker of its own, so each call locks one */
} Intercept;

typedef struct InterceptCursor {
    Cursor base;
    const Intercept *owner;
    Cursor *input;
} InterceptCursor;

static Status show_batch(const Intercept *owner, Batch *batch, Error *err) {
    size_t worker = 0;
    while (pthread_mutex_trylock(&owner->workers[worker]) != 0)
        worker = (worker + 1) % runtime_threads(owner->streaming.base.runtime);
    StatusCode status = owner->intercept(owner->state, worker, batch, err);
    pthread_mutex_unlock(&owner->workers[worker]);
    return status;
}

static Status intercept_next(Cursor *base, Batch *out, Error *err) {
    InterceptCursor *cursor = (InterceptCursor *)base;
    do {
        batch_release(out);
        TRY(runtime_check(cursor->owner->streaming.base.runtime, err));
        TRY(cursor->input->next(cursor->input, out, err));
        if (out->selection.count == 0)
            break;
        TRY(show_batch(cursor->owner, out, err));
    } while (out->selection.count == 0);
    return STATUS_OK;
}

static void intercept_release(Cursor *base) {
    cursor_close(&((InterceptCursor *)base)->input);
}

static Status intercept_open(Operator *self, size_t split, Cursor **out, Error *err) {
    InterceptCursor *cursor = NULL;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (InterceptCursor){{intercept_next, intercept_release}, (Intercept *)self, NULL};
    *out = &cursor->base;
    Operator *input = cursor->owner->streaming.input;
    return input->open(input, split, &cursor->input, err);
}

Status exec_intercept(const ExecContext *context, Operator *input, Interceptor intercept,
                      void *state, Operator **out, Error *err) {
    Intercept *made;
    TRY(ARENA_NEW(context->expressions->arena, made, err));
    *made = (Intercept){streaming_over(input, input->layout), intercept, state, NULL};
    *out = &made->streaming.base;
    (*out)->open = intercept_open;
    size_t threads = runtime_threads(context->runtime);
    TRY(arena_allocate(context->expressions->arena, threads, sizeof(pthread_mutex_t),
                       &made->workers, err));
    for (size_t i = 0; i < threads; i++)
        pthread_mutex_init(&made->workers[i], NULL);
    return STATUS_OK;
}

/* One split, which pulls the whole input in order. */
typedef struct Limit {
    Operator base;
    Operator *input;
    uint64_t to_skip, to_give;
    bool started;
} Limit;

typedef struct LimitCursor {
    Cursor base;
    Limit *limit;
    Puller *puller;
} LimitCursor;

static Status limit_next(Cursor *base, Batch *out, Error *err) {
    LimitCursor *cursor = (LimitCursor *)base;
    Limit *limit = cursor->limit;
    Budget *budget = limit->base.runtime->budget;
    while (limit->to_give) {
        SCOPED(batch_release) Batch batch = {0};
        TRY(puller_next(cursor->puller, &batch, err));
        if (batch.selection.count == 0)
            break;
        uint32_t skipped = (uint32_t)MIN(limit->to_skip, batch.selection.count);
        uint32_t given = (uint32_t)MIN(limit->to_give, batch.selection.count - skipped);
        limit->to_skip -= skipped;
        limit->to_give -= given;
        if (given == 0)
            continue;
        if (given < batch.selection.count) {
            SCOPED(memory_free) uint32_t *rows = NULL;
            TRY(MEMORY_ARRAY(budget, rows, given, err));
            for (uint32_t i = 0; i < given; i++)
                rows[i] = selection_row(batch.selection, skipped + i);
            TRY(batch_select(budget, &batch, (Selection){rows, given}, err));
        }
        *out = batch_move(&batch);
        break;
    }
    return STATUS_OK;
}

static void limit_release(Cursor *base) {
    puller_destroy(&((LimitCursor *)base)->puller);
}

static Status limit_open(Operator *self, size_t split, Cursor **out, Error *err) {
    (void)split;
    LimitCursor *cursor = NULL;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (LimitCursor){.base = {limit_next, limit_release}, .limit = (Limit *)self};
    *out = &cursor->base;
    return puller_create(cursor->limit->input, &cursor->puller, err);
}

static Status limit_next_phase(Operator *self, size_t *split_count, Error *err) {
    (void)err;
    Limit *limit = (Limit *)self;
    *split_count = only_phase(&limit->started, 1);
    return STATUS_OK;
}

Status exec_limit(const ExecContext *context, Operator *input, uint64_t offset, uint64_t limit,
                  Operator **out, Error *err) {
    Limit *made;
    TRY(ARENA_NEW(context->expressions->arena, made, err));
    *made = (Limit){{context->runtime, input->layout, limit_next_phase, limit_open},
                    input,
                    offset,
                    limit,
                    false};
    *out = &made->base;
    return STATUS_OK;
}
