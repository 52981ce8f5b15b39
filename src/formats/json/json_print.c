/* Rows as JSON text. */
#include "formats/json/json_print.h"

#include <math.h>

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

static Status print_scalar(const Type *type, Value value, const TimeZone *zone, Bytes *out,
                           Error *err) {
    if (type->kind == TYPE_STRING)
        return json_print_string(value.bytes, out, err);
    if (type_is_float(type) ? isfinite(value.real) : type->kind <= TYPE_DECIMAL)
        return text_print(type, value, zone, out, err);
    TRY(bytes_append_byte(out, '"', err));
    if (type->kind == TYPE_BINARY) {
        TRY(text_print_base64(value.bytes, out, err));
    } else if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMESTAMP_NTZ) {
        int64_t micros = (int64_t)value.integer;
        TRY(text_print_iso_timestamp(type, micros, zone, micros % 1000 ? 6 : 3, out, err));
    } else {
        TRY(text_print(type, value, zone, out, err));
    }
    return bytes_append_byte(out, '"', err);
}

static Status print_object(const Type *type, Vector *const *fields, uint32_t row,
                           const TimeZone *zone, Bytes *out, Error *err) {
    TRY(bytes_append_byte(out, '{', err));
    for (size_t i = 0; i < type->field_count; i++) {
        if (i)
            TRY(bytes_append_byte(out, ',', err));
        TRY(json_print_string(slice_of(type->fields[i].name), out, err));
        TRY(bytes_append_byte(out, ':', err));
        TRY(json_print_row(fields[i], row, zone, out, err));
    }
    return bytes_append_byte(out, '}', err);
}

static Status print_key(const Vector *keys, uint32_t row, const TimeZone *zone, Bytes *out,
                        Error *err) {
    if (keys->type->kind == TYPE_STRING || keys->type->kind == TYPE_BINARY)
        return json_print_row(keys, row, zone, out, err);
    SCOPED(bytes_release) Bytes text = {.budget = out->budget};
    TRY(text_print_row(keys, row, zone, &text, err));
    return json_print_string(bytes_slice(&text), out, err);
}

static Status print_list(const Vector *vector, uint32_t row, const TimeZone *zone, Bytes *out,
                         Error *err) {
    bool is_map = vector->type->kind == TYPE_MAP;
    ListEntry entry = VECTOR_AT(vector, ListEntry, row);
    TRY(bytes_append_byte(out, is_map ? '{' : '[', err));
    for (uint32_t i = 0; i < entry.length; i++) {
        if (i)
            TRY(bytes_append_byte(out, ',', err));
        if (is_map) {
            TRY(print_key(vector->children[0], entry.offset + i, zone, out, err));
            TRY(bytes_append_byte(out, ':', err));
        }
        TRY(json_print_row(vector->children[is_map], entry.offset + i, zone, out, err));
    }
    return bytes_append_byte(out, is_map ? '}' : ']', err);
}

Status json_print_row(const Vector *vector, uint32_t row, const TimeZone *zone, Bytes *out,
                      Error *err) {
    const Type *type = vector->type;
    if (vector_is_null(vector, row))
        return bytes_append_text(out, "null", err);
    if (type->physical == PHYSICAL_STRUCT)
        return print_object(type, vector->children, vector_slot(vector, row), zone, out, err);
    if (type->physical == PHYSICAL_LIST)
        return print_list(vector, row, zone, out, err);
    return print_scalar(type, vector_get(vector, row), zone, out, err);
}

Status json_print_lines(const Type *schema, const Batch *batch, const TimeZone *zone, Bytes *out,
                        Error *err) {
    FOR_EACH_ROW (row, batch->selection) {
        TRY(print_object(schema, batch->columns, row, zone, out, err));
        TRY(bytes_append_byte(out, '\n', err));
    }
    return STATUS_OK;
}

Status json_print_names(Names names, Bytes *out, Error *err) {
    TRY(bytes_append_byte(out, '[', err));
    FOR_EACH (name, names) {
        if (name != names.items)
            TRY(bytes_append_byte(out, ',', err));
        TRY(json_print_string(slice_of(*name), out, err));
    }
    return bytes_append_byte(out, ']', err);
}
