/* One task for each file. A file's row groups are decided in turn, and its copy is begun only when
 * some row both survives and has to be written: an untouched file stays, and one that loses every
 * row is just removed. */
#include "table/edit.h"

#include "expr/evaluate.h"
#include "table/edit_rows.h"

typedef struct Applier {
    RowPlan plan;
    const DataFile *files;
    RowEditor **row_editors; /* by worker */
    SpilledMatches *matches; /* if the source has spilled; files are then edited in turn */
    bool deletes_whole_files;
    _Atomic int64_t whole_file_rows, copied_rows;
} Applier;

typedef struct FileEdit {
    const RowPlan *plan;
    const DataFile *file;
    SpilledMatches *matches;
    ParquetFile *source;
    FileScan *scan;
    NewFile output;
    ParquetEditor *editor;
    size_t settled_groups; /* those before this are in the copy, or dropped */
    bool changed;
    int64_t updated_rows;
} FileEdit;

static void file_edit_release(FileEdit *edit) {
    parquet_editor_destroy(&edit->editor);
    new_file_release(&edit->output);
    file_scan_destroy(&edit->scan);
    parquet_close(&edit->source);
}

static Status write_row_group(FileEdit *file, size_t row_group, const RowGroupEdit *changes,
                              Error *err) {
    const Edit *edit = file->plan->edit;
    const Runtime *runtime = edit->context->runtime;
    if (changes->deleted.count == parquet_row_group_rows(file->source, row_group))
        return STATUS_OK;
    if (!file->editor) {
        TRY(new_file_open(runtime, edit->transaction, file->file->partition_values,
                          edit->options->parquet.codec, &file->output, err));
        TRY(parquet_editor_create(runtime, file->source, file->plan->data_schema,
                                  &edit->options->parquet, edit->copy, file->output.output,
                                  &file->editor, err));
    }
    return parquet_editor_apply(file->editor, row_group, changes, err);
}

static Status copy_row_groups_before(FileEdit *file, size_t end, Error *err) {
    const RowGroupEdit unchanged = {0};
    for (; file->settled_groups < end; file->settled_groups++)
        TRY(write_row_group(file, file->settled_groups, &unchanged, err));
    return STATUS_OK;
}

static Status edit_row_groups(FileEdit *file, RowEditor *row_editor, size_t split, Error *err) {
    size_t count = parquet_row_group_count(file->source);
    uint64_t first_row = 0;
    for (size_t row_group = 0; row_group < count; row_group++) {
        SCOPED(row_group_matches_release) RowGroupMatches matches = {0};
        uint32_t row_count = parquet_row_group_rows(file->source, row_group);
        if (file->matches)
            TRY(matches_take(file->matches, split, first_row, row_count, &matches, err));
        first_row += row_count;
        RowChanges changes;
        TRY(row_editor_run(row_editor, file->scan, row_group, split,
                           file->matches ? &matches : NULL, &changes, err));
        if (changes.edit.deleted.count == 0 && changes.updated_rows == 0)
            continue;
        TRY(copy_row_groups_before(file, row_group, err));
        TRY(write_row_group(file, row_group, &changes.edit, err));
        file->settled_groups++;
        file->changed = true;
        file->updated_rows += changes.updated_rows;
    }
    return file->changed ? copy_row_groups_before(file, count, err) : STATUS_OK;
}

static Status rewrite_file(Applier *applier, size_t index, size_t worker, Error *err) {
    const RowPlan *plan = &applier->plan;
    Transaction *transaction = plan->edit->transaction;
    const DataFile *old = &applier->files[index];
    if (!applier->row_editors[worker])
        TRY(row_editor_create(plan, worker, &applier->row_editors[worker], err));
    SCOPED(arena_release) Arena arena = {.budget = plan->scan.runtime->budget};
    SCOPED(file_edit_release)
    FileEdit file = {.plan = plan, .file = old, .matches = applier->matches};
    TRY(row_plan_open_file(plan, old, &file.source, &file.scan, err));
    TRY(edit_row_groups(&file, applier->row_editors[worker], index, err));
    if (file.changed)
        TRY(transaction_remove_file(transaction, old, err));
    if (!file.editor)
        return STATUS_OK;
    ParquetSummary summary;
    TRY(parquet_editor_finish(file.editor, &arena, &summary, err));
    applier->copied_rows += summary.row_count - file.updated_rows;
    return new_file_add(&file.output, transaction, old->partition_values, &summary, err);
}

