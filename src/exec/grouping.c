/* GROUP BY. Each worker groups its own rows, and the groups are then merged into the first
 * worker's. A DISTINCT call gathers its distinct (group, arguments) instead, and is fed last. */
#include "column/key_table.h"
#include "exec/indexed.h"
#include "exec/projection.h"

typedef struct CallState {
    Projection arguments;
    Evaluator *filter;
    Accumulator *accumulator;
    KeyTable *distinct;
} CallState;

typedef struct Groups {
    Projection keys;
    KeyTable *table; /* NULL without keys */
    CallState *calls;
} Groups;

typedef struct Grouping {
    Indexed indexed;
    Operator *input;
    Exprs keys;
    AggregateCalls calls;
    Groups *workers;
} Grouping;

static Budget *budget_of(const Grouping *grouping) {
    return grouping->indexed.base.runtime->budget;
}

static uint32_t group_count(const Groups *groups) {
    return groups->table ? key_table_count(groups->table) : 1;
}

static Status distinct_table_create(Budget *budget, const AggregateCall *call, KeyTable **out,
                                    Error *err) {
    SCOPED(memory_free) const Type **types = NULL;
    TRY(MEMORY_ARRAY(budget, types, call->arguments.count + 1, err));
    types[0] = type_simple(TYPE_INT);
    for (size_t i = 0; i < call->arguments.count; i++)
        types[i + 1] = call->arguments.items[i]->type;
    return key_table_create(budget, types, call->arguments.count + 1, out, err);
}

static Status groups_init(const Grouping *grouping, Groups *groups, Error *err) {
    Budget *budget = budget_of(grouping);
    const Layout *layout = &grouping->input->layout;
    TRY(MEMORY_ZEROED(budget, groups->calls, grouping->calls.count, err));
    TRY(projection_init(budget, grouping->keys, layout, &groups->keys, err));
    if (grouping->keys.count)
        TRY(key_table_for_expressions(budget, grouping->keys, &groups->table, err));
    CallState *state = groups->calls;
    FOR_EACH (call, grouping->calls) {
        TRY(projection_init(budget, call->arguments, layout, &state->arguments, err));
        TRY(accumulator_create(budget, call, &state->accumulator, err));
        if (call->filter)
            TRY(evaluator_create(budget, call->filter, layout, &state->filter, err));
        if (call->distinct)
            TRY(distinct_table_create(budget, call, &state->distinct, err));
        state++;
    }
    return STATUS_OK;
}

static void groups_release(const Grouping *grouping, Groups *groups) {
    for (size_t i = 0; groups->calls && i < grouping->calls.count; i++) {
        CallState *state = &groups->calls[i];
        projection_release(&state->arguments);
        evaluator_destroy(&state->filter);
        accumulator_destroy(&state->accumulator);
        key_table_destroy(&state->distinct);
    }
    memory_free(&groups->calls);
    projection_release(&groups->keys);
    key_table_destroy(&groups->table);
}

/* Inserts every row of a batch, and gives their ids, which the caller frees. */
static Status insert_batch(Budget *budget, KeyTable *table, const Batch *keys, uint32_t **ids,
                           Error *err) {
    TRY(MEMORY_ARRAY(budget, *ids, keys->selection.count, err));
    return key_table_insert(table, keys->columns, keys->selection, *ids, err);
}

static Status take_keys(Budget *budget, KeyTable *table, size_t key_count, size_t column_count,
                        Batch *out, Error *err) {
    TRY(batch_init(budget, column_count, table ? key_table_count(table) : 1, out, err));
    for (size_t i = 0; i < key_count; i++)
        TRY(key_table_take_column(table, i, &out->columns[i], err));
    return STATUS_OK;
}

static Status note_distinct(Budget *budget, KeyTable *table, const Batch *arguments,
                            const uint32_t *group_ids, Error *err) {
    SCOPED(batch_release) Batch keys = {0};
    SCOPED(memory_free) uint32_t *ids = NULL;
    Selection rows = arguments->selection;
    TRY(batch_init(budget, arguments->column_count + 1, arguments->row_count, &keys, err));
    TRY(batch_select(budget, &keys, rows, err));
    TRY(vector_create(budget, type_simple(TYPE_INT), keys.row_count, &keys.columns[0], err));
    for (uint32_t i = 0; group_ids && i < rows.count; i++)
        ((uint32_t *)keys.columns[0]->values)[selection_row(rows, i)] = group_ids[i];
    for (size_t i = 0; i < arguments->column_count; i++)
        keys.columns[i + 1] = vector_retain(arguments->columns[i]);
    return insert_batch(budget, table, &keys, &ids, err);
}

/* The ids of `kept`, which is part of `rows`. */
static Status narrow_ids(Budget *budget, Selection rows, const uint32_t *ids, Selection kept,
                         uint32_t **out, Error *err) {
    TRY(MEMORY_ARRAY(budget, *out, kept.count, err));
    for (uint32_t i = 0, found = 0; found < kept.count; i++)
        if (selection_row(rows, i) == selection_row(kept, found))
            (*out)[found++] = ids[i];
    return STATUS_OK;
}

