/* calendar_from_days for loops that inline it. Years are counted from March, so that a leap day is
 * the last. */
#pragma once

#include "base/macros.h"
#include "column/calendar.h"

enum { DAYS_PER_JULIAN_CYCLE = 1461 }; /* 4 years */

static ALWAYS_INLINE CivilDate date_in_march_year(int64_t year, uint32_t day_of_year) {
    uint32_t month = (5 * day_of_year + 2) / 153, is_next_year = month >= 10;
    return (CivilDate){.year = (int32_t)(year + is_next_year),
                       .month = (int32_t)(month + 3 - 12 * is_next_year),
                       .day = (int32_t)(day_of_year - (153 * month + 2) / 5 + 1)};
}

/* In quarters of a day, all centuries are equally long, and so are all years of one. */
static ALWAYS_INLINE CivilDate calendar_split_days(int32_t days) {
    const int64_t eras = 1 << 14; /* added so that no day is negative */
    uint64_t quarters = 4 * (uint64_t)(eras * DAYS_PER_ERA + GREGORIAN_EPOCH + days) + 3;
    uint32_t of_century = quarters % DAYS_PER_ERA | 3;
    int64_t year = (int64_t)(quarters / DAYS_PER_ERA) * 100 + of_century / DAYS_PER_JULIAN_CYCLE;
    return date_in_march_year(year - eras * 400, of_century % DAYS_PER_JULIAN_CYCLE / 4);
}
