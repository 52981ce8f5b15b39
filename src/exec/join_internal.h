/* What a join's table and its probers share. */
#pragma once

#include "exec/join_ranges.h"
#include "exec/join_table.h"

struct JoinTable {
    ExecContext context;
    Operator *held;
    Expr *condition;
    Layout probe_layout;
    Layout pair_layout; /* the probing side's columns, then the held side's */
    Exprs probe_keys, held_keys;
    LIST(bool) null_safe;
    Expr *residual; /* or NULL */
    bool *residual_reads;
    RangeBounds bounds;
    bool tracks_matches, only_tracks;
    ValueSet **key_sets; /* by key; made when asked for */

    Partitions *spilled;
    _Atomic uint64_t spilled_rows;

    RowStore *rows;
    JoinIndex index;
    JoinRanges ranges;
    atomic_bool *matched;
};

/* Where all the rows of a key match alike, probers mark only the first. */
static inline bool marks_only_first(const JoinTable *table) {
    return table->only_tracks && !table->residual;
}
