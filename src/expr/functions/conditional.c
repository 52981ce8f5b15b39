/* Functions that choose between values, test them or raise. */
#include <math.h>

#include "column/compare.h"
#include "expr/function.h"

static Status bind_coalesce(Binding *binding) {
    for (size_t i = 0; i < binding->count; i++)
        binding->call->nullable &= binding->arguments[i]->nullable;
    return bind_common(binding);
}

static Status bind_case(Binding *binding) {
    return expr_case(binding->context, binding->call->arguments, &binding->replacement,
                     binding->err);
}

static Status bind_nvl2(Binding *binding) {
    Expr **arguments = binding->arguments, *present;
    TRY(expr_call(binding->context, "isnotnull", EXPRS(arguments[0]), &present, binding->err));
    return expr_case(binding->context, EXPRS(present, arguments[1], arguments[2]),
                     &binding->replacement, binding->err);
}

static Status bind_nullif(Binding *binding) {
    const ExprContext *context = binding->context;
    Expr *value, *equal, *null;
    TRY(expr_without_padding(context, &binding->arguments[0], binding->err));
    TRY(expr_share_begin(context, binding->arguments[0], &value, binding->err));
    TRY(expr_compare(context, COMPARE_EQUAL, value, binding->arguments[1], &equal, binding->err));
    TRY(expr_literal(context, value->type, VALUE_NULL, &null, binding->err));
    TRY(expr_case(context, EXPRS(equal, null, value), &binding->replacement, binding->err));
    return expr_share_end(context, binding->arguments[0], value, &binding->replacement,
                          binding->err);
}

/* The variant is whether zero stands in for NULL, or the other way round. */
static Status bind_zero(Binding *binding) {
    Expr *zero;
    TRY(expr_literal(binding->context, type_simple(TYPE_INT), value_integer(0), &zero,
                     binding->err));
    return expr_call(binding->context, binding->variant ? "coalesce" : "nullif",
                     EXPRS(binding->arguments[0], zero), &binding->replacement, binding->err);
}

static Status bind_equal_null(Binding *binding) {
    return expr_compare(binding->context, COMPARE_NULL_SAFE_EQUAL, binding->arguments[0],
                        binding->arguments[1], &binding->replacement, binding->err);
}

static Status bind_extreme(Binding *binding) {
    /* Unlike elsewhere, strings do not give way to other types. */
    bool has_string = false, has_other = false;
    for (size_t i = 0; i < binding->count; i++) {
        TypeKind kind = binding->arguments[i]->type->kind;
        has_string |= kind == TYPE_STRING;
        has_other |= kind != TYPE_STRING && kind != TYPE_NULL;
    }
    if (has_string && has_other)
        return error_set(binding->err, ERR_DATATYPE_MISMATCH__DATA_DIFF_TYPES,
                         "the inputs of %s must have one type, but only some are STRING",
                         binding->name);
    TRY(bind_coalesce(binding));
    return check_orderable(binding->name, binding->call->type, binding->err);
}

#define DEFINE_KEEP_EXTREME(name, T, compare)                                                      \
    static void keep_extreme_##name(const Vector *other, int sign, Vector *best) {                 \
        T *values = best->values;                                                                  \
        for (uint32_t row = 0; row < best->count; row++) {                                         \
            T a = VECTOR_AT(other, T, row), b = values[row];                                       \
            bool wins = (!vector_is_null(other, row)) & (best->nulls[row] | ((compare) == sign));  \
            values[row] = wins ? a : b;                                                            \
            best->nulls[row] &= !wins;                                                             \
        }                                                                                          \
    }
DEFINE_KEEP_EXTREME(i32, int32_t, (a > b) - (a < b))
DEFINE_KEEP_EXTREME(i64, int64_t, (a > b) - (a < b))
DEFINE_KEEP_EXTREME(f64, double, real_compare(a, b))

typedef void (*KeepExtreme)(const Vector *other, int sign, Vector *best);

static Status extreme_numbers(Call *call, KeepExtreme keep, Vector **out) {
    SCOPED(vector_release) Vector *best = NULL;
    TRY(call_new_result(call, &best));
    TRY(vector_add_nulls(best, call->err));
    memset(best->nulls, 1, best->count);
    for (size_t i = 0; i < call->argument_count; i++)
        keep(call->arguments[i], call->variant, best);
    if (!memchr(best->nulls, 1, best->count))
        best->nulls = NULL;
    *out = TAKE(best);
    return STATUS_OK;
}

/* The variant is the sign of the comparison by which a value wins. */
static Status extreme(Call *call, Vector **out) {
    Physical physical = call->expr->type->physical;
    KeepExtreme keep = physical == PHYSICAL_I32   ? keep_extreme_i32
                       : physical == PHYSICAL_I64 ? keep_extreme_i64
                       : physical == PHYSICAL_F64 ? keep_extreme_f64
                                                  : NULL;
    if (keep)
        return extreme_numbers(call, keep, out);
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    TRY(builder_create(call->budget, call->expr->type, &builder, call->err));
    FOR_EACH_ROW (row, call->rows) {
        const Vector *best = call->arguments[0];
        for (size_t i = 1; i < call->argument_count; i++) {
            const Vector *other = call->arguments[i];
            if (!vector_is_null(other, row) &&
                (vector_is_null(best, row) ||
                 (int64_t)vector_compare(other, row, best, row) * call->variant > 0))
                best = other;
        }
        TRY(builder_append(builder, best, (Selection){&row, 1}, call->err));
    }
    return call_finish_rows(call, builder, out);
}

