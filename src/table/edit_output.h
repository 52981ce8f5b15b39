/* The whole rows that an edit gives off: updated rows that leave their file, and the change data
 * feed. One thread at a time uses an EditOutput. */
#pragma once

#include "table/edit_rows.h"

/* Of one file. The caller sets the public members. */
typedef struct EditOutput {
    const RowPlan *plan;
    const DataFile *file;
    const ParquetFile *parquet;
    size_t worker, split; /* passed on to the writers */

    /* Private. */
    FileScan *scan; /* of every row */
    uint32_t *stay_storage;
} EditOutput;

void edit_output_release(EditOutput *output);

/* Writes what a row group's changes give off. `*staying` is the positions in `changes->updated` of
 * the rows that are to be changed in their file; it is valid until the next call. */
Status edit_output_write(EditOutput *output, size_t row_group, const RowChanges *changes,
                         Selection *staying, Error *err);
/* One column's old values at ascending rows of a row group, as a flat vector. */
Status edit_output_old_values(EditOutput *output, size_t row_group, size_t column, Selection rows,
                              Vector **out, Error *err);
