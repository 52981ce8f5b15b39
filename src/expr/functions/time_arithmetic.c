/* The operators on dates, timestamps and intervals. Binding puts the date or timestamp, or else the
 * interval, on the left. Days and months are added on the wall clock. */
#include <math.h>

#include "column/calendar_split.h"
#include "expr/decimal_math.h"
#include "expr/functions/arithmetic.h"

static const Type *operand(const Binding *binding, size_t index) {
    return binding->arguments[index]->type;
}

static Status fail(Binding *binding) {
    return fail_operands(binding->context, binding->name, binding->arguments[0],
                         binding->arguments[1], binding->err);
}

static Status set_types(Binding *binding, const Type *left, const Type *right, const Type *result) {
    binding->call->type = result;
    TRY(bind_coerce(binding, 0, left));
    return bind_coerce(binding, 1, right);
}

static void swap_operands(Binding *binding) {
    Expr *left = binding->arguments[0];
    binding->arguments[0] = binding->arguments[1];
    binding->arguments[1] = left;
}

/* A string is moved as a timestamp, and then is a string again. */
static Status bind_moved_string(Binding *binding) {
    TRY(bind_coerce(binding, 0, type_simple(TYPE_TIMESTAMP)));
    TRY(bind_as(binding, binding->call->function, binding->call->arguments));
    return coerce(binding->context, &binding->replacement, type_simple(TYPE_STRING), binding->err);
}

static Status bind_difference(Binding *binding) {
    const Type *common;
    TRY(expr_common_type(binding->context, operand(binding, 0), operand(binding, 1), &common,
                         binding->err));
    if (operand(binding, 0)->kind == TYPE_STRING && operand(binding, 1)->kind == TYPE_DATE)
        common = operand(binding, 1);
    if (!common || !type_is_datetime(common))
        return fail(binding);
    return set_types(binding, common, common,
                     type_interval(UNIT_DAY, common->kind == TYPE_DATE ? UNIT_DAY : UNIT_SECOND));
}

static Status bind_sum(Binding *binding) {
    if (binding->variant == OPERATION_ADD && !type_is_datetime(operand(binding, 0)) &&
        (type_is_datetime(operand(binding, 1)) || operand(binding, 1)->kind == TYPE_STRING))
        swap_operands(binding);
    const Type *a = operand(binding, 0), *b = operand(binding, 1), *common;
    bool adds = binding->variant == OPERATION_ADD;
    if (adds && b->kind == TYPE_NULL && type_is_datetime(a))
        b = type_simple(TYPE_DAY_TIME);
    if (type_is_datetime(a) && type_is_interval(b)) {
        if (a->kind == TYPE_DATE && b->last_unit > UNIT_DAY)
            a = type_simple(TYPE_TIMESTAMP);
        return set_types(binding, a, b, a);
    }
    if (a->kind == TYPE_STRING && b->kind == TYPE_DAY_TIME)
        return bind_moved_string(binding);
    if (a->kind == TYPE_DATE && type_is_integer(b) && b->kind != TYPE_LONG)
        return set_types(binding, a, type_simple(TYPE_INT), a);
    if (!adds && (type_is_datetime(a) || type_is_datetime(b)))
        return bind_difference(binding);
    TRY(expr_common_type(binding->context, a, b, &common, binding->err));
    return common && type_is_interval(common) ? set_types(binding, common, common, common)
                                              : fail(binding);
}

Status bind_time_operands(Binding *binding) {
    Operation operation = binding->variant;
    if (operation <= OPERATION_SUBTRACT)
        return bind_sum(binding);
    if (operation == OPERATION_MULTIPLY && type_is_interval(operand(binding, 1)))
        swap_operands(binding);
    const Type *a = operand(binding, 0), *b = operand(binding, 1);
    if (!type_is_interval(a))
        return fail(binding);
    if (a->kind == b->kind && operation == OPERATION_WHOLE_DIVIDE)
        return set_types(binding, a, b, type_simple(TYPE_LONG));
    if (b->kind == TYPE_STRING || b->kind == TYPE_NULL || b->kind == TYPE_FLOAT)
        b = type_simple(TYPE_DOUBLE);
    if (operation > OPERATION_DIVIDE || !type_is_numeric(b))
        return fail(binding);
    return set_types(binding, a, b, type_simple(a->kind));
}

