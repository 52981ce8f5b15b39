/* Patching a chunk: lists its pages with the part of the edit that falls in each, settles the
 * dictionary, and then writes the pages in order. */
#include "formats/parquet/patcher.h"

#define PATCHER_BYTES(patcher)                                                                     \
    {                                                                                              \
        &(patcher)->fresh_bytes, &(patcher)->old_levels, &(patcher)->new_levels,                   \
            &(patcher)->levels, &(patcher)->prefix, &(patcher)->edited, &(patcher)->compressed,    \
            &(patcher)->scratch, &(patcher)->marks                                                 \
    }

Status patcher_create(Budget *budget, Patcher **out, Error *err) {
    TRY(MEMORY_NEW(budget, *out, err));
    (*out)->budget = budget;
    Bytes *buffers[] = PATCHER_BYTES(*out);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i]->budget = budget;
    return STATUS_OK;
}

static void source_release(PageSource *source) {
    page_reader_release(&source->reader);
    memory_free(&source->segments.items);
}

void patcher_destroy(Patcher **patcher) {
    Patcher *self = *patcher;
    if (!self)
        return;
    Bytes *buffers[] = PATCHER_BYTES(self);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        bytes_release(buffers[i]);
    Numbers *lists[] = {&self->slots,           &self->fresh.offsets, &self->old.offsets,
                        &self->entries.offsets, &self->fresh_indices, &self->additions,
                        &self->old_indices,     &self->indices,       &self->orphans,
                        &self->suspects};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        memory_free(&lists[i]->items);
    memory_free(&self->table.items);
    memory_free(&self->pages.items);
    memory_free(&self->changes.items);
    memory_free(&self->edits.items);
    source_release(&self->data);
    source_release(&self->dictionary);
    codec_state_release(&self->codecs);
    memory_free(patcher);
}

bool patcher_knows_encodings(const ColumnChunk *chunk) {
    FOR_EACH (encoding, chunk->encodings) {
        if (*encoding != ENCODING_PLAIN && *encoding != ENCODING_RLE &&
            *encoding != ENCODING_BIT_PACKED && !encoding_is_dictionary(*encoding))
            return false;
    }
    return chunk->encodings.count > 0;
}

/* The part of `rows` that comes after `before`, and lies below `end_row`. */
static Span next_span(Selection rows, Span before, uint32_t end_row) {
    uint32_t start = before.start + before.count, low = start, high = rows.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (selection_row(rows, middle) < end_row)
            low = middle + 1;
        else
            high = middle;
    }
    return (Span){start, low - start};
}

static Status check_encoding(Patcher *patcher, Encoding encoding, bool has_dictionary, Error *err) {
    bool is_boolean = patcher->edit->field->type->kind == TYPE_BOOLEAN;
    if (encoding == ENCODING_PLAIN || (encoding == ENCODING_RLE && is_boolean))
        return STATUS_OK;
    if (!encoding_is_dictionary(encoding) || is_boolean)
        return patch_damaged(patcher, err, "a page has an encoding that its chunk cannot have");
    return has_dictionary ? STATUS_OK : patch_damaged(patcher, err, "the dictionary is missing");
}

static Status list_pages(Patcher *patcher, Error *err) {
    const ColumnEdit *edit = patcher->edit;
    PageReader *reader = &patcher->data.reader;
    uint32_t row_count = parquet_row_group_rows(edit->file, edit->row_group);
    bool has_dictionary = false;
    patcher->pages.count = 0;
    for (PatchedPage page = {0}; page.first_row < row_count;) {
        bool found;
        TRY(page_reader_next(reader, &found, err));
        if (found && reader->header.type == PAGE_DICTIONARY) {
            if (has_dictionary || patcher->pages.count)
                return patch_damaged(patcher, err, "a dictionary is not the first page");
            has_dictionary = true;
            continue;
        }
        page.row_count = (uint32_t)reader->header.value_count;
        if (!found || page.row_count > row_count - page.first_row)
            return patch_damaged(patcher, err, "the pages do not hold the row group's rows");
        TRY(check_encoding(patcher, reader->header.encoding, has_dictionary, err));
        page.header = reader->header;
        page.offset = reader->offset;
        page.deleted = next_span(edit->deleted, page.deleted, page.first_row + page.row_count);
        page.patched = next_span(edit->patch.rows, page.patched, page.first_row + page.row_count);
        TRY(PATCHER_RESERVE(patcher, patcher->pages, patcher->pages.count + 1, err));
        patcher->pages.items[patcher->pages.count++] = page;
        page.first_row += page.row_count;
    }
    return STATUS_OK;
}

