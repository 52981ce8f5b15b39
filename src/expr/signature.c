/* Applies a function's signature, such as "string int int? -> string", to its arguments. */
#include "expr/function.h"

#define KIND(kind) (1U << (kind))
#define INTEGERS (KIND(TYPE_BYTE) | KIND(TYPE_SHORT) | KIND(TYPE_INT) | KIND(TYPE_LONG))
#define NUMBERS (INTEGERS | KIND(TYPE_FLOAT) | KIND(TYPE_DOUBLE) | KIND(TYPE_DECIMAL))
#define INTERVALS (KIND(TYPE_YEAR_MONTH) | KIND(TYPE_DAY_TIME))

typedef struct Parameter {
    const char *word;
    const char *wanted;
    TypeKind target; /* what other arguments are cast to, if they may be; TYPE_NULL if none may */
    unsigned kept;   /* the kinds, besides the target, that pass as they are */
} Parameter;

static const Parameter PARAMETERS[] = {
    {"any", "a value", TYPE_NULL, ~0U},
    {"boolean", "a BOOLEAN", TYPE_BOOLEAN, 0},
    {"byte", "a TINYINT", TYPE_BYTE, 0},
    {"int", "an INT", TYPE_INT, 0},
    {"long", "a BIGINT", TYPE_LONG, 0},
    {"double", "a DOUBLE", TYPE_DOUBLE, 0},
    {"string", "a STRING", TYPE_STRING, 0},
    {"binary", "a BINARY", TYPE_BINARY, 0},
    {"date", "a DATE", TYPE_DATE, 0},
    {"timestamp", "a TIMESTAMP", TYPE_TIMESTAMP, 0},
    {"wall", "a TIMESTAMP_NTZ", TYPE_TIMESTAMP_NTZ, 0},
    {"time", "a TIMESTAMP or TIMESTAMP_NTZ", TYPE_TIMESTAMP, KIND(TYPE_TIMESTAMP_NTZ)},
    {"bytes", "a STRING or BINARY", TYPE_STRING, KIND(TYPE_BINARY)},
    {"float", "a FLOAT or DOUBLE", TYPE_DOUBLE, KIND(TYPE_FLOAT)},
    {"number", "a number", TYPE_DOUBLE, NUMBERS},
    {"amount", "a number or an interval", TYPE_DOUBLE, NUMBERS | INTERVALS},
    {"word", "an INT or BIGINT", TYPE_INT, KIND(TYPE_LONG)},
    {"integer", "an integer", TYPE_NULL, INTEGERS},
    {"array", "an ARRAY", TYPE_NULL, KIND(TYPE_ARRAY)},
    {"map", "a MAP", TYPE_NULL, KIND(TYPE_MAP)},
    {"variant", "a VARIANT", TYPE_VARIANT, 0},
    {"lambda", "a function", TYPE_NULL, ~0U},
};

typedef struct Word {
    const Parameter *parameter; /* NULL at the end, at the arrow and for "same" */
    bool optional, repeats;
} Word;

static Word next_word(const char **text) {
    const char *start = *text + strspn(*text, " ");
    Slice spelling = {start, strcspn(start, " ?*")};
    char mark = start[spelling.size];
    Word word = {.optional = mark == '?' || mark == '*', .repeats = mark == '*'};
    *text = start + spelling.size + word.optional;
    for (size_t i = 0; i < COUNT_OF(PARAMETERS) && !word.parameter; i++)
        if (slice_equals(spelling, slice_of(PARAMETERS[i].word)))
            word.parameter = &PARAMETERS[i];
    return word;
}

static Status check_count(const char *name, const char *signature, size_t count, Error *err) {
    size_t least = 0, most = 0;
    for (Word word; (word = next_word(&signature)).parameter;) {
        least += !word.optional;
        most = word.repeats ? SIZE_MAX : most + 1;
    }
    if (count >= least && count <= most)
        return STATUS_OK;
    const char *bound = count < least ? "at least " : "at most ";
    size_t wanted = count < least ? least : most;
    return error_set(err, ERR_WRONG_NUM_ARGS__WITHOUT_SUGGESTION,
                     "`%s` requires %s%zu argument%s, but got %zu", name,
                     least == most ? "" : bound, wanted, wanted == 1 ? "" : "s", count);
}

static Status apply(const ExprContext *context, const char *name, const Parameter *parameter,
                    Expr **argument, Error *err) {
    const Type *type = (*argument)->type;
    const Type *target = type_simple(parameter->target);
    if (parameter->kept & KIND(type->kind))
        return STATUS_OK;
    if (type->kind == TYPE_NULL && parameter->kept == INTEGERS)
        return coerce(context, argument, type_simple(TYPE_INT), err);
    if (type->kind == TYPE_NULL && parameter->kept == KIND(TYPE_ARRAY)) {
        TRY(type_array(context->arena, type, true, &type, err));
        return coerce(context, argument, type, err);
    }
    bool parses = type->kind == TYPE_STRING && target->kind != TYPE_VARIANT &&
                  !(context->legacy && target->kind == TYPE_BOOLEAN);
    if (target->kind != TYPE_NULL && (parses || type_is_assignable(type, target)))
        return coerce(context, argument, target, err);
    return fail_argument(context, name, *argument, parameter->wanted, err);
}

Status signature_apply(const ExprContext *context, const char *name, const char *signature,
                       Exprs arguments, const Type **result, Error *err) {
    TRY(check_count(name, signature, arguments.count, err));
    const char *arrow = strstr(signature, "->");
    Word word = {0};
    FOR_EACH (argument, arguments) {
        if (!word.repeats)
            word = next_word(&signature);
        TRY(apply(context, name, word.parameter, argument, err));
    }
    *result = NULL;
    if (arrow) {
        arrow += strlen("->");
        const Parameter *named = next_word(&arrow).parameter;
        *result = named ? type_simple(named->target) : arguments.items[0]->type;
    }
    return STATUS_OK;
}
