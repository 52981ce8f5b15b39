/* The parser is fed from a window of the text, which reaches back to the start of the record, and
 * pauses at the end of each. It cannot go on after a fault, so a new one starts at the next row. */
#include "formats/xml/xml_records.h"

#include "formats/cells/cell_spelling.h"

enum { READ_BYTES = 128 << 10, FIRST_FEED_BYTES = 1 << 10, DECLARATION_BYTES = 256 };

/* ---- Building the tree. ---- */

static uint64_t event_offset(const XmlRecords *records) {
    return records->parser_offset + xml_parser_offset(&records->parser);
}

static Status check_size(const XmlRecords *records, Error *err) {
    if (records->strings.size + records->count * sizeof(XmlNode) <= LIMIT_XML_RECORD_BYTES)
        return STATUS_OK;
    return error_set(err, ERR_LIMIT_EXCEEDED,
                     "the record takes more than %d MB; rowTag may name the wrong element",
                     LIMIT_XML_RECORD_BYTES >> 20);
}

static Status add_node(XmlRecords *records, XmlNodeKind kind, const char *name, Error *err) {
    Bytes *strings = &records->strings;
    TRY(check_size(records, err));
    if (records->count == records->capacity)
        TRY(MEMORY_RESERVE(strings->budget, records->storage, records->capacity, records->count + 1,
                           err));
    XmlNode *node = &records->storage[records->count++];
    /* The strings start with the value tag, which is the name of all text. */
    *node = (XmlNode){.kind = kind, .size = 1, .name = name ? (uint32_t)strings->size : 0};
    if (kind == XML_ATTRIBUTE)
        TRY(bytes_append_text(strings, records->options->attribute_prefix, err));
    if (name && records->options->ignores_namespace)
        name = xml_local_name(name);
    if (name)
        TRY(bytes_append(strings, name, strlen(name) + 1, err));
    node->text = (uint32_t)strings->size;
    return STATUS_OK;
}

static Status add_text(XmlRecords *records, Slice text, Error *err) {
    records->storage[records->count - 1].text_size += (uint32_t)text.size;
    return bytes_append_slice(&records->strings, text, err);
}

static XmlNode *open_element(const XmlRecords *records) {
    return &records->storage[records->open[records->open_count - 1]];
}

static Status add_attributes(XmlRecords *records, const char **attributes, Error *err) {
    const XmlOptions *options = records->options;
    for (; *attributes; attributes += 2) {
        if (options->knows_nil && strcmp(attributes[0], "xmlns:xsi") == 0)
            continue;
        if (options->knows_nil && strcmp(attributes[0], "xsi:nil") == 0) {
            open_element(records)->is_nil = strchr("t1", attributes[1][0]) && attributes[1][0];
        } else if (!options->excludes_attributes) {
            open_element(records)->has_attributes = true;
            TRY(add_node(records, XML_ATTRIBUTE, attributes[0], err));
            TRY(add_text(records, slice_of(attributes[1]), err));
        }
    }
    return STATUS_OK;
}

static bool is_row_tag(const XmlOptions *options, const char *name) {
    return !options->row_tag || strcmp(name, options->row_tag) == 0 ||
           (options->ignores_namespace && strcmp(xml_local_name(name), options->row_tag) == 0);
}

static StatusCode on_open(void *context, const char *name, const char **attributes, Error *err) {
    XmlRecords *records = context;
    records->is_in_text = false;
    if (records->open_count) {
        open_element(records)->has_elements = true;
    } else {
        records->start = event_offset(records);
        if (!is_row_tag(records->options, name))
            return STATUS_OK;
        records->count = 0;
        records->strings.size = strlen(records->options->value_tag) + 1;
    }
    records->open[records->open_count++] = (uint32_t)records->count;
    TRY(add_node(records, XML_ELEMENT, name, err));
    return add_attributes(records, attributes, err);
}

static StatusCode on_close(void *context, const char *name, Error *err) {
    (void)name, (void)err;
    XmlRecords *records = context;
    if (!records->open_count)
        return STATUS_OK;
    XmlNode *element = open_element(records), *last = &records->storage[records->count - 1];
    element->size = (uint32_t)(last + 1 - element);
    if (records->is_in_text) {
        element->text = last->text;
        element->text_size = last->text_size;
    }
    records->is_in_text = false;
    if (--records->open_count == 0) {
        records->is_complete = true;
        records->end = records->parser_offset + xml_parser_end_offset(&records->parser);
        xml_parser_pause(&records->parser);
    }
    return STATUS_OK;
}

