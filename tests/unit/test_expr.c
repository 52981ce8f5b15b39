/* The evaluator gives the same answers whatever the shapes and the selection. */
#include "column/compare.h"
#include "expr/function.h"
#include "expr/text_search.h"
#include "expr/value_set.h"
#include "expr_support.h"

enum { ROWS = 75 };

typedef struct Substitution {
    Fixture *f;
    const Batch *batch;
    uint32_t row;
} Substitution;

static StatusCode substitute(void *state, Expr *expr, Expr **replacement, Error *err) {
    const Substitution *at = state;
    ExprContext context = test_context(at->f);
    if (expr->kind != EXPR_COLUMN)
        return STATUS_OK;
    return expr_literal(&context, expr->type,
                        vector_get(at->batch->columns[expr->column - 1], at->row), replacement,
                        err);
}

/* NULL if the row raises. */
static Vector *evaluate_alone(Fixture *f, Expr *expr, const Batch *batch, uint32_t row) {
    Vector *result = NULL;
    OK(expr_rewrite(&f->arena, expr, substitute, &(Substitution){f, batch, row}, &expr, &f->err));
    return expr_evaluate_constant(f->budget, expr, &result, &f->err) == STATUS_OK ? result : NULL;
}

static void check_batch(Fixture *f, Expr *expr, Evaluator *evaluator, const Batch *batch) {
    uint32_t room[ROWS], safe[ROWS], count = 0;
    Vector *expected[ROWS] = {0};
    Selection rows = random_selection(f, ROWS, room);
    FOR_EACH_ROW (row, rows)
        if ((expected[row] = evaluate_alone(f, expr, batch, row)))
            safe[count++] = row;

    SCOPED(vector_release) Vector *result = NULL;
    if (count < rows.count) {
        assert_true(expr->can_fail);
        assert_int_equal(evaluator_run(evaluator, batch, rows, &result, &f->err), STATUS_FAILED);
        rows = (Selection){safe, count};
    }
    OK(evaluator_run(evaluator, batch, rows, &result, &f->err));
    assert_int_equal(result->count, ROWS);
    bool is_predicate = expr->type->kind == TYPE_BOOLEAN;
    Selection passed = {0};
    if (is_predicate)
        OK(evaluator_filter(evaluator, batch, rows, &passed, &f->err));
    count = 0;
    FOR_EACH_ROW (row, rows) {
        Value value = vector_get(expected[row], 0);
        if (vector_compare(result, row, expected[row], 0) != 0)
            fail_msg("row %u of %s", row, expr_text(f->budget, expr).text);
        assert_true(expr->nullable || !value.is_null);
        if (is_predicate && !value.is_null && value.integer)
            assert_int_equal(selection_row(passed, count++), row);
        vector_release(&expected[row]);
    }
    assert_int_equal(passed.count, count);
}

static void batches_agree_with_single_rows(void **state) {
    Fixture *f = *state;
    for (int round = 0; round < 600; round++) {
        Layout layout = test_layout(f);
        Expr *expr = round % 2 ? random_predicate(f, round % 5) : random_number(f, 1 + round % 3);
        SCOPED(evaluator_destroy) Evaluator *evaluator = NULL;
        OK(evaluator_create(f->budget, expr, &layout, &evaluator, &f->err));
        for (int i = 0; i < 2; i++) {
            SCOPED(batch_release) Batch batch = {0};
            OK(batch_init(f->budget, COLUMN_COUNT, ROWS, &batch, &f->err));
            for (size_t column = 0; column < COLUMN_COUNT; column++)
                batch.columns[column] = random_vector(f, column, ROWS);
            check_batch(f, expr, evaluator, &batch);
        }
        evaluator_destroy(&evaluator);
        arena_release(&f->arena);
    }
}

static Expr *make_pair(Fixture *f, Value a, Value b) {
    const Type *type = type_simple(TYPE_INT);
    return make_call(f, "struct", EXPRS(make_literal(f, type, a), make_literal(f, type, b)));
}

