/* The functions and casts of VARIANT. */
#include "expr/variant.h"

#include "column/text.h"
#include "expr/functions/support.h"
#include "formats/json/json_dialect.h"
#include "formats/json/json_variant.h"

enum { STRICT, LENIENT };

typedef struct Tools {
    VariantBuilder builder;
    JsonDialectParser parser;
    Bytes text;
} Tools;

static void tools_destroy(void *state) {
    Tools *tools = state;
    variant_builder_release(&tools->builder);
    json_dialect_release(&tools->parser);
    bytes_release(&tools->text);
    memory_free(&tools);
}

static Status tools_of(Call *call, Tools **out) {
    if (!call->state) {
        TRY(MEMORY_NEW(call->budget, *out, call->err));
        **out = (Tools){variant_builder_start(call->budget),
                        .parser = {.budget = call->budget, .is_padded = true},
                        .text.budget = call->budget};
        call->state = *out;
        call->release_state = tools_destroy;
    }
    *out = call->state;
    variant_builder_reset(&(*out)->builder);
    (*out)->text.size = 0;
    return STATUS_OK;
}

static Status give_built(Call *call, Tools *tools) {
    TRY(variant_finish(&tools->builder, &call->text, call->err));
    return give_text(call);
}

/* ---- Making ---- */

static Status add_text(Tools *tools, Slice text, Error *err) {
    const Json *value;
    TRY(json_dialect_parse(&tools->parser, text, &value, err));
    size_t end = tools->parser.used;
    while (end < text.size && text.data[end] && strchr(" \t\r\n", text.data[end]))
        end++;
    if (!value || end < text.size)
        return error_set(err, ERR_MALFORMED_JSON, "it is not one JSON value");
    if (!text_is_utf8(text))
        return error_set(err, ERR_MALFORMED_JSON, "it is not UTF-8");
    return variant_add_json(&tools->builder, value, err);
}

static Status parse_json(Call *call) {
    Tools *tools;
    Slice text = call->in[0].bytes;
    TRY(tools_of(call, &tools));
    if (add_text(tools, text, call->err) == STATUS_OK)
        return give_built(call, tools);
    if (call->err->error_class != ERR_MALFORMED_JSON &&
        call->err->error_class != ERR_VARIANT_DUPLICATE_KEY)
        return STATUS_FAILED;
    return error_set(call->err, ERR_MALFORMED_RECORD_IN_PARSING__WITHOUT_SUGGESTION,
                     "cannot parse '%.*s': %s", SLICE_ARGS(text), call->err->message);
}

static Status to_variant(Call *call) {
    Tools *tools;
    TRY(tools_of(call, &tools));
    TRY(variant_add_row(&tools->builder, call->arguments[0], call->row, call->err));
    return give_built(call, tools);
}

bool variant_holds(const Type *type, bool with_objects) {
    if (type_is_interval(type) || (type->kind > TYPE_ARRAY && !with_objects) ||
        (type->kind == TYPE_MAP && type->fields[0].type->kind != TYPE_STRING))
        return false;
    for (size_t i = 0; i < type->field_count; i++)
        if (!variant_holds(type->fields[i].type, with_objects))
            return false;
    return true;
}

static Status bind_to_object(Binding *binding) {
    const Type *type = binding->arguments[0]->type;
    if (type_is_nested(type) && variant_holds(type, true))
        return STATUS_OK;
    return error_set(binding->err, ERR_DATATYPE_MISMATCH__CAST_WITHOUT_SUGGESTION,
                     "%s cannot make a VARIANT of %s", binding->name, type_name(type).text);
}

/* ---- Taking apart ---- */

static Status is_variant_null(Call *call) {
    return give_integer(call, !call->in[0].is_null &&
                                  variant_kind(variant_open(call->in[0].bytes)) == VARIANT_NULL);
}

/* One step of a path: .name, ['name'], ["name"] or [index]. */
typedef struct Step {
    Slice key; /* no data for an index */
    uint64_t index;
} Step;

static size_t span_without(Slice text, const char *stops) {
    size_t size = 0;
    while (size < text.size && !strchr(stops, text.data[size]))
        size++;
    return size;
}

static bool take_step(Slice *path, Step *step) {
    Slice rest = slice_from(*path, 1);
    *step = (Step){0};
    if (path->data[0] == '.') {
        step->key = (Slice){rest.data, span_without(rest, ".[")};
        *path = slice_from(rest, step->key.size);
        return step->key.size > 0;
    }
    if (path->data[0] != '[' || rest.size == 0)
        return false;
    size_t used = 0;
    if (rest.data[0] == '\'' || rest.data[0] == '"') {
        const char quote[] = {rest.data[0], 0};
        step->key = (Slice){rest.data + 1, span_without(slice_from(rest, 1), quote)};
        used = step->key.size + 2;
    }
    for (; !step->key.data && used < rest.size && (unsigned)(rest.data[used] - '0') < 10; used++)
        step->index = MIN(step->index * 10 + (rest.data[used] - '0'), UINT32_MAX);
    if (used == 0 || used >= rest.size || rest.data[used] != ']')
        return false;
    *path = slice_from(rest, used + 1);
    return true;
}

