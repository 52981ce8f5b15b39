/* Reading Parquet. An open file is immutable and shared between threads; a column reader belongs
 * to one. Damage is an error that names the file. */
#pragma once

#include "base/runtime.h"
#include "column/bounds.h"

typedef struct ParquetFile ParquetFile;

Status parquet_open(const Runtime *runtime, const char *path, ParquetFile **out, Error *err);
void parquet_close(ParquetFile **file);

/* The file's own schema, with types as Spark maps them, all nullable. */
Status parquet_schema(const ParquetFile *file, Arena *arena, const Type **out, Error *err);
size_t parquet_row_group_count(const ParquetFile *file);
uint32_t parquet_row_group_rows(const ParquetFile *file, size_t row_group);
/* The runtime's batch size, or fewer where that many rows would be far over BATCH_BYTES. */
Status parquet_batch_rows(const ParquetFile *file, size_t row_group, uint32_t *out, Error *err);

typedef struct ParquetColumn ParquetColumn;

/* A struct's field with this as its stored name is in no file, and so reads as NULL. */
extern const StoredName UNREAD_FIELD;

/* Reads the top-level column that `field` names, as `field`'s type: struct fields are matched by
 * name, those not asked for are not read, a missing column or field is NULL, and narrower stored
 * types are widened. Nothing is fetched until rows are read. */
Status parquet_column_open(const ParquetFile *file, size_t row_group, const Field *field,
                           ParquetColumn **out, Error *err);
void parquet_column_close(ParquetColumn **column);

/* Gives `count` rows from `first_row` of the row group, which may not lie before the end of the
 * last read. Only `wanted` (ascending, counted from `first_row`) need be decoded, and a page with
 * no wanted row is not decompressed. Dictionary pages give dictionary vectors, which share one
 * `dictionary` for the whole chunk. */
Status parquet_column_read(ParquetColumn *column, uint32_t first_row, uint32_t count,
                           Selection wanted, Vector **out, Error *err);

/* The statistics of one field of `schema`, with a row for each row group. */
Status parquet_row_group_bounds(const ParquetFile *file, const Type *schema, FieldPath path,
                                Bounds *out, Error *err);
/* The same with a row for each page of one chunk; `row_count` tells where pages start. All NULL
 * when the chunk has no page index. */
Status parquet_page_bounds(const ParquetFile *file, size_t row_group, const Type *schema,
                           FieldPath path, Bounds *out, Error *err);
