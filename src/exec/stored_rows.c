/* A row store, or if that overflows, a spill with a single part. */
#include "exec/stored_rows.h"

#include "exec/indexed.h"
#include "exec/partitions.h"
#include "exec/row_store.h"

struct StoredRows {
    RowStore *held;
    Partitions *spilled;
    _Atomic uint64_t spilled_count;
};

typedef struct Reader {
    Indexed indexed;
    const RowStore *rows;
} Reader;

static void release_rows(void *object) {
    StoredRows *rows = object;
    row_store_destroy(&rows->held);
    partitions_destroy(&rows->spilled);
}

static Status spill_rows(void *state, size_t worker, const RowStore *store, Error *err) {
    StoredRows *rows = state;
    rows->spilled_count += row_store_count(store);
    return partitions_append_store(rows->spilled, worker, store, err);
}

Status stored_rows_create(const ExecContext *context, Operator *input, StoredRows **out,
                          Error *err) {
    StoredRows *rows;
    TRY(ARENA_NEW(context->expressions->arena, rows, err));
    TRY(arena_defer(context->expressions->arena, release_rows, rows, err));
    TRY(partitions_create(context, input->layout, (Exprs){0}, &rows->spilled, err));
    TRY(row_store_fill(input, spill_rows, rows, &rows->held, err));
    *out = rows;
    return partitions_finish(rows->spilled, err);
}

uint64_t stored_rows_count(const StoredRows *rows) {
    return rows->held ? row_store_count(rows->held) : rows->spilled_count;
}

static Status fetch_held(const Indexed *self, uint64_t start, uint32_t count, Batch *out,
                         Error *err) {
    Budget *budget = self->base.runtime->budget;
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(MEMORY_ARRAY(budget, rows, count, err));
    for (uint32_t i = 0; i < count; i++)
        rows[i] = (uint32_t)start + i;
    TRY(batch_init(budget, self->base.layout.count, count, out, err));
    return row_store_fetch(((const Reader *)self)->rows, (Selection){rows, count}, NULL,
                           out->columns, err);
}

Status stored_rows_read(const ExecContext *context, const StoredRows *rows, Layout layout,
                        Operator **out, Error *err) {
    if (!rows->held) {
        TRY(partitions_reader(context, rows->spilled, 0, out, err));
        (*out)->layout = layout;
        return STATUS_OK;
    }
    Reader *reader;
    TRY(indexed_create(context, layout, sizeof *reader, &reader, err));
    reader->indexed.fetch = fetch_held;
    reader->indexed.row_count = row_store_count(rows->held);
    reader->rows = rows->held;
    *out = &reader->indexed.base;
    return STATUS_OK;
}
