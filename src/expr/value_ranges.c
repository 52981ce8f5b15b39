/* Each value maps to a 64-bit key that keeps its order, though different values may share a key:
 * a string gives the eight bytes after the prefix that all share. Up to EXACT_VALUES keys are
 * sorted. More are cut to BUCKET_BITS bits and marked in a bitmap, which needs no sorting. */
#include "expr/value_ranges.h"

#include <math.h>

enum { EXACT_VALUES = 1 << 18, BUCKET_BITS = 19, DIGIT_BITS = 11 };

#define SIGN_BIT (UINT64_C(1) << 63)

static uint64_t real_key(double real) {
    uint64_t bits;
    real = isnan(real) ? NAN : real + 0.0; /* one NaN, and no -0.0 */
    memcpy(&bits, &real, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static uint64_t string_key(Slice bytes, size_t prefix_bytes) {
    uint64_t word = 0;
    if (bytes.size >= prefix_bytes + sizeof word)
        memcpy(&word, bytes.data + prefix_bytes, sizeof word);
    else if (bytes.size > prefix_bytes)
        memcpy(&word, bytes.data + prefix_bytes, bytes.size - prefix_bytes);
    return __builtin_bswap64(word);
}

/* For a value between the lowest and the highest. */
static uint64_t key_of(const ValueRanges *ranges, const Type *type, Value value) {
    uint64_t key;
    if (type->physical == PHYSICAL_STRING)
        key = string_key(value.bytes, ranges->prefix_bytes);
    else if (type_is_float(type))
        key = real_key(value.real);
    else
        key = (uint64_t)MIN(MAX(value.integer, INT64_MIN), INT64_MAX) ^ SIGN_BIT;
    return (key - ranges->base) >> ranges->shift;
}

/* Runs `body` with `value` as each value that is not NULL; the commonest types are read inline. */
#define FOR_EACH_VALUE(body)                                                                       \
    for (size_t chunk = 0; chunk < vector_count; chunk++) {                                        \
        const Vector *vector = vectors[chunk];                                                     \
        Physical physical = vector->type->physical;                                                \
        for (uint32_t row = 0; row < vector->count; row++) {                                       \
            if (vector_is_null(vector, row))                                                       \
                continue;                                                                          \
            Value value =                                                                          \
                physical == PHYSICAL_I64   ? value_integer(VECTOR_AT(vector, int64_t, row))        \
                : physical == PHYSICAL_I32 ? value_integer(VECTOR_AT(vector, int32_t, row))        \
                                           : vector_get(vector, row);                              \
            body;                                                                                  \
        }                                                                                          \
    }

static ALWAYS_INLINE bool is_less(const Type *type, Value a, Value b) {
    return type->physical <= PHYSICAL_I128 ? a.integer < b.integer : value_compare(type, a, b) < 0;
}

static size_t find_extremes(Vector *const *vectors, size_t vector_count, ValueRanges *ranges) {
    size_t count = 0;
    FOR_EACH_VALUE({
        if (!count || is_less(vector->type, value, ranges->lowest))
            ranges->lowest = value;
        if (!count || is_less(vector->type, ranges->highest, value))
            ranges->highest = value;
        count++;
    })
    return count;
}

static Status radix_sort(Budget *budget, ValueRanges *ranges, int bits, Error *err) {
    SCOPED(memory_free) uint64_t *other = NULL;
    TRY(MEMORY_ARRAY(budget, other, ranges->count, err));
    uint64_t mask = (1 << DIGIT_BITS) - 1;
    for (int shift = 0; shift < bits; shift += DIGIT_BITS) {
        uint64_t *keys = ranges->keys;
        uint32_t starts[(1 << DIGIT_BITS) + 1] = {0};
        for (size_t i = 0; i < ranges->count; i++)
            starts[(keys[i] >> shift & mask) + 1]++;
        for (size_t digit = 0; digit < mask; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < ranges->count; i++)
            other[starts[keys[i] >> shift & mask]++] = keys[i];
        ranges->keys = other;
        other = keys;
    }
    return STATUS_OK;
}

static Status mark_buckets(Budget *budget, Vector *const *vectors, size_t vector_count,
                           ValueRanges *ranges, Error *err) {
    SCOPED(memory_free) uint64_t *bitmap = NULL;
    size_t words = (1 << BUCKET_BITS) / 64, marked = 0;
    TRY(MEMORY_ZEROED(budget, bitmap, words, err));
    FOR_EACH_VALUE({
        uint64_t key = key_of(ranges, vector->type, value);
        bitmap[key / 64] |= UINT64_C(1) << key % 64;
    })
    for (size_t i = 0; i < words; i++)
        marked += (size_t)__builtin_popcountll(bitmap[i]);
    TRY(MEMORY_ARRAY(budget, ranges->keys, marked, err));
    for (size_t i = 0; i < words; i++)
        for (uint64_t word = bitmap[i]; word; word &= word - 1)
            ranges->keys[ranges->count++] = i * 64 + (uint64_t)__builtin_ctzll(word);
    return STATUS_OK;
}

Status value_ranges_build(Budget *budget, Vector *const *vectors, size_t vector_count,
                          ValueRanges *out, Error *err) {
    value_ranges_release(out);
    size_t count = find_extremes(vectors, vector_count, out);
    if (!count)
        return STATUS_OK;
    const Type *type = vectors[0]->type;
    if (type->physical == PHYSICAL_STRING) {
        Slice low = out->lowest.bytes, high = out->highest.bytes;
        while (out->prefix_bytes < MIN(low.size, high.size) &&
               low.data[out->prefix_bytes] == high.data[out->prefix_bytes])
            out->prefix_bytes++;
    }
    out->base = key_of(out, type, out->lowest);
    int bits = 64 - __builtin_clzll(key_of(out, type, out->highest) | 1);
    if (count > EXACT_VALUES) {
        out->shift = MAX(bits - BUCKET_BITS, 0);
        return mark_buckets(budget, vectors, vector_count, out, err);
    }
    TRY(MEMORY_ARRAY(budget, out->keys, count, err));
    FOR_EACH_VALUE(out->keys[out->count++] = key_of(out, type, value))
    return radix_sort(budget, out, bits, err);
}

void value_ranges_release(ValueRanges *ranges) {
    memory_free(&ranges->keys);
    *ranges = (ValueRanges){0};
}

bool value_ranges_overlap(const ValueRanges *ranges, const Type *type, Value min, Value max) {
    if (!ranges->count)
        return false;
    if (min.is_null || is_less(type, min, ranges->lowest))
        min = ranges->lowest;
    if (max.is_null || is_less(type, ranges->highest, max))
        max = ranges->highest;
    if (is_less(type, max, min))
        return false;
    uint64_t from = key_of(ranges, type, min);
    size_t low = 0, high = ranges->count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges->keys[middle] < from)
            low = middle + 1;
        else
            high = middle;
    }
    return ranges->keys[low] <= key_of(ranges, type, max);
}
