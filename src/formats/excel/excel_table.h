/* The steps of opening workbooks, and what their readers share. */
#pragma once

#include "formats/cells/cell_evidence.h"
#include "formats/cells/cell_layout.h"
#include "formats/excel/excel_sheet.h"

/* The cells that the survey of a file met, if there was room to spare for them. */
typedef struct KeptSheet {
    Arena arena;
    ExcelWorkbook workbook; /* without its package */
    ExcelBlocks blocks;     /* none if they were not kept */
} KeptSheet;

/* The state of a FormatTable. A split's range is of row numbers, and a file has just one unless its
 * cells were kept. */
typedef struct ExcelTable {
    FormatTable *base;
    Arena *arena;
    CellOptions cells;
    const char *sheet_name; /* NULL unless given */
    ExcelRange range;
    size_t *sheets;           /* by file */
    SubtotalShape *subtotals; /* likewise */
    KeptSheet *kept;          /* likewise */

    /* While opening, by the sheet's column. */
    LIST(struct ExcelColumn) found;
    bool has_names;
    /* By the schema's column. */
    uint32_t *positions;
    CellSpelling *spellings;
} ExcelTable;

typedef struct ExcelColumn {
    Slice name;
    CellEvidence evidence;
    bool has_values;
} ExcelColumn;

/* The sheet that was named, or else the only one that holds a table. */
Status excel_choose_sheet(ExcelTable *table, const ExcelWorkbook *workbook, size_t *out,
                          Error *err);
/* Reads all of a file's sheet, for its split, its header and the evidence of its cells. */
Status excel_survey_file(ExcelTable *table, size_t file, Error *err);
/* From what the surveys found: the schema, if there is none, and where its columns are. */
Status excel_settle_columns(ExcelTable *table, Error *err);