/* Pages that get no statistics here are read for them. That includes floats, whose stored bounds
 * do not tell whether there is a NaN. */
static Status load_page_statistics(Patcher *patcher, Error *err) {
    const ColumnEdit *edit = patcher->edit;
    ValueFormat format = patcher->chunk->format;
    Slice min, max;
    if (format.order == ORDER_FLOAT ||
        !parquet_chunk_bounds(edit->file, edit->row_group, patcher->leaf, &min, &max))
        return STATUS_OK;
    SCOPED(arena_release) Arena arena = {.budget = patcher->budget};
    ColumnIndex index;
    TRY(parquet_read_column_index(edit->file, edit->row_group, patcher->leaf, &arena, &index, err));
    if (index.null_counts.count != patcher->pages.count)
        return STATUS_OK;
    for (size_t i = 0; i < patcher->pages.count; i++) {
        PatchedPage *page = &patcher->pages.items[i];
        int64_t null_count = index.null_counts.items[i];
        if (null_count < 0 || null_count > page->row_count ||
            index.null_pages.items[i] != (null_count == page->row_count))
            continue;
        page->null_count = (uint32_t)null_count;
        if (!index.null_pages.items[i])
            statistics_add_bounds(&page->statistics, format, index.mins.items[i],
                                  index.maxes.items[i], format.width > 0);
        page->has_statistics = !page->statistics.bounds_unknown;
    }
    return STATUS_OK;
}

/* A page index does not say which strings were cut, but the chunk's old statistics do. */
static void recover_exactness(Patcher *patcher) {
    const Statistics *old = &patcher->data.reader.chunk->statistics;
    ValueStatistics *statistics = &patcher->chunk->statistics;
    if (old->min_exact && slice_equals(old->min, bound_slice(&statistics->min)))
        statistics->min.inexact = false;
    if (old->max_exact && slice_equals(old->max, bound_slice(&statistics->max)))
        statistics->max.inexact = false;
}

static bool page_remains(const PatchedPage *page) {
    return page->deleted.count < (uint32_t)page->header.value_count;
}

static Status write_pages(Patcher *patcher, Assembler *assembler, Error *err) {
    FOR_EACH (page, patcher->pages) {
        TRY(runtime_check(patcher->edit->file->runtime, err));
        if (!page_remains(page))
            continue;
        if (encoding_is_dictionary(page->header.encoding))
            TRY(index_page_write(patcher, page, err));
        else
            TRY(plain_page_write(patcher, page, err));
        if (assembler)
            TRY(assembler_write_pages(assembler, patcher->chunk, err));
    }
    return STATUS_OK;
}

static bool dictionary_is_needed(const Patcher *patcher) {
    FOR_EACH (page, patcher->pages) {
        if (encoding_is_dictionary(page->header.encoding) && page_remains(page))
            return true;
    }
    return false;
}

Status patch_chunk(Patcher *patcher, const ColumnEdit *edit, SpliceAccount *account,
                   EncodedChunk *chunk, Assembler *assembler, Error *err) {
    const SchemaNode *leaf = schema_find_child(&edit->file->root, edit->field);
    patcher->edit = edit;
    patcher->leaf = leaf->first_leaf;
    patcher->is_optional = leaf->definition_level > 0;
    patcher->account = account;
    patcher->chunk = chunk;
    patcher->levels.size = 0;
    TRY(page_reader_start(&patcher->data.reader, edit->file, edit->row_group, patcher->leaf, err));
    TRY(list_pages(patcher, err));
    TRY(load_page_statistics(patcher, err));
    if (dictionary_is_needed(patcher)) {
        PageReader *reader = &patcher->dictionary.reader;
        bool found;
        TRY(page_reader_start(reader, edit->file, edit->row_group, patcher->leaf, err));
        TRY(page_reader_next(reader, &found, err));
        TRY(dictionary_patch(patcher, err));
    }
    TRY(write_pages(patcher, assembler, err));
    recover_exactness(patcher);
    return STATUS_OK;
}
