/* Time zones: their names as Java reads them, and conversion by a search among their changes. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/macros.h"
#include "column/calendar.h"
#include "column/zone_shim.h"

#define SECONDS_PER_ERA (INT64_C(86400) * DAYS_PER_ERA)
#define START_OF_1900 INT64_C(-2208988800)
#define START_OF_2300 INT64_C(10413792000)

enum { LONGEST_NAME = 64, LARGEST_OFFSET = 18 * 3600 };

static const struct {
    const char *short_id, *name;
} SHORT_IDS[] = {
    {"ACT", "Australia/Darwin"},
    {"AET", "Australia/Sydney"},
    {"AGT", "America/Argentina/Buenos_Aires"},
    {"ART", "Africa/Cairo"},
    {"AST", "America/Anchorage"},
    {"BET", "America/Sao_Paulo"},
    {"BST", "Asia/Dhaka"},
    {"CAT", "Africa/Harare"},
    {"CNT", "America/St_Johns"},
    {"CST", "America/Chicago"},
    {"CTT", "Asia/Shanghai"},
    {"EAT", "Africa/Addis_Ababa"},
    {"ECT", "Europe/Paris"},
    {"EST", "-05:00"},
    {"HST", "-10:00"},
    {"IET", "America/Indiana/Indianapolis"},
    {"IST", "Asia/Kolkata"},
    {"JST", "Asia/Tokyo"},
    {"MIT", "Pacific/Apia"},
    {"MST", "-07:00"},
    {"NET", "Asia/Yerevan"},
    {"NST", "Pacific/Auckland"},
    {"PLT", "Asia/Karachi"},
    {"PNT", "America/Phoenix"},
    {"PRT", "America/Puerto_Rico"},
    {"PST", "America/Los_Angeles"},
    {"SST", "Pacific/Guadalcanal"},
    {"VST", "Asia/Ho_Chi_Minh"},
};

/* Whether `text` has the shape of `pattern`, whose h, m and s stand for digits. */
static bool match_offset(Slice text, const char *pattern, int32_t *seconds) {
    if (strlen(pattern) != text.size)
        return false;
    int32_t parts[3] = {0};
    for (size_t i = 0; i < text.size; i++) {
        if (pattern[i] == ':' ? text.data[i] != ':' : !isdigit((unsigned char)text.data[i]))
            return false;
        if (pattern[i] != ':') {
            int32_t *part = &parts[(pattern[i] != 'h') + (pattern[i] == 's')];
            *part = *part * 10 + text.data[i] - '0';
        }
    }
    *seconds = parts[0] * 3600 + parts[1] * 60 + parts[2];
    return parts[1] < 60 && parts[2] < 60 && *seconds <= LARGEST_OFFSET;
}

bool zone_parse_offset(Slice name, int32_t *seconds) {
    static const char *const PATTERNS[] = {"hh:mm", "hh",  "hhmm",     "h",       "h:mm",
                                           "hh:m",  "h:m", "hh:mm:ss", "h:mm:ss", "hhmmss"};
    *seconds = 0;
    if (slice_equals(name, SLICE("Z")))
        return true;
    size_t prefix = 0;
    if (slice_starts_with(name, SLICE("UTC")) || slice_starts_with(name, SLICE("GMT")))
        prefix = 3;
    else if (slice_starts_with(name, SLICE("UT")))
        prefix = 2;
    if (name.size == prefix)
        return prefix > 0;
    char sign = name.data[prefix];
    for (size_t i = 0; (sign == '+' || sign == '-') && i < COUNT_OF(PATTERNS); i++)
        if (match_offset(slice_from(name, prefix + 1), PATTERNS[i], seconds)) {
            *seconds = sign == '-' ? -*seconds : *seconds;
            return true;
        }
    return false;
}

/* The name becomes a path under the zone folder, so it may not lead elsewhere. */
static bool is_region_name(const char *name) {
    size_t plain =
        strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-");
    return name[0] >= 'A' && name[0] <= 'Z' && name[plain] == '\0';
}

