/* The changed copy of one data file, for a table without deletion vectors. It is begun only when
 * some row both survives and has to be written. */
#pragma once

#include "delta/row_set.h"
#include "formats/parquet/editor.h"
#include "table/edit_output.h"

/* The caller sets the public members. */
typedef struct FileCopy {
    EditOutput *output;    /* which names the file */
    const RowSet *removed; /* the rows to leave out, known as far as the copy is asked to go */

    /* Private. */
    NewFile file;
    ParquetEditor *editor;
    size_t next_group;
    uint64_t next_row;
    int64_t updated_rows;
} FileCopy;

void file_copy_release(FileCopy *copy);
/* Copies the row groups up to this one, in which the `staying` ones of the updated rows change. */
Status file_copy_change(FileCopy *copy, size_t row_group, const RowChanges *changes,
                        Selection staying, Error *err);
/* Copies the rest, and adds the file to the transaction unless it has no rows. */
Status file_copy_finish(FileCopy *copy, int64_t *unchanged_rows, Error *err);
