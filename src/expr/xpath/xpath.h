/* XPath 1.0 over one small document. Prefixes of names are ignored, as in Spark; variables, id(),
 * lang() and the following, preceding and namespace axes are refused. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* ---- document.c ---- */

typedef enum XmlNodeKind {
    XML_NODE_ROOT,
    XML_NODE_ELEMENT,
    XML_NODE_ATTRIBUTE,
    XML_NODE_TEXT,
    XML_NODE_COMMENT,
} XmlNodeKind;

/* Nodes stand in document order, with an element's attributes before its children. */
typedef struct XmlNode {
    XmlNodeKind kind;
    uint32_t parent, end; /* `end` is the first node after all that are inside this one */
    const char *name;
    Slice text; /* of an element, all the text inside it */
} XmlNode;
typedef LIST(XmlNode) XmlNodes;

Status xpath_read_document(Arena *arena, Slice text, XmlNodes *out, Error *err);

/* ---- parse.c ---- */

typedef enum XpathAxis {
    AXIS_SELF,
    AXIS_CHILD,
    AXIS_ATTRIBUTE,
    AXIS_DESCENDANT,
    AXIS_DESCENDANT_OR_SELF,
    AXIS_FOLLOWING_SIBLING,
    AXIS_PRECEDING_SIBLING,
    AXIS_PARENT,
    AXIS_ANCESTOR,
    AXIS_ANCESTOR_OR_SELF,
} XpathAxis;

typedef enum XpathKind {
    XPATH_CONSTANT,
    XPATH_CONTEXT,
    XPATH_ROOT,
    XPATH_STEP,   /* from the nodes of the first operand; the others are predicates */
    XPATH_FILTER, /* the same without moving */
    XPATH_CALL,   /* of a function, or of an operator under its symbol */
} XpathKind;

typedef LIST(uint32_t) XpathNodes;

typedef struct XpathValue {
    enum { XPATH_NODES, XPATH_BOOLEAN, XPATH_NUMBER, XPATH_STRING } type;
    XpathNodes nodes; /* in document order */
    double number;    /* a boolean is 0 or 1 */
    Slice text;
} XpathValue;

typedef struct Xpath {
    XpathKind kind;
    LIST(struct Xpath *) operands;
    XpathValue constant;
    const struct XpathFunction *function;
    XpathAxis axis;
    unsigned node_kinds; /* a bit for each XmlNodeKind that passes the step */
    Slice name;          /* no data for any name */
} Xpath;

/* `text` ends in a NUL, and must outlive the result. */
Status xpath_parse(Arena *arena, const char *text, Xpath **out, Error *err);

/* ---- evaluate.c ---- */

typedef struct XpathContext {
    Arena *arena;
    const XmlNode *nodes;
    Error *err;
    uint32_t node;
    size_t position, size;
} XpathContext;

Status xpath_evaluate(const XpathContext *context, const Xpath *path, XpathValue *out);
Status xpath_need_nodes(const XpathContext *context, const XpathValue *value);
/* Puts them in document order, without repeats. */
void xpath_sort_nodes(XpathNodes *nodes);
bool xpath_boolean(const XpathValue *value);
double xpath_number(const XpathContext *context, const XpathValue *value);
Status xpath_string(const XpathContext *context, const XpathValue *value, Slice *out);

/* ---- library.c ---- */

typedef struct XpathCall {
    const XpathContext *context;
    const char *name;
    XpathValue *in; /* with none, it holds the context's node */
    size_t count;
    XpathValue *out;
} XpathCall;

typedef struct XpathFunction {
    const char *name;
    size_t least, most;
    StatusCode (*run)(const XpathCall *call);
} XpathFunction;

/* NULL if there is none. */
const XpathFunction *xpath_find_function(Slice name);
