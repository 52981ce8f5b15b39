/* Patches a page of PLAIN values or of booleans: each change becomes an edit of the page's bytes.
 */
#include "formats/parquet/patcher.h"
#include "formats/parquet/rle.h"
#include "formats/parquet/rle_encode.h"

/* Adds an edit for each change that alters a value, the values starting at `start` in the bytes to
 * be edited. Returns whether the page's bounds told of a value that is gone. */
static bool add_value_edits(Patcher *patcher, PatchedPage *page, size_t start, bool check_bounds) {
    const PlainValues *old = &patcher->old;
    bool is_revealed = false;
    FOR_EACH (change, patcher->changes) {
        Slice before = change->had_value ? plain_at(old, change->position) : (Slice){0};
        Slice after =
            change->fresh != NO_VALUE ? plain_at(&patcher->fresh, change->fresh) : (Slice){0};
        if (slice_equals(before, after))
            continue;
        page->is_changed = true;
        edits_add(patcher, start + plain_offset(old, change->position), before.size, after);
        if (check_bounds && change->had_value)
            is_revealed |= bounds_reveal(&page->statistics, patcher->chunk->format, before);
    }
    return is_revealed;
}

static void find_bounds(const Patcher *patcher, PatchedPage *page, const uint8_t *values) {
    page->statistics = (ValueStatistics){0};
    statistics_add_plain(&page->statistics, patcher->chunk->format, values,
                         page->row_count - page->null_count, NULL);
}

static Status copy_unchanged(Patcher *patcher, PatchedPage *page, Error *err) {
    if (!page->has_statistics)
        find_bounds(patcher, page, patcher->old.data);
    return page_copy(patcher, &patcher->data, page, err);
}

static Status write_values(Patcher *patcher, PatchedPage *page, uint32_t old_count, Error *err) {
    const PageBody *body = &patcher->data.body;
    TRY(plain_values_index(patcher, &patcher->old, body->values, old_count, err));
    size_t start = body->decompressed.size - body->values.size;
    size_t end = start + plain_offset(&patcher->old, old_count);
    bool keeps_bounds = page_bounds_can_be_updated(patcher, page);

    edits_add(patcher, 0, start, bytes_slice(&patcher->prefix));
    keeps_bounds &= !add_value_edits(patcher, page, start, keeps_bounds);
    if (end < body->decompressed.size)
        edits_add(patcher, end, body->decompressed.size - end, (Slice){0});
    if (!page->is_changed)
        return copy_unchanged(patcher, page, err);

    if (keeps_bounds) {
        page_bounds_add_fresh(patcher, page);
    } else {
        TRY(edits_apply(patcher, body->decompressed, err));
        find_bounds(patcher, page, patcher->edited.data + patcher->prefix.size);
    }
    size_t size;
    TRY(edits_compress(patcher, &patcher->data, !keeps_bounds, &size, err));
    return page_finish(patcher, page, size, err);
}

/* Into `scratch`, a byte each. */
static Status unpack_booleans(Patcher *patcher, const PatchedPage *page, uint32_t count,
                              Error *err) {
    Slice values = patcher->data.body.values;
    patcher->scratch.size = 0;
    TRY(bytes_reserve(&patcher->scratch, count, err));
    patcher->scratch.size = count;
    if (page->header.encoding == ENCODING_RLE) {
        RleDecoder runs = rle_start(slice_from(values, MIN(values.size, sizeof(uint32_t))), 1);
        if (rle_read_levels(&runs, count, patcher->scratch.data))
            return STATUS_OK;
    } else if (count <= values.size * 8) {
        bits_to_bytes((const uint8_t *)values.data, 0, count, patcher->scratch.data);
        return STATUS_OK;
    }
    return patch_damaged(patcher, err, "a page has too few values");
}

static Status write_booleans(Patcher *patcher, PatchedPage *page, uint32_t old_count, Error *err) {
    TRY(unpack_booleans(patcher, page, old_count, err));
    Slice old = bytes_slice(&patcher->scratch);
    TRY(plain_values_index(patcher, &patcher->old, old, old_count, err));
    add_value_edits(patcher, page, 0, false);
    if (!page->is_changed)
        return copy_unchanged(patcher, page, err);
    TRY(edits_apply(patcher, old, err));
    const Bytes *values = &patcher->edited;
    find_bounds(patcher, page, values->data);
    /* Runs of booleans have the form of levels. */
    TRY(page->header.encoding == ENCODING_RLE
            ? rle_encode_levels(values->data, values->size, 1, &patcher->prefix, err)
            : rle_pack_booleans(values->data, values->size, &patcher->prefix, err));
    return page_compress(patcher, page, err);
}

Status plain_page_write(Patcher *patcher, PatchedPage *page, Error *err) {
    if (!page_is_touched(page) && page->has_statistics) {
        TRY(page_seek(patcher, page, err));
        return page_copy(patcher, &patcher->data, page, err);
    }
    uint32_t old_count;
    TRY(fresh_select(patcher, page, err));
    TRY(fresh_encode(patcher, err));
    TRY(page_find_changes(patcher, page, &old_count, err));
    TRY(page_start(patcher, page, err));
    patcher->levels.size = page->levels_start;
    patcher->edits.count = 0;
    TRY(PATCHER_RESERVE(patcher, patcher->edits, patcher->changes.count + 2, err));
    return patcher->edit->field->type->kind == TYPE_BOOLEAN
               ? write_booleans(patcher, page, old_count, err)
               : write_values(patcher, page, old_count, err);
}
