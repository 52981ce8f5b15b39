/* Which rows of one data file a scan can pass over unread, by the statistics in the file. */
#pragma once

#include "table/file_scan.h"

typedef struct RowRange {
    uint32_t start, end;
} RowRange;
typedef LIST(RowRange) RowRanges;

typedef struct FilePruner {
    const ScanSpec *spec;
    const ParquetFile *file;
    const Value **partition_values; /* by position in the schema; NULL for a stored column */

    /* Private. */
    Arena *arena;
    uint8_t *keep_row_group; /* NULL when all are kept */
    LIST(FieldPath) paths;   /* the stored fields that the predicate asked about */
} FilePruner;

/* Prunes the row groups of a pruner whose public members are set. It then lives in `arena`. */
Status file_pruner_start(FilePruner *pruner, Arena *arena, Error *err);
/* The rows of a row group that cannot pass, ordered by their starts. They may overlap. */
Status file_pruner_find_gaps(const FilePruner *pruner, size_t row_group, Arena *arena,
                             RowRanges *out, Error *err);
