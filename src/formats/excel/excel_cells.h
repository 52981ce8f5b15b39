/* A sheet's XML as blocks of stored cells, which are many times quicker to read again. */
#pragma once

#include "formats/excel/excel_range.h"
#include "formats/excel/excel_workbook.h"

/* A cell's type is the first letter of its name, but "str" needs one of its own. The value of
 * MERGED_CELLS is their ExcelRange. */
enum { SHARED_STRING = 's', FORMULA_TEXT = 'f', MERGED_CELLS = 1 };

/* In a block, its value follows it. */
typedef struct StoredCell {
    uint32_t row, style, size;
    uint16_t column;
    char type;
    bool is_uncomputed; /* a formula that was saved without its result */
} StoredCell;

/* Zeroed, it is safe to release. It must not move once open. */
typedef struct ExcelCells {
    ExcelPart part;
    Bytes stored;
    size_t whole_bytes;          /* of that, up to the row at hand */
    uint64_t fed_bytes, row_end; /* what expat was given, and where in that it last closed a row */
    /* Of the cell at hand. */
    StoredCell cell;
    uint32_t next_column;
    bool is_in_value, has_value, has_formula;
    ExcelRuns runs;
    Bytes value;
} ExcelCells;

Status excel_cells_open(ExcelCells *cells, const ExcelWorkbook *workbook, size_t sheet, Error *err);
/* Parses the next piece of the part, and fills `block` with the rows that end in it. */
Status excel_cells_parse(ExcelCells *cells, Slice piece, Bytes *block, Error *err);
void excel_cells_release(ExcelCells *cells);

static inline StoredCell excel_first_cell(Slice block) {
    StoredCell cell;
    memcpy(&cell, block.data, sizeof cell);
    return cell;
}
