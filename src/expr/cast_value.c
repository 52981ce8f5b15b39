/* Computes casts to types that are not nested. */
#include <ctype.h>
#include <math.h>

#include "column/decimal.h"
#include "column/text.h"
#include "column/text_digits.h"
#include "expr/cast_kernels.h"
#include "expr/variant.h"

enum { MICROS_DIGITS = 6 };

static const Type *source_type(const Call *call) {
    return argument_type(call->expr, 0);
}

static bool is_legacy(const Call *call) {
    return call->expr->cast_mode == CAST_LEGACY;
}

static Status fail_malformed(Call *call) {
    bool is_interval = type_is_interval(call->expr->type);
    if (call->expr->cast_mode == CAST_TRY || (is_legacy(call) && !is_interval))
        return give_null(call);
    return error_set(call->err,
                     is_interval ? ERR_INVALID_INTERVAL_FORMAT__UNMATCHED_FORMAT_STRING
                                 : ERR_CAST_INVALID_INPUT,
                     "the value %s of the type %s cannot be cast to %s because it is malformed; "
                     "try_cast gives NULL instead",
                     call_argument_text(call, 0).text, type_name(source_type(call)).text,
                     type_name(call->expr->type).text);
}

static Status fail_range(Call *call) {
    const Expr *cast = call->expr;
    if (cast->cast_mode == CAST_TRY ||
        (is_legacy(call) && !type_is_interval(source_type(call)) && !type_is_interval(cast->type)))
        return give_null(call);
    if (cast->cast_mode == CAST_ASSIGN)
        return error_set(call->err, ERR_CAST_OVERFLOW_IN_TABLE_INSERT,
                         "cannot assign the value %s of the type %s to the %s column `%s` due to "
                         "an overflow",
                         call_argument_text(call, 0).text, type_name(source_type(call)).text,
                         type_name(cast->type).text, cast->name ? cast->name : "?");
    return error_set(call->err,
                     cast->type->kind == TYPE_DECIMAL
                         ? ERR_NUMERIC_VALUE_OUT_OF_RANGE__WITH_SUGGESTION
                         : ERR_CAST_OVERFLOW,
                     "the value %s of the type %s cannot be cast to %s due to an overflow; "
                     "try_cast gives NULL instead",
                     call_argument_text(call, 0).text, type_name(source_type(call)).text,
                     type_name(cast->type).text);
}

static Status give_fitting(Call *call, Int128 integer) {
    const Type *to = call->expr->type;
    if (integer_fits(to, integer))
        return give_integer(call, integer);
    bool wraps = is_legacy(call) && type_is_numeric(source_type(call)) && !type_is_interval(to);
    return wraps ? give_integer(call, integer_wrap(to, integer)) : fail_range(call);
}

/* In the months or microseconds that an interval counts. */
static int64_t last_unit_size(const Type *interval) {
    static const int64_t SIZES[] = {
        12, 1, MICROS_PER_DAY, 3600 * MICROS_PER_SECOND, 60 * MICROS_PER_SECOND, MICROS_PER_SECOND};
    return SIZES[interval->last_unit];
}

static bool counts_seconds(const Type *type) {
    return type->kind == TYPE_TIMESTAMP ||
           (type->kind == TYPE_DAY_TIME && type->last_unit == UNIT_SECOND);
}

static Status exact_to_time(Call *call, Int128 unscaled, int scale) {
    const Type *to = call->expr->type;
    Int128 result;
    if (to->kind == TYPE_TIMESTAMP) {
        if (scale > MICROS_DIGITS)
            result = unscaled / DECIMAL_POWERS[scale - MICROS_DIGITS];
        else if (__builtin_mul_overflow(unscaled, DECIMAL_POWERS[MICROS_DIGITS - scale], &result))
            return fail_range(call);
        /* Whole seconds saturate, as Java's TimeUnit does. */
        return type_is_integer(source_type(call))
                   ? give_integer(call, MIN(MAX(result, INT64_MIN), INT64_MAX))
                   : give_fitting(call, result);
    }
    if (__builtin_mul_overflow(unscaled, (Int128)last_unit_size(to), &result) ||
        !decimal_rescale(result, scale, DECIMAL_MAX_PRECISION, 0, &result))
        return fail_range(call);
    return give_fitting(call, result);
}