static StatusCode on_text(void *context, Slice piece, Error *err) {
    XmlRecords *records = context;
    if (!records->open_count) {
        records->start = event_offset(records);
        return STATUS_OK;
    }
    if (!records->is_in_text)
        TRY(add_node(records, XML_BLANKS, NULL, err));
    records->is_in_text = true;
    if (cell_trim(piece).size)
        records->storage[records->count - 1].kind = XML_TEXT;
    TRY(check_size(records, err));
    return add_text(records, piece, err);
}

/* ---- The text. ---- */

Status xml_input_open(Budget *budget, const char *path, const char *encoding, TextInput **out,
                      uint64_t *start, Error *err) {
    char top[DECLARATION_BYTES + 1] = {0};
    TRY(text_input_open(budget, path, encoding, out, err));
    TRY(text_input_read(*out, 0, DECLARATION_BYTES, top, &(size_t){0}, err));
    *start = strspn(top, " \t\r\n");
    top[strcspn(top, ">")] = '\0';
    char *name = strstr(top, "encoding");
    if (encoding || !name || strncmp(top + *start, "<?xml ", 6) != 0)
        return STATUS_OK;
    name += strlen("encoding");
    name += strspn(name, " =\"'");
    name[strcspn(name, "\"'/")] = '\0';
    /* What could be read this far is not UTF-16, though .NET often says so. */
    if (strncasecmp(name, "UTF", 3) == 0)
        return STATUS_OK;
    text_input_close(out);
    return text_input_open(budget, path, name, out, err);
}

static void restart(XmlRecords *records, uint64_t offset) {
    xml_parser_release(&records->parser);
    records->parser_offset = records->fed_offset = offset;
    records->open_count = 0;
}

static Status start_records(XmlRecords *records, Budget *budget, const XmlOptions *options,
                            Error *err) {
    static const XmlHandlers HANDLERS = {on_open, on_close, on_text};
    *records = (XmlRecords){.options = options,
                            .parser = {&HANDLERS, records, "UTF-8", budget},
                            .window.budget = budget,
                            .strings.budget = budget};
    return bytes_append(&records->strings, options->value_tag, strlen(options->value_tag) + 1, err);
}

Status xml_records_open(XmlRecords *records, Budget *budget, const XmlOptions *options,
                        const char *path, const char *encoding, Error *err) {
    TRY(start_records(records, budget, options, err));
    TRY(xml_input_open(budget, path, encoding, &records->input, &records->start, err));
    restart(records, records->start);
    records->window_offset = records->start;
    return STATUS_OK;
}

Status xml_records_read_text(XmlRecords *records, Budget *budget, const XmlOptions *options,
                             Slice text, Error *err) {
    XmlParser *parser = &records->parser;
    text = cell_trim(text);
    TRY(start_records(records, budget, options, err));
    TRY(bytes_append_slice(&records->window, text, err));
    StatusCode status = xml_parser_feed(parser, text, err);
    while (status == STATUS_OK && !parser->has_ended)
        status = parser->is_paused ? xml_parser_resume(parser, err)
                                   : xml_parser_feed(parser, SLICE(""), err);
    records->is_broken = status != STATUS_OK;
    records->nodes = records->is_broken ? NULL : records->storage;
    records->start = 0;
    records->end = text.size;
    return records->is_broken && err->error_class != ERR_MALFORMED_FILE ? status : STATUS_OK;
}

void xml_records_release(XmlRecords *records) {
    xml_parser_release(&records->parser);
    text_input_close(&records->input);
    bytes_release(&records->window);
    bytes_release(&records->strings);
    memory_free(&records->storage);
}

static Slice window_from(const XmlRecords *records, uint64_t offset) {
    return slice_from(bytes_slice(&records->window), offset - records->window_offset);
}

/* Forgets what lies before the record. `*got` is 0 at the end of the text. */
static Status extend_window(XmlRecords *records, size_t *got, Error *err) {
    Bytes *window = &records->window;
    Slice kept = window_from(records, records->start);
    if (kept.size > LIMIT_XML_RECORD_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "%s has a record of more than %d MB",
                         text_input_path(records->input), LIMIT_XML_RECORD_BYTES >> 20);
    if (kept.size && kept.size < window->size)
        memmove(window->data, kept.data, kept.size);
    window->size = kept.size;
    records->window_offset = records->start;
    TRY(bytes_reserve(window, READ_BYTES, err));
    TRY(text_input_read(records->input, records->start + kept.size, READ_BYTES,
                        window->data + kept.size, got, err));
    window->size += *got;
    return STATUS_OK;
}

