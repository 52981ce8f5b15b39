/* Each order has a loop that finds the extremes of many values; only those are cut and merged. */
#include "formats/parquet/statistics.h"

#include <math.h>

#include "base/cpu.h"

enum { KEPT_PREFIX_BYTES = 64 };

static const uint8_t LAST_CHARACTER[] = {0xF4, 0x8F, 0xBF, 0xBF}; /* U+10FFFF */

ValueFormat value_format_of(const SchemaElement *leaf) {
    int converted = leaf->has_converted_type ? (int)leaf->converted_type : -1;
    bool is_decimal = leaf->logical.kind == LOGICAL_DECIMAL || converted == CONVERTED_DECIMAL;
    bool is_unsigned = (leaf->logical.kind == LOGICAL_INTEGER && !leaf->logical.is_signed) ||
                       (converted >= CONVERTED_UINT_8 && converted <= CONVERTED_UINT_64);
    switch (leaf->type) {
    case STORED_BOOLEAN:
        return (ValueFormat){ORDER_SIGNED, 1};
    case STORED_INT32:
        return (ValueFormat){is_unsigned ? ORDER_NONE : ORDER_SIGNED, 4};
    case STORED_INT64:
        return (ValueFormat){is_unsigned ? ORDER_NONE : ORDER_SIGNED, 8};
    case STORED_INT96:
        return (ValueFormat){ORDER_NONE, 12};
    case STORED_FLOAT:
        return (ValueFormat){ORDER_FLOAT, 4};
    case STORED_DOUBLE:
        return (ValueFormat){ORDER_FLOAT, 8};
    case STORED_BYTE_ARRAY:
        return (ValueFormat){is_decimal ? ORDER_NONE : ORDER_BYTES, 0};
    default:
        return (ValueFormat){is_decimal && leaf->type_length <= 16 ? ORDER_DECIMAL : ORDER_NONE,
                             (uint32_t)leaf->type_length};
    }
}

#define LOAD(T, address)                                                                           \
    ({                                                                                             \
        T loaded_;                                                                                 \
        memcpy(&loaded_, address, sizeof loaded_);                                                 \
        loaded_;                                                                                   \
    })

/* Reads 16 bytes, whatever the width. */
static inline Int128 load_decimal(const uint8_t *bytes, uint32_t width) {
    UInt128 high = __builtin_bswap64(LOAD(uint64_t, bytes));
    return (Int128)(high << 64 | __builtin_bswap64(LOAD(uint64_t, bytes + 8))) >> (16 - width) * 8;
}

Value plain_to_value(ValueFormat format, Slice plain) {
    if (format.order == ORDER_BYTES)
        return value_bytes(plain);
    uint8_t bytes[sizeof(Int128)] = {0};
    memcpy(bytes, plain.data, format.width);
    if (format.order == ORDER_DECIMAL)
        return value_integer(load_decimal(bytes, format.width));
    if (format.order == ORDER_FLOAT)
        return value_real(format.width == 4 ? LOAD(float, bytes) : LOAD(double, bytes));
    return value_integer(format.width == 8 ? LOAD(int64_t, bytes) : LOAD(int32_t, bytes));
}

int plain_compare(ValueFormat format, Slice a, Slice b) {
    if (format.order == ORDER_BYTES)
        return slice_compare(a, b);
    Value left = plain_to_value(format, a);
    Value right = plain_to_value(format, b);
    if (format.order == ORDER_FLOAT)
        return real_compare(left.real, right.real);
    return (left.integer > right.integer) - (left.integer < right.integer);
}

static Bound whole_bound(const void *bytes, size_t size) {
    Bound bound = {.size = (uint8_t)size};
    if (size)
        memcpy(bound.bytes, bytes, size);
    return bound;
}

/* Cuts before a character, so that valid UTF-8 stays valid. A maximum goes on with a character
 * above the one that was there; false if there is no such place. */
