/* The kernels of snappy_groups.inc for AVX2: two windows of 16 bytes at a time. Moves are planned
 * in lanes of 16 bits, and a splice takes groups of 8 elements. */
#include "formats/codec/snappy_vector.h"

#if CPU_X86
#include <immintrin.h>

enum {
    LANES = 8,
    WINDOW_BYTES = 16,
    LEAST_CHAINED = 3, /* copies in a group that make shorten_chains pay */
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

VECTOR_INLINE uint32_t signs(Words words) {
    return (uint32_t)_mm256_movemask_ps((__m256)words);
}

VECTOR_INLINE Words choose(Words mask, Words chosen, Words other) {
    return (Words)_mm256_blendv_ps((__m256)other, (__m256)chosen, (__m256)mask);
}

/* These two wrap around, as spare lanes can make them do. */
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
    return _mm256_max_epu8(_mm256_shuffle_epi8(table, places | _mm256_set1_epi64x((int64_t)kept)),
                           places);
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
    ptrdiff_t room = MIN(cursor->in_end - base - COPY_BYTES, LOOKAHEAD_BYTES);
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
    for (uint32_t spare = count; spare < count + MOVE_LANES; spare += LANES) {
        words_store(ahead->starts + spare, WORDS(ahead->starts[count]));
        words_store(ahead->words + spare, WORDS(0));
    }
    ahead->base = base;
    ahead->next = 0;
    ahead->count = count;
    return count;
}

/* ---- Decoding ---- */

typedef int16_t Shorts __attribute__((vector_size(32)));
typedef uint16_t UnsignedShorts __attribute__((vector_size(32)));

#define SHORTS(value) ((Shorts)_mm256_set1_epi16((short)(value)))
/* Gives each lane the value of the lane `distance` before it, which may be in the trail. */
#define EARLIER(values, trail, distance)                                                           \
    ((Shorts)_mm256_alignr_epi8(                                                                   \
        (__m256i)(values), _mm256_permute2x128_si256((__m256i)(trail), (__m256i)(values), 0x21),   \
        16 - 2 * (distance)))

_Static_assert(SNAPPY_SEGMENT_BYTES + MOVE_LANES * COPY_BYTES <= INT16_MAX, "positions fit");

typedef struct Moves {
    /* A source less its element's position, in the order that unpacking leaves. */
    _Alignas(32) const uint8_t *bases[MOVE_LANES];
    uint16_t positions[MOVE_LANES];
} Moves;

VECTOR_INLINE SnappyMove planned_move(const volatile Moves *moves, size_t lane, uint8_t *out) {
    size_t position = moves->positions[lane];
    const uint8_t *base = moves->bases[(lane & 1) | (lane & 6) << 1 | (lane & 8) >> 2];
    return (SnappyMove){out + position, base + position};
}

typedef struct Trail {
    Shorts positions, sources;
    Shorts lengths; /* 0 for an element that starts no chain */
} Trail;

typedef struct Planner {
    Words position;  /* as Shorts */
    Shorts farthest; /* that a copy reaches before the origin */
    Trail trail;
    Shorts limit, history; /* the bytes after and before the origin */
    __m256i copy_base, literal_base;
    uint32_t origin; /* where positions count from */
} Planner;

VECTOR_INLINE Planner planner_start(uint32_t position, uint32_t limit, const uint8_t *plain,
                                    const uint8_t *base) {
    /* The sums undo what store_bases and plan_moves add to the distances. */
    return (Planner){.limit = SHORTS(limit - position),
                     .history = SHORTS(MIN(position, UINT16_MAX)),
                     .copy_base = _mm256_set1_epi64x((intptr_t)(plain + position) - 0x100000000),
                     .literal_base = _mm256_set1_epi64x((intptr_t)base + 1 + LOOKAHEAD_BYTES),
                     .origin = position};
}

VECTOR_INLINE uint32_t planner_position(const Planner *planner) {
    return planner->origin + (uint16_t)planner->position[0];
}

VECTOR_INLINE uint32_t planner_reach(const Planner *planner) {
    __m256i nearness = (__m256i)~planner->farthest;
    __m128i least = _mm_minpos_epu16(
        _mm_min_epu16(_mm256_castsi256_si128(nearness), _mm256_extracti128_si256(nearness, 1)));
    uint32_t farthest = (uint16_t)~_mm_cvtsi128_si32(least);
    return planner->origin - MIN(farthest, planner->origin);
}

VECTOR_INLINE Shorts pick(Shorts mask, Shorts chosen, Shorts other) {
    return (Shorts)_mm256_blendv_epi8((__m256i)other, (__m256i)chosen, (__m256i)mask);
}

/* How much `a` exceeds `b`, both without sign. */
VECTOR_INLINE Shorts excess(Shorts a, Shorts b) {
    return (Shorts)_mm256_subs_epu16((__m256i)a, (__m256i)b);
}

VECTOR_INLINE Shorts wrapped_difference(Shorts a, Shorts b) {
    return (Shorts)((UnsignedShorts)a - (UnsignedShorts)b);
}

/* After an instruction that took each half of two registers by itself. */
VECTOR_INLINE Shorts in_order(__m256i shorts) {
    return (Shorts)_mm256_permute4x64_epi64(shorts, 0xd8);
}

