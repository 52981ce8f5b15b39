/* Each of these calls has a function of its own, in the arena, which leads to what it works on. */
#include "expr/constraint.h"

#include "column/text.h"
#include "expr/evaluate.h"
#include "expr/function.h"

typedef struct Check {
    Function function;
    Constraint constraint;
    size_t carrier;
} Check;

static Status refuse_row(const Constraint *constraint, Call *call, uint32_t row) {
    SCOPED(bytes_release) Bytes values = {.budget = call->budget};
    for (size_t i = 0; i < constraint->columns.count; i++) {
        TRY(bytes_printf(&values, call->err, "\n - %s : ", constraint->column_names.items[i]));
        TRY(text_print_row(call->arguments[i], row, call->expr->zone, &values, call->err));
    }
    return error_set(call->err, ERR_DELTA_VIOLATE_CONSTRAINT_WITH_VALUES,
                     "CHECK constraint %s (%s) violated by row with values:%s", constraint->name,
                     constraint->text, bytes_text(&values));
}

static void release_evaluator(void *evaluator) {
    evaluator_destroy(&(Evaluator *){evaluator});
}

static Status check_rows(Call *call, Vector **out) {
    const Check *check = (const Check *)call->function;
    const Constraint *constraint = &check->constraint;
    if (!call->state) {
        Evaluator *evaluator;
        TRY(evaluator_create(call->budget, constraint->condition, &constraint->columns, &evaluator,
                             call->err));
        call->state = evaluator;
        call->release_state = release_evaluator;
    }
    Batch batch = {.row_count = call->row_count,
                   .selection = call->rows,
                   .column_count = constraint->columns.count,
                   .columns = call->arguments};
    Selection passed;
    TRY(evaluator_filter(call->state, &batch, call->rows, &passed, call->err));
    if (passed.count < call->rows.count)
        return refuse_row(constraint, call, selection_first_missing(call->rows, passed));
    *out = vector_retain(call->arguments[check->carrier]);
    return STATUS_OK;
}

Status expr_constrain(const ExprContext *context, const Constraint *constraint, Exprs values,
                      size_t carrier, Expr **out, Error *err) {
    Check *check;
    Expr *call;
    TRY(ARENA_NEW(context->arena, check, err));
    *check = (Check){{"check_constraint", .vector = check_rows, .flags = FUNCTION_SEES_NULL},
                     *constraint,
                     carrier};
    TRY(expr_new(context, EXPR_CALL, values.items[carrier]->type, values, &call, err));
    call->function = &check->function;
    call->can_fail = true;
    call->nullable = values.items[carrier]->nullable;
    call->deterministic = constraint->condition->deterministic;
    *out = call;
    return expr_seal(context, out, err);
}

typedef struct Counter {
    Function function;
    Numbering *numbering;
} Counter;

static Status number_rows(Call *call, Vector **out) {
    Numbering *numbering = ((const Counter *)call->function)->numbering;
    Int128 before = atomic_fetch_add(&numbering->given, call->rows.count);
    Int128 number = numbering->first + before * numbering->step;
    TRY(call_new_result(call, out));
    FOR_EACH_ROW (row, call->rows) {
        if (number != (int64_t)number)
            return error_set(call->err, ERR_ARITHMETIC_OVERFLOW,
                             "the IDENTITY column `%s` has run out of BIGINT values",
                             numbering->name);
        ((int64_t *)(*out)->values)[row] = (int64_t)number;
        number += numbering->step;
    }
    return STATUS_OK;
}

Status expr_next_number(const ExprContext *context, Numbering *numbering, Expr **out, Error *err) {
    Counter *counter;
    TRY(ARENA_NEW(context->arena, counter, err));
    *counter =
        (Counter){{"next_identity", .vector = number_rows, .flags = FUNCTION_VOLATILE}, numbering};
    TRY(expr_new(context, EXPR_CALL, type_simple(TYPE_LONG), (Exprs){0}, out, err));
    (*out)->function = &counter->function;
    (*out)->can_fail = true;
    (*out)->deterministic = false;
    return expr_seal(context, out, err);
}
