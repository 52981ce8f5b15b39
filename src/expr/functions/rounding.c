/* round, bround, floor and ceil. */
#include <stdlib.h>

#include "base/cpu.h"
#include "column/decimal_quick.h"
#include "column/text.h"
#include "expr/function.h"

typedef enum Rounding { ROUND_HALF_UP, ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING } Rounding;

enum { DIGITS = 17, FARTHEST = 400 }; /* of a double */

#define DEFINE_DIVIDE(name, T)                                                                     \
    static inline T name(T value, T unit, Rounding rounding) {                                     \
        T kept = value / unit, rest = value % unit, size = rest < 0 ? -rest : rest;                \
        if (rounding == ROUND_FLOOR || rounding == ROUND_CEILING)                                  \
            return rounding == ROUND_FLOOR ? kept - (rest < 0) : kept + (rest > 0);                \
        T away = size + ((rounding == ROUND_HALF_UP) | (kept & 1)) > unit / 2;                     \
        return kept + (value < 0 ? -away : away);                                                  \
    }
DEFINE_DIVIDE(divide_narrow, int64_t)
DEFINE_DIVIDE(divide_wide, Int128)

/* `value` / 10^digits, for digits above 0. */
static inline Int128 drop_digits(Int128 value, int64_t digits, Rounding rounding) {
    if (value == (int64_t)value && digits <= DECIMAL_I64_PRECISION)
        return divide_narrow((int64_t)value, (int64_t)DECIMAL_POWERS[digits], rounding);
    if (digits > DECIMAL_MAX_PRECISION && rounding <= ROUND_HALF_EVEN)
        return 0;
    return divide_wide(value, DECIMAL_POWERS[MIN(digits, DECIMAL_MAX_PRECISION)], rounding);
}

/* Rounds to `places` after the point, which may be negative; the result's scale is not. */
static bool round_exact(Int128 value, int scale, int64_t places, Rounding rounding, Int128 *out) {
    *out = places < scale ? drop_digits(value, scale - places, rounding) : value;
    if (places >= 0 || !*out)
        return true;
    return -places <= DECIMAL_MAX_PRECISION &&
           !__builtin_mul_overflow(*out, DECIMAL_POWERS[-places], out);
}

/* As Java does: rounds the shortest decimal that gives the double back. */
static Status round_real(Call *call, int64_t places) {

    const Type *type = type_simple(TYPE_DOUBLE);
    double real = call->in[0].real;
    if (!isfinite(real) || real == 0)
        return give_real(call, real == 0 ? 0 : real);
    double whole;
    if (places >= 0 && places <= DIGITS &&
        real_round_quickly(real, (double)DECIMAL_POWERS[places], &whole))
        return give_real(call, whole / (double)DECIMAL_POWERS[places] + 0.0);
    TRY(text_print(type, value_real(fabs(real)), NULL, &call->text, call->err));
    Int128 digits = 0;
    int64_t scale = 0;
    const char *at = bytes_text(&call->text);
    for (bool fraction = false; *at && *at != 'E'; at++) {
        scale += fraction;
        fraction |= *at == '.';
        if (*at != '.')
            digits = digits * 10 + (*at - '0');
    }
    scale -= *at ? strtol(at + 1, NULL, 10) : 0;
    if (places >= scale)
        return give_real(call, real);
    digits = drop_digits(real < 0 ? -digits : digits, scale - places, call->variant);
    call->text.size = 0;
    TRY(bytes_printf(&call->text, call->err, "%lldE%d", (long long)digits,
                     (int)MIN(-places, FARTHEST)));
    return text_parse(type, bytes_slice(&call->text), NULL, &call->out) ? STATUS_OK
                                                                        : fail_overflow(call);
}

static Status round_number(Call *call) {
    const Type *from = argument_type(call->expr, 0), *to = call->expr->type;
    int64_t places = call->argument_count > 1 ? (int64_t)call->in[1].integer : 0;
    if (type_is_float(to))
        return round_real(call, places);
    if (type_is_float(from)) {
        double whole =
            call->variant == ROUND_FLOOR ? floor(call->in[0].real) : ceil(call->in[0].real);
        if (!(fabs(whole) < 0x1p63))
            return give_integer(call, isnan(whole) ? 0 : whole < 0 ? INT64_MIN : INT64_MAX);
        return give_integer(call, (int64_t)whole);
    }
    Int128 result;
    bool fits = round_exact(call->in[0].integer, from->scale, places, call->variant, &result);
    if (to->kind != TYPE_DECIMAL)
        return fits ? give_checked(call, result) : fail_overflow(call);
    return fits && decimal_fits(result, to->precision) ? give_integer(call, result)
                                                       : fail_decimal_range(call);
}

/* ---- Kernels. ---- */

