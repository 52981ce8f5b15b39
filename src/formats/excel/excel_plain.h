/* Rows as spreadsheet programs spell nearly all of them, which are read several times as fast
 * without expat: ASCII with no references, no space between tags, and attributes in the schema's
 * order. Each function is false, with `rest` anywhere, for any other spelling. */
#pragma once

#include "base/slice.h"

/* An attribute that is absent has no data. */
typedef struct PlainCell {
    Slice address, style, type, value;
} PlainCell;

/* What stands for itself, up to the next tag or else to `stop`. */
static inline Slice plain_take_text(Slice *rest, char stop) {
    size_t size = 0;
    for (; size < rest->size; size++) {
        signed char byte = (signed char)rest->data[size];
        if (byte < ' ' || byte == '<' || byte == '>' || byte == '&' || byte == stop)
            break;
    }
    Slice text = {rest->data, size};
    *rest = slice_from(*rest, size);
    return text;
}

static inline bool plain_take_attribute(Slice *rest, Slice start, Slice *value) {
    if (!slice_take(rest, start))
        return true;
    *value = plain_take_text(rest, '"');
    return slice_take(rest, SLICE("\""));
}

/* Those that say nothing of values, such as a row's height, and the end of their tag. */
static inline bool plain_take_other_attributes(Slice *rest) {
    while (slice_take(rest, SLICE(" "))) {
        Slice value = {0};
        plain_take_text(rest, '=');
        if (!plain_take_attribute(rest, SLICE("=\""), &value) || !value.data)
            return false;
    }
    return slice_take(rest, SLICE(">"));
}

static inline bool plain_take_row_start(Slice *rest, Slice *number) {
    *number = (Slice){0};
    return slice_take(rest, SLICE("<row")) && plain_take_attribute(rest, SLICE(" r=\""), number) &&
           number->data && plain_take_other_attributes(rest);
}

static inline bool plain_take_element(Slice *rest, Slice start, Slice *text, Slice end) {
    if (!slice_take(rest, start))
        return false;
    *text = plain_take_text(rest, '<');
    return text->size && slice_take(rest, end);
}

static inline bool plain_take_cell(Slice *rest, PlainCell *out) {
    Slice formula;
    *out = (PlainCell){0};
    if (!slice_take(rest, SLICE("<c")) ||
        !plain_take_attribute(rest, SLICE(" r=\""), &out->address) ||
        !plain_take_attribute(rest, SLICE(" s=\""), &out->style) ||
        !plain_take_attribute(rest, SLICE(" t=\""), &out->type))
        return false;
    if (!slice_take(rest, SLICE(">")))
        return slice_take(rest, SLICE("/>")) || slice_take(rest, SLICE(" />"));
    if (slice_starts_with(*rest, SLICE("<i")))
        return plain_take_element(rest, SLICE("<is><t>"), &out->value, SLICE("</t></is></c>"));
    if (slice_starts_with(*rest, SLICE("<f")) &&
        !plain_take_element(rest, SLICE("<f>"), &formula, SLICE("</f>")))
        return false;
    return plain_take_element(rest, SLICE("<v>"), &out->value, SLICE("</v></c>"));
}
