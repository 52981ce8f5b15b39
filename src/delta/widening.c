/* PROTOCOL.md, "Type Widening". */
#include "delta/widening.h"

#include "delta/definition.h"
#include "delta/field_metadata.h"
#include "delta/schema.h"
#include "expr/make.h"
#include "formats/json/json_tree.h"

bool type_widens(const Type *from, const Type *to) {
    if (type_is_integer(from) && to->kind == TYPE_DECIMAL)
        return to->precision - to->scale >= (from->kind == TYPE_LONG ? 20 : 10);
    if (type_is_integer(from))
        return type_is_integer(to) ? from->kind < to->kind
                                   : to->kind == TYPE_DOUBLE && from->kind != TYPE_LONG;
    if (from->kind == TYPE_DECIMAL && to->kind == TYPE_DECIMAL)
        return from != to && to->scale >= from->scale &&
               to->precision - to->scale >= from->precision - from->scale;
    return (from->kind == TYPE_FLOAT && to->kind == TYPE_DOUBLE) ||
           (from->kind == TYPE_DATE && to->kind == TYPE_TIMESTAMP_NTZ);
}

Status widening_record(Arena *arena, Field *field, const char *path, const Type *from,
                       const Type *to, Error *err) {
    SCOPED(bytes_release) Bytes list = {.budget = arena->budget};
    const char *earlier;
    TRY(field_get(arena, field, FIELD_TYPE_CHANGES, &earlier, err));
    bool continues = earlier && earlier[0] == '[' && earlier[1] != ']';
    if (continues)
        TRY(bytes_append(&list, earlier, strlen(earlier) - 1, err));
    TRY(bytes_printf(&list, err, "%c{\"toType\":", continues ? ',' : '['));
    TRY(schema_print_type(to, field->name, &list, err));
    TRY(bytes_append_text(&list, ",\"fromType\":", err));
    TRY(schema_print_type(from, field->name, &list, err));
    TRY(print_text_member("fieldPath", *path ? path : NULL, &list, err));
    TRY(bytes_append_text(&list, "}]", err));
    return field_put_json(arena, field, FIELD_TYPE_CHANGES, bytes_text(&list), err);
}

static Status check_field(Arena *arena, const Field *field, Error *err) {
    SCOPED(json_parser_release) JsonParser parser = {.budget = arena->budget};
    const Json *metadata;
    TRY(json_parse(&parser, slice_of(field->metadata), &metadata, err));
    FOR_EACH_JSON (change, json_member(metadata, FIELD_TYPE_CHANGES)) {
        const Type *from, *to;
        TRY(schema_read_type(arena, json_member(change, "fromType"), &from, err));
        TRY(schema_read_type(arena, json_member(change, "toType"), &to, err));
        /* Early writers let an integer become any decimal that holds it. */
        bool is_exact =
            type_is_integer(from) && to->kind == TYPE_DECIMAL && cast_is_lossless(from, to);
        if (!is_exact && !type_equals(from, to) && !type_widens(from, to))
            return error_set(err, ERR_DELTA_UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA,
                             "the table has an unsupported type change: `%s` went from %s to %s",
                             field->name, type_name(from).text, type_name(to).text);
    }
    return STATUS_OK;
}

Status widening_check(Arena *arena, const Type *schema, Error *err) {
    for (size_t i = 0; i < schema->field_count; i++) {
        if (field_has(&schema->fields[i], FIELD_TYPE_CHANGES))
            TRY(check_field(arena, &schema->fields[i], err));
        TRY(widening_check(arena, schema->fields[i].type, err));
    }
    return STATUS_OK;
}

bool field_was_float(const Field *field) {
    return field->type->kind == TYPE_DOUBLE && field_has(field, FIELD_TYPE_CHANGES);
}
