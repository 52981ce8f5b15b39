/* Bit i % 64 of word i / 64 stands for row i. */
#include "delta/row_set.h"

#include "base/cpu.h"

void row_set_release(RowSet *set) {
    memory_free(&set->words);
    *set = (RowSet){.budget = set->budget};
}

Status row_set_reserve(RowSet *set, uint64_t end, Error *err) {
    size_t old_count = set->word_count;
    if (end / 64 < old_count)
        return STATUS_OK;
    TRY(MEMORY_RESERVE(set->budget, set->words, set->word_count, end / 64 + 1, err));
    memset(set->words + old_count, 0, (set->word_count - old_count) * sizeof *set->words);
    return STATUS_OK;
}

Status row_set_add(RowSet *set, uint64_t first, Selection rows, Error *err) {
    if (rows.count)
        TRY(row_set_reserve(set, first + selection_row(rows, rows.count - 1) + 1, err));
    FOR_EACH_ROW (row, rows)
        row_set_put(set, first + row);
    return STATUS_OK;
}

Status row_set_invert(RowSet *set, uint64_t end, Error *err) {
    TRY(row_set_reserve(set, end, err));
    for (size_t i = 0; i < end / 64; i++)
        set->words[i] = ~set->words[i];
    set->words[end / 64] ^= (UINT64_C(1) << (end % 64)) - 1;
    set->count = end - set->count;
    return STATUS_OK;
}

/* The bits of up to 64 of the `left` rows from `first` on. */
static ALWAYS_INLINE uint64_t bits_from(const RowSet *set, uint64_t first, uint32_t left) {
    size_t word = first / 64;
    UInt128 low = word < set->word_count ? set->words[word] : 0;
    UInt128 high = word + 1 < set->word_count ? set->words[word + 1] : 0;
    uint64_t bits = (uint64_t)((high << 64 | low) >> (first % 64));
    return left < 64 ? bits & ((UINT64_C(1) << left) - 1) : bits;
}

uint32_t row_set_list(const RowSet *set, uint64_t first, uint32_t count, uint32_t *out) {
    uint32_t found = 0;
    for (uint64_t row = 0; row < count; row += 64)
        for (uint64_t bits = bits_from(set, first + row, (uint32_t)(count - row)); bits;
             bits &= bits - 1)
            out[found++] = (uint32_t)row + (uint32_t)__builtin_ctzll(bits);
    return found;
}

/* Whole blocks are written, so the last may spill into the padding. */
static ALWAYS_INLINE uint32_t *write_run(uint32_t *out, uint32_t start, uint32_t end) {
    typedef uint32_t Block __attribute__((vector_size(MEMORY_PADDING), aligned(4)));
    enum { BLOCK_ROWS = sizeof(Block) / sizeof *out };
    Block rows = (Block){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + start;
    for (size_t done = 0; done < end - start; done += BLOCK_ROWS, rows += BLOCK_ROWS)
        *(Block *)(out + done) = rows;
    return out + (end - start);
}

VECTORISED uint32_t row_set_list_absent(const RowSet *set, uint64_t first, Selection rows,
                                        uint32_t *out) {
    uint32_t *next = out;
    if (rows.rows) {
        for (uint32_t i = 0; i < rows.count; i++) {
            uint32_t row = rows.rows[i];
            *next = row;
            next += !row_set_contains(set, first + row);
        }
        return (uint32_t)(next - out);
    }
    uint32_t start = 0;
    for (uint64_t row = 0; row < rows.count; row += 64) {
        for (uint64_t bits = bits_from(set, first + row, (uint32_t)(rows.count - row)); bits;
             bits &= bits - 1) {
            uint32_t member = (uint32_t)row + (uint32_t)__builtin_ctzll(bits);
            next = write_run(next, start, member);
            start = member + 1;
        }
    }
    return (uint32_t)(write_run(next, start, rows.count) - out);
}
