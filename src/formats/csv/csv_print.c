/* Rows as CSV text. A field is printed in place, and then quoted if it needs to be. */
#include "formats/csv/csv_print.h"

#include <ctype.h>

#include "column/text.h"
#include "formats/files/options.h"
#include "formats/json/json_print.h"

CsvStyle csv_plain_style(const TimeZone *zone) {
    return (CsvStyle){.separator = SLICE(","),
                      .line_end = SLICE("\n"),
                      .null_value = SLICE(""),
                      .empty_value = SLICE("\"\""),
                      .quote = '"',
                      .escape = '"',
                      .quotes_for_quotes = true,
                      .header = true,
                      .zone = zone};
}

static Status read_character(const Properties *options, const char *name, char *out, Error *err) {
    const char *text = properties_get(options, name);
    if (text && strlen(text) > 1)
        return error_set(err, ERR_INVALID_OPTIONS,
                         "the option %s is one ASCII character, but got '%s'", name, text);
    if (text)
        *out = text[0];
    return STATUS_OK;
}

static Status read_marks(const Properties *options, CsvStyle *style, Error *err) {
    option_text(options, "delimiter", &style->separator);
    option_text(options, "sep", &style->separator);
    option_text(options, "lineSep", &style->line_end);
    option_text(options, "nullValue", &style->null_value);
    option_text(options, "emptyValue", &style->empty_value);
    if (slice_equals(style->separator, SLICE("\\t")))
        style->separator = SLICE("\t");
    if (!style->separator.size || !style->line_end.size)
        return error_set(err, ERR_INVALID_OPTIONS, "the options sep and lineSep cannot be empty");
    TRY(read_character(options, "quote", &style->quote, err));
    TRY(read_character(options, "escape", &style->escape, err));
    if (!style->escape)
        style->escape = style->quote;
    return STATUS_OK;
}

Status csv_spark_style(Arena *arena, const Properties *options, const TimeZone *zone, CsvStyle *out,
                       Error *err) {
    *out = csv_plain_style(zone);
    out->escape = '\\';
    out->header = false;
    out->is_spark = out->trims_leading = out->trims_trailing = true;
    TRY(read_marks(options, out, err));
    TRY(option_flag(options, "header", &out->header, err));
    TRY(option_flag(options, "quoteAll", &out->quotes_all, err));
    TRY(option_flag(options, "escapeQuotes", &out->quotes_for_quotes, err));
    TRY(option_flag(options, "ignoreLeadingWhiteSpace", &out->trims_leading, err));
    TRY(option_flag(options, "ignoreTrailingWhiteSpace", &out->trims_trailing, err));
    TRY(option_compile_pattern(arena, properties_get(options, "dateFormat"), PATTERN_PRINTS,
                               &out->date_pattern, err));
    TRY(option_compile_pattern(arena, properties_get(options, "timestampFormat"), PATTERN_PRINTS,
                               &out->timestamp_pattern, err));
    return option_compile_pattern(arena, properties_get(options, "timestampNTZFormat"),
                                  PATTERN_PRINTS, &out->timestamp_ntz_pattern, err);
}

static bool needs_quotes(const CsvStyle *style, Slice field, bool is_first) {
    uint8_t has_break = 0, has_quote = 0, has_separator = 0;
    char separator = style->separator.data[0], line_end = style->line_end.data[0];
    for (size_t i = 0; i < field.size; i++) {
        char byte = field.data[i];
        has_quote |= byte == style->quote;
        has_separator |= byte == separator;
        has_break |= (byte == '\n') | (byte == '\r') | (byte == line_end);
    }
    /* A reader might take the line for a comment. */
    bool looks_like_comment = style->is_spark && is_first && field.size && field.data[0] == '#';
    bool starts_quoted = field.size && field.data[0] == style->quote;
    return style->quotes_all || has_break || has_separator || looks_like_comment || starts_quoted ||
           (has_quote && style->quotes_for_quotes);
}

/* Quotes the field that runs from `start` to the end. */
static Status quote_field(const CsvStyle *style, Bytes *out, size_t start, Error *err) {
    uint8_t quote = (uint8_t)style->quote, escape = (uint8_t)style->escape;
    size_t added = 2;
    for (size_t i = start; i < out->size; i++)
        added += out->data[i] == quote || out->data[i] == escape;
    TRY(bytes_reserve(out, added, err));
    size_t from = out->size, to = out->size += added;
    out->data[--to] = quote;
    while (to - from > 1) {
        uint8_t byte = out->data[--to] = out->data[--from];
        if (byte == quote || byte == escape)
            out->data[--to] = escape;
    }
    memmove(out->data + start + 1, out->data + start, from - start);
    out->data[start] = quote;
    return STATUS_OK;
}

static Status end_field(const CsvStyle *style, Bytes *out, size_t start, bool is_first,
                        Error *err) {
    if (style->quote && needs_quotes(style, slice_from(bytes_slice(out), start), is_first))
        return quote_field(style, out, start, err);
    return STATUS_OK;
}

static Status print_text(const CsvStyle *style, Slice text, bool is_first, Bytes *out, Error *err) {
    while (style->trims_leading && text.size && (uint8_t)text.data[0] <= ' ')
        text = slice_from(text, 1);
    while (style->trims_trailing && text.size && (uint8_t)text.data[text.size - 1] <= ' ')
        text.size--;
    if (!text.size && slice_equals(style->empty_value, SLICE("\"\"")))
        return bytes_append_slice(out, style->empty_value, err);
    size_t start = out->size;
    TRY(bytes_append_slice(out, text.size ? text : style->empty_value, err));
    return end_field(style, out, start, is_first, err);
}

