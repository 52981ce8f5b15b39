/* Steps through a row group between the gaps that pruning left, narrowing each batch term by term.
 */
#include "table/file_scan.h"

#include "delta/vector_file.h"
#include "expr/evaluate.h"
#include "formats/parquet/expect.h"
#include "table/file_prune.h"

/* More than this of a remote row group is fetched only once a row has passed the filter,
 * unless the page index has already ruled most rows out. */
enum { EAGER_BYTES = 2 << 20 };

typedef enum Expected { EXPECTED_NOTHING, EXPECTED_FILTER, EXPECTED_ALL } Expected;

typedef struct Term {
    Evaluator *evaluator;
    Positions columns;
    bool can_fail;
} Term;

struct FileScan {
    const ScanSpec *spec;
    Arena arena;
    FilePruner pruner;
    LIST(Term) terms;
    FileColumns made_up;
    uint64_t *group_starts; /* in the file; one more than there are row groups */
    RowSet hidden;          /* by the file's vectors; read with the first batch */
    bool knows_hidden;
    bool only_plans;
    uint32_t *visible; /* room for a batch's rows */
    size_t visible_capacity;

    size_t row_group;
    ParquetColumn **readers; /* by position in the schema; opened on first use */
    Arena gap_arena;
    RowRanges gaps;
    size_t gaps_passed;
    Expected expected;
    uint32_t batch_rows, batch_factor, first_row, next_row, end_row;
};

static Status add_term(FileScan *scan, const Expr *expr, Error *err) {
    const Layout *layout = &scan->spec->layout;
    ColumnIds ids = {0};
    TRY(LIST_PUSH(&scan->arena, scan->terms, (Term){0}, err));
    Term *term = &scan->terms.items[scan->terms.count - 1];
    term->can_fail = expr->can_fail;
    TRY(evaluator_create(scan->arena.budget, expr, layout, &term->evaluator, err));
    TRY(expr_columns(&scan->arena, expr, &ids, err));
    FOR_EACH (id, ids) {
        size_t position;
        if (layout_find(layout, *id, &position))
            TRY(LIST_PUSH(&scan->arena, term->columns, position, err));
    }
    return STATUS_OK;
}

/* No statement has this many columns of its own. */
#define FIRST_TRACKING_COLUMN_ID (UINT32_MAX - 8)

Status scan_spec_with_tracking(const Runtime *runtime, Arena *arena, const Metadata *metadata,
                               Layout layout, ScanSpec *out, Error *err) {
    *out = (ScanSpec){.runtime = runtime,
                      .schema = metadata->schema,
                      .layout = {layout.items, layout.count, layout.count},
                      .partition_columns = metadata->partition_columns,
                      .table = metadata};
    Fields tracking;
    TRY(tracking_fields(arena, metadata, &tracking, err));
    for (size_t i = 0; i < tracking.count; i++) {
        LayoutColumn column = {FIRST_TRACKING_COLUMN_ID + (ColumnId)i, tracking.items[i].type};
        TRY(LIST_PUSH(arena, out->layout, column, err));
    }
    return struct_extend(arena, metadata->schema, tracking, &out->schema, err);
}

Status file_scan_create(const ScanSpec *spec, const ParquetFile *parquet, const DataFile *file,
                        FileScan **out, Error *err) {
    SCOPED(file_scan_destroy) FileScan *scan = NULL;
    TRY(MEMORY_NEW(spec->runtime->budget, scan, err));
    scan->spec = spec;
    scan->batch_factor = MAX(spec->batch_factor, 1U);
    scan->arena.budget = scan->gap_arena.budget = spec->runtime->budget;
    scan->hidden.budget = spec->runtime->budget;
    scan->pruner = (FilePruner){.spec = spec, .file = parquet};
    scan->made_up = (FileColumns){
        .budget = spec->runtime->budget, .metadata = spec->table, .file = file, .parquet = parquet};
    size_t group_count = parquet_row_group_count(parquet);
    TRY(ARENA_ARRAY(&scan->arena, scan->group_starts, group_count + 1, err));
    for (size_t i = 0; i < group_count; i++)
        scan->group_starts[i + 1] = scan->group_starts[i] + parquet_row_group_rows(parquet, i);
    TRY(ARENA_ARRAY(&scan->arena, scan->readers, spec->schema->field_count, err));
    TRY(ARENA_ARRAY(&scan->arena, scan->pruner.partition_values, spec->schema->field_count, err));
    for (size_t i = 0; i < spec->partition_columns.count - file->is_change_file; i++)
        scan->pruner.partition_values[spec->partition_columns.items[i]] =
            &file->partition_values[i];
    TRY(file_pruner_start(&scan->pruner, &scan->arena, err));
    Exprs terms = {0};
    TRY(expr_conjuncts(&scan->arena, spec->filter, &terms, err));
    FOR_EACH (term, terms)
        TRY(add_term(scan, *term, err));
    *out = TAKE(scan);
    return STATUS_OK;
}

