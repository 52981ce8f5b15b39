/* Snappy for a column of 8-byte numbers. Where they differ in only a few bytes, a literal and a
 * copy for each is as small as what a search finds, and several times quicker to make. */
#pragma once

#include "base/buffer.h"
#include "base/cpu.h"

/* What one column's blocks have taught. Starts zeroed. */
typedef struct SnappyWords {
    _Alignas(uint64_t) uint16_t untried_kilobytes; /* since the last trial */
    uint16_t word_cost;                            /* in the trial, in 1/256 bytes; 0 if it lost */
    uint8_t rotation;        /* words start this many bytes after the numbers do */
    uint8_t key_shift;       /* the low bits of a word that play no part in finding its like */
    uint8_t longer_key_bits; /* those that a second look adds to the key; 0 for no such look */
    bool is_tried : 1;
    uint8_t loops : 2; /* a Loops */
} SnappyWords;

/* As snappy_encode, for an input that has numbers from `start` on. */
Status snappy_encode_words(SnappyWords *words, Slice input, size_t start, Bytes *out, Error *err);
