/* The functions that move and make dates and timestamps. */
#include "column/calendar_split.h"
#include "expr/functions/arithmetic.h"

/* Defines choose_NAME, for a function that gives a date by a `formula` of a[i]. */
#define DEFINE_DATE_KERNEL(name, formula)                                                          \
    static bool dense_##name(const Dense *dense) {                                                 \
        DENSE_UNARY(int32_t, int32_t);                                                             \
        bool overflows = false;                                                                    \
        for (size_t i = 0; i < count; i++)                                                         \
            overflows |= __builtin_add_overflow(formula, 0, &out[i]);                              \
        return !overflows;                                                                         \
    }                                                                                              \
    static DenseKernel choose_##name(const Expr *call) {                                           \
        (void)call;                                                                                \
        return dense_##name;                                                                       \
    }

static Status bind_days(Binding *binding) {
    const Type *type = binding->arguments[1]->type;
    if (type_is_numeric(type) && type->kind > TYPE_INT)
        return bind_fail(binding, 1, "an INT, SMALLINT or TINYINT");
    const Type *result;
    return signature_apply(binding->context, binding->name, "date int", binding->call->arguments,
                           &result, binding->err);
}

/* The variant is the sign of the second argument. */
static Status add_days(Call *call) {
    return give_checked(call, call->in[0].integer + call->variant * call->in[1].integer);
}

static DenseKernel choose_add_days(const Expr *call) {
    return int_kernel(call->function->variant > 0 ? OPERATION_ADD : OPERATION_SUBTRACT);
}

static Status months_later(Call *call) {
    return give_checked(call,
                        add_months((int32_t)call->in[0].integer, (int64_t)call->in[1].integer));
}

DEFINE_DATE_KERNEL(months_later, add_months(a[i], ((const int32_t *)dense->right)[i]))

static int64_t last_of_month(int32_t days) {
    CivilDate date = calendar_split_days(days);
    return (int64_t)days - date.day + calendar_days_in_month(date.year, date.month);
}

static Status last_day(Call *call) {
    return give_checked(call, last_of_month((int32_t)call->in[0].integer));
}

DEFINE_DATE_KERNEL(last_day, last_of_month(a[i]))

Status call_make_days(Call *call, int64_t *out) {
    CivilDate date = {(int32_t)call->in[0].integer, (int32_t)call->in[1].integer,
                      (int32_t)call->in[2].integer};
    if (date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > calendar_days_in_month(date.year, date.month))
        return error_set(call->err, ERR_DATETIME_FIELD_OUT_OF_BOUNDS__WITH_SUGGESTION,
                         "there is no day %d of month %d in the year %d", date.day, date.month,
                         date.year);
    *out = calendar_to_days(date);
    return STATUS_OK;
}

static Status make_date(Call *call) {
    int64_t days;
    TRY(call_make_days(call, &days));
    return give_checked(call, days);
}

/* For these two, the variant is how many of the stored units make one of the number's. */
static Status to_number(Call *call) {
    return give_integer(call, floor_divide((int64_t)call->in[0].integer, call->variant));
}

static Status from_number(Call *call) {
    return give_checked(call, call->in[0].integer * call->variant);
}

static Status bind_seconds(Binding *binding) {
    if (type_is_integer(binding->arguments[0]->type))
        return STATUS_OK;
    return expr_cast(binding->context, binding->arguments[0], binding->call->type, CAST_ANSI,
                     &binding->replacement, binding->err);
}

/* The variant is the kind of the result. */
static Status bind_now(Binding *binding) {
    const ExprContext *context = binding->context;
    TRY(expr_literal(context, type_simple(TYPE_TIMESTAMP), value_integer(context->now_micros),
                     &binding->replacement, binding->err));
    return coerce(context, &binding->replacement, type_simple((TypeKind)binding->variant),
                  binding->err);
}

static Status current_timezone(Call *call) {
    return give_bytes(call, slice_of(zone_name(call->expr->zone)));
}

Status call_find_zone(Call *call, size_t index, const TimeZone **out) {
    if (zone_find(call->in[index].bytes, out))
        return STATUS_OK;
    return error_set(call->err, ERR_INVALID_TIMEZONE, "there is no time zone %s",
                     call_argument_text(call, index).text);
}

