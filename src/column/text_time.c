/* Dates and timestamps to text and back. */
#include <stdlib.h>

#include "base/system.h"
#include "column/calendar_split.h"
#include "column/text_digits.h"
#include "column/text_internal.h"

static ALWAYS_INLINE bool scan_part(Scanner *scanner, int32_t *out) {
    uint64_t value = 0;
    size_t digits = scan_digits(scanner, &value);
    *out = (int32_t)value;
    return digits == 1 || digits == 2;
}

/* Reads "yyyy-mm-dd" at once, if that is what follows. */
static ALWAYS_INLINE bool scan_usual_date(Scanner *scanner, CivilDate *out) {
    const char *at = scanner->at;
    if (scanner->end - at < 10 || !is_digit(at[8]) || !is_digit(at[9]))
        return false;
    uint8_t parts[8];
    uint64_t word, zeros;
    memcpy(&word, at, 8);
    memcpy(&zeros, "0000-00-", 8);
    word ^= zeros;
    memcpy(parts, &word, 8);
    if (((word + 0x7676767676767676U) | word) & 0x8080808080808080U || parts[4] || parts[7])
        return false;
    *out = (CivilDate){parts[0] * 1000 + parts[1] * 100 + parts[2] * 10 + parts[3],
                       parts[5] * 10 + parts[6], (at[8] - '0') * 10 + at[9] - '0'};
    scanner->at += 10;
    return true;
}

/* [+-]yyyy[-m[-d]], where only a whole date may be followed by more. */
static bool scan_any_date(Scanner *scanner, size_t year_digits, CivilDate *out) {
    bool negative = scan_minus(scanner);
    uint64_t year = 0;
    size_t digits = scan_digits(scanner, &year);
    if (digits < 4 || digits > year_digits)
        return false;
    *out = (CivilDate){negative ? -(int32_t)year : (int32_t)year, 1, 1};
    if (scanner->at == scanner->end)
        return true;
    if (!scan_letter(scanner, '-') || !scan_part(scanner, &out->month))
        return false;
    return scanner->at == scanner->end ||
           (scan_letter(scanner, '-') && scan_part(scanner, &out->day));
}

static ALWAYS_INLINE bool scan_date(Scanner *scanner, size_t year_digits, int64_t *days) {
    CivilDate date;
    if (!scan_usual_date(scanner, &date) && !scan_any_date(scanner, year_digits, &date))
        return false;
    if (date.month < 1 || date.month > 12 || date.day < 1 ||
        (date.day > 28 && date.day > calendar_days_in_month(date.year, date.month)))
        return false;
    *days = calendar_to_days(date);
    return scanner->at == scanner->end || *scanner->at == ' ' || *scanner->at == 'T';
}

bool parse_date(const Type *type, Slice text, const TimeZone *zone, void *out) {
    (void)type, (void)zone;
    Scanner scanner = scanner_trimmed(text);
    int64_t days;
    if (!scan_date(&scanner, 7, &days) || days != (int32_t)days)
        return false;
    *(int32_t *)out = (int32_t)days;
    return true;
}

/* h[:m[:s[.fraction]]], where only a time with seconds may be followed by more. */
static bool scan_time(Scanner *scanner, int64_t *micros) {
    int32_t parts[3] = {0};
    for (size_t i = 0; i < 3 && (i == 0 || scanner->at != scanner->end); i++)
        if ((i > 0 && !scan_letter(scanner, ':')) || !scan_part(scanner, &parts[i]))
            return false;
    uint64_t fraction = 0;
    if (scan_letter(scanner, '.'))
        scan_micros(scanner, &fraction);
    *micros = (parts[0] * 3600 + parts[1] * 60 + parts[2]) * MICROS_PER_SECOND + (int64_t)fraction;
    return parts[0] < 24 && parts[1] < 60 && parts[2] < 60;
}

static bool starts_with_time(Slice text) {
    return text.size > 1 &&
           (text.data[0] == 'T' || text.data[1] == ':' || (text.size > 2 && text.data[2] == ':'));
}

