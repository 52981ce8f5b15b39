/* Makes comparisons, AND, OR, CASE and IN. */
#include "expr/evaluate.h"
#include "expr/function.h"
#include "expr/membership.h"
#include "expr/utf8.h"

const char *comparison_symbol(Comparison comparison) {
    static const char *const SYMBOLS[] = {"=", "!=", "<", "<=", ">", ">=", "<=>"};
    return SYMBOLS[comparison];
}

/* If a literal of a wider type is exactly some value of `narrow`, replaces it with that value. */
static Status narrow_literal(const ExprContext *context, const Type *narrow, Expr **literal,
                             bool *exact, Error *err) {
    Expr *wide = *literal, *narrowed, *restored;
    *exact = false;
    if (wide->kind != EXPR_LITERAL)
        return STATUS_OK;
    TRY(expr_cast(context, wide, narrow, CAST_TRY, &narrowed, err));
    TRY(expr_cast(context, narrowed, wide->type, CAST_TRY, &restored, err));
    *exact = restored->kind == EXPR_LITERAL &&
             value_compare(wide->type, wide->literal, restored->literal) == 0;
    if (*exact) {
        narrowed->written = wide;
        *literal = narrowed;
    }
    return STATUS_OK;
}

/* Rewrites `CAST(x AS wide) op literals` as `x op narrow literals` where that means the same, so
 * that a column stays bare. */
static Status unwrap_cast(const ExprContext *context, Expr **value, Expr **literals, size_t count,
                          Error *err) {
    while ((*value)->kind == EXPR_CAST) {
        Expr *inner = (*value)->arguments.items[0];
        if (!cast_is_lossless(inner->type, (*value)->type))
            break;
        Expr **narrowed;
        TRY(ARENA_ARRAY(context->arena, narrowed, count, err));
        for (size_t i = 0; i < count; i++) {
            bool exact;
            narrowed[i] = literals[i];
            TRY(narrow_literal(context, inner->type, &narrowed[i], &exact, err));
            if (!exact)
                return STATUS_OK;
        }
        memcpy(literals, narrowed, count * sizeof *literals);
        *value = inner;
    }
    return STATUS_OK;
}

/* Structs compare by position, so one side takes the other's field names. */
static Status with_names_of(Arena *arena, const Type *type, const Type *model, const Type **out,
                            Error *err) {
    *out = type;
    if (!type_is_nested(type) || type->kind != model->kind || type->kind == TYPE_MAP ||
        type->field_count != model->field_count)
        return STATUS_OK;
    Field *fields;
    TRY(ARENA_ARRAY(arena, fields, type->field_count, err));
    for (size_t i = 0; i < type->field_count; i++) {
        fields[i] = (Field){.name = model->fields[i].name, .nullable = type->fields[i].nullable};
        TRY(with_names_of(arena, type->fields[i].type, model->fields[i].type, &fields[i].type,
                          err));
    }
    return type_with_fields(arena, type, (Fields){fields, type->field_count, 0}, out, err);
}

Status comparable_type(const ExprContext *context, const Type *a, const Type *b, const Type **out,
                       Error *err) {
    TRY(with_names_of(context->arena, b, a, &b, err));
    return expr_common_type(context, a, b, out, err);
}

/* The length of a CHAR column or a string literal; else -1. */
static int64_t fixed_length(const Expr *expr) {
    if (expr->kind == EXPR_LITERAL && expr->type->kind == TYPE_STRING)
        return expr->literal.is_null ? 0 : (int64_t)utf8_length(expr->literal.bytes);
    return expr->char_length && !expr->written ? expr->char_length : -1;
}

Status expr_without_padding(const ExprContext *context, Expr **expr, Error *err) {
    return (*expr)->char_length ? expr_print_as(context, *expr, expr, err) : STATUS_OK;
}

/* A CHAR column compares with literals and its own kind as if all were padded to one length. */
static Status pad_to_longest(const ExprContext *context, Expr **exprs, size_t count, Error *err) {
    int64_t longest = 0;
    bool has_char = false;
    for (size_t i = 0; i < count; i++) {
        int64_t length = fixed_length(exprs[i]);
        if (length < 0)
            return STATUS_OK;
        longest = MAX(longest, length);
        has_char |= exprs[i]->char_length > 0;
    }
    for (size_t i = 0; i < count && has_char; i++) {
        Expr *original = exprs[i], *length;
        if (fixed_length(original) == longest)
            continue;
        TRY(expr_literal(context, type_simple(TYPE_INT), value_integer(longest), &length, err));
        TRY(expr_call(context, "rpad", EXPRS(original, length), &exprs[i], err));
        exprs[i]->written = original;
    }
    return STATUS_OK;
}

