/* Snappy, many elements at a time.
 *
 * A plain decoder waits for each tag to learn where the next one is. Here every byte of a 64-byte
 * window is read as if it were a tag, which gives a table of successors. Composing the table with
 * itself gives the 2nd, 4th, 8th and 16th successors, and those lead from the window's first real
 * tag to all the others at once. An element has at least two bytes, so there are at most 32.
 * The elements so found are then checked and moved in groups of 16. */
#include "formats/codec/snappy_vector.h"

#if CPU_X86
#include <immintrin.h>

enum {
    LANES = 16,
    WINDOW_BYTES = 64,
    PREFETCH_BYTES = 1024,
    LAGGING_GROUPS = 4,
    LEAST_CHAINED = 3, /* copies in a group that make shorten_chains pay */
    /* The successor of a long literal or a copy 4, which the portable code handles. */
    UNUSUAL = 127,
};

#define VECTOR_INLINE TARGET_AVX512 static ALWAYS_INLINE
#define WORDS(value) _mm512_set1_epi32((int)(value))
#define BYTES(value) _mm512_set1_epi8((char)(value))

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

/* Ends before an unusual element, and early enough that every element lies within the input.
 * False if it found none. */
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

/* Makes `next` the element at the cursor. False if that is past those that were looked ahead. */
static inline bool catch_up(SnappyLookahead *ahead, const SnappyCursor *cursor) {
    while (ahead->next < ahead->count && ahead->base + ahead->starts[ahead->next] < cursor->in)
        ahead->next++;
    return ahead->next < ahead->count;
}

/* ---- Groups of elements ---- */

/* An element in each lane. Spare lanes have length 0. */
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

/* Leaves out the places in the plain data. */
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

/* `*position`, in every lane, moves from the group's start to its end. */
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

static inline void stop_at(SnappyCursor *cursor, SnappyLookahead *ahead, uint32_t next,
                           uint32_t position) {
    ahead->next = next;
    cursor->in = ahead->base + ahead->starts[next];
    cursor->position = position;
}

/* ---- Decoding ---- */

/* Where each element comes from and goes to. */
typedef struct Moves {
    _Alignas(64) const uint8_t *sources[LOOKAHEAD_ELEMENTS];
    uint32_t positions[LOOKAHEAD_ELEMENTS];
    uint64_t wide_groups; /* a bit each */
} Moves;
_Static_assert(LOOKAHEAD_BYTES / 2 / LANES <= 64, "every group has a bit");

/* What the group before the current one has left. */
typedef struct Trail {
    __m512i positions, ends, sources;
    __mmask16 copies;
} Trail;

/* Gives each lane the value of the lane `distance` before it, which may be in the trail. */
#define EARLIER(values, trail, distance) _mm512_alignr_epi32(values, trail, LANES - (distance))

/* A number close to the last one is a literal and a copy of the last copy. A load that overlaps
 * stores still under way waits for them, so such numbers would be moved one at a time. Instead, all
 * the copies of a chain take the source of its first. */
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

/* Each move writes too much, and the next one overwrites the excess. */
VECTOR_INLINE void move_lanes(const Moves *moves, size_t first, size_t count, bool is_wide,
                              uint8_t *plain) {
#pragma GCC unroll 16
    for (size_t lane = 0; lane < count; lane++) {
        void *to = plain + ((const volatile Moves *)moves)->positions[first + lane];
        const void *from = ((const volatile Moves *)moves)->sources[first + lane];
        if (is_wide)
            _mm512_storeu_si512(to, _mm512_loadu_si512(from));
        else
            _mm_storeu_si128(to, _mm_loadu_si128(from));
    }
}

VECTOR_INLINE void move_group(const Moves *moves, size_t first, uint8_t *plain) {
    __builtin_prefetch(plain + moves->positions[first] + PREFETCH_BYTES, 1);
    __builtin_prefetch(plain + moves->positions[first] + PREFETCH_BYTES + sizeof(__m512i), 1);
    if (moves->wide_groups >> first / LANES & 1)
        move_lanes(moves, first, LANES, true, plain);
    else
        move_lanes(moves, first, LANES, false, plain);
}

