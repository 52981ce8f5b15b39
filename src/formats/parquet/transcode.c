/* DELTA_BINARY_PACKED, which also holds the lengths of the two DELTA encodings of byte arrays:
 *
 *   | values a block | miniblocks a block | count | first value | block... |
 *   block = | least delta | a bit width for each miniblock | bit-packed (delta - least)... |
 */
#include "formats/parquet/transcode.h"

#include "formats/parquet/rle.h"

enum { STEP = 32 }; /* values unpacked at a time */

typedef struct Input {
    const PageReader *page;
    const uint8_t *next, *end;
} Input;

static Status malformed(const Input *in, Error *err) {
    return page_damaged(in->page, "has malformed values", err);
}

static size_t bytes_left(const Input *in) {
    return (size_t)(in->end - in->next);
}

/* The running sum, and where it is written as values of 4 or 8 bytes. */
typedef struct Sums {
    uint64_t value;
    uint8_t *out;
    size_t width;
} Sums;

static void add_delta(Sums *sums, uint64_t delta) {
    sums->value += delta;
    memcpy(sums->out, &sums->value, sizeof sums->value); /* the next overwrites any excess */
    sums->out += sums->width;
}

static void add_miniblock(Sums *shared, const uint8_t *packed, uint32_t bit_width, uint64_t least,
                          size_t count) {
    Sums sums = *shared;
    if (bit_width <= 32) {
        uint32_t deltas[STEP];
        for (size_t done = 0; done < count; done += STEP) {
            size_t size = MIN(count - done, STEP);
            bits_unpack(packed + done / 8 * bit_width, (size + 7) / 8, bit_width, deltas);
            for (size_t i = 0; i < size; i++)
                add_delta(&sums, least + deltas[i]);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            UInt128 word;
            memcpy(&word, packed + i * bit_width / 8, sizeof word);
            uint64_t delta = (uint64_t)(word >> i * bit_width % 8) & UINT64_MAX >> (64 - bit_width);
            add_delta(&sums, least + delta);
        }
    }
    *shared = sums;
}

static bool read_block(Input *in, size_t miniblocks, size_t miniblock_values, size_t *left,
                       Sums *sums) {
    uint64_t least;
    if (!varint_read(&in->next, in->end, &least) || miniblocks > bytes_left(in))
        return false;
    const uint8_t *widths = in->next;
    in->next += miniblocks;
    for (size_t i = 0; i < miniblocks && *left; i++) {
        size_t count = MIN(*left, miniblock_values);
        if (widths[i] > 64 || (count * widths[i] + 7) / 8 > bytes_left(in))
            return false;
        add_miniblock(sums, in->next, widths[i], (uint64_t)zigzag_decode(least), count);
        in->next += MIN(miniblock_values / 8 * widths[i], bytes_left(in));
        *left -= count;
    }
    return true;
}

static Status read_deltas(Input *in, size_t width, Bytes *out, Error *err) {
    uint64_t block_values, miniblocks, count, first;
    if (!varint_read(&in->next, in->end, &block_values) ||
        !varint_read(&in->next, in->end, &miniblocks) || !varint_read(&in->next, in->end, &count) ||
        !varint_read(&in->next, in->end, &first) || block_values > INT32_MAX || !miniblocks ||
        miniblocks > block_values || block_values % (miniblocks * 8) ||
        count > (uint64_t)in->page->header.value_count ||
        count > 1 + bytes_left(in) / (miniblocks + 1) * block_values)
        return malformed(in, err);
    TRY(bytes_reserve(out, count * width, err));
    if (!count)
        return STATUS_OK;
    Sums sums = {.out = out->data + out->size, .width = width};
    add_delta(&sums, (uint64_t)zigzag_decode(first));
    for (size_t left = count - 1; left;)
        if (!read_block(in, miniblocks, block_values / miniblocks, &left, &sums))
            return malformed(in, err);
    out->size += count * width;
    return STATUS_OK;
}

