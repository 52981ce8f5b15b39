/* Sorting entries of 63 bits, each a code above a row number of `row_bits` bits. Entries of one
 * code must come in the order of their rows. `spare` has room for as many. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline int bit_length(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

void radix_sort(uint64_t *entries, uint64_t *spare, uint32_t count, int row_bits);

enum { RADIX_PARTS = 256 };
/* Orders by the highest bits in which codes differ, and sets where each part ends. Equal codes stay
 * in one part. False if they are all in order already. */
bool radix_part(uint64_t *entries, uint64_t *spare, uint32_t count, int row_bits,
                uint32_t ends[RADIX_PARTS]);
