/* Strings as JSON spells them. */
#include <utf8proc.h>

#include "column/text.h"

static Status print_escape(uint8_t byte, Bytes *out, Error *err) {
    static const char SHORT_ESCAPES[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                         ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    if (byte >= 0x80)
        return bytes_append_text(out, "\xef\xbf\xbd", err);
    if (SHORT_ESCAPES[byte])
        return bytes_append(out, (char[]){'\\', SHORT_ESCAPES[byte]}, 2, err);
    return bytes_printf(out, err, "\\u%04X", byte);
}

/* How many bytes at the start can be copied as they are. */
static size_t plain_prefix(Slice text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t size = 0;
    while (size < text.size) {
        uint8_t byte = bytes[size];
        utf8proc_int32_t code_point;
        utf8proc_ssize_t step =
            byte < 0x80
                ? byte >= ' ' && byte != '"' && byte != '\\'
                : utf8proc_iterate(bytes + size, (utf8proc_ssize_t)(text.size - size), &code_point);
        if (step <= 0)
            break;
        size += step;
    }
    return size;
}

Status json_print_string(Slice text, Bytes *out, Error *err) {
    TRY(bytes_append_byte(out, '"', err));
    for (;;) {
        size_t plain = plain_prefix(text);
        TRY(bytes_append(out, text.data, plain, err));
        if (plain == text.size)
            return bytes_append_byte(out, '"', err);
        TRY(print_escape(text.data[plain], out, err));
        text = slice_from(text, plain + 1);
    }
}