static void close_columns(FileScan *scan) {
    for (size_t i = 0; scan->readers && i < scan->spec->schema->field_count; i++)
        parquet_column_close(&scan->readers[i]);
    file_columns_close(&scan->made_up);
}

static void leave_row_group(FileScan *scan) {
    close_columns(scan);
    arena_release(&scan->gap_arena);
    scan->gaps_passed = scan->next_row = scan->end_row = 0;
}

void file_scan_destroy(FileScan **scan) {
    if (!*scan)
        return;
    leave_row_group(*scan);
    FOR_EACH (term, (*scan)->terms)
        evaluator_destroy(&term->evaluator);
    row_set_release(&(*scan)->hidden);
    memory_free(&(*scan)->visible);
    arena_release(&(*scan)->arena);
    memory_free(scan);
}

void file_scan_only_plan(FileScan *scan) {
    scan->only_plans = true;
}

Status file_scan_start(FileScan *scan, size_t row_group, Error *err) {
    leave_row_group(scan);
    TRY(file_pruner_find_gaps(&scan->pruner, row_group, &scan->gap_arena, &scan->gaps, err));
    scan->expected = parquet_is_remote(scan->pruner.file) ? EXPECTED_NOTHING : EXPECTED_ALL;
    scan->row_group = scan->made_up.row_group = row_group;
    scan->made_up.first_row = scan->group_starts[row_group];
    scan->end_row = parquet_row_group_rows(scan->pruner.file, row_group);
    bool is_pruned =
        scan->gaps.count && !scan->gaps.items->start && scan->gaps.items->end >= scan->end_row;
    return is_pruned || scan->only_plans
               ? STATUS_OK
               : parquet_batch_rows(scan->pruner.file, row_group, &scan->batch_rows, err);
}

void file_scan_narrow(FileScan *scan, uint32_t start_row, uint32_t end_row) {
    scan->next_row = MAX(scan->next_row, start_row); /* a gap may have taken it further */
    scan->end_row = end_row;
}

void file_scan_lengthen(FileScan *scan, uint32_t factor) {
    scan->batch_factor = factor;
}

void file_scan_go_back(FileScan *scan) {
    close_columns(scan);
    scan->next_row = scan->first_row;
    scan->gaps_passed = 0;
}

uint32_t file_scan_batch_rows(const FileScan *scan) {
    return scan->batch_rows;
}

/* From the first to the last of the rows that are left and lie in no gap. */
static RowRange rows_left(const FileScan *scan, uint32_t from) {
    RowRange left = {UINT32_MAX, 0};
    for (size_t i = 0; i <= scan->gaps.count && from < scan->end_row; i++) {
        RowRange gap = i < scan->gaps.count ? scan->gaps.items[i] : (RowRange){UINT32_MAX, 0};
        if (gap.start > from)
            left = (RowRange){MIN(left.start, from), MIN(gap.start, scan->end_row)};
        from = MAX(from, gap.end);
    }
    return left;
}

static Status add_ranges(const FileScan *scan, Positions columns, RowRange rows, Arena *arena,
                         ByteRanges *out, Error *err) {
    FOR_EACH (column, columns)
        if (rows.start < rows.end && !scan->pruner.partition_values[*column])
            TRY(parquet_column_ranges(scan->pruner.file, scan->row_group,
                                      &scan->spec->schema->fields[*column], rows.start, rows.end,
                                      arena, out, err));
    return STATUS_OK;
}