static int64_t places_of(const Expr *call) {
    return call->arguments.count > 1 ? (int64_t)call->arguments.items[1]->literal.integer : 0;
}

VECTORISED static bool round_reals(const Dense *dense) {
    DENSE_UNARY(double, double);
    double unit = (double)DECIMAL_POWERS[places_of(dense->expr)];
    uint64_t unsure = 0;
    for (size_t i = 0; i < count; i++) {
        double whole;
        unsure |= !real_round_quickly(a[i], unit, &whole);
        out[i] = whole / unit + 0.0;
    }
    return !unsure;
}

VECTORISED static bool reals_to_whole(const Dense *dense) {
    DENSE_UNARY(double, int64_t);
    bool is_floor = dense->expr->function->variant == ROUND_FLOOR;
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(a[i]) < 0x1p63))
            return false;
        out[i] = (int64_t)(is_floor ? floor(a[i]) : ceil(a[i]));
    }
    return true;
}

/* The result's type has a digit to spare for rounding up. */
#define DEFINE_SHORTEN(name, From, To)                                                             \
    static bool shorten_##name(const Dense *dense) {                                               \
        DENSE_UNARY(From, To);                                                                     \
        int64_t digits = argument_type(dense->expr, 0)->scale - dense->expr->type->scale;          \
        Rounding rounding = dense->expr->function->variant;                                        \
        for (size_t i = 0; i < count; i++)                                                         \
            out[i] = (To)drop_digits(a[i], digits, rounding);                                      \
        return true;                                                                               \
    }
DEFINE_SHORTEN(i64_i64, int64_t, int64_t)
DEFINE_SHORTEN(i128_i64, Int128, int64_t)
DEFINE_SHORTEN(i128_i128, Int128, Int128)

static DenseKernel choose_rounding(const Expr *call) {
    const Type *from = argument_type(call, 0), *to = call->type;
    bool is_known = call->arguments.count == 1 || call->arguments.items[1]->kind == EXPR_LITERAL;
    if (!is_known || places_of(call) < 0)
        return NULL;
    if (from->kind == TYPE_DOUBLE && to->kind == TYPE_LONG)
        return reals_to_whole;
    if (from->kind == TYPE_DOUBLE)
        return places_of(call) <= DIGITS ? round_reals : NULL;
    if (from->kind != TYPE_DECIMAL || to->scale >= from->scale)
        return NULL;
    if (from->physical == PHYSICAL_I64)
        return shorten_i64_i64;
    return to->physical == PHYSICAL_I64 ? shorten_i128_i64 : shorten_i128_i128;
}

static Status bind_round(Binding *binding) {
    const Type *type = binding->arguments[0]->type;
    Value places = value_integer(0);
    if (binding->count > 1)
        TRY(bind_literal(binding, 1, &places));
    binding->call->type = type;
    if (type->kind != TYPE_DECIMAL)
        return STATUS_OK;
    Int128 whole = type->precision - type->scale + 1, wanted = places.is_null ? 0 : places.integer;
    Int128 scale = MAX(MIN(wanted, type->scale), 0);
    Int128 precision = wanted < 0 ? MAX(whole, 1 - wanted) : whole + scale;
    binding->call->type = type_decimal((int)MIN(precision, DECIMAL_MAX_PRECISION), (int)scale);
    return STATUS_OK;
}

static Status bind_floor(Binding *binding) {
    const Type *type = binding->arguments[0]->type;
    if (binding->count > 1 && type_is_float(type))
        type = type->kind == TYPE_FLOAT ? type_decimal(14, 7) : type_decimal(30, 15);
    if (binding->count > 1) {
        TRY(bind_coerce(binding, 0, type_as_decimal(type)));
        return bind_round(binding);
    }
    binding->call->type = type->kind != TYPE_DECIMAL
                              ? type_simple(TYPE_LONG)
                              : type_decimal(type->precision - type->scale + (type->scale > 0), 0);
    return STATUS_OK;
}

#define ROUNDING(name, binder, rounding, description)                                              \
    {                                                                                              \
        name, "number int?", description, round_number,                                            \
            .choose_kernel = choose_rounding, .bind = (binder),                                    \
            .flags = FUNCTION_CAN_FAIL | FUNCTION_GIVES_NULL, .variant = (rounding)                \
    }

const Function ROUNDING_FUNCTIONS[] = {
    ROUNDING("bround", bind_round, ROUND_HALF_EVEN, "Rounds half to even"),
    ROUNDING("ceil", bind_floor, ROUND_CEILING, "Rounds up"),
    ROUNDING("ceiling", bind_floor, ROUND_CEILING, "Rounds up"),
    ROUNDING("floor", bind_floor, ROUND_FLOOR, "Rounds down"),
    ROUNDING("round", bind_round, ROUND_HALF_UP, "Rounds half away from zero"),
    {0},
};