/* The first start tag of a row at or after `offset`, or else the end of the text. */
static Status find_row(XmlRecords *records, uint64_t offset, uint64_t *out, Error *err) {
    Slice tag = slice_of(records->options->row_tag);
    for (size_t got = 1; got;) {
        Slice text = window_from(records, offset);
        for (; text.size > tag.size + 1; text = slice_from(text, 1), offset++)
            if (text.data[0] == '<' && slice_starts_with(slice_from(text, 1), tag) &&
                strchr(" \t\r\n/>", text.data[tag.size + 1])) {
                *out = offset;
                return STATUS_OK;
            }
        TRY(extend_window(records, &got, err));
    }
    *out = records->window_offset + records->window.size;
    records->has_ended = true;
    return STATUS_OK;
}

/* The record runs up to the next row tag, but not past its own end tag. */
static Status skip_broken(XmlRecords *records, Error *err) {
    bool is_in_row = records->open_count > 0;
    uint64_t next, size = records->window_offset + records->window.size;
    TRY(find_row(records, MIN(records->start + 1, size), &next, err));
    Slice text = {window_from(records, records->start).data, next - records->start};
    const char *tag = records->options->row_tag;
    records->end = next;
    for (size_t i = text.size; is_in_row && i-- > 2;)
        if (text.data[i - 1] == '/' && text.data[i - 2] == '<' &&
            slice_starts_with(slice_from(text, i), slice_of(tag)) && i + strlen(tag) < text.size &&
            text.data[i + strlen(tag)] == '>') {
            records->end = records->start + i + strlen(tag) + 1;
            break;
        }
    /* Rows are now parsed one by one, so the tags that close around them are no fault. */
    records->is_broken = is_in_row || !records->is_recovering;
    records->is_recovering = true;
    restart(records, next);
    return STATUS_OK;
}

static Status recover(XmlRecords *records, Error *err) {
    records->fault = MIN(MAX(event_offset(records), records->start), records->fed_offset);
    if (err->error_class != ERR_MALFORMED_FILE)
        return text_input_locate(records->input, records->fault, err);
    /* Rows need no root around them, and documents may follow one another. */
    if (records->parser.has_second_root && !records->is_recovering) {
        restart(records, records->start = records->fault);
        return STATUS_OK;
    }
    if (!records->open_count && records->fault > records->start)
        records->start = records->fault - records->is_recovering;
    return skip_broken(records, err);
}

static Status parse_more(XmlRecords *records, Error *err) {
    XmlParser *parser = &records->parser;
    if (parser->is_paused)
        return xml_parser_resume(parser, err) == STATUS_OK ? STATUS_OK : recover(records, err);
    if (window_from(records, records->fed_offset).size == 0)
        TRY(extend_window(records, &(size_t){0}, err));
    Slice piece = window_from(records, records->fed_offset);
    /* expat copies what it is fed, and a new parser may need only one row. */
    size_t fed = records->fed_offset - records->parser_offset;
    piece.size = MIN(piece.size, MIN(MAX(fed, FIRST_FEED_BYTES), READ_BYTES));
    records->fed_offset += piece.size;
    records->has_ended = fed + piece.size == 0;
    if (records->has_ended || xml_parser_feed(parser, piece, err) == STATUS_OK)
        return STATUS_OK;
    return recover(records, err);
}

Status xml_records_next(XmlRecords *records, Error *err) {
    records->is_complete = records->is_broken = false;
    while (!records->is_complete && !records->is_broken && !records->has_ended &&
           !records->parser.has_ended)
        TRY(parse_more(records, err));
    records->nodes = records->is_complete ? records->storage : NULL;
    return STATUS_OK;
}

Slice xml_record_text(const XmlRecords *records) {
    return (Slice){window_from(records, records->start).data, records->end - records->start};
}

Status xml_print_content(const XmlRecords *records, XmlNode *node, Bytes *out, Error *err) {
    size_t prefix = strlen(records->options->attribute_prefix);
    FOR_EACH_XML(child, node) {
        if (child->kind >= XML_TEXT)
            TRY(bytes_append_slice(out, xml_text(records, child), err));
        if (child->kind != XML_ELEMENT)
            continue;
        TRY(bytes_printf(out, err, "<%s", xml_name(records, child)));
        FOR_EACH_XML(attribute, child)
        if (attribute->kind == XML_ATTRIBUTE)
            TRY(bytes_printf(out, err, " %s=\"%.*s\"", xml_name(records, attribute) + prefix,
                             (int)attribute->text_size, xml_text(records, attribute).data));
        TRY(bytes_append_byte(out, '>', err));
        TRY(xml_print_content(records, child, out, err));
        TRY(bytes_printf(out, err, "</%s>", xml_name(records, child)));
    }
    return STATUS_OK;
}
