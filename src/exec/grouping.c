/* GROUP BY. Each worker groups its own rows, and the groups are then merged into the first
 * worker's. A DISTINCT call gathers its distinct (group, arguments) instead, and is fed last.
 * A worker whose groups outgrow the cache turns to shards, which need no merging.
 *
 * When memory runs short, no more groups are made: rows of other keys are spilled by key, and each
 * part is aggregated in turn, less the rows that belong to another worker's groups. DISTINCT
 * arguments are spilled too, by value. */
#include <assert.h>

#include "base/mutex.h"
#include "exec/group_shards.h"
#include "exec/sequence.h"

typedef struct Grouping {
    Sequence sequence;
    Aggregation all;
    Operator *input;
    Groups *workers;
    Shards *shards; /* NULL if they do not suit */

    bool can_spill;
    Pressure pressure;
    Partitions *spilled;
    pthread_mutex_t lock; /* over the merged groups */
} Grouping;

static Budget *budget_of(const Grouping *grouping) {
    return grouping->all.context.runtime->budget;
}

static Status add_batch(Grouping *grouping, size_t worker, const Batch *batch, Error *err) {
    Groups *groups = &grouping->workers[worker];
    SCOPED(batch_release) Batch keys = {0};
    SCOPED(memory_free) uint32_t *ids = NULL;
    if (!groups->table)
        return groups_add(&grouping->all, groups, NULL, batch, NULL, err);
    TRY(projection_run(&groups->keys, batch, batch->selection, &keys, err));
    if (shards_have_worker(grouping->shards, worker))
        return shards_add(grouping->shards, worker, keys.columns, batch, err);
    uint32_t known = groups_count(groups);
    TRY(MEMORY_ARRAY(budget_of(grouping), ids, batch->selection.count, err));
    TRY(groups_add(&grouping->all, groups, keys.columns, batch, ids, err));
    if (shards_are_worthwhile(grouping->shards, known, ids, batch->selection.count))
        return shards_join(grouping->shards, worker, groups, err);
    return STATUS_OK;
}

static Status consume(void *context, size_t worker, size_t split, Batch *batch, Error *err) {
    (void)split;
    Grouping *grouping = context;
    Budget *budget = budget_of(grouping);
    Groups *groups = &grouping->workers[worker];
    if (!groups->calls)
        TRY(groups_init(&grouping->all, groups, err));
    /* Merging the workers' groups needs as much again. */
    if (grouping->can_spill && !grouping->all.is_full &&
        pressure_is_high(&grouping->pressure, budget,
                         pressure_held_bytes(&grouping->pressure, budget)))
        grouping->all.is_full = true;
    if (!groups->table || !grouping->all.is_full)
        return add_batch(grouping, worker, batch, err);
    TRY(groups_add_known(&grouping->all, groups, batch, err));
    return partitions_append(grouping->spilled, worker, batch, batch->selection, err);
}

/* ---- DISTINCT calls ---- */

/* Inserts a worker's (group, arguments) under the merged groups' ids. */
static Status insert_distinct(Budget *budget, KeyTable *table, const Groups *from, Batch *keys,
                              Error *err) {
    uint32_t *groups = keys->columns[0]->values;
    for (uint32_t i = 0; from->merged_ids && i < keys->row_count; i++)
        groups[i] = from->merged_ids[groups[i]];
    return key_table_insert_batch(budget, table, keys, err);
}

static Status take_distinct(const Grouping *grouping, size_t call, KeyTable **table, Batch *out,
                            Error *err) {
    size_t columns = grouping->all.shapes[call].layout.count;
    TRY(key_table_take_batch(budget_of(grouping), *table, columns, columns, out, err));
    key_table_destroy(table);
    return STATUS_OK;
}

static Status feed_distinct(const Grouping *grouping, size_t call, KeyTable **table, Error *err) {
    const Groups *all = &grouping->workers[0];
    SCOPED(batch_release) Batch distinct = {0};
    TRY(take_distinct(grouping, call, table, &distinct, err));
    return accumulator_update(all->calls[call].accumulator, distinct.columns + 1,
                              distinct.selection, distinct.columns[0]->values, groups_count(all),
                              err);
}

