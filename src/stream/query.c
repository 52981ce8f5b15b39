/* A batch is written down before it runs, so that a restart runs the same one again. That it is
 * done is written with the next batch's plan if there is one at once, which saves a sync. */
#include "stream/query.h"

#include <errno.h>
#include <time.h>

#include "plan/binder.h"

enum {
    LEAST_PAUSE_MICROS = 1000,
    USUAL_PAUSE_MICROS = 10 * 1000,
    MOST_PAUSE_MICROS = 1000 * 1000,
    PAUSE_PER_LOOK = 4, /* an idle query spends at most a fifth of its time looking */
};

/* ---- Binding ---- */

static Status add_source(Query *self, Statement *statement, const SourceRequest *request,
                         Error *err) {
    Source *source;
    TRY(source_open(statement, &self->arena, request, &source, err));
    TRY(state_table_create(&self->arena, &source->memory, err));
    TRY(LIST_PUSH(&self->arena, self->checkpoint.sources,
                  ((Keeper){source->request.format, source->memory}), err));
    return LIST_PUSH(&self->arena, self->sources, source, err);
}

/* Each binding meets the sources in the same order. */
static StatusCode read_source(const StreamReader *reader, Statement *statement,
                              const SourceRequest *request, StreamInput *out, Error *err) {
    Query *self = (Query *)reader;
    if (statement->describe_only)
        return STREAM_DESCRIBER.read(&STREAM_DESCRIBER, statement, request, out, err);
    size_t number = out->number = self->sources_bound++;
    if (!self->is_open)
        TRY(add_source(self, statement, request, err));
    if (number >= self->sources.count)
        return error_set(err, ERR_STREAM_STATE_SCHEMA_CHANGED, "the query has gained a source");
    Source *source = self->sources.items[number];
    if (!self->is_open)
        return source_give_nothing(statement, source, out, err);
    const char *start = self->position.starts.items[number];
    const char *end = self->position.ends.items[number];
    if (strcmp(start, end) == 0)
        return source_give_nothing(statement, source, out, err);
    out->schema = source->schema;
    return source->kind->read(source, statement, start, end, &out->rows, err);
}

static Status bind_batch(Query *self, Statement *statement, Plan *plan, Survey *survey,
                         Error *err) {
    self->sources_bound = 0;
    TRY(bind_query(statement, &(AstRelation){.kind = AST_FRAME, .frame = self->frame}, plan, err));
    return survey_plan(statement, plan->root, self->mode, survey, err);
}

/* ---- The position ---- */

static Status copy_offsets(Arena *arena, Names *offsets, Error *err) {
    Names copies = {0};
    FOR_EACH (offset, *offsets) {
        const char *copy;
        TRY(arena_text(arena, slice_of(*offset), &copy, err));
        TRY(LIST_PUSH(arena, copies, copy, err));
    }
    *offsets = copies;
    return STATUS_OK;
}

static Status move_to(Query *self, Position position, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = self->arena.budget};
    TRY(copy_offsets(&arena, &position.starts, err));
    TRY(copy_offsets(&arena, &position.ends, err));
    arena_release(&self->position_arena);
    arena_adopt(&self->position_arena, &arena);
    self->position = position;
    self->is_saved = false;
    return STATUS_OK;
}

static Status save_position(Query *self, Error *err) {
    if (self->is_saved)
        return STATUS_OK;
    /* A failed write may have appeared, so it is never tried again. */
    self->is_saved = true;
    return checkpoint_append(&self->checkpoint, &self->position, err);
}

/* ---- Opening ---- */

static void query_release(void *object) {
    Query *self = object;
    arena_release(&self->position_arena);
    sem_destroy(&self->wake);
}

static Status add_steps(Query *self, const Survey *survey, Error *err) {
    FOR_EACH (step, survey->steps) {
        Keeper keeper;
        TRY(step_signature(step, &self->arena, &keeper.signature, err));
        TRY(state_table_create(&self->arena, &keeper.table, err));
        TRY(LIST_PUSH(&self->arena, self->checkpoint.steps, keeper, err));
        self->follows_watermark |= step->kind != STEP_LIMIT &&
                                   (step->kind != STEP_AGGREGATE || self->mode != ROWS_COMPLETE);
    }
    return ARENA_ARRAY(&self->arena, self->watermarks, survey->watermarks.count, err);
}

