/* The parts of dates, timestamps and intervals: taking one out, and dropping the smaller ones. */
#include "column/calendar_split.h"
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

static ALWAYS_INLINE int64_t part_of_date(int32_t days, Part part) {
    if (part == PART_DAY_FROM_SUNDAY)
        return calendar_weekday((int64_t)days + 1) + 1;
    if (part == PART_DAY_FROM_MONDAY || part == PART_WEEKDAY)
        return calendar_weekday(days) + (part == PART_DAY_FROM_MONDAY);
    /* A week belongs to the year that its Thursday is in. */
    if (part == PART_WEEK || part == PART_WEEK_YEAR)
        days = (int32_t)(days - calendar_weekday(days) + 3);
    CivilDate date = calendar_split_days(days);
    switch (part) {
    case PART_QUARTER:
        return (date.month + 2) / 3;
    case PART_MONTH:
        return date.month;
    case PART_WEEK:
        return (days - first_of_month(date.year, 1)) / 7 + 1;
    case PART_DAY:
        return date.day;
    case PART_DAY_OF_YEAR:
        return days - first_of_month(date.year, 1) + 1;
    default:
        return date.year;
    }
}

static inline int64_t part_of_clock(int64_t micros, Part part) {
    return part == PART_HOUR     ? micros / MICROS_PER_HOUR % 24
           : part == PART_MINUTE ? micros / MICROS_PER_MINUTE % 60
                                 : micros / MICROS_PER_SECOND % 60;
}

/* Seconds come with their fraction if the result is a decimal. */
static Status give_clock_part(Call *call, int64_t micros, Part part) {
    return give_integer(call, call->expr->type->scale ? micros % MICROS_PER_MINUTE
                                                      : part_of_clock(micros, part));
}

static inline int64_t time_of_day(const Expr *call, int64_t micros) {
    bool is_zoned = call->zone && argument_type(call, 0)->kind == TYPE_TIMESTAMP;
    return floor_modulo(is_zoned ? zone_to_local(call->zone, micros) : micros, MICROS_PER_DAY);
}

/* The function's own, or that which `extract` was given. */
static Part wanted_part(const Expr *call) {
    return (Part)(call->arguments.count > 1 ? call->arguments.items[1]->literal.integer
                                            : call->function->variant);
}

static Status take_part(Call *call) {
    TypeKind kind = argument_type(call->expr, 0)->kind;
    int64_t value = (int64_t)call->in[0].integer;
    Part part = wanted_part(call->expr);
    if (kind == TYPE_DATE)
        return give_integer(call, part_of_date((int32_t)value, part));
    if (kind == TYPE_YEAR_MONTH)
        return give_integer(call, part == PART_YEAR ? value / 12 : value % 12);
    if (kind == TYPE_DAY_TIME)
        return part == PART_DAY ? give_integer(call, value / MICROS_PER_DAY)
                                : give_clock_part(call, value, part);
    return give_clock_part(call, time_of_day(call->expr, value), part);
}

static bool take_date_parts(const Dense *dense) {
    DENSE_UNARY(int32_t, int32_t);
    Part part = wanted_part(dense->expr);
    for (size_t i = 0; i < count; i++)
        out[i] = (int32_t)part_of_date(a[i], part);
    return true;
}

static bool take_clock_parts(const Dense *dense) {
    DENSE_UNARY(int64_t, int32_t);
    Part part = wanted_part(dense->expr);
    for (size_t i = 0; i < count; i++)
        out[i] = (int32_t)part_of_clock(time_of_day(dense->expr, a[i]), part);
    return true;
}

static DenseKernel choose_take(const Expr *call) {
    const Type *source = argument_type(call, 0);
    if (source->kind == TYPE_DATE)
        return take_date_parts;
    return type_is_timestamp(source) && call->type->kind == TYPE_INT ? take_clock_parts : NULL;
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
    static const Function EXTRACT = {"extract", "any any", .row = take_part,
                                     .choose_kernel = choose_take, .bind = bind_extracted};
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
    CivilDate date = calendar_split_days(days);
    int32_t months = part == PART_YEAR ? 12 : part == PART_QUARTER ? 3 : 1;
    return first_of_month(date.year, date.month - (date.month - 1) % months);
}

static Status truncate_date(Call *call) {
    Part part = find_part(TRUNCATED, PART_WEEK + 1, call->in[1].bytes);
    return part ? give_checked(call, truncate_days((int32_t)call->in[0].integer, part))
                : give_null(call);
}

