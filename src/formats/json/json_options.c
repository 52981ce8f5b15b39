/* Reads Spark's JSON options from their names and texts. */
#include "formats/json/json_options.h"

#include "formats/json/json_dialect.h"

static Status read_flag(const Properties *given, const char *name, bool *flag, Error *err) {
    const char *text = properties_get(given, name);
    if (!text)
        return STATUS_OK;
    *flag = strcasecmp(text, "true") == 0;
    if (*flag || strcasecmp(text, "false") == 0)
        return STATUS_OK;
    return error_set(err, ERR_INVALID_OPTIONS, "the option %s is true or false, but got '%s'", name,
                     text);
}

static Status read_dialect(const Properties *given, unsigned *out, Error *err) {
    static const struct {
        const char *name;
        unsigned liberty;
        bool usual;
    } LIBERTIES[] = {
        {"allowSingleQuotes", JSON_SINGLE_QUOTES, true},
        {"allowNonNumericNumbers", JSON_NON_NUMBERS, true},
        {"allowComments", JSON_COMMENTS, false},
        {"allowUnquotedFieldNames", JSON_UNQUOTED_NAMES, false},
        {"allowNumericLeadingZeros", JSON_LEADING_ZEROS, false},
        {"allowBackslashEscapingAnyCharacter", JSON_ANY_ESCAPE, false},
        {"allowUnquotedControlChars", JSON_CONTROL_CHARACTERS, false},
    };
    for (size_t i = 0; i < COUNT_OF(LIBERTIES); i++) {
        bool allowed = LIBERTIES[i].usual;
        TRY(read_flag(given, LIBERTIES[i].name, &allowed, err));
        *out |= allowed ? LIBERTIES[i].liberty : 0;
    }
    return STATUS_OK;
}

static void release_pattern(void *pattern) {
    time_pattern_destroy(&(TimePattern *){pattern});
}

static Status read_pattern(Arena *arena, const char *text, PatternUse use, TimePattern **out,
                           Error *err) {
    if (!text)
        return STATUS_OK;
    TRY(time_pattern_compile(arena->budget, slice_of(text), use, out, err));
    return arena_defer(arena, release_pattern, *out, err);
}

static Status refuse_unsupported(const Properties *given, Error *err) {
    const char *locale = properties_get(given, "locale");
    bool pretty = false;
    TRY(read_flag(given, "pretty", &pretty, err));
    if (pretty || (locale && strcasecmp(locale, "en-US") != 0 && strcasecmp(locale, "en") != 0))
        return error_set(err, ERR_UNSUPPORTED_FEATURE, "the JSON option %s is not supported",
                         pretty ? "pretty" : "locale");
    return STATUS_OK;
}

Status json_options_read(Arena *arena, const Properties *given, const TimeZone *zone,
                         PatternUse use, JsonOptions *out, Error *err) {
    const char *mode = properties_get(given, "mode"), *name = properties_get(given, "timeZone");
    const char *corrupt = properties_get(given, "columnNameOfCorruptRecord");
    *out = (JsonOptions){.zone = zone,
                         .corrupt_column = corrupt ? corrupt : "_corrupt_record",
                         .fails_fast = mode && strcasecmp(mode, "FAILFAST") == 0,
                         .omits_null_fields = true};
    if (mode && strcasecmp(mode, "DROPMALFORMED") == 0)
        return error_set(err, ERR_PARSE_MODE_UNSUPPORTED,
                         "the mode must be PERMISSIVE or FAILFAST, but is %s", mode);
    if (name && !zone_find(slice_of(name), &out->zone))
        return error_set(err, ERR_INVALID_TIMEZONE, "there is no time zone '%s'", name);
    TRY(refuse_unsupported(given, err));
    TRY(read_dialect(given, &out->dialect, err));
    TRY(read_flag(given, "ignoreNullFields", &out->omits_null_fields, err));
    TRY(read_flag(given, "primitivesAsString", &out->primitives_as_strings, err));
    TRY(read_flag(given, "prefersDecimal", &out->prefers_decimals, err));
    TRY(read_flag(given, "inferTimestamp", &out->infers_timestamps, err));
    TRY(read_flag(given, "dropFieldIfAllNull", &out->drops_null_fields, err));
    TRY(read_pattern(arena, properties_get(given, "dateFormat"), use, &out->date_pattern, err));
    TRY(read_pattern(arena, properties_get(given, "timestampFormat"), use, &out->timestamp_pattern,
                     err));
    return read_pattern(arena, properties_get(given, "timestampNTZFormat"), use,
                        &out->timestamp_ntz_pattern, err);
}
