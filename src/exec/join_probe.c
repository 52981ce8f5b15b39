/* Probing a join's table: the held rows that may pair with each row of a batch are listed, and then
 * tested against the rest of the condition. */
#include "exec/join_internal.h"
#include "exec/projection.h"

struct Prober {
    const JoinTable *table;
    bool follows_chains, stops_at_match;
    Projection keys, bounds;
    Evaluator *residual;

    const Batch *batch;
    /* The probing rows that have a key, and those keys. */
    uint32_t *rows, *keys_found;
    RangeWords *words; /* of the same rows, if the table has ranges */
    size_t rows_capacity, keys_found_capacity, words_capacity;
    uint32_t count, position;
    uint32_t next_held; /* in the chain of the row at `position`; ROW_NONE before its first */
    uint32_t range_end; /* with ranges, this and `next_held` count their entries */
    uint32_t stride;    /* how many pairs to test at once */

    uint32_t probe_rows[BATCH_ROWS], held_rows[BATCH_ROWS];
};

Status prober_create(const JoinTable *table, bool any_pair, Prober **out, Error *err) {
    Budget *budget = table->context.runtime->budget;
    SCOPED(prober_destroy) Prober *prober = NULL;
    TRY(MEMORY_NEW(budget, prober, err));
    prober->table = table;
    prober->stride = BATCH_ROWS;
    prober->stops_at_match = any_pair && !table->tracks_matches;
    prober->follows_chains = table->index.next_rows && !marks_only_first(table) &&
                             (!prober->stops_at_match || table->residual);
    TRY(projection_init(budget, table->probe_keys, &table->probe_layout, &prober->keys, err));
    if (table->ranges.entries)
        TRY(projection_init(budget, table->bounds.probe, &table->probe_layout, &prober->bounds,
                            err));
    if (table->residual)
        TRY(evaluator_create(budget, table->residual, &table->pair_layout, &prober->residual, err));
    *out = TAKE(prober);
    return STATUS_OK;
}

void prober_destroy(Prober **prober) {
    if (!*prober)
        return;
    projection_release(&(*prober)->keys);
    projection_release(&(*prober)->bounds);
    evaluator_destroy(&(*prober)->residual);
    memory_free(&(*prober)->words);
    memory_free(&(*prober)->rows);
    memory_free(&(*prober)->keys_found);
    memory_free(prober);
}

static Status find_words(Prober *prober, Error *err) {
    Budget *budget = prober->table->context.runtime->budget;
    Selection rows = {prober->rows, prober->count};
    SCOPED(batch_release) Batch values = {0};
    TRY(projection_run(&prober->bounds, prober->batch, rows, &values, err));
    TRY(MEMORY_RESERVE(budget, prober->words, prober->words_capacity, rows.count, err));
    return range_words(budget, &prober->table->bounds, &values, rows, prober->words,
                       (RangeWords){0, 0}, err);
}

Status prober_start(Prober *prober, const Batch *batch, Error *err) {
    const JoinTable *table = prober->table;
    Budget *budget = table->context.runtime->budget;
    Selection rows = batch->selection;
    prober->batch = batch;
    prober->count = prober->position = 0;
    prober->next_held = ROW_NONE;
    if (join_table_key_count(table) == 0)
        return STATUS_OK;
    SCOPED(batch_release) Batch keys = {0};
    TRY(projection_run(&prober->keys, batch, rows, &keys, err));
    TRY(MEMORY_RESERVE(budget, prober->rows, prober->rows_capacity, rows.count, err));
    TRY(MEMORY_RESERVE(budget, prober->keys_found, prober->keys_found_capacity, rows.count, err));
    TRY(join_index_find(&table->index, &keys, prober->rows, prober->keys_found, &prober->count,
                        err));
    return table->ranges.entries && prober->count ? find_words(prober, err) : STATUS_OK;
}

/* Follows a link of a chain. Where only the held rows' marks matter, the marked ones are unlinked
 * as they are met; threads may race at that, since every link that they write skips only marked
 * rows. */
static ALWAYS_INLINE uint32_t follow_link(const JoinTable *table, uint32_t *link) {
    uint32_t first = __atomic_load_n(link, __ATOMIC_RELAXED), row = first;
    if (!table->only_tracks)
        return row;
    while (row != ROW_NONE && atomic_load_explicit(&table->matched[row], memory_order_relaxed))
        row = __atomic_load_n(&table->index.next_rows[row], __ATOMIC_RELAXED);
    if (row != first)
        __atomic_store_n(link, row, __ATOMIC_RELAXED);
    return row;
}

