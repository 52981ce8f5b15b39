/* The kernels of snappy_groups.inc for AVX-512: windows of 64 bytes, and groups of 16 elements. */
#include "formats/codec/snappy_vector.h"

#if CPU_X86
#include <immintrin.h>

enum {
    LANES = 16,
    WINDOW_BYTES = 64,
    LEAST_CHAINED = 3, /* copies in a group that make shorten_chains pay */
    /* The successor of a long literal or a copy 4, which the portable code handles. */
    UNUSUAL = 127,
};

typedef __m512i Words;

#define VECTOR_TARGET TARGET_AVX512
#define VECTOR_INLINE VECTOR_TARGET static ALWAYS_INLINE
#define WORDS(value) _mm512_set1_epi32((int)(value))
#define BYTES(value) _mm512_set1_epi8((char)(value))

VECTOR_INLINE Words words_load(const void *from) {
    return _mm512_loadu_si512(from);
}

VECTOR_INLINE void words_store(void *to, Words words) {
    _mm512_storeu_si512(to, words);
}

VECTOR_INLINE uint32_t first_word(Words words) {
    return _mm512_cvtsi512_si32(words);
}

/* ---- Finding the elements ---- */

VECTOR_INLINE __m512i byte_numbers(void) {
    const int64_t first = 0x0706050403020100, step = 0x0808080808080808;
    return _mm512_setr_epi64(first, first + step, first + 2 * step, first + 3 * step,
                             first + 4 * step, first + 5 * step, first + 6 * step,
                             first + 7 * step);
}

VECTOR_INLINE __m512i successors(__m512i bytes) {
    __m512i numbers = byte_numbers();
    __m512i literal_sizes = _mm512_mask_mov_epi8(_mm512_add_epi8(numbers, BYTES(2)),
                                                 ~0ULL << SHORT_LITERAL_BYTES, BYTES(UNUSUAL));
    __m512i copy_sizes = _mm512_permutexvar_epi8(bytes, WORDS(UNUSUAL << 24 | 3 << 16 | 2 << 8));
    __m512i sizes =
        _mm512_mask_permutexvar_epi8(copy_sizes, _mm512_testn_epi8_mask(bytes, BYTES(3)),
                                     _mm512_srli_epi16(bytes, 2), literal_sizes);
    return _mm512_min_epu8(_mm512_add_epi8(numbers, sizes), BYTES(UNUSUAL));
}

/* Looks `which` of the places up in a table. A place past the window is its own successor. */
VECTOR_INLINE __m512i follow(__m512i table, __m512i places, __mmask64 which) {
    return _mm512_mask2_permutex2var_epi8(table, places, which,
                                          _mm512_add_epi8(byte_numbers(), BYTES(WINDOW_BYTES)));
}

/* Byte i of the result is the place of the window's i-th tag. `*entry`, in every byte, is that of
 * the first; it becomes the first place past the window. */
VECTOR_INLINE __m512i find_tags(__m512i bytes, __m512i *entry) {
    const __mmask64 all = ~0ULL;
    __m512i next1 = successors(bytes), next2 = follow(next1, next1, all);
    __m512i next4 = follow(next2, next2, all), next8 = follow(next4, next4, all);
    __m512i next16 = follow(next8, next8, all);
    __m512i tags = follow(next1, *entry, 0xaaaaaaaa);
    *entry = follow(follow(next16, next16, all), *entry, all);
    tags = follow(next2, tags, 0xcccccccc);
    tags = follow(next4, tags, 0xf0f0f0f0);
    tags = follow(next8, tags, 0xff00ff00);
    return follow(next16, tags, 0xffff0000);
}

/* Notes 16 of a window's elements, from its `first` on. */
VECTOR_INLINE void note_elements(SnappyLookahead *ahead, uint32_t count, const uint8_t *window,
                                 uint32_t start, __m512i tags, uint32_t first) {
    __m512i quarters = _mm512_and_si512(_mm512_srli_epi16(byte_numbers(), 2), BYTES(LANES - 1));
    __m512i places = _mm512_permutexvar_epi8(_mm512_add_epi8(quarters, BYTES(first)), tags);
    _mm512_storeu_si512(ahead->starts + count + first,
                        _mm512_add_epi32(_mm512_srli_epi32(places, 24), WORDS(start)));
    _mm512_storeu_si512(ahead->words + count + first,
                        _mm512_permutex2var_epi8(_mm512_loadu_si512(window),
                                                 _mm512_add_epi8(places, WORDS(0x03020100)),
                                                 _mm512_loadu_si512(window + WINDOW_BYTES)));
}

