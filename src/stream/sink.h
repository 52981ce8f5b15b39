/* Where a query's batches go. */
#pragma once

#include "stream/step.h"

typedef struct Delivery {
    Statement *statement;
    const char *query_id;
    int64_t batch;
    OutputRows mode;
    const Type *schema;
    Operator *rows;    /* all are read, even of a batch that the sink has had before */
    int64_t row_count; /* set by the sink; -1 if it cannot tell */
    bool is_repeated;  /* an earlier run planned it, and may have delivered it */
} Delivery;

/* The first member of each kind. */
typedef struct StreamSink {
    const char *description;
    /* May be NULL. Called once when the query has its checkpoint, with the number of the last batch
     * that was planned, and no rows. */
    StatusCode (*prepare)(struct StreamSink *self, Delivery *delivery, Error *err);
    StatusCode (*write)(struct StreamSink *self, Delivery *delivery, Error *err);
} StreamSink;

/* These live in the arena, as must their arguments. */
/* `table` has no parts if `write` names a path. */
Status sink_to_delta(Arena *arena, AstName table, AstWrite write, StreamSink **out, Error *err);
/* `*view` holds the rows so far, for any thread to read. The arena has a reference to it. */
Status sink_to_memory(Arena *arena, const Type *schema, DataFrame **view, StreamSink **out,
                      Error *err);
Status sink_to_nowhere(Arena *arena, StreamSink **out, Error *err);
/* For a sink's `prepare`: fails if the table, which need not exist, has a later batch of the query
 * as its txnVersion. Batches that were planned anew would be taken for those, and be lost. */
Status sink_check_table(const Delivery *delivery, const AstName *table, Error *err);
/* Computes the rows, and notes their count. */
Status delivery_hold(Delivery *delivery, DataFrame **out, Error *err);
