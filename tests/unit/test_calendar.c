/* The calendar, zones and rebasing, and the decimal conversions that casts stand on. */
#include <time.h>

#include "column/calendar.h"
#include "column/decimal.h"
#include "support.h"

static int64_t at(int32_t year, int32_t month, int32_t day, int64_t seconds) {
    return (calendar_to_days((CivilDate){year, month, day}) * 86400 + seconds) * MICROS_PER_SECOND;
}

static void dates_agree_with_the_c_library(void **state) {
    Fixture *f = *state;
    for (int round = 0; round < 20000; round++) {
        int32_t days = (int32_t)random_bits(f) >> round % 16;
        struct tm expected;
        gmtime_r(&(time_t){(time_t)days * 86400}, &expected);
        CivilDate date = calendar_from_days(days);
        assert_int_equal(date.year, expected.tm_year + 1900);
        assert_int_equal(date.month, expected.tm_mon + 1);
        assert_int_equal(date.day, expected.tm_mday);
        assert_int_equal(calendar_to_days(date), days);
    }
}

static void zones_agree_with_the_c_library(void **state) {
    Fixture *f = *state;
    static const char *const NAMES[] = {"America/New_York", "Australia/Lord_Howe", "Asia/Kolkata"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        setenv("TZ", NAMES[i], 1);
        tzset();
        const TimeZone *zone = zone_local();
        assert_string_equal(zone_name(zone), NAMES[i]);
        for (int round = 0; round < 5000; round++) {
            time_t second =
                (time_t)(random_bits(f) % (round % 2 ? 7000000000 : 90000000000)) - 4000000000;
            struct tm expected;
            localtime_r(&second, &expected);
            assert_int_equal(zone_to_local(zone, second * MICROS_PER_SECOND),
                             (second + expected.tm_gmtoff) * MICROS_PER_SECOND);
        }
    }
}

static void a_zone_name_is_not_a_path(void **state) {
    (void)state;
    const TimeZone *zone;
    assert_false(zone_find(SLICE("Europe/../UTC"), &zone));
    assert_false(zone_find(SLICE("/etc/localtime"), &zone));
    assert_false(zone_find(SLICE("Europe"), &zone));
}

static void old_dates_keep_their_spelling_when_rebased(void **state) {
    (void)state;
    assert_int_equal(calendar_rebase_days(-141427), -141427);
    assert_int_equal(calendar_rebase_days(-141428), calendar_to_days((CivilDate){1582, 10, 4}));
    assert_int_equal(calendar_rebase_days(-719164), calendar_to_days((CivilDate){1, 1, 1}));
    assert_int_equal(calendar_rebase_days(-354221), calendar_to_days((CivilDate){1000, 3, 1}));
    assert_int_equal(calendar_rebase_micros(NULL, -719164 * MICROS_PER_DAY), at(1, 1, 1, 0));

    /* Midnight at -08:00 was meant as midnight, which the city's own clock put at -07:52:58. */
    const TimeZone *zone;
    assert_true(zone_find(SLICE("America/Los_Angeles"), &zone));
    assert_int_equal(calendar_rebase_micros(zone, at(1800, 1, 1, 28800)), at(1800, 1, 1, 28378));
    assert_int_equal(calendar_rebase_micros(zone, at(1950, 1, 1, 0)), at(1950, 1, 1, 0));
}

static void decimals_round_half_up(void **state) {
    (void)state;
    Int128 result;
    for (int digits = 1; digits <= 38; digits++)
        assert_true(DECIMAL_POWERS[digits] == DECIMAL_POWERS[digits - 1] * 10);
    assert_true(decimal_rescale(-1250, 3, 2, 1, &result) && result == -13);
    assert_false(decimal_rescale(9950, 3, 2, 1, &result));
    assert_true(decimal_rescale(DECIMAL_POWERS[38] - 1, 38, 1, 0, &result) && result == 1);
    assert_false(decimal_rescale(1, 0, 38, 38, &result));
    assert_true(decimal_from_double(1.005, 5, 2, &result) && result == 101);
    assert_false(decimal_from_double(1e38, 38, 0, &result));
    assert_true(decimal_to_double(DECIMAL_POWERS[30] + 1, 31) == 0.1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(dates_agree_with_the_c_library), TEST(zones_agree_with_the_c_library),
        TEST(a_zone_name_is_not_a_path),      TEST(old_dates_keep_their_spelling_when_rebased),
        TEST(decimals_round_half_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
