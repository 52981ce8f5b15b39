/* One file: an encoder fills a row group at a time, and an assembler writes each out. */
#include "formats/parquet/writer.h"

#include "formats/parquet/encoder.h"

/* A row group's size is looked at this often, however many rows come at once. */
enum { ROWS_PER_APPEND = 16 << 10 };

struct ParquetWriter {
    Encoder *encoder;
    Assembler *assembler;
    RowGroupEncoder *group; /* NULL between row groups */
};

Status parquet_writer_create(const Runtime *runtime, OutputFile *output, const Type *schema,
                             const ParquetOptions *options, ParquetWriter **out, Error *err) {
    SCOPED(parquet_writer_destroy) ParquetWriter *writer = NULL;
    TRY(MEMORY_NEW(runtime->budget, writer, err));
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

Status parquet_writer_append(ParquetWriter *writer, Vector *const *columns, Selection rows,
                             Error *err) {
    RowRun run = {columns, rows};
    for (uint32_t done = 0; done < rows.count;) {
        if (!writer->group)
            TRY(row_group_create(writer->encoder, &writer->group, err));
        uint32_t count = MIN(rows.count - done, (uint32_t)ROWS_PER_APPEND);
        GroupAppend append = {writer->group, &run, done, MIN(count, row_group_room(writer->group))};
        TRY(encoder_append(writer->encoder, &append, 1, err));
        done += append.row_count;
        if (row_group_room(writer->group) == 0)
            TRY(end_row_group(writer, err));
    }
    return STATUS_OK;
}

Status parquet_writer_finish(ParquetWriter *writer, Arena *arena, ParquetSummary *out, Error *err) {
    if (writer->group)
        TRY(end_row_group(writer, err));
    return assembler_finish(writer->assembler, arena, out, err);
}