static Status read_distinct_part(const Grouping *grouping, const ExecContext *context,
                                 const Groups *from, size_t call, size_t part, KeyTable *table,
                                 Error *err) {
    Operator *reader;
    SCOPED(puller_destroy) Puller *puller = NULL;
    TRY(partitions_reader(context, from->calls[call].spilled_distinct, part, &reader, err));
    TRY(puller_create(reader, &puller, err));
    while (true) {
        SCOPED(batch_release) Batch keys = {0};
        TRY(puller_next(puller, &keys, err));
        if (keys.selection.count == 0)
            return STATUS_OK;
        TRY(insert_distinct(budget_of(grouping), table, from, &keys, err));
    }
}

static Status finish_distinct(const Grouping *grouping, const ExecContext *context, size_t call,
                              Error *err) {
    Budget *budget = budget_of(grouping);
    Groups *end = grouping->workers + runtime_threads(context->runtime);
    assert(grouping->workers[0].calls);
    KeyTable **table = &grouping->workers[0].calls[call].distinct;
    for (Groups *from = grouping->workers + !grouping->all.is_full; from < end; from++) {
        SCOPED(batch_release) Batch keys = {0};
        if (!from->calls)
            continue;
        Partitions *spilled = from->calls[call].spilled_distinct;
        TRY(take_distinct(grouping, call, &from->calls[call].distinct, &keys, err));
        TRY(grouping->all.is_full ? partitions_append(spilled, 0, &keys, keys.selection, err)
                                  : insert_distinct(budget, *table, from, &keys, err));
        TRY(partitions_finish(spilled, err));
    }
    if (!grouping->all.is_full)
        return feed_distinct(grouping, call, table, err);
    for (size_t part = 0; part < PARTITION_COUNT; part++) {
        TRY(key_table_for_layout(budget, &grouping->all.shapes[call].layout, table, err));
        for (const Groups *from = grouping->workers; from < end; from++)
            if (from->calls)
                TRY(read_distinct_part(grouping, context, from, call, part, *table, err));
        TRY(feed_distinct(grouping, call, table, err));
    }
    return STATUS_OK;
}

/* ---- The steps ---- */

static Status group_input(Grouping *grouping, Error *err) {
    Groups *all = &grouping->workers[0];
    TRY(partitions_create(&grouping->all.context, grouping->input->layout, grouping->all.keys,
                          &grouping->spilled, err));
    TRY(groups_init(&grouping->all, all, err));
    TRY(shards_create(&grouping->all, &grouping->shards, err));
    TRY(operator_drain(grouping->input, consume, grouping, err));
    TRY(partitions_finish(grouping->spilled, err));
    if (shards_are_used(grouping->shards) && !grouping->all.is_full)
        return shards_finish(grouping->shards, grouping->workers, err);
    TRY(shards_merge(grouping->shards, all, err));
    shards_destroy(&grouping->shards);
    Groups *last = all + runtime_threads(grouping->input->runtime) - 1;
    while (!last->calls)
        last--;
    for (Groups *from = all + 1; from <= last; from++)
        if (from->calls)
            TRY(groups_merge(&grouping->all, all, from, from == last, err));
    return STATUS_OK;
}

static Status absorb(void *state, size_t worker, Batch *batch, Error *err) {
    (void)worker;
    Grouping *grouping = state;
    LOCK_SCOPE(&grouping->lock);
    return groups_add_known(&grouping->all, &grouping->workers[0], batch, err);
}

static Status group_part(Grouping *grouping, const ExecContext *context, size_t part,
                         Operator **out, Error *err) {
    Operator *rows;
    TRY(partitions_reader(context, grouping->spilled, part, &rows, err));
    TRY(exec_intercept(context, rows, absorb, grouping, &rows, err));
    return exec_aggregate(context, rows, grouping->all.output, grouping->all.keys,
                          grouping->all.calls, out, err);
}

static void grouping_release(Sequence *self) {
    Grouping *grouping = (Grouping *)self;
    for (size_t i = 0; grouping->workers && i < runtime_threads(self->base.runtime); i++)
        groups_release(&grouping->all, &grouping->workers[i]);
    shards_destroy(&grouping->shards);
    partitions_destroy(&grouping->spilled);
}

