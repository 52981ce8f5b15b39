/* A query's rows into a table's files. */
#include "commands/load.h"

#include "column/text.h"
#include "commands/tasks.h"
#include "delta/change_feed.h"
#include "delta/partition.h"
#include "exec/relay.h"
#include "expr/evaluate.h"
#include "expr/make.h"
#include "table/rewrite.h"

typedef struct Load {
    const Statement *statement;
    const RowCheck *required;
    Evaluator **checks; /* one for each worker, if something is required */
    size_t check_count;
    TableWriter *writer;
} Load;

static void load_release(Load *load) {
    for (size_t i = 0; i < load->check_count; i++)
        evaluator_destroy(&load->checks[i]);
    table_writer_destroy(&load->writer);
}

static Status refuse_row(const Load *load, const Batch *batch, uint32_t row, Error *err) {
    SCOPED(bytes_release) Bytes values = {.budget = load->statement->arena.budget};
    for (size_t i = 0; i < batch->column_count; i++) {
        TRY(bytes_append_text(&values, i ? ", " : "", err));
        TRY(text_print_row(batch->columns[i], row, load->statement->expressions.zone, &values,
                           err));
    }
    return error_set(
        err, ERR_DELTA_REPLACE_WHERE_MISMATCH,
        "the written data does not conform to the condition %.*s: it has the row (%.*s)",
        SLICE_ARGS(load->required->text), SLICE_ARGS(bytes_slice(&values)));
}

static Status check_batch(const Load *load, Evaluator *check, const Batch *batch, Error *err) {
    Selection passed;
    TRY(evaluator_filter(check, batch, batch->selection, &passed, err));
    if (passed.count == batch->selection.count)
        return STATUS_OK;
    return refuse_row(load, batch, selection_first_missing(batch->selection, passed), err);
}

static StatusCode append_batch(void *state, size_t worker, size_t split, Batch *batch, Error *err) {
    const Load *load = state;
    if (load->required && batch->selection.count) {
        TRY(check_batch(load, load->checks[worker], batch, err));
        TRY(edit_record_change(load->required->deletion, worker, split, batch, CHANGE_INSERT, err));
    }
    return table_writer_append(load->writer, worker, split, batch, err);
}

static Status write_rows(Target *target, Operator *rows, const RowCheck *check, Error *err) {
    Statement *statement = target->statement;
    const Runtime *runtime = &statement->session->runtime;
    SCOPED(load_release) Load load = {.statement = statement, .required = check};
    if (check) {
        TRY(ARENA_ARRAY(&statement->arena, load.checks, runtime_threads(runtime), err));
        load.check_count = runtime_threads(runtime);
    }
    for (size_t i = 0; i < load.check_count; i++)
        TRY(evaluator_create(runtime->budget, check->condition, &check->layout, &load.checks[i],
                             err));

    WriteOptions options = target_write_options(target);
    TRY(table_writer_create(runtime, target->transaction, &options, &load.writer, err));
    bool is_done = false;
    if (!check)
        TRY(table_writer_copy_wide(load.writer, rows, &is_done, err));
    if (!is_done)
        TRY(relay_drain(rows, append_batch, &load, err));
    return table_writer_finish(load.writer, err);
}

Status load_rows(Target *target, Operator *rows, const RowCheck *check, int64_t *row_count,
                 Error *err) {
    int64_t rows_before = transaction_totals(target->transaction).added_rows;
    TRY(tasks_is_driver(target->tasks) ? tasks_write_rows(target->tasks, err)
                                       : write_rows(target, rows, check, err));
    *row_count = transaction_totals(target->transaction).added_rows - rows_before;
    return STATUS_OK;
}

Status load_remove_all(Target *target, Error *err) {
    FileSelection removed;
    Statement *statement = target->statement;
    Layout *layout;
    TRY(ARENA_NEW(&statement->arena, layout, err));
    TRY(statement_new_layout(statement, snapshot_metadata(target->table.snapshot)->schema, layout,
                             err));
    FileQuery query = {.layout = layout, .zone = statement->expressions.zone};
    TRY(transaction_read_files(target->transaction, &query, &statement->arena, &removed, err));
    FOR_EACH (file, removed.files)
        TRY(transaction_remove_file(target->transaction, file, err));
    return STATUS_OK;
}

