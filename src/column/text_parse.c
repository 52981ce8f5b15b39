/* Reading booleans and numbers as Spark's ANSI CAST does, and the choice of parser by type. */
#include <math.h>

#include "column/decimal.h"
#include "column/text_internal.h"
#include "column/text_shim.h"

static bool parse_boolean(const Type *type, Slice text, const TimeZone *zone, void *out) {
    static const char *const WORDS[] = {"false", "true", "0", "1", "f", "t", "n", "y", "no", "yes"};
    (void)type, (void)zone;
    Scanner scanner = scanner_trimmed(text);
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (slice_is_word(scanner_rest(&scanner), WORDS[i])) {
            *(int8_t *)out = (int8_t)(i % 2);
            return true;
        }
    return false;
}

static ALWAYS_INLINE bool parse_long(Slice text, int64_t *out) {
    Scanner scanner = scanner_trimmed(text);
    bool negative = scan_minus(&scanner);
    while (UNLIKELY(scanner.end - scanner.at > 19) && *scanner.at == '0')
        scanner.at++;
    uint64_t magnitude = 0;
    size_t digits = scan_digits(&scanner, &magnitude);
    *out = (int64_t)(negative ? -magnitude : magnitude);
    return scanner.at == scanner.end && digits - 1 < 19 &&
           magnitude <= (uint64_t)INT64_MAX + negative;
}

#define DEFINE_PARSE_INTEGER(physical, name, T)                                                    \
    static bool parse_##name(const Type *type, Slice text, const TimeZone *zone, void *out) {      \
        (void)type, (void)zone;                                                                    \
        int64_t value;                                                                             \
        if (!parse_long(text, &value) || value != (T)value)                                        \
            return false;                                                                          \
        *(T *)out = (T)value;                                                                      \
        return true;                                                                               \
    }
SMALL_INTEGER_PHYSICALS(DEFINE_PARSE_INTEGER)

/* [sign] digits [. digits] [e [sign] digits] */
typedef struct Number {
    bool negative;
    Slice whole, fraction;
    uint64_t digits; /* of both parts, if there are at most 19 */
    int64_t exponent;
} Number;

enum { HUGE_EXPONENT = INT32_MAX };

static ALWAYS_INLINE bool scan_number(Scanner *scanner, Number *out) {
    *out = (Number){.negative = scan_minus(scanner)};
    out->whole.data = scanner->at;
    out->whole.size = scan_digits(scanner, &out->digits);
    if (scan_letter(scanner, '.')) {
        out->fraction.data = scanner->at;
        out->fraction.size = scan_digits(scanner, &out->digits);
    }
    if (scan_letter(scanner, 'e') || scan_letter(scanner, 'E')) {
        bool negative = scan_minus(scanner);
        const char *start = scanner->at;
        for (; scanner->at != scanner->end && is_digit(*scanner->at); scanner->at++)
            out->exponent = MIN(out->exponent * 10 + *scanner->at - '0', HUGE_EXPONENT);
        out->exponent = negative ? -out->exponent : out->exponent;
        if (scanner->at == start)
            return false;
    }
    return scanner->at == scanner->end && out->whole.size + out->fraction.size > 0;
}

/* Counts through both parts, and goes on with zeros. */
static int number_digit(const Number *number, size_t position) {
    if (position < number->whole.size)
        return number->whole.data[position] - '0';
    position -= number->whole.size;
    return position < number->fraction.size ? number->fraction.data[position] - '0' : 0;
}

static int64_t leading_zeros(const Number *number) {
    size_t count = 0, size = number->whole.size + number->fraction.size;
    while (count < size && number_digit(number, count) == 0)
        count++;
    return (int64_t)count;
}

static bool round_number(const Number *number, int precision, int scale, Int128 *out) {
    int64_t first = leading_zeros(number);
    int64_t end = (int64_t)number->whole.size + number->exponent + scale;
    *out = 0;
    if (end < 0 || (size_t)first == number->whole.size + number->fraction.size)
        return true;
    if (end - first > precision)
        return false;
    for (int64_t i = first; i < end; i++)
        *out = *out * 10 + number_digit(number, i);
    *out += number_digit(number, end) >= 5;
    return true;
}

bool parse_decimal(Slice text, int precision, int scale, Int128 *out) {
    Scanner scanner = scanner_trimmed(text);
    Number number;
    if (!scan_number(&scanner, &number))
        return false;
    Int128 unscaled;
    if (number.exponent == 0 && number.fraction.size <= (size_t)scale &&
        number.whole.size + scale <= DECIMAL_I64_PRECISION)
        unscaled = number.digits * (uint64_t)DECIMAL_POWERS[scale - number.fraction.size];
    else if (!round_number(&number, precision, scale, &unscaled))
        return false;
    *out = number.negative ? -unscaled : unscaled;
    return unscaled < DECIMAL_POWERS[precision];
}

static bool parse_any_decimal(const Type *type, Slice text, const TimeZone *zone, void *out) {
    (void)zone;
    Int128 unscaled;
    if (!parse_decimal(text, type->precision, type->scale, &unscaled))
        return false;
    if (type->physical == PHYSICAL_I64)
        *(int64_t *)out = (int64_t)unscaled;
    else
        *(Int128 *)out = unscaled;
    return true;
}

