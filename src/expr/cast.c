/* Makes casts: which ones are allowed, and what each is like. A nested cast is one cast for
 * each member. */
#include "column/text.h"
#include "expr/variant.h"

static bool is_legacy_only(const Type *from, const Type *to) {
    if (from->kind == TYPE_DATE)
        return type_is_numeric(to) || to->kind == TYPE_BOOLEAN;
    return (from->kind == TYPE_TIMESTAMP && to->kind == TYPE_BOOLEAN) ||
           (from->kind == TYPE_BOOLEAN && to->kind == TYPE_TIMESTAMP) ||
           (type_is_integer(from) && to->kind == TYPE_BINARY);
}

bool cast_is_allowed(const Type *from, const Type *to, CastMode mode) {
    if (from->kind == TYPE_NULL || to->kind == TYPE_STRING)
        return true;
    if (from->kind == TYPE_VARIANT || to->kind == TYPE_VARIANT)
        return variant_holds(from, false) && variant_holds(to, true);
    if (type_is_nested(from) || type_is_nested(to)) {
        bool allowed = from->kind == to->kind && from->field_count == to->field_count;
        for (size_t i = 0; allowed && i < to->field_count; i++)
            allowed = cast_is_allowed(from->fields[i].type, to->fields[i].type, mode);
        return allowed;
    }
    if (from->kind == TYPE_STRING)
        return to->kind != TYPE_NULL;
    if (type_is_assignable(from, to) || (mode == CAST_LEGACY && is_legacy_only(from, to)))
        return true;
    const Type *number = type_is_numeric(from) ? from : to;
    const Type *other = number == from ? to : from;
    return type_is_numeric(number) &&
           (other->kind == TYPE_BOOLEAN || other->kind == TYPE_TIMESTAMP ||
            (type_is_interval(other) && type_is_exact(number)));
}

static int whole_digits(const Type *exact) {
    const Type *decimal = type_as_decimal(exact);
    return exact->kind == TYPE_LONG ? 19 : decimal->precision - decimal->scale;
}

static bool number_always_fits(const Type *from, const Type *to) {
    if (type_is_float(from) || type_is_float(to))
        return type_is_float(to);
    if (type_is_integer(to))
        return type_is_integer(from) ? from->kind <= to->kind
                                     : whole_digits(from) < whole_digits(to);
    bool may_round_up = from->scale > to->scale;
    return whole_digits(from) + may_round_up <= whole_digits(to);
}

bool cast_keeps_order(const Type *from, const Type *to, const TimeZone *zone) {
    if (type_is_numeric(from) && type_is_numeric(to))
        return number_always_fits(from, to);
    /* Where clocks are put back, local time runs twice. */
    return type_is_datetime(from) && type_is_datetime(to) &&
           (from->kind == TYPE_DATE || !zone || strcmp(zone_name(zone), "UTC") == 0 ||
            (from->kind == TYPE_TIMESTAMP_NTZ && to->kind == TYPE_DATE));
}

bool cast_is_lossless(const Type *from, const Type *to) {
    enum { DOUBLE_DIGITS = 15 };
    if (from->kind == TYPE_DATE)
        return type_is_timestamp(to);
    if (to->kind == TYPE_DOUBLE)
        return from->kind == TYPE_FLOAT ||
               (type_is_exact(from) && type_as_decimal(from)->precision <= DOUBLE_DIGITS);
    return type_is_exact(from) && type_is_exact(to) && from->scale <= to->scale &&
           number_always_fits(from, to);
}

bool cast_is_upward(const Type *from, const Type *to) {
    if (type_is_exact(from) && type_is_exact(to))
        return from->scale <= to->scale &&
               (number_always_fits(from, to) && (from->kind != TYPE_LONG || to->kind == TYPE_LONG ||
                                                 whole_digits(to) > whole_digits(from)));
    if (type_is_numeric(from) && type_is_numeric(to))
        return from->kind <= to->kind && to->kind != TYPE_DECIMAL;
    if (type_is_timestamp(to))
        return type_is_datetime(from) || from->kind == TYPE_NULL ||
               (from->kind == TYPE_LONG && to->kind == TYPE_TIMESTAMP);
    return from->kind == TYPE_NULL || from->kind == to->kind ||
           (to->kind == TYPE_STRING && !type_is_nested(from)) ||
           (from->kind == TYPE_TIMESTAMP && to->kind == TYPE_LONG);
}

static bool can_fail(const Type *from, const Type *to) {
    if (type_is_numeric(from) && type_is_numeric(to))
        return !number_always_fits(from, to);
    if (from->kind == TYPE_STRING)
        return to->physical != PHYSICAL_STRING;
    if (from->kind == TYPE_BOOLEAN)
        return to->kind == TYPE_DECIMAL;
    return from->kind != TYPE_NULL && from->kind != to->kind && to->kind != TYPE_STRING &&
           to->kind != TYPE_BOOLEAN && !(type_is_datetime(from) && type_is_datetime(to));
}

static Status fail_cast(const ExprContext *context, const Expr *value, const Type *to, Error *err) {
    const Type *from = value->type;
    ErrorClass error_class = ERR_DATATYPE_MISMATCH__CAST_WITHOUT_SUGGESTION;
    const char *hint = "";
    if (type_is_numeric(from) && to->kind == TYPE_DATE)
        hint = "; use date_from_unix_date";
    else if (from->kind == TYPE_DATE && type_is_numeric(to))
        hint = "; use unix_date";
    if (*hint) {
        error_class = ERR_DATATYPE_MISMATCH__CAST_WITH_FUNC_SUGGESTION;
    } else if (is_legacy_only(from, to)) {
        error_class = ERR_DATATYPE_MISMATCH__CAST_WITH_CONF_SUGGESTION;
        hint = " in ANSI mode";
    }
    return error_set(err, error_class, "cannot cast %s from %s to %s%s",
                     expr_text(context->arena->budget, value).text, type_name(from).text,
                     type_name(to).text, hint);
}

