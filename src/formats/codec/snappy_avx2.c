/* The kernels of snappy_groups.inc for AVX2: two windows of 16 bytes, and groups of 8 elements. */
#include "formats/codec/snappy_vector.h"

#if CPU_X86
#include <immintrin.h>

enum {
    LANES = 8,
    WINDOW_BYTES = 16,
    AHEAD_BYTES = 64 * 2 * LANES, /* so that every group has a bit */
    LEAST_CHAINED = 2,            /* copies in a group that make shorten_chains pay */
    /* Places count from here, so a shuffle takes those past the window for 0. */
    FIRST_PLACE = 0x80 - WINDOW_BYTES,
    /* The successor of a long literal or a copy 4, which the portable code handles. */
    UNUSUAL = 0xff,
};

typedef int32_t Words __attribute__((vector_size(32)));
typedef uint32_t UnsignedWords __attribute__((vector_size(32)));

#define VECTOR_TARGET TARGET_AVX2
#define VECTOR_INLINE VECTOR_TARGET static ALWAYS_INLINE
#define WORDS(value) ((Words)_mm256_set1_epi32((int)(value)))
#define BYTES(value) _mm256_set1_epi8((char)(value))

VECTOR_INLINE Words words_load(const void *from) {
    return (Words)_mm256_loadu_si256(from);
}

VECTOR_INLINE void words_store(void *to, Words words) {
    _mm256_storeu_si256(to, (__m256i)words);
}

VECTOR_INLINE uint32_t first_word(Words words) {
    return (uint32_t)words[0];
}

VECTOR_INLINE uint32_t least_word(Words words) {
    uint32_t least = UINT32_MAX;
    for (size_t lane = 0; lane < LANES; lane++)
        least = MIN(least, (uint32_t)words[lane]);
    return least;
}

VECTOR_INLINE uint32_t signs(Words words) {
    return (uint32_t)_mm256_movemask_ps((__m256)words);
}

VECTOR_INLINE Words choose(Words mask, Words chosen, Words other) {
    return (Words)_mm256_blendv_ps((__m256)other, (__m256)chosen, (__m256)mask);
}

/* These two wrap around, as damaged input can make them do. */
VECTOR_INLINE Words plus(Words a, Words b) {
    return (Words)((UnsignedWords)a + (UnsignedWords)b);
}

VECTOR_INLINE Words minus(Words a, Words b) {
    return (Words)((UnsignedWords)a - (UnsignedWords)b);
}

/* ---- Finding the elements ---- */

VECTOR_INLINE __m256i successors(__m256i bytes) {
    const int64_t first = 0x0706050403020100, second = 0x0f0e0d0c0b0a0908;
    __m256i places = _mm256_setr_epi64x(first, second, first, second) | BYTES(FIRST_PLACE);
    __m256i kinds = bytes & BYTES(3), lengths = _mm256_srli_epi16(bytes, 2) & BYTES(63);
    __m256i literal_sizes = _mm256_add_epi8(lengths, BYTES(2)) |
                            _mm256_cmpgt_epi8(lengths, BYTES(SHORT_LITERAL_BYTES - 1));
    __m256i copy_sizes =
        _mm256_shuffle_epi8((__m256i)WORDS((uint32_t)UNUSUAL << 24 | 3 << 16 | 2 << 8), kinds);
    return _mm256_adds_epu8(places,
                            copy_sizes | (literal_sizes & _mm256_cmpeq_epi8(kinds, BYTES(0))));
}

/* Looks places up in a table, but for the bytes whose top bit is set in `kept`. A successor comes
 * after its place, and a place past the window is its own successor. */
VECTOR_INLINE __m256i follow(__m256i table, __m256i places, uint64_t kept) {
    return _mm256_max_epu8(
        _mm256_shuffle_epi8(table, places | _mm256_set1_epi64x((int64_t)kept)), places);
}

VECTOR_INLINE __m128i next_entry(__m128i exits, __m128i entry) {
    return _mm_sub_epi8(_mm_max_epu8(_mm_shuffle_epi8(exits, entry), entry),
                        _mm_set1_epi8(WINDOW_BYTES));
}

/* Byte i of each half is the place of that window's i-th tag. `*entry`, in every byte, is that of
 * the first; it becomes the first place past the windows. */
VECTOR_INLINE __m256i find_tags(__m256i bytes, __m128i *entry) {
    __m256i next1 = successors(bytes), next2 = follow(next1, next1, 0);
    __m256i next4 = follow(next2, next2, 0), exits = follow(next4, next4, 0);
    __m128i second_entry = next_entry(_mm256_castsi256_si128(exits), *entry);
    __m256i tags = follow(next1, _mm256_setr_m128i(*entry, second_entry), 0x0080008000800080);
    *entry = next_entry(_mm256_extracti128_si256(exits, 1), second_entry);
    return follow(next4, follow(next2, tags, 0x0000808000008080), 0x0000000080808080);
}

