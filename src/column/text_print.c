/* Printing values as Spark's CAST to STRING does, and as SQL literals. */
#include <math.h>
#include <stdlib.h>

#include "column/decimal.h"
#include "column/text_digits.h"
#include "column/text_internal.h"
#include "column/text_shim.h"
#include "column/variant.h"

/* An upper bound is log10(2) of the bits, and one comparison settles it. */
static int count_digits(uint64_t value) {
    int estimate = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return estimate + (value >= (uint64_t)DECIMAL_POWERS[estimate]);
}

char *format_digits(char *out, uint64_t value, int least_digits) {
    int count = count_digits(value);
    char *end = out + MAX(count, least_digits), *at = end;
    for (; at - out >= 2; value /= 100) {
        uint32_t pair = value % 100;
        *--at = (char)('0' + pair % 10);
        *--at = (char)('0' + pair / 10);
    }
    if (at != out)
        *out = (char)('0' + value);
    return end;
}

char *format_decimal(char *out, Int128 unscaled, int scale) {
    UInt128 magnitude = unscaled < 0 ? -(UInt128)unscaled : (UInt128)unscaled;
    if (unscaled < 0)
        *out++ = '-';
    if (magnitude >> 64) {
        out = format_digits(out, (uint64_t)(magnitude / DECIMAL_POWERS[19]), scale + 1 - 19);
        out = format_digits(out, (uint64_t)(magnitude % DECIMAL_POWERS[19]), 19);
    } else {
        out = format_digits(out, (uint64_t)magnitude, scale + 1);
    }
    if (scale == 0)
        return out;
    memmove(out - scale + 1, out - scale, scale);
    out[-scale] = '.';
    return out + 1;
}

/* d.ddd times ten to the exponent, with zeros after `count`. */
typedef struct RealDigits {
    char digits[SHIM_REAL_BYTES];
    int count, exponent;
} RealDigits;

/* Java 17 spells a whole number from its bits, less the digits that the format cannot hold. */
static RealDigits whole_digits(double real, bool is_float) {
    int lost_bits = ilogb(real) - (is_float ? 25 : 54);
    uint64_t unit = (uint64_t)DECIMAL_POWERS[MAX(lost_bits, 0) * 1233 >> 12];
    RealDigits out;
    out.count =
        (int)(format_digits(out.digits, ((uint64_t)real + unit / 2) / unit * unit, 1) - out.digits);
    out.exponent = out.count - 1;
    return out;
}

/* Java takes the closest of the shortest spellings that have at least two digits. */
static RealDigits shortest_digits(double real, bool is_float) {
    char text[SHIM_REAL_BYTES + 1];
    size_t size = shim_print_real(real, is_float, -1, text);
    if (text[1] != '.')
        size = shim_print_real(real, is_float, 1, text);
    Scanner exponent = {(char *)memchr(text, 'e', size) + 1, text + size};
    RealDigits out = {.digits = {text[0]}, .count = (int)(exponent.at - text) - 2};
    memcpy(out.digits + 1, text + 2, out.count - 1);
    bool negative = scan_minus(&exponent);
    uint64_t magnitude = 0;
    scan_digits(&exponent, &magnitude);
    out.exponent = negative ? -(int)magnitude : (int)magnitude;
    return out;
}

/* From 0.001 to below ten million, where exact arithmetic fits in 128 bits. With so many `places`,
 * the spellings that give the value back span between one and ten of the last. So at most one of
 * them ends in a zero, and is then the shortest; else the nearest is taken. */
