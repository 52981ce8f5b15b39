/* Writes the live rows of some data files anew, which is all that compaction, Z-order, clustering
 * and purging do. They differ in the files that they choose (table/bins.h) and in the order. */
#pragma once

#include "delta/clustering.h"
#include "exec/operators.h"
#include "table/write.h"

/* Files of one partition, oldest first. */
typedef LIST(DataFile) Bin;
typedef LIST(Bin) Bins;

typedef struct Rewrite {
    const ExecContext *context;
    Transaction *transaction;
    WriteOptions options;
    /* With none, the rows keep their order and a bin becomes one file. Otherwise they are sorted,
     * by one column or in Z-order, and `options.file_bytes` of 0 is chosen by the bin's size. */
    ColumnPaths order;
} Rewrite;

/* Removes the bins' files from the transaction, and adds the new ones. */
Status table_rewrite(const Rewrite *rewrite, const Bin *bins, size_t bin_count, Error *err);

static inline int64_t bin_size_bytes(Bin bin) {
    int64_t size = 0;
    FOR_EACH (file, bin)
        size += file->size_bytes;
    return size;
}
