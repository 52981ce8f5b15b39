/* `time + make_interval(...)`. There is no type for an interval of both months and days, so the
 * time is moved by each part in turn, as Spark does it: by months and days on the wall clock, and
 * then by elapsed time. */
#include <assert.h>

#include "plan/binding.h"

enum { YEARS, MONTHS, WEEKS, DAYS, HOURS, MINUTES, SECONDS, PART_COUNT };

static bool is_calendar_interval(const AstExpr *ast) {
    return ast->kind == AST_CALL && name_equals(ast->name, "make_interval");
}

bool uses_calendar_interval(const AstExpr *call) {
    AstExprs operands = call->arguments;
    bool adds = strcmp(call->name, "+") == 0;
    return is_calendar_interval(call) ||
           (operands.count == 2 && (adds || strcmp(call->name, "-") == 0) &&
            (is_calendar_interval(operands.items[1]) ||
             (adds && is_calendar_interval(operands.items[0]))));
}

/* Adds parts[first..end) up, as an interval that counts `unit`. Leaves `*out` NULL if all are 0. */
static Status add_up(Binder *binder, Exprs parts, size_t first, size_t end, IntervalUnit unit,
                     Expr **out) {
    static const int64_t SIZES[PART_COUNT] = {12,
                                              1,
                                              7 * MICROS_PER_DAY,
                                              MICROS_PER_DAY,
                                              3600 * MICROS_PER_SECOND,
                                              60 * MICROS_PER_SECOND,
                                              MICROS_PER_SECOND};
    const ExprContext *context = binder->expressions;
    Error *err = binder->err;
    assert(end <= PART_COUNT);
    *out = NULL;
    for (size_t i = first; i < end && i < parts.count; i++) {
        Expr *count = parts.items[i], *amount;
        if (count->type->kind != TYPE_STRING &&
            !type_is_assignable(count->type, type_simple(TYPE_INT)))
            return fail_argument(context, "make_interval", count, "a number", err);
        TRY(coerce(context, &count, i == SECONDS ? type_decimal(18, 6) : type_simple(TYPE_INT),
                   err));
        if (count->kind == EXPR_LITERAL && !count->literal.is_null && !count->literal.integer)
            continue;
        TRY(expr_literal(context, type_interval(unit, unit), value_integer(SIZES[i]), &amount,
                         err));
        TRY(expr_call(context, "*", EXPRS(amount, count), &amount, err));
        if (*out)
            TRY(expr_call(context, "+", EXPRS(*out, amount), &amount, err));
        *out = amount;
    }
    return *out ? coerce(context, out, type_interval(unit, unit), err) : STATUS_OK;
}

static Status move_by_elapsed(Binder *binder, const char *sign, Expr *amount, Expr **time) {
    const ExprContext *context = binder->expressions;
    Error *err = binder->err;
    if ((*time)->type->kind == TYPE_DATE)
        return error_set(err, ERR_UNSUPPORTED_FEATURE,
                         "a DATE cannot move by hours, minutes or seconds: cast it to TIMESTAMP");
    if ((*time)->type->kind == TYPE_TIMESTAMP_NTZ)
        return expr_call(context, sign, EXPRS(*time, amount), time, err);
    Expr *micro;
    TRY(expr_literal(context, amount->type, value_integer(1), &micro, err));
    TRY(expr_call(context, "div", EXPRS(amount, micro), &amount, err));
    TRY(expr_call(context, "unix_micros", EXPRS(*time), time, err));
    TRY(expr_call(context, sign, EXPRS(*time, amount), time, err));
    return expr_call(context, "timestamp_micros", EXPRS(*time), time, err);
}

static Status move(Binder *binder, const char *sign, Exprs parts, Expr **time) {
    Expr *months, *days, *elapsed;
    TRY(add_up(binder, parts, YEARS, WEEKS, UNIT_MONTH, &months));
    TRY(add_up(binder, parts, WEEKS, HOURS, UNIT_DAY, &days));
    TRY(add_up(binder, parts, HOURS, PART_COUNT, UNIT_SECOND, &elapsed));
    if (months)
        TRY(expr_call(binder->expressions, sign, EXPRS(*time, months), time, binder->err));
    if (days)
        TRY(expr_call(binder->expressions, sign, EXPRS(*time, days), time, binder->err));
    return elapsed ? move_by_elapsed(binder, sign, elapsed, time) : STATUS_OK;
}

Status bind_calendar_move(const Clause *clause, const AstExpr *call, Expr **out) {
    Binder *binder = clause->binder;
    const ExprContext *context = binder->expressions;
    if (is_calendar_interval(call))
        return error_set(binder->err, ERR_UNSUPPORTED_FEATURE,
                         "make_interval can only be added to a date or timestamp, or taken from "
                         "one; make_ym_interval and make_dt_interval give values");
    size_t side = is_calendar_interval(call->arguments.items[1]);
    Exprs parts = {0};
    TRY(bind_expr(clause, call->arguments.items[!side], out));
    TRY(bind_exprs(clause, call->arguments.items[side]->arguments, &parts));
    if (parts.count > PART_COUNT)
        return error_set(binder->err, ERR_WRONG_NUM_ARGS__WITHOUT_SUGGESTION,
                         "`make_interval` requires at most %d arguments, but got %zu", PART_COUNT,
                         parts.count);
    const Type *type = (*out)->type;
    if (type->kind == TYPE_STRING || type->kind == TYPE_NULL)
        TRY(coerce(context, out, type_simple(TYPE_TIMESTAMP), binder->err));
    else if (!type_is_datetime(type))
        return fail_argument(context, call->name, *out, "a date or timestamp", binder->err);
    TRY(move(binder, call->name, parts, out));
    if (type->kind == TYPE_STRING)
        TRY(coerce(context, out, type, binder->err));
    const char *name;
    TRY(arena_text(binder->arena, call->text, &name, binder->err));
    return expr_rename(binder, name, out);
}
