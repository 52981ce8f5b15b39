/* A bin is an ordinary scan, perhaps a sort, and an ordinary write. So rows that a vector deletes
 * and columns that were dropped are left behind, row ids come along, and small row groups become
 * large ones. */
#include "table/rewrite.h"

#include "base/progress.h"
#include "exec/projection.h"
#include "exec/relay.h"
#include "exec/sort_batches.h"
#include "table/file_columns.h"
#include "table/scan.h"
#include "table/z_order.h"

enum {
    /* Sorted rows go to several files, since the log skips only whole files. */
    SORTED_FILES = 16,
    LEAST_SORTED_FILE_BYTES = 32 << 20,
    MOST_SORTED_FILE_BYTES = 1 << 30,
    GUESSED_ROW_BYTES = 16,
    MOST_BATCH_FACTOR = 16,
    HALVED_ROWS = 1 << 20,
    /* Bins this small, as a share of the memory limit, are rewritten several at a time. */
    SMALL_BIN_SHARE = 512,
};

/* One bin's run. It does not move. */
typedef struct Job {
    const Rewrite *rewrite;
    Bin bin;
    Arena arena;
    ExprContext expressions;
    ExecContext context;
    ScanSpec spec;
    Positions all_columns;
} Job;

static void job_release(Job *job) {
    arena_release(&job->arena);
}

/* Longer batches give the sort longer runs to gather. */
static uint32_t sorted_batch_factor(const Runtime *runtime, size_t column_count) {
    size_t room = budget_limit_bytes(runtime->budget) / 8 / runtime_threads(runtime);
    size_t batch_bytes = BATCH_BYTES + column_count * BATCH_ROWS * sizeof(StringView);
    return (uint32_t)MIN(room / batch_bytes, MOST_BATCH_FACTOR);
}

static Status job_init(Job *job, Error *err) {
    const ExecContext *outer = job->rewrite->context;
    const Metadata *metadata = snapshot_metadata(transaction_snapshot(job->rewrite->transaction));
    job->arena.budget = outer->runtime->budget;
    job->expressions = *outer->expressions;
    job->expressions.arena = &job->arena;
    job->context = (ExecContext){.runtime = outer->runtime, .expressions = &job->expressions};
    Layout layout = {0};
    for (size_t i = 0; i < metadata->schema->field_count; i++) {
        LayoutColumn column = {(ColumnId)i + 1, metadata->schema->fields[i].type};
        TRY(LIST_PUSH(&job->arena, layout, column, err));
    }
    TRY(scan_spec_with_tracking(outer->runtime, &job->arena, metadata, layout, &job->spec, err));
    if (job->rewrite->order.count)
        job->spec.batch_factor = sorted_batch_factor(outer->runtime, layout.count);
    for (size_t i = 0; i < job->spec.schema->field_count; i++)
        TRY(LIST_PUSH(&job->arena, job->all_columns, i, err));
    return STATUS_OK;
}

static Status scan_bin(Job *job, Positions columns, Operator **out, Error *err) {
    return table_scan(&job->context, &job->spec, job->bin.items, job->bin.count, columns, out, err);
}

/* Adds the column that holds the value to `columns`, once. */
static Status read_path(Job *job, Names path, Positions *columns, Expr **out, Error *err) {
    size_t position = 0;
    while (strcmp(job->spec.schema->fields[position].name, path.items[0]) != 0)
        position++;
    TRY(expr_column(&job->expressions, job->spec.layout.items[position].id,
                    &job->spec.schema->fields[position], out, err));
    for (size_t i = 1; i < path.count; i++)
        TRY(expr_field(&job->expressions, *out, path.items[i], out, err));
    FOR_EACH (column, *columns)
        if (*column == position)
            return STATUS_OK;
    return LIST_PUSH(&job->arena, *columns, position, err);
}

static int64_t estimate_rows(Bin bin) {
    int64_t count = 0;
    FOR_EACH (file, bin)
        count +=
            file->row_count < 0 ? file->size_bytes / GUESSED_ROW_BYTES : data_file_live_rows(file);
    return count;
}

/* `filter` may be NULL. Columns after the table's are only there to sort by. */
static Status write_sorted(Job *job, Operator *rows, Expr *key, Expr *filter, TableWriter *writer,
                           Error *err) {
    SortKeys keys = {0};
    TRY(LIST_PUSH(&job->arena, keys, ((SortKey){.expr = key, .nulls_first = true}), err));
    TRY(exec_sort_batches(&job->context, rows, filter, keys, &rows, err));
    TRY(exec_sort(&job->context, rows, keys, UINT64_MAX, &rows, err));
    sort_give_splits(rows);
    Layout layout = rows->layout;
    Exprs columns = {0};
    layout.count = job->all_columns.count;
    TRY(layout_expressions(&job->expressions, layout, &columns, err));
    TRY(exec_project(&job->context, rows, layout, columns, &rows, err));
    return operator_drain(rows, table_writer_append, writer, err);
}

/* Writes the rows whose key compares so with `bound`. The key is computed once, as a last column.
 */