bool parse_timestamp(const Type *type, Slice text, const TimeZone *zone, void *out) {
    Scanner scanner = scanner_trimmed(text);
    bool has_zone = type->kind == TYPE_TIMESTAMP;
    bool is_today = starts_with_time(scanner_rest(&scanner));
    int64_t days = 0, time = 0;
    if (is_today ? !has_zone : !scan_date(&scanner, 6, &days))
        return false;
    if (scanner.at != scanner.end) {
        scanner.at += !is_today || *scanner.at == 'T';
        if (!scan_time(&scanner, &time))
            return false;
    }

    int32_t offset_seconds = 0;
    if (scanner.at != scanner.end) {
        scanner = scanner_trimmed(scanner_rest(&scanner));
        zone = NULL;
        if (!zone_parse_offset(scanner_rest(&scanner), &offset_seconds) &&
            !zone_find(scanner_rest(&scanner), &zone))
            return false;
    }
    int64_t offset = has_zone ? offset_seconds * MICROS_PER_SECOND : 0;
    if (is_today)
        days = floor_divide(zone_to_local(zone, system_time_micros()) + offset, MICROS_PER_DAY);
    Int128 micros = (Int128)days * MICROS_PER_DAY + time - offset;
    if (has_zone && zone) {
        /* Near the ends of the range, the wall time may not fit although the instant does. */
        int64_t local =
            (int64_t)MAX(MIN(micros, INT64_MAX - MICROS_PER_DAY), -INT64_MAX + MICROS_PER_DAY);
        micros += zone_to_utc(zone, local) - local;
    }
    *(int64_t *)out = (int64_t)micros;
    return micros == (int64_t)micros;
}

static char *format_pair(char *out, char before, uint32_t value) {
    out[0] = before;
    out[1] = (char)('0' + value / 10);
    out[2] = (char)('0' + value % 10);
    return out + 3;
}

char *format_date(char *out, int32_t days) {
    CivilDate date = calendar_split_days(days);
    if (UNLIKELY(date.year < 0 || date.year > 9999)) {
        *out++ = date.year < 0 ? '-' : '+';
        out = format_digits(out, abs(date.year), 4);
        return format_pair(format_pair(out, '-', date.month), '-', date.day);
    }
    uint64_t digits = spread_digits(date.year * 10000 + date.month * 100 + date.day);
    put_digits(out, digits, 0);
    put_digits(out + 5, digits, 4);
    put_digits(out + 8, digits, 6);
    out[4] = out[7] = '-';
    return out + strlen("2024-01-31");
}

static int64_t offset_at(const Type *type, int64_t micros, const TimeZone *zone) {
    if (type->kind != TYPE_TIMESTAMP)
        return 0;
    return (int64_t)((uint64_t)zone_to_local(zone, micros) - (uint64_t)micros);
}

/* With six digits of fraction. */
static char *format_wall_time(char *out, int64_t micros, int64_t offset, char separator) {
    int64_t time = micros % MICROS_PER_DAY + offset, carry = floor_divide(time, MICROS_PER_DAY);
    time -= carry * MICROS_PER_DAY;
    uint32_t seconds = time / MICROS_PER_SECOND;
    out = format_date(out, (int32_t)(micros / MICROS_PER_DAY + carry));
    uint64_t digits =
        spread_digits(seconds / 3600 * 10000 + seconds / 60 % 60 * 100 + seconds % 60);
    put_digits(out + 1, digits, 2);
    put_digits(out + 4, digits, 4);
    put_digits(out + 7, digits, 6);
    out[0] = separator;
    out[3] = out[6] = ':';
    out[9] = '.';
    return put_digits(out + 10, spread_digits(time % MICROS_PER_SECOND), 2);
}

char *format_timestamp(char *out, const Type *type, int64_t micros, const TimeZone *zone) {
    return drop_fraction_zeros(format_wall_time(out, micros, offset_at(type, micros, zone), ' '));
}

static char *format_offset(char *out, int32_t seconds) {
    if (seconds == 0) {
        *out = 'Z';
        return out + 1;
    }
    uint32_t size = abs(seconds);
    out = format_pair(format_pair(out, seconds < 0 ? '-' : '+', size / 3600), ':', size / 60 % 60);
    return size % 60 ? format_pair(out, ':', size % 60) : out;
}

char *format_iso_timestamp(char *out, const Type *type, int64_t micros, const TimeZone *zone,
                           int fraction_digits) {
    int64_t offset = offset_at(type, micros, zone);
    out = format_wall_time(out, micros, offset, 'T') - 6 + fraction_digits;
    return type->kind == TYPE_TIMESTAMP ? format_offset(out, (int32_t)(offset / MICROS_PER_SECOND))
                                        : out;
}

Status text_print_iso_timestamp(const Type *type, int64_t micros, const TimeZone *zone,
                                int fraction_digits, Bytes *out, Error *err) {
    char text[SCALAR_TEXT_BYTES];
    char *end = format_iso_timestamp(text, type, micros, zone, fraction_digits);
    return bytes_append(out, text, end - text, err);
}
