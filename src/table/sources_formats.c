/* The table of formats, and which of them a request means. */
#include <stdio.h>

#include "formats/csv/csv_reader.h"
#include "formats/excel/excel_reader.h"
#include "formats/json/json_reader.h"
#include "formats/text/text_reader.h"
#include "formats/xml/xml_reader.h"
#include "store/session.h"
#include "table/folders_list.h"
#include "table/sources_internal.h"

static const FileFormat *const FORMATS[] = {
    &CSV_FORMAT,   &JSON_FORMAT, &PARQUET_FORMAT,     &XML_FORMAT,
    &EXCEL_FORMAT, &TEXT_FORMAT, &BINARY_FILE_FORMAT,
};

#define COMMON_OPTIONS                                                                             \
    FILE_SEARCH_OPTIONS                                                                            \
    " timeZone encoding charset compression schemaHints ignoreCorruptFiles ignoreMissingFiles"
#define RECORD_OPTIONS                                                                             \
    "mode columnNameOfCorruptRecord rescuedDataColumn badRecordsPath samplingRatio"

static bool is_listed(const char *list, Slice word) {
    while (list && *list) {
        size_t size = strcspn(list, " ");
        if (size == word.size && strncasecmp(list, word.data, size) == 0)
            return true;
        list += size + (list[size] == ' ');
    }
    return false;
}

/* Spark also takes a format's class or package, as in com.databricks.spark.csv. */
const FileFormat *file_format_find(const char *name) {
    const char *dot = strrchr(name, '.');
    Slice word = slice_of(dot ? dot + 1 : name);
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (is_listed(FORMATS[i]->name, word))
            return FORMATS[i];
    return NULL;
}

static const FileFormat *format_of(const char *path) {
    Slice name = slice_of(strrchr(path, '/'));
    for (const char *dot; (dot = memrchr(name.data, '.', name.size));) {
        Slice extension = slice_from(name, (size_t)(dot + 1 - name.data));
        for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
            if (is_listed(FORMATS[i]->extensions, extension))
                return FORMATS[i];
        name.size = is_listed("gz gzip zst zstd", extension) ? (size_t)(dot - name.data) : 0;
    }
    return NULL;
}

Status source_refuse_format(const FileSourceRequest *request, Error *err) {
    char names[256], *end = names;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        end += sprintf(end, "%s%.*s", i ? ", " : "", (int)strcspn(FORMATS[i]->name, " "),
                       FORMATS[i]->name);
    if (request->format)
        return error_set(err, ERR_UNSUPPORTED_FEATURE,
                         "reading files as '%s' is not supported; the formats are %s",
                         request->format, names);
    return error_set(err, ERR_INVALID_OPTIONS,
                     "no one extension tells the format of %s; pass format => one of %s",
                     request->locations.items[0], names);
}

static Status check_option(const FileFormat *format, const Property *option, bool is_strict,
                           Error *err) {
    Slice name = slice_of(option->key);
    if (is_listed(format->options, name) || is_listed(COMMON_OPTIONS, name) ||
        (format->has_records && is_listed(RECORD_OPTIONS, name)))
        return STATUS_OK;
    if (is_listed(format->refused_options, name))
        return strcasecmp(option->value, "false") == 0
                   ? STATUS_OK
                   : error_set(err, ERR_UNSUPPORTED_FEATURE, "the %s option %s is not supported",
                               format->name, option->key);
    if (!is_strict)
        return STATUS_OK;
    if (store_is_setting(option->key)) /* a view would keep it in the catalog */
        return error_set(err, ERR_INVALID_OPTIONS,
                         "%s is no option here: give it with SET, or in the environment",
                         option->key);
    return error_set(err, ERR_INVALID_OPTIONS,
                     "the %s option %s is not supported; the options are: %s %s " COMMON_OPTIONS,
                     format->name, option->key, format->options ? format->options : "",
                     format->has_records ? RECORD_OPTIONS : "");
}

Status source_choose_format(const FileSourceRequest *request, LooseFiles files,
                            const FileFormat **out, Error *err) {
    *out = request->format ? file_format_find(request->format)
           : files.count   ? format_of(files.items[0].path)
                           : NULL;
    for (size_t i = 1; !request->format && i < files.count; i++)
        if (format_of(files.items[i].path) != *out)
            *out = NULL;
    if (!*out)
        return source_refuse_format(request, err);
    FOR_EACH (option, request->options)
        TRY(check_option(*out, option, request->infer_by_default, err));
    return STATUS_OK;
}
