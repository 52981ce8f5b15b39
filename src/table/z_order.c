/* Each column is cut into ranges that hold equally many rows of a sample, so that every column
 * weighs the same whatever its type and spread. The key interleaves the bits of the ranges'
 * numbers.
 */
#include "table/z_order.h"

#include "base/cpu.h"
#include "column/compare.h"
#include "exec/order.h"
#include "exec/projection.h"
#include "expr/function.h"

enum {
    KEY_BITS = 63,
    LEAST_RANGE_BITS = 4,
    MOST_RANGE_BITS = 10,
    /* Nothing is skipped in steps finer than a page, so rows that share a cell of this size keep
       their old order, which is cheaper to gather and compresses better. */
    CELL_ROWS = 20 << 10,
    SAMPLE_ROWS = 16 << 10,
};

typedef struct Curve {
    Function function;
    uint32_t range_count;
    Vector **ends;    /* by column: the highest value of each range */
    uint64_t *spread; /* by range: its number, with room between the bits for the other columns */
} Curve;

/* NULL comes first. */
static void load_integers(const Vector *vector, Selection rows, int64_t *out) {
    bool is_plain = vector->shape == VECTOR_FLAT && !vector->nulls && !rows.rows;
    switch (vector->type->physical) {
#define LOAD(physical, name, T)                                                                    \
    case physical:                                                                                 \
        if (is_plain)                                                                              \
            for (size_t row = 0; row < rows.count; row++)                                          \
                out[row] = (int64_t)((const T *)vector->values)[row];                              \
        else                                                                                       \
            FOR_EACH_ROW (row, rows)                                                               \
                *out++ = vector_is_null(vector, row) ? INT64_MIN : VECTOR_AT(vector, T, row);      \
        break;
        SMALL_INTEGER_PHYSICALS(LOAD)
#undef LOAD
    default:
        break;
    }
}

/* With this few ranges, comparing with every end is quicker than a search. */
VECTORISED static void count_lower_ends(const int64_t *ends, const int64_t *values, size_t count,
                                        uint32_t *restrict ranges) {
    for (size_t i = 0; i < count; i++) {
        int64_t lower = 0;
#pragma GCC unroll 16
        for (size_t end = 0; end + 1 < 1 << LEAST_RANGE_BITS; end++)
            lower += ends[end] < values[i];
        ranges[i] = (uint32_t)lower;
    }
}

/* The binary searches of all the rows advance together, so that none waits for its last step. */
static void find_ranges(const Vector *ends, const Vector *values, Selection rows, int64_t *integers,
                        uint32_t *ranges) {
    int64_t integer_ends[1 << MOST_RANGE_BITS];
    bool is_integer = values->type->physical <= PHYSICAL_I64;
    load_integers(ends, selection_all(ends->count), integer_ends);
    load_integers(values, rows, integers);
    if (is_integer && ends->count == 1 << LEAST_RANGE_BITS) {
        count_lower_ends(integer_ends, integers, rows.count, ranges);
        return;
    }
    memset(ranges, 0, rows.count * sizeof *ranges);
    for (uint32_t step = ends->count / 2; step; step /= 2) {
        for (uint32_t i = 0; is_integer && i < rows.count; i++)
            ranges[i] += (integer_ends[ranges[i] + step - 1] < integers[i]) * step;
        for (uint32_t i = 0; !is_integer && i < rows.count; i++)
            ranges[i] +=
                (vector_compare(ends, ranges[i] + step - 1, values, selection_row(rows, i)) < 0) *
                step;
    }
}

/* A dictionary with fewer entries than rows is searched instead of them. */
static Status find_row_ranges(Call *call, const Vector *ends, const Vector *values,
                              int64_t *integers, uint32_t *ranges) {
    const Vector *dictionary = values->dictionary;
    Selection rows = call->rows;
    if (!dictionary || values->nulls || dictionary->count > rows.count / 2) {
        find_ranges(ends, values, rows, integers, ranges);
        return STATUS_OK;
    }
    SCOPED(memory_free) uint32_t *by_entry = NULL;
    TRY(MEMORY_ARRAY(call->budget, by_entry, dictionary->count, call->err));
    find_ranges(ends, dictionary, selection_all(dictionary->count), integers, by_entry);
    FOR_EACH_ROW (row, rows)
        *ranges++ = by_entry[values->indices[row]];
    return STATUS_OK;
}

