/* The table of higher-order functions, and the types of their lambdas and results. */
#include "expr/higher_order.h"

static const Function *find_higher_order(const char *name) {
    for (const Function *function = HIGHER_ORDER_FUNCTIONS; function->name; function++)
        if (strcasecmp(function->name, name) == 0)
            return function;
    return NULL;
}

bool function_takes_lambda(const char *name, size_t position) {
    const Function *function = find_higher_order(name);
    if (!function)
        return false;
    if (function->variant == HIGHER_REDUCE)
        return position == 2 || position == 3;
    return position == (function->variant == HIGHER_ZIP ? 2 : 1);
}

static Field nullable(const Type *type) {
    return (Field){.type = type, .nullable = true};
}

/* A NULL is an array of NULLs. */
static Status check_collection(const ExprContext *context, const Function *function,
                               Expr **argument, Error *err) {
    bool wants_map = function->signature[0] == 'm';
    const Type *type = (*argument)->type;
    if (type->kind == (wants_map ? TYPE_MAP : TYPE_ARRAY))
        return STATUS_OK;
    if (type->kind != TYPE_NULL || wants_map)
        return fail_argument(context, function->name, *argument, wants_map ? "a MAP" : "an ARRAY",
                             err);
    TRY(type_array(context->arena, type, true, &type, err));
    return coerce(context, argument, type, err);
}

static Status unify_keys(const ExprContext *context, Expr **maps, Error *err) {
    const Type *left = maps[0]->type->fields[0].type, *right = maps[1]->type->fields[0].type, *key;
    TRY(expr_common_type(context, left, right, &key, err));
    if (!key || !cast_is_upward(left, key) || !cast_is_upward(right, key))
        return error_set(err, ERR_DATATYPE_MISMATCH__MAP_ZIP_WITH_DIFF_TYPES,
                         "map_zip_with needs keys of one type, but they are %s and %s",
                         type_name(left).text, type_name(right).text);
    for (size_t i = 0; i < 2; i++) {
        const Field *value = &maps[i]->type->fields[1];
        const Type *type;
        TRY(type_map(context->arena, key, value->type, value->nullable, &type, err));
        TRY(coerce(context, &maps[i], type, err));
    }
    return STATUS_OK;
}

static Status zip_parameters(const ExprContext *context, const Function *function, Expr **lists,
                             Parameters *out, Error *err) {
    TRY(check_collection(context, function, &lists[1], err));
    size_t last = lists[0]->type->field_count - 1;
    if (last)
        TRY(unify_keys(context, lists, err));
    *out = (Parameters){{lists[0]->type->fields[0]}, last + 2, last + 2};
    for (size_t i = 0; i < 2; i++)
        out->fields[last + i] = nullable(lists[i]->type->fields[last].type);
    return STATUS_OK;
}

Status lambda_parameters(const ExprContext *context, const char *name, Exprs earlier,
                         Parameters *out, Error *err) {
    const Function *function = find_higher_order(name);
    TRY(check_collection(context, function, &earlier.items[0], err));
    const Type *list = earlier.items[0]->type, *state;
    Field element = list->fields[0];
    switch (function->variant) {
    case HIGHER_ZIP:
        return zip_parameters(context, function, earlier.items, out, err);
    case HIGHER_REDUCE:
        TRY(type_as_nullable(context->arena, earlier.items[1]->type, &state, err));
        size_t count = earlier.count == 2 ? 2 : 1;
        *out = (Parameters){{nullable(state), element}, count, count};
        return coerce(context, &earlier.items[1], state, err);
    case HIGHER_SORT:
        *out = (Parameters){{element, element}, 2, 2};
        return STATUS_OK;
    case HIGHER_EXISTS:
    case HIGHER_FORALL:
        *out = (Parameters){{element}, 1, 1};
        return STATUS_OK;
    default:
        *out = list->kind == TYPE_MAP
                   ? (Parameters){{element, list->fields[1]}, 2, 2}
                   : (Parameters){{element, {.type = type_simple(TYPE_INT)}}, 1, 2};
        return STATUS_OK;
    }
}

static Status coerce_lambda(Binding *binding, size_t index, const Type *type) {
    Expr *lambda = binding->arguments[index], *body = lambda->arguments.items[0];
    TRY(coerce(binding->context, &body, type, binding->err));
    return expr_lambda(binding->context, lambda->variable, lambda->parameter_count, body,
                       &binding->arguments[index], binding->err);
}

static Status bind_predicate_lambda(Binding *binding) {
    TypeKind kind = binding->arguments[1]->type->kind;
    if (kind != TYPE_BOOLEAN && kind != TYPE_NULL)
        return bind_fail(binding, 1, "a function that gives a BOOLEAN");
    return coerce_lambda(binding, 1, type_simple(TYPE_BOOLEAN));
}