static bool cut_bound(Slice value, bool is_max, Bound *out) {
    if (value.size <= BOUND_BYTES) {
        *out = whole_bound(value.data, value.size);
        return true;
    }
    const uint8_t *bytes = (const uint8_t *)value.data;
    size_t end = KEPT_PREFIX_BYTES;
    size_t last_end = BOUND_BYTES - sizeof LAST_CHARACTER;
    while (end <= last_end && ((bytes[end] & 0xC0) == 0x80 || bytes[end] >= LAST_CHARACTER[0]))
        end++;
    *out = whole_bound(bytes, end <= last_end ? end : KEPT_PREFIX_BYTES);
    out->inexact = true;
    if (end > last_end) {
        while (out->size > KEPT_PREFIX_BYTES - 3 && (bytes[out->size] & 0xC0) == 0x80)
            out->size--;
        return !is_max;
    }
    if (is_max) {
        memcpy(out->bytes + end, LAST_CHARACTER, sizeof LAST_CHARACTER);
        out->size += sizeof LAST_CHARACTER;
    }
    return true;
}

static void widen(ValueStatistics *statistics, ValueFormat format, const Bound *min,
                  const Bound *max) {
    bool first = !statistics->has_bounds;
    if (first || plain_compare(format, bound_slice(min), bound_slice(&statistics->min)) < 0)
        statistics->min = *min;
    if (first || plain_compare(format, bound_slice(max), bound_slice(&statistics->max)) > 0)
        statistics->max = *max;
    statistics->has_bounds = true;
}

static void add_extremes(ValueStatistics *statistics, ValueFormat format, Slice min, Slice max,
                         bool exact) {
    Bound low;
    Bound high;
    if (!cut_bound(min, false, &low) || !cut_bound(max, true, &high)) {
        statistics->bounds_unknown = true;
        return;
    }
    if (format.order == ORDER_FLOAT && plain_to_value(format, min).real == 0)
        low.bytes[format.width - 1] = 0x80;
    if (format.order == ORDER_FLOAT && plain_to_value(format, max).real == 0)
        high.bytes[format.width - 1] = 0;
    low.inexact |= !exact;
    high.inexact |= !exact;
    widen(statistics, format, &low, &high);
}

static inline Slice bytes_at(const void *bytes, size_t size) {
    return (Slice){bytes, size};
}

/* A NaN fails both comparisons, so it is left out. Lanes let floats be compared side by side. */
#define DEFINE_ADD_NUMBERS(name, T, lowest, highest)                                               \
    static ALWAYS_INLINE void widen_##name(const uint8_t *plain, size_t i, const uint8_t *used,    \
                                           T *min, T *max, T *nans) { /* NOLINT */                 \
        T value = LOAD(T, plain + i * sizeof value);                                               \
        bool counts = !used || used[i];                                                            \
        T low = counts ? value : (highest), high = counts ? value : (lowest);                      \
        *min = low < *min ? low : *min;                                                            \
        *max = high > *max ? high : *max;                                                          \
        *nans = isnan((double)low) ? 1 : *nans;                                                    \
    }                                                                                              \
    VECTORISED static void add_##name(ValueStatistics *statistics, ValueFormat format,             \
                                      const uint8_t *plain, size_t count, const uint8_t *used) {   \
        enum { LANES = 32 };                                                                       \
        T mins[LANES], maxes[LANES], nans[LANES] = {0};                                            \
        size_t done = 0;                                                                           \
        for (size_t lane = 0; lane < LANES; lane++)                                                \
            mins[lane] = (highest), maxes[lane] = (lowest);                                        \
        for (; done + LANES <= count; done += LANES)                                               \
            for (size_t lane = 0; lane < LANES; lane++)                                            \
                widen_##name(plain, done + lane, used, &mins[lane], &maxes[lane], &nans[lane]);    \
        for (; done < count; done++)                                                               \
            widen_##name(plain, done, used, mins, maxes, nans);                                    \
        T min = (highest), max = (lowest);                                                         \
        for (size_t lane = 0; lane < LANES; lane++) {                                              \
            min = MIN(min, mins[lane]);                                                            \
            max = MAX(max, maxes[lane]);                                                           \
            statistics->has_nan |= nans[lane] != 0;                                                \
        }                                                                                          \
        if (min <= max)                                                                            \
            add_extremes(statistics, format, bytes_at(&min, sizeof min),                           \
                         bytes_at(&max, sizeof max), true);                                        \
    }
DEFINE_ADD_NUMBERS(i8, int8_t, INT8_MIN, INT8_MAX)
DEFINE_ADD_NUMBERS(i32, int32_t, INT32_MIN, INT32_MAX)
DEFINE_ADD_NUMBERS(i64, int64_t, INT64_MIN, INT64_MAX)
DEFINE_ADD_NUMBERS(f32, float, -INFINITY, INFINITY)
DEFINE_ADD_NUMBERS(f64, double, -INFINITY, INFINITY)

