/* Parts are found as the format says, by following relationships from the package's root. */
#include "formats/excel/excel_workbook.h"

#include "base/name.h"
#include "column/text_internal.h"

typedef struct Relation {
    const char *kind, *part;
} Relation;

/* The state of whichever part is being parsed. */
typedef struct Loading {
    ExcelWorkbook *workbook;
    Slice folder; /* of the part whose relationships are read, with its slash */
    LIST(Relation) relations;
    NameIndex relation_ids, format_ids;
    LIST(NumberFormat) custom_formats;
    bool is_in_cell_styles, is_in_formats;
    ExcelRuns runs;
} Loading;

uint32_t excel_number_in(Slice text) {
    Scanner scanner = {text.data, text.data + text.size};
    uint64_t number = 0;
    return scan_digits(&scanner, &number) == text.size && text.size && text.size < 10
               ? (uint32_t)number
               : UINT32_MAX;
}

static bool is_named(const char *name, const char *local) {
    return strcmp(xml_local_name(name), local) == 0;
}

static Status parse_part(Loading *loading, const char *name, XmlHandlers handlers, Error *err) {
    SCOPED(excel_part_release)
    ExcelPart part = {.parser = {.handlers = &handlers, .context = loading}};
    TRY(excel_part_open(&part, loading->workbook->package, name, err));
    return excel_part_run(&part, err);
}

/* ---- Relationships and sheets. ---- */

static StatusCode open_relation(void *context, const char *name, const char **attributes,
                                Error *err) {
    Loading *loading = context;
    Arena *arena = &loading->workbook->arena;
    const char *id = xml_attribute(attributes, "Id"), *type = xml_attribute(attributes, "Type");
    const char *target = xml_attribute(attributes, "Target");
    if (!is_named(name, "Relationship") || !id || !type || !target || !strchr(type, '/'))
        return STATUS_OK;
    Relation relation;
    bool is_absolute = *target == '/';
    TRY(arena_text(arena, slice_of(strrchr(type, '/') + 1), &relation.kind, err));
    TRY(arena_printf(arena, &relation.part, err, "%.*s%s",
                     is_absolute ? 0 : (int)loading->folder.size, loading->folder.data,
                     target + is_absolute));
    TRY(arena_text(arena, slice_of(id), &id, err));
    TRY(name_index_add(arena, &loading->relation_ids, id, loading->relations.count, err));
    return LIST_PUSH(arena, loading->relations, relation, err);
}

/* Those of xl/workbook.xml are in xl/_rels/workbook.xml.rels. */
static Status read_relations(Loading *loading, const char *part, Error *err) {
    const char *slash = strrchr(part, '/'), *name;
    loading->folder = (Slice){part, slash ? (size_t)(slash + 1 - part) : 0};
    loading->relations.count = 0;
    loading->relation_ids = (NameIndex){0};
    TRY(arena_printf(&loading->workbook->arena, &name, err, "%.*s_rels/%s.rels",
                     (int)loading->folder.size, part, part + loading->folder.size));
    return parse_part(loading, name, (XmlHandlers){.open = open_relation}, err);
}

static const char *find_part(const Loading *loading, const char *kind) {
    FOR_EACH (relation, loading->relations) {
        if (strcmp(relation->kind, kind) == 0)
            return relation->part;
    }
    return NULL;
}

static StatusCode open_in_workbook(void *context, const char *name, const char **attributes,
                                   Error *err) {
    Loading *loading = context;
    ExcelWorkbook *workbook = loading->workbook;
    const char *epoch = xml_attribute(attributes, "date1904");
    if (epoch && is_named(name, "workbookPr"))
        workbook->counts_from_1904 = *epoch == '1' || *epoch == 't';
    const char *title = xml_attribute(attributes, "name"), *id = xml_attribute(attributes, "id");
    const char *state = xml_attribute(attributes, "state");
    size_t position;
    if (!is_named(name, "sheet"))
        return STATUS_OK;
    if (!title || !id || !name_index_find(&loading->relation_ids, id, &position))
        return error_set(err, ERR_MALFORMED_FILE, "a sheet has no name or no contents");
    Relation relation = loading->relations.items[position];
    ExcelSheetEntry sheet = {.part = relation.part,
                             .is_hidden = state && strcmp(state, "visible") != 0};
    TRY(arena_text(&workbook->arena, slice_of(title), &sheet.name, err));
    return strcmp(relation.kind, "worksheet") == 0
               ? LIST_PUSH(&workbook->arena, workbook->sheets, sheet, err)
               : STATUS_OK;
}

/* ---- Number formats. ---- */