static Status is_nan(Call *call) {
    return give_integer(call, !call->in[0].is_null && isnan(call->in[0].real));
}

static Status bind_nanvl(Binding *binding) {
    if (binding->arguments[1]->kind == EXPR_LITERAL && binding->arguments[1]->literal.is_null)
        TRY(bind_coerce(binding, 1, binding->arguments[0]->type));
    return bind_common(binding);
}

static Status replace_nan(Call *call) {
    call->out = call->in[!call->in[0].is_null && isnan(call->in[0].real)];
    return STATUS_OK;
}

static Status raise_error(Call *call) {
    Slice message = call->in[0].is_null ? SLICE("null") : call->in[0].bytes;
    return error_set(call->err, ERR_USER_RAISED_EXCEPTION, "%.*s",
                     (int)MIN(message.size, (size_t)ERROR_MESSAGE_BYTES), message.data);
}

static Status bind_void(Binding *binding) {
    binding->call->type = type_simple(TYPE_NULL);
    return STATUS_OK;
}

static Status string_literal(Binding *binding, Bytes *text, Expr **out) {
    return expr_literal(binding->context, type_simple(TYPE_STRING), value_bytes(bytes_slice(text)),
                        out, binding->err);
}

static Status bind_assert(Binding *binding) {
    const ExprContext *context = binding->context;
    Expr *condition = binding->arguments[0], *message = binding->arguments[binding->count - 1];
    if (binding->count == 1) {
        SCOPED(bytes_release) Bytes text = {.budget = context->arena->budget};
        const char *name;
        TRY(expr_short_name(context->arena, condition, &name, binding->err));
        TRY(bytes_printf(&text, binding->err, "'%s' is not true!", name));
        TRY(string_literal(binding, &text, &message));
    }
    Expr *null, *raise;
    TRY(expr_literal(context, type_simple(TYPE_NULL), VALUE_NULL, &null, binding->err));
    TRY(expr_call(context, "raise_error", EXPRS(message), &raise, binding->err));
    return expr_case(context, EXPRS(condition, null, raise), &binding->replacement, binding->err);
}

static Status bind_typeof(Binding *binding) {
    SCOPED(bytes_release) Bytes text = {.budget = binding->context->arena->budget};
    TRY(type_print(binding->arguments[0]->type, &text, binding->err));
    return string_literal(binding, &text, &binding->replacement);
}

#define COALESCE(name, signature)                                                                  \
    {                                                                                              \
        name, signature, "The first value that is not NULL",                                       \
            .bind = bind_coalesce, .flags = FUNCTION_SPECIAL, .variant = SPECIAL_COALESCE          \
    }
#define EXTREME(name, sign, description)                                                           \
    {                                                                                              \
        name, "any any any*", description, .vector = extreme, .bind = bind_extreme,                \
                                           .flags = FUNCTION_SEES_NULL, .variant = (sign)          \
    }

const Function CONDITIONAL_FUNCTIONS[] = {
    {"assert_true", "boolean string?", "Raises unless the condition holds", .bind = bind_assert},
    COALESCE("coalesce", "any any*"),
    {"equal_null", "any any", "Equality in which NULL equals NULL", .bind = bind_equal_null},
    EXTREME("greatest", 1, "The largest value that is not NULL"),
    {"if", "any any any", "The second value if the condition holds, else the third",
     .bind = bind_case},
    COALESCE("ifnull", "any any"),
    {"isnan", "float -> boolean", "Whether the value is NaN", is_nan,
     .flags = FUNCTION_SEES_NULL | FUNCTION_NEVER_NULL},
    EXTREME("least", -1, "The smallest value that is not NULL"),
    {"nanvl", "float float", "The first value, or the second if that is NaN", replace_nan,
     .bind = bind_nanvl, .flags = FUNCTION_SEES_NULL},
    {"nullif", "any any -> same", "The first value, or NULL if it equals the second",
     .bind = bind_nullif},
    {"nullifzero", "any", "The value, or NULL if it is zero", .bind = bind_zero},
    COALESCE("nvl", "any any"),
    {"nvl2", "any any any", "The second value if the first is not NULL, else the third",
     .bind = bind_nvl2},
    {"raise_error", "string", "Raises with a message", raise_error, .bind = bind_void,
     .flags = FUNCTION_SEES_NULL | FUNCTION_GIVES_NULL | FUNCTION_CAN_FAIL},
    {"typeof", "any", "The name of the value's type", .bind = bind_typeof},
    {"zeroifnull", "any", "The value, or zero if it is NULL", .bind = bind_zero, .variant = true},
    {0},
};
