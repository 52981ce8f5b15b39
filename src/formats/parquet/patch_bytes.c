/* The bytes of a patched page: from the old page and a list of edits to a page in the new chunk.
 * A snappy page with few edits is spliced, and any other is compressed again. */
#include "formats/parquet/patcher.h"
#include "formats/parquet/rle.h"

enum {
    /* A page is spliced if its edits, counted with this overhead each, stay below this share. */
    EDIT_OVERHEAD_BYTES = 4,
    SPLICED_EDIT_PERCENT = 4,
    /* A splice that grows the page by more than this is discarded. */
    SPLICE_GROWTH_PERCENT = 8,
};

Status page_seek(Patcher *patcher, const PatchedPage *page, Error *err) {
    bool found;
    page_reader_seek(&patcher->data.reader, page->offset);
    TRY(page_reader_next(&patcher->data.reader, &found, err));
    return found ? STATUS_OK : patch_damaged(patcher, err, "a page is missing");
}

Status source_decompress(Patcher *patcher, PageSource *source, Error *err) {
    size_t size = (size_t)source->reader.header.uncompressed_bytes;
    TRY(PATCHER_RESERVE(patcher, source->segments, snappy_segment_limit(size), err));
    source->reader.codecs.snappy_segments = source->segments.items;
    return page_reader_body(&source->reader, &source->body, err);
}

static Status source_stored(PageSource *source, Slice *out, Error *err) {
    TRY(page_reader_raw(&source->reader, out, err));
    *out = slice_from(*out, source->reader.header_bytes);
    return STATUS_OK;
}

static bool is_snappy(const Patcher *patcher, const PageHeader *header) {
    return patcher->chunk->codec == CODEC_SNAPPY &&
           (header->type != PAGE_DATA_V2 || header->is_compressed);
}

static Status compress_afresh(Patcher *patcher, const PageHeader *header, Slice body, Error *err) {
    size_t level_bytes = 0;
    if (header->type == PAGE_DATA && patcher->is_optional)
        level_bytes = sizeof(uint32_t) + bits_get((const uint8_t *)body.data, 0, 32);
    return chunk_compress(patcher->chunk, &patcher->codecs, header, body, level_bytes,
                          &patcher->compressed, err);
}

static size_t edited_size(const Patcher *patcher, size_t size) {
    FOR_EACH (edit, patcher->edits)
        size += edit->inserted.size - edit->removed;
    return size;
}

Status edits_apply(Patcher *patcher, Slice old, Error *err) {
    size_t size = edited_size(patcher, old.size), kept = 0;
    patcher->edited.size = 0;
    TRY(bytes_reserve(&patcher->edited, size, err));
    uint8_t *out = patcher->edited.data;
    FOR_EACH (edit, patcher->edits) {
        out = copy_padded(out, old.data + kept, edit->start - kept);
        if (edit->inserted.size)
            out = copy_padded(out, edit->inserted.data, edit->inserted.size);
        kept = edit->start + edit->removed;
    }
    memcpy(out, old.data + kept, old.size - kept);
    patcher->edited.size = size;
    return STATUS_OK;
}

static bool edits_are_sparse(const Patcher *patcher, size_t size) {
    size_t touched = 0;
    FOR_EACH (edit, patcher->edits)
        touched += MAX(edit->removed, edit->inserted.size) + EDIT_OVERHEAD_BYTES;
    return touched * 100 <= size * SPLICED_EDIT_PERCENT && touched <= SNAPPY_SPLICE_BYTES / 2;
}

/* Bytes that the old and the new value share at either end stay, and with them their copies. */
static void edits_trim(Patcher *patcher, const char *old) {
    FOR_EACH (edit, patcher->edits) {
        Slice *inserted = &edit->inserted;
        for (; edit->removed && inserted->size && old[edit->start] == *inserted->data;
             edit->start++, edit->removed--)
            *inserted = slice_from(*inserted, 1);
        while (edit->removed && inserted->size &&
               old[edit->start + edit->removed - 1] == inserted->data[inserted->size - 1])
            edit->removed--, inserted->size--;
    }
}

