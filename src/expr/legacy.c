/* What only holds with spark.sql.ansi.enabled = false, and is not about casts. */
#include "expr/function.h"

bool error_is_ansi_only(const Error *err) {
    switch (err->error_class) {
    case ERR_CANNOT_PARSE_TIMESTAMP:
    case ERR_CAST_INVALID_INPUT:
    case ERR_DATETIME_FIELD_OUT_OF_BOUNDS__WITH_SUGGESTION:
    case ERR_DIVIDE_BY_ZERO:
    case ERR_ILLEGAL_DAY_OF_WEEK:
    case ERR_INVALID_ARRAY_INDEX:
    case ERR_INVALID_ARRAY_INDEX_IN_ELEMENT_AT:
    case ERR_INVALID_FRACTION_OF_SECOND:
    case ERR_INVALID_URL:
    case ERR_NUMERIC_VALUE_OUT_OF_RANGE__WITH_SUGGESTION:
    case ERR_REMAINDER_BY_ZERO:
        return true;
    default:
        return false;
    }
}

/* The type of `other`, if `yielding` gives way to it. */
static const Type *prevailing_type(bool tests_equality, const Type *yielding, const Type *other) {
    if (yielding->kind == TYPE_BOOLEAN)
        return tests_equality && type_is_numeric(other) ? other : NULL;
    if (yielding->kind != TYPE_STRING || type_is_nested(other) || type_is_interval(other) ||
        other->kind == TYPE_NULL)
        return NULL;
    return other->kind == TYPE_DECIMAL ? type_simple(TYPE_DOUBLE) : other;
}

const Type *legacy_comparison_type(Comparison comparison, const Type *a, const Type *b) {
    bool tests_equality = comparison == COMPARE_EQUAL || comparison == COMPARE_NOT_EQUAL ||
                          comparison == COMPARE_NULL_SAFE_EQUAL;
    const Type *type = prevailing_type(tests_equality, a, b);
    return type ? type : prevailing_type(tests_equality, b, a);
}
