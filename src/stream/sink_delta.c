/* A batch is one write of the DataFrame writer, with the query as its application and the batch as
 * its version. So a batch that comes again after a crash is passed over. */
#include <inttypes.h>

#include "commands/writer.h"
#include "exec/projection.h"
#include "stream/sink.h"

typedef struct DeltaSink {
    StreamSink base;
    Arena *arena;
    AstName table;
    AstWrite write;
} DeltaSink;

typedef struct Writing {
    Recorder recorder;
    Delivery *delivery;
    bool was_scanned;
} Writing;

static StatusCode give_rows(void *state, const ExecContext *context, Layout layout, Operator **out,
                            Error *err) {
    Writing *writing = state;
    Exprs columns = {0};
    writing->was_scanned = true;
    if (!writing->delivery->rows)
        return exec_values(context, layout, columns, 0, out, err);
    TRY(layout_expressions(context->expressions, writing->delivery->rows->layout, &columns, err));
    return exec_project(context, writing->delivery->rows, layout, columns, out, err);
}

static StatusCode record_update(Recorder *recorder, Target *target, Error *err) {
    Delivery *delivery = ((Writing *)recorder)->delivery;
    ChangeTotals totals = transaction_totals(target->transaction);
    Operation *operation = &target->operation;
    delivery->row_count = totals.added_rows;
    operation->name = "STREAMING UPDATE";
    operation->parameters = operation->metrics = (Properties){0};
    TRY(target_parameter(target, "outputMode",
                         delivery->mode == ROWS_COMPLETE ? "Complete" : "Append", err));
    TRY(target_parameter(target, "queryId", delivery->query_id, err));
    TRY(properties_set_number(&target->statement->arena, &operation->parameters, "epochId",
                              delivery->batch, err));
    TRY(target_metric(target, "numRemovedFiles", totals.removed_files, err));
    TRY(target_metric(target, "numOutputRows", totals.added_rows, err));
    TRY(target_metric(target, "numOutputBytes", totals.added_bytes, err));
    return target_metric(target, "numAddedFiles", totals.added_files, err);
}

static StatusCode record_creation(Recorder *recorder, Target *target, Error *err) {
    (void)recorder;
    (void)err;
    target->operation.name = "CREATE TABLE";
    target->operation.metrics = (Properties){0};
    return STATUS_OK;
}

static Status run_write(Writing *writing, AstName table, AstWrite write, Error *err) {
    Statement *statement = writing->delivery->statement;
    AstRelation query = {.kind = AST_FRAME};
    TRY(frame_of_source(&statement->arena, writing->delivery->schema,
                        (RowSource){.state = writing, .scan = give_rows}, &query.frame, err));
    AstStatement ast = {.kind = AST_WRITE, .name = table, .query = &query, .write = write};
    WriterOptions options = {.recorder = &writing->recorder};
    return command_run(&(Command){.statement = statement, .ast = &ast, .writer = &options}, err);
}

/* In place of the user's own, however that is spelled. */
static Status set_option(Arena *arena, AstWrite *write, const char *key, const char *value,
                         Error *err) {
    Properties options = {0};
    FOR_EACH (option, write->options)
        if (strcasecmp(option->key, key) != 0)
            TRY(LIST_PUSH(arena, options, *option, err));
    write->options = options;
    return properties_set(arena, &write->options, key, value, err);
}

static Status fail_ahead(const char *location, int64_t batch, Error *err) {
    return error_set(err, ERR_STREAM_CHECKPOINT_DAMAGED,
                     "%s already has batch %" PRId64 " of this query, so the checkpoint is an "
                     "older copy or has lost files: use the latest one, or a new checkpoint with a "
                     "start such as startingVersion",
                     location, batch);
}

static Status check_location(const Delivery *delivery, const char *location, Error *err) {
    SCOPED(statement_release) Statement fresh;
    statement_begin(&fresh, delivery->statement->session);
    Table table = {.location = location};
    bool found = false;
    int64_t written;
    TRY(statement_load_table(&fresh, &table, err));
    if (table.snapshot)
        TRY(snapshot_app_version(table.snapshot, delivery->query_id, &found, &written, err));
    return found && written > delivery->batch ? fail_ahead(location, written, err) : STATUS_OK;
}

