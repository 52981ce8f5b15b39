/* Snappy for a column of 8-byte numbers. Where they differ in only a few bytes, a literal and a
 * copy for each is as small as what a search finds, and several times quicker to make. */
#pragma once

#include "base/buffer.h"

/* What one column's blocks have taught. Starts zeroed. */
typedef struct SnappyWords {
    uint8_t blocks_left; /* until the next trial */
    bool pays;
    uint8_t rotation;   /* words start this many bytes after the numbers do */
    uint8_t key_shift;  /* the low bits of a word that play no part in finding its like */
    size_t trial_bytes; /* what the trial's sample came to */
    bool portable;      /* for tests: no vector instructions */
} SnappyWords;

/* As snappy_encode, for an input that has numbers from `start` on. */
Status snappy_encode_words(SnappyWords *words, Slice input, size_t start, Bytes *out, Error *err);
