/* One pass over a sheet finds its layout and its types. Rows are held back for a while before they
 * count as evidence, since the last ones may turn out to be totals. */
#include "base/name.h"
#include "formats/excel/excel_table.h"

enum { HELD_ROWS = 1024, HELD_BYTES = 16 << 20 };
/* Cells are kept while the session uses at most this fraction of its memory. */
enum { KEPT_SHARE = 8, BLOCKS_PER_SPLIT = 8 };
/* Blanks to the left of a value cost time, and no space in the file. */
enum { LIMIT_EXCEL_BLANKS_PER_VALUE = 1000, LIMIT_EXCEL_FREE_BLANKS = 50000000 };

typedef struct Survey {
    ExcelTable *table;
    CellFile file;
    /* Two generations of rows: the first `older_count` live in the older arena. */
    Arena older, newer, lists;
    CellRows rows;
    LIST(ExcelCellKind *) kinds;
    size_t older_count;
    size_t first; /* the first of `rows` that is data */
    bool has_top, is_whole, keeps_cells;
    uint32_t last_row;
    uint64_t values, blanks;
    FileSplit split;
    ExcelRange merged; /* some merged cells among the data; the rows are 0 if there are none */
    Error *err;
} Survey;

static void release_survey(Survey *survey) {
    arena_release(&survey->older);
    arena_release(&survey->newer);
    arena_release(&survey->lists);
}

static Status hold_row(Survey *survey, const ExcelSheet *sheet) {
    uint32_t first = survey->table->range.first_column;
    size_t count = sheet->cells[sheet->count - 1].column - first + 1;
    survey->values += sheet->count;
    survey->blanks += count - sheet->count;
    if (survey->blanks >
        MAX(LIMIT_EXCEL_FREE_BLANKS, LIMIT_EXCEL_BLANKS_PER_VALUE * survey->values))
        return error_set(survey->err, ERR_LIMIT_EXCEEDED,
                         "%s has over %d blank cells for each value; pick the table with range",
                         survey->file.name, LIMIT_EXCEL_BLANKS_PER_VALUE);
    Slice *cells, text;
    ExcelCellKind *kinds;
    TRY(ARENA_ARRAY(&survey->newer, cells, count, survey->err));
    TRY(ARENA_ARRAY(&survey->newer, kinds, count, survey->err));
    TRY(arena_copy(&survey->newer, bytes_slice(&sheet->text), &text, survey->err));
    for (size_t i = 0; i < count; i++)
        cells[i] = SLICE("");
    for (const ExcelCell *cell = sheet->cells; cell != sheet->cells + sheet->count; cell++) {
        cells[cell->column - first] = cell_trim((Slice){text.data + cell->start, cell->size});
        kinds[cell->column - first] = cell->kind;
    }
    CellRow row = {cells, count, sheet->row, sheet->row > survey->last_row + 1};
    survey->last_row = sheet->row;
    TRY(LIST_PUSH(&survey->lists, survey->kinds, kinds, survey->err));
    return LIST_PUSH(&survey->lists, survey->rows, row, survey->err);
}

/* With a schema, the types go by position, which is not known until the first column is. */
static Status widen(ExcelTable *table, size_t count, Error *err) {
    const Type *any = table->base->schema ? type_simple(TYPE_DOUBLE) : NULL;
    ExcelColumn column = {.name = SLICE(""), .evidence = cell_evidence_start(&table->cells, any)};
    while (table->found.count < count)
        TRY(LIST_PUSH(table->arena, table->found, column, err));
    return STATUS_OK;
}

static Status read_names(Survey *survey, TableTop top) {
    ExcelTable *table = survey->table;
    for (size_t i = 0; i <= top.title_count && top.has_header; i++)
        TRY(widen(table, survey->rows.items[i].count, survey->err));
    for (size_t i = 0; i < table->found.count; i++) {
        ExcelColumn *column = &table->found.items[i];
        Slice name;
        TRY(arena_copy(table->arena, cell_header_name(survey->rows, top, i), &name, survey->err));
        if (table->has_names && !table->base->schema && !name_equals(name.data, column->name.data))
            return error_set(survey->err, ERR_MALFORMED_FILE,
                             "the header of %s has `%s` where the first file has `%s`",
                             survey->file.name, name.data, column->name.data);
        if (table->has_names)
            continue;
        column->name = name;
        const Type *hint = cell_hint(table->base, name.data);
        if (hint)
            column->evidence = cell_evidence_start(&table->cells, hint);
    }
    table->has_names = true;
    return STATUS_OK;
}

static Status find_top(Survey *survey) {
    CellOptions *options = &survey->table->cells;
    CellRows rows = survey->rows;
    TableTop top;
    rows.count = MIN(rows.count, LAYOUT_ROWS);
    TRY(cell_find_top(&survey->file, rows, &top, survey->err));
    options->has_header = top.has_header;
    options->finds_header = false;
    survey->has_top = true;
    survey->first = top.title_count + top.has_header + top.extra_count;
    survey->table->subtotals[survey->split.file] = top.subtotals;
    if (survey->first)
        survey->split.start = rows.items[survey->first - 1].place + 1;
    return read_names(survey, top);
}

