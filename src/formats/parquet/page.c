/* A window slides over the chunk. A header is fetched with a little after it, and a body with the
 * next header, so that reading costs one call a page and passing over a page costs almost nothing.
 */
#include "formats/parquet/page.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "formats/parquet/rle.h"

enum {
    MAGIC_BYTES = 4,
    HEADER_GUESS_BYTES = 1024,
    MAX_HEADER_BYTES = 64 << 20, /* old writers put whole values in a page's statistics */
    READ_AHEAD_BYTES = 32 << 10,
    VALUES_UNKNOWN = -1,
};

uint32_t page_checksum(Slice body) {
    return libdeflate_crc32(0, body.data, body.size);
}

void page_format_damage(const PageReader *reader, const char *problem, Error *err) {
    parquet_format_damage(reader->file, err, "the page at byte %" PRIu64 " of column `%s` %s",
                          reader->offset, reader->leaf->name, problem);
}

/* Some writers give a dictionary's offset as 0, or none and point at it as the first data page. */
uint64_t chunk_first_page_offset(const ColumnChunk *chunk) {
    int64_t dictionary = chunk->dictionary_page_offset, data = chunk->data_page_offset;
    bool starts = dictionary >= MAGIC_BYTES && (dictionary < data || data < MAGIC_BYTES);
    return (uint64_t)(starts ? dictionary : data);
}

Status page_reader_start(PageReader *reader, const ParquetFile *file, size_t row_group, size_t leaf,
                         Error *err) {
    const ColumnChunk *chunk = parquet_chunk(file, row_group, leaf);
    reader->file = file;
    reader->leaf = file->leaves[leaf];
    reader->chunk = chunk;
    reader->offset = reader->next_offset = chunk_first_page_offset(chunk);
    reader->values_left = chunk->value_count;
    reader->window.budget = reader->levels.budget = file->runtime->budget;
    reader->window.size = 0;
    if (chunk->file_path.size)
        return error_set(err, ERR_UNSUPPORTED_FEATURE, "%s keeps column `%s` in another file",
                         input_path(file->input), reader->leaf->name);
    if (chunk->type != reader->leaf->element->type || chunk->value_count < 0 ||
        chunk->compressed_bytes < 0 ||
        (chunk->value_count &&
         (reader->offset < MAGIC_BYTES || reader->offset >= file->footer_offset)))
        return parquet_damaged(file, err, "the footer describes column `%s` wrongly",
                               reader->leaf->name);
    reader->end_offset =
        MIN(reader->offset + (uint64_t)chunk->compressed_bytes, file->footer_offset);
    return STATUS_OK;
}

void page_reader_release(PageReader *reader) {
    bytes_release(&reader->window);
    bytes_release(&reader->levels);
    for (size_t i = 0; i < COUNT_OF(reader->buffers); i++)
        buffer_release(&reader->buffers[i]);
    codec_state_release(&reader->codecs);
    *reader = (PageReader){0};
}

/* What the window holds from the current page on. */
static Slice at_hand(const PageReader *reader) {
    uint64_t skipped = reader->offset - reader->window_offset;
    if (reader->offset < reader->window_offset || skipped >= reader->window.size)
        return SLICE("");
    return slice_from(bytes_slice(&reader->window), skipped);
}

/* Moves the window to the current page: `needed` bytes, and up to `wished` within the chunk. */
static Status fetch(PageReader *reader, size_t needed, size_t wished, Error *err) {
    wished = MIN(wished, reader->end_offset - reader->offset);
    wished = input_cheap_bytes(reader->file->input, reader->offset, wished);
    size_t size = MAX(needed, wished);
    reader->window.size = 0;
    if (size > reader->window.capacity) { /* growing in place would copy the old contents */
        bytes_release(&reader->window);
        TRY(bytes_reserve(&reader->window, size + size / 8, err));
    }
    TRY(parquet_read_range(reader->file, reader->offset, size, reader->window.data, err));
    reader->window.size = size;
    reader->window_offset = reader->offset;
    return STATUS_OK;
}

/* Pages end by the footer, not by the chunk's size: old writers left a header out of that. */
static Status read_header(PageReader *reader, Error *err) {
    uint64_t room = reader->file->footer_offset - reader->offset;
    PageHeader *header = &reader->header;
    for (;;) {
        Slice bytes = at_hand(reader);
        reader->header_bytes = bytes.size ? (uint32_t)page_header_decode(bytes, header) : 0;
        if (reader->header_bytes)
            break;
        if (bytes.size >= MIN(room, MAX_HEADER_BYTES))
            return page_damaged(reader, "has a malformed header", err);
        size_t size = MIN(room, MAX(bytes.size * 4, HEADER_GUESS_BYTES));
        if (!bytes.size)
            size = input_cheap_bytes(reader->file->input, reader->offset, size);
        TRY(fetch(reader, size, 0, err));
    }
    if (header->compressed_bytes < 0 || header->uncompressed_bytes < 0 || header->value_count < 0 ||
        (uint64_t)header->compressed_bytes > room - reader->header_bytes)
        return page_damaged(reader, "has an impossible size", err);
    reader->next_offset = reader->offset + reader->header_bytes + (size_t)header->compressed_bytes;
    return STATUS_OK;
}

