/* The loops that copy selected rows, expanded once for each width. */
#include "base/cpu.h"
#include "column/vector_internal.h"

VECTORISED static bool rows_have_none(const uint32_t *rows, uint32_t count) {
    uint32_t largest = 0;
    for (uint32_t i = 0; i < count; i++)
        largest = MAX(largest, rows[i]);
    return largest == ROW_NONE;
}

bool selection_has_none(Selection rows) {
    return rows.rows && rows_have_none(rows.rows, rows.count);
}

#define DEFINE_GATHER(name, T)                                                                     \
    static void gather_##name(const Vector *vector, Selection selection, bool has_none,            \
                              T *restrict out) {                                                   \
        const T *values = vector->values;                                                          \
        const uint32_t *rows = selection.rows, *indices = vector->indices;                         \
        size_t count = selection.count;                                                            \
        if (has_none) {                                                                            \
            for (size_t i = 0; i < count; i++)                                                     \
                out[i] = rows[i] == ROW_NONE ? (T){0} : values[vector_slot(vector, rows[i])];      \
        } else if (vector->shape == VECTOR_CONSTANT) {                                             \
            for (size_t i = 0; i < count; i++)                                                     \
                out[i] = values[0];                                                                \
        } else if (rows && indices) {                                                              \
            for (size_t i = 0; i < count; i++)                                                     \
                out[i] = values[indices[rows[i]]];                                                 \
        } else if (rows || indices) {                                                              \
            const uint32_t *slots = rows ? rows : indices;                                         \
            for (size_t i = 0; i < count; i++)                                                     \
                out[i] = values[slots[i]];                                                         \
        } else {                                                                                   \
            memcpy(out, values, count * sizeof(T));                                                \
        }                                                                                          \
    }

typedef uint64_t TwoWords __attribute__((vector_size(16), aligned(8)));
DEFINE_GATHER(1, uint8_t)
DEFINE_GATHER(2, uint16_t)
DEFINE_GATHER(4, uint32_t)
DEFINE_GATHER(8, uint64_t)
DEFINE_GATHER(16, TwoWords)

void gather_values(const Vector *vector, Selection rows, bool has_none, void *out) {
    switch (type_width(vector->type)) {
    case 1:
        gather_1(vector, rows, has_none, out);
        break;
    case 2:
        gather_2(vector, rows, has_none, out);
        break;
    case 4:
        gather_4(vector, rows, has_none, out);
        break;
    case 8:
        gather_8(vector, rows, has_none, out);
        break;
    case 16:
        gather_16(vector, rows, has_none, out);
        break;
    default:
        break;
    }
}

void gather_nulls(const Vector *vector, Selection rows, bool has_none, uint8_t *out) {
    if (has_none) {
        for (uint32_t i = 0; i < rows.count; i++)
            out[i] = rows.rows[i] == ROW_NONE || vector_is_null(vector, rows.rows[i]);
    } else if (vector->nulls) {
        gather_1(&(Vector){.shape = vector->shape, .values = vector->nulls}, rows, false, out);
    } else {
        memset(out, 0, rows.count);
    }
}

void gather_child_rows(const Vector *vector, Selection rows, uint32_t *out) {
    FOR_EACH_ROW (row, rows) {
        bool is_null = row == ROW_NONE || vector_is_null(vector, row);
        *out++ = is_null ? ROW_NONE : vector_slot(vector, row);
    }
}
