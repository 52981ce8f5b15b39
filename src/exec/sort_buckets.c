/* The rows are dealt, values and all, into buckets by ranges of their keys. A bucket is a split,
 * which the thread that reads it sorts within its cache. So nothing is merged, no value is fetched
 * from far away, and a bucket's memory is free for the consumer once it has been read. */
#include "exec/sort_buckets.h"

#include "column/builder.h"
#include "exec/sort_deal.h"

enum { BUCKET_BATCHES = 16, LEAST_BUCKETS = 16 };
enum { NESTED_COPIES = 4 }; /* the store's, and at worst those of one bucket that has all rows */

typedef struct Buckets {
    Operator base;
    BucketSort sort;
    RowStore *store; /* if it has nested columns */
    bool *is_nested; /* by column */
    Batch *batches;
    uint32_t count;
    uint32_t *given_counts; /* by bucket, within the limit */
    bool started;
} Buckets;

typedef struct BucketCursor {
    Cursor base;
    const Buckets *buckets;
    Batch rows; /* in order */
    uint32_t next;
} BucketCursor;

static bool is_in_place(Selection rows) {
    uint32_t i = 0;
    while (i < rows.count && rows.rows[i] == i)
        i++;
    return i == rows.count;
}

static Status reorder(Budget *budget, const Vector *vector, Selection rows, Vector **out,
                      Error *err) {
    if (!type_is_nested(vector->type))
        return vector_gather(budget, vector, rows, out, err);
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    TRY(builder_create(budget, vector->type, &builder, err));
    TRY(builder_append(builder, vector, rows, err));
    return builder_finish(builder, out, err);
}

/* A whole column at a time, which stays in the cache however many there are. */
static Status sort_bucket(const Buckets *buckets, Batch *rows, uint32_t count, Error *err) {
    SCOPED(memory_free) uint32_t *order = NULL;
    TRY(order_batch_rows(buckets->base.runtime, buckets->sort.keys, buckets->sort.key_columns, rows,
                         &order, err));
    rows->row_count = count;
    if (buckets->store) {
        /* The numbers ascend, so this reads the store from front to back. */
        const Vector *numbers = rows->columns[buckets->sort.layout.count];
        TRY(row_store_fetch(buckets->store, (Selection){numbers->values, numbers->count},
                            buckets->is_nested, rows->columns, err));
    }
    if (is_in_place((Selection){order, count}))
        return STATUS_OK;
    for (size_t i = 0; i < rows->column_count; i++) {
        SCOPED(vector_release) Vector *unsorted = TAKE(rows->columns[i]);
        if (i < buckets->sort.output_count)
            TRY(reorder(buckets->base.runtime->budget, unsorted, (Selection){order, count},
                        &rows->columns[i], err));
    }
    return STATUS_OK;
}

static Status bucket_next(Cursor *base, Batch *out, Error *err) {
    BucketCursor *cursor = (BucketCursor *)base;
    const Buckets *buckets = cursor->buckets;
    const Runtime *runtime = buckets->base.runtime;
    uint32_t start = cursor->next, count = MIN(cursor->rows.row_count - start, runtime->batch_rows);
    if (count == 0)
        return STATUS_OK;
    cursor->next += count;
    return batch_slice(runtime->budget, &cursor->rows, start, count, out, err);
}

static void bucket_release(Cursor *base) {
    batch_release(&((BucketCursor *)base)->rows);
}

static Status buckets_open(Operator *self, size_t split, Cursor **out, Error *err) {
    Buckets *buckets = (Buckets *)self;
    BucketCursor *cursor;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (BucketCursor){{bucket_next, bucket_release}, .buckets = buckets};
    *out = &cursor->base;
    cursor->rows = batch_move(&buckets->batches[split]);
    TRY(sort_bucket(buckets, &cursor->rows, buckets->given_counts[split], err));
    while (cursor->rows.column_count > buckets->sort.output_count)
        vector_release(&cursor->rows.columns[--cursor->rows.column_count]);
    return STATUS_OK;
}

