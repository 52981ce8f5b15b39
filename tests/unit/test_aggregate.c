/* Accumulating in batches of any shape, and merging, gives what one pass over plain rows gives. */
#include "column/compare.h"
#include "expr/aggregate.h"
#include "expr_support.h"

enum { ROWS = 90, BATCHES = 30, GROUPS = 6 };

typedef struct Sample {
    const char *name;
    size_t argument_count;
    uint32_t columns; /* it takes the first so many */
} Sample;

static void feed_by_rows(Fixture *f, Accumulator *accumulator, Vector **arguments, Selection rows,
                         const uint32_t *groups) {
    FOR_EACH_ROW (row, rows) {
        Vector *single[2];
        for (size_t i = 0; i < 2; i++)
            OK(vector_gather(f->budget, arguments[i], (Selection){&row, 1}, &single[i], &f->err));
        OK(accumulator_update(accumulator, single, selection_all(1), &groups[row_position], GROUPS,
                              &f->err));
        vector_release(&single[0]);
        vector_release(&single[1]);
    }
}

static void check_sample(Fixture *f, const Sample *sample, size_t column) {
    ExprContext context = test_context(f);
    Exprs expressions = EXPRS(make_column(f, column), make_column(f, COLUMN_INT));
    expressions.count = sample->argument_count;
    AggregateCall call = {0};
    OK(aggregate_bind(&context, sample->name, expressions, &call, &f->err));
    Accumulator *plain, *halves[2];
    OK(accumulator_create(f->budget, &call, &plain, &f->err));
    for (size_t i = 0; i < 2; i++)
        OK(accumulator_create(f->budget, &call, &halves[i], &f->err));

    /* The second half numbers the groups the other way round, and the last group gets no rows. */
    static const uint32_t REVERSED[GROUPS] = {4, 3, 2, 1, 0, 5};
    for (int batch = 0; batch < BATCHES; batch++) {
        bool second = batch >= BATCHES / 2;
        Vector *arguments[] = {random_vector(f, column, ROWS), random_vector(f, COLUMN_INT, ROWS)};
        uint32_t room[ROWS], groups[ROWS], own_groups[ROWS];
        Selection rows = random_selection(f, ROWS, room);
        for (uint32_t i = 0; i < ROWS; i++) {
            groups[i] = random_below(f, GROUPS - 1);
            own_groups[i] = second ? REVERSED[groups[i]] : groups[i];
        }
        feed_by_rows(f, plain, arguments, rows, groups);
        OK(accumulator_update(halves[second], arguments, rows, own_groups, GROUPS, &f->err));
        vector_release(&arguments[0]);
        vector_release(&arguments[1]);
    }
    OK(accumulator_merge(halves[0], halves[1], REVERSED, GROUPS, GROUPS, &f->err));

    SCOPED(vector_release) Vector *expected = NULL;
    SCOPED(vector_release) Vector *merged = NULL;
    StatusCode status = accumulator_finish(plain, GROUPS, &expected, &f->err);
    assert_int_equal(accumulator_finish(halves[0], GROUPS, &merged, &f->err), status);
    for (uint32_t group = 0; status == STATUS_OK && group < GROUPS; group++)
        if (vector_compare(expected, group, merged, group) != 0)
            fail_msg("%s of %s differs", sample->name, type_name(column_type(column)).text);
    accumulator_destroy(&plain);
    accumulator_destroy(&halves[0]);
    accumulator_destroy(&halves[1]);
}

static void merged_batches_agree_with_single_rows(void **state) {
    static const Sample SAMPLES[] = {
        {"count", 2, COLUMN_COUNT},        {"sum", 1, NUMBER_COLUMNS},
        {"avg", 1, NUMBER_COLUMNS},        {"min", 1, COLUMN_COUNT},
        {"max", 1, COLUMN_COUNT},          {"first", 1, COLUMN_COUNT},
        {"last", 1, COLUMN_COUNT},         {"min_by", 2, COLUMN_COUNT},
        {"max_by", 2, COLUMN_COUNT},       {"bit_xor", 1, COLUMN_DOUBLE},
        {"collect_list", 1, COLUMN_COUNT}, {"collect_set", 1, COLUMN_COUNT},
    };
    for (size_t i = 0; i < COUNT_OF(SAMPLES); i++)
        for (size_t column = 0; column < SAMPLES[i].columns; column++)
            check_sample(*state, &SAMPLES[i], column);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(merged_batches_agree_with_single_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
