/* Follows an XPath through a document, and converts between its four types. */
#include <math.h>
#include <stdlib.h>

#include "column/text.h"
#include "expr/xpath/xpath.h"
#include "formats/xml/xml_parser.h"

/* ---- Values ---- */

bool xpath_boolean(const XpathValue *value) {
    if (value->type == XPATH_NODES || value->type == XPATH_STRING)
        return value->nodes.count || value->text.size;
    return value->number != 0 && !isnan(value->number);
}

static Slice text_of(const XpathContext *context, const XpathValue *value) {
    if (value->type == XPATH_STRING)
        return value->text;
    return value->nodes.count ? context->nodes[value->nodes.items[0]].text : SLICE("");
}

double xpath_number(const XpathContext *context, const XpathValue *value) {
    if (value->type == XPATH_NUMBER || value->type == XPATH_BOOLEAN)
        return value->number;
    Slice text = text_of(context, value);
    Value number;
    for (size_t i = 0; i < text.size; i++)
        if (!strchr("0123456789.- \t\r\n", text.data[i]))
            return NAN;
    return text_parse(type_simple(TYPE_DOUBLE), text, NULL, &number) ? number.real : NAN;
}

/* With no exponent, and with the fewest decimals that give the number back. */
static Status print_number(const XpathContext *context, double number, Slice *out) {
    if (!isfinite(number)) {
        *out = slice_of(isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
        return STATUS_OK;
    }
    SCOPED(bytes_release) Bytes text = {.budget = context->arena->budget};
    Value back = value_real(NAN);
    for (int decimals = 0; back.real != number; decimals++) {
        text.size = 0;
        TRY(bytes_printf(&text, context->err, "%.*f", decimals, number + 0.0));
        for (size_t i = 0; i < text.size; i++)
            text.data[i] = text.data[i] == ',' ? '.' : text.data[i]; /* of the host's locale */
        if (!text_parse(type_simple(TYPE_DOUBLE), bytes_slice(&text), NULL, &back))
            break;
    }
    return arena_copy(context->arena, bytes_slice(&text), out, context->err);
}

Status xpath_string(const XpathContext *context, const XpathValue *value, Slice *out) {
    if (value->type == XPATH_NUMBER)
        return print_number(context, value->number, out);
    *out = value->type == XPATH_BOOLEAN ? slice_of(value->number != 0 ? "true" : "false")
                                        : text_of(context, value);
    return STATUS_OK;
}

Status xpath_need_nodes(const XpathContext *context, const XpathValue *value) {
    if (value->type == XPATH_NODES)
        return STATUS_OK;
    return error_set(context->err, ERR_INVALID_PARAMETER_VALUE,
                     "an XPath gives a single value where nodes are needed");
}

static int compare_nodes(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

void xpath_sort_nodes(XpathNodes *nodes) {
    if (nodes->count < 2)
        return;
    qsort(nodes->items, nodes->count, sizeof *nodes->items, compare_nodes);
    size_t kept = 1;
    FOR_EACH (node, *nodes)
        if (*node != nodes->items[kept - 1])
            nodes->items[kept++] = *node;
    nodes->count = kept;
}

/* ---- Steps ---- */

static Status offer(const XpathContext *context, const Xpath *step, uint32_t index,
                    XpathNodes *out) {
    const XmlNode *node = &context->nodes[index];
    if (!(step->node_kinds >> node->kind & 1) ||
        (step->name.data && !slice_equals(step->name, slice_of(xml_local_name(node->name)))))
        return STATUS_OK;
    return LIST_PUSH(context->arena, *out, index, context->err);
}

/* The nodes from `first` up to `end`, with or without what is inside them. */
static Status offer_run(const XpathContext *context, const Xpath *step, uint32_t first,
                        uint32_t end, XpathNodes *out) {
    bool descends = step->axis == AXIS_DESCENDANT || step->axis == AXIS_DESCENDANT_OR_SELF;
    for (uint32_t i = first; i < end; i = descends ? i + 1 : context->nodes[i].end)
        if ((context->nodes[i].kind == XML_NODE_ATTRIBUTE) == (step->axis == AXIS_ATTRIBUTE))
            TRY(offer(context, step, i, out));
    return STATUS_OK;
}

/* The nearest first. */
static Status walk_axis(const XpathContext *context, const Xpath *step, uint32_t from,
                        XpathNodes *out) {
    const XmlNode *nodes = context->nodes, *node = &nodes[from];
    XpathAxis axis = step->axis;
    if (axis == AXIS_SELF || axis == AXIS_DESCENDANT_OR_SELF || axis == AXIS_ANCESTOR_OR_SELF)
        TRY(offer(context, step, from, out));
    if (axis >= AXIS_CHILD && axis <= AXIS_DESCENDANT_OR_SELF)
        return offer_run(context, step, from + 1, node->end, out);
    for (uint32_t i = from; axis >= AXIS_PARENT && i && (axis > AXIS_PARENT || i == from);)
        TRY(offer(context, step, i = nodes[i].parent, out));
    if (axis == AXIS_FOLLOWING_SIBLING && node->kind != XML_NODE_ATTRIBUTE)
        return offer_run(context, step, node->end, nodes[node->parent].end, out);
    if (axis != AXIS_PRECEDING_SIBLING)
        return STATUS_OK;
    TRY(offer_run(context, step, node->parent + 1, from, out));
    for (size_t i = 0; i < out->count / 2; i++) {
        uint32_t first = out->items[i];
        out->items[i] = out->items[out->count - 1 - i];
        out->items[out->count - 1 - i] = first;
    }
    return STATUS_OK;
}

static Status apply_predicates(const XpathContext *outer, const Xpath *step, XpathNodes *nodes) {
    for (size_t i = 1; i < step->operands.count; i++) {
        XpathContext context = {.nodes = outer->nodes, .err = outer->err, .size = nodes->count};
        for (nodes->count = 0; context.position < context.size;) {
            SCOPED(arena_release) Arena scratch = {.budget = outer->arena->budget};
            XpathValue test;
            context.arena = &scratch;
            context.node = nodes->items[context.position++];
            TRY(xpath_evaluate(&context, step->operands.items[i], &test));
            if (test.type == XPATH_NUMBER ? test.number == (double)context.position
                                          : xpath_boolean(&test))
                nodes->items[nodes->count++] = context.node;
        }
    }
    return STATUS_OK;
}

static Status take_step(const XpathContext *context, const Xpath *step, XpathValue *out) {
    TRY(xpath_evaluate(context, step->operands.items[0], out));
    TRY(xpath_need_nodes(context, out));
    if (step->kind == XPATH_FILTER)
        return apply_predicates(context, step, &out->nodes);
    XpathNodes reached = {0}, near = {0};
    FOR_EACH (from, out->nodes) {
        near.count = 0;
        TRY(walk_axis(context, step, *from, &near));
        TRY(apply_predicates(context, step, &near));
        FOR_EACH (node, near)
            TRY(LIST_PUSH(context->arena, reached, *node, context->err));
        /* Repeats must not pile up. */
        if (reached.count > 2 * (size_t)context->nodes[0].end)
            xpath_sort_nodes(&reached);
    }
    xpath_sort_nodes(&reached);
    out->nodes = reached;
    return STATUS_OK;
}

static Status single_node(const XpathContext *context, uint32_t node, XpathValue *out) {
    *out = (XpathValue){.type = XPATH_NODES};
    return LIST_PUSH(context->arena, out->nodes, node, context->err);
}

static Status run_call(const XpathContext *context, const Xpath *path, XpathValue *out) {
    XpathCall call = {context, path->function->name, .count = path->operands.count, .out = out};
    TRY(ARENA_ARRAY(context->arena, call.in, call.count + 1, context->err));
    TRY(single_node(context, context->node, call.in));
    for (size_t i = 0; i < call.count; i++)
        TRY(xpath_evaluate(context, path->operands.items[i], &call.in[i]));
    return path->function->run(&call);
}

Status xpath_evaluate(const XpathContext *context, const Xpath *path, XpathValue *out) {
    switch (path->kind) {
    case XPATH_CONSTANT:
        *out = path->constant;
        return STATUS_OK;
    case XPATH_CONTEXT:
    case XPATH_ROOT:
        return single_node(context, path->kind == XPATH_ROOT ? 0 : context->node, out);
    case XPATH_CALL:
        return run_call(context, path, out);
    default:
        return take_step(context, path, out);
    }
}
