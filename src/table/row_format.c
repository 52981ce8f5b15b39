/* The table of the formats that can be written. */
#include "table/row_format.h"

#include "base/name.h"
#include "formats/csv/csv_print.h"
#include "formats/files/options.h"
#include "formats/json/json_print.h"
#include "formats/xml/xml_print.h"
#include "formats/xml/xml_rows.h"

typedef StatusCode (*FormatMaker)(Arena *arena, const FormatRequest *request, RowFormat *out,
                                  Error *err);

static Status refuse_column(const FormatRequest *request, const Field *field, Error *err) {
    return error_set(err, ERR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE,
                     "the %s format does not support the column `%s` of the type %s", request->name,
                     field->name, type_name(field->type).text);
}

/* No reader could tell such columns apart. */
static Status check_distinct_names(Arena *arena, const FormatRequest *request, Error *err) {
    NameIndex seen = {0};
    for (size_t i = 0; i < request->schema->field_count; i++) {
        const char *name = request->schema->fields[i].name;
        TRY(name_index_add(arena, &seen, name, i, err));
        if (seen.count == i)
            return error_set(err, ERR_COLUMN_ALREADY_EXISTS,
                             "a %s file cannot have two columns named `%s`: rename one with AS",
                             request->name, name);
    }
    return STATUS_OK;
}

static Status make_parquet(Arena *arena, const FormatRequest *request, RowFormat *out, Error *err) {
    const char *codec = properties_get(&request->options, "compression");
    out->parquet = request->parquet;
    if (codec)
        TRY(codec_choose(codec, &out->parquet.codec, err));
    TRY(check_distinct_names(arena, request, err));
    /* The columns are stored under the names that the query gives them. */
    TRY(type_copy(arena, request->schema, &out->schema, err));
    return arena_printf(arena, &out->extension, err, "%s.parquet",
                        codec_extension(out->parquet.codec));
}

static Status print_lines(const RowFormat *format, const Batch *batch, Bytes *out, Error *err) {
    return line_print(format->style, batch, out, err);
}

/* The caller fills in `*style`. */
static Status use_lines(Arena *arena, RowFormat *out, LineStyle **style, Error *err) {
    TRY(ARENA_NEW(arena, *style, err));
    out->style = *style;
    out->print = print_lines;
    return STATUS_OK;
}

static Status use_csv_style(Arena *arena, CsvStyle style, RowFormat *out, Error *err) {
    SCOPED(bytes_release) Bytes head = {.budget = arena->budget};
    CsvStyle *kept;
    LineStyle *lines;
    TRY(ARENA_NEW(arena, kept, err));
    *kept = style;
    TRY(use_lines(arena, out, &lines, err));
    TRY(csv_line_style(arena, kept, out->schema, lines, err));
    if (style.header)
        TRY(csv_print_header(kept, out->schema, &head, err));
    return arena_copy(arena, bytes_slice(&head), &out->head, err);
}

static Status make_csv(Arena *arena, const FormatRequest *request, RowFormat *out, Error *err) {
    for (size_t i = 0; i < out->schema->field_count; i++)
        if (out->schema->fields[i].type->kind >= TYPE_VARIANT)
            return refuse_column(request, &out->schema->fields[i], err);
    CsvStyle style;
    TRY(csv_spark_style(arena, &request->options, request->zone, &style, err));
    return use_csv_style(arena, style, out, err);
}

static Status make_json(Arena *arena, const FormatRequest *request, RowFormat *out, Error *err) {
    JsonOptions *options;
    LineStyle *lines;
    TRY(check_distinct_names(arena, request, err));
    TRY(ARENA_NEW(arena, options, err));
    TRY(json_options_read(arena, &request->options, request->zone, PATTERN_PRINTS, options, err));
    TRY(use_lines(arena, out, &lines, err));
    return json_line_style(arena, out->schema, options->zone, options, out->line_end, lines, err);
}

static Status print_xml(const RowFormat *format, const Batch *batch, Bytes *out, Error *err) {
    return xml_print_rows(format->style, format->schema, batch, out, err);
}

static Status make_xml(Arena *arena, const FormatRequest *request, RowFormat *out, Error *err) {
    XmlStyle *style;
    TRY(check_distinct_names(arena, request, err));
    TRY(xml_check_schema(request->schema, err));
    TRY(ARENA_NEW(arena, style, err));
    TRY(xml_style_read(arena, &request->options, request->zone, style, err));
    out->style = style;
    out->print = print_xml;
    out->head = style->head;
    out->tail = style->tail;
    return STATUS_OK;
}

