/* XPath's operators and functions. Those that share code tell themselves apart by name. */
#include <math.h>

#include "expr/utf8.h"
#include "expr/xpath/xpath.h"
#include "formats/xml/xml_parser.h"

static bool is(const XpathCall *call, const char *name) {
    return strcmp(call->name, name) == 0;
}

static Status give_boolean(const XpathCall *call, bool truth) {
    *call->out = (XpathValue){XPATH_BOOLEAN, .number = truth};
    return STATUS_OK;
}

static Status give_number(const XpathCall *call, double number) {
    *call->out = (XpathValue){XPATH_NUMBER, .number = number};
    return STATUS_OK;
}

static Status give_string(const XpathCall *call, Slice text) {
    *call->out = (XpathValue){.type = XPATH_STRING};
    return arena_copy(call->context->arena, text, &call->out->text, call->context->err);
}

static double number_at(const XpathCall *call, size_t index) {
    return xpath_number(call->context, &call->in[index]);
}

static Status string_at(const XpathCall *call, size_t index, Slice *out) {
    return xpath_string(call->context, &call->in[index], out);
}

/* ---- Truth ---- */

static Status logic(const XpathCall *call) {
    bool first = xpath_boolean(call->in);
    if (call->count == 2)
        return give_boolean(call, first == is(call, "and") ? xpath_boolean(&call->in[1]) : first);
    return give_boolean(call, call->count ? first != is(call, "not") : is(call, "true"));
}

static bool holds(const XpathCall *call, const XpathValue *a, const XpathValue *b) {
    double x = xpath_number(call->context, a), y = xpath_number(call->context, b);
    if (call->name[0] == '<' || call->name[0] == '>')
        return (call->name[0] == '<' ? x < y : x > y) || (call->name[1] && x == y);
    bool is_equal =
        a->type == XPATH_BOOLEAN || b->type == XPATH_BOOLEAN ? xpath_boolean(a) == xpath_boolean(b)
        : a->type == XPATH_NUMBER || b->type == XPATH_NUMBER ? x == y
                                                             : slice_equals(a->text, b->text);
    return is_equal == is(call, "=");
}

/* Nodes compare as true if any of them does. */
static bool holds_for_any(const XpathCall *call, XpathValue a, XpathValue b) {
    XpathValue *set = a.type == XPATH_NODES ? &a : &b, *other = set == &a ? &b : &a;
    if (set->type != XPATH_NODES)
        return holds(call, &a, &b);
    XpathNodes nodes = set->nodes;
    if (other->type == XPATH_BOOLEAN) {
        *set = (XpathValue){XPATH_BOOLEAN, .number = nodes.count > 0};
        return holds(call, &a, &b);
    }
    FOR_EACH (node, nodes) {
        *set = (XpathValue){XPATH_STRING, .text = call->context->nodes[*node].text};
        if (holds_for_any(call, a, b))
            return true;
    }
    return false;
}

static Status compare(const XpathCall *call) {
    return give_boolean(call, holds_for_any(call, call->in[0], call->in[1]));
}

/* ---- Numbers ---- */

static Status calculate(const XpathCall *call) {
    double x = number_at(call, 0), y = number_at(call, call->count - 1);
    if (is(call, "-"))
        return give_number(call, call->count == 1 ? -x : x - y);
    if (is(call, "+") || is(call, "*"))
        return give_number(call, is(call, "+") ? x + y : x * y);
    return give_number(call, is(call, "div") ? x / y : fmod(x, y));
}

static Status as_number(const XpathCall *call) {
    double x = number_at(call, 0);
    if (is(call, "number") || is(call, "ceiling"))
        return give_number(call, is(call, "number") ? x : ceil(x));
    return give_number(call, floor(is(call, "round") ? x + 0.5 : x));
}

static Status place(const XpathCall *call) {
    const XpathContext *context = call->context;
    return give_number(call, (double)(is(call, "last") ? context->size : context->position));
}

/* ---- Nodes ---- */

static Status unite(const XpathCall *call) {
    TRY(xpath_need_nodes(call->context, &call->in[0]));
    TRY(xpath_need_nodes(call->context, &call->in[1]));
    *call->out = call->in[0];
    FOR_EACH (node, call->in[1].nodes)
        TRY(LIST_PUSH(call->context->arena, call->out->nodes, *node, call->context->err));
    xpath_sort_nodes(&call->out->nodes);
    return STATUS_OK;
}

static Status total(const XpathCall *call) {
    TRY(xpath_need_nodes(call->context, call->in));
    if (is(call, "count"))
        return give_number(call, (double)call->in->nodes.count);
    double sum = 0;
    FOR_EACH (node, call->in->nodes)
        sum += xpath_number(call->context, &(XpathValue){XPATH_NODES, .nodes = {node, 1, 0}});
    return give_number(call, sum);
}

static Status node_name(const XpathCall *call) {
    TRY(xpath_need_nodes(call->context, call->in));
    XpathNodes nodes = call->in->nodes;
    const char *name = nodes.count ? call->context->nodes[nodes.items[0]].name : "";
    return give_string(call, slice_of(is(call, "name") ? name : xml_local_name(name)));
}

