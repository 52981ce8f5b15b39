/* <row r="2"><c r="B2" s="1" t="s"><f>formula</f><v>value</v></c></row> */
#include "formats/excel/excel_cells.h"

#include "base/limits.h"
#include "formats/excel/excel_plain.h"

static bool is_letter(const char *name, char letter) {
    return name[0] == letter && !name[1];
}

static Status store(ExcelCells *cells, StoredCell cell, Slice value, Error *err) {
    if (value.size > LIMIT_VALUE_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "cell %s is longer than %d MB",
                         excel_address(cell.row, cell.column).text, LIMIT_VALUE_BYTES >> 20);
    cell.size = (uint32_t)value.size;
    TRY(bytes_append(&cells->stored, &cell, sizeof cell, err));
    return bytes_append_slice(&cells->stored, value, err);
}

static Status start_row(ExcelCells *cells, uint32_t row, Error *err) {
    if (row == UINT32_MAX || row <= cells->cell.row)
        return error_set(err, ERR_MALFORMED_FILE, "the rows after row %u are out of order",
                         cells->cell.row);
    cells->cell.row = row;
    cells->next_column = 0;
    return STATUS_OK;
}

static Status open_row(ExcelCells *cells, const char **attributes, Error *err) {
    const char *number = xml_attribute(attributes, "r");
    return start_row(cells, number ? excel_number(number) : cells->cell.row + 1, err);
}

static ALWAYS_INLINE Status start_cell(ExcelCells *cells, const PlainCell *tag, Error *err) {
    uint32_t column = tag->address.data ? excel_column_of(tag->address.data) : cells->next_column;
    if (column >= EXCEL_COLUMNS || column < cells->next_column)
        return error_set(err, ERR_MALFORMED_FILE, "the cells of row %u are out of order",
                         cells->cell.row);
    cells->next_column = column + 1;
    cells->cell.column = (uint16_t)column;
    cells->cell.style = tag->style.data ? excel_number_in(tag->style) : 0;
    cells->cell.type = (char)(!tag->type.size                         ? 'n'
                              : slice_equals(tag->type, SLICE("str")) ? FORMULA_TEXT
                                                                      : tag->type.data[0]);
    return STATUS_OK;
}

static Status open_cell(ExcelCells *cells, const char **attributes, Error *err) {
    PlainCell tag = {0};
    for (; *attributes; attributes += 2) {
        if (is_letter(attributes[0], 'r'))
            tag.address = slice_of(attributes[1]);
        else if (is_letter(attributes[0], 's'))
            tag.style = slice_of(attributes[1]);
        else if (is_letter(attributes[0], 't'))
            tag.type = slice_of(attributes[1]);
    }
    cells->value.size = 0;
    cells->has_value = cells->has_formula = false;
    return start_cell(cells, &tag, err);
}

/* Within <worksheet>, <sheetData> and <row>. Extensions use the same short names elsewhere. */
enum { ROW_DEPTH = 2, CELL_DEPTH = 3, VALUE_DEPTH = 4 };

static StatusCode on_open(void *context, const char *name, const char **attributes, Error *err) {
    ExcelCells *cells = context;
    size_t depth = cells->part.parser.depth;
    ExcelRange merged;
    name = name[1] ? xml_local_name(name) : name;
    if (depth == CELL_DEPTH && is_letter(name, 'c'))
        return open_cell(cells, attributes, err);
    if (depth == ROW_DEPTH && strcmp(name, "row") == 0)
        return open_row(cells, attributes, err);
    if (depth == VALUE_DEPTH) {
        cells->is_in_value = is_letter(name, 'v');
        cells->has_value |= cells->is_in_value;
        cells->has_formula |= is_letter(name, 'f');
    } else if (depth > VALUE_DEPTH) {
        excel_runs_follow(&cells->runs, name, true);
    } else if (strcmp(name, "mergeCell") == 0) {
        const char *range = xml_attribute(attributes, "ref");
        if (range && strchr(range, ':') && excel_range_parse(range, &merged))
            return store(cells, (StoredCell){.type = MERGED_CELLS},
                         (Slice){(const char *)&merged, sizeof merged}, err);
    }
    return STATUS_OK;
}

static StatusCode on_text(void *context, Slice piece, Error *err) {
    ExcelCells *cells = context;
    return cells->is_in_value || cells->runs.is_in_text
               ? bytes_append_slice(&cells->value, piece, err)
               : STATUS_OK;
}

