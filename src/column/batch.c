/* Making, narrowing and sharing batches. */
#include "column/batch.h"

Status batch_init(Budget *budget, size_t column_count, uint32_t row_count, Batch *out, Error *err) {
    Vector **columns;
    TRY(MEMORY_ZEROED(budget, columns, column_count, err));
    *out = (Batch){.row_count = row_count,
                   .selection = selection_all(row_count),
                   .column_count = column_count,
                   .columns = columns};
    return STATUS_OK;
}

void batch_release(Batch *batch) {
    for (size_t i = 0; i < batch->column_count; i++)
        vector_release(&batch->columns[i]);
    memory_free(&batch->columns);
    memory_free(&batch->selection_storage);
    *batch = (Batch){0};
}

Status batch_select(Budget *budget, Batch *batch, Selection selection, Error *err) {
    uint32_t *rows = NULL;
    /* Ascending rows that end at count - 1 have no gaps, and need no list. */
    if (selection.rows && selection.count &&
        selection.rows[selection.count - 1] != selection.count - 1) {
        TRY(MEMORY_ARRAY(budget, rows, selection.count, err));
        memcpy(rows, selection.rows, selection.count * sizeof *rows);
    }
    memory_free(&batch->selection_storage);
    batch->selection_storage = rows;
    batch->selection = (Selection){rows, selection.count};
    return STATUS_OK;
}

Status batch_compact(Budget *budget, Batch *batch, Error *err) {
    if (!batch->selection.rows && batch->selection.count == batch->row_count)
        return STATUS_OK;
    SCOPED(batch_release) Batch compact = {0};
    TRY(batch_init(budget, batch->column_count, batch->selection.count, &compact, err));
    for (size_t i = 0; i < batch->column_count; i++)
        if (batch->columns[i])
            TRY(vector_take(budget, batch->columns[i], batch->selection, &compact.columns[i], err));
    batch_release(batch);
    *batch = batch_move(&compact);
    return STATUS_OK;
}

Status batch_share(Budget *budget, const Batch *batch, Batch *out, Error *err) {
    SCOPED(batch_release) Batch shared = {0};
    TRY(batch_init(budget, batch->column_count, batch->row_count, &shared, err));
    for (size_t i = 0; i < batch->column_count; i++)
        shared.columns[i] = vector_retain(batch->columns[i]);
    TRY(batch_select(budget, &shared, batch->selection, err));
    *out = batch_move(&shared);
    return STATUS_OK;
}

Status batch_slice(Budget *budget, const Batch *batch, uint32_t start, uint32_t count, Batch *out,
                   Error *err) {
    SCOPED(batch_release) Batch slice = {0};
    TRY(batch_init(budget, batch->column_count, count, &slice, err));
    for (size_t i = 0; i < batch->column_count; i++)
        TRY(vector_slice(budget, batch->columns[i], start, count, &slice.columns[i], err));
    *out = batch_move(&slice);
    return STATUS_OK;
}
