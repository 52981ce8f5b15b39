/* Edits one chunk of a flat column while it stays encoded: PLAIN values, dictionary indices and
 * booleans, in pages of either version. */
#pragma once

#include "formats/parquet/assembler.h"
#include "formats/parquet/editor.h"

/* What happens to one column of one row group. */
typedef struct ColumnEdit {
    const ParquetFile *file;
    size_t row_group;
    const Field *field;
    Selection deleted;
    ColumnPatch patch; /* with no rows if the column is not assigned */
} ColumnEdit;

/* Spliced pages are a little larger than freshly compressed ones, and that adds up over edits. */
typedef struct SpliceAccount {
    bool allowed;
    int64_t excess_bytes;       /* that splices have added */
    int64_t recompressed_bytes; /* the old size of the pages that were compressed afresh */
} SpliceAccount;

/* Working memory for one thread, which keeps its buffers from chunk to chunk. */
typedef struct Patcher Patcher;

Status patcher_create(Budget *budget, Patcher **out, Error *err);
void patcher_destroy(Patcher **patcher);

bool patcher_knows_encodings(const ColumnChunk *chunk);

/* The column is a top-level leaf that is native to the field's type and has ordered values.
 * `chunk` is empty, and has the stored chunk's format and codec. With an `assembler` that is at
 * this column, each page goes there as soon as it is made. */
Status patch_chunk(Patcher *patcher, const ColumnEdit *edit, SpliceAccount *account,
                   EncodedChunk *chunk, Assembler *assembler, Error *err);
