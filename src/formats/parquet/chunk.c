/* Pages are appended with their headers; the metadata is derived when the chunk's place is known.
 */
#include "formats/parquet/chunk.h"

#include "formats/parquet/page.h"

enum { HEADER_BYTES = 64 }; /* room for most page headers */

EncodedChunk chunk_init(Budget *budget, ValueFormat format, Codec codec) {
    return (EncodedChunk){.format = format,
                          .codec = codec,
                          .dictionary = {.budget = budget},
                          .data = {.budget = budget},
                          .null_containers = -1};
}

void chunk_release(EncodedChunk *chunk) {
    bytes_release(&chunk->dictionary);
    bytes_release(&chunk->data);
    for (size_t i = 0; i < chunk->page_count; i++)
        memory_free(&chunk->pages[i].sealed);
    memory_free(&chunk->pages);
    *chunk = (EncodedChunk){0};
}

Status chunk_check_page_size(size_t size, Error *err) {
    if (size > INT32_MAX - 1024)
        return error_set(err, ERR_LIMIT_EXCEEDED,
                         "a row needs %zu bytes in one column, more than a Parquet page holds",
                         size);
    return STATUS_OK;
}

Status chunk_add_page(EncodedChunk *chunk, PageHeader header, Slice body, uint32_t row_count,
                      const ValueStatistics *statistics, Error *err) {
    TRY(chunk_check_page_size(body.size, err));
    if ((unsigned)header.encoding >= ENCODING_COUNT)
        return error_set(err, ERR_UNSUPPORTED_FEATURE, "Parquet encoding %d is not supported",
                         header.encoding);
    header.compressed_bytes = (int32_t)body.size;
    if (!header.has_checksum)
        header.checksum = page_checksum(body);
    header.has_checksum = true;
    if (header.definition_encoding != ENCODING_BIT_PACKED)
        header.definition_encoding = ENCODING_RLE;
    if (header.repetition_encoding != ENCODING_BIT_PACKED)
        header.repetition_encoding = ENCODING_RLE;

    Bytes *out = header.type == PAGE_DICTIONARY ? &chunk->dictionary : &chunk->data;
    size_t start = out->size;
    TRY(bytes_reserve(out, HEADER_BYTES + body.size, err));
    TRY(page_header_encode(&header, out, err));
    chunk->uncompressed_bytes += (int64_t)(out->size - start) + header.uncompressed_bytes;
    TRY(bytes_append_slice(out, body, err));
    if (header.type == PAGE_DICTIONARY) {
        chunk->dictionary_encoding = header.encoding;
        chunk->dictionary_bytes = out->size - start;
        return STATUS_OK;
    }
    size_t needed = chunk->page_count + 1;
    if (needed > chunk->page_capacity) {
        TRY(memory_resize(out->budget, needed * 2 - 1, sizeof *chunk->pages, &chunk->pages, err));
        chunk->page_capacity = needed * 2 - 1;
    }
    chunk->pages[chunk->page_count++] = (ChunkPage){
        .size_bytes = out->size - start,
        .row_count = row_count,
        .all_null = !statistics->nulls_unknown && statistics->null_count == header.value_count,
        .statistics = *statistics};
    chunk->data_bytes += out->size - start;
    chunk->value_count += header.value_count;
    chunk->page_counts[header.type == PAGE_DATA_V2][header.encoding]++;
    statistics_merge(&chunk->statistics, chunk->format, statistics);
    return STATUS_OK;
}

Status chunk_compress(EncodedChunk *chunk, CodecState *codecs, const PageHeader *header, Slice body,
                      size_t level_bytes, Bytes *out, Error *err) {
    Codec codec =
        header->type == PAGE_DATA_V2 && !header->is_compressed ? CODEC_NONE : chunk->codec;
    if (codec == CODEC_SNAPPY && chunk->format.width == sizeof(uint64_t) &&
        (header->type == PAGE_DICTIONARY || header->encoding == ENCODING_PLAIN))
        return snappy_encode_words(&chunk->words, body, level_bytes, out, err);
    return codec_compress(codecs, codec, body, out, err);
}

void chunk_seal_page(EncodedChunk *chunk) {
    chunk->pages[chunk->page_count - 1].sealed = TAKE(chunk->data.data);
    bytes_release(&chunk->data);
}

Status chunk_describe_statistics(const ValueStatistics *statistics, Arena *arena,
                                 ColumnChunk *metadata, Error *err) {
    Statistics *out = &metadata->statistics;
    *out = (Statistics){.null_count = statistics->null_count,
                        .has_null_count = !statistics->nulls_unknown};
    metadata->has_statistics = true;
    if (!statistics_are_writable(statistics))
        return STATUS_OK;
    out->has_min_exact = out->has_max_exact = true;
    out->min_exact = !statistics->min.inexact;
    out->max_exact = !statistics->max.inexact;
    TRY(arena_copy(arena, bound_slice(&statistics->min), &out->min, err));
    return arena_copy(arena, bound_slice(&statistics->max), &out->max, err);
}