Status file_scan_first_ranges(FileScan *scan, Arena *arena, ByteRanges *out, Error *err) {
    RowRange rows = rows_left(scan, scan->next_row);
    FOR_EACH (term, scan->terms)
        TRY(add_ranges(scan, term->columns, rows, arena, out, err));
    size_t filter_count = out->count;
    uint64_t other_bytes = 0;
    TRY(add_ranges(scan, scan->spec->fetched, rows, arena, out, err));
    for (size_t i = filter_count; i < out->count; i++)
        other_bytes += out->items[i].size;
    bool is_narrow = rows.end - rows.start < (scan->end_row - scan->next_row) / 2;
    scan->expected = scan->terms.count && !is_narrow && other_bytes > EAGER_BYTES ? EXPECTED_FILTER
                                                                                  : EXPECTED_ALL;
    if (scan->expected == EXPECTED_FILTER)
        out->count = filter_count;
    if (scan->only_plans && rows.start < rows.end)
        TRY(parquet_batch_rows_ranges(scan->pruner.file, scan->row_group, arena, out, err));
    return STATUS_OK;
}

static Status expect_more(FileScan *scan, Error *err) {
    ByteRanges ranges = {0};
    if (scan->expected == EXPECTED_NOTHING) {
        TRY(file_scan_first_ranges(scan, &scan->gap_arena, &ranges, err));
    } else {
        TRY(add_ranges(scan, scan->spec->fetched, rows_left(scan, scan->first_row),
                       &scan->gap_arena, &ranges, err));
        scan->expected = EXPECTED_ALL;
    }
    parquet_expect(scan->pruner.file, ranges);
    return STATUS_OK;
}

Status data_file_share(Arena *holder, const DataFile *file, Error *err) {
    TRY(input_share(holder, file->location, (uint64_t)file->size_bytes, SMALL_REMOTE_BYTES, err));
    if (!file->vector || !file->vector->location)
        return STATUS_OK;
    return input_share(holder, file->vector->location, 0, SMALL_REMOTE_BYTES, err);
}

static Status read_column(FileScan *scan, size_t column, uint32_t first_row, uint32_t count,
                          Selection rows, Vector **out, Error *err) {
    const Field *field = &scan->spec->schema->fields[column];
    const Value *partition_value = scan->pruner.partition_values[column];
    if (partition_value)
        return vector_constant(scan->arena.budget, field->type, *partition_value, count, out, err);
    if (scan_makes_up(scan->spec, column))
        return file_columns_read(&scan->made_up, field, first_row, count, rows, out, err);
    if (!scan->readers[column])
        TRY(parquet_column_open(scan->pruner.file, scan->row_group, field, &scan->readers[column],
                                err));
    return parquet_column_read(scan->readers[column], first_row, count, rows, out, err);
}

Status file_scan_load(FileScan *scan, Batch *batch, size_t column, Selection rows, Error *err) {
    if (batch->columns[column])
        return STATUS_OK;
    TRY(read_column(scan, column, scan->first_row, batch->row_count, rows, &batch->columns[column],
                    err));
    /* The next column can then use the same memory. */
    if (scan->next_row == parquet_row_group_rows(scan->pruner.file, scan->row_group))
        parquet_column_close(&scan->readers[column]);
    return STATUS_OK;
}

Status file_scan_copy(FileScan *scan, size_t column, Selection rows, VectorBuilder *out,
                      Error *err) {
    enum { NEAR_ROWS = 256 }; /* that are cheaper to decode than to start another read for */
    uint32_t near[BATCH_ROWS];
    uint32_t span = MIN((uint32_t)BATCH_ROWS, scan->batch_rows);
    for (uint32_t position = 0; position < rows.count;) {
        SCOPED(vector_release) Vector *vector = NULL;
        uint32_t first_row = selection_row(rows, position);
        Selection wanted = {near, 0};
        uint32_t last = 0;
        for (; position < rows.count; position++) {
            uint32_t row = selection_row(rows, position) - first_row;
            if (row >= span || row - last >= NEAR_ROWS)
                break;
            near[wanted.count++] = last = row;
        }
        TRY(read_column(scan, column, first_row, last + 1, wanted, &vector, err));
        TRY(builder_append(out, vector, wanted, err));
    }
    /* The next column can then use the same memory. */
    if (scan->next_row >= scan->end_row)
        parquet_column_close(&scan->readers[column]);
    return STATUS_OK;
}