static StatusCode open_in_styles(void *context, const char *name, const char **attributes,
                                 Error *err) {
    Loading *loading = context;
    Arena *arena = &loading->workbook->arena;
    const char *id = xml_attribute(attributes, "numFmtId");
    const char *code = xml_attribute(attributes, "formatCode");
    loading->is_in_cell_styles |= is_named(name, "cellXfs");
    loading->is_in_formats |= is_named(name, "numFmts");
    if (loading->is_in_formats && id && code) {
        TRY(arena_text(arena, slice_of(id), &id, err));
        TRY(name_index_add(arena, &loading->format_ids, id, loading->custom_formats.count, err));
        return LIST_PUSH(arena, loading->custom_formats, excel_format_of_code(code), err);
    }
    if (!loading->is_in_cell_styles || !is_named(name, "xf"))
        return STATUS_OK;
    size_t position;
    NumberFormat format = id && name_index_find(&loading->format_ids, id, &position)
                              ? loading->custom_formats.items[position]
                              : excel_format_of_id(excel_number(id));
    return LIST_PUSH(arena, loading->workbook->formats, format, err);
}

static StatusCode close_in_styles(void *context, const char *name, Error *err) {
    (void)err;
    Loading *loading = context;
    loading->is_in_cell_styles &= !is_named(name, "cellXfs");
    loading->is_in_formats &= !is_named(name, "numFmts");
    return STATUS_OK;
}

/* ---- Shared strings. ---- */

void excel_runs_follow(ExcelRuns *runs, const char *local_name, bool is_opening) {
    if (strcmp(local_name, "rPh") == 0)
        runs->is_phonetic = is_opening;
    runs->is_in_text = is_opening && !runs->is_phonetic && strcmp(local_name, "t") == 0;
}

static StatusCode open_in_strings(void *context, const char *name, const char **attributes,
                                  Error *err) {
    (void)attributes, (void)err;
    excel_runs_follow(&((Loading *)context)->runs, xml_local_name(name), true);
    return STATUS_OK;
}

static StatusCode close_in_strings(void *context, const char *name, Error *err) {
    Loading *loading = context;
    ExcelWorkbook *workbook = loading->workbook;
    size_t count = workbook->string_count;
    excel_runs_follow(&loading->runs, xml_local_name(name), false);
    if (!is_named(name, "si"))
        return STATUS_OK;
    excel_unescape(&workbook->strings, count ? workbook->string_ends[count - 1] : 0);
    TRY(MEMORY_RESERVE(workbook->arena.budget, workbook->string_ends, workbook->string_capacity,
                       count + 1, err));
    workbook->string_ends[workbook->string_count++] = workbook->strings.size;
    return runtime_check(workbook->runtime, err);
}

static StatusCode text_in_strings(void *context, Slice piece, Error *err) {
    Loading *loading = context;
    return loading->runs.is_in_text ? bytes_append_slice(&loading->workbook->strings, piece, err)
                                    : STATUS_OK;
}

Status excel_workbook_open(const Runtime *runtime, const char *path, ExcelWorkbook *out,
                           Error *err) {
    Budget *budget = runtime->budget;
    *out = (ExcelWorkbook){
        .runtime = runtime, .path = path, .arena.budget = budget, .strings.budget = budget};
    Loading loading = {.workbook = out};
    TRY(excel_package_open(budget, path, &out->package, err));
    TRY(read_relations(&loading, "", err));
    const char *part = find_part(&loading, "officeDocument");
    if (!part || slice_ends_with(slice_of(part), SLICE(".bin")))
        return error_set(err, ERR_UNSUPPORTED_FILE_FORMAT,
                         "%s is not an .xlsx workbook, and may be .xlsb. Save it as .xlsx or CSV",
                         path);
    TRY(read_relations(&loading, part, err));
    TRY(parse_part(&loading, part, (XmlHandlers){.open = open_in_workbook}, err));
    if (!out->sheets.count)
        return error_set(err, ERR_MALFORMED_FILE, "%s has no sheet of cells", path);
    part = find_part(&loading, "styles");
    if (part)
        TRY(parse_part(&loading, part, (XmlHandlers){open_in_styles, close_in_styles, NULL}, err));
    part = find_part(&loading, "sharedStrings");
    return part ? parse_part(&loading, part,
                             (XmlHandlers){open_in_strings, close_in_strings, text_in_strings}, err)
                : STATUS_OK;
}

void excel_workbook_release(ExcelWorkbook *workbook) {
    excel_package_close(&workbook->package);
    bytes_release(&workbook->strings);
    memory_free(&workbook->string_ends);
    arena_release(&workbook->arena);
}
