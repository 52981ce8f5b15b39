/* Stored cells become text as the workbook's strings and number formats say. */
#include "formats/excel/excel_sheet.h"

#include "formats/cells/cell_spelling.h"

static Status print_shared(ExcelSheet *sheet, StoredCell cell, Slice value, Error *err) {
    uint32_t index = excel_number_in(value);
    if (index >= sheet->workbook->string_count)
        return error_set(err, ERR_MALFORMED_FILE,
                         "%s: cell %s names a string that the workbook lacks",
                         sheet->workbook->path, excel_address(cell.row, cell.column).text);
    return bytes_append_slice(&sheet->text, excel_shared_string(sheet->workbook, index), err);
}

static Status print_cell(ExcelSheet *sheet, StoredCell cell, Slice value, ExcelCellKind *kind,
                         Error *err) {
    const ExcelWorkbook *workbook = sheet->workbook;
    *kind = cell.is_uncomputed ? EXCEL_UNCOMPUTED : EXCEL_TEXT;
    if (cell.is_uncomputed)
        return bytes_append_text(&sheet->text, "#N/A", err);
    if (cell.type == SHARED_STRING)
        return print_shared(sheet, cell, value, err);
    if (cell.type == 'b') {
        *kind = EXCEL_STORED;
        return bytes_append_text(&sheet->text, strchr("0f", value.data[0]) ? "false" : "true", err);
    }
    if (cell.type != 'n') {
        TRY(bytes_append_slice(&sheet->text, value, err));
        excel_unescape(&sheet->text, sheet->text.size - value.size);
        return STATUS_OK;
    }
    bool is_text;
    const NumberFormat *format = cell.style < workbook->formats.count
                                     ? &workbook->formats.items[cell.style]
                                     : &(const NumberFormat){0};
    TRY(excel_print_number(value, format, workbook->counts_from_1904, &sheet->text, &is_text, err));
    *kind = is_text ? EXCEL_TEXT : EXCEL_STORED;
    return STATUS_OK;
}

static Status add_cell(ExcelSheet *sheet, StoredCell stored, Slice value, Error *err) {
    ExcelRange range = sheet->range;
    ExcelCell cell = {.column = stored.column, .start = sheet->text.size};
    if (stored.type == MERGED_CELLS && sheet->on_merged) {
        memcpy(&range, value.data, sizeof range);
        sheet->on_merged(sheet->context, range);
    }
    if (stored.type == MERGED_CELLS || stored.row < range.first_row ||
        stored.row > range.last_row || cell.column < range.first_column ||
        cell.column > range.last_column)
        return STATUS_OK;
    TRY(print_cell(sheet, stored, value, &cell.kind, err));
    cell.size = sheet->text.size - cell.start;
    if (cell.size == 0 || cell_trim(excel_cell_text(sheet, &cell)).size == 0)
        return STATUS_OK;
    if (sheet->count == sheet->capacity)
        TRY(MEMORY_RESERVE(sheet->text.budget, sheet->cells, sheet->capacity, sheet->count + 1,
                           err));
    sheet->cells[sheet->count++] = cell;
    return STATUS_OK;
}

/* `count` is 0 at the end of the block. */
static Status take_row(ExcelSheet *sheet, Error *err) {
    for (sheet->count = 0; sheet->rest.size;) {
        StoredCell cell = excel_first_cell(sheet->rest);
        if (cell.row != sheet->row && sheet->count)
            break;
        if (!sheet->count)
            sheet->text.size = 0;
        sheet->row = cell.row;
        TRY(add_cell(sheet, cell, (Slice){sheet->rest.data + sizeof cell, cell.size}, err));
        sheet->rest = slice_from(sheet->rest, sizeof cell + cell.size);
    }
    return STATUS_OK;
}

void excel_sheet_replay(ExcelSheet *sheet, const Runtime *runtime, const ExcelWorkbook *workbook,
                        ExcelBlocks blocks, ExcelRange range) {
    *sheet = (ExcelSheet){.runtime = runtime,
                          .workbook = workbook,
                          .range = range,
                          .kept = blocks,
                          .text.budget = runtime->budget,
                          .block.budget = runtime->budget};
}

