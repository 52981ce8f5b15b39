/* Entries are sorted by the first bound, so those within it end at some place. The running minimum
 * of the second bound falls, so those within that start at some place. Both are binary searches. */
#include "exec/join_ranges.h"

#include <stdlib.h>

#include "exec/order_words.h"
#include "exec/projection.h"

enum { LEAST_MEAN_CHAIN = 6 };

/* It will be computed for rows that the condition may never reach. */
static bool is_safe_side(const Expr *expr, const Layout *layout) {
    return expr->deterministic && !expr->can_fail && !type_is_nested(expr->type) &&
           expr_reads_only(expr, layout) && !expr_reads_only(expr, &(Layout){0});
}

static Status add_bound(Arena *arena, RangeBounds *bounds, Expr *held, Expr *probe, bool descending,
                        Error *err) {
    bounds->order[bounds->held.count] = (SortKey){.descending = descending};
    TRY(LIST_PUSH(arena, bounds->held, held, err));
    return LIST_PUSH(arena, bounds->probe, probe, err);
}

Status range_bounds_find(Arena *arena, Exprs terms, const Layout *probe, const Layout *held,
                         RangeBounds *out, Error *err) {
    FOR_EACH (term, terms) {
        if ((*term)->kind != EXPR_COMPARE || expr_is_equality(*term) ||
            (*term)->comparison == COMPARE_NOT_EQUAL)
            continue;
        Expr **sides = (*term)->arguments.items;
        bool is_less =
            (*term)->comparison == COMPARE_LESS || (*term)->comparison == COMPARE_LESS_EQUAL;
        for (size_t own = 0; own < 2 && out->held.count < RANGE_BOUNDS; own++)
            if (is_safe_side(sides[own], held) && is_safe_side(sides[!own], probe) &&
                type_equals(sides[0]->type, sides[1]->type))
                TRY(add_bound(arena, out, sides[own], sides[!own], is_less == own, err));
    }
    if (out->held.count != 1)
        return STATUS_OK;
    return add_bound(arena, out, out->held.items[0], out->probe.items[0], out->order[0].descending,
                     err);
}

Status range_words(Budget *budget, const RangeBounds *bounds, const Batch *values, Selection rows,
                   RangeWords *words, RangeWords unmatched, Error *err) {
    SCOPED(memory_free) uint64_t *both = NULL;
    TRY(MEMORY_ARRAY(budget, both, (size_t)RANGE_BOUNDS * rows.count, err));
    for (size_t i = 0; i < RANGE_BOUNDS; i++)
        order_first_words(&bounds->order[i], values->columns[i], rows, both + i * rows.count);
    FOR_EACH_ROW (row, rows)
        words[row_position] =
            vector_is_null(values->columns[0], row) || vector_is_null(values->columns[1], row)
                ? unmatched
                : (RangeWords){both[row_position], both[rows.count + row_position]};
    return STATUS_OK;
}

static Status held_words(const Runtime *runtime, const RangeBounds *bounds, const RowStore *rows,
                         const Layout *layout, RangeWords *words, Error *err) {
    SCOPED(projection_release) Projection projection = {0};
    TRY(projection_init(runtime->budget, bounds->held, layout, &projection, err));
    for (size_t i = 0; i < row_store_chunk_count(rows); i++) {
        SCOPED(batch_release) Batch values = {0};
        uint32_t first_row;
        const Batch *chunk = row_store_chunk(rows, i, &first_row);
        TRY(projection_run(&projection, chunk, chunk->selection, &values, err));
        TRY(range_words(runtime->budget, bounds, &values, chunk->selection, words + first_row,
                        (RangeWords){UINT64_MAX, UINT64_MAX}, err));
    }
    return STATUS_OK;
}

static int compare_entries(const void *left, const void *right) {
    const RangeEntry *a = left, *b = right;
    if (a->words.first != b->words.first)
        return a->words.first < b->words.first ? -1 : 1;
    return a->row < b->row ? -1 : 1;
}

Status join_ranges_build(const Runtime *runtime, const RangeBounds *bounds, const RowStore *rows,
                         const Layout *layout, const JoinIndex *index, JoinRanges *out,
                         Error *err) {
    uint32_t row_count = row_store_count(rows), count = 0;
    if (!bounds->held.count || !index->next_rows || row_count / LEAST_MEAN_CHAIN < index->key_count)
        return STATUS_OK;
    SCOPED(memory_free) RangeWords *words = NULL;
    TRY(MEMORY_ARRAY(runtime->budget, words, row_count, err));
    TRY(held_words(runtime, bounds, rows, layout, words, err));
    TRY(MEMORY_ARRAY(runtime->budget, out->entries, row_count, err));
    TRY(MEMORY_ZEROED(runtime->budget, out->starts, (size_t)index->key_count + 1, err));
    for (uint32_t key = 0; key < index->key_count; out->starts[++key] = count) {
        uint32_t start = count;
        uint64_t least = UINT64_MAX;
        TRY(runtime_check(runtime, err));
        for (uint32_t row = index->first_rows[key]; row != ROW_NONE; row = index->next_rows[row])
            out->entries[count++] = (RangeEntry){words[row], .row = row};
        qsort(out->entries + start, count - start, sizeof *out->entries, compare_entries);
        for (RangeEntry *entry = out->entries + start; entry < out->entries + count; entry++)
            entry->least_second = least = MIN(least, entry->words.second);
    }
    return STATUS_OK;
}

void join_ranges_release(JoinRanges *ranges) {
    memory_free(&ranges->entries);
    memory_free(&ranges->starts);
}

void join_ranges_find(const JoinRanges *ranges, uint32_t key, RangeWords probe, uint32_t *start,
                      uint32_t *end) {
    const RangeEntry *entries = ranges->entries;
    uint32_t low = ranges->starts[key], high = low, count = ranges->starts[key + 1] - low;
    for (uint32_t half; (half = count / 2); count -= half) {
        low += entries[low + half].least_second > probe.second ? half : 0;
        high += entries[high + half].words.first <= probe.first ? half : 0;
    }
    *start = low + (count && entries[low].least_second > probe.second);
    *end = high + (count && entries[high].words.first <= probe.first);
}
