/* Each worker collects a window of batches, sorts its row numbers by partition, and encodes the
 * rows from where they lie; idle threads help with the columns. A worker has a row group of its own
 * for a partition that gets a fair share of a window, and the rest share one for each partition.
 * All row groups of a partition go to one file, so the threads do not multiply the files.
 *
 * When there are too many partitions for each to have a row group of fair size in memory, the rest
 * of the rows are spilled by partition. They come back at the end, a share of the partitions at a
 * time, so each partition still gets one file.
 *
 * A write that never fills a window is put in order and encoded as one. */
#include "table/write.h"

#include <stdlib.h>

#include "column/window.h"
#include "table/write_worker.h"

enum {
    WINDOW_ROWS = 64 << 10,
    WINDOW_BYTES = 16 << 20,
    OWN_GROUP_SHARE = 256, /* the inverse of the part of a window that earns a group */
    /* A row group this long ends with its split, so that its bounds stay narrow. */
    SPLIT_GROUP_ROWS = 64 << 10,
    /* Open row groups may hold the sum of these, if the budget allows. */
    BYTES_PER_THREAD = 128 << 20,
    BYTES_PER_GROUP = 256 << 10,
    /* Rows are spilled if the row groups that fit are smaller than this, or if this much for each
       column of each partition does not fit. */
    LEAST_GROUP_BYTES = 1 << 20,
    LEAST_LEAF_BYTES = 2 << 10,
};

Status table_writer_create(const Runtime *runtime, Transaction *transaction,
                           const WriteOptions *options, TableWriter **out, Error *err) {
    size_t threads = runtime_threads(runtime);
    SCOPED(table_writer_destroy) TableWriter *writer = NULL;
    TRY(memory_allocate_zeroed(runtime->budget, 1, sizeof *writer + threads * sizeof(Worker),
                               &writer, err));
    Arena empty = {.budget = runtime->budget};
    for (; writer->worker_count < threads; writer->worker_count++)
        writer->workers[writer->worker_count] =
            (Worker){.writer = writer, .arena = empty, .window = {.arena = empty}};
    TRY(partition_set_init(runtime, transaction, options, &writer->set, err));

    const Metadata *metadata = transaction_metadata(transaction);
    size_t count = metadata->schema->field_count + options->extra_columns.count;
    TRY(MEMORY_ZEROED(runtime->budget, writer->data_columns, count, err));
    /* Partition columns are marked, and the marks are then overwritten from behind the scan. */
    FOR_EACH (position, metadata->partition_columns)
        writer->data_columns[*position] = 1;
    for (size_t i = 0, kept = 0; i < count; i++)
        if (!writer->data_columns[i])
            writer->data_columns[kept++] = i;
    TRY(write_spill_create(runtime, metadata->partition_columns, 0, &writer->spill, err));
    *out = TAKE(writer);
    return STATUS_OK;
}

static void worker_reset(Worker *worker) {
    FOR_EACH (slot, worker->slots)
        open_group_destroy(&slot->own);
    window_release(&worker->window);
    key_table_destroy(&worker->keys);
    arena_release(&worker->arena);
    *worker = (Worker){.writer = worker->writer, .arena = worker->arena, .window = worker->window};
}

void table_writer_destroy(TableWriter **writer) {
    if (!*writer)
        return;
    for (size_t i = 0; i < (*writer)->worker_count; i++)
        worker_reset(&(*writer)->workers[i]);
    write_spill_destroy(&(*writer)->spill);
    partition_set_release(&(*writer)->set);
    memory_free(&(*writer)->data_columns);
    memory_free(writer);
}

/* ---- Encoding ---- */

