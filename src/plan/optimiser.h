/* What the optimiser's passes share. They change a copy of the plan in place. */
#pragma once

#include "plan/node.h"

/* What is known of one column. */
typedef struct ColumnFacts {
    const Type *type;
    size_t owner;     /* the number of the node that defines it */
    Expr *definition; /* what it stands for below its owner, if that can be said */
    size_t mark;      /* for telling repeats within one list */
} ColumnFacts;

typedef struct Optimiser {
    Statement *statement;
    Arena *arena;
    Error *err;
    Purpose purpose;
    ColumnFacts *facts; /* by ColumnId */
    size_t node_count;
    size_t last_mark;
} Optimiser;

static inline bool node_covers(const Optimiser *optimiser, const PlanNode *node, ColumnId id) {
    size_t owner = optimiser->facts[id].owner;
    return owner >= node->first && owner <= node->last;
}

/* Applies `terms` to the rows of `*node`, and moves them and the filters below as far down as they
 * may go. */
Status push_filters(Optimiser *optimiser, PlanNode **node, Exprs terms);
/* Sets each node's output, and drops what nothing reads. `wanted` may hold repeats, and columns
 * from elsewhere. */
Status prune_columns(Optimiser *optimiser, PlanNode *node, ColumnIds wanted);
