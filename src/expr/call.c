/* The driver: constants are computed once, NULLs are left out, and a dense kernel is tried before
 * the row function. A kernel runs over the whole batch if enough of it is selected; otherwise, or
 * if it gives up there, over just the rows that count, gathered together. */
#include "expr/call.h"

#include "base/cpu.h"
#include "base/limits.h"
#include "column/string_view_set.h"

/* Below one selected row in this many, gathering costs less than computing every row. */
enum { SPARSE_RATIO = 4 };

static const Function *function_of(const Expr *expr) {
    if (expr->kind == EXPR_CAST)
        return &CAST_FUNCTION;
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

static ALWAYS_INLINE void load(const Vector *vector, uint32_t row, Value *out) {
#define LOAD_INTEGER(physical, name, T)                                                            \
    case physical:                                                                                 \
        out->integer = (Int128)VECTOR_AT(vector, T, row);                                          \
        break;
#define LOAD_REAL(physical, name, T)                                                               \
    case physical:                                                                                 \
        out->real = VECTOR_AT(vector, T, row);                                                     \
        break;
    out->is_null = vector_is_null(vector, row);
    switch (vector->type->physical) {
        INTEGER_PHYSICALS(LOAD_INTEGER)
        FLOAT_PHYSICALS(LOAD_REAL)
    case PHYSICAL_STRING:
        out->bytes = vector_string(vector, row);
        break;
    default:
        break;
    }
}

/* Long strings are copied into pieces of the result's space, which grow with the text so far. */
typedef struct Space {
    char *next;
    size_t free_bytes, total_bytes;
} Space;

static Status store_string(Vector *result, uint32_t row, Slice text, Space *space, Error *err) {
    enum { LARGEST_PIECE = 32 << 10 };
    StringView *view = (StringView *)result->values + row;
    string_view_set(view, text);
    if (text.size <= STRING_INLINE_BYTES)
        return STATUS_OK;
    if (text.size > LIMIT_VALUE_BYTES)
        return vector_set(result, row, value_bytes(text), err);
    if (text.size > space->free_bytes) {
        space->free_bytes = MAX(text.size, MIN(space->total_bytes, (size_t)LARGEST_PIECE));
        space->total_bytes += space->free_bytes;
        TRY(vector_string_space(result, space->free_bytes, &space->next, err));
    }

    view->pointer = memcpy(space->next, text.data, text.size);
    space->next += text.size;
    space->free_bytes -= text.size;
    return STATUS_OK;
}

/* Into a zeroed row. */
static ALWAYS_INLINE Status store(Vector *result, uint32_t row, const Value *value, Space *space,
                                  Error *err) {
#define STORE_INTEGER(physical, name, T)                                                           \
    case physical:                                                                                 \
        ((T *)result->values)[row] = (T)value->integer;                                            \
        return STATUS_OK;
#define STORE_REAL(physical, name, T)                                                              \
    case physical:                                                                                 \
        ((T *)result->values)[row] = (T)value->real;                                               \
        return STATUS_OK;
    if (UNLIKELY(value->is_null))
        return vector_set(result, row, VALUE_NULL, err);
    switch (result->type->physical) {
        INTEGER_PHYSICALS(STORE_INTEGER)
        FLOAT_PHYSICALS(STORE_REAL)
    default:
        return store_string(result, row, value->bytes, space, err);
    }
}

static bool forgives(const Call *call) {
    if (call->function->flags & FUNCTION_TRY)
        return error_is_from_data(call->err);
    return call->expr->legacy && call->expr->kind == EXPR_CALL && error_is_ansi_only(call->err);
}

static Status run_rows(Call *call, Vector *result) {
    RowFunction function = call->function->row;
    Selection rows = call->rows;
    Space space = {0};
    /* Constants at the end, where they mostly stand, are loaded once. */
    size_t varying = call->argument_count;
    for (; varying && call->arguments[varying - 1]->shape == VECTOR_CONSTANT; varying--)
        load(call->arguments[varying - 1], 0, &call->in[varying - 1]);
    FOR_EACH_ROW (row, rows) {
        for (size_t i = 0; i < varying; i++)
            load(call->arguments[i], row, &call->in[i]);
        call->row = row;
        call->out.is_null = false;
        call->out.integer = 0;
        call->text.size = 0;
        if (UNLIKELY(function(call) != STATUS_OK)) {
            if (!forgives(call))
                return STATUS_FAILED;
            call->out.is_null = true;
        }
        TRY(store(result, row, &call->out, &space, call->err));
    }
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
        TRY(run_rows(call, result));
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

/* ---- What row functions share. ---- */

ShortText call_argument_text(const Call *call, size_t index) {
    return value_text(call->budget, argument_type(call->expr, index), call->in[index],
                      call->expr->zone);
}

Status fail_overflow(Call *call) {
    const Type *type = call->expr->type;
    ErrorClass error_class = ERR_ARITHMETIC_OVERFLOW;
    if (type_is_interval(type))
        error_class = ERR_INTERVAL_ARITHMETIC_OVERFLOW__WITHOUT_SUGGESTION;
    else if (call->argument_count == 2 && argument_type(call->expr, 1) == type &&
             (type->kind == TYPE_BYTE || type->kind == TYPE_SHORT))
        error_class = ERR_BINARY_ARITHMETIC_OVERFLOW;
    bool binary = call->argument_count > 1;
    return error_set(call->err, error_class, "%s overflow in %s, for %s%s%s", type_name(type).text,
                     expr_text(call->budget, call->expr).text, call_argument_text(call, 0).text,
                     binary ? " and " : "", binary ? call_argument_text(call, 1).text : "");
}

Status fail_decimal_range(Call *call) {
    return error_set(call->err, ERR_NUMERIC_VALUE_OUT_OF_RANGE__WITH_SUGGESTION,
                     "overflow: the result of %s, for %s, cannot be represented as %s",
                     expr_text(call->budget, call->expr).text, call_argument_text(call, 0).text,
                     type_name(call->expr->type).text);
}

Status give_checked(Call *call, Int128 integer) {
    const Type *type = call->expr->type;
    if (integer_fits(type, integer))
        return give_integer(call, integer);
    bool wraps =
        call->expr->legacy && type_is_integer(type) && !(call->function->flags & FUNCTION_TRY);
    return wraps ? give_integer(call, integer_wrap(type, integer)) : fail_overflow(call);
}

Status call_check_size(Call *call, UInt128 size_bytes) {
    if (size_bytes <= LIMIT_VALUE_BYTES)
        return STATUS_OK;
    return error_set(call->err, ERR_LIMIT_EXCEEDED, "the result of %s is longer than %d bytes",
                     call->function->name, LIMIT_VALUE_BYTES);
}

Status call_append(Call *call, Slice bytes) {
    TRY(call_check_size(call, call->text.size + bytes.size));
    return bytes_append_slice(&call->text, bytes, call->err);
}