static char *format_plain_real(char *out, double real, bool is_float) {
    enum { MOST_PLACES = 19, FRACTION_BITS = 52, FLOAT_LACKS_BITS = 29, BIAS = 1075 };
    uint64_t bits, top = UINT64_C(1) << FRACTION_BITS;
    memcpy(&bits, &real, sizeof bits);
    int lacking = is_float ? FLOAT_LACKS_BITS : 0;
    int shift = BIAS - (int)(bits >> FRACTION_BITS) - lacking, places = (shift * 1233 >> 12) + 1;
    uint64_t power = (uint64_t)DECIMAL_POWERS[places], one = UINT64_C(1) << shift;
    uint64_t significand = ((bits & (top - 1)) | top) >> lacking;
    UInt128 scaled = (UInt128)(significand & (one - 1)) * power;
    uint64_t below = (uint64_t)(scaled >> shift), rest = (uint64_t)scaled & (one - 1);
    uint64_t tens = below - below % 10;
    UInt128 past_tens = (UInt128)(below - tens) * one + rest;
    uint64_t fraction = below + (2 * rest + (below & 1) > one);
    fraction = past_tens <= power / 2 ? tens : fraction;
    fraction = (UInt128)10 * one - past_tens <= power / 2 ? tens + 10 : fraction;

    out = put_leading_digits(out, spread_digits((uint32_t)(significand >> shift)), 1);
    *out = '.';
    fraction *= (uint64_t)DECIMAL_POWERS[MOST_PLACES - places];
    uint64_t first = spread_digits((uint32_t)(fraction / 1000 / WORD_BOUND));
    uint64_t second = spread_digits(fraction / 1000 % WORD_BOUND);
    uint64_t third = spread_digits(fraction % 1000 * (WORD_BOUND / 1000));
    char *first_end = put_trailing_digits(out + 1, first);
    char *second_end = put_trailing_digits(out + 1 + WORD_DIGITS, second);
    char *third_end = put_trailing_digits(out + 1 + 2 * WORD_DIGITS, third);
    return third ? third_end : second ? second_end : first_end;
}

char *format_real(char *out, double real, bool is_float) {
    if (isnan(real))
        return stpcpy(out, "NaN");
    if (signbit(real))
        *out++ = '-';
    real = fabs(real);
    if (isinf(real) || real == 0)
        return stpcpy(out, real == 0 ? "0.0" : "Infinity");
    if (real >= 1e-3 && real < 1e7)
        return format_plain_real(out, real, is_float);
    bool is_whole = real < 0x1p63 && real == (double)(int64_t)real;
    RealDigits spelled = is_whole ? whole_digits(real, is_float) : shortest_digits(real, is_float);
    while (spelled.count > 1 && spelled.digits[spelled.count - 1] == '0')
        spelled.count--;

    *out++ = spelled.digits[0];
    *out++ = '.';
    *out = '0';
    memcpy(out, spelled.digits + 1, spelled.count - 1);
    out += MAX(spelled.count - 1, 1);
    *out++ = 'E';
    return format_decimal(out, spelled.exponent, 0);
}

static char *format_scalar(char *out, const Type *type, Value value, const TimeZone *zone) {
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return stpcpy(out, value.integer ? "true" : "false");
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return format_real(out, value.real, type->kind == TYPE_FLOAT);
    case TYPE_DATE:
        return format_date(out, (int32_t)value.integer);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        return format_timestamp(out, type, (int64_t)value.integer, zone);
    case TYPE_YEAR_MONTH:
    case TYPE_DAY_TIME:
        return format_interval(out, type, (int64_t)value.integer);
    default:
        return format_decimal(out, value.integer, type->scale);
    }
}

Status text_print(const Type *type, Value value, const TimeZone *zone, Bytes *out, Error *err) {
    if (type->kind == TYPE_VARIANT)
        return variant_print(variant_open(value.bytes), zone, out, err);
    if (type->physical == PHYSICAL_STRING)
        return bytes_append_slice(out, value.bytes, err);
    TRY(bytes_reserve(out, SCALAR_TEXT_BYTES, err));
    char *start = (char *)out->data + out->size;
    out->size += format_scalar(start, type, value, zone) - start;
    return STATUS_OK;
}

static Status print_children(const Vector *vector, uint32_t row, const char *separator,
                             const TimeZone *zone, Bytes *out, Error *err) {
    for (size_t i = 0; i < vector->type->field_count; i++) {
        TRY(bytes_append_text(out, i ? separator : "", err));
        TRY(text_print_row(vector->children[i], row, zone, out, err));
    }
    return STATUS_OK;
}