static Status close_cell(ExcelCells *cells, Error *err) {
    StoredCell cell = cells->cell;
    cell.is_uncomputed = !cells->value.size && cells->has_formula &&
                         !(cells->has_value && cell.type == FORMULA_TEXT);
    return cells->value.size || cell.is_uncomputed
               ? store(cells, cell, bytes_slice(&cells->value), err)
               : STATUS_OK;
}

static StatusCode on_close(void *context, const char *name, Error *err) {
    ExcelCells *cells = context;
    size_t depth = cells->part.parser.depth;
    name = name[1] ? xml_local_name(name) : name;
    cells->is_in_value = false;
    if (depth > VALUE_DEPTH)
        excel_runs_follow(&cells->runs, name, false);
    else if (depth == CELL_DEPTH && is_letter(name, 'c'))
        return close_cell(cells, err);
    else if (depth <= ROW_DEPTH)
        cells->whole_bytes = cells->stored.size;
    if (depth == ROW_DEPTH)
        cells->row_end = xml_parser_end_offset(&cells->part.parser);
    return STATUS_OK;
}

static Status store_plain_row(ExcelCells *cells, Slice *rest, bool *is_plain, Error *err) {
    Slice number;
    PlainCell cell;
    *is_plain = plain_take_row_start(rest, &number);
    if (*is_plain)
        TRY(start_row(cells, excel_number_in(number), err));
    while (*is_plain && !slice_take(rest, SLICE("</row>"))) {
        *is_plain = plain_take_cell(rest, &cell);
        if (*is_plain)
            TRY(start_cell(cells, &cell, err));
        if (*is_plain && cell.value.size)
            TRY(store(cells, cells->cell, cell.value, err));
    }
    return STATUS_OK;
}

/* Leaves `rest` at the first row that is not plain, or not whole. */
static Status store_plain_rows(ExcelCells *cells, Slice *rest, Error *err) {
    for (;;) {
        Slice after = *rest;
        uint32_t row = cells->cell.row;
        bool is_plain;
        TRY(store_plain_row(cells, &after, &is_plain, err));
        if (!is_plain) {
            cells->cell.row = row;
            cells->stored.size = cells->whole_bytes;
            return STATUS_OK;
        }
        cells->whole_bytes = cells->stored.size;
        *rest = after;
    }
}

static Status feed(ExcelCells *cells, Slice text, Error *err) {
    cells->fed_bytes += text.size;
    return excel_part_feed(&cells->part, text, err);
}

/* Once expat has closed a row and holds nothing more, it does not miss the whole rows that follow.
 */
static Status parse_piece(ExcelCells *cells, Slice piece, Error *err) {
    const Slice row_end = SLICE("</row>");
    const char *found = memmem(piece.data, piece.size, row_end.data, row_end.size);
    if (!found)
        return feed(cells, piece, err);
    Slice rest = slice_from(piece, (size_t)(found - piece.data) + row_end.size);
    TRY(feed(cells, (Slice){piece.data, piece.size - rest.size}, err));
    if (cells->row_end == cells->fed_bytes && store_plain_rows(cells, &rest, err) != STATUS_OK)
        return excel_part_name_error(&cells->part, err);
    return rest.size ? feed(cells, rest, err) : STATUS_OK;
}

Status excel_cells_open(ExcelCells *cells, const ExcelWorkbook *workbook, size_t sheet,
                        Error *err) {
    static const XmlHandlers HANDLERS = {on_open, on_close, on_text};
    *cells = (ExcelCells){.part.parser = {.handlers = &HANDLERS, .context = cells},
                          .stored.budget = workbook->arena.budget,
                          .value.budget = workbook->arena.budget};
    return excel_part_open(&cells->part, workbook->package, workbook->sheets.items[sheet].part,
                           err);
}

Status excel_cells_parse(ExcelCells *cells, Slice piece, Bytes *block, Error *err) {
    Bytes *stored = &cells->stored;
    block->size = 0;
    TRY(parse_piece(cells, piece, err));
    if (!cells->whole_bytes)
        return STATUS_OK;
    TRY(bytes_append(block, stored->data, cells->whole_bytes, err));
    stored->size -= cells->whole_bytes;
    memmove(stored->data, stored->data + cells->whole_bytes, stored->size);
    cells->whole_bytes = 0;
    return STATUS_OK;
}

void excel_cells_release(ExcelCells *cells) {
    excel_part_release(&cells->part);
    bytes_release(&cells->stored);
    bytes_release(&cells->value);
}
