/* Rows as CSV text. A field is printed in place, and then quoted if it needs to be. */
#include "formats/csv/csv_print.h"

#include "column/text.h"
#include "formats/json/json_print.h"

/* Quotes the field that runs from `start` to the end. */
static Status quote_if_needed(Bytes *out, size_t start, Error *err) {
    size_t quotes = 0;
    uint8_t has_break = 0;
    for (size_t i = start; i < out->size; i++) {
        uint8_t byte = out->data[i];
        quotes += byte == '"';
        has_break |= (byte == ',') | (byte == '\n') | (byte == '\r');
    }
    if (!quotes && !has_break && start != out->size)
        return STATUS_OK;
    TRY(bytes_reserve(out, quotes + 2, err));
    size_t from = out->size, to = out->size += quotes + 2;
    out->data[--to] = '"';
    while (from > start) {
        uint8_t byte = out->data[--to] = out->data[--from];
        if (byte == '"')
            out->data[--to] = '"';
    }
    out->data[start] = '"';
    return STATUS_OK;
}

Status csv_print_header(const Type *schema, Bytes *out, Error *err) {
    for (size_t i = 0; i < schema->field_count; i++) {
        if (i)
            TRY(bytes_append_byte(out, ',', err));
        size_t start = out->size;
        TRY(bytes_append_text(out, schema->fields[i].name, err));
        TRY(quote_if_needed(out, start, err));
    }
    return bytes_append_byte(out, '\n', err);
}

static Status print_field(const Vector *vector, uint32_t row, const TimeZone *zone, Bytes *out,
                          Error *err) {
    const Type *type = vector->type;
    size_t start = out->size;
    if (type_is_nested(type) || type->kind == TYPE_VARIANT)
        TRY(json_print_row(vector, row, zone, out, err));
    else if (type->kind == TYPE_BINARY)
        TRY(text_print_base64(vector_string(vector, row), out, err));
    else if (type->kind == TYPE_STRING)
        TRY(bytes_append_slice(out, vector_string(vector, row), err));
    else
        return text_print(type, vector_get(vector, row), zone, out, err);
    return quote_if_needed(out, start, err);
}

Status csv_print_lines(const Batch *batch, const TimeZone *zone, Bytes *out, Error *err) {
    FOR_EACH_ROW (row, batch->selection) {
        for (size_t i = 0; i < batch->column_count; i++) {
            if (i)
                TRY(bytes_append_byte(out, ',', err));
            if (!vector_is_null(batch->columns[i], row))
                TRY(print_field(batch->columns[i], row, zone, out, err));
        }
        TRY(bytes_append_byte(out, '\n', err));
    }
    return STATUS_OK;
}
