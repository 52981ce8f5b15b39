/* Many narrow rows enter heats whole, as they come. Other rows are stored, only their keys and
 * numbers compete, and the leaders are then selected where they lie.
 *
 * When memory runs short, the leaders so far are spilled by key, and each part is done in turn. */
#include "exec/first_rows.h"

#include "exec/first_rows_heats.h"
#include "exec/indexed.h"
#include "exec/order.h"
#include "exec/partitions.h"
#include "exec/projection.h"
#include "exec/row_buffer.h"
#include "exec/sequence.h"

enum { LEAST_HEATS_BATCHES = 32, HEATS_THREAD_BYTES = 64 << 20, MOST_DEALT_PAYLOAD_BYTES = 32 };
enum { SPLIT_CHUNKS = 32, MOST_SEARCHED_COLUMNS = 32 };

typedef struct FirstRows {
    Sequence sequence;
    ExecContext context;
    Operator *input;
    Exprs partition;
    SortKeys order;

    Rules rules;
    Exprs entered;         /* the rules' columns, but for the last, which breaks ties */
    size_t *input_columns; /* where each stands among those, if rows enter whole; else NULL */
    bool can_have_heats;
    Partitions *spilled;
} FirstRows;

/* The columns that compete, but for the last, which the caller sets. */
static Status make_entries(const FirstRows *first, Projection *projection, const Batch *rows,
                           Batch *out, Error *err) {
    Budget *budget = first->context.runtime->budget;
    SCOPED(batch_release) Batch values = {0};
    if (!projection->budget)
        TRY(projection_init(budget, first->entered, &first->input->layout, projection, err));
    TRY(projection_run(projection, rows, rows->selection, &values, err));
    TRY(batch_init(budget, values.column_count + 1, rows->row_count, out, err));
    for (size_t i = 0; i < values.column_count; i++)
        out->columns[i] = TAKE(values.columns[i]);
    return rows->selection.rows ? batch_select(budget, out, rows->selection, err) : STATUS_OK;
}

/* ---- Rows that enter whole ---- */

typedef struct Dealt {
    Indexed indexed; /* a batch for each shard */
    const FirstRows *first;
    Heats *heats;
    Projection *projections; /* by worker */
    Pressure pressure;
    atomic_bool has_spilled;
} Dealt;

static void dealt_release(void *object) {
    Dealt *dealt = object;
    for (size_t i = 0; i < runtime_threads(dealt->indexed.base.runtime); i++)
        projection_release(&dealt->projections[i]);
    heats_destroy(&dealt->heats);
}

/* Row for row, and without a selection. */
static Status input_of_entries(const FirstRows *first, const Batch *entries, Batch *out,
                               Error *err) {
    TRY(batch_init(first->context.runtime->budget, first->input->layout.count, entries->row_count,
                   out, err));
    for (size_t i = 0; i < out->column_count; i++)
        out->columns[i] = vector_retain(entries->columns[first->input_columns[i]]);
    return STATUS_OK;
}

static Status spill_entries(void *state, size_t worker, size_t split, Batch *entries, Error *err) {
    (void)split;
    const FirstRows *first = ((Dealt *)state)->first;
    SCOPED(batch_release) Batch rows = {0};
    TRY(input_of_entries(first, entries, &rows, err));
    return partitions_append(first->spilled, worker, &rows, entries->selection, err);
}

static Status spill_hand(void *context, size_t hand, size_t worker, Error *err) {
    (void)worker;
    Dealt *dealt = context;
    dealt->has_spilled = true;
    return heats_give_up(dealt->heats, hand, spill_entries, dealt, err);
}

/* A worker's rows are in order, so ties only need their split. */
static Status enter_whole(void *state, size_t worker, size_t split, Batch *rows, Error *err) {
    Dealt *dealt = state;
    Budget *budget = dealt->indexed.base.runtime->budget;
    SCOPED(batch_release) Batch entries = {0};
    TRY(make_entries(dealt->first, &dealt->projections[worker], rows, &entries, err));
    TRY(vector_constant(budget, type_simple(TYPE_INT), value_integer((int32_t)split),
                        rows->row_count, &entries.columns[entries.column_count - 1], err));
    TRY(heats_add(dealt->heats, worker, &entries, err));
    size_t held_bytes = pressure_held_bytes(&dealt->pressure, budget);
    return pressure_is_high(&dealt->pressure, budget, held_bytes) &&
                   heats_has_deck(dealt->heats, worker)
               ? spill_hand(dealt, worker, worker, err)
               : STATUS_OK;
}

