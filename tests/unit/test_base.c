/* The budget, arenas, names and the thread pool. */
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/name.h"
#include "support.h"

static void budget_refuses_past_its_limit_and_outlives_its_owner(void **state) {
    Fixture *f = *state;
    Budget *budget;
    OK(budget_create(10000, &budget, &f->err));
    SCOPED(memory_free) char *first = NULL;
    char *second = NULL;
    OK(MEMORY_ARRAY(budget, first, 6000, &f->err));
    FAILS(MEMORY_ARRAY(budget, second, 6000, &f->err), ERR_OUT_OF_MEMORY);
    FAILS(memory_allocate(budget, SIZE_MAX, 8, &second, &f->err), ERR_OUT_OF_MEMORY);
    OK(memory_resize(budget, 100, 1, &first, &f->err));
    assert_in_range(budget_used_bytes(budget), 100, 200);
    budget_release(&budget);
}

static void lists_keep_their_items_as_they_grow(void **state) {
    Fixture *f = *state;
    LIST(size_t) list = {0};
    for (size_t i = 0; i < 1000; i++)
        OK(LIST_PUSH(&f->arena, list, i, &f->err));
    size_t sum = 0;
    FOR_EACH (item, list)
        sum += *item;
    assert_int_equal(sum, 499500);
}

static void names_ignore_case_beyond_ascii(void **state) {
    Fixture *f = *state;
    assert_true(name_equals("ŻÓŁW_1", "żółw_1"));
    assert_false(name_equals("ab", "abc"));
    NameIndex index = {0};
    for (size_t i = 0; i < 100; i++) {
        const char *name;
        OK(arena_printf(&f->arena, &name, &f->err, "Ćol%zu", i));
        OK(name_index_add(&f->arena, &index, name, i, &f->err));
    }
    size_t position;
    assert_true(name_index_find(&index, "ćOL42", &position));
    assert_int_equal(position, 42);
    assert_false(name_index_find(&index, "col42", &position));
}

typedef struct Counter {
    const Runtime *runtime;
    atomic_size_t total;
} Counter;

static Status count_one(void *context, size_t task, size_t worker, Error *err) {
    Counter *counter = context;
    if (task >= 50 || worker >= runtime_threads(counter->runtime))
        return error_set(err, ERR_INTERNAL_ERROR, "task %zu", task);
    counter->total++;
    return STATUS_OK;
}

static Status count_fifty(void *context, size_t task, size_t worker, Error *err) {
    (void)task, (void)worker;
    return runtime_run(((Counter *)context)->runtime, 50, count_one, context, err);
}

static void tasks_nest_fail_in_order_and_cancel(void **state) {
    Fixture *f = *state;
    Counter counter = {.runtime = &f->runtime};
    OK(runtime_run(&f->runtime, 200, count_fifty, &counter, &f->err));
    assert_int_equal(counter.total, 10000);
    FAILS(runtime_run(&f->runtime, 100, count_one, &counter, &f->err), ERR_INTERNAL_ERROR);
    assert_string_equal(f->err.message, "task 50");
    f->runtime.cancelled = true;
    FAILS(runtime_run(&f->runtime, 10, count_one, &counter, &f->err), ERR_CANCELLED);
}

static void the_pool_works_after_a_fork(void **state) {
    Fixture *f = *state;
    Counter counter = {.runtime = &f->runtime};
    OK(runtime_run(&f->runtime, 2, count_fifty, &counter, &f->err));
    pid_t child = fork();
    if (child == 0)
        _exit(runtime_run(&f->runtime, 2, count_fifty, &counter, &f->err) || counter.total != 200);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(budget_refuses_past_its_limit_and_outlives_its_owner),
        TEST(lists_keep_their_items_as_they_grow),
        TEST(names_ignore_case_beyond_ascii),
        TEST(tasks_nest_fail_in_order_and_cancel),
        TEST(the_pool_works_after_a_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
