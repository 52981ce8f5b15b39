/* A position in the values of one page, NULLs not counted. */
#pragma once

#include "column/vector.h"
#include "formats/parquet/page.h"
#include "formats/parquet/rle.h"

typedef enum ValuesKind {
    VALUES_FIXED,
    VALUES_BYTE_ARRAYS,
    VALUES_BITS,
    VALUES_BIT_RUNS,
    VALUES_INDICES, /* into the chunk's dictionary */
} ValuesKind;

/* It may be copied, if the copy retains `buffer`. */
typedef struct Values {
    ValuesKind kind;
    Buffer *buffer; /* what it points into */
    const uint8_t *next, *end;
    uint32_t width; /* VALUES_FIXED */
    uint64_t bit;   /* VALUES_BITS, from `next` */
    RleDecoder runs;
} Values;

/* Of a page in any encoding. `out` is zeroed or released. */
Status values_start(const PageReader *page, const PageHeader *header, const PageBody *body,
                    Values *out, Error *err);
void values_release(Values *values);

/* These return false if the page has too few values. They may overwrite MEMORY_PADDING. */
bool values_skip(Values *values, uint32_t count);
/* Gives `width` bytes a value, in place. */
bool values_take_fixed(Values *values, uint32_t count, const void **out);
bool values_read_byte_arrays(Values *values, uint32_t count, StringView *out);
bool values_read_booleans(Values *values, uint32_t count, uint8_t *out);
/* Also false if an index is not below `limit`. */
bool values_read_indices(Values *values, uint32_t count, uint32_t limit, uint32_t *out);

/* Moves the first `present` of `count` values apart, to the rows that are not NULL, and zeroes the
 * others. `width` is 1, 2, 4, 8 or 16. MEMORY_PADDING follows `nulls`. */
void values_spread(void *values, size_t width, const uint8_t *nulls, uint32_t count,
                   uint32_t present);
