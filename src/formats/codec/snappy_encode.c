/* Snappy compression.
 *
 * Whether a position matches cannot be predicted, so the search does not branch on it. That makes
 * each step wait for the one before, so the input is cut into streams that are searched side by
 * side, each with its own hash table. A round of steps notes matches, which are then written. */
#include "base/cpu.h"
#include "formats/codec/snappy_element.h"

#if CPU_X86
#include <emmintrin.h>
#endif

enum {
    STREAMS = 4,
    HASH_BITS = 14,
    HASHED_BYTES = MATCH_BYTES,
    COMPARED_BYTES = 16,
    ROUND_STEPS = 128,
    WORTHWHILE_BYTES = ROUND_STEPS / 4, /* for a round to save */
    /* A match may grow backwards by this much, so none starts nearer to the input's start. */
    LOOK_BEHIND_BYTES = 8,
    /* Cutting a smaller input would lose more in size than it gains in time. */
    SPLIT_BYTES = 32 << 10,
    LONGEST_MATCH = UINT16_MAX - COMPARED_BYTES,
};

/* How far a miss advances, by the number of rounds in a row that were not worthwhile. A step enters
 * two positions in the table, so it can skip the second and miss little; but in a column of numbers
 * that can keep it out of step with every match, hence one round that skips nothing. */
static const uint8_t STRIDES[] = {2, 1, 3, 5, 13, 37, 107};

/* Places are kept as the low bits of their addresses, since only differences matter. */
typedef struct Match {
    uint32_t address;
    uint16_t offset;
    uint16_t length;
} Match;

typedef struct Stream {
    const uint8_t *next, *end;
    const uint8_t *written; /* the input before this is in the output */
    uint8_t *out_start, *out;
    size_t stride, poor_rounds;
    Match matches[ROUND_STEPS];
    uint16_t table[1 << HASH_BITS];
} Stream;