/* Each value is a prefix of the one before it, and then a suffix. `prefixes` may be NULL. */
static Status join_arrays(Input *in, const uint32_t *prefixes, const uint32_t *suffixes,
                          size_t count, Bytes *out, Error *err) {
    size_t width = in->page->leaf->width, length_bytes = width ? 0 : sizeof(uint32_t);
    uint64_t total = 0, suffix_total = 0;
    for (uint64_t i = 0, size = 0; i < count; i++) {
        uint64_t prefix = prefixes ? prefixes[i] : 0;
        if (prefix > size || (width && prefix + suffixes[i] != width))
            return malformed(in, err);
        size = prefix + suffixes[i];
        total += length_bytes + size;
        suffix_total += suffixes[i];
        if (suffix_total > bytes_left(in))
            return malformed(in, err);
    }
    TRY(bytes_reserve(out, total, err));
    uint8_t *next = out->data + out->size, *previous = next;
    for (size_t i = 0; i < count; i++) {
        uint32_t prefix = prefixes ? prefixes[i] : 0, size = prefix + suffixes[i];
        memcpy(next, &size, sizeof size);
        next += length_bytes;
        previous = memmove(next, previous, prefix);
        memcpy(next + prefix, in->next, suffixes[i]);
        next += size;
        in->next += suffixes[i];
    }
    out->size += total;
    return STATUS_OK;
}

static Status read_arrays(Input *in, bool has_prefixes, Bytes *out, Error *err) {
    SCOPED(bytes_release) Bytes prefixes = {.budget = out->budget};
    SCOPED(bytes_release) Bytes suffixes = {.budget = out->budget};
    if (has_prefixes)
        TRY(read_deltas(in, sizeof(uint32_t), &prefixes, err));
    TRY(read_deltas(in, sizeof(uint32_t), &suffixes, err));
    if (has_prefixes && prefixes.size != suffixes.size)
        return malformed(in, err);
    return join_arrays(in, (const uint32_t *)prefixes.data, (const uint32_t *)suffixes.data,
                       suffixes.size / sizeof(uint32_t), out, err);
}

static ALWAYS_INLINE void interleave(const uint8_t *restrict streams, size_t count, size_t width,
                                     uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            out[i * width + byte] = streams[byte * count + i];
}

/* The first bytes of all the values, then the second bytes, and so on. */
static Status join_streams(const Input *in, size_t width, Bytes *out, Error *err) {
    size_t size = bytes_left(in);
    if (size % width)
        return malformed(in, err);
    TRY(bytes_reserve(out, size, err));
    if (width == 4)
        interleave(in->next, size / 4, 4, out->data + out->size);
    else if (width == 8)
        interleave(in->next, size / 8, 8, out->data + out->size);
    else
        interleave(in->next, size / width, width, out->data + out->size);
    out->size += size;
    return STATUS_OK;
}

Status transcode_to_plain(const PageReader *page, Slice values, Bytes *out, Error *err) {
    const uint8_t *start = (const uint8_t *)values.data;
    Input in = {page, start, start + values.size};
    StoredType type = page->leaf->element->type;
    Encoding encoding = page->header.encoding;
    if (encoding == ENCODING_DELTA_BINARY_PACKED && (type == STORED_INT32 || type == STORED_INT64))
        return read_deltas(&in, page->leaf->width, out, err);
    if (encoding == ENCODING_DELTA_LENGTH_BYTE_ARRAY && type == STORED_BYTE_ARRAY)
        return read_arrays(&in, false, out, err);
    if (encoding == ENCODING_DELTA_BYTE_ARRAY && type >= STORED_BYTE_ARRAY)
        return read_arrays(&in, true, out, err);
    if (encoding == ENCODING_BYTE_STREAM_SPLIT && page->leaf->width)
        return join_streams(&in, page->leaf->width, out, err);
    return page_damaged(page, "has an encoding that is unknown, or not meant for its type", err);
}
