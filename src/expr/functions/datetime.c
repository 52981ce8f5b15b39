/* The parts of dates, timestamps and intervals, and the functions that move and make them. */
#include "expr/functions/arithmetic.h"

typedef enum Part {
    PART_NONE,
    PART_YEAR,
    PART_QUARTER,
    PART_MONTH,
    PART_WEEK,
    PART_DAY,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_MILLISECOND,
    PART_MICROSECOND,
    PART_WEEK_YEAR,
    PART_DAY_FROM_SUNDAY,
    PART_DAY_FROM_MONDAY,
    PART_WEEKDAY,
    PART_DAY_OF_YEAR,
} Part;

/* Each part's spellings, between spaces. */
static const char *const EXTRACTED[] = {
    [PART_YEAR] = " year y years yr yrs ",
    [PART_QUARTER] = " quarter qtr ",
    [PART_MONTH] = " month mon mons months ",
    [PART_WEEK] = " week w weeks ",
    [PART_DAY] = " day d days ",
    [PART_HOUR] = " hour h hours hr hrs ",
    [PART_MINUTE] = " minute m min mins minutes ",
    [PART_SECOND] = " second s sec seconds secs ",
    [PART_WEEK_YEAR] = " yearofweek ",
    [PART_DAY_FROM_SUNDAY] = " dayofweek dow ",
    [PART_DAY_FROM_MONDAY] = " dayofweek_iso dow_iso ",
    [PART_DAY_OF_YEAR] = " doy ",
};
static const char *const TRUNCATED[] = {
    [PART_YEAR] = " year yyyy yy ",
    [PART_QUARTER] = " quarter ",
    [PART_MONTH] = " month mm mon ",
    [PART_WEEK] = " week ",
    [PART_DAY] = " day dd ",
    [PART_HOUR] = " hour ",
    [PART_MINUTE] = " minute ",
    [PART_SECOND] = " second ",
    [PART_MILLISECOND] = " millisecond ",
    [PART_MICROSECOND] = " microsecond ",
};

static Part find_part(const char *const *spellings, size_t count, Slice name) {
    for (size_t part = 0; part < count; part++)
        for (const char *at = spellings[part]; at && at[1]; at = strchr(at + 1, ' '))
            if (strcspn(at + 1, " ") == name.size && strncasecmp(at + 1, name.data, name.size) == 0)
                return (Part)part;
    return PART_NONE;
}

static int64_t first_of_month(int32_t year, int32_t month) {
    return calendar_to_days((CivilDate){year, month, 1});
}

static int64_t part_of_date(int32_t days, Part part) {
    /* A week belongs to the year that its Thursday is in. */
    if (part == PART_WEEK || part == PART_WEEK_YEAR)
        days = (int32_t)(days - calendar_weekday(days) + 3);
    CivilDate date = calendar_from_days(days);
    switch (part) {
    case PART_QUARTER:
        return (date.month + 2) / 3;
    case PART_MONTH:
        return date.month;
    case PART_WEEK:
        return (days - first_of_month(date.year, 1)) / 7 + 1;
    case PART_DAY:
        return date.day;
    case PART_DAY_FROM_SUNDAY:
        return (calendar_weekday(days) + 1) % 7 + 1;
    case PART_DAY_FROM_MONDAY:
    case PART_WEEKDAY:
        return calendar_weekday(days) + (part == PART_DAY_FROM_MONDAY);
    case PART_DAY_OF_YEAR:
        return days - first_of_month(date.year, 1) + 1;
    default:
        return date.year;
    }
}

/* Seconds come with their fraction if the result is a decimal. */
static Status give_clock_part(Call *call, int64_t micros, Part part) {
    if (part != PART_SECOND)
        return give_integer(call, part == PART_HOUR ? micros / MICROS_PER_HOUR % 24
                                                    : micros / MICROS_PER_MINUTE % 60);
    micros %= MICROS_PER_MINUTE;
    return give_integer(call, call->expr->type->scale ? micros : micros / MICROS_PER_SECOND);
}

static Status give_part(Call *call, size_t index, Part part) {
    TypeKind kind = argument_type(call->expr, index)->kind;
    int64_t value = (int64_t)call->in[index].integer;
    if (kind == TYPE_DATE)
        return give_integer(call, part_of_date((int32_t)value, part));
    if (kind == TYPE_YEAR_MONTH)
        return give_integer(call, part == PART_YEAR ? value / 12 : value % 12);
    if (kind == TYPE_DAY_TIME)
        return part == PART_DAY ? give_integer(call, value / MICROS_PER_DAY)
                                : give_clock_part(call, value, part);
    int64_t local = kind == TYPE_TIMESTAMP ? zone_to_local(call->expr->zone, value) : value;
    return give_clock_part(call, floor_modulo(local, MICROS_PER_DAY), part);
}