/* The buckets that have rows to give are moved to the front. */
static Status buckets_next_phase(Operator *self, size_t *split_count, Error *err) {
    (void)err;
    Buckets *buckets = (Buckets *)self;
    uint64_t wanted = buckets->sort.limit;
    *split_count = 0;
    for (uint32_t i = 0; !buckets->started && i < buckets->count; i++) {
        SCOPED(batch_release) Batch rows = batch_move(&buckets->batches[i]);
        uint32_t given = (uint32_t)MIN(wanted, rows.row_count);
        wanted -= given;
        if (given) {
            buckets->given_counts[*split_count] = given;
            buckets->batches[(*split_count)++] = batch_move(&rows);
        }
    }
    buckets->started = true;
    return STATUS_OK;
}

static void buckets_release(void *object) {
    Buckets *buckets = object;
    for (uint32_t i = 0; i < buckets->count; i++)
        batch_release(&buckets->batches[i]);
    row_store_destroy(&buckets->store);
}

bool buckets_suit(const Runtime *runtime, BucketSort sort, const RowStore *store) {
    for (size_t i = 0; i < sort.keys.count; i++)
        if (type_is_nested(sort.layout.items[sort.key_columns[i]].type))
            return false;
    /* Dictionaries and constants become flat, and strings keep what they point into. */
    size_t row_bytes = ROW_STORE_WORK_BYTES / 2, rows = row_store_count(store);
    size_t copies = 1;
    FOR_EACH (column, sort.layout) {
        row_bytes += 2 * type_width(column->type);
        copies = type_is_nested(column->type) ? NESTED_COPIES : copies;
    }
    return sort.keys.count > 0 && rows >= (size_t)LEAST_BUCKETS * runtime->batch_rows &&
           copies * budget_used_bytes(runtime->budget) + rows * row_bytes <
               budget_limit_bytes(runtime->budget) / 4 * 3;
}

Status exec_buckets(const ExecContext *context, BucketSort sort, RowStore **store, Operator **out,
                    Error *err) {
    const Runtime *runtime = context->runtime;
    Arena *arena = context->expressions->arena;
    bool has_strings = false; /* which take twice the cache */
    FOR_EACH (key, sort.keys)
        has_strings |= key->expr->type->physical == PHYSICAL_STRING;
    uint32_t count =
        row_store_count(*store) / runtime->batch_rows / (BUCKET_BATCHES >> has_strings);
    count = MIN(MAX(count, (uint32_t)LEAST_BUCKETS), (uint32_t)MOST_RANGES);
    Layout output = {sort.layout.items, sort.output_count, sort.output_count};
    Buckets *buckets;
    TRY(ARENA_NEW(arena, buckets, err));
    *buckets = (Buckets){{runtime, output, buckets_next_phase, buckets_open}, .sort = sort};
    TRY(arena_defer(arena, buckets_release, buckets, err));
    buckets->store = TAKE(*store);
    TRY(ARENA_ARRAY(arena, buckets->is_nested, sort.layout.count, err));
    TRY(ARENA_ARRAY(arena, buckets->given_counts, count, err));
    TRY(ARENA_ARRAY(arena, buckets->batches, count, err));
    buckets->count = count;
    for (size_t i = 0; i < sort.layout.count; i++)
        buckets->is_nested[i] = type_is_nested(sort.layout.items[i].type);
    *out = &buckets->base;

    SCOPED(ranges_destroy) KeyRanges *ranges = NULL;
    SortKeys group_keys = {sort.keys.items, sort.group_key_count, sort.group_key_count};
    TRY(ranges_create(runtime, buckets->store, group_keys, sort.key_columns, count, &ranges, err));
    return deal_rows(runtime, sort.layout, &buckets->store, ranges, buckets->batches, count, err);
}
