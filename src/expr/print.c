/* Expressions as text, the way Spark names a column that has no alias. */
#include <ctype.h>
#include <stdio.h>

#include "base/name.h"
#include "column/text.h"
#include "expr/lambda.h"

static Status print_list(Exprs list, size_t first, const char *separator, Bytes *out, Error *err) {
    for (size_t i = first; i < list.count; i++) {
        if (i > first)
            TRY(bytes_append_text(out, separator, err));
        TRY(expr_print(list.items[i], out, err));
    }
    return STATUS_OK;
}

static Status print_capitals(const char *text, Bytes *out, Error *err) {
    for (; *text; text++)
        TRY(bytes_append_byte(out, (uint8_t)toupper((unsigned char)*text), err));
    return STATUS_OK;
}

/* In `form`, "$0" to "$9" stand for arguments, "$*" for all of them and "$+" for all but the first,
 * "$n" for `name`, "$N" for it in capitals, and "$v" for a lambda's parameter. */
static Status print_form(const Expr *expr, const char *form, const char *name, Bytes *out,
                         Error *err) {
    for (; *form; form++) {
        if (*form != '$')
            TRY(bytes_append_byte(out, (uint8_t)*form, err));
        else if (*++form == 'n' || *form == 'v')
            TRY(bytes_append_text(out, *form == 'n' ? name : VARIABLE_NAME, err));
        else if (*form == 'N')
            TRY(print_capitals(name, out, err));
        else if (*form == '*' || *form == '+')
            TRY(print_list(expr->arguments, *form == '+', ", ", out, err));
        else
            TRY(expr_print(expr->arguments.items[*form - '0'], out, err));
    }
    return STATUS_OK;
}

/* Spark gives some functions another name, and shows the defaults of optional arguments. */
static const struct {
    const char *names;     /* for name_is_like */
    size_t argument_count; /* 0 for any */
    const char *form;
} FORMS[] = {
    {"[]", 0, "$0[$1]"},
    {"acos|acosh|asin|asinh|atan|atan2|atanh|cos|cosh|cot|csc|sec|sin|sinh|tan|tanh", 0, "$N($*)"},
    {"cbrt|degrees|e|exp|expm1|hypot|log10|log1p|log2|pi|power|radians|signum|sqrt", 0, "$N($*)"},
    {"regexp|regexp_like|rlike|spark_partition_id", 0, "$N($*)"},
    {"aggregate|reduce", 3, "$n($*, lambdafunction($v, $v))"},
    {"array_sort", 1,
     "$n($0, lambdafunction((IF((($v IS NULL) AND ($v IS NULL)), 0, (IF(($v IS NULL), 1, "
     "(IF(($v IS NULL), -1, (IF(($v < $v), -1, (IF(($v > $v), 1, 0)))))))))), $v, $v))"},
    {"assert_true", 1, "$n($0, '$0' is not true!)"},
    {"bround|round", 1, "$n($0, 0)"},
    {"ceil|floor", 1, "$N($0)"},
    {"curdate", 0, "current_date()"},
    {"current_database", 0, "current_schema()"},
    {"dateadd", 0, "date_add($*)"},
    {"datepart|extract", 0, "$n($0 FROM $1)"},
    {"div", 0, "($0 div $1)"},
    {"drop_fields", 0, "update_fields($0, dropfield())"},
    {"from_csv|from_json|from_xml|schema_of_csv|schema_of_json|schema_of_xml|to_csv|to_json|to_xml",
     0, "$n($0)"},
    {"if", 0, "(IF($*))"},
    {"ilike|try_variant_get|variant_get", 0, "$n($0, $1)"},
    {"isnotnull", 0, "($0 IS NOT NULL)"},
    {"isnull", 0, "($0 IS NULL)"},
    {"like", 2, "$0 LIKE $1"},
    {"like", 3, "$0 LIKE $1 ESCAPE '$2'"},
    {"locate|position|regexp_extract|regexp_extract_all", 2, "$n($*, 1)"},
    {"log", 1, "$N(E(), $0)"},
    {"log", 2, "$N($*)"},
    {"ltrim", 2, "TRIM(LEADING $0 FROM $1)"},
    {"negative", 0, "(- $0)"},
    {"not", 0, "(NOT $0)"},
    {"overlay", 3, "$n($*, -1)"},
    {"positive", 0, "(+ $0)"},
    {"raise_error", 0, "$n(USER_RAISED_EXCEPTION, map(errorMessage, $0))"},
    {"random", 0, "rand($*)"},
    {"regexp_replace", 3, "$n($*, 1)"},
    {"rtrim", 2, "TRIM(TRAILING $0 FROM $1)"},
    {"split", 2, "$n($*, -1)"},
    {"substr|substring", 2, "$n($*, 2147483647)"},
    {"to_varchar", 0, "to_char($*)"},
    {"trim", 2, "TRIM(BOTH $0 FROM $1)"},
    {"try_make_timestamp", 7, "$n($0, $1, $2, $3, $4, $5)"},
    {"uuid", 0, "uuid()"},
    {"with_field", 0, "update_fields($0, WithField($2))"},
    {"~", 0, "~$0"},
};

static const char *call_form(const Expr *expr) {
    const char *name = expr->function->name;
    size_t count = expr->arguments.count;
    if (count == 2 && name_is_like(name, "lpad|rpad"))
        return expr->type->kind == TYPE_BINARY ? "$n($*, X'00')" : "$n($*,  )";
    if (count == 2 && name_is_like(name, "+|-") && argument_type(expr, 0)->kind == TYPE_DATE &&
        type_is_integer(argument_type(expr, 1)))
        return name[0] == '+' ? "date_add($*)" : "date_sub($*)";
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        if ((!FORMS[i].argument_count || FORMS[i].argument_count == count) &&
            name_is_like(name, FORMS[i].names))
            return FORMS[i].form;
    return isalpha((unsigned char)name[0]) ? "$n($*)" : "($0 $n $1)";
}

