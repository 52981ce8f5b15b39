/* Turns a row group's changes into the Parquet editor's deletions and patches. */
#include "table/edit_copy.h"

void file_copy_release(FileCopy *copy) {
    parquet_editor_destroy(&copy->editor);
    new_file_release(&copy->file);
}

/* What one RowGroupEdit points to. */
typedef struct Patches {
    Budget *budget;
    ColumnPatch *columns;
    size_t count;
    uint32_t *deleted, *updated, *kept;
} Patches;

static void patches_release(Patches *patches) {
    for (size_t i = 0; patches->columns && i < patches->count; i++)
        vector_release((Vector **)&patches->columns[i].values);
    memory_free(&patches->columns);
    memory_free(&patches->deleted);
    memory_free(&patches->updated);
    memory_free(&patches->kept);
}

static Status patch_values(const RowPlan *plan, const RowChanges *changes, Selection staying,
                           Patches *patches, Selection *rows, Error *err) {
    bool all_stay = staying.count == changes->updated.count;
    *rows = changes->updated;
    if (!all_stay) {
        TRY(MEMORY_ARRAY(patches->budget, patches->updated, staying.count, err));
        for (uint32_t i = 0; i < staying.count; i++)
            patches->updated[i] = changes->updated.rows[staying.rows[i]];
        *rows = (Selection){patches->updated, staying.count};
    }
    for (size_t i = 0; i < plan->data_columns.count; i++) {
        const Vector *values = changes->values[plan->data_columns.items[i]];
        ColumnPatch *patch = &patches->columns[i];
        patch->rows = *rows;
        if (values && all_stay)
            patch->values = vector_retain(values);
        else if (values)
            TRY(vector_take(patches->budget, values, staying, (Vector **)&patch->values, err));
    }
    return STATUS_OK;
}

/* The new file has other base values, so every row's id and commit version are stored. An updated
 * row has no version, and so takes the new file's. */
static Status patch_tracking(FileCopy *copy, uint32_t row_count, Selection updated,
                             Patches *patches, Error *err) {
    const RowPlan *plan = copy->output->plan;
    ColumnPatch *columns = patches->columns + plan->data_columns.count;
    TRY(MEMORY_ARRAY(patches->budget, patches->kept, row_count, err));
    Selection kept = {patches->kept, row_set_list_absent(copy->removed, copy->next_row,
                                                         selection_all(row_count), patches->kept)};
    for (TrackingColumn column = 0; column < TRACKING_COLUMNS; column++) {
        columns[column].rows = kept;
        TRY(edit_output_old_values(copy->output, copy->next_group, plan->values.count + column,
                                   kept, (Vector **)&columns[column].values, err));
    }
    Vector *versions = (Vector *)columns[TRACKING_VERSION].values;
    if (updated.count)
        TRY(vector_add_nulls(versions, err));
    for (uint32_t i = 0, next = 0; next < updated.count; i++) {
        versions->nulls[i] = kept.rows[i] == updated.rows[next];
        next += versions->nulls[i];
    }
    return STATUS_OK;
}

static Status open_editor(FileCopy *copy, Error *err) {
    const EditOutput *output = copy->output;
    const Edit *edit = output->plan->edit;
    const Runtime *runtime = edit->context->runtime;
    WriteOptions options = *edit->options;
    if (!options.is_codec_set && parquet_has_codec(output->parquet, CODEC_ZSTD))
        options.parquet.codec = CODEC_ZSTD;
    TRY(new_file_open(runtime, edit->transaction, output->file->partition_values, &options,
                      &copy->file, err));
    return parquet_editor_create(runtime, output->parquet, output->plan->data_schema,
                                 &options.parquet, edit->copy, copy->file.output, &copy->editor,
                                 err);
}

static Status write_row_group(FileCopy *copy, uint32_t row_count, const RowChanges *changes,
                              Selection staying, Error *err) {
    const RowPlan *plan = copy->output->plan;
    SCOPED(patches_release)
    Patches patches = {.budget = copy->removed->budget, .count = plan->data_schema->field_count};
    TRY(MEMORY_ARRAY(patches.budget, patches.deleted, MIN(row_count, copy->removed->count), err));
    RowGroupEdit edit = {
        {patches.deleted, row_set_list(copy->removed, copy->next_row, row_count, patches.deleted)},
        NULL};
    if (edit.deleted.count == row_count)
        return STATUS_OK;
    bool is_tracked = patches.count > plan->data_columns.count;
    Selection updated = {0};
    if (staying.count || is_tracked)
        TRY(MEMORY_ZEROED(patches.budget, patches.columns, patches.count, err));
    if (staying.count)
        TRY(patch_values(plan, changes, staying, &patches, &updated, err));
    if (is_tracked)
        TRY(patch_tracking(copy, row_count, updated, &patches, err));
    if (!copy->editor)
        TRY(open_editor(copy, err));
    edit.patches = patches.columns;
    return parquet_editor_apply(copy->editor, copy->next_group, &edit, err);
}

static Status pass_row_group(FileCopy *copy, const RowChanges *changes, Selection staying,
                             Error *err) {
    uint32_t row_count = parquet_row_group_rows(copy->output->parquet, copy->next_group);
    TRY(write_row_group(copy, row_count, changes, staying, err));
    copy->next_group++;
    copy->next_row += row_count;
    copy->updated_rows += staying.count;
    return STATUS_OK;
}

static Status copy_row_groups_before(FileCopy *copy, size_t end, Error *err) {
    while (copy->next_group < end)
        TRY(pass_row_group(copy, NULL, selection_all(0), err));
    return STATUS_OK;
}

Status file_copy_change(FileCopy *copy, size_t row_group, const RowChanges *changes,
                        Selection staying, Error *err) {
    TRY(copy_row_groups_before(copy, row_group, err));
    return pass_row_group(copy, changes, staying, err);
}

Status file_copy_finish(FileCopy *copy, int64_t *unchanged_rows, Error *err) {
    const EditOutput *output = copy->output;
    SCOPED(arena_release) Arena arena = {.budget = copy->removed->budget};
    ParquetSummary summary;
    *unchanged_rows = 0;
    TRY(copy_row_groups_before(copy, parquet_row_group_count(output->parquet), err));
    if (!copy->editor)
        return STATUS_OK;
    TRY(parquet_editor_finish(copy->editor, &arena, &summary, err));
    *unchanged_rows = summary.row_count - copy->updated_rows;
    return new_file_add(&copy->file, output->plan->edit->transaction,
                        output->file->partition_values, &summary, err);
}
