/* The scan's filter first lists the rows of a section: a source's row group, or as much of one as
 * the target's has room for. Each column is then a task that reads, computes and encodes its part
 * of the section with readers of its own. */
#include "table/wide_copy.h"

#include "base/progress.h"
#include "column/window.h"
#include "exec/projection.h"
#include "exec/streaming.h"
#include "formats/parquet/file.h"
#include "table/scan.h"

enum {
    LEAST_COLUMNS = 48,
    LEAST_FILE_BYTES = 1 << 20, /* on average, since files are opened one at a time */
    LEAST_SECTION_BYTES = 24 << 20,
    DEALT_SECTION_BYTES = 96 << 20,
    /* A section is encoded whole before its size is known, so it needs memory to spare. */
    LEAST_LIMIT_MEGABYTES = 2 << 10,
};

typedef struct Column {
    const Expr *value; /* NULL if it is its one input */
    Layout inputs;
    Positions sources; /* of the inputs, in the scan's schema */
} Column;

/* Rows that the scan would give as one batch. */
typedef struct Piece {
    uint32_t first_row, row_count;
    Selection rows;
} Piece;

typedef struct WideSection {
    Arena arena;
    ScanParts scan;
    LIST(Column) columns;
    GroupLender lend; /* or else the sink */
    SectionSink sink;
    bool is_declined;
    void *state;
    int64_t row_count;

    const DataFile *file;
    ParquetFile *parquet;
    size_t row_group;
    Arena piece_arena;
    LIST(Piece) pieces;

    /* The section at hand, in the selected rows of `pieces`. */
    RowGroupEncoder *group;
    uint32_t start, end;
} Copy;

static void copy_release(Copy *copy) {
    parquet_close(&copy->parquet);
    arena_release(&copy->piece_arena);
    arena_release(&copy->arena);
}

/* ---- Whether the rows suit ---- */

/* Follows a column down the projections that only pass it on. `*value` is NULL at the scan. */
static void trace(const Operator **rows, size_t *position, const Expr **value) {
    Exprs values;
    *value = NULL;
    for (const Operator *input; !*value && (input = projection_input(*rows, &values));) {
        const Expr *each = values.items[*position];
        if (each->kind != EXPR_COLUMN || !layout_find(&input->layout, each->column, position))
            *value = each;
        *rows = input;
    }
}

static Status add_input(Copy *copy, const Operator *rows, size_t position, Column *column,
                        bool *suits, Error *err) {
    const Expr *value;
    TRY(LIST_PUSH(&copy->arena, column->inputs, rows->layout.items[position], err));
    trace(&rows, &position, &value);
    *suits = !value && !scan_makes_up(copy->scan.spec, copy->scan.wanted.items[position]);
    return *suits ? LIST_PUSH(&copy->arena, column->sources, copy->scan.wanted.items[position], err)
                  : STATUS_OK;
}

static Status add_column(Copy *copy, const Operator *rows, size_t position, bool *suits,
                         Error *err) {
    TRY(LIST_PUSH(&copy->arena, copy->columns, (Column){0}, err));
    Column *column = &copy->columns.items[copy->columns.count - 1];
    trace(&rows, &position, &column->value);
    if (!column->value)
        return add_input(copy, rows, position, column, suits, err);
    ColumnIds ids = {0};
    TRY(expr_columns(&copy->arena, column->value, &ids, err));
    *suits = column->value->deterministic;
    for (size_t i = 0; *suits && i < ids.count; i++) {
        *suits = layout_find(&rows->layout, ids.items[i], &position);
        if (*suits)
            TRY(add_input(copy, rows, position, column, suits, err));
    }
    return STATUS_OK;
}

static bool files_suit(const ScanParts *scan) {
    double total_bytes = 0;
    for (const DataFile *file = scan->files; file < scan->files + scan->file_count; file++) {
        if (file->is_change_file || store_is_remote(file->location))
            return false;
        total_bytes += (double)file->size_bytes;
    }
    return scan->file_count && total_bytes / (double)scan->file_count >= LEAST_FILE_BYTES;
}

/* Of a top-level column, between its size as stored and as decompressed. */
static double stored_bytes(const Copy *copy, size_t row_group, size_t position) {
    const SchemaNode *node =
        schema_find_child(&copy->parquet->root, &copy->scan.spec->schema->fields[position]);
    double bytes = 0;
    for (size_t i = 0; node && i < node->leaf_count; i++) {
        const ColumnChunk *chunk = parquet_chunk(copy->parquet, row_group, node->first_leaf + i);
        bytes += ((double)chunk->compressed_bytes + (double)chunk->uncompressed_bytes) / 2;
    }
    return bytes;
}

static double row_group_bytes(const Copy *copy, size_t row_group, double *largest_column) {
    double total = 0;
    *largest_column = 0;
    FOR_EACH (column, copy->columns) {
        double bytes = 0;
        FOR_EACH (source, column->sources)
            bytes += stored_bytes(copy, row_group, *source);
        total += bytes;
        *largest_column = MAX(*largest_column, bytes);
    }
    return total;
}

