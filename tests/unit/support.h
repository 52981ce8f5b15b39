/* What every unit test needs: cmocka, a runtime that must not leak, a folder and seeded numbers. */
#pragma once

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/runtime.h"

typedef struct Fixture {
    Runtime runtime;
    Budget *budget;
    Arena arena;
    Error err;
    char folder[32];
    uint64_t seed;
} Fixture;

/* These expect `Fixture *f = *state;` in scope. */
#define OK(call)                                                                                   \
    do {                                                                                           \
        if ((call) != STATUS_OK) {                                                                 \
            fail_msg("[%s] %s", error_class_name(f->err.error_class), f->err.message);             \
            abort();                                                                               \
        }                                                                                          \
    } while (0)
#define FAILS(call, expected_class)                                                                \
    do {                                                                                           \
        assert_int_equal(call, STATUS_FAILED);                                                     \
        assert_string_equal(error_class_name(f->err.error_class),                                  \
                            error_class_name(expected_class));                                     \
    } while (0)
#define TEST(function) cmocka_unit_test_setup_teardown(function, fixture_setup, fixture_teardown)

static inline uint64_t random_bits(Fixture *f) {
    uint64_t bits = f->seed += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static inline uint32_t random_below(Fixture *f, uint32_t bound) {
    return (uint32_t)(random_bits(f) % bound);
}

static inline const char *fixture_path(Fixture *f, const char *name) {
    const char *path;
    OK(arena_printf(&f->arena, &path, &f->err, "%s/%s", f->folder, name));
    return path;
}

static inline int fixture_setup(void **state) {
    static Fixture fixture;
    Fixture *f = *state = &fixture;
    *f = (Fixture){.folder = "/tmp/silt-test-XXXXXX", .seed = 1};
    assert_non_null(mkdtemp(f->folder));
    OK(budget_create((size_t)2 << 30, &f->budget, &f->err));
    f->arena.budget = f->runtime.budget = f->budget;
    f->runtime.batch_rows = BATCH_ROWS;
    OK(pool_create(f->budget, 3, &f->runtime.pool, &f->err));
    return 0;
}

static inline int remove_entry(const char *path, const struct stat *info, int kind,
                               struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static inline int fixture_teardown(void **state) {
    Fixture *f = *state;
    arena_release(&f->arena);
    pool_destroy(&f->runtime.pool);
    assert_int_equal(budget_used_bytes(f->budget), 0);
    budget_release(&f->budget);
    return nftw(f->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
