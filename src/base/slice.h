/* Borrowed bytes, not terminated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

typedef struct Slice {
    const char *data;
    size_t size;
} Slice;

#define SLICE(literal) ((Slice){"" literal, sizeof(literal) - 1})
/* The arguments of "%.*s", cut so that one long value cannot crowd out an error's message. */
#define SLICE_ARGS(slice) (int)((slice).size < 256 ? (slice).size : 256), (slice).data

static inline Slice slice_of(const char *text) {
    return (Slice){text, strlen(text)};
}

static inline Slice slice_from(Slice slice, size_t start) {
    return (Slice){slice.data + start, slice.size - start};
}

/* Orders as unsigned bytes, which is how Spark orders strings. */
static inline int slice_compare(Slice a, Slice b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool slice_equals(Slice a, Slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_starts_with(Slice slice, Slice prefix) {
    return slice.size >= prefix.size && slice_equals((Slice){slice.data, prefix.size}, prefix);
}

static inline bool slice_ends_with(Slice slice, Slice suffix) {
    return slice.size >= suffix.size &&
           slice_equals(slice_from(slice, slice.size - suffix.size), suffix);
}

/* For keywords and options: ignores ASCII case only. */
static inline bool slice_is_word(Slice slice, const char *word) {
    return strlen(word) == slice.size && strncasecmp(slice.data, word, slice.size) == 0;
}

/* Ignores ASCII case. */
static inline bool has_prefix(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* Moves past `prefix`, if it comes next. */
static inline bool slice_take(Slice *rest, Slice prefix) {
    bool found = slice_starts_with(*rest, prefix);
    *rest = slice_from(*rest, found ? prefix.size : 0);
    return found;
}

static inline bool utf8_continues(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* The longest start of `text`, of at most `size` bytes, that ends between two characters. */
static inline Slice slice_cut(Slice text, size_t size) {
    if (size >= text.size)
        return text;
    while (size && utf8_continues(text.data[size]))
        size--;
    return (Slice){text.data, size};
}
