/* Runs and bit unpacking. Eight values of w bits take w bytes, so every group starts on a byte. */
#include "formats/parquet/rle.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>

/* Up to this width a value lies within 4 bytes, whatever bit it starts at. */
enum { AVX2_MAX_WIDTH = 25 };

/* Each half of the register takes four values: a shuffle gives each lane the bytes of its value,
 * and a shift and a mask cut it out. */
TARGET_AVX2 static inline void bits_unpack_avx2(const uint8_t *packed, size_t groups,
                                                uint32_t bit_width, uint32_t *out) {
    int half = (int)bit_width / 2;
    __m256i bits = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                      _mm256_set1_epi32((int)bit_width));
    __m256i bytes = _mm256_sub_epi32(_mm256_srli_epi32(bits, 3),
                                     _mm256_setr_epi32(0, 0, 0, 0, half, half, half, half));
    __m256i shuffle = _mm256_add_epi32(_mm256_mullo_epi32(bytes, _mm256_set1_epi32(0x01010101)),
                                       _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << bit_width) - 1);
    for (size_t group = 0; group < groups; group++, packed += bit_width, out += 8) {
        __m256i words = _mm256_loadu2_m128i((const void *)(packed + half), (const void *)packed);
        words = _mm256_srlv_epi32(_mm256_shuffle_epi8(words, shuffle), shifts);
        _mm256_storeu_si256((void *)out, _mm256_and_si256(words, mask));
    }
}
#endif

void bits_unpack_portable(const uint8_t *packed, size_t groups, uint32_t bit_width, uint32_t *out) {
    for (size_t group = 0; group < groups; group++, packed += bit_width, out += 8)
        for (unsigned i = 0; i < 8; i++)
            out[i] = (uint32_t)bits_get(packed, i, bit_width);
}

void bits_unpack(const uint8_t *packed, size_t groups, uint32_t bit_width, uint32_t *out) {
#if CPU_X86
    if (bit_width <= AVX2_MAX_WIDTH && cpu_has_avx2()) {
        bits_unpack_avx2(packed, groups, bit_width, out);
        return;
    }
#endif
    bits_unpack_portable(packed, groups, bit_width, out);
}

void bits_to_bytes(const uint8_t *packed, uint64_t position, uint32_t count, uint8_t *out) {
    const uint64_t ones = 0x0101010101010101U;
    for (size_t i = 0; i < count; i += 8) {
        uint16_t pair;
        memcpy(&pair, packed + (position + i) / 8, sizeof pair);
        /* Byte k keeps bit k of its copy, and the sum carries that to the byte's top. */
        uint64_t spread = (uint8_t)(pair >> position % 8) * ones & 0x8040201008040201U;
        spread = (spread + 0x7f * ones) >> 7 & ones;
        memcpy(out + i, &spread, sizeof spread);
    }
}

VECTORISED static uint32_t count_within(const uint8_t *levels, uint32_t count, uint8_t low,
                                        uint8_t span) {
    enum { BLOCK = 128 }; /* so that the sums fit in bytes */
    uint32_t total = 0;
    for (; count >= BLOCK; count -= BLOCK, levels += BLOCK) {
        uint8_t matches = 0;
        for (size_t i = 0; i < BLOCK; i++)
            matches += (uint8_t)(levels[i] - low) <= span;
        total += matches;
    }
    for (size_t i = 0; i < count; i++)
        total += (uint8_t)(levels[i] - low) <= span;
    return total;
}

uint32_t levels_count(const uint8_t *levels, uint32_t count, uint8_t value) {
    return count_within(levels, count, value, 0);
}

uint32_t levels_at_least(const uint8_t *levels, uint32_t count, uint8_t least) {
    return count_within(levels, count, least, UINT8_MAX - least);
}

