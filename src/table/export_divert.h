/* Takes the rows of the first few partitions out of a stream, so that only the rest need sorting.
 */
#pragma once

#include "delta/snapshot.h"
#include "exec/operators.h"

typedef struct Diversion {
    Positions key_columns;
    uint32_t most_keys;
    /* Gets some rows of one key, in their order. Keys are numbered from 0. */
    StatusCode (*take)(void *context, uint32_t key, const Batch *batch, Selection rows, Error *err);
    /* Follows each window of batches, and may end the diverting. */
    StatusCode (*flush)(void *context, bool *goes_on, Error *err);
    void *context;
} Diversion;

/* The operator gives the rows that were not taken, in their order. */
Status export_divert(const ExecContext *context, Operator *input, Diversion diversion,
                     Operator **out, Error *err);
