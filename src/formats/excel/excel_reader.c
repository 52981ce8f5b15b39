/* Opening surveys each sheet, and reading replays its cells or else parses it a second time. */
#include "formats/excel/excel_reader.h"

#include <math.h>

#include "column/decimal.h"
#include "formats/excel/excel_table.h"
#include "formats/files/batch_builder.h"
#include "store/store.h"

static StatusCode open_table(FormatTable *base, Arena *arena, Error *err) {
    ExcelTable *table;
    TRY(ARENA_NEW(arena, table, err));
    *table = (ExcelTable){.base = base, .arena = arena};
    base->state = table;
    TRY(cell_options_read(base, arena, INFER_CAREFULLY, &table->cells, err));
    TRY(excel_address_read(arena, &base->options, &table->sheet_name, &table->range, err));
    /* A range says where the table starts, and may say where it ends. */
    table->cells.finds_titles &= table->range.first_row == 1;
    table->cells.finds_footer &= table->range.last_row == UINT32_MAX;
    table->range.first_row += table->cells.skip_rows;
    TRY(ARENA_ARRAY(arena, table->sheets, base->files.count, err));
    TRY(ARENA_ARRAY(arena, table->subtotals, base->files.count, err));
    TRY(ARENA_ARRAY(arena, table->kept, base->files.count, err));
    for (size_t file = 0; file < base->files.count; file++)
        TRY(excel_survey_file(table, file, err));
    TRY(excel_settle_columns(table, err));
    return cell_check_types("a sheet", base->schema, err);
}

typedef struct ExcelReader {
    const FormatScan *scan;
    const ExcelTable *table;
    ExcelWorkbook workbook; /* unless the kept one serves */
    ExcelSheet sheet;
    const ExcelCell **cells; /* of the row at hand, by the schema's column */
    BatchBuilder batch;
} ExcelReader;

/* Those from the one that has the range's first row to the one that has its last. */
static ExcelBlocks blocks_of(ExcelBlocks blocks, ExcelRange range) {
    for (; blocks.count > 1; blocks.items++, blocks.count--) {
        StoredCell next = excel_first_cell(blocks.items[1]);
        if (next.type == MERGED_CELLS || next.row >= range.first_row)
            break;
    }
    size_t count = 0;
    while (count < blocks.count && excel_first_cell(blocks.items[count]).row <= range.last_row)
        count++;
    blocks.count = count;
    return blocks;
}

/* A DataFrame may be run long after it surveyed the file. */
static Status open_sheet(ExcelReader *reader, ExcelRange range, Error *err) {
    const FormatTable *base = reader->scan->table;
    size_t number = reader->scan->split.file;
    const LooseFile *file = &base->files.items[number];
    const KeptSheet *kept = &reader->table->kept[number];
    EntryInfo now = {0};
    if (kept->blocks.count)
        TRY(store_stat(base->runtime->budget, file->path, &now, err));
    if (now.kind == ENTRY_FILE && now.size_bytes == file->size_bytes &&
        now.modified_micros == file->modified_micros) {
        excel_sheet_replay(&reader->sheet, base->runtime, &kept->workbook,
                           blocks_of(kept->blocks, range), range);
        return STATUS_OK;
    }
    TRY(excel_workbook_open(base->runtime, file->path, &reader->workbook, err));
    return excel_sheet_open(&reader->sheet, &reader->workbook, reader->table->sheets[number], range,
                            err);
}

static StatusCode start_reader(void *self, const FormatScan *scan, Error *err) {
    ExcelReader *reader = self;
    const FormatTable *base = scan->table;
    const ExcelTable *table = reader->table = base->state;
    reader->scan = scan;
    ExcelRange range = table->range;
    range.first_row = (uint32_t)scan->split.start;
    range.last_row = (uint32_t)scan->split.end - 1;
    TRY(MEMORY_ARRAY(base->runtime->budget, reader->cells, base->schema->field_count, err));
    TRY(open_sheet(reader, range, err));
    return batch_builder_start(&reader->batch, scan, err);
}

/* The error is set. The record's text is its cells with commas between them. */
static Status report(const ExcelReader *reader, const ExcelCell *cell, const char *name,
                     Error *err) {
    const ExcelSheet *sheet = &reader->sheet;
    BadRecords *bad = reader->scan->bad;
    uint32_t row = reader->batch.row_count;
    if (bad_records_rescues(bad))
        return bad_records_rescue(bad, row, slice_of(name), excel_cell_text(sheet, cell), false,
                                  err);
    size_t index = reader->table->sheets[reader->scan->split.file];
    error_format_prefix(err, "sheet '%s', cell %s", sheet->workbook->sheets.items[index].name,
                        excel_address(sheet->row, cell->column).text);
    SCOPED(bytes_release) Bytes text = {.budget = sheet->text.budget};
    uint32_t column = sheet->cells[0].column;
    for (cell = sheet->cells; cell != sheet->cells + sheet->count; cell++) {
        for (; column < cell->column; column++)
            TRY(bytes_append_byte(&text, ',', err));
        TRY(bytes_append_slice(&text, excel_cell_text(sheet, cell), err));
    }
    return bad_records_add(bad, (RecordPlace){.row = row, .text = bytes_slice(&text)}, err);
}