/* Moves to the next run of rows, and returns its length; 0 at the end. */
static uint32_t next_run(FileScan *scan) {
    uint32_t end = scan->end_row;
    for (; scan->next_row < end && scan->gaps_passed < scan->gaps.count; scan->gaps_passed++) {
        RowRange gap = scan->gaps.items[scan->gaps_passed];
        if (gap.start > scan->next_row) {
            end = MIN(end, gap.start);
            break;
        }
        scan->next_row = MAX(scan->next_row, gap.end);
    }
    uint32_t most = scan->batch_rows * scan->batch_factor;
    uint32_t count = scan->next_row < end ? MIN(end - scan->next_row, most) : 0;
    scan->first_row = scan->next_row;
    scan->next_row += count;
    return count;
}

static Status read_hidden(FileScan *scan, Error *err) {
    const DataFile *file = scan->made_up.file;
    uint64_t row_count = scan->group_starts[parquet_row_group_count(scan->pruner.file)];
    if (file->only) {
        TRY(vector_file_read(file->only, row_count, &scan->hidden, err));
        TRY(row_set_invert(&scan->hidden, row_count, err));
    }
    scan->knows_hidden = true;
    return vector_file_read(file->vector, row_count, &scan->hidden, err);
}

static Status drop_hidden(FileScan *scan, Selection *rows, Error *err) {
    if (!scan->knows_hidden)
        TRY(read_hidden(scan, err));
    TRY(MEMORY_RESERVE(scan->arena.budget, scan->visible, scan->visible_capacity, rows->count,
                       err));
    uint32_t count = row_set_list_absent(&scan->hidden, scan->made_up.first_row + scan->first_row,
                                         *rows, scan->visible);
    if (count < rows->count)
        *rows = (Selection){scan->visible, count};
    return STATUS_OK;
}

/* Terms run fastest over all rows, so deleted rows stay until one of them could raise an error. */
static Status apply_terms(FileScan *scan, Batch *batch, Selection *rows, Error *err) {
    const DataFile *file = scan->made_up.file;
    bool has_hidden = file->vector || file->only;
    for (size_t i = 0; i < scan->terms.count && rows->count; i++) {
        const Term *term = &scan->terms.items[i];
        if (has_hidden && (term->can_fail || file->only)) {
            TRY(drop_hidden(scan, rows, err));
            has_hidden = false;
        }
        FOR_EACH (column, term->columns)
            TRY(file_scan_load(scan, batch, *column, *rows, err));
        TRY(evaluator_filter(term->evaluator, batch, *rows, rows, err));
    }
    return has_hidden && rows->count ? drop_hidden(scan, rows, err) : STATUS_OK;
}

Status file_scan_next(FileScan *scan, Batch *out, uint32_t *first_row, Error *err) {
    *out = (Batch){0};
    if (scan->expected == EXPECTED_NOTHING)
        TRY(expect_more(scan, err));
    for (uint32_t count; (count = next_run(scan));) {
        SCOPED(batch_release) Batch batch = {0};
        Selection rows = selection_all(count);
        TRY(runtime_check(scan->spec->runtime, err));
        TRY(batch_init(scan->arena.budget, scan->spec->schema->field_count, count, &batch, err));
        TRY(apply_terms(scan, &batch, &rows, err));
        if (!rows.count)
            continue;
        if (scan->expected == EXPECTED_FILTER)
            TRY(expect_more(scan, err));
        if (rows.count < count)
            TRY(batch_select(scan->arena.budget, &batch, rows, err));
        *first_row = scan->first_row;
        *out = batch_move(&batch);
        break;
    }
    return STATUS_OK;
}
