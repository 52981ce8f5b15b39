/* Reads the rows of one data file that pass a filter and that its deletion vector leaves. Row
 * groups and pages are skipped by their statistics, the filter's terms run one by one on just the
 * columns that they need, and any other column is decoded only when asked for, and only for the
 * rows asked for. */
#pragma once

#include "column/batch.h"
#include "column/builder.h"
#include "store/store.h"
#include "table/file_columns.h"

/* Shared by all the files and threads of a scan. */
typedef struct ScanSpec {
    const Runtime *runtime;
    const Type *schema;
    Layout layout; /* a column for each field of the schema */
    Positions partition_columns;
    Expr *filter; /* rows that fail it are left out; may be NULL */
    Expr *skip;   /* only prunes; the caller includes what it wants of `filter`; may be NULL */
    /* If set, the schema's fields past this table's are those of file_columns.h. */
    const Metadata *table;
    bool ends_with_metadata; /* the same for the last field of loose files */
    Positions fetched; /* the columns beside the filter's that a remote file is asked for early */
    uint32_t batch_factor; /* if above 1, batches are so many times as long */
} ScanSpec;

static inline bool scan_makes_up(const ScanSpec *spec, size_t column) {
    return spec->table ? column >= spec->table->schema->field_count
                       : spec->ends_with_metadata && column + 1 == spec->schema->field_count;
}

/* Of a table's columns, which `layout` describes, and then `tracking_fields`. */
Status scan_spec_with_tracking(const Runtime *runtime, Arena *arena, const Metadata *metadata,
                               Layout layout, ScanSpec *out, Error *err);

typedef struct FileScan FileScan;

/* Borrows its arguments. One thread at a time uses a scan. */
Status file_scan_create(const ScanSpec *spec, const ParquetFile *parquet, const DataFile *file,
                        FileScan **out, Error *err);
void file_scan_destroy(FileScan **scan);

/* For a scan that will give ranges and no rows: it then waits for none of a row group's bytes. */
void file_scan_only_plan(FileScan *scan);
/* Moves to a row group. One that is pruned simply gives no batch. */
Status file_scan_start(FileScan *scan, size_t row_group, Error *err);
/* Leaves out the group's rows before `start_row` and from `end_row`. Comes right after
 * file_scan_start, and again, to go on with later rows, once these are all read. */
void file_scan_narrow(FileScan *scan, uint32_t start_row, uint32_t end_row);
/* After those two, for a remote file: adds the bytes that the row group's first batch waits for. */
Status file_scan_first_ranges(FileScan *scan, Arena *arena, ByteRanges *out, Error *err);
/* Shares a data file and its deletion vector, as input_share does. */
Status data_file_share(Arena *holder, const DataFile *file, Error *err);
/* The next run of the row group in which some row passes; zeroed at the end. The batch follows
 * `layout`, with NULL pointers for the columns not yet loaded. Its row 0 is row `*first_row`. */
Status file_scan_next(FileScan *scan, Batch *out, uint32_t *first_row, Error *err);
/* Loads a column of the latest batch for `rows`, unless it is loaded. So the rows of a first call
 * must cover those of later ones. */
Status file_scan_load(FileScan *scan, Batch *batch, size_t column, Selection rows, Error *err);
/* Appends a column's values at `rows`, which ascend, count from the start of the row group, and lie
 * in batches that did not load it. Different threads may do this for different columns at once. */
Status file_scan_copy(FileScan *scan, size_t column, Selection rows, VectorBuilder *out,
                      Error *err);
/* Makes the next batches `factor` times as long, in place of the spec's factor. */
void file_scan_lengthen(FileScan *scan, uint32_t factor);
/* Makes the next batch start where the last one did, even if a column of that one failed to load.
 */
void file_scan_go_back(FileScan *scan);
/* The most rows that a batch of the current row group has. */
uint32_t file_scan_batch_rows(const FileScan *scan);