TARGET_AVX512 static bool look_ahead(SnappyLookahead *ahead, const SnappyCursor *cursor) {
    const uint8_t *base = cursor->in;
    ptrdiff_t room = MIN(cursor->in_end - base - WINDOW_BYTES, LOOKAHEAD_BYTES);
    uint32_t count = 0, start = 0, first_tag = 0;
    __m512i entry = _mm512_setzero_si512();
    for (; start + WINDOW_BYTES <= room; start += WINDOW_BYTES) {
        __m512i tags = find_tags(_mm512_loadu_si512(base + start), &entry);
        note_elements(ahead, count, base + start, start, tags, 0);
        note_elements(ahead, count, base + start, start, tags, LANES);
        count += __builtin_popcount((uint32_t)_mm512_cmplt_epu8_mask(tags, BYTES(WINDOW_BYTES)));
        entry = _mm512_sub_epi8(entry, BYTES(WINDOW_BYTES));
        first_tag = _mm512_cvtsi512_si32(entry) & 0xff;
        if (UNLIKELY(first_tag == UNUSUAL - WINDOW_BYTES))
            break;
    }
    if (first_tag == UNUSUAL - WINDOW_BYTES)
        count--;
    else
        ahead->starts[count] = start + first_tag;
    ahead->base = base;
    ahead->next = 0;
    ahead->count = count;
    return count;
}

/* ---- Groups of elements ---- */

typedef struct Group {
    uint32_t count;
    __mmask16 used, copies, short_copies;
    __m512i starts, words, offsets;
    __m512i positions, lengths, ends; /* in the plain data */
} Group;

VECTOR_INLINE __m512i running_sums(__m512i values) {
    __m512i zero = _mm512_setzero_si512();
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, LANES - 1));
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, LANES - 2));
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, LANES - 4));
    return _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, LANES - 8));
}

VECTOR_INLINE Group group_load(const SnappyLookahead *ahead, uint32_t next) {
    Group group = {.count = MIN(ahead->count - next, LANES)};
    group.used = _bzhi_u32(UINT16_MAX, group.count);
    __m512i words = group.words = _mm512_maskz_loadu_epi32(group.used, ahead->words + next);
    group.starts = _mm512_mask_loadu_epi32(WORDS(ahead->starts[ahead->count]), group.used,
                                           ahead->starts + next);
    group.copies = _mm512_test_epi32_mask(words, WORDS(3));
    group.short_copies = _mm512_test_epi32_mask(words, WORDS(TAG_COPY_1));
    __m512i offsets = _mm512_and_si512(_mm512_srli_epi32(words, 8), WORDS(0xffff));
    group.offsets =
        _mm512_mask_or_epi32(offsets, group.short_copies, _mm512_and_si512(offsets, WORDS(0xff)),
                             _mm512_and_si512(_mm512_slli_epi32(words, 3), WORDS(0x700)));
    return group;
}

VECTOR_INLINE void group_place(Group *group, __m512i *position) {
    __m512i sizes = _mm512_and_si512(_mm512_srli_epi32(group->words, 2), WORDS(63));
    group->lengths =
        _mm512_mask_add_epi32(_mm512_maskz_add_epi32(group->used, sizes, WORDS(1)),
                              group->short_copies, _mm512_and_si512(sizes, WORDS(7)), WORDS(4));
    __m512i sums = running_sums(group->lengths);
    group->ends = _mm512_add_epi32(sums, *position);
    group->positions = _mm512_sub_epi32(group->ends, group->lengths);
    *position = _mm512_add_epi32(*position, _mm512_permutexvar_epi32(WORDS(LANES - 1), sums));
}

/* ---- Decoding ---- */

typedef struct Moves {
    _Alignas(64) const uint8_t *sources[MOVE_LANES];
    uint32_t positions[MOVE_LANES];
} Moves;

VECTOR_INLINE SnappyMove planned_move(const volatile Moves *moves, size_t lane, uint8_t *out) {
    return (SnappyMove){out + moves->positions[lane], moves->sources[lane]};
}

typedef struct Trail {
    __m512i positions, ends, sources;
    __mmask16 copies;
} Trail;

/* Gives each lane the value of the lane `distance` before it, which may be in the trail. */
#define EARLIER(values, trail, distance) _mm512_alignr_epi32(values, trail, LANES - (distance))

VECTOR_INLINE __m512i shorten_chains(const Group *group, __m512i sources, Trail *trail) {
    uint32_t after_copies = (uint32_t)group->copies << 2 | trail->copies >> (LANES - 2);
    uint32_t chained = _mm512_mask_cmpeq_epi32_mask(group->copies & after_copies, sources,
                                                    EARLIER(group->positions, trail->positions, 2));
    if (__builtin_popcount(chained) >= LEAST_CHAINED) {
        chained = _mm512_mask_cmple_epu32_mask(chained, _mm512_add_epi32(sources, group->lengths),
                                               EARLIER(group->ends, trail->ends, 2));
        sources = _mm512_mask_mov_epi32(sources, chained, EARLIER(sources, trail->sources, 2));
        chained &= chained << 2;
        sources = _mm512_mask_mov_epi32(sources, chained, EARLIER(sources, trail->sources, 4));
        chained &= chained << 4;
        sources = _mm512_mask_mov_epi32(sources, chained, EARLIER(sources, trail->sources, 8));
        chained &= chained << 8;
        sources = _mm512_mask_mov_epi32(sources, chained, trail->sources);
    }
    *trail = (Trail){group->positions, group->ends, sources, group->copies};
    return sources;
}