static Status observe_rows(Survey *survey, size_t end) {
    ExcelTable *table = survey->table;
    for (size_t i = survey->first; i < end; i++) {
        const CellRow *row = &survey->rows.items[i];
        if (cell_is_subtotal(&table->subtotals[survey->split.file], cell_row_get, row))
            continue;
        TRY(widen(table, row->count, survey->err));
        for (size_t j = 0; j < row->count; j++) {
            ExcelColumn *column = &table->found.items[j];
            ExcelCellKind kind = survey->kinds.items[i][j];
            column->has_values |= row->cells[j].size > 0;
            if (!row->cells[j].size || cell_evidence_is_final(&column->evidence) ||
                slice_equals(row->cells[j], table->cells.null_value))
                continue;
            if (kind == EXCEL_STORED)
                cell_observe_stored(row->cells[j], &column->evidence);
            else if (kind == EXCEL_TEXT)
                cell_observe(&table->cells, &row->cells[j], 1, &column->evidence);
        }
    }
    return STATUS_OK;
}

static Status age_rows(Survey *survey) {
    if (!survey->has_top)
        TRY(find_top(survey));
    size_t gone = survey->older_count, kept = survey->rows.count - gone;
    TRY(observe_rows(survey, gone));
    memmove(survey->rows.items, survey->rows.items + gone, kept * sizeof(CellRow));
    memmove((void *)survey->kinds.items, (void *)(survey->kinds.items + gone),
            kept * sizeof(ExcelCellKind *));
    survey->rows.count = survey->kinds.count = survey->older_count = kept;
    survey->first -= MIN(survey->first, gone);
    survey->is_whole &= gone == 0;
    arena_release(&survey->older);
    arena_adopt(&survey->older, &survey->newer);
    return STATUS_OK;
}

static Status finish_rows(Survey *survey) {
    if (!survey->has_top)
        TRY(find_top(survey));
    CellRows body = {survey->rows.items + survey->first, survey->rows.count - survey->first, 0};
    size_t footers, kept = 0;
    for (size_t i = 0; i < body.count; i++) {
        if (cell_is_subtotal(&survey->table->subtotals[survey->split.file], cell_row_get,
                             &body.items[i]))
            continue;
        survey->kinds.items[survey->first + kept] = survey->kinds.items[survey->first + i];
        body.items[kept++] = body.items[i];
    }
    body.count = kept;
    TRY(cell_find_footer(&survey->file, body, survey->is_whole, &footers,
                         &survey->table->subtotals[survey->split.file], survey->err));
    survey->split.end = footers ? body.items[body.count - footers].place : survey->last_row + 1;
    return observe_rows(survey, survey->first + kept - footers);
}

/* Titles and headers are merged more often than data, so the lowest range tells most. */
static void see_merged(void *context, ExcelRange cells) {
    Survey *survey = context;
    ExcelRange range = survey->table->range;
    if (cells.last_row > cells.first_row && cells.first_row > survey->merged.first_row &&
        cells.first_row <= survey->last_row && cells.first_column <= range.last_column &&
        cells.last_column >= range.first_column)
        survey->merged = cells;
}

static Status note_merged(const Survey *survey) {
    ExcelRange cells = survey->merged;
    if (cells.first_row < MAX(survey->split.start, 1))
        return STATUS_OK;
    return format_note(survey->table->base, survey->table->arena, survey->err,
                       "%s has merged cells, such as %s:%s, whose value only their first row gets",
                       survey->file.name, excel_address(cells.first_row, cells.first_column).text,
                       excel_address(cells.last_row, cells.last_column).text);
}

static StatusCode see_row(void *context, const ExcelSheet *sheet, Error *err) {
    Survey *survey = context;
    size_t held = survey->rows.count - survey->older_count;
    survey->err = err;
    if (held >= LAYOUT_ROWS + (size_t)survey->table->cells.skip_footer &&
        (held >= HELD_ROWS || survey->newer.total_bytes > HELD_BYTES))
        TRY(age_rows(survey));
    return hold_row(survey, sheet);
}

static void forget_cells(KeptSheet *kept) {
    arena_release(&kept->arena);
    kept->blocks = (ExcelBlocks){0};
}

static StatusCode see_block(void *context, Slice block, Error *err) {
    Survey *survey = context;
    KeptSheet *kept = &survey->table->kept[survey->split.file];
    const Budget *budget = kept->arena.budget;
    survey->keeps_cells &=
        budget_used_bytes(budget) + block.size < budget_limit_bytes(budget) / KEPT_SHARE;
    if (!survey->keeps_cells) {
        forget_cells(kept);
        return STATUS_OK;
    }
    TRY(arena_copy(&kept->arena, block, &block, err));
    return LIST_PUSH(&kept->arena, kept->blocks, block, err);
}

