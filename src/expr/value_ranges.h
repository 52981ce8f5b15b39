/* Tells whether any of many values may lie in a range, from a summary of bounded size. */
#pragma once

#include "column/vector.h"

/* Zeroed, it holds nothing. */
typedef struct ValueRanges {
    Value lowest, highest; /* borrowed from the vectors */
    size_t prefix_bytes;   /* that all the strings share */
    uint64_t base;
    int shift;
    uint64_t *keys; /* ascending */
    size_t count;
} ValueRanges;

/* The vectors have one type, which is not nested. Their NULLs are left out. */
Status value_ranges_build(Budget *budget, Vector *const *vectors, size_t vector_count,
                          ValueRanges *out, Error *err);
void value_ranges_release(ValueRanges *ranges);
/* False only if no value lies in the range. A NULL bound is open. */
bool value_ranges_overlap(const ValueRanges *ranges, const Type *type, Value min, Value max);