static Status plan(Copy *copy, const Operator *rows, bool *suits, Error *err) {
    const Runtime *runtime = rows->runtime;
    const Operator *scan = rows;
    Exprs values;
    while (projection_input(scan, &values))
        scan = projection_input(scan, &values);
    *suits = rows->layout.count >= LEAST_COLUMNS &&
             budget_limit_bytes(runtime->budget) >> 20 >= LEAST_LIMIT_MEGABYTES &&
             scan_describe(scan, &copy->scan) && files_suit(&copy->scan);
    for (size_t i = 0; *suits && i < rows->layout.count; i++)
        TRY(add_column(copy, rows, i, suits, err));
    if (!*suits)
        return STATUS_OK;
    /* A column that is much of the work would keep one thread busy alone. */
    TRY(parquet_open(runtime, copy->scan.files->location, &copy->parquet, err));
    double largest = 0;
    double total = parquet_row_group_count(copy->parquet) ? row_group_bytes(copy, 0, &largest) : 0;
    *suits = largest * 2 * (double)runtime_threads(runtime) < total;
    return STATUS_OK;
}

/* ---- One column of a section ---- */

typedef struct Task {
    const Copy *copy;
    const Column *column;
    ParquetColumn **readers; /* by input */
    Evaluator *evaluator;
    BatchWindow window; /* each has the one column */
    uint32_t skipped_rows;
} Task;

static void task_release(Task *task) {
    batch_window_release(&task->window);
    evaluator_destroy(&task->evaluator);
    for (size_t i = 0; task->readers && i < task->column->sources.count; i++)
        parquet_column_close(&task->readers[i]);
    memory_free(&task->readers);
}

static Status read_input(Task *task, size_t input, const Piece *piece, Vector **out, Error *err) {
    const Copy *copy = task->copy;
    const ScanSpec *spec = copy->scan.spec;
    size_t position = task->column->sources.items[input];
    const Field *field = &spec->schema->fields[position];
    for (size_t i = 0; i < spec->partition_columns.count; i++)
        if (spec->partition_columns.items[i] == position)
            return vector_constant(spec->runtime->budget, field->type,
                                   copy->file->partition_values[i], piece->row_count, out, err);
    if (!task->readers[input])
        TRY(parquet_column_open(copy->parquet, copy->row_group, field, &task->readers[input], err));
    return parquet_column_read(task->readers[input], piece->first_row, piece->row_count,
                               piece->rows, out, err);
}

static Status read_piece(Task *task, const Piece *piece, Error *err) {
    Budget *budget = task->copy->arena.budget;
    SCOPED(batch_release) Batch inputs = {0};
    SCOPED(batch_release) Batch result = {0};
    TRY(batch_init(budget, task->column->sources.count, piece->row_count, &inputs, err));
    for (size_t i = 0; i < inputs.column_count; i++)
        TRY(read_input(task, i, piece, &inputs.columns[i], err));
    if (task->evaluator) {
        TRY(batch_init(budget, 1, piece->row_count, &result, err));
        TRY(evaluator_run(task->evaluator, &inputs, piece->rows, result.columns, err));
    } else {
        result = batch_move(&inputs);
    }
    result.selection = piece->rows; /* which outlives it */
    return batch_window_add(budget, &task->window, &result, err);
}

/* Leaves out the window's last `excess_rows`. */
static Status encode_window(Task *task, size_t column, uint32_t excess_rows, Error *err) {
    SCOPED(memory_free) RowRun *runs = NULL;
    TRY(batch_window_runs(task->copy->arena.budget, &task->window, &runs, err));
    GroupAppend append = {task->copy->group, runs, task->skipped_rows,
                          (uint32_t)task->window.selected_rows - task->skipped_rows - excess_rows};
    TRY(row_group_append_column(&append, column, 0, err));
    batch_window_release(&task->window);
    task->skipped_rows = 0;
    return STATUS_OK;
}

/* Without a group, leaves all the batches in the window. */
static Status run_task(Task *task, size_t column, Error *err) {
    const Copy *copy = task->copy;
    Budget *budget = copy->arena.budget;
    task->column = &copy->columns.items[column];
    TRY(MEMORY_ZEROED(budget, task->readers, task->column->sources.count, err));
    if (task->column->value)
        TRY(evaluator_create(budget, task->column->value, &task->column->inputs, &task->evaluator,
                             err));
    uint32_t passed = 0;
    for (const Piece *piece = copy->pieces.items; passed < copy->end; piece++) {
        uint32_t first = passed;
        passed += piece->rows.count;
        if (passed <= copy->start)
            continue;
        task->skipped_rows += copy->start - MIN(first, copy->start);
        TRY(runtime_check(copy->scan.spec->runtime, err));
        TRY(read_piece(task, piece, err));
        if (copy->group && (passed >= copy->end || batch_window_is_full(budget, &task->window)))
            TRY(encode_window(task, column, passed - MIN(passed, copy->end), err));
    }
    return STATUS_OK;
}

static Status copy_column(void *context, size_t column, size_t worker, Error *err) {
    (void)worker;
    SCOPED(task_release) Task task = {.copy = context};
    return run_task(&task, column, err);
}

