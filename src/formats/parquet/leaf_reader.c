/* A read has two steps. The first walks the pages, decodes levels, and notes for each page which
 * slots of the result it fills: a piece. By then the result's size is known, and whether it can be
 * a dictionary vector, so the second step decodes every piece straight into its place.
 *
 * An "entry" is one pair of levels; a "slot" is an entry that is a row of the leaf, NULL or not. */
#include "formats/parquet/leaf_reader.h"

#include "column/vector_internal.h"
#include "formats/parquet/schema.h"
#include "formats/parquet/values.h"

enum { LOOKAHEAD_ENTRIES = 1024 };

typedef struct Piece {
    Values values;
    uint64_t page_offset;
    uint32_t first_slot, slot_count, present;
} Piece;

struct LeafReader {
    PageReader pages;
    const SchemaNode *leaf;
    size_t row_group;
    Budget *budget;
    Conversion conversion; /* zeroed to read only levels */
    Vector *dictionary;    /* NULL until a page needs it */

    Arena index_arena;
    OffsetIndex offsets;
    bool has_sought_offsets;

    uint32_t row; /* the next */
    /* The current page. */
    uint32_t entries_left;
    RleDecoder repetition_runs, definition_runs;
    Values values;
    /* A row's end shows only in the next entry, so repetition levels are decoded ahead. */
    Bytes lookahead;
    size_t lookahead_used;

    /* The current read. */
    Bytes definitions, repetitions;
    uint32_t slot_count;
    Piece *pieces;
    size_t piece_count, piece_capacity;
    Bytes scratch;
};

Status leaf_reader_create(const ParquetFile *file, size_t row_group, size_t leaf,
                          const Conversion *conversion, LeafReader **out, Error *err) {
    Budget *budget = file->runtime->budget;
    SCOPED(leaf_reader_destroy) LeafReader *reader = NULL;
    TRY(MEMORY_NEW(budget, reader, err));
    reader->leaf = file->leaves[leaf];
    reader->row_group = row_group;
    reader->budget = reader->index_arena.budget = reader->lookahead.budget = budget;
    reader->definitions.budget = reader->repetitions.budget = reader->scratch.budget = budget;
    if (conversion)
        reader->conversion = *conversion;
    TRY(page_reader_start(&reader->pages, file, row_group, leaf, err));
    *out = TAKE(reader);
    return STATUS_OK;
}

static void drop_pieces(LeafReader *reader) {
    while (reader->piece_count)
        values_release(&reader->pieces[--reader->piece_count].values);
}

void leaf_reader_destroy(LeafReader **reader) {
    LeafReader *self = *reader;
    if (!self)
        return;
    drop_pieces(self);
    page_reader_release(&self->pages);
    vector_release(&self->dictionary);
    arena_release(&self->index_arena);
    values_release(&self->values);
    bytes_release(&self->lookahead);
    bytes_release(&self->definitions);
    bytes_release(&self->repetitions);
    bytes_release(&self->scratch);
    memory_free(&self->pieces);
    memory_free(reader);
}

static Status damaged(const LeafReader *reader, const char *problem, Error *err) {
    return parquet_damaged(reader->pages.file, err, "column `%s` %s", reader->leaf->name, problem);
}

static Status bad_levels(const LeafReader *reader, Error *err) {
    return page_damaged(&reader->pages, "has malformed levels", err);
}

static Status too_few_values(const LeafReader *reader, Error *err) {
    return damaged(reader, "has a page with fewer values than it claims", err);
}

/* ---- Values. ---- */

static bool points_into_pages(const LeafReader *reader) {
    return reader->conversion.type->physical == PHYSICAL_STRING;
}

