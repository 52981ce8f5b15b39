/* Patches a dictionary and the pages of indices into it.
 *
 * New values are found in the dictionary or added at its end. An entry that a changed row used is
 * an orphan until some row is seen to use it still; the search stops as soon as none is left, which
 * in a small dictionary is at once. Those that remain are removed, and the indices renumbered:
 * overwriting them instead could leave equal entries, which some readers do not survive. */
#include "base/cpu.h"
#include "formats/parquet/patcher.h"
#include "formats/parquet/rle.h"
#include "formats/parquet/rle_encode.h"

enum { SEARCH_STEP_INDICES = 1024 };

static bool has_indices(const PatchedPage *page) {
    return encoding_is_dictionary(page->header.encoding);
}

static uint32_t *page_indices(const Patcher *patcher, const PatchedPage *page) {
    return patcher->indices.items + page->indices_start;
}

static uint32_t page_index_count(const PatchedPage *page) {
    return page->row_count - page->null_count;
}

static Slice entry_at(const Patcher *patcher, uint32_t index) {
    uint32_t old_count = patcher->entries.count;
    return index < old_count
               ? plain_at(&patcher->entries, index)
               : plain_at(&patcher->fresh, patcher->additions.items[index - old_count]);
}

/* Leaves in `entries` only those that none of the indices uses, and only those marked. */
static void drop_used(uint8_t *marks, Numbers *entries, const uint32_t *indices, size_t count) {
    FOR_EACH (entry, *entries)
        marks[*entry] = 1;
    for (size_t done = 0; done < count && entries->count;) {
        size_t end = MIN(count, done + SEARCH_STEP_INDICES + 4 * entries->count), kept = 0;
#pragma GCC unroll 4
        for (; done < end; done++)
            marks[indices[done]] = 0;
        for (size_t i = 0; i < entries->count; i++) {
            uint32_t entry = entries->items[kept] = entries->items[i];
            kept += marks[entry];
        }
        entries->count = kept;
    }
}

/* ---- One page ---- */

VECTORISED static uint32_t largest_index(const uint32_t *indices, size_t count) {
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, indices[i]);
    return largest;
}

static Status read_indices(Patcher *patcher, uint32_t count, Error *err) {
    Slice values = patcher->data.body.values;
    TRY(PATCHER_RESERVE(patcher, patcher->old_indices, count, err));
    patcher->old_indices.count = count;
    if (count == 0)
        return STATUS_OK;
    if (values.size && (uint8_t)values.data[0] <= 32) {
        RleDecoder runs = rle_start(slice_from(values, 1), (uint8_t)values.data[0]);
        uint32_t *indices = patcher->old_indices.items;
        if (rle_read(&runs, count, indices) &&
            largest_index(indices, count) < patcher->entries.count)
            return STATUS_OK;
    }
    return patch_damaged(patcher, err, "a page's dictionary indices are cut short or too large");
}

/* Writes the page's new indices, and adds those that changed rows gave up to `orphans`. */
static void apply_changes(Patcher *patcher, PatchedPage *page) {
    const uint32_t *old = patcher->old_indices.items;
    uint32_t *out = page_indices(patcher, page), kept = 0;
    uint32_t *orphan = patcher->orphans.items + patcher->orphans.count;
    bool is_changed = page->is_changed;
    FOR_EACH (change, patcher->changes) {
        size_t run = change->position - kept;
        copy_padded((uint8_t *)out, old + kept, run * sizeof *old);
        out += run;
        uint32_t before = change->had_value ? old[change->position] : NO_VALUE;
        uint32_t after =
            change->fresh != NO_VALUE ? patcher->fresh_indices.items[change->fresh] : NO_VALUE;
        *out = after;
        out += after != NO_VALUE;
        *orphan = before;
        orphan += change->had_value & (before != after);
        is_changed |= before != after;
        kept = change->position + change->had_value;
    }
    memcpy(out, old + kept, (patcher->old_indices.count - kept) * sizeof *old);
    patcher->orphans.count = orphan - patcher->orphans.items;
    page->is_changed = is_changed;
}

