/* Searching in text. Most values are too short for memmem to repay its set-up, so those are
 * searched for the part's first and last bytes, 32 places at a time. */
#include "expr/utf8.h"

#include "base/cpu.h"
#include "base/macros.h"

#if CPU_X86
#include <emmintrin.h>
#endif

#if CPU_X86
enum { SHORT_TEXT_BYTES = 256, STEP_BYTES = 32 };

static uint32_t places_of(char byte, const char *data) {
    __m128i bytes = _mm_set1_epi8(byte);
    __m128i low = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)data), bytes);
    __m128i high = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(data + 16)), bytes);
    return (uint32_t)_mm_movemask_epi8(low) | (uint32_t)_mm_movemask_epi8(high) << 16;
}

static ptrdiff_t find_in_short(Slice text, size_t start, Slice part) {
    size_t last = part.size - 1;
    for (; start + last < text.size; start += STEP_BYTES) {
        uint32_t hits = places_of(part.data[0], text.data + start) &
                        places_of(part.data[last], text.data + start + last);
        hits &= (uint32_t)((UINT64_C(1) << MIN(text.size - last - start, (size_t)STEP_BYTES)) - 1);
        for (; hits; hits &= hits - 1) {
            size_t at = start + (size_t)__builtin_ctz(hits);
            if (last < 2 || memcmp(text.data + at, part.data, last) == 0)
                return (ptrdiff_t)at;
        }
    }
    return NOT_FOUND;
}
#endif

ptrdiff_t text_find(Slice text, size_t start, Slice part) {
    if (!part.size)
        return (ptrdiff_t)start;
#if CPU_X86
    if (text.size - start <= SHORT_TEXT_BYTES)
        return find_in_short(text, start, part);
#endif
    const char *found = memmem(text.data + start, text.size - start, part.data, part.size);
    return found ? found - text.data : NOT_FOUND;
}