VECTOR_INLINE void store_sources(const Group *group, __m512i sources, const uint8_t *base,
                                 const uint8_t *plain, const uint8_t **out) {
    __m512i from = _mm512_mask_mov_epi32(group->starts, group->copies, sources);
    __m512i literals = _mm512_set1_epi64((intptr_t)(base + 1));
    __m512i output = _mm512_set1_epi64((intptr_t)plain);
    _mm512_store_si512(
        out, _mm512_add_epi64(_mm512_cvtepu32_epi64(_mm512_castsi512_si256(from)),
                              _mm512_mask_mov_epi64(literals, (__mmask8)group->copies, output)));
    _mm512_store_si512(
        out + LANES / 2,
        _mm512_add_epi64(_mm512_cvtepu32_epi64(_mm512_extracti64x4_epi64(from, 1)),
                         _mm512_mask_mov_epi64(literals, group->copies >> LANES / 2, output)));
}

typedef struct Planner {
    __m512i position, lowest;
    Trail trail;
    const uint8_t *plain, *base;
    uint32_t origin, limit; /* positions count from the start */
} Planner;

VECTOR_INLINE Planner planner_start(uint32_t position, uint32_t limit, const uint8_t *plain,
                                    const uint8_t *base) {
    return (Planner){WORDS(position), WORDS(position), .plain = plain, .base = base,
                     .limit = limit};
}

VECTOR_INLINE uint32_t planner_position(const Planner *planner) {
    return first_word(planner->position);
}

VECTOR_INLINE uint32_t planner_reach(const Planner *planner) {
    return _mm512_reduce_min_epu32(planner->lowest);
}

VECTOR_INLINE uint32_t plan_moves(Planner *planner, const SnappyLookahead *ahead, uint32_t next,
                                  Moves *moves, bool *is_wide) {
    Group group = group_load(ahead, next);
    group_place(&group, &planner->position);
    __m512i sources = _mm512_sub_epi32(group.positions, group.offsets);
    planner->lowest =
        _mm512_mask_min_epu32(planner->lowest, group.copies, planner->lowest, sources);
    _mm512_store_si512(moves->positions, group.positions);
    store_sources(&group, shorten_chains(&group, sources, &planner->trail), planner->base,
                  planner->plain, moves->sources);
    *is_wide = _mm512_cmpgt_epu32_mask(group.lengths, WORDS(sizeof(__m128i)));
    return _mm512_cmpgt_epu32_mask(group.ends, WORDS(planner->limit)) |
           _mm512_mask_cmpgt_epu32_mask(group.copies, group.offsets, group.positions) |
           _mm512_mask_cmplt_epu32_mask(group.copies, group.offsets, group.lengths);
}

/* ---- Splicing ---- */

VECTOR_INLINE __m512i words_with_offsets(const Group *group, __m512i offsets) {
    __m512i flips = _mm512_maskz_xor_epi32(group->copies, offsets, group->offsets);
    __m512i bits = _mm512_slli_epi32(flips, 8);
    bits = _mm512_mask_or_epi32(bits, group->short_copies, _mm512_and_si512(bits, WORDS(0xff00)),
                                _mm512_and_si512(_mm512_srli_epi32(flips, 3), WORDS(0xe0)));
    return _mm512_xor_si512(group->words, bits);
}

VECTOR_INLINE Words starts_from(const Group *group, uint32_t origin) {
    return _mm512_sub_epi32(group->starts, WORDS(origin));
}

VECTOR_INLINE Words source_granules(const Group *group) {
    return _mm512_srli_epi32(
        _mm512_maskz_sub_epi32(group->copies, group->positions, group->offsets), GRANULE_BITS);
}

VECTOR_INLINE uint32_t plan_offsets(const Group *group, const SnappyMover *mover, uint32_t next,
                                    uint32_t limit, int32_t shift, Words *offsets) {
    __m512i positions = _mm512_loadu_si512(mover->positions + next);
    __m512i ends = _mm512_loadu_si512(mover->positions + next + 1);
    __m512i entries = _mm512_loadu_si512(mover->entries + next);
    __m512i skipped =
        _mm512_and_si512(_mm512_sub_epi32(positions, group->offsets), WORDS(GRANULE_BYTES - 1));
    __m512i needed = _mm512_add_epi32(skipped, _mm512_sub_epi32(ends, positions));
    __m512i clean = _mm512_and_si512(entries, WORDS(CLEAN_MAX));
    *offsets = _mm512_sub_epi32(_mm512_add_epi32(group->offsets, WORDS(shift)),
                                _mm512_srai_epi32(entries, CLEAN_BITS));
    __m512i largest =
        _mm512_mask_mov_epi32(WORDS(COPY_2_OFFSET), group->short_copies, WORDS(COPY_1_OFFSET));
    return _mm512_mask_cmpgt_epu32_mask(group->used, ends, WORDS(limit)) |
           _mm512_mask_cmpgt_epu32_mask(group->copies, *offsets, largest) |
           _mm512_mask_cmpgt_epu32_mask(group->copies, needed, clean);
}

#include "formats/codec/snappy_groups.inc"

const SnappyVector SNAPPY_AVX512 = {decode_elements, move_elements};
#endif
