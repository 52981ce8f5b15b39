/* Decimal arithmetic through 256-bit magnitudes, which hold any product of two decimals. */
#include "expr/decimal_math.h"

#include "column/decimal.h"

typedef struct Wide {
    UInt128 high, low;
} Wide;

static UInt128 magnitude(Int128 value) {
    return value < 0 ? -(UInt128)value : (UInt128)value;
}

static Wide wide_add(Wide a, Wide b) {
    UInt128 low = a.low + b.low;
    return (Wide){a.high + b.high + (low < a.low), low};
}

static Wide wide_subtract(Wide a, Wide b) {
    return (Wide){a.high - b.high - (a.low < b.low), a.low - b.low};
}

static bool wide_less(Wide a, Wide b) {
    return a.high != b.high ? a.high < b.high : a.low < b.low;
}

/* Both are below 2^127, so the middle terms cannot overflow. */
static Wide wide_product(UInt128 a, UInt128 b) {
    UInt128 a_low = (uint64_t)a, a_high = a >> 64, b_low = (uint64_t)b, b_high = b >> 64;
    UInt128 middle = a_low * b_high + a_high * b_low;
    return wide_add((Wide){a_high * b_high, a_low * b_low}, (Wide){middle >> 64, middle << 64});
}

static Wide wide_divide(Wide dividend, Wide divisor, Wide *remainder) {
    if (!dividend.high && !divisor.high) {
        UInt128 quotient = dividend.low / divisor.low;
        *remainder = (Wide){0, dividend.low - quotient * divisor.low};
        return (Wide){0, quotient};
    }
    Wide rest = {0, 0};
    for (int bit = 0; bit < 256; bit++) {
        rest = wide_add(rest, rest);
        rest.low |= dividend.high >> 127;
        dividend = wide_add(dividend, dividend);
        if (!wide_less(rest, divisor)) {
            rest = wide_subtract(rest, divisor);
            dividend.low |= 1;
        }
    }
    *remainder = rest;
    return dividend;
}

static Wide divide_rounding(Wide dividend, Wide divisor) {
    Wide rest;
    Wide quotient = wide_divide(dividend, divisor, &rest);
    return wide_add(quotient, (Wide){0, !wide_less(wide_add(rest, rest), divisor)});
}

/* `digits` is at most 76. */
static Wide power_of_ten(int digits) {
    return wide_product((UInt128)DECIMAL_POWERS[digits / 2],
                        (UInt128)DECIMAL_POWERS[digits - digits / 2]);
}

static Wide at_scale(Decimal value, int scale) {
    return wide_product(magnitude(value.unscaled), (UInt128)DECIMAL_POWERS[scale - value.scale]);
}

static bool narrow(Wide value, bool negative, int precision, Int128 *out) {
    if (value.high || value.low >= (UInt128)DECIMAL_POWERS[precision])
        return false;
    *out = negative ? -(Int128)value.low : (Int128)value.low;
    return true;
}

/* `scale` is at least that of `type`. */
static bool finish(Wide value, bool negative, int scale, const Type *type, Int128 *out) {
    if (scale > type->scale)
        value = divide_rounding(value, power_of_ten(scale - type->scale));
    return narrow(value, negative, type->precision, out);
}

bool decimal_add(Decimal a, Decimal b, const Type *type, Int128 *out) {
    int scale = MAX(a.scale, b.scale);
    Wide x = at_scale(a, scale), y = at_scale(b, scale);
    if ((a.unscaled < 0) == (b.unscaled < 0))
        return finish(wide_add(x, y), a.unscaled < 0, scale, type, out);
    return wide_less(x, y) ? finish(wide_subtract(y, x), b.unscaled < 0, scale, type, out)
                           : finish(wide_subtract(x, y), a.unscaled < 0, scale, type, out);
}

bool decimal_multiply(Decimal a, Decimal b, const Type *type, Int128 *out) {
    return finish(wide_product(magnitude(a.unscaled), magnitude(b.unscaled)),
                  (a.unscaled < 0) != (b.unscaled < 0), a.scale + b.scale, type, out);
}

bool decimal_divide(Decimal a, Decimal b, const Type *type, Int128 *out) {
    int digits = type->scale + b.scale - a.scale;
    /* A dividend of more than 76 digits gives a quotient of more than 38. */
    int excess = MAX(digits - DECIMAL_MAX_PRECISION, 0);
    if (!decimal_fits(a.unscaled, DECIMAL_MAX_PRECISION - excess))
        return false;
    Wide dividend = wide_product(magnitude(a.unscaled * DECIMAL_POWERS[excess]),
                                 (UInt128)DECIMAL_POWERS[digits - excess]);
    return narrow(divide_rounding(dividend, (Wide){0, magnitude(b.unscaled)}),
                  (a.unscaled < 0) != (b.unscaled < 0), type->precision, out);
}

bool decimal_remainder(Decimal a, Decimal b, const Type *type, Int128 *out) {
    int scale = MAX(a.scale, b.scale);
    Wide rest;
    wide_divide(at_scale(a, scale), at_scale(b, scale), &rest);
    return finish(rest, a.unscaled < 0, scale, type, out);
}

bool decimal_divide_whole(Decimal a, Decimal b, Int128 *out) {
    int scale = MAX(a.scale, b.scale);
    Wide rest;
    return narrow(wide_divide(at_scale(a, scale), at_scale(b, scale), &rest),
                  (a.unscaled < 0) != (b.unscaled < 0), DECIMAL_MAX_PRECISION, out);
}