static Status recover(Query *self, Statement *statement, Error *err) {
    Position position;
    TRY(checkpoint_recover(&self->checkpoint, &self->arena, &statement->arena, &position, err));
    bool is_new = !position.ends.count;
    for (size_t i = 0; is_new && i < self->sources.count; i++) {
        Source *source = self->sources.items[i];
        const char *offset;
        TRY(source->kind->begin(source, statement, &offset, err));
        TRY(LIST_PUSH(&statement->arena, position.ends, offset, err));
        position.starts = position.ends;
    }
    TRY(move_to(self, position, err));
    self->is_saved = !is_new;
    return save_position(self, err);
}

Status query_open(Query *query, Error *err) {
    sem_init(&query->wake, 0, 0);
    query->position_arena.budget = query->arena.budget;
    TRY(arena_defer(&query->arena, query_release, query, err));
    system_uuid(query->run_id);
    query->reader.read = read_source;
    query->session->streams = &query->reader;

    SCOPED(statement_release) Statement statement;
    Plan plan;
    Survey survey;
    statement_begin(&statement, query->session);
    TRY(bind_batch(query, &statement, &plan, &survey, err));
    TRY(add_steps(query, &survey, err));
    TRY(recover(query, &statement, err));
    query->is_open = true;
    Delivery delivery = {&statement, query->checkpoint.id, query->position.batch,
                         .mode = query->mode};
    TRY(plan_schema(&statement, &plan, &delivery.schema, err));
    return query->sink->prepare ? query->sink->prepare(query->sink, &delivery, err) : STATUS_OK;
}

/* ---- One batch ---- */

static Status freeze_sources(Query *self, Statement *statement, Error *err) {
    self->is_frozen = true;
    for (size_t i = 0; i < self->sources.count; i++) {
        Source *source = self->sources.items[i];
        TRY(source->kind->freeze(source, statement, self->position.ends.items[i], err));
    }
    return STATUS_OK;
}

/* Leaves the position done if there is nothing to do. */
static Status plan_batch(Query *self, Statement *statement, Error *err) {
    const Position *last = &self->position;
    Position next = {.batch = last->batch + 1,
                     .time = statement->expressions.now_micros / 1000,
                     .late_watermark = last->watermark,
                     .watermark = last->next_watermark,
                     .next_watermark = last->next_watermark,
                     .starts = last->ends};
    bool has_rows = false;
    /* Else a failure of one source would save, with the last batch, what another just took. */
    if (self->sources.count > 1)
        TRY(save_position(self, err));
    for (size_t i = 0; i < self->sources.count; i++) {
        Source *source = self->sources.items[i];
        const char *start = last->ends.items[i], *end = NULL;
        TRY(source->kind->advance(source, statement, start, self->trigger == TRIGGER_ONCE, &end,
                                  err));
        has_rows |= end != NULL;
        TRY(LIST_PUSH(&statement->arena, next.ends, end ? end : start, err));
    }
    self->is_data_available = has_rows;
    bool must_expire = self->follows_watermark && next.watermark > last->watermark &&
                       self->trigger != TRIGGER_ONCE &&
                       settings_flag(&self->session->settings,
                                     "spark.sql.streaming.noDataMicroBatches.enabled", true);
    return has_rows || must_expire ? move_to(self, next, err) : STATUS_OK;
}

/* The query's watermark is the lowest of the plan's, and never goes back. */
static void move_watermark(Query *self, const MicroBatch *batch) {
    const char *policy =
        settings_get(&self->session->settings, "spark.sql.streaming.multipleWatermarkPolicy");
    bool takes_highest = policy && strcasecmp(policy, "max") == 0;
    int64_t chosen = 0;
    for (size_t i = 0; i < batch->survey.watermarks.count; i++) {
        const Observer *seen = &batch->watermarks[i];
        int64_t *own = &self->watermarks[i];
        if (seen->times)
            *own = MAX(*own, seen->latest - seen->delay_millis);
        if (!i || (*own > chosen) == takes_highest)
            chosen = *own;
    }
    self->position.next_watermark = MAX(self->position.next_watermark, chosen);
}