static Status print_text(const RowFormat *format, const Batch *batch, Bytes *out, Error *err) {
    FOR_EACH_ROW (row, batch->selection) {
        if (!vector_is_null(batch->columns[0], row))
            TRY(bytes_append_slice(out, vector_string(batch->columns[0], row), err));
        TRY(bytes_append_slice(out, format->line_end, err));
    }
    return STATUS_OK;
}

static Status make_text(Arena *arena, const FormatRequest *request, RowFormat *out, Error *err) {
    (void)arena;
    if (out->schema->field_count != 1)
        return error_set(err, ERR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE,
                         "the text format supports only a single column, and there are %zu",
                         out->schema->field_count);
    out->print = print_text;
    const Field *column = &out->schema->fields[0];
    return column->type->kind == TYPE_STRING ? STATUS_OK : refuse_column(request, column, err);
}

/* Text is encoded in pieces, so the mark of the byte order must not be left to iconv. */
static Status choose_encoding(Arena *arena, const char *name, RowFormat *out, Error *err) {
    if (!name || strcasecmp(name, "UTF-8") == 0)
        return STATUS_OK;
    out->encoding = name;
    if (strcasecmp(name, "UTF-16") != 0 && strcasecmp(name, "UTF-32") != 0)
        return STATUS_OK;
    const char *head;
    TRY(arena_printf(arena, &head, err, "\xEF\xBB\xBF%.*s", (int)out->head.size, out->head.data));
    out->head = slice_of(head);
    return arena_printf(arena, &out->encoding, err, "%sBE", name);
}

static Status read_text_options(Arena *arena, const Properties *options, RowFormat *out,
                                Error *err) {
    const char *codec = properties_get(options, "compression");
    const char *encoding = properties_get(options, "encoding");
    codec = codec ? codec : properties_get(options, "codec");
    if (codec && (!codec_find_writable(codec, &out->codec) || out->codec == CODEC_SNAPPY))
        return error_set(err, ERR_CODEC_NOT_AVAILABLE,
                         "text cannot be compressed with '%s': choose gzip, zstd or none", codec);
    TRY(choose_encoding(arena, encoding ? encoding : properties_get(options, "charset"), out, err));
    return arena_printf(arena, &out->extension, err, "%s%s", out->extension,
                        out->codec == CODEC_ZSTD ? ".zst" : codec_extension(out->codec));
}

static const struct {
    const char *name, *extension;
    FormatMaker make;
} FORMATS[] = {
    {"csv", ".csv", make_csv},   {"json", ".json", make_json}, {"parquet", NULL, make_parquet},
    {"text", ".txt", make_text}, {"xml", ".xml", make_xml},
};

Status row_format_as_spark(Arena *arena, const FormatRequest *request, RowFormat *out, Error *err) {
    FormatRequest zoned = *request;
    const char *zone = properties_get(&request->options, "timeZone");
    if (zone && !zone_find(slice_of(zone), &zoned.zone))
        return error_set(err, ERR_INVALID_TIMEZONE, "there is no time zone '%s'", zone);
    if (!request->schema->field_count)
        return error_set(err, ERR_EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE,
                         "a %s file needs at least one column", request->name);
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        if (strcasecmp(request->name, FORMATS[i].name) != 0)
            continue;
        *out = (RowFormat){.schema = request->schema,
                           .extension = FORMATS[i].extension,
                           .head = SLICE(""),
                           .line_end = SLICE("\n")};
        option_text(&request->options, "lineSep", &out->line_end);
        TRY(FORMATS[i].make(arena, &zoned, out, err));
        return out->print ? read_text_options(arena, &request->options, out, err) : STATUS_OK;
    }
    return error_set(err, ERR_DATA_SOURCE_NOT_FOUND,
                     "Silt does not write the format '%s': choose delta, parquet, csv, json, xml "
                     "or text",
                     request->name);
}

Status row_format_plain(Arena *arena, const FormatRequest *request, RowFormat *out, Error *err) {
    *out = (RowFormat){.schema = request->schema};
    if (strcmp(request->name, "csv") == 0)
        return use_csv_style(arena, csv_plain_style(request->zone), out, err);
    if (strcmp(request->name, "parquet") == 0)
        return make_parquet(arena, request, out, err);
    LineStyle *lines;
    TRY(use_lines(arena, out, &lines, err));
    return json_line_style(arena, out->schema, request->zone, NULL, SLICE("\n"), lines, err);
}
