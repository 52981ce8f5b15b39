/* Spark's options for reading and writing JSON. */
#pragma once

#include "column/time_pattern.h"
#include "column/type.h"

typedef struct JsonOptions {
    unsigned dialect;
    const TimeZone *zone;
    /* NULL unless given. */
    TimePattern *date_pattern, *timestamp_pattern, *timestamp_ntz_pattern;
    const char *corrupt_column;
    bool fails_fast;
    bool omits_null_fields;
    /* For inferring. */
    bool primitives_as_strings, prefers_decimals, infers_timestamps, drops_null_fields;
} JsonOptions;

/* As in Spark, an unknown option is passed over. The result lives in the arena. */
Status json_options_read(Arena *arena, const Properties *given, const TimeZone *zone,
                         PatternUse use, JsonOptions *out, Error *err);

/* NULL unless the type is a date or a timestamp for which one was given. */
static inline const TimePattern *json_time_pattern(const JsonOptions *options, const Type *type) {
    return type->kind == TYPE_DATE            ? options->date_pattern
           : type->kind == TYPE_TIMESTAMP     ? options->timestamp_pattern
           : type->kind == TYPE_TIMESTAMP_NTZ ? options->timestamp_ntz_pattern
                                              : NULL;
}
