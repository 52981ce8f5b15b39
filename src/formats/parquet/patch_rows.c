/* From edited rows to changed values: definition levels, the patch's own values, and what a change
 * means for a page's bounds. */
#include "formats/parquet/patcher.h"
#include "formats/parquet/rle.h"
#include "formats/parquet/rle_encode.h"
#include "formats/parquet/stored_schema.h"

enum {
    LENGTH_BYTES = sizeof(uint32_t),
    PREFETCH_BYTES = 2048,
    /* A cut maximum ends in a character that its value does not have. */
    CHARACTER_BYTES = 4,
    /* With more changes than one in this many rows, one of them is likely to be at a bound. */
    ROWS_PER_CHANGE = 8,
};

static bool find_offsets(Slice bytes, uint32_t count, uint32_t *offsets) {
    size_t offset = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t length;
        memcpy(&length, bytes.data + offset, sizeof length);
        __builtin_prefetch(bytes.data + offset + PREFETCH_BYTES);
        offsets[i] = (uint32_t)offset;
        offset += LENGTH_BYTES + (size_t)length;
        if (UNLIKELY(offset > bytes.size))
            return false;
    }
    offsets[count] = (uint32_t)offset;
    return true;
}

Status plain_values_index(Patcher *patcher, PlainValues *values, Slice bytes, uint32_t count,
                          Error *err) {
    values->data = (const uint8_t *)bytes.data;
    values->count = count;
    values->width = patcher->chunk->format.width;
    bool fits = (uint64_t)count * (values->width ? values->width : LENGTH_BYTES) <= bytes.size;
    if (fits && !values->width) {
        TRY(PATCHER_RESERVE(patcher, values->offsets, (size_t)count + 1, err));
        fits = find_offsets(bytes, count, values->offsets.items);
    }
    return fits ? STATUS_OK : patch_damaged(patcher, err, "a page has too few values");
}

Status fresh_select(Patcher *patcher, PatchedPage *page, Error *err) {
    const Vector *values = patcher->edit->patch.values;
    Numbers *slots = &patcher->slots;
    TRY(PATCHER_RESERVE(patcher, *slots, slots->count + page->patched.count, err));
    size_t count = slots->count;
    for (uint32_t i = page->patched.start, end = i + page->patched.count; i < end; i++) {
        slots->items[count] = vector_slot(values, i);
        count += !vector_is_null(values, i);
    }
    page->fresh = (Span){(uint32_t)slots->count, (uint32_t)(count - slots->count)};
    slots->count = count;
    if (page->fresh.count < page->patched.count && !patcher->is_optional)
        return error_set(err, ERR_DELTA_NOT_NULL_CONSTRAINT_VIOLATED,
                         "NOT NULL constraint violated for column: %s", patcher->edit->field->name);
    return STATUS_OK;
}

Status fresh_encode(Patcher *patcher, Error *err) {
    Bytes *bytes = &patcher->fresh_bytes;
    uint32_t count = (uint32_t)patcher->slots.count;
    bytes->size = patcher->slots.count = 0;
    if (count)
        TRY(plain_encode(patcher->chunk->format, patcher->edit->patch.values, patcher->slots.items,
                         count, bytes, err));
    if (bytes->size > INT32_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED,
                         "the new values of `%s` need %zu bytes, more than a Parquet page holds",
                         patcher->edit->field->name, bytes->size);
    return plain_values_index(patcher, &patcher->fresh, bytes_slice(bytes), count, err);
}

static uint32_t count_defined(const uint8_t *levels, uint32_t count) {
    uint32_t defined = 0;
    for (uint32_t i = 0; i < count; i++)
        defined += levels[i];
    return defined;
}

/* Gives NULL if every row has a value, before the edit and after it. */
static Status read_levels(Patcher *patcher, const PatchedPage *page, const uint8_t **out,
                          Error *err) {
    uint32_t count = (uint32_t)page->header.value_count;
    RleDecoder runs = rle_start(patcher->data.body.definition, 1), probe = runs;
    *out = NULL;
    if (!patcher->is_optional ||
        (page->fresh.count == page->patched.count && rle_skip_repeated(&probe, count, 1)))
        return STATUS_OK;
    TRY(bytes_reserve(&patcher->old_levels, count, err));
    TRY(bytes_reserve(&patcher->new_levels, count, err));
    uint8_t *levels = patcher->old_levels.data, all = 0;
    if (!rle_read_levels(&runs, count, levels))
        return patch_damaged(patcher, err, "a page has too few definition levels");
    for (uint32_t i = 0; i < count; i++)
        all |= levels[i];
    *out = levels;
    return all <= 1 ? STATUS_OK : patch_damaged(patcher, err, "a definition level is too high");
}

/* Takes a page's deleted and patched rows in one ascending order. */
typedef struct EditedRows {
    const ColumnEdit *edit;
    Span deleted, patched; /* what is left of them */
    uint32_t first_row;
    uint32_t next_fresh;
} EditedRows;

