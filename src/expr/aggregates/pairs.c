/* Covariance, correlation and regression of pairs, with the operations in Spark's order. */
#include <math.h>

#include "expr/accumulator.h"

/* Of the first argument and of the second. In a regression those are y and x. */
typedef struct Pairs {
    double count, means[2], squares[2];
    double products;
} Pairs;

/* Spark takes the arguments of a line's slope and intercept the other way round. */
static size_t leading(const Accumulator *self) {
    return self->measure >= MEASURE_SLOPE;
}

static Status update_pairs(Accumulator *self, const Update *update, Error *err) {
    (void)err;
    size_t first = leading(self);
    FOR_EACH_ROW (row, update->rows) {
        Pairs *pairs = (Pairs *)self->states + update_group(update, row_position);
        double before[2], after[2]; /* the distances from the old mean and from the new */
        pairs->count++;
        for (size_t i = 0; i < 2; i++) {
            double value = VECTOR_AT(update->arguments[i], double, row);
            before[i] = value - pairs->means[i];
            double step = before[i] / pairs->count;
            pairs->means[i] += step;
            after[i] = value - pairs->means[i];
            bool correlates = self->measure == MEASURE_CORRELATION || self->measure == MEASURE_FIT;
            pairs->squares[i] += before[i] * (correlates ? after[i] : before[i] - step);
        }
        pairs->products += before[first] * after[!first];
    }
    return STATUS_OK;
}

static Status merge_pairs(Accumulator *self, Accumulator *other, const uint32_t *groups,
                          Error *err) {
    (void)err;
    size_t first = leading(self);
    for (uint32_t group = 0; group < other->group_count; group++) {
        const Pairs *part = (const Pairs *)other->states + group;
        Pairs *pairs = (Pairs *)self->states + groups[group];
        if (part->count == 0 || pairs->count == 0) {
            *pairs = part->count == 0 ? *pairs : *part;
            continue;
        }
        double count = pairs->count + part->count, deltas[2];
        for (size_t i = 0; i < 2; i++) {
            deltas[i] = part->means[i] - pairs->means[i];
            pairs->means[i] += deltas[i] / count * part->count;
            pairs->squares[i] = pairs->squares[i] + part->squares[i] +
                                deltas[i] * (deltas[i] / count) * pairs->count * part->count;
        }
        pairs->products = pairs->products + part->products +
                          deltas[first] * (deltas[!first] / count) * pairs->count * part->count;
        pairs->count = count;
    }
    return STATUS_OK;
}

static Value quotient(double dividend, double divisor) {
    return divisor == 0 ? VALUE_NULL : value_real(dividend / divisor);
}

static Value measure_pairs(const Pairs *pairs, Measure measure) {
    Value correlation = quotient(pairs->products, sqrt(pairs->squares[0] * pairs->squares[1]));
    Value slope = quotient(pairs->products, pairs->squares[1]);
    switch (measure) {
    case MEASURE_COVARIANCE_POPULATION:
        return quotient(pairs->products, pairs->count);
    case MEASURE_COVARIANCE_SAMPLE:
        return quotient(pairs->products, pairs->count - 1);
    case MEASURE_CORRELATION:
        return correlation;
    case MEASURE_FIT:
        return slope.is_null
                   ? slope
                   : value_real(correlation.is_null ? 1 : correlation.real * correlation.real);
    case MEASURE_SQUARES_X:
    case MEASURE_SQUARES_Y:
        return value_real(pairs->squares[measure == MEASURE_SQUARES_X]);
    case MEASURE_PRODUCTS:
        return value_real(pairs->products);
    case MEASURE_SLOPE:
        return slope;
    default:
        return slope.is_null ? slope : value_real(pairs->means[0] - slope.real * pairs->means[1]);
    }
}

static Status finish_pairs(Accumulator *self, Vector **out, Error *err) {
    TRY(vector_create(self->budget, self->call.type, self->group_count, out, err));
    for (uint32_t group = 0; group < self->group_count; group++) {
        const Pairs *pairs = (const Pairs *)self->states + group;
        Value value = pairs->count > 0 ? measure_pairs(pairs, self->measure) : VALUE_NULL;
        if (value.is_null && pairs->count > 1 && self->measure == MEASURE_CORRELATION &&
            !self->call.legacy)
            return error_set(err, ERR_DIVIDE_BY_ZERO,
                             "division by zero in corr: one of its arguments never varies");
        TRY(vector_set(*out, group, value, err));
    }
    return STATUS_OK;
}

const Method PAIRS_METHOD = {sizeof(Pairs), update_pairs, merge_pairs, finish_pairs};
