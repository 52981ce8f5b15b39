/* INTERSECT and EXCEPT: counts how often each of the left side's rows stands on each side. */
#include "column/key_table.h"
#include "exec/indexed.h"
#include "exec/projection.h"

typedef struct Tally {
    uint64_t left, right;
} Tally;

typedef struct Tallies {
    KeyTable *table;
    Tally *items;
    size_t capacity;
} Tallies;

typedef struct SetOperator {
    Indexed indexed;
    SetOperation operation;
    bool all;
    Operator *left, *right;
} SetOperator;

static void tallies_release(Tallies *tallies) {
    key_table_destroy(&tallies->table);
    memory_free(&tallies->items);
}

static Status count_batch(Budget *budget, Tallies *tallies, const Batch *batch, bool is_left,
                          Error *err) {
    SCOPED(memory_free) uint32_t *ids = NULL;
    TRY(MEMORY_ARRAY(budget, ids, batch->selection.count, err));
    uint32_t known = key_table_count(tallies->table);
    if (is_left)
        TRY(key_table_insert(tallies->table, batch->columns, batch->selection, ids, err));
    else
        key_table_find(tallies->table, batch->columns, batch->selection, ids);
    uint32_t count = key_table_count(tallies->table);
    TRY(MEMORY_RESERVE(budget, tallies->items, tallies->capacity, count, err));
    memset(tallies->items + known, 0, (count - known) * sizeof *tallies->items);
    for (uint32_t i = 0; i < batch->selection.count; i++) {
        if (is_left)
            tallies->items[ids[i]].left++;
        else if (ids[i] != ROW_NONE)
            tallies->items[ids[i]].right++;
    }
    return STATUS_OK;
}

static Status count_side(Operator *side, Tallies *tallies, bool is_left, Error *err) {
    SCOPED(puller_destroy) Puller *puller = NULL;
    TRY(puller_create(side, &puller, err));
    while (true) {
        SCOPED(batch_release) Batch batch = {0};
        TRY(puller_next(puller, &batch, err));
        if (batch.selection.count == 0)
            return STATUS_OK;
        TRY(count_batch(side->runtime->budget, tallies, &batch, is_left, err));
    }
}

static uint64_t copies(const SetOperator *set, Tally tally) {
    uint64_t left = set->all ? tally.left : 1;
    uint64_t shared = MIN(left, tally.right);
    return set->operation == SET_INTERSECT ? shared : left - shared;
}

static Status set_prepare(Indexed *self, Error *err) {
    const SetOperator *set = (SetOperator *)self;
    Budget *budget = self->base.runtime->budget;
    SCOPED(tallies_release) Tallies tallies = {0};
    TRY(key_table_for_layout(budget, &self->base.layout, &tallies.table, err));
    TRY(count_side(set->left, &tallies, true, err));
    TRY(count_side(set->right, &tallies, false, err));

    uint32_t key_count = key_table_count(tallies.table);
    uint64_t total = 0;
    for (uint32_t id = 0; id < key_count; id++)
        total += copies(set, tallies.items[id]);
    if (total > INT32_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a set operation gives more than 2^31 rows");
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(MEMORY_ARRAY(budget, rows, total, err));
    for (uint32_t id = 0, count = 0; id < key_count; id++)
        for (uint64_t copy = copies(set, tallies.items[id]); copy > 0; copy--)
            rows[count++] = id;
    TRY(batch_init(budget, self->base.layout.count, (uint32_t)total, &self->rows, err));
    for (size_t i = 0; i < self->base.layout.count; i++) {
        SCOPED(vector_release) Vector *keys = NULL;
        TRY(key_table_take_column(tallies.table, i, &keys, err));
        TRY(vector_gather(budget, keys, (Selection){rows, (uint32_t)total}, &self->rows.columns[i],
                          err));
    }
    return STATUS_OK;
}

Status exec_set_operation(const ExecContext *context, SetOperation operation, bool all,
                          Operator *left, Operator *right, Operator **out, Error *err) {
    SetOperator *set;
    TRY(indexed_create(context, left->layout, sizeof *set, &set, err));
    set->indexed.prepare = set_prepare;
    set->operation = operation;
    set->all = all;
    set->left = left;
    set->right = right;
    *out = &set->indexed.base;
    return STATUS_OK;
}
