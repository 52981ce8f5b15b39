/* The pruner never drops a container that holds a matching row, and does drop those it should. */
#include "expr/prune.h"
#include "expr/value_set.h"
#include "expr_support.h"

enum { CONTAINERS = 24, CONTAINER_ROWS = 3, ROWS = CONTAINERS * CONTAINER_ROWS };

typedef struct Table {
    Batch rows;
    Bounds bounds[COLUMN_COUNT];
} Table;

static void table_release(Table *table) {
    batch_release(&table->rows);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        bounds_release(&table->bounds[i]);
}

static StatusCode give_bounds(void *state, FieldPath path, Bounds *out, Error *err) {
    const Bounds *bounds = &((Table *)state)->bounds[path.steps[0]];
    (void)err;
    *out = (Bounds){vector_retain(bounds->min), vector_retain(bounds->max),
                    vector_retain(bounds->null_count), vector_retain(bounds->row_count),
                    bounds->exact};
    return STATUS_OK;
}

static void set_bound(Fixture *f, Vector **bound, const Type *type, uint32_t container,
                      Value value) {
    if (!*bound)
        OK(vector_create(f->budget, type, CONTAINERS, bound, &f->err));
    OK(vector_set(*bound, container, value, &f->err));
}

static Value perhaps_unknown(Fixture *f, Value value) {
    return random_below(f, 12) ? value : VALUE_NULL;
}

static void fill_column(Fixture *f, Table *table, size_t column) {
    const Type *type = column_type(column), *counter = type_simple(TYPE_LONG);
    Bounds *bounds = &table->bounds[column];
    bounds->exact = random_below(f, 4) == 0;
    OK(vector_create(f->budget, type, ROWS, &table->rows.columns[column], &f->err));
    for (uint32_t container = 0; container < CONTAINERS; container++) {
        Value value = random_value(f, column), min = VALUE_NULL, max = VALUE_NULL;
        int nulls = 0;
        for (uint32_t i = 0; i < CONTAINER_ROWS; i++) {
            if (!bounds->exact && random_below(f, 2))
                value = random_value(f, column);
            OK(vector_set(table->rows.columns[column], container * CONTAINER_ROWS + i, value,
                          &f->err));
            nulls += value.is_null;
            if (min.is_null || (!value.is_null && value_compare(type, value, min) < 0))
                min = value;
            if (value_compare(type, value, max) > 0)
                max = value;
        }
        set_bound(f, &bounds->min, type, container, bounds->exact ? min : perhaps_unknown(f, min));
        if (bounds->exact)
            continue;
        set_bound(f, &bounds->max, type, container, perhaps_unknown(f, max));
        set_bound(f, &bounds->null_count, counter, container,
                  perhaps_unknown(f, value_integer(nulls)));
        set_bound(f, &bounds->row_count, counter, container, value_integer(CONTAINER_ROWS));
    }
}

/* Gives how many containers were dropped. */
static uint32_t check_predicate(Fixture *f, Table *table, const Expr *predicate) {
    Layout layout = test_layout(f);
    uint8_t keep[CONTAINERS];
    memset(keep, 1, sizeof keep);
    OK(prune(f->budget, predicate, &layout, give_bounds, table, CONTAINERS, keep, &f->err));
    SCOPED(evaluator_destroy) Evaluator *evaluator = NULL;
    OK(evaluator_create(f->budget, predicate, &layout, &evaluator, &f->err));
    uint32_t dropped_rows = 0;
    for (uint32_t row = 0; row < ROWS; row++) {
        Selection passed;
        if (keep[row / CONTAINER_ROWS])
            continue;
        dropped_rows++;
        if (evaluator_filter(evaluator, &table->rows, (Selection){&row, 1}, &passed, &f->err) ==
                STATUS_OK &&
            passed.count)
            fail_msg("row %u of %s is lost", row, expr_text(f->budget, predicate).text);
    }
    return dropped_rows / CONTAINER_ROWS;
}

static void no_matching_row_is_lost(void **state) {
    Fixture *f = *state;
    enum { TABLES = 100, PREDICATES = 40 };
    uint32_t dropped = 0;
    for (int round = 0; round < TABLES; round++) {
        SCOPED(table_release) Table table = {0};
        OK(batch_init(f->budget, COLUMN_COUNT, ROWS, &table.rows, &f->err));
        for (size_t column = 0; column < COLUMN_COUNT; column++)
            fill_column(f, &table, column);
        for (int i = 0; i < PREDICATES; i++)
            dropped += check_predicate(f, &table, random_predicate(f, i % 4));
        arena_release(&f->arena);
    }
    assert_true(dropped > TABLES * PREDICATES * CONTAINERS / 4);
}

/* Container i spans i * SPAN to (i + 1) * SPAN - 1, and only every third holds keys. */
static void check_keys(Fixture *f, uint32_t key_count) {
    enum { SPAN = 1 << 20 };
    const Type *type = column_type(COLUMN_LONG);
    SCOPED(table_release) Table table = {0};
    for (uint32_t i = 0; i < CONTAINERS; i++) {
        set_bound(f, &table.bounds[COLUMN_LONG].min, type, i, value_integer(i * SPAN));
        set_bound(f, &table.bounds[COLUMN_LONG].max, type, i, value_integer((i + 1) * SPAN - 1));
    }
    SCOPED(vector_release) Vector *keys = NULL;
    OK(vector_create(f->budget, type, key_count, &keys, &f->err));
    for (uint32_t i = 0; i < key_count; i++)
        ((int64_t *)keys->values)[i] =
            i * 3 % CONTAINERS * SPAN + SPAN / 4 + random_below(f, SPAN / 2);

    ExprContext context = test_context(f);
    Layout layout = test_layout(f);
    ValueSet *set;
    Expr *predicate;
    uint8_t keep[CONTAINERS];
    memset(keep, 1, sizeof keep);
    OK(value_set_create(&f->arena, type, &set, &f->err));
    OK(expr_in_set(&context, make_column(f, COLUMN_LONG), set, &predicate, &f->err));
    OK(value_set_add(set, keys, selection_all(key_count), &f->err));
    OK(value_set_finish(set, &f->err));
    OK(prune(f->budget, predicate, &layout, give_bounds, &table, CONTAINERS, keep, &f->err));
    for (uint32_t i = 0; i < CONTAINERS; i++)
        assert_int_equal(keep[i], key_count && i % 3 == 0);
}

static void sets_of_any_size_skip_their_gaps(void **state) {
    check_keys(*state, 0);
    check_keys(*state, 40);
    check_keys(*state, 300000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(no_matching_row_is_lost),
        TEST(sets_of_any_size_skip_their_gaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
