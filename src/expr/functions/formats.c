/* The options and the schemas of from_json, from_csv and their kin. */
#include "expr/functions/formats.h"

#include "expr/evaluate.h"
#include "expr/functions/strings.h"
#include "expr/functions/support.h"

Status format_settings_apply(Arena *arena, FormatSettings settings, Properties given,
                             Properties *out, Error *err) {
    *out = (Properties){0};
    if (settings.legacy_times)
        TRY(LIST_PUSH(arena, *out, ((Property){"timeParserPolicy", "LEGACY"}), err));
    if (settings.keeps_null_fields)
        TRY(LIST_PUSH(arena, *out, ((Property){"ignoreNullFields", "false"}), err));
    if (settings.merges_schemas)
        TRY(LIST_PUSH(arena, *out, ((Property){"mergeSchema", "true"}), err));
    FOR_EACH (option, given)
        TRY(LIST_PUSH(arena, *out, *option, err));
    return STATUS_OK;
}

Status read_format_options(Arena *arena, const Expr *call, size_t index, Properties *out,
                           Error *err) {
    SCOPED(vector_release) Vector *map = NULL;
    TRY(format_settings_apply(arena, call->formats, *out, out, err));
    if (index < call->arguments.count)
        TRY(expr_evaluate_constant(arena->budget, call->arguments.items[index], &map, err));
    ListEntry entry = map ? VECTOR_AT(map, ListEntry, 0) : (ListEntry){0};
    for (uint32_t row = entry.offset; row < entry.offset + entry.length; row++) {
        Property option;
        TRY(arena_text(arena, vector_string(map->children[0], row), &option.key, err));
        TRY(arena_text(arena, vector_string(map->children[1], row), &option.value, err));
        TRY(LIST_PUSH(arena, *out, option, err));
    }
    const char *mode = properties_get(out, "mode");
    if (mode && strcasecmp(mode, "DROPMALFORMED") == 0)
        return error_set(err, ERR_PARSE_MODE_UNSUPPORTED,
                         "the mode must be PERMISSIVE or FAILFAST, but is %s", mode);
    return STATUS_OK;
}

Status bind_format_options(Binding *binding) {
    if ((size_t)binding->variant < binding->count) {
        const Expr *map = binding->arguments[binding->variant];
        if (map->type->kind != TYPE_MAP || !map->constant)
            return error_set(binding->err, ERR_INVALID_OPTIONS__NON_MAP_FUNCTION,
                             "the options of %s must be constants in map()", binding->name);
        for (size_t i = 0; i < 2; i++)
            if (map->type->fields[i].type->kind != TYPE_STRING &&
                map->type->fields[i].type->kind != TYPE_NULL)
                return error_set(binding->err, ERR_INVALID_OPTIONS__NON_STRING_TYPE,
                                 "the options of %s must be strings", binding->name);
    }
    return STATUS_OK;
}

static Status print_name(Call *call, const char *name) {
    bool is_plain = digit_value(*name) >= 10;
    for (const char *at = name; *at; at++)
        is_plain &= *at == '_' || digit_value(*at) < 36;
    TRY(call_append(call, is_plain ? SLICE("") : SLICE("`")));
    for (; *name; name++)
        TRY(call_append(call, *name == '`' ? SLICE("``") : (Slice){name, 1}));
    return call_append(call, is_plain ? SLICE(": ") : SLICE("`: "));
}

Status call_append_schema(Call *call, const Type *type) {
    if (!type_is_nested(type))
        return call_append(call, slice_of(type_name(type).text));
    TRY(call_append(call, type->kind == TYPE_STRUCT ? SLICE("STRUCT<") : SLICE("ARRAY<")));
    for (size_t i = 0; i < type->field_count; i++) {
        TRY(call_append(call, i ? SLICE(", ") : SLICE("")));
        if (type->kind == TYPE_STRUCT)
            TRY(print_name(call, type->fields[i].name));
        TRY(call_append_schema(call, type->fields[i].type));
    }
    return call_append(call, SLICE(">"));
}

Status bind_sample_text(Binding *binding) {
    Value text;
    TRY(bind_literal(binding, 0, &text));
    if (text.is_null)
        return error_set(binding->err, ERR_DATATYPE_MISMATCH__UNEXPECTED_NULL,
                         "the text of %s cannot be NULL", binding->name);
    return STATUS_OK;
}

Status bind_schema_of_record(Binding *binding) {
    TRY(bind_sample_text(binding));
    TRY(bind_format_options(binding));
    return bind_shown(binding, 1);
}

Status bind_record_schema(Binding *binding) {
    const Type *type = binding->arguments[1]->type;
    if (type->kind != TYPE_STRUCT)
        return error_set(binding->err, ERR_INVALID_SCHEMA__NON_STRUCT_TYPE,
                         "the schema of %s must be a STRUCT, but is %s", binding->name,
                         type_name(type).text);
    TRY(type_as_nullable(binding->context->arena, type, &binding->call->type, binding->err));
    return bind_format_options(binding);
}
