/* Running a row function: its arguments are loaded, and its result stored, a row at a time. */
#include "base/limits.h"
#include "column/string_pack.h"
#include "column/string_view_set.h"
#include "expr/call.h"
#include "expr/text_search.h"

/* Arguments are loaded a column at a time, for as many rows as fit. That keeps the choice of their
 * type out of the loop, and lets the fetches from a large dictionary overlap. */
enum { BLOCK_VALUES = 128 };

typedef struct ArgumentBlock {
    Call *call;
    Value *own;                         /* the call's `in`, which points into `values` meanwhile */
    Value *values;                      /* row after row */
    uint32_t capacity_rows, first, end; /* the positions in the selection that it holds */
    size_t varying; /* the arguments after so many are constants, which are loaded once */
    Value room[BLOCK_VALUES];
} ArgumentBlock;

static void load_column(const ArgumentBlock *block, size_t index, uint32_t first, uint32_t end) {
#define LOAD(member, value)                                                                        \
    for (uint32_t position = first; position < end; position++, out += stride) {                   \
        uint32_t row = selection_row(rows, position);                                              \
        out->is_null = vector_is_null(vector, row);                                                \
        out->member = value;                                                                       \
    }                                                                                              \
    break;
#define LOAD_INTEGER(physical, name, T)                                                            \
    case physical:                                                                                 \
        LOAD(integer, (Int128)VECTOR_AT(vector, T, row))
#define LOAD_REAL(physical, name, T)                                                               \
    case physical:                                                                                 \
        LOAD(real, VECTOR_AT(vector, T, row))
    const Vector copy = *block->call->arguments[index], *vector = &copy;
    Selection rows = block->call->rows;
    size_t stride = block->call->argument_count;
    Value *out = block->values + index;
    switch (vector->type->physical) {
        INTEGER_PHYSICALS(LOAD_INTEGER)
        FLOAT_PHYSICALS(LOAD_REAL)
    case PHYSICAL_STRING:
        LOAD(bytes, vector_string(vector, row))
    default:
        LOAD(integer, 0)
    }
}

static void block_open(ArgumentBlock *block, Call *call) {
    size_t count = call->argument_count, fitting = BLOCK_VALUES / MAX(count, (size_t)1);
    block->call = call;
    block->own = call->in;
    block->values = fitting ? block->room : call->in;
    block->capacity_rows = MIN((uint32_t)MAX(fitting, (size_t)1), call->rows.count);
    block->first = block->end = 0;
    for (; count && call->arguments[count - 1]->shape == VECTOR_CONSTANT; count--)
        load_column(block, count - 1, 0, block->capacity_rows);
    block->varying = count;
}

static void block_close(ArgumentBlock *block) {
    block->call->in = block->own;
}

