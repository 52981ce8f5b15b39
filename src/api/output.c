/* A result as text for a callback, or as a file. */
#include "api/grid.h"
#include "api/handles.h"
#include "store/publish.h"
#include "table/row_writer.h"

enum { GRID_HELD_BYTES = 4 << 20 };

typedef struct Output {
    silt_result *result;
    silt_format format;
    GridBounds bounds;
    /* Where the bytes go: the file, if there is one. */
    OutputFile *file;
    silt_writer writer;
    void *context;
} Output;

static void output_release(Output *output) {
    output_close(&output->file);
    result_release(&output->result);
}

static Status emit(void *context, Slice bytes, Error *err) {
    Output *output = context;
    if (output->file)
        return output_write(output->file, bytes.data, bytes.size, err);
    int failure = output->writer(output->context, bytes.data, bytes.size);
    if (!failure)
        return STATUS_OK;
    TRY(runtime_check(output->result->rows->runtime, err));
    return error_set_system(err, failure, "write", "the output");
}

static Status write_rows(Output *output, const char *format_name, Error *err) {
    Statement *statement = &output->result->statement;
    FormatRequest request = {.name = format_name,
                             .schema = output->result->schema,
                             .zone = statement->expressions.zone,
                             .parquet = statement->session->settings.write.parquet};
    RowFormat format;
    SCOPED(row_writer_destroy) RowWriter *writer = NULL;
    TRY(row_format_plain(&statement->arena, &request, &format, err));
    TRY(row_writer_create(output->result->rows->runtime, &format,
                          (RowDestination){output->file, emit, output}, &writer, err));
    TRY(result_check(output->result, err));
    TRY(row_writer_drain(writer, output->result->rows, &(int64_t){0}, err));
    return row_writer_finish(writer, err);
}

static Status write_grid(Output *output, Error *err) {
    const Statement *statement = &output->result->statement;
    SCOPED(bytes_release) Bytes text = {.budget = statement->arena.budget};
    SCOPED(grid_release) Grid grid = {0};
    TRY(grid_init(&grid, text.budget, output->result->schema, statement->expressions.zone, err));
    SCOPED(puller_destroy) Puller *puller = NULL;
    TRY(puller_create(output->result->rows, &puller, err));
    grid.bounds = output->bounds;
    for (bool last = false; !last;) {
        SCOPED(batch_release) Batch batch = {0};
        TRY(result_next(output->result, puller, &batch, err));
        TRY(grid_add(&grid, &batch, err));
        last = !batch.row_count || grid.has_more_rows;
        if (last || grid.text.size + grid.cells.size > GRID_HELD_BYTES) {
            TRY(grid_print(&grid, last, &text, err));
            TRY(emit(output, bytes_slice(&text), err));
            text.size = 0;
        }
    }
    return STATUS_OK;
}

static Status write_result(Output *output, Error *err) {
    if (output->format == SILT_FORMAT_PARQUET && output->file)
        return write_rows(output, "parquet", err);
    if (output->format == SILT_FORMAT_CSV || output->format == SILT_FORMAT_JSONL)
        return write_rows(output, output->format == SILT_FORMAT_CSV ? "csv" : "jsonl", err);
    if (output->format == SILT_FORMAT_TABLE)
        return write_grid(output, err);
    return error_set(err, ERR_INVALID_ARGUMENT, "format %d is not one that can be %s",
                     (int)output->format, output->file ? "saved" : "printed");
}

static Status print(Output *output, Error *err) {
    TRY(api_require(output->result, "result", err));
    if (!output->writer)
        return error_set(err, ERR_INVALID_ARGUMENT, "the writer is NULL");
    return write_result(output, err);
}

silt_status silt_result_print(silt_result *result, silt_format format, silt_writer writer,
                              void *context, silt_error *error) {
    SCOPED(output_release)
    Output output = {.result = result, .format = format, .writer = writer, .context = context};
    Error err;
    return api_return(print(&output, &err), &err, error);
}

silt_status silt_result_print_fitted(silt_result *result, size_t width, size_t rows,
                                     silt_writer writer, void *context, silt_error *error) {
    SCOPED(output_release)
    Output output = {.result = result,
                     .format = SILT_FORMAT_TABLE,
                     .bounds = {width, rows},
                     .writer = writer,
                     .context = context};
    Error err;
    return api_return(print(&output, &err), &err, error);
}

static Status save(Output *output, const char *location, Error *err) {
    TRY(api_require(output->result, "result", err));
    TRY(api_require(location, "path", err));
    Arena *arena = &output->result->statement.arena;
    const char *path;
    TRY(store_resolve(arena, location, &path, err));
    TRY(output_open(arena->budget, path, OUTPUT_REPLACE, &output->file, err));
    TRY(write_result(output, err));
    return output_publish(output->file, err);
}

silt_status silt_result_save(silt_result *result, silt_format format, const char *path,
                             silt_error *error) {
    SCOPED(output_release) Output output = {.result = result, .format = format};
    Error err;
    return api_return(save(&output, path, &err), &err, error);
}
