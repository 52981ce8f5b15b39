/* The commonest values, printed straight from their vectors a word at a time, for writers of whole
 * files. Each function returns the end of what it wrote, or NULL to leave the value to text.h. They
 * may overwrite SCALAR_TEXT_BYTES, and for a string that many more than its size. */
#pragma once

#include <math.h>

#include "column/text_digits.h"
#include "column/text_internal.h"

/* The scale is below WORD_DIGITS. */
static ALWAYS_INLINE char *quick_print_decimal(char *out, int64_t unscaled, unsigned scale) {
    uint64_t magnitude = unscaled < 0 ? -(uint64_t)unscaled : (uint64_t)unscaled, last;
    *out = '-';
    out += unscaled < 0;
    if (magnitude < WORD_BOUND) {
        last = spread_digits((uint32_t)magnitude);
        out = put_leading_digits(out, last, scale + 1);
    } else {
        uint64_t rest = magnitude / WORD_BOUND;
        last = spread_digits(magnitude % WORD_BOUND);
        if (rest < WORD_BOUND) {
            out = put_leading_digits(out, spread_digits((uint32_t)rest), 1);
        } else {
            out = put_leading_digits(out, spread_digits((uint32_t)(rest / WORD_BOUND)), 1);
            out = put_digits(out, spread_digits(rest % WORD_BOUND), 0);
        }
        out = put_digits(out, last, 0);
    }
    if (!scale)
        return out;
    out -= scale;
    *out = '.';
    return put_digits(out + 1, last, WORD_DIGITS - scale);
}

/* No two decimals of 15 digits give one double, so one that gives it is its shortest spelling. */
static ALWAYS_INLINE char *quick_print_double(char *out, double real) {
    double size = fabs(real);
    if (UNLIKELY(!(size < 1e7)))
        return isfinite(real) ? format_real(out, real, false) : NULL;
    int64_t unscaled = (int64_t)(size * WORD_BOUND + 0.5);
    bool is_tiny = (uint64_t)(unscaled - 1) < WORD_BOUND / 1000 - 1;
    if (is_tiny | ((double)unscaled / WORD_BOUND != size))
        return format_real(out, real, false);
    uint32_t whole = (uint32_t)size;
    *out = '-';
    out = put_leading_digits(out + (signbit(real) != 0), spread_digits(whole), 1);
    *out = '.';
    return put_trailing_digits(out + 1, spread_digits((uint32_t)unscaled - whole * WORD_BOUND));
}

static ALWAYS_INLINE char *quick_print_boolean(char *out, size_t truth) {
    memcpy(out, &"false\0\0\0true\0\0\0"[8 * truth], 8);
    return out + strlen("false") - truth;
}

typedef uint8_t TextBlock __attribute__((vector_size(16)));
typedef uint64_t TextWords __attribute__((vector_size(16)));

/* Each byte of a block is one of the marks. */
typedef struct TextMarks {
    TextBlock marks[3];
    TextBlock top_bits; /* set if anything beyond ASCII is to be noticed */
} TextMarks;

static ALWAYS_INLINE TextBlock find_marks(TextBlock text, const TextMarks *marks) {
    return (TextBlock)((text < ' ') | (text == marks->marks[0]) | (text == marks->marks[1]) |
                       (text == marks->marks[2])) |
           (text & marks->top_bits);
}

/* Copies a string, and tells what it has: QUICK_MARK for a mark or a control character, and else
 * something other than 0 for a top bit. */
#define QUICK_MARK UINT64_C(0x0101010101010101)
static ALWAYS_INLINE uint64_t quick_copy_string(char *out, const StringView *view,
                                                const TextMarks *marks) {
    static const uint8_t MASKS[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                      255, 255, 255, 255, 255, 255, 255, 255};
    size_t size = view->size;
    TextBlock text, found;
    if (size <= STRING_INLINE_BYTES) {
        text = (TextBlock)(TextWords){view->words[0] >> 32 | view->words[1] << 32,
                                      view->words[1] >> 32};
        memcpy(out, &text, sizeof text);
        memcpy(&found, MASKS + sizeof text - size, sizeof found);
        found &= find_marks(text, marks);
    } else {
        const char *from = view->pointer;
        uint64_t first, last;
        memcpy(&first, from, sizeof first);
        memcpy(&last, from + size - sizeof last, sizeof last);
        memcpy(out, &first, sizeof first);
        memcpy(out + size - sizeof last, &last, sizeof last);
        found = find_marks((TextBlock)(TextWords){first, last}, marks);
        for (size_t done = sizeof first; done + sizeof last < size; done += sizeof text) {
            size_t start = MIN(done, size - sizeof text);
            memcpy(&text, from + start, sizeof text);
            memcpy(out + start, &text, sizeof text);
            found |= find_marks(text, marks);
        }
    }
    return ((TextWords)found)[0] | ((TextWords)found)[1];
}
