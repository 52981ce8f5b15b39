/* Statistics in the two forms that cross layers: what a writer saw in one file, and what a reader
 * knows of many files, row groups or pages. */
#pragma once

#include "column/vector.h"

/* One column or struct field of a written file. Arrays and maps have only `null_count`. */
typedef struct ColumnSummary {
    /* NULL when unknown, or when there is no value. In Spark's order, so NaN is a maximum.
     * Strings are bounds that hold at least the first 64 bytes of the true value. */
    Value min, max;
    int64_t null_count;           /* rows where it, or a struct above it, is NULL; -1 if unknown */
    struct ColumnSummary *fields; /* a struct's */
} ColumnSummary;

/* One column or struct field, with a row for each container. A NULL row or vector is unknown.
 * Whoever fills this has widened the bounds until they are true in Spark's order: a cut string or
 * timestamp, a rounded decimal, a float maximum that may hide NaN. */
typedef struct Bounds {
    Vector *min, *max;  /* of the column's type */
    Vector *null_count; /* BIGINT */
    Vector *row_count;  /* BIGINT */
    bool exact; /* every row of a container equals `min`, NULL included: a partition value */
} Bounds;

static inline void bounds_release(Bounds *bounds) {
    vector_release(&bounds->min);
    vector_release(&bounds->max);
    vector_release(&bounds->null_count);
    vector_release(&bounds->row_count);
}

/* A column's position in a schema, then the struct fields that lead down from it. */
typedef struct FieldPath {
    const size_t *steps;
    size_t depth;
} FieldPath;
