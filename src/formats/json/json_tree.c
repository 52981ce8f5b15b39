/* From JSON trees to numbers, text and rows. */
#include "formats/json/json_tree.h"

#include "column/text.h"
#include "formats/json/json_dialect.h"
#include "formats/json/json_print.h"

static bool is_scalar(const Json *node) {
    return node && node->kind >= JSON_BOOLEAN && node->kind <= JSON_STRING;
}

int64_t json_integer(const Json *node, int64_t otherwise) {
    Value value;
    if (is_scalar(node) && text_parse(type_simple(TYPE_LONG), node->text, NULL, &value))
        return (int64_t)value.integer;
    return otherwise;
}

Status json_text(Arena *arena, const Json *node, const char **out, Error *err) {
    *out = NULL;
    return is_scalar(node) ? arena_text(arena, node->text, out, err) : STATUS_OK;
}

static Status print_tree(const Json *node, bool respells, Bytes *out, Error *err) {
    if (respells && node->kind == JSON_NUMBER && !json_is_whole(node))
        return json_print_real(json_real(node), out, err);
    if (node->kind == JSON_STRING)
        return json_print_string(node->text, out, err);
    if (node->kind < JSON_STRING)
        return bytes_append_slice(out, node->text, err);
    bool is_object = node->kind == JSON_OBJECT;
    TRY(bytes_append_byte(out, is_object ? '{' : '[', err));
    FOR_EACH_JSON (child, node) {
        if (child != node + 1)
            TRY(bytes_append_byte(out, ',', err));
        if (is_object) {
            TRY(json_print_string(child->key, out, err));
            TRY(bytes_append_byte(out, ':', err));
        }
        TRY(print_tree(child, respells, out, err));
    }
    return bytes_append_byte(out, is_object ? '}' : ']', err);
}

Status json_print_tree(const Json *node, Bytes *out, Error *err) {
    return print_tree(node, false, out, err);
}

Status json_reprint_tree(const Json *node, Bytes *out, Error *err) {
    return print_tree(node, true, out, err);
}

static Status append_scalar(Budget *budget, const Json *node, const Type *type,
                            VectorBuilder *builder, Error *err) {
    SCOPED(bytes_release) Bytes text = {.budget = budget};
    Value value = VALUE_NULL;
    if (is_scalar(node)) {
        if (!text_parse(type, node->text, NULL, &value))
            value = VALUE_NULL;
    } else if (type->kind == TYPE_STRING) {
        TRY(json_print_tree(node, &text, err));
        value = value_bytes(bytes_slice(&text));
    }
    return builder_append_value(builder, value, err);
}

/* Fields mostly come in the type's order, so the search goes on from the last one found. */
static const Json *next_member(const Json *object, const Json **cursor, const char *key) {
    const Json *member = *cursor;
    if (member >= object + object->span || !slice_equals(member->key, slice_of(key)))
        member = json_member(object, key);
    if (member)
        *cursor = member + member->span;
    return member;
}

static Status append_children(Budget *budget, const Json *node, const Type *type,
                              VectorBuilder *builder, Error *err) {
    if (type->kind == TYPE_STRUCT) {
        const Json *cursor = node + 1;
        for (size_t i = 0; i < type->field_count; i++)
            TRY(json_append_row(budget, next_member(node, &cursor, type->fields[i].name),
                                type->fields[i].type, builder_child(builder, i), err));
        return STATUS_OK;
    }
    size_t last = type->field_count - 1;
    FOR_EACH_JSON (child, node) {
        if (type->kind == TYPE_MAP)
            TRY(builder_append_value(builder_child(builder, 0), value_bytes(child->key), err));
        TRY(json_append_row(budget, child, type->fields[last].type, builder_child(builder, last),
                            err));
    }
    return STATUS_OK;
}

Status json_append_row(Budget *budget, const Json *node, const Type *type, VectorBuilder *builder,
                       Error *err) {
    if (!node || node->kind == JSON_NULL)
        return builder_append_nulls(builder, 1, err);
    if (!type_is_nested(type))
        return append_scalar(budget, node, type, builder, err);
    if (node->kind != (type->kind == TYPE_ARRAY ? JSON_ARRAY : JSON_OBJECT) ||
        (type->kind == TYPE_MAP && type->fields[0].type->kind != TYPE_STRING))
        return builder_append_nulls(builder, 1, err);
    TRY(append_children(budget, node, type, builder, err));
    return builder_close_row(builder, err);
}
