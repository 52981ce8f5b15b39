/* From a worker's batches to runs of rows for each partition. The rows stay where they are. */
#include "column/builder.h"
#include "table/write_worker.h"

void window_release(Window *window) {
    FOR_EACH (pending, window->batches)
        batch_release(&pending->batch);
    arena_release(&window->arena);
    *window = (Window){.arena = window->arena};
}

Status window_take(Window *window, Batch *batch, size_t split, Error *err) {
    Pending pending = {.batch = *batch, .split = split, .sequence = window->batches.count};
    TRY(LIST_PUSH(&window->arena, window->batches, pending, err));
    window->selected_rows += batch_move(batch).selection.count;
    return STATUS_OK;
}

Status worker_add_slot(Worker *worker, const Batch *batch, const Batch *keys, uint32_t row,
                       Error *err) {
    Slot slot = {0};
    TRY(partition_find(&worker->writer->set, batch, keys, row, &slot.partition, err));
    return LIST_PUSH(&worker->arena, worker->slots, slot, err);
}

static Status add_run(Worker *worker, uint32_t number, RowRun run, Error *err) {
    Window *window = &worker->window;
    Slot *slot = &worker->slots.items[number];
    if (slot->run_count++ == 0) {
        TRY(LIST_PUSH(&window->arena, window->slots, number, err));
        slot->append = (GroupAppend){0};
    }
    slot->append.row_count += run.rows.count;
    return LIST_PUSH(&window->arena, window->runs, ((SlotRun){number, run}), err);
}

static Status number_rows(Worker *worker, const Batch *batch, uint32_t *numbers, Error *err) {
    PartitionSet *set = &worker->writer->set;
    SCOPED(batch_release) Batch keys = {0};
    TRY(partition_keys(set, batch, &keys, err));
    if (!worker->keys)
        TRY(key_table_create(set->runtime->budget, set->key_types, keys.column_count, &worker->keys,
                             err));
    TRY(key_table_insert(worker->keys, keys.columns, batch->selection, numbers, err));
    for (uint32_t i = 0; worker->slots.count < key_table_count(worker->keys); i++)
        if (numbers[i] == worker->slots.count)
            TRY(worker_add_slot(worker, batch, &keys, selection_row(batch->selection, i), err));
    return STATUS_OK;
}

/* A counting sort, whose cost does not depend on the partitions that the batch lacks. */
static Status split_batch(Worker *worker, const Batch *batch, Vector *const *columns, Error *err) {
    Selection selection = batch->selection;
    SCOPED(memory_free) uint32_t *numbers = NULL;
    TRY(MEMORY_ARRAY(worker->arena.budget, numbers, (size_t)selection.count * 2, err));
    TRY(number_rows(worker, batch, numbers, err));
    Slot *slots = worker->slots.items;
    uint32_t *present = numbers + selection.count;
    size_t present_count = 0;
    for (uint32_t i = 0; i < selection.count; i++)
        if (slots[numbers[i]].batch_rows++ == 0)
            present[present_count++] = numbers[i];

    uint32_t *rows;
    TRY(ARENA_ARRAY(&worker->window.arena, rows, selection.count, err));
    for (uint32_t i = 0, start = 0; i < present_count; i++) {
        uint32_t count = slots[present[i]].batch_rows;
        TRY(add_run(worker, present[i], (RowRun){columns, {rows + start, count}}, err));
        slots[present[i]].batch_rows = start;
        start += count;
    }
    for (uint32_t i = 0; i < selection.count; i++)
        rows[slots[numbers[i]].batch_rows++] = selection_row(selection, i);
    for (size_t i = 0; i < present_count; i++)
        slots[present[i]].batch_rows = 0;
    return STATUS_OK;
}

static Status route_batch(Worker *worker, Pending *pending, Error *err) {
    const Batch *batch = &pending->batch;
    const TableWriter *writer = worker->writer;
    if (!writer->set.keys) {
        if (!worker->slots.count)
            TRY(worker_add_slot(worker, batch, NULL, 0, err));
        return add_run(worker, 0, (RowRun){batch->columns, batch->selection}, err);
    }
    Vector **columns;
    size_t count = writer->set.data_schema->field_count;
    TRY(ARENA_ARRAY(&worker->window.arena, columns, count, err));
    for (size_t i = 0; i < count; i++)
        columns[i] = batch->columns[writer->data_columns[i]];
    pending->data_columns = columns;
    return split_batch(worker, batch, columns, err);
}

typedef struct Join {
    const Window *window;
    Batch batch;
} Join;

static Status join_column(void *context, size_t column, size_t thread, Error *err) {
    (void)thread;
    Join *join = context;
    const Window *window = join->window;
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    TRY(builder_create(window->arena.budget, window->batches.items[0].batch.columns[column]->type,
                       &builder, err));
    TRY(builder_reserve(builder, join->batch.row_count, err));
    FOR_EACH (pending, window->batches)
        TRY(builder_append(builder, pending->batch.columns[column], pending->batch.selection, err));
    return builder_finish(builder, &join->batch.columns[column], err);
}

static void join_release(Join *join) {
    batch_release(&join->batch);
}

Status window_join(const Runtime *runtime, Window *window, Error *err) {
    Batch *first = &window->batches.items[0].batch;
    SCOPED(join_release) Join join = {.window = window};
    TRY(batch_init(runtime->budget, first->column_count, (uint32_t)window->selected_rows,
                   &join.batch, err));
    TRY(runtime_run(runtime, first->column_count, join_column, &join, err));
    FOR_EACH (pending, window->batches)
        batch_release(&pending->batch);
    *first = batch_move(&join.batch);
    window->batches.count = 1;
    return STATUS_OK;
}

Status worker_route_window(Worker *worker, Error *err) {
    Window *window = &worker->window;
    FOR_EACH (pending, window->batches)
        TRY(route_batch(worker, pending, err));
    RowRun *next;
    TRY(ARENA_ARRAY(&window->arena, next, window->runs.count, err));
    FOR_EACH (number, window->slots) {
        Slot *slot = &worker->slots.items[*number];
        slot->append.runs = slot->next_run = next;
        next += slot->run_count;
        slot->run_count = 0;
    }
    FOR_EACH (entry, window->runs)
        *worker->slots.items[entry->slot].next_run++ = entry->run;
    return STATUS_OK;
}