typedef struct EditedRow {
    uint32_t row; /* in the page */
    uint32_t fresh;
    bool is_deleted;
} EditedRow;

static ALWAYS_INLINE uint32_t first_row_of(Selection rows, Span span) {
    return span.count ? selection_row(rows, span.start) : UINT32_MAX;
}

static ALWAYS_INLINE EditedRow next_edited_row(EditedRows *rows) {
    uint32_t deleted = first_row_of(rows->edit->deleted, rows->deleted);
    uint32_t patched = first_row_of(rows->edit->patch.rows, rows->patched);
    if (deleted < patched) {
        rows->deleted = (Span){rows->deleted.start + 1, rows->deleted.count - 1};
        return (EditedRow){deleted - rows->first_row, NO_VALUE, true};
    }
    bool is_null = vector_is_null(rows->edit->patch.values, rows->patched.start);
    rows->patched = (Span){rows->patched.start + 1, rows->patched.count - 1};
    uint32_t fresh = is_null ? NO_VALUE : rows->next_fresh;
    rows->next_fresh += !is_null;
    return (EditedRow){patched - rows->first_row, fresh, false};
}

static void list_changes_without_nulls(Patcher *patcher, EditedRows rows, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        EditedRow edited = next_edited_row(&rows);
        patcher->changes.items[i] = (Change){edited.row, edited.fresh, true};
    }
    patcher->changes.count = count;
}

/* Also fills `new_levels`, and returns the number of old values. */
static uint32_t list_changes(Patcher *patcher, PatchedPage *page, EditedRows rows, uint32_t count) {
    const uint8_t *levels = patcher->old_levels.data;
    uint8_t *out = patcher->new_levels.data;
    Change *change = patcher->changes.items;
    uint32_t row = 0, position = 0;
    for (uint32_t i = 0; i < count; i++) {
        EditedRow edited = next_edited_row(&rows);
        position += count_defined(levels + row, edited.row - row);
        out = copy_padded(out, levels + row, edited.row - row);
        bool had_value = levels[edited.row], has_value = edited.fresh != NO_VALUE;
        *out = has_value;
        out += !edited.is_deleted;
        *change = (Change){position, edited.fresh, had_value};
        change += had_value | has_value;
        page->is_changed |= had_value != has_value;
        position += had_value;
        row = edited.row + 1;
    }
    uint32_t rest = (uint32_t)page->header.value_count - row;
    memcpy(out, levels + row, rest);
    patcher->changes.count = change - patcher->changes.items;
    return position + count_defined(levels + row, rest);
}

Status page_find_changes(Patcher *patcher, PatchedPage *page, uint32_t *old_value_count,
                         Error *err) {
    TRY(page_seek(patcher, page, err));
    TRY(source_decompress(patcher, &patcher->data, err));
    const uint8_t *levels;
    TRY(read_levels(patcher, page, &levels, err));
    uint32_t count = page->deleted.count + page->patched.count;
    TRY(PATCHER_RESERVE(patcher, patcher->changes, count, err));
    EditedRows rows = {patcher->edit, page->deleted, page->patched, page->first_row,
                       page->fresh.start};
    page->is_changed = page->deleted.count > 0;
    page->row_count -= page->deleted.count;
    page->levels_start = patcher->levels.size;
    if (levels) {
        *old_value_count = list_changes(patcher, page, rows, count);
        levels = patcher->new_levels.data;
        page->null_count = page->row_count - count_defined(levels, page->row_count);
        TRY(rle_encode_bytes(levels, page->row_count, 1, &patcher->levels, err));
    } else {
        *old_value_count = (uint32_t)page->header.value_count;
        list_changes_without_nulls(patcher, rows, count);
        page->null_count = 0;
        if (patcher->is_optional)
            TRY(rle_encode_repeated(1, page->row_count, 1, &patcher->levels, err));
    }
    page->levels_size = patcher->levels.size - page->levels_start;
    return STATUS_OK;
}

bool bounds_reveal(const ValueStatistics *statistics, ValueFormat format, Slice plain) {
    Slice min = bound_slice(&statistics->min), max = bound_slice(&statistics->max);
    if (format.width)
        return slice_equals(plain, min) || slice_equals(plain, max);
    Slice value = slice_from(plain, LENGTH_BYTES);
    Slice max_stem = {max.data, max.size - MIN(max.size, CHARACTER_BYTES)};
    return slice_starts_with(value, min) || slice_starts_with(value, max_stem);
}

bool page_bounds_can_be_updated(const Patcher *patcher, const PatchedPage *page) {
    return page->has_statistics && page->null_count < page->row_count &&
           patcher->changes.count <= page->row_count / ROWS_PER_CHANGE;
}

void page_bounds_add_fresh(const Patcher *patcher, PatchedPage *page) {
    const PlainValues *fresh = &patcher->fresh;
    statistics_add_plain(&page->statistics, patcher->chunk->format,
                         fresh->data + plain_offset(fresh, page->fresh.start), page->fresh.count,
                         NULL);
}
