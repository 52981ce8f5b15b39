/* <row r="2"><c r="B2" s="1" t="s"><f>formula</f><v>value</v></c></row> */
#include "formats/excel/excel_cells.h"

#include "base/limits.h"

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

static Status open_row(ExcelCells *cells, const char **attributes, Error *err) {
    const char *number = xml_attribute(attributes, "r");
    uint32_t row = number ? excel_number(number) : cells->cell.row + 1;
    if (row == UINT32_MAX || row <= cells->cell.row)
        return error_set(err, ERR_MALFORMED_FILE, "the rows after row %u are out of order",
                         cells->cell.row);
    cells->cell.row = row;
    cells->next_column = 0;
    return STATUS_OK;
}

static Status open_cell(ExcelCells *cells, const char **attributes, Error *err) {
    uint32_t column = cells->next_column;
    cells->cell.type = 'n';
    cells->cell.style = 0;
    for (; *attributes; attributes += 2) {
        const char *name = attributes[0], *value = attributes[1];
        if (is_letter(name, 'r'))
            column = excel_column_of(value);
        else if (is_letter(name, 's'))
            cells->cell.style = excel_number(value);
        else if (is_letter(name, 't'))
            cells->cell.type =
                (char)(value[0] == 's' && strcmp(value, "str") == 0 ? FORMULA_TEXT : value[0]);
    }
    if (column >= EXCEL_COLUMNS || column < cells->next_column)
        return error_set(err, ERR_MALFORMED_FILE, "the cells of row %u are out of order",
                         cells->cell.row);
    cells->next_column = column + 1;
    cells->value.size = 0;
    cells->has_value = cells->has_formula = false;
    return STATUS_OK;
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
    cell.column = (uint16_t)(cells->next_column - 1);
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
    return STATUS_OK;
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
    TRY(excel_part_feed(&cells->part, piece, err));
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