Status page_reader_next(PageReader *reader, bool *found, Error *err) {
    const PageHeader *header = &reader->header;
    bool counting = reader->values_left != VALUES_UNKNOWN;
    do {
        *found = reader->values_left && reader->next_offset < reader->end_offset;
        if (!*found && reader->values_left > 0)
            return parquet_damaged(reader->file, err, "column `%s` ends before its last value",
                                   reader->leaf->name);
        if (!*found)
            return STATUS_OK;
        reader->offset = reader->next_offset;
        reader->is_verified = false;
        TRY(read_header(reader, err));
    } while (header->type == PAGE_INDEX);
    if (header->type > PAGE_DATA_V2)
        return page_damaged(reader, "is of no known kind", err);
    if (header->type == PAGE_DICTIONARY)
        return STATUS_OK;
    if (header->value_count > (counting ? reader->values_left : reader->chunk->value_count))
        return page_damaged(reader, "has more values than the column", err);
    if (counting)
        reader->values_left -= header->value_count;
    return STATUS_OK;
}

void page_reader_seek(PageReader *reader, uint64_t offset) {
    reader->next_offset = offset;
    reader->values_left = VALUES_UNKNOWN;
}

Status page_reader_raw(PageReader *reader, Slice *out, Error *err) {
    size_t size = reader->next_offset - reader->offset;
    if (at_hand(reader).size < size)
        TRY(fetch(reader, size, MAX(size + HEADER_GUESS_BYTES, READ_AHEAD_BYTES), err));
    *out = (Slice){at_hand(reader).data, size};
    if (reader->header.has_checksum && !reader->is_verified &&
        page_checksum(slice_from(*out, reader->header_bytes)) != reader->header.checksum)
        return page_damaged(reader, "does not match its checksum", err);
    reader->is_verified = true;
    return STATUS_OK;
}

/* A buffer that no vector still points into. Two suffice when batches are used and dropped. */
static Status free_buffer(PageReader *reader, size_t size, Buffer **out, Error *err) {
    Buffer **buffers = reader->buffers;
    if (buffers[0] && !buffer_is_exclusive(buffers[0])) {
        Buffer *busy = buffers[0];
        buffers[0] = buffers[1];
        buffers[1] = busy;
    }
    if (!buffers[0] || !buffer_is_exclusive(buffers[0]) || buffers[0]->size < size) {
        buffer_release(&buffers[0]);
        TRY(buffer_create(reader->file->runtime->budget, size + size / 8, &buffers[0], err));
    }
    *out = buffers[0];
    return STATUS_OK;
}

static Status decompress(PageReader *reader, Codec codec, Slice input, size_t size, PageBody *out,
                         Error *err) {
    /* A chunk's stated size can be a little short, but a page far beyond it is damage. */
    if (size > input.size && size / 2 > (uint64_t)reader->chunk->uncompressed_bytes &&
        size > (size_t)MAX_HEADER_BYTES)
        return page_damaged(reader, "is larger than the column", err);
    /* Whatever Silt has stored must open. The memory limit bounds a file that only claims so. */
    if (codec_is_bomb(input.size, size) &&
        !slice_starts_with(reader->file->footer.created_by, SLICE("silt version ")))
        return error_set(err, ERR_LIMIT_EXCEEDED,
                         "a page of column `%s` in %s would grow to %zu MB, over %d times its size",
                         reader->leaf->name, input_path(reader->file->input), size >> 20,
                         CODEC_MOST_GROWTH);
    TRY(free_buffer(reader, size, &out->buffer, err));
    out->values = out->decompressed = (Slice){(const char *)out->buffer->data, size};
    if (!size ||
        codec_decompress(&reader->codecs, codec, input, out->buffer->data, size, err) == STATUS_OK)
        return STATUS_OK;
    return error_prefix(err, "cannot read the page at byte %" PRIu64 " of column `%s` in %s",
                        reader->offset, reader->leaf->name, input_path(reader->file->input));
}

