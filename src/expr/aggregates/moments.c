/* Variances and standard deviations by Welford's method, with the operations in Spark's order. */
#include <math.h>

#include "expr/accumulator.h"

typedef struct Moments {
    double count, mean, squares;
} Moments;

static Status update_moments(Accumulator *self, const Update *update, Error *err) {
    (void)err;
    FOR_EACH_ROW (row, update->rows) {
        Moments *moments = (Moments *)self->states + update_group(update, row_position);
        double delta = VECTOR_AT(update->arguments[0], double, row) - moments->mean;
        double step = delta / ++moments->count;
        moments->mean += step;
        moments->squares += delta * (delta - step);
    }
    return STATUS_OK;
}

static Status merge_moments(Accumulator *self, Accumulator *other, const uint32_t *groups,
                            Error *err) {
    (void)err;
    for (uint32_t i = 0; i < other->group_count; i++) {
        const Moments *part = (const Moments *)other->states + i;
        Moments *moments = (Moments *)self->states + groups[i];
        if (part->count == 0 || moments->count == 0) {
            *moments = part->count == 0 ? *moments : *part;
            continue;
        }
        double count = moments->count + part->count, delta = part->mean - moments->mean;
        double step = delta / count;
        moments->mean += step * part->count;
        moments->squares =
            moments->squares + part->squares + delta * step * moments->count * part->count;
        moments->count = count;
    }
    return STATUS_OK;
}

static Status finish_moments(Accumulator *self, Vector **out, Error *err) {
    Measure measure = self->measure;
    bool sample = measure == MEASURE_VARIANCE_SAMPLE || measure == MEASURE_DEVIATION_SAMPLE;
    bool root = measure == MEASURE_DEVIATION_SAMPLE || measure == MEASURE_DEVIATION_POPULATION;
    TRY(vector_create(self->budget, self->call.type, self->group_count, out, err));
    for (uint32_t i = 0; i < self->group_count; i++) {
        const Moments *moments = (const Moments *)self->states + i;
        Value value = VALUE_NULL;
        if (moments->count > sample) {
            double variance = moments->squares / (moments->count - sample);
            value = value_real(root ? sqrt(variance) : variance);
        }
        TRY(vector_set(*out, i, value, err));
    }
    return STATUS_OK;
}

const Method MOMENTS_METHOD = {sizeof(Moments), update_moments, merge_moments, finish_moments};
