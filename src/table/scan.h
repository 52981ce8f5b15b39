/* Data files as a source of rows: a Delta table's, or plain Parquet files. */
#pragma once

#include "exec/operators.h"
#include "table/file_scan.h"

typedef struct ScanParts {
    const ScanSpec *spec;
    Positions wanted;
    const DataFile *files;
    size_t file_count;
} ScanParts;

/* False unless `rows` is a scan of some files that has not started. */
bool scan_describe(const Operator *rows, ScanParts *out);

/* Gives the `wanted` columns (positions in the schema, perhaps none) of the rows that pass the
 * spec's filter, file by file, and uses every thread even on one large file. */
Status table_scan(const ExecContext *context, const ScanSpec *spec, const DataFile *files,
                  size_t file_count, Positions wanted, Operator **out, Error *err);

/* Whether `rows` is a scan without a filter. Its cursors can then be read a column at a time, with
 * the functions below in place of `next`, so that long runs of rows still fit in the cache. */
bool scan_gives_columns(const Operator *rows);
/* Moves to a run of up to `batches` batches. `*out` has no rows at the end, and is valid until the
 * next call. */
Status scan_next_run(Cursor *base, uint32_t batches, Selection *out, Error *err);
/* Each column of a run may be loaded once. `context` is the cursor. */
StatusCode scan_load_column(void *context, size_t column, Vector **out, Error *err);
/* Makes the next run start where this one did, even after a failure to load. */
void scan_go_back(Cursor *base);
