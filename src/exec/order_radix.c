/* Entries are ordered by a few more leading bits than their count has, in one or two counting
 * passes. That leaves few out of place, and only their groups are sorted further. */
#include "exec/order_radix.h"

#include <string.h>

#include "base/cpu.h"
#include "base/macros.h"

enum { INSERTION_ROWS = 4, RANKED_ROWS = 48, RANK_LANES = 8, DIGIT_BITS = 11, ONE_PASS_ROWS = 512 };

/* The leading `bits` bits of an entry are (entry - low) >> shift. */
typedef struct Lead {
    uint64_t low;
    int shift, bits;
} Lead;

static void insertion_sort(uint64_t *entries, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        uint64_t moving = entries[i];
        for (uint32_t place = 0; place < i; place++) {
            uint64_t held = entries[place];
            entries[place] = MIN(held, moving);
            moving = MAX(held, moving);
        }
        entries[i] = moving;
    }
}

/* No two are equal, so an entry's place is how many are below it. Counting takes no branch. */
VECTORISED static void rank_sort(uint64_t *entries, uint32_t count) {
    typedef int64_t Lanes __attribute__((vector_size(RANK_LANES / 2 * sizeof(int64_t))));
    int64_t copy[RANKED_ROWS + RANK_LANES], ranks[RANKED_ROWS];
    memcpy(copy, entries, count * sizeof *copy);
    memset(copy + count, 0, RANK_LANES * sizeof *copy);
    for (uint32_t start = 0; start < count; start += RANK_LANES) {
        Lanes first, second, first_ranks = {0}, second_ranks = {0};
        memcpy(&first, copy + start, sizeof first);
        memcpy(&second, copy + start + RANK_LANES / 2, sizeof second);
        for (uint32_t other = 0; other < count; other++) {
            first_ranks -= first > copy[other];
            second_ranks -= second > copy[other];
        }
        memcpy(ranks + start, &first_ranks, sizeof first_ranks);
        memcpy(ranks + start + RANK_LANES / 2, &second_ranks, sizeof second_ranks);
    }
    for (uint32_t i = 0; i < count; i++)
        entries[ranks[i]] = (uint64_t)copy[i];
}

/* No bits if the entries are in order. */
VECTORISED static Lead find_lead(const uint64_t *entries, size_t count, int row_bits,
                                 int most_bits) {
    int64_t low = (int64_t)entries[0], high = low, steps = 0;
    for (size_t i = 1; i < count; i++) {
        steps |= (int64_t)entries[i] - (int64_t)entries[i - 1];
        low = MIN(low, (int64_t)entries[i]);
        high = MAX(high, (int64_t)entries[i]);
    }
    int all_bits = steps < 0 ? bit_length((uint64_t)((high >> row_bits) - (low >> row_bits))) : 0;
    int bits = MIN(all_bits, most_bits);
    return (Lead){(uint64_t)(low >> row_bits << row_bits), row_bits + all_bits - bits, bits};
}

static ALWAYS_INLINE void counts_to_starts(uint32_t *counts, int bits) {
    for (uint32_t digit = 0, start = 0; digit < 1U << bits; digit++) {
        uint32_t size = counts[digit];
        counts[digit] = start;
        start += size;
    }
}

VECTORISED static void sort_by_one_digit(uint64_t *restrict entries, uint64_t *restrict spare,
                                         size_t count, Lead lead, uint32_t *restrict ends) {
    memset(ends, 0, sizeof *ends << lead.bits);
    for (size_t i = 0; i < count; i++)
        ends[(entries[i] - lead.low) >> lead.shift]++;
    counts_to_starts(ends, lead.bits);
    for (size_t i = 0; i < count; i++)
        spare[ends[(entries[i] - lead.low) >> lead.shift]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
}

static __attribute__((noinline)) void
sort_by_lead(uint64_t *restrict entries, uint64_t *restrict spare, size_t count, Lead lead) {
    uint32_t lower[1 << DIGIT_BITS], upper[1 << DIGIT_BITS];
    if (lead.bits <= DIGIT_BITS) {
        sort_by_one_digit(entries, spare, count, lead, lower);
        return;
    }
    int lower_bits = lead.bits / 2, upper_shift = lead.shift + lower_bits;
    uint64_t mask = (UINT64_C(1) << lower_bits) - 1;
    memset(lower, 0, sizeof *lower << lower_bits);
    memset(upper, 0, sizeof *upper << (lead.bits - lower_bits));
    for (size_t i = 0; i < count; i++) {
        lower[(entries[i] - lead.low) >> lead.shift & mask]++;
        upper[(entries[i] - lead.low) >> upper_shift]++;
    }
    counts_to_starts(lower, lower_bits);
    counts_to_starts(upper, lead.bits - lower_bits);
    for (size_t i = 0; i < count; i++)
        spare[lower[(entries[i] - lead.low) >> lead.shift & mask]++] = entries[i];
    for (size_t i = 0; i < count; i++)
        entries[upper[(spare[i] - lead.low) >> upper_shift]++] = spare[i];
}

static void sort_groups(uint64_t *entries, uint64_t *spare, uint32_t count, int row_bits,
                        Lead lead) {
    for (uint32_t end = 1; end < count; end++) {
        if (LIKELY(entries[end - 1] < entries[end]))
            continue;
        uint64_t group = (entries[end] - lead.low) >> lead.shift;
        uint32_t start = end - 1;
        while (start > 0 && (entries[start - 1] - lead.low) >> lead.shift == group)
            start--;
        while (end + 1 < count && (entries[end + 1] - lead.low) >> lead.shift == group)
            end++;
        radix_sort(entries + start, spare + start, end + 1 - start, row_bits);
    }
}

void radix_sort(uint64_t *entries, uint64_t *spare, uint32_t count, int row_bits) {
    if (count <= INSERTION_ROWS) {
        insertion_sort(entries, count);
        return;
    }
    if (count <= RANKED_ROWS) {
        rank_sort(entries, count);
        return;
    }
    int wanted = bit_length(count) + (count <= ONE_PASS_ROWS ? 1 : 6);
    Lead lead = find_lead(entries, count, row_bits, MIN(wanted, 2 * DIGIT_BITS));
    if (lead.bits == 0)
        return;
    sort_by_lead(entries, spare, count, lead);
    if (lead.shift > row_bits)
        sort_groups(entries, spare, count, row_bits, lead);
}

bool radix_part(uint64_t *entries, uint64_t *spare, uint32_t count, int row_bits,
                uint32_t ends[RADIX_PARTS]) {
    Lead lead = find_lead(entries, count, row_bits, bit_length(RADIX_PARTS - 1));
    if (lead.bits == 0)
        return false;
    sort_by_one_digit(entries, spare, count, lead, ends);
    for (uint32_t part = 1U << lead.bits; part < RADIX_PARTS; part++)
        ends[part] = count;
    return true;
}