Status text_print_row(const Vector *vector, uint32_t row, const TimeZone *zone, Bytes *out,
                      Error *err) {
    TypeKind kind = vector->type->kind;
    if (vector_is_null(vector, row))
        return bytes_append_text(out, "null", err);
    if (!type_is_nested(vector->type))
        return text_print(vector->type, vector_get(vector, row), zone, out, err);
    TRY(bytes_append_byte(out, kind == TYPE_ARRAY ? '[' : '{', err));
    if (kind == TYPE_STRUCT) {
        TRY(print_children(vector, vector_slot(vector, row), ", ", zone, out, err));
    } else {
        ListEntry entry = VECTOR_AT(vector, ListEntry, row);
        for (uint32_t i = 0; i < entry.length; i++) {
            TRY(bytes_append_text(out, i ? ", " : "", err));
            TRY(print_children(vector, entry.offset + i, " -> ", zone, out, err));
        }
    }
    return bytes_append_byte(out, kind == TYPE_ARRAY ? ']' : '}', err);
}

static Status print_quoted(Slice text, bool as_hex, Bytes *out, Error *err) {
    TRY(bytes_append_text(out, as_hex ? "X'" : "'", err));
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (as_hex)
            TRY(bytes_append_byte(out, "0123456789ABCDEF"[byte >> 4], err));
        else if (byte == '\'' || byte == '\\')
            TRY(bytes_append_byte(out, '\\', err));
        TRY(bytes_append_byte(out, as_hex ? "0123456789ABCDEF"[byte & 15] : byte, err));
    }
    return bytes_append_byte(out, '\'', err);
}

Status text_print_literal(const Type *type, Value value, const TimeZone *zone, Bytes *out,
                          Error *err) {
    static const struct {
        const char *before, *after;
    } WRAPPERS[TYPE_STRUCT + 1] = {
        [TYPE_BYTE] = {"", "Y"},
        [TYPE_SHORT] = {"", "S"},
        [TYPE_LONG] = {"", "L"},
        [TYPE_FLOAT] = {"", "F"},
        [TYPE_DOUBLE] = {"", "D"},
        [TYPE_DECIMAL] = {"", "BD"},
        [TYPE_DATE] = {"DATE '", "'"},
        [TYPE_TIMESTAMP] = {"TIMESTAMP '", "'"},
        [TYPE_TIMESTAMP_NTZ] = {"TIMESTAMP_NTZ '", "'"},
    };
    if (value.is_null)
        return bytes_append_text(out, "NULL", err);
    if (type->physical == PHYSICAL_STRING)
        return type->kind == TYPE_VARIANT
                   ? text_print(type, value, zone, out, err)
                   : print_quoted(value.bytes, type->kind == TYPE_BINARY, out, err);
    char text[SCALAR_TEXT_BYTES];
    *format_scalar(text, type, value, zone) = '\0';
    if (type_is_float(type) && !isfinite(value.real))
        return bytes_printf(out, err, "CAST('%s' AS %s)", text, type_name(type).text);
    if (!WRAPPERS[type->kind].before)
        return bytes_append_text(out, text, err);
    return bytes_printf(out, err, "%s%s%s", WRAPPERS[type->kind].before, text,
                        WRAPPERS[type->kind].after);
}

Status text_print_base64(Slice bytes, Bytes *out, Error *err) {
    static const char LETTERS[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    TRY(bytes_reserve(out, (bytes.size + 2) / 3 * 4, err));
    for (size_t start = 0; start < bytes.size; start += 3) {
        size_t count = MIN(bytes.size - start, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(uint8_t)bytes.data[start + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            out->data[out->size++] = i <= count ? LETTERS[bits >> (18 - 6 * i) & 63] : '=';
    }
    return STATUS_OK;
}

Status text_print_java_decimal(const Type *type, Value value, Bytes *out, Error *err) {
    if (type->scale <= JAVA_PLAIN_SCALE ||
        !decimal_fits(value.integer, type->scale - JAVA_PLAIN_SCALE))
        return text_print(type, value, NULL, out, err);
    int places = 0;
    while (!decimal_fits(value.integer, places + 1))
        places++;
    TRY(text_print(type_decimal(DECIMAL_MAX_PRECISION, places), value, NULL, out, err));
    return bytes_printf(out, err, "E-%d", type->scale - places);
}
