/* Makes timestamps and intervals from their parts, and measures and adds spans in named units. */
#include <math.h>

#include "expr/functions/arithmetic.h"
#include "expr/functions/support.h"

typedef struct Unit {
    const char *name;
    int64_t micros;
    int months;
} Unit;

static const Unit UNITS[] = {
    {"microsecond", 1, 0},
    {"millisecond", 1000, 0},
    {"second", MICROS_PER_SECOND, 0},
    {"minute", MICROS_PER_MINUTE, 0},
    {"hour", MICROS_PER_HOUR, 0},
    {"day", MICROS_PER_DAY, 0},
    {"dayofyear", MICROS_PER_DAY, 0},
    {"week", 7 * MICROS_PER_DAY, 0},
    {"month", 0, 1},
    {"quarter", 0, 3},
    {"year", 0, 12},
};

static const Unit *find_unit(Slice name) {
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (slice_is_word(name, UNITS[i].name))
            return &UNITS[i];
    return NULL;
}

static Status bind_unit(Binding *binding) {
    Value unit;
    TRY(bind_literal(binding, 0, &unit));
    if (!unit.is_null && !find_unit(unit.bytes))
        return error_set(binding->err, ERR_INVALID_PARAMETER_VALUE__DATETIME_UNIT,
                         "%s takes a unit from MICROSECOND to YEAR, but got %.*s", binding->name,
                         SLICE_ARGS(unit.bytes));
    if (!binding->call->type)
        binding->call->type = binding->arguments[2]->type;
    return STATUS_OK;
}

static Status timestamp_add(Call *call) {
    const Unit *unit = find_unit(call->in[0].bytes);
    Int128 amount = call->in[1].integer;
    int64_t moved;
    /* Hours and smaller units are elapsed time, however many they are. */
    bool follows_zone =
        call->expr->type->kind == TYPE_TIMESTAMP && unit->micros % MICROS_PER_DAY == 0;
    if (timestamp_move(follows_zone ? call->expr->zone : NULL, (int64_t)call->in[2].integer,
                       amount * unit->months, amount * unit->micros, &moved))
        return give_integer(call, moved);
    return error_set(call->err, ERR_DATETIME_OVERFLOW, "overflow in adding %s of the unit %s to %s",
                     call_argument_text(call, 1).text, unit->name,
                     call_argument_text(call, 2).text);
}

typedef struct WallTime {
    CivilDate date;
    int64_t months; /* since the year 0 */
} WallTime;

static WallTime wall_time(int64_t local) {
    CivilDate date = calendar_from_days((int32_t)floor_divide(local, MICROS_PER_DAY));
    return (WallTime){date, date.year * INT64_C(12) + date.month};
}

static Status timestamp_difference(Call *call) {
    const Unit *unit = find_unit(call->in[0].bytes);
    int64_t start = zone_to_local(call->expr->zone, (int64_t)call->in[1].integer);
    int64_t end = zone_to_local(call->expr->zone, (int64_t)call->in[2].integer);
    if (unit->micros)
        return give_checked(call, ((Int128)end - start) / unit->micros);
    /* As in Java, a day that is not yet whole is taken off the end first. */
    int64_t rest = floor_modulo(end, MICROS_PER_DAY) - floor_modulo(start, MICROS_PER_DAY);
    if (end > start ? rest < 0 : rest > 0)
        end += end > start ? -MICROS_PER_DAY : MICROS_PER_DAY;
    WallTime from = wall_time(start), to = wall_time(end);
    return give_integer(call, ((to.months - from.months) * 32 + to.date.day - from.date.day) / 32 /
                                  unit->months);
}

static bool ends_month(CivilDate date) {
    return date.day == calendar_days_in_month(date.year, date.month);
}

static int64_t seconds_into_day(const TimeZone *zone, int64_t micros) {
    int64_t local = zone_to_local(zone, micros), time = floor_modulo(local, MICROS_PER_DAY);
    if (zone && local > INT64_MIN + 2 * MICROS_PER_DAY)
        time = micros - zone_to_utc(zone, local - time);
    return time / MICROS_PER_SECOND;
}

static Status months_between(Call *call) {
    const TimeZone *zone = call->expr->zone;
    int64_t end = (int64_t)call->in[0].integer, start = (int64_t)call->in[1].integer;
    WallTime to = wall_time(zone_to_local(zone, end)), from = wall_time(zone_to_local(zone, start));
    double months = (double)(to.months - from.months);
    if (to.date.day == from.date.day || (ends_month(to.date) && ends_month(from.date)))
        return give_real(call, months);
    int64_t seconds = (to.date.day - from.date.day) * INT64_C(86400) + seconds_into_day(zone, end) -
                      seconds_into_day(zone, start);
    months += (double)seconds / (31 * 86400);
    return give_real(call, call->in[2].integer ? floor(months * 1e8 + 0.5) / 1e8 : months);
}

static Status bind_months_between(Binding *binding) {
    return bind_default_integer(binding, 2, TYPE_BOOLEAN, true);
}

static Status convert_timezone(Call *call) {
    const TimeZone *from, *to;
    TRY(call_find_zone(call, 0, &from));
    TRY(call_find_zone(call, 1, &to));
    return give_integer(call, zone_to_local(to, zone_to_utc(from, (int64_t)call->in[2].integer)));
}