VECTOR_INLINE __m256i bytes_at(const uint8_t *windows, __m256i tags) {
    return _mm256_shuffle_epi8((__m256i)words_load(windows), tags);
}

/* `start` is that of the first window. Returns the new count. */
VECTOR_INLINE uint32_t note_elements(SnappyLookahead *ahead, uint32_t count, const uint8_t *windows,
                                     Words start, __m256i tags) {
    __m256i low = _mm256_unpacklo_epi8(bytes_at(windows, tags), bytes_at(windows + 1, tags));
    __m256i high = _mm256_unpacklo_epi8(bytes_at(windows + 2, tags), bytes_at(windows + 3, tags));
    __m256i early = _mm256_unpacklo_epi16(low, high), late = _mm256_unpackhi_epi16(low, high);
    uint32_t inside = ~(uint32_t)_mm256_movemask_epi8(tags);
    words_store(ahead->words + count, (Words)_mm256_permute2x128_si256(early, late, 0x20));
    words_store(ahead->starts + count,
                (Words)_mm256_cvtepu8_epi32(_mm256_castsi256_si128(tags)) + start);
    count += (uint32_t)__builtin_popcount(inside & 0xff);
    words_store(ahead->words + count, (Words)_mm256_permute2x128_si256(early, late, 0x31));
    words_store(ahead->starts + count,
                (Words)_mm256_cvtepu8_epi32(_mm256_extracti128_si256(tags, 1)) + start +
                    WORDS(WINDOW_BYTES));
    return count + (uint32_t)__builtin_popcount(inside & 0xff0000);
}

VECTOR_TARGET static bool look_ahead(SnappyLookahead *ahead, const SnappyCursor *cursor) {
    const uint8_t *base = cursor->in;
    ptrdiff_t room = MIN(cursor->in_end - base - COPY_BYTES, AHEAD_BYTES);
    uint32_t count = 0, start = 0, first_tag = FIRST_PLACE;
    __m128i entry = _mm_set1_epi8(FIRST_PLACE);
    Words starts = WORDS(-FIRST_PLACE);
    const uint32_t step = 2 * WINDOW_BYTES, least_unusual = UNUSUAL - step;
    for (; start + step <= room && first_tag < least_unusual; start += step) {
        __m256i tags = find_tags((__m256i)words_load(base + start), &entry);
        count = note_elements(ahead, count, base + start, starts, tags);
        starts += WORDS(step);
        first_tag = (uint8_t)_mm_cvtsi128_si32(entry);
    }
    if (first_tag >= least_unusual)
        count--;
    else
        ahead->starts[count] = start + first_tag - FIRST_PLACE;
    /* What spare lanes load. */
    words_store(ahead->starts + count, WORDS(ahead->starts[count]));
    words_store(ahead->words + count, WORDS(0));
    ahead->base = base;
    ahead->next = 0;
    ahead->count = count;
    return count;
}

/* ---- Groups of elements ---- */

typedef struct Group {
    uint32_t count;
    Words used, copies, short_copies; /* masks */
    Words starts, words, offsets;     /* a literal's offset is 0 */
    Words positions, lengths, ends;   /* in the plain data */
} Group;

/* Each lane gets the value of the lane 4 or 2 before it, which may be in the trail. */
VECTOR_INLINE Words fourth_before(Words values, Words trail) {
    return (Words)_mm256_permute2x128_si256((__m256i)trail, (__m256i)values, 0x21);
}

VECTOR_INLINE Words second_before(Words values, Words trail) {
    return (Words)_mm256_alignr_epi8((__m256i)values, (__m256i)fourth_before(values, trail), 8);
}

VECTOR_INLINE Group group_load(const SnappyLookahead *ahead, uint32_t next) {
    Group group = {.count = MIN(ahead->count - next, LANES),
                   .starts = words_load(ahead->starts + next),
                   .words = words_load(ahead->words + next)};
    Words words = group.words, kinds = words & 3;
    group.used = WORDS(ahead->starts[ahead->count]) > group.starts;
    group.copies = kinds > 0;
    group.short_copies = kinds == WORDS(TAG_COPY_1);
    Words masks = (Words)_mm256_permutevar_ps((__m256)(Words){0, 0xff, 0xffff, 0, 0, 0xff, 0xffff},
                                              (__m256i)words);
    group.offsets = (words >> 8 & masks) | ((words & 0xe0 & group.short_copies) << 3);
    return group;
}