static ALWAYS_INLINE uint64_t load_word(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static ALWAYS_INLINE size_t hash_at(const uint8_t *bytes) {
    return load_word(bytes) * (0x9e3779b97f4a7c15U << (64 - 8 * HASHED_BYTES)) >> (64 - HASH_BITS);
}

/* How many of the first COMPARED_BYTES are equal. */
static ALWAYS_INLINE size_t shared_prefix(const uint8_t *a, const uint8_t *b) {
#if CPU_X86
    __m128i equal =
        _mm_cmpeq_epi8(_mm_loadu_si128((const void *)a), _mm_loadu_si128((const void *)b));
    return (unsigned)__builtin_ctz(~_mm_movemask_epi8(equal));
#else
    uint64_t low = load_word(a) ^ load_word(b), high = load_word(a + 8) ^ load_word(b + 8);
    return low ? __builtin_ctzll(low) / 8 : high ? 8 + __builtin_ctzll(high) / 8 : COMPARED_BYTES;
#endif
}

static ALWAYS_INLINE size_t long_match_length(const uint8_t *here, size_t offset,
                                              const uint8_t *end) {
    size_t length = COMPARED_BYTES, more;
    do {
        more = shared_prefix(here + length, here + length - offset);
        length += more;
    } while (more == COMPARED_BYTES && here + length < end && length < LONGEST_MATCH);
    return length;
}

static ALWAYS_INLINE void search_step(Stream *stream, const uint8_t **next, Match **match) {
    const uint8_t *here = *next;
    uint16_t *slot = &stream->table[hash_at(here)];
    size_t offset = (uint16_t)((uintptr_t)here - *slot);
    stream->table[hash_at(here + 1)] = (uint16_t)(uintptr_t)(here + 1);
    *slot = (uint16_t)(uintptr_t)here;
    size_t length = shared_prefix(here, here - offset);
    if (UNLIKELY(length == COMPARED_BYTES))
        length = offset ? long_match_length(here, offset, stream->end) : 0;
    (*match)->address = (uint32_t)(uintptr_t)here;
    (*match)->offset = (uint16_t)offset;
    (*match)->length = (uint16_t)length;
    size_t found = length >= MATCH_BYTES, stride = stream->stride;
    __asm__("" : "+r"(found)); /* or the compiler brings the branch back */
    *match += found;
    *next = here + stride + (-found & (length - stride));
}

static uint8_t *put_long_copy(uint8_t *out, uint32_t offset, uint32_t length) {
    while (length > COPY_BYTES) {
        uint32_t piece = MIN(COPY_BYTES, length - MATCH_BYTES);
        out = snappy_put_copy(out, offset, piece);
        length -= piece;
    }
    return snappy_put_copy(out, offset, length);
}

static ALWAYS_INLINE void write_matches(Stream *stream, const Match *matches_end) {
    const uint8_t *written = stream->written;
    uint8_t *out = stream->out;
    for (const Match *match = stream->matches; match < matches_end; match++) {
        size_t gap = (uint32_t)(match->address - (uintptr_t)written), length = match->length;
        const uint8_t *here = written + gap, *behind = here - LOOK_BEHIND_BYTES;
        size_t earlier =
            __builtin_clzll((load_word(behind) ^ load_word(behind - match->offset)) | 1) / 8;
        earlier = MIN(earlier, gap);
        gap -= earlier;
        if (UNLIKELY(gap > 32)) {
            out = snappy_put_literal(out, written, gap);
        } else {
            *out = (uint8_t)((gap - 1) << 2);
            memcpy(out + 1, written, 32);
            out += gap + (gap != 0);
        }
        written = here + length;
        length += earlier;
        out = LIKELY(length <= COPY_BYTES) ? snappy_put_copy(out, match->offset, length)
                                           : put_long_copy(out, match->offset, length);
    }
    stream->written = written;
    stream->out = out;
}

static ALWAYS_INLINE void finish_round(Stream *stream, const uint8_t *next, const Match *match) {
    const uint8_t *written = stream->written, *out = stream->out;
    write_matches(stream, match);
    stream->next = next;
    if ((stream->written - written) - (stream->out - out) >= WORTHWHILE_BYTES)
        stream->poor_rounds = 0;
    else
        stream->poor_rounds += stream->poor_rounds + 1 < COUNT_OF(STRIDES);
    stream->stride = STRIDES[stream->poor_rounds];
}

/* Until one of the streams ends. */
static ALWAYS_INLINE void search(Stream *streams, int count) {
    for (bool more = true; more;) {
        const uint8_t *next[STREAMS];
        Match *matches[STREAMS];
#pragma GCC unroll 4
        for (int i = 0; i < count; i++) {
            next[i] = streams[i].next;
            matches[i] = streams[i].matches;
        }
        for (int step = 0; step < ROUND_STEPS && more; step++) {
#pragma GCC unroll 4
            for (int i = 0; i < count; i++) {
                if (LIKELY(next[i] < streams[i].end))
                    search_step(&streams[i], &next[i], &matches[i]);
                else
                    more = false;
            }
        }
#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            finish_round(&streams[i], next[i], matches[i]);
    }
}

static ALWAYS_INLINE void search_streams(Stream *streams, int count) {
    if (count == STREAMS)
        search(streams, STREAMS);
    for (int i = 0; i < count; i++)
        search(&streams[i], 1);
}

#if CPU_X86
TARGET_AVX2 static void search_streams_avx2(Stream *streams, int count) {
    search_streams(streams, count);
}
#endif

static void search_all(Stream *streams, int count) {
#if CPU_X86
    if (cpu_has_avx2()) {
        search_streams_avx2(streams, count);
        return;
    }
#endif
    search_streams(streams, count);
}

/* No match is looked for in the last bytes, so that none passes the stream's end. */
static void stream_start(Stream *stream, const uint8_t *start, size_t size, uint8_t *out) {
    const size_t margin = 2 * COMPARED_BYTES;
    const uint8_t *first = start + LOOK_BEHIND_BYTES;
    stream->next = first + 1;
    stream->end = start + (size > margin ? size - margin : 0);
    stream->written = start;
    stream->out_start = stream->out = out;
    stream->stride = STRIDES[0];
    stream->poor_rounds = 0;
    if (stream->next >= stream->end)
        return;
    for (size_t i = 0; i < COUNT_OF(stream->table); i++)
        stream->table[i] = (uint16_t)(uintptr_t)first;
}

Status snappy_encode_size(size_t size, Bytes *out, Error *err) {
    if (size > INT32_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a block of %zu bytes is too large for snappy",
                         size);
    TRY(bytes_reserve(out, VARINT_BYTES, err));
    out->size = (size_t)(snappy_put_size(out->data + out->size, (uint32_t)size) - out->data);
    return STATUS_OK;
}

Status snappy_encode_elements(Slice input, Bytes *out, Error *err) {
    const uint8_t *start = (const uint8_t *)input.data;
    int count = input.size < SPLIT_BYTES ? 1 : STREAMS;
    size_t share = (input.size + count - 1) / count, room = share + share / 32 + MEMORY_PADDING;
    TRY(bytes_reserve(out, count * room, err));
    uint8_t *end = out->data + out->size;

    Stream streams[STREAMS];
    for (int i = 0; i < count; i++)
        stream_start(&streams[i], start + i * share, MIN(share, input.size - i * share),
                     end + i * room);
    search_all(streams, count);
    for (int i = 0; i < count; i++) {
        const Stream *stream = &streams[i];
        memmove(end, stream->out_start, stream->out - stream->out_start);
        end += stream->out - stream->out_start;
        size_t rest = start + MIN((i + 1) * share, input.size) - stream->written;
        if (rest)
            end = snappy_put_literal(end, stream->written, rest);
    }
    out->size = end - out->data;
    return STATUS_OK;
}

Status snappy_encode(Slice input, Bytes *out, Error *err) {
    TRY(snappy_encode_size(input.size, out, err));
    return snappy_encode_elements(input, out, err);
}
