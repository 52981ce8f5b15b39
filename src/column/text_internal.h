/* What the parsers and printers of scalars share. */
#pragma once

#include "column/text.h"

/* No value but a string prints longer. */
enum { SCALAR_TEXT_BYTES = 80 };

typedef struct Scanner {
    const char *at, *end;
} Scanner;

static inline bool is_digit(char letter) {
    return (unsigned char)(letter - '0') < 10;
}

static inline bool is_blank(char letter) {
    return (unsigned char)letter <= ' ' || letter == 0x7f;
}

static inline Scanner scanner_trimmed(Slice text) {
    Scanner scanner = {text.data, text.data + text.size};
    while (scanner.at != scanner.end && is_blank(*scanner.at))
        scanner.at++;
    while (scanner.at != scanner.end && is_blank(scanner.end[-1]))
        scanner.end--;
    return scanner;
}

static inline Slice scanner_rest(const Scanner *scanner) {
    return (Slice){scanner->at, (size_t)(scanner->end - scanner->at)};
}

static inline bool scan_letter(Scanner *scanner, char letter) {
    bool found = scanner->at != scanner->end && *scanner->at == letter;
    scanner->at += found;
    return found;
}

/* Skips any sign, and says whether it was a minus. */
static inline bool scan_minus(Scanner *scanner) {
    return !scan_letter(scanner, '+') && scan_letter(scanner, '-');
}

/* Takes all the digits that follow, and says how many. `*value` wraps past 19 digits. */
static inline size_t scan_digits(Scanner *scanner, uint64_t *value) {
    const char *start = scanner->at;
    for (; scanner->at != scanner->end && is_digit(*scanner->at); scanner->at++)
        *value = *value * 10 + (uint64_t)(*scanner->at - '0');
    return scanner->at - start;
}

/* The digits after a decimal point as microseconds, cut; says how many there were. */
static inline size_t scan_micros(Scanner *scanner, uint64_t *micros) {
    const char *start = scanner->at;
    size_t count = scan_digits(scanner, &(uint64_t){0});
    *micros = 0;
    for (size_t i = 0; i < 6; i++)
        *micros = *micros * 10 + (i < count ? start[i] - '0' : 0);
    return count;
}

bool parse_date(const Type *type, Slice text, const TimeZone *zone, void *out);
bool parse_timestamp(const Type *type, Slice text, const TimeZone *zone, void *out);
bool parse_interval(const Type *type, Slice text, const TimeZone *zone, void *out);
bool parse_decimal(Slice text, int precision, int scale, Int128 *out);

/* These write at `out`, where SCALAR_TEXT_BYTES are free, and return the end. */
char *format_digits(char *out, uint64_t value, int least_digits);
char *format_decimal(char *out, Int128 unscaled, int scale);
char *format_real(char *out, double real, bool is_float);
char *format_date(char *out, int32_t days);
char *format_timestamp(char *out, const Type *type, int64_t micros, const TimeZone *zone);
char *format_iso_timestamp(char *out, const Type *type, int64_t micros, const TimeZone *zone,
                           int fraction_digits);
char *format_interval(char *out, const Type *type, int64_t value);

/* Takes the end of a number with a decimal point, and drops the point too if nothing follows it. */
static inline char *drop_fraction_zeros(char *end) {
    while (end[-1] == '0')
        end--;
    return end - (end[-1] == '.');
}
