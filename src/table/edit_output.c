/* Rows are put together a slice at a time, from the new values and from a second scan of the file
 * that decodes just those rows. Idle threads share the columns. */
#include "table/edit_output.h"

#include "column/compare.h"
#include "delta/change_feed.h"

enum { SLICE_BATCHES = 8 };

void edit_output_release(EditOutput *output) {
    file_scan_destroy(&output->scan);
    memory_free(&output->stay_storage);
}

static Budget *budget_of(const EditOutput *output) {
    return output->plan->scan.runtime->budget;
}

static Status start_row_group(EditOutput *output, size_t row_group, Error *err) {
    if (!output->scan)
        TRY(file_scan_create(&output->plan->whole_scan, output->parquet, output->file,
                             &output->scan, err));
    return file_scan_start(output->scan, row_group, err);
}

static Status copy_old(EditOutput *output, size_t column, Selection rows, Vector **out,
                       Error *err) {
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    TRY(builder_create(budget_of(output), output->plan->scan.schema->fields[column].type, &builder,
                       err));
    TRY(builder_reserve(builder, rows.count, err));
    TRY(file_scan_copy(output->scan, column, rows, builder, err));
    return builder_finish(builder, out, err);
}

Status edit_output_old_values(EditOutput *output, size_t row_group, size_t column, Selection rows,
                              Vector **out, Error *err) {
    TRY(start_row_group(output, row_group, err));
    return copy_old(output, column, rows, out, err);
}

/* Rows of a row group as they were and as they will be, in the columns of the plan's scan. */
typedef struct Images {
    EditOutput *output;
    Selection rows;
    Vector *const *values; /* NULL for deleted rows */
    uint32_t start;        /* of the rows in `values` */
    bool needs_before;
    Batch before, after;
} Images;

static void images_release(Images *images) {
    batch_release(&images->before);
    batch_release(&images->after);
}

static Status make_column(void *context, size_t column, size_t thread, Error *err) {
    (void)thread;
    Images *images = context;
    const RowPlan *plan = images->output->plan;
    Budget *budget = budget_of(images->output);
    size_t table_columns = plan->values.count;
    Vector **before = &images->before.columns[column];
    Vector **after = &images->after.columns[column];
    /* An updated row takes the commit version of its new file. */
    if (column == table_columns + TRACKING_VERSION || (column >= table_columns && !images->values))
        return vector_constant(budget, type_simple(TYPE_LONG), VALUE_NULL, images->rows.count,
                               after, err);
    const Vector *values = images->values && column < table_columns ? images->values[column] : NULL;
    if (!values || images->needs_before)
        TRY(copy_old(images->output, column, images->rows, before, err));
    if (values)
        return vector_slice(budget, values, images->start, images->rows.count, after, err);
    *after = vector_retain(*before);
    return STATUS_OK;
}

static Status write_slice(Images *images, Selection leaving, Error *err) {
    const EditOutput *output = images->output;
    const RowPlan *plan = output->plan;
    const Edit *edit = plan->edit;
    size_t count = plan->scan.schema->field_count;
    TRY(batch_init(budget_of(output), count, images->rows.count, &images->before, err));
    TRY(batch_init(budget_of(output), count, images->rows.count, &images->after, err));
    TRY(runtime_run(plan->scan.runtime, count, make_column, images, err));
    if (images->needs_before)
        TRY(edit_record_change(edit, output->worker, output->split, &images->before,
                               images->values ? CHANGE_PREIMAGE : CHANGE_DELETE, err));
    if (images->needs_before && images->values)
        TRY(edit_record_change(edit, output->worker, output->split, &images->after,
                               CHANGE_POSTIMAGE, err));
    if (leaving.count < images->rows.count)
        TRY(batch_select(budget_of(output), &images->after, leaving, err));
    return table_writer_append(edit->writer, output->worker, output->split, &images->after, err);
}

