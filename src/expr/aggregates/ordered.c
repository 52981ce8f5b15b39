/* Percentiles, mode and listagg: each group's values are collected, and reduced in the end. */
#include <math.h>
#include <stdlib.h>

#include "column/compare.h"
#include "column/decimal.h"
#include "expr/accumulator.h"
#include "expr/evaluate.h"

enum { NUMBERED_AT_ONCE = 2048 };
enum { MOST_SELECTED = 4 }; /* for more percentiles than this, sorting is cheaper */

typedef struct Reducer {
    const Accumulator *accumulator;
    Error *err;
    Vector *lists, *percentages;
    const Vector *collected; /* flat: the values, or structs that start with them */
    const Vector *values;
    bool selects; /* the few samples that are wanted, and sorts none */
    VectorBuilder *builder;
    RowBuffer rows;
    uint32_t *value_ids, *counts; /* for mode: by row, and by id */
    Bytes scratch;
} Reducer;

static void reducer_release(Reducer *self) {
    vector_release(&self->lists);
    vector_release(&self->percentages);
    builder_destroy(&self->builder);
    row_buffer_release(&self->rows);
    memory_free(&self->value_ids);
    memory_free(&self->counts);
    bytes_release(&self->scratch);
}

static Value constant(const Reducer *self, size_t index) {
    return self->accumulator->call.arguments.items[index]->literal;
}

static Status append_row(Reducer *self, VectorBuilder *builder, uint32_t row) {
    return builder_append(builder, self->values, (Selection){&row, 1}, self->err);
}

/* ---- Percentiles. ---- */

typedef struct Sample {
    double value;
    int64_t weight; /* once sorted, with all those before it */
    uint32_t row;
} Sample;

static int compare_samples(const void *a, const void *b) {
    return real_compare(((const Sample *)a)->value, ((const Sample *)b)->value);
}

static int compare_samples_down(const void *a, const void *b) {
    return -compare_samples(a, b);
}

/* Moves the samples whose comparison with `pivot` is below `bound` to the front, and counts them.
 */
static size_t partition_samples(Sample *samples, size_t count, double pivot, int bound) {
    size_t before = 0;
    for (size_t i = 0; i < count; i++) {
        Sample sample = samples[i];
        samples[i] = samples[before];
        samples[before] = sample;
        before += real_compare(sample.value, pivot) < bound;
    }
    return before;
}

/* Quickselect: the sample that sorting would put at `place`. */
static Sample select_sample(Sample *samples, size_t count, size_t place) {
    for (uint64_t draw = count;;) {
        draw = draw * 6364136223846793005U + 1442695040888963407U;
        Sample pivot = samples[(draw >> 32) * count >> 32];
        size_t less = partition_samples(samples, count, pivot.value, 0);
        if (place < less) {
            count = less;
            continue;
        }
        /* The pivot's equals are set apart only where there would be no progress otherwise. */
        size_t passed = less ? less : partition_samples(samples, count, pivot.value, 1);
        if (place < passed)
            return pivot;
        samples += passed;
        count -= passed;
        place -= passed;
    }
}

static double as_real(const Type *type, Value value) {
    return type_is_float(type)          ? value.real
           : type->kind == TYPE_DECIMAL ? decimal_to_double(value.integer, type->scale)
                                        : (double)value.integer;
}

static Status gather_samples(Reducer *self, ListEntry entry, size_t *count) {
    TRY(bytes_reserve(&self->scratch, entry.length * sizeof(Sample), self->err));
    Sample *samples = (Sample *)self->scratch.data;
    *count = 0;
    for (uint32_t row = entry.offset; row < entry.offset + entry.length; row++) {
        Value weight = self->values == self->collected
                           ? value_integer(1)
                           : vector_get(self->collected->children[1], row);
        if (!weight.is_null && weight.integer < 0)
            return error_set(self->err, ERR_NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION,
                             "a frequency in percentile is negative: %lld",
                             (long long)weight.integer);
        if (!weight.is_null && weight.integer)
            samples[(*count)++] =
                (Sample){as_real(self->values->type, vector_get(self->values, row)),
                         (int64_t)weight.integer, row};
    }
    if (self->selects)
        return STATUS_OK;
    qsort(samples, *count, sizeof *samples,
          constant(self, 2).integer ? compare_samples_down : compare_samples);
    for (size_t i = 1; i < *count; i++)
        if (__builtin_add_overflow(samples[i].weight, samples[i - 1].weight, &samples[i].weight))
            return error_set(self->err, ERR_ARITHMETIC_OVERFLOW,
                             "BIGINT overflow in the frequencies of percentile");
    return STATUS_OK;
}