Status expr_compare(const ExprContext *context, Comparison comparison, Expr *left, Expr *right,
                    Expr **out, Error *err) {
    const Type *common;
    TRY(literals_to_decimal(context, &left, &right, err));
    common = context->legacy ? legacy_comparison_type(comparison, left->type, right->type) : NULL;
    if (!common)
        TRY(comparable_type(context, left->type, right->type, &common, err));
    if (!common || (common->kind == TYPE_STRING &&
                    (type_is_interval(left->type) || type_is_interval(right->type))))
        return fail_operands(context, comparison_symbol(comparison), left, right, err);
    TRY(check_orderable(comparison_symbol(comparison), common, err));
    TRY(coerce(context, &left, common, err));
    TRY(coerce(context, &right, common, err));
    Expr *sides[] = {left, right};
    TRY(pad_to_longest(context, sides, 2, err));
    left = sides[0], right = sides[1];
    if (right->kind == EXPR_LITERAL)
        TRY(unwrap_cast(context, &left, &right, 1, err));
    else if (left->kind == EXPR_LITERAL)
        TRY(unwrap_cast(context, &right, &left, 1, err));
    TRY(expr_new(context, EXPR_COMPARE, type_simple(TYPE_BOOLEAN), EXPRS(left, right), out, err));
    (*out)->comparison = comparison;
    (*out)->nullable &= comparison != COMPARE_NULL_SAFE_EQUAL;
    return expr_seal(context, out, err);
}

static Status coerce_condition(const ExprContext *context, const char *what, Expr **condition,
                               Error *err) {
    TypeKind kind = (*condition)->type->kind;
    if (kind != TYPE_BOOLEAN && kind != TYPE_NULL && (kind != TYPE_STRING || context->legacy))
        return fail_argument(context, what, *condition, "a BOOLEAN", err);
    return coerce(context, condition, type_simple(TYPE_BOOLEAN), err);
}

static Status connect(const ExprContext *context, ExprKind kind, Exprs terms, Expr **out,
                      Error *err) {
    const Type *boolean = type_simple(TYPE_BOOLEAN);
    Exprs flat = {0};
    FOR_EACH (item, terms) {
        Expr *term = *item;
        TRY(coerce_condition(context, kind == EXPR_AND ? "AND" : "OR", &term, err));
        Exprs parts = term->kind == kind ? term->arguments : EXPRS(term);
        FOR_EACH (part, parts)
            TRY(LIST_PUSH(context->arena, flat, *part, err));
    }
    if (!flat.count)
        return expr_literal(context, boolean, value_integer(kind == EXPR_AND), out, err);
    if (flat.count == 1) {
        *out = flat.items[0];
        return STATUS_OK;
    }
    TRY(expr_new(context, kind, boolean, flat, out, err));
    return expr_seal(context, out, err);
}

Status expr_and(const ExprContext *context, Exprs terms, Expr **out, Error *err) {
    return connect(context, EXPR_AND, terms, out, err);
}

Status expr_or(const ExprContext *context, Exprs terms, Expr **out, Error *err) {
    return connect(context, EXPR_OR, terms, out, err);
}

Status expr_case(const ExprContext *context, Exprs arguments, Expr **out, Error *err) {
    size_t branches = arguments.count / 2;
    Expr **values, *expr;
    TRY(ARENA_ARRAY(context->arena, values, branches + 1, err));
    for (size_t i = 0; i < branches; i++)
        values[i] = arguments.items[2 * i + 1];
    if (arguments.count % 2)
        values[branches] = arguments.items[arguments.count - 1];
    else
        TRY(expr_literal(context, type_simple(TYPE_NULL), VALUE_NULL, &values[branches], err));

    TRY(expr_new(context, EXPR_CASE, NULL, (Exprs){0}, &expr, err));
    TRY(coerce_to_common(context, "CASE", values, branches + 1, &expr->type, err));
    for (size_t i = 0; i <= branches; i++) {
        if (i < branches) {
            Expr *condition = arguments.items[2 * i];
            TRY(coerce_condition(context, "WHEN", &condition, err));
            TRY(LIST_PUSH(context->arena, expr->arguments, condition, err));
        }
        TRY(LIST_PUSH(context->arena, expr->arguments, values[i], err));
        expr->nullable |= values[i]->nullable;
    }
    *out = expr;
    return expr_seal(context, out, err);
}

static Status new_in_set(const ExprContext *context, Expr *value, const ValueSet *set, Expr **out,
                         Error *err) {
    TRY(check_orderable("IN", value->type, err));
    TRY(expr_new(context, EXPR_IN_SET, type_simple(TYPE_BOOLEAN), EXPRS(value), out, err));
    (*out)->set = set;
    return STATUS_OK;
}

