/* One phase with a split for each of the table's. A filter is an operator of its own, above. */
#include "table/sources_csv.h"

typedef struct CsvScan {
    Operator base;
    const CsvTable *table;
    Positions columns;
    bool has_started;
} CsvScan;

typedef struct CsvCursor {
    Cursor base;
    const CsvScan *scan;
    CsvReader *reader;
} CsvCursor;

static StatusCode next_batch(Cursor *base, Batch *out, Error *err) {
    CsvCursor *cursor = (CsvCursor *)base;
    const Positions *columns = &cursor->scan->columns;
    return csv_reader_next(cursor->reader, columns->items, columns->count, out, err);
}

static void release_cursor(Cursor *base) {
    csv_reader_close(&((CsvCursor *)base)->reader);
}

static StatusCode open_split(Operator *self, size_t split, Cursor **out, Error *err) {
    const CsvScan *scan = (CsvScan *)self;
    SCOPED(csv_reader_close) CsvReader *reader = NULL;
    TRY(csv_reader_open(scan->table, split, &reader, err));
    CsvCursor *cursor;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (CsvCursor){{next_batch, release_cursor}, scan, TAKE(reader)};
    *out = &cursor->base;
    return STATUS_OK;
}

static StatusCode next_phase(Operator *self, size_t *split_count, Error *err) {
    (void)err;
    CsvScan *scan = (CsvScan *)self;
    *split_count = scan->has_started ? 0 : scan->table->splits.count;
    scan->has_started = true;
    return STATUS_OK;
}

/* The wanted columns, and then the others that the filter reads. */
static Status choose_columns(Arena *arena, Layout layout, Positions wanted, const Expr *filter,
                             CsvScan *scan, Error *err) {
    Positions needed = {0};
    FOR_EACH (position, wanted) {
        TRY(LIST_PUSH(arena, needed, *position, err));
    }
    ColumnIds filtered = {0};
    if (filter)
        TRY(expr_columns(arena, filter, &filtered, err));
    FOR_EACH (id, filtered) {
        size_t position;
        if (layout_find(&layout, *id, &position))
            TRY(LIST_PUSH(arena, needed, position, err));
    }
    bool *is_chosen;
    TRY(ARENA_ARRAY(arena, is_chosen, layout.count, err));
    FOR_EACH (position, needed) {
        if (is_chosen[*position])
            continue;
        is_chosen[*position] = true;
        TRY(LIST_PUSH(arena, scan->columns, *position, err));
        TRY(LIST_PUSH(arena, scan->base.layout, layout.items[*position], err));
    }
    return STATUS_OK;
}

Status csv_table_scan(const ExecContext *context, const CsvTable *table, Layout layout,
                      Positions wanted, Expr *filter, Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    CsvScan *scan;
    TRY(ARENA_NEW(arena, scan, err));
    scan->base =
        (Operator){.runtime = context->runtime, .next_phase = next_phase, .open = open_split};
    scan->table = table;
    TRY(choose_columns(arena, layout, wanted, filter, scan, err));
    *out = &scan->base;
    if (filter)
        TRY(exec_filter(context, *out, filter, out, err));
    if (!filter && scan->columns.count == wanted.count)
        return STATUS_OK;

    Layout result = {0};
    Exprs columns = {0};
    FOR_EACH (position, wanted) {
        Expr *column;
        TRY(expr_column(context->expressions, layout.items[*position].id,
                        &table->schema->fields[*position], &column, err));
        TRY(LIST_PUSH(arena, columns, column, err));
        TRY(LIST_PUSH(arena, result, layout.items[*position], err));
    }
    return exec_project(context, *out, result, columns, out, err);
}
