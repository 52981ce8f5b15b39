/* Days to dates and back. Years are counted from March, so that a leap day is the last. */
#include "column/calendar.h"

enum {
    DAYS_PER_JULIAN_CYCLE = 1461,  /* 4 Julian years */
    JULIAN_EPOCH = 719470,         /* as GREGORIAN_EPOCH */
    FIRST_GREGORIAN_DAY = -141427, /* 1582-10-15 */
};

static CivilDate date_in_march_year(int64_t year, uint32_t day_of_year) {
    uint32_t month = (5 * day_of_year + 2) / 153;
    return (CivilDate){.year = (int32_t)(year + (month >= 10)),
                       .month = month < 10 ? month + 3 : month - 9,
                       .day = day_of_year - (153 * month + 2) / 5 + 1};
}

CivilDate calendar_from_days(int32_t days) {
    int64_t since_start = (int64_t)days + GREGORIAN_EPOCH;
    int64_t era = floor_divide(since_start, DAYS_PER_ERA);
    uint32_t day = since_start - era * DAYS_PER_ERA;
    uint32_t year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
    return date_in_march_year(era * 400 + year, day - (365 * year + year / 4 - year / 100));
}

int32_t calendar_days_in_month(int32_t year, int32_t month) {
    static const uint8_t DAYS[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return DAYS[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

int32_t calendar_rebase_days(int32_t hybrid_days) {
    if (hybrid_days >= FIRST_GREGORIAN_DAY)
        return hybrid_days;
    int64_t since_start = (int64_t)hybrid_days + JULIAN_EPOCH;
    int64_t cycle = floor_divide(since_start, DAYS_PER_JULIAN_CYCLE);
    uint32_t day = since_start - cycle * DAYS_PER_JULIAN_CYCLE;
    uint32_t year = (day - day / 1460) / 365;
    /* A leap day that only the Julian calendar has runs on into March, as in Spark. */
    return (int32_t)calendar_to_days(date_in_march_year(cycle * 4 + year, day - 365 * year));
}