Status wide_section_read(const WideSection *section, size_t column, BatchWindow *out, Error *err) {
    SCOPED(task_release) Task task = {.copy = section};
    TRY(run_task(&task, column, err));
    *out = task.window;
    task.window = (BatchWindow){0};
    return STATUS_OK;
}

/* ---- Sections ---- */

static Status list_pieces(Copy *copy, FileScan *scan, uint32_t *row_count, Error *err) {
    arena_release(&copy->piece_arena);
    copy->pieces = (typeof(copy->pieces)){0};
    TRY(file_scan_start(scan, copy->row_group, err));
    for (*row_count = 0;;) {
        SCOPED(batch_release) Batch batch = {0};
        Piece piece;
        TRY(file_scan_next(scan, &batch, &piece.first_row, err));
        if (!batch.row_count)
            return STATUS_OK;
        piece.row_count = batch.row_count;
        piece.rows = batch.selection;
        if (piece.rows.rows) {
            uint32_t *rows;
            TRY(ARENA_ARRAY(&copy->piece_arena, rows, piece.rows.count, err));
            piece.rows.rows = memcpy(rows, piece.rows.rows, piece.rows.count * sizeof *rows);
        }
        *row_count += piece.rows.count;
        TRY(LIST_PUSH(&copy->piece_arena, copy->pieces, piece, err));
    }
}

/* Each section reads the dictionaries again, so a short rest joins the one before it. */
static uint32_t section_rows(const Copy *copy, uint32_t rows_left, size_t room_bytes) {
    double largest;
    double row_bytes = row_group_bytes(copy, copy->row_group, &largest) /
                       parquet_row_group_rows(copy->parquet, copy->row_group);
    double room = (double)MAX(room_bytes, (size_t)LEAST_SECTION_BYTES);
    return row_bytes * rows_left > room * 1.5 ? (uint32_t)(room / row_bytes) + 1 : rows_left;
}

static Status encode_section(Copy *copy, uint32_t rows_left, Error *err) {
    TRY(copy->lend(copy->state, &copy->group, err));
    uint32_t count = section_rows(copy, rows_left, row_group_room_bytes(copy->group));
    count = MIN(count, row_group_room(copy->group));
    copy->end = copy->start + count;
    TRY(runtime_run(copy->scan.spec->runtime, copy->columns.count, copy_column, copy, err));
    row_group_count_rows(copy->group, count);
    return STATUS_OK;
}

/* A sink's section has whole pieces. */
static Status give_section(Copy *copy, uint32_t rows_left, Error *err) {
    uint32_t count = MIN(section_rows(copy, rows_left, DEALT_SECTION_BYTES),
                         (uint32_t)PARQUET_ROW_GROUP_ROWS / 2);
    copy->end = 0;
    for (const Piece *piece = copy->pieces.items; copy->end < copy->start + count; piece++)
        copy->end += piece->rows.count;
    return copy->sink(copy->state, copy, &copy->is_declined, err);
}

static Status copy_file(Copy *copy, Error *err) {
    const Runtime *runtime = copy->scan.spec->runtime;
    if (!copy->parquet)
        TRY(parquet_open(runtime, copy->file->location, &copy->parquet, err));
    SCOPED(file_scan_destroy) FileScan *scan = NULL;
    TRY(file_scan_create(copy->scan.spec, copy->parquet, copy->file, &scan, err));
    size_t group_count = parquet_row_group_count(copy->parquet);
    for (copy->row_group = 0; copy->row_group < group_count; copy->row_group++) {
        uint32_t row_count;
        TRY(list_pieces(copy, scan, &row_count, err));
        for (copy->start = 0; copy->start < row_count; copy->start = copy->end) {
            TRY((copy->lend ? encode_section : give_section)(copy, row_count - copy->start, err));
            if (copy->is_declined)
                return STATUS_OK;
        }
        copy->row_count += row_count;
    }
    return STATUS_OK;
}

static Status run(Operator *rows, Copy target, int64_t *row_count, Error *err) {
    SCOPED(copy_release) Copy copy = target;
    copy.arena.budget = copy.piece_arena.budget = rows->runtime->budget;
    bool suits;
    *row_count = -1;
    TRY(plan(&copy, rows, &suits, err));
    if (!suits)
        return STATUS_OK;
    progress_expect(rows->runtime, copy.scan.file_count);
    for (size_t i = 0; i < copy.scan.file_count; i++) {
        copy.file = &copy.scan.files[i];
        if (!copy.is_declined)
            TRY(copy_file(&copy, err));
        parquet_close(&copy.parquet);
        progress_advance(rows->runtime, 1);
    }
    *row_count = copy.is_declined ? -1 : copy.row_count;
    return STATUS_OK;
}

Status wide_copy(Operator *rows, GroupLender lend, void *state, int64_t *row_count, Error *err) {
    return run(rows, (Copy){.lend = lend, .state = state}, row_count, err);
}

Status wide_copy_sections(Operator *rows, SectionSink sink, void *state, int64_t *row_count,
                          Error *err) {
    return run(rows, (Copy){.sink = sink, .state = state}, row_count, err);
}
