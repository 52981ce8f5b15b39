/* One side of a join or a MERGE, held in memory, and the search for the pairs of rows that satisfy
 * a condition. Equalities between the sides are hashed, and the rest is tested pair by pair. */
#pragma once

#include "exec/partitions.h"
#include "exec/row_store.h"

typedef struct JoinTable JoinTable;

/* Reads nothing yet. `condition` may be NULL. With `tracks_matches`, probers note which held rows
 * they have paired. The table lives in the arena. */
Status join_table_create(const ExecContext *context, Layout probe_layout, Operator *held,
                         Expr *condition, bool tracks_matches, JoinTable **out, Error *err);
/* Says, before the build, that only which held rows have a match matters, and not the pairs. */
void join_table_only_track(JoinTable *table);
/* Drains the held side. Threads then share the table. */
Status join_table_build(JoinTable *table, Error *err);

/* Gives up the rows before the arena does. */
void join_table_release(void *object);

Expr *join_table_condition(const JoinTable *table);
Exprs join_table_probe_keys(const JoinTable *table);
uint64_t join_table_row_count(const JoinTable *table);
/* The columns that a join of `left` with the table gives. */
Status join_layout(const JoinTable *table, JoinType type, Layout left, Layout *out, Error *err);

/* The held side if it did not fit in memory, else NULL. Such a table is good only for this join,
 * whose `left` needs just the columns that the condition reads. */
const Partitions *join_table_spilled(const JoinTable *table);
Status join_spilled(const ExecContext *context, JoinType type, Operator *left,
                    const JoinTable *table, Operator **out, Error *err);

const RowStore *join_table_rows(const JoinTable *table);
/* A predicate on the probing side that holds for every row whose keys are in the table. */
Status join_table_key_predicate(JoinTable *table, Expr **out, Error *err);
uint32_t join_table_key_count(const JoinTable *table);
/* The values that are held for one of the probe keys. */
Status join_table_key_set(JoinTable *table, const Expr *probe_key, const ValueSet **out,
                          Error *err);
/* The table of an operator from exec_join, which is built before the left side starts. */
JoinTable *join_table_of(const Operator *join);
/* Lets such an operator leave out the vectors of other columns, for a projection that follows. */
void join_want_only(Operator *self, const Layout *wanted);
/* The held rows that some prober has paired, or that none has, to be run when all probing is over.
 */
Status join_table_held_rows(const JoinTable *table, bool matched, Operator **out, Error *err);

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