Status csv_print_header(const CsvStyle *style, const Type *schema, Bytes *out, Error *err) {
    for (size_t i = 0; i < schema->field_count; i++) {
        if (i)
            TRY(bytes_append_slice(out, style->separator, err));
        TRY(print_text(style, slice_of(schema->fields[i].name), i == 0, out, err));
    }
    return bytes_append_slice(out, style->line_end, err);
}

static Status print_hexadecimal(Slice bytes, Bytes *out, Error *err) {
    TRY(bytes_append_byte(out, '[', err));
    for (size_t i = 0; i < bytes.size; i++)
        TRY(bytes_printf(out, err, i ? " %02X" : "%02X", (uint8_t)bytes.data[i]));
    return bytes_append_byte(out, ']', err);
}

static Status print_as_spark(const CsvStyle *style, const Type *type, Value value, Bytes *out,
                             Error *err) {
    int64_t number = (int64_t)value.integer;
    const TimePattern *pattern =
        type->kind == TYPE_TIMESTAMP ? style->timestamp_pattern : style->timestamp_ntz_pattern;
    switch (type->kind) {
    case TYPE_DECIMAL:
        return text_print_java_decimal(type, value, out, err);
    case TYPE_BINARY:
        return print_hexadecimal(value.bytes, out, err);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        return pattern
                   ? time_pattern_print(pattern, number,
                                        type->kind == TYPE_TIMESTAMP ? style->zone : NULL, out, err)
                   : text_print_iso_timestamp(type, number, style->zone, 3, out, err);
    default:
        if (type->kind == TYPE_DATE && style->date_pattern)
            return time_pattern_print(style->date_pattern,
                                      (int64_t)((uint64_t)number * MICROS_PER_DAY), NULL, out, err);
        return text_print(type, value, style->zone, out, err);
    }
}

static Status print_value(const CsvStyle *style, const Vector *vector, uint32_t row, Bytes *out,
                          Error *err) {
    const Type *type = vector->type;
    if (vector_is_null(vector, row))
        return bytes_append_slice(out, style->null_value, err);
    if (type_is_nested(type) && style->is_spark)
        return text_print_row(vector, row, style->zone, out, err);
    if (type_is_nested(type) || type->kind == TYPE_VARIANT)
        return json_print_row(vector, row, style->zone, out, err);
    if (style->is_spark)
        return print_as_spark(style, type, vector_get(vector, row), out, err);
    if (type->kind != TYPE_BINARY)
        return text_print(type, vector_get(vector, row), style->zone, out, err);

    return text_print_base64(vector_string(vector, row), out, err);
}

static Status print_field(const CsvStyle *style, const Vector *vector, uint32_t row, bool is_first,
                          Bytes *out, Error *err) {
    TypeKind kind = vector->type->kind;
    bool is_null = vector_is_null(vector, row);
    if (!is_null && kind == TYPE_STRING)
        return print_text(style, vector_string(vector, row), is_first, out, err);
    size_t start = out->size;
    TRY(print_value(style, vector, row, out, err));
    if (!is_null && start == out->size)
        return print_text(style, SLICE(""), is_first, out, err);
    bool is_bare = !style->is_spark && kind <= TYPE_DECIMAL;
    return is_bare ? STATUS_OK : end_field(style, out, start, is_first, err);
}

Status csv_print_row(const CsvStyle *style, Vector *const *columns, size_t column_count,
                     uint32_t row, Bytes *out, Error *err) {
    for (size_t i = 0; i < column_count; i++) {
        if (i)
            TRY(bytes_append_slice(out, style->separator, err));
        TRY(print_field(style, columns[i], row, i == 0, out, err));
    }
    return STATUS_OK;
}

/* Whether a field can need quotes only for a mark that it has, and no number or time has one. */
static bool is_ordinary(const CsvStyle *style, const char marks[3]) {
    for (size_t i = 0; i < 3; i++)
        if (isalnum((uint8_t)marks[i]) || (marks[i] && strchr("+-.", marks[i])))
            return false;
    return !style->quotes_all;
}

static StatusCode print_for_lines(const void *style, const Vector *vector, uint32_t row,
                                  bool is_first, Bytes *out, Error *err) {
    return print_field(style, vector, row, is_first, out, err);
}

Status csv_line_style(Arena *arena, const CsvStyle *style, const Type *schema, LineStyle *out,
                      Error *err) {
    *out = (LineStyle){.print = print_for_lines,
                       .context = style,
                       .marks = {style->separator.data[0], style->quote, style->line_end.data[0]},
                       .times = style->is_spark ? TIMES_IN_MILLISECONDS : TIMES_AS_CAST,
                       .zone = style->zone};
    bool marks_times = memchr(out->marks, ':', 3) || memchr(out->marks, ' ', 3);
    out->careful_kinds = is_ordinary(style, out->marks) ? 0 : UINT32_MAX;
    out->careful_kinds |= (style->date_pattern != NULL) << TYPE_DATE |
                          (style->timestamp_pattern || marks_times) << TYPE_TIMESTAMP |
                          (style->timestamp_ntz_pattern || marks_times) << TYPE_TIMESTAMP_NTZ;
    TRY(arena_copy(arena, style->line_end, &out->row.closing, err));
    TRY(ARENA_ARRAY(arena, out->row.members, schema->field_count, err));
    for (size_t i = 0; i < schema->field_count; i++)
        out->row.members[i].label = style->separator;
    return STATUS_OK;
}
