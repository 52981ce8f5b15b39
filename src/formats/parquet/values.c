/* Reads PLAIN values, dictionary indices and runs of booleans in place. The rarer encodings are
 * first rewritten as PLAIN, a page at a time. */
#include "formats/parquet/values.h"

#include "base/cpu.h"
#include "formats/parquet/transcode.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum { LENGTH_BYTES = sizeof(uint32_t) };

static void start_plain(const SchemaNode *leaf, Slice plain, Values *out) {
    StoredType type = leaf->element->type;
    out->kind = type == STORED_BOOLEAN      ? VALUES_BITS
                : type == STORED_BYTE_ARRAY ? VALUES_BYTE_ARRAYS
                                            : VALUES_FIXED;
    out->width = leaf->width;
    out->next = (const uint8_t *)plain.data;
    out->end = out->next + plain.size;
}

Status values_start(const PageReader *page, const PageHeader *header, const PageBody *body,
                    Values *out, Error *err) {
    Slice bytes = body->values;
    Encoding encoding = header->encoding;
    /* A page of NULLs may have no bytes at all, whatever its encoding. */
    if (encoding == ENCODING_PLAIN || !bytes.size ||
        (header->type == PAGE_DICTIONARY && encoding == ENCODING_PLAIN_DICTIONARY)) {
        start_plain(page->leaf, bytes, out);
    } else if (header->type == PAGE_DICTIONARY) {
        return page_damaged(page, "has a dictionary in no known encoding", err);
    } else if (encoding_is_dictionary(encoding)) {
        if ((uint8_t)bytes.data[0] > 32)
            return page_damaged(page, "has indices of more than 32 bits", err);
        out->kind = VALUES_INDICES;
        out->runs = rle_start(slice_from(bytes, 1), (uint8_t)bytes.data[0]);
    } else if (encoding == ENCODING_RLE && page->leaf->element->type == STORED_BOOLEAN) {
        out->kind = VALUES_BIT_RUNS;
        out->runs = rle_start(slice_from(bytes, MIN(bytes.size, LENGTH_BYTES)), 1);
    } else {
        SCOPED(bytes_release) Bytes plain = {.budget = page->file->runtime->budget};
        TRY(transcode_to_plain(page, bytes, &plain, err));
        TRY(bytes_to_buffer(&plain, &out->buffer, err));
        start_plain(page->leaf, buffer_slice(out->buffer), out);
        return STATUS_OK;
    }
    out->buffer = buffer_retain(body->buffer);
    return STATUS_OK;
}

void values_release(Values *values) {
    buffer_release(&values->buffer);
    *values = (Values){0};
}

bool values_take_fixed(Values *values, uint32_t count, const void **out) {
    size_t size = (size_t)count * values->width;
    if (size > (size_t)(values->end - values->next))
        return false;
    *out = values->next;
    values->next += size;
    return true;
}

/* Each size leads to the next, so in a page that is larger than the caches every miss would count.
 */
static ALWAYS_INLINE void prefetch_ahead(const uint8_t *next, uint32_t size) {
    enum { AHEAD_BYTES = 2048, LINE_BYTES = 64, LINES = 4 };
    __builtin_prefetch(next + AHEAD_BYTES);
    for (size_t line = 1; size > LINE_BYTES && line < LINES; line++)
        __builtin_prefetch(next + AHEAD_BYTES + line * LINE_BYTES);
}

/* | size:4 | bytes |   is already a short string's view, once what follows it is masked off. */
static ALWAYS_INLINE bool walk_byte_arrays(Values *values, uint32_t count, StringView *out) {
    static const uint8_t MASK[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                     255, 255, 255, 255, 255, 255, 255, 255};
    const uint8_t *next = values->next, *end = values->end;
    for (size_t i = 0; i < count; i++) {
        uint32_t size;
        memcpy(&size, next, sizeof size);
        if (UNLIKELY((size_t)size + LENGTH_BYTES > (size_t)(end - next)))
            return false;
        prefetch_ahead(next, size);
        if (out) {
            uint64_t words[2], masks[2], is_long = -(uint64_t)(size > STRING_INLINE_BYTES);
            memcpy(words, next, sizeof words);
            memcpy(masks, MASK + ((STRING_INLINE_BYTES - size) & ~is_long), sizeof masks);
            out[i].words[0] = words[0] & masks[0];
            out[i].words[1] =
                (words[1] & masks[1] & ~is_long) | ((uintptr_t)(next + LENGTH_BYTES) & is_long);
        }
        next += LENGTH_BYTES + (size_t)size;
    }
    values->next = next;
    return true;
}