static bool truncate_dates(const Dense *dense) {
    DENSE_BINARY(int32_t, StringView, int32_t);
    Part part = find_part(TRUNCATED, PART_WEEK + 1, string_slice(b));
    bool fits = part;
    for (size_t i = 0; fits && i < count; i++)
        fits = !__builtin_add_overflow(truncate_days(a[i], part), 0, &out[i]);
    return fits;
}

/* False on overflow. */
static ALWAYS_INLINE bool truncate_micros(const TimeZone *zone, int64_t micros, Part part,
                                          int64_t *out) {
    static const int64_t SIZES[] = {[PART_HOUR] = MICROS_PER_HOUR,
                                    [PART_MINUTE] = MICROS_PER_MINUTE,
                                    [PART_SECOND] = MICROS_PER_SECOND,
                                    [PART_MILLISECOND] = 1000,
                                    [PART_MICROSECOND] = 1};
    int64_t local = zone ? zone_to_local(zone, micros) : micros;
    if (part >= PART_HOUR)
        return !__builtin_sub_overflow(micros, floor_modulo(local, SIZES[part]), out);
    int64_t days = truncate_days((int32_t)floor_divide(local, MICROS_PER_DAY), part);
    if (__builtin_mul_overflow(days, MICROS_PER_DAY, out))
        return false;
    *out = zone ? zone_to_utc(zone, *out) : *out;
    return true;
}

static Status truncate_timestamp(Call *call) {
    Part part = find_part(TRUNCATED, COUNT_OF(TRUNCATED), call->in[0].bytes);
    int64_t start;
    if (!part)
        return give_null(call);
    return truncate_micros(call->expr->zone, (int64_t)call->in[1].integer, part, &start)
               ? give_integer(call, start)
               : fail_overflow(call);
}

static bool truncate_timestamps(const Dense *dense) {
    DENSE_BINARY(StringView, int64_t, int64_t);
    Part part = find_part(TRUNCATED, COUNT_OF(TRUNCATED), string_slice(a));
    bool fits = part;
    for (size_t i = 0; fits && i < count; i++)
        fits = truncate_micros(dense->expr->zone, b[i], part, &out[i]);
    return fits;
}

/* The kernels look the unit up once. */
static DenseKernel choose_truncation(const Expr *call) {
    bool of_date = call->type->kind == TYPE_DATE;
    if (call->arguments.items[of_date]->kind != EXPR_LITERAL)
        return NULL;
    return of_date ? truncate_dates : truncate_timestamps;
}

#define DATE_PART(name, part, description)                                                         \
    { name, "date -> int", description, take_part, .choose_kernel = choose_take, .variant = (part) }
#define CLOCK_PART(name, part, description)                                                        \
    { name, "time -> int", description, take_part, .choose_kernel = choose_take, .variant = (part) }
#define EXTRACT(name)                                                                              \
    { name, "string any", "A named part of a date, timestamp or interval", .bind = bind_extract }

const Function TIME_PART_FUNCTIONS[] = {
    EXTRACT("date_part"),
    {"date_trunc", "string timestamp -> timestamp", "The start of the named unit",
     truncate_timestamp, .choose_kernel = choose_truncation, .flags = FUNCTION_GIVES_NULL},
    EXTRACT("datepart"),
    DATE_PART("day", PART_DAY, "The day of the month"),
    DATE_PART("dayofmonth", PART_DAY, "The day of the month"),
    DATE_PART("dayofweek", PART_DAY_FROM_SUNDAY, "The day of the week; Sunday is 1"),
    DATE_PART("dayofyear", PART_DAY_OF_YEAR, "The day of the year"),
    EXTRACT("extract"),
    CLOCK_PART("hour", PART_HOUR, "The hour"),
    CLOCK_PART("minute", PART_MINUTE, "The minute"),
    DATE_PART("month", PART_MONTH, "The month"),
    DATE_PART("quarter", PART_QUARTER, "The quarter of the year"),
    CLOCK_PART("second", PART_SECOND, "The whole second"),
    {"trunc", "date string -> date", "The start of the year, quarter, month or week", truncate_date,
     .choose_kernel = choose_truncation, .flags = FUNCTION_GIVES_NULL},
    DATE_PART("weekday", PART_WEEKDAY, "The day of the week; Monday is 0"),
    DATE_PART("weekofyear", PART_WEEK, "The ISO week of the year"),
    DATE_PART("year", PART_YEAR, "The year"),
    {0},
};
