/* Writing Parquet: dictionary and plain pages with checksums, statistics and page indexes. */
#pragma once

#include "base/runtime.h"
#include "column/batch.h"
#include "column/bounds.h"
#include "formats/codec/codec.h"
#include "store/store.h"

enum { PARQUET_ROW_GROUP_ROWS = 512 << 10 };

/* A size of zero takes the default. */
typedef struct ParquetOptions {
    Codec codec;
    uint32_t page_rows;
    uint32_t row_group_rows;
    bool omit_statistics; /* and page indexes: for a file that is always read whole */
} ParquetOptions;

typedef struct ParquetSummary {
    uint64_t size_bytes;
    int64_t row_count;
    ColumnSummary *columns; /* one for each field of the schema */
} ParquetSummary;

/* One thread at a time calls a writer, which may spread its own work over the pool. */
typedef struct ParquetWriter ParquetWriter;

/* Borrows `output` and `schema`. The caller finishes `output` after parquet_writer_finish. */
Status parquet_writer_create(const Runtime *runtime, OutputFile *output, const Type *schema,
                             const ParquetOptions *options, ParquetWriter **out, Error *err);
void parquet_writer_destroy(ParquetWriter **writer);

/* One vector for each field of the schema. */
Status parquet_writer_append(ParquetWriter *writer, Vector *const *columns, Selection rows,
                             Error *err);
/* The same for many rows, which it holds until it has a window of them, or until the batch is
 * empty. It moves the batch away. Use either this or parquet_writer_append. */
Status parquet_writer_take(ParquetWriter *writer, Batch *batch, Error *err);
Status parquet_writer_finish(ParquetWriter *writer, Arena *arena, ParquetSummary *out, Error *err);
