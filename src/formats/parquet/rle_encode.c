/* Values are looked at in groups of eight. A group of equal values that starts a long enough run
 * ends the bit-packed stretch before it; packing is unrolled for each width. */
#include "formats/parquet/rle_encode.h"

enum { GROUP = 8, HEADER_BYTES = 10 };

/* `size` is the bytes of one input value, 1 or 4, and is constant wherever these are inlined. */
static ALWAYS_INLINE uint32_t value_at(const void *values, size_t size, size_t index) {
    return size == 1 ? ((const uint8_t *)values)[index] : ((const uint32_t *)values)[index];
}

static ALWAYS_INLINE bool group_repeats(const void *values, size_t size, size_t start,
                                        uint32_t value) {
    uint64_t pattern = value * (size == 1 ? 0x0101010101010101U : 0x100000001U);
    uint64_t difference = 0;
    for (size_t i = 0; i < size; i++) {
        uint64_t word;
        memcpy(&word, (const uint8_t *)values + start * size + i * sizeof word, sizeof word);
        difference |= word ^ pattern;
    }
    return difference == 0;
}

/* Writes `width` bytes for each group, and may overwrite eight more. */
static ALWAYS_INLINE void pack_groups(const void *values, size_t size, size_t groups, int width,
                                      uint8_t *out) {
    for (size_t group = 0; group < groups; group++) {
        uint8_t *next = out + group * width;
        uint64_t word = 0;
        int used = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < GROUP; i++) {
            uint64_t value = value_at(values, size, group * GROUP + i);
            word |= value << used;
            used += width;
            if (used >= 64) {
                memcpy(next, &word, sizeof word);
                next += sizeof word;
                used -= 64;
                word = value >> (width - used);
            }
        }
        memcpy(next, &word, sizeof word);
    }
}

#define PACK_CASE(width)                                                                           \
    case width:                                                                                    \
        pack_groups(values, sizeof *values, groups, width, out);                                   \
        break;
#define PACK_FOUR_CASES(base)                                                                      \
    PACK_CASE((base) + 1) PACK_CASE((base) + 2) PACK_CASE((base) + 3) PACK_CASE((base) + 4)

static void pack_words(const uint32_t *values, size_t groups, int width, uint8_t *out) {
    switch (width) {
        PACK_FOUR_CASES(0)
        PACK_FOUR_CASES(4)
        PACK_FOUR_CASES(8)
        PACK_FOUR_CASES(12)
        PACK_FOUR_CASES(16)
    default:
        pack_groups(values, sizeof *values, groups, width, out);
    }
}

static void pack_bytes(const uint8_t *values, size_t groups, int width, uint8_t *out) {
    if (width != 1) {
        pack_groups(values, sizeof *values, groups, width, out);
        return;
    }
    for (size_t group = 0; group < groups; group++) {
        uint64_t word;
        memcpy(&word, values + group * GROUP, sizeof word);
        /* The product has the low bit of each byte in its top byte. */
        out[group] = (uint8_t)(word * 0x0102040810204080U >> 56);
    }
}

/* The last group is filled with zeros, so that nothing from past the end reaches the file. */
static uint8_t *pack(const void *values, size_t size, size_t count, int width, uint8_t *out) {
    size_t groups = count / GROUP;
    if (size == 1)
        pack_bytes(values, groups, width, out);
    else
        pack_words(values, groups, width, out);
    out += groups * width;
    if (count % GROUP == 0)
        return out;
    uint32_t last[GROUP] = {0};
    for (size_t i = 0; i < count % GROUP; i++)
        last[i] = value_at(values, size, groups * GROUP + i);
    pack_words(last, 1, width, out);
    return out + width;
}

static uint8_t *put_header(uint8_t *out, uint64_t header) {
    for (; header >= 0x80; header >>= 7)
        *out++ = (uint8_t)(header | 0x80);
    *out++ = (uint8_t)header;
    return out;
}

static uint8_t *put_packed(uint8_t *out, const void *values, size_t size, size_t start, size_t end,
                           int width) {
    if (start == end)
        return out;
    out = put_header(out, (end - start + GROUP - 1) / GROUP << 1 | 1);
    return pack((const uint8_t *)values + start * size, size, end - start, width, out);
}

static uint8_t *put_run(uint8_t *out, uint32_t value, size_t count, int width) {
    out = put_header(out, count << 1);
    memcpy(out, &value, sizeof value);
    return out + (width + 7) / 8;
}

static ALWAYS_INLINE Status encode(const void *values, size_t size, size_t count, int width,
                                   Bytes *out, Error *err) {
    if (width == 0)
        return rle_encode_repeated(0, count, width, out, err);
    TRY(bytes_reserve(out, (count / GROUP + 1) * (width + 2) + HEADER_BYTES, err));
    /* A shorter run saves next to nothing, and slows the reader down. */
    size_t shortest_run = MAX(GROUP, 64 / width);
    uint8_t *next = out->data + out->size;
    size_t packed_start = 0;
    for (size_t start = 0; start + GROUP <= count;) {
        uint32_t value = value_at(values, size, start);
        size_t end = start;
        while (end + GROUP <= count && group_repeats(values, size, end, value))
            end += GROUP;
        if (end - start < shortest_run) {
            start = MAX(end, start + GROUP);
            continue;
        }
        while (end < count && value_at(values, size, end) == value)
            end++;
        next = put_packed(next, values, size, packed_start, start, width);
        next = put_run(next, value, end - start, width);
        packed_start = start = end;
    }
    out->size = (size_t)(put_packed(next, values, size, packed_start, count, width) - out->data);
    return STATUS_OK;
}

Status rle_encode(const uint32_t *values, size_t count, int bit_width, Bytes *out, Error *err) {
    return encode(values, sizeof *values, count, bit_width, out, err);
}

Status rle_encode_bytes(const uint8_t *values, size_t count, int bit_width, Bytes *out,
                        Error *err) {
    return encode(values, sizeof *values, count, bit_width, out, err);
}

Status rle_encode_repeated(uint32_t value, size_t count, int bit_width, Bytes *out, Error *err) {
    TRY(bytes_reserve(out, HEADER_BYTES + sizeof value, err));
    if (count)
        out->size = (size_t)(put_run(out->data + out->size, value, count, bit_width) - out->data);
    return STATUS_OK;
}

Status rle_encode_levels(const uint8_t *levels, size_t count, int max_level, Bytes *out,
                         Error *err) {
    if (max_level == 0)
        return STATUS_OK;
    size_t start = out->size;
    uint32_t length = 0;
    int width = (int)rle_bit_width(max_level);
    TRY(bytes_append(out, &length, sizeof length, err));
    TRY(levels ? rle_encode_bytes(levels, count, width, out, err)
               : rle_encode_repeated(max_level, count, width, out, err));
    length = (uint32_t)(out->size - start - sizeof length);
    memcpy(out->data + start, &length, sizeof length);
    return STATUS_OK;
}

Status rle_encode_indices(const uint32_t *indices, size_t count, uint32_t entry_count, Bytes *out,
                          Error *err) {
    int width = (int)rle_bit_width(MAX(entry_count, 2U) - 1);
    TRY(bytes_append_byte(out, (uint8_t)width, err));
    return rle_encode(indices, count, width, out, err);
}

Status rle_pack_booleans(const uint8_t *values, size_t count, Bytes *out, Error *err) {
    TRY(bytes_reserve(out, count / GROUP + 1, err));
    out->size = (size_t)(pack(values, 1, count, 1, out->data + out->size) - out->data);
    return STATUS_OK;
}
