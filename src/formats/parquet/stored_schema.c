/* Maps types to schema elements, with both the logical and the older converted annotation, and
 * values to their PLAIN bytes. */
#include "formats/parquet/stored_schema.h"

#include "base/cpu.h"
#include "base/limits.h"
#include "column/decimal.h"
#include "column/string_pack.h"
#include "column/variant.h"

static void annotate(SchemaElement *element, LogicalKind kind, ConvertedType converted) {
    element->logical.kind = kind;
    element->has_converted_type = true;
    element->converted_type = converted;
}

static void describe_decimal(const Type *type, SchemaElement *element) {
    annotate(element, LOGICAL_DECIMAL, CONVERTED_DECIMAL);
    element->has_scale = true;
    element->scale = element->logical.scale = type->scale;
    element->precision = element->logical.precision = type->precision;
    if (type->precision <= DECIMAL_I64_PRECISION) {
        element->type = type->precision <= 9 ? STORED_INT32 : STORED_INT64;
        return;
    }
    element->type = STORED_FIXED;
    element->type_length = 8;
    while ((UInt128)DECIMAL_POWERS[type->precision] >> (element->type_length * 8 - 1))
        element->type_length++;
}

static void describe_leaf(const Type *type, SchemaElement *element) {
    static const StoredType STORED[] = {
        [PHYSICAL_I8] = STORED_INT32,         [PHYSICAL_I16] = STORED_INT32,
        [PHYSICAL_I32] = STORED_INT32,        [PHYSICAL_I64] = STORED_INT64,
        [PHYSICAL_F32] = STORED_FLOAT,        [PHYSICAL_F64] = STORED_DOUBLE,
        [PHYSICAL_STRING] = STORED_BYTE_ARRAY};
    element->has_type = true;
    element->type = STORED[type->physical];
    switch (type->kind) {
    case TYPE_NULL:
        element->logical.kind = LOGICAL_NULL;
        break;
    case TYPE_BOOLEAN:
        element->type = STORED_BOOLEAN;
        break;
    case TYPE_BYTE:
    case TYPE_SHORT:
        annotate(element, LOGICAL_INTEGER,
                 type->kind == TYPE_BYTE ? CONVERTED_INT_8 : CONVERTED_INT_16);
        element->logical.bit_width = (int8_t)(type_width(type) * 8);
        element->logical.is_signed = true;
        break;
    case TYPE_DECIMAL:
        describe_decimal(type, element);
        break;
    case TYPE_STRING:
        annotate(element, LOGICAL_STRING, CONVERTED_UTF8);
        break;
    case TYPE_DATE:
        annotate(element, LOGICAL_DATE, CONVERTED_DATE);
        break;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        annotate(element, LOGICAL_TIMESTAMP, CONVERTED_TIMESTAMP_MICROS);
        element->logical.unit = TIME_MICROS;
        element->logical.is_utc = type->kind == TYPE_TIMESTAMP;
        break;
    default:
        break;
    }
}

typedef struct Walk {
    Arena *arena;
    StoredSchema *schema;
    size_t steps[LIMIT_TYPE_DEPTH];
} Walk;

static Status add_leaf(Walk *walk, SchemaElement *element, StoredLeaf leaf, Error *err) {
    if (walk->schema->leaves.count == LIMIT_COLUMNS)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a file cannot have more than %d leaf columns",
                         LIMIT_COLUMNS);
    describe_leaf(leaf.type, element);
    leaf.format = value_format_of(element);
    if (leaf.path.depth) {
        size_t *steps;
        TRY(ARENA_ARRAY(walk->arena, steps, leaf.path.depth, err));
        leaf.path.steps = memcpy(steps, walk->steps, leaf.path.depth * sizeof *steps);
    }
    TRY(LIST_PUSH(walk->arena, walk->schema->elements, *element, err));
    return LIST_PUSH(walk->arena, walk->schema->leaves, leaf, err);
}

/* `place` has the type, and the column, depth and levels of what lies above. */
static Status add_field(Walk *walk, const Field *field, bool optional, StoredLeaf place,
                        Error *err) {
    bool is_variant = place.type->kind == TYPE_VARIANT;
    const Type *type = is_variant ? variant_stored_type() : place.type;
    SchemaElement element = {.name = slice_of(field_stored_name(field)),
                             .has_field_id = field->stored && field->stored->has_id,
                             .field_id = field->stored ? field->stored->id : 0,
                             .has_repetition = true,
                             .repetition = optional ? REPETITION_OPTIONAL : REPETITION_REQUIRED};
    place.max_definition += optional;
    if (!type_is_nested(type))
        return add_leaf(walk, &element, place, err);
    if (type->field_count == 0)
        return error_set(err, ERR_EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE,
                         "Parquet cannot store `%s`, a struct with no fields", field->name);
    element.has_child_count = true;
    if (is_variant)
        element.logical = (LogicalType){.kind = LOGICAL_VARIANT, .version = VARIANT_VERSION};
    bool is_map = type->kind == TYPE_MAP;
    if (type->kind != TYPE_STRUCT) {
        element.child_count = 1;
        annotate(&element, is_map ? LOGICAL_MAP : LOGICAL_LIST,
                 is_map ? CONVERTED_MAP : CONVERTED_LIST);
        TRY(LIST_PUSH(walk->arena, walk->schema->elements, element, err));
        element = (SchemaElement){.name = slice_of(is_map ? "key_value" : "list"),
                                  .has_repetition = true,
                                  .repetition = REPETITION_REPEATED,
                                  .has_child_count = true};
        place.max_definition++;
        place.max_repetition++;
    }
    element.child_count = (int32_t)type->field_count;
    TRY(LIST_PUSH(walk->arena, walk->schema->elements, element, err));
    place.path.depth++;
    for (size_t i = 0; i < type->field_count; i++) {
        walk->steps[place.path.depth - 1] = i;
        place.type = type->fields[i].type;
        TRY(add_field(walk, &type->fields[i], !is_variant && (!is_map || i > 0), place, err));
    }
    return STATUS_OK;
}