static Status fetch_shard(const Indexed *self, uint64_t shard, uint32_t count, Batch *out,
                          Error *err) {
    (void)count;
    const Dealt *dealt = (const Dealt *)self;
    const FirstRows *first = dealt->first;
    SCOPED(contest_release) Contest contest = {0};
    SCOPED(row_buffer_release) RowBuffer leaders = {0};
    TRY(heats_decide(dealt->heats, shard, &contest, err));
    TRY(row_buffer_init(contest.budget, &first->input->layout, &leaders, err));
    for (size_t i = 0; i < contest.chunk_count; i++) {
        SCOPED(batch_release) Batch rows = {0};
        TRY(input_of_entries(first, &contest.chunks[i], &rows, err));
        TRY(row_buffer_append(&leaders, rows.columns, contest.chunks[i].selection, err));
    }
    return leaders.row_count ? row_buffer_finish(&leaders, out, err) : STATUS_OK;
}

/* Leaves `*out` NULL if the rows were spilled. */
static Status decide_whole(FirstRows *first, const ExecContext *context, Operator **out,
                           Error *err) {
    const Runtime *runtime = context->runtime;
    Arena *arena = context->expressions->arena;
    Dealt *dealt;
    TRY(indexed_create(context, first->input->layout, sizeof *dealt, &dealt, err));
    TRY(ARENA_ARRAY(arena, dealt->projections, runtime_threads(runtime), err));
    TRY(arena_defer(arena, dealt_release, dealt, err));
    dealt->first = first;
    dealt->indexed.fetch = fetch_shard;
    dealt->indexed.row_count = KEY_SHARDS;
    dealt->indexed.batches_per_split = 1;
    TRY(heats_create(runtime, &first->rules, &dealt->heats, err));
    TRY(operator_drain(first->input, enter_whole, dealt, err));
    if (dealt->has_spilled)
        return runtime_run(runtime, runtime_threads(runtime), spill_hand, dealt, err);
    *out = &dealt->indexed.base;
    return heats_close(dealt->heats, err);
}

/* ---- Stored rows ---- */

typedef struct Stored {
    Indexed indexed; /* the first `row_count` of `chosen` */
    const FirstRows *first;
    const RowStore *store;
    Heats *heats;
    bool *leads;   /* by row */
    Batch *chosen; /* by chunk, and zeroed if no row leads, until they are moved to the front */
    size_t chunk_count;
} Stored;

static void stored_release(void *object) {
    Stored *stored = object;
    for (size_t i = 0; stored->chosen && i < stored->chunk_count; i++)
        batch_release(&stored->chosen[i]);
    memory_free(&stored->chosen);
    memory_free(&stored->leads);
    heats_destroy(&stored->heats);
}

static Status numbered_entries(const Stored *stored, size_t index, Batch *out, Error *err) {
    uint32_t first_row;
    const Batch *chunk = row_store_chunk(stored->store, index, &first_row);
    SCOPED(projection_release) Projection projection = {0};
    TRY(runtime_check(stored->first->context.runtime, err));
    TRY(make_entries(stored->first, &projection, chunk, out, err));
    Vector **numbers = &out->columns[out->column_count - 1];
    TRY(vector_create_unset(projection.budget, type_simple(TYPE_INT), out->row_count, numbers,
                            err));
    uint32_t *values = (*numbers)->values;
    for (uint32_t row = 0, count = out->row_count; row < count; row++)
        values[row] = first_row + row;
    return STATUS_OK;
}

static void mark_leaders(const Stored *stored, const Contest *contest) {
    for (size_t i = 0; i < contest->chunk_count; i++) {
        const Batch *entries = &contest->chunks[i];
        const uint32_t *numbers = entries->columns[entries->column_count - 1]->values;
        FOR_EACH_ROW (row, entries->selection)
            stored->leads[numbers[row]] = true;
    }
}

static Status hold_one_contest(const Stored *stored, Error *err) {
    SCOPED(contest_release)
    Contest contest = {.budget = stored->first->context.runtime->budget,
                       .rules = &stored->first->rules};
    for (size_t i = 0; i < stored->chunk_count; i++) {
        SCOPED(batch_release) Batch entries = {0};
        TRY(numbered_entries(stored, i, &entries, err));
        TRY(contest_enter(&contest, &entries, err));
    }
    TRY(contest_decide(&contest, err));
    mark_leaders(stored, &contest);
    return STATUS_OK;
}

