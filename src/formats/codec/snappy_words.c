/* The input is cut into words so that the bytes that vary least come last. A word becomes a literal
 * of its first bytes, and a copy of the rest from the word before it or from the latest with the
 * same hash. No word waits for the one before, so eight are written at once.
 *
 * Now and then a sample is also compressed by the ordinary search, which is used if it wins. */
#include "formats/codec/snappy_words.h"

#include "base/cpu.h"
#include "formats/codec/snappy_element.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum {
    WORD_BYTES = 8,
    HASH_BITS = 13,
    STEP_WORDS = 256,
    FARTHEST_WORDS = COPY_2_OFFSET / WORD_BYTES,
    NEAR_WORDS = COPY_1_OFFSET / WORD_BYTES,
    SAMPLE_WORDS = 3 << 10,
    LEAST_WORDS = 256,
    /* A trial must not take longer than it can save. */
    KILOBYTES_BEFORE_TRIAL = 48,
    KILOBYTES_BETWEEN_TRIALS = 1024,
    COST_UNIT = 256,
    SAMPLE_NOISE = 256, /* two samples of a column differ by one part in about this many */
    /* A block this much larger than the trial promised is of other data. */
    DRIFT_PERCENT = 3,
};

/* For each word of a step, an earlier one that may be like it. */
typedef struct Likes {
    uint64_t differences[STEP_WORDS];
    uint16_t distances[STEP_WORDS]; /* in words */
} Likes;

static ALWAYS_INLINE uint64_t load_word(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* `table` has the low bits of the numbers of words before `first`. */
static ALWAYS_INLINE void find_likes(const uint8_t *input, size_t first, size_t count,
                                     unsigned key_shift, uint16_t *restrict table,
                                     Likes *restrict out) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        size_t number = first + i;
        uint64_t word = load_word(input + number * WORD_BYTES);
        uint16_t *slot = &table[(word >> key_shift) * 0x9e3779b97f4a7c15U >> (64 - HASH_BITS)];
        size_t distance = (number - *slot) & FARTHEST_WORDS;
        *slot = (uint16_t)number;
        out->distances[i] = (uint16_t)distance;
        out->differences[i] = word ^ load_word(input + (number - distance) * WORD_BYTES);
    }
}

/* Takes those of `longer` that do have the longer key. */
static ALWAYS_INLINE void prefer_longer(const Likes *restrict longer, size_t count,
                                        unsigned key_shift, Likes *restrict likes) {
    for (size_t i = 0; i < count; i++) {
        uint64_t takes =
            -(uint64_t)((longer->differences[i] >> key_shift == 0) & (longer->distances[i] != 0));
        likes->differences[i] ^= (likes->differences[i] ^ longer->differences[i]) & takes;
        likes->distances[i] ^= (likes->distances[i] ^ longer->distances[i]) & (uint16_t)takes;
    }
}

static ALWAYS_INLINE uint32_t shared_bytes(uint64_t difference) {
    return difference ? (uint32_t)__builtin_clzll(difference) / 8 : WORD_BYTES;
}

static ALWAYS_INLINE uint8_t *put_word(const uint8_t *here, uint64_t difference, uint32_t distance,
                                       uint8_t *out) {
    uint32_t before = shared_bytes(load_word(here) ^ load_word(here - WORD_BYTES));
    uint32_t like = distance ? shared_bytes(difference) : 0;
    uint32_t takes_like =
        -(uint32_t)((like > before + (distance > NEAR_WORDS)) | (before < MATCH_BYTES));
    uint32_t copied = (like & takes_like) | (before & ~takes_like);
    if (UNLIKELY(copied < MATCH_BYTES))
        return snappy_put_literal(out, here, WORD_BYTES);
    uint32_t literal = WORD_BYTES - copied;
    *out = (uint8_t)((literal - 1) << 2);
    memcpy(out + 1, here, WORD_BYTES);
    out += literal + (literal != 0);
    return snappy_put_copy(out, (((distance - 1) & takes_like) + 1) * WORD_BYTES, copied);
}

#if CPU_X86
#define TARGET_COMPRESS                                                                            \
    __attribute__((target("avx512f,avx512bw,avx512cd,avx512vbmi2,bmi,bmi2,popcnt,lzcnt")))