static Status update_call(Budget *budget, CallState *state, const Batch *batch, const uint32_t *ids,
                          uint32_t count, Error *err) {
    Selection rows = batch->selection;
    SCOPED(memory_free) uint32_t *kept_ids = NULL;
    if (state->filter) {
        TRY(evaluator_filter(state->filter, batch, batch->selection, &rows, err));
        if (ids)
            TRY(narrow_ids(budget, batch->selection, ids, rows, &kept_ids, err));
        ids = kept_ids;
    }
    SCOPED(batch_release) Batch arguments = {0};
    TRY(projection_run(&state->arguments, batch, rows, &arguments, err));
    if (state->distinct)
        return note_distinct(budget, state->distinct, &arguments, ids, err);
    return accumulator_update(state->accumulator, arguments.columns, rows, ids, count, err);
}

static Status consume(void *context, size_t worker, size_t split, Batch *batch, Error *err) {
    (void)split;
    const Grouping *grouping = context;
    Budget *budget = budget_of(grouping);
    Groups *groups = &grouping->workers[worker];
    if (!groups->calls)
        TRY(groups_init(grouping, groups, err));
    SCOPED(memory_free) uint32_t *ids = NULL;
    if (groups->table) {
        SCOPED(batch_release) Batch keys = {0};
        TRY(projection_run(&groups->keys, batch, batch->selection, &keys, err));
        TRY(insert_batch(budget, groups->table, &keys, &ids, err));
    }
    for (size_t i = 0; i < grouping->calls.count; i++)
        TRY(update_call(budget, &groups->calls[i], batch, ids, group_count(groups), err));
    return STATUS_OK;
}

static Status take_distinct(Budget *budget, const CallState *state, Batch *out, Error *err) {
    size_t columns = state->arguments.count + 1;
    return take_keys(budget, state->distinct, columns, columns, out, err);
}

static Status merge_distinct(Budget *budget, CallState *into, const CallState *from,
                             const uint32_t *group_ids, Error *err) {
    SCOPED(batch_release) Batch keys = {0};
    SCOPED(memory_free) uint32_t *ids = NULL;
    TRY(take_distinct(budget, from, &keys, err));
    uint32_t *groups = keys.columns[0]->values;
    for (uint32_t i = 0; i < keys.row_count; i++)
        groups[i] = group_ids[groups[i]];
    return insert_batch(budget, into->distinct, &keys, &ids, err);
}

static Status merge_groups(const Grouping *grouping, Groups *into, Groups *from, Error *err) {
    Budget *budget = budget_of(grouping);
    SCOPED(batch_release) Batch keys = {0};
    SCOPED(memory_free) uint32_t *ids = NULL;
    TRY(take_keys(budget, from->table, grouping->keys.count, grouping->keys.count, &keys, err));
    TRY(into->table ? insert_batch(budget, into->table, &keys, &ids, err)
                    : MEMORY_ZEROED(budget, ids, 1, err));
    for (size_t i = 0; i < grouping->calls.count; i++) {
        CallState *state = &into->calls[i];
        TRY(state->distinct ? merge_distinct(budget, state, &from->calls[i], ids, err)
                            : accumulator_merge(state->accumulator, from->calls[i].accumulator, ids,
                                                keys.row_count, group_count(into), err));
    }
    groups_release(grouping, from);
    return STATUS_OK;
}

static Status finish_call(Budget *budget, CallState *state, uint32_t count, Vector **out,
                          Error *err) {
    SCOPED(batch_release) Batch distinct = {0};
    if (state->distinct) {
        TRY(take_distinct(budget, state, &distinct, err));
        TRY(accumulator_update(state->accumulator, distinct.columns + 1, distinct.selection,
                               distinct.columns[0]->values, count, err));
    }
    return accumulator_finish(state->accumulator, count, out, err);
}

static Status compute(Grouping *grouping, Error *err) {
    Budget *budget = budget_of(grouping);
    Groups *all = &grouping->workers[0];
    Batch *rows = &grouping->indexed.rows;
    TRY(groups_init(grouping, all, err));
    TRY(operator_drain(grouping->input, consume, grouping, err));
    for (size_t i = 1; i < runtime_threads(grouping->input->runtime); i++)
        if (grouping->workers[i].calls)
            TRY(merge_groups(grouping, all, &grouping->workers[i], err));
    size_t key_count = grouping->keys.count;
    TRY(take_keys(budget, all->table, key_count, key_count + grouping->calls.count, rows, err));
    for (size_t i = 0; i < grouping->calls.count; i++)
        TRY(finish_call(budget, &all->calls[i], rows->row_count, &rows->columns[key_count + i],
                        err));
    return STATUS_OK;
}

static Status grouping_prepare(Indexed *self, Error *err) {
    Grouping *grouping = (Grouping *)self;
    StatusCode status = compute(grouping, err);
    for (size_t i = 0; i < runtime_threads(self->base.runtime); i++)
        groups_release(grouping, &grouping->workers[i]);
    return status;
}

Status exec_aggregate(const ExecContext *context, Operator *input, Layout layout, Exprs keys,
                      AggregateCalls calls, Operator **out, Error *err) {
    Grouping *grouping;
    TRY(indexed_create(context, layout, sizeof *grouping, &grouping, err));
    grouping->indexed.prepare = grouping_prepare;
    grouping->input = input;
    grouping->keys = keys;
    grouping->calls = calls;
    *out = &grouping->indexed.base;
    return ARENA_ARRAY(context->expressions->arena, grouping->workers,
                       runtime_threads(context->runtime), err);
}