static Status match_cells(const ExcelReader *reader, Error *err) {
    const ExcelSheet *sheet = &reader->sheet;
    const uint32_t *positions = reader->table->positions;
    size_t count = reader->scan->table->schema->field_count, column = 0;
    memset((void *)reader->cells, 0, count * sizeof *reader->cells);
    for (const ExcelCell *cell = sheet->cells; cell != sheet->cells + sheet->count; cell++) {
        while (column < count && positions[column] < cell->column)
            column++;
        if (column < count && positions[column] == cell->column) {
            reader->cells[column] = cell;
            continue;
        }
        error_format(err, ERR_MALFORMED_RECORD_IN_PARSING__WITHOUT_SUGGESTION,
                     "'%.*s' lies beyond the schema's %zu columns; the option range picks some",
                     SLICE_ARGS(excel_cell_text(sheet, cell)), count);
        TRY(report(reader, cell, excel_address(sheet->row, cell->column).text, err));
    }
    return STATUS_OK;
}

/* How the column's text is spelled does not matter here. Excel counts on 15 digits, so that
 * 0.30000000000000004 is exactly the DECIMAL 0.3. */
static bool parse_stored(const ExcelReader *reader, const CellSpelling *spelling, Slice text,
                         Value *out) {
    const Type *type = spelling->type;
    CellSpelling plain = {type, spelling->zone, .mark = MARK_COUNT, .order = ORDER_COUNT};
    plain.date_system = reader->sheet.workbook->counts_from_1904 ? SYSTEM_1904 : SYSTEM_1900;
    plain.is_exact = spelling->is_exact && type_is_time(type);
    Value real;
    if (!cell_parse(&plain, text, out))
        return false;
    if (!spelling->is_exact || plain.is_exact || text_loses_nothing(type, text))
        return true;
    return type->kind == TYPE_DECIMAL && text_parse(type_simple(TYPE_DOUBLE), text, NULL, &real) &&
           fabs(decimal_to_double(out->integer, type->scale) - real.real) <=
               1e-14 * fabs(real.real);
}

static Status read_cell(const ExcelReader *reader, size_t column, Value *out, Error *err) {
    const ExcelCell *cell = reader->cells[column];
    *out = VALUE_NULL;
    if (!cell)
        return STATUS_OK;
    Slice text = excel_cell_text(&reader->sheet, cell);
    const CellSpelling *spelling = &reader->table->spellings[column];
    const char *name = reader->scan->table->schema->fields[column].name;
    if (cell->kind == EXCEL_UNCOMPUTED) {
        error_format(err, ERR_MALFORMED_RECORD_IN_PARSING__WITHOUT_SUGGESTION,
                     "the formula was saved without its result. Open the workbook in Excel or "
                     "LibreOffice and save it again");
        return report(reader, cell, name, err);
    }
    if (slice_equals(cell_trim(text), reader->table->cells.null_value) ||
        (cell->kind == EXCEL_STORED ? parse_stored(reader, spelling, text, out)
                                    : cell_parse(spelling, text, out)))
        return STATUS_OK;
    *out = VALUE_NULL;
    cell_explain(spelling, name, 0, text, err);
    return report(reader, cell, name, err);
}

static Slice cell_of_row(const void *self, size_t column) {
    const ExcelReader *reader = self;
    const ExcelSheet *sheet = &reader->sheet;
    for (const ExcelCell *cell = sheet->cells; cell != sheet->cells + sheet->count; cell++)
        if (cell->column == reader->table->range.first_column + column)
            return cell_trim(excel_cell_text(sheet, cell));
    return SLICE("");
}

static Status next_row(ExcelReader *reader, Error *err) {
    const SubtotalShape *subtotals = &reader->table->subtotals[reader->scan->split.file];
    do
        TRY(excel_sheet_next(&reader->sheet, err));
    while (reader->sheet.count && cell_is_subtotal(subtotals, cell_of_row, reader));
    return STATUS_OK;
}

static StatusCode next_batch(void *self, Batch *out, Error *err) {
    ExcelReader *reader = self;
    const FormatScan *scan = reader->scan;
    for (; !batch_builder_is_full(&reader->batch); reader->batch.row_count++) {
        TRY(next_row(reader, err));
        if (!reader->sheet.count)
            break;
        TRY(match_cells(reader, err));
        for (size_t i = 0; i < scan->column_count; i++) {
            Value value;
            TRY(read_cell(reader, scan->columns[i], &value, err));
            TRY(builder_append_value(reader->batch.columns[i], value, err));
        }
        reader->batch.size_bytes += reader->sheet.text.size;
    }
    return batch_builder_finish(&reader->batch, out, err);
}

static void release_reader(void *self) {
    ExcelReader *reader = self;
    batch_builder_release(&reader->batch);
    excel_sheet_release(&reader->sheet);
    excel_workbook_release(&reader->workbook);
    memory_free(&reader->cells);
}

const FileFormat EXCEL_FORMAT = {
    .name = "excel xlsx",
    .extensions = "xlsx xlsm xls xlsb",
    .options = "sheet sheetName range dataAddress " CELL_LAYOUT_OPTIONS " " CELL_OPTIONS,
    .has_records = true,
    .takes_hints = true,
    .open = open_table,
    .reader_bytes = sizeof(ExcelReader),
    .start = start_reader,
    .next = next_batch,
    .release = release_reader,
};
