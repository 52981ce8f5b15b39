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
    SAMPLE_BYTES = SAMPLE_WORDS * WORD_BYTES,
    /* In a smaller input a trial would take longer than it can save. */
    LEAST_BYTES = 2 * SAMPLE_BYTES,
    BLOCKS_PER_TRIAL = 16,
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
TARGET_COMPRESS static ALWAYS_INLINE uint8_t *put_eight(const uint8_t *here, const Likes *likes,
                                                        size_t first, uint8_t *out) {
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
#endif

typedef uint8_t *(*PutEight)(const uint8_t *here, const Likes *likes, size_t first, uint8_t *out);

static ALWAYS_INLINE uint8_t *put_all(const uint8_t *input, size_t count, unsigned key_shift,
                                      PutEight put_group, uint8_t *out) {
    uint16_t table[1 << HASH_BITS] = {0};
    Likes likes;
    out = snappy_put_literal(out, input, WORD_BYTES);
    for (size_t first = 1; first < count; first += STEP_WORDS) {
        size_t step = MIN(count - first, (size_t)STEP_WORDS);
        const uint8_t *words = input + first * WORD_BYTES;
        find_likes(input, first, step, key_shift, table, &likes);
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
TARGET_COMPRESS static uint8_t *put_all_avx512(const uint8_t *input, size_t count,
                                               unsigned key_shift, uint8_t *out) {
    return put_all(input, count, key_shift, put_eight, out);
}
#endif

/* Appends the elements of at least one word. */
static Status put_words(const SnappyWords *words, const uint8_t *input, size_t count, Bytes *out,
                        Error *err) {
    TRY(bytes_reserve(out, (count + 8) * (WORD_BYTES + 1), err));
    uint8_t *start = out->data + out->size;
#if CPU_X86
    if (!words->portable && cpu_has_avx512() && __builtin_cpu_supports("avx512vbmi2")) {
        out->size += (size_t)(put_all_avx512(input, count, words->key_shift, start) - start);
        return STATUS_OK;
    }
#endif
    out->size += (size_t)(put_all(input, count, words->key_shift, NULL, start) - start);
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

/* Uses the room after the end of `out`. */
static Status run_trial(SnappyWords *words, const uint8_t *numbers, Bytes *out, Error *err) {
    enum { MOST_KEY_BYTES = 3 }; /* besides the steady ones */
    size_t start = out->size;
    unsigned steady_bytes = choose_rotation(numbers, words);
    words->blocks_left = BLOCKS_PER_TRIAL;
    words->pays = false;
    if (steady_bytes + 1 < MATCH_BYTES || steady_bytes == WORD_BYTES)
        return STATUS_OK;
    const uint8_t *sample = numbers + words->rotation;
    SnappyWords tried = *words;
    words->trial_bytes = SIZE_MAX;
    for (unsigned key_bytes = steady_bytes + 1;
         key_bytes <= MIN(steady_bytes + MOST_KEY_BYTES, WORD_BYTES); key_bytes++) {
        tried.key_shift = (uint8_t)((WORD_BYTES - key_bytes) * 8);
        TRY(put_words(&tried, sample, SAMPLE_WORDS, out, err));
        if (out->size - start < words->trial_bytes) {
            words->trial_bytes = out->size - start;
            words->key_shift = tried.key_shift;
        }
        out->size = start;
    }
    TRY(snappy_encode_elements((Slice){(const char *)sample, SAMPLE_BYTES}, out, err));
    words->pays = words->trial_bytes <= out->size - start + WORD_BYTES;
    out->size = start;
    return STATUS_OK;
}

Status snappy_encode_words(SnappyWords *words, Slice input, size_t start, Bytes *out, Error *err) {
    const uint8_t *bytes = (const uint8_t *)input.data;
    if (input.size < start + LEAST_BYTES || input.size > INT32_MAX)
        return snappy_encode(input, out, err);
    if (!words->blocks_left)
        TRY(run_trial(words, bytes + input.size - LEAST_BYTES, out, err));
    words->blocks_left--;
    if (!words->pays)
        return snappy_encode(input, out, err);

    size_t block_start = out->size, first = start + words->rotation;
    size_t count = (input.size - first) / WORD_BYTES;
    TRY(snappy_encode_size(input.size, out, err));
    TRY(snappy_encode_elements((Slice){input.data, first}, out, err));
    size_t words_start = out->size;
    TRY(put_words(words, bytes + first, count, out, err));
    if ((out->size - words_start) * SAMPLE_WORDS * 100 <=
        words->trial_bytes * count * (100 + DRIFT_PERCENT))
        return snappy_encode_elements(slice_from(input, first + count * WORD_BYTES), out, err);
    words->blocks_left = 0;
    out->size = block_start;
    return snappy_encode(input, out, err);
}