static bool follow_step(Step step, Variant *variant) {
    if (step.key.data)
        return variant_kind(*variant) == VARIANT_OBJECT &&
               variant_find(*variant, step.key, variant);
    if (variant_kind(*variant) != VARIANT_ARRAY || step.index >= variant_count(*variant))
        return false;
    *variant = variant_child(*variant, (uint32_t)step.index);
    return true;
}

static Status follow_path(Call *call, Slice path, Variant *variant, bool *found) {
    bool is_valid = slice_starts_with(path, SLICE("$"));
    *found = true;
    for (Slice rest = slice_from(path, is_valid); is_valid && rest.size;) {
        Step step;
        is_valid = take_step(&rest, &step);
        *found = *found && is_valid && follow_step(step, variant);
    }
    if (is_valid)
        return STATUS_OK;
    return error_set(call->err, ERR_INVALID_VARIANT_GET_PATH,
                     "'%.*s' is no path into a VARIANT: write one as $.name[0]['other name']",
                     SLICE_ARGS(path));
}

static Status fail_conversion(Call *call, Tools *tools, Variant variant, const Type *type,
                              VectorBuilder *out) {
    if (call->variant == LENIENT)
        return builder_append_nulls(out, 1, call->err);
    tools->text.size = 0;
    TRY(variant_print(variant, call->expr->zone, &tools->text, call->err));
    return error_set(call->err, ERR_INVALID_VARIANT_CAST,
                     "the VARIANT %.*s cannot be cast to %s; try_variant_get gives NULL instead",
                     SLICE_ARGS(bytes_slice(&tools->text)), type_name(type).text);
}

static Status convert(Call *call, Tools *tools, Variant variant, const Type *type,
                      VectorBuilder *out);

static Status convert_container(Call *call, Tools *tools, Variant variant, const Type *type,
                                VectorBuilder *out) {
    bool is_map = type->kind == TYPE_MAP;
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count; i++) {
        Variant member;
        TRY(variant_find(variant, slice_of(type->fields[i].name), &member)
                ? convert(call, tools, member, type->fields[i].type, builder_child(out, i))
                : builder_append_nulls(builder_child(out, i), 1, call->err));
    }
    for (uint32_t i = 0; type->kind != TYPE_STRUCT && i < variant_count(variant); i++) {
        if (is_map)
            TRY(builder_append_value(builder_child(out, 0), value_bytes(variant_key(variant, i)),
                                     call->err));
        TRY(convert(call, tools, variant_child(variant, i), type->fields[is_map].type,
                    builder_child(out, is_map)));
    }
    return builder_close_row(out, call->err);
}

static Status convert(Call *call, Tools *tools, Variant variant, const Type *type,
                      VectorBuilder *out) {
    Error *err = call->err;
    VariantKind kind = variant_kind(variant);
    tools->text.size = 0;
    if (type->kind == TYPE_VARIANT) {
        TRY(variant_add(&tools->builder, variant, err));
        TRY(variant_finish(&tools->builder, &tools->text, err));
        return builder_append_value(out, value_bytes(bytes_slice(&tools->text)), err);
    }
    if (kind == VARIANT_NULL)
        return builder_append_nulls(out, 1, err);
    if (type_is_nested(type) && kind == (type->kind == TYPE_ARRAY ? VARIANT_ARRAY : VARIANT_OBJECT))
        return convert_container(call, tools, variant, type, out);
    if (kind != VARIANT_SCALAR && type->kind == TYPE_STRING) {
        TRY(variant_print(variant, call->expr->zone, &tools->text, err));
        return builder_append_value(out, value_bytes(bytes_slice(&tools->text)), err);
    }
    VariantScalar scalar;
    Value value;
    bool fits = false;
    if (kind == VARIANT_SCALAR) {
        variant_scalar(variant, &scalar);
        TRY(cast_scalar(scalar.type, scalar.value, type, call->expr->zone, &tools->text, &value,
                        &fits, err));
    }
    return fits ? builder_append_value(out, value, err)
                : fail_conversion(call, tools, variant, type, out);
}

/* A cast has no path. The last argument is a NULL of the result's type. */
static Status variant_get(Call *call, Vector **out) {
    const Vector *variants = call->arguments[0];
    const Vector *paths = call->argument_count > 2 ? call->arguments[1] : NULL;
    Tools *tools;
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    TRY(tools_of(call, &tools));
    TRY(builder_create(call->budget, call->expr->type, &builder, call->err));
    FOR_EACH_ROW (row, call->rows) {
        bool found = !vector_is_null(variants, row) && !(paths && vector_is_null(paths, row));
        Variant variant = variant_open(found ? vector_string(variants, row) : (Slice){0});
        if (found && paths)
            TRY(follow_path(call, vector_string(paths, row), &variant, &found));
        TRY(found ? convert(call, tools, variant, call->expr->type, builder)
                  : builder_append_nulls(builder, 1, call->err));
    }
    return call_finish_rows(call, builder, out);
}

