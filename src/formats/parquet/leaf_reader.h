/* Reads the levels and values of one column chunk, forwards. */
#pragma once

#include "formats/parquet/conversion.h"
#include "formats/parquet/levels.h"

typedef struct LeafReader LeafReader;

/* Without a conversion only levels are read. Nothing is fetched yet. */
Status leaf_reader_create(const ParquetFile *file, size_t row_group, size_t leaf,
                          const Conversion *conversion, LeafReader **out, Error *err);
void leaf_reader_destroy(LeafReader **reader);

/* As parquet_column_read has them. At least one row is wanted. */
typedef struct RowRequest {
    uint32_t first_row, count;
    Selection wanted;
} RowRequest;

/* `*levels` cover all the rows, and are valid until the next call; those of a row that is not
 * wanted may be made up, alike in all the leaves of a list. `*out` has the leaf's own rows, which
 * within a list are its elements. */
Status leaf_reader_read(LeafReader *reader, const RowRequest *request, Levels *levels, Vector **out,
                        Error *err);