static Status bind_convert(Binding *binding) {
    if (binding->count == 3)
        return bind_signature(binding, "string string wall");
    Expr *zone;
    TRY(expr_call(binding->context, "current_timezone", (Exprs){0}, &zone, binding->err));
    TRY(bind_as(binding, binding->call->function,
                EXPRS(zone, binding->arguments[0], binding->arguments[1])));
    binding->call->written = binding->replacement;
    return STATUS_OK;
}

static Status make_timestamp(Call *call) {
    const Value *in = call->in;
    const TimeZone *zone = call->expr->zone;
    int64_t days, hour = (int64_t)in[3].integer, minute = (int64_t)in[4].integer;
    int64_t micros = (int64_t)in[5].integer;
    if (micros > MICROS_PER_MINUTE && micros < MICROS_PER_MINUTE + MICROS_PER_SECOND)
        return error_set(call->err, ERR_INVALID_FRACTION_OF_SECOND,
                         "the second 60 can have no fraction");
    TRY(call_make_days(call, &days));
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || micros < 0 ||
        micros > MICROS_PER_MINUTE)
        return error_set(call->err, ERR_DATETIME_FIELD_OUT_OF_BOUNDS__WITH_SUGGESTION,
                         "there is no time of day %lld:%lld:%s", (long long)hour, (long long)minute,
                         call_argument_text(call, 5).text);
    if (call->argument_count > 6)
        TRY(call_find_zone(call, 6, &zone));
    Int128 local =
        (Int128)days * MICROS_PER_DAY + (hour * 60 + minute) * MICROS_PER_MINUTE + micros;
    if (local != (int64_t)local)
        return fail_overflow(call);
    return give_integer(
        call, zone_to_utc(call->expr->type->kind == TYPE_TIMESTAMP ? zone : NULL, (int64_t)local));
}

static Status bind_make_timestamp(Binding *binding) {
    return bind_coerce(binding, 5, type_decimal(16, 6));
}

static Status make_day_time(Call *call) {
    const Value *in = call->in;
    Int128 minutes = (in[0].integer * 24 + in[1].integer) * 60 + in[2].integer;
    return give_checked(call, minutes * MICROS_PER_MINUTE + in[3].integer);
}

static Status make_year_month(Call *call) {
    return give_checked(call, call->in[0].integer * 12 + call->in[1].integer);
}

/* The variant is the kind of the result. */
static Status bind_make_interval(Binding *binding) {
    binding->call->type = type_simple((TypeKind)binding->variant);
    for (size_t i = 0; i < (binding->variant == TYPE_DAY_TIME ? 3 : 2); i++)
        TRY(bind_default_integer(binding, i, TYPE_INT, 0));
    if (binding->variant != TYPE_DAY_TIME)
        return STATUS_OK;
    TRY(bind_default(binding, 3, type_decimal(18, 6), value_integer(0)));
    return bind_coerce(binding, 3, type_decimal(18, 6));
}

#define MAKE(name, rest, flag, description)                                                        \
    {                                                                                              \
        name, "int int int int int number " rest, description, make_timestamp,                     \
            .bind = bind_make_timestamp, .flags = (flag)                                           \
    }

const Function TIME_SPAN_FUNCTIONS[] = {
    {"convert_timezone", "string any any? -> wall", "One zone's wall clock as another's",
     convert_timezone, .bind = bind_convert, .flags = FUNCTION_CAN_FAIL},
    {"make_dt_interval", "int? int? int? number?",
     "An interval of days, hours, minutes and seconds", make_day_time, .bind = bind_make_interval,
     .flags = FUNCTION_CAN_FAIL, .variant = TYPE_DAY_TIME},
    MAKE("make_timestamp", "string? -> timestamp", FUNCTION_CAN_FAIL,
         "A timestamp from year to second, and a zone"),
    MAKE("make_timestamp_ltz", "string? -> timestamp", FUNCTION_CAN_FAIL,
         "The same as make_timestamp"),
    MAKE("make_timestamp_ntz", "-> wall", FUNCTION_CAN_FAIL, "A TIMESTAMP_NTZ from year to second"),
    {"make_ym_interval", "int? int?", "An interval of years and months", make_year_month,
     .bind = bind_make_interval, .flags = FUNCTION_CAN_FAIL, .variant = TYPE_YEAR_MONTH},
    {"months_between", "timestamp timestamp boolean? -> double",
     "The months from the second time to the first", months_between, .bind = bind_months_between},
    {"timestampadd", "string long time", "A timestamp so many of a unit later", timestamp_add,
     .bind = bind_unit, .flags = FUNCTION_CAN_FAIL},
    {"timestampdiff", "string timestamp timestamp -> long",
     "The whole units from the first time to the second", timestamp_difference, .bind = bind_unit},
    MAKE("try_make_timestamp", "string? -> timestamp", FUNCTION_TRY, "As make_timestamp, or NULL"),
    MAKE("try_make_timestamp_ltz", "string? -> timestamp", FUNCTION_TRY,
         "The same as try_make_timestamp"),
    MAKE("try_make_timestamp_ntz", "-> wall", FUNCTION_TRY, "As make_timestamp_ntz, or NULL"),
    {0},
};
