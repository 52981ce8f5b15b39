/* Batches as lines of CSV or JSON, printed a column at a time. A format describes its lines with a
 * LineStyle, which has its own printer for every value that is not of the commonest kinds. */
#pragma once

#include "column/batch.h"
#include "column/calendar.h"

/* What stands around the values of a line, and of a column and those nested in it. MEMORY_PADDING
 * follows each text. */
typedef struct LineShape {
    Slice label;               /* a comma and the key; in CSV, the separator */
    Slice closing;             /* after the last member of a line or an object */
    struct LineShape *members; /* one for each field of the type */
} LineShape;

typedef enum TimeSpelling {
    TIMES_AS_CAST,
    TIMES_IN_MILLISECONDS, /* ISO 8601, like the next */
    TIMES_EXACT,           /* in microseconds where milliseconds would lose something */
} TimeSpelling;

typedef struct LineStyle {
    /* Appends any value, NULL included. `is_first` is for the first column. */
    StatusCode (*print)(const void *context, const Vector *vector, uint32_t row, bool is_first,
                        Bytes *out, Error *err);
    const void *context;
    uint32_t careful_kinds; /* a bit for each TypeKind that is always left to `print` */
    char marks[3];          /* a string that has one is left to it too */
    bool is_json, omits_null_fields;
    TimeSpelling times;
    const TimeZone *zone;
    LineShape row;
} LineStyle;

/* Appends a line for each selected row. */
Status line_print(const LineStyle *style, const Batch *batch, Bytes *out, Error *err);
/* Sets those of the rows of the STRING vector `out` that are not NULL to the text of the vector's,
 * as the first column of a line would have it. */
Status line_print_values(Budget *budget, const LineStyle *style, const Vector *vector,
                         Selection all, Vector *out, Error *err);
