/* The driver: constants are computed once, NULLs are left out, and a dense kernel is tried before
 * the row function. A kernel runs over the whole batch if enough of it is selected; otherwise, or
 * if it gives up there, over just the rows that count, gathered together. */
#include "expr/call.h"

#include "base/cpu.h"

/* Below one selected row in this many, gathering costs less than computing every row. */
enum { SPARSE_RATIO = 4 };

static const Function *function_of(const Expr *expr) {
    if (expr->kind == EXPR_CAST)
        return expr->type->kind == TYPE_STRING ? &PRINT_FUNCTION : &CAST_FUNCTION;
    if (expr->kind != EXPR_COMPARE)
        return expr->function;
    if (expr->comparison == COMPARE_NULL_SAFE_EQUAL)
        return &NULL_SAFE_EQUAL_FUNCTION;
    return type_is_nested(argument_type(expr, 0)) ? &COMPARE_ROWS_FUNCTION : &COMPARE_FUNCTION;
}

Status driver_init(Arena *arena, const Expr *expr, Driver *out, Error *err) {
    const Function *function = function_of(expr);
    size_t count = expr->arguments.count;
    while (count && expr->arguments.items[count - 1]->kind == EXPR_LAMBDA)
        count--;
    Bytes empty = {.budget = arena->budget};
    *out = (Driver){.call = {.expr = expr,
                             .function = function,
                             .budget = arena->budget,
                             .argument_count = count,
                             .variant = function->variant,
                             .text = empty},
                    .kernel = function->choose_kernel ? function->choose_kernel(expr) : NULL,
                    .operands = {{.values = empty}, {.values = empty}},
                    .results = empty};
    TRY(ARENA_ARRAY(arena, out->call.in, expr->arguments.count, err));
    return ARENA_ARRAY(arena, out->call.arguments, expr->arguments.count, err);
}

void driver_release(Driver *driver) {
    if (driver->call.state)
        driver->call.release_state(TAKE(driver->call.state));
    bytes_release(&driver->call.text);
    row_buffer_release(&driver->present);
    for (size_t i = 0; i < COUNT_OF(driver->operands); i++) {
        bytes_release(&driver->operands[i].values);
        vector_release(&driver->operands[i].constant);
    }
    bytes_release(&driver->results);
}

VECTORISED static void add_flags(uint8_t *restrict flags, const uint8_t *restrict more,
                                 size_t count) {
    for (size_t i = 0; i < count; i++)
        flags[i] |= more[i];
}

static Status inherit_nulls(const Call *call, Vector *result) {
    if (call->function->flags & FUNCTION_SEES_NULL)
        return STATUS_OK;
    for (size_t i = 0; i < call->argument_count; i++) {
        const Vector *argument = call->arguments[i];
        if (!argument->nulls || argument->shape == VECTOR_CONSTANT)
            continue;
        TRY(vector_add_nulls(result, call->err));
        add_flags(result->nulls, argument->nulls, call->row_count);
    }
    return STATUS_OK;
}

Status call_new_result(Call *call, Vector **out) {
    SCOPED(vector_release) Vector *result = NULL;
    TRY(vector_create(call->budget, call->expr->type, call->row_count, &result, call->err));
    TRY(inherit_nulls(call, result));
    *out = TAKE(result);
    return STATUS_OK;
}

Status call_new_picks(Call *call, uint32_t **out) {
    TRY(MEMORY_ARRAY(call->budget, *out, call->row_count, call->err));
    memset(*out, 0xff, call->row_count * sizeof **out);
    return STATUS_OK;
}

Status call_finish_rows(Call *call, VectorBuilder *builder, Vector **out) {
    if (call->rows.count == call->row_count)
        return builder_finish(builder, out, call->err);
    SCOPED(vector_release) Vector *built = NULL;
    SCOPED(memory_free) uint32_t *picks = NULL;
    TRY(builder_finish(builder, &built, call->err));
    TRY(call_new_picks(call, &picks));
    FOR_EACH_ROW (row, call->rows)
        picks[row] = row_position;
    return vector_take(call->budget, built, (Selection){picks, call->row_count}, out, call->err);
}

static Status leave_out_nulls(Driver *driver) {
    Call *call = &driver->call;
    if (call->function->flags & FUNCTION_SEES_NULL)
        return STATUS_OK;
    for (size_t i = 0; i < call->argument_count; i++) {
        if (!call->arguments[i]->nulls)
            continue;
        TRY(row_buffer_reserve(call->budget, &driver->present, call->rows.count, call->err));
        call->rows = select_not_null(call->arguments[i], call->rows, driver->present.rows);
    }
    return STATUS_OK;
}