/* The variant is whether the clock goes from UTC to the zone. */
static Status shift_zone(Call *call) {
    const TimeZone *zone;
    TRY(call_find_zone(call, 1, &zone));
    return give_integer(
        call, (call->variant ? zone_to_local : zone_to_utc)(zone, (int64_t)call->in[0].integer));
}

static bool shift_to_one_zone(const Dense *dense) {
    DENSE_BINARY(int64_t, StringView, int64_t);
    const TimeZone *zone;
    if (!zone_find(string_slice(b), &zone))
        return false;
    for (size_t i = 0; i < count; i++)
        out[i] = (dense->expr->function->variant ? zone_to_local : zone_to_utc)(zone, a[i]);
    return true;
}

static DenseKernel choose_shift(const Expr *call) {
    return call->arguments.items[1]->kind == EXPR_LITERAL ? shift_to_one_zone : NULL;
}

#define NOW(name, kind, description)                                                               \
    { name, "", description, .bind = bind_now, .variant = (kind) }
#define ADD_DAYS(name, sign, description)                                                          \
    {                                                                                              \
        name, "date any -> date", description, add_days,                                           \
            .choose_kernel = choose_add_days, .bind = bind_days, .flags = FUNCTION_CAN_FAIL,       \
            .variant = (sign)                                                                      \
    }
#define DAYS_BETWEEN(name, description)                                                            \
    {                                                                                              \
        name, "date date -> int", description, add_days, .choose_kernel = choose_add_days,         \
                                                         .flags = FUNCTION_CAN_FAIL, .variant = -1 \
    }
#define SHIFT(name, from_utc, description)                                                         \
    {                                                                                              \
        name, "timestamp string -> timestamp", description, shift_zone,                            \
            .choose_kernel = choose_shift, .flags = FUNCTION_CAN_FAIL, .variant = (from_utc)       \
    }
#define CHECKED(name, signature, function, number, description)                                    \
    { name, signature, description, function, .flags = FUNCTION_CAN_FAIL, .variant = (number) }

const Function DATETIME_FUNCTIONS[] = {
    {"add_months", "date int -> date", "The date so many months later", months_later,
     .choose_kernel = choose_months_later, .flags = FUNCTION_CAN_FAIL},
    NOW("curdate", TYPE_DATE, "The date when the statement started"),
    NOW("current_date", TYPE_DATE, "The date when the statement started"),
    NOW("current_timestamp", TYPE_TIMESTAMP, "When the statement started"),
    {"current_timezone", "-> string", "The session's time zone", .row = current_timezone},
    ADD_DAYS("date_add", 1, "The date so many days later"),
    DAYS_BETWEEN("date_diff", "The same as datediff"),
    {"date_from_unix_date", "int -> date", "The date so many days after 1970", from_number,
     .variant = 1},
    ADD_DAYS("date_sub", -1, "The date so many days earlier"),
    ADD_DAYS("dateadd", 1, "The same as date_add"),
    DAYS_BETWEEN("datediff", "The days from the second date to the first"),
    SHIFT("from_utc_timestamp", true, "A UTC clock as a zone's"),
    {"last_day", "date -> date", "The last day of the month", last_day,
     .choose_kernel = choose_last_day, .flags = FUNCTION_CAN_FAIL},
    NOW("localtimestamp", TYPE_TIMESTAMP_NTZ, "The wall clock when the statement started"),
    CHECKED("make_date", "int int int -> date", make_date, 0, "A date from year, month and day"),
    NOW("now", TYPE_TIMESTAMP, "When the statement started"),
    {"timestamp_micros", "integer -> timestamp", "So many microseconds after 1970", from_number,
     .variant = 1},
    CHECKED("timestamp_millis", "integer -> timestamp", from_number, 1000,
            "So many milliseconds after 1970"),
    {"timestamp_seconds", "number -> timestamp", "So many seconds after 1970", from_number,
     .bind = bind_seconds, .flags = FUNCTION_CAN_FAIL, .variant = MICROS_PER_SECOND},
    SHIFT("to_utc_timestamp", false, "A zone's clock as UTC"),
    {"unix_date", "date -> int", "The days since 1970", to_number, .variant = 1},
    {"unix_micros", "timestamp -> long", "The microseconds since 1970", to_number, .variant = 1},
    {"unix_millis", "timestamp -> long", "The milliseconds since 1970", to_number, .variant = 1000},
    {"unix_seconds", "timestamp -> long", "The seconds since 1970", to_number,
     .variant = MICROS_PER_SECOND},
    {0},
};
