/* Fits a table's batches to exec's spilling by key. */
#include "table/write_spill.h"

#include "base/mutex.h"

struct WriteSpill {
    Positions partition_columns;
    Arena arena;
    ExprContext expressions;
    ExecContext context;
    pthread_mutex_t lock;
    Partitions *parts; /* made for the first batch */
};

Status write_spill_create(const Runtime *runtime, Positions partition_columns, unsigned depth,
                          WriteSpill **out, Error *err) {
    if (!partition_columns.count || depth >= MOST_PARTITION_DEPTH)
        return STATUS_OK;
    WriteSpill *spill = NULL;
    TRY(MEMORY_NEW(runtime->budget, spill, err));
    *spill = (WriteSpill){
        .partition_columns = partition_columns,
        .arena = {.budget = runtime->budget},
        .expressions = {.arena = &spill->arena},
        .context = {.runtime = runtime, .expressions = &spill->expressions, .depth = depth},
        .lock = PTHREAD_MUTEX_INITIALIZER};
    *out = spill;
    return STATUS_OK;
}

Status write_spill_create_deeper(const WriteSpill *spill, WriteSpill **out, Error *err) {
    return write_spill_create(spill->context.runtime, spill->partition_columns,
                              spill->context.depth + 1, out, err);
}

void write_spill_destroy(WriteSpill **spill) {
    if (!*spill)
        return;
    partitions_destroy(&(*spill)->parts);
    arena_release(&(*spill)->arena);
    memory_free(spill);
}

static Status open_parts(WriteSpill *spill, const Batch *batch, Error *err) {
    LOCK_SCOPE(&spill->lock);
    if (spill->parts)
        return STATUS_OK;
    Layout layout = {.count = batch->column_count};
    TRY(ARENA_ARRAY(&spill->arena, layout.items, layout.count, err));
    for (size_t i = 0; i < layout.count; i++) {
        layout.items[i].id = (ColumnId)i + 1;
        TRY(type_copy(&spill->arena, batch->columns[i]->type, &layout.items[i].type, err));
    }
    Exprs keys = {0};
    FOR_EACH (position, spill->partition_columns) {
        Field field = {.name = "", .type = layout.items[*position].type, .nullable = true};
        Expr *key;
        TRY(expr_column(&spill->expressions, layout.items[*position].id, &field, &key, err));
        TRY(LIST_PUSH(&spill->arena, keys, key, err));
    }
    return partitions_create(&spill->context, layout, keys, &spill->parts, err);
}

Status write_spill_append(WriteSpill *spill, size_t worker, const Batch *batch, Error *err) {
    TRY(open_parts(spill, batch, err));
    return partitions_append(spill->parts, worker, batch, batch->selection, err);
}

Status write_spill_drain(WriteSpill *spill, size_t part, Sink sink, void *state, Error *err) {
    if (!spill->parts)
        return STATUS_OK;
    Operator *rows;
    TRY(partitions_finish(spill->parts, err));
    TRY(partitions_reader(&spill->context, spill->parts, part, &rows, err));
    return operator_drain(rows, sink, state, err);
}
