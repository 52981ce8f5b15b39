/* A table of groups with the states of their aggregate calls. One thread at a time. */
#pragma once

#include "exec/operators.h"
#include "exec/projection.h"

typedef struct CallState {
    Projection arguments;
    Evaluator *filter;
    Accumulator *accumulator;
} CallState;

/* Zeroed, it has not been started. */
typedef struct Groups {
    Projection keys;
    KeyTable *table; /* NULL without keys */
    CallState *calls;
    size_t worker;
} Groups;

/* What all the tables of one GROUP BY share. */
typedef struct Aggregation {
    ExecContext context;
    Layout input, output;
    Exprs keys;
    AggregateCalls calls;
    /* The keys and arguments of a DISTINCT call go to `gather`, and not to its accumulator. */
    Sink gather;
    void **gatherers;    /* by call, the sink's state; or NULL */
    atomic_bool is_full; /* memory is short, and no more groups are made */
} Aggregation;

Status groups_init(const Aggregation *aggregation, Groups *groups, Error *err);
void groups_release(const Aggregation *aggregation, Groups *groups);
uint32_t groups_count(const Groups *groups);

/* Adds the selected rows, whose `keys` are evaluated, and sets ids[i] for the i-th of them.
 * Without keys, both are NULL. */
Status groups_add(const Aggregation *aggregation, Groups *groups, Vector *const *keys,
                  const Batch *batch, uint32_t *ids, Error *err);
/* Adds the rows whose groups exist, and leaves the others selected. */
Status groups_add_known(const Aggregation *aggregation, Groups *groups, Batch *batch, Error *err);
/* Spends `from`. After the last, `into` can only be finished. */
Status groups_merge(const Aggregation *aggregation, Groups *into, Groups *from, bool is_last,
                    Error *err);
/* A row for each group. The table can then only be released. */
Status groups_finish(const Aggregation *aggregation, Groups *groups, Batch *out, Error *err);

/* Moves the keys to the first columns of a new batch. Without a table, that has one row. */
Status key_table_take_batch(Budget *budget, KeyTable *table, size_t key_count, size_t column_count,
                            Batch *out, Error *err);