static uint32_t next_in_ranges(Prober *prober, uint32_t most) {
    const JoinRanges *ranges = &prober->table->ranges;
    uint32_t count = 0, position = prober->position, at = prober->next_held,
             end = prober->range_end;
    while (count < most && position < prober->count) {
        RangeWords probe = prober->words[position];
        if (at == ROW_NONE)
            join_ranges_find(ranges, prober->keys_found[position], probe, &at, &end);
        for (; at < end && count < most; at++) {
            prober->probe_rows[count] = prober->rows[position];
            prober->held_rows[count] = ranges->entries[at].row;
            count += ranges->entries[at].words.second <= probe.second;
        }
        at = at < end ? at : ROW_NONE;
        position += at == ROW_NONE;
    }
    prober->position = position;
    prober->next_held = at;
    prober->range_end = end;
    return count;
}

static uint32_t next_candidates(Prober *prober) {
    const JoinTable *table = prober->table;
    uint32_t most = MIN(table->context.runtime->batch_rows, prober->stride);
    uint32_t position = prober->position;
    uint32_t count = 0;
    if (table->ranges.entries)
        return next_in_ranges(prober, most);
    if (!prober->follows_chains) {
        count = MIN(most, prober->count - position);
        memcpy(prober->probe_rows, prober->rows + position, count * sizeof *prober->rows);
        const uint32_t *keys = prober->keys_found + position, *first = table->index.first_rows;
        for (uint32_t i = 0; i < count; i++)
            prober->held_rows[i] = table->index.next_rows ? first[keys[i]] : keys[i];
        prober->position += count;
        return count;
    }
    uint32_t held = prober->next_held;
    while (count < most && position < prober->count) {
        if (held == ROW_NONE)
            held = follow_link(table, &table->index.first_rows[prober->keys_found[position]]);
        if (held != ROW_NONE) {
            prober->probe_rows[count] = prober->rows[position];
            prober->held_rows[count++] = held;
            held = follow_link(table, &table->index.next_rows[held]);
        }
        position += held == ROW_NONE;
    }
    prober->position = position;
    prober->next_held = held;
    return count;
}

/* Leaves the chain of a row that has its match, and tests fewer pairs at once while that happens.
 */
static void stop_if_matched(Prober *prober, uint32_t count) {
    enum { LEAST_STRIDE = 32 };
    bool stops = count && prober->next_held != ROW_NONE &&
                 prober->rows[prober->position] == prober->probe_rows[count - 1];
    prober->stride = stops ? MAX(prober->stride / 2, (uint32_t)LEAST_STRIDE)
                           : MIN(prober->stride * 2, (uint32_t)BATCH_ROWS);
    if (stops) {
        prober->position++;
        prober->next_held = ROW_NONE;
    }
}

static Status apply_residual(Prober *prober, uint32_t *count, Error *err) {
    const JoinTable *table = prober->table;
    Budget *budget = table->context.runtime->budget;
    size_t probe_columns = table->probe_layout.count;
    SCOPED(batch_release) Batch pairs = {0};
    TRY(batch_init(budget, table->pair_layout.count, *count, &pairs, err));
    for (size_t i = 0; i < probe_columns; i++)
        if (table->residual_reads[i])
            TRY(vector_take(budget, prober->batch->columns[i],
                            (Selection){prober->probe_rows, *count}, &pairs.columns[i], err));
    TRY(row_store_fetch(table->rows, (Selection){prober->held_rows, *count},
                        table->residual_reads + probe_columns, pairs.columns + probe_columns, err));
    Selection kept;
    TRY(evaluator_filter(prober->residual, &pairs, pairs.selection, &kept, err));
    for (uint32_t i = 0; i < kept.count; i++) {
        prober->probe_rows[i] = prober->probe_rows[selection_row(kept, i)];
        prober->held_rows[i] = prober->held_rows[selection_row(kept, i)];
    }
    *count = kept.count;
    return STATUS_OK;
}

Status prober_next(Prober *prober, Pairs *out, Error *err) {
    const JoinTable *table = prober->table;
    uint32_t count = 0;
    while (count == 0 && prober->position < prober->count) {
        TRY(runtime_check(table->context.runtime, err));
        count = next_candidates(prober);
        if (prober->residual && count)
            TRY(apply_residual(prober, &count, err));
        if (prober->stops_at_match)
            stop_if_matched(prober, count);
    }
    /* Writing a mark that is already there would take its cache line from the other threads. */
    for (uint32_t i = 0; table->matched && i < count; i++)
        if (!atomic_load_explicit(&table->matched[prober->held_rows[i]], memory_order_relaxed))
            atomic_store_explicit(&table->matched[prober->held_rows[i]], true,
                                  memory_order_relaxed);
    *out = (Pairs){prober->probe_rows, prober->held_rows, count};
    return STATUS_OK;
}