/* Moves as many of the slot's rows into `*out` as the group, made if need be, has room for. */
static Status take_rows(Worker *worker, Slot *slot, OpenGroup **group, GroupAppend *out,
                        Error *err) {
    if (!*group)
        TRY(open_group_create(&worker->writer->set, worker->window.batches.items[0].split, group,
                              err));
    *out = slot->append;
    out->group = (*group)->rows;
    out->row_count = MIN(out->row_count, row_group_room(out->group));
    slot->append.skipped_rows += out->row_count;
    slot->append.row_count -= out->row_count;
    return STATUS_OK;
}

static Status append_locked(Worker *worker, Slot *slot, OpenGroup **full, Error *err) {
    PartitionSet *set = &worker->writer->set;
    /* A group whose append failed must not be left for others. */
    *full = TAKE(slot->partition->shared);
    GroupAppend append;
    TRY(take_rows(worker, slot, full, &append, err));
    TRY(encoder_append(set->encoder, &append, 1, err));
    if (open_group_update(set, *full))
        slot->partition->shared = TAKE(*full);
    return STATUS_OK;
}

/* Encodes a slot's rows into the shared group, if they were not for one of the worker's own. */
static Status append_shared(void *context, size_t task, size_t thread, Error *err) {
    (void)thread;
    Worker *worker = context;
    Slot *slot = &worker->slots.items[worker->window.slots.items[task]];
    while (slot->append.row_count) {
        SCOPED(open_group_destroy) OpenGroup *full = NULL;
        pthread_mutex_lock(&slot->partition->lock);
        StatusCode status = append_locked(worker, slot, &full, err);
        pthread_mutex_unlock(&slot->partition->lock);
        TRY(status);
        TRY(partition_write(&worker->writer->set, slot->partition, &full, err));
    }
    return STATUS_OK;
}

static OpenGroup *take_shared(Partition *partition, size_t least_bytes) {
    pthread_mutex_lock(&partition->lock);
    OpenGroup *group = partition->shared && partition->shared->counted_bytes >= least_bytes
                           ? TAKE(partition->shared)
                           : NULL;
    pthread_mutex_unlock(&partition->lock);
    return group;
}

/* Fills each group at most once, and leaves in `slots` those that still have rows. */
static Status append_own(Worker *worker, SlotNumbers *slots, GroupAppend *appends, Error *err) {
    PartitionSet *set = &worker->writer->set;
    for (size_t i = 0; i < slots->count; i++) {
        Slot *slot = &worker->slots.items[slots->items[i]];
        /* The shared group has this worker's earlier rows, which must stay in front. */
        if (!slot->own)
            slot->own = take_shared(slot->partition, 0);
        TRY(take_rows(worker, slot, &slot->own, &appends[i], err));
    }
    TRY(encoder_append(set->encoder, appends, slots->count, err));
    size_t kept = 0;
    FOR_EACH (number, *slots) {
        Slot *slot = &worker->slots.items[*number];
        if (open_group_update(set, slot->own))
            worker->has_long_group |= row_group_rows(slot->own->rows) >= SPLIT_GROUP_ROWS;
        else
            TRY(partition_write(set, slot->partition, &slot->own, err));
        if (slot->append.row_count)
            slots->items[kept++] = *number;
    }
    slots->count = kept;
    return STATUS_OK;
}

static Status spill_window(Worker *worker, Error *err) {
    TableWriter *writer = worker->writer;
    writer->is_spilling = true;
    FOR_EACH (pending, worker->window.batches)
        TRY(write_spill_append(writer->spill, (size_t)(worker - writer->workers), &pending->batch,
                               err));
    window_release(&worker->window);
    return STATUS_OK;
}

static bool has_too_many_partitions(const Worker *worker) {
    const PartitionSet *set = &worker->writer->set;
    size_t leaves = worker->slots.count * encoder_schema(set->encoder)->leaves.count;
    return worker->writer->spill && worker->slots.count > 1 &&
           leaves * LEAST_LEAF_BYTES > budget_limit_bytes(set->runtime->budget) / 8;
}

