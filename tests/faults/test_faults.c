/* Fails each allocation, each system call and each request of a statement in turn, and cuts the
 * power before each change to the disk. FAULT_STRIDE=1 tries every call; by default a sample is
 * tried. `test_faults [TESTS [TRIALS...]]` takes patterns of names, such as '*request*' 'stream*'.
 */
#include <fnmatch.h>

#include "support.h"
#include "trial.h"

enum {
    SAMPLE_STRIDE = 211,
    SAMPLE_SHARES = 3,
    MOST_POWER_STRIDE = 17,
    LONG_STRIDE = 7, /* times as much in a sample, for the trials that go through batches */
};

static long stride = SAMPLE_STRIDE;
static char **wanted_names;

/* In a sample, each test takes its share of the trials. */
static bool is_wanted(const Trial *trial) {
    static size_t turn;
    turn += trial == TRIALS;
    for (char **name = wanted_names; *name; name++)
        if (fnmatch(*name, trial->name, 0) == 0)
            return true;
    return !*wanted_names &&
           (stride != SAMPLE_STRIDE || (turn + (size_t)(trial - TRIALS)) % SAMPLE_SHARES == 0);
}

static bool is_long(const Trial *trial) {
    return trial->spills || strstr(trial->name, "stream") == trial->name;
}

/* Each call fails in every way: for each spell, and a request also with each harm. */
static void fail_each_call(CallKind kind, bool is_remote) {
    long spells = kind == CALL_REQUEST ? 3 : 2, harms = kind == CALL_REQUEST ? HARM_COUNT : 1;
    for (size_t i = 0; i < TRIAL_COUNT; i++) {
        const Trial *trial = &TRIALS[i];
        if (!is_wanted(trial) || ((trial->spills || trial->is_local) && is_remote))
            continue;
        trial_begin(trial, is_remote);
        long step = stride * (stride > MOST_POWER_STRIDE && is_long(trial) ? LONG_STRIDE : 1);
        long way = (long)i * 13 % step;
        do {
            faults = (Faults){.calls_left = way / spells / harms,
                              .spell = (Spell)(way % spells),
                              .harm = (Harm)(way / spells % harms)};
            way += step;
        } while (trial_run_failing(kind, way % 5 < 2 ? 2 : 1));
    }
}

static void test_an_allocation_fails(void **state) {
    (void)state;
    fail_each_call(CALL_ALLOCATION, false);
}

static void test_an_allocation_fails_on_a_remote_store(void **state) {
    (void)state;
    fail_each_call(CALL_ALLOCATION, true);
}

static void test_a_system_call_fails(void **state) {
    (void)state;
    fail_each_call(CALL_SYSTEM, false);
}

static void test_a_request_fails(void **state) {
    (void)state;
    fail_each_call(CALL_REQUEST, true);
}

static void test_the_power_fails(void **state) {
    (void)state;
    for (size_t i = 0; i < TRIAL_COUNT; i++) {
        if (!is_wanted(&TRIALS[i]) || TRIALS[i].spills)
            continue;
        trial_begin(&TRIALS[i], false);
        trial_run_losing_power(MIN(stride, MOST_POWER_STRIDE));
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_power_fails),
        cmocka_unit_test(test_a_system_call_fails),
        cmocka_unit_test(test_an_allocation_fails),
        cmocka_unit_test(test_a_request_fails),
        cmocka_unit_test(test_an_allocation_fails_on_a_remote_store),
    };
    const char *asked = getenv("FAULT_STRIDE");
    stride = asked ? strtol(asked, NULL, 10) : SAMPLE_STRIDE;
    wanted_names = arguments + MIN(count, 2);
    cmocka_set_test_filter(count > 1 ? arguments[1] : "*");
    if (stride < 1 || !trials_start())
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return trials_stop() ? failures : 1;
}
