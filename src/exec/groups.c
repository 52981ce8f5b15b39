/* Rows go into a key table, and then each call's accumulator takes them by the ids of their keys.
 */
#include "exec/groups.h"

#include "column/key_sharing.h"

static Budget *budget_of(const Aggregation *aggregation) {
    return aggregation->context.runtime->budget;
}

uint32_t groups_count(const Groups *groups) {
    return groups->table ? key_table_count(groups->table) : 1;
}

Status groups_init(const Aggregation *aggregation, Groups *groups, Error *err) {
    Budget *budget = budget_of(aggregation);
    const Layout *layout = &aggregation->input;
    TRY(MEMORY_ZEROED(budget, groups->calls, aggregation->calls.count, err));
    TRY(projection_init(budget, aggregation->keys, layout, &groups->keys, err));
    if (aggregation->keys.count)
        TRY(key_table_for_expressions(budget, aggregation->keys, &groups->table, err));
    CallState *state = groups->calls;
    FOR_EACH (call, aggregation->calls) {
        TRY(projection_init(budget, call->arguments, layout, &state->arguments, err));
        TRY(accumulator_create(budget, call, &state->accumulator, err));
        if (call->filter)
            TRY(evaluator_create(budget, call->filter, layout, &state->filter, err));
        state++;
    }
    return STATUS_OK;
}

void groups_release(const Aggregation *aggregation, Groups *groups) {
    for (size_t i = 0; groups->calls && i < aggregation->calls.count; i++) {
        CallState *state = &groups->calls[i];
        projection_release(&state->arguments);
        evaluator_destroy(&state->filter);
        accumulator_destroy(&state->accumulator);
    }
    memory_free(&groups->calls);
    projection_release(&groups->keys);
    key_table_destroy(&groups->table);
}

Status key_table_take_batch(Budget *budget, KeyTable *table, size_t key_count, size_t column_count,
                            Batch *out, Error *err) {
    TRY(batch_init(budget, column_count, table ? key_table_count(table) : 1, out, err));
    for (size_t i = 0; i < key_count; i++)
        TRY(key_table_take_column(table, i, &out->columns[i], err));
    return STATUS_OK;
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

/* Rows whose groups have been found. */
typedef struct Found {
    const Batch *batch;
    Vector *const *keys;
    Selection rows;
    const uint32_t *ids; /* NULL without keys */
} Found;

static Status gather_distinct(const Aggregation *aggregation, size_t worker, size_t call,
                              Vector *const *keys, const Batch *arguments, Error *err) {
    Budget *budget = budget_of(aggregation);
    size_t key_count = aggregation->keys.count;
    SCOPED(batch_release) Batch both = {0};
    TRY(batch_init(budget, key_count + arguments->column_count, arguments->row_count, &both, err));
    TRY(batch_select(budget, &both, arguments->selection, err));
    for (size_t i = 0; i < both.column_count; i++)
        both.columns[i] =
            vector_retain(i < key_count ? keys[i] : arguments->columns[i - key_count]);
    return aggregation->gather(aggregation->gatherers[call], worker, 0, &both, err);
}

static Status update_call(const Aggregation *aggregation, Groups *groups, size_t call, Found found,
                          Error *err) {
    CallState *state = &groups->calls[call];
    SCOPED(memory_free) uint32_t *kept_ids = NULL;
    if (state->filter) {
        Selection all = found.rows;
        TRY(evaluator_filter(state->filter, found.batch, all, &found.rows, err));
        if (found.ids)
            TRY(narrow_ids(budget_of(aggregation), all, found.ids, found.rows, &kept_ids, err));
        found.ids = kept_ids;
    }
    if (!found.rows.count)
        return STATUS_OK;
    SCOPED(batch_release) Batch arguments = {0};
    TRY(projection_run(&state->arguments, found.batch, found.rows, &arguments, err));
    if (aggregation->gatherers[call])
        return gather_distinct(aggregation, groups->worker, call, found.keys, &arguments, err);
    return accumulator_update(state->accumulator, arguments.columns, found.rows, found.ids,
                              groups_count(groups), err);
}

static Status update_calls(const Aggregation *aggregation, Groups *groups, Found found,
                           Error *err) {
    for (size_t i = 0; i < aggregation->calls.count && found.rows.count; i++)
        TRY(update_call(aggregation, groups, i, found, err));
    return STATUS_OK;
}

Status groups_add(const Aggregation *aggregation, Groups *groups, Vector *const *keys,
                  const Batch *batch, uint32_t *ids, Error *err) {
    if (groups->table)
        TRY(key_table_insert(groups->table, keys, batch->selection, ids, err));
    return update_calls(aggregation, groups, (Found){batch, keys, batch->selection, ids}, err);
}

Status groups_add_known(const Aggregation *aggregation, Groups *groups, Batch *batch, Error *err) {
    Budget *budget = budget_of(aggregation);
    Selection rows = batch->selection;
    SCOPED(batch_release) Batch keys = {0};
    SCOPED(memory_free) uint32_t *ids = NULL;
    TRY(projection_run(&groups->keys, batch, rows, &keys, err));
    TRY(MEMORY_ARRAY(budget, ids, 3 * (size_t)rows.count, err));
    uint32_t *known = ids + rows.count;
    uint32_t *unknown = known + rows.count;
    uint32_t count = 0;
    key_table_find(groups->table, keys.columns, rows, ids);
    for (uint32_t i = 0; i < rows.count; i++) {
        known[count] = unknown[i - count] = selection_row(rows, i);
        ids[count] = ids[i];
        count += ids[i] != ROW_NONE;
    }
    TRY(update_calls(aggregation, groups, (Found){batch, keys.columns, {known, count}, ids}, err));
    return batch_select(budget, batch, (Selection){unknown, rows.count - count}, err);
}

typedef struct Merge {
    Groups *into, *from;
    const uint32_t *ids; /* what the groups of `from` became */
    uint32_t count;
} Merge;

static Status merge_call(void *context, size_t call, size_t worker, Error *err) {
    (void)worker;
    const Merge *merge = context;
    CallState *from = &merge->from->calls[call];
    TRY(accumulator_merge(merge->into->calls[call].accumulator, from->accumulator, merge->ids,
                          merge->count, groups_count(merge->into), err));
    accumulator_destroy(&from->accumulator);
    return STATUS_OK;
}

Status groups_merge(const Aggregation *aggregation, Groups *into, Groups *from, bool is_last,
                    Error *err) {
    const Runtime *runtime = aggregation->context.runtime;
    SCOPED(batch_release) Batch keys = {0};
    TRY(key_table_take_batch(runtime->budget, from->table, aggregation->keys.count,
                             aggregation->keys.count, &keys, err));
    key_table_destroy(&from->table);
    SCOPED(memory_free) uint32_t *ids = NULL;
    TRY(MEMORY_ZEROED(runtime->budget, ids, keys.row_count, err));
    if (into->table)
        TRY(key_table_merge(runtime, into->table, &keys, is_last && !aggregation->is_full, ids,
                            err));
    return runtime_run(runtime, aggregation->calls.count, merge_call,
                       &(Merge){into, from, ids, keys.row_count}, err);
}

Status groups_finish(const Aggregation *aggregation, Groups *groups, Batch *out, Error *err) {
    size_t key_count = aggregation->keys.count;
    TRY(key_table_take_batch(budget_of(aggregation), groups->table, key_count,
                             aggregation->output.count, out, err));
    for (size_t i = 0; i < aggregation->calls.count; i++)
        TRY(accumulator_finish(groups->calls[i].accumulator, out->row_count,
                               &out->columns[key_count + i], err));
    return STATUS_OK;
}
