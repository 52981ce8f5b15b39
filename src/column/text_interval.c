/* ANSI intervals to text and back: INTERVAL '-1 02:03:04.5' DAY TO SECOND, or just what is quoted.
 */
#include "column/text_internal.h"

static const struct {
    uint64_t size;  /* in months or microseconds */
    uint64_t limit; /* unless it comes first */
    char separator; /* before it */
} UNITS[] = {
    [UNIT_YEAR] = {12, 0, 0},
    [UNIT_MONTH] = {1, 12, '-'},
    [UNIT_DAY] = {MICROS_PER_DAY, 0, 0},
    [UNIT_HOUR] = {3600 * MICROS_PER_SECOND, 24, ' '},
    [UNIT_MINUTE] = {60 * MICROS_PER_SECOND, 60, ':'},
    [UNIT_SECOND] = {MICROS_PER_SECOND, 60, ':'},
};

static bool scan_blanks(Scanner *scanner) {
    const char *start = scanner->at;
    while (scanner->at != scanner->end && is_blank(*scanner->at))
        scanner->at++;
    return scanner->at != start;
}

static bool scan_word(Scanner *scanner, const char *word) {
    size_t size = strlen(word);
    bool found = scanner_rest(scanner).size >= size && strncasecmp(scanner->at, word, size) == 0;
    scanner->at += found ? size : 0;
    return found;
}

static bool scan_units(Scanner *scanner, const Type *type) {
    if (!scan_blanks(scanner) || !scan_word(scanner, type_unit_name(type->first_unit)))
        return false;
    return type->first_unit == type->last_unit ||
           (scan_blanks(scanner) && scan_word(scanner, "TO") && scan_blanks(scanner) &&
            scan_word(scanner, type_unit_name(type->last_unit)));
}

static bool scan_amount(Scanner *scanner, const Type *type, Int128 *out) {
    *out = 0;
    for (int unit = type->first_unit; unit <= type->last_unit; unit++) {
        bool is_first = unit == type->first_unit;
        if (!is_first && !scan_letter(scanner, UNITS[unit].separator))
            return false;
        uint64_t count = 0;
        size_t digits = scan_digits(scanner, &count);
        if (digits == 0 || digits > 18 || (!is_first && count >= UNITS[unit].limit))
            return false;
        *out += (Int128)count * UNITS[unit].size;
    }
    if (type->last_unit != UNIT_SECOND || !scan_letter(scanner, '.'))
        return true;
    uint64_t micros;
    size_t digits = scan_micros(scanner, &micros);
    *out += micros;
    return digits >= 1 && digits <= 9;
}

bool parse_interval(const Type *type, Slice text, const TimeZone *zone, void *out) {
    (void)zone;
    Scanner scanner = scanner_trimmed(text);
    bool is_literal = scan_word(&scanner, "INTERVAL") && scan_blanks(&scanner);
    if (!is_literal)
        scanner = scanner_trimmed(text);
    bool negative = is_literal && scan_minus(&scanner);
    if (is_literal && !scan_letter(&scanner, '\''))
        return false;
    negative ^= scan_minus(&scanner);
    Int128 amount;
    if (!scan_amount(&scanner, type, &amount) ||
        (is_literal && !(scan_letter(&scanner, '\'') && scan_units(&scanner, type))))
        return false;
    amount = negative ? -amount : amount;
    value_store(type, value_integer(amount), out);
    return scanner.at == scanner.end && value_load(type, out).integer == amount;
}

char *format_interval(char *out, const Type *type, int64_t value) {
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    out = stpcpy(out, value < 0 ? "INTERVAL '-" : "INTERVAL '");
    for (int unit = type->first_unit; unit <= type->last_unit; unit++) {
        if (unit != type->first_unit)
            *out++ = UNITS[unit].separator;
        out = format_digits(out, rest / UNITS[unit].size, unit > UNIT_DAY ? 2 : 1);
        rest %= UNITS[unit].size;
    }
    if (type->last_unit == UNIT_SECOND) {
        *out++ = '.';
        out = drop_fraction_zeros(format_digits(out, rest, 6));
    }
    out = stpcpy(stpcpy(out, "' "), type_unit_name(type->first_unit));
    if (type->first_unit != type->last_unit)
        out = stpcpy(stpcpy(out, " TO "), type_unit_name(type->last_unit));
    return out;
}
