/* GROUP BY. Each worker groups its own rows, and the groups are then merged into the first
 * worker's. A worker whose groups outgrow the cache turns to shards, which need no merging. A
 * DISTINCT call has a grouping of its own, by the keys and its arguments, and is fed from that
 * last.
 *
 * When memory runs short, no more groups are made: rows of other keys are spilled by key, and each
 * part is aggregated in turn, less the rows that belong to another worker's groups. */
#include "base/mutex.h"
#include "exec/group_shards.h"
#include "exec/partitions.h"
#include "exec/sequence.h"

typedef struct Grouping {
    Sequence sequence;
    Aggregation all;
    Operator *input; /* NULL for that of a DISTINCT call, which is handed its rows */
    Groups *workers;
    Shards *shards; /* NULL if they do not suit */

    bool has_distinct, can_spill;
    Pressure pressure;
    Partitions *spilled;
    pthread_mutex_t lock; /* over the merged groups */
    bool is_broken; /* a worker failed in them, and the others keep out until they learn of that */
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
    groups->worker = worker;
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

typedef struct Feeding {
    Grouping *grouping;
    size_t call;
} Feeding;

static Status feed_distinct(void *state, size_t worker, size_t split, Batch *batch, Error *err) {
    (void)worker, (void)split;
    const Feeding *feeding = state;
    Grouping *grouping = feeding->grouping;
    const Groups *all = &grouping->workers[0];
    SCOPED(memory_free) uint32_t *ids = NULL;
    if (all->table) {
        TRY(MEMORY_ARRAY(budget_of(grouping), ids, batch->selection.count, err));
        key_table_find(all->table, batch->columns, batch->selection, ids);
    }
    LOCK_SCOPE(&grouping->lock);
    if (grouping->is_broken)
        return STATUS_OK;
    grouping->is_broken = true;
    TRY(accumulator_update(all->calls[feeding->call].accumulator,
                           batch->columns + grouping->all.keys.count, batch->selection, ids,
                           groups_count(all), err));
    grouping->is_broken = false;
    return STATUS_OK;
}

/* ---- The steps ---- */

static Status start_groups(Grouping *grouping, Error *err) {
    for (size_t i = 0; i < grouping->all.calls.count; i++)
        if (grouping->all.gatherers[i])
            TRY(start_groups(grouping->all.gatherers[i], err));
    TRY(partitions_create(&grouping->all.context, grouping->all.input, grouping->all.keys,
                          &grouping->spilled, err));
    TRY(groups_init(&grouping->all, grouping->workers, err));
    return shards_create(&grouping->all, &grouping->shards, err);
}

static Status group_input(Grouping *grouping, Error *err) {
    Groups *all = &grouping->workers[0];
    if (grouping->input) {
        TRY(start_groups(grouping, err));
        TRY(operator_drain(grouping->input, consume, grouping, err));
    }
    TRY(partitions_finish(grouping->spilled, err));
    if (shards_are_used(grouping->shards) && !grouping->all.is_full)
        return shards_finish(grouping->shards, grouping->workers, err);
    TRY(shards_merge(grouping->shards, all, err));
    shards_destroy(&grouping->shards);
    Groups *last = all + runtime_threads(grouping->all.context.runtime) - 1;
    while (!last->calls)
        last--;
    for (Groups *from = all + 1; from <= last; from++)
        if (from->calls)
            TRY(groups_merge(&grouping->all, all, from, from == last && !grouping->has_distinct,
                             err));
    return STATUS_OK;
}

static Status absorb(void *state, size_t worker, Batch *batch, Error *err) {
    (void)worker;
    Grouping *grouping = state;
    LOCK_SCOPE(&grouping->lock);
    if (grouping->is_broken)
        return STATUS_OK;
    grouping->is_broken = true;
    TRY(groups_add_known(&grouping->all, &grouping->workers[0], batch, err));
    grouping->is_broken = false;
    return STATUS_OK;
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
    for (size_t i = 0; i < grouping->all.calls.count; i++) {
        Grouping *distinct = grouping->all.gatherers[i];
        if (distinct)
            TRY(operator_drain(&distinct->sequence.base, feed_distinct, &(Feeding){grouping, i},
                               err));
    }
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

/* ---- Making one ---- */

static Status grouping_create(const ExecContext *context, Layout input, Layout output, Exprs keys,
                              AggregateCalls calls, Grouping **out, Error *err) {
    Arena *arena = context->expressions->arena;
    TRY(sequence_create(context, output, sizeof **out, out, err));
    Grouping *grouping = *out;
    grouping->sequence.advance = grouping_advance;
    grouping->sequence.release = grouping_release;
    grouping->all = (Aggregation){.context = *context,
                                  .input = input,
                                  .output = output,
                                  .keys = keys,
                                  .calls = calls,
                                  .gather = consume};
    grouping->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    /* A spilled row's keys are evaluated again. */
    grouping->can_spill = context->depth < MOST_PARTITION_DEPTH;
    FOR_EACH (key, keys)
        grouping->can_spill &= (*key)->deterministic;
    TRY(ARENA_ARRAY(arena, grouping->all.gatherers, calls.count, err));
    return ARENA_ARRAY(arena, grouping->workers, runtime_threads(context->runtime), err);
}

/* The keys and then the arguments of a DISTINCT call. */
typedef struct Combination {
    Exprs values;
    Layout layout;
    Exprs columns; /* that read the layout */
} Combination;

static Status combine(const ExprContext *context, Exprs keys, Exprs arguments, Combination *out,
                      Error *err) {
    *out = (Combination){0};
    FOR_EACH (key, keys)
        TRY(LIST_PUSH(context->arena, out->values, *key, err));
    FOR_EACH (argument, arguments)
        TRY(LIST_PUSH(context->arena, out->values, *argument, err));
    TRY(layout_append_types(context->arena, &out->layout, out->values, err));
    layout_number(&out->layout);
    return layout_expressions(context, out->layout, &out->columns, err);
}

static bool is_plain_count_distinct(const AggregateCall *call, Exprs keys) {
    bool is_plain = call->distinct && !call->filter && strcmp(call->name, "count") == 0;
    FOR_EACH (argument, call->arguments)
        is_plain &= (*argument)->deterministic;
    FOR_EACH (key, keys)
        is_plain &= (*key)->deterministic;
    return is_plain;
}

/* A lone count(DISTINCT ...) is two plain groupings, so that both may be sharded. */
static Status count_distinct(const ExecContext *context, Operator *input, Layout layout, Exprs keys,
                             AggregateCall call, Operator **out, Error *err) {
    Combination both;
    AggregateCalls calls = {0};
    TRY(combine(context->expressions, keys, call.arguments, &both, err));
    TRY(exec_aggregate(context, input, both.layout, both.values, calls, &input, err));
    call.arguments.items = both.columns.items + keys.count;
    call.distinct = false;
    both.columns.count = keys.count;
    TRY(LIST_PUSH(context->expressions->arena, calls, call, err));
    return exec_aggregate(context, input, layout, both.columns, calls, out, err);
}

Status exec_aggregate(const ExecContext *context, Operator *input, Layout layout, Exprs keys,
                      AggregateCalls calls, Operator **out, Error *err) {
    if (calls.count == 1 && is_plain_count_distinct(calls.items, keys))
        return count_distinct(context, input, layout, keys, calls.items[0], out, err);
    Grouping *grouping;
    TRY(grouping_create(context, input->layout, layout, keys, calls, &grouping, err));
    grouping->input = input;
    for (size_t i = 0; i < calls.count; i++) {
        Combination both;
        Grouping *distinct;
        if (!calls.items[i].distinct)
            continue;
        TRY(combine(context->expressions, keys, calls.items[i].arguments, &both, err));
        TRY(grouping_create(context, both.layout, both.layout, both.columns, (AggregateCalls){0},
                            &distinct, err));
        grouping->all.gatherers[i] = distinct;
        grouping->has_distinct = true;
    }
    *out = &grouping->sequence.base;
    return STATUS_OK;
}
