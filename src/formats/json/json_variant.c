/* JSON as a VARIANT. */
#include "formats/json/json_variant.h"

#include "column/text.h"

static Status add_number(VariantBuilder *builder, Slice text, Error *err) {
    enum { SHORT_DIGITS = 18 };
    bool is_negative = *text.data == '-';
    size_t end = is_negative;
    int64_t whole = 0;
    for (; end < MIN(text.size, (size_t)SHORT_DIGITS) && (uint8_t)(text.data[end] - '0') < 10;
         end++)
        whole = whole * 10 + (text.data[end] - '0');
    if (end == text.size)
        return variant_add_integer(builder, is_negative ? -whole : whole, err);
    const char *point = memchr(text.data, '.', text.size);
    size_t scale = point ? (size_t)(text.data + text.size - point - 1) : 0;
    bool is_exact = !memchr(text.data, 'e', text.size) && !memchr(text.data, 'E', text.size) &&
                    scale <= DECIMAL_MAX_PRECISION;
    const Type *types[] = {is_exact && !point ? type_simple(TYPE_LONG) : NULL,
                           is_exact ? type_decimal(DECIMAL_MAX_PRECISION, (int)scale) : NULL,
                           type_simple(TYPE_DOUBLE)};
    Value value;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i] && text_parse(types[i], text, NULL, &value))
            return variant_add_value(builder, types[i], value, err);
    return error_set(err, ERR_MALFORMED_JSON, "%.*s is no number", SLICE_ARGS(text));
}

Status variant_add_json(VariantBuilder *builder, const Json *node, Error *err) {
    switch (node->kind) {
    case JSON_NULL:
        return variant_add_value(builder, type_simple(TYPE_NULL), VALUE_NULL, err);
    case JSON_BOOLEAN:
        return variant_add_value(builder, type_simple(TYPE_BOOLEAN),
                                 value_integer(node->text.data[0] == 't'), err);
    case JSON_NUMBER:
        return add_number(builder, node->text, err);
    case JSON_STRING:
        return variant_add_value(builder, type_simple(TYPE_STRING), value_bytes(node->text), err);
    default:
        break;
    }
    bool is_object = node->kind == JSON_OBJECT;
    VariantMark mark = variant_mark(builder);
    FOR_EACH_JSON (child, node) {
        TRY(is_object ? variant_next_member(builder, child->key, err)
                      : variant_next_element(builder, err));
        TRY(variant_add_json(builder, child, err));
    }
    return variant_close(builder, mark, is_object ? VARIANT_OBJECT : VARIANT_ARRAY, err);
}
