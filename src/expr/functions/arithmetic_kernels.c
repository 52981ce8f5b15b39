/* Arithmetic over whole arrays. A kernel gives up wherever the row function has more to do. */
#include "base/cpu.h"
#include "column/decimal.h"
#include "expr/functions/arithmetic.h"

/* `step` sets out[i] from `x` and `y`, and may set the sign of `failed`. */
#define DEFINE_KERNEL(name, A, B, Out, Flag, step)                                                 \
    VECTORISED static bool name(const Dense *dense) {                                              \
        DENSE_BINARY(A, B, Out);                                                                   \
        Flag failed = 0;                                                                           \
        for (size_t i = 0; i < count; i++) {                                                       \
            A x = a[i];                                                                            \
            B y = b[i];                                                                            \
            step;                                                                                  \
        }                                                                                          \
        return failed >= 0;                                                                        \
    }

/* For positive divisors. Numbers of 32 bits divide exactly as doubles, which vectorises. */
#define DEFINE_DIVISION(name, T, operator, narrow_result)                                          \
    VECTORISED static bool name(const Dense *dense) {                                              \
        DENSE_BINARY(T, T, T);                                                                     \
        T signs = 0, bits = 0;                                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            signs |= b[i] | -(T)(b[i] == 0);                                                       \
            bits |= b[i] | (a[i] < 0 ? ~a[i] : a[i]);                                              \
        }                                                                                          \
        if (signs < 0)                                                                             \
            return false;                                                                          \
        if (bits != (int32_t)bits) {                                                               \
            for (size_t i = 0; i < count; i++)                                                     \
                out[i] = a[i] operator b[i];                                                       \
            return true;                                                                           \
        }                                                                                          \
        for (size_t i = 0; i < count; i++) {                                                       \
            int32_t x = (int32_t)a[i], y = (int32_t)b[i], quotient = (int32_t)((double)x / y);     \
            out[i] = narrow_result;                                                                \
        }                                                                                          \
        return true;                                                                               \
    }

