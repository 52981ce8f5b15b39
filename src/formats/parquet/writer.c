/* One file: an encoder fills a row group at a time, and an assembler writes each out. */
#include "formats/parquet/writer.h"

#include "formats/parquet/encoder.h"

/* A row group's size is looked at this often, however many rows come at once. */
enum { ROWS_PER_APPEND = 16 << 10 };

struct ParquetWriter {
    Budget *budget;
    BatchWindow held;
    Encoder *encoder;
    Assembler *assembler;
    RowGroupEncoder *group; /* NULL between row groups */
};

Status parquet_writer_create(const Runtime *runtime, OutputFile *output, const Type *schema,
                             const ParquetOptions *options, ParquetWriter **out, Error *err) {
    SCOPED(parquet_writer_destroy) ParquetWriter *writer = NULL;
    TRY(MEMORY_NEW(runtime->budget, writer, err));
    writer->budget = runtime->budget;
    TRY(encoder_create(runtime, schema->fields, schema->field_count, options, &writer->encoder,
                       err));
    const StoredSchema *stored = encoder_schema(writer->encoder);
    TRY(assembler_create(runtime->budget, output, schema, stored->elements.items,
                         stored->elements.count, &writer->assembler, err));
    if (options->omit_statistics)
        assembler_omit_statistics(writer->assembler);
    *out = TAKE(writer);
    return STATUS_OK;
}

void parquet_writer_destroy(ParquetWriter **writer) {
    if (!*writer)
        return;
    batch_window_release(&(*writer)->held);
    row_group_destroy(&(*writer)->group);
    assembler_destroy(&(*writer)->assembler);
    encoder_destroy(&(*writer)->encoder);
    memory_free(writer);
}

static Status end_row_group(ParquetWriter *writer, Error *err) {
    SCOPED(row_group_destroy) RowGroupEncoder *group = TAKE(writer->group);
    TRY(row_group_finish(group, err));
    TRY(row_group_write(group, writer->assembler, err));
    return assembler_end_row_group(writer->assembler, row_group_rows(group), err);
}

StatusCode parquet_writer_lend(void *state, RowGroupEncoder **out, Error *err) {
    ParquetWriter *writer = state;
    if (writer->group && row_group_room(writer->group) == 0)
        TRY(end_row_group(writer, err));
    if (!writer->group)
        TRY(row_group_create(writer->encoder, &writer->group, err));
    *out = writer->group;
    return STATUS_OK;
}

static Status append_runs(ParquetWriter *writer, const RowRun *runs, uint32_t row_count,
                          uint32_t step, Error *err) {
    for (uint32_t done = 0; done < row_count;) {
        RowGroupEncoder *group;
        TRY(parquet_writer_lend(writer, &group, err));
        uint32_t count = MIN(row_count - done, step);
        GroupAppend append = {group, runs, done, MIN(count, row_group_room(group))};
        TRY(encoder_append(writer->encoder, &append, 1, err));
        done += append.row_count;
    }
    return STATUS_OK;
}

Status parquet_writer_append(ParquetWriter *writer, Vector *const *columns, Selection rows,
                             Error *err) {
    return append_runs(writer, &(RowRun){columns, rows}, rows.count, ROWS_PER_APPEND, err);
}

static Status append_held(ParquetWriter *writer, Error *err) {
    SCOPED(batch_window_release) BatchWindow held = writer->held;
    writer->held = (BatchWindow){0};
    if (held.count == 0)
        return STATUS_OK;
    SCOPED(memory_free) RowRun *runs = NULL;
    TRY(batch_window_runs(writer->budget, &held, &runs, err));
    return append_runs(writer, runs, (uint32_t)held.selected_rows, 4 * ROWS_PER_APPEND, err);
}

Status parquet_writer_take(ParquetWriter *writer, Batch *batch, Error *err) {
    if (batch->selection.count == 0)
        return append_held(writer, err);
    TRY(batch_window_add(writer->budget, &writer->held, batch, err));
    return batch_window_is_full(writer->budget, &writer->held) ? append_held(writer, err)
                                                               : STATUS_OK;
}

Status parquet_writer_finish(ParquetWriter *writer, Arena *arena, ParquetSummary *out, Error *err) {
    TRY(append_held(writer, err));
    if (writer->group)
        TRY(end_row_group(writer, err));
    return assembler_finish(writer->assembler, arena, out, err);
}
