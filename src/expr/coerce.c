/* Spark's type coercion: the type that two others widen to, and the implicit casts to it. */
#include "base/name.h"
#include "column/decimal.h"
#include "expr/make.h"

const Type *type_as_decimal(const Type *type) {
    static const uint8_t DIGITS[] = {
        [TYPE_BYTE] = 3, [TYPE_SHORT] = 5, [TYPE_INT] = 10, [TYPE_LONG] = 20};
    return type_is_integer(type) ? type_decimal(DIGITS[type->kind], 0) : type;
}

/* Past 38 digits, those after the point give way. */
static const Type *wider_decimal(const Type *a, const Type *b) {
    int whole = MAX(a->precision - a->scale, b->precision - b->scale);
    int scale = MIN(MAX(a->scale, b->scale), DECIMAL_MAX_PRECISION - whole);
    return type_decimal(whole + scale, scale);
}

static const Type *wider_number(bool legacy, const Type *a, const Type *b) {
    bool has_decimal = a->kind == TYPE_DECIMAL || b->kind == TYPE_DECIMAL;
    if ((type_is_float(a) || type_is_float(b)) && (has_decimal || !legacy))
        return type_simple(TYPE_DOUBLE);
    if (has_decimal)
        return wider_decimal(type_as_decimal(a), type_as_decimal(b));
    return a->kind > b->kind ? a : b;
}

static const Type *wider_than_string(bool legacy, const Type *other) {
    if (legacy)
        return type_is_nested(other) || other->kind == TYPE_BOOLEAN || other->kind == TYPE_BINARY
                   ? NULL
                   : type_simple(TYPE_STRING);
    if (type_is_numeric(other))
        return type_simple(type_is_integer(other) ? TYPE_LONG : TYPE_DOUBLE);
    return type_is_interval(other) || other->kind >= TYPE_VARIANT ? NULL : other;
}

static const Type *wider_scalar(bool legacy, const Type *a, const Type *b) {
    if (type_equals(a, b))
        return a;
    if (type_is_numeric(a) && type_is_numeric(b))
        return wider_number(legacy, a, b);
    if (a->kind == TYPE_STRING || b->kind == TYPE_STRING)
        return wider_than_string(legacy, a->kind == TYPE_STRING ? b : a);
    if (type_is_datetime(a) && type_is_datetime(b))
        return a->kind == TYPE_TIMESTAMP || b->kind == TYPE_DATE ? a : b;
    if (type_is_interval(a) && a->kind == b->kind)
        return type_interval(MIN(a->first_unit, b->first_unit), MAX(a->last_unit, b->last_unit));
    return NULL;
}

static Status wider_nested(const ExprContext *context, const Type *a, const Type *b,
                           const Type **out, Error *err) {
    Field *fields;
    bool same = true;
    *out = NULL;
    TRY(ARENA_ARRAY(context->arena, fields, a->field_count, err));
    for (size_t i = 0; i < a->field_count; i++) {
        const Field *left = &a->fields[i], *right = &b->fields[i];
        fields[i] = (Field){.name = left->name, .nullable = left->nullable || right->nullable};
        TRY(expr_common_type(context, left->type, right->type, &fields[i].type, err));
        if (!fields[i].type || !name_equals(left->name, right->name))
            return STATUS_OK;
        same &= fields[i].type == left->type && fields[i].nullable == left->nullable;
    }
    if (same) {
        *out = a;
        return STATUS_OK;
    }
    return type_with_fields(context->arena, a, (Fields){fields, a->field_count, 0}, out, err);
}

Status expr_common_type(const ExprContext *context, const Type *a, const Type *b, const Type **out,
                        Error *err) {
    if (a == b || a->kind == TYPE_NULL || b->kind == TYPE_NULL)
        *out = a->kind == TYPE_NULL ? b : a;
    else if (type_is_nested(a) && a->kind == b->kind && a->field_count == b->field_count)
        return wider_nested(context, a, b, out, err);
    else
        *out = wider_scalar(context->legacy, a, b);
    return STATUS_OK;
}

Status common_element_type(const ExprContext *context, const Type *a, const Type *b,
                           const Type **out, Error *err) {
    if (!type_is_numeric(a) || !type_is_numeric(b))
        return expr_common_type(context, a, b, out, err);
    *out = type_equals(a, b) ? a : wider_number(true, a, b);
    return STATUS_OK;
}

