/* string_view, made in its place: to make a short one elsewhere and copy it stalls the processor.
 */
#pragma once

#include "column/vector.h"

static inline void string_view_set(StringView *view, Slice text) {
    size_t size = text.size;
    char *to = view->inline_bytes;
    *view = (StringView){.words = {size, 0}};
    if (size > STRING_INLINE_BYTES) {
        memcpy(view->prefix, text.data, sizeof view->prefix);
        view->pointer = text.data;
    } else if (size >= 4) {
        size_t middle = size / 2 - 2;
        memcpy(to, text.data, 4);
        memcpy(to + middle, text.data + middle, 4);
        memcpy(to + size - 4, text.data + size - 4, 4);
    } else if (size) {
        to[0] = text.data[0];
        to[size / 2] = text.data[size / 2];
        to[size - 1] = text.data[size - 1];
    }
}
