/* Lengths vary at random, so a branch on each costs more than the copy. A masked load needs none.
 */
#include "column/string_pack.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum { PREFETCH_DISTANCE = 12, MASKED_BYTES = 64 };

/* Rows of one partition lie far apart. An inline view's bytes are a harmless address. */
static ALWAYS_INLINE const StringView *fetch_view(const StringView *views, Selection slots,
                                                  size_t position) {
    if (!slots.rows)
        return &views[position];
    size_t ahead = MIN(position + PREFETCH_DISTANCE, (size_t)slots.count - 1);
    __builtin_prefetch(views[slots.rows[ahead]].pointer);
    return &views[slots.rows[position]];
}

static char *pack_portably(const StringView *views, Selection slots, size_t lead, char *out) {
    for (size_t i = 0; i < slots.count; i++) {
        const StringView *view = fetch_view(views, slots, i);
        uint32_t size = view->size;
        memcpy(out, &size, sizeof size);
        out += lead;
        memcpy(out, view->inline_bytes, STRING_INLINE_BYTES);
        if (size > STRING_INLINE_BYTES)
            memcpy(out, view->pointer, size);
        out += size;
    }
    return out;
}

static char *pack_inline(const StringView *views, Selection slots, char *out) {
#pragma GCC unroll 4
    for (size_t i = 0; i < slots.count; i++) {
        const StringView *view = &views[slots.rows ? slots.rows[i] : i];
        size_t size = view->size;
        memcpy(out, view->inline_bytes, STRING_INLINE_BYTES);
        out += size;
    }
    return out;
}

#if CPU_X86
/* Half a register crosses fewer cache lines. Every processor with byte permutes has these forms. */
__attribute__((target("avx512bw,avx512vl,bmi2"))) static char *
pack_short(const StringView *views, Selection slots, char *out) {
    for (size_t i = 0; i < slots.count; i++) {
        const StringView *view = &views[slots.rows ? slots.rows[i] : i];
        uint32_t size = view->size;
        const char *sources[] = {view->inline_bytes, view->pointer};
        const char *text = sources[size > STRING_INLINE_BYTES];
        _mm256_storeu_si256((void *)out,
                            _mm256_maskz_loadu_epi8(_bzhi_u32(UINT32_MAX, size), text));
        out += size;
    }
    return out;
}

TARGET_AVX512 static char *pack_masked(const StringView *views, Selection slots, size_t lead,
                                       char *out) {
    for (size_t i = 0; i < slots.count; i++) {
        const StringView *view = fetch_view(views, slots, i);
        uint32_t size = view->size;
        const char *sources[] = {view->inline_bytes, view->pointer};
        const char *text = sources[size > STRING_INLINE_BYTES];
        memcpy(out, &size, sizeof size);
        out += lead;
        if (LIKELY(size <= MASKED_BYTES))
            _mm512_storeu_si512(out, _mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, size), text));
        else
            memcpy(out, text, size);
        out += size;
    }
    return out;
}
#endif

char *strings_pack(const StringView *views, Selection slots, StringPacking packing, char *out) {
    size_t lead = packing.has_lengths ? sizeof views->size : 0;
    uint32_t longest = packing.longest && !lead ? packing.longest : UINT32_MAX;
    if (longest <= STRING_INLINE_BYTES)
        return pack_inline(views, slots, out);
#if CPU_X86
    if (!packing.portable && cpu_has_avx512() && longest <= MASKED_BYTES / 2)
        return pack_short(views, slots, out);
    if (!packing.portable && cpu_has_avx512())
        return pack_masked(views, slots, lead, out);
#endif
    return pack_portably(views, slots, lead, out);
}
