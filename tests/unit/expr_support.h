/* Random rows, in every shape, and random expressions over them. */
#pragma once

#include <math.h>

#include "column/builder.h"
#include "expr/evaluate.h"
#include "expr/make.h"
#include "support.h"

enum {
    COLUMN_INT,
    COLUMN_LONG,
    COLUMN_DOUBLE,
    COLUMN_DECIMAL,
    COLUMN_WIDE_DECIMAL,
    COLUMN_STRING,
    COLUMN_BOOLEAN,
    COLUMN_COUNT,
    NUMBER_COLUMNS = COLUMN_STRING,
};

static inline const Type *column_type(size_t column) {
    const Type *types[] = {type_simple(TYPE_INT),    type_simple(TYPE_LONG),
                           type_simple(TYPE_DOUBLE), type_decimal(15, 2),
                           type_decimal(30, 4),      type_simple(TYPE_STRING),
                           type_simple(TYPE_BOOLEAN)};
    return types[column];
}

static inline Layout test_layout(Fixture *f) {
    Layout layout = {0};
    for (ColumnId i = 0; i < COLUMN_COUNT; i++)
        OK(LIST_PUSH(&f->arena, layout, ((LayoutColumn){i + 1, column_type(i)}), &f->err));
    return layout;
}

static inline const char *random_word(Fixture *f, const char *const *words) {
    uint32_t count = 0;
    while (words[count])
        count++;
    return words[random_below(f, count)];
}
#define RANDOM_WORD(f, ...) random_word(f, (const char *const[]){__VA_ARGS__, NULL})

/* Mostly small, so that values meet; sometimes NULL or at an edge. */
static inline Value random_value(Fixture *f, size_t column) {
    static const double REALS[] = {NAN, -0.0, INFINITY, -INFINITY, 0.5};
    static const int64_t EDGES[] = {INT32_MAX, INT64_MAX, 0, 999999999999999, INT64_MAX};
    int small = (int)random_below(f, 12) - 3;
    bool edge = random_below(f, 24) == 0;
    if (random_below(f, 8) == 0)
        return VALUE_NULL;
    switch (column) {
    case COLUMN_DOUBLE:
        return value_real(random_below(f, 4) ? small : REALS[random_below(f, COUNT_OF(REALS))]);
    case COLUMN_STRING:
        return value_bytes(
            slice_of(RANDOM_WORD(f, "", "a", "ab", "b", "é", "7", "a long string, one",
                                 "a long string, two", "ab\xf0\x9f\x98\x80")));
    case COLUMN_BOOLEAN:
        return value_integer(small & 1);
    case COLUMN_WIDE_DECIMAL:
        return value_integer(edge ? (Int128)EDGES[column] * small * 1000 : small * 5000);
    default:
        return value_integer(edge ? (small < 0 ? -EDGES[column] : EDGES[column])
                                  : small * (column == COLUMN_DECIMAL ? 50 : 1));
    }
}

static inline Vector *random_flat(Fixture *f, size_t column, uint32_t count) {
    Vector *vector;
    bool has_nulls = random_below(f, 2);
    OK(vector_create(f->budget, column_type(column), count, &vector, &f->err));
    for (uint32_t row = 0; row < count; row++) {
        Value value = random_value(f, column);
        if (has_nulls || !value.is_null)
            OK(vector_set(vector, row, value, &f->err));
    }
    return vector;
}

static inline Vector *random_vector(Fixture *f, size_t column, uint32_t count) {
    uint32_t shape = random_below(f, 5), entries = 1 + random_below(f, 9);
    if (shape < 2)
        return random_flat(f, column, count);
    SCOPED(vector_release) Vector *dictionary = random_flat(f, column, entries);
    SCOPED(memory_free) uint32_t *picks = NULL;
    Vector *vector;
    OK(MEMORY_ARRAY(f->budget, picks, count, &f->err));
    for (uint32_t row = 0; row < count; row++)
        picks[row] = shape == 2 && random_below(f, 9) == 0 ? ROW_NONE : random_below(f, entries);
    if (shape == 4)
        OK(vector_repeat(f->budget, dictionary, 0, count, &vector, &f->err));
    else
        OK(vector_take(f->budget, dictionary, (Selection){picks, count}, &vector, &f->err));
    return vector;
}

