/* Narrows the held rows that a probing row is tested against, by inequalities between the sides of
 * a join, as in `t.day BETWEEN s.valid_from AND s.valid_to`. */
#pragma once

#include "exec/join_index.h"
#include "exec/operators.h"

enum { RANGE_BOUNDS = 2 };

/* Each bound is `held <= probe` in the order of its key. Without a second, the first stands twice.
 */
typedef struct RangeBounds {
    SortKey order[RANGE_BOUNDS]; /* `expr` is not set */
    Exprs held, probe;           /* empty if there is no bound */
} RangeBounds;

/* Picks them from the terms of a condition, all of which must still be tested. */
Status range_bounds_find(Arena *arena, Exprs terms, const Layout *probe, const Layout *held,
                         RangeBounds *out, Error *err);

/* The bounds of a row, as words that never contradict their order. */
typedef struct RangeWords {
    uint64_t first, second;
} RangeWords;

typedef struct RangeEntry {
    RangeWords words;
    uint64_t least_second; /* of its key's entries up to this one */
    uint32_t row;
} RangeEntry;

/* The held rows of each key, sorted by their first word. Zeroed, it is not in use. */
typedef struct JoinRanges {
    RangeEntry *entries;
    uint32_t *starts; /* by key, and then the end */
} JoinRanges;

/* Leaves `*out` zeroed where the keys' chains are too short to gain. The caller releases it even
 * after a failure. */
Status join_ranges_build(const Runtime *runtime, const RangeBounds *bounds, const RowStore *rows,
                         const Layout *layout, const JoinIndex *index, JoinRanges *out, Error *err);
void join_ranges_release(JoinRanges *ranges);

/* Sets words[i] for the i-th of `rows`, from a batch of the values of the bounds. A row with a NULL
 * gets `unmatched`. */
Status range_words(Budget *budget, const RangeBounds *bounds, const Batch *values, Selection rows,
                   RangeWords *words, RangeWords unmatched, Error *err);

/* No entry of `key` outside `*start` to `*end` is within the bounds of a probing row. */
void join_ranges_find(const JoinRanges *ranges, uint32_t key, RangeWords probe, uint32_t *start,
                      uint32_t *end);