static Status describe_encodings(const EncodedChunk *chunk, Arena *arena, ColumnChunk *out,
                                 Error *err) {
    bool used[ENCODING_COUNT] = {[ENCODING_RLE] = true};
    if (chunk->dictionary_bytes) {
        PageEncodingStats entry = {PAGE_DICTIONARY, chunk->dictionary_encoding, 1};
        TRY(LIST_PUSH(arena, out->encoding_stats, entry, err));
        used[chunk->dictionary_encoding] = true;
    }
    for (Encoding encoding = 0; (int)encoding < ENCODING_COUNT; encoding++) {
        for (int version = 0; version < 2; version++) {
            PageEncodingStats entry = {version ? PAGE_DATA_V2 : PAGE_DATA, encoding,
                                       chunk->page_counts[version][encoding]};
            if (entry.count)
                TRY(LIST_PUSH(arena, out->encoding_stats, entry, err));
            used[encoding] |= entry.count > 0;
        }
        if (used[encoding])
            TRY(LIST_PUSH(arena, out->encodings, encoding, err));
    }
    return STATUS_OK;
}

static BoundaryOrder boundary_order(const EncodedChunk *chunk) {
    bool ascending = true;
    bool descending = true;
    const ValueStatistics *last = NULL;
    for (size_t i = 0; i < chunk->page_count; i++) {
        const ValueStatistics *page = &chunk->pages[i].statistics;
        if (chunk->pages[i].all_null)
            continue;
        if (last) {
            int min =
                plain_compare(chunk->format, bound_slice(&last->min), bound_slice(&page->min));
            int max =
                plain_compare(chunk->format, bound_slice(&last->max), bound_slice(&page->max));
            ascending &= min <= 0 && max <= 0;
            descending &= min >= 0 && max >= 0;
        }
        last = page;
    }
    return ascending ? BOUNDARY_ASCENDING : descending ? BOUNDARY_DESCENDING : BOUNDARY_UNORDERED;
}

static Status describe_column_index(const EncodedChunk *chunk, Arena *arena, ColumnIndex *out,
                                    Error *err) {
    for (size_t i = 0; i < chunk->page_count; i++)
        if (!chunk->pages[i].all_null && !statistics_are_writable(&chunk->pages[i].statistics))
            return STATUS_OK;
    for (size_t i = 0; i < chunk->page_count; i++) {
        const ChunkPage *page = &chunk->pages[i];
        Slice min = page->all_null ? SLICE("") : bound_slice(&page->statistics.min);
        Slice max = page->all_null ? SLICE("") : bound_slice(&page->statistics.max);
        TRY(LIST_PUSH(arena, out->null_pages, page->all_null, err));
        TRY(LIST_PUSH(arena, out->mins, min, err));
        TRY(LIST_PUSH(arena, out->maxes, max, err));
        if (!chunk->statistics.nulls_unknown)
            TRY(LIST_PUSH(arena, out->null_counts, page->statistics.null_count, err));
    }
    out->boundary_order = boundary_order(chunk);
    return STATUS_OK;
}

Status chunk_describe(const EncodedChunk *chunk, int64_t offset, Arena *arena,
                      ColumnChunk *metadata, Error *err) {
    *metadata =
        (ColumnChunk){.codec = chunk->codec,
                      .value_count = chunk->value_count,
                      .uncompressed_bytes = chunk->uncompressed_bytes,
                      .compressed_bytes = (int64_t)(chunk->dictionary_bytes + chunk->data_bytes),
                      .dictionary_page_offset = chunk->dictionary_bytes ? offset : 0,
                      .data_page_offset = offset + (int64_t)chunk->dictionary_bytes};
    TRY(describe_encodings(chunk, arena, metadata, err));
    return chunk_describe_statistics(&chunk->statistics, arena, metadata, err);
}

Status chunk_describe_pages(const EncodedChunk *chunk, int64_t offset, Arena *arena,
                            ColumnIndex *column_index, OffsetIndex *offset_index, Error *err) {
    *column_index = (ColumnIndex){0};
    *offset_index = (OffsetIndex){0};
    if (chunk->pages_split_rows)
        return STATUS_OK;
    PageLocation location = {.offset = offset + (int64_t)chunk->dictionary_bytes};
    for (size_t i = 0; i < chunk->page_count; i++) {
        location.size_bytes = (int32_t)chunk->pages[i].size_bytes;
        TRY(LIST_PUSH(arena, offset_index->pages, location, err));
        location.offset += location.size_bytes;
        location.first_row += chunk->pages[i].row_count;
    }
    return describe_column_index(chunk, arena, column_index, err);
}
