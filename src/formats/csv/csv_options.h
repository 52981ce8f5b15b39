/* The options of the CSV reader, under Spark's names. */
#pragma once

#include "base/arena.h"
#include "column/calendar.h"

enum { CSV_NONE = -1 };

/* What decides where fields and records end. Each is a byte, or CSV_NONE. */
typedef struct CsvDialect {
    int separator, quote, comment;
    int escape; /* inside quotes; a doubled quote is always one quote */
    bool trim_leading, trim_trailing;
    bool skips_empty_rows; /* lines of bare separators */
} CsvDialect;

typedef enum CsvInference {
    CSV_INFER_NOTHING,
    CSV_INFER_AS_SPARK,
    CSV_INFER_CAREFULLY, /* 007 and +15551234 stay text */
} CsvInference;

typedef struct CsvOptions {
    CsvDialect dialect;
    CsvInference inference;
    bool header;
    bool check_header; /* against a schema that was given */
    bool is_helpful;   /* tidies the header's names, and refuses a title in its place */
    bool find_header, find_separator, find_padding;
    uint32_t skip_rows;
    Slice null_value;
    const TimeZone *zone;
} CsvOptions;

/* `is_helpful` chooses read_files' defaults rather than Spark's. Borrows from `properties`. */
Status csv_options_parse(const Properties *properties, bool is_helpful, const TimeZone *zone,
                         CsvOptions *out, Error *err);
