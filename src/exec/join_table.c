/* An index numbers the held side's distinct keys, and the rows of each key form a chain. With no
 * equality to hash there is one key and one chain, which makes a nested loop. Inequalities narrow a
 * long chain. */
#include "exec/join_internal.h"

#include "exec/indexed.h"
#include "exec/projection.h"
#include "expr/value_set.h"

void join_table_release(void *object) {
    JoinTable *table = object;
    partitions_destroy(&table->spilled);
    join_index_release(&table->index);
    join_ranges_release(&table->ranges);
    row_store_destroy(&table->rows);
    memory_free(&table->matched);
}

static bool is_side(const Expr *expr, const Layout *layout) {
    const Layout none = {0};
    return expr_reads_only(expr, layout) && !expr_reads_only(expr, &none);
}

static Status add_term(JoinTable *table, Expr *term, Exprs *residual, Error *err) {
    Arena *arena = table->context.expressions->arena;
    for (size_t side = 0; expr_is_equality(term) && side < 2; side++) {
        Expr *probe = term->arguments.items[side];
        Expr *held = term->arguments.items[1 - side];
        if (!is_side(probe, &table->probe_layout) || !is_side(held, &table->held->layout))
            continue;
        TRY(LIST_PUSH(arena, table->probe_keys, probe, err));
        TRY(LIST_PUSH(arena, table->held_keys, held, err));
        return LIST_PUSH(arena, table->null_safe, term->comparison != COMPARE_EQUAL, err);
    }
    return LIST_PUSH(arena, *residual, term, err);
}

Status join_table_create(const ExecContext *context, Layout probe_layout, Operator *held,
                         Expr *condition, bool tracks_matches, JoinTable **out, Error *err) {
    Arena *arena = context->expressions->arena;
    JoinTable *table;
    TRY(ARENA_NEW(arena, table, err));
    *table = (JoinTable){.context = *context,
                         .held = held,
                         .condition = condition,
                         .probe_layout = probe_layout,
                         .tracks_matches = tracks_matches};
    TRY(arena_defer(arena, join_table_release, table, err));
    TRY(layout_concatenate(arena, probe_layout, held->layout, &table->pair_layout, err));
    Exprs terms = {0};
    Exprs residual = {0};
    TRY(expr_conjuncts(arena, condition, &terms, err));
    FOR_EACH (term, terms)
        TRY(add_term(table, *term, &residual, err));
    if (residual.count)
        TRY(expr_and(context->expressions, residual, &table->residual, err));
    TRY(range_bounds_find(arena, residual, &probe_layout, &held->layout, &table->bounds, err));
    TRY(ARENA_ARRAY(arena, table->key_sets, table->probe_keys.count, err));
    TRY(ARENA_ARRAY(arena, table->residual_reads, table->pair_layout.count, err));
    TRY(layout_mark_reads(arena, &table->pair_layout, table->residual, table->residual_reads, err));
    *out = table;
    return STATUS_OK;
}

void join_table_only_track(JoinTable *table) {
    table->only_tracks = true;
}

static Status spill_rows(void *state, size_t worker, const RowStore *rows, Error *err) {
    JoinTable *table = state;
    table->spilled_rows += row_store_count(rows);
    return partitions_append_store(table->spilled, worker, rows, err);
}

static Status hold_rows(JoinTable *table, Error *err) {
    bool can_spill = table->held_keys.count && table->context.depth < MOST_PARTITION_DEPTH;
    TRY(partitions_create(&table->context, table->held->layout, table->held_keys, &table->spilled,
                          err));
    TRY(row_store_fill(table->held, can_spill ? spill_rows : NULL, table, &table->rows, err));
    if (!table->rows)
        return partitions_finish(table->spilled, err);
    partitions_destroy(&table->spilled);
    return STATUS_OK;
}

Status join_table_build(JoinTable *table, Error *err) {
    const Runtime *runtime = table->context.runtime;
    TRY(hold_rows(table, err));
    if (table->spilled)
        return STATUS_OK;
    if (table->tracks_matches)
        TRY(MEMORY_ZEROED(runtime->budget, table->matched, row_store_count(table->rows), err));
    TRY(join_index_build(runtime, table->rows, &table->held->layout, table->held_keys,
                         table->null_safe.items, &table->index, err));
    /* There, matched rows leave their chains, which narrows them more. */
    if (table->only_tracks)
        return STATUS_OK;
    return join_ranges_build(runtime, &table->bounds, table->rows, &table->held->layout,
                             &table->index, &table->ranges, err);
}

uint32_t join_table_key_count(const JoinTable *table) {
    return table->index.key_count;
}

Exprs join_table_probe_keys(const JoinTable *table) {
    return table->probe_keys;
}

uint64_t join_table_row_count(const JoinTable *table) {
    return table->spilled ? table->spilled_rows : row_store_count(table->rows);
}