Status stored_schema_create(Arena *arena, const Field *fields, size_t count, StoredSchema *out,
                            Error *err) {
    if (count == 0)
        return error_set(err, ERR_EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE,
                         "a Parquet file needs at least one column");
    *out = (StoredSchema){0};
    Walk walk = {.arena = arena, .schema = out};
    for (size_t i = 0; i < count; i++)
        TRY(add_field(&walk, &fields[i], true, (StoredLeaf){.column = i, .type = fields[i].type},
                      err));
    return STATUS_OK;
}

size_t plain_encoded_size(ValueFormat format, const Vector *vector, const uint32_t *slots,
                          size_t count) {
    if (format.width)
        return count * format.width;
    const StringView *views = vector->values;
    size_t size = count * sizeof(uint32_t);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&views[slots[MIN(i + 16, count - 1)]]);
        size += views[slots[i]].size;
    }
    return size;
}

/* Each value overwrites 16 bytes. */
static void encode_big_endian(const Vector *vector, const uint32_t *slots, size_t count,
                              uint32_t width, uint8_t *out) {
    bool is_wide = vector->type->physical == PHYSICAL_I128;
    uint32_t filled = width > sizeof(Int128) ? width - (uint32_t)sizeof(Int128) : 0;
    for (size_t i = 0; i < count; i++, out += width) {
        Int128 value = is_wide ? ((const Int128 *)vector->values)[slots[i]]
                               : ((const int64_t *)vector->values)[slots[i]];
        if (filled)
            memset(out, value < 0 ? 0xFF : 0, filled);
        UInt128 bits = (UInt128)value << (sizeof value + filled - width) * 8;
        uint64_t words[] = {__builtin_bswap64((uint64_t)(bits >> 64)),
                            __builtin_bswap64((uint64_t)bits)};
        memcpy(out + filled, words, sizeof words);
    }
}

#define GATHER(From, To)                                                                           \
    for (size_t i = 0; i < count; i++) {                                                           \
        To value = (To)((const From *)values)[slots[i]];                                           \
        memcpy(out + i * sizeof value, &value, sizeof value);                                      \
    }

VECTORISED static bool are_consecutive(const uint32_t *slots, uint32_t count) {
    if (count == 0 || slots[count - 1] - slots[0] != count - 1)
        return false;
    uint32_t differences = 0;
    for (uint32_t i = 0; i < count; i++)
        differences |= slots[i] ^ (slots[0] + i);
    return !differences;
}

static void encode_numbers(const void *values, size_t size, const uint32_t *slots, size_t count,
                           uint32_t width, uint8_t *out) {
    if (size == width && are_consecutive(slots, (uint32_t)count))
        memcpy(out, (const uint8_t *)values + slots[0] * size, count * size);
    else if (width == 1)
        GATHER(uint8_t, uint8_t)
    else if (width == 8)
        GATHER(int64_t, int64_t)
    else if (size == 1)
        GATHER(int8_t, int32_t) // NOLINT(bugprone-signed-char-misuse): TINYINT is a number
    else if (size == 2)
        GATHER(int16_t, int32_t)
    else if (size == 4)
        GATHER(int32_t, int32_t)
    else
        GATHER(int64_t, int32_t)
}

static Status encode_fixed_binaries(const StringView *views, const uint32_t *slots, size_t count,
                                    uint32_t width, uint8_t *out, Error *err) {
    for (size_t i = 0; i < count; i++) {
        Slice value = string_slice(&views[slots[i]]);
        if (value.size != width)
            return error_set(err, ERR_INTERNAL_ERROR, "a value of %zu bytes in a column of %u",
                             value.size, width);
        memcpy(out + i * width, value.data, width);
    }
    return STATUS_OK;
}

Status plain_encode(ValueFormat format, const Vector *vector, const uint32_t *slots, size_t count,
                    Bytes *out, Error *err) {
    size_t size = plain_encoded_size(format, vector, slots, count);
    return plain_encode_sized(format, vector, slots, count, size, out, err);
}

Status plain_encode_sized(ValueFormat format, const Vector *vector, const uint32_t *slots,
                          size_t count, size_t size, Bytes *out, Error *err) {
    TRY(bytes_reserve(out, size, err));
    uint8_t *next = out->data + out->size;
    const Type *type = vector->type;
    if (!format.width)
        strings_pack(vector->values, (Selection){slots, (uint32_t)count},
                     (StringPacking){.has_lengths = true}, (char *)next);
    else if (type->physical == PHYSICAL_STRING)
        TRY(encode_fixed_binaries(vector->values, slots, count, format.width, next, err));
    else if (type->kind == TYPE_DECIMAL && format.order != ORDER_SIGNED)
        encode_big_endian(vector, slots, count, format.width, next);
    else
        encode_numbers(vector->values, type_width(type), slots, count, format.width, next);
    out->size += size;
    return STATUS_OK;
}