static void release_kept(void *kept) {
    forget_cells(kept);
    excel_workbook_release(&((KeptSheet *)kept)->workbook);
}

static Status add_splits(ExcelTable *table, FileSplit rest, Error *err) {
    ExcelBlocks blocks = table->kept[rest.file].blocks;
    for (size_t i = BLOCKS_PER_SPLIT; i < blocks.count; i += BLOCKS_PER_SPLIT) {
        FileSplit split = {rest.file, rest.start, excel_first_cell(blocks.items[i]).row};
        if (split.end <= rest.start || split.end >= rest.end)
            continue;
        TRY(LIST_PUSH(table->arena, table->base->splits, split, err));
        rest.start = split.end;
    }
    return LIST_PUSH(table->arena, table->base->splits, rest, err);
}

static Status survey_sheet(ExcelTable *table, size_t file, ExcelWorkbook *workbook, Error *err) {
    FormatTable *base = table->base;
    SCOPED(excel_sheet_release) ExcelSheet sheet = {0};
    TRY(excel_choose_sheet(table, workbook, &table->sheets[file], err));
    TRY(excel_sheet_open(&sheet, workbook, table->sheets[file], table->range, err));
    Arena empty = {.budget = base->runtime->budget};
    SCOPED(release_survey)
    Survey survey = {.table = table,
                     .file = {base, table->arena, &table->cells, workbook->path},
                     .older = empty,
                     .newer = empty,
                     .lists = empty,
                     .is_whole = true,
                     .keeps_cells = true,
                     .split = {file, table->range.first_row, 0}};
    sheet.on_merged = see_merged;
    sheet.context = &survey;
    TRY(excel_sheet_visit(&sheet, (ExcelVisitor){see_block, see_row}, err));
    survey.err = err;
    if (!survey.rows.count)
        return STATUS_OK;
    TRY(finish_rows(&survey));
    TRY(note_merged(&survey));
    return add_splits(table, survey.split, err);
}

Status excel_survey_file(ExcelTable *table, size_t file, Error *err) {
    const FormatTable *base = table->base;
    KeptSheet *kept = &table->kept[file];
    kept->arena.budget = base->runtime->budget;
    TRY(arena_defer(table->arena, release_kept, kept, err));
    TRY(excel_workbook_open(base->runtime, base->files.items[file].path, &kept->workbook, err));
    TRY(survey_sheet(table, file, &kept->workbook, err));
    excel_package_close(&kept->workbook.package);
    if (!kept->blocks.count)
        excel_workbook_release(&kept->workbook);
    return STATUS_OK;
}

/* ---- Columns. ---- */

static bool is_used(const ExcelColumn *column) {
    return column->name.size || column->has_values;
}

/* A schema's columns lie side by side from the first that is used. Otherwise all that are used are
 * columns, and are numbered from the first. */
static Status list_columns(ExcelTable *table, Fields *out, Error *err) {
    const Type *schema = table->base->schema;
    size_t first = 0;
    while (first < table->found.count && !is_used(&table->found.items[first]))
        first++;
    size_t count = schema ? schema->field_count : table->found.count - first;
    Slice *names;
    TRY(widen(table, first + count, err));
    TRY(ARENA_ARRAY(table->arena, names, count, err));
    TRY(ARENA_ARRAY(table->arena, table->positions, count, err));
    for (size_t i = 0; i < count; i++)
        names[i] = table->found.items[first + i].name;
    TRY(cell_name_columns(table->arena, names, count, &out->items, err));
    for (size_t i = 0; i < count; i++) {
        if (!schema && !is_used(&table->found.items[first + i]))
            continue;
        table->positions[out->count] = table->range.first_column + (uint32_t)(first + i);
        out->items[out->count++] = schema ? schema->fields[i] : out->items[i];
    }
    return STATUS_OK;
}

Status excel_settle_columns(ExcelTable *table, Error *err) {
    FormatTable *base = table->base;
    Fields fields = {0};
    TRY(list_columns(table, &fields, err));
    if (!fields.count && !base->schema)
        return error_set(err, ERR_UNABLE_TO_INFER_SCHEMA,
                         "%s has no cell with a value there; pass a schema to read it as no rows",
                         base->files.items[0].path);
    CellEvidence *evidence;
    TRY(ARENA_ARRAY(table->arena, evidence, fields.count, err));
    for (size_t i = 0; i < fields.count; i++)
        evidence[i] = table->found.items[table->positions[i] - table->range.first_column].evidence;
    TRY(cell_decide_fields(base, table->arena, &table->cells, fields, evidence, &table->spellings,
                           err));
    return type_struct(table->arena, fields.items, fields.count, &base->schema, err);
}
