/* Reads structs, arrays and maps, and holds the table of their functions. */
#include "expr/functions/nested.h"

#include "base/name.h"
#include "column/compare.h"
#include "expr/select.h"

enum { ACCESS_FROM_ZERO, ACCESS_FROM_ONE, ACCESS_OR_NULL = 2 };

static uint32_t find_element(const Vector *elements, ListEntry entry, const Vector *sought,
                             uint32_t row) {
    for (uint32_t i = entry.offset; i < entry.offset + entry.length; i++)
        if (vector_compare(elements, i, sought, row) == 0)
            return i;
    return ROW_NONE;
}

static Status find_index(Call *call, ListEntry entry, int64_t index, uint32_t *out) {
    bool from_one = call->variant & ACCESS_FROM_ONE;
    if (from_one && index == 0)
        return error_set(call->err, ERR_INVALID_INDEX_OF_ZERO,
                         "the index 0 is invalid: the first element has the index 1");
    int64_t position = !from_one ? index : index > 0 ? index - 1 : entry.length + index;
    if (position >= 0 && position < entry.length)
        *out = entry.offset + (uint32_t)position;
    else if (!(call->variant & ACCESS_OR_NULL) && !call->expr->legacy)
        return error_set(call->err,
                         from_one ? ERR_INVALID_ARRAY_INDEX_IN_ELEMENT_AT : ERR_INVALID_ARRAY_INDEX,
                         "the index %lld is out of bounds: the array has %u elements; %s gives "
                         "NULL instead",
                         (long long)index, entry.length, from_one ? "try_element_at" : "get");
    return STATUS_OK;
}

static Status access_element(Call *call, Vector **out) {
    const Vector *lists = call->arguments[0], *index = call->arguments[1];
    bool is_map = lists->type->kind == TYPE_MAP;
    SCOPED(memory_free) uint32_t *picks = NULL;
    TRY(call_new_picks(call, &picks));
    FOR_EACH_ROW (row, call->rows) {
        ListEntry entry = VECTOR_AT(lists, ListEntry, row);
        if (is_map)
            picks[row] = find_element(lists->children[0], entry, index, row);
        else
            TRY(find_index(call, entry, VECTOR_AT(index, int32_t, row), &picks[row]));
    }
    return vector_gather(call->budget, lists->children[is_map], (Selection){picks, call->row_count},
                         out, call->err);
}

Status bind_element(Binding *binding, size_t index) {
    const ExprContext *context = binding->context;
    const Type *list = binding->arguments[0]->type, *common;
    const Type *element = list->fields[0].type, *sought = binding->arguments[index]->type;
    TRY(common_element_type(context, element, sought, &common, binding->err));
    if (!common || (common != element && element->kind == TYPE_STRING) ||
        (common != sought && sought->kind == TYPE_STRING && list->kind == TYPE_ARRAY))
        return error_set(binding->err,
                         list->kind == TYPE_MAP ? ERR_DATATYPE_MISMATCH__MAP_FUNCTION_DIFF_TYPES
                                                : ERR_DATATYPE_MISMATCH__ARRAY_FUNCTION_DIFF_TYPES,
                         "%s cannot look for a value of the type %s in %s", binding->name,
                         type_name(sought).text, type_name(list).text);
    TRY(bind_coerce(binding, index, common));
    if (type_equals(common, element))
        return STATUS_OK;
    const Field *last = &list->fields[list->field_count - 1];
    TRY(list->kind == TYPE_MAP
            ? type_map(context->arena, common, last->type, last->nullable, &list, binding->err)
            : type_array(context->arena, common, last->nullable, &list, binding->err));
    return bind_coerce(binding, 0, list);
}

static Status bind_search(Binding *binding) {
    TRY(bind_element(binding, 1));
    return check_orderable(binding->name, binding->arguments[1]->type, binding->err);
}

static Status bind_access(Binding *binding) {
    const Type *list = binding->arguments[0]->type, *index = binding->arguments[1]->type;
    if (list->physical != PHYSICAL_LIST)
        return bind_fail(binding, 0, "an ARRAY or a MAP");
    binding->call->type = list->fields[list->field_count - 1].type;
    if (list->kind == TYPE_MAP) {
        if (list->fields[0].type->kind == TYPE_STRING && !type_is_nested(index))
            TRY(bind_coerce(binding, 1, list->fields[0].type));
        return bind_search(binding);
    }
    if (!type_is_integer(index) && index->kind != TYPE_NULL && index->kind != TYPE_STRING)
        return bind_fail(binding, 1, "an integer");
    binding->call->can_fail = true;
    return bind_coerce(binding, 1, type_simple(TYPE_INT));
}