static Status partition_passes(const ScanSpec *spec, const DataFile *file, bool *passes,
                               Error *err) {
    *passes = true;
    if (!spec->filter)
        return STATUS_OK;
    Budget *budget = spec->runtime->budget;
    SCOPED(batch_release) Batch row = {0};
    SCOPED(evaluator_destroy) Evaluator *filter = NULL;
    TRY(batch_init(budget, spec->layout.count, 1, &row, err));
    for (size_t i = 0; i < spec->partition_columns.count; i++) {
        size_t column = spec->partition_columns.items[i];
        TRY(vector_constant(budget, spec->layout.items[column].type, file->partition_values[i], 1,
                            &row.columns[column], err));
    }
    Selection passing;
    TRY(evaluator_create(budget, spec->filter, &spec->layout, &filter, err));
    TRY(evaluator_filter(filter, &row, row.selection, &passing, err));
    *passes = passing.count > 0;
    return STATUS_OK;
}

static Status edit_file(void *context, size_t index, size_t worker, Error *err) {
    Applier *applier = context;
    const DataFile *file = &applier->files[index];
    if (!applier->deletes_whole_files || file->row_count < 0)
        return rewrite_file(applier, index, worker, err);
    bool passes;
    TRY(partition_passes(&applier->plan.scan, file, &passes, err));
    if (!passes)
        return STATUS_OK;
    applier->whole_file_rows += file->row_count;
    return transaction_remove_file(applier->plan.edit->transaction, file, err);
}

static Status edit_in_turn(Applier *applier, const FileSelection *files, Error *err) {
    TRY(matches_create(&applier->plan, files, &applier->matches, err));
    for (size_t i = 0; i < files->files.count; i++) {
        bool touched;
        TRY(matches_touch_file(applier->matches, i, &touched, err));
        if (touched || applier->plan.has_unmatched_clauses)
            TRY(rewrite_file(applier, i, 0, err));
    }
    return STATUS_OK;
}

/* Whether this is a DELETE that partition values decide, which need open no file. */
static Status check_whole_files(const RowPlan *plan, bool *out, Error *err) {
    const Edit *edit = plan->edit;
    Layout partitions = {0};
    FOR_EACH (column, plan->scan.partition_columns)
        TRY(LIST_PUSH(edit->context->expressions->arena, partitions, edit->layout.items[*column],
                      err));
    *out = !edit->source && edit->clauses.count == 1 && !edit->clauses.items[0].values &&
           !edit->clauses.items[0].condition &&
           (!edit->filter ||
            (edit->filter->deterministic && expr_reads_only(edit->filter, &partitions)));
    return STATUS_OK;
}

Status edit_select_files(const Edit *edit, bool count_skipped_rows, FileSelection *out,
                         Error *err) {
    const ExprContext *context = edit->context->expressions;
    FileQuery query = {.zone = context->zone, .count_skipped_rows = count_skipped_rows};
    Layout *layout; /* which the transaction keeps */
    TRY(ARENA_NEW(context->arena, layout, err));
    *layout = edit->layout;
    query.layout = layout;
    TRY(edit_pruning_predicate(edit, &query.predicate, err));
    return transaction_read_files(edit->transaction, &query, context->arena, out, err);
}

Status edit_apply(Edit *edit, const FileSelection *files, int64_t *copied_rows, Error *err) {
    const Runtime *runtime = edit->context->runtime;
    Applier applier = {.files = files->files.items};
    TRY(row_plan_create(edit, &applier.plan, err));
    TRY(check_whole_files(&applier.plan, &applier.deletes_whole_files, err));
    TRY(ARENA_ARRAY(edit->context->expressions->arena, applier.row_editors,
                    runtime_threads(runtime), err));
    StatusCode status = edit->source && join_table_spilled(edit->source)
                            ? edit_in_turn(&applier, files, err)
                            : runtime_run(runtime, files->files.count, edit_file, &applier, err);
    for (size_t worker = 0; worker < runtime_threads(runtime); worker++) {
        for (size_t i = 0; applier.row_editors[worker] && i < edit->clauses.count; i++)
            edit->clauses.items[i].row_count += row_editor_count(applier.row_editors[worker], i);
        row_editor_destroy(&applier.row_editors[worker]);
    }
    if (applier.deletes_whole_files)
        edit->clauses.items[0].row_count += applier.whole_file_rows;
    *copied_rows = applier.copied_rows;
    return status;
}
