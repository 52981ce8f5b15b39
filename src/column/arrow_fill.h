/* Fills the buffers of an Arrow array from vectors. */
#pragma once

#include "column/arrow_space.h"
#include "column/vector.h"

typedef struct ArrowPart {
    const Vector *vector;
    Selection rows;
} ArrowPart;

/* One column, in parts that follow each other. */
typedef struct ArrowColumn {
    const Type *type;
    ArrowPart *parts;
    size_t part_count;
    uint32_t length;
} ArrowColumn;

#define FOR_EACH_PART(part, column)                                                                \
    for (const ArrowPart *part = (column)->parts; part != (column)->parts + (column)->part_count;  \
         part++)

/* The lengths of a column's strings or lists. That of a NULL is 0. */
typedef struct ArrowLengths {
    uint64_t total;
    uint32_t longest;
} ArrowLengths;

/* Each `out` is the last that was taken from `space`. */

/* Returns the number of NULLs. */
uint32_t arrow_fill_validity(const ArrowColumn *column, uint8_t *out);
void arrow_fill_booleans(const ArrowColumn *column, uint8_t *out);
/* `width` is that of the type, or twice that for a decimal of 64 bits. */
void arrow_fill_fixed(const ArrowSpace *space, const ArrowColumn *column, size_t width,
                      uint8_t *out);
/* The offsets are worthless if the total is above INT32_MAX. */
ArrowLengths arrow_fill_offsets(const ArrowSpace *space, const ArrowColumn *column, uint8_t *out);
void arrow_fill_strings(const ArrowSpace *space, const ArrowColumn *column, uint32_t longest,
                        uint8_t *out);