static Status named_part(Call *call) {
    return give_part(call, 0, call->variant);
}

static Status extracted_part(Call *call) {
    return give_part(call, 0, (Part)call->in[1].integer);
}

static bool interval_has(const Type *type, Part part) {
    static const Part PARTS[] = {PART_YEAR, PART_MONTH,  PART_DAY,
                                 PART_HOUR, PART_MINUTE, PART_SECOND};
    for (int unit = type->first_unit; unit <= type->last_unit; unit++)
        if (PARTS[unit] == part)
            return true;
    return false;
}

/* The second argument is a Part. */
static Status bind_extracted(Binding *binding) {
    const Type *source = binding->arguments[0]->type;
    Part part = (Part)binding->arguments[1]->literal.integer;
    bool small = type_is_interval(source) && part != PART_YEAR && part != PART_DAY;
    binding->call->type =
        part == PART_SECOND ? type_decimal(8, 6) : type_simple(small ? TYPE_BYTE : TYPE_INT);
    if (type_is_interval(source))
        return STATUS_OK;
    const Type *result;
    return signature_apply(binding->context, binding->name,
                           part >= PART_HOUR && part <= PART_SECOND ? "time any" : "date any",
                           binding->call->arguments, &result, binding->err);
}

static Status bind_extract(Binding *binding) {
    static const Function EXTRACT = {"extract", "any any", .row = extracted_part,
                                     .bind = bind_extracted};
    Expr *source = binding->arguments[1], *number;
    Value field;
    TRY(bind_literal(binding, 0, &field));
    if (field.is_null)
        return expr_literal(binding->context, type_simple(TYPE_DOUBLE), VALUE_NULL,
                            &binding->replacement, binding->err);
    Part part = find_part(EXTRACTED, COUNT_OF(EXTRACTED), field.bytes);
    if (!part || (type_is_interval(source->type) && !interval_has(source->type, part)))
        return error_set(binding->err, ERR_INVALID_EXTRACT_FIELD, "cannot extract `%.*s` from %s",
                         SLICE_ARGS(field.bytes), type_name(source->type).text);
    TRY(expr_literal(binding->context, type_simple(TYPE_INT), value_integer(part), &number,
                     binding->err));
    return bind_as(binding, &EXTRACT, EXPRS(source, number));
}

static int64_t truncate_days(int32_t days, Part part) {
    if (part >= PART_WEEK)
        return part == PART_WEEK ? days - calendar_weekday(days) : days;
    CivilDate date = calendar_from_days(days);
    int32_t months = part == PART_YEAR ? 12 : part == PART_QUARTER ? 3 : 1;
    return first_of_month(date.year, date.month - (date.month - 1) % months);
}

static Status truncate_date(Call *call) {
    Part part = find_part(TRUNCATED, PART_WEEK + 1, call->in[1].bytes);
    return part ? give_checked(call, truncate_days((int32_t)call->in[0].integer, part))
                : give_null(call);
}

