/* Data skipping: what the log's partition values and statistics say about a predicate. */
#pragma once

#include "column/bounds.h"
#include "delta/actions.h"
#include "delta/snapshot.h"

typedef struct Skipping {
    Budget *budget;
    const Metadata *metadata;
    const FileQuery *query;
    bool use_statistics; /* else partition values alone */
} Skipping;

/* Clears keep[i] for each file that cannot hold a row that the query wants. Thread-safe. */
Status skipping_apply(const Skipping *skipping, const FileAction *const *files, uint32_t count,
                      uint8_t *keep, Error *err);
/* What the files say of one column. The caller releases `*out`, which comes zeroed. */
Status skipping_bounds(const Skipping *skipping, const FileAction *const *files, uint32_t count,
                       size_t column, Bounds *out, Error *err);
bool is_partition_column(const Metadata *metadata, size_t column);
/* numRecords, or -1. */
int64_t file_row_count(const FileAction *file);
