/* The functions that read and write JSON text. */
#include "expr/functions/formats.h"
#include "expr/functions/strings.h"
#include "expr/functions/support.h"
#include "formats/json/json_documents.h"
#include "formats/json/json_infer.h"
#include "formats/json/json_path.h"
#include "formats/json/json_print.h"

typedef struct JsonState {
    Arena arena;
    JsonOptions options;
    JsonDialectParser parser;
    JsonDocuments *documents;
    JsonQuery query;
    LineStyle style;
} JsonState;

static void release_json(void *pointer) {
    JsonState *state = pointer;
    json_dialect_release(&state->parser);
    json_query_release(&state->query);
    arena_release(&state->arena);
    memory_free(&state);
}

static Status read_options(Arena *arena, const Expr *call, size_t index, PatternUse use,
                           JsonOptions *out, Error *err) {
    Properties given = {0};
    TRY(read_format_options(arena, call, index, &given, err));
    return json_options_read(arena, &given, call->zone, use, out, err);
}

static Status call_json(Call *call, PatternUse use, JsonState **out) {
    bool is_new = !call->state;
    TRY(call_keep_state(call, sizeof **out, release_json));
    JsonState *state = *out = call->state;
    if (!is_new)
        return STATUS_OK;
    state->arena.budget = state->parser.budget = state->query.budget = call->budget;
    TRY(read_options(&state->arena, call->expr, call->variant, use, &state->options, call->err));
    state->parser.dialect = state->options.dialect;
    state->parser.is_padded = true;
    return STATUS_OK;
}

static Status bind_options(Binding *binding, PatternUse use, JsonOptions *out) {
    TRY(bind_format_options(binding));
    TRY(read_options(binding->context->arena, binding->call, binding->variant, use, out,
                     binding->err));
    return bind_shown(binding, 1);
}

static Status check_nested(Binding *binding, const Type *type) {
    if (type_is_nested(type) || type->kind == TYPE_VARIANT)
        return STATUS_OK;
    return error_set(binding->err, ERR_DATATYPE_MISMATCH__INVALID_JSON_SCHEMA,
                     "%s needs a STRUCT, an ARRAY or a MAP, but got %s", binding->name,
                     type_name(type).text);
}

static Status from_json(Call *call, Vector **out) {
    JsonState *state;
    TRY(call_json(call, PATTERN_PARSES, &state));
    if (!state->documents)
        TRY(json_documents_create(&state->arena, call->expr->type, &state->options,
                                  &state->documents, call->err));
    return json_documents_read(state->documents, call->arguments[0], call->rows, call->row_count,
                               out, call->err);
}

/* The second argument is a NULL of the type that the schema names. */
static Status bind_from_json(Binding *binding) {
    const Type *type = binding->arguments[1]->type;
    JsonOptions options;
    TRY(check_nested(binding, type));
    if (!json_can_hold(type))
        return error_set(binding->err, ERR_DATATYPE_MISMATCH__INVALID_JSON_MAP_KEY_TYPE,
                         "the keys of a map in JSON are strings, but the schema is %s",
                         type_name(type).text);
    TRY(type_as_nullable(binding->context->arena, type, &binding->call->type, binding->err));
    TRY(bind_options(binding, PATTERN_PARSES, &options));
    binding->call->can_fail = options.fails_fast;
    return STATUS_OK;
}

static Status to_json(Call *call, Vector **out) {
    JsonState *state;
    const Type *line;
    TRY(call_json(call, PATTERN_PRINTS, &state));
    if (!state->style.print) {
        TRY(type_struct(&state->arena, &(Field){.name = "value", .type = call->arguments[0]->type},
                        1, &line, call->err));
        TRY(json_line_style(&state->arena, line, state->options.zone, &state->options, SLICE(""),
                            &state->style, call->err));
    }
    TRY(call_new_result(call, out));
    return line_print_values(call->budget, &state->style, call->arguments[0], call->rows, *out,
                             call->err);
}