/* Java lets a number end as a literal of its own does. */
static void drop_real_suffix(Scanner *scanner) {
    if (scanner->at != scanner->end &&
        ((scanner->end[-1] | 0x20) == 'd' || (scanner->end[-1] | 0x20) == 'f'))
        scanner->end--;
}

static bool parse_hex_real(Scanner scanner, bool is_float, double *out) {
    if (!scan_letter(&scanner, '0') || !(scan_letter(&scanner, 'x') || scan_letter(&scanner, 'X')))
        return false;
    drop_real_suffix(&scanner);
    Slice text = scanner_rest(&scanner);
    if ((!memchr(text.data, 'p', text.size) && !memchr(text.data, 'P', text.size)) ||
        text.data[0] == '-')
        return false;
    ShimParse result = shim_parse_real(text.data, text.size, is_float, true, out);
    if (result == SHIM_OUT_OF_RANGE)
        *out = memchr(text.data, '-', text.size) ? 0 : INFINITY;
    return result != SHIM_INVALID;
}

static bool parse_unusual_real(Slice text, bool is_float, double *out) {
    Scanner scanner = scanner_trimmed(text);
    Slice whole = scanner_rest(&scanner);
    bool negative = scan_minus(&scanner);
    Slice word = scanner_rest(&scanner);
    if (slice_is_word(whole, "nan") || slice_equals(word, SLICE("NaN"))) {
        *out = NAN;
        return true;
    }
    if (slice_is_word(word, "inf") || slice_is_word(word, "infinity"))
        *out = INFINITY;
    else if (!parse_hex_real(scanner, is_float, out))
        return false;
    *out = negative ? -*out : *out;
    return true;
}

static ALWAYS_INLINE bool parse_real(Slice text, bool is_float, double *out) {
    Scanner scanner = scanner_trimmed(text);
    drop_real_suffix(&scanner);
    Number number;
    if (!scan_number(&scanner, &number))
        return parse_unusual_real(text, is_float, out);
    const char *start = number.whole.data;
    /* With so few digits, both sides of the division are exact. */
    if (number.exponent == 0 && number.whole.size + number.fraction.size <= (is_float ? 7U : 15U))
        *out =
            (double)(int64_t)number.digits / (double)(int64_t)DECIMAL_POWERS[number.fraction.size];
    else if (shim_parse_real(start, scanner.end - start, is_float, false, out) != SHIM_PARSED)
        *out = (int64_t)number.whole.size + number.exponent > leading_zeros(&number) ? INFINITY : 0;
    *out = number.negative ? -*out : *out;
    return true;
}

#define DEFINE_PARSE_FLOAT(physical, name, T)                                                      \
    static bool parse_##name(const Type *type, Slice text, const TimeZone *zone, void *out) {      \
        (void)type, (void)zone;                                                                    \
        double real;                                                                               \
        if (!parse_real(text, physical == PHYSICAL_F32, &real))                                    \
            return false;                                                                          \
        *(T *)out = (T)real;                                                                       \
        return true;                                                                               \
    }
FLOAT_PHYSICALS(DEFINE_PARSE_FLOAT)

static bool parse_string(const Type *type, Slice text, const TimeZone *zone, void *out) {
    (void)type, (void)zone;
    *(StringView *)out = string_view(text.data, text.size);
    return true;
}

static bool parse_nothing(const Type *type, Slice text, const TimeZone *zone, void *out) {
    (void)type, (void)text, (void)zone, (void)out;
    return false;
}

TextParser text_parser(const Type *type) {
    static const TextParser PARSERS[TYPE_STRUCT + 1] = {
        [TYPE_BOOLEAN] = parse_boolean,
        [TYPE_BYTE] = parse_i8,
        [TYPE_SHORT] = parse_i16,
        [TYPE_INT] = parse_i32,
        [TYPE_LONG] = parse_i64,
        [TYPE_FLOAT] = parse_f32,
        [TYPE_DOUBLE] = parse_f64,
        [TYPE_DECIMAL] = parse_any_decimal,
        [TYPE_STRING] = parse_string,
        [TYPE_BINARY] = parse_string,
        [TYPE_DATE] = parse_date,
        [TYPE_TIMESTAMP] = parse_timestamp,
        [TYPE_TIMESTAMP_NTZ] = parse_timestamp,
        [TYPE_YEAR_MONTH] = parse_interval,
        [TYPE_DAY_TIME] = parse_interval,
    };
    return PARSERS[type->kind] ? PARSERS[type->kind] : parse_nothing;
}

bool text_parse(const Type *type, Slice text, const TimeZone *zone, Value *out) {
    Int128 element = 0;
    if (type->physical == PHYSICAL_STRING)
        *out = value_bytes(text);
    else if (text_parser(type)(type, text, zone, &element))
        *out = value_load(type, &element);
    else
        return false;
    return true;
}

bool text_is_utf8(Slice text) {
    return shim_is_utf8(text.data, text.size);
}
