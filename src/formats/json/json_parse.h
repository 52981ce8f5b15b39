/* One JSON document as a tree. Numbers stay text, so they keep every digit. */
#pragma once

#include "base/memory.h"
#include "base/slice.h"

typedef enum JsonKind {
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
} JsonKind;

/* The nodes of a tree lie in one array, each before its children. */
typedef struct Json {
    JsonKind kind;
    uint32_t span; /* this node and all below it */
    Slice key;     /* of an object's member */
    Slice text;    /* a string unescaped; a number or boolean as it is spelled */
} Json;

/* `parent` may be NULL or a scalar, which have no children. */
#define FOR_EACH_JSON(child, parent)                                                               \
    for (const Json *child##_parent = (parent), *child = child##_parent ? child##_parent + 1 : 0;  \
         child && child < child##_parent + child##_parent->span; child += child->span)

/* Starts as `{.budget = budget}`, and is cheap to use again. One thread at a time. */
typedef struct JsonParser {
    Budget *budget;
    struct JsonEngine *engine;
    Json *nodes;
    size_t capacity;
} JsonParser;

void json_parser_release(JsonParser *parser);

/* The document is an object, an array or a string, and MEMORY_PADDING must follow it, as it does
 * in any block, buffer or arena. The tree borrows `text` and lasts until the parser's next use.
 * Bad text is MALFORMED_JSON. */
Status json_parse(JsonParser *parser, Slice text, const Json **out, Error *err);