/* The rank counts from 1. */
static Sample sample_at(const Reducer *self, size_t count, double rank) {
    Sample *samples = (Sample *)self->scratch.data;
    if (self->selects) {
        size_t place = MIN((size_t)MAX(rank, 1), count) - 1;
        return select_sample(samples, count, constant(self, 2).integer ? count - 1 - place : place);
    }
    for (size_t half; (half = count / 2); count -= half) {
        int64_t reached = samples[half - 1].weight;
        samples += (double)reached < rank ? half : 0;
    }
    return *samples;
}

/* The position counts from 0. */
static double interpolate(const Reducer *self, size_t count, double position) {
    double below = floor(position), above = ceil(position);
    double low = sample_at(self, count, below + 1).value;
    double high = above == below ? low : sample_at(self, count, above + 1).value;
    return low == high ? low : (above - position) * low + (position - below) * high;
}

static Status append_percentile(Reducer *self, size_t count, double share, const Type *type,
                                VectorBuilder *builder) {
    const Sample *samples = (const Sample *)self->scratch.data;
    Measure measure = self->accumulator->measure;
    double total = (double)(self->selects ? (int64_t)count : samples[count - 1].weight);
    if (measure == MEASURE_APPROXIMATE_PERCENTILE)
        return append_row(self, builder, sample_at(self, count, ceil(total * share)).row);
    double real = measure == MEASURE_PERCENTILE_DISCRETE
                      ? sample_at(self, count, ceil(total * share)).value
                      : interpolate(self, count, (total - 1) * share);
    Value value =
        type_is_float(type) ? value_real(real) : value_integer(MIN((Int128)real, INT64_MAX));
    return builder_append_value(builder, value, self->err);
}

static Status append_percentiles(Reducer *self, ListEntry entry) {
    const Type *type = self->accumulator->call.type;
    const Vector *shares = self->percentages;
    size_t count;
    TRY(gather_samples(self, entry, &count));
    if (!count || (type->kind == TYPE_ARRAY && !VECTOR_AT(shares, ListEntry, 0).length))
        return builder_append_nulls(self->builder, 1, self->err);
    if (type->kind != TYPE_ARRAY)
        return append_percentile(self, count, VECTOR_AT(shares, double, 0), type, self->builder);
    ListEntry wanted = VECTOR_AT(shares, ListEntry, 0);
    for (uint32_t i = 0; i < wanted.length; i++)
        TRY(append_percentile(self, count,
                              VECTOR_AT(shares->children[0], double, wanted.offset + i),
                              type->fields[0].type, builder_child(self->builder, 0)));
    return builder_close_row(self->builder, self->err);
}

/* ---- Mode and listagg. ---- */

/* Gives equal values one number, under which each group then counts them. */
static Status number_values(Reducer *self) {
    Budget *budget = self->scratch.budget;
    SCOPED(key_table_destroy) KeyTable *table = NULL;
    TRY(key_table_create(budget, &self->values->type, 1, &table, self->err));
    TRY(MEMORY_ARRAY(budget, self->value_ids, self->values->count, self->err));
    for (uint32_t start = 0; start < self->values->count; start += NUMBERED_AT_ONCE) {
        SCOPED(vector_release) Vector *part = NULL;
        uint32_t count = MIN(self->values->count - start, (uint32_t)NUMBERED_AT_ONCE);
        TRY(vector_slice(budget, self->values, start, count, &part, self->err));
        TRY(key_table_insert(table, &part, selection_all(count), self->value_ids + start,
                             self->err));
    }
    return MEMORY_ZEROED(budget, self->counts, key_table_count(table), self->err);
}