/* `leaving` is the positions in `rows` of those that go to the table's writer. */
static Status write_rows(EditOutput *output, size_t row_group, Selection rows,
                         Vector *const *values, Selection leaving, Error *err) {
    if (!rows.count)
        return STATUS_OK;
    TRY(start_row_group(output, row_group, err));
    uint32_t step = file_scan_batch_rows(output->scan) * SLICE_BATCHES;
    SCOPED(memory_free) uint32_t *positions = NULL;
    TRY(MEMORY_ARRAY(budget_of(output), positions, MIN(step, rows.count), err));
    for (uint32_t start = 0, left = 0, count; start < rows.count; start += count) {
        count = MIN(step, rows.count - start);
        Selection chosen = {positions, 0};
        for (; left < leaving.count && selection_row(leaving, left) < start + count; left++)
            positions[chosen.count++] = selection_row(leaving, left) - start;
        SCOPED(images_release)
        Images images = {.output = output,
                         .rows = {rows.rows + start, count},
                         .values = values,
                         .start = start,
                         .needs_before = output->plan->edit->change_writer != NULL};
        TRY(write_slice(&images, chosen, err));
    }
    return STATUS_OK;
}

/* Splits the positions of the updated rows by whether their partition values stay. */
static Status find_moves(EditOutput *output, const RowChanges *changes, Selection *staying,
                         Selection *leaving, Error *err) {
    const Positions *partitions = &output->plan->scan.partition_columns;
    uint32_t count = changes->updated.count;
    SCOPED(memory_free) uint8_t *stays = NULL;
    memory_free(&output->stay_storage);
    TRY(MEMORY_ARRAY(budget_of(output), output->stay_storage, 2 * (size_t)count, err));
    TRY(MEMORY_ARRAY(budget_of(output), stays, count, err));
    uint32_t *kept = output->stay_storage;
    uint32_t *moved = kept + count;
    for (uint32_t i = 0; i < count; i++) {
        kept[i] = i;
        stays[i] = 1;
    }
    for (size_t i = 0; i < partitions->count; i++) {
        const Vector *values = changes->values[partitions->items[i]];
        SCOPED(vector_release) Vector *old = NULL;
        if (!values)
            continue;
        TRY(vector_constant(budget_of(output), values->type, output->file->partition_values[i],
                            count, &old, err));
        vector_match(values, kept, old, kept, count, stays);
    }
    *staying = (Selection){kept, 0};
    *leaving = (Selection){moved, 0};
    for (uint32_t i = 0; i < count; i++) {
        if (stays[i])
            kept[staying->count++] = i;
        else
            moved[leaving->count++] = i;
    }
    return STATUS_OK;
}

/* Without a feed, the rows that stay need not be put together. */
static Status write_leaving(EditOutput *output, size_t row_group, const RowChanges *changes,
                            Selection leaving, Error *err) {
    SCOPED(batch_release) Batch values = {0};
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(batch_init(budget_of(output), output->plan->values.count, leaving.count, &values, err));
    TRY(MEMORY_ARRAY(budget_of(output), rows, leaving.count, err));
    for (size_t i = 0; i < values.column_count; i++)
        if (changes->values[i])
            TRY(vector_take(budget_of(output), changes->values[i], leaving, &values.columns[i],
                            err));
    for (uint32_t i = 0; i < leaving.count; i++)
        rows[i] = changes->updated.rows[leaving.rows[i]];
    return write_rows(output, row_group, (Selection){rows, leaving.count}, values.columns,
                      values.selection, err);
}

Status edit_output_write(EditOutput *output, size_t row_group, const RowChanges *changes,
                         Selection *staying, Error *err) {
    const RowPlan *plan = output->plan;
    bool has_feed = plan->edit->change_writer != NULL;
    uint32_t count = changes->updated.count;
    Selection leaving = selection_all(plan->uses_vectors ? count : 0);
    *staying = selection_all(count - leaving.count);
    if (has_feed)
        TRY(write_rows(output, row_group, changes->deleted, NULL, selection_all(0), err));
    if (plan->moves_rows && staying->count)
        TRY(find_moves(output, changes, staying, &leaving, err));
    if (has_feed || leaving.count == count)
        return write_rows(output, row_group, changes->updated, changes->values, leaving, err);
    return leaving.count ? write_leaving(output, row_group, changes, leaving, err) : STATUS_OK;
}