static Status give_groups(Grouping *grouping, const ExecContext *context, Operator **out,
                          Error *err) {
    if (grouping->shards)
        return shards_reader(context, grouping->shards, out, err);
    for (size_t i = 0; i < grouping->all.calls.count; i++)
        if (grouping->all.calls.items[i].distinct)
            TRY(finish_distinct(grouping, context, i, err));
    SCOPED(batch_release) Batch rows = {0};
    TRY(groups_finish(&grouping->all, grouping->workers, &rows, err));
    grouping_release(&grouping->sequence);
    return exec_rows(context, grouping->all.output, &rows, out, err);
}

static Status grouping_advance(Sequence *self, size_t step, const ExecContext *context,
                               Operator **next, Error *err) {
    Grouping *grouping = (Grouping *)self;
    if (step == 0)
        TRY(group_input(grouping, err));
    size_t parts = grouping->all.is_full && grouping->all.keys.count ? PARTITION_COUNT : 0;
    if (step < parts)
        return group_part(grouping, context, step, next, err);
    return step == parts ? give_groups(grouping, context, next, err) : STATUS_OK;
}

static Status shape_distinct(const ExprContext *context, const AggregateCall *call,
                             DistinctShape *out, Error *err) {
    TRY(LIST_PUSH(context->arena, out->layout, ((LayoutColumn){.type = type_simple(TYPE_INT)}),
                  err));
    TRY(layout_append_types(context->arena, &out->layout, call->arguments, err));
    layout_number(&out->layout);
    Layout arguments = {out->layout.items + 1, call->arguments.count, call->arguments.count};
    return layout_expressions(context, arguments, &out->arguments, err);
}

/* A lone count(DISTINCT ...) counts the groups of its keys and arguments, which can be sharded. */
static Status count_distinct(const ExecContext *context, Operator *input, Layout layout, Exprs keys,
                             AggregateCall call, Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    Exprs both = {0};
    Layout distinct = {0};
    FOR_EACH (key, keys)
        TRY(LIST_PUSH(arena, both, *key, err));
    FOR_EACH (argument, call.arguments)
        TRY(LIST_PUSH(arena, both, *argument, err));
    TRY(layout_append_types(arena, &distinct, both, err));
    layout_number(&distinct);
    TRY(exec_aggregate(context, input, distinct, both, (AggregateCalls){0}, &input, err));
    Exprs columns = {0};
    AggregateCalls calls = {0};
    TRY(layout_expressions(context->expressions, distinct, &columns, err));
    call.arguments =
        (Exprs){columns.items + keys.count, call.arguments.count, call.arguments.count};
    call.distinct = false;
    columns.count = keys.count;
    TRY(LIST_PUSH(arena, calls, call, err));
    return exec_aggregate(context, input, layout, columns, calls, out, err);
}

static bool is_plain_count_distinct(const AggregateCall *call, Exprs keys) {
    bool is_plain = call->distinct && !call->filter && call->arguments.count &&
                    strcmp(call->name, "count") == 0;
    FOR_EACH (argument, call->arguments)
        is_plain &= (*argument)->deterministic;
    FOR_EACH (key, keys)
        is_plain &= (*key)->deterministic;
    return is_plain;
}

Status exec_aggregate(const ExecContext *context, Operator *input, Layout layout, Exprs keys,
                      AggregateCalls calls, Operator **out, Error *err) {
    if (calls.count == 1 && is_plain_count_distinct(calls.items, keys))
        return count_distinct(context, input, layout, keys, calls.items[0], out, err);
    Arena *arena = context->expressions->arena;
    Grouping *grouping;
    TRY(sequence_create(context, layout, sizeof *grouping, &grouping, err));
    grouping->sequence.advance = grouping_advance;
    grouping->sequence.release = grouping_release;
    grouping->all.context = *context;
    grouping->input = input;
    grouping->all.input = input->layout;
    grouping->all.output = layout;
    grouping->all.keys = keys;
    grouping->all.calls = calls;
    grouping->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    /* A spilled row's keys are evaluated again. */
    grouping->can_spill = context->depth < MOST_PARTITION_DEPTH;
    FOR_EACH (key, keys)
        grouping->can_spill &= (*key)->deterministic;
    TRY(ARENA_ARRAY(arena, grouping->all.shapes, calls.count, err));
    for (size_t i = 0; i < calls.count; i++)
        if (calls.items[i].distinct)
            TRY(shape_distinct(context->expressions, &calls.items[i], &grouping->all.shapes[i],
                               err));
    *out = &grouping->sequence.base;
    return ARENA_ARRAY(arena, grouping->workers, runtime_threads(context->runtime), err);
}
