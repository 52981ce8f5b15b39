/* Reading and rewriting one key of a field's metadata. */
#include "delta/field_metadata.h"

#include <inttypes.h>
#include <stdio.h>

#include "column/text.h"
#include "formats/json/json_print.h"
#include "formats/json/json_tree.h"

bool key_is_prefix(const char *key) {
    return slice_ends_with(slice_of(key), SLICE("."));
}

/* In compact JSON, a quote after a brace or a comma opens a string. */
bool field_has(const Field *field, const char *key) {
    const char *text = field->metadata;
    for (const char *at = text; at && (at = strstr(at, key)); at++)
        if (at - text >= 2 && at[-1] == '"' && (at[-2] == '{' || at[-2] == ',') &&
            (key_is_prefix(key) || at[strlen(key)] == '"'))
            return true;
    return false;
}

Status field_get(Arena *arena, const Field *field, const char *key, const char **out, Error *err) {
    *out = NULL;
    if (!field_has(field, key))
        return STATUS_OK;
    SCOPED(json_parser_release) JsonParser parser = {.budget = arena->budget};
    SCOPED(bytes_release) Bytes json = {.budget = arena->budget};
    const Json *object;
    TRY(json_parse(&parser, slice_of(field->metadata), &object, err));
    const Json *value = json_member(object, key);
    if (!value || value->kind < JSON_ARRAY)
        return json_text(arena, value, out, err);
    TRY(json_print_tree(value, &json, err));
    return arena_text(arena, bytes_slice(&json), out, err);
}

Status field_get_number(Arena *arena, const Field *field, const char *key, int64_t *out,
                        Error *err) {
    const char *text;
    Value value;
    TRY(field_get(arena, field, key, &text, err));
    if (!text)
        return STATUS_OK;
    if (!text_parse(type_simple(TYPE_LONG), slice_of(text), NULL, &value))
        return error_set(err, ERR_DELTA_MALFORMED_LOG, "%s of the column `%s` is '%s', no number",
                         key, field->name, text);
    *out = (int64_t)value.integer;
    return STATUS_OK;
}

static Status print_key(Slice key, Bytes *out, Error *err) {
    TRY(bytes_append_byte(out, out->size ? ',' : '{', err));
    TRY(json_print_string(key, out, err));
    return bytes_append_byte(out, ':', err);
}

/* All the members but `key`, without the closing brace. */
static Status print_others(const Field *field, const char *key, Bytes *out, Error *err) {
    SCOPED(json_parser_release) JsonParser parser = {.budget = out->budget};
    const Json *object = NULL;
    if (field->metadata)
        TRY(json_parse(&parser, slice_of(field->metadata), &object, err));
    FOR_EACH_JSON (member, object) {
        if ((key_is_prefix(key) ? slice_starts_with : slice_equals)(member->key, slice_of(key)))
            continue;
        TRY(print_key(member->key, out, err));
        TRY(json_print_tree(member, out, err));
    }
    return STATUS_OK;
}

Status field_remove(Arena *arena, Field *field, const char *key, Error *err) {
    if (!field_has(field, key))
        return STATUS_OK;
    SCOPED(bytes_release) Bytes object = {.budget = arena->budget};
    TRY(print_others(field, key, &object, err));
    field->metadata = NULL;
    return object.size ? arena_printf(arena, &field->metadata, err, "%s}", bytes_text(&object))
                       : STATUS_OK;
}

Status field_put_json(Arena *arena, Field *field, const char *key, const char *json, Error *err) {
    SCOPED(bytes_release) Bytes object = {.budget = arena->budget};
    TRY(print_others(field, key, &object, err));
    TRY(print_key(slice_of(key), &object, err));
    return arena_printf(arena, &field->metadata, err, "%s%s}", bytes_text(&object), json);
}

Status field_put_text(Arena *arena, Field *field, const char *key, const char *text, Error *err) {
    if (!text)
        return field_remove(arena, field, key, err);
    SCOPED(bytes_release) Bytes json = {.budget = arena->budget};
    TRY(json_print_string(slice_of(text), &json, err));
    return field_put_json(arena, field, key, bytes_text(&json), err);
}

Status field_put_number(Arena *arena, Field *field, const char *key, int64_t number, Error *err) {
    char json[24];
    (void)snprintf(json, sizeof json, "%" PRId64, number);
    return field_put_json(arena, field, key, json, err);
}