/* Plans a group's moves, and returns a bit for each element that the portable code must take. */
VECTOR_INLINE uint32_t plan_moves(const Group *group, const uint8_t *base, uint32_t limit,
                                  const uint8_t *plain, Trail *trail, Moves *moves, size_t first) {
    __m512i sources = _mm512_sub_epi32(group->positions, group->offsets);
    _mm512_store_si512(moves->positions + first, group->positions);
    store_sources(group, shorten_chains(group, sources, trail), base, plain,
                  moves->sources + first);
    bool is_wide = _mm512_cmpgt_epu32_mask(group->lengths, WORDS(sizeof(__m128i)));
    moves->wide_groups |= (uint64_t)is_wide << first / LANES;
    return _mm512_cmpgt_epu32_mask(group->ends, WORDS(limit)) |
           _mm512_mask_cmpgt_epu32_mask(group->copies, group->offsets, group->positions) |
           _mm512_mask_cmplt_epu32_mask(group->copies, group->offsets, group->lengths);
}

/* Planning and moving keep different parts of the processor busy, so they take turns, with the
 * moves a few groups behind. True if it got to the end of what was looked ahead. */
VECTOR_INLINE bool decode_groups(SnappyCursor *cursor, SnappyLookahead *ahead, uint32_t limit,
                                 uint8_t *plain, __m512i *lowest) {
    Moves moves;
    Trail trail = {0};
    __m512i position = WORDS(cursor->position);
    const uint8_t *base = ahead->base;
    uint32_t first = ahead->next, count = ahead->count - first, moved = 0;
    moves.wide_groups = 0;
    for (uint32_t planned = 0; planned < count; planned += LANES) {
        Group group = group_load(ahead, first + planned);
        group_place(&group, &position);
        /* Lanes from the first stop on can only make the reach lower than it needs to be. */
        *lowest = _mm512_mask_min_epu32(*lowest, group.copies, *lowest,
                                        _mm512_sub_epi32(group.positions, group.offsets));
        uint32_t stops = plan_moves(&group, base, limit, plain, &trail, &moves, planned);
        if (UNLIKELY(stops)) {
            count = planned + __builtin_ctz(stops);
            position = WORDS(moves.positions[count]);
            break;
        }
        if (planned >= LAGGING_GROUPS * LANES) {
            move_group(&moves, moved, plain);
            moved += LANES;
        }
    }
    for (; moved + LANES <= count; moved += LANES)
        move_group(&moves, moved, plain);
    move_lanes(&moves, moved, count - moved, true, plain);
    stop_at(cursor, ahead, first + count, _mm512_cvtsi512_si32(position));
    return ahead->next == ahead->count;
}

TARGET_AVX512 void snappy_vector_decode(SnappyCursor *cursor, SnappyLookahead *ahead,
                                        uint32_t limit, uint8_t *plain, uint32_t *reach) {
    __m512i lowest = WORDS(*reach);
    while ((catch_up(ahead, cursor) || look_ahead(ahead, cursor)) &&
           decode_groups(cursor, ahead, limit, plain, &lowest))
        continue;
    *reach = _mm512_reduce_min_epu32(lowest);
}

/* ---- Splicing ---- */

/* Volatile, because a lane is loaded from memory much faster than it is extracted. */
typedef volatile union Lanes {
    __m512i vector;
    uint32_t words[LANES];
} Lanes;

VECTOR_INLINE __m512i words_with_offsets(const Group *group, __m512i offsets) {
    __m512i flips = _mm512_maskz_xor_epi32(group->copies, offsets, group->offsets);
    __m512i bits = _mm512_slli_epi32(flips, 8);
    bits = _mm512_mask_or_epi32(bits, group->short_copies, _mm512_and_si512(bits, WORDS(0xff00)),
                                _mm512_and_si512(_mm512_srli_epi32(flips, 3), WORDS(0xe0)));
    return _mm512_xor_si512(group->words, bits);
}

/* Copies the group's bytes and then its new words. A word may cover the start of the next element,
 * whose own word then puts that right. `out` is where the element that starts at `origin` goes. */