/* Looks at each entry that the page uses, once. */
static Status find_bounds(Patcher *patcher, PatchedPage *page, Error *err) {
    const uint32_t *indices = page_indices(patcher, page);
    uint32_t count = page_index_count(page), distinct_count = 0;
    uint8_t *marks = patcher->marks.data;
    TRY(PATCHER_RESERVE(patcher, patcher->suspects, count, err));
    uint32_t *distinct = patcher->suspects.items;
    for (uint32_t i = 0; i < count; i++)
        marks[indices[i]] = 1;
    bool is_small = patcher->entry_count <= count;
    for (uint32_t i = 0, end = is_small ? patcher->entry_count : count; i < end; i++) {
        uint32_t entry = distinct[distinct_count] = is_small ? i : indices[i];
        distinct_count += marks[entry];
        marks[entry] = 0;
    }
    Bytes *values = &patcher->scratch;
    values->size = 0;
    for (uint32_t i = 0; i < distinct_count; i++) {
        Slice value = entry_at(patcher, distinct[i]);
        TRY(bytes_reserve(values, value.size, err));
        copy_padded(values->data + values->size, value.data, value.size);
        values->size += value.size;
    }
    page->statistics = (ValueStatistics){0};
    statistics_add_plain(&page->statistics, patcher->chunk->format, values->data, distinct_count,
                         NULL);
    return STATUS_OK;
}

/* The page has given up the orphans from `first_orphan` on. */
static Status update_bounds(Patcher *patcher, PatchedPage *page, size_t first_orphan, Error *err) {
    if (!page_bounds_can_be_updated(patcher, page))
        return page->has_statistics && !page->is_changed ? STATUS_OK
                                                         : find_bounds(patcher, page, err);
    Numbers *suspects = &patcher->suspects;
    TRY(PATCHER_RESERVE(patcher, *suspects, patcher->changes.count, err));
    suspects->count = 0;
    for (size_t i = first_orphan; i < patcher->orphans.count; i++) {
        uint32_t entry = patcher->orphans.items[i];
        if (bounds_reveal(&page->statistics, patcher->chunk->format, entry_at(patcher, entry)))
            suspects->items[suspects->count++] = entry;
    }
    drop_used(patcher->marks.data, suspects, page_indices(patcher, page), page_index_count(page));
    FOR_EACH (entry, *suspects)
        patcher->marks.data[*entry] = 0;
    if (suspects->count)
        return find_bounds(patcher, page, err);
    if (page->fresh.count)
        page_bounds_add_fresh(patcher, page);
    return STATUS_OK;
}

static Status unpack_page(Patcher *patcher, PatchedPage *page, Error *err) {
    uint32_t old_count;
    TRY(page_find_changes(patcher, page, &old_count, err));
    TRY(read_indices(patcher, old_count, err));
    size_t first_orphan = patcher->orphans.count;
    page->is_unpacked = true;
    page->indices_start = patcher->indices.count;
    patcher->indices.count += page_index_count(page);
    TRY(PATCHER_RESERVE(patcher, patcher->indices, patcher->indices.count, err));
    TRY(PATCHER_RESERVE(patcher, patcher->orphans, first_orphan + patcher->changes.count, err));
    apply_changes(patcher, page);
    return update_bounds(patcher, page, first_orphan, err);
}

Status index_page_write(Patcher *patcher, const PatchedPage *page, Error *err) {
    if (!page->is_changed) {
        TRY(page_seek(patcher, page, err));
        return page_copy(patcher, &patcher->data, page, err);
    }
    TRY(page_start(patcher, page, err));
    TRY(rle_encode_indices(page_indices(patcher, page), page_index_count(page),
                           patcher->entry_count, &patcher->prefix, err));
    return page_compress(patcher, page, err);
}

/* ---- The dictionary ---- */

static bool must_unpack(const PatchedPage *page) {
    return has_indices(page) && (page_is_touched(page) || !page->has_statistics);
}

static Status load_entries(Patcher *patcher, Error *err) {
    PageSource *source = &patcher->dictionary;
    const PageHeader *header = &source->reader.header;
    if (header->encoding != ENCODING_PLAIN && header->encoding != ENCODING_PLAIN_DICTIONARY)
        return patch_damaged(patcher, err, "the dictionary is not PLAIN");
    TRY(source_decompress(patcher, source, err));
    TRY(plain_values_index(patcher, &patcher->entries, source->body.values,
                           (uint32_t)header->value_count, err));
    FOR_EACH (page, patcher->pages) {
        if (has_indices(page))
            TRY(fresh_select(patcher, page, err));
    }
    TRY(fresh_encode(patcher, err));
    TRY(dictionary_look_up(patcher, err));
    patcher->entry_count = patcher->entries.count + (uint32_t)patcher->additions.count;
    TRY(bytes_reserve(&patcher->marks, patcher->entry_count, err));
    memset(patcher->marks.data, 0, patcher->entry_count);
    return STATUS_OK;
}

