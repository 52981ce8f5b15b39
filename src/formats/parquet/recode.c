/* A batch at a time, the old rows that stay are read, and interleaved with the patch's. */
#include "formats/parquet/recode.h"

#include "column/builder.h"
#include "formats/parquet/file.h"

typedef struct Recoder {
    const ColumnEdit *edit;
    ParquetColumn *column;
    VectorBuilder *builder;
    uint32_t next_deleted, next_patched;

    /* The batch at hand. Its rows are the kept ones and then the patched, picked by `order`. */
    uint32_t kept[BATCH_ROWS], patched[BATCH_ROWS], order[BATCH_ROWS];
    uint32_t kept_count, patched_count;
} Recoder;

static void recoder_release(Recoder *recoder) {
    parquet_column_close(&recoder->column);
    builder_destroy(&recoder->builder);
}

static bool is_next(Selection rows, uint32_t position, uint32_t row) {
    return position < rows.count && selection_row(rows, position) == row;
}

static void sort_rows(Recoder *recoder, uint32_t first_row, uint32_t count) {
    const ColumnEdit *edit = recoder->edit;
    uint32_t *order = recoder->order;
    recoder->kept_count = recoder->patched_count = 0;
    for (uint32_t row = 0; row < count; row++) {
        if (is_next(edit->deleted, recoder->next_deleted, first_row + row)) {
            recoder->next_deleted++;
        } else if (is_next(edit->patch.rows, recoder->next_patched, first_row + row)) {
            *order++ = BATCH_ROWS + recoder->patched_count;
            recoder->patched[recoder->patched_count++] = recoder->next_patched++;
        } else {
            *order++ = recoder->kept_count;
            recoder->kept[recoder->kept_count++] = row;
        }
    }
    for (uint32_t *place = recoder->order; place < order; place++)
        *place -= *place >= BATCH_ROWS ? BATCH_ROWS - recoder->kept_count : 0;
}

static Status recode_batch(Recoder *recoder, uint32_t first_row, uint32_t count,
                           RowGroupEncoder *group, Error *err) {
    sort_rows(recoder, first_row, count);
    Selection kept = {recoder->kept, recoder->kept_count};
    Selection patched = {recoder->patched, recoder->patched_count};
    Vector *values = (Vector *)recoder->edit->patch.values;
    if (kept.count == 0)
        return patched.count ? row_group_append(group, &values, patched, err) : STATUS_OK;
    if (kept.count == count)
        kept.rows = NULL;
    SCOPED(vector_release) Vector *old = NULL;
    TRY(parquet_column_read(recoder->column, first_row, count, kept, &old, err));
    if (patched.count == 0)
        return row_group_append(group, &old, kept, err);

    SCOPED(vector_release) Vector *both = NULL;
    SCOPED(vector_release) Vector *merged = NULL;
    Selection order = {recoder->order, kept.count + patched.count};
    TRY(builder_append(recoder->builder, old, kept, err));
    TRY(builder_append(recoder->builder, values, patched, err));
    TRY(builder_finish(recoder->builder, &both, err));
    TRY(vector_take(recoder->edit->file->runtime->budget, both, order, &merged, err));
    return row_group_append(group, &merged, selection_all(order.count), err);
}

Status recode_chunk(const ColumnEdit *edit, RowGroupEncoder *group, Error *err) {
    const Runtime *runtime = edit->file->runtime;
    SCOPED(recoder_release) Recoder recoder = {.edit = edit};
    TRY(parquet_column_open(edit->file, edit->row_group, edit->field, &recoder.column, err));
    TRY(builder_create(runtime->budget, edit->field->type, &recoder.builder, err));
    uint32_t row_count = parquet_row_group_rows(edit->file, edit->row_group);
    uint32_t step = MIN(runtime->batch_rows, (uint32_t)BATCH_ROWS);
    for (uint32_t row = 0; row < row_count; row += step) {
        TRY(runtime_check(runtime, err));
        TRY(recode_batch(&recoder, row, MIN(step, row_count - row), group, err));
    }
    return row_group_finish(group, err);
}