static Status give_steps_their_state(const Query *self, Statement *statement, Survey *survey,
                                     Error *err) {
    bool is_same = survey->steps.count == self->checkpoint.steps.count;
    for (size_t i = 0; is_same && i < survey->steps.count; i++) {
        Step *step = &survey->steps.items[i];
        const char *signature;
        TRY(step_signature(step, &statement->arena, &signature, err));
        is_same = strcmp(signature, self->checkpoint.steps.items[i].signature) == 0;
        step->mode = self->mode;
        step->table = self->checkpoint.steps.items[i].table;
        step->late_watermark = self->position.late_watermark * 1000;
        step->watermark = self->position.watermark * 1000;
    }
    return is_same ? STATUS_OK
                   : error_set(err, ERR_STREAM_STATE_SCHEMA_CHANGED,
                               "a table or view that the query reads has changed the types of its "
                               "keys or aggregates");
}

static int64_t lap(int64_t *clock) {
    int64_t before = *clock;
    *clock = system_clock_micros();
    return *clock - before;
}

static Status report(const Query *self, const MicroBatch *batch, const Delivery *delivery,
                     Timing *timing, Error *err) {
    SCOPED(bytes_release) Bytes json = {.budget = self->arena.budget};
    timing->total = timing->offsets + timing->log + timing->planning + timing->running;
    if (!self->on_progress)
        return STATUS_OK;
    TRY(progress_print(self, batch, delivery, timing, &json, err));
    self->on_progress(self->context, bytes_text(&json));
    return STATUS_OK;
}

static Status run_batch(Query *self, Statement *statement, bool is_repeated, Timing *timing,
                        Error *err) {
    int64_t clock = system_clock_micros();
    Plan plan;
    MicroBatch batch = {0};
    Delivery delivery = {statement,  self->checkpoint.id, self->position.batch,
                         self->mode, .row_count = -1,     .is_repeated = is_repeated};
    statement->expressions.now_micros = self->position.time * 1000;
    TRY(bind_batch(self, statement, &plan, &batch.survey, err));
    TRY(give_steps_their_state(self, statement, &batch.survey, err));
    TRY(plan_schema(statement, &plan, &delivery.schema, err));
    timing->planning = lap(&clock);
    TRY(micro_batch_start(&batch, statement, &plan, &delivery.rows, err));
    TRY(self->sink->write(self->sink, &delivery, err));
    TRY(micro_batch_finish(&batch, err));
    move_watermark(self, &batch);
    self->position.is_done = true;
    self->is_saved = false;
    timing->running = lap(&clock);
    return report(self, &batch, &delivery, timing, err);
}

static Status explain_missing_file(const Query *self, Error *err) {
    if (err->error_class != ERR_FAILED_READ_FILE__FILE_NOT_EXIST &&
        err->error_class != ERR_DELTA_FILE_NOT_FOUND)
        return STATUS_FAILED;
    FOR_EACH (source, self->sources) {
        if (!(*source)->location || !strstr(err->message, (*source)->location))
            continue;
        err->error_class = ERR_STREAM_DATA_LOST;
        return error_prefix(err, "data that the query has yet to read was vacuumed or deleted. To "
                                 "read what is there now, use a new checkpoint");
    }
    return STATUS_FAILED;
}