/* Unpacks no more pages than it takes to find every orphan in use. */
static Status confirm_orphans(Patcher *patcher, Error *err) {
    Numbers *orphans = &patcher->orphans, *indices = &patcher->indices;
    size_t searched = 0;
    FOR_EACH (page, patcher->pages) {
        if (!has_indices(page) || page->is_unpacked)
            continue;
        if (indices->count - searched >= orphans->count) {
            drop_used(patcher->marks.data, orphans, indices->items + searched,
                      indices->count - searched);
            searched = indices->count;
        }
        if (orphans->count == 0)
            return STATUS_OK;
        TRY(unpack_page(patcher, page, err));
    }
    drop_used(patcher->marks.data, orphans, indices->items + searched, indices->count - searched);
    return STATUS_OK;
}

static void renumber_page(const Patcher *patcher, PatchedPage *page, const uint32_t *numbers) {
    uint32_t *indices = page_indices(patcher, page), moved = 0;
    for (uint32_t i = 0, count = page_index_count(page); i < count; i++) {
        uint32_t number = numbers[indices[i]];
        moved |= number ^ indices[i];
        indices[i] = number;
    }
    page->is_changed |= moved != 0;
}

/* The orphans are the only entries with a mark. */
static Status remove_orphans(Patcher *patcher, Error *err) {
    TRY(PATCHER_RESERVE(patcher, patcher->old_indices, patcher->entry_count, err));
    uint32_t *numbers = patcher->old_indices.items, kept = 0;
    const uint8_t *marks = patcher->marks.data;
    for (uint32_t entry = 0, count = patcher->entry_count; entry < count; entry++) {
        numbers[entry] = kept;
        if (marks[entry])
            edits_add(patcher, plain_offset(&patcher->entries, entry),
                      plain_at(&patcher->entries, entry).size, (Slice){0});
        else
            kept++;
    }
    patcher->entry_count = kept;
    FOR_EACH (page, patcher->pages) {
        if (has_indices(page))
            renumber_page(patcher, page, numbers);
    }
    return STATUS_OK;
}

static Status write_dictionary(Patcher *patcher, Error *err) {
    PageSource *source = &patcher->dictionary;
    Bytes *added = &patcher->prefix;
    added->size = patcher->compressed.size = 0;
    FOR_EACH (fresh, patcher->additions)
        TRY(bytes_append_slice(added, plain_at(&patcher->fresh, *fresh), err));
    size_t end = plain_offset(&patcher->entries, patcher->entries.count), size;
    edits_add(patcher, end, source->body.values.size - end, bytes_slice(added));
    TRY(edits_compress(patcher, source, false, &size, err));
    TRY(chunk_check_page_size(size, err));
    PageHeader header = {.type = PAGE_DICTIONARY,
                         .encoding = source->reader.header.encoding,
                         .uncompressed_bytes = (int32_t)size,
                         .value_count = (int32_t)patcher->entry_count};
    return chunk_add_page(patcher->chunk, header, bytes_slice(&patcher->compressed), 0, NULL, err);
}

Status dictionary_patch(Patcher *patcher, Error *err) {
    bool is_read = false;
    FOR_EACH (page, patcher->pages)
        is_read |= must_unpack(page);
    if (!is_read)
        return page_copy(patcher, &patcher->dictionary, NULL, err);
    TRY(load_entries(patcher, err));
    patcher->indices.count = patcher->orphans.count = patcher->edits.count = 0;
    FOR_EACH (page, patcher->pages) {
        if (must_unpack(page))
            TRY(unpack_page(patcher, page, err));
    }
    TRY(confirm_orphans(patcher, err));
    if (patcher->orphans.count == 0 && patcher->additions.count == 0)
        return page_copy(patcher, &patcher->dictionary, NULL, err);
    TRY(PATCHER_RESERVE(patcher, patcher->edits, patcher->orphans.count + 1, err));
    if (patcher->orphans.count)
        TRY(remove_orphans(patcher, err));
    return write_dictionary(patcher, err);
}