__attribute__((nonnull)) bool values_read_byte_arrays(Values *values, uint32_t count,
                                                      StringView *out) {
    return walk_byte_arrays(values, count, out);
}

static bool skip_bits(Values *values, uint32_t count) {
    values->bit += count;
    return values->bit <= 8 * (uint64_t)(values->end - values->next);
}

bool values_read_booleans(Values *values, uint32_t count, uint8_t *out) {
    if (values->kind == VALUES_BIT_RUNS)
        return rle_read_levels(&values->runs, count, out) && !levels_at_least(out, count, 2);
    if (!skip_bits(values, count))
        return false;
    bits_to_bytes(values->next, values->bit - count, count, out);
    return true;
}

VECTORISED static uint32_t largest(const uint32_t *indices, size_t count) {
    uint32_t result = 0;
    for (size_t i = 0; i < count; i++)
        result = MAX(result, indices[i]);
    return result;
}

bool values_read_indices(Values *values, uint32_t count, uint32_t limit, uint32_t *out) {
    return rle_read(&values->runs, count, out) && largest(out, count) < limit;
}

bool values_skip(Values *values, uint32_t count) {
    const void *skipped;
    switch (values->kind) {
    case VALUES_FIXED:
        return values_take_fixed(values, count, &skipped);
    case VALUES_BYTE_ARRAYS:
        return walk_byte_arrays(values, count, NULL);
    case VALUES_BITS:
        return skip_bits(values, count);
    default:
        return rle_skip(&values->runs, count);
    }
}

/* From the back, so that nothing is overwritten before it has moved. */
#define SPREAD(T)                                                                                  \
    for (size_t row = count, from = present; row > from;) {                                        \
        T keep = (T)((T)nulls[--row] - 1);                                                         \
        from -= keep & 1;                                                                          \
        ((T *)values)[row] = ((T *)values)[from] & keep;                                           \
    }

#if CPU_X86
/* Spreads the last rows, a register at a time, and leaves fewer than a register's for the caller.
 * A value is `words` of 32 bits, and each of its words takes the row's bit. */
TARGET_AVX512 static void spread_words(uint32_t *values, uint32_t words, const uint8_t *nulls,
                                       uint32_t *count, uint32_t *present) {
    const uint32_t step = 16 / words, fill = (1U << words) - 1, firsts = UINT16_MAX / fill;
    size_t row = *count, from = *present;
    while (row >= step) {
        row -= step;
        __m128i flags = _mm_loadu_si128((const void *)(nulls + row));
        uint32_t kept = _bzhi_u32(_mm_movemask_epi8(_mm_cmpeq_epi8(flags, (__m128i){0})), step);
        from -= (size_t)__builtin_popcount(kept);
        __m512i packed = _mm512_loadu_si512(values + from * words);
        _mm512_storeu_si512(values + row * words,
                            _mm512_maskz_expand_epi32(_pdep_u32(kept, firsts) * fill, packed));
    }
    *count = (uint32_t)row;
    *present = (uint32_t)from;
}
#endif

void values_spread(void *values, size_t width, const uint8_t *nulls, uint32_t count,
                   uint32_t present) {
#if CPU_X86
    if (width >= sizeof(uint32_t) && cpu_has_avx512())
        spread_words(values, (uint32_t)(width / sizeof(uint32_t)), nulls, &count, &present);
#endif
    switch (width) {
    case 1:
        SPREAD(uint8_t) break;
    case 2:
        SPREAD(uint16_t) break;
    case 4:
        SPREAD(uint32_t) break;
    case 8:
        SPREAD(uint64_t) break;
    default:
        SPREAD(UInt128)
    }
}
