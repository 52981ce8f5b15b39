/* Values on their way into a table's column, as Delta Spark takes them: any cast that ANSI mode
 * allows, then the column's own rules. */
#include <stdlib.h>

#include "base/name.h"
#include "expr/function.h"
#include "expr/utf8.h"

static Status check_not_null(Call *call, Vector **out) {
    FOR_EACH_ROW (row, call->arguments[0]->nulls ? call->rows : selection_all(0))
        if (vector_is_null(call->arguments[0], row))
            return error_set(call->err, ERR_DELTA_NOT_NULL_CONSTRAINT_VIOLATED,
                             "NOT NULL constraint violated for column: %s", call->expr->name);
    *out = vector_retain(call->arguments[0]);
    return STATUS_OK;
}

/* CHAR is padded to its length. */
static Status check_length(Call *call) {
    Slice text = call->in[0].bytes;
    size_t limit = (size_t)call->in[1].integer, length = utf8_length(text);
    bool is_char = call->in[2].integer;
    if (length > limit)
        return error_set(call->err, ERR_DELTA_EXCEED_CHAR_VARCHAR_LIMIT,
                         "the value %s exceeds the length of the column %s, which is %s(%zu)",
                         call_argument_text(call, 0).text, call->expr->name,
                         is_char ? "CHAR" : "VARCHAR", limit);
    if (!is_char)
        return give_bytes(call, text);
    TRY(call_check_size(call, text.size + limit - length));
    TRY(bytes_append_slice(&call->text, text, call->err));
    TRY(bytes_printf(&call->text, call->err, "%*s", (int)(limit - length), ""));
    return give_text(call);
}

static const Function CHECK_NOT_NULL = {"assert_not_null", .vector = check_not_null,
                                        .flags = FUNCTION_SEES_NULL};
static const Function CHECK_LENGTH = {"check_length", .row = check_length};

typedef struct Assignment {
    const ExprContext *context;
    FieldMatch match;
    Error *err;
} Assignment;

static Status add_check(const Assignment *assignment, const Function *check, const char *path,
                        Exprs arguments, Expr **out) {
    Expr *call;
    TRY(expr_new(assignment->context, EXPR_CALL, arguments.items[0]->type, arguments, &call,
                 assignment->err));
    call->function = check;
    call->name = path;
    call->can_fail = true;
    call->nullable &= check != &CHECK_NOT_NULL;
    *out = call;
    return expr_seal(assignment->context, out, assignment->err);
}

/* The type as it was declared, such as `array<char(3)>`; NULL unless it has a CHAR or VARCHAR. */
static const char *declared_type(const Field *field) {
    static const char KEY[] = "\"__CHAR_VARCHAR_TYPE_STRING\"";
    const char *key = field->metadata ? strstr(field->metadata, KEY) : NULL;
    const char *quote = key ? strchr(key + strlen(KEY), '"') : NULL;
    return quote ? quote + 1 : NULL;
}

/* The part of a declared array, map or struct type that stands for one of its children. */
static const char *declared_child(const char *declared, const Type *type, size_t index) {
    const char *at = declared ? strchr(declared, '<') : NULL;
    if (!at)
        return NULL;
    at++;
    bool quoted = false, named = type->kind == TYPE_STRUCT;
    for (int depth = 0; *at && (index || named); at++) {
        quoted ^= *at == '`';
        if (quoted)
            continue;
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (depth == 0 && index)
            index -= *at == ',';
        else if (depth == 0 && *at == ':')
            named = false;
    }
    return at + strspn(at, " ");
}

/* The n of `name(n)`, or -1 for any other type. */
static int32_t declared_length(const char *declared, const char *name) {
    size_t size = strlen(name);
    if (!declared || strncasecmp(declared, name, size) != 0 || declared[size] != '(')
        return -1;
    long length = strtol(declared + size + 1, NULL, 10);
    return (int32_t)MIN(length, INT32_MAX);
}

int32_t field_char_length(const Field *field) {
    int32_t length = declared_length(declared_type(field), "char");
    return MAX(length, 0);
}

static Status apply_length(const Assignment *assignment, const char *declared, const char *path,
                           Expr **value) {
    bool is_char = declared_length(declared, "char") >= 0;
    int32_t length = declared_length(declared, is_char ? "char" : "varchar");
    if (length < 0)
        return STATUS_OK;
    Expr *limit, *padded;
    TRY(expr_literal(assignment->context, type_simple(TYPE_INT), value_integer(length), &limit,
                     assignment->err));
    TRY(expr_literal(assignment->context, type_simple(TYPE_BOOLEAN), value_integer(is_char),
                     &padded, assignment->err));
    return add_check(assignment, &CHECK_LENGTH, path, EXPRS(*value, limit, padded), value);
}

static Status fail_fields(const Assignment *assignment, const Type *from, const Type *to,
                          const char *path) {
    ErrorClass error_class = ERR_DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION;
    if (assignment->match == FIELDS_BY_POSITION)
        error_class = from->field_count < to->field_count ? ERR_DELTA_INSERT_COLUMN_ARITY_MISMATCH
                                                          : ERR_DELTA_METADATA_MISMATCH;
    return error_set(assignment->err, error_class,
                     "schema mismatch: cannot write %s to the column %s, which is %s; all nested "
                     "fields must match",
                     type_name(from).text, path, type_name(to).text);
}