static Status print_literal(const Expr *expr, Bytes *out, Error *err) {
    const Type *type = expr->type;
    if (!expr->literal.is_null && (type_is_numeric(type) || type->kind == TYPE_STRING))
        return text_print(type, expr->literal, expr->zone, out, err);
    return text_print_literal(type, expr->literal, expr->zone, out, err);
}

static Status print_cast(const Expr *expr, Bytes *out, Error *err) {
    TRY(print_form(expr, expr->cast_mode == CAST_TRY ? "TRY_CAST($0 AS " : "CAST($0 AS ", NULL, out,
                   err));
    size_t start = out->size;
    TRY(type_print(expr->type, out, err));
    for (size_t i = start; i < out->size; i++)
        out->data[i] = (uint8_t)toupper(out->data[i]);
    return bytes_append_byte(out, ')', err);
}

static Status print_case(const Expr *expr, Bytes *out, Error *err) {
    Exprs parts = expr->arguments;
    TRY(bytes_append_text(out, "CASE", err));
    for (size_t i = 0; i + 1 < parts.count; i++) {
        TRY(bytes_append_text(out, i % 2 ? " THEN " : " WHEN ", err));
        TRY(expr_print(parts.items[i], out, err));
    }
    const Expr *otherwise = parts.items[parts.count - 1];
    if (otherwise->kind != EXPR_LITERAL || !otherwise->literal.is_null) {
        TRY(bytes_append_text(out, " ELSE ", err));
        TRY(expr_print(otherwise, out, err));
    }
    return bytes_append_text(out, " END", err);
}

static Status print_lambda(const Expr *expr, Bytes *out, Error *err) {
    TRY(print_form(expr, "lambdafunction($0", NULL, out, err));
    for (size_t i = 0; i < expr->parameter_count; i++)
        TRY(bytes_append_text(out, ", " VARIABLE_NAME, err));
    return bytes_append_byte(out, ')', err);
}

/* Spark's parser makes a balanced tree of a chain. */
static Status print_junction(Expr *const *terms, size_t count, const char *word, Bytes *out,
                             Error *err) {
    if (count == 1)
        return expr_print(terms[0], out, err);
    size_t half = (count + 1) / 2;
    TRY(bytes_append_byte(out, '(', err));
    TRY(print_junction(terms, half, word, out, err));
    TRY(bytes_append_text(out, word, err));
    TRY(print_junction(terms + half, count - half, word, out, err));
    return bytes_append_byte(out, ')', err);
}

Status expr_print(const Expr *expr, Bytes *out, Error *err) {
    while (expr->written)
        expr = expr->written;
    if (expr_special(expr) == SPECIAL_SHARE)
        return print_form(expr->arguments.items[1], "$0", NULL, out, err);
    switch (expr->kind) {
    case EXPR_LITERAL:
        return print_literal(expr, out, err);
    case EXPR_LAMBDA:
        return print_lambda(expr, out, err);
    case EXPR_COLUMN:
    case EXPR_VARIABLE:
        return bytes_append_text(out, expr->name ? expr->name : "?", err);
    case EXPR_FIELD:
        return print_form(expr, "$0.$n", expr->name, out, err);
    case EXPR_CAST:
        return print_cast(expr, out, err);
    case EXPR_AND:
    case EXPR_OR:
        return print_junction(expr->arguments.items, expr->arguments.count,
                              expr->kind == EXPR_AND ? " AND " : " OR ", out, err);
    case EXPR_COMPARE:
        return print_form(expr,
                          expr->comparison == COMPARE_NOT_EQUAL ? "(NOT ($0 = $1))" : "($0 $n $1)",
                          comparison_symbol(expr->comparison), out, err);
    case EXPR_IN_SET:
        return print_form(expr, expr->set ? "($0 IN (...))" : "($0 IN ($+))", NULL, out, err);
    case EXPR_CASE:
        return print_case(expr, out, err);
    default:
        return expr->members ? print_form(expr, "$0.$n", expr->name, out, err)
                             : print_form(expr, call_form(expr), expr->function->name, out, err);
    }
}

static ShortText shorten(StatusCode status, const Bytes *bytes) {
    ShortText result;
    Slice text = status == STATUS_OK ? bytes_slice(bytes) : SLICE("?");
    size_t size = slice_cut(text, sizeof result.text - sizeof "...").size;
    snprintf(result.text, sizeof result.text, "%.*s%s", (int)size, text.data,
             size < text.size ? "..." : "");
    return result;
}

ShortText expr_text(Budget *budget, const Expr *expr) {
    SCOPED(bytes_release) Bytes bytes = {.budget = budget};
    Error ignored;
    return shorten(expr_print(expr, &bytes, &ignored), &bytes);
}

Status expr_short_name(Arena *arena, const Expr *expr, const char **out, Error *err) {
    SCOPED(bytes_release) Bytes bytes = {.budget = arena->budget};
    TRY(expr_print(expr, &bytes, err));
    return arena_text(arena, slice_of(shorten(STATUS_OK, &bytes).text), out, err);
}

ShortText value_text(Budget *budget, const Type *type, Value value, const TimeZone *zone) {
    SCOPED(bytes_release) Bytes bytes = {.budget = budget};
    Error ignored;
    return shorten(text_print_literal(type, value, zone, &bytes, &ignored), &bytes);
}