static Status run_trigger(Query *self, bool *ran, Error *err) {
    SCOPED(statement_release) Statement statement;
    statement_begin(&statement, self->session);
    int64_t clock = system_clock_micros();
    Timing timing = {.began = statement.expressions.now_micros,
                     .since_last =
                         self->last_trigger_micros ? clock - self->last_trigger_micros : 0};
    self->last_trigger_micros = clock;
    if (self->trigger == TRIGGER_AVAILABLE_NOW && !self->is_frozen)
        TRY(freeze_sources(self, &statement, err));
    bool is_repeated = !self->position.is_done;
    if (!is_repeated)
        TRY(plan_batch(self, &statement, err));
    timing.offsets = lap(&clock);
    TRY(save_position(self, err));
    timing.log = lap(&clock);
    *ran = !self->position.is_done;
    if (*ran && run_batch(self, &statement, is_repeated, &timing, err) != STATUS_OK)
        return explain_missing_file(self, err);
    return STATUS_OK;
}

static Status trigger(Query *self, bool *ran, Error *err) {
    uint64_t number = ++self->triggers;
    *ran = false;
    self->is_trigger_active = true;
    StatusCode status = run_trigger(self, ran, err);
    self->is_trigger_active = false;
    if (status == STATUS_OK && !*ran)
        self->idle_trigger = number;
    return status;
}

/* ---- The loop ---- */

void query_stop(Query *query) {
    query->is_stopped = true;
    query->session->runtime.cancelled = true;
    sem_post(&query->wake);
}

static void pause_for(Query *self, int64_t micros) {
    int64_t end = system_clock_micros() + micros;
    struct timespec until = {end / 1000000, end % 1000000 * 1000};
    while (sem_clockwait(&self->wake, CLOCK_MONOTONIC, &until) != 0 && errno == EINTR) {
    }
}

/* As in Spark, an interval's triggers fall on its multiples. One that was missed starts at once. */
static Status await_interval(Query *self, int64_t began_micros, Error *err) {
    int64_t interval = self->interval_millis * 1000;
    TRY(save_position(self, err));
    pause_for(self, MAX((began_micros / interval + 1) * interval - system_time_micros(), 0));
    return STATUS_OK;
}

static Status loop(Query *self, Error *err) {
    int64_t pause = LEAST_PAUSE_MICROS;
    while (!self->is_stopped) {
        int64_t began = system_time_micros();
        bool ran;
        TRY(trigger(self, &ran, err));
        if (self->trigger == TRIGGER_ONCE || (self->trigger == TRIGGER_AVAILABLE_NOW && !ran))
            break;
        pause = ran ? LEAST_PAUSE_MICROS : MIN(pause + pause / 4, (int64_t)USUAL_PAUSE_MICROS);
        if (self->trigger == TRIGGER_INTERVAL && self->interval_millis)
            TRY(await_interval(self, began, err));
        else if (!ran)
            pause_for(self, MIN(MAX(pause, (system_time_micros() - began) * PAUSE_PER_LOOK),
                                (int64_t)MOST_PAUSE_MICROS));
    }
    return STATUS_OK;
}

/* However the work ended, a batch that is done is written down as done. */
static Status conclude(Query *self, StatusCode status, Error *err) {
    bool was_cut_short =
        status != STATUS_OK && self->is_stopped && err->error_class == ERR_CANCELLED;
    self->session->runtime.cancelled = false;
    self->is_data_available = false;
    Error later;
    if (self->position.is_done && save_position(self, &later) != STATUS_OK &&
        (status == STATUS_OK || was_cut_short)) {
        *err = later;
        self->has_failed = true;
        return STATUS_FAILED;
    }
    self->has_failed = status != STATUS_OK && !was_cut_short;
    return self->has_failed ? STATUS_FAILED : STATUS_OK;
}

static Status check_usable(const Query *self, Error *err) {
    return self->has_failed
               ? error_set(err, ERR_STREAM_FAILED, "the query has failed: open it again to go on")
               : STATUS_OK;
}

Status query_run(Query *query, Error *err) {
    TRY(check_usable(query, err));
    return conclude(query, loop(query, err), err);
}

Status query_step(Query *query, bool *ran, Error *err) {
    *ran = false;
    TRY(check_usable(query, err));
    TRY(conclude(query, query->is_stopped ? STATUS_OK : trigger(query, ran, err), err));
    *ran &= query->position.is_done;
    return STATUS_OK;
}