/* put_word for eight words, each of which comes to at most eight bytes. NULL if one needs more. */
TARGET_COMPRESS static ALWAYS_INLINE uint8_t *
put_eight_avx512(const uint8_t *here, const Likes *likes, size_t first, uint8_t *out) {
    const __m512i one = _mm512_set1_epi64(1), least = _mm512_set1_epi64(MATCH_BYTES);
    __m512i words = _mm512_loadu_si512(here);
    __m512i distance =
        _mm512_cvtepu16_epi64(_mm_loadu_si128((const void *)&likes->distances[first]));
    __m512i before = _mm512_lzcnt_epi64(words ^ _mm512_loadu_si512(here - WORD_BYTES)) >> 3;
    __m512i like = _mm512_maskz_lzcnt_epi64(_mm512_test_epi64_mask(distance, distance),
                                            _mm512_loadu_si512(&likes->differences[first]));
    like >>= 3;
    __mmask8 is_far = _mm512_cmpgt_epi64_mask(distance, _mm512_set1_epi64(NEAR_WORDS));
    __mmask8 takes_like =
        _mm512_cmpgt_epi64_mask(like, _mm512_mask_add_epi64(before, is_far, before, one)) |
        _mm512_cmplt_epi64_mask(before, least);
    __m512i copied = _mm512_mask_mov_epi64(before, takes_like, like);
    if (UNLIKELY(_mm512_cmplt_epi64_mask(copied, least)))
        return NULL;
    is_far &= takes_like;

    __m512i offset = _mm512_mask_mov_epi64(one, takes_like, distance) << 3;
    __m512i near = (offset & 0xff) << 8 | (offset >> 8) << 5 | (copied - 4) << 2 | TAG_COPY_1;
    __m512i copy =
        _mm512_mask_mov_epi64(near, is_far, offset << 8 | (copied - 1) << 2 | TAG_COPY_2);
    __m512i literal = WORD_BYTES - copied;
    __m512i head_bits =
        _mm512_maskz_add_epi64(_mm512_test_epi64_mask(literal, literal), literal, one) << 3;
    __m512i head =
        (words << 8 | ((literal - 1) & 3) << 2) & (_mm512_sllv_epi64(one, head_bits) - 1);
    __m512i copy_bytes =
        _mm512_mask_mov_epi64(_mm512_set1_epi64(0xffff), is_far, _mm512_set1_epi64(0xffffff));
    __m512i used = _mm512_sllv_epi64(copy_bytes, head_bits);
    __mmask64 kept = _mm512_movepi8_mask(used | (used - 1));
    _mm512_storeu_si512(
        out, _mm512_maskz_compress_epi8(kept, head | _mm512_sllv_epi64(copy, head_bits)));
    return out + __builtin_popcountll(kept);
}

/* A lane for each of eight words, in the order 0 1 4 5 2 3 6 7 that shuffles leave. */
typedef int32_t Halves __attribute__((vector_size(32)));
#define LOW_HALVES(a, b) ((Halves)_mm256_shuffle_ps((__m256)(a), (__m256)(b), 0x88))
#define HIGH_HALVES(a, b) ((Halves)_mm256_shuffle_ps((__m256)(a), (__m256)(b), 0xdd))

TARGET_AVX2 static ALWAYS_INLINE __m256i load_four(const void *words, ptrdiff_t first) {
    return _mm256_loadu_si256((const void *)((const uint8_t *)words + first * WORD_BYTES));
}

/* As shared_bytes, but 0 for fewer than MATCH_BYTES. */
TARGET_AVX2 static ALWAYS_INLINE Halves matched_bytes(__m256i first, __m256i second) {
    Halves low = LOW_HALVES(first, second);
    Halves more = (low >> 24 == 0) + (low >> 16 == 0) + (low >> 8 == 0) + (low == 0);
    return (HIGH_HALVES(first, second) == 0) & ((int32_t)MATCH_BYTES - more);
}

