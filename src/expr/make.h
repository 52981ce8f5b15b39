/* What the makers of expressions share: bare nodes, implicit casts and the words for mismatches. */
#pragma once

#include "expr/expr.h"

#define EXPRS(...) ((Exprs){(Expr *[]){__VA_ARGS__}, COUNT_OF(((Expr *[]){__VA_ARGS__})), 0})

/* A node with its own copy of `arguments`, nullable if one of them is. Its maker may change it
 * until expr_seal, which takes over what the arguments are like, and folds it if it can. */
Status expr_new(const ExprContext *context, ExprKind kind, const Type *type, Exprs arguments,
                Expr **out, Error *err);
Status expr_seal(const ExprContext *context, Expr **expr, Error *err);
/* Replaces `*expr` with a copy that prints as `written`. */
Status expr_print_as(const ExprContext *context, const Expr *written, Expr **expr, Error *err);
/* Child `index` of a nested type, for use in Expr.members. */
Status expr_member(const ExprContext *context, const Type *type, size_t index, Expr **out,
                   Error *err);

static inline const Type *argument_type(const Expr *expr, size_t index) {
    return expr->arguments.items[index]->type;
}
static inline bool type_is_datetime(const Type *type) {
    return type->kind == TYPE_DATE || type_is_timestamp(type);
}
static inline bool type_is_interval(const Type *type) {
    return type->kind == TYPE_YEAR_MONTH || type->kind == TYPE_DAY_TIME;
}
/* Integers and decimals. */
static inline bool type_is_exact(const Type *type) {
    return type_is_integer(type) || type->kind == TYPE_DECIMAL;
}

/* Whether a value fits the physical integer of a type. */
static inline bool integer_fits(const Type *type, Int128 value) {
    switch (type->physical) {
    case PHYSICAL_I8:
        return value == (int8_t)value;
    case PHYSICAL_I16:
        return value == (int16_t)value;
    case PHYSICAL_I32:
        return value == (int32_t)value;
    default:
        return value == (int64_t)value;
    }
}

/* The low bits that fit an integer type, as a Java cast keeps them. */
static inline int64_t integer_wrap(const Type *type, Int128 value) {
    int spare_bits = 64 - 8 * (int)type_width(type);
    return (int64_t)((uint64_t)value << spare_bits) >> spare_bits;
}

/* An expression that reads `value` several times, but computes it once, is made of what
 * expr_share_begin gives to stand for it, and then passed through expr_share_end. */
Status expr_share_begin(const ExprContext *context, Expr *value, Expr **stand_in, Error *err);
Status expr_share_end(const ExprContext *context, Expr *value, const Expr *stand_in, Expr **expr,
                      Error *err);

/* ---- Implicit casts. ---- */

Status coerce(const ExprContext *context, Expr **expr, const Type *type, Error *err);
/* Widens all of `exprs` to one type. `what` names the caller in the error. */
Status coerce_to_common(const ExprContext *context, const char *what, Expr **exprs, size_t count,
                        const Type **out, Error *err);
/* expr_common_type, with the fields of structs matched by position. */
Status comparable_type(const ExprContext *context, const Type *a, const Type *b, const Type **out,
                       Error *err);
/* expr_common_type for the elements of arrays, where an integer gives way to a FLOAT even in ANSI
 * mode. */
Status common_element_type(const ExprContext *context, const Type *a, const Type *b,
                           const Type **out, Error *err);
/* An integer literal beside a decimal becomes a decimal of just its own digits. */
Status literals_to_decimal(const ExprContext *context, Expr **left, Expr **right, Error *err);
/* Spark's ANSI store assignment, between types that are not nested. */
bool type_is_assignable(const Type *from, const Type *to);
/* Makes a CHAR column compare as any string, as it does in Spark's BETWEEN and nullif. */
Status expr_without_padding(const ExprContext *context, Expr **expr, Error *err);
/* The n of a column that was declared CHAR(n); else 0. */
int32_t field_char_length(const Field *field);
/* With ANSI mode off, the type in which two values compare if it is not the one they widen to. */
const Type *legacy_comparison_type(Comparison comparison, const Type *a, const Type *b);
/* Whether no value is lost: Spark's strict store assignment. */
bool cast_is_upward(const Type *from, const Type *to);
bool type_is_orderable(const Type *type);
/* The decimal that holds every value of an integer or decimal type. */
const Type *type_as_decimal(const Type *type);

/* Whether a cast never fails, and never gives a larger value a smaller result. */
bool cast_keeps_order(const Type *from, const Type *to, const TimeZone *zone);
/* Whether, moreover, different values stay different. */
bool cast_is_lossless(const Type *from, const Type *to);

/* The text of `expr_text`, for a name or a value, where a failure must not pass unseen. */
Status expr_short_name(Arena *arena, const Expr *expr, const char **out, Error *err);

/* ---- For messages, and cut to fit. ---- */

typedef struct ShortText {
    char text[256];
} ShortText;
ShortText expr_text(Budget *budget, const Expr *expr);
ShortText value_text(Budget *budget, const Type *type, Value value, const TimeZone *zone);

/* These set a DATATYPE_MISMATCH. */
Status fail_argument(const ExprContext *context, const char *what, const Expr *argument,
                     const char *wanted, Error *err);
Status fail_operands(const ExprContext *context, const char *symbol, const Expr *left,
                     const Expr *right, Error *err);
Status check_orderable(const char *what, const Type *type, Error *err);

const char *comparison_symbol(Comparison comparison);
