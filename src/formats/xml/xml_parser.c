/* A handler's failure stops expat, and is reported in place of expat's own. */
#include "formats/xml/xml_parser.h"

#include <expat.h>

enum { LONG_TAG_BYTES = 1 << 20, HELD_BYTES = 4 << 20 };

static void finish_event(XmlParser *parser, StatusCode status) {
    parser->quiet_bytes = 0;
    if (status == STATUS_OK)
        return;
    parser->has_failed = true;
    XML_StopParser(parser->expat, XML_FALSE);
}

static void on_open(void *self, const char *name, const char **attributes) {
    XmlParser *parser = self;
    if (parser->has_failed)
        return;
    finish_event(parser,
                 parser->depth < LIMIT_XML_DEPTH
                     ? parser->handlers->open(parser->context, name, attributes, parser->err)
                     : error_set(parser->err, ERR_LIMIT_EXCEEDED,
                                 "elements are nested more than %d deep", LIMIT_XML_DEPTH));
    parser->depth++;
}

static void on_close(void *self, const char *name) {
    XmlParser *parser = self;
    parser->depth--;
    if (!parser->has_failed && parser->handlers->close)
        finish_event(parser, parser->handlers->close(parser->context, name, parser->err));
}

static void on_text(void *self, const char *text, int size) {
    XmlParser *parser = self;
    parser->quiet_bytes = 0;
    if (!parser->has_failed && parser->handlers->text)
        finish_event(parser, parser->handlers->text(parser->context, (Slice){text, (size_t)size},
                                                    parser->err));
}

/* expat would leave such an entity out of the text without a word. */
static void on_skipped_entity(void *self, const char *name, int is_parameter) {
    XmlParser *parser = self;
    if (!is_parameter && !parser->has_failed)
        finish_event(parser, error_set(parser->err, ERR_MALFORMED_FILE,
                                       "the entity &%s; is not defined in the file itself", name));
}

static int on_external_entity(XML_Parser expat, const char *context, const char *base,
                              const char *system_id, const char *public_id) {
    (void)expat, (void)context, (void)base, (void)system_id, (void)public_id;
    return XML_STATUS_ERROR;
}

static Status create_expat(XmlParser *parser, Error *err) {
    parser->expat = XML_ParserCreate(parser->encoding);
    if (!parser->expat)
        return error_set(err, ERR_OUT_OF_MEMORY, "no memory is left for an XML parser");
    XML_SetUserData(parser->expat, parser);
    XML_SetElementHandler(parser->expat, on_open, on_close);
    XML_SetCharacterDataHandler(parser->expat, on_text);
    XML_SetSkippedEntityHandler(parser->expat, on_skipped_entity);
    XML_SetExternalEntityRefHandler(parser->expat, on_external_entity);
    return STATUS_OK;
}

static Status fail_parsing(XmlParser *parser, Error *err) {
    enum XML_Error code = XML_GetErrorCode(parser->expat);
    parser->has_second_root = code == XML_ERROR_JUNK_AFTER_DOC_ELEMENT;
    switch (code) {
    case XML_ERROR_NO_MEMORY:
        return error_set(err, ERR_OUT_OF_MEMORY, "no memory is left for parsing XML");
    case XML_ERROR_AMPLIFICATION_LIMIT_BREACH:
        return error_set(err, ERR_LIMIT_EXCEEDED, "entities expand the XML over 100 times");
    case XML_ERROR_EXTERNAL_ENTITY_HANDLING:
        return error_set(err, ERR_MALFORMED_FILE, "external entities are never read");
    case XML_ERROR_NO_ELEMENTS:
    case XML_ERROR_UNCLOSED_TOKEN:
        return error_set(err, ERR_MALFORMED_FILE, "the XML is cut short");
    case XML_ERROR_INVALID_TOKEN:
        return error_set(err, ERR_MALFORMED_FILE,
                         "the XML has a character that it may not have there, such as a bare & or "
                         "<, or one that is not UTF-8 (see the option encoding)");
    default:
        return error_set(err, ERR_MALFORMED_FILE, "the XML is malformed: %s",
                         XML_ErrorString(code));
    }
}

static Status finish_parsing(XmlParser *parser, enum XML_Status status, Error *err) {
    if (parser->has_failed)
        return STATUS_FAILED;
    if (status == XML_STATUS_ERROR)
        return fail_parsing(parser, err);
    XML_ParsingStatus state;
    XML_GetParsingStatus(parser->expat, &state);
    parser->is_paused = state.parsing == XML_SUSPENDED;
    parser->has_ended = state.parsing == XML_FINISHED;
    return STATUS_OK;
}

Status xml_parser_feed(XmlParser *parser, Slice piece, Error *err) {
    if (!parser->expat)
        TRY(create_expat(parser, err));
    /* expat holds an unfinished tag in memory that the budget does not see. */
    if (parser->quiet_bytes > LIMIT_XML_TAG_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a tag or comment is longer than %d MB",
                         LIMIT_XML_TAG_BYTES >> 20);
    bool is_last = piece.size == 0;
    /* It also reads that tag from its start for each piece, so a long one gets few pieces. */
    if (parser->quiet_bytes >= LONG_TAG_BYTES) {
        parser->held.budget = parser->budget;
        TRY(bytes_append_slice(&parser->held, piece, err));
        if (!is_last && parser->held.size < HELD_BYTES)
            return STATUS_OK;
        piece = bytes_slice(&parser->held);
        parser->held.size = 0;
    }
    parser->quiet_bytes += piece.size;
    parser->err = err;
    return finish_parsing(parser, XML_Parse(parser->expat, piece.data, (int)piece.size, is_last),
                          err);
}

void xml_parser_pause(XmlParser *parser) {
    XML_StopParser(parser->expat, XML_TRUE);
}

Status xml_parser_resume(XmlParser *parser, Error *err) {
    parser->err = err;
    return finish_parsing(parser, XML_ResumeParser(parser->expat), err);
}

uint64_t xml_parser_offset(const XmlParser *parser) {
    XML_Index index = XML_GetCurrentByteIndex(parser->expat);
    return index < 0 ? 0 : (uint64_t)index;
}

uint64_t xml_parser_end_offset(const XmlParser *parser) {
    return xml_parser_offset(parser) + (uint64_t)XML_GetCurrentByteCount(parser->expat);
}

void xml_parser_release(XmlParser *parser) {
    if (parser->expat)
        XML_ParserFree(parser->expat);
    bytes_release(&parser->held);
    *parser = (XmlParser){.handlers = parser->handlers,
                          .context = parser->context,
                          .encoding = parser->encoding,
                          .budget = parser->budget};
}

const char *xml_attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (strcmp(xml_local_name(attributes[0]), name) == 0)
            return attributes[1];
    return NULL;
}
