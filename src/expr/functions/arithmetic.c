/* + - * / % div and pmod on numbers, with Spark's rules for the precision of decimals. */
#include "expr/functions/arithmetic.h"

#include <math.h>

#include "column/decimal.h"
#include "expr/decimal_math.h"

/* Past 38 digits the fraction gives way, but keeps at least six. */
static const Type *adjusted_decimal(int precision, int scale) {
    if (precision <= DECIMAL_MAX_PRECISION)
        return type_decimal(MAX(precision, 1), scale);
    return type_decimal(DECIMAL_MAX_PRECISION,
                        MAX(DECIMAL_MAX_PRECISION - (precision - scale), MIN(scale, 6)));
}

static const Type *decimal_result(Operation operation, const Type *a, const Type *b) {
    int a_whole = a->precision - a->scale, b_whole = b->precision - b->scale;
    int scale = MAX(a->scale, b->scale);
    switch (operation) {
    case OPERATION_ADD:
    case OPERATION_SUBTRACT:
        return adjusted_decimal(MAX(a_whole, b_whole) + scale + 1, scale);
    case OPERATION_MULTIPLY:
        return adjusted_decimal(a->precision + b->precision + 1, a->scale + b->scale);
    case OPERATION_DIVIDE:
        scale = MAX(6, a->scale + b->precision + 1);
        return adjusted_decimal(a_whole + b->scale + scale, scale);
    case OPERATION_WHOLE_DIVIDE:
        return type_simple(TYPE_LONG);
    default:
        return adjusted_decimal(MIN(a_whole, b_whole) + scale, scale);
    }
}

static Status bind_decimals(Binding *binding, const Type *common) {
    for (size_t i = 0; i < 2; i++) {
        const Type *type = binding->arguments[i]->type;
        TRY(bind_coerce(binding, i, type->kind == TYPE_NULL ? common : type_as_decimal(type)));
    }
    Expr *call = binding->call;
    const Type *result =
        decimal_result(binding->variant, argument_type(call, 0), argument_type(call, 1));
    call->type = result;
    if (binding->variant <= OPERATION_MULTIPLY)
        call->can_fail &= result->precision == DECIMAL_MAX_PRECISION;
    /* A sum is then one of plain integers. */
    for (size_t i = 0; i < 2 && binding->variant <= OPERATION_SUBTRACT; i++)
        if (cast_is_lossless(argument_type(call, 0), result) &&
            cast_is_lossless(argument_type(call, 1), result))
            TRY(bind_coerce(binding, i, result));
    return STATUS_OK;
}

static Status parse_strings(Binding *binding, const Type *type) {
    const ExprContext *context = binding->context;
    for (size_t i = 0; i < 2; i++) {
        Expr **operand = &binding->arguments[i], *text = *operand;
        if (text->type->kind != TYPE_STRING)
            continue;
        bool tries = binding->call->function->flags & FUNCTION_TRY;
        TRY(expr_cast(context, text, type, tries ? CAST_TRY : context_cast_mode(context), operand,
                      binding->err));
        (*operand)->written = text;
    }
    return STATUS_OK;
}

Status bind_number_operands(Binding *binding) {
    const ExprContext *context = binding->context;
    Expr **operands = binding->arguments;
    const Type *common;
    if (context->legacy)
        TRY(parse_strings(binding, type_simple(TYPE_DOUBLE)));
    TRY(literals_to_decimal(context, &operands[0], &operands[1], binding->err));
    TRY(expr_common_type(context, operands[0]->type, operands[1]->type, &common, binding->err));
    bool whole = binding->variant == OPERATION_WHOLE_DIVIDE;
    bool divides_null =
        binding->variant == OPERATION_DIVIDE && operands[0]->type->kind == TYPE_NULL;
    if (common && (common->kind == TYPE_NULL || (divides_null && type_is_numeric(common))))
        common = type_simple(whole ? TYPE_LONG : TYPE_DOUBLE);
    if (!common || !type_is_numeric(common) || (whole && type_is_float(common)))
        return fail_operands(context, binding->name, operands[0], operands[1], binding->err);
    if (common->kind == TYPE_DECIMAL)
        return bind_decimals(binding, common);
    TRY(parse_strings(binding, common));
    if (whole || binding->variant == OPERATION_DIVIDE)
        common = type_simple(whole ? TYPE_LONG : TYPE_DOUBLE);
    binding->call->type = common;
    if (type_is_float(common) && binding->variant <= OPERATION_MULTIPLY)
        binding->call->can_fail = false;
    TRY(bind_coerce(binding, 0, common));
    return bind_coerce(binding, 1, common);
}