static Value pair_in_set(Fixture *f, const ValueSet *set, Value a, Value b) {
    ExprContext context = test_context(f);
    SCOPED(vector_release) Vector *result = NULL;
    Expr *expr;
    OK(expr_in_set(&context, make_pair(f, a, b), set, &expr, &f->err));
    OK(expr_evaluate_constant(f->budget, expr, &result, &f->err));
    return vector_get(result, 0);
}

static bool is_boolean(Value value, bool expected) {
    return !value.is_null && value.integer == expected;
}

static void rows_in_a_set_follow_null_logic(void **state) {
    Fixture *f = *state;
    Value one = value_integer(1), two = value_integer(2), three = value_integer(3);
    Expr *pairs[] = {make_pair(f, one, one), make_pair(f, two, VALUE_NULL)};
    ValueSet *set, *empty;
    OK(value_set_create(&f->arena, pairs[1]->type, &set, &f->err));
    OK(value_set_create(&f->arena, pairs[1]->type, &empty, &f->err));
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        SCOPED(vector_release) Vector *pair = NULL;
        OK(expr_evaluate_constant(f->budget, pairs[i], &pair, &f->err));
        OK(value_set_add(set, pair, selection_all(1), &f->err));
    }
    OK(value_set_finish(set, &f->err));
    OK(value_set_finish(empty, &f->err));
    assert_true(is_boolean(pair_in_set(f, set, one, one), true));
    assert_true(is_boolean(pair_in_set(f, set, one, two), false));
    assert_true(is_boolean(pair_in_set(f, set, three, VALUE_NULL), false));
    assert_true(pair_in_set(f, set, two, one).is_null);
    assert_true(pair_in_set(f, set, two, VALUE_NULL).is_null);
    assert_true(pair_in_set(f, set, VALUE_NULL, three).is_null);
    assert_true(is_boolean(pair_in_set(f, empty, VALUE_NULL, VALUE_NULL), false));
}

static void a_column_stays_bare_against_an_exact_literal(void **state) {
    Fixture *f = *state;
    ExprContext context = test_context(f);
    Expr *column = make_column(f, COLUMN_INT), *expr;
    OK(expr_compare(&context, COMPARE_LESS, column,
                    make_literal(f, type_decimal(2, 1), value_integer(20)), &expr, &f->err));
    assert_ptr_equal(expr->arguments.items[0], column);
    assert_string_equal(expr_text(f->budget, expr).text, "(c < 2.0)");
    OK(expr_compare(&context, COMPARE_LESS, column,
                    make_literal(f, type_decimal(2, 1), value_integer(25)), &expr, &f->err));
    assert_int_equal(expr->arguments.items[0]->kind, EXPR_CAST);
}

static void text_is_found_at_every_place(void **state) {
    Fixture *f = *state;
    char *letters;
    OK(ARENA_ARRAY(&f->arena, letters, 400, &f->err));
    for (int round = 0; round < 3000; round++) {
        for (size_t i = 0; i < 400; i++)
            letters[i] = (char)('a' + random_below(f, 3));
        Slice text = {letters, random_below(f, round % 2 ? 70 : 300)};
        Slice part = {letters + 350, 1 + random_below(f, 5)};
        size_t start = random_below(f, (uint32_t)text.size + 1);
        const char *found = memmem(letters + start, text.size - start, part.data, part.size);
        assert_int_equal(text_find(text, start, part), found ? found - letters : NOT_FOUND);
        TextSearch search = text_search(text, start, part);
        for (; found; found = memmem(letters + start, text.size - start, part.data, part.size)) {
            assert_int_equal(text_search_next(&search), found - letters);
            start = (size_t)(found - letters) + part.size;
        }
        assert_int_equal(text_search_next(&search), NOT_FOUND);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(batches_agree_with_single_rows),
        TEST(rows_in_a_set_follow_null_logic),
        TEST(a_column_stays_bare_against_an_exact_literal),
        TEST(text_is_found_at_every_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
