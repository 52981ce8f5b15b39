/* Which stored types answer to which SQL types, and the loops between them. */
#include "formats/parquet/conversion.h"

#include "base/cpu.h"
#include "column/decimal.h"
#include "formats/parquet/schema.h"

enum { JULIAN_DAY_OF_1970 = 2440588, NANOS_PER_MICRO = 1000, MICROS_PER_MILLI = 1000, BLOCK = 256 };

/* ---- Choosing. ---- */

static bool is_timestamp(const Type *type) {
    return type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMESTAMP_NTZ;
}

/* As in Spark, a timestamp reads as either kind, and only one with a zone is rebased. */
static bool choose_timestamp(const ParquetFile *file, Conversion *out) {
    const SchemaNode *leaf = out->leaf;
    bool is_int96 = leaf->element->type == STORED_INT96;
    out->rebases = out->type->kind == TYPE_TIMESTAMP &&
                   (is_int96 ? file->rebasing.int96 : file->rebasing.datetimes);
    if (is_int96)
        return true;
    if (leaf->element->type != STORED_INT64 || leaf->logical.kind != LOGICAL_TIMESTAMP)
        return false;
    out->from_nanos = leaf->logical.unit == TIME_NANOS;
    out->multiplier = leaf->logical.unit == TIME_MILLIS ? MICROS_PER_MILLI : 1;
    out->is_native = leaf->logical.unit == TIME_MICROS && !out->rebases;
    return leaf->logical.unit != TIME_UNKNOWN;
}

static bool choose_from_integer(const Type *stored, Conversion *out) {
    const Type *type = out->type;
    bool is_int32 = out->leaf->element->type == STORED_INT32;
    switch (type->kind) {
    case TYPE_DECIMAL:
        out->multiplier = DECIMAL_POWERS[type->scale];
        return true;
    case TYPE_DOUBLE:
        return is_int32;
    case TYPE_DATE:
        return is_int32 && out->leaf->logical.kind == LOGICAL_NONE;
    case TYPE_YEAR_MONTH:
        return out->is_native = stored->kind == TYPE_INT && !out->is_unsigned;
    case TYPE_DAY_TIME:
        return out->is_native = stored->kind == TYPE_LONG && !out->is_unsigned;
    default:
        out->is_native = stored->kind == type->kind && !out->is_unsigned;
        return type_is_integer(type);
    }
}

static bool choose_from_decimal(const Type *stored, Conversion *out) {
    const Type *type = out->type;
    if (type->kind != TYPE_DECIMAL || type->scale < stored->scale)
        return false;
    out->multiplier = DECIMAL_POWERS[type->scale - stored->scale];
    out->is_native = type->scale == stored->scale && type->precision == stored->precision &&
                     out->leaf->element->type != STORED_BYTE_ARRAY;
    return true;
}

static bool choose_meaning(const ParquetFile *file, Conversion *out) {
    const SchemaNode *leaf = out->leaf;
    const Type *stored = leaf_type(leaf), *type = out->type;
    if (type->physical == PHYSICAL_STRING) {
        out->is_native = leaf->element->type == STORED_BYTE_ARRAY;
        return leaf->element->type >= STORED_BYTE_ARRAY && leaf->logical.kind != LOGICAL_DECIMAL;
    }
    if (stored && stored->kind == TYPE_DATE) {
        out->rebases = file->rebasing.datetimes;
        out->multiplier = type->kind == TYPE_DATE ? 1 : MICROS_PER_DAY;
        out->is_native = type->kind == TYPE_DATE && !out->rebases;
        return type->kind == TYPE_DATE || type->kind == TYPE_TIMESTAMP_NTZ;
    }
    if (is_timestamp(type))
        return choose_timestamp(file, out);
    if (!stored)
        return false;
    if (type_is_integer(stored) || out->is_unsigned)
        return choose_from_integer(stored, out);
    if (stored->kind == TYPE_DECIMAL)
        return choose_from_decimal(stored, out);
    out->is_native = stored->kind == type->kind;
    return out->is_native || (stored->kind == TYPE_FLOAT && type->kind == TYPE_DOUBLE);
}

