/* Finds a function by name, and binds a call of it. */
#include "expr/function.h"

#include <ctype.h>

#include "base/name.h"
#include "expr/accumulator.h"

extern const Function OPERATOR_FUNCTIONS[], CONDITIONAL_FUNCTIONS[], CONVERSION_FUNCTIONS[],
    NESTED_FUNCTIONS[], MATH_FUNCTIONS[], ROUNDING_FUNCTIONS[], STRING_FUNCTIONS[],
    ENCODING_FUNCTIONS[], PATTERN_FUNCTIONS[], DATETIME_FUNCTIONS[], TIME_PART_FUNCTIONS[],
    VARIANT_FUNCTIONS[], SESSION_FUNCTIONS[], ARRAY_FUNCTIONS[], MAP_FUNCTIONS[], TEXT_FUNCTIONS[],
    FORMAT_FUNCTIONS[], URL_FUNCTIONS[], HASH_FUNCTIONS[], DIGEST_FUNCTIONS[], INTEGER_FUNCTIONS[],
    RANDOM_FUNCTIONS[], TIME_FORMAT_FUNCTIONS[], TIME_SPAN_FUNCTIONS[], JSON_FUNCTIONS[],
    CSV_FUNCTIONS[], XML_FUNCTIONS[], AES_FUNCTIONS[], SENTENCE_FUNCTIONS[],
    STRUCT_EDIT_FUNCTIONS[], TIME_WINDOW_FUNCTIONS[], XPATH_FUNCTIONS[];

const Function *const FUNCTION_FAMILIES[] = {
    OPERATOR_FUNCTIONS,    CONDITIONAL_FUNCTIONS,
    CONVERSION_FUNCTIONS,  NESTED_FUNCTIONS,
    MATH_FUNCTIONS,        ROUNDING_FUNCTIONS,
    STRING_FUNCTIONS,      ENCODING_FUNCTIONS,
    PATTERN_FUNCTIONS,     DATETIME_FUNCTIONS,
    TIME_PART_FUNCTIONS,   VARIANT_FUNCTIONS,
    SESSION_FUNCTIONS,     HIGHER_ORDER_FUNCTIONS,
    ARRAY_FUNCTIONS,       MAP_FUNCTIONS,
    TEXT_FUNCTIONS,        FORMAT_FUNCTIONS,
    URL_FUNCTIONS,         HASH_FUNCTIONS,
    DIGEST_FUNCTIONS,      INTEGER_FUNCTIONS,
    RANDOM_FUNCTIONS,      TIME_FORMAT_FUNCTIONS,
    TIME_SPAN_FUNCTIONS,   JSON_FUNCTIONS,
    CSV_FUNCTIONS,         XML_FUNCTIONS,
    AES_FUNCTIONS,         SENTENCE_FUNCTIONS,
    STRUCT_EDIT_FUNCTIONS, TIME_WINDOW_FUNCTIONS,
    XPATH_FUNCTIONS,       NULL,
};

const Function *function_find(const char *name) {
    int initial = tolower((unsigned char)name[0]);
    for (const Function *const *family = FUNCTION_FAMILIES; *family; family++)
        for (const Function *function = *family; function->name; function++)
            if (function->name[0] == initial && strcasecmp(function->name, name) == 0)
                return function;
    return NULL;
}

Status function_call(const ExprContext *context, const Function *function, Exprs arguments,
                     Expr **out, Error *err) {
    Expr *call;
    TRY(expr_new(context, EXPR_CALL, NULL, arguments, &call, err));
    call->function = function;
    call->nullable |= (function->flags & (FUNCTION_GIVES_NULL | FUNCTION_TRY)) != 0;
    call->nullable |= context->legacy && function->flags & FUNCTION_CAN_FAIL;
    call->nullable &= !(function->flags & FUNCTION_NEVER_NULL);
    call->can_fail = function->flags & FUNCTION_CAN_FAIL;
    call->deterministic = !(function->flags & FUNCTION_VOLATILE);
    TRY(signature_apply(context, function->name, function->signature, call->arguments, &call->type,
                        err));
    Binding binding = {.context = context,
                       .err = err,
                       .name = function->name,
                       .variant = function->variant,
                       .arguments = call->arguments.items,
                       .count = arguments.count,
                       .call = call};
    if (function->bind)
        TRY(function->bind(&binding));
    if (!binding.replacement) {
        *out = call;
        return expr_seal(context, out, err);
    }
    *out = binding.replacement;
    return expr_print_as(context, call, out, err);
}

Status expr_call(const ExprContext *context, const char *name, Exprs arguments, Expr **out,
                 Error *err) {
    const Function *function = function_find(name);
    return function
               ? function_call(context, function, arguments, out, err)
               : error_set(err, ERR_UNRESOLVED_ROUTINE, "cannot resolve the function `%s`", name);
}

Status bind_literal(Binding *binding, size_t index, Value *out) {
    const Expr *argument = binding->arguments[index];
    if (argument->kind != EXPR_LITERAL)
        return error_set(binding->err, ERR_DATATYPE_MISMATCH__NON_FOLDABLE_INPUT,
                         "argument %zu of %s must be a constant, but is %s", index + 1,
                         binding->name, expr_text(binding->context->arena->budget, argument).text);
    *out = argument->literal;
    return STATUS_OK;
}
