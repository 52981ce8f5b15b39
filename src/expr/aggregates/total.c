/* The aggregates whose state is one number and a count: sum, avg, min, max and the bitwise ones.
 * Integers are summed in 128 bits, so only the end result can overflow its type. */
#include "column/decimal.h"
#include "expr/accumulator.h"
#include "expr/decimal_math.h"
#include "expr/make.h"

typedef struct __attribute__((packed, aligned(8))) Total {
    union __attribute__((packed)) {
        Int128 integer;
        double real;
    };
    int64_t count;
} Total;

/* What a sum stays at once it has left 128 bits. It fits no type. */
#define OVERFLOWED ((Int128)((UInt128)1 << 127))

/* Each step takes one value into a total, and is true on overflow. */
static inline bool sum_narrow(Total *total, Int128 value) {
    total->integer += value;
    return false;
}
static inline bool sum_wide(Total *total, Int128 value) {
    Int128 sum;
    bool overflow = __builtin_add_overflow(total->integer, value, &sum) ||
                    total->integer == OVERFLOWED || value == OVERFLOWED;
    total->integer = overflow ? OVERFLOWED : sum;
    return overflow;
}
static inline bool sum_real(Total *total, double value) {
    total->real += value;
    return false;
}
#define DEFINE_STEP(name, T, member, replaces, result)                                             \
    static inline bool name(Total *total, T value) {                                               \
        T held = total->member;                                                                    \
        if (!total->count)                                                                         \
            total->member = value;                                                                 \
        else if (replaces)                                                                         \
            total->member = (result);                                                              \
        return false;                                                                              \
    }
DEFINE_STEP(min_integer, Int128, integer, value < held, value)
DEFINE_STEP(max_integer, Int128, integer, value > held, value)
DEFINE_STEP(min_real, double, real, real_compare(value, held) < 0, value)
DEFINE_STEP(max_real, double, real, real_compare(value, held) > 0, value)
DEFINE_STEP(bit_and, Int128, integer, true, (held & value))
DEFINE_STEP(bit_or, Int128, integer, true, (held | value))
DEFINE_STEP(bit_xor, Int128, integer, true, (held ^ value))

#define FOLD_LOOP(step, slot)                                                                      \
    if (groups) {                                                                                  \
        for (size_t i = 0; i < count; i++) {                                                       \
            Total *total = &totals[groups[i]];                                                     \
            overflow |= step(total, values[slot]);                                                 \
            total->count++;                                                                        \
        }                                                                                          \
    } else {                                                                                       \
        Total total = *totals;                                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            overflow |= step(&total, values[slot]);                                                \
            total.count++;                                                                         \
        }                                                                                          \
        *totals = total;                                                                           \
    }

/* The i-th row's value is in slot slots[i], or in indices[slots[i]]; with neither, in slot i. */
typedef struct Fold {
    Total *totals;
    const void *values;
    const uint32_t *slots, *indices, *groups;
    size_t count;
    const Update *extension; /* if the update has bases */
} Fold;

#define EXTEND_LOOP(step, update)                                                                  \
    for (size_t i = 0; i < count; i++) {                                                           \
        Total total = totals[(update)->bases[i]];                                                  \
        uint32_t row = (update)->rows.rows[i];                                                     \
        if (row != ROW_NONE && !vector_is_null((update)->arguments[0], row)) {                     \
            overflow |= step(&total, values[vector_slot((update)->arguments[0], row)]);            \
            total.count++;                                                                         \
        }                                                                                          \
        totals[groups[i]] = total;                                                                 \
    }

#define DEFINE_FOLD(name, T, step)                                                                 \
    static bool name(const Fold *fold) {                                                           \
        Total *restrict totals = fold->totals;                                                     \
        const T *restrict values = fold->values;                                                   \
        const uint32_t *slots = fold->slots, *indices = fold->indices, *groups = fold->groups;     \
        size_t count = fold->count;                                                                \
        bool overflow = false;                                                                     \
        if (fold->extension) {                                                                     \
            EXTEND_LOOP(step, fold->extension)                                                     \
        } else if (indices) {                                                                      \
            FOLD_LOOP(step, indices[slots[i]])                                                     \
        } else if (slots) {                                                                        \
            FOLD_LOOP(step, slots[i])                                                              \
        } else {                                                                                   \
            FOLD_LOOP(step, i)                                                                     \
        }                                                                                          \
        return overflow;                                                                           \
    }