static ConversionKind choose_loop(const Conversion *conversion) {
    StoredType stored = conversion->leaf->element->type;
    const Type *type = conversion->type;
    if (type->physical == PHYSICAL_STRING)
        return stored == STORED_FIXED ? CONVERSION_FIXED_BYTES : CONVERSION_COPY;
    if (stored == STORED_BOOLEAN || (conversion->is_native && stored != STORED_FIXED &&
                                     conversion->leaf->width == type_width(type)))
        return CONVERSION_COPY;
    if (stored == STORED_FLOAT)
        return CONVERSION_WIDEN_FLOAT;
    if (stored == STORED_INT32 && type->physical == PHYSICAL_I64 && !conversion->is_unsigned &&
        (conversion->is_native || type->kind == TYPE_LONG))
        return CONVERSION_WIDEN_INT32;
    return CONVERSION_NUMBER;
}

bool conversion_choose(const ParquetFile *file, const SchemaNode *leaf, const Type *type,
                       Conversion *out) {
    *out = (Conversion){
        .leaf = leaf,
        .type = type,
        .is_unsigned = leaf->logical.kind == LOGICAL_INTEGER && !leaf->logical.is_signed,
        .multiplier = 1,
        .zone = file->rebasing.zone,
    };
    if (leaf->kind != NODE_LEAF || !choose_meaning(file, out))
        return false;
    out->kind = choose_loop(out);
    return true;
}

bool leaf_is_native(const ParquetFile *file, const SchemaNode *leaf, const Type *type) {
    Conversion conversion;
    return conversion_choose(file, leaf, type, &conversion) && conversion.is_native;
}

/* ---- Running. ---- */

#define LOAD(T, pointer)                                                                           \
    ({                                                                                             \
        T loaded_;                                                                                 \
        memcpy(&loaded_, pointer, sizeof loaded_);                                                 \
        loaded_;                                                                                   \
    })

VECTORISED static void widen_int32(const uint8_t *in, size_t count, int64_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = LOAD(int32_t, in + i * sizeof(int32_t));
}

static bool load_big_endian(const uint8_t *bytes, size_t size, Int128 *out) {
    for (; size > sizeof *out; bytes++, size--) /* only the sign may come before 16 bytes */
        if (bytes[0] != (uint8_t)((int8_t)bytes[1] >> 7))
            return false;
    UInt128 value = size && (int8_t)bytes[0] < 0 ? ~(UInt128)0 : 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    *out = (Int128)value;
    return true;
}

static bool load_fixed(const uint8_t *in, size_t width, size_t count, Int128 *out) {
    for (size_t i = 0; i < count; i++, in += width) {
        uint64_t high = __builtin_bswap64(LOAD(uint64_t, in));
        if (width <= 8)
            out[i] = (int64_t)high >> (64 - 8 * width);
        else if (width <= 16)
            out[i] = (Int128)((UInt128)high << 64 | __builtin_bswap64(LOAD(uint64_t, in + 8))) >>
                     (128 - 8 * width);
        else if (!load_big_endian(in, width, &out[i]))
            return false;
    }
    return true;
}

/* | nanoseconds of the day:8 | Julian day:4 |   The sum wraps, as it did when Spark wrote it. */
static int64_t int96_micros(const uint8_t *value) {
    uint64_t days = (uint64_t)((int64_t)LOAD(int32_t, value + 8) - JULIAN_DAY_OF_1970);
    return (int64_t)(days * MICROS_PER_DAY + (uint64_t)(LOAD(int64_t, value) / NANOS_PER_MICRO));
}

