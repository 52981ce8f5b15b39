/* Writes a changed copy of a Parquet file, in the same row order, without decoding what did not
 * change. Row groups, column chunks and pages are copied as bytes where they can be, and the rest
 * is patched while still encoded. A deleted or overwritten value does not survive in the copy: not
 * in a page, a dictionary, an index, a bloom filter or statistics. */
#pragma once

#include "formats/parquet/reader.h"
#include "formats/parquet/writer.h"

/* Row rows.rows[i] gets row i of `values`, which may have any shape. */
typedef struct ColumnPatch {
    Selection rows;
    const Vector *values; /* NULL if the column is not assigned */
} ColumnPatch;

/* Rows count from the start of the row group and ascend. No row is both deleted and patched. */
typedef struct RowGroupEdit {
    Selection deleted;
    const ColumnPatch *patches; /* one for each field of the schema, or NULL for none */
} RowGroupEdit;

/* Whether a file is compressed with this codec, and so can be patched into a copy that is. */
bool parquet_has_codec(const ParquetFile *file, Codec codec);

typedef struct ParquetEditor ParquetEditor;

/* The copy reads as `source` does under `schema`; stored columns that `schema` lacks are dropped.
 * With `copy` off, everything is decoded and encoded again. All pointers but `options` are
 * borrowed. */
Status parquet_editor_create(const Runtime *runtime, const ParquetFile *source, const Type *schema,
                             const ParquetOptions *options, bool copy, OutputFile *output,
                             ParquetEditor **out, Error *err);
void parquet_editor_destroy(ParquetEditor **editor);

/* Called for row groups in order; one that is left out, or loses all its rows, is not in the copy.
 * The work on its columns is spread over the pool. */
Status parquet_editor_apply(ParquetEditor *editor, size_t row_group, const RowGroupEdit *edit,
                            Error *err);
Status parquet_editor_finish(ParquetEditor *editor, Arena *arena, ParquetSummary *out, Error *err);