static Status from_exact(Call *call, Int128 unscaled, int scale) {
    const Type *to = call->expr->type;
    switch (to->kind) {
    case TYPE_BOOLEAN:
        return give_integer(call, unscaled != 0);
    case TYPE_FLOAT:
        return give_real(call, scale ? (float)decimal_to_double(unscaled, scale) : (float)unscaled);
    case TYPE_DOUBLE:
        return give_real(call, decimal_to_double(unscaled, scale));
    case TYPE_DECIMAL:
        return decimal_rescale(unscaled, scale, to->precision, to->scale, &call->out.integer)
                   ? STATUS_OK
                   : fail_range(call);
    default:
        return type_is_integer(to) ? give_fitting(call, unscaled / DECIMAL_POWERS[scale])
                                   : exact_to_time(call, unscaled, scale);
    }
}

static Status from_real(Call *call, double real) {
    const Type *to = call->expr->type;
    if (to->kind == TYPE_BOOLEAN)
        return give_integer(call, real != 0);
    if (type_is_float(to))
        return give_real(call, to->kind == TYPE_FLOAT ? (float)real : real);
    if (to->kind == TYPE_DECIMAL) {
        if (!isfinite(real))
            return give_null(call);
        return decimal_from_double(real, to->precision, to->scale, &call->out.integer)
                   ? STATUS_OK
                   : fail_range(call);
    }
    if (to->kind == TYPE_TIMESTAMP) {
        if (!isfinite(real))
            return fail_malformed(call);
        real *= MICROS_PER_SECOND;
    }
    if (is_legacy(call)) {
        /* As in Java, it stops at the ends of an INT or BIGINT, and a narrower type then wraps. */
        Int128 end = (Int128)1 << (to->physical == PHYSICAL_I64 ? 63 : 31);
        Int128 whole = isnan(real) ? 0 : (Int128)fmax(fmin(real, (double)end), -(double)end);
        return give_fitting(call, MIN(whole, end - 1));
    }
    /* Spark compares as doubles, in which the largest BIGINT is 2^63. */
    if (!(fabs(real) <= 0x1p63))
        return fail_range(call);
    return give_fitting(call, real == 0x1p63 ? INT64_MAX : (int64_t)real);
}

/* "12.75" becomes "12", and ".5" "0". Anything but digits after the point stays, to be refused. */
static Slice without_fraction(Slice text) {
    const char *point = memchr(text.data, '.', text.size), *end = text.data + text.size;
    if (!point)
        return text;
    while ((uint8_t)end[-1] <= ' ')
        end--;
    for (const char *at = point + 1; at < end; at++)
        if (!isdigit((uint8_t)*at))
            return text;
    const char *start = text.data;
    while ((uint8_t)*start <= ' ')
        start++;
    if (start + (*start == '-' || *start == '+') == point)
        return SLICE("0");
    return isdigit((uint8_t)point[-1]) ? (Slice){start, (size_t)(point - start)} : text;
}

static Status from_string(Call *call) {
    const Expr *cast = call->expr;
    Slice text = call->in[0].bytes;
    if (is_legacy(call) && type_is_integer(cast->type))
        text = without_fraction(text);
    if (text_parse(cast->type, text, cast->zone, &call->out))
        return STATUS_OK;
    Value number;
    if (cast->type->kind == TYPE_DECIMAL &&
        text_parse(type_simple(TYPE_DOUBLE), text, NULL, &number) && isfinite(number.real) &&
        fabs(number.real) * 2 >= (double)DECIMAL_POWERS[cast->type->precision - cast->type->scale])
        return fail_range(call);
    return fail_malformed(call);
}

static Status between_datetimes(Call *call) {
    TypeKind from = source_type(call)->kind, to = call->expr->type->kind;
    Int128 local = call->in[0].integer;
    if (from == TYPE_DATE)
        local *= MICROS_PER_DAY;
    else if (from == TYPE_TIMESTAMP)
        local = zone_to_local(call->expr->zone, (int64_t)local);
    if (local != (int64_t)local)
        return fail_range(call);
    if (to == TYPE_DATE)
        return give_integer(call, floor_divide((int64_t)local, MICROS_PER_DAY));
    return give_integer(call, to == TYPE_TIMESTAMP ? zone_to_utc(call->expr->zone, (int64_t)local)
                                                   : local);
}