#define DEFINE_SMALL(physical, name, T)                                                            \
    DEFINE_FOLD(sum_##name, T, sum_narrow)                                                         \
    DEFINE_FOLD(and_##name, T, bit_and)                                                            \
    DEFINE_FOLD(or_##name, T, bit_or)                                                              \
    DEFINE_FOLD(xor_##name, T, bit_xor)
#define DEFINE_INTEGER(physical, name, T)                                                          \
    DEFINE_FOLD(min_##name, T, min_integer)                                                        \
    DEFINE_FOLD(max_##name, T, max_integer)
#define DEFINE_FLOAT(physical, name, T)                                                            \
    DEFINE_FOLD(sum_##name, T, sum_real)                                                           \
    DEFINE_FOLD(min_##name, T, min_real)                                                           \
    DEFINE_FOLD(max_##name, T, max_real)
SMALL_INTEGER_PHYSICALS(DEFINE_SMALL)
INTEGER_PHYSICALS(DEFINE_INTEGER)
FLOAT_PHYSICALS(DEFINE_FLOAT)
DEFINE_FOLD(sum_i128, Int128, sum_wide)

/* With few groups, each addition would wait for the one before it. Neighbouring rows then go to
 * different lanes, in which one word holds a small sum above the count of its terms. */
enum {
    FEW_GROUPS = 64,
    LANES = 4,
    BLOCK_ROWS = 2048,
    COUNT_BITS = 10, /* hold BLOCK_ROWS / LANES */
    VALUE_BITS = 64 - 2 * COUNT_BITS,
};
typedef uint64_t Lanes[LANES][FEW_GROUPS];

#define LANE_LOOP(slot)                                                                            \
    for (size_t base = start; base < end; base += LANES) {                                         \
        _Pragma("GCC unroll 4") for (size_t lane = 0; lane < LANES; lane++) {                      \
            size_t i = base + lane;                                                                \
            Int128 value = (Int128)values[slot];                                                   \
            uint64_t low = (uint64_t)value;                                                        \
            large |= low + (UINT64_C(1) << VALUE_BITS);                                            \
            wide |= (int64_t)(value >> 64) ^ ((int64_t)low >> 63);                                 \
            lanes[lane][groups[i]] += (low << COUNT_BITS) + 1;                                     \
        }                                                                                          \
    }

/* False if a value is too large. */
#define DEFINE_LANES(physical, name, T)                                                            \
    static bool lanes_##name(const Fold *fold, size_t start, size_t end, Lanes lanes) {            \
        const T *values = fold->values;                                                            \
        const uint32_t *slots = fold->slots, *indices = fold->indices, *groups = fold->groups;     \
        uint64_t large = 0;                                                                        \
        int64_t wide = 0;                                                                          \
        if (indices) {                                                                             \
            LANE_LOOP(indices[slots[i]])                                                           \
        } else if (slots) {                                                                        \
            LANE_LOOP(slots[i])                                                                    \
        } else {                                                                                   \
            LANE_LOOP(i)                                                                           \
        }                                                                                          \
        return !wide && !(large >> (VALUE_BITS + 1));                                              \
    }
INTEGER_PHYSICALS(DEFINE_LANES)

/* Sums as many of the first rows as it can, and takes them off `fold`. True on overflow. */
static bool sum_in_lanes(Fold *fold, const Type *type, uint32_t group_count) {
#define LANES_ENTRY(physical, name, T) [physical] = lanes_##name,
    static bool (*const KERNELS[])(const Fold *, size_t, size_t,
                                   Lanes) = {INTEGER_PHYSICALS(LANES_ENTRY)};
    size_t done = 0;
    bool overflow = false;
    while (fold->count - done >= LANES) {
        size_t end = done + MIN((fold->count - done) / LANES * LANES, (size_t)BLOCK_ROWS);
        Lanes lanes = {{0}};
        if (!KERNELS[type->physical](fold, done, end, lanes))
            break;
        for (uint32_t group = 0; group < group_count; group++) {
            for (size_t lane = 0; lane < LANES; lane++) {
                int64_t word = (int64_t)lanes[lane][group];
                overflow |= sum_wide(&fold->totals[group], word >> COUNT_BITS);
                fold->totals[group].count += word & ((1 << COUNT_BITS) - 1);
            }
        }
        done = end;
    }
    if (fold->slots)
        fold->slots += done;
    else
        fold->values = (const uint8_t *)fold->values + done * type_width(type);
    fold->groups += done;
    fold->count -= done;
    return overflow;
}

#define SUM_ENTRY(physical, name, T) [physical] = sum_##name,
#define MIN_ENTRY(physical, name, T) [physical] = min_##name,
#define MAX_ENTRY(physical, name, T) [physical] = max_##name,
#define AND_ENTRY(physical, name, T) [physical] = and_##name,
#define OR_ENTRY(physical, name, T) [physical] = or_##name,
#define XOR_ENTRY(physical, name, T) [physical] = xor_##name,
static bool (*const FOLDS[][PHYSICAL_F64 + 1])(const Fold *fold) = {
    [MEASURE_SUM] = {NUMBER_PHYSICALS(SUM_ENTRY)},
    [MEASURE_AVERAGE] = {NUMBER_PHYSICALS(SUM_ENTRY)},
    [MEASURE_MIN] = {NUMBER_PHYSICALS(MIN_ENTRY)},
    [MEASURE_MAX] = {NUMBER_PHYSICALS(MAX_ENTRY)},
    [MEASURE_BIT_AND] = {SMALL_INTEGER_PHYSICALS(AND_ENTRY)},
    [MEASURE_BIT_OR] = {SMALL_INTEGER_PHYSICALS(OR_ENTRY)},
    [MEASURE_BIT_XOR] = {SMALL_INTEGER_PHYSICALS(XOR_ENTRY)},
};

static const Type *input_type(const Accumulator *self) {
    return self->call.arguments.items[0]->type;
}

static bool tries(const Accumulator *self) {
    return self->call.function->manner == AGGREGATE_TRIES;
}

static Status fail_overflow(const Accumulator *self, Error *err) {
    return error_set(err,
                     type_is_interval(self->call.type)
                         ? ERR_INTERVAL_ARITHMETIC_OVERFLOW__WITHOUT_SUGGESTION
                         : ERR_ARITHMETIC_OVERFLOW,
                     "%s overflow in %s(%s)", type_name(self->call.type).text, self->call.name,
                     expr_text(self->budget, self->call.arguments.items[0]).text);
}

static Status update_total(Accumulator *self, const Update *update, Error *err) {
    const Vector *vector = update->arguments[0];
    Fold fold = {self->states,
                 vector->values,
                 update->rows.rows,
                 vector->indices,
                 update->groups,
                 update->rows.count,
                 update->bases ? update : NULL};
    SCOPED(memory_free) uint32_t *zeros = NULL;
    if (vector->shape == VECTOR_CONSTANT) {
        TRY(MEMORY_ZEROED(self->budget, zeros, fold.count, err));
        fold.slots = zeros;
    } else if (!fold.slots) {
        fold.slots = TAKE(fold.indices);
    }
    bool overflow = false;
    if (fold.groups && !fold.extension && self->group_count <= FEW_GROUPS &&
        self->measure <= MEASURE_AVERAGE && !type_is_float(vector->type))
        overflow = sum_in_lanes(&fold, vector->type, self->group_count);
    overflow |= FOLDS[self->measure][vector->type->physical](&fold);
    return overflow && !tries(self) ? fail_overflow(self, err) : STATUS_OK;
}

static bool combine_reals(Measure measure, Total *total, double value) {
    return (measure == MEASURE_MIN   ? min_real
            : measure == MEASURE_MAX ? max_real
                                     : sum_real)(total, value);
}

static Status merge_total(Accumulator *self, Accumulator *other, const uint32_t *groups,
                          Error *err) {
    static bool (*const STEPS[])(Total *, Int128) = {
        [MEASURE_SUM] = sum_wide,    [MEASURE_AVERAGE] = sum_wide, [MEASURE_MIN] = min_integer,
        [MEASURE_MAX] = max_integer, [MEASURE_BIT_AND] = bit_and,  [MEASURE_BIT_OR] = bit_or,
        [MEASURE_BIT_XOR] = bit_xor};
    bool is_real = type_is_float(input_type(self));
    for (uint32_t i = 0; i < other->group_count; i++) {
        const Total *part = (const Total *)other->states + i;
        Total *total = (Total *)self->states + groups[i];
        if (part->count &&
            (is_real ? combine_reals(self->measure, total, part->real)
                     : STEPS[self->measure](total, part->integer)) &&
            !tries(self))
            return fail_overflow(self, err);
        total->count += part->count;
    }
    return STATUS_OK;
}

/* False on overflow. */
static bool total_value(const Accumulator *self, const Total *total, Value *out) {
    const Type *from = input_type(self), *to = self->call.type;
    bool average = self->measure == MEASURE_AVERAGE;
    if (type_is_float(to)) {
        double real = type_is_float(from) ? total->real : (double)total->integer;
        *out = value_real(average ? real / (double)total->count : real);
        return true;
    }
    *out = value_integer(total->integer);
    if (to->kind == TYPE_DECIMAL && !decimal_fits(total->integer, DECIMAL_MAX_PRECISION))
        return false;
    if (type_is_interval(to) && !integer_fits(to, total->integer))
        return false;
    if (average &&
        !decimal_divide((Decimal){total->integer, from->scale}, (Decimal){total->count, 0},
                        type_decimal(DECIMAL_MAX_PRECISION, to->scale), &out->integer))
        return false;
    return to->kind == TYPE_DECIMAL ? decimal_fits(out->integer, to->precision)
                                    : integer_fits(to, out->integer);
}

/* Copies the totals of the first groups for as long as they are results as they stand. */
static ALWAYS_INLINE uint32_t copy_totals(const Accumulator *self, size_t width, Int128 largest,
                                          char *restrict out) {
    const Total *totals = self->states;
    uint32_t count = self->group_count, i = 0;
    for (; i < count && totals[i].count &&
           (UInt128)totals[i].integer + largest <= 2 * (UInt128)largest;
         i++)
        memcpy(out + i * width, &totals[i], width);
    return i;
}

/* Likewise for averages that are doubles. */
static uint32_t divide_totals(const Accumulator *self, double *restrict out) {
    const Total *totals = self->states;
    bool is_real = type_is_float(input_type(self));
    uint32_t count = self->group_count, i = 0;
    for (; i < count && totals[i].count &&
           (is_real || totals[i].integer == (int64_t)totals[i].integer);
         i++)
        out[i] = (is_real ? totals[i].real : (double)(int64_t)totals[i].integer) /
                 (double)totals[i].count;
    return i;
}

static uint32_t finish_plainly(const Accumulator *self, Vector *out) {
    const Type *type = self->call.type;
    if (self->measure == MEASURE_AVERAGE && type->physical == PHYSICAL_F64)
        return divide_totals(self, out->values);
    if (self->measure == MEASURE_AVERAGE || type_is_float(type) != type_is_float(input_type(self)))
        return 0;
    Int128 largest = type->kind == TYPE_DECIMAL ? DECIMAL_POWERS[type->precision] - 1 : INT64_MAX;
    if (type->physical == PHYSICAL_I128)
        return copy_totals(self, sizeof(Int128), largest, out->values);
    bool is_word = type->physical == PHYSICAL_F64 || type->physical == PHYSICAL_I64;
    if (type->physical == PHYSICAL_F64)
        largest = UINT64_MAX;
    return is_word ? copy_totals(self, sizeof(int64_t), largest, out->values) : 0;
}

static Status finish_total(Accumulator *self, Vector **out, Error *err) {
    TRY(vector_create(self->budget, self->call.type, self->group_count, out, err));
    for (uint32_t i = finish_plainly(self, *out); i < self->group_count; i++) {
        const Total *total = (const Total *)self->states + i;
        Value value = VALUE_NULL;
        const Type *type = self->call.type;
        if (total->count && !total_value(self, total, &value)) {
            if (!tries(self) && (!self->call.legacy || type_is_interval(type)))
                return fail_overflow(self, err);
            value = !tries(self) && type_is_integer(type)
                        ? value_integer(integer_wrap(type, value.integer))
                        : VALUE_NULL;
        }
        TRY(vector_set(*out, i, value, err));
    }
    return STATUS_OK;
}

const Method TOTAL_METHOD = {sizeof(Total), update_total, merge_total, finish_total};
