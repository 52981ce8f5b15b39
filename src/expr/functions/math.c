/* The functions of real numbers. */
#include <math.h>

#include "expr/function.h"
#include "expr/functions/strict_math.h"

/* A function of `x` as a row function and as a kernel. It is NULL where `is_outside`. */
#define DEFINE_PARTIAL(name, is_outside, formula)                                                  \
    static Status real_##name(Call *call) {                                                        \
        double x = call->in[0].real;                                                               \
        return (is_outside) ? give_null(call) : give_real(call, formula);                          \
    }                                                                                              \
    static bool dense_##name(const Dense *dense) {                                                 \
        DENSE_UNARY(double, double);                                                               \
        for (size_t i = 0; i < count; i++) {                                                       \
            double x = a[i];                                                                       \
            if (is_outside)                                                                        \
                return false;                                                                      \
            out[i] = (formula);                                                                    \
        }                                                                                          \
        return true;                                                                               \
    }                                                                                              \
    static DenseKernel kernel_##name(const Expr *call) {                                           \
        return call->arguments.count == 1 ? dense_##name : NULL;                                   \
    }
#define DEFINE_REAL(name, formula) DEFINE_PARTIAL(name, false, formula)
DEFINE_REAL(acos, acos(x))
DEFINE_REAL(acosh, x < 1 || isinf(x * x) ? acosh(x) : strict_log(x + sqrt(x * x - 1)))
DEFINE_REAL(asin, asin(x))
DEFINE_REAL(asinh, isinf(x *x) ? asinh(x) : strict_log(x + sqrt(x * x + 1)))
DEFINE_REAL(atan, atan(x))
DEFINE_REAL(atanh, 0.5 * (log1p(x) - log1p(-x)))
DEFINE_REAL(cbrt, (double)cbrtl(x))
DEFINE_REAL(cos, cos(x))
DEFINE_REAL(cosh, strict_cosh(x))
DEFINE_REAL(cot, 1 / tan(x))
DEFINE_REAL(csc, 1 / sin(x))
DEFINE_REAL(degrees, (x * (180 / M_PI)))
DEFINE_REAL(exp, strict_exp(x))
DEFINE_REAL(expm1, expm1(x))
DEFINE_REAL(radians, (x * (M_PI / 180)))
DEFINE_REAL(rint, rint(x))
DEFINE_REAL(sec, 1 / cos(x))
DEFINE_REAL(sin, sin(x))
DEFINE_REAL(sinh, sinh(x))
DEFINE_REAL(sqrt, sqrt(x))
DEFINE_REAL(tan, tan(x))
DEFINE_REAL(tanh, tanh(x))
DEFINE_PARTIAL(ln, x <= 0, strict_log(x))
DEFINE_PARTIAL(log10, x <= 0, log10(x))
DEFINE_PARTIAL(log1p, x <= -1, log1p(x))
DEFINE_PARTIAL(log2, x <= 0, strict_log(x) / M_LN2)

static Status real_atan2(Call *call) {
    return give_real(call, atan2(call->in[0].real + 0.0, call->in[1].real + 0.0));
}

static Status real_hypot(Call *call) {
    return give_real(call, hypot(call->in[0].real, call->in[1].real));
}

static Status real_sign(Call *call) {
    Value value = call->in[0];
    double x = type_is_interval(argument_type(call->expr, 0)) ? (double)value.integer : value.real;
    return give_real(call, x == 0 || isnan(x) ? x : copysign(1, x));
}

static Status bind_sign(Binding *binding) {
    return type_is_interval(binding->arguments[0]->type)
               ? STATUS_OK
               : bind_coerce(binding, 0, type_simple(TYPE_DOUBLE));
}

static Status real_log(Call *call) {
    if (call->argument_count == 1)
        return real_ln(call);
    double base = call->in[0].real, x = call->in[1].real;
    return base <= 0 || x <= 0 ? give_null(call)
                               : give_real(call, strict_log(x) / strict_log(base));
}

/* Java differs from C where the base is 1 or -1. */
static Status real_pow(Call *call) {
    double base = call->in[0].real, exponent = call->in[1].real;
    return give_real(call, fabs(base) == 1 && !isfinite(exponent) ? NAN : pow(base, exponent));
}

static Status constant_e(Call *call) {
    return give_real(call, M_E);
}

static Status constant_pi(Call *call) {
    return give_real(call, M_PI);
}

static Status bit_count(Call *call) {
    return give_integer(call, __builtin_popcountll((uint64_t)call->in[0].integer));
}

/* To Spark, any of these may be NULL. */
#define REAL(name, description)                                                                    \
    {                                                                                              \
#name, "double -> double", description, real_##name, .choose_kernel = kernel_##name,       \
                                                             .flags = FUNCTION_GIVES_NULL          \
    }

const Function MATH_FUNCTIONS[] = {
    REAL(acos, "The inverse cosine"),
    REAL(acosh, "The inverse hyperbolic cosine"),
    REAL(asin, "The inverse sine"),
    REAL(asinh, "The inverse hyperbolic sine"),
    REAL(atan, "The inverse tangent"),
    {"atan2", "double double -> double", "The angle of the point y, x", .row = real_atan2},
    REAL(atanh, "The inverse hyperbolic tangent"),
    {"bit_count", "integer -> int", "The number of bits set, of 64", .row = bit_count},
    REAL(cbrt, "The cube root"),
    REAL(cos, "The cosine"),
    REAL(cosh, "The hyperbolic cosine"),
    REAL(cot, "The cotangent"),
    REAL(csc, "The cosecant"),
    REAL(degrees, "Radians as degrees"),
    {"e", "-> double", "Euler's number", .row = constant_e},
    REAL(exp, "e to the power"),
    REAL(expm1, "e to the power, less 1"),
    {"hypot", "double double -> double", "The root of the sum of two squares", .row = real_hypot},
    REAL(ln, "The natural logarithm"),
    {"log", "double double? -> double", "The logarithm, to the base that comes first or to e",
     real_log, .choose_kernel = kernel_ln, .flags = FUNCTION_GIVES_NULL},
    REAL(log10, "The logarithm to the base 10"),
    REAL(log1p, "The natural logarithm of 1 plus the value"),
    REAL(log2, "The logarithm to the base 2"),
    {"pi", "-> double", "The number pi", .row = constant_pi},
    {"pow", "double double -> double", "The first value to the power of the second",
     .row = real_pow},
    {"power", "double double -> double", "The same as pow", .row = real_pow},
    REAL(radians, "Degrees as radians"),
    REAL(rint, "The nearest whole number, half to even"),
    REAL(sec, "The secant"),
    {"sign", "amount -> double", "-1, 0 or 1", real_sign, .bind = bind_sign,
     .flags = FUNCTION_GIVES_NULL},
    {"signum", "amount -> double", "-1, 0 or 1", real_sign, .bind = bind_sign,
     .flags = FUNCTION_GIVES_NULL},
    REAL(sin, "The sine"),
    REAL(sinh, "The hyperbolic sine"),
    REAL(sqrt, "The square root"),
    REAL(tan, "The tangent"),
    REAL(tanh, "The hyperbolic tangent"),
    {0},
};
