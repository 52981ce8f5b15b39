/* Decimal digits, eight at a time. What writes them may overwrite a word after its end. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/macros.h"

enum { WORD_DIGITS = 8, WORD_BOUND = 100000000 };

/* The digits of a value below WORD_BOUND, one in each byte, in the order of memory. */
static ALWAYS_INLINE uint64_t spread_digits(uint32_t value) {
    uint64_t high = value / 10000;
    uint64_t fours = ((uint64_t)value << 32) - high * ((UINT64_C(10000) << 32) - 1);
    high = fours * 10486 >> 20 & 0x7f0000007f;
    uint64_t pairs = (fours << 16) - high * ((100 << 16) - 1);
    high = pairs * 103 >> 10 & 0x000f000f000f000f;
    return (pairs << 8) - high * ((10 << 8) - 1);
}

static ALWAYS_INLINE char *put_digits(char *out, uint64_t digits, unsigned skipped) {
    digits = (digits | 0x3030303030303030) >> 8 * skipped;
    memcpy(out, &digits, sizeof digits);
    return out + WORD_DIGITS - skipped;
}

/* Without the zeros in front, as far as `least` digits, from 1 to 8, remain. */
static ALWAYS_INLINE char *put_leading_digits(char *out, uint64_t digits, unsigned least) {
    uint64_t stop = UINT64_C(1) << 8 * (WORD_DIGITS - least);
    return put_digits(out, digits, (unsigned)__builtin_ctzll(digits | stop) / 8);
}

/* Without the zeros at the end, as far as one digit remains. */
static ALWAYS_INLINE char *put_trailing_digits(char *out, uint64_t digits) {
    return put_digits(out, digits, 0) - __builtin_clzll(digits | 1) / 8;
}