/* The ends of the elements. `*position`, in every lane, moves to the last. */
VECTOR_INLINE Shorts running_ends(Shorts lengths, Words *position) {
    Shorts sums = lengths + (Shorts)_mm256_slli_si256((__m256i)lengths, 2);
    sums += (Shorts)_mm256_slli_si256((__m256i)sums, 4);
    sums += (Shorts)_mm256_slli_si256((__m256i)sums, 8);
    __m256i halves = _mm256_shuffle_epi8((__m256i)sums, (__m256i)SHORTS(0x0f0e));
    __m256i other_halves = _mm256_permute2x128_si256(halves, halves, 1);
    Shorts start = (Shorts)*position;
    *position = (Words)(start + ((Shorts)halves + (Shorts)other_halves));
    return sums + start + (Shorts)_mm256_blend_epi32((__m256i){0}, other_halves, 0xf0);
}

/* Returns the offsets. A chain from afar is left alone, since its offsets could overflow. */
VECTOR_INLINE Shorts shorten_chains(Shorts positions, Shorts lengths, Shorts offsets, Shorts copies,
                                    Trail *trail) {
    Shorts sources = wrapped_difference(positions, offsets), none = {0};
    Shorts offered = lengths & (offsets > 0);
    Shorts chained = (sources == EARLIER(positions, trail->positions, 2)) & copies &
                     (excess(lengths, EARLIER(offered, trail->lengths, 2)) == 0);
    if (__builtin_popcount(_mm256_movemask_epi8((__m256i)chained)) >= 2 * LEAST_CHAINED) {
        sources = pick(chained, EARLIER(sources, trail->sources, 2), sources);
        chained &= EARLIER(chained, none, 2);
        sources = pick(chained, EARLIER(sources, trail->sources, 4), sources);
        chained &= EARLIER(chained, none, 4);
        sources = pick(chained, EARLIER(sources, trail->sources, 8), sources);
        chained &= EARLIER(chained, none, 8);
        sources = pick(chained, trail->sources, sources);
    }
    *trail = (Trail){positions, sources, offered};
    return wrapped_difference(positions, sources);
}

/* A copy's mask becomes the high half of its distance. */
VECTOR_INLINE void store_bases(const Planner *planner, __m256i distances, __m256i copies,
                               const uint8_t **out) {
    __m256i both[] = {_mm256_unpacklo_epi32(distances, copies),
                      _mm256_unpackhi_epi32(distances, copies)};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        __m256d bases = _mm256_blendv_pd((__m256d)planner->literal_base,
                                         (__m256d)planner->copy_base, (__m256d)both[i]);
        words_store(out + 4 * i, (Words)((__m256i)bases - both[i]));
    }
}

VECTOR_INLINE uint32_t plan_moves(Planner *planner, const SnappyLookahead *ahead, size_t next,
                                  Moves *moves, bool *is_wide) {
    /* Four tags, then the two bytes after each. */
    const int64_t tag_bytes = (int64_t)0x800c800880048000, later_bytes = 0x0e0d0a0906050201;
    __m256i order = _mm256_setr_epi64x(tag_bytes, later_bytes, tag_bytes, later_bytes);
    __m256i early = _mm256_shuffle_epi8((__m256i)words_load(ahead->words + next), order);
    __m256i late = _mm256_shuffle_epi8((__m256i)words_load(ahead->words + next + LANES), order);
    Shorts tags = in_order(_mm256_unpacklo_epi64(early, late));
    Shorts offsets = in_order(_mm256_unpackhi_epi64(early, late));
    Shorts starts = in_order(_mm256_packs_epi32((__m256i)words_load(ahead->starts + next),
                                                (__m256i)words_load(ahead->starts + next + LANES)));
    Shorts copies = (tags & 3) > 0, short_copies = (tags & 3) == SHORTS(TAG_COPY_1);
    Shorts used = SHORTS(ahead->starts[ahead->count]) > starts;
    Shorts lengths = pick(short_copies, (tags >> 2 & 7) + 4, (tags >> 2) - used);
    offsets = pick(short_copies, (offsets & 0xff) | tags >> 5 << 8, offsets & copies);

    Shorts ends = running_ends(lengths, &planner->position), positions = ends - lengths;
    Shorts before_origin = excess(offsets, positions);
    planner->farthest =
        (Shorts)_mm256_max_epu16((__m256i)planner->farthest, (__m256i)before_origin);
    Shorts faults = excess(ends, planner->limit) | excess(before_origin, planner->history) |
                    (excess(lengths, offsets) & copies);

    Shorts shortened = shorten_chains(positions, lengths, offsets, copies, &planner->trail);
    __m256i distances =
        (__m256i)pick(copies, shortened, positions - starts + SHORTS(LOOKAHEAD_BYTES));
    __m256i masks = (__m256i)copies, none = {0};
    store_bases(planner, _mm256_unpacklo_epi16(distances, none),
                _mm256_unpacklo_epi16(masks, masks), moves->bases);
    store_bases(planner, _mm256_unpackhi_epi16(distances, none),
                _mm256_unpackhi_epi16(masks, masks), moves->bases + LANES);
    words_store(moves->positions, (Words)positions);
    *is_wide = _mm256_movemask_epi8((__m256i)(lengths > SHORTS(sizeof(__m128i))));
    uint32_t stops = ~(uint32_t)_mm256_movemask_epi8((__m256i)(faults == 0));
    return LIKELY(!stops) ? 0 : 1U << __builtin_ctz(stops) / 2;
}

/* ---- Splicing ---- */

typedef struct Group {
    uint32_t count;
    Words used, copies, short_copies; /* masks */
    Words starts, words, offsets;     /* a literal's offset is 0 */
    Words positions, lengths, ends;   /* in the plain data */
} Group;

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
    Words other_halves = (Words)_mm256_permute4x64_epi64((__m256i)halves, 0x4e);
    group->ends = plus(sums + (other_halves & (Words){0, 0, 0, 0, -1, -1, -1, -1}), *position);
    group->positions = minus(group->ends, group->lengths);
    *position = plus(*position, halves + other_halves);
}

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
