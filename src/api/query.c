/* Streaming queries: from the caller's options to a Query with a session of its own. */
#include "stream/query.h"
#include "api/handles.h"
#include "silt_stream.h"
#include "store/session.h"
#include "syntax/parser.h"

_Static_assert((int)SILT_OUTPUT_COMPLETE == ROWS_COMPLETE &&
                   (int)SILT_TRIGGER_AVAILABLE_NOW == TRIGGER_AVAILABLE_NOW,
               "the public enumerations are the library's");

enum { MOST_INTERVAL_DAYS = 36500 };

typedef struct CallbackSink {
    StreamSink base;
    void *context;
    silt_status (*call)(void *context, silt_frame *rows, int64_t batch_id, silt_error *error);
    AstName table;      /* that the callback writes to; it may have no parts */
    silt_error failure; /* which reaches the caller with its own class */
    bool has_failed;
} CallbackSink;

struct silt_query {
    Query query;
    silt_session *own;
    CallbackSink callback;
};

static StatusCode call_back(StreamSink *base, Delivery *delivery, Error *err) {
    CallbackSink *self = (CallbackSink *)base;
    DataFrame *rows;
    TRY(delivery_hold(delivery, &rows, err));
    self->failure = (silt_error){.error_class = "FUNCTION_FAILED"};
    self->has_failed = self->call(self->context, frame_as_handle(rows), delivery->batch,
                                  &self->failure) != SILT_OK;
    return self->has_failed ? error_set(err, ERR_FUNCTION_FAILED, "the sink failed") : STATUS_OK;
}

static StatusCode check_callback_table(StreamSink *base, Delivery *delivery, Error *err) {
    const AstName *table = &((CallbackSink *)base)->table;
    return table->parts.count ? sink_check_table(delivery, table, err) : STATUS_OK;
}

/* ---- Opening ---- */

static Status check_options(const silt_query_options *options, Error *err) {
    if (!options->sql == !options->tree)
        return error_set(err, ERR_INVALID_ARGUMENT, "a query is given as SQL or else as a tree");
    if (options->mode > SILT_OUTPUT_COMPLETE || options->trigger > SILT_TRIGGER_AVAILABLE_NOW ||
        options->sink > SILT_SINK_NOOP || options->interval_millis < 0 ||
        options->interval_millis / 86400000 > MOST_INTERVAL_DAYS)
        return error_set(err, ERR_INVALID_ARGUMENT,
                         "the mode, the trigger, its interval or the sink is out of range");
    if (options->sink == SILT_SINK_CALLBACK && !options->on_batch)
        return error_set(err, ERR_INVALID_ARGUMENT, "the sink's callback is NULL");
    if (options->sink == SILT_SINK_MEMORY && !options->name)
        return error_set(err, ERR_INVALID_OPTIONS, "queryName must be specified for memory sink");
    if (options->sink == SILT_SINK_DELTA && options->mode == SILT_OUTPUT_UPDATE)
        return error_set(err, ERR_DELTA_UNSUPPORTED_OUTPUT_MODE,
                         "a Delta sink does not support the output mode update: merge each batch "
                         "in foreachBatch");
    if (options->sink == SILT_SINK_DELTA && !options->checkpoint)
        return error_set(err, ERR_INVALID_OPTIONS,
                         "checkpointLocation must be specified for a Delta sink");
    return options->option_count ? api_require(options->options, "list of options", err)
                                 : STATUS_OK;
}

static Status keep_text(Arena *arena, const char *text, const char **out, Error *err) {
    return text ? arena_text(arena, slice_of(text), out, err) : STATUS_OK;
}

static Status keep_names(Arena *arena, const char *const *names, Names *out, Error *err) {
    for (; names && *names; names++) {
        const char *name;
        TRY(arena_text(arena, slice_of(*names), &name, err));
        TRY(LIST_PUSH(arena, *out, name, err));
    }
    return STATUS_OK;
}

static Status parse_sql(silt_session *handle, Statement *statement, DataFrame *frame,
                        const char *sql, AstStatement **out, Error *err) {
    Slice text;
    TRY(arena_copy(&frame->arena, slice_of(sql), &text, err));
    Script script = script_of(text);
    statement->expressions.arena = &frame->arena;
    StatusCode status = bound_give(&handle->parameters, statement, &script.parameters, err);
    statement->expressions.arena = &statement->arena;
    arena_adopt(&frame->arena, &statement->arena);
    TRY(status);
    TRY(parse_statement(&frame->arena, &script, out, err));
    script_skip_empty(&script);
    if (script.rest.size)
        *out = NULL;
    return STATUS_OK;
}

/* It is bound in the caller's session, whose temporary views it keeps. */
static Status make_frame(silt_session *handle, const silt_query_options *options, Query *query,
                         Error *err) {
    SCOPED(frame_release) DataFrame *frame = NULL;
    SCOPED(statement_release) Statement statement;
    AstStatement *ast;
    statement_begin(&statement, handle->session);
    TRY(frame_create(statement.arena.budget, &frame, err));
    TRY(options->tree ? api_read_tree(&frame->arena, options->tree, &ast, err)
                      : parse_sql(handle, &statement, frame, options->sql, &ast, err));
    if (!ast || ast->kind != AST_QUERY)
        return error_set(err, ERR_INVALID_ARGUMENT, "a stream is made of one query");
    frame->query = ast->query;
    TRY(bind_new_frame(&statement, frame, err));
    query->frame = frame;
    return frame_retain(&query->arena, frame, err);
}

static Status read_table_name(Arena *arena, const char *given, AstName *out, Error *err) {
    const char *name = NULL;
    TRY(keep_text(arena, given, &name, err));
    return name ? parse_table_name(arena, slice_of(name), &out->parts, err) : STATUS_OK;
}