Status sink_check_table(const Delivery *delivery, const AstName *table, Error *err) {
    Table found;
    TRY(statement_look_up(delivery->statement, table, &found, err));
    return found.location ? check_location(delivery, found.location, err) : STATUS_OK;
}

static StatusCode write_batch(StreamSink *base, Delivery *delivery, Error *err) {
    const DeltaSink *self = (DeltaSink *)base;
    Arena *arena = &delivery->statement->arena;
    AstWrite write = self->write;
    const char *version;
    write.method = WRITE_SAVE;
    write.mode = delivery->mode == ROWS_COMPLETE ? SAVE_OVERWRITE : SAVE_APPEND;
    TRY(arena_printf(arena, &version, err, "%" PRId64, delivery->batch));
    TRY(set_option(arena, &write, "txnAppId", delivery->query_id, err));
    TRY(set_option(arena, &write, "txnVersion", version, err));
    TRY(set_option(arena, &write, "partitionOverwriteMode", "static", err));
    if (!properties_get(&write.options, "castToSchema"))
        TRY(set_option(arena, &write, "castToSchema", "true", err));
    Writing writing = {{record_update}, delivery, false};
    TRY(run_write(&writing, (AstName){0}, write, err));
    if (writing.was_scanned)
        return STATUS_OK;
    /* A batch that was planned anew may have other rows than the one that had its number. */
    if (!delivery->is_repeated)
        return fail_ahead(write.path, delivery->batch, err);
    return operator_drain(delivery->rows, NULL, NULL, err);
}

/* As in Spark, a named table is there once the query has started. Batches go to its folder. */
static Status settle_table(DeltaSink *self, Delivery *delivery, Error *err) {
    Statement *statement = delivery->statement;
    Table table;
    TRY(statement_locate_table(statement, &self->table, &table, err));
    if (table.catalog_name && table.entry.kind == CATALOG_NOTHING) {
        AstWrite creation = self->write;
        creation.method = WRITE_SAVE_AS_TABLE;
        creation.mode = SAVE_APPEND;
        TRY(run_write(&(Writing){{record_creation}, delivery, false}, self->table, creation, err));
    }
    SCOPED(statement_release) Statement fresh;
    statement_begin(&fresh, statement->session);
    TRY(statement_open_stored_table(&fresh, &self->table, &table, err));
    const char *given = table.location;
    if (self->write.path)
        TRY(store_resolve(&fresh.arena, self->write.path, &given, err));
    if (strcmp(given, table.location) != 0)
        return error_set(err, ERR_DELTA_TABLE_LOCATION_MISMATCH,
                         "the table %s is at %s, which does not match the path %s",
                         name_quoted(self->table.parts).text, table.location, given);
    return arena_text(self->arena, slice_of(table.location), &self->write.path, err);
}

static StatusCode prepare(StreamSink *base, Delivery *delivery, Error *err) {
    DeltaSink *self = (DeltaSink *)base;
    TRY(self->table.parts.count
            ? settle_table(self, delivery, err)
            : store_resolve(self->arena, self->write.path, &self->write.path, err));
    TRY(check_location(delivery, self->write.path, err));
    return arena_printf(self->arena, &base->description, err, "DeltaSink[%s]", self->write.path);
}

Status sink_to_delta(Arena *arena, AstName table, AstWrite write, StreamSink **out, Error *err) {
    if (!table.parts.count && !write.path)
        return error_set(err, ERR_DELTA_OPERATION_MISSING_PATH,
                         "the stream names neither a path nor a table to write to");
    if (properties_get(&write.options, "replaceWhere"))
        return error_set(err, ERR_UNSUPPORTED_FEATURE, "a stream cannot write with replaceWhere");
    DeltaSink *self;
    TRY(ARENA_NEW(arena, self, err));
    *self = (DeltaSink){{.prepare = prepare, .write = write_batch}, arena, table, write};
    *out = &self->base;
    return STATUS_OK;
}