VECTOR_INLINE void group_store(const Group *group, const SnappyLookahead *ahead, uint32_t next,
                               __m512i offsets, uint32_t origin, uint8_t *out) {
    Lanes starts = {_mm512_sub_epi32(group->starts, WORDS(origin))};
    Lanes words = {words_with_offsets(group, offsets)};
    uint32_t start = ahead->starts[next], end = ahead->starts[next + group->count];
    do {
        _mm512_storeu_si512(out + (start - origin), _mm512_loadu_si512(ahead->base + start));
        start += sizeof(__m512i);
    } while (start < end);
#pragma GCC unroll 16
    for (uint32_t lane = 0; lane < LANES; lane++) {
        uint32_t word = words.words[lane];
        memcpy(out + starts.words[lane], &word, sizeof word);
    }
}

/* Looks ahead, and finds each element's position and the map's entry for its source. */
TARGET_AVX512 static bool look_ahead_in_map(SnappyMover *mover, const SnappyCursor *cursor) {
    SnappyLookahead *ahead = &mover->ahead;
    if (!look_ahead(ahead, cursor))
        return false;
    __m512i position = WORDS(cursor->position);
    for (uint32_t next = 0; next < ahead->count; next += LANES) {
        Group group = group_load(ahead, next);
        group_place(&group, &position);
        __m512i sources = _mm512_maskz_sub_epi32(group.copies, group.positions, group.offsets);
        _mm512_storeu_si512(mover->positions + next, group.positions);
        _mm512_storeu_si512(mover->entries + next, _mm512_srli_epi32(sources, GRANULE_BITS));
    }
    mover->positions[ahead->count] = _mm512_cvtsi512_si32(position);
    /* Plain loads beat a gather instruction. */
    const int32_t *map = mover->map;
    for (volatile int32_t *entries = mover->entries, *end = entries + ahead->count; entries < end;
         entries += LANES) {
#pragma GCC unroll 16
        for (uint32_t lane = 0; lane < LANES; lane++)
            entries[lane] = map[entries[lane]];
    }
    return true;
}

VECTOR_INLINE bool move_groups(SnappyCursor *cursor, SnappyMover *mover, uint32_t limit,
                               int32_t shift, uint8_t *out) {
    SnappyLookahead *ahead = &mover->ahead;
    uint32_t origin = ahead->starts[ahead->next];
    for (uint32_t next = ahead->next; next < ahead->count; next += LANES) {
        Group group = group_load(ahead, next);
        __m512i positions = _mm512_loadu_si512(mover->positions + next);
        __m512i ends = _mm512_loadu_si512(mover->positions + next + 1);
        __m512i entries = _mm512_loadu_si512(mover->entries + next);
        __m512i skipped =
            _mm512_and_si512(_mm512_sub_epi32(positions, group.offsets), WORDS(GRANULE_BYTES - 1));
        __m512i needed = _mm512_add_epi32(skipped, _mm512_sub_epi32(ends, positions));
        __m512i clean = _mm512_and_si512(entries, WORDS(CLEAN_MAX));
        __m512i offsets = _mm512_sub_epi32(_mm512_add_epi32(group.offsets, WORDS(shift)),
                                           _mm512_srai_epi32(entries, CLEAN_BITS));
        __m512i largest =
            _mm512_mask_mov_epi32(WORDS(COPY_2_OFFSET), group.short_copies, WORDS(COPY_1_OFFSET));
        uint32_t stops = _mm512_mask_cmpgt_epu32_mask(group.used, ends, WORDS(limit)) |
                         _mm512_mask_cmpgt_epu32_mask(group.copies, offsets, largest) |
                         _mm512_mask_cmpgt_epu32_mask(group.copies, needed, clean);
        group_store(&group, ahead, next, offsets, origin, out);
        if (UNLIKELY(stops)) {
            next += __builtin_ctz(stops);
            stop_at(cursor, ahead, next, mover->positions[next]);
            return false;
        }
    }
    stop_at(cursor, ahead, ahead->count, mover->positions[ahead->count]);
    return true;
}

TARGET_AVX512 void snappy_vector_move(SnappyCursor *cursor, SnappyMover *mover, uint32_t limit,
                                      int32_t shift, uint8_t *out) {
    const uint8_t *first = cursor->in;
    while ((catch_up(&mover->ahead, cursor) || look_ahead_in_map(mover, cursor)) &&
           move_groups(cursor, mover, limit, shift, out + (cursor->in - first)))
        continue;
}
#endif
