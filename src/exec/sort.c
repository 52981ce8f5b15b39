/* ORDER BY. Keys that are not columns of the input are computed once, as columns after those. The
 * rows are stored, and many are then sorted in buckets (exec/sort_buckets.h). Otherwise they are
 * ordered by number, and gathered as they are pulled.
 *
 * Rows that do not fit are spilled as sorted runs of small blocks. The runs are then merged with
 * the same in-memory sort: blocks are read in the order of their first keys, as many as fit; the
 * rows up to the next block's first key go out, and the rest, at most a block from each run, are
 * carried into the next step. */
#include "base/mutex.h"
#include "exec/indexed.h"
#include "exec/order.h"
#include "exec/projection.h"
#include "exec/row_buffer.h"
#include "exec/row_store.h"
#include "exec/sequence.h"
#include "exec/sort_best.h"
#include "exec/sort_buckets.h"
#include "exec/sort_coalesce.h"
#include "exec/sort_runs.h"
#include "exec/spill.h"

/* As fractions of the memory limit. */
enum { BLOCK_SHARE = 2048, STEP_SHARE = 8, FIRST_BLOCK_ROWS = 64 };

typedef struct Sort {
    Sequence sequence;
    Operator *input;     /* with the keys' columns */
    Operator *coalesced; /* the same, which would undo the runs of a sort that gives splits */
    SortKeys keys;
    size_t *key_columns;
    Layout key_layout;
    uint64_t rows_wanted;
    bool gives_splits;
    bool is_pulled;
    size_t group_key_count;
    bool is_filled, has_buckets;
    RowStore *store; /* from filling to the first step, unless the rows were spilled */

    pthread_mutex_t lock; /* while runs are written */
    Spill *spill;
    SpillBlock *blocks;
    size_t block_count, block_capacity;
    RowBuffer first_key_buffer;

    Batch first_keys; /* by block */
    uint32_t *block_order;
    size_t blocks_read;
    Batch carried;
} Sort;

/* Stored rows in order, as an operator. */
typedef struct Sorted {
    Indexed indexed;
    RowStore *store;
    Batch keys;
    uint32_t *order;
    bool *is_output;  /* by stored column */
    RunFetcher *runs; /* for a sort that gives splits */
} Sorted;

static size_t output_count(const Sort *sort) {
    return sort->sequence.base.layout.count;
}

static Status order_store(const Sort *sort, const RowStore *store, Batch *keys, uint32_t **order,
                          Error *err) {
    const Runtime *runtime = sort->input->runtime;
    TRY(batch_init(runtime->budget, sort->keys.count, row_store_count(store), keys, err));
    for (size_t i = 0; i < sort->keys.count; i++)
        TRY(row_store_column(runtime, store, sort->key_columns[i], &keys->columns[i], err));
    return order_rows(runtime, sort->keys, keys->columns, keys->row_count, order, err);
}

static Status fetch_all(const Sort *sort, const RowStore *store, Selection rows, Batch *out,
                        Error *err) {
    TRY(batch_init(sort->input->runtime->budget, sort->input->layout.count, rows.count, out, err));
    return row_store_fetch(store, rows, NULL, out->columns, err);
}

static Status open_spill(Sort *sort, Error *err) {
    LOCK_SCOPE(&sort->lock);
    if (sort->spill)
        return STATUS_OK;
    const Runtime *runtime = sort->input->runtime;
    TRY(row_buffer_init(runtime->budget, &sort->key_layout, &sort->first_key_buffer, err));
    return spill_create(runtime, sort->input->layout, &sort->spill, err);
}

static Status write_block(Sort *sort, const RowStore *store, Selection rows, size_t *size_bytes,
                          Error *err) {
    SCOPED(batch_release) Batch batch = {0};
    SpillBlock block;
    TRY(fetch_all(sort, store, rows, &batch, err));
    TRY(spill_write(sort->spill, batch.columns, batch.selection, &block, err));
    *size_bytes = block.size_bytes;
    LOCK_SCOPE(&sort->lock);
    TRY(MEMORY_RESERVE(sort->input->runtime->budget, sort->blocks, sort->block_capacity,
                       sort->block_count + 1, err));
    sort->blocks[sort->block_count++] = block;
    SCOPED(batch_release) Batch keys = {0};
    TRY(batch_init(sort->input->runtime->budget, sort->keys.count, rows.count, &keys, err));
    for (size_t i = 0; i < sort->keys.count; i++)
        keys.columns[i] = vector_retain(batch.columns[sort->key_columns[i]]);
    return row_buffer_append(&sort->first_key_buffer, keys.columns, selection_all(1), err);
}