static ALWAYS_INLINE bool next_run(RleDecoder *decoder) {
    uint32_t width = decoder->bit_width;
    do {
        uint64_t header;
        if (!varint_read(&decoder->next, decoder->end, &header) || header > UINT32_MAX)
            return false;
        uint64_t count = header >> 1, available = (uint64_t)(decoder->end - decoder->next);
        if (header & 1) {
            uint64_t size = count * width;
            count *= 8;
            if (UNLIKELY(size > available)) { /* writers may leave out the last run's padding */
                size = available;
                count = size * 8 / width;
            }
            decoder->packed = decoder->next;
            decoder->position = 0;
            decoder->next += size;
        } else {
            uint32_t size = (width + 7) / 8;
            if (size > available)
                return false;
            decoder->packed = NULL;
            decoder->value = (uint32_t)bits_get(decoder->next, 0, size * 8);
            decoder->next += size;
        }
        decoder->left = (uint32_t)MIN(count, UINT32_MAX);
    } while (!decoder->left);
    return true;
}

bool rle_next_run(RleDecoder *decoder) {
    return next_run(decoder);
}

/* How many of `wanted` values the current run gives; 0 if the runs have ended. */
static ALWAYS_INLINE uint32_t take(RleDecoder *decoder, uint32_t wanted) {
    if (!decoder->left && !next_run(decoder))
        return 0;
    uint32_t taken = MIN(wanted, decoder->left);
    decoder->left -= taken;
    decoder->position += taken;
    return taken;
}

typedef void (*Unpacker)(const uint8_t *packed, size_t groups, uint32_t bit_width, uint32_t *out);

static ALWAYS_INLINE void unpack_from(Unpacker unpack, const uint8_t *packed, uint32_t position,
                                      uint32_t count, uint32_t bit_width, uint32_t *out) {
    for (; count && position % 8; count--)
        *out++ = (uint32_t)bits_get(packed, position++, bit_width);
    unpack(packed + (size_t)(position / 8) * bit_width, ((size_t)count + 7) / 8, bit_width, out);
}

/* Runs are often short, so this is compiled around each unpacker, with the decoder in registers. */
static ALWAYS_INLINE bool read_runs(Unpacker unpack, RleDecoder *shared, uint32_t count,
                                    uint32_t *out) {
    RleDecoder decoder = *shared;
    for (uint32_t taken; count; count -= taken, out += taken) {
        taken = take(&decoder, count);
        if (!taken)
            return false;
        if (decoder.packed) {
            unpack_from(unpack, decoder.packed, decoder.position - taken, taken, decoder.bit_width,
                        out);
            continue;
        }
        for (size_t i = 0; i < taken; i += 16)
            for (size_t lane = 0; lane < 16; lane++)
                out[i + lane] = decoder.value;
    }
    *shared = decoder;
    return true;
}

#if CPU_X86
TARGET_AVX2 __attribute__((flatten)) static bool read_runs_avx2(RleDecoder *decoder, uint32_t count,
                                                                uint32_t *out) {
    return read_runs(bits_unpack_avx2, decoder, count, out);
}
#endif

bool rle_read(RleDecoder *decoder, uint32_t count, uint32_t *out) {
#if CPU_X86
    if (decoder->bit_width <= AVX2_MAX_WIDTH && cpu_has_avx2())
        return read_runs_avx2(decoder, count, out);
#endif
    return read_runs(bits_unpack_portable, decoder, count, out);
}

enum { LEVEL_BLOCK = 512 };

static void unpack_levels(const uint8_t *packed, uint32_t position, uint32_t count,
                          uint32_t bit_width, uint8_t *out) {
    if (bit_width == 1) {
        bits_to_bytes(packed, position, count, out);
        return;
    }
    uint32_t wide[LEVEL_BLOCK + 8];
    for (uint32_t size; count; count -= size, position += size, out += size) {
        size = MIN(count, LEVEL_BLOCK);
        unpack_from(bits_unpack, packed, position, size, bit_width, wide);
        for (size_t i = 0; i < size; i++)
            out[i] = (uint8_t)wide[i];
    }
}

