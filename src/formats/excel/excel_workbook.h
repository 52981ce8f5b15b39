/* What the sheets of a workbook share: their list, the strings, the number formats and the epoch.
 */
#pragma once

#include "base/arena.h"
#include "base/runtime.h"
#include "formats/excel/excel_package.h"
#include "formats/excel/excel_value.h"

typedef struct ExcelSheetEntry {
    const char *name, *part;
    bool is_hidden;
} ExcelSheetEntry;

/* Zeroed, it is safe to release. */
typedef struct ExcelWorkbook {
    const Runtime *runtime;
    const char *path; /* borrowed */
    Arena arena;
    ExcelPackage *package;
    LIST(ExcelSheetEntry) sheets; /* without those that are only a chart */
    LIST(NumberFormat) formats;   /* by a cell's style */
    bool counts_from_1904;
    Bytes strings;
    size_t *string_ends;
    size_t string_count, string_capacity;
} ExcelWorkbook;

Status excel_workbook_open(const Runtime *runtime, const char *path, ExcelWorkbook *out,
                           Error *err);
void excel_workbook_release(ExcelWorkbook *workbook);

static inline Slice excel_shared_string(const ExcelWorkbook *workbook, size_t index) {
    size_t start = index ? workbook->string_ends[index - 1] : 0;
    return (Slice){bytes_slice(&workbook->strings).data + start,
                   workbook->string_ends[index] - start};
}

/* Follows the tags of a string that may be in runs, and may have a phonetic reading. */
typedef struct ExcelRuns {
    bool is_in_text, is_phonetic;
} ExcelRuns;
void excel_runs_follow(ExcelRuns *runs, const char *local_name, bool is_opening);

/* Decimal digits, or else UINT32_MAX; also for NULL. */
uint32_t excel_number_in(Slice text);
static inline uint32_t excel_number(const char *text) {
    return text ? excel_number_in(slice_of(text)) : UINT32_MAX;
}