#define ACCESS(name, signature, mode, description)                                                 \
    {                                                                                              \
        name, signature, description, .vector = access_element, .bind = bind_access,               \
                                      .flags = FUNCTION_GIVES_NULL, .variant = (mode)              \
    }
static const Function SUBSCRIPT = ACCESS("[]", "any any", ACCESS_FROM_ZERO, NULL);
static const Function FIELD_OF_EACH = {.name = "."};

static Status find_field(const Type *type, const char *name, size_t *index, Error *err) {
    if (!type_find_field(type, name, index))
        return error_set(err, ERR_FIELD_NOT_FOUND, "there is no field `%s` in %s", name,
                         type_name(type).text);
    /* An index of names is kept only if they all differ. */
    for (size_t i = 0; !type->field_names && i < type->field_count; i++)
        if (i != *index && name_equals(type->fields[i].name, name))
            return error_set(err, ERR_AMBIGUOUS_REFERENCE_TO_FIELDS,
                             "more than one field of %s is named `%s`", type_name(type).text, name);
    return STATUS_OK;
}

static Status field_of_each(const ExprContext *context, Expr *array, const char *name, Expr **out,
                            Error *err) {
    Expr *call, *element;
    TRY(expr_new(context, EXPR_CALL, NULL, EXPRS(array), &call, err));
    TRY(ARENA_NEW(context->arena, call->members, err));
    TRY(expr_member(context, array->type, 0, &element, err));
    TRY(expr_field(context, element, name, call->members, err));
    const Expr *field = call->members[0];
    TRY(type_array(context->arena, field->type, field->nullable, &call->type, err));
    call->function = &FIELD_OF_EACH;
    call->name = field->name;
    *out = call;
    return expr_seal(context, out, err);
}

static Status fail_base(const ExprContext *context, const Expr *base, Error *err) {
    return error_set(err, ERR_INVALID_EXTRACT_BASE_FIELD_TYPE,
                     "cannot extract a value from %s: it is %s, not a STRUCT, ARRAY or MAP",
                     expr_text(context->arena->budget, base).text, type_name(base->type).text);
}

Status expr_field_at(const ExprContext *context, Expr *base, size_t index, Expr **out, Error *err) {
    const Field *field = &base->type->fields[index];
    TRY(expr_new(context, EXPR_FIELD, field->type, EXPRS(base), out, err));
    (*out)->field = index;
    (*out)->name = field->name;
    (*out)->nullable |= field->nullable;
    return expr_seal(context, out, err);
}

Status expr_field(const ExprContext *context, Expr *base, const char *name, Expr **out,
                  Error *err) {
    const Type *type = base->type;
    if (type->kind == TYPE_ARRAY && type->fields[0].type->kind == TYPE_STRUCT)
        return field_of_each(context, base, name, out, err);
    if (type->physical == PHYSICAL_LIST) {
        Expr *key;
        TRY(expr_literal(context, type_simple(TYPE_STRING), value_bytes(slice_of(name)), &key,
                         err));
        return type->kind == TYPE_MAP
                   ? function_call(context, &SUBSCRIPT, EXPRS(base, key), out, err)
                   : fail_argument(context, "an index", key, "an integer", err);
    }
    if (type->kind != TYPE_STRUCT)
        return fail_base(context, base, err);
    size_t index;
    TRY(find_field(type, name, &index, err));
    return expr_field_at(context, base, index, out, err);
}

Status expr_subscript(const ExprContext *context, Expr *base, Expr *index, Expr **out, Error *err) {
    const Type *type = base->type;
    bool is_name =
        index->kind == EXPR_LITERAL && index->type->kind == TYPE_STRING && !index->literal.is_null;
    if (is_name && type->kind != TYPE_MAP) {
        const char *name;
        TRY(arena_text(context->arena, index->literal.bytes, &name, err));
        return expr_field(context, base, name, out, err);
    }
    if (type->kind == TYPE_STRUCT)
        return error_set(err, ERR_INVALID_EXTRACT_FIELD_TYPE,
                         "the name of a field must be a constant string, but is %s",
                         expr_text(context->arena->budget, index).text);
    return type_is_nested(type) ? function_call(context, &SUBSCRIPT, EXPRS(base, index), out, err)
                                : fail_base(context, base, err);
}

static ListEntry first_entry(const Call *call) {
    return VECTOR_AT(call->arguments[0], ListEntry, call->row);
}

static Status size(Call *call) {
    return give_integer(call, call->in[0].is_null ? -1 : (int64_t)first_entry(call).length);
}