TARGET_AVX2 static ALWAYS_INLINE uint8_t *put_eight_avx2(const uint8_t *here, const Likes *likes,
                                                         size_t first, uint8_t *out) {
    __m256i words[] = {load_four(here, 0), load_four(here, 4)};
    __m128i distances = _mm_loadu_si128((const void *)&likes->distances[first]);
    Halves distance = (Halves)_mm256_cvtepu16_epi32(_mm_shuffle_epi32(distances, 0xd8));
    Halves before = matched_bytes(words[0] ^ load_four(here, -1), words[1] ^ load_four(here, 3));
    const uint64_t *differences = &likes->differences[first];
    Halves like =
        matched_bytes(load_four(differences, 0), load_four(differences, 4)) & (distance > 0);
    Halves is_far = distance > (int32_t)NEAR_WORDS, takes_like = like > before - is_far;
    Halves copied = (like & takes_like) | (before & ~takes_like);
    if (UNLIKELY(_mm256_movemask_ps((__m256)(copied == 0))))
        return NULL;
    is_far &= takes_like;

    Halves offset = (((distance - 1) & takes_like) + 1) << 3;
    Halves near = (offset >> 3 & 0xe0) + (int32_t)(TAG_COPY_1 - TAG_COPY_2 - (3 << 2));
    Halves copy = (offset << 8) + ((copied - 1) << 2) + (int32_t)TAG_COPY_2 + (near & ~is_far);
    Halves literal = (int32_t)WORD_BYTES - copied;
    /* Volatile, because a lane is loaded from memory much faster than it is extracted. */
    volatile union {
        Halves lanes;
        uint32_t words[8];
    } tags = {((literal - 1) & 3) << 2}, copies = {copy}, heads = {literal - (literal > 0)},
      sizes = {literal - (literal > 0) + 2 - is_far};
#pragma GCC unroll 8
    for (size_t word = 0; word < 8; word++) {
        size_t lane = (word & 1) | (word & 2) << 1 | (word & 4) >> 1;
        uint32_t element = copies.words[lane];
        uint64_t head = load_word(here + word * WORD_BYTES) << 8 | tags.words[lane];
        memcpy(out, &head, sizeof head);
        memcpy(out + heads.words[lane], &element, sizeof element);
        out += sizes.words[lane];
    }
    return out;
}
#endif

typedef uint8_t *(*PutEight)(const uint8_t *here, const Likes *likes, size_t first, uint8_t *out);
typedef uint8_t *(*PutAll)(SnappyWords plan, const uint8_t *input, size_t count, uint8_t *out);

static ALWAYS_INLINE uint8_t *put_all(SnappyWords plan, const uint8_t *input, size_t count,
                                      PutEight put_group, uint8_t *out) {
    uint16_t tables[2][1 << HASH_BITS];
    memset(tables, 0, plan.longer_key_bits ? sizeof tables : sizeof *tables);
    Likes likes, longer;
    unsigned longer_shift = plan.key_shift - plan.longer_key_bits;
    out = snappy_put_literal(out, input, WORD_BYTES);
    for (size_t first = 1; first < count; first += STEP_WORDS) {
        size_t step = MIN(count - first, (size_t)STEP_WORDS);
        const uint8_t *words = input + first * WORD_BYTES;
        find_likes(input, first, step, plan.key_shift, tables[0], &likes);
        if (plan.longer_key_bits) {
            find_likes(input, first, step, longer_shift, tables[1], &longer);
            prefer_longer(&longer, step, longer_shift, &likes);
        }
        for (size_t group = 0; group < step; group += 8) {
            uint8_t *end = put_group && group + 8 <= step
                               ? put_group(words + group * WORD_BYTES, &likes, group, out)
                               : NULL;
            for (size_t i = group; !end && i < MIN(group + 8, step); i++)
                out =
                    put_word(words + i * WORD_BYTES, likes.differences[i], likes.distances[i], out);
            out = end ? end : out;
        }
    }
    return out;
}

#if CPU_X86
TARGET_COMPRESS static uint8_t *put_all_avx512(SnappyWords plan, const uint8_t *input, size_t count,
                                               uint8_t *out) {
    return put_all(plan, input, count, put_eight_avx512, out);
}

TARGET_AVX2 static uint8_t *put_all_avx2(SnappyWords plan, const uint8_t *input, size_t count,
                                         uint8_t *out) {
    return put_all(plan, input, count, put_eight_avx2, out);
}
#endif

static uint8_t *put_all_portably(SnappyWords plan, const uint8_t *input, size_t count,
                                 uint8_t *out) {
    return put_all(plan, input, count, NULL, out);
}

/* Appends the elements of at least one word. */
static Status put_words(const SnappyWords *words, const uint8_t *input, size_t count, Bytes *out,
                        Error *err) {
    TRY(bytes_reserve(out, (count + 8) * (WORD_BYTES + 1), err));
    uint8_t *start = out->data + out->size;
    PutAll put = CPU_CHOICE(words->loops,
                            __builtin_cpu_supports("avx512vbmi2") ? put_all_avx512 : put_all_avx2,
                            put_all_avx2, put_all_portably);
    out->size += (size_t)(put(*words, input, count, start) - start);
    return STATUS_OK;
}

