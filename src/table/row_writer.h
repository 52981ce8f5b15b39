/* Rows, in their order, into one file or one stream of text. One thread at a time calls a writer,
 * which spreads its work over the pool. */
#pragma once

#include "exec/operator.h"
#include "table/row_format.h"

typedef struct RowDestination {
    OutputFile *file; /* which the caller finishes */
    /* Gets the text if there is no file, on the thread that calls the writer. */
    StatusCode (*write)(void *context, Slice text, Error *err);
    void *context;
} RowDestination;

typedef struct RowWriter RowWriter;

/* Borrows the format. */
Status row_writer_create(const Runtime *runtime, const RowFormat *format,
                         RowDestination destination, RowWriter **out, Error *err);
void row_writer_destroy(RowWriter **writer);
/* Moves the batch away, and holds it until there is a window of them or an empty one comes. */
Status row_writer_append(RowWriter *writer, Batch *batch, Error *err);
/* Instead of that: takes all the rows. */
Status row_writer_drain(RowWriter *writer, Operator *rows, int64_t *row_count, Error *err);
Status row_writer_finish(RowWriter *writer, Error *err);