/* ---- Strings ---- */

static Status join(const XpathCall *call) {
    SCOPED(bytes_release) Bytes joined = {.budget = call->context->arena->budget};
    for (size_t i = 0; i < MAX(call->count, 1); i++) {
        Slice text;
        TRY(string_at(call, i, &text));
        TRY(bytes_append_slice(&joined, text, call->context->err));
    }
    return give_string(call, bytes_slice(&joined));
}

static Status search(const XpathCall *call) {
    Slice text, part;
    TRY(string_at(call, 0, &text));
    TRY(string_at(call, 1, &part));
    const char *found = memmem(text.data, text.size, part.data, part.size);
    if (is(call, "contains") || is(call, "starts-with"))
        return give_boolean(call, is(call, "contains") ? found != NULL : found == text.data);
    if (!found)
        return give_string(call, SLICE(""));
    Slice before = {text.data, (size_t)(found - text.data)};
    return give_string(
        call, is(call, "substring-before") ? before : slice_from(text, before.size + part.size));
}

static Status string_length(const XpathCall *call) {
    Slice text;
    TRY(string_at(call, 0, &text));
    return give_number(call, (double)utf8_length(text));
}

static Status substring(const XpathCall *call) {
    Slice text;
    TRY(string_at(call, 0, &text));
    double first = floor(number_at(call, 1) + 0.5) - 1, size = (double)text.size;
    double end = call->count > 2 ? first + floor(number_at(call, 2) + 0.5) : size;
    if (!(first < end) || end < 0 || first > size)
        return give_string(call, SLICE(""));
    text.size = utf8_skip(text, 0, (uint64_t)MIN(end, size));
    return give_string(call, slice_from(text, utf8_skip(text, 0, (uint64_t)MAX(first, 0.0))));
}

static Status normalize_space(const XpathCall *call) {
    SCOPED(bytes_release) Bytes words = {.budget = call->context->arena->budget};
    Slice text;
    TRY(string_at(call, 0, &text));
    for (size_t i = 0; i < text.size; i++) {
        if ((uint8_t)text.data[i] <= ' ')
            continue;
        if (words.size && (uint8_t)text.data[i - 1] <= ' ')
            TRY(bytes_append_byte(&words, ' ', call->context->err));
        TRY(bytes_append_byte(&words, (uint8_t)text.data[i], call->context->err));
    }
    return give_string(call, bytes_slice(&words));
}

static Status translate(const XpathCall *call) {
    SCOPED(bytes_release) Bytes result = {.budget = call->context->arena->budget};
    Slice text, from, to;
    TRY(string_at(call, 0, &text));
    TRY(string_at(call, 1, &from));
    TRY(string_at(call, 2, &to));
    for (size_t offset = 0; offset < text.size; offset = utf8_skip(text, offset, 1)) {
        Slice character = utf8_character(text, offset);
        const char *found = memmem(from.data, from.size, character.data, character.size);
        if (found) {
            size_t index = utf8_length((Slice){from.data, (size_t)(found - from.data)});
            character = utf8_character(to, utf8_skip(to, 0, index));
        }
        TRY(bytes_append_slice(&result, character, call->context->err));
    }
    return give_string(call, bytes_slice(&result));
}

static const XpathFunction FUNCTIONS[] = {
    {"!=", 2, 2, compare},
    {"*", 2, 2, calculate},
    {"+", 2, 2, calculate},
    {"-", 1, 2, calculate},
    {"<", 2, 2, compare},
    {"<=", 2, 2, compare},
    {"=", 2, 2, compare},
    {">", 2, 2, compare},
    {">=", 2, 2, compare},
    {"and", 2, 2, logic},
    {"boolean", 1, 1, logic},
    {"ceiling", 1, 1, as_number},
    {"concat", 2, SIZE_MAX, join},
    {"contains", 2, 2, search},
    {"count", 1, 1, total},
    {"div", 2, 2, calculate},
    {"false", 0, 0, logic},
    {"floor", 1, 1, as_number},
    {"last", 0, 0, place},
    {"local-name", 0, 1, node_name},
    {"mod", 2, 2, calculate},
    {"name", 0, 1, node_name},
    {"normalize-space", 0, 1, normalize_space},
    {"not", 1, 1, logic},
    {"number", 0, 1, as_number},
    {"or", 2, 2, logic},
    {"position", 0, 0, place},
    {"round", 1, 1, as_number},
    {"starts-with", 2, 2, search},
    {"string", 0, 1, join},
    {"string-length", 0, 1, string_length},
    {"substring", 2, 3, substring},
    {"substring-after", 2, 2, search},
    {"substring-before", 2, 2, search},
    {"sum", 1, 1, total},
    {"translate", 3, 3, translate},
    {"true", 0, 0, logic},
    {"|", 2, 2, unite},
};

const XpathFunction *xpath_find_function(Slice name) {
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (slice_equals(name, slice_of(FUNCTIONS[i].name)))
            return &FUNCTIONS[i];
    return NULL;
}
