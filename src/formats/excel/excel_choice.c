/* Which sheet to read. Empty sheets, hidden ones and pages of notes give way to a table. */
#include "base/name.h"
#include "formats/cells/cell_layout.h"
#include "formats/excel/excel_table.h"

typedef enum SheetRank { SHEET_EMPTY, SHEET_HIDDEN, SHEET_NOTES, SHEET_TABLE } SheetRank;

static Status rank_sheet(const ExcelWorkbook *workbook, size_t index, SheetRank *out, Error *err) {
    SCOPED(excel_sheet_release) ExcelSheet sheet = {0};
    TRY(excel_sheet_open(&sheet, workbook, index, EXCEL_WHOLE_SHEET, err));
    size_t rows = 0, widest = 0;
    for (; rows < LAYOUT_ROWS; rows++) {
        TRY(excel_sheet_next(&sheet, err));
        if (!sheet.count)
            break;
        widest = MAX(widest, sheet.count);
    }
    *out = !rows                                     ? SHEET_EMPTY
           : workbook->sheets.items[index].is_hidden ? SHEET_HIDDEN
           : widest > 1 || rows == LAYOUT_ROWS       ? SHEET_TABLE
                                                     : SHEET_NOTES;
    return STATUS_OK;
}

static Status list_name(const ExcelSheetEntry *sheet, Bytes *names, Error *err) {
    return bytes_printf(names, err, "%s'%s'", names->size ? ", " : "", sheet->name);
}

static Status find_named(const ExcelWorkbook *workbook, const char *name, size_t *out, Error *err) {
    SCOPED(bytes_release) Bytes names = {.budget = workbook->arena.budget};
    for (*out = 0; *out < workbook->sheets.count; ++*out) {
        if (name_equals(workbook->sheets.items[*out].name, name))
            return STATUS_OK;
        TRY(list_name(&workbook->sheets.items[*out], &names, err));
    }
    *out = excel_number(name) - 1;
    if (*out < workbook->sheets.count)
        return STATUS_OK;
    return error_set(err, ERR_INVALID_OPTIONS, "%s has no sheet '%s'; its sheets are %s",
                     workbook->path, name, bytes_text(&names));
}

Status excel_choose_sheet(ExcelTable *table, const ExcelWorkbook *workbook, size_t *out,
                          Error *err) {
    *out = 0;
    if (table->sheet_name)
        return find_named(workbook, table->sheet_name, out, err);
    if (workbook->sheets.count == 1)
        return STATUS_OK;
    SCOPED(bytes_release) Bytes names = {.budget = workbook->arena.budget};
    size_t counts[SHEET_TABLE + 1] = {0};
    SheetRank best = SHEET_EMPTY, rank;
    for (size_t i = 0; i < workbook->sheets.count; i++) {
        TRY(rank_sheet(workbook, i, &rank, err));
        counts[rank]++;
        if (rank != SHEET_EMPTY)
            TRY(list_name(&workbook->sheets.items[i], &names, err));
        *out = rank > best ? i : *out;
        best = MAX(best, rank);
    }
    const char *path = workbook->path;
    const char *name = workbook->sheets.items[*out].name;
    if (best != SHEET_EMPTY && counts[best] > 1)
        return error_set(err, ERR_AMBIGUOUS_FILE_CONTENT,
                         "%s has several sheets with data: %s. Choose one, as with sheet => '%s'",
                         path, bytes_text(&names), name);
    if (counts[SHEET_EMPTY] + 1 >= workbook->sheets.count)
        return STATUS_OK;
    return format_note(table->base, table->arena, err, "%s: of the sheets %s, only '%s' is read",
                       path, bytes_text(&names), name);
}