#if CPU_X86
/* Levels have at most 8 bits, so 64 of them lie in one register. Each word of it takes the bytes of
 * eight, and each byte then picks its own bits from its word. */
TARGET_AVX512 static bool read_levels_avx512(RleDecoder *shared, uint32_t count, uint8_t *out) {
    RleDecoder decoder = *shared;
    const uint64_t ones = 0x0101010101010101, ramp = 0x0706050403020100, width = decoder.bit_width;
    const int64_t step = (int64_t)(ones * width);
    __m512i bytes = _mm512_add_epi8(
        _mm512_set1_epi64((int64_t)ramp),
        _mm512_setr_epi64(0, step, 2 * step, 3 * step, 4 * step, 5 * step, 6 * step, 7 * step));
    __m512i shifts = _mm512_set1_epi64((int64_t)(ramp * width));
    __m512i mask = _mm512_set1_epi8((char)((1 << width) - 1));
    for (uint32_t taken; count; count -= taken, out += taken) {
        taken = take(&decoder, count);
        if (!taken)
            return false;
        size_t i = 0, position = decoder.position - taken;
        if (!decoder.packed) {
            for (; i < taken; i += 64)
                _mm512_storeu_si512(out + i, _mm512_set1_epi8((char)decoder.value));
            continue;
        }
        for (; i < taken && (position + i) % 8; i++)
            out[i] = (uint8_t)bits_get(decoder.packed, position + i, decoder.bit_width);
        for (; i < taken; i += 64) {
            __m512i words = _mm512_permutexvar_epi8(
                bytes, _mm512_loadu_si512(decoder.packed + (position + i) / 8 * width));
            _mm512_storeu_si512(
                out + i, _mm512_and_si512(_mm512_multishift_epi64_epi8(shifts, words), mask));
        }
    }
    *shared = decoder;
    return true;
}
#endif

bool rle_read_levels(RleDecoder *decoder, uint32_t count, uint8_t *out) {
#if CPU_X86
    if (cpu_has_avx512())
        return read_levels_avx512(decoder, count, out);
#endif
    return rle_read_levels_portable(decoder, count, out);
}

bool rle_read_levels_portable(RleDecoder *decoder, uint32_t count, uint8_t *out) {
    for (uint32_t taken; count; count -= taken, out += taken) {
        taken = take(decoder, count);
        if (!taken)
            return false;
        if (decoder->packed)
            unpack_levels(decoder->packed, decoder->position - taken, taken, decoder->bit_width,
                          out);
        else
            memset(out, (int)decoder->value, taken);
    }
    return true;
}

bool rle_skip(RleDecoder *decoder, uint32_t count) {
    for (uint32_t taken; count; count -= taken) {
        taken = take(decoder, count);
        if (!taken)
            return false;
    }
    return true;
}

bool rle_count(RleDecoder *decoder, uint32_t count, uint32_t value, uint32_t *matches) {
    uint8_t levels[LEVEL_BLOCK + 8];
    *matches = 0;
    for (uint32_t taken; count; count -= taken) {
        if (!decoder->left && !rle_next_run(decoder))
            return false;
        taken = take(decoder, decoder->packed ? MIN(count, LEVEL_BLOCK) : count);
        if (decoder->packed) {
            unpack_levels(decoder->packed, decoder->position - taken, taken, decoder->bit_width,
                          levels);
            *matches += levels_count(levels, taken, (uint8_t)value);
        } else if (decoder->value == value) {
            *matches += taken;
        }
    }
    return true;
}

bool rle_skip_repeated(RleDecoder *decoder, uint32_t count, uint32_t value) {
    RleDecoder ahead = *decoder;
    for (uint32_t taken; count; count -= taken) {
        taken = take(&ahead, count);
        if (!taken || ahead.packed || ahead.value != value)
            return false;
    }
    *decoder = ahead;
    return true;
}