/* A sum overflows when its sign differs from that of both terms, a form that vectorises. */
#define DEFINE_INTEGER(name, T, Unsigned)                                                          \
    DEFINE_KERNEL(add_##name, T, T, T, T, out[i] = (T)((Unsigned)x + (Unsigned)y);                 \
                  failed |= (x ^ out[i]) & (y ^ out[i]))                                           \
    DEFINE_KERNEL(subtract_##name, T, T, T, T, out[i] = (T)((Unsigned)x - (Unsigned)y);            \
                  failed |= (x ^ y) & (x ^ out[i]))                                                \
    DEFINE_KERNEL(multiply_##name, T, T, T, T, failed |= -__builtin_mul_overflow(x, y, &out[i]))   \
    DEFINE_DIVISION(divide_##name, T, /, quotient)                                                 \
    DEFINE_DIVISION(remainder_##name, T, %, (x - quotient * y))
DEFINE_INTEGER(i32, int32_t, uint32_t)
DEFINE_INTEGER(i64, int64_t, uint64_t)

#define DEFINE_FLOAT(physical, name, T)                                                            \
    DEFINE_KERNEL(add_##name, T, T, T, int, out[i] = x + y)                                        \
    DEFINE_KERNEL(subtract_##name, T, T, T, int, out[i] = x - y)                                   \
    DEFINE_KERNEL(multiply_##name, T, T, T, int, out[i] = x * y)
FLOAT_PHYSICALS(DEFINE_FLOAT)
DEFINE_KERNEL(divide_f64, double, double, double, int64_t, failed |= -(int64_t)(y == 0);
              out[i] = x / y)

/* Wide decimals nearly always hold small numbers. Sums of terms below 2^125, and products of
 * factors below 2^63, stay under 10^38; anything larger goes to the row function. */
#define IS_HUGE(x) -(int64_t)((uint64_t)((x) >> 64) + (UINT64_C(1) << 61) >= UINT64_C(1) << 62)
#define IS_WIDE(x) -(int64_t)((x) != (int64_t)(x))
DEFINE_KERNEL(add_i128, Int128, Int128, Int128, int64_t, failed |= IS_HUGE(x) | IS_HUGE(y);
              out[i] = (Int128)((UInt128)x + (UInt128)y))
DEFINE_KERNEL(subtract_i128, Int128, Int128, Int128, int64_t, failed |= IS_HUGE(x) | IS_HUGE(y);
              out[i] = (Int128)((UInt128)x - (UInt128)y))
#define DEFINE_WIDENING(name, A, B)                                                                \
    DEFINE_KERNEL(multiply_##name, A, B, Int128, int64_t, failed |= IS_WIDE(x) | IS_WIDE(y);       \
                  out[i] = (Int128)(int64_t)x * (int64_t)y)
DEFINE_WIDENING(i64_i64, int64_t, int64_t)
DEFINE_WIDENING(i64_i128, int64_t, Int128)
DEFINE_WIDENING(i128_i64, Int128, int64_t)
DEFINE_WIDENING(i128_i128, Int128, Int128)

/* Where the dividend, at the scale of the quotient, has 127 bits. Rounds half up. */
#define DEFINE_QUOTIENT(name, A, B)                                                                \
    static bool divide_##name(const Dense *dense) {                                                \
        DENSE_BINARY(A, B, Int128);                                                                \
        const Expr *call = dense->expr;                                                            \
        Int128 factor = DECIMAL_POWERS[quotient_digits(call)];                                     \
        Int128 largest = (DECIMAL_POWERS[DECIMAL_MAX_PRECISION] - 1) / factor;                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            Int128 x = a[i] < 0 ? -a[i] : a[i], y = b[i] < 0 ? -b[i] : b[i];                       \
            if (!y || x > largest)                                                                 \
                return false;                                                                      \
            Int128 quotient = (Int128)((UInt128)(x * factor + y / 2) / (UInt128)y);                \
            if (!decimal_fits(quotient, call->type->precision))                                    \
                return false;                                                                      \
            out[i] = (a[i] < 0) != (b[i] < 0) ? -quotient : quotient;                              \
        }                                                                                          \
        return true;                                                                               \
    }

static int quotient_digits(const Expr *call) {
    return call->type->scale + argument_type(call, 1)->scale - argument_type(call, 0)->scale;
}

DEFINE_QUOTIENT(i64_i64, int64_t, int64_t)
DEFINE_QUOTIENT(i64_i128, int64_t, Int128)
DEFINE_QUOTIENT(i128_i64, Int128, int64_t)
DEFINE_QUOTIENT(i128_i128, Int128, Int128)

static DenseKernel decimal_quotient_kernel(const Expr *call) {
    static const DenseKernel KERNELS[2][2] = {{divide_i64_i64, divide_i64_i128},
                                              {divide_i128_i64, divide_i128_i128}};
    if (call->type->physical != PHYSICAL_I128 || quotient_digits(call) > DECIMAL_MAX_PRECISION)
        return NULL;
    return KERNELS[argument_type(call, 0)->physical == PHYSICAL_I128]
                  [argument_type(call, 1)->physical == PHYSICAL_I128];
}

static DenseKernel decimal_product_kernel(const Type *a, const Type *b, const Type *result) {
    static const DenseKernel KERNELS[2][2] = {{multiply_i64_i64, multiply_i64_i128},
                                              {multiply_i128_i64, multiply_i128_i128}};
    if (result->scale != a->scale + b->scale)
        return NULL;
    return result->physical == PHYSICAL_I64
               ? multiply_i64
               : KERNELS[a->physical == PHYSICAL_I128][b->physical == PHYSICAL_I128];
}

DenseKernel int_kernel(Operation operation) {
    return operation == OPERATION_ADD ? add_i32 : subtract_i32;
}

DenseKernel arithmetic_kernel(const Expr *call) {
    static const DenseKernel KERNELS[PHYSICAL_F64 + 1][OPERATION_WHOLE_DIVIDE + 1] = {
        [PHYSICAL_I32] = {add_i32, subtract_i32, multiply_i32, NULL, remainder_i32, NULL,
                          divide_i32},
        [PHYSICAL_I64] = {add_i64, subtract_i64, multiply_i64, NULL, remainder_i64, NULL,
                          divide_i64},
        [PHYSICAL_I128] = {add_i128, subtract_i128},
        [PHYSICAL_F32] = {add_f32, subtract_f32, multiply_f32},
        [PHYSICAL_F64] = {add_f64, subtract_f64, multiply_f64, divide_f64},
    };
    const Type *a = argument_type(call, 0), *b = argument_type(call, 1), *result = call->type;
    Operation operation = call->function->variant;
    if (a->kind == TYPE_DATE && b->kind == TYPE_INT)
        return int_kernel(operation);
    if (a->kind == TYPE_DECIMAL && operation == OPERATION_MULTIPLY)
        return decimal_product_kernel(a, b, result);
    if (a->kind == TYPE_DECIMAL && operation == OPERATION_DIVIDE)
        return decimal_quotient_kernel(call);
    return type_is_numeric(a) && a == b && a == result ? KERNELS[a->physical][operation] : NULL;
}
