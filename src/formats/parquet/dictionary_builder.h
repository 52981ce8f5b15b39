/* The dictionary of a column chunk under construction: distinct PLAIN values, numbered in the
 * order first seen. Values are equal when their bytes are, so NaNs and zeros keep their bits. */
#pragma once

#include "base/buffer.h"

enum { DICTIONARY_MAX_ENTRIES = UINT16_MAX };

/* Starts as `{.width = width, .plain = {.budget = budget}}`. */
typedef struct DictionaryBuilder {
    uint32_t width; /* of a value; 0 for byte arrays, which start with their length */
    uint32_t count;
    Bytes plain;       /* the contents of the dictionary page */
    uint32_t *offsets; /* of byte arrays in `plain` */
    uint16_t *slots;   /* an entry's number plus one, or zero */
    uint32_t capacity; /* the entries that `slots` and `offsets` have room for */

    /* Numbers that lie close together are not hashed: `slots` then has one for each in a span. */
    int64_t least, greatest; /* of the values so far, as integers, until they lie too far apart */
    bool is_wide;
    uint64_t span_start;
    uint32_t span_size; /* 0 while hashing */
} DictionaryBuilder;

void dictionary_builder_release(DictionaryBuilder *dictionary);
size_t dictionary_builder_size_bytes(const DictionaryBuilder *dictionary);

/* Brings the dictionary into the cache in order, if `count` inserts would touch much of it. */
void dictionary_builder_warm(const DictionaryBuilder *dictionary, size_t count);
/* Numbers `count` values, which could all be new without passing DICTIONARY_MAX_ENTRIES.
 * MEMORY_PADDING follows `plain`. */
Status dictionary_builder_insert(DictionaryBuilder *dictionary, const uint8_t *plain, size_t count,
                                 uint32_t *indices, Error *err);
size_t dictionary_builder_expanded_size(const DictionaryBuilder *dictionary,
                                        const uint32_t *indices, size_t count);
/* Appends the PLAIN values that `indices` stand for. */
Status dictionary_builder_expand(const DictionaryBuilder *dictionary, const uint32_t *indices,
                                 size_t count, Bytes *out, Error *err);
