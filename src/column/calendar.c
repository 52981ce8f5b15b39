/* Days to dates and back. */
#include "column/calendar.h"

#include "column/calendar_split.h"

enum {
    JULIAN_EPOCH = 719470,         /* as GREGORIAN_EPOCH */
    FIRST_GREGORIAN_DAY = -141427, /* 1582-10-15 */
};

CivilDate calendar_from_days(int32_t days) {
    return calendar_split_days(days);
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