static Status from_time(Call *call) {
    const Type *from = source_type(call), *to = call->expr->type;
    int64_t value = (int64_t)call->in[0].integer;
    if (type_is_interval(to))
        return give_integer(call, counts_seconds(to) ? value : value - value % last_unit_size(to));
    if (counts_seconds(from) && !type_is_integer(to))
        return from_exact(call, value, MICROS_DIGITS);
    return from_exact(call,
                      from->kind == TYPE_TIMESTAMP ? floor_divide(value, MICROS_PER_SECOND)
                                                   : value / last_unit_size(from),
                      0);
}

static Status integer_to_binary(Call *call) {
    for (size_t i = type_width(source_type(call)); i--;)
        TRY(bytes_append_byte(&call->text, (uint8_t)(call->in[0].integer >> (8 * i)), call->err));
    return give_text(call);
}

static Status print_row(Call *call) {
    const Type *from = source_type(call);
    if (type_is_integer(from) && (UInt128)call->in[0].integer < WORD_BOUND) {
        TRY(bytes_reserve(&call->text, WORD_DIGITS, call->err));
        char *start = (char *)call->text.data + call->text.size;
        call->text.size +=
            put_leading_digits(start, spread_digits((uint32_t)call->in[0].integer), 1) - start;
    } else if (is_legacy(call) && from->kind == TYPE_DECIMAL) {
        TRY(text_print_java_decimal(from, call->in[0], &call->text, call->err));
    } else if (type_is_nested(from)) {
        TRY(text_print_row(call->arguments[0], call->row, call->expr->zone, &call->text,
                           call->err));
    } else {
        TRY(text_print(from, call->in[0], call->expr->zone, &call->text, call->err));
    }
    return give_text(call);
}

static Status cast_row(Call *call) {
    const Type *from = source_type(call), *to = call->expr->type;
    if (to->kind == TYPE_STRING)
        return print_row(call);
    if (from->kind == TYPE_STRING)
        return from_string(call);
    if (type_is_float(from))
        return from_real(call, call->in[0].real);
    if (type_is_datetime(from) && type_is_datetime(to))
        return between_datetimes(call);
    if (from->kind == TYPE_DATE)
        return give_null(call);
    if (to->kind == TYPE_BINARY)
        return integer_to_binary(call);
    if (from->kind == TYPE_BOOLEAN && to->kind == TYPE_TIMESTAMP)
        return give_integer(call, call->in[0].integer);
    if (from->kind == TYPE_TIMESTAMP || type_is_interval(from))
        return from_time(call);
    return from_exact(call, call->in[0].integer, from->scale);
}

const Function CAST_FUNCTION = {.name = "cast", .row = cast_row, .choose_kernel = cast_kernel};
const Function PRINT_FUNCTION = {.name = "cast", .row = print_row, .flags = FUNCTION_APPENDS};

Status cast_scalar(const Type *from, Value value, const Type *to, const TimeZone *zone, Bytes *text,
                   Value *out, bool *fits, Error *err) {
    *out = value;
    *fits = cast_is_allowed(from, to, CAST_TRY);
    if (!*fits || type_equals(from, to))
        return STATUS_OK;
    Expr *source = &(Expr){.kind = EXPR_LITERAL, .type = from, .literal = value};
    const Expr cast = {.kind = EXPR_CAST,
                       .type = to,
                       .arguments = {&source, 1, 1},
                       .zone = zone,
                       .cast_mode = CAST_TRY};
    Call call = {.expr = &cast,
                 .function = &CAST_FUNCTION,
                 .budget = text->budget,
                 .err = err,
                 .argument_count = 1,
                 .in = &value,
                 .text = *text};
    StatusCode status = cast_row(&call);
    *text = call.text;
    *out = call.out;
    *fits = !out->is_null;
    return status;
}
