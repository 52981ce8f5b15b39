/* A container's children are written first, and its header is put before them when it closes. */
#include "column/variant_builder.h"

#include <stdlib.h>

#include "base/limits.h"
#include "column/compare.h"
#include "column/decimal.h"

enum { LONGEST_SHORT_STRING = 63, FIRST_KEY_SLOTS = 64 };

typedef struct Child {
    uint32_t key_id;
    size_t offset;
} Child;

#define BUILDER_BYTES(builder)                                                                     \
    {                                                                                              \
        &(builder)->value, &(builder)->children, &(builder)->keys, &(builder)->key_ends,           \
            &(builder)->key_slots                                                                  \
    }

VariantBuilder variant_builder_start(Budget *budget) {
    const Bytes empty = {.budget = budget};
    return (VariantBuilder){empty, empty, empty, empty, empty};
}

void variant_builder_release(VariantBuilder *builder) {
    Bytes *all[] = BUILDER_BYTES(builder);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        bytes_release(all[i]);
}

void variant_builder_reset(VariantBuilder *builder) {
    Bytes *all[] = BUILDER_BYTES(builder);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i]->size = 0;
}

/* ---- Keys ---- */

static uint32_t key_count(const VariantBuilder *builder) {
    return (uint32_t)(builder->key_ends.size / sizeof(size_t));
}

static Slice key_text(const VariantBuilder *builder, uint32_t id) {
    const size_t *ends = (const size_t *)builder->key_ends.data;
    size_t start = id ? ends[id - 1] : 0;
    return (Slice){(const char *)builder->keys.data + start, ends[id] - start};
}

/* It holds the key's id + 1, or 0. */
static uint32_t *key_slot(const VariantBuilder *builder, Slice key) {
    uint32_t *slots = (uint32_t *)builder->key_slots.data;
    size_t mask = builder->key_slots.size / sizeof *slots - 1;
    size_t place = hash_bytes(key.data, key.size) & mask;
    while (slots[place] && !slice_equals(key_text(builder, slots[place] - 1), key))
        place = (place + 1) & mask;
    return &slots[place];
}

static Status find_key(VariantBuilder *builder, Slice key, uint32_t *id, Error *err) {
    uint32_t count = key_count(builder);
    Bytes *slots = &builder->key_slots;
    if (2 * count * sizeof *id >= slots->size) {
        size_t size = MAX(4 * slots->size, FIRST_KEY_SLOTS * sizeof *id);
        TRY(bytes_reserve(slots, size - slots->size, err));
        memset(slots->data, 0, slots->size = size);
        for (uint32_t i = 0; i < count; i++)
            *key_slot(builder, key_text(builder, i)) = i + 1;
    }
    uint32_t *slot = key_slot(builder, key);
    if (!*slot) {
        TRY(bytes_append_slice(&builder->keys, key, err));
        TRY(bytes_append(&builder->key_ends, &builder->keys.size, sizeof(size_t), err));
        *slot = count + 1;
    }
    *id = *slot - 1;
    return STATUS_OK;
}

/* ---- Scalars ---- */

static Status add_primitive(VariantBuilder *builder, int primitive, const void *payload,
                            size_t size, Error *err) {
    TRY(bytes_append_byte(&builder->value, (uint8_t)(primitive << 2), err));
    return bytes_append(&builder->value, payload, size, err);
}

Status variant_add_integer(VariantBuilder *builder, int64_t integer, Error *err) {
    int step = (integer != (int8_t)integer) + (integer != (int16_t)integer) +
               (integer != (int32_t)integer);
    return add_primitive(builder, PRIMITIVE_INT8 + step, &integer, (size_t)1 << step, err);
}

static Status add_decimal(VariantBuilder *builder, Int128 unscaled, uint8_t scale, Error *err) {
    int step = 0;
    for (int digits = 9; digits <= DECIMAL_I64_PRECISION; digits += 9)
        step += scale > digits || !decimal_fits(unscaled, digits);
    TRY(add_primitive(builder, PRIMITIVE_DECIMAL4 + step, &scale, 1, err));
    return bytes_append(&builder->value, &unscaled, (size_t)4 << step, err);
}

static Status add_bytes(VariantBuilder *builder, int primitive, Slice bytes, Error *err) {
    uint32_t size = (uint32_t)bytes.size;
    TRY(primitive == PRIMITIVE_STRING && size <= LONGEST_SHORT_STRING
            ? bytes_append_byte(&builder->value, (uint8_t)(size << 2 | BASIC_SHORT_STRING), err)
            : add_primitive(builder, primitive, &size, sizeof size, err));
    return bytes_append_slice(&builder->value, bytes, err);
}