/* BIT_PACKED levels have their high bit first. They become one bit-packed run. */
static Slice repack_levels(const uint8_t *packed, uint32_t count, uint32_t bit_width, Bytes *room) {
    uint8_t *start = room->data + room->size;
    size_t groups = ((size_t)count + 7) / 8;
    uint8_t *bits = varint_write(start, groups << 1 | 1);
    memset(bits, 0, groups * bit_width);
    for (size_t from = 0; from < (size_t)count * bit_width; from++) {
        size_t within = from % bit_width, to = from - within + (bit_width - 1 - within);
        bits[to / 8] |= (uint8_t)((packed[from / 8] >> (7 - from % 8) & 1) << to % 8);
    }
    size_t size = (size_t)(bits - start) + groups * bit_width;
    room->size += size;
    return (Slice){(const char *)start, size};
}

/* Takes one kind of levels off the front of a v1 page's `*rest`. */
static Status split_levels(PageReader *reader, Encoding encoding, uint32_t max_level, Slice *rest,
                           Slice *out, Error *err) {
    if (!max_level)
        return STATUS_OK;
    uint32_t count = (uint32_t)reader->header.value_count, bit_width = rle_bit_width(max_level);
    size_t size = ((size_t)count * bit_width + 7) / 8;
    if (encoding == ENCODING_RLE) {
        size = bits_get((const uint8_t *)rest->data, 0, 32) + sizeof(uint32_t);
    } else if (encoding != ENCODING_BIT_PACKED) {
        return page_damaged(reader, "has levels in no known encoding", err);
    }
    if (size > rest->size)
        return page_damaged(reader, "is shorter than its levels", err);
    if (encoding == ENCODING_RLE) {
        *out = slice_from((Slice){rest->data, size}, sizeof(uint32_t));
    } else {
        /* The first call makes room for both kinds, so that the second moves nothing. */
        if (!reader->levels.size)
            TRY(bytes_reserve(&reader->levels, rest->size + MEMORY_PADDING, err));
        *out = repack_levels((const uint8_t *)rest->data, count, bit_width, &reader->levels);
    }
    *rest = slice_from(*rest, size);
    return STATUS_OK;
}

static Status split_v2(PageReader *reader, Slice body, PageBody *out, Error *err) {
    const PageHeader *header = &reader->header;
    int64_t level_bytes = (int64_t)header->repetition_bytes + header->definition_bytes;
    if (header->repetition_bytes < 0 || header->definition_bytes < 0 ||
        level_bytes > MIN(header->compressed_bytes, header->uncompressed_bytes))
        return page_damaged(reader, "is shorter than its levels", err);
    if (reader->leaf->repetition_level)
        out->repetition = (Slice){body.data, (size_t)header->repetition_bytes};
    if (reader->leaf->definition_level)
        out->definition =
            (Slice){body.data + header->repetition_bytes, (size_t)header->definition_bytes};
    /* Arrow before version 3 compressed these pages, yet marked them as not compressed. */
    bool is_compressed =
        header->is_compressed || header->compressed_bytes != header->uncompressed_bytes;
    return decompress(reader, is_compressed ? reader->chunk->codec : CODEC_NONE,
                      slice_from(body, (size_t)level_bytes),
                      (size_t)(header->uncompressed_bytes - level_bytes), out, err);
}

Status page_reader_body(PageReader *reader, PageBody *out, Error *err) {
    const PageHeader *header = &reader->header;
    Slice body;
    TRY(page_reader_raw(reader, &body, err));
    body = slice_from(body, reader->header_bytes);
    *out = (PageBody){0};
    if (header->type == PAGE_DATA_V2)
        return split_v2(reader, body, out, err);
    TRY(decompress(reader, reader->chunk->codec, body, (size_t)header->uncompressed_bytes, out,
                   err));
    if (header->type == PAGE_DICTIONARY)
        return STATUS_OK;
    reader->levels.size = 0;
    TRY(split_levels(reader, header->repetition_encoding, reader->leaf->repetition_level,
                     &out->values, &out->repetition, err));
    return split_levels(reader, header->definition_encoding, reader->leaf->definition_level,
                        &out->values, &out->definition, err);
}

Status page_reader_dictionary(PageReader *reader, PageHeader *header, PageBody *out, Error *err) {
    PageReader before = *reader;
    reader->offset = chunk_first_page_offset(reader->chunk);
    TRY(read_header(reader, err));
    *header = reader->header;
    if (header->type == PAGE_DICTIONARY)
        TRY(page_reader_body(reader, out, err));
    reader->header = before.header;
    reader->header_bytes = before.header_bytes;
    reader->offset = before.offset;
    reader->next_offset = before.next_offset;
    return STATUS_OK;
}