/* The lambda gives the elements, keys or values of the result. */
static Status bind_transform(Binding *binding) {
    Arena *arena = binding->context->arena;
    const Type *list = binding->arguments[0]->type, **result = &binding->call->type;
    const Expr *lambda = binding->arguments[binding->count - 1];
    if (list->kind == TYPE_ARRAY)
        return type_array(arena, lambda->type, lambda->nullable, result, binding->err);
    if (binding->variant != HIGHER_TRANSFORM_KEYS)
        return type_map(arena, list->fields[0].type, lambda->type, lambda->nullable, result,
                        binding->err);
    if (!type_is_orderable(lambda->type))
        return error_set(binding->err, ERR_DATATYPE_MISMATCH__INVALID_MAP_KEY_TYPE,
                         "the key of a map cannot be or hold a map, but is %s",
                         type_name(lambda->type).text);
    return type_map(arena, lambda->type, list->fields[1].type, list->fields[1].nullable, result,
                    binding->err);
}

static bool have_one_shape(const Type *a, const Type *b) {
    if (!type_is_nested(a))
        return type_equals(a, b);
    bool same = a->kind == b->kind && a->field_count == b->field_count;
    for (size_t i = 0; same && i < a->field_count; i++)
        same = have_one_shape(a->fields[i].type, b->fields[i].type);
    return same;
}

static Status bind_reduce(Binding *binding) {
    const Type *state = binding->arguments[1]->type;
    if (!have_one_shape(state, binding->arguments[2]->type))
        return error_set(binding->err, ERR_DATATYPE_MISMATCH__UNEXPECTED_INPUT_TYPE,
                         "%s starts with a value of the type %s, but its function gives %s",
                         binding->name, type_name(state).text,
                         type_name(binding->arguments[2]->type).text);
    TRY(coerce_lambda(binding, 2, state));
    binding->call->type = binding->arguments[binding->count - 1]->type;
    return STATUS_OK;
}

static Status bind_sort(Binding *binding) {
    if (binding->count == 1)
        return check_orderable(binding->name, binding->call->type, binding->err);
    binding->call->can_fail = binding->arguments[1]->nullable;
    if (binding->arguments[1]->type->kind == TYPE_INT)
        return STATUS_OK;
    return error_set(binding->err, ERR_DATATYPE_MISMATCH__UNEXPECTED_RETURN_TYPE,
                     "the comparator of %s must give an INT, but gives %s", binding->name,
                     type_name(binding->arguments[1]->type).text);
}

#define HIGHER(name, signature, description, compute, binder, kind, its_flags)                     \
    {                                                                                              \
        name, signature, description, .vector = (compute), .bind = (binder), .flags = (its_flags), \
                                      .variant = (kind)                                            \
    }
#define REDUCE(name)                                                                               \
    HIGHER(name, "array any lambda lambda?",                                                       \
           "Folds the elements into a start value, and then finishes it", reduce_elements,         \
           bind_reduce, HIGHER_REDUCE, FUNCTION_SEES_NULL | FUNCTION_GIVES_NULL)

const Function HIGHER_ORDER_FUNCTIONS[] = {
    REDUCE("aggregate"),
    HIGHER("array_sort", "array lambda? -> same",
           "The array in ascending order with NULLs last, or in a comparator's order",
           sort_elements, bind_sort, HIGHER_SORT, 0),
    HIGHER("exists", "array lambda -> boolean", "Whether the function holds for some element",
           test_elements, bind_predicate_lambda, HIGHER_EXISTS, 0),
    HIGHER("filter", "array lambda -> same", "The elements for which the function holds",
           filter_elements, bind_predicate_lambda, HIGHER_FILTER, 0),
    HIGHER("forall", "array lambda -> boolean", "Whether the function holds for every element",
           test_elements, bind_predicate_lambda, HIGHER_FORALL, 0),
    HIGHER("map_filter", "map lambda -> same", "The entries for which the function holds",
           filter_elements, bind_predicate_lambda, HIGHER_FILTER, 0),
    HIGHER("map_zip_with", "map map lambda", "A map of the function of each key and its two values",
           zip_maps, bind_transform, HIGHER_ZIP, 0),
    REDUCE("reduce"),
    HIGHER("transform", "array lambda",
           "The function of each element and, if it takes that, its index", transform_elements,
           bind_transform, HIGHER_TRANSFORM, 0),
    HIGHER("transform_keys", "map lambda", "The map with the function of each entry as its key",
           transform_elements, bind_transform, HIGHER_TRANSFORM_KEYS, FUNCTION_CAN_FAIL),
    HIGHER("transform_values", "map lambda", "The map with the function of each entry as its value",
           transform_elements, bind_transform, HIGHER_TRANSFORM, 0),
    HIGHER("zip_with", "array array lambda",
           "The function of each pair of elements; the shorter array is filled up with NULLs",
           zip_arrays, bind_transform, HIGHER_ZIP, 0),
    {0},
};
