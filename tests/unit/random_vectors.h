/* Seeded vectors of any type and shape, and their rows as text to compare them by. */
#pragma once

#include "column/builder.h"
#include "column/text.h"
#include "support.h"

static inline const Type *random_type(Fixture *f, int depth) {
    TypeKind kind = random_below(f, depth ? TYPE_STRUCT + 8 : TYPE_ARRAY);
    if (kind == TYPE_VARIANT) /* whose bytes cannot be random */
        kind = TYPE_BINARY;
    if (kind > TYPE_STRUCT)
        kind = TYPE_ARRAY + kind % 3;
    if (kind == TYPE_DECIMAL)
        return type_decimal(random_below(f, 2) ? 9 : 30, 2);
    if (kind < TYPE_ARRAY)
        return type_simple(kind);
    const Type *type, *child = random_type(f, depth - 1);
    Field fields[] = {{.name = "a", .type = child, .nullable = true},
                      {.name = "b", .type = type_simple(TYPE_STRING), .nullable = true}};
    if (kind == TYPE_ARRAY)
        OK(type_array(&f->arena, child, true, &type, &f->err));
    else if (kind == TYPE_MAP)
        OK(type_map(&f->arena, type_simple(TYPE_INT), child, true, &type, &f->err));
    else
        OK(type_struct(&f->arena, fields, 2, &type, &f->err));
    return type;
}

static inline Value random_value(Fixture *f, const Type *type) {
    static const double REALS[] = {0.0, -0.0, 1.5, -2, __builtin_nan(""), -__builtin_nan("")};
    if (type->physical == PHYSICAL_STRING)
        return value_bytes((Slice){&"abababababababababababab"[random_below(f, 2)],
                                   random_below(f, 3) * 6 + random_below(f, 2)});
    if (type_is_float(type))
        return value_real(REALS[random_below(f, COUNT_OF(REALS))]);
    return value_integer(type->kind == TYPE_BOOLEAN ? (int)random_below(f, 2)
                                                    : (int)random_below(f, 5) - 2);
}

static inline void append_random_row(Fixture *f, VectorBuilder *builder, bool nullable) {
    const Type *type = builder_peek(builder)->type;
    if (type->kind == TYPE_NULL || (nullable && random_below(f, 5) == 0)) {
        OK(builder_append_nulls(builder, 1, &f->err));
    } else if (!type_is_nested(type)) {
        OK(builder_append_value(builder, random_value(f, type), &f->err));
    } else {
        for (uint32_t left = type->kind == TYPE_STRUCT ? 1 : random_below(f, 4); left; left--)
            for (size_t i = 0; i < type->field_count; i++)
                append_random_row(f, builder_child(builder, i), type->fields[i].nullable);
        OK(builder_close_row(builder, &f->err));
    }
}

static inline Selection random_rows(Fixture *f, uint32_t bound, bool with_none) {
    uint32_t *rows, count = bound || with_none ? random_below(f, 80) : 0;
    OK(ARENA_ARRAY(&f->arena, rows, count + 1, &f->err));
    for (uint32_t i = 0; i < count; i++)
        rows[i] = !bound || (with_none && !random_below(f, 6)) ? ROW_NONE : random_below(f, bound);
    return (Selection){rows, count};
}

static inline Vector *random_vector(Fixture *f, const Type *type) {
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    OK(builder_create(f->budget, type, &builder, &f->err));
    bool nullable = random_below(f, 2);
    for (uint32_t left = random_below(f, 30); left; left--)
        append_random_row(f, builder, nullable);
    SCOPED(vector_release) Vector *flat = NULL;
    OK(builder_finish(builder, &flat, &f->err));
    Vector *shaped;
    uint32_t shape = random_below(f, 3);
    if (shape == VECTOR_CONSTANT && flat->count)
        OK(vector_repeat(f->budget, flat, flat->count / 2, 40, &shaped, &f->err));
    else if (shape == VECTOR_DICTIONARY)
        OK(vector_take(f->budget, flat, random_rows(f, flat->count, nullable), &shaped, &f->err));
    else
        shaped = vector_retain(flat);
    return shaped;
}

static inline const char *row_text(Fixture *f, const Vector *vector, uint32_t row) {
    if (row == ROW_NONE)
        return "null";
    SCOPED(bytes_release) Bytes bytes = {.budget = f->budget};
    const char *text;
    OK(text_print_row(vector, row, NULL, &bytes, &f->err));
    OK(arena_text(&f->arena, bytes_slice(&bytes), &text, &f->err));
    return text;
}

static inline void assert_has_rows(Fixture *f, const Vector *actual, const Vector *source,
                                   Selection rows) {
    assert_int_equal(actual->count, rows.count);
    for (uint32_t i = 0; i < rows.count; i++)
        assert_string_equal(row_text(f, actual, i), row_text(f, source, selection_row(rows, i)));
}
