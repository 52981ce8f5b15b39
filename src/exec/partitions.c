/* Each worker copies rows into one buffer, and writes it out part by part when it is full. */
#include "exec/partitions.h"

#include "base/mutex.h"
#include "column/compare.h"
#include "exec/projection.h"
#include "exec/row_buffer.h"

enum { MOST_BUFFER_BYTES = 16 << 20, BUFFER_SHARE = 32 };

typedef struct Worker {
    Projection keys;
    RowBuffer rows;
    Bytes parts; /* of each buffered row */
} Worker;

typedef struct Part {
    SpillBlock *blocks;
    size_t count, capacity;
} Part;

struct Partitions {
    const Runtime *runtime;
    Layout layout;
    Exprs keys;
    unsigned depth;
    Worker *workers;

    pthread_mutex_t lock;
    Spill *spill;
    Part parts[PARTITION_COUNT];
};

Status partitions_create(const ExecContext *context, Layout layout, Exprs keys, Partitions **out,
                         Error *err) {
    const Runtime *runtime = context->runtime;
    SCOPED(partitions_destroy) Partitions *partitions = NULL;
    TRY(MEMORY_NEW(runtime->budget, partitions, err));
    *partitions = (Partitions){.runtime = runtime,
                               .layout = layout,
                               .keys = keys,
                               .depth = context->depth,
                               .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(MEMORY_ZEROED(runtime->budget, partitions->workers, runtime_threads(runtime), err));
    *out = TAKE(partitions);
    return STATUS_OK;
}

static void worker_release(Worker *worker) {
    projection_release(&worker->keys);
    row_buffer_release(&worker->rows);
    bytes_release(&worker->parts);
}

void partitions_destroy(Partitions **partitions) {
    Partitions *ended = TAKE(*partitions);
    if (!ended)
        return;
    for (size_t i = 0; ended->workers && i < runtime_threads(ended->runtime); i++)
        worker_release(&ended->workers[i]);
    for (size_t i = 0; i < PARTITION_COUNT; i++)
        memory_free(&ended->parts[i].blocks);
    spill_destroy(&ended->spill);
    memory_free(&ended->workers);
    memory_free(&ended);
}

static Status open_spill(Partitions *partitions, Error *err) {
    LOCK_SCOPE(&partitions->lock);
    if (partitions->spill)
        return STATUS_OK;
    return spill_create(partitions->runtime, partitions->layout, &partitions->spill, err);
}

static Status write_block(Partitions *partitions, Part *part, const Batch *batch, Selection rows,
                          Error *err) {
    SpillBlock block;
    TRY(spill_write(partitions->spill, batch->columns, rows, &block, err));
    LOCK_SCOPE(&partitions->lock);
    TRY(MEMORY_RESERVE(partitions->runtime->budget, part->blocks, part->capacity, part->count + 1,
                       err));
    part->blocks[part->count++] = block;
    return STATUS_OK;
}

static Status flush(Partitions *partitions, Worker *worker, Error *err) {
    if (worker->rows.row_count == 0)
        return STATUS_OK;
    SCOPED(batch_release) Batch batch = {0};
    SCOPED(memory_free) uint32_t *order = NULL;
    TRY(open_spill(partitions, err));
    TRY(row_buffer_finish(&worker->rows, &batch, err));
    TRY(MEMORY_ARRAY(partitions->runtime->budget, order, batch.row_count, err));
    uint32_t ends[PARTITION_COUNT + 1] = {0};
    for (uint32_t row = 0; row < batch.row_count; row++)
        ends[worker->parts.data[row] + 1]++;
    for (size_t part = 1; part < PARTITION_COUNT; part++)
        ends[part] += ends[part - 1];
    for (uint32_t row = 0; row < batch.row_count; row++)
        order[ends[worker->parts.data[row]]++] = row;
    worker->parts.size = 0;
    for (uint32_t part = 0, start = 0; part < PARTITION_COUNT; part++) {
        for (uint32_t count; start < ends[part]; start += count) {
            count = MIN(ends[part] - start, 2U * BATCH_ROWS);
            TRY(write_block(partitions, &partitions->parts[part], &batch,
                            (Selection){order + start, count}, err));
        }
    }
    return STATUS_OK;
}

static Status choose_parts(const Partitions *partitions, Worker *worker, const Batch *batch,
                           Selection rows, Error *err) {
    SCOPED(batch_release) Batch keys = {0};
    SCOPED(memory_free) uint64_t *hashes = NULL;
    TRY(projection_run(&worker->keys, batch, rows, &keys, err));
    TRY(MEMORY_ZEROED(partitions->runtime->budget, hashes, rows.count, err));
    for (size_t i = 0; i < keys.column_count; i++)
        vector_hash(keys.columns[i], rows, i > 0, hashes);
    TRY(bytes_reserve(&worker->parts, rows.count, err));
    uint8_t *parts = worker->parts.data + worker->parts.size;
    /* Mixed again, or a part's keys would crowd into one stretch of a key table. */
    uint64_t mask = keys.column_count ? PARTITION_COUNT - 1 : 0;
    for (uint32_t i = 0; i < rows.count; i++)
        parts[i] = (uint8_t)(hash_integer(hashes[i] + partitions->depth) >> 32 & mask);
    worker->parts.size += rows.count;
    return STATUS_OK;
}

Status partitions_append(Partitions *partitions, size_t worker, const Batch *batch, Selection rows,
                         Error *err) {
    Budget *budget = partitions->runtime->budget;
    Worker *own = &partitions->workers[worker];
    if (rows.count == 0)
        return STATUS_OK;
    if (!own->rows.budget) {
        own->parts.budget = budget;
        TRY(row_buffer_init(budget, &partitions->layout, &own->rows, err));
        TRY(projection_init(budget, partitions->keys, &partitions->layout, &own->keys, err));
    }
    TRY(choose_parts(partitions, own, batch, rows, err));
    TRY(row_buffer_append(&own->rows, batch->columns, rows, err));
    size_t share = budget_limit_bytes(budget) / BUFFER_SHARE / runtime_threads(partitions->runtime);
    if (row_buffer_size_bytes(&own->rows) + own->parts.size < MIN(share, MOST_BUFFER_BYTES))
        return STATUS_OK;
    return flush(partitions, own, err);
}

Status partitions_append_store(Partitions *partitions, size_t worker, const RowStore *rows,
                               Error *err) {
    for (size_t i = 0; i < row_store_chunk_count(rows); i++) {
        uint32_t first_row;
        const Batch *chunk = row_store_chunk(rows, i, &first_row);
        TRY(partitions_append(partitions, worker, chunk, chunk->selection, err));
    }
    return STATUS_OK;
}

static Status append_batch(void *state, size_t worker, size_t split, Batch *batch, Error *err) {
    (void)split;
    return partitions_append(state, worker, batch, batch->selection, err);
}

Status partitions_fill(Partitions *partitions, Operator *input, Error *err) {
    return operator_drain(input, append_batch, partitions, err);
}

Status partitions_finish(Partitions *partitions, Error *err) {
    for (size_t i = 0; i < runtime_threads(partitions->runtime); i++) {
        TRY(flush(partitions, &partitions->workers[i], err));
        worker_release(&partitions->workers[i]);
    }
    return STATUS_OK;
}

Status partitions_reader(const ExecContext *context, const Partitions *partitions, size_t part,
                         Operator **out, Error *err) {
    const Part *wanted = &partitions->parts[part];
    if (wanted->count == 0)
        return exec_rows(context, partitions->layout, &(Batch){0}, out, err);
    return spill_reader(context, partitions->spill, wanted->blocks, wanted->count, out, err);
}