/* Positions never go back. */
static ALWAYS_INLINE Value *block_row(ArgumentBlock *block, uint32_t position) {
    if (UNLIKELY(position >= block->end)) {
        block->first = position;
        block->end = position + MIN(block->capacity_rows, block->call->rows.count - position);
        for (size_t i = 0; i < block->varying; i++)
            load_column(block, i, position, block->end);
    }
    return block->values + (position - block->first) * block->call->argument_count;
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

static ALWAYS_INLINE Status run_row(Call *call, RowFunction function, Value *in, uint32_t row) {
    call->in = in;
    call->row = row;
    call->out.is_null = false;
    call->out.integer = 0;
    if (LIKELY(function(call) == STATUS_OK))
        return STATUS_OK;
    call->out.is_null = true;
    return forgives(call) ? STATUS_OK : STATUS_FAILED;
}

static Status keep_text(Call *call, Vector *result, char **out) {
    TRY(call_check_size(call, call->text.size));
    TRY(vector_string_space(result, call->text.size, out, call->err));
    memcpy(*out, call->text.data, call->text.size);
    return STATUS_OK;
}

/* Hands `text` to the rows at some positions of the selection, whose views hold just their sizes.
 */
static Status deal_text(Call *call, uint32_t first, uint32_t end, Vector *result) {
    StringView *views = result->values;
    Selection rows = call->rows;
    char *text;
    if (!call->text.size)
        return STATUS_OK;
    TRY(keep_text(call, result, &text));
    for (uint32_t position = first; position < end; position++) {
        StringView *view = &views[selection_row(rows, position)];
        size_t size = view->size;
        *view = string_view_padded(text, size);
        text += size;
    }
    call->text.size = 0;
    return STATUS_OK;
}

/* To read a row's text right after it was written in pieces would stall the processor. */
static Status run_appending(ArgumentBlock *block, uint32_t first, uint32_t end, Vector *result) {
    enum { DEALT_BYTES = 16 << 10 };
    Call *call = block->call;
    RowFunction function = call->function->row;
    call->text.size = 0;
    for (uint32_t position = first; position < end; position++) {
        uint32_t row = selection_row(call->rows, position);
        size_t start = call->text.size;
        TRY(run_row(call, function, block_row(block, position), row));
        if (UNLIKELY(call->out.is_null)) {
            call->text.size = start;
            TRY(vector_set(result, row, VALUE_NULL, call->err));
        }
        ((StringView *)result->values)[row] = (StringView){.words = {call->text.size - start, 0}};
        if (call->text.size >= DEALT_BYTES) {
            TRY(deal_text(call, first, position + 1, result));
            first = position + 1;
        }
    }
    return deal_text(call, first, end, result);
}

/* ---- Many rows in one call. ---- */

/* Longer strings repay a call of their own. */
enum { JOINED_ROWS = 256, LONGEST_JOINED = 128 };

static bool can_join(const ArgumentBlock *block) {
    const Call *call = block->call;
    if ((call->function->flags & FUNCTION_PIECEWISE) != FUNCTION_PIECEWISE ||
        call->rows.count == 1 || block->varying != 1)
        return false;
    for (size_t i = 1; i < call->argument_count; i++) {
        Slice constant = block->values[i].bytes;
        if (constant.size > LONGEST_JOINED || memchr(constant.data, 0, constant.size))
            return false;
    }
    return true;
}

/* Ends each of the first argument's strings with NUL. Empty if one is long. */
static Slice join_rows(const Call *call, uint32_t first, uint32_t end, char *room) {
    const Vector vector = *call->arguments[0];
    Selection rows = call->rows;
    char *out = room;
    for (uint32_t position = first; position < end; position++) {
        Slice text = vector_string(&vector, selection_row(rows, position));
        if (text.size > LONGEST_JOINED)
            return (Slice){0};
        out = copy_padded(out, text);
        *out++ = 0;
    }
    return (Slice){room, (size_t)(out - room)};
}

/* `is_right` unless a string held a NUL of its own. */
static Status split_rows(Call *call, uint32_t first, uint32_t end, Vector *result, bool *is_right) {
    StringView *views = result->values;
    Selection rows = call->rows;
    char *text;
    TRY(keep_text(call, result, &text));
    TextSearch ends = text_search((Slice){text, call->text.size}, 0, (Slice){"", 1});
    for (uint32_t position = first; position < end; position++) {
        size_t start = ends.start, size = (size_t)text_search_next(&ends) - start;
        views[selection_row(rows, position)] = string_view_padded(text + start, size);
    }
    *is_right = ends.start == call->text.size;
    return STATUS_OK;
}

static Status run_joined(ArgumentBlock *block, Vector *result) {
    Call *call = block->call;
    SCOPED(bytes_release) Bytes room = {.budget = call->budget};
    TRY(bytes_reserve(&room, (size_t)JOINED_ROWS * (LONGEST_JOINED + 1), call->err));
    for (uint32_t first = 0; first < call->rows.count; first += JOINED_ROWS) {
        uint32_t end = MIN(first + JOINED_ROWS, call->rows.count);
        Slice joined = join_rows(call, first, end, (char *)room.data);
        bool is_done = false;
        if (joined.size) {
            call->in = block->values;
            call->in[0] = value_bytes(joined);
            block->end = 0;
            call->text.size = 0;
            TRY(call->function->row(call));
            TRY(split_rows(call, first, end, result, &is_done));
        }
        if (!is_done)
            TRY(run_appending(block, first, end, result));
    }
    return STATUS_OK;
}

Status call_run_rows(Call *call, Vector *result) {
    SCOPED(block_close) ArgumentBlock block;
    block_open(&block, call);
    if (can_join(&block))
        return run_joined(&block, result);
    if (call->function->flags & FUNCTION_APPENDS)
        return run_appending(&block, 0, call->rows.count, result);
    RowFunction function = call->function->row;
    Selection rows = call->rows;
    Space space = {0};
    FOR_EACH_ROW (row, rows) {
        call->text.size = 0;
        TRY(run_row(call, function, block_row(&block, row_position), row));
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
