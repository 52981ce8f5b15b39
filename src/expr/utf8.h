/* Counting in characters. A character is a byte and the continuation bytes after it, so text that
 * is not valid UTF-8 is safe too. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

/* Whether the eight bytes at `data` are all ASCII. */
static inline bool is_ascii_word(const char *data) {
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return !(word & 0x8080808080808080U);
}

static inline size_t utf8_length(Slice text) {
    size_t offset = 0;
    while (offset + 8 <= text.size && is_ascii_word(text.data + offset))
        offset += 8;
    if (offset && offset + 8 > text.size && is_ascii_word(text.data + text.size - 8))
        return text.size;
    size_t length = offset;
    for (; offset < text.size; offset++)
        length += !offset || !utf8_continues(text.data[offset]);
    return length;
}

/* The offset `characters` after `offset`, or the text's size. */
static inline size_t utf8_skip(Slice text, size_t offset, uint64_t characters) {
    if (characters >= text.size - offset)
        return text.size;
    /* Seven at a time, for the eighth byte shows that the seventh character has ended. */
    while (characters && offset + 8 <= text.size && is_ascii_word(text.data + offset)) {
        size_t step = characters < 7 ? characters : 7;
        offset += step;
        characters -= step;
    }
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
