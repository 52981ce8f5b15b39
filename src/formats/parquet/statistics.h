/* The bounds and NULL count of a page, chunk or file under construction, over PLAIN values.
 * Here a BOOLEAN takes a whole byte, and MEMORY_PADDING follows all values. */
#pragma once

#include "column/value.h"
#include "formats/parquet/metadata.h"

typedef enum ValueOrder {
    ORDER_NONE, /* no bounds are kept: INT96, unsigned integers and other foreign types */
    ORDER_SIGNED,
    ORDER_FLOAT,
    ORDER_BYTES,
    ORDER_DECIMAL, /* big-endian, of a fixed width */
} ValueOrder;

typedef struct ValueFormat {
    ValueOrder order;
    uint32_t width; /* 0 for byte arrays, which start with their length */
} ValueFormat;

ValueFormat value_format_of(const SchemaElement *leaf);

enum { BOUND_BYTES = 86 };

/* PLAIN, a byte array without its length. A long one is cut so that it remains a bound. */
typedef struct Bound {
    uint8_t bytes[BOUND_BYTES];
    uint8_t size;
    bool inexact;
} Bound;

static inline Slice bound_slice(const Bound *bound) {
    return (Slice){(const char *)bound->bytes, bound->size};
}

/* Zeroed, it has seen nothing. The caller counts NULLs, and sets the `unknown` flags. */
typedef struct ValueStatistics {
    Bound min, max; /* NaN left out; zero is -0.0 as a minimum and +0.0 as a maximum */
    bool has_bounds;
    bool has_nan;
    bool may_hide_nan;   /* some bounds came from a file */
    bool bounds_unknown; /* some values are not covered by `min` and `max` */
    bool nulls_unknown;
    int64_t null_count; /* levels without a value */
} ValueStatistics;

/* With `used`, only the values whose byte there is not zero count: a dictionary's entries. */
void statistics_add_plain(ValueStatistics *statistics, ValueFormat format, const uint8_t *plain,
                          size_t count, const uint8_t *used);
/* Bounds from a file's footer or column index. Malformed ones make the bounds unknown. */
void statistics_add_bounds(ValueStatistics *statistics, ValueFormat format, Slice min, Slice max,
                           bool exact);
void statistics_merge(ValueStatistics *statistics, ValueFormat format,
                      const ValueStatistics *other);

/* Whether the bounds belong in a file. With a NaN they do not: Spark orders it above the maximum,
 * and would skip its row. */
static inline bool statistics_are_writable(const ValueStatistics *statistics) {
    return statistics->has_bounds && !statistics->bounds_unknown && !statistics->has_nan;
}

/* These take values as a Bound holds them. Bytes are borrowed. */
int plain_compare(ValueFormat format, Slice a, Slice b);
Value plain_to_value(ValueFormat format, Slice plain);