Status variant_add_value(VariantBuilder *builder, const Type *type, Value value, Error *err) {
    switch (value.is_null ? TYPE_NULL : type->kind) {
    case TYPE_NULL:
        return add_primitive(builder, PRIMITIVE_NULL, NULL, 0, err);
    case TYPE_BOOLEAN:
        return add_primitive(builder, value.integer ? PRIMITIVE_TRUE : PRIMITIVE_FALSE, NULL, 0,
                             err);
    case TYPE_FLOAT:
        return add_primitive(builder, PRIMITIVE_FLOAT, &(float){(float)value.real}, 4, err);
    case TYPE_DOUBLE:
        return add_primitive(builder, PRIMITIVE_DOUBLE, &value.real, 8, err);
    case TYPE_DECIMAL:
        return add_decimal(builder, value.integer, type->scale, err);
    case TYPE_STRING:
        return add_bytes(builder, PRIMITIVE_STRING, value.bytes, err);
    case TYPE_BINARY:
        return add_bytes(builder, PRIMITIVE_BINARY, value.bytes, err);
    case TYPE_DATE:
        return add_primitive(builder, PRIMITIVE_DATE, &value.integer, 4, err);
    case TYPE_TIMESTAMP:
        return add_primitive(builder, PRIMITIVE_TIMESTAMP, &value.integer, 8, err);
    case TYPE_TIMESTAMP_NTZ:
        return add_primitive(builder, PRIMITIVE_TIMESTAMP_NTZ, &value.integer, 8, err);
    case TYPE_VARIANT:
        return variant_add(builder, variant_open(value.bytes), err);
    default:
        return variant_add_integer(builder, (int64_t)value.integer, err);
    }
}

/* ---- Containers ---- */

static Status next_child(VariantBuilder *builder, uint32_t key_id, Error *err) {
    TRY(bytes_reserve(&builder->children, sizeof(Child), err));
    *(Child *)(builder->children.data + builder->children.size) =
        (Child){key_id, builder->value.size};
    builder->children.size += sizeof(Child);
    return STATUS_OK;
}

Status variant_next_element(VariantBuilder *builder, Error *err) {
    return next_child(builder, 0, err);
}

Status variant_next_member(VariantBuilder *builder, Slice key, Error *err) {
    uint32_t id;
    TRY(find_key(builder, key, &id, err));
    return next_child(builder, id, err);
}

static int compare_members(const void *a, const void *b, void *builder) {
    Slice left = key_text(builder, ((const Child *)a)->key_id);
    Slice right = key_text(builder, ((const Child *)b)->key_id);
    if (left.size && right.size && *left.data != *right.data)
        return (uint8_t)*left.data - (uint8_t)*right.data;
    return slice_compare(left, right);
}

/* For the few members of most objects, setting up qsort costs more than sorting. */
static void sort_few_members(VariantBuilder *builder, Child *members, size_t count) {
    for (size_t i = 1; i < count; i++) {
        Child member = members[i];
        size_t place = i;
        for (; place && compare_members(&member, &members[place - 1], builder) < 0; place--)
            members[place] = members[place - 1];
        members[place] = member;
    }
}

static Status sort_members(VariantBuilder *builder, Child *members, size_t count, Error *err) {
    enum { FEW_MEMBERS = 16 };
    if (count <= FEW_MEMBERS)
        sort_few_members(builder, members, count);
    else
        qsort_r(members, count, sizeof *members, compare_members, builder);
    for (size_t i = 1; i < count; i++)
        if (members[i].key_id == members[i - 1].key_id)
            return error_set(err, ERR_VARIANT_DUPLICATE_KEY,
                             "an object of a VARIANT has the key `%.*s` twice",
                             SLICE_ARGS(key_text(builder, members[i].key_id)));
    return STATUS_OK;
}

static size_t width_for(size_t largest) {
    return 1 + (largest > 0xff) + (largest > 0xffff) + (largest > 0xffffff);
}

static uint8_t *put(uint8_t *out, size_t number, size_t width) {
    for (; width--; number >>= 8)
        *out++ = (uint8_t)number;
    return out;
}

