/* Sorting, by row numbers and in buckets, against plain comparisons. */
#include "column/compare.h"
#include "exec/order.h"
#include "exec/projection.h"
#include "random_vectors.h"

enum { KEY_COUNT = 3, TEXT_BYTES = 40 };

/* Of any size, and often near a few others. */
static uint64_t clustered_bits(Fixture *f, int style) {
    uint64_t bits = random_bits(f);
    switch (style) {
    case 0:
        return bits;
    case 1:
        return (uint64_t)((int64_t)bits >> random_below(f, 64));
    case 2:
        return (bits % 3 << 62) + random_below(f, 50) - 1;
    default:
        return bits % 1000 << 9;
    }
}

static Value clustered_value(Fixture *f, const Type *type, int style, char text[TEXT_BYTES]) {
    uint64_t bits = clustered_bits(f, style);
    if (type->physical == PHYSICAL_STRING) {
        memset(text, style % 2 ? 0 : 0xff, TEXT_BYTES);
        memcpy(text + (size_t)style * 5, &bits, sizeof bits);
        return value_bytes((Slice){text, style == 3 ? TEXT_BYTES : random_below(f, 24)});
    }
    if (type_is_float(type))
        return value_real((double)(int64_t)bits / 3);
    return type->physical == PHYSICAL_I64    ? value_integer((int64_t)bits)
           : type->physical == PHYSICAL_I128 ? value_integer((Int128)(int64_t)bits * 1000)
           : type->physical == PHYSICAL_I32  ? value_integer((int32_t)bits)
                                             : random_value(f, type);
}

static Vector *random_key(Fixture *f, const Type *type, uint32_t count) {
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    OK(builder_create(f->budget, type, &builder, &f->err));
    bool nullable = random_below(f, 2);
    int style = (int)random_below(f, 4);
    uint32_t common_share =
        type_is_nested(type) || type->kind == TYPE_NULL ? 8 : random_below(f, 9);
    char text[TEXT_BYTES];
    for (uint32_t row = 0; row < count; row++)
        if (random_below(f, 8) < common_share)
            append_random_row(f, builder, nullable);
        else
            OK(builder_append_value(builder, clustered_value(f, type, style, text), &f->err));
    Vector *vector;
    OK(builder_finish(builder, &vector, &f->err));
    return vector;
}

/* The columns are the keys, a payload of any type, and the row's number. */
static void random_input(Fixture *f, const ExprContext *context, uint32_t count, Batch *rows,
                         Layout *layout, SortKeys *keys) {
    static const TypeKind COMMON[] = {TYPE_LONG, TYPE_STRING, TYPE_DOUBLE, TYPE_INT};
    OK(batch_init(f->budget, KEY_COUNT + 2, count, rows, &f->err));
    for (uint32_t i = 0; i <= KEY_COUNT; i++) {
        const Type *type = random_below(f, 2) ? type_simple(COMMON[random_below(f, 4)])
                                              : random_type(f, random_below(f, 3) == 0);
        rows->columns[i] = random_key(f, type, count);
        OK(LIST_PUSH(&f->arena, *layout, ((LayoutColumn){i + 1, type}), &f->err));
    }
    const Type *number = type_simple(TYPE_INT);
    OK(vector_create(f->budget, number, count, &rows->columns[KEY_COUNT + 1], &f->err));
    for (uint32_t row = 0; row < count; row++)
        ((uint32_t *)rows->columns[KEY_COUNT + 1]->values)[row] = row;
    OK(LIST_PUSH(&f->arena, *layout, ((LayoutColumn){KEY_COUNT + 2, number}), &f->err));
    Exprs columns = {0};
    OK(layout_expressions(context, *layout, &columns, &f->err));
    for (uint32_t i = 0, total = 1 + random_below(f, KEY_COUNT); i < total; i++) {
        SortKey key = {columns.items[i], random_below(f, 2), random_below(f, 2)};
        OK(LIST_PUSH(&f->arena, *keys, key, &f->err));
    }
}

static int compare_rows(SortKeys keys, const Batch *rows, uint32_t a, uint32_t b) {
    for (size_t i = 0; i < keys.count; i++) {
        const Vector *column = rows->columns[i];
        int order = vector_compare(column, a, column, b);
        bool has_null = vector_is_null(column, a) || vector_is_null(column, b);
        if (order)
            return (has_null ? !keys.items[i].nulls_first : keys.items[i].descending) ? -order
                                                                                      : order;
    }
    return (a > b) - (a < b);
}

static void check_sort(Fixture *f, uint32_t count) {
    ExprContext expressions = {.arena = &f->arena};
    ExecContext context = {&f->runtime, &expressions, 0};
    SCOPED(batch_release) Batch rows = {0};
    SCOPED(batch_release) Batch sorted = {0};
    SCOPED(memory_free) uint32_t *order = NULL;
    Layout layout = {0};
    SortKeys keys = {0};
    random_input(f, &expressions, count, &rows, &layout, &keys);
    OK(order_rows(&f->runtime, keys, rows.columns, count, &order, &f->err));
    for (uint32_t i = 1; i < count; i++)
        assert_true(order[i] < count && compare_rows(keys, &rows, order[i - 1], order[i]) < 0);

    uint64_t limit = random_below(f, 3) ? UINT64_MAX : 1 + (count >> random_below(f, 12));
    Batch shared = {0};
    Operator *sort;
    OK(batch_share(f->budget, &rows, &shared, &f->err));
    OK(exec_rows(&context, layout, &shared, &sort, &f->err));
    OK(exec_sort(&context, sort, keys, limit, &sort, &f->err));
    OK(operator_collect(sort, &sorted, &f->err));
    assert_int_equal(sorted.row_count, MIN(count, limit));
    for (uint32_t row = 0; row < sorted.row_count; row++)
        for (size_t i = 0; i < layout.count; i++)
            assert_true(vector_compare(sorted.columns[i], row, rows.columns[i], order[row]) == 0);
    arena_release(&f->arena);
}

static void sorts_are_stable_for_any_keys(void **state) {
    Fixture *f = *state;
    for (int round = 0; round < 400; round++) {
        f->runtime.batch_rows = 1 + random_below(f, 20);
        check_sort(f, random_below(f, 2U << random_below(f, 13)));
    }
}

static void large_sorts_are_shared_by_threads(void **state) {
    Fixture *f = *state;
    for (int round = 0; round < 4; round++)
        check_sort(f, 140000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(sorts_are_stable_for_any_keys),
        TEST(large_sorts_are_shared_by_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