static Status bind_to_json(Binding *binding) {
    JsonOptions options;
    TRY(check_nested(binding, binding->arguments[0]->type));
    return bind_options(binding, PATTERN_PRINTS, &options);
}

static Status schema_of_json(Call *call) {
    JsonState *state;
    const Json *root;
    const Type *type;
    SCOPED(arena_release) Arena arena = {.budget = call->budget};
    TRY(call_json(call, PATTERN_PARSES, &state));
    TRY(json_dialect_parse(&state->parser, call->in[0].bytes, &root, call->err));
    TRY(json_infer_type(&arena, root, &state->options, &type, call->err));
    TRY(call_append_schema(call, type));
    return give_text(call);
}

static Status bind_schema_of_json(Binding *binding) {
    JsonOptions options;
    TRY(bind_sample_text(binding));
    return bind_options(binding, PATTERN_PARSES, &options);
}

/* Bad text fails, which FUNCTION_TRY turns into NULL. */
static Status parse_first(Call *call, JsonState **state, const Json **root) {
    TRY(call_json(call, PATTERN_PARSES, state));
    return json_dialect_parse(&(*state)->parser, call->in[0].bytes, root, call->err);
}

static Status get_json_object(Call *call) {
    JsonState *state;
    const Json *root;
    bool found;
    TRY(call_json(call, PATTERN_PARSES, &state));
    state->parser.dialect |= JSON_CONTROL_CHARACTERS;
    TRY(parse_first(call, &state, &root));
    TRY(json_query_run(&state->query, call->in[1].bytes, root, &call->text, &found, call->err));
    return found ? give_text(call) : give_null(call);
}

static Status json_array_length(Call *call) {
    JsonState *state;
    const Json *root;
    TRY(parse_first(call, &state, &root));
    call->out.is_null = !json_is(root, JSON_ARRAY);
    FOR_EACH_JSON (element, root)
        call->out.integer++;
    return STATUS_OK;
}

DEFINE_BUILT(json_object_keys) {
    JsonState *state;
    const Json *root;
    build->call->in[0] = build_value(build, 0);
    if (parse_first(build->call, &state, &root) != STATUS_OK)
        return error_is_from_data(build->err) ? build_null(build) : STATUS_FAILED;
    if (!json_is(root, JSON_OBJECT))
        return build_null(build);
    FOR_EACH_JSON (member, root)
        TRY(builder_append_value(builder_child(build->builder, 0), value_bytes(member->key),
                                 build->err));
    return build_close(build);
}

static Status bind_keys(Binding *binding) {
    return bind_array_of(binding, type_simple(TYPE_STRING), true);
}

const Function JSON_FUNCTIONS[] = {
    {"from_json", "string any any?", "A value of a given schema from JSON text",
     .vector = from_json, .bind = bind_from_json, .flags = FUNCTION_SEES_NULL | FUNCTION_GIVES_NULL,
     .variant = 2},
    {"get_json_object", "string string -> string", "What a path such as $.a[0] leads to, as text",
     get_json_object, .flags = FUNCTION_TRY, .variant = 2},
    {"json_array_length", "string -> int", "The number of elements of a JSON array",
     json_array_length, .flags = FUNCTION_TRY, .variant = 1},
    {"json_object_keys", "string", "The keys of a JSON object", .vector = json_object_keys,
     .bind = bind_keys, .flags = FUNCTION_GIVES_NULL, .variant = 1},
    {"schema_of_json", "string any? -> string", "The schema that fits a JSON text", schema_of_json,
     .bind = bind_schema_of_json, .flags = FUNCTION_CAN_FAIL, .variant = 1},
    {"to_json", "any any? -> string", "A struct, array or map as JSON text", .vector = to_json,
     .bind = bind_to_json, .flags = FUNCTION_GIVES_NULL, .variant = 1},
    {0},
};
