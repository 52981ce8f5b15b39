/* Searching in text. Most values are too short for memmem to repay its set-up, and so are the gaps
 * between the places of a part that is common. So a block of places is tried at once for the part's
 * first and last bytes. MEMORY_PADDING must follow the text, as it follows whatever is in a vector,
 * an arena or Bytes. */
#pragma once

#include <stdint.h>

#include "base/cpu.h"
#include "base/macros.h"
#include "base/slice.h"

#if CPU_X86
#include <emmintrin.h>
#endif

enum { NOT_FOUND = -1, SEARCH_BLOCK_BYTES = 64 };

/* Gives the places of a part, which is not empty, from left to right and without overlap. */
typedef struct TextSearch {
    Slice text, part;
    size_t start;        /* no place lies before it */
    size_t block_end;    /* of the places that were tried */
    uint64_t candidates; /* in that block */
} TextSearch;

static inline TextSearch text_search(Slice text, size_t start, Slice part) {
    return (TextSearch){text, part, start, start, 0};
}

static ALWAYS_INLINE ptrdiff_t search_with_memmem(TextSearch *search) {
    Slice rest = slice_from(search->text, search->start);
    const char *found = memmem(rest.data, rest.size, search->part.data, search->part.size);
    if (!found)
        return NOT_FOUND;
    search->start = (size_t)(found - search->text.data) + search->part.size;
    return found - search->text.data;
}

#if CPU_X86
/* A bit for each of the first `count` places, up to a block of them. */
static ALWAYS_INLINE uint64_t search_candidates(const char *text, size_t count, Slice part) {
    size_t last = part.size - 1;
    __m128i head = _mm_set1_epi8(part.data[0]), tail = _mm_set1_epi8(part.data[last]);
    uint64_t found = 0;
    for (size_t i = 0; i < SEARCH_BLOCK_BYTES && (i < 32 || count > 32); i += sizeof head) {
        __m128i heads = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(text + i)), head);
        __m128i tails = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(text + i + last)), tail);
        found |= (uint64_t)_mm_movemask_epi8(_mm_and_si128(heads, tails)) << i;
    }
    return found & UINT64_MAX >> (SEARCH_BLOCK_BYTES - MIN(count, (size_t)SEARCH_BLOCK_BYTES));
}

static ALWAYS_INLINE ptrdiff_t text_search_next(TextSearch *search) {
    /* Checking each candidate of a longer part could take time that grows with both sizes. */
    enum { SHORT_PART_BYTES = 64 };
    Slice text = search->text, part = search->part;
    if (UNLIKELY(part.size > SHORT_PART_BYTES))
        return search_with_memmem(search);
    for (;;) {
        while (search->candidates) {
            size_t at =
                search->block_end - SEARCH_BLOCK_BYTES + __builtin_ctzll(search->candidates);
            search->candidates &= search->candidates - 1;
            if (at < search->start ||
                (part.size > 2 && memcmp(text.data + at, part.data, part.size) != 0))
                continue;
            search->start = at + part.size;
            return (ptrdiff_t)at;
        }
        if (search->block_end + part.size > text.size)
            return NOT_FOUND;
        search->candidates = search_candidates(text.data + search->block_end,
                                               text.size - part.size - search->block_end + 1, part);
        search->block_end += SEARCH_BLOCK_BYTES;
    }
}
#else
static ALWAYS_INLINE ptrdiff_t text_search_next(TextSearch *search) {
    return search_with_memmem(search);
}
#endif

/* The first offset, from `start` on, at which `part` stands. */
static inline ptrdiff_t text_find(Slice text, size_t start, Slice part) {
    TextSearch search = text_search(text, start, part);
    return part.size ? text_search_next(&search) : (ptrdiff_t)start;
}
