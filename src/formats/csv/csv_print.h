/* Writing CSV text. */
#pragma once

#include "column/time_pattern.h"
#include "formats/files/line_print.h"

typedef struct CsvStyle {
    Slice separator, line_end;
    Slice null_value, empty_value;
    char quote; /* 0 for none */
    char escape;
    bool quotes_all;
    bool quotes_for_quotes; /* a field that has one, even if nothing else calls for it */
    bool trims_leading, trims_trailing;
    bool header;
    /* Whether values are spelled as in Spark's writer. Else they are as CAST spells them, except
     * that nested ones are JSON and binary ones base64. */
    bool is_spark;
    const TimeZone *zone;
    TimePattern *date_pattern, *timestamp_pattern, *timestamp_ntz_pattern; /* each may be NULL */
} CsvStyle;

/* RFC 4180 with a header. NULL is nothing and the empty string is "". */
CsvStyle csv_plain_style(const TimeZone *zone);
/* By the options of Spark's writer, which it borrows. */
Status csv_spark_style(Arena *arena, const Properties *options, const TimeZone *zone, CsvStyle *out,
                       Error *err);

Status csv_print_header(const CsvStyle *style, const Type *schema, Bytes *out, Error *err);
/* Borrows the style, and lives in the arena. */
Status csv_line_style(Arena *arena, const CsvStyle *style, const Type *schema, LineStyle *out,
                      Error *err);
/* The fields of one row, without a line end. */
Status csv_print_row(const CsvStyle *style, Vector *const *columns, size_t column_count,
                     uint32_t row, Bytes *out, Error *err);