static Status decode_plain(LeafReader *reader, Values *values, uint32_t count, void *out,
                           Error *err) {
    const void *plain;
    if (values->kind == VALUES_FIXED) {
        if (!values_take_fixed(values, count, &plain))
            return too_few_values(reader, err);
    } else if (values->kind != VALUES_BYTE_ARRAYS) {
        return values_read_booleans(values, count, out) ? STATUS_OK : too_few_values(reader, err);
    } else if (points_into_pages(reader)) {
        return values_read_byte_arrays(values, count, out) ? STATUS_OK
                                                           : too_few_values(reader, err);
    } else {
        TRY(bytes_reserve(&reader->scratch, count * sizeof(StringView), err));
        plain = reader->scratch.data;
        if (!values_read_byte_arrays(values, count, (StringView *)reader->scratch.data))
            return too_few_values(reader, err);
    }
    if (conversion_run(&reader->conversion, plain, count, out))
        return STATUS_OK;
    return error_set(err, ERR_FAILED_READ_FILE__PARQUET_COLUMN_DATA_TYPE_MISMATCH,
                     "column `%s` of %s is %s, and holds a value that does not fit %s",
                     reader->leaf->name, input_path(reader->pages.file->input),
                     node_type_name(reader->leaf).text, type_name(reader->conversion.type).text);
}

static Status load_dictionary(LeafReader *reader, Error *err) {
    const Type *type = reader->conversion.type;
    SCOPED(values_release) Values values = {0};
    SCOPED(vector_release) Vector *dictionary = NULL;
    PageHeader header;
    PageBody body;
    TRY(page_reader_dictionary(&reader->pages, &header, &body, err));
    if (header.type != PAGE_DICTIONARY) /* which will do for pages of NULLs */
        return vector_create(reader->budget, type, 0, &reader->dictionary, err);
    TRY(values_start(&reader->pages, &header, &body, &values, err));
    uint32_t count = (uint32_t)header.value_count;
    size_t least_bits = values.kind == VALUES_BITS ? 1 : 8 * (size_t)(values.width ?: 4);
    if (count > 8 * body.values.size / least_bits)
        return too_few_values(reader, err);
    bool in_place = values.kind == VALUES_FIXED && reader->conversion.kind == CONVERSION_COPY;
    TRY(vector_create_unset(reader->budget, type, in_place ? 0 : count, &dictionary, err));
    if (in_place) {
        dictionary->values = body.buffer->data;
        dictionary->count = count;
    } else {
        TRY(decode_plain(reader, &values, count, dictionary->values, err));
    }
    if (in_place || points_into_pages(reader))
        TRY(vector_keep_buffer(dictionary, body.buffer, err));
    reader->dictionary = TAKE(dictionary);
    return STATUS_OK;
}

static Status decode_indices(LeafReader *reader, Values *values, uint32_t count, uint32_t *out,
                             Error *err) {
    if (!values_read_indices(values, count, reader->dictionary->count, out))
        return damaged(reader, "has a page whose indices do not fit its dictionary", err);
    return STATUS_OK;
}

/* Writes a piece's values, side by side, to a vector that is flat. */
static Status decode_flat(LeafReader *reader, Piece *piece, Vector *vector, uint8_t *out,
                          Error *err) {
    if (piece->values.kind != VALUES_INDICES) {
        if (points_into_pages(reader))
            TRY(vector_keep_buffer(vector, piece->values.buffer, err));
        return decode_plain(reader, &piece->values, piece->present, out, err);
    }
    TRY(bytes_reserve(&reader->scratch, piece->present * sizeof(uint32_t), err));
    uint32_t *indices = (uint32_t *)reader->scratch.data;
    TRY(decode_indices(reader, &piece->values, piece->present, indices, err));
    gather_values(reader->dictionary, (Selection){indices, piece->present}, false, out);
    return points_into_pages(reader) ? vector_keep_vector(vector, reader->dictionary, err)
                                     : STATUS_OK;
}

static Status decode_pieces(LeafReader *reader, Vector *vector, Error *err) {
    uint8_t *slots = vector->indices ? (void *)vector->indices : vector->values;
    size_t width = vector->indices ? sizeof(uint32_t) : type_width(vector->type), filled = 0;
    for (Piece *piece = reader->pieces; piece < reader->pieces + reader->piece_count; piece++) {
        uint8_t *out = slots + piece->first_slot * width;
        memset(slots + filled * width, 0, (piece->first_slot - filled) * width);
        if (vector->indices)
            TRY(decode_indices(reader, &piece->values, piece->present, (uint32_t *)out, err));
        else
            TRY(decode_flat(reader, piece, vector, out, err));
        if (piece->present < piece->slot_count)
            values_spread(out, width, vector->nulls + piece->first_slot, piece->slot_count,
                          piece->present);
        filled = (size_t)piece->first_slot + piece->slot_count;
        if (piece->page_offset == reader->pages.offset)
            reader->values = piece->values;
    }
    memset(slots + filled * width, 0, (vector->count - filled) * width);
    return STATUS_OK;
}