static Status cast_members(const ExprContext *context, Expr *cast, Error *err) {
    const Type *from = argument_type(cast, 0), *to = cast->type;
    TRY(ARENA_ARRAY(context->arena, cast->members, to->field_count, err));
    for (size_t i = 0; i < to->field_count; i++) {
        Expr *member;
        TRY(expr_member(context, from, i, &member, err));
        TRY(expr_cast(context, member, to->fields[i].type, cast->cast_mode, &cast->members[i],
                      err));
    }
    if (to->kind == TYPE_MAP && cast->members[0]->nullable &&
        from->fields[0].type->kind != TYPE_NULL)
        return fail_cast(context, cast->arguments.items[0], to, err);
    return STATUS_OK;
}

/* The same type with strings for the decimals in it that may print with an exponent. */
static Status with_printed_decimals(Arena *arena, const Type *type, const Type **out, Error *err) {
    *out = type->scale > JAVA_PLAIN_SCALE ? type_simple(TYPE_STRING) : type;
    if (!type_is_nested(type))
        return STATUS_OK;
    Field *fields;
    TRY(ARENA_ARRAY(arena, fields, type->field_count, err));
    for (size_t i = 0; i < type->field_count; i++) {
        fields[i] = type->fields[i];
        TRY(with_printed_decimals(arena, fields[i].type, &fields[i].type, err));
    }
    return type_with_fields(arena, type, (Fields){fields, type->field_count, 0}, out, err);
}

Status expr_cast(const ExprContext *context, Expr *value, const Type *type, CastMode mode,
                 Expr **out, Error *err) {
    const Type *from = value->type;
    if (!cast_is_allowed(from, type, mode))
        return fail_cast(context, value, type, err);
    if (mode == CAST_TRY || mode == CAST_LEGACY)
        TRY(type_as_nullable(context->arena, type, &type, err));
    if (mode == CAST_LEGACY && type->kind == TYPE_STRING && type_is_nested(from)) {
        const Type *printed;
        TRY(with_printed_decimals(context->arena, from, &printed, err));
        if (!type_equals(from, printed))
            TRY(coerce(context, &value, printed, err));
    }
    Expr *cast;
    TRY(expr_new(context, EXPR_CAST, type, EXPRS(value), &cast, err));
    cast->cast_mode = mode;
    cast->name = value->name;
    if (value->kind == EXPR_LITERAL && value->literal.is_null) {
        TRY(expr_literal(context, type, VALUE_NULL, out, err));
        (*out)->written = cast;
        return STATUS_OK;
    }
    if (!type_is_nested(type) && type_equals(from, type)) {
        *out = value;
        return expr_print_as(context, cast, out, err);
    }
    if (from->kind == TYPE_VARIANT || (type->kind == TYPE_VARIANT && from->kind != TYPE_NULL)) {
        TRY(variant_cast(context, value, type, mode, out, err));
        return expr_print_as(context, cast, out, err);
    }
    if (type_is_nested(type) && from->kind != TYPE_NULL && !type_equals(from, type))
        TRY(cast_members(context, cast, err));
    bool fails = can_fail(from, type);
    bool wraps = type_is_numeric(from) && type_is_integer(type);
    bool forgives = mode == CAST_TRY ||
                    (mode == CAST_LEGACY && !type_is_interval(from) && !type_is_interval(type));
    cast->can_fail = fails && !forgives;
    cast->nullable |= from->kind == TYPE_NULL ||
                      (fails && forgives && !(wraps && mode == CAST_LEGACY)) ||
                      (from->kind == TYPE_DATE && is_legacy_only(from, type)) ||
                      (type_is_float(from) && type->kind == TYPE_DECIMAL);
    *out = cast;
    return expr_seal(context, out, err);
}

/* Spark names the column after the argument alone. */
static Status bind_conversion(Binding *binding) {
    binding->call->written = binding->arguments[0];
    const Type *type = binding->variant == TYPE_DECIMAL ? type_decimal(10, 0)
                                                        : type_simple((TypeKind)binding->variant);
    return expr_cast(binding->context, binding->arguments[0], type,
                     context_cast_mode(binding->context), &binding->replacement, binding->err);
}

#define CONVERSION(name, kind, description)                                                        \
    { name, "any", "Casts to " description, .bind = bind_conversion, .variant = (kind) }

const Function CONVERSION_FUNCTIONS[] = {
    CONVERSION("bigint", TYPE_LONG, "BIGINT"),
    CONVERSION("binary", TYPE_BINARY, "BINARY"),
    CONVERSION("boolean", TYPE_BOOLEAN, "BOOLEAN"),
    CONVERSION("date", TYPE_DATE, "DATE"),
    CONVERSION("decimal", TYPE_DECIMAL, "DECIMAL(10,0)"),
    CONVERSION("double", TYPE_DOUBLE, "DOUBLE"),
    CONVERSION("float", TYPE_FLOAT, "FLOAT"),
    CONVERSION("int", TYPE_INT, "INT"),
    CONVERSION("smallint", TYPE_SHORT, "SMALLINT"),
    CONVERSION("string", TYPE_STRING, "STRING"),
    CONVERSION("timestamp", TYPE_TIMESTAMP, "TIMESTAMP"),
    CONVERSION("tinyint", TYPE_BYTE, "TINYINT"),
    {0},
};