static Status bind_size(Binding *binding) {
    static const Function LEGACY_SIZE = {"size", "any -> int", .row = size,
                                         .flags = FUNCTION_SEES_NULL | FUNCTION_NEVER_NULL};
    const Type *type = binding->arguments[0]->type;
    if (type->physical != PHYSICAL_LIST && type->kind != TYPE_NULL)
        return bind_fail(binding, 0, "an ARRAY or a MAP");
    return binding->context->legacy ? bind_as(binding, &LEGACY_SIZE, binding->call->arguments)
                                    : STATUS_OK;
}

/* Not found among NULLs, it may be there. */
static Status contains(Call *call) {
    const Vector *elements = call->arguments[0]->children[0];
    ListEntry entry = first_entry(call);
    if (find_element(elements, entry, call->arguments[1], call->row) != ROW_NONE)
        return give_integer(call, true);
    for (uint32_t i = 0; i < entry.length; i++)
        call->out.is_null |= vector_is_null(elements, entry.offset + i);
    return STATUS_OK;
}

static Status position(Call *call) {
    ListEntry entry = first_entry(call);
    uint32_t found =
        find_element(call->arguments[0]->children[0], entry, call->arguments[1], call->row);
    return give_integer(call, found == ROW_NONE ? 0 : found - entry.offset + 1);
}

static Status bind_map_part(Binding *binding) {
    const Field *part = &binding->arguments[0]->type->fields[binding->variant];
    return type_array(binding->context->arena, part->type, true, &binding->call->type,
                      binding->err);
}

static Status map_part(Call *call, Vector **out) {
    TRY(call_new_result(call, out));
    values_copy(call->arguments[0], call->rows, *out);
    (*out)->children[0] = vector_retain(call->arguments[0]->children[call->variant]);
    return STATUS_OK;
}

/* The variant is whether to turn each array round. */
static Status join_arrays(Call *call, Vector **out) {
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    SCOPED(row_buffer_release) RowBuffer room = {0};
    TRY(builder_create(call->budget, call->expr->type, &builder, call->err));
    FOR_EACH_ROW (row, call->rows) {
        for (size_t i = 0; i < call->argument_count; i++) {
            const Vector *lists = call->arguments[i];
            Selection elements;
            TRY(select_elements(call->budget, lists, row, &room, &elements, call->err));
            for (uint32_t j = 0; call->variant && j < elements.count; j++)
                room.rows[j] += elements.count - 1 - 2 * j;
            TRY(builder_append(builder_child(builder, 0), lists->children[0], elements, call->err));
        }
        TRY(builder_close_row(builder, call->err));
    }
    return call_finish_rows(call, builder, out);
}

const Function CONCAT_ARRAYS_FUNCTION = {"concat", "any*", .vector = join_arrays,
                                         .bind = bind_common};
const Function REVERSE_ARRAY_FUNCTION = {"reverse", "array -> same", .vector = join_arrays,
                                         .variant = true};

const Function NESTED_FUNCTIONS[] = {
    {"array", "any*", "An array of the values", .vector = make_array, .bind = bind_array,
     .flags = FUNCTION_SEES_NULL | FUNCTION_NEVER_NULL},
    {"array_contains", "array any -> boolean", "Whether the array holds the value", contains,
     .bind = bind_search, .flags = FUNCTION_GIVES_NULL},
    {"array_position", "array any -> long", "Where the value first stands, from 1; else 0",
     position, .bind = bind_search},
    {"array_size", "array -> int", "The number of elements", .row = size},
    {"cardinality", "any -> int", "The number of elements or entries", size, .bind = bind_size},
    ACCESS("element_at", "any any", ACCESS_FROM_ONE,
           "An array's element, from 1, or a map's value"),
    ACCESS("get", "array int", ACCESS_OR_NULL, "An array's element, from 0, or NULL"),
    {"map", "any*", "A map of keys and values, in turn", .bind = bind_map},
    {"map_contains_key", "map any -> boolean", "Whether the map has the key", contains,
     .bind = bind_search},
    {"map_from_arrays", "array array", "A map of keys and values", .vector = make_map,
     .bind = bind_map_from_arrays, .flags = FUNCTION_CAN_FAIL},
    {"map_keys", "map", "The keys, as an array", .vector = map_part, .bind = bind_map_part},
    {"map_values", "map", "The values, as an array", .vector = map_part, .bind = bind_map_part,
     .variant = 1},
    {"named_struct", "any*", "A struct of names and values, in turn", .bind = bind_named_struct},
    {"size", "any -> int", "The number of elements or entries", size, .bind = bind_size},
    {"struct", "any*", "A struct whose fields are named after the values", .bind = bind_struct},
    ACCESS("try_element_at", "any any", ACCESS_FROM_ONE | ACCESS_OR_NULL,
           "As element_at, but NULL outside the array"),
    {0},
};