Status fail_divide_by_zero(Call *call) {
    bool remainder =
        call->variant == OPERATION_REMAINDER || call->variant == OPERATION_POSITIVE_REMAINDER;
    ErrorClass error_class = remainder ? ERR_REMAINDER_BY_ZERO : ERR_DIVIDE_BY_ZERO;
    if (type_is_interval(argument_type(call->expr, 0)) && call->variant == OPERATION_DIVIDE)
        error_class = ERR_INTERVAL_DIVIDED_BY_ZERO;
    return error_set(call->err, error_class, "division by zero in %s; %s gives NULL instead",
                     expr_text(call->budget, call->expr).text,
                     remainder ? "try_mod" : "try_divide");
}

static Status real_row(Call *call, double a, double b) {
    bool is_float = call->expr->type->kind == TYPE_FLOAT;
    switch (call->variant) {
    case OPERATION_ADD:
        return give_real(call, a + b);
    case OPERATION_SUBTRACT:
        return give_real(call, a - b);
    case OPERATION_MULTIPLY:
        return give_real(call, a * b);
    case OPERATION_DIVIDE:
        return give_real(call, a / b);
    default: {
        double rest = fmod(a, b);
        if (call->variant == OPERATION_POSITIVE_REMAINDER && rest < 0)
            rest = fmod(is_float ? (float)(rest + b) : rest + b, b);
        return give_real(call, rest);
    }
    }
}

static Status integer_row(Call *call, Int128 a, Int128 b) {
    switch (call->variant) {
    case OPERATION_ADD:
        return give_checked(call, a + b);
    case OPERATION_SUBTRACT:
        return give_checked(call, a - b);
    case OPERATION_MULTIPLY:
        return give_checked(call, a * b);
    case OPERATION_WHOLE_DIVIDE:
        return give_checked(call, a / b);
    default:
        a %= b;
        return give_integer(
            call, call->variant == OPERATION_POSITIVE_REMAINDER && a < 0 ? (a + b) % b : a);
    }
}

static bool decimal_positive_remainder(Decimal a, Decimal b, const Type *type, Int128 *out) {
    if (!decimal_remainder(a, b, type, out))
        return false;
    return *out >= 0 || b.unscaled < 0 || decimal_add((Decimal){*out, type->scale}, b, type, out);
}

static Status decimal_row(Call *call, Decimal a, Decimal b) {
    static bool (*const OPERATIONS[])(Decimal, Decimal, const Type *, Int128 *) = {
        decimal_add,    decimal_add,       decimal_multiply,
        decimal_divide, decimal_remainder, decimal_positive_remainder};
    Int128 result;
    if (call->variant == OPERATION_WHOLE_DIVIDE)
        return decimal_divide_whole(a, b, &result) ? give_checked(call, result)
                                                   : fail_overflow(call);
    if (call->variant == OPERATION_SUBTRACT)
        b.unscaled = -b.unscaled;
    return OPERATIONS[call->variant](a, b, call->expr->type, &result) ? give_integer(call, result)
                                                                      : fail_decimal_range(call);
}

static bool is_plain(const Expr *call) {
    const Type *a = argument_type(call, 0), *b = argument_type(call, 1);
    return type_is_numeric(a) || (type_is_interval(a) && a->kind == b->kind);
}

Status arithmetic_row(Call *call) {
    const Type *type = argument_type(call->expr, 0);
    Value a = call->in[0], b = call->in[1];
    if (!is_plain(call->expr))
        return time_arithmetic_row(call);
    if (call->variant >= OPERATION_DIVIDE && (type_is_float(type) ? b.real == 0 : b.integer == 0))
        return call->expr->legacy && !type_is_interval(type) ? give_null(call)
                                                             : fail_divide_by_zero(call);
    if (type_is_float(type))
        return real_row(call, a.real, b.real);
    if (type->kind == TYPE_DECIMAL)
        return decimal_row(call, (Decimal){a.integer, type->scale},
                           (Decimal){b.integer, argument_type(call->expr, 1)->scale});
    return integer_row(call, a.integer, b.integer);
}