static Status write_run(void *state, size_t worker, const RowStore *store, Error *err) {
    (void)worker;
    Sort *sort = state;
    SCOPED(batch_release) Batch keys = {0};
    SCOPED(memory_free) uint32_t *order = NULL;
    TRY(open_spill(sort, err));
    TRY(order_store(sort, store, &keys, &order, err));
    uint32_t total = (uint32_t)MIN(keys.row_count, sort->rows_wanted);
    batch_release(&keys);
    size_t block_bytes = budget_limit_bytes(sort->input->runtime->budget) / BLOCK_SHARE;
    for (uint32_t start = 0, aim = FIRST_BLOCK_ROWS; start < total;) {
        Selection rows = {order + start, MIN(aim, total - start)};
        size_t size_bytes;
        TRY(runtime_check(sort->input->runtime, err));
        TRY(write_block(sort, store, rows, &size_bytes, err));
        start += rows.count;
        aim = (uint32_t)MIN(rows.count * block_bytes / (size_bytes + 1) + 1, 4U * BATCH_ROWS);
    }
    return STATUS_OK;
}

/* The carried rows and the next blocks. */
static Status next_blocks(Sort *sort, const ExecContext *context, Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    Layout layout = sort->input->layout;
    size_t room = budget_limit_bytes(context->runtime->budget) / STEP_SHARE;
    size_t row_overhead = ROW_STORE_WORK_BYTES + layout.count * sizeof(StringView) / 2;
    LIST(SpillBlock) blocks = {0};
    for (size_t size = 0; size < room && sort->blocks_read < sort->block_count;) {
        SpillBlock block = sort->blocks[sort->block_order[sort->blocks_read++]];
        TRY(LIST_PUSH(arena, blocks, block, err));
        size += block.size_bytes + block.row_count * row_overhead;
    }
    Operators inputs = {.count = 2};
    TRY(ARENA_ARRAY(arena, inputs.items, inputs.count, err));
    TRY(exec_rows(context, layout, &sort->carried, &inputs.items[0], err));
    TRY(spill_reader(context, sort->spill, blocks.items, blocks.count, &inputs.items[1], err));
    return exec_union(context, inputs, layout, out, err);
}

static bool comes_after_block(const Sort *sort, const Batch *keys, uint32_t row, uint32_t block) {
    int order = 0;
    for (size_t i = 0; i < sort->keys.count && order == 0; i++)
        order = order_compare(&sort->keys.items[i], keys->columns[i], row,
                              sort->first_keys.columns[i], block);
    return order > 0;
}

/* Takes from `sorted` the rows that an unread block may have to come before. */
static Status carry_over(Sort *sort, Sorted *sorted, Error *err) {
    uint32_t total = sorted->keys.row_count;
    uint32_t low = 0;
    for (uint32_t high = total; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (comes_after_block(sort, &sorted->keys, sorted->order[middle],
                              sort->block_order[sort->blocks_read]))
            high = middle;
        else
            low = middle + 1;
    }
    sorted->indexed.row_count = low;
    SCOPED(row_buffer_release) RowBuffer copies = {0};
    TRY(row_buffer_init(sort->input->runtime->budget, &sort->input->layout, &copies, err));
    for (; low < total; low += BATCH_ROWS) {
        SCOPED(batch_release) Batch batch = {0};
        Selection rows = {sorted->order + low, MIN(total - low, (uint32_t)BATCH_ROWS)};
        TRY(fetch_all(sort, sorted->store, rows, &batch, err));
        TRY(row_buffer_append(&copies, batch.columns, batch.selection, err));
    }
    return row_buffer_finish(&copies, &sort->carried, err);
}

static Status sorted_fetch(const Indexed *self, uint64_t start, uint32_t count, Batch *out,
                           Error *err) {
    const Sorted *sorted = (const Sorted *)self;
    TRY(batch_init(self->base.runtime->budget, self->base.layout.count, count, out, err));
    Selection rows = {sorted->order + start, count};
    return sorted->runs
               ? run_fetcher_fetch(sorted->runs, rows, out->columns, err)
               : row_store_fetch(sorted->store, rows, sorted->is_output, out->columns, err);
}

static void sorted_release(void *object) {
    Sorted *sorted = object;
    run_fetcher_destroy(&sorted->runs);
    row_store_destroy(&sorted->store);
    batch_release(&sorted->keys);
    memory_free(&sorted->order);
}

static Status sorted_create(const Sort *sort, const ExecContext *context, Sorted **out,
                            Error *err) {
    Arena *arena = context->expressions->arena;
    TRY(indexed_create(context, sort->sequence.base.layout, sizeof **out, out, err));
    (*out)->indexed.fetch = sorted_fetch;
    (*out)->indexed.one_split = !sort->gives_splits && !sort->is_pulled;
    TRY(ARENA_ARRAY(arena, (*out)->is_output, sort->input->layout.count, err));
    memset((*out)->is_output, true, output_count(sort));
    return arena_defer(arena, sorted_release, *out, err);
}

static Status order_blocks(Sort *sort, Error *err) {
    TRY(row_buffer_finish(&sort->first_key_buffer, &sort->first_keys, err));
    return order_rows(sort->input->runtime, sort->keys, sort->first_keys.columns,
                      sort->first_keys.row_count, &sort->block_order, err);
}

static BucketSort bucket_sort(const Sort *sort) {
    return (BucketSort){sort->input->layout, output_count(sort),    sort->keys,
                        sort->key_columns,   sort->group_key_count, sort->rows_wanted};
}

