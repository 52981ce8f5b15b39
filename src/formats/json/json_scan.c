/* Steps over strings and containers sixteen bytes at a time. Each step returns the position after
 * what it passed, or `end` for text that is malformed or cut short. */
#include "formats/json/json_scan.h"

#include <stdint.h>

#include "base/cpu.h"
#include "base/macros.h"

#if CPU_X86
#include <emmintrin.h>
#endif

enum { BLOCK_BYTES = 16 };
typedef char Block __attribute__((vector_size(BLOCK_BYTES)));

static ALWAYS_INLINE Block load_block(const char *at) {
    Block block;
    memcpy(&block, at, sizeof block);
    return block;
}

/* A bit for each byte where a comparison held. */
static ALWAYS_INLINE uint32_t to_bits(Block matches) {
#if CPU_X86
    return (uint32_t)_mm_movemask_epi8((__m128i)matches);
#else
    uint32_t bits = 0;
    for (int i = 0; i < BLOCK_BYTES; i++)
        bits |= (uint32_t)(matches[i] & 1) << i;
    return bits;
#endif
}

static ALWAYS_INLINE const char *skip_spaces(const char *at, const char *end) {
    while (UNLIKELY((unsigned char)*at <= ' ') && at < end)
        at++;
    return at;
}

static ALWAYS_INLINE const char *skip_string(const char *at, const char *end) {
    for (at++; at < end;) {
        Block block = load_block(at);
        uint32_t stops = to_bits((Block)((block == '"') | (block == '\\')));
        if (!stops) {
            at += BLOCK_BYTES;
            continue;
        }
        at += __builtin_ctz(stops);
        if (*at == '"')
            return MIN(at + 1, end);
        at += 2;
    }
    return end;
}

static ALWAYS_INLINE const char *skip_atom(const char *at, const char *end) {
    for (; at < end; at += BLOCK_BYTES) {
        Block block = load_block(at);
        uint32_t stops = to_bits((Block)((block == ',') | (block == '}') | (block <= ' ')));
        if (stops)
            return MIN(at + __builtin_ctz(stops), end);
    }
    return end;
}

/* Passes the end of `depth` open containers. A bracket is in a string if an odd number of quotes
 * come before it. */
static ALWAYS_INLINE const char *close_containers(const char *at, const char *end, size_t depth) {
    int in_string = 0;
    while (at < end) {
        Block block = load_block(at);
        Block folded = block | 0x20; /* makes [ \ ] into { | } */
        uint32_t quotes = to_bits((Block)(block == '"'));
        uint32_t stops = to_bits((Block)((folded == '{') | (folded == '}') | (block == '\\')));
        size_t step = BLOCK_BYTES;
        for (; stops; stops &= stops - 1) {
            int position = __builtin_ctz(stops);
            uint32_t before = (1U << position) - 1;
            if (UNLIKELY(at[position] == '\\')) {
                quotes &= before;
                step = (size_t)position + 2;
                break;
            }
            if (in_string ^ __builtin_parity(quotes & before))
                continue;
            if ((at[position] | 0x20) == '{')
                depth++;
            else if (--depth == 0)
                return MIN(at + position + 1, end);
        }
        in_string ^= __builtin_parity(quotes);
        at += step;
    }
    return end;
}

static ALWAYS_INLINE const char *skip_value(const char *at, const char *end) {
    if (*at == '"')
        return skip_string(at, end);
    return (*at | 0x20) == '{' ? close_containers(at + 1, end, 1) : skip_atom(at, end);
}

static ALWAYS_INLINE bool is_key(const char *at, const char *end, Slice key) {
    if (key.size >= (size_t)(end - at))
        return false;
    if (key.size > BLOCK_BYTES)
        return memcmp(at, key.data, key.size) == 0;
    uint32_t differing = ~to_bits((Block)(load_block(at) == load_block(key.data)));
    return (size_t)__builtin_ctz(differing) >= key.size;
}

/* Passes `mark` and the spaces around it. */
static ALWAYS_INLINE const char *skip_mark(const char *at, const char *end, char mark) {
    at = skip_spaces(at, end);
    return at < end && *at == mark ? skip_spaces(at + 1, end) : end;
}

/* From a key to the next, or to the brace that ends the object. */
static ALWAYS_INLINE const char *skip_separator(const char *at, const char *end) {
    at = skip_spaces(at, end);
    return *at == '}' ? at : skip_mark(at, end, ',');
}

/* Passes the value at `at`, and notes the scalar that the rest of `path` leads to within it.
 * Nothing is closed when this is the last value wanted. */
static ALWAYS_INLINE const char *follow(const char *at, const char *end, JsonPath path,
                                        bool is_last, Slice *found) {
    size_t open = 0;
    while (open + 1 < path.depth && at < end && *at == '{') {
        Slice key = path.keys[++open];
        at = skip_spaces(at + 1, end);
        while (!is_key(at, end, key)) {
            if (at == end || *at != '"')
                return close_containers(at, end, open);
            at = skip_mark(skip_string(at, end), end, ':');
            at = skip_separator(skip_value(at, end), end);
        }
        at = skip_mark(at + key.size, end, ':');
    }
    const char *after = skip_value(at, end);
    if (open + 1 == path.depth && after < end && (*at | 0x20) != '{')
        *found = (Slice){at, (size_t)(after - at)};
    return open && !is_last ? close_containers(after, end, open) : after;
}

void json_scan(Slice document, const JsonPath *paths, size_t path_count, Slice *found) {
    for (size_t i = 0; i < path_count; i++)
        found[i] = SLICE("");
    if (!document.size)
        return;
    const char *end = document.data + document.size;
    const char *at = skip_mark(document.data, end, '{');
    size_t next = 0; /* keys tend to come in the order of the paths */
    for (size_t left = path_count; left && at < end && *at == '"';) {
        size_t tried = 0;
        for (; tried < path_count && !is_key(at, end, paths[next].keys[0]); tried++)
            next = next + 1 < path_count ? next + 1 : 0;
        if (tried < path_count) {
            at = skip_mark(at + paths[next].keys[0].size, end, ':');
            at = follow(at, end, paths[next], --left == 0, &found[next]);
            next = next + 1 < path_count ? next + 1 : 0;
        } else {
            at = skip_value(skip_mark(skip_string(at, end), end, ':'), end);
        }
        at = skip_separator(at, end);
    }
}
