/* One table of the options, and their checks. */
#include "formats/csv/csv_options.h"

#include "column/text.h"

typedef enum OptionKind {
    OPTION_FLAG,
    OPTION_BYTE,
    OPTION_COUNT,
    OPTION_TEXT,
    OPTION_ZONE,
    OPTION_FIXED, /* only one of `choices`, which all mean what is always done */
} OptionKind;

/* The options as they were written. */
typedef struct Written {
    CsvOptions options;
    bool infer_schema, enforce_schema;
} Written;

#define AT(member) .offset = offsetof(Written, member)

static const struct Option {
    const char *name;
    OptionKind kind;
    size_t offset;
    const char *choices[2];
} OPTIONS[] = {
    {"header", OPTION_FLAG, AT(options.header)},
    {"inferSchema", OPTION_FLAG, AT(infer_schema)},
    {"enforceSchema", OPTION_FLAG, AT(enforce_schema)},
    {"sep", OPTION_BYTE, AT(options.dialect.separator)},
    {"delimiter", OPTION_BYTE, AT(options.dialect.separator)},
    {"quote", OPTION_BYTE, AT(options.dialect.quote)},
    {"escape", OPTION_BYTE, AT(options.dialect.escape)},
    {"comment", OPTION_BYTE, AT(options.dialect.comment)},
    {"ignoreLeadingWhiteSpace", OPTION_FLAG, AT(options.dialect.trim_leading)},
    {"ignoreTrailingWhiteSpace", OPTION_FLAG, AT(options.dialect.trim_trailing)},
    {"nullValue", OPTION_TEXT, AT(options.null_value)},
    {"skipRows", OPTION_COUNT, AT(options.skip_rows)},
    {"timeZone", OPTION_ZONE, AT(options.zone)},
    {"multiLine", OPTION_FIXED, .choices = {"true", "false"}},
    {"mode", OPTION_FIXED, .choices = {"FAILFAST"}},
    {"encoding", OPTION_FIXED, .choices = {"UTF-8", "UTF8"}},
};

static bool parse_byte(Slice text, int *out) {
    if (slice_equals(text, SLICE("\\t")))
        text = SLICE("\t");
    *out = text.size && text.data[0] ? text.data[0] : CSV_NONE;
    return text.size == 0 || (text.size == 1 && (unsigned char)text.data[0] < 0x80 &&
                              text.data[0] != '\n' && text.data[0] != '\r');
}

/* Returns what the value should have been, or NULL if it is good. */
static const char *set_option(const struct Option *option, Slice text, void *place) {
    Value number;
    switch (option->kind) {
    case OPTION_FLAG:
        *(bool *)place = slice_is_word(text, "true");
        return *(bool *)place || slice_is_word(text, "false") ? NULL : "true or false";
    case OPTION_BYTE:
        return parse_byte(text, place) ? NULL : "one ASCII character that does not end a line";
    case OPTION_COUNT:
        if (!text_parse(type_simple(TYPE_INT), text, NULL, &number) || number.integer < 0)
            return "a number of lines";
        *(uint32_t *)place = (uint32_t)number.integer;
        return NULL;
    case OPTION_TEXT:
        *(Slice *)place = text;
        return NULL;
    case OPTION_ZONE:
        return zone_find(text, place) ? NULL : "a time zone";
    default:
        for (size_t i = 0; i < COUNT_OF(option->choices) && option->choices[i]; i++)
            if (slice_is_word(text, option->choices[i]))
                return NULL;
        return option->choices[0];
    }
}

static Status apply_option(const Property *property, Written *written, Error *err) {
    for (const struct Option *option = OPTIONS; option != OPTIONS + COUNT_OF(OPTIONS); option++) {
        if (strcasecmp(property->key, option->name) != 0)
            continue;
        const char *expected =
            set_option(option, slice_of(property->value), (char *)written + option->offset);
        if (!expected)
            return STATUS_OK;
        return error_set(err, ERR_INVALID_OPTIONS,
                         "the CSV option %s does not support '%s'; it must be %s", option->name,
                         property->value, expected);
    }
    char names[512], *end = names;
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++)
        end = stpcpy(stpcpy(end, i ? ", " : ""), OPTIONS[i].name);
    return error_set(err, ERR_INVALID_OPTIONS,
                     "the CSV option %s is not supported; the options are %s", property->key,
                     names);
}

Status csv_options_parse(const Properties *properties, bool is_helpful, const TimeZone *zone,
                         CsvOptions *out, Error *err) {
    Written written = {.options = {.dialect = {',', '"', .comment = CSV_NONE, .escape = CSV_NONE},
                                   .header = is_helpful,
                                   .is_helpful = is_helpful,
                                   .zone = zone},
                       .enforce_schema = true};
    FOR_EACH (property, *properties) {
        TRY(apply_option(property, &written, err));
    }
    *out = written.options;
    CsvDialect *dialect = &out->dialect;
    if (dialect->separator == CSV_NONE || dialect->separator == dialect->quote)
        return error_set(err, ERR_INVALID_OPTIONS,
                         "the CSV separator must be one character, other than the quote");
    if (dialect->escape == dialect->quote)
        dialect->escape = CSV_NONE;
    out->check_header = !written.enforce_schema;
    out->find_separator = is_helpful && !properties_get(properties, "sep") &&
                          !properties_get(properties, "delimiter");
    out->find_header = is_helpful && !properties_get(properties, "header");
    out->find_padding = is_helpful && !properties_get(properties, "ignoreLeadingWhiteSpace");
    if (written.infer_schema)
        out->inference = CSV_INFER_AS_SPARK;
    else if (is_helpful && !properties_get(properties, "inferSchema"))
        out->inference = CSV_INFER_CAREFULLY;
    return STATUS_OK;
}