Status expr_in_set(const ExprContext *context, Expr *value, const ValueSet *set, Expr **out,
                   Error *err) {
    TRY(new_in_set(context, value, set, out, err));
    (*out)->nullable = true;
    (*out)->constant = false;
    return expr_seal(context, out, err);
}

static Status in_constants(const ExprContext *context, Expr *value, Exprs constants, Expr **out,
                           Error *err) {
    ValueSet *set;
    TRY(unwrap_cast(context, &value, constants.items, constants.count, err));
    TRY(value_set_of_constants(context->arena, value->type, constants, &set, err));
    TRY(new_in_set(context, value, set, out, err));
    FOR_EACH (constant, constants)
        (*out)->nullable |= (*constant)->nullable;
    return expr_seal(context, out, err);
}

static Status coerce_list(const ExprContext *context, Exprs all, Error *err) {
    const Type *common = all.items[0]->type;
    FOR_EACH (item, all)
        if (context->legacy && (*item)->type->kind == TYPE_STRING)
            common = (*item)->type;
    FOR_EACH (item, all) {
        TRY(comparable_type(context, common, (*item)->type, &common, err));
        if (!common)
            return error_set(err, ERR_DATATYPE_MISMATCH__DATA_DIFF_TYPES,
                             "IN cannot compare the type %s with %s, which is %s",
                             type_name(all.items[0]->type).text,
                             expr_text(context->arena->budget, *item).text,
                             type_name((*item)->type).text);
    }
    bool lists_constants = true;
    for (size_t i = 1; i < all.count; i++)
        lists_constants &= all.items[i]->constant;
    if (lists_constants)
        TRY(pad_to_longest(context, all.items, all.count, err));
    FOR_EACH (item, all)
        TRY(coerce(context, item, common, err));
    return STATUS_OK;
}

static bool is_settled(const Expr *expr) {
    return expr->constant && !expr->can_fail;
}

Status expr_in(const ExprContext *context, Expr *value, Exprs list, Expr **out, Error *err) {
    Arena *arena = context->arena;
    /* With no set, and the list after the value, it prints as it was written. */
    Expr *written;
    TRY(new_in_set(context, value, NULL, &written, err));
    FOR_EACH (item, list)
        TRY(LIST_PUSH(arena, written->arguments, *item, err));
    TRY(coerce_list(context, written->arguments, err));

    Expr *operand = value = written->arguments.items[0];
    bool has_variable = false;
    for (size_t i = 1; i < written->arguments.count; i++)
        has_variable |= !is_settled(written->arguments.items[i]);
    if (has_variable && list.count > 1) {
        TRY(expr_without_padding(context, &operand, err));
        TRY(expr_share_begin(context, operand, &value, err));
    }
    Exprs constants = {0}, terms = {0};
    for (size_t i = 1; i < written->arguments.count; i++) {
        Expr *item = written->arguments.items[i];
        if (is_settled(item)) {
            TRY(LIST_PUSH(arena, constants, item, err));
            continue;
        }
        TRY(expr_compare(context, COMPARE_EQUAL, value, item, &item, err));
        TRY(LIST_PUSH(arena, terms, item, err));
    }
    if (constants.count) {
        Expr *term;
        TRY(in_constants(context, value, constants, &term, err));
        TRY(LIST_PUSH(arena, terms, term, err));
    }
    TRY(expr_or(context, terms, out, err));
    TRY(expr_share_end(context, operand, value, out, err));
    return expr_print_as(context, written, out, err);
}

Status expr_between(const ExprContext *context, Exprs arguments, Expr **out, Error *err) {
    Expr *items[] = {arguments.items[0], arguments.items[1], arguments.items[2]}, *value, *above,
         *below;
    TRY(expr_without_padding(context, &items[0], err));
    TRY(expr_share_begin(context, items[0], &value, err));
    TRY(expr_compare(context, COMPARE_GREATER_EQUAL, value, items[1], &above, err));
    TRY(expr_compare(context, COMPARE_LESS_EQUAL, value, items[2], &below, err));
    TRY(expr_and(context, EXPRS(above, below), out, err));
    return expr_share_end(context, items[0], value, out, err);
}

Status expr_simple_case(const ExprContext *context, Exprs arguments, Expr **out, Error *err) {
    Expr *value;
    Exprs branches = {0};
    TRY(expr_share_begin(context, arguments.items[0], &value, err));
    for (size_t i = 1; i < arguments.count; i++) {
        Expr *part = arguments.items[i];
        if (i % 2 && i + 1 < arguments.count)
            TRY(expr_compare(context, COMPARE_EQUAL, value, part, &part, err));
        TRY(LIST_PUSH(context->arena, branches, part, err));
    }
    TRY(expr_case(context, branches, out, err));
    return expr_share_end(context, arguments.items[0], value, out, err);
}