/* Of values that are equally frequent, the smallest wins, or the largest if it was asked for. */
static Status append_mode(Reducer *self, Selection rows) {
    int winning_order = constant(self, 1).integer ? 1 : -1;
    uint32_t best = 0, most = 0;
    FOR_EACH_ROW (row, rows)
        self->counts[self->value_ids[row]]++;
    FOR_EACH_ROW (row, rows) {
        uint32_t count = self->counts[self->value_ids[row]];
        self->counts[self->value_ids[row]] = 0;
        if (count > most ||
            (count == most &&
             (int64_t)vector_compare(self->values, row, self->values, best) * winning_order > 0)) {
            best = row;
            most = count;
        }
    }
    return append_row(self, self->builder, best);
}

static int compare_keys(const void *left, const void *right, void *state) {
    const Reducer *self = state;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    Slice flags = constant(self, 2).bytes;
    for (size_t i = 0; i < flags.size; i++) {
        const Vector *key = self->collected->children[i + 1];
        int order = vector_compare(key, a, key, b);
        bool flips = vector_is_null(key, a) || vector_is_null(key, b)
                         ? !(flags.data[i] & ORDER_NULLS_FIRST)
                         : flags.data[i] & ORDER_DESCENDING;
        if (order)
            return (order < 0) == flips ? 1 : -1;
    }
    return (a > b) - (a < b);
}

static Status append_joined(Reducer *self, Selection rows) {
    if (self->values != self->collected)
        qsort_r(self->rows.rows, rows.count, sizeof *rows.rows, compare_keys, self);
    self->scratch.size = 0;
    FOR_EACH_ROW (row, rows) {
        if (row_position)
            TRY(bytes_append_slice(&self->scratch, constant(self, 1).bytes, self->err));
        TRY(bytes_append_slice(&self->scratch, vector_string(self->values, row), self->err));
    }
    return builder_append_value(self->builder, value_bytes(bytes_slice(&self->scratch)), self->err);
}

static Status append_group(Reducer *self, uint32_t group) {
    ListEntry entry = VECTOR_AT(self->lists, ListEntry, group);
    Selection rows;
    if (!entry.length)
        return builder_append_nulls(self->builder, 1, self->err);
    if (self->percentages)
        return append_percentiles(self, entry);
    TRY(select_elements(self->scratch.budget, self->lists, group, &self->rows, &rows, self->err));
    return self->accumulator->measure == MEASURE_MODE ? append_mode(self, rows)
                                                      : append_joined(self, rows);
}

Status finish_ordered(Accumulator *accumulator, Vector **out, Error *err) {
    Budget *budget = accumulator->budget;
    const AggregateCall *call = &accumulator->call;
    const Field element = {.name = "element", .type = call->arguments.items[0]->type};
    const Type list = {
        .kind = TYPE_ARRAY, .physical = PHYSICAL_LIST, .field_count = 1, .fields = &element};
    SCOPED(reducer_release) Reducer self = {accumulator, err, .scratch = {.budget = budget}};
    TRY(finish_lists(accumulator, &list, &self.lists, err));
    self.collected = self.values = self.lists->children[0];
    if (element.type->kind == TYPE_STRUCT && accumulator->measure != MEASURE_MODE)
        self.values = self.collected->children[0];
    if (accumulator->measure != MEASURE_MODE && accumulator->measure != MEASURE_JOINED)
        TRY(expr_evaluate_constant(budget, call->arguments.items[1], &self.percentages, err));
    if (accumulator->measure == MEASURE_MODE)
        TRY(number_values(&self));
    self.selects = self.percentages && self.values == self.collected &&
                   (call->type->kind != TYPE_ARRAY ||
                    VECTOR_AT(self.percentages, ListEntry, 0).length <= MOST_SELECTED);
    TRY(builder_create(budget, call->type, &self.builder, err));
    for (uint32_t group = 0; group < accumulator->group_count; group++)
        TRY(append_group(&self, group));
    return builder_finish(self.builder, out, err);
}