Status variant_close(VariantBuilder *builder, VariantMark mark, VariantKind kind, Error *err) {
    size_t count = (builder->children.size - mark.children_bytes) / sizeof(Child);
    Child *children = count ? (Child *)(builder->children.data + mark.children_bytes) : NULL;
    if (kind == VARIANT_OBJECT && count)
        TRY(sort_members(builder, children, count, err));
    size_t data_bytes = builder->value.size - mark.value_bytes;
    size_t count_width = count > 0xff ? 4 : 1;
    size_t id_width = kind == VARIANT_OBJECT ? width_for(key_count(builder)) : 0;
    size_t offset_width = width_for(data_bytes);
    size_t header_bytes = 1 + count_width + count * id_width + (count + 1) * offset_width;
    TRY(bytes_reserve(&builder->value, header_bytes, err));
    uint8_t *out = builder->value.data + mark.value_bytes;
    memmove(out + header_bytes, out, data_bytes);
    size_t is_large = count_width > 1;
    size_t info =
        (id_width ? is_large << 4 | (id_width - 1) << 2 : is_large << 2) | (offset_width - 1);
    *out++ = (uint8_t)(info << 2 | (id_width ? BASIC_OBJECT : BASIC_ARRAY));
    out = put(out, count, count_width);
    for (size_t i = 0; i < count; i++)
        out = put(out, children[i].key_id, id_width);
    for (size_t i = 0; i < count; i++)
        out = put(out, children[i].offset - mark.value_bytes, offset_width);
    put(out, data_bytes, offset_width);
    builder->value.size += header_bytes;
    builder->children.size = mark.children_bytes;
    return STATUS_OK;
}

Status variant_add(VariantBuilder *builder, Variant variant, Error *err) {
    VariantKind kind = variant_kind(variant);
    if (kind < VARIANT_OBJECT)
        return bytes_append_slice(&builder->value, variant_value_bytes(variant), err);
    VariantMark mark = variant_mark(builder);
    for (uint32_t i = 0, count = variant_count(variant); i < count; i++) {
        TRY(kind == VARIANT_OBJECT ? variant_next_member(builder, variant_key(variant, i), err)
                                   : variant_next_element(builder, err));
        TRY(variant_add(builder, variant_child(variant, i), err));
    }
    return variant_close(builder, mark, kind, err);
}

Status variant_add_row(VariantBuilder *builder, const Vector *vector, uint32_t row, Error *err) {
    const Type *type = vector->type;
    if (vector_is_null(vector, row))
        return variant_add_value(builder, type, VALUE_NULL, err);
    if (!type_is_nested(type))
        return variant_add_value(builder, type, vector_get(vector, row), err);
    VariantMark mark = variant_mark(builder);
    if (type->kind == TYPE_STRUCT) {
        for (size_t i = 0; i < type->field_count; i++) {
            TRY(variant_next_member(builder, slice_of(type->fields[i].name), err));
            TRY(variant_add_row(builder, vector->children[i], vector_slot(vector, row), err));
        }
        return variant_close(builder, mark, VARIANT_OBJECT, err);
    }
    bool is_map = type->kind == TYPE_MAP;
    ListEntry entry = VECTOR_AT(vector, ListEntry, row);
    for (uint32_t i = entry.offset; i < entry.offset + entry.length; i++) {
        TRY(is_map ? variant_next_member(builder, vector_string(vector->children[0], i), err)
                   : variant_next_element(builder, err));
        TRY(variant_add_row(builder, vector->children[is_map], i, err));
    }
    return variant_close(builder, mark, is_map ? VARIANT_OBJECT : VARIANT_ARRAY, err);
}

Status variant_finish(VariantBuilder *builder, Bytes *out, Error *err) {
    size_t count = key_count(builder);
    size_t width = width_for(MAX(count, builder->keys.size));
    size_t header_bytes = 1 + (count + 2) * width;
    if (header_bytes + builder->keys.size + builder->value.size > LIMIT_VALUE_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a VARIANT is larger than %d bytes",
                         LIMIT_VALUE_BYTES);
    TRY(bytes_reserve(out, header_bytes, err));
    uint8_t *next = out->data + out->size;
    *next++ = (uint8_t)((width - 1) << 6 | VARIANT_VERSION);
    next = put(put(next, count, width), 0, width);
    for (size_t i = 0; i < count; i++)
        next = put(next, ((const size_t *)builder->key_ends.data)[i], width);
    out->size += header_bytes;
    TRY(bytes_append_slice(out, bytes_slice(&builder->keys), err));
    TRY(bytes_append_slice(out, bytes_slice(&builder->value), err));
    variant_builder_reset(builder);
    return STATUS_OK;
}