VECTOR_INLINE void group_place(Group *group, Words *position) {
    Words sizes = group->words >> 2 & 63;
    group->lengths = choose(group->short_copies, (sizes & 7) + 4, sizes - group->used);
    Words sums = group->lengths + (Words)_mm256_slli_si256((__m256i)group->lengths, 4);
    sums += (Words)_mm256_slli_si256((__m256i)sums, 8);
    Words halves = (Words)_mm256_shuffle_epi32((__m256i)sums, 0xff);
    Words other_halves = fourth_before(halves, halves);
    group->ends = plus(sums + (other_halves & (Words){0, 0, 0, 0, -1, -1, -1, -1}), *position);
    group->positions = minus(group->ends, group->lengths);
    *position = plus(*position, halves + other_halves);
}

/* ---- Decoding ---- */

typedef struct Trail {
    Words positions, lengths, sources; /* a literal's length is 0 */
} Trail;

VECTOR_INLINE Words shorten_chains(const Group *group, Words sources, Trail *trail) {
    Words lengths = group->lengths & group->copies, none = {0};
    Words chained = (sources == second_before(group->positions, trail->positions)) &
                    ~(group->lengths > second_before(lengths, trail->lengths)) & group->copies;
    if (__builtin_popcount(signs(chained)) >= LEAST_CHAINED) {
        sources = choose(chained, second_before(sources, trail->sources), sources);
        chained &= second_before(chained, none);
        sources = choose(chained, fourth_before(sources, trail->sources), sources);
        chained &= fourth_before(chained, none);
        sources = choose(chained, trail->sources, sources);
    }
    *trail = (Trail){group->positions, lengths, sources};
    return sources;
}

VECTOR_INLINE void store_sources(const Group *group, Words sources, const uint8_t *base,
                                 const uint8_t *plain, const uint8_t **out) {
    __m256i from = (__m256i)choose(group->copies, sources, group->starts);
    __m256i copies = (__m256i)group->copies, none = {0};
    __m256i literals = _mm256_set1_epi64x((intptr_t)(base + 1));
    __m256i to_output = _mm256_set1_epi64x((intptr_t)plain) - literals;
    __m256i early = _mm256_unpacklo_epi32(from, none) + literals +
                    (_mm256_unpacklo_epi32(copies, copies) & to_output);
    __m256i late = _mm256_unpackhi_epi32(from, none) + literals +
                   (_mm256_unpackhi_epi32(copies, copies) & to_output);
    _mm256_storeu2_m128i((void *)(out + 4), (void *)out, early);
    _mm256_storeu2_m128i((void *)(out + 6), (void *)(out + 2), late);
}

VECTOR_INLINE Words lowest_sources(const Group *group, Words lowest) {
    return (Words)_mm256_min_epu32((__m256i)lowest,
                                   (__m256i)minus(group->positions, group->offsets));
}

VECTOR_INLINE uint32_t plan_moves(const Group *group, const uint8_t *base, uint32_t limit,
                                  const uint8_t *plain, Trail *trail, SnappyMoves *moves,
                                  size_t first) {
    Words sources = minus(group->positions, group->offsets);
    words_store(moves->positions + first, group->positions);
    store_sources(group, shorten_chains(group, sources, trail), base, plain,
                  moves->sources + first);
    bool is_wide = signs(group->lengths > WORDS(sizeof(__m128i)));
    moves->wide_groups |= (uint64_t)is_wide << first / LANES;
    return signs(minus(WORDS(limit), group->ends) | sources |
                 ((group->offsets - group->lengths) & group->copies));
}

/* ---- Splicing ---- */

VECTOR_INLINE Words words_with_offsets(const Group *group, Words offsets) {
    Words flips = (offsets ^ group->offsets) & group->copies & 0xffff;
    return group->words ^
           choose(group->short_copies, (flips & 0xff) << 8 | (flips >> 3 & 0xe0), flips << 8);
}

VECTOR_INLINE Words starts_from(const Group *group, uint32_t origin) {
    return group->starts - WORDS(origin);
}

VECTOR_INLINE Words source_granules(const Group *group) {
    return (group->positions - group->offsets) >> GRANULE_BITS;
}

VECTOR_INLINE uint32_t plan_offsets(const Group *group, const SnappyMover *mover, uint32_t next,
                                    uint32_t limit, int32_t shift, Words *offsets) {
    Words positions = words_load(mover->positions + next);
    Words ends = words_load(mover->positions + next + 1);
    Words entries = words_load(mover->entries + next);
    Words skipped = minus(positions, group->offsets) & WORDS(GRANULE_BYTES - 1);
    Words needed = plus(skipped, minus(ends, positions));
    *offsets = group->offsets + shift - (entries >> CLEAN_BITS);
    Words largest = choose(group->short_copies, WORDS(COPY_1_OFFSET), WORDS(COPY_2_OFFSET));
    Words is_unfit = ((*offsets & ~largest) != 0) | (needed > (entries & WORDS(CLEAN_MAX)));
    return signs(((ends > WORDS(limit)) & group->used) | (is_unfit & group->copies));
}

#include "formats/codec/snappy_groups.inc"

const SnappyVector SNAPPY_AVX2 = {decode_elements, move_elements};
#endif
