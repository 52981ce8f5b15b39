/* Rounding decimals, and converting them to and from doubles. */
#include "column/decimal.h"

#include <math.h>

#include "column/decimal_quick.h"
#include "column/text_internal.h"
#include "column/text_shim.h"

#define TEN_POWERS(first)                                                                          \
    (first), (first)*10, (first)*100, (first)*1000, (first)*10000, (first)*100000,                 \
        (first)*1000000, (first)*10000000, (first)*100000000
#define TEN_DIGITS ((Int128)10000000000)

const Int128 DECIMAL_POWERS[39] = {
    TEN_POWERS((Int128)1),
    TEN_DIGITS / 10,
    TEN_POWERS(TEN_DIGITS),
    TEN_DIGITS / 10 * TEN_DIGITS,
    TEN_POWERS(TEN_DIGITS *TEN_DIGITS),
    TEN_DIGITS / 10 * TEN_DIGITS *TEN_DIGITS,
    TEN_POWERS(TEN_DIGITS *TEN_DIGITS *TEN_DIGITS),
};

bool decimal_rescale(Int128 unscaled, int from_scale, int precision, int scale, Int128 *out) {
    int shift = scale - from_scale;
    if (unscaled == 0 || shift < -DECIMAL_MAX_PRECISION) {
        *out = 0;
        return true;
    }
    if (shift >= 0) {
        if (shift >= precision || !decimal_fits(unscaled, precision - shift))
            return false;
        *out = unscaled * DECIMAL_POWERS[shift];
        return true;
    }
    UInt128 magnitude = unscaled < 0 ? -(UInt128)unscaled : (UInt128)unscaled;
    UInt128 divisor = DECIMAL_POWERS[-shift], biased = magnitude + divisor / 2;
    Int128 rounded = (Int128)((biased | divisor) >> 64 ? biased / divisor
                                                       : (uint64_t)biased / (uint64_t)divisor);
    *out = unscaled < 0 ? -rounded : rounded;
    return decimal_fits(rounded, precision);
}

bool decimal_from_double(double real, int precision, int scale, Int128 *out) {
    if (!isfinite(real))
        return false;
    double whole;
    if (scale <= DECIMAL_I64_PRECISION &&
        real_round_quickly(real, (double)(int64_t)DECIMAL_POWERS[scale], &whole)) {
        *out = (int64_t)whole;
        return decimal_fits(*out, precision);
    }
    char text[SCALAR_TEXT_BYTES];
    size_t size = format_real(text, real, false) - text;
    return parse_decimal((Slice){text, size}, precision, scale, out);
}

double decimal_to_double(Int128 unscaled, int scale) {
    /* Both sides of this division are exact, so it rounds once. */
    if (decimal_fits(unscaled, 15) && scale <= DECIMAL_I64_PRECISION)
        return (double)(int64_t)unscaled / (double)(int64_t)DECIMAL_POWERS[scale];
    char text[SCALAR_TEXT_BYTES];
    double real;
    shim_parse_real(text, format_decimal(text, unscaled, scale) - text, false, false, &real);
    return real;
}
