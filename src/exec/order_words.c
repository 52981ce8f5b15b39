/* The word of each physical type, and loops over rows. */
#include "exec/order_words.h"

#include "base/cpu.h"

enum { PREFETCH_DISTANCE = 16 };
#define SIGN_BIT (UINT64_C(1) << 63)

static ALWAYS_INLINE uint64_t real_word(double real) {
    uint64_t bits;
    real += 0.0; /* -0.0 becomes 0.0 */
    memcpy(&bits, &real, sizeof bits);
    return (bits ^ (-(bits >> 63) | SIGN_BIT)) | -(uint64_t)(real != real);
}

/* | 7 bytes, padded with zeros | how many are real, or 8 if more follow | */
static ALWAYS_INLINE uint64_t string_word(const StringView *view, uint32_t word) {
    Slice text = string_slice(view);
    size_t start = (size_t)word * STRING_WORD_BYTES;
    if (word > 0 && start >= text.size)
        return 0;
    uint64_t bytes, size = MIN(text.size - start, sizeof bytes);
    /* The last word is read from the string's end, since what follows may not be ours. */
    size_t from = MIN(start, MAX(text.size, sizeof bytes) - sizeof bytes);
    memcpy(&bytes, text.data + from, sizeof bytes);
    return (__builtin_bswap64(bytes) << 8 * (start - from) & ~UINT64_C(0xff)) | size;
}

static ALWAYS_INLINE uint64_t word_at(Physical physical, const void *values, size_t slot,
                                      uint32_t word) {
#define INTEGER_WORD(physical, name, T)                                                            \
    case physical:                                                                                 \
        return (uint64_t)(int64_t)((const T *)values)[slot] ^ SIGN_BIT;
#define REAL_WORD(physical, name, T)                                                               \
    case physical:                                                                                 \
        return real_word(((const T *)values)[slot]);
    switch (physical) {
        SMALL_INTEGER_PHYSICALS(INTEGER_WORD)
        FLOAT_PHYSICALS(REAL_WORD)
    case PHYSICAL_I128:
        return word ? (uint64_t)((const UInt128 *)values)[slot]
                    : (uint64_t)(((const UInt128 *)values)[slot] >> 64) ^ SIGN_BIT;
    default:
        return string_word((const StringView *)values + slot, word);
    }
}

uint64_t order_word(const SortKey *key, const Vector *column, uint32_t word, uint32_t row) {
    return word_at(column->type->physical, column->values, vector_slot(column, row), word) ^
           -(uint64_t)key->descending;
}

static ALWAYS_INLINE void load_as(Physical physical, const Vector *column, uint32_t word,
                                  Selection rows, uint64_t flip, uint64_t *restrict words) {
    const void *values = column->values;
    if (column->shape == VECTOR_FLAT && !rows.rows) {
        for (size_t i = 0; i < rows.count; i++)
            words[i] = word_at(physical, values, i, word) ^ flip;
        return;
    }
    for (uint32_t i = 0; i < rows.count; i++) {
        if (physical == PHYSICAL_STRING && i + 2 * PREFETCH_DISTANCE < rows.count) {
            const StringView *near =
                &VECTOR_AT(column, StringView, selection_row(rows, i + PREFETCH_DISTANCE));
            __builtin_prefetch(string_slice(near).data);
            __builtin_prefetch(
                &VECTOR_AT(column, StringView, selection_row(rows, i + 2 * PREFETCH_DISTANCE)));
        }
        words[i] =
            word_at(physical, values, vector_slot(column, selection_row(rows, i)), word) ^ flip;
    }
}

VECTORISED static void load_words(const Vector *column, uint32_t word, Selection rows,
                                  uint64_t flip, uint64_t *restrict words) {
#define LOAD(physical, name, T)                                                                    \
    case physical:                                                                                 \
        load_as(physical, column, word, rows, flip, words);                                        \
        break;
    switch (column->type->physical) {
        NUMBER_PHYSICALS(LOAD)
    default:
        if (word == 0) /* which compiles to far less */
            load_as(PHYSICAL_STRING, column, 0, rows, flip, words);
        else
            load_as(PHYSICAL_STRING, column, word, rows, flip, words);
    }
}

void order_words(const SortKey *key, const Vector *column, uint32_t word, Selection rows,
                 uint64_t *words) {
    load_words(column, word, rows, -(uint64_t)key->descending, words);
}

void order_first_words(const SortKey *key, const Vector *column, Selection rows, uint64_t *words) {
    if (type_is_nested(column->type))
        memset(words, 1, rows.count * sizeof *words);
    else
        order_words(key, column, 0, rows, words);
    uint64_t null_word = key->nulls_first ? 0 : UINT64_MAX;
    for (uint32_t i = 0; column->nulls && i < rows.count; i++) {
        uint64_t is_null = -(uint64_t)vector_is_null(column, selection_row(rows, i));
        words[i] = (words[i] & ~is_null) | (null_word & is_null);
    }
}