Status coerce(const ExprContext *context, Expr **expr, const Type *type, Error *err) {
    Expr *original = *expr;
    if (original->type == type || (!type_is_nested(type) && type_equals(original->type, type)))
        return STATUS_OK;
    TRY(expr_cast(context, original, type, context_cast_mode(context), expr, err));
    (*expr)->written = original;
    return STATUS_OK;
}

Status coerce_to_common(const ExprContext *context, const char *what, Expr **exprs, size_t count,
                        const Type **out, Error *err) {
    const Type *common = type_simple(TYPE_NULL);
    /* A string takes in types that have nothing else in common. */
    for (size_t i = 0; i < count && context->legacy; i++)
        if (exprs[i]->type->kind == TYPE_STRING)
            common = exprs[i]->type;
    for (size_t i = 0; i < count; i++) {
        const Type *wider;
        TRY(expr_common_type(context, common, exprs[i]->type, &wider, err));
        if (!wider)
            return error_set(err, ERR_DATATYPE_MISMATCH__DATA_DIFF_TYPES,
                             "the inputs of %s must have one type, but %s is %s and those before "
                             "it are %s",
                             what, expr_text(context->arena->budget, exprs[i]).text,
                             type_name(exprs[i]->type).text, type_name(common).text);
        common = wider;
    }
    for (size_t i = 0; i < count; i++)
        TRY(coerce(context, &exprs[i], common, err));
    *out = common;
    return STATUS_OK;
}

static Status literal_to_decimal(const ExprContext *context, Expr **expr, Error *err) {
    const Expr *literal = *expr;
    if (literal->kind != EXPR_LITERAL || literal->written || literal->literal.is_null ||
        !type_is_integer(literal->type) || literal->type->kind == TYPE_BYTE)
        return STATUS_OK;
    int digits = 1;
    while (!decimal_fits(literal->literal.integer, digits))
        digits++;
    return coerce(context, expr, type_decimal(digits, 0), err);
}

Status literals_to_decimal(const ExprContext *context, Expr **left, Expr **right, Error *err) {
    if ((*left)->type->kind == TYPE_DECIMAL)
        return literal_to_decimal(context, right, err);
    return (*right)->type->kind == TYPE_DECIMAL ? literal_to_decimal(context, left, err)
                                                : STATUS_OK;
}

bool type_is_assignable(const Type *from, const Type *to) {
    if (from->kind == TYPE_NULL)
        return true;
    if (type_is_nested(from) || type_is_nested(to))
        return false;
    return from->kind == to->kind || to->kind == TYPE_STRING ||
           (type_is_numeric(from) && type_is_numeric(to)) ||
           (type_is_datetime(from) && type_is_datetime(to));
}

bool type_is_orderable(const Type *type) {
    for (size_t i = 0; i < type->field_count; i++)
        if (!type_is_orderable(type->fields[i].type))
            return false;
    return type->kind != TYPE_MAP && type->kind != TYPE_VARIANT;
}

Status check_orderable(const char *what, const Type *type, Error *err) {
    if (type_is_orderable(type))
        return STATUS_OK;
    return error_set(err, ERR_DATATYPE_MISMATCH__INVALID_ORDERING_TYPE,
                     "%s cannot compare values of the type %s", what, type_name(type).text);
}

Status fail_argument(const ExprContext *context, const char *what, const Expr *argument,
                     const char *wanted, Error *err) {
    return error_set(err, ERR_DATATYPE_MISMATCH__UNEXPECTED_INPUT_TYPE,
                     "%s requires %s, but %s has the type %s", what, wanted,
                     expr_text(context->arena->budget, argument).text,
                     type_name(argument->type).text);
}

Status fail_operands(const ExprContext *context, const char *symbol, const Expr *left,
                     const Expr *right, Error *err) {
    Budget *budget = context->arena->budget;
    return error_set(err,
                     type_equals(left->type, right->type) || left->type->kind == TYPE_NULL ||
                             right->type->kind == TYPE_NULL
                         ? ERR_DATATYPE_MISMATCH__BINARY_OP_WRONG_TYPE
                         : ERR_DATATYPE_MISMATCH__BINARY_OP_DIFF_TYPES,
                     "cannot resolve (%s %s %s): the operator does not take the types %s and %s",
                     expr_text(budget, left).text, symbol, expr_text(budget, right).text,
                     type_name(left->type).text, type_name(right->type).text);
}