static Status write_curve_part(Job *job, Expr *key, Comparison comparison, Int128 bound,
                               TableWriter *writer, Error *err) {
    Operator *rows;
    Exprs columns = {0};
    Layout layout = {0};
    TRY(scan_bin(job, job->all_columns, &rows, err));
    TRY(layout_expressions(&job->expressions, rows->layout, &columns, err));
    TRY(LIST_PUSH(&job->arena, columns, key, err));
    TRY(layout_append_types(&job->arena, &layout, columns, err));
    layout_number(&layout);
    TRY(exec_project(&job->context, rows, layout, columns, &rows, err));

    Exprs computed = {0};
    Expr *filter;
    TRY(layout_expressions(&job->expressions, layout, &computed, err));
    key = computed.items[computed.count - 1];
    TRY(expr_literal(&job->expressions, key->type, value_integer(bound), &filter, err));
    TRY(expr_compare(&job->expressions, comparison, key, filter, &filter, err));
    return write_sorted(job, rows, key, filter, writer, err);
}

static Status write_reordered(Job *job, TableWriter *writer, Error *err) {
    Exprs values = {0};
    Positions columns = {0};
    FOR_EACH (path, job->rewrite->order) {
        Expr *value;
        TRY(read_path(job, *path, &columns, &value, err));
        TRY(LIST_PUSH(&job->arena, values, value, err));
    }
    Operator *rows;
    if (values.count == 1) {
        TRY(scan_bin(job, job->all_columns, &rows, err));
        return write_sorted(job, rows, values.items[0], NULL, writer, err);
    }
    int64_t row_count = estimate_rows(job->bin);
    ZOrder order;
    TRY(scan_bin(job, columns, &rows, err));
    TRY(z_order_learn(&job->context, rows, row_count, values, &order, err));
    /* A second scan costs less than the memory that sorting many rows at once would take. */
    Int128 middle = row_count < HALVED_ROWS ? 0 : (Int128)1 << (order.key_bits - 1);
    if (middle)
        TRY(write_curve_part(job, order.key, COMPARE_LESS, middle, writer, err));
    return write_curve_part(job, order.key, COMPARE_GREATER_EQUAL, middle, writer, err);
}

/* Rows that arrived together stay together, or the bounds of row groups would widen. */
static Status write_in_order(Job *job, TableWriter *writer, Error *err) {
    Operator *rows;
    TRY(scan_bin(job, job->all_columns, &rows, err));
    bool is_done;
    TRY(table_writer_copy_wide(writer, rows, &is_done, err));
    return is_done ? STATUS_OK : relay_in_order(rows, table_writer_append, writer, err);
}

/* A file's size shows only after each row group, so smaller ones are cut by rows, as in Delta. */
static void limit_rows(Bin bin, WriteOptions *options) {
    enum { ROW_GROUP_BYTES = 8 << 20 };
    uint64_t files = (uint64_t)bin_size_bytes(bin) / options->file_bytes;
    if (files < 2 || options->file_bytes >= ROW_GROUP_BYTES || options->file_rows)
        return;
    write_options_limit_rows(options, ((uint64_t)estimate_rows(bin) + files - 1) / files);
}

static Status rewrite_bin(const Rewrite *rewrite, Bin bin, Error *err) {
    SCOPED(job_release) Job job = {.rewrite = rewrite, .bin = bin};
    TRY(job_init(&job, err));
    WriteOptions options = rewrite->options;
    TRY(tracking_fields(&job.arena, job.spec.table, &options.extra_columns, err));
    if (!rewrite->order.count)
        options.file_bytes = UINT64_MAX;
    else if (!options.file_bytes)
        options.file_bytes =
            (uint64_t)MIN(MAX(bin_size_bytes(bin) / SORTED_FILES, LEAST_SORTED_FILE_BYTES),
                          MOST_SORTED_FILE_BYTES);
    else
        limit_rows(bin, &options);

    SCOPED(table_writer_destroy) TableWriter *writer = NULL;
    TRY(table_writer_create(job.context.runtime, rewrite->transaction, &options, &writer, err));
    TRY((rewrite->order.count ? write_reordered : write_in_order)(&job, writer, err));
    TRY(table_writer_finish(writer, err));
    FOR_EACH (file, bin)
        TRY(transaction_remove_file(rewrite->transaction, file, err));
    return STATUS_OK;
}

typedef struct SmallBins {
    const Rewrite *rewrite;
    const Bin *bins;
} SmallBins;

static bool is_small(const Rewrite *rewrite, Bin bin) {
    const Runtime *runtime = rewrite->context->runtime;
    return (uint64_t)bin_size_bytes(bin) <
           budget_limit_bytes(runtime->budget) / SMALL_BIN_SHARE / runtime_threads(runtime);
}

static Status rewrite_if_small(void *context, size_t task, size_t worker, Error *err) {
    (void)worker;
    const SmallBins *small = context;
    Bin bin = small->bins[task];
    return is_small(small->rewrite, bin) ? rewrite_bin(small->rewrite, bin, err) : STATUS_OK;
}

Status table_rewrite(const Rewrite *rewrite, const Bin *bins, size_t bin_count, Error *err) {
    SmallBins small = {rewrite, bins};
    TRY(progress_run(rewrite->context->runtime, bin_count, rewrite_if_small, &small, err));
    for (size_t i = 0; i < bin_count; i++)
        if (!is_small(rewrite, bins[i]))
            TRY(rewrite_bin(rewrite, bins[i], err));
    return STATUS_OK;
}