static Status encode_window(Worker *worker, Error *err) {
    Window *window = &worker->window;
    if (worker->writer->is_spilling)
        return spill_window(worker, err);
    if (worker->slots.count > MANY_PARTITIONS && window->batches.count > 1)
        TRY(window_join(worker->writer->set.runtime, window, err));
    TRY(worker_route_window(worker, err));
    if (has_too_many_partitions(worker))
        return spill_window(worker, err);
    SlotNumbers own = {0};
    FOR_EACH (number, window->slots) {
        const Slot *slot = &worker->slots.items[*number];
        if (slot->own || slot->append.row_count >= window->selected_rows / OWN_GROUP_SHARE)
            TRY(LIST_PUSH(&window->arena, own, *number, err));
    }
    bool any_shared = own.count < window->slots.count;
    GroupAppend *appends;
    TRY(ARENA_ARRAY(&window->arena, appends, own.count, err));
    while (own.count)
        TRY(append_own(worker, &own, appends, err));
    if (any_shared)
        TRY(runtime_run(worker->writer->set.runtime, window->slots.count, append_shared, worker,
                        err));
    window_release(window);
    worker->has_encoded = true;
    return STATUS_OK;
}

/* ---- Bounding memory ---- */

static Status flush_slot(void *context, size_t task, size_t thread, Error *err) {
    (void)thread;
    Worker *worker = context;
    PartitionSet *set = &worker->writer->set;
    Slot *slot = &worker->slots.items[task];
    if (slot->own && slot->own->counted_bytes >= worker->flush_bytes)
        TRY(partition_write(set, slot->partition, &slot->own, err));
    OpenGroup *shared = take_shared(slot->partition, worker->flush_bytes);
    return partition_write(set, slot->partition, &shared, err);
}

Status worker_bound_memory(Worker *worker, Error *err) {
    PartitionSet *set = &worker->writer->set;
    size_t limit = budget_limit_bytes(set->runtime->budget);
    bool is_tight = budget_used_bytes(set->runtime->budget) > limit / 4 * 3;
    size_t held = set->group_bytes;
    size_t groups = set->group_count;
    size_t wanted = worker->writer->worker_count * BYTES_PER_THREAD + groups * BYTES_PER_GROUP;
    if (held <= MIN(limit / (is_tight ? 32 : 3), wanted))
        return STATUS_OK;
    worker->flush_bytes = held / MAX(groups, 1U);
    if (worker->writer->spill && held <= wanted && worker->slots.count > 1 &&
        worker->flush_bytes < LEAST_GROUP_BYTES)
        worker->writer->is_spilling = true;
    return runtime_run(set->runtime, worker->slots.count, flush_slot, worker, err);
}

static Status end_split(Worker *worker, Error *err) {
    TRY(encode_window(worker, err));
    if (worker->has_long_group) {
        FOR_EACH (slot, worker->slots)
            if (slot->own && row_group_rows(slot->own->rows) >= SPLIT_GROUP_ROWS)
                TRY(partition_write(&worker->writer->set, slot->partition, &slot->own, err));
    }
    worker->has_long_group = false;
    return worker_bound_memory(worker, err);
}

static bool window_is_full(const Window *window, const TableWriter *writer, size_t factor) {
    size_t share = budget_limit_bytes(window->arena.budget) / 16 / writer->worker_count;
    return window->selected_rows >= WINDOW_ROWS * factor ||
           window->held_bytes >= MIN(share, WINDOW_BYTES * factor);
}

Status table_writer_append(void *writer, size_t worker, size_t split, Batch *batch, Error *err) {
    TableWriter *table = writer;
    Worker *self = &table->workers[worker];
    if (self->has_long_group && split != self->split && split != self->split + 1)
        TRY(end_split(self, err));
    self->split = split;
    if (batch->selection.count) {
        self->window.held_bytes += batch_estimate_bytes(batch);
        TRY(window_take(&self->window, batch, split, err));
        if (table->is_spilling)
            return spill_window(self, err);
        if (!window_is_full(&self->window, table,
                            self->slots.count > MANY_PARTITIONS ? LONG_WINDOW_FACTOR : 1))
            return STATUS_OK;
    } else if (batch->column_count || table->set.keys || !self->window.batches.count) {
        return STATUS_OK; /* partitions are better off with long windows than with a relay's */
    }
    TRY(encode_window(self, err));
    return worker_bound_memory(self, err);
}