/* A region is not loaded, so it may yet turn out to be unknown. */
static bool zone_named(Slice name, const TimeZone **out) {
    *out = NULL;
    if (slice_equals(name, SLICE("UTC")) || slice_equals(name, SLICE("Etc/UTC")))
        return true;
    if (name.size == 0 || name.size > LONGEST_NAME || memchr(name.data, '\0', name.size))
        return false;
    for (size_t i = 0; name.size == 3 && i < COUNT_OF(SHORT_IDS); i++)
        if (memcmp(name.data, SHORT_IDS[i].short_id, 3) == 0)
            name = slice_of(SHORT_IDS[i].name);
    char text[LONGEST_NAME + 1] = {0};
    memcpy(text, name.data, name.size);
    int32_t offset;
    if (zone_parse_offset(name, &offset))
        *out = shim_zone_fixed(text, offset);
    else if (is_region_name(text))
        *out = shim_zone_region(text);
    return *out != NULL;
}

bool zone_find(Slice name, const TimeZone **out) {
    const TimeZone *zone;
    if (!zone_named(name, &zone) || (zone && !shim_zone_load(zone)))
        return false;
    *out = zone;
    return true;
}

const TimeZone *zone_local(void) {
    char target[PATH_MAX] = {0};
    const char *name = getenv("TZ");
    if (name && name[0] == ':')
        name++;
    if (!name || name[0] == '/') {
        const char *path = name ? name : "/etc/localtime";
        bool is_link = !strstr(path, "zoneinfo/") && readlink(path, target, sizeof target - 1) > 0;
        const char *inside = strstr(is_link ? target : path, "zoneinfo/");
        if (!inside)
            return shim_zone_region(path);
        name = inside + strlen("zoneinfo/");
    }
    const TimeZone *zone;
    return zone_named(slice_of(name), &zone) ? zone : NULL;
}

const char *zone_name(const TimeZone *zone) {
    return zone ? zone->name : "UTC";
}

/* cctz spells out 400 years of a rule that goes on, after which the calendar repeats. */
static bool rule_goes_on(const TimeZone *zone) {
    return zone->change_count && zone->utc_starts[zone->change_count - 1] > START_OF_2300;
}

static void ensure_loaded(const TimeZone *zone) {
    if (UNLIKELY(!__atomic_load_n(&zone->is_loaded, __ATOMIC_ACQUIRE)))
        shim_zone_load(zone);
}

static int64_t offset_micros(const TimeZone *zone, int64_t micros, bool is_local) {
    ensure_loaded(zone);
    size_t count = zone->change_count;
    if (count == 0)
        return zone->offsets[0] * MICROS_PER_SECOND;
    const int64_t *starts = is_local ? zone->local_starts : zone->utc_starts, *low = starts;
    int64_t second = floor_divide(micros, MICROS_PER_SECOND);
    if (second > starts[count - 1] && rule_goes_on(zone))
        second -= ((second - starts[count - 1]) / SECONDS_PER_ERA + 1) * SECONDS_PER_ERA;
    for (; count > 1; count -= count / 2)
        low += low[count / 2] <= second ? count / 2 : 0;
    return zone->offsets[low - starts + (*low <= second)] * MICROS_PER_SECOND;
}

static int64_t add_wrapping(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

int64_t zone_to_local(const TimeZone *zone, int64_t utc_micros) {
    return zone ? add_wrapping(utc_micros, offset_micros(zone, utc_micros, false)) : utc_micros;
}

int64_t zone_to_utc(const TimeZone *zone, int64_t local_micros) {
    return zone ? add_wrapping(local_micros, -offset_micros(zone, local_micros, true))
                : local_micros;
}

static int64_t standard_offset_micros(const TimeZone *zone) {
    if (!zone)
        return 0;
    ensure_loaded(zone);
    const int32_t *last = &zone->offsets[zone->change_count];
    return (rule_goes_on(zone) ? MIN(last[0], last[-1]) : last[0]) * MICROS_PER_SECOND;
}

int64_t calendar_rebase_micros(const TimeZone *zone, int64_t hybrid_micros) {
    if (hybrid_micros >= START_OF_1900 * MICROS_PER_SECOND)
        return hybrid_micros;
    /* Before 1900, Java's old calendar gives a zone the standard offset that it has today. */
    int64_t local = add_wrapping(hybrid_micros, standard_offset_micros(zone));
    int32_t days = (int32_t)floor_divide(local, MICROS_PER_DAY);
    int64_t shift = ((int64_t)calendar_rebase_days(days) - days) * MICROS_PER_DAY;
    return zone_to_utc(zone, add_wrapping(local, shift));
}