const Partitions *join_table_spilled(const JoinTable *table) {
    return table->spilled;
}

Status join_layout(const JoinTable *table, JoinType type, Layout left, Layout *out, Error *err) {
    return layout_concatenate(
        table->context.expressions->arena, join_gives_side(type, 0) ? left : (Layout){0},
        join_gives_side(type, 1) ? table->held->layout : (Layout){0}, out, err);
}

Expr *join_table_condition(const JoinTable *table) {
    return table->condition;
}

const RowStore *join_table_rows(const JoinTable *table) {
    return table->rows;
}

static Status make_key_set(JoinTable *table, size_t index, Error *err) {
    ValueSet **set = &table->key_sets[index];
    if (*set)
        return STATUS_OK;
    TRY(value_set_create(table->context.expressions->arena, table->probe_keys.items[index]->type,
                         set, err));
    Vector *const *chunks = join_index_chunks(&table->index, index);
    for (size_t i = 0; i < table->index.chunk_count; i++)
        TRY(value_set_add(*set, chunks[i], selection_all(chunks[i]->count), err));
    return value_set_finish(*set, err);
}

Status join_table_key_set(JoinTable *table, const Expr *probe_key, const ValueSet **out,
                          Error *err) {
    size_t index = 0;
    while (table->probe_keys.items[index] != probe_key)
        index++;
    TRY(make_key_set(table, index, err));
    *out = table->key_sets[index];
    return STATUS_OK;
}

static Status key_term(JoinTable *table, size_t index, Expr **out, Error *err) {
    const ExprContext *context = table->context.expressions;
    Expr *key = table->probe_keys.items[index];
    TRY(make_key_set(table, index, err));
    TRY(expr_in_set(context, key, table->key_sets[index], out, err));
    if (!table->null_safe.items[index] || !table->index.has_nulls[index])
        return STATUS_OK;
    Exprs argument = {0};
    Exprs either = {0};
    TRY(LIST_PUSH(context->arena, argument, key, err));
    TRY(LIST_PUSH(context->arena, either, *out, err));
    TRY(expr_call(context, "isnull", argument, out, err));
    TRY(LIST_PUSH(context->arena, either, *out, err));
    return expr_or(context, either, out, err);
}

Status join_table_key_predicate(JoinTable *table, Expr **out, Error *err) {
    const ExprContext *context = table->context.expressions;
    Exprs terms = {0};
    if (table->spilled)
        return expr_and(context, terms, out, err);
    if (join_table_key_count(table) == 0)
        return expr_or(context, terms, out, err);
    for (size_t i = 0; i < table->probe_keys.count; i++) {
        Expr *term;
        if (type_is_nested(table->probe_keys.items[i]->type))
            continue;
        TRY(key_term(table, i, &term, err));
        TRY(LIST_PUSH(context->arena, terms, term, err));
    }
    return expr_and(context, terms, out, err);
}

typedef struct HeldRows {
    Indexed indexed;
    const JoinTable *table;
    bool matched;
    uint32_t *rows;
} HeldRows;

static Status held_rows_prepare(Indexed *self, Error *err) {
    HeldRows *held = (HeldRows *)self;
    const JoinTable *table = held->table;
    uint32_t held_count = row_store_count(table->rows);
    uint32_t count = 0;
    for (uint32_t row = 0; row < held_count; row++) {
        bool matched = table->matched[row];
        if (matched && marks_only_first(table) && table->index.next_rows &&
            table->index.next_rows[row] != ROW_NONE)
            atomic_store_explicit(&table->matched[table->index.next_rows[row]], true,
                                  memory_order_relaxed);
        count += matched == held->matched;
    }
    TRY(MEMORY_ARRAY(self->base.runtime->budget, held->rows, count, err));
    for (uint32_t row = 0; row < held_count; row++)
        if (table->matched[row] == held->matched)
            held->rows[self->row_count++] = row;
    return STATUS_OK;
}

static Status held_rows_fetch(const Indexed *self, uint64_t start, uint32_t count, Batch *out,
                              Error *err) {
    const HeldRows *held = (const HeldRows *)self;
    TRY(batch_init(self->base.runtime->budget, self->base.layout.count, count, out, err));
    return row_store_fetch(held->table->rows, (Selection){held->rows + start, count}, NULL,
                           out->columns, err);
}

Status join_table_held_rows(const JoinTable *table, bool matched, Operator **out, Error *err) {
    HeldRows *held;
    TRY(indexed_create(&table->context, table->held->layout, sizeof *held, &held, err));
    held->indexed.prepare = held_rows_prepare;
    held->indexed.fetch = held_rows_fetch;
    held->table = table;
    held->matched = matched;
    *out = &held->indexed.base;
    return arena_defer(table->context.expressions->arena, memory_free, &held->rows, err);
}