static Status fill(Sort *sort, Error *err) {
    sort->is_filled = true;
    TRY(row_store_fill(sort->gives_splits ? sort->input : sort->coalesced, write_run, sort,
                       &sort->store, err));
    if (!sort->store)
        return order_blocks(sort, err);
    sort->has_buckets =
        !sort->gives_splits && buckets_suit(sort->input->runtime, bucket_sort(sort), sort->store);
    return STATUS_OK;
}

static Status give_buckets(Sort *sort, const ExecContext *context, Operator **out, Error *err) {
    TRY(exec_buckets(context, bucket_sort(sort), &sort->store, out, err));
    /* A limit is one split, whose input is read ahead on all threads. */
    return sort->is_pulled ? STATUS_OK : exec_limit(context, *out, 0, UINT64_MAX, out, err);
}

static Status sort_advance(Sequence *self, size_t step, const ExecContext *context, Operator **next,
                           Error *err) {
    Sort *sort = (Sort *)self;
    if (sort->rows_wanted == 0 || (step > 0 && sort->blocks_read == sort->block_count))
        return STATUS_OK;
    if (!sort->is_filled)
        TRY(fill(sort, err));
    if (sort->has_buckets)
        return give_buckets(sort, context, next, err);
    Sorted *sorted;
    TRY(sorted_create(sort, context, &sorted, err));
    sorted->store = TAKE(sort->store);
    if (!sorted->store) {
        Operator *blocks;
        TRY(next_blocks(sort, context, &blocks, err));
        TRY(row_store_fill(blocks, NULL, NULL, &sorted->store, err));
    }
    if (sort->gives_splits && sort->keys.count == 1 && sort->block_count == 0)
        TRY(order_runs(context->runtime, sorted->store, sort->key_columns[0], sort->keys.items[0],
                       &sorted->order, err));
    if (!sorted->order)
        TRY(order_store(sort, sorted->store, &sorted->keys, &sorted->order, err));
    sorted->indexed.row_count = row_store_count(sorted->store);
    if (sort->blocks_read < sort->block_count)
        TRY(carry_over(sort, sorted, err));
    batch_release(&sorted->keys);
    sorted->indexed.row_count = MIN(sorted->indexed.row_count, sort->rows_wanted);
    sort->rows_wanted -= sorted->indexed.row_count;
    if (sort->gives_splits)
        TRY(run_fetcher_create(context->runtime->budget, sorted->store, output_count(sort),
                               &sorted->runs, err));
    *next = &sorted->indexed.base;
    return STATUS_OK;
}

static void sort_release(Sequence *self) {
    Sort *sort = (Sort *)self;
    row_store_destroy(&sort->store);
    spill_destroy(&sort->spill);
    memory_free(&sort->blocks);
    row_buffer_release(&sort->first_key_buffer);
    batch_release(&sort->first_keys);
    memory_free(&sort->block_order);
    batch_release(&sort->carried);
}

Status exec_sort(const ExecContext *context, Operator *input, SortKeys keys, uint64_t limit,
                 Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    Sort *sort;
    TRY(sequence_create(context, input->layout, sizeof *sort, &sort, err));
    sort->sequence.advance = sort_advance;
    sort->sequence.release = sort_release;
    sort->keys = keys;
    sort->group_key_count = keys.count;
    sort->rows_wanted = limit;
    sort->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    *out = &sort->sequence.base;

    Exprs columns = {0};
    Layout layout = {0};
    TRY(layout_expressions(context->expressions, input->layout, &columns, err));
    TRY(ARENA_ARRAY(arena, sort->key_columns, keys.count, err));
    for (size_t i = 0; i < keys.count; i++) {
        Expr *key = keys.items[i].expr;
        if (key->kind != EXPR_COLUMN ||
            !layout_find(&input->layout, key->column, &sort->key_columns[i]) ||
            !expr_equals(key, columns.items[sort->key_columns[i]])) {
            sort->key_columns[i] = columns.count;
            TRY(LIST_PUSH(arena, columns, key, err));
        }
        TRY(LIST_PUSH(arena, sort->key_layout, ((LayoutColumn){0, key->type}), err));
    }
    TRY(layout_append_types(arena, &layout, columns, err));
    TRY(exec_project(context, input, layout, columns, &sort->input, err));
    TRY(sort_keep_best(context, sort->input, keys, sort->key_columns, limit, &sort->input, err));
    return exec_coalesce(context, sort->input, &sort->coalesced, err);
}

void sort_give_splits(Operator *sort) {
    ((Sort *)sort)->gives_splits = true;
}

void sort_expect_puller(Operator *sort) {
    ((Sort *)sort)->is_pulled = true;
}

Status sort_prepare_groups(Operator *self, size_t key_count, bool *has_whole_groups, Error *err) {
    Sort *sort = (Sort *)self;
    sort->is_pulled = true;
    if (key_count)
        sort->group_key_count = key_count;
    TRY(fill(sort, err));
    *has_whole_groups = key_count && sort->has_buckets;
    return STATUS_OK;
}
