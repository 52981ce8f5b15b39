/* A sheet as a series of rows of text. A row has only its cells that are in the range and not
 * blank. */
#pragma once

#include "formats/excel/excel_cells.h"

typedef enum ExcelCellKind {
    EXCEL_TEXT,
    EXCEL_STORED,     /* a number, boolean or time, spelled as CAST reads it */
    EXCEL_UNCOMPUTED, /* a formula that was saved without its result; it reads #N/A */
} ExcelCellKind;

typedef struct ExcelCell {
    uint32_t column;
    ExcelCellKind kind;
    size_t start, size;
} ExcelCell;

typedef LIST(Slice) ExcelBlocks;

/* Zeroed, it is safe to release. It must not move once open. */
typedef struct ExcelSheet {
    uint32_t row;
    ExcelCell *cells; /* from left to right */
    size_t count;     /* 0 at the end */
    Bytes text;

    const ExcelWorkbook *workbook;
    ExcelRange range;
    const Runtime *runtime;
    size_t capacity;
    ExcelBlocks kept; /* that are still to come, if there is no source */
    ExcelCells source;
    Bytes block;
    Slice rest; /* of the block at hand */

    /* Called for each range of merged cells, which follow the last row; may be NULL. */
    void (*on_merged)(void *context, ExcelRange cells);
    void *context;
} ExcelSheet;

Status excel_sheet_open(ExcelSheet *sheet, const ExcelWorkbook *workbook, size_t index,
                        ExcelRange range, Error *err);
/* Over blocks that a visit gave, which it borrows. */
void excel_sheet_replay(ExcelSheet *sheet, const Runtime *runtime, const ExcelWorkbook *workbook,
                        ExcelBlocks blocks, ExcelRange range);
Status excel_sheet_next(ExcelSheet *sheet, Error *err);

/* They get the sheet's `context`, in order, on any thread. */
typedef struct ExcelVisitor {
    StatusCode (*block)(void *context, Slice block, Error *err);
    StatusCode (*row)(void *context, const ExcelSheet *sheet, Error *err);
} ExcelVisitor;
/* Goes through all of a sheet that was just opened, while another thread parses ahead. */
Status excel_sheet_visit(ExcelSheet *sheet, ExcelVisitor visitor, Error *err);
void excel_sheet_release(ExcelSheet *sheet);

static inline Slice excel_cell_text(const ExcelSheet *sheet, const ExcelCell *cell) {
    return (Slice){(const char *)sheet->text.data + cell->start, cell->size};
}
