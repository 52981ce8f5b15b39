/* The rows are the outermost elements that repeat and have fields. The outline of the whole file is
 * taken, so that rows of another kind at its end are not passed over. */
#include "formats/xml/xml_row_tag.h"

#include "base/limits.h"
#include "base/name.h"
#include "formats/xml/xml_records.h"

enum { OUTLINE_DEPTH = 12, PIECE_BYTES = 128 << 10 };

typedef struct Outline {
    const char *name;
    LIST(struct Outline *) children;
    NameIndex index;
    bool has_attributes, is_repeated;
    uint64_t serial, last_parent;
} Outline;
typedef LIST(const Outline *) Outlines;

typedef struct Survey {
    Arena arena;
    XmlParser parser;
    Outline document;
    Outline *open[OUTLINE_DEPTH + 1];
    uint64_t element_count;
    size_t outline_count;
    size_t bytes_since_element;
} Survey;

static void release_survey(Survey *survey) {
    xml_parser_release(&survey->parser);
    arena_release(&survey->arena);
}

static Status add_outline(Survey *survey, Outline *parent, const char *name, Error *err) {
    if (++survey->outline_count > LIMIT_COLUMNS)
        return error_set(err, ERR_LIMIT_EXCEEDED, "the XML has more than %d different fields",
                         LIMIT_COLUMNS);
    Outline *outline;
    TRY(ARENA_NEW(&survey->arena, outline, err));
    TRY(arena_text(&survey->arena, slice_of(name), &outline->name, err));
    TRY(name_index_add(&survey->arena, &parent->index, outline->name, parent->children.count, err));
    return LIST_PUSH(&survey->arena, parent->children, outline, err);
}

static StatusCode on_open(void *context, const char *name, const char **attributes, Error *err) {
    Survey *survey = context;
    size_t depth = survey->parser.depth;
    survey->bytes_since_element = 0;
    if (depth >= OUTLINE_DEPTH)
        return STATUS_OK;
    Outline *parent = survey->open[depth];
    size_t position = parent->children.count;
    if (!name_index_find(&parent->index, name, &position))
        TRY(add_outline(survey, parent, name, err));
    Outline *outline = survey->open[depth + 1] = parent->children.items[position];
    for (; *attributes; attributes += 2)
        outline->has_attributes |= strncmp(*attributes, "xmlns", 5) != 0;
    outline->is_repeated |= outline->serial && outline->last_parent == parent->serial;
    outline->last_parent = parent->serial;
    outline->serial = ++survey->element_count;
    return STATUS_OK;
}

static Status take_outline(const FormatTable *table, Survey *survey, Error *err) {
    SCOPED(text_input_close) TextInput *input = NULL;
    SCOPED(memory_free) char *piece = NULL;
    uint64_t start;
    Budget *budget = survey->arena.budget;
    TRY(xml_input_open(budget, table->files.items[0].path, table->encoding, &input, &start, err));
    TRY(MEMORY_ARRAY(budget, piece, PIECE_BYTES, err));
    for (uint64_t offset = start;; offset += PIECE_BYTES) {
        size_t size;
        TRY(runtime_check(table->runtime, err));
        TRY(text_input_read(input, offset, PIECE_BYTES, piece, &size, err));
        if (size == 0 && offset == start)
            return STATUS_OK;
        survey->bytes_since_element += size;
        if (survey->bytes_since_element > LIMIT_XML_RECORD_BYTES)
            return error_set(err, ERR_LIMIT_EXCEEDED, "%s has a text of more than %d MB",
                             text_input_path(input), LIMIT_XML_RECORD_BYTES >> 20);
        if (xml_parser_feed(&survey->parser, (Slice){piece, size}, err) != STATUS_OK)
            break;
        if (size == 0)
            return STATUS_OK;
    }
    /* Under a mode, the reader survives the fault, and the outline so far will do. */
    if (survey->parser.has_second_root ||
        (err->error_class == ERR_MALFORMED_FILE && !bad_records_fail(&table->policy)))
        return STATUS_OK;
    return text_input_locate(input, start + xml_parser_offset(&survey->parser), err);
}

static bool has_fields(const Outline *outline) {
    return outline->has_attributes || outline->children.count;
}

/* As <order> is of <orders>, and <category> of <categories>. */
static bool is_singular_of(const Outline *child, const Outline *parent) {
    size_t size = strlen(child->name);
    return size > 1 && strlen(parent->name) > size &&
           strncasecmp(child->name, parent->name, size - 1) == 0 && parent->children.count == 1;
}

/* `*left_out` is any element that holds a value outside all the rows. */
static Status find_rows(Arena *arena, const Outline *parent, Outlines *rows,
                        const Outline **left_out, Error *err) {
    FOR_EACH (item, parent->children) {
        const Outline *child = *item;
        bool is_alone = parent->children.count == 1;
        if (has_fields(child) ? child->is_repeated || is_singular_of(child, parent)
                              : child->is_repeated && is_alone && !rows->count && !*left_out)
            TRY(LIST_PUSH(arena, *rows, child, err));
        else if (child->children.count)
            TRY(find_rows(arena, child, rows, left_out, err));
        else if (!*left_out)
            *left_out = child;
    }
    return STATUS_OK;
}

/* With nothing repeated, the row is the first element that is more than a wrapping. */
static const Outline *only_row(const Outline *root) {
    while (root->children.count == 1 && has_fields(root->children.items[0]))
        root = root->children.items[0];
    return root;
}

Status xml_find_row_tag(FormatTable *table, Arena *arena, const char **out, Error *err) {
    static const XmlHandlers HANDLERS = {.open = on_open};
    SCOPED(release_survey) Survey survey = {.arena.budget = arena->budget};
    survey.parser = (XmlParser){
        .handlers = &HANDLERS, .context = &survey, .encoding = "UTF-8", .budget = arena->budget};
    survey.open[0] = &survey.document;
    TRY(take_outline(table, &survey, err));
    *out = NULL;
    if (!survey.outline_count || !has_fields(survey.document.children.items[0]))
        return STATUS_OK;
    const Outline *root = survey.document.children.items[0], *left_out = NULL;
    if (survey.parser.has_second_root)
        return arena_text(arena, slice_of(root->name), out, err);
    Outlines rows = {0};
    TRY(find_rows(&survey.arena, root, &rows, &left_out, err));
    const char *path = table->files.items[0].path;
    FOR_EACH (row, rows) {
        if (strcmp((*row)->name, rows.items[0]->name) != 0)
            return error_set(err, ERR_AMBIGUOUS_FILE_CONTENT,
                             "%s: both <%s> and <%s> could be its rows. Choose with rowTag => '%s'",
                             path, rows.items[0]->name, (*row)->name, rows.items[0]->name);
    }
    TRY(arena_text(arena, slice_of(rows.count ? rows.items[0]->name : only_row(root)->name), out,
                   err));
    if (!rows.count || !left_out)
        return STATUS_OK;
    return format_note(table, arena, err,
                       "%s: the rows are the <%s> elements, and what lies outside them, such as "
                       "<%s>, is left out; rowTag chooses others",
                       path, *out, left_out->name);
}