static Status enter_chunk(void *context, size_t index, size_t worker, Error *err) {
    const Stored *stored = context;
    SCOPED(batch_release) Batch entries = {0};
    TRY(numbered_entries(stored, index, &entries, err));
    return heats_add(stored->heats, worker, &entries, err);
}

static Status hold_heat(void *context, size_t shard, size_t worker, Error *err) {
    (void)worker;
    const Stored *stored = context;
    SCOPED(contest_release) Contest contest = {0};
    TRY(heats_decide(stored->heats, shard, &contest, err));
    mark_leaders(stored, &contest);
    return STATUS_OK;
}

static Status hold_heats(Stored *stored, Error *err) {
    const Runtime *runtime = stored->first->context.runtime;
    TRY(heats_create(runtime, &stored->first->rules, &stored->heats, err));
    TRY(runtime_run(runtime, stored->chunk_count, enter_chunk, stored, err));
    TRY(heats_close(stored->heats, err));
    TRY(runtime_run(runtime, KEY_SHARDS, hold_heat, stored, err));
    heats_destroy(&stored->heats);
    return STATUS_OK;
}

static Status select_leaders(void *context, size_t index, size_t worker, Error *err) {
    (void)worker;
    const Stored *stored = context;
    Budget *budget = stored->first->context.runtime->budget;
    uint32_t first_row, count = 0;
    const Batch *chunk = row_store_chunk(stored->store, index, &first_row);
    const bool *leads = stored->leads + first_row;
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(MEMORY_ARRAY(budget, rows, chunk->row_count, err));
    for (uint32_t row = 0, total = chunk->row_count; row < total; row++) {
        rows[count] = row;
        count += leads[row];
    }
    if (!count)
        return STATUS_OK;
    Batch *out = &stored->chosen[index];
    TRY(batch_share(budget, chunk, out, err));
    return count < chunk->row_count ? batch_select(budget, out, (Selection){rows, count}, err)
                                    : STATUS_OK;
}

/* What it chooses outlives the store. */
static Status choose(const FirstRows *first, const RowStore *store, bool may_have_heats,
                     Stored *stored, Error *err) {
    const Runtime *runtime = first->context.runtime;
    stored->first = first;
    stored->store = store;
    stored->chunk_count = row_store_chunk_count(store);
    TRY(MEMORY_ZEROED(runtime->budget, stored->leads, row_store_count(store), err));
    TRY(MEMORY_ZEROED(runtime->budget, stored->chosen, stored->chunk_count, err));
    bool are_many = row_store_count(store) / runtime->batch_rows >= LEAST_HEATS_BATCHES;
    TRY(may_have_heats && are_many ? hold_heats(stored, err) : hold_one_contest(stored, err));
    TRY(runtime_run(runtime, stored->chunk_count, select_leaders, stored, err));
    for (size_t i = 0; i < stored->chunk_count; i++) {
        Batch leaders = batch_move(&stored->chosen[i]);
        if (leaders.selection.count)
            stored->chosen[stored->indexed.row_count++] = leaders;
    }
    return STATUS_OK;
}

static Status spill_leaders(void *state, size_t worker, const RowStore *rows, Error *err) {
    const FirstRows *first = state;
    SCOPED(stored_release) Stored stored = {0};
    TRY(choose(first, rows, false, &stored, err));
    for (size_t i = 0; i < stored.indexed.row_count; i++)
        TRY(partitions_append(first->spilled, worker, &stored.chosen[i], stored.chosen[i].selection,
                              err));
    return STATUS_OK;
}

static Status fetch_chosen(const Indexed *self, uint64_t index, uint32_t count, Batch *out,
                           Error *err) {
    (void)count, (void)err;
    *out = batch_move(&((const Stored *)self)->chosen[index]);
    return STATUS_OK;
}

/* Leaves `*out` NULL if the rows were spilled. */
static Status decide_stored(FirstRows *first, const ExecContext *context, Operator **out,
                            Error *err) {
    bool can_spill = first->context.depth < MOST_PARTITION_DEPTH;
    SCOPED(row_store_destroy) RowStore *store = NULL;
    TRY(row_store_fill(first->input, can_spill ? spill_leaders : NULL, first, &store, err));
    if (!store)
        return STATUS_OK;
    Stored *stored;
    TRY(indexed_create(context, first->input->layout, sizeof *stored, &stored, err));
    TRY(arena_defer(context->expressions->arena, stored_release, stored, err));
    stored->indexed.fetch = fetch_chosen;
    stored->indexed.batches_per_split = SPLIT_CHUNKS;
    *out = &stored->indexed.base;
    return choose(first, store, first->can_have_heats, stored, err);
}

/* ---- The steps ---- */