/* Ends the words with the longest run of bytes that seldom change. Returns that run's length. */
static unsigned choose_rotation(const uint8_t *numbers, SnappyWords *words) {
    enum { LOOKED_AT = 128 };
    uint8_t changes[WORD_BYTES] = {0};
    for (size_t i = 0; i < LOOKED_AT; i++)
        for (size_t byte = 0; byte < WORD_BYTES; byte++)
            changes[byte] += numbers[i * WORD_BYTES + byte] != numbers[(i + 1) * WORD_BYTES + byte];
    unsigned longest = 0;
    for (unsigned rotation = 0; rotation < WORD_BYTES; rotation++) {
        unsigned run = 0;
        while (run < WORD_BYTES && changes[(rotation - run - 1) % WORD_BYTES] < LOOKED_AT / 4)
            run++;
        if (run > longest) {
            longest = run;
            words->rotation = (uint8_t)rotation;
        }
    }
    return longest;
}

/* The best plan so far for a sample. Its compressions use the room after the end of `out`. */
typedef struct Trial {
    const uint8_t *sample;
    size_t count, least_bytes;
    SnappyWords best;
    Bytes *out;
} Trial;

static Status try_plan(Trial *trial, SnappyWords plan, Error *err) {
    size_t start = trial->out->size;
    TRY(put_words(&plan, trial->sample, trial->count, trial->out, err));
    if (trial->out->size - start < trial->least_bytes) {
        trial->least_bytes = trial->out->size - start;
        trial->best = plan;
    }
    trial->out->size = start;
    return STATUS_OK;
}

/* There are more than `count` numbers. A second look is slower, so it must be needed. */
static Status run_trial(SnappyWords *words, const uint8_t *numbers, size_t count, Bytes *out,
                        Error *err) {
    enum { MOST_KEY_BYTES = 3 }; /* besides the steady ones */
    *words = (SnappyWords){.is_tried = true, .loops = words->loops};
    unsigned steady_bytes = choose_rotation(numbers, words);
    if (steady_bytes + 1 < MATCH_BYTES || steady_bytes == WORD_BYTES)
        return STATUS_OK;
    Trial trial = {numbers + words->rotation, count, SIZE_MAX, *words, out};
    size_t start = out->size;
    TRY(snappy_encode_elements((Slice){(const char *)trial.sample, count * WORD_BYTES}, out, err));
    size_t allowed_bytes = out->size - start + (out->size - start) / SAMPLE_NOISE;
    out->size = start;

    SnappyWords plan = *words;
    for (unsigned key_bytes = steady_bytes + 1;
         key_bytes <= MIN(steady_bytes + MOST_KEY_BYTES, WORD_BYTES); key_bytes++) {
        plan.key_shift = (uint8_t)((WORD_BYTES - key_bytes) * 8);
        TRY(try_plan(&trial, plan, err));
    }
    plan = trial.best;
    while (trial.least_bytes > allowed_bytes && trial.least_bytes < allowed_bytes / 4 * 5 &&
           plan.longer_key_bits < plan.key_shift) {
        plan.longer_key_bits += 8;
        TRY(try_plan(&trial, plan, err));
    }
    if (trial.least_bytes <= allowed_bytes) {
        *words = trial.best;
        words->word_cost = (uint16_t)(trial.least_bytes * COST_UNIT / count);
    }
    return STATUS_OK;
}

Status snappy_encode_words(SnappyWords *words, Slice input, size_t start, Bytes *out, Error *err) {
    if (input.size < start + (size_t)LEAST_WORDS * WORD_BYTES || input.size > INT32_MAX)
        return snappy_encode(input, out, err);
    const uint8_t *numbers = (const uint8_t *)input.data + start;
    size_t count = (input.size - start) / WORD_BYTES - 1; /* under any rotation */
    size_t untried = words->untried_kilobytes + (input.size >> 10);
    if (untried >= (words->is_tried ? KILOBYTES_BETWEEN_TRIALS : KILOBYTES_BEFORE_TRIAL)) {
        size_t sampled = MIN(count, (size_t)SAMPLE_WORDS);
        TRY(run_trial(words, numbers + (count - sampled) / 2 * WORD_BYTES, sampled, out, err));
    } else {
        words->untried_kilobytes = (uint16_t)untried;
    }
    if (!words->word_cost)
        return snappy_encode(input, out, err);

    size_t block_start = out->size, first = start + words->rotation;
    TRY(snappy_encode_size(input.size, out, err));
    TRY(snappy_encode_elements((Slice){input.data, first}, out, err));
    size_t words_start = out->size;
    TRY(put_words(words, numbers + words->rotation, count, out, err));
    if ((out->size - words_start) * COST_UNIT * 100 <=
        words->word_cost * count * (100 + DRIFT_PERCENT))
        return snappy_encode_elements(slice_from(input, first + count * WORD_BYTES), out, err);
    *words = (SnappyWords){.loops = words->loops};
    out->size = block_start;
    return snappy_encode(input, out, err);
}
