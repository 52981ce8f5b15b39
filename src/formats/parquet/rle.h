/* Decodes the hybrid of repeated and bit-packed runs that holds levels and dictionary indices.
 *
 *   repeated     | varint count << 1      | the value, in whole bytes       |
 *   bit-packed   | varint groups << 1 | 1 | groups of 8 values, low bit first |
 *
 * MEMORY_PADDING must follow the input. Functions return false when the runs end too early. */
#pragma once

#include "base/memory.h"
#include "base/slice.h"

typedef struct RleDecoder {
    const uint8_t *next, *end;
    uint32_t bit_width; /* 0 to 32 */
    /* The current run. */
    uint32_t left;
    uint32_t value;        /* of a repeated run */
    const uint8_t *packed; /* the start of a bit-packed run; else NULL */
    uint32_t position;     /* in a bit-packed run */
} RleDecoder;

static inline RleDecoder rle_start(Slice runs, uint32_t bit_width) {
    const uint8_t *data = (const uint8_t *)runs.data;
    return (RleDecoder){
        .next = data, .end = runs.size ? data + runs.size : data, .bit_width = bit_width};
}

/* The bits that values up to `maximum` need. */
static inline uint32_t rle_bit_width(uint32_t maximum) {
    return maximum ? 32 - (uint32_t)__builtin_clz(maximum) : 0;
}

/* Moves to the next run that is not empty, once `left` is 0. */
bool rle_next_run(RleDecoder *decoder);

/* Both may overwrite MEMORY_PADDING after the last value. Levels have at most 8 bits. */
bool rle_read(RleDecoder *decoder, uint32_t count, uint32_t *out);
bool rle_read_levels(RleDecoder *decoder, uint32_t count, uint8_t *out);
bool rle_read_levels_portable(RleDecoder *decoder, uint32_t count, uint8_t *out);
bool rle_skip(RleDecoder *decoder, uint32_t count);
/* Skips too, and tells how many of the skipped values equal `value`. Of at most 8 bits. */
bool rle_count(RleDecoder *decoder, uint32_t count, uint32_t value, uint32_t *matches);
/* Skips `count` values only if all are in runs that repeat `value`. */
bool rle_skip_repeated(RleDecoder *decoder, uint32_t count, uint32_t value);

/* How many of the levels equal `value`, or reach `least`. */
uint32_t levels_count(const uint8_t *levels, uint32_t count, uint8_t value);
uint32_t levels_at_least(const uint8_t *levels, uint32_t count, uint8_t least);

/* The value at `position` among bit-packed ones of at most 56 bits. */
static inline uint64_t bits_get(const uint8_t *packed, uint64_t position, uint32_t bit_width) {
    uint64_t bit = position * bit_width, word;
    memcpy(&word, packed + bit / 8, sizeof word);
    return word >> bit % 8 & ((UINT64_C(1) << bit_width) - 1);
}

/* Unpacks `groups` of 8 values of at most 32 bits. The first chooses AVX2 where it can. */
void bits_unpack(const uint8_t *packed, size_t groups, uint32_t bit_width, uint32_t *out);
void bits_unpack_portable(const uint8_t *packed, size_t groups, uint32_t bit_width, uint32_t *out);
/* `count` bits from `position` on, as bytes. May overwrite 7 bytes after the last. */
void bits_to_bytes(const uint8_t *packed, uint64_t position, uint32_t count, uint8_t *out);

/* Reads an unsigned LEB128 number and moves `*next` past it. */
static inline bool varint_read(const uint8_t **next, const uint8_t *end, uint64_t *out) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && *next < end; shift += 7) {
        uint8_t byte = *(*next)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *out = value;
            return true;
        }
    }
    return false;
}

/* Writes at most 10 bytes, and returns where they end. */
static inline uint8_t *varint_write(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline int64_t zigzag_decode(uint64_t value) {
    return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}