static Status decide(FirstRows *first, const ExecContext *context, Operator **out, Error *err) {
    TRY(partitions_create(&first->context, first->input->layout, first->partition, &first->spilled,
                          err));
    TRY(first->input_columns ? decide_whole(first, context, out, err)
                             : decide_stored(first, context, out, err));
    if (!*out)
        return partitions_finish(first->spilled, err);
    partitions_destroy(&first->spilled);
    return STATUS_OK;
}

static Status advance(Sequence *self, size_t step, const ExecContext *context, Operator **next,
                      Error *err) {
    FirstRows *first = (FirstRows *)self;
    if (step == 0)
        TRY(decide(first, context, next, err));
    if (!first->spilled || step == PARTITION_COUNT)
        return STATUS_OK;
    Operator *part;
    TRY(partitions_reader(context, first->spilled, step, &part, err));
    return exec_first_rows(context, part, first->partition, first->order, 0, next, err);
}

static void release(Sequence *self) {
    partitions_destroy(&((FirstRows *)self)->spilled);
}

/* Where `expr` stands among the columns that enter, to which it is added unless it repeats one. */
static Status place_column(FirstRows *first, Expr *expr, size_t *out, Error *err) {
    size_t searched =
        expr->kind == EXPR_COLUMN ? MIN(first->entered.count, (size_t)MOST_SEARCHED_COLUMNS) : 0;
    for (*out = 0; *out < searched; ++*out)
        if (expr_equals(first->entered.items[*out], expr))
            return STATUS_OK;
    *out = first->entered.count;
    return LIST_PUSH(first->context.expressions->arena, first->entered, expr, err);
}

/* Adds the input's columns to those that enter, if they are few and none is nested. */
static Status plan_whole_rows(FirstRows *first, Error *err) {
    Arena *arena = first->context.expressions->arena;
    size_t key_count = first->entered.count, payload_bytes = 0, *places;
    Exprs columns = {0};
    TRY(layout_expressions(first->context.expressions, first->input->layout, &columns, err));
    TRY(ARENA_ARRAY(arena, places, columns.count + 1, err));
    for (size_t i = 0; i < columns.count; i++) {
        TRY(place_column(first, columns.items[i], &places[i], err));
        payload_bytes += places[i] < key_count ? 0 : type_width(columns.items[i]->type);
        if (type_is_nested(columns.items[i]->type) || payload_bytes > MOST_DEALT_PAYLOAD_BYTES) {
            first->entered.count = key_count;
            return STATUS_OK;
        }
    }
    first->input_columns = places;
    return STATUS_OK;
}

static Status make_rules(FirstRows *first, double expected_rows, Error *err) {
    const Runtime *runtime = first->context.runtime;
    Arena *arena = first->context.expressions->arena;
    Rules *rules = &first->rules;
    rules->partition_count = first->partition.count;
    FOR_EACH (key, first->partition)
        TRY(LIST_PUSH(arena, first->entered, *key, err));
    TRY(ARENA_ARRAY(arena, rules->order_columns, first->order.count + 1, err));
    FOR_EACH (key, first->order) {
        TRY(place_column(first, key->expr, &rules->order_columns[rules->order.count], err));
        TRY(LIST_PUSH(arena, rules->order, *key, err));
    }
    first->can_have_heats =
        budget_limit_bytes(runtime->budget) / runtime_threads(runtime) >= HEATS_THREAD_BYTES;
    FOR_EACH (key, first->entered)
        first->can_have_heats &= !type_is_nested((*key)->type);
    if (first->can_have_heats && expected_rows / runtime->batch_rows >= LEAST_HEATS_BATCHES)
        TRY(plan_whole_rows(first, err));
    rules->order_columns[rules->order.count] = first->entered.count;
    TRY(LIST_PUSH(arena, rules->order, ((SortKey){.descending = false}), err));
    TRY(layout_append_types(arena, &rules->layout, first->entered, err));
    return LIST_PUSH(arena, rules->layout, ((LayoutColumn){0, type_simple(TYPE_INT)}), err);
}

Status exec_first_rows(const ExecContext *context, Operator *input, Exprs partition, SortKeys order,
                       double expected_rows, Operator **out, Error *err) {
    FirstRows *first;
    TRY(sequence_create(context, input->layout, sizeof *first, &first, err));
    first->sequence.advance = advance;
    first->sequence.release = release;
    first->context = *context;
    first->input = input;
    first->partition = partition;
    first->order = order;
    *out = &first->sequence.base;
    return make_rules(first, expected_rows, err);
}