static Status build_vector(LeafReader *reader, Levels levels, Vector **out, Error *err) {
    const Type *type = reader->conversion.type;
    if (!reader->piece_count)
        return vector_constant(reader->budget, type, VALUE_NULL, reader->slot_count, out, err);
    bool all_indices = true;
    for (size_t i = 0; i < reader->piece_count; i++)
        all_indices &= reader->pieces[i].values.kind == VALUES_INDICES;
    SCOPED(vector_release) Vector *vector = NULL;
    uint32_t nulls;
    if (all_indices)
        TRY(vector_create_dictionary(reader->budget, reader->dictionary, reader->slot_count,
                                     &vector, err));
    else
        TRY(vector_create_unset(reader->budget, type, reader->slot_count, &vector, err));
    TRY(levels_mark_nulls(levels, reader->leaf, vector, &nulls, err));
    TRY(decode_pieces(reader, vector, err));
    *out = TAKE(vector);
    return STATUS_OK;
}

/* ---- Pages and entries. ---- */

/* Moves to the header of the next data page that is not empty. */
static Status next_page(LeafReader *reader, bool *found, Error *err) {
    const PageHeader *header = &reader->pages.header;
    do
        TRY(page_reader_next(&reader->pages, found, err));
    while (*found && (header->type == PAGE_DICTIONARY || !header->value_count));
    reader->entries_left = *found ? (uint32_t)header->value_count : 0;
    return STATUS_OK;
}

static Status load_page(LeafReader *reader, Error *err) {
    const PageHeader *header = &reader->pages.header;
    bool has_values = reader->conversion.type;
    PageBody body;
    values_release(&reader->values);
    if (has_values && !reader->dictionary && encoding_is_dictionary(header->encoding))
        TRY(load_dictionary(reader, err));
    TRY(page_reader_body(&reader->pages, &body, err));
    reader->repetition_runs =
        rle_start(body.repetition, rle_bit_width(reader->leaf->repetition_level));
    reader->definition_runs =
        rle_start(body.definition, rle_bit_width(reader->leaf->definition_level));
    return has_values ? values_start(&reader->pages, header, &body, &reader->values, err)
                      : STATUS_OK;
}

static Status skip_entries(LeafReader *reader, uint32_t count, Error *err) {
    uint32_t present = count, defined = reader->leaf->definition_level;
    if (defined && !rle_count(&reader->definition_runs, count, defined, &present))
        return bad_levels(reader, err);
    reader->entries_left -= count;
    if (reader->conversion.type && !values_skip(&reader->values, present))
        return too_few_values(reader, err);
    return STATUS_OK;
}

static Status add_piece(LeafReader *reader, uint32_t slot_count, uint32_t present, Error *err) {
    uint32_t first_slot = reader->slot_count;
    reader->slot_count += slot_count;
    Piece *last = reader->piece_count ? &reader->pieces[reader->piece_count - 1] : NULL;
    if (last && last->page_offset == reader->pages.offset) {
        last->slot_count += slot_count;
        last->present += present;
    } else if (present && reader->conversion.type) {
        TRY(MEMORY_RESERVE(reader->budget, reader->pieces, reader->piece_capacity,
                           reader->piece_count + 1, err));
        buffer_retain(reader->values.buffer);
        reader->pieces[reader->piece_count++] =
            (Piece){reader->values, reader->pages.offset, first_slot, slot_count, present};
    }
    return STATUS_OK;
}

static Status take_entries(LeafReader *reader, uint32_t count, Error *err) {
    const SchemaNode *leaf = reader->leaf;
    uint8_t defined = leaf->definition_level;
    TRY(bytes_reserve(&reader->definitions, count, err));
    uint8_t *levels = reader->definitions.data + reader->definitions.size;
    reader->definitions.size += count;
    reader->entries_left -= count;
    if (!defined || rle_skip_repeated(&reader->definition_runs, count, defined)) {
        memset(levels, defined, count);
        return add_piece(reader, count, count, err);
    }
    if (!rle_read_levels(&reader->definition_runs, count, levels) ||
        levels_at_least(levels, count, defined + 1))
        return bad_levels(reader, err);
    return add_piece(reader, levels_at_least(levels, count, leaf->row_level),
                     levels_at_least(levels, count, defined), err);
}