static Status make_delta_sink(Query *query, const silt_query_options *options, AstWrite write,
                              Error *err) {
    Arena *arena = &query->arena;
    AstName table = {0};
    TRY(read_table_name(arena, options->table, &table, err));
    write.path = properties_get(&write.options, "path");
    TRY(keep_text(arena, options->path, &write.path, err));
    TRY(keep_names(arena, options->partition_by, &write.partitioning, err));
    TRY(keep_names(arena, options->cluster_by, &write.clustering, err));
    return sink_to_delta(arena, table, write, &query->sink, err);
}

static Status read_options(Query *query, const silt_query_options *options, Properties *out,
                           Error *err) {
    for (size_t i = 0; i < options->option_count; i++) {
        silt_option option = options->options[i];
        TRY(api_require(option.key, "option's key", err));
        TRY(api_require(option.value, "option's value", err));
        TRY(properties_set(&query->arena, out, option.key, option.value, err));
    }
    query->mode = (OutputRows)options->mode;
    query->trigger = (Trigger)options->trigger;
    query->interval_millis = options->interval_millis;
    query->context = options->context;
    query->on_progress = options->on_progress;
    if (options->checkpoint) {
        store_configure(query->arena.budget, &query->session->settings.assigned);
        TRY(store_take_options(query->arena.budget, options->checkpoint, out, err));
        TRY(store_resolve(&query->arena, options->checkpoint, &query->checkpoint.folder, err));
    }
    return keep_text(&query->arena, options->name, &query->name, err);
}

static Status start(silt_session *handle, const silt_query_options *options, silt_query *self,
                    Error *err) {
    Query *query = &self->query;
    AstWrite write = {.format = "delta"};
    DataFrame *view = NULL;
    TRY(read_options(query, options, &write.options, err));
    TRY(make_frame(handle, options, query, err));
    self->callback = (CallbackSink){{"ForeachBatchSink", check_callback_table, call_back},
                                    .context = options->context,
                                    .call = options->on_batch};
    query->sink = &self->callback.base;
    if (options->sink == SILT_SINK_DELTA)
        TRY(make_delta_sink(query, options, write, err));
    else if (options->sink == SILT_SINK_CALLBACK)
        TRY(read_table_name(&query->arena, options->table, &self->callback.table, err));
    else if (options->sink == SILT_SINK_MEMORY)
        TRY(sink_to_memory(&query->arena, query->frame->schema, &view, &query->sink, err));
    else if (options->sink == SILT_SINK_NOOP)
        TRY(sink_to_nowhere(&query->arena, &query->sink, err));
    TRY(query_open(query, err));
    return view ? api_register_frame(handle, query->name, view, true, err) : STATUS_OK;
}

static Status create(silt_session *own, silt_query **out, Error *err) {
    Budget *budget = own->session->runtime.budget;
    if (MEMORY_NEW(budget, *out, err) != STATUS_OK) {
        silt_close(own);
        return STATUS_FAILED;
    }
    (*out)->own = own;
    (*out)->query.session = own->session;
    (*out)->query.arena.budget = budget;
    return STATUS_OK;
}

static Status begin(silt_session *handle, const silt_query_options *options, silt_query **out,
                    Error *err) {
    TRY(api_require(out, "place for the query", err));
    *out = NULL;
    TRY(api_begin_call(handle, options, "query's options", err));
    return check_options(options, err);
}

silt_status silt_query_open(silt_session *session, const silt_query_options *options,
                            silt_query **query, silt_error *error) {
    Error err;
    silt_session *own;
    if (begin(session, options, query, &err) != STATUS_OK)
        return api_return(STATUS_FAILED, &err, error);
    if (silt_duplicate(session, &own, error) != SILT_OK)
        return SILT_ERROR;
    if (create(own, query, &err) == STATUS_OK && start(session, options, *query, &err) == STATUS_OK)
        return SILT_OK;
    silt_query_close(TAKE(*query));
    return api_return(STATUS_FAILED, &err, error);
}

void silt_query_close(silt_query *query) {
    if (!query)
        return;
    silt_session *own = query->own;
    arena_release(&query->query.arena);
    memory_free(&query);
    silt_close(own);
}

/* ---- Running ---- */

static silt_status finish(silt_query *query, StatusCode status, const Error *err,
                          silt_error *error) {
    if (status == STATUS_OK || !query || !query->callback.has_failed)
        return api_return(status, err, error);
    if (error)
        *error = query->callback.failure;
    return SILT_ERROR;
}

silt_status silt_query_run(silt_query *query, silt_error *error) {
    Error err;
    StatusCode status = api_require(query, "query", &err);
    return finish(query, status == STATUS_OK ? query_run(&query->query, &err) : status, &err,
                  error);
}

silt_status silt_query_step(silt_query *query, silt_error *error) {
    Error err;
    bool ran = false;
    StatusCode status = api_require(query, "query", &err);
    if (status == STATUS_OK)
        status = query_step(&query->query, &ran, &err);
    return status == STATUS_OK && !ran ? SILT_DONE : finish(query, status, &err, error);
}

int silt_query_take_warning(silt_query *query, silt_error *warning) {
    return query && silt_take_warning(query->own, warning);
}

void silt_query_stop(silt_query *query) {
    if (query)
        query_stop(&query->query);
}

silt_query_status silt_query_get_status(const silt_query *query) {
    if (!query)
        return (silt_query_status){0};
    const Query *self = &query->query;
    return (silt_query_status){.id = self->checkpoint.id,
                               .run_id = self->run_id,
                               .is_trigger_active = self->is_trigger_active,
                               .is_data_available = self->is_data_available,
                               .triggers = self->triggers,
                               .idle_trigger = self->idle_trigger};
}