/* `column` IN (its written values), which holds in those partitions and perhaps in others. */
static Status match_written(const Target *target, const Layout *layout, size_t column, Expr **out,
                            Error *err) {
    const ExprContext *context = &target->statement->expressions;
    const Metadata *metadata = transaction_metadata(target->transaction);
    PartitionValues written = transaction_written_partitions(target->transaction);
    size_t position = metadata->partition_columns.items[column];
    const Field *field = &metadata->schema->fields[position];
    Exprs values = {0}, terms = {0};
    Expr *read, *term;
    bool has_null = false;
    for (size_t i = column; i < written.count; i += metadata->partition_columns.count) {
        Value value = written.items[i];
        has_null |=
            value.is_null || (field->type->physical == PHYSICAL_STRING && !value.bytes.size);
        TRY(expr_literal(context, field->type, value, &term, err));
        TRY(LIST_PUSH(context->arena, values, term, err));
    }
    TRY(expr_column(context, layout->items[position].id, field, &read, err));
    TRY(expr_in(context, read, values, &term, err));
    TRY(LIST_PUSH(context->arena, terms, term, err));
    if (has_null) {
        TRY(expr_call(context, "isnull", EXPRS(read), &term, err));
        TRY(LIST_PUSH(context->arena, terms, term, err));
    }
    return expr_or(context, terms, out, err);
}

static Status read_near_written(Target *target, FileSelection *out, Error *err) {
    Statement *statement = target->statement;
    const Metadata *metadata = transaction_metadata(target->transaction);
    Layout *layout;
    Exprs terms = {0};
    TRY(ARENA_NEW(&statement->arena, layout, err));
    TRY(statement_new_layout(statement, metadata->schema, layout, err));
    for (size_t i = 0; i < metadata->partition_columns.count; i++) {
        Expr *term;
        TRY(match_written(target, layout, i, &term, err));
        TRY(LIST_PUSH(&statement->arena, terms, term, err));
    }
    FileQuery query = {.layout = layout, .zone = statement->expressions.zone, .evolved = metadata};
    TRY(expr_and(&statement->expressions, terms, &query.predicate, err));
    return transaction_read_files(target->transaction, &query, &statement->arena, out, err);
}

/* Partitions are the same if the log would spell them alike. */
Status load_remove_partitions(Target *target, Error *err) {
    Arena *arena = &target->statement->arena;
    const Metadata *metadata = transaction_metadata(target->transaction);
    PartitionValues written = transaction_written_partitions(target->transaction);
    SCOPED(key_set_release) KeySet partitions = {.budget = arena->budget};
    SCOPED(bytes_release) Bytes text = {.budget = arena->budget};
    FileSelection selection = {0};
    for (size_t i = 0; i < written.count; i += metadata->partition_columns.count) {
        bool is_new;
        text.size = 0;
        TRY(partition_print(metadata, &written.items[i], &text, err));
        TRY(key_set_add_text(&partitions, arena, bytes_slice(&text), &is_new, err));
    }
    if (written.count)
        TRY(read_near_written(target, &selection, err));
    FOR_EACH (file, selection.files) {
        text.size = 0;
        TRY(partition_print(metadata, file->partition_values, &text, err));
        Key key = key_of(bytes_slice(&text));
        if (key_set_contains(&partitions, &key))
            TRY(transaction_remove_file(target->transaction, file, err));
    }
    return STATUS_OK;
}

Status load_rewrite(Target *target, Error *err) {
    Statement *statement = target->statement;
    FileQuery query = {.zone = statement->expressions.zone};
    Rewrite rewrite = {.context = &statement->exec,
                       .transaction = target->transaction,
                       .options = target_write_options(target)};
    FileSelection selection;
    Bins bins = {0};
    transaction_keep_rows(target->transaction);
    TRY(transaction_read_files(target->transaction, &query, &statement->arena, &selection, err));
    FOR_EACH (file, selection.files)
        TRY(LIST_PUSH(&statement->arena, bins, ((Bin){file, 1, 1}), err));
    return table_rewrite(&rewrite, bins.items, bins.count, err);
}

Status load_metrics(Target *target, bool overwrites, Error *err) {
    ChangeTotals totals = transaction_totals(target->transaction);
    TRY(target_metric(target, "numFiles", totals.added_files, err));
    if (overwrites) {
        TRY(target_metric(target, "numRemovedFiles", totals.removed_files, err));
        TRY(target_metric(target, "numRemovedBytes", totals.removed_bytes, err));
    }
    TRY(target_metric(target, "numOutputRows", totals.added_rows, err));
    return target_metric(target, "numOutputBytes", totals.added_bytes, err);
}

Status load_explain(Command *command, const char *action, Plan *plan, Exprs outputs, Error *err) {
    TRY(bytes_printf(command->explanation, err, "%s %s\n", action,
                     name_quoted(command->ast->name.parts).text));
    if (!plan)
        return STATUS_OK;
    return plan_explain(command->statement, plan, outputs, 1, command->explanation, err);
}