static Status compute_keys(Call *call, Vector **out) {
    const Curve *curve = (const Curve *)call->function;
    SCOPED(memory_free) uint32_t *ranges = NULL;
    SCOPED(memory_free) int64_t *integers = NULL;
    TRY(MEMORY_ARRAY(call->budget, ranges, call->rows.count, call->err));
    TRY(MEMORY_ARRAY(call->budget, integers, call->rows.count, call->err));
    TRY(vector_create(call->budget, call->expr->type, call->row_count, out, call->err));
    uint64_t *keys = (*out)->values;
    for (size_t column = 0; column < call->argument_count; column++) {
        TRY(find_row_ranges(call, curve->ends[column], call->arguments[column], integers, ranges));
        for (uint32_t i = 0; i < call->rows.count; i++) {
            uint32_t row = selection_row(call->rows, i);
            keys[row] = keys[row] << 1 | curve->spread[ranges[i]];
        }
    }
    return STATUS_OK;
}

static Status take_sample(const ExecContext *context, Operator *input, int64_t row_count,
                          Exprs values, Batch *out, Error *err) {
    const ExprContext *expressions = context->expressions;
    Expr *share;
    Expr *seed;
    Expr *is_taken;
    Layout layout = {0};
    TRY(expr_literal(expressions, type_simple(TYPE_DOUBLE),
                     value_real((double)SAMPLE_ROWS / (double)MAX(row_count, 1)), &share, err));
    TRY(expr_literal(expressions, type_simple(TYPE_LONG), value_integer(0), &seed, err));
    TRY(expr_call(expressions, "rand", EXPRS(seed), &is_taken, err));
    TRY(expr_compare(expressions, COMPARE_LESS, is_taken, share, &is_taken, err));
    TRY(exec_filter(context, input, is_taken, &input, err));
    TRY(layout_append_types(expressions->arena, &layout, values, err));
    TRY(exec_project(context, input, layout, values, &input, err));
    return operator_collect(input, out, err);
}

static Status choose_ends(const Runtime *runtime, Vector *sample, uint32_t count, Vector **out,
                          Error *err) {
    SCOPED(memory_free) uint32_t *order = NULL;
    SortKey key = {.nulls_first = true};
    TRY(order_rows(runtime, (SortKeys){&key, 1, 0}, &sample, sample->count, &order, err));
    uint32_t rows[1 << MOST_RANGE_BITS];
    for (uint64_t i = 0; i < count; i++)
        rows[i] = sample->count ? order[((i + 1) * sample->count - 1) / count] : ROW_NONE;
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    TRY(builder_create(runtime->budget, sample->type, &builder, err));
    TRY(sample->count ? builder_append(builder, sample, (Selection){rows, count}, err)
                      : builder_append_nulls(builder, count, err));
    return builder_finish(builder, out, err);
}

static void release_vector(void *vector) {
    vector_release(vector);
}

static unsigned range_bits(int64_t row_count, size_t column_count) {
    unsigned bits = LEAST_RANGE_BITS;
    while (bits < MOST_RANGE_BITS && bits * column_count < KEY_BITS &&
           row_count >> (bits * column_count) > CELL_ROWS)
        bits++;
    return (unsigned)MIN(bits, KEY_BITS / column_count);
}

Status z_order_learn(const ExecContext *context, Operator *input, int64_t row_count, Exprs values,
                     ZOrder *out, Error *err) {
    Arena *arena = context->expressions->arena;
    if (values.count > KEY_BITS)
        return error_set(err, ERR_LIMIT_EXCEEDED, "ZORDER BY takes up to %d columns", KEY_BITS);
    unsigned bits = range_bits(row_count, values.count);
    out->key_bits = bits * (unsigned)values.count;
    Curve *curve;
    TRY(ARENA_NEW(arena, curve, err));
    curve->function = (Function){.name = "z_order",
                                 .signature = "any* -> long",
                                 .vector = compute_keys,
                                 .flags = FUNCTION_SEES_NULL | FUNCTION_NEVER_NULL};
    curve->range_count = 1U << bits;
    TRY(ARENA_ARRAY(arena, curve->spread, curve->range_count, err));
    for (size_t range = 1; range < curve->range_count; range++)
        curve->spread[range] = curve->spread[range / 2] << values.count | (range & 1);

    SCOPED(batch_release) Batch sample = {0};
    TRY(take_sample(context, input, row_count, values, &sample, err));
    TRY(ARENA_ARRAY(arena, curve->ends, values.count, err));
    for (size_t i = 0; i < values.count; i++) {
        TRY(choose_ends(context->runtime, sample.columns[i], curve->range_count, &curve->ends[i],
                        err));
        TRY(arena_defer(arena, release_vector, &curve->ends[i], err));
    }
    return function_call(context->expressions, &curve->function, values, &out->key, err);
}
