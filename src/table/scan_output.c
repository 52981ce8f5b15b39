/* Where many rows pass the filter, a batch goes on as it is, with a selection. Where few do, the
 * filter runs ahead until it has found a batch of them, and the other columns are then copied out
 * one by one. So a few rows hold no pages or dictionaries, and idle threads share the columns. */
#include "table/scan_output.h"

/* A batch is sparse if at most one row in this many passes. */
enum { SPARSENESS = 64 };

typedef struct Gathering {
    FileScan *scan;
    Budget *budget;
    size_t column_count;
    VectorBuilder **builders; /* by position in the schema; NULL unless wanted */
    size_t *late_columns;     /* wanted, and not read by the filter */
    size_t late_count;
    uint32_t *rows;
    size_t row_count, row_capacity;
} Gathering;

static void gathering_release(Gathering *gathering) {
    for (size_t i = 0; gathering->builders && i < gathering->column_count; i++)
        builder_destroy(&gathering->builders[i]);
    memory_free(&gathering->builders);
    memory_free(&gathering->late_columns);
    memory_free(&gathering->rows);
}

static bool is_sparse(const Batch *batch) {
    return batch->selection.count <= batch->row_count / SPARSENESS;
}

/* Any batch in which a row passed has all the filter's columns. */
static Status start_gathering(Gathering *gathering, const Type *schema, Positions wanted,
                              const Batch *batch, Error *err) {
    TRY(MEMORY_ZEROED(gathering->budget, gathering->builders, schema->field_count, err));
    TRY(MEMORY_ARRAY(gathering->budget, gathering->late_columns, wanted.count, err));
    gathering->column_count = schema->field_count;
    FOR_EACH (column, wanted) {
        if (gathering->builders[*column])
            continue;
        TRY(builder_create(gathering->budget, schema->fields[*column].type,
                           &gathering->builders[*column], err));
        if (!batch->columns[*column])
            gathering->late_columns[gathering->late_count++] = *column;
    }
    return STATUS_OK;
}

static Status gather_batch(Gathering *gathering, const Batch *batch, uint32_t first_row,
                           Error *err) {
    TRY(MEMORY_RESERVE(gathering->budget, gathering->rows, gathering->row_capacity,
                       gathering->row_count + batch->selection.count, err));
    FOR_EACH_ROW (row, batch->selection)
        gathering->rows[gathering->row_count++] = first_row + row;
    for (size_t i = 0; i < batch->column_count; i++)
        if (gathering->builders[i] && batch->columns[i])
            TRY(builder_append(gathering->builders[i], batch->columns[i], batch->selection, err));
    return STATUS_OK;
}

static StatusCode copy_late_column(void *context, size_t task, size_t worker, Error *err) {
    const Gathering *gathering = context;
    size_t column = gathering->late_columns[task];
    (void)worker;
    return file_scan_copy(gathering->scan, column,
                          (Selection){gathering->rows, (uint32_t)gathering->row_count},
                          gathering->builders[column], err);
}

/* Replaces `*batch` with its selected rows and those of the sparse batches that follow. */
static Status gather(const ScanSpec *spec, FileScan *scan, Positions wanted, Batch *batch,
                     uint32_t first_row, Error *err) {
    SCOPED(gathering_release) Gathering gathering = {.scan = scan, .budget = spec->runtime->budget};
    TRY(start_gathering(&gathering, spec->schema, wanted, batch, err));
    while (batch->row_count) {
        TRY(gather_batch(&gathering, batch, first_row, err));
        batch_release(batch);
        if (gathering.row_count < file_scan_batch_rows(scan) / 2)
            TRY(file_scan_next(scan, batch, &first_row, err));
    }
    TRY(runtime_run(spec->runtime, gathering.late_count, copy_late_column, &gathering, err));
    TRY(batch_init(gathering.budget, gathering.column_count, (uint32_t)gathering.row_count, batch,
                   err));
    for (size_t i = 0; i < gathering.column_count; i++)
        if (gathering.builders[i])
            TRY(builder_finish(gathering.builders[i], &batch->columns[i], err));
    return STATUS_OK;
}

Status scan_output_next(const ScanSpec *spec, FileScan *scan, Positions wanted, Batch *out,
                        Error *err) {
    SCOPED(batch_release) Batch all = {0};
    SCOPED(batch_release) Batch batch = {0};
    uint32_t first_row;
    TRY(file_scan_next(scan, &all, &first_row, err));
    if (!all.row_count)
        return STATUS_OK;
    if (is_sparse(&all))
        TRY(gather(spec, scan, wanted, &all, first_row, err));
    TRY(batch_init(spec->runtime->budget, wanted.count, all.row_count, &batch, err));
    for (size_t i = 0; i < wanted.count; i++) {
        TRY(file_scan_load(scan, &all, wanted.items[i], all.selection, err));
        batch.columns[i] = vector_retain(all.columns[wanted.items[i]]);
    }
    if (all.selection.count < all.row_count)
        TRY(batch_select(spec->runtime->budget, &batch, all.selection, err));
    *out = batch_move(&batch);
    return STATUS_OK;
}
