/* One side of a join or a MERGE, held in memory, and the search for the pairs of rows that satisfy
 * a condition. Equalities between the sides are hashed, and the rest is tested pair by pair. */
#pragma once

#include "exec/operators.h"
#include "exec/row_store.h"

typedef struct JoinTable JoinTable;

/* Reads nothing yet. `condition` may be NULL. With `tracks_matches`, probers note which held rows
 * they have paired. The table lives in the arena. */
Status join_table_create(const ExecContext *context, Layout probe_layout, Operator *held,
                         Expr *condition, bool tracks_matches, JoinTable **out, Error *err);
/* Drains the held side. Threads then share the table. */
Status join_table_build(JoinTable *table, Error *err);

const Expr *join_table_condition(const JoinTable *table);
const RowStore *join_table_rows(const JoinTable *table);
/* A predicate on the probing side that holds for every row whose keys are in the table. */
Status join_table_key_predicate(const JoinTable *table, Expr **out, Error *err);
/* The held rows that no prober has paired, to be run when all probing is over. */
Status join_table_unmatched(const JoinTable *table, Operator **out, Error *err);

/* Ordered by probing row. */
typedef struct Pairs {
    const uint32_t *probe_rows, *held_rows;
    uint32_t count;
} Pairs;

/* One thread at a time. */
typedef struct Prober Prober;

/* `any_pair` says that one pair for a probing row is enough, though more may come. */
Status prober_create(const JoinTable *table, bool any_pair, Prober **out, Error *err);
void prober_destroy(Prober **prober);
/* Borrows a batch, of which it reads only the condition's columns, until the pairs run out. */
Status prober_start(Prober *prober, const Batch *batch, Error *err);
/* Valid until the next call; no pairs is the end. */
Status prober_next(Prober *prober, Pairs *out, Error *err);