static Status bind_target(Binding *binding) {
    const Type *type = binding->arguments[binding->count - 1]->type;
    if (type->kind == TYPE_NULL || !variant_holds(type, true))
        return error_set(binding->err, ERR_DATATYPE_MISMATCH__CAST_WITHOUT_SUGGESTION,
                         "cannot cast a VARIANT to %s", type_name(type).text);
    return type_as_nullable(binding->context->arena, type, &binding->call->type, binding->err);
}

static Status bind_get(Binding *binding) {
    if (binding->count == 3)
        return bind_target(binding);
    Expr *type;
    TRY(expr_literal(binding->context, type_simple(TYPE_VARIANT), VALUE_NULL, &type, binding->err));
    return bind_as(binding, binding->call->function,
                   EXPRS(binding->arguments[0], binding->arguments[1], type));
}

enum { TAKING_FLAGS = FUNCTION_CAN_FAIL | FUNCTION_GIVES_NULL | FUNCTION_SEES_NULL };

Status variant_cast(const ExprContext *context, Expr *value, const Type *type, CastMode mode,
                    Expr **out, Error *err) {
    static const Function TO = {"cast", "any -> variant", .row = to_variant};
    static const Function FROM[] = {
        {"cast", "variant any", .vector = variant_get, .bind = bind_target, .flags = TAKING_FLAGS},
        {"try_cast", "variant any", .vector = variant_get, .bind = bind_target,
         .flags = TAKING_FLAGS, .variant = LENIENT},
    };
    if (type->kind == TYPE_VARIANT)
        return function_call(context, &TO, EXPRS(value), out, err);
    Expr *target;
    TRY(expr_literal(context, type, VALUE_NULL, &target, err));
    return function_call(context, &FROM[mode == CAST_TRY || mode == CAST_LEGACY],
                         EXPRS(value, target), out, err);
}

static Status append_entry(Call *call, Tools *tools, Variant variant, uint32_t index,
                           VectorBuilder *out) {
    bool has_key = variant_kind(variant) == VARIANT_OBJECT;
    TRY(builder_append_value(builder_child(out, 0), value_integer(index), call->err));
    TRY(builder_append_value(builder_child(out, 1),
                             has_key ? value_bytes(variant_key(variant, index)) : VALUE_NULL,
                             call->err));
    TRY(convert(call, tools, variant_child(variant, index), type_simple(TYPE_VARIANT),
                builder_child(out, 2)));
    return builder_close_row(out, call->err);
}

DEFINE_BUILT(list_entries) {
    Tools *tools;
    Variant variant = variant_open(build_value(build, 0).bytes);
    TRY(tools_of(build->call, &tools));
    for (uint32_t i = 0; variant_kind(variant) > VARIANT_SCALAR && i < variant_count(variant); i++)
        TRY(append_entry(build->call, tools, variant, i, builder_child(build->builder, 0)));
    return build_close(build);
}

static Status bind_entries(Binding *binding) {
    const Field fields[] = {{.name = "pos", .type = type_simple(TYPE_INT)},
                            {.name = "key", .type = type_simple(TYPE_STRING), .nullable = true},
                            {.name = "value", .type = type_simple(TYPE_VARIANT)}};
    const Type *entry;
    TRY(type_struct(binding->context->arena, fields, COUNT_OF(fields), &entry, binding->err));
    return bind_array_of(binding, entry, false);
}

const Function VARIANT_ENTRIES_FUNCTION = {"variant_explode", "variant", .vector = list_entries,
                                           .bind = bind_entries};

const Function VARIANT_FUNCTIONS[] = {
    {"is_variant_null", "variant -> boolean", "Whether it is JSON's null", is_variant_null,
     .flags = FUNCTION_SEES_NULL | FUNCTION_NEVER_NULL},
    {"parse_json", "string -> variant", "JSON text as a VARIANT", parse_json,
     .flags = FUNCTION_CAN_FAIL},
    {"schema_of_variant", "variant -> string", "The type of the value", variant_schema,
     .flags = FUNCTION_GIVES_NULL},
    {"to_variant_object", "any -> variant", "A struct, map or array as a VARIANT", to_variant,
     .bind = bind_to_object, .flags = FUNCTION_CAN_FAIL},
    {"try_parse_json", "string -> variant", "parse_json, with NULL for bad text", parse_json,
     .flags = FUNCTION_TRY | FUNCTION_GIVES_NULL},
    {"try_variant_get", "variant string any?", "variant_get, with NULL for what does not fit",
     .vector = variant_get, .bind = bind_get, .flags = TAKING_FLAGS, .variant = LENIENT},
    {"variant_get", "variant string any?", "The value at a path, as a VARIANT or the named type",
     .vector = variant_get, .bind = bind_get, .flags = TAKING_FLAGS},
    {0},
};
