/* Row numbers of one file, as a bit for each row. Threads may share a set that is complete. */
#pragma once

#include "column/vector.h"

/* Starts as `{.budget = budget}`. */
typedef struct RowSet {
    Budget *budget;
    uint64_t *words;
    size_t word_count; /* rows past these are not in the set */
    uint64_t count;
} RowSet;

void row_set_release(RowSet *set);
/* Makes room for the rows before `end`. */
Status row_set_reserve(RowSet *set, uint64_t end, Error *err);
/* Adds `rows`, which ascend and count from `first`. */
Status row_set_add(RowSet *set, uint64_t first, Selection rows, Error *err);
/* Replaces the set with the other rows before `end`. It has none from `end` on. */
Status row_set_invert(RowSet *set, uint64_t end, Error *err);

static inline bool row_set_contains(const RowSet *set, uint64_t row) {
    return row / 64 < set->word_count && (set->words[row / 64] >> (row % 64) & 1);
}

/* The set has room for the row. */
static inline void row_set_put(RowSet *set, uint64_t row) {
    uint64_t bit = UINT64_C(1) << (row % 64);
    set->count += !(set->words[row / 64] & bit);
    set->words[row / 64] |= bit;
}

/* These write ascending rows, counted from `first`, and give their number: those of `count` rows
 * that are in the set, and those of `rows` that are not. MEMORY_PADDING follows `out`. */
uint32_t row_set_list(const RowSet *set, uint64_t first, uint32_t count, uint32_t *out);
uint32_t row_set_list_absent(const RowSet *set, uint64_t first, Selection rows, uint32_t *out);