static Status spread(Operand *operand, const Vector *vector, Selection rows, const void **out,
                     Error *err) {
    if (vector->shape == VECTOR_FLAT && !rows.rows) {
        *out = vector->values;
        return STATUS_OK;
    }
    size_t size = rows.count * type_width(vector->type);
    if (operand->constant != vector || operand->values.size < size) {
        vector_release(&operand->constant);
        operand->values.size = 0;
        TRY(bytes_reserve(&operand->values, size, err));
        values_gather(vector, rows, operand->values.data);
        operand->values.size = size;
        if (vector->shape == VECTOR_CONSTANT)
            operand->constant = vector_retain(vector);
    }
    *out = operand->values.data;
    return STATUS_OK;
}

static Status run_kernel(Driver *driver, Selection rows, void *values, bool *done) {
    Call *call = &driver->call;
    Dense dense = {.expr = call->expr, .out = values, .count = rows.count};
    TRY(spread(&driver->operands[0], call->arguments[0], rows, &dense.left, call->err));
    if (call->argument_count > 1)
        TRY(spread(&driver->operands[1], call->arguments[1], rows, &dense.right, call->err));
    *done = driver->kernel(&dense);
    return STATUS_OK;
}

/* Leaves `*out` NULL if the kernel gives up. */
static Status run_whole(Driver *driver, Vector **out) {
    Call *call = &driver->call;
    SCOPED(vector_release) Vector *result = NULL;
    bool done;
    TRY(vector_create_unset(call->budget, call->expr->type, call->row_count, &result, call->err));
    TRY(run_kernel(driver, selection_all(call->row_count), result->values, &done));
    if (done) {
        TRY(inherit_nulls(call, result));
        *out = TAKE(result);
    }
    return STATUS_OK;
}

static Status run_gathered(Driver *driver, Vector *result, bool *done) {
    Call *call = &driver->call;
    TRY(bytes_reserve(&driver->results, call->rows.count * type_width(result->type), call->err));
    TRY(run_kernel(driver, call->rows, driver->results.data, done));
    if (*done)
        values_scatter(driver->results.data, call->rows, result);
    return STATUS_OK;
}

static Status run_selected(Driver *driver, Vector **out) {
    Call *call = &driver->call;
    if (driver->kernel && call->rows.count >= call->row_count / SPARSE_RATIO) {
        TRY(run_whole(driver, out));
        if (*out)
            return STATUS_OK;
    }
    TRY(leave_out_nulls(driver));
    if (!call->rows.count)
        return vector_constant(call->budget, call->expr->type, VALUE_NULL, call->row_count, out,
                               call->err);
    if (call->function->vector)
        return call->function->vector(call, out);

    SCOPED(vector_release) Vector *result = NULL;
    bool done = false;
    TRY(call_new_result(call, &result));
    if (driver->kernel)
        TRY(run_gathered(driver, result, &done));
    if (!done)
        TRY(call_run_rows(call, result));
    *out = TAKE(result);
    return STATUS_OK;
}

/* With every argument a constant, one row stands for all. */
static Status run_once(Driver *driver, Vector **out) {
    Call *call = &driver->call;
    uint32_t row_count = call->row_count;
    for (size_t i = 0; i < call->argument_count; i++) {
        SCOPED(vector_release) Vector *whole = TAKE(call->arguments[i]);
        TRY(vector_slice(call->budget, whole, 0, 1, &call->arguments[i], call->err));
    }
    SCOPED(vector_release) Vector *single = NULL;
    call->row_count = 1;
    call->rows = selection_all(1);
    TRY(run_selected(driver, &single));
    return vector_repeat(call->budget, single, 0, row_count, out, call->err);
}

Status driver_run(Driver *driver, uint32_t row_count, Selection rows, Vector **out, Error *err) {
    Call *call = &driver->call;
    unsigned flags = call->function->flags;
    bool same_everywhere =
        !(flags & FUNCTION_VOLATILE) && call->argument_count == call->expr->arguments.count;
    call->err = err;
    call->row_count = row_count;
    call->rows = rows;
    *out = NULL;
    for (size_t i = 0; i < call->argument_count; i++) {
        const Vector *argument = call->arguments[i];
        if (argument->shape != VECTOR_CONSTANT)
            same_everywhere = false;
        else if (vector_is_null(argument, 0) && !(flags & FUNCTION_SEES_NULL))
            return vector_constant(call->budget, call->expr->type, VALUE_NULL, row_count, out, err);
    }
    return same_everywhere && row_count > 1 ? run_once(driver, out) : run_selected(driver, out);
}
