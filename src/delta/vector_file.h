/* The bytes of deletion vectors. */
#pragma once

#include "delta/row_set.h"
#include "delta/transaction.h"

/* Adds to `out` the rows of a data file's vector, which must lie before `row_count`. Any damage is
 * an error, since ignoring it would bring deleted rows back. */
Status vector_file_read(const DeletionVector *vector, uint64_t row_count, RowSet *out, Error *err);

/* Packs the vectors of one transaction into few files. */
typedef struct VectorWriter VectorWriter;

Status vector_writer_create(Budget *budget, Transaction *transaction, VectorWriter **out,
                            Error *err);
void vector_writer_destroy(VectorWriter **writer);
/* Makes `deleted` the vector of a file that has `row_count` rows and its action. Thread-safe. */
Status vector_writer_add(VectorWriter *writer, const DataFile *file, uint64_t row_count,
                         const RowSet *deleted, Error *err);
Status vector_writer_finish(VectorWriter *writer, Error *err);
