/* Rows into one Parquet file that belongs to no table. */
#pragma once

#include "exec/operator.h"
#include "formats/parquet/writer.h"

/* Keeps the order of the rows. The caller finishes `output`. */
Status export_parquet(Operator *rows, const Type *schema, const ParquetOptions *options,
                      OutputFile *output, int64_t *row_count, Error *err);