/* Dense, sparse or whole. */
static inline Selection random_selection(Fixture *f, uint32_t count, uint32_t *room) {
    uint32_t share = 1 + random_below(f, 12), kept = 0;
    for (uint32_t row = 0; row < count; row++)
        if (random_below(f, 10) < share)
            room[kept++] = row;
    return (Selection){kept == count ? NULL : room, kept};
}

static inline ExprContext test_context(Fixture *f) {
    return (ExprContext){.arena = &f->arena};
}

static inline Expr *make_column(Fixture *f, size_t column) {
    ExprContext context = test_context(f);
    Expr *expr;
    OK(expr_column(&context, (ColumnId)column + 1,
                   &(Field){.name = "c", .type = column_type(column), .nullable = true}, &expr,
                   &f->err));
    return expr;
}

static inline Expr *make_literal(Fixture *f, const Type *type, Value value) {
    ExprContext context = test_context(f);
    Expr *expr;
    OK(expr_literal(&context, type, value, &expr, &f->err));
    return expr;
}

static inline Expr *make_call(Fixture *f, const char *name, Exprs arguments) {
    ExprContext context = test_context(f);
    Expr *expr;
    OK(expr_call(&context, name, arguments, &expr, &f->err));
    return expr;
}

static inline Expr *random_literal(Fixture *f, size_t column) {
    return make_literal(f, column_type(column), random_value(f, column));
}

static inline Expr *random_leaf(Fixture *f, size_t column) {
    return random_below(f, 2) ? make_column(f, column) : random_literal(f, column);
}

static inline Expr *random_predicate(Fixture *f, int depth);

static inline Expr *random_number(Fixture *f, int depth) {
    if (depth <= 0)
        return random_leaf(f, random_below(f, NUMBER_COLUMNS));
    Expr *a = random_number(f, depth - 1), *b = random_number(f, depth - 2);
    switch (random_below(f, 6)) {
    case 0:
        return make_call(f, "if", EXPRS(random_predicate(f, depth - 1), a, b));
    case 1:
        return make_call(f, RANDOM_WORD(f, "coalesce", "nullif", "greatest"), EXPRS(a, b));
    case 2:
        return make_call(f, "get",
                         EXPRS(make_call(f, "array", EXPRS(a, b)), make_column(f, COLUMN_INT)));
    default:
        return make_call(
            f, RANDOM_WORD(f, "+", "-", "*", "/", "%", "try_add", "try_multiply", "try_divide"),
            EXPRS(a, b));
    }
}

static inline Expr *random_test(Fixture *f, int depth) {
    ExprContext context = test_context(f);
    size_t column = random_below(f, COLUMN_COUNT);
    size_t other = column < NUMBER_COLUMNS ? random_below(f, NUMBER_COLUMNS) : column;
    Expr *left =
        column < NUMBER_COLUMNS && depth > 0 ? random_number(f, depth) : make_column(f, column);
    Expr *expr = make_column(f, COLUMN_STRING);
    const char *pattern = RANDOM_WORD(f, "a", "a%", "ab_", "%b", "a long string, t%", "é%");
    switch (random_below(f, 8)) {
    case 0:
        return make_call(f, RANDOM_WORD(f, "isnull", "isnotnull"), EXPRS(left));
    case 1:
        return make_call(f, RANDOM_WORD(f, "like", "startswith"),
                         EXPRS(expr, make_literal(f, expr->type, value_bytes(slice_of(pattern)))));
    case 2:
        return random_leaf(f, COLUMN_BOOLEAN);
    case 3:
        OK(expr_in(&context, left, EXPRS(random_literal(f, other), random_leaf(f, other)), &expr,
                   &f->err));
        return expr;
    default:
        OK(expr_compare(&context, random_below(f, COMPARE_NULL_SAFE_EQUAL + 1), left,
                        random_leaf(f, other), &expr, &f->err));
        return expr;
    }
}

static inline Expr *random_predicate(Fixture *f, int depth) {
    ExprContext context = test_context(f);
    uint32_t choice = random_below(f, 5);
    if (depth <= 0 || choice < 2)
        return random_test(f, choice ? 0 : depth);
    Expr *expr = random_predicate(f, depth - 1);
    if (choice == 2)
        return make_call(f, "not", EXPRS(expr));
    OK((choice == 3 ? expr_and : expr_or)(
        &context, EXPRS(expr, random_predicate(f, depth - 2), random_predicate(f, 0)), &expr,
        &f->err));
    return expr;
}