static void add_decimals(ValueStatistics *statistics, ValueFormat format, const uint8_t *plain,
                         size_t count, const uint8_t *used) {
    const uint8_t *min_at = NULL;
    const uint8_t *max_at = NULL;
    Int128 min = 0;
    Int128 max = 0;
    for (size_t i = 0; i < count; i++, plain += format.width) {
        if (used && !used[i])
            continue;
        Int128 value = load_decimal(plain, format.width);
        if (UNLIKELY(!min_at || value < min)) {
            min = value;
            min_at = plain;
        }
        if (UNLIKELY(!max_at || value > max)) {
            max = value;
            max_at = plain;
        }
    }
    if (min_at)
        add_extremes(statistics, format, bytes_at(min_at, format.width),
                     bytes_at(max_at, format.width), true);
}

/* The first eight bytes, zero-filled, as a number: where two differ, they decide the order. */
static inline uint64_t leading_word(Slice value) {
    uint64_t word = __builtin_bswap64(LOAD(uint64_t, value.data));
    return word & ~(UINT64_MAX >> MIN(value.size, 8U) * 4 >> MIN(value.size, 8U) * 4);
}

static inline bool sorts_before(Slice a, uint64_t a_word, Slice b, uint64_t b_word) {
    for (; a_word == b_word; a_word = leading_word(a), b_word = leading_word(b)) {
        if (MIN(a.size, b.size) <= sizeof a_word)
            return a.size < b.size;
        a = slice_from(a, sizeof a_word);
        b = slice_from(b, sizeof b_word);
    }
    return a_word < b_word;
}

static void add_byte_arrays(ValueStatistics *statistics, ValueFormat format, const uint8_t *plain,
                            size_t count, const uint8_t *used) {
    Slice min = {0};
    Slice max = {0};
    uint64_t min_word = 0;
    uint64_t max_word = 0;
    for (size_t i = 0; i < count; i++) {
        Slice value = bytes_at(plain + sizeof(uint32_t), LOAD(uint32_t, plain));
        plain += sizeof(uint32_t) + value.size;
        if (used && !used[i])
            continue;
        uint64_t word = leading_word(value);
        if (!min.data || sorts_before(value, word, min, min_word)) {
            min = value;
            min_word = word;
        }
        if (!max.data || sorts_before(max, max_word, value, word)) {
            max = value;
            max_word = word;
        }
    }
    if (min.data)
        add_extremes(statistics, format, min, max, true);
}

void statistics_add_plain(ValueStatistics *statistics, ValueFormat format, const uint8_t *plain,
                          size_t count, const uint8_t *used) {
    if (format.order == ORDER_NONE)
        statistics->bounds_unknown |= count > 0;
    else if (format.order == ORDER_BYTES)
        add_byte_arrays(statistics, format, plain, count, used);
    else if (format.order == ORDER_DECIMAL)
        add_decimals(statistics, format, plain, count, used);
    else if (format.order == ORDER_FLOAT)
        (format.width == 4 ? add_f32 : add_f64)(statistics, format, plain, count, used);
    else if (format.width == 1)
        add_i8(statistics, format, plain, count, used);
    else
        (format.width == 4 ? add_i32 : add_i64)(statistics, format, plain, count, used);
}

static bool is_bound(ValueFormat format, Slice bound) {
    return format.order != ORDER_NONE && (!format.width || bound.size == format.width) &&
           (format.order != ORDER_FLOAT || !isnan(plain_to_value(format, bound).real));
}

void statistics_add_bounds(ValueStatistics *statistics, ValueFormat format, Slice min, Slice max,
                           bool exact) {
    statistics->may_hide_nan |= format.order == ORDER_FLOAT;
    if (is_bound(format, min) && is_bound(format, max))
        add_extremes(statistics, format, min, max, exact);
    else
        statistics->bounds_unknown = true;
}

void statistics_merge(ValueStatistics *statistics, ValueFormat format,
                      const ValueStatistics *other) {
    if (other->has_bounds)
        widen(statistics, format, &other->min, &other->max);
    statistics->has_nan |= other->has_nan;
    statistics->may_hide_nan |= other->may_hide_nan;
    statistics->bounds_unknown |= other->bounds_unknown;
    statistics->nulls_unknown |= other->nulls_unknown;
    statistics->null_count += other->null_count;
}