static Status append_levels(Bytes *levels, uint8_t level, uint32_t count, Error *err) {
    TRY(bytes_reserve(levels, count, err));
    memset(levels->data + levels->size, level, count);
    levels->size += count;
    return STATUS_OK;
}

/* Jumps to the page that holds `row`, if that is far and the chunk has an offset index. Gives the
 * rows that the page should have, or 0 for no jump. */
static Status jump_towards(LeafReader *reader, uint32_t row, uint32_t *page_rows, Error *err) {
    const ParquetFile *file = reader->pages.file;
    *page_rows = 0;
    if (row - reader->row <= reader->entries_left)
        return STATUS_OK;
    if (!reader->has_sought_offsets)
        TRY(parquet_read_offset_index(file, reader->row_group, reader->leaf->first_leaf,
                                      &reader->index_arena, &reader->offsets, err));
    reader->has_sought_offsets = true;
    const PageLocation *pages = reader->offsets.pages.items;
    size_t count = reader->offsets.pages.count, after = 0;
    for (size_t high = count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (pages[middle].first_row <= row)
            after = middle + 1;
        else
            high = middle;
    }
    if (!after || pages[after - 1].first_row <= reader->row)
        return STATUS_OK;
    page_reader_seek(&reader->pages, (uint64_t)pages[after - 1].offset);
    reader->row = (uint32_t)pages[after - 1].first_row;
    reader->entries_left = 0;
    reader->lookahead.size = reader->lookahead_used = 0;
    *page_rows = (after < count ? (uint32_t)pages[after].first_row
                                : parquet_row_group_rows(file, reader->row_group)) -
                 reader->row;
    return STATUS_OK;
}

/* ---- Outside lists, an entry is a row, and a page's header tells which rows it has. ---- */

static Status move_to_row(LeafReader *reader, uint32_t row, Error *err) {
    uint32_t page_rows;
    TRY(jump_towards(reader, row, &page_rows, err));
    if (row - reader->row >= reader->entries_left) {
        do {
            bool found;
            reader->row += reader->entries_left;
            TRY(next_page(reader, &found, err));
            if (!found)
                return damaged(reader, "ends before its last row", err);
            if (page_rows && page_rows != reader->entries_left)
                return damaged(reader, "does not match its offset index", err);
        } while (row - reader->row >= reader->entries_left);
        TRY(load_page(reader, err));
    }
    uint32_t skipped = row - reader->row;
    reader->row = row;
    return skipped ? skip_entries(reader, skipped, err) : STATUS_OK;
}