static Status truncate_timestamp(Call *call) {
    static const int64_t SIZES[] = {[PART_HOUR] = MICROS_PER_HOUR,
                                    [PART_MINUTE] = MICROS_PER_MINUTE,
                                    [PART_SECOND] = MICROS_PER_SECOND,
                                    [PART_MILLISECOND] = 1000,
                                    [PART_MICROSECOND] = 1};
    Part part = find_part(TRUNCATED, COUNT_OF(TRUNCATED), call->in[0].bytes);
    if (!part)
        return give_null(call);
    Int128 micros = call->in[1].integer;
    int64_t local = zone_to_local(call->expr->zone, (int64_t)micros);
    if (part >= PART_HOUR)
        return give_checked(call, micros - floor_modulo(local, SIZES[part]));
    Int128 start =
        (Int128)truncate_days((int32_t)floor_divide(local, MICROS_PER_DAY), part) * MICROS_PER_DAY;
    return start == (int64_t)start
               ? give_integer(call, zone_to_utc(call->expr->zone, (int64_t)start))
               : fail_overflow(call);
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

static Status months_later(Call *call) {
    return give_checked(call,
                        add_months((int32_t)call->in[0].integer, (int64_t)call->in[1].integer));
}

static Status last_day(Call *call) {
    CivilDate date = calendar_from_days((int32_t)call->in[0].integer);
    date.day = calendar_days_in_month(date.year, date.month);
    return give_checked(call, calendar_to_days(date));
}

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

#define DATE_PART(name, part, description)                                                         \
    { name, "date -> int", description, named_part, .variant = (part) }
#define CLOCK_PART(name, part, description)                                                        \
    { name, "time -> int", description, named_part, .variant = (part) }
#define EXTRACT(name)                                                                              \
    { name, "string any", "A named part of a date, timestamp or interval", .bind = bind_extract }
#define NOW(name, kind, description)                                                               \
    { name, "", description, .bind = bind_now, .variant = (kind) }
#define ADD_DAYS(name, sign, description)                                                          \
    {                                                                                              \
        name, "date any -> date", description, add_days,                                           \
            .bind = bind_days, .flags = FUNCTION_CAN_FAIL, .variant = (sign)                       \
    }
#define CHECKED(name, signature, function, number, description)                                    \
    { name, signature, description, function, .flags = FUNCTION_CAN_FAIL, .variant = (number) }

const Function DATETIME_FUNCTIONS[] = {
    CHECKED("add_months", "date int -> date", months_later, 0, "The date so many months later"),
    NOW("curdate", TYPE_DATE, "The date when the statement started"),
    NOW("current_date", TYPE_DATE, "The date when the statement started"),
    NOW("current_timestamp", TYPE_TIMESTAMP, "When the statement started"),
    {"current_timezone", "-> string", "The session's time zone", .row = current_timezone},
    ADD_DAYS("date_add", 1, "The date so many days later"),
    CHECKED("date_diff", "date date -> int", add_days, -1, "The same as datediff"),
    {"date_from_unix_date", "int -> date", "The date so many days after 1970", from_number,
     .variant = 1},
    EXTRACT("date_part"),
    ADD_DAYS("date_sub", -1, "The date so many days earlier"),
    {"date_trunc", "string timestamp -> timestamp", "The start of the named unit",
     truncate_timestamp, .flags = FUNCTION_GIVES_NULL},
    ADD_DAYS("dateadd", 1, "The same as date_add"),
    CHECKED("datediff", "date date -> int", add_days, -1,
            "The days from the second date to the first"),
    EXTRACT("datepart"),
    DATE_PART("day", PART_DAY, "The day of the month"),
    DATE_PART("dayofmonth", PART_DAY, "The day of the month"),
    DATE_PART("dayofweek", PART_DAY_FROM_SUNDAY, "The day of the week; Sunday is 1"),
    DATE_PART("dayofyear", PART_DAY_OF_YEAR, "The day of the year"),
    EXTRACT("extract"),
    CHECKED("from_utc_timestamp", "timestamp string -> timestamp", shift_zone, true,
            "A UTC clock as a zone's"),
    CLOCK_PART("hour", PART_HOUR, "The hour"),
    CHECKED("last_day", "date -> date", last_day, 0, "The last day of the month"),
    NOW("localtimestamp", TYPE_TIMESTAMP_NTZ, "The wall clock when the statement started"),
    CHECKED("make_date", "int int int -> date", make_date, 0, "A date from year, month and day"),
    CLOCK_PART("minute", PART_MINUTE, "The minute"),
    DATE_PART("month", PART_MONTH, "The month"),
    NOW("now", TYPE_TIMESTAMP, "When the statement started"),
    DATE_PART("quarter", PART_QUARTER, "The quarter of the year"),
    CLOCK_PART("second", PART_SECOND, "The whole second"),
    {"timestamp_micros", "integer -> timestamp", "So many microseconds after 1970", from_number,
     .variant = 1},
    CHECKED("timestamp_millis", "integer -> timestamp", from_number, 1000,
            "So many milliseconds after 1970"),
    {"timestamp_seconds", "number -> timestamp", "So many seconds after 1970", from_number,
     .bind = bind_seconds, .flags = FUNCTION_CAN_FAIL, .variant = MICROS_PER_SECOND},
    CHECKED("to_utc_timestamp", "timestamp string -> timestamp", shift_zone, false,
            "A zone's clock as UTC"),
    {"trunc", "date string -> date", "The start of the year, quarter, month or week", truncate_date,
     .flags = FUNCTION_GIVES_NULL},
    {"unix_date", "date -> int", "The days since 1970", to_number, .variant = 1},
    {"unix_micros", "timestamp -> long", "The microseconds since 1970", to_number, .variant = 1},
    {"unix_millis", "timestamp -> long", "The milliseconds since 1970", to_number, .variant = 1000},
    {"unix_seconds", "timestamp -> long", "The seconds since 1970", to_number,
     .variant = MICROS_PER_SECOND},
    DATE_PART("weekday", PART_WEEKDAY, "The day of the week; Monday is 0"),
    DATE_PART("weekofyear", PART_WEEK, "The ISO week of the year"),
    DATE_PART("year", PART_YEAR, "The year"),
    {0},
};
