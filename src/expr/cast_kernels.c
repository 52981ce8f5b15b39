/* The kernels of the usual casts between numbers, and from timestamps to dates. */
#include "expr/cast_kernels.h"

#include <math.h>

#include "base/cpu.h"
#include "column/decimal.h"

/* A source below 2^63 and a factor below 10^19 cannot overflow. */
#define DEFINE_EXACT(from, From, to, To)                                                           \
    VECTORISED static bool cast_##from##_##to(const Dense *dense) {                                \
        DENSE_UNARY(From, To);                                                                     \
        const Type *type = dense->expr->type;                                                      \
        int64_t factor =                                                                           \
            (int64_t)DECIMAL_POWERS[type->scale - argument_type(dense->expr, 0)->scale];           \
        Int128 largest = type->kind == TYPE_DECIMAL                                                \
                             ? (DECIMAL_POWERS[type->precision] - 1) / factor                      \
                             : (Int128)(((UInt128)1 << (8 * sizeof(To) - 1)) - 1);                 \
        int64_t limit = (int64_t)MIN(largest, INT64_MAX);                                          \
        uint64_t outside = 0;                                                                      \
        for (size_t i = 0; i < count; i++)                                                         \
            outside |= (a[i] > limit) | (a[i] < -limit);                                           \
        for (size_t i = 0; i < count && !outside; i++)                                             \
            out[i] = factor == 1 ? (To)a[i] : (To)((To)(int64_t)a[i] * factor);                    \
        return !outside;                                                                           \
    }

/* Exact while both the integer and the power of ten are exact as doubles. */
#define DEFINE_FROM(physical, from, From)                                                          \
    DEFINE_EXACT(from, From, i32, int32_t)                                                         \
    DEFINE_EXACT(from, From, i64, int64_t)                                                         \
    DEFINE_EXACT(from, From, i128, Int128)                                                         \
    VECTORISED static bool cast_##from##_f64(const Dense *dense) {                                 \
        DENSE_UNARY(From, double);                                                                 \
        int scale = argument_type(dense->expr, 0)->scale;                                          \
        double divisor = (double)DECIMAL_POWERS[scale];                                            \
        int64_t limit = scale ? INT64_C(1) << 53 : INT64_MAX;                                      \
        uint64_t outside = 0;                                                                      \
        for (size_t i = 0; i < count; i++) {                                                       \
            outside |= (a[i] > limit) | (a[i] < -limit);                                           \
            out[i] = (double)(int64_t)a[i] / divisor;                                              \
        }                                                                                          \
        return !outside;                                                                           \
    }
INTEGER_PHYSICALS(DEFINE_FROM)

VECTORISED static bool cast_f32_f64(const Dense *dense) {
    DENSE_UNARY(float, double);
    for (size_t i = 0; i < count; i++)
        out[i] = a[i];
    return true;
}

/* To a decimal, by a `conversion` of a[i] to `unscaled` that tells whether it fits. */
#define DEFINE_ROUNDED(name, From, To, conversion)                                                 \
    static bool round_##name(const Dense *dense) {                                                 \
        DENSE_UNARY(From, To);                                                                     \
        const Type *to = dense->expr->type;                                                        \
        for (size_t i = 0; i < count; i++) {                                                       \
            Int128 unscaled;                                                                       \
            if (!(conversion))                                                                     \
                return false;                                                                      \
            out[i] = (To)unscaled;                                                                 \
        }                                                                                          \
        return true;                                                                               \
    }
#define RESCALE                                                                                    \
    decimal_rescale(a[i], argument_type(dense->expr, 0)->scale, to->precision, to->scale, &unscaled)
#define FROM_DOUBLE decimal_from_double(a[i], to->precision, to->scale, &unscaled)
DEFINE_ROUNDED(i64_i64, int64_t, int64_t, RESCALE)
DEFINE_ROUNDED(i64_i128, int64_t, Int128, RESCALE)
DEFINE_ROUNDED(i128_i64, Int128, int64_t, RESCALE)
DEFINE_ROUNDED(i128_i128, Int128, Int128, RESCALE)
DEFINE_ROUNDED(f64_i64, double, int64_t, FROM_DOUBLE)
DEFINE_ROUNDED(f64_i128, double, Int128, FROM_DOUBLE)

#define DEFINE_TRUNCATED(name, To, limit)                                                          \
    static bool truncate_##name(const Dense *dense) {                                              \
        DENSE_UNARY(double, To);                                                                   \
        for (size_t i = 0; i < count; i++) {                                                       \
            if (!(fabs(a[i]) < (limit)))                                                           \
                return false;                                                                      \
            out[i] = (To)a[i];                                                                     \
        }                                                                                          \
        return true;                                                                               \
    }
DEFINE_TRUNCATED(i32, int32_t, 0x1p31)
DEFINE_TRUNCATED(i64, int64_t, 0x1p63)

static bool timestamps_to_dates(const Dense *dense) {
    DENSE_UNARY(int64_t, int32_t);
    const Expr *cast = dense->expr;
    const TimeZone *zone = argument_type(cast, 0)->kind == TYPE_TIMESTAMP ? cast->zone : NULL;
    for (size_t i = 0; i < count; i++)
        out[i] = (int32_t)floor_divide(zone ? zone_to_local(zone, a[i]) : a[i], MICROS_PER_DAY);
    return true;
}

static DenseKernel rounding_kernel(const Type *from, const Type *to) {
    static const DenseKernel KERNELS[PHYSICAL_F64 + 1][2] = {
        [PHYSICAL_I64] = {round_i64_i64, round_i64_i128},
        [PHYSICAL_I128] = {round_i128_i64, round_i128_i128},
        [PHYSICAL_F64] = {round_f64_i64, round_f64_i128}};
    return KERNELS[from->physical][to->physical == PHYSICAL_I128];
}

DenseKernel cast_kernel(const Expr *cast) {
#define ENTRY(physical, from, From)                                                                \
    [physical] = {[PHYSICAL_I32] = cast_##from##_i32,                                              \
                  [PHYSICAL_I64] = cast_##from##_i64,                                              \
                  [PHYSICAL_I128] = cast_##from##_i128,                                            \
                  [PHYSICAL_F64] = cast_##from##_f64},
    static const DenseKernel KERNELS[PHYSICAL_F64 + 1][PHYSICAL_F64 + 1] = {
        [PHYSICAL_F32] = {[PHYSICAL_F64] = cast_f32_f64},
        [PHYSICAL_F64] = {[PHYSICAL_I32] = truncate_i32, [PHYSICAL_I64] = truncate_i64},
        INTEGER_PHYSICALS(ENTRY)};
    const Type *from = argument_type(cast, 0), *to = cast->type;
    if (type_is_timestamp(from) && to->kind == TYPE_DATE)
        return timestamps_to_dates;
    if (!type_is_numeric(from) || !type_is_numeric(to))
        return NULL;
    if (to->kind == TYPE_DECIMAL && (type_is_float(from) || from->scale > to->scale))
        return rounding_kernel(from, to);
    int digits = type_is_float(to) ? from->scale : to->scale - from->scale;
    return digits >= 0 && digits <= DECIMAL_I64_PRECISION ? KERNELS[from->physical][to->physical]
                                                          : NULL;
}
