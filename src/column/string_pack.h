/* Copies strings end to end, as Arrow and Parquet keep them. */
#pragma once

#include "column/vector.h"

typedef struct StringPacking {
    bool has_lengths; /* each string follows its length, in 4 bytes */
    uint32_t longest; /* no string has more bytes; 0 if that is not known */
    bool portable;    /* for tests: no vector instructions */
} StringPacking;

/* Returns the end of what it wrote, and may overwrite MEMORY_PADDING after that. */
char *strings_pack(const StringView *views, Selection slots, StringPacking packing, char *out);

/* As mempcpy, and quicker for short text. MEMORY_PADDING must follow the text and its copy. */
static ALWAYS_INLINE char *copy_padded(char *out, Slice text) {
    enum { SHORT_BYTES = 32 };
    if (UNLIKELY(text.size > SHORT_BYTES))
        return mempcpy(out, text.data, text.size);
    memcpy(out, text.data, SHORT_BYTES);
    return out + text.size;
}

/* As string_view, with no branch. Sixteen bytes must be readable at `text`. */
static ALWAYS_INLINE StringView string_view_padded(const char *text, size_t size) {
    static const uint8_t MASKS[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                      255, 255, 255, 255, 255, 255, 255, 255};
    uint64_t bytes[2], mask[2];
    memcpy(bytes, text, sizeof bytes);
    memcpy(mask, MASKS + 16 - MIN(size, (size_t)STRING_INLINE_BYTES), sizeof mask);
    uint64_t low = bytes[0] & mask[0], high = bytes[1] & mask[1];
    return (StringView){.words = {size | low << 32, size > STRING_INLINE_BYTES
                                                        ? (uintptr_t)text
                                                        : low >> 32 | high << 32}};
}