/* ---- Finishing ---- */

static int compare_pending(const void *a, const void *b) {
    const Pending *left = a;
    const Pending *right = b;
    if (left->split != right->split)
        return left->split < right->split ? -1 : 1;
    return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

/* The workers that have encoded nothing pool their batches, in order, with one of them. */
static Status merge_first_windows(TableWriter *writer, Error *err) {
    Window *merged = NULL;
    for (size_t i = 0; i < writer->worker_count; i++) {
        Window *window = &writer->workers[i].window;
        if (writer->workers[i].has_encoded || !window->batches.count)
            continue;
        if (!merged) {
            merged = window;
            continue;
        }
        FOR_EACH (pending, window->batches)
            TRY(window_take(merged, &pending->batch, pending->split, err));
        window_release(window);
    }
    if (merged)
        qsort(merged->batches.items, merged->batches.count, sizeof(Pending), compare_pending);
    return STATUS_OK;
}

static Status encode_last_window(void *context, size_t task, size_t thread, Error *err) {
    (void)thread;
    Worker **workers = context;
    return encode_window(workers[task], err);
}

static Status encode_last_windows(TableWriter *writer, Error *err) {
    TRY(merge_first_windows(writer, err));
    SCOPED(memory_free) Worker **waiting = NULL;
    TRY(MEMORY_ARRAY(writer->set.runtime->budget, waiting, writer->worker_count, err));
    size_t count = 0;
    for (size_t i = 0; i < writer->worker_count; i++)
        if (writer->workers[i].window.batches.count)
            waiting[count++] = &writer->workers[i];
    return runtime_run(writer->set.runtime, count, encode_last_window, waiting, err);
}

/* Leaves the workers' row groups with their partitions, which it lists once each. */
static Status dismiss_workers(TableWriter *writer, Arena *arena, PartitionList *out, Error *err) {
    for (Worker *worker = writer->workers; worker < writer->workers + writer->worker_count;
         worker++) {
        FOR_EACH (slot, worker->slots) {
            Partition *partition = slot->partition;
            if (!partition->is_listed)
                TRY(LIST_PUSH(arena, *out, partition, err));
            partition->is_listed = true;
            /* Its spilled rows follow in the same group. */
            if (writer->is_spilling && !partition->shared)
                partition->shared = TAKE(slot->own);
            partition_hand_in(partition, &slot->own);
        }
        worker_reset(worker);
    }
    FOR_EACH (partition, *out)
        (*partition)->is_listed = false;
    return STATUS_OK;
}

static Status write_spilled(TableWriter *writer, Error *err) {
    SCOPED(write_spill_destroy) WriteSpill *spilled = TAKE(writer->spill);
    for (size_t part = 0; part < WRITE_SPILL_PARTS; part++) {
        writer->is_spilling = false;
        write_spill_destroy(&writer->spill);
        TRY(write_spill_create_deeper(spilled, &writer->spill, err));
        TRY(write_spill_drain(spilled, part, table_writer_append, writer, err));
        TRY(table_writer_finish(writer, err));
    }
    return STATUS_OK;
}

Status table_writer_finish(TableWriter *writer, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = writer->set.runtime->budget};
    PartitionList partitions = {0};
    TRY(encode_last_windows(writer, err));
    TRY(dismiss_workers(writer, &arena, &partitions, err));
    if (writer->is_spilling)
        TRY(write_spilled(writer, err));
    return partitions_close(&writer->set, partitions, err);
}
