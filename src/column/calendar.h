/* The proleptic Gregorian calendar, time zones, and the hybrid calendar of old Spark files. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_MINUTE (60 * MICROS_PER_SECOND)
#define MICROS_PER_HOUR (60 * MICROS_PER_MINUTE)
#define MICROS_PER_DAY (86400 * MICROS_PER_SECOND)

static inline int64_t floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

static inline int64_t floor_modulo(int64_t value, int64_t divisor) {
    return value % divisor + (value % divisor < 0 ? divisor : 0);
}

/* Monday is 0. */
static inline int64_t calendar_weekday(int64_t days) {
    return floor_modulo(days + 3, 7);
}

typedef struct CivilDate {
    int32_t year;
    int32_t month; /* from 1 */
    int32_t day;   /* from 1 */
} CivilDate;

CivilDate calendar_from_days(int32_t days);
int32_t calendar_days_in_month(int32_t year, int32_t month);

enum {
    DAYS_PER_ERA = 146097,    /* 400 years */
    GREGORIAN_EPOCH = 719468, /* days from 0000-03-01 to 1970-01-01 */
};

static inline int64_t calendar_to_days(CivilDate date) {
    const int64_t eras = 1 << 23; /* added so that no year is negative */
    uint32_t is_early = date.month <= 2;
    uint64_t year = date.year + eras * 400 - is_early;
    uint32_t month = date.month + 12 * is_early - 3;
    uint64_t days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    return (int64_t)days + date.day - 1 - eras * DAYS_PER_ERA - GREGORIAN_EPOCH;
}

/* Immutable, shared between threads, and never freed. NULL stands for UTC. */
typedef struct TimeZone TimeZone;

/* A region, an offset or a short id, as Spark accepts them. False if it is none of those. */
bool zone_find(Slice name, const TimeZone **out);
/* Just the offsets among those, in seconds east: "Z", "+01:30", "-8", "GMT+2". */
bool zone_parse_offset(Slice name, int32_t *seconds);
/* The machine's: TZ, else /etc/localtime, else UTC. */
const TimeZone *zone_local(void);
const char *zone_name(const TimeZone *zone);
/* As in Java, a time in a gap moves forward, and one in an overlap takes the earlier offset.
 * These wrap on overflow. */
int64_t zone_to_local(const TimeZone *zone, int64_t utc_micros);
int64_t zone_to_utc(const TimeZone *zone, int64_t local_micros);

/* Spark's rebasing of values that were written in the Julian calendar before 1582. */
int32_t calendar_rebase_days(int32_t hybrid_days);
int64_t calendar_rebase_micros(const TimeZone *zone, int64_t hybrid_micros);