static Status try_splice(Patcher *patcher, const PageSource *source, Slice stored, size_t size,
                         bool *is_spliced, Error *err) {
    Slice old = source->body.decompressed;
    Bytes *out = &patcher->compressed;
    size_t start = out->size;
    edits_trim(patcher, old.data);
    SnappySplice splice = {.compressed = stored,
                           .plain = old,
                           .segments = source->segments.items,
                           .edits = patcher->edits.items,
                           .edit_count = patcher->edits.count};
    TRY(snappy_splice(&splice, &patcher->scratch, out, err));
    int64_t expected = (int64_t)(stored.size * size / old.size);
    int64_t excess = (int64_t)(out->size - start) - expected;
    *is_spliced = excess * 100 <= expected * SPLICE_GROWTH_PERCENT;
    if (*is_spliced)
        patcher->account->excess_bytes += MAX(excess, 0);
    else
        out->size = start;
    return STATUS_OK;
}

Status edits_compress(Patcher *patcher, PageSource *source, bool is_applied, size_t *size,
                      Error *err) {
    const PageHeader *header = &source->reader.header;
    Slice old = source->body.decompressed, stored;
    *size = edited_size(patcher, old.size);
    if (is_snappy(patcher, header) && patcher->account->allowed && old.size &&
        edits_are_sparse(patcher, old.size)) {
        bool is_spliced;
        TRY(source_stored(source, &stored, err));
        if (header->type == PAGE_DATA_V2)
            stored =
                slice_from(stored, (size_t)header->repetition_bytes + header->definition_bytes);
        TRY(try_splice(patcher, source, stored, *size, &is_spliced, err));
        if (is_spliced)
            return STATUS_OK;
    }
    if (!is_applied)
        TRY(edits_apply(patcher, old, err));
    patcher->account->recompressed_bytes += header->compressed_bytes;
    return compress_afresh(patcher, header, bytes_slice(&patcher->edited), err);
}

Status page_start(Patcher *patcher, const PatchedPage *page, Error *err) {
    patcher->prefix.size = patcher->compressed.size = 0;
    TRY(bytes_reserve(&patcher->prefix, 0, err));
    if (!patcher->is_optional)
        return STATUS_OK;
    Slice levels = {(const char *)patcher->levels.data + page->levels_start, page->levels_size};
    if (page->header.type == PAGE_DATA_V2)
        return bytes_append_slice(&patcher->compressed, levels, err);
    uint32_t size = (uint32_t)levels.size;
    TRY(bytes_append(&patcher->prefix, &size, sizeof size, err));
    return bytes_append_slice(&patcher->prefix, levels, err);
}

static Status add_data_page(Patcher *patcher, const PatchedPage *page, PageHeader header,
                            Slice body, Error *err) {
    ValueStatistics statistics = page->statistics;
    statistics.null_count = page->null_count;
    return chunk_add_page(patcher->chunk, header, body, page->row_count, &statistics, err);
}

Status page_finish(Patcher *patcher, const PatchedPage *page, size_t size, Error *err) {
    PageHeader header = {.type = page->header.type,
                         .encoding = page->header.encoding,
                         .value_count = (int32_t)page->row_count};
    if (header.type == PAGE_DATA_V2) {
        header.row_count = header.value_count;
        header.null_count = (int32_t)page->null_count;
        header.definition_bytes = (int32_t)page->levels_size;
        header.is_compressed = page->header.is_compressed;
        size += page->levels_size;
    }
    TRY(chunk_check_page_size(size, err));
    header.uncompressed_bytes = (int32_t)size;
    return add_data_page(patcher, page, header, bytes_slice(&patcher->compressed), err);
}

Status page_compress(Patcher *patcher, const PatchedPage *page, Error *err) {
    TRY(compress_afresh(patcher, &page->header, bytes_slice(&patcher->prefix), err));
    return page_finish(patcher, page, patcher->prefix.size, err);
}

Status page_copy(Patcher *patcher, PageSource *source, const PatchedPage *page, Error *err) {
    Slice body;
    TRY(source_stored(source, &body, err));
    return page ? add_data_page(patcher, page, source->reader.header, body, err)
                : chunk_add_page(patcher->chunk, source->reader.header, body, 0, NULL, err);
}
