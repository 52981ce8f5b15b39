/* The vector loops of snappy. Each advances the cursor over ordinary elements that end at or before
 * `limit`, and stops at the first that needs the portable code. */
#pragma once

#include "base/cpu.h"
#include "formats/codec/snappy_element.h"

enum {
    MOVE_LANES = 16, /* the elements whose moves are planned at once */
    LOOKAHEAD_BYTES = 2048,
    LOOKAHEAD_ELEMENTS = LOOKAHEAD_BYTES / 2 + 32,
    SNAPPY_VECTOR_SLACK = 2 * LOOKAHEAD_BYTES,
};

/* Elements that were found ahead of the cursor. It starts with `next` and `count` 0. */
typedef struct SnappyLookahead {
    const uint8_t *base;
    uint32_t next, count;
    uint32_t starts[LOOKAHEAD_ELEMENTS]; /* from `base`; one more tells where the last ends */
    uint32_t words[LOOKAHEAD_ELEMENTS];  /* the four bytes from each tag on */
} SnappyLookahead;

/* The same for a splice, with more about each element. */
typedef struct SnappyMover {
    SnappyLookahead ahead;
    const int32_t *map;
    uint32_t positions[LOOKAHEAD_ELEMENTS];
    int32_t entries[LOOKAHEAD_ELEMENTS]; /* the map's, for the sources */
} SnappyMover;

/* A decoder's step for one element. */
typedef struct SnappyMove {
    uint8_t *to;
    const uint8_t *from;
} SnappyMove;

typedef struct SnappyVector {
    /* Lowers `*reach` to the lowest position copied from. */
    void (*decode)(SnappyCursor *cursor, SnappyLookahead *ahead, uint32_t limit, uint8_t *plain,
                   uint32_t *reach);
    /* Writes the elements to `out` at their old size, with offsets corrected for having moved by
     * `shift`. It may overwrite SNAPPY_VECTOR_SLACK bytes past them. */
    void (*move)(SnappyCursor *cursor, SnappyMover *mover, uint32_t limit, int32_t shift,
                 uint8_t *out);
} SnappyVector;

extern const SnappyVector SNAPPY_AVX512, SNAPPY_AVX2;

/* NULL if only portable code runs. */
static inline const SnappyVector *snappy_vector(Loops widest) {
    return CPU_CHOICE(widest, &SNAPPY_AVX512, &SNAPPY_AVX2, NULL);
}
