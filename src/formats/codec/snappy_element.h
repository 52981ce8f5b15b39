/* The elements of a snappy block. After its size as a varint, a block is a series of:
 *
 *   literal   | length - 1 : 6 | 00 |  bytes     60..63: the length follows in 1..4 bytes
 *   copy 1    | offset >> 8 : 3 | length - 4 : 3 | 01 |  offset : 8
 *   copy 2    | length - 1 : 6 | 10 |  offset : 16
 *   copy 4    | length - 1 : 6 | 11 |  offset : 32
 *
 * A copy repeats output from `offset` bytes back, and may overlap itself. */
#pragma once

#include "formats/codec/snappy.h"

enum { TAG_LITERAL, TAG_COPY_1, TAG_COPY_2, TAG_COPY_4 };
enum {
    SHORT_LITERAL_BYTES = 60,
    COPY_BYTES = 64,
    COPY_1_BYTES = 11,
    COPY_1_OFFSET = 2047,
    COPY_2_OFFSET = 65535,
    MATCH_BYTES = 4, /* the shortest copy that saves space */
    VARINT_BYTES = 5,
};

typedef struct SnappyCursor {
    const uint8_t *in; /* the next element */
    const uint8_t *in_end;
    uint32_t position; /* of its first byte in the plain data */
} SnappyCursor;

typedef struct SnappyElement {
    uint64_t length;
    uint32_t offset;
    uint32_t header_bytes;
    bool is_literal;
} SnappyElement;

static inline uint32_t snappy_load(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline SnappyElement snappy_element(const uint8_t *in) {
    uint32_t tag = *in, word = snappy_load(in + 1), length = (tag >> 2) + 1;
    switch (tag & 3) {
    case TAG_LITERAL: {
        if (length <= SHORT_LITERAL_BYTES)
            return (SnappyElement){length, 0, 1, true};
        uint32_t extra = length - SHORT_LITERAL_BYTES;
        return (SnappyElement){(uint64_t)(word & UINT32_MAX >> (32 - 8 * extra)) + 1, 0, 1 + extra,
                               true};
    }
    case TAG_COPY_1:
        return (SnappyElement){(tag >> 2 & 7) + 4, (tag >> 5) << 8 | (word & 0xff), 2, false};
    case TAG_COPY_2:
        return (SnappyElement){length, word & 0xffff, 3, false};
    default:
        return (SnappyElement){length, word, 5, false};
    }
}

/* The two parts of snappy_encode. Elements of several inputs may follow one size. */
Status snappy_encode_size(size_t size, Bytes *out, Error *err);
Status snappy_encode_elements(Slice input, Bytes *out, Error *err);

/* The writers below may overwrite up to 32 bytes past the end that they return. */

static inline uint8_t *snappy_put_size(uint8_t *out, uint32_t size) {
    for (; size >= 0x80; size >>= 7)
        *out++ = (uint8_t)(size | 0x80);
    *out++ = (uint8_t)size;
    return out;
}

/* `length` is at least 1, and 32 bytes can be read at `bytes`. */
static ALWAYS_INLINE uint8_t *snappy_put_literal(uint8_t *out, const uint8_t *bytes,
                                                 uint32_t length) {
    uint32_t stored = length - 1;
    *out = (uint8_t)(stored << 2);
    if (LIKELY(length <= 32)) {
        memcpy(out + 1, bytes, 32);
        return out + 1 + length;
    }
    if (length > SHORT_LITERAL_BYTES) {
        uint32_t extra = (39 - __builtin_clz(stored)) / 8;
        *out = (uint8_t)((SHORT_LITERAL_BYTES - 1 + extra) << 2);
        memcpy(out + 1, &stored, sizeof stored);
        out += extra;
    }
    memcpy(out + 1, bytes, length);
    return out + 1 + length;
}

/* MATCH_BYTES <= length <= COPY_BYTES, and offset <= COPY_2_OFFSET. The choice of form cannot be
 * predicted, so it is made with a mask. */
static ALWAYS_INLINE uint8_t *snappy_put_copy(uint8_t *out, uint32_t offset, uint32_t length) {
    uint32_t small = -(uint32_t)((length <= COPY_1_BYTES) & (offset <= COPY_1_OFFSET));
    uint32_t word = (offset << 8) + ((length - 1) << 2) + TAG_COPY_2;
    word += small & ((offset >> 3 & 0xe0) - (3 << 2) - TAG_COPY_2 + TAG_COPY_1);
    memcpy(out, &word, sizeof word);
    return out + (uint32_t)(3 + small);
}

/* A splice looks up what became of a copy's source in a map with an entry for every
 * 1 << GRANULE_BITS old bytes:
 *
 *   | how far the granule's first byte moved : 24 | how many bytes from there no edit touches : 8 |
 */
enum { GRANULE_BITS = 4, GRANULE_BYTES = 1 << GRANULE_BITS, CLEAN_BITS = 8, CLEAN_MAX = 255 };