int64_t add_months(int32_t days, int64_t months) {
    CivilDate date = calendar_split_days(days);
    int64_t total = date.year * INT64_C(12) + date.month - 1 + months;
    date.year = (int32_t)floor_divide(total, 12);
    date.month = (int32_t)(total - date.year * INT64_C(12) + 1);
    date.day = MIN(date.day, calendar_days_in_month(date.year, date.month));
    return calendar_to_days(date);
}

bool timestamp_move(const TimeZone *zone, int64_t micros, Int128 months, Int128 amount,
                    int64_t *out) {
    if (months != (int32_t)months)
        return false;
    int64_t local = zone_to_local(zone, micros);
    int32_t today = (int32_t)floor_divide(local, MICROS_PER_DAY);
    Int128 days = months ? add_months(today, (int64_t)months) - today : amount / MICROS_PER_DAY;
    Int128 moved = local + days * MICROS_PER_DAY;
    if (moved != (int64_t)moved)
        return false;
    /* A time that the clocks show twice keeps the offset that it came with. */
    Int128 result = moved - (local - micros);
    if (result != (int64_t)result || zone_to_local(zone, (int64_t)result) != moved)
        result = zone_to_utc(zone, (int64_t)moved);
    return !__builtin_add_overflow(result, amount % MICROS_PER_DAY, out);
}

static Status move_timestamp(Call *call, int64_t micros, Int128 amount) {
    const TimeZone *zone = call->expr->type->kind == TYPE_TIMESTAMP ? call->expr->zone : NULL;
    bool by_months = argument_type(call->expr, 1)->kind == TYPE_YEAR_MONTH;
    return timestamp_move(zone, micros, by_months ? amount : 0, by_months ? 0 : amount, &micros)
               ? give_integer(call, micros)
               : fail_overflow(call);
}

static Status scale_interval(Call *call) {
    const Type *type = argument_type(call->expr, 1);
    Int128 amount = call->in[0].integer, result;
    Value factor = call->in[1];
    bool divides = call->variant == OPERATION_DIVIDE;
    if (divides && (type_is_float(type) ? factor.real == 0 : factor.integer == 0))
        return fail_divide_by_zero(call);
    if (type_is_float(type)) {
        double real = round(divides ? (double)amount / factor.real : (double)amount * factor.real);
        return fabs(real) <= 0x1p63 ? give_checked(call, (Int128)real) : fail_overflow(call);
    }
    bool fits = (divides ? decimal_divide : decimal_multiply)(
        (Decimal){amount, 0}, (Decimal){factor.integer, type->scale},
        type_decimal(DECIMAL_MAX_PRECISION, 0), &result);
    return fits ? give_checked(call, result) : fail_overflow(call);
}

Status time_arithmetic_row(Call *call) {
    const Type *a = argument_type(call->expr, 0), *b = argument_type(call->expr, 1);
    if (type_is_interval(a))
        return scale_interval(call);
    int64_t left = (int64_t)call->in[0].integer;
    Int128 right = call->in[1].integer;
    if (b->kind == TYPE_DATE)
        return give_checked(call, (left - right) * MICROS_PER_DAY);
    if (type_is_timestamp(b)) {
        const TimeZone *zone = b->kind == TYPE_TIMESTAMP ? call->expr->zone : NULL;
        return give_checked(call, (Int128)zone_to_local(zone, left) -
                                      zone_to_local(zone, (int64_t)right));
    }
    if (call->variant == OPERATION_SUBTRACT)
        right = -right;
    if (a->kind != TYPE_DATE)
        return move_timestamp(call, left, right);
    if (b->kind == TYPE_YEAR_MONTH)
        return give_checked(call, add_months((int32_t)left, (int64_t)right));
    return give_checked(call, left + (b->kind == TYPE_DAY_TIME ? right / MICROS_PER_DAY : right));
}