Status excel_sheet_open(ExcelSheet *sheet, const ExcelWorkbook *workbook, size_t index,
                        ExcelRange range, Error *err) {
    excel_sheet_replay(sheet, workbook->runtime, workbook, (ExcelBlocks){0}, range);
    return excel_cells_open(&sheet->source, workbook, index, err);
}

static bool has_more_xml(const ExcelSheet *sheet) {
    return sheet->source.part.file && !sheet->source.part.parser.has_ended;
}

static Status next_block(ExcelSheet *sheet, Error *err) {
    Slice piece;
    TRY(runtime_check(sheet->runtime, err));
    if (sheet->kept.count) {
        sheet->rest = *sheet->kept.items++;
        sheet->kept.count--;
        return STATUS_OK;
    }
    TRY(excel_part_inflate(&sheet->source.part, &piece, err));
    TRY(excel_cells_parse(&sheet->source, piece, &sheet->block, err));
    sheet->rest = bytes_slice(&sheet->block);
    return STATUS_OK;
}

Status excel_sheet_next(ExcelSheet *sheet, Error *err) {
    for (;;) {
        TRY(take_row(sheet, err));
        if (sheet->count || (!sheet->kept.count && !has_more_xml(sheet)))
            return STATUS_OK;
        TRY(next_block(sheet, err));
    }
}

/* In a round, a piece is inflated, the one before is parsed, and the one before that is visited. */
typedef struct Visit {
    ExcelSheet *sheet;
    ExcelVisitor visitor;
    Slice piece, next_piece;
    Bytes next_block;
} Visit;

static void visit_release(Visit *visit) {
    bytes_release(&visit->next_block);
}

static Status visit_block(const Visit *visit, Error *err) {
    ExcelSheet *sheet = visit->sheet;
    sheet->rest = bytes_slice(&sheet->block);
    if (sheet->rest.size)
        TRY(visit->visitor.block(sheet->context, sheet->rest, err));
    while (sheet->rest.size) {
        TRY(take_row(sheet, err));
        if (sheet->count)
            TRY(visit->visitor.row(sheet->context, sheet, err));
    }
    return STATUS_OK;
}

enum { STAGE_VISIT, STAGE_PARSE, STAGE_INFLATE, STAGE_COUNT };

static StatusCode run_stage(void *context, size_t stage, size_t worker, Error *err) {
    (void)worker;
    Visit *visit = context;
    ExcelCells *source = &visit->sheet->source;
    if (stage == STAGE_VISIT)
        return visit_block(visit, err);
    if (stage == STAGE_PARSE)
        return excel_cells_parse(source, visit->piece, &visit->next_block, err);
    return visit->piece.size ? excel_part_inflate(&source->part, &visit->next_piece, err)
                             : STATUS_OK;
}

Status excel_sheet_visit(ExcelSheet *sheet, ExcelVisitor visitor, Error *err) {
    SCOPED(visit_release) Visit visit = {sheet, visitor, .next_block.budget = sheet->block.budget};
    TRY(excel_part_inflate(&sheet->source.part, &visit.next_piece, err));
    while (has_more_xml(sheet)) {
        visit.piece = visit.next_piece;
        if (sheet->source.part.size < EXCEL_PIECE_BYTES) {
            for (size_t stage = 0; stage < STAGE_COUNT; stage++)
                TRY(run_stage(&visit, stage, 0, err));
        } else {
            TRY(runtime_run(sheet->runtime, STAGE_COUNT, run_stage, &visit, err));
        }
        Bytes visited = sheet->block;
        sheet->block = visit.next_block;
        visit.next_block = visited;
    }
    return visit_block(&visit, err);
}

void excel_sheet_release(ExcelSheet *sheet) {
    excel_cells_release(&sheet->source);
    bytes_release(&sheet->text);
    bytes_release(&sheet->block);
    memory_free(&sheet->cells);
}
