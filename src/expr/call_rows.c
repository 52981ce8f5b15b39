/* Running a row function: its arguments are loaded, and its result stored, a row at a time. */
#include "base/limits.h"
#include "column/string_pack.h"
#include "column/string_view_set.h"
#include "expr/call.h"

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

/* Constants at the end, where they mostly stand, are loaded once. Counts the other arguments. */
static size_t load_constants(Call *call) {
    size_t varying = call->argument_count;
    for (; varying && call->arguments[varying - 1]->shape == VECTOR_CONSTANT; varying--)
        load(call->arguments[varying - 1], 0, &call->in[varying - 1]);
    return varying;
}

static ALWAYS_INLINE Status run_row(Call *call, RowFunction function, size_t varying,
                                    uint32_t row) {
    for (size_t i = 0; i < varying; i++)
        load(call->arguments[i], row, &call->in[i]);
    call->row = row;
    call->out.is_null = false;
    call->out.integer = 0;
    if (LIKELY(function(call) == STATUS_OK))
        return STATUS_OK;
    call->out.is_null = true;
    return forgives(call) ? STATUS_OK : STATUS_FAILED;
}

/* Hands `text` to the rows at some positions of the selection, whose views hold just their sizes.
 */
static Status deal_text(Call *call, uint32_t first, uint32_t end, Vector *result) {
    StringView *views = result->values;
    char *text;
    if (!call->text.size)
        return STATUS_OK;
    TRY(call_check_size(call, call->text.size));
    TRY(vector_string_space(result, call->text.size, &text, call->err));
    memcpy(text, call->text.data, call->text.size);
    for (uint32_t position = first; position < end; position++) {
        StringView *view = &views[selection_row(call->rows, position)];
        size_t size = view->size;
        *view = string_view_padded(text, size);
        text += size;
    }
    call->text.size = 0;
    return STATUS_OK;
}

/* To read a row's text right after it was written in pieces would stall the processor. */
static Status run_appending(Call *call, Vector *result) {
    enum { DEALT_BYTES = 16 << 10 };
    RowFunction function = call->function->row;
    size_t varying = load_constants(call);
    uint32_t dealt = 0;
    call->text.size = 0;
    FOR_EACH_ROW (row, call->rows) {
        size_t start = call->text.size;
        TRY(run_row(call, function, varying, row));
        if (UNLIKELY(call->out.is_null)) {
            call->text.size = start;
            TRY(vector_set(result, row, VALUE_NULL, call->err));
        }
        ((StringView *)result->values)[row].size = (uint32_t)(call->text.size - start);
        if (call->text.size >= DEALT_BYTES) {
            TRY(deal_text(call, dealt, row_position + 1, result));
            dealt = row_position + 1;
        }
    }
    return deal_text(call, dealt, call->rows.count, result);
}

Status call_run_rows(Call *call, Vector *result) {
    if (call->function->flags & FUNCTION_APPENDS)
        return run_appending(call, result);
    RowFunction function = call->function->row;
    Selection rows = call->rows;
    Space space = {0};
    size_t varying = load_constants(call);
    FOR_EACH_ROW (row, rows) {
        call->text.size = 0;
        TRY(run_row(call, function, varying, row));
        TRY(store(result, row, &call->out, &space, call->err));
    }
    return STATUS_OK;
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