/* The first position from `low` on whose row is at least `row`. */
static uint32_t position_of(Selection rows, uint32_t low, uint32_t row) {
    if (selection_row(rows, rows.count - 1) < row)
        return rows.count;
    for (uint32_t high = rows.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (selection_row(rows, middle) < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Rows that are not wanted become zeros, so that they do not give a vector NULLs. */
static Status pad_rows(LeafReader *reader, uint32_t until, Error *err) {
    uint32_t count = until - reader->slot_count;
    reader->slot_count = until;
    return append_levels(&reader->definitions, reader->leaf->definition_level, count, err);
}

/* Of each page, takes the rows from its first wanted one to its last. */
static Status gather_single(LeafReader *reader, const RowRequest *request, Error *err) {
    Selection wanted = request->wanted;
    for (uint32_t position = 0; position < wanted.count;) {
        uint32_t start = selection_row(wanted, position);
        TRY(pad_rows(reader, start, err));
        TRY(move_to_row(reader, request->first_row + start, err));
        position = position_of(wanted, position, start + reader->entries_left);
        uint32_t count = selection_row(wanted, position - 1) + 1 - start;
        TRY(take_entries(reader, count, err));
        reader->row += count;
    }
    return pad_rows(reader, request->count, err);
}

/* ---- Within lists, a row starts at each repetition level of 0, and may span pages. ---- */

/* Leaves the lookahead empty at the end of the chunk. */
static Status refill_lookahead(LeafReader *reader, Error *err) {
    reader->lookahead.size = reader->lookahead_used = 0;
    if (!reader->entries_left) {
        bool found;
        TRY(next_page(reader, &found, err));
        if (!found)
            return STATUS_OK;
        TRY(load_page(reader, err));
    }
    uint32_t count = MIN(reader->entries_left, LOOKAHEAD_ENTRIES);
    TRY(bytes_reserve(&reader->lookahead, count, err));
    if (!rle_read_levels(&reader->repetition_runs, count, reader->lookahead.data) ||
        levels_at_least(reader->lookahead.data, count, reader->leaf->repetition_level + 1))
        return bad_levels(reader, err);
    reader->lookahead.size = count;
    return STATUS_OK;
}

/* How many entries come before the row after `*rows` more; those that start are counted off. */
static uint32_t entries_of_rows(const uint8_t *levels, uint32_t count, uint32_t *rows) {
    uint32_t starts = levels_count(levels, count, 0), entries = 0;
    if (starts <= *rows) {
        *rows -= starts;
        return count;
    }
    if (starts == count)
        entries = *rows;
    else
        for (uint32_t left = *rows; left || levels[entries]; entries++)
            left -= !levels[entries];
    *rows = 0;
    return entries;
}

static Status pass_rows(LeafReader *reader, uint32_t rows, bool keep, Error *err) {
    reader->row += rows;
    for (bool first = true;; first = false) {
        if (reader->lookahead_used == reader->lookahead.size)
            TRY(refill_lookahead(reader, err));
        uint32_t available = (uint32_t)(reader->lookahead.size - reader->lookahead_used);
        if (!available)
            return rows ? damaged(reader, "ends before its last row", err) : STATUS_OK;
        const uint8_t *levels = reader->lookahead.data + reader->lookahead_used;
        if (first && levels[0])
            return bad_levels(reader, err);
        uint32_t count = entries_of_rows(levels, available, &rows);
        reader->lookahead_used += count;
        if (!keep) {
            TRY(skip_entries(reader, count, err));
        } else if (reader->repetitions.size + count > INT32_MAX) {
            return error_set(err, ERR_LIMIT_EXCEEDED, "column `%s` of %s has too long a list",
                             reader->leaf->name, input_path(reader->pages.file->input));
        } else {
            TRY(bytes_append(&reader->repetitions, levels, count, err));
            TRY(take_entries(reader, count, err));
        }
        if (count < available)
            return STATUS_OK;
    }
}

/* Rows that are not wanted get no elements. */
static Status pad_lists(LeafReader *reader, uint32_t rows, Error *err) {
    TRY(append_levels(&reader->repetitions, 0, rows, err));
    return append_levels(&reader->definitions, 0, rows, err);
}

/* Takes the rows from the first wanted one to the last, which every leaf of the list agrees on. */
static Status gather_repeated(LeafReader *reader, const RowRequest *request, Error *err) {
    uint32_t start = selection_row(request->wanted, 0), page_rows;
    uint32_t end = selection_row(request->wanted, request->wanted.count - 1) + 1;
    TRY(jump_towards(reader, request->first_row + start, &page_rows, err));
    TRY(pass_rows(reader, request->first_row + start - reader->row, false, err));
    TRY(pad_lists(reader, start, err));
    TRY(pass_rows(reader, end - start, true, err));
    return pad_lists(reader, request->count - end, err);
}

Status leaf_reader_read(LeafReader *reader, const RowRequest *request, Levels *levels, Vector **out,
                        Error *err) {
    reader->definitions.size = reader->repetitions.size = reader->slot_count = 0;
    TRY(reader->leaf->repetition_level ? gather_repeated(reader, request, err)
                                       : gather_single(reader, request, err));
    *levels = (Levels){reader->definitions.data, reader->repetitions.data,
                       (uint32_t)reader->definitions.size};
    if (reader->conversion.type)
        TRY(build_vector(reader, *levels, out, err));
    drop_pieces(reader);
    return STATUS_OK;
}