static bool load_numbers(const Conversion *conversion, const uint8_t *in, size_t count,
                         Int128 *out) {
    bool is_unsigned = conversion->is_unsigned;
    switch (conversion->leaf->element->type) {
    case STORED_INT32:
        for (size_t i = 0; i < count; i++, in += 4)
            out[i] = is_unsigned ? (int64_t)LOAD(uint32_t, in) : LOAD(int32_t, in);
        return true;
    case STORED_INT64:
        for (size_t i = 0; i < count; i++, in += 8)
            out[i] = is_unsigned ? (Int128)LOAD(uint64_t, in) : LOAD(int64_t, in);
        return true;
    case STORED_INT96:
        for (size_t i = 0; i < count; i++, in += 12)
            out[i] = int96_micros(in);
        return true;
    case STORED_FIXED:
        return load_fixed(in, conversion->leaf->width, count, out);
    default:
        for (size_t i = 0; i < count; i++) {
            Slice bytes = string_slice((const StringView *)(const void *)in + i);
            if (!load_big_endian((const uint8_t *)bytes.data, bytes.size, &out[i]))
                return false;
        }
        return true;
    }
}

static bool adjust_numbers(const Conversion *conversion, Int128 *values, size_t count) {
    bool from_days = conversion->leaf->logical.kind == LOGICAL_DATE, overflow = false;
    if (conversion->from_nanos)
        for (size_t i = 0; i < count; i++)
            values[i] = floor_divide((int64_t)values[i], NANOS_PER_MICRO);
    if (conversion->rebases && from_days)
        for (size_t i = 0; i < count; i++)
            values[i] = calendar_rebase_days((int32_t)values[i]);
    if (conversion->multiplier != 1)
        for (size_t i = 0; i < count; i++)
            overflow |= __builtin_mul_overflow(values[i], conversion->multiplier, &values[i]);
    if (conversion->rebases && !from_days)
        for (size_t i = 0; i < count; i++)
            if (values[i] == (int64_t)values[i])
                values[i] = calendar_rebase_micros(conversion->zone, (int64_t)values[i]);
    if (conversion->type->kind == TYPE_DECIMAL && !conversion->is_native)
        for (size_t i = 0; i < count; i++)
            overflow |= !decimal_fits(values[i], conversion->type->precision);
    return !overflow;
}

static bool store_numbers(Physical physical, const Int128 *values, size_t count, void *out) {
    bool overflow = false;
    switch (physical) {
#define STORE(id, name, T)                                                                         \
    case id:                                                                                       \
        for (size_t i = 0; i < count; i++) {                                                       \
            ((T *)out)[i] = (T)values[i];                                                          \
            overflow |= (T)values[i] != values[i];                                                 \
        }                                                                                          \
        break;
        SMALL_INTEGER_PHYSICALS(STORE)
#undef STORE
    case PHYSICAL_I128:
        memcpy(out, values, count * sizeof *values);
        break;
    default:
        for (size_t i = 0; i < count; i++)
            ((double *)out)[i] = (double)(int64_t)values[i];
    }
    return !overflow;
}

static bool convert_numbers(const Conversion *conversion, const uint8_t *in, size_t count,
                            uint8_t *out) {
    size_t in_width = conversion->leaf->width ? conversion->leaf->width : sizeof(StringView);
    size_t out_width = type_width(conversion->type);
    Int128 values[BLOCK];
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t size = MIN(count - done, BLOCK);
        if (!load_numbers(conversion, in + done * in_width, size, values) ||
            !adjust_numbers(conversion, values, size) ||
            !store_numbers(conversion->type->physical, values, size, out + done * out_width))
            return false;
    }
    return true;
}

bool conversion_run(const Conversion *conversion, const void *in, uint32_t count, void *out) {
    size_t width = conversion->leaf->width;
    switch (conversion->kind) {
    case CONVERSION_COPY:
        memcpy(out, in, count * type_width(conversion->type));
        return true;
    case CONVERSION_WIDEN_INT32:
        widen_int32(in, count, out);
        return true;
    case CONVERSION_FIXED_BYTES:
        for (size_t i = 0; i < count; i++)
            ((StringView *)out)[i] = string_view((const char *)in + i * width, width);
        return true;
    case CONVERSION_WIDEN_FLOAT:
        for (size_t i = 0; i < count; i++)
            ((double *)out)[i] = LOAD(float, (const char *)in + i * width);
        return true;
    default:
        return convert_numbers(conversion, in, count, out);
    }
}
