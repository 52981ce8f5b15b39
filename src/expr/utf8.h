/* Counting in characters. A character is a byte and the continuation bytes after it, so text that
 * is not valid UTF-8 is safe too. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

static inline bool utf8_continues(char byte) {
    return (byte & 0xc0) == 0x80;
}

static inline size_t utf8_length(Slice text) {
    size_t length = text.size > 0;
    for (size_t i = 1; i < text.size; i++)
        length += !utf8_continues(text.data[i]);
    return length;
}

/* The offset `characters` after `offset`, or the text's size. */
static inline size_t utf8_skip(Slice text, size_t offset, uint64_t characters) {
    for (; characters && offset < text.size; characters--)
        for (offset++; offset < text.size && utf8_continues(text.data[offset]);)
            offset++;
    return offset;
}

/* The offset of the character before `offset`, which is not 0. */
static inline size_t utf8_back(Slice text, size_t offset) {
    for (offset--; offset && utf8_continues(text.data[offset]);)
        offset--;
    return offset;
}

static inline Slice utf8_character(Slice text, size_t offset) {
    return (Slice){text.data + offset, utf8_skip(text, offset, 1) - offset};
}

enum { NOT_FOUND = -1 };

/* The first offset, from `start` on, at which `part` stands. */
static inline ptrdiff_t text_find(Slice text, size_t start, Slice part) {
    if (!part.size)
        return (ptrdiff_t)start;
    const char *found = memmem(text.data + start, text.size - start, part.data, part.size);
    return found ? found - text.data : NOT_FOUND;
}
