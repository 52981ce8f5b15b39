/* A result as text for a callback, or as a file. CSV and JSON lines go in rounds: some batches are
 * pulled, formatted on all threads, and written in order. */
#include "api/grid.h"
#include "api/handles.h"
#include "formats/csv/csv_print.h"
#include "formats/json/json_print.h"
#include "table/export.h"

enum {
    BATCHES_PER_THREAD = 8,
    ROUND_SHARE = 32, /* a round's text aims at this fraction of the memory limit */
    GRID_HELD_BYTES = 4 << 20,
};

typedef struct Piece {
    Batch batch;
    Bytes text;
} Piece;

typedef struct Output {
    silt_result *result;
    silt_format format;
    Puller *puller;
    /* Where the bytes go: the file, if there is one. */
    OutputFile *file;
    silt_writer writer;
    void *context;

    Piece *pieces;
    size_t piece_count;
} Output;

static void output_release(Output *output) {
    for (size_t i = 0; i < output->piece_count; i++) {
        batch_release(&output->pieces[i].batch);
        bytes_release(&output->pieces[i].text);
    }
    output_close(&output->file);
    puller_destroy(&output->puller);
    result_release(&output->result);
}

/* Leaves `text` empty. */
static Status emit(Output *output, Bytes *text, Error *err) {
    Slice bytes = bytes_slice(text);
    text->size = 0;
    if (!bytes.size)
        return STATUS_OK;
    if (output->file)
        return output_write(output->file, bytes.data, bytes.size, err);
    int failure = output->writer(output->context, bytes.data, bytes.size);
    if (!failure)
        return STATUS_OK;
    TRY(runtime_check(output->result->rows->runtime, err));
    return error_set_system(err, failure, "write", "the output");
}

static StatusCode format_piece(void *context, size_t task, size_t worker, Error *err) {
    (void)worker;
    Output *output = context;
    const Type *schema = output->result->schema;
    const TimeZone *zone = output->result->statement.expressions.zone;
    Piece *piece = &output->pieces[task];
    SCOPED(batch_release) Batch batch = batch_move(&piece->batch);
    if (output->format == SILT_FORMAT_CSV)
        return csv_print_lines(&batch, zone, &piece->text, err);
    return json_print_lines(schema, &batch, zone, &piece->text, err);
}

/* Writes up to `*count` batches, and sets it to the count that suits the next round; 0 is the end.
 */
static Status write_round(Output *output, size_t *count, Error *err) {
    const Runtime *runtime = output->result->rows->runtime;
    size_t pulled = 0;
    for (; pulled < *count; pulled++) {
        Batch *batch = &output->pieces[pulled].batch;
        TRY(result_next(output->result, output->puller, batch, err));
        if (!batch->row_count)
            break;
    }
    TRY(runtime_run(runtime, pulled, format_piece, output, err));
    size_t largest = 1;
    for (size_t i = 0; i < *count; i++) {
        largest = MAX(largest, output->pieces[i].text.size);
        TRY(emit(output, &output->pieces[i].text, err));
    }
    size_t fitting = budget_limit_bytes(runtime->budget) / ROUND_SHARE / largest;
    *count = pulled < *count ? 0 : MIN(MAX(fitting, (size_t)1), output->piece_count);
    return STATUS_OK;
}

static Status write_lines(Output *output, Error *err) {
    const Runtime *runtime = output->result->rows->runtime;
    size_t count = BATCHES_PER_THREAD * runtime_threads(runtime);
    TRY(ARENA_ARRAY(&output->result->statement.arena, output->pieces, count, err));
    output->piece_count = count;
    for (size_t i = 0; i < count; i++)
        output->pieces[i].text.budget = runtime->budget;
    if (output->format == SILT_FORMAT_CSV)
        TRY(csv_print_header(output->result->schema, &output->pieces[0].text, err));
    /* Two, so that a result of one batch is complete before any of it is written. */
    for (count = 2; count;)
        TRY(write_round(output, &count, err));
    return STATUS_OK;
}

static Status write_grid(Output *output, Error *err) {
    const Statement *statement = &output->result->statement;
    SCOPED(bytes_release) Bytes text = {.budget = statement->arena.budget};
    SCOPED(grid_release) Grid grid = {0};
    TRY(grid_init(&grid, text.budget, output->result->schema, statement->expressions.zone, err));
    for (bool last = false; !last;) {
        SCOPED(batch_release) Batch batch = {0};
        TRY(result_next(output->result, output->puller, &batch, err));
        TRY(grid_add(&grid, &batch, err));
        last = !batch.row_count;
        if (last || grid.text.size + grid.cells.size > GRID_HELD_BYTES) {
            TRY(grid_print(&grid, last, &text, err));
            TRY(emit(output, &text, err));
        }
    }
    return STATUS_OK;
}

static Status write_parquet(const Output *output, Error *err) {
    const silt_result *result = output->result;
    int64_t row_count;
    TRY(result_check(result, err));
    return export_parquet(result->rows, result->schema,
                          &result->statement.session->settings.write.parquet, output->file,
                          &row_count, err);
}

static Status write_result(Output *output, Error *err) {
    if (output->format == SILT_FORMAT_PARQUET && output->file)
        return write_parquet(output, err);
    TRY(puller_create(output->result->rows, &output->puller, err));
    if (output->format == SILT_FORMAT_CSV || output->format == SILT_FORMAT_JSONL)
        return write_lines(output, err);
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

static Status save(Output *output, const char *location, Error *err) {
    TRY(api_require(output->result, "result", err));
    TRY(api_require(location, "path", err));
    Arena *arena = &output->result->statement.arena;
    const char *path;
    TRY(store_resolve(arena, location, &path, err));
    TRY(output_open(arena->budget, path, OUTPUT_REPLACE, &output->file, err));
    TRY(write_result(output, err));
    return output_finish(output->file, err);
}

silt_status silt_result_save(silt_result *result, silt_format format, const char *path,
                             silt_error *error) {
    SCOPED(output_release) Output output = {.result = result, .format = format};
    Error err;
    return api_return(save(&output, path, &err), &err, error);
}
