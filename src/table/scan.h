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
