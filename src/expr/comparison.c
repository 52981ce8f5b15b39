/* Computes comparisons. Spark's order is total, NaN included, so all six come from "equal" and
 * "less" by swapping the sides or negating the answer. */
#include "base/cpu.h"
#include "column/compare.h"
#include "expr/function.h"

#define INTEGER_EQUAL(x, y) ((x) == (y))
#define INTEGER_LESS(x, y) ((x) < (y))
#define FLOAT_EQUAL(x, y)                                                                          \
    (((x) == (y)) | (__builtin_isunordered(x, x) & __builtin_isunordered(y, y)))
#define FLOAT_LESS(x, y) (((x) < (y)) | (__builtin_isunordered(x, x) < __builtin_isunordered(y, y)))
#define STRING_EQUAL(x, y) string_equals(&(x), &(y))
#define STRING_LESS(x, y) (string_compare(&(x), &(y)) < 0)

#define DEFINE_COMPARE(name, T, EQUAL, LESS)                                                       \
    VECTORISED static bool compare_##name(const Dense *dense) {                                    \
        Comparison comparison = dense->expr->comparison;                                           \
        bool swap = comparison == COMPARE_GREATER || comparison == COMPARE_LESS_EQUAL;             \
        uint8_t negate = comparison == COMPARE_NOT_EQUAL || comparison == COMPARE_LESS_EQUAL ||    \
                         comparison == COMPARE_GREATER_EQUAL;                                      \
        const T *restrict a = swap ? dense->right : dense->left;                                   \
        const T *restrict b = swap ? dense->left : dense->right;                                   \
        uint8_t *restrict out = dense->out;                                                        \
        size_t count = dense->count;                                                               \
        if (comparison == COMPARE_EQUAL || comparison == COMPARE_NOT_EQUAL)                        \
            for (size_t i = 0; i < count; i++)                                                     \
                out[i] = EQUAL(a[i], b[i]) ^ negate;                                               \
        else                                                                                       \
            for (size_t i = 0; i < count; i++)                                                     \
                out[i] = LESS(a[i], b[i]) ^ negate;                                                \
        return true;                                                                               \
    }
#define DEFINE_INTEGER(physical, name, T) DEFINE_COMPARE(name, T, INTEGER_EQUAL, INTEGER_LESS)
#define DEFINE_FLOAT(physical, name, T) DEFINE_COMPARE(name, T, FLOAT_EQUAL, FLOAT_LESS)
INTEGER_PHYSICALS(DEFINE_INTEGER)
FLOAT_PHYSICALS(DEFINE_FLOAT)
DEFINE_COMPARE(string, StringView, STRING_EQUAL, STRING_LESS)

static DenseKernel choose_comparison(const Expr *call) {
#define ENTRY(physical, name, T) [physical] = compare_##name,
    static const DenseKernel KERNELS[] = {[PHYSICAL_STRING] = compare_string,
                                          NUMBER_PHYSICALS(ENTRY)};
    return KERNELS[argument_type(call, 0)->physical];
}

static Status compare_rows(Call *call, Vector **out) {
    /* For each comparison, whether it holds for less, for equal and for greater. */
    static const uint8_t HOLDS[][3] = {
        [COMPARE_EQUAL] = {0, 1, 0},   [COMPARE_NOT_EQUAL] = {1, 0, 1},
        [COMPARE_LESS] = {1, 0, 0},    [COMPARE_LESS_EQUAL] = {1, 1, 0},
        [COMPARE_GREATER] = {0, 0, 1}, [COMPARE_GREATER_EQUAL] = {0, 1, 1},

    };
    TRY(call_new_result(call, out));
    uint8_t *values = (*out)->values;
    FOR_EACH_ROW (row, call->rows) {
        int order = vector_compare(call->arguments[0], row, call->arguments[1], row);
        values[row] = HOLDS[call->expr->comparison][1 + (order > 0) - (order < 0)];
    }
    return STATUS_OK;
}

static Status match_rows(Call *call, Vector **out) {
    uint32_t count = call->rows.count;
    SCOPED(memory_free) uint32_t *rows = NULL;
    SCOPED(memory_free) uint8_t *equal = NULL;
    TRY(MEMORY_ARRAY(call->budget, rows, count, call->err));
    TRY(MEMORY_ARRAY(call->budget, equal, count, call->err));
    TRY(call_new_result(call, out));
    FOR_EACH_ROW (row, call->rows)
        rows[row_position] = row;
    vector_match(call->arguments[0], rows, call->arguments[1], rows, count,
                 memset(equal, 1, count));
    uint8_t *values = (*out)->values;
    for (uint32_t i = 0; i < count; i++)
        values[rows[i]] = equal[i];
    return STATUS_OK;
}

const Function COMPARE_FUNCTION = {.name = "compare", .choose_kernel = choose_comparison};
const Function COMPARE_ROWS_FUNCTION = {.name = "compare", .vector = compare_rows};
const Function NULL_SAFE_EQUAL_FUNCTION = {
    .name = "<=>", .vector = match_rows, .flags = FUNCTION_SEES_NULL};