static Status assign(const Assignment *assignment, const Field *target, const char *declared,
                     const char *path, Expr **value);

static Status assign_members(const Assignment *assignment, const Type *to, const char *declared,
                             const char *path, Expr **value) {
    const ExprContext *context = assignment->context;
    Error *err = assignment->err;
    const Type *from = (*value)->type;
    if (from->field_count != to->field_count && assignment->match != FIELDS_BY_NAME_OR_NULL)
        return fail_fields(assignment, from, to, path);
    Expr *cast;
    TRY(expr_new(context, EXPR_CAST, to, EXPRS(*value), &cast, err));
    cast->cast_mode = CAST_ASSIGN;
    TRY(ARENA_ARRAY(context->arena, cast->members, to->field_count, err));
    bool changes = false;
    size_t matched = 0;
    for (size_t i = 0; i < to->field_count; i++) {
        const Field *field = &to->fields[i];
        size_t source = i;
        bool found = assignment->match == FIELDS_BY_POSITION ||
                     (i < from->field_count && name_equals(from->fields[i].name, field->name)) ||
                     type_find_field(from, field->name, &source);
        matched += found;
        const char *inner;
        TRY(arena_printf(context->arena, &inner, err, "%s.%s", path, field->name));
        TRY(found ? expr_member(context, from, source, &cast->members[i], err)
                  : expr_literal(context, field->type, VALUE_NULL, &cast->members[i], err));
        TRY(assign(assignment, field, declared_child(declared, to, i), inner, &cast->members[i]));
        changes |= source != i || cast->members[i]->kind != EXPR_COLUMN;
    }
    if (matched != from->field_count)
        return fail_fields(assignment, from, to, path);
    if (!changes && from == to)
        return STATUS_OK;
    *value = cast;
    return expr_seal(context, value, err);
}

static Status assign_scalar(const Assignment *assignment, const Type *to, const char *path,
                            Expr **value) {
    if (!type_is_nested(to) && type_equals((*value)->type, to))
        return STATUS_OK;
    const Type *from = (*value)->type;
    if (to->kind == TYPE_NULL)
        return error_set(assignment->err, ERR_DELTA_METADATA_MISMATCH,
                         "schema mismatch: cannot write %s to the column %s, which is VOID",
                         type_name(from).text, path);
    AssignPolicy policy = assignment->context->assign_policy;
    if (policy == ASSIGN_STRICT && !cast_is_upward(from, to))
        return error_set(
            assignment->err, ERR_CANNOT_UP_CAST_DATATYPE,
            "the STRICT store assignment policy does not let %s into the column %s, which is %s",
            type_name(from).text, path, type_name(to).text);
    CastMode mode = type_is_numeric(from) ? CAST_ASSIGN : CAST_ANSI;
    if (policy == ASSIGN_LEGACY)
        mode = CAST_LEGACY;
    if (expr_cast(assignment->context, *value, to, mode, value, assignment->err) != STATUS_OK)
        return error_prefix(assignment->err, "column %s", path);
    if ((*value)->kind == EXPR_CAST)
        (*value)->name = path;
    return STATUS_OK;
}

/* Delta takes the NOT NULL field of a NULL struct for NULL too. Gives the path to the first. */
static Status find_required(const Assignment *assignment, const Field *field, const char *path,
                            const char **out) {
    *out = field->nullable ? NULL : path;
    const Type *type = field->type;
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count && !*out; i++) {
        TRY(find_required(assignment, &type->fields[i], type->fields[i].name, out));
        if (*out)
            TRY(arena_printf(assignment->context->arena, out, assignment->err, "%s.%s", path,
                             *out));
    }
    return STATUS_OK;
}

static Status assign(const Assignment *assignment, const Field *target, const char *declared,
                     const char *path, Expr **value) {
    const Type *to = target->type;
    if (!declared)
        declared = declared_type(target);
    if (type_is_nested(to) && (*value)->type->kind == to->kind)
        TRY(assign_members(assignment, to, declared, path, value));
    else
        TRY(assign_scalar(assignment, to, path, value));
    if (to->kind == TYPE_STRING)
        TRY(apply_length(assignment, declared, path, value));
    if (!target->nullable && (*value)->nullable)
        TRY(add_check(assignment, &CHECK_NOT_NULL, path, EXPRS(*value), value));
    return STATUS_OK;
}

Status expr_assign(const ExprContext *context, Expr *value, const Field *target, FieldMatch match,
                   Expr **out, Error *err) {
    Assignment assignment = {context, match, err};
    TRY(assign(&assignment, target, NULL, target->name, &value));
    const char *required;
    TRY(find_required(&assignment, target, target->name, &required));
    if (required && value->nullable)
        TRY(add_check(&assignment, &CHECK_NOT_NULL, required, EXPRS(value), &value));
    *out = value;
    return STATUS_OK;
}
