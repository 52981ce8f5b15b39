/* All the values that stand at one place are looked at together: the elements of all the arrays
 * there, or the members of all the objects, grouped by key. */
#include "formats/json/json_infer.h"

#include <stdlib.h>

#include "column/text.h"
#include "formats/json/json_rows.h"

enum { LONG_DIGITS = 20 };

typedef LIST(const Json *) Nodes;

static const Type *number_type(const Json *node, const JsonOptions *options) {
    Slice text = node->text;
    Value value;
    bool is_whole = json_is_whole(node);
    if (is_whole && text_parse(type_simple(TYPE_LONG), text, NULL, &value))
        return type_simple(TYPE_LONG);
    size_t digits = 0, scale = 0;
    bool in_fraction = false, is_plain = is_whole || options->prefers_decimals;
    for (size_t i = *text.data == '-'; i < text.size; i++) {
        scale += in_fraction;
        in_fraction |= text.data[i] == '.';
        digits += text.data[i] != '.' && (digits || text.data[i] != '0');
        is_plain &= text.data[i] <= '9';
    }
    digits = MAX(MAX(digits, scale), 1);
    return is_plain && digits <= DECIMAL_MAX_PRECISION ? type_decimal((int)digits, (int)scale)
                                                       : type_simple(TYPE_DOUBLE);
}

static const Type *scalar_type(const Json *node, const JsonOptions *options) {
    const Type *timestamp = type_simple(TYPE_TIMESTAMP);
    if (node->kind == JSON_STRING && options->infers_timestamps &&
        json_read_time(options, timestamp, node->text, &(Value){0}))
        return timestamp;
    if (node->kind >= JSON_STRING || options->primitives_as_strings)
        return type_simple(TYPE_STRING);
    return node->kind == JSON_BOOLEAN ? type_simple(TYPE_BOOLEAN) : number_type(node, options);
}

static const Type *widen(const Type *a, const Type *b) {
    if (type_equals(a, b))
        return a;
    if (!type_is_numeric(a) || !type_is_numeric(b))
        return type_simple(TYPE_STRING);
    int scale = MAX(a->scale, b->scale);
    int whole = MAX(a->kind == TYPE_LONG ? LONG_DIGITS : a->precision - a->scale,
                    b->kind == TYPE_LONG ? LONG_DIGITS : b->precision - b->scale);
    return type_is_float(a) || type_is_float(b) || whole + scale > DECIMAL_MAX_PRECISION
               ? type_simple(TYPE_DOUBLE)
               : type_decimal(whole + scale, scale);
}

static int compare_keys(const void *a, const void *b) {
    return slice_compare((*(const Json *const *)a)->key, (*(const Json *const *)b)->key);
}

static Status infer(Arena *arena, const Json *const *nodes, size_t count,
                    const JsonOptions *options, const Type **out, Error *err);

static Status infer_struct(Arena *arena, Nodes members, const JsonOptions *options,
                           const Type **out, Error *err) {
    Fields fields = {0};
    if (members.count)
        qsort((void *)members.items, members.count, sizeof *members.items, compare_keys);
    for (size_t start = 0, end = 1; start < members.count; start = end++) {
        Slice key = members.items[start]->key;
        while (end < members.count && slice_equals(members.items[end]->key, key))
            end++;
        Field field = {.nullable = true};
        TRY(infer(arena, members.items + start, end - start, options, &field.type, err));
        TRY(arena_text(arena, key, &field.name, err));
        if (field.type && key.size)
            TRY(LIST_PUSH(arena, fields, field, err));
    }
    *out = NULL;
    return fields.count ? type_struct(arena, fields.items, fields.count, out, err) : STATUS_OK;
}

/* `*out` is NULL for what Spark drops: a struct with no fields, or an array of those. */
static Status infer(Arena *arena, const Json *const *nodes, size_t count,
                    const JsonOptions *options, const Type **out, Error *err) {
    Nodes children = {0};
    unsigned kinds = 0;
    *out = NULL;
    for (size_t i = 0; i < count; i++) {
        const Json *node = nodes[i];
        if (node->kind == JSON_NULL || (node->kind == JSON_STRING && !node->text.size))
            continue;
        kinds |= 1U << node->kind;
        *out = *out ? widen(*out, scalar_type(node, options)) : scalar_type(node, options);
        FOR_EACH_JSON (child, node)
            TRY(LIST_PUSH(arena, children, child, err));
    }
    if (kinds == 1U << JSON_OBJECT)
        return infer_struct(arena, children, options, out, err);
    if (kinds == 1U << JSON_ARRAY) {
        TRY(infer(arena, children.items, children.count, options, out, err));
        return *out ? type_array(arena, *out, true, out, err) : STATUS_OK;
    }
    if (!*out && !options->drops_null_fields)
        *out = type_simple(TYPE_STRING);
    return STATUS_OK;
}

Status json_infer_type(Arena *arena, const Json *const *nodes, size_t count,
                       const JsonOptions *options, const Type **out, Error *err) {
    TRY(infer(arena, nodes, count, options, out, err));
    if (*out)
        return STATUS_OK;
    TRY(type_struct(arena, NULL, 0, out, err));
    return count && nodes[0]->kind == JSON_ARRAY ? type_array(arena, *out, true, out, err)
                                                 : STATUS_OK;
}
