/* expat, made safe for untrusted text and given Silt's errors. Nothing outside the text is ever
 * opened, and entities, depth and the size of a tag are bounded. Namespaces are not resolved. */
#pragma once

#include "base/buffer.h"

enum {
    LIMIT_XML_DEPTH = 200,
    LIMIT_XML_TAG_BYTES = 64 << 20, /* also of a comment */
};

typedef struct XmlHandlers {
    /* `attributes` are names and values in turn, up to a NULL. */
    StatusCode (*open)(void *context, const char *name, const char **attributes, Error *err);
    StatusCode (*close)(void *context, const char *name, Error *err); /* may be NULL */
    StatusCode (*text)(void *context, Slice piece, Error *err);       /* may be NULL */
} XmlHandlers;

/* The caller sets the first four members, and zeroes the rest. It must not move once fed. */
typedef struct XmlParser {
    const XmlHandlers *handlers;
    void *context;
    const char *encoding; /* NULL to believe the text */
    Budget *budget;

    size_t depth; /* within a handler, of the elements around the one at hand */
    bool is_paused, has_ended;
    bool has_second_root; /* which is what the last failure was */

    struct XML_ParserStruct *expat;
    size_t quiet_bytes; /* that expat got since its last event */
    Bytes held;         /* pieces that it has yet to get */
    bool has_failed;
    Error *err;
} XmlParser;

/* Parses the next piece, and an empty one ends the text. A paused parser must be resumed first.
 * Text that is not XML is MALFORMED_FILE, with a message that names no place. */
Status xml_parser_feed(XmlParser *parser, Slice piece, Error *err);
/* From a handler: makes the feed or resume return after this event. */
void xml_parser_pause(XmlParser *parser);
Status xml_parser_resume(XmlParser *parser, Error *err);
/* Where the event at hand or the fault starts and ends, in the bytes that were fed. */
uint64_t xml_parser_offset(const XmlParser *parser);
uint64_t xml_parser_end_offset(const XmlParser *parser);
/* Keeps the first four members, so the parser can start on another text. */
void xml_parser_release(XmlParser *parser);

static inline const char *xml_local_name(const char *name) {
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}
/* By its local name; NULL if it is absent. */
const char *xml_attribute(const char **attributes, const char *name);
