/* What the optimiser's passes share. They change a copy of the plan in place. */
#pragma once

#include "plan/node.h"

/* The values of a source's column, roughly. */
typedef struct ColumnSpread {
    double rows, distinct;
    double low, width; /* of their range; the width is 0 if that is unknown */
} ColumnSpread;

/* Whether a value is read whole, and else which of its fields are. */
typedef struct FieldUse {
    bool is_whole;
    struct FieldUse *fields; /* NULL if none is read by itself */
} FieldUse;

/* What is known of one column. */
typedef struct ColumnFacts {
    const Type *type;
    size_t owner;           /* the number of the node that defines it */
    Expr *definition;       /* what it stands for below its owner, if that can be said */
    size_t mark;            /* for telling repeats within one list */
    const PlanNode *source; /* its owner, if that has no input */
    ColumnSpread spread;    /* zeroed until it is needed */
    FieldUse use;
} ColumnFacts;

typedef struct Optimiser {
    Statement *statement;
    Arena *arena;
    Error *err;
    Purpose purpose;
    ColumnFacts *facts; /* by ColumnId */
    size_t node_count;
    size_t last_mark;
    bool has_joins;
} Optimiser;

static inline bool node_covers(const Optimiser *optimiser, const PlanNode *node, ColumnId id) {
    size_t owner = optimiser->facts[id].owner;
    return owner >= node->first && owner <= node->last;
}

/* Whether `expr` reads only columns of `node`. */
bool node_supplies(const Optimiser *optimiser, const PlanNode *node, const Expr *expr);
/* If `term` is an equality between the two sides of `join`, its part that reads the left. */
Expr *join_probe_key(const Optimiser *optimiser, const PlanNode *join, const Expr *term);
/* Puts a filter over `*node`, unless there are no terms. */
Status filter_here(Optimiser *optimiser, PlanNode **node, Exprs terms);
/* Puts `value` in the place of every column that `expr` reads. */
Status replace_columns(Optimiser *optimiser, Expr *expr, Expr *value, Expr **out);

/* ---- The passes, in their order ---- */

/* Applies `terms` to the rows of `*node`, and moves them and the filters below as far down as they
 * may go. */
Status push_filters(Optimiser *optimiser, PlanNode **node, Exprs terms);
/* Also calls estimate_node for every node. */
Status order_joins(Optimiser *optimiser, PlanNode **place);
/* Sets each node's output, and drops what nothing reads. `wanted` may hold repeats, and columns
 * from elsewhere. */
Status prune_columns(Optimiser *optimiser, PlanNode *node, ColumnIds wanted);
Status prune_fields(Optimiser *optimiser, PlanNode *root, Exprs outputs);
Status plan_runtime_filters(Optimiser *optimiser, PlanNode *join);
Status plan_wanted_ends(Optimiser *optimiser, const PlanNode *node);

/* ---- implied_terms.c. Each appends to `out`. ---- */

/* Terms that together say what `term` says. */
Status factor_term(Optimiser *optimiser, Expr *term, Exprs *out);
/* Terms that follow from `term`, and read only `side`. */
Status imply_for_side(Optimiser *optimiser, Expr *term, const PlanNode *side, Exprs *out);
/* Terms for `side` that follow from a join's condition and what is `known` of its other side. */
Status imply_across_keys(Optimiser *optimiser, Exprs condition, Exprs known, const PlanNode *side,
                         Exprs *out);
/* The column that `term` makes the same as column `id`, or NULL. */
Expr *equal_column(const Expr *term, ColumnId id);
/* Whether no row passes in which all the columns of `side` are NULL. */
bool rejects_nulls(const Optimiser *optimiser, const Expr *term, const PlanNode *side);

/* ---- estimate.c ---- */

/* Sets the node's rows from those of its inputs, and chooses a table's files. */
Status estimate_node(Optimiser *optimiser, PlanNode *node);
/* The share of rows that pass. */
Status estimate_share(Optimiser *optimiser, Exprs terms, double *out);

/* Of the two sides of an equality: how many values they share, and the rows of the smaller source.
 * Zeroed, it is unknown. */
typedef struct KeySpread {
    double distinct, rows;
} KeySpread;
Status estimate_key(Optimiser *optimiser, const Expr *equality, KeySpread *out);

/* The terms of an inner join; it starts zeroed. */
typedef struct Pairing {
    unsigned key_count, other_count;
    double combinations, most_combinations;
} Pairing;
void pairing_add_key(Pairing *pairing, KeySpread key);
double pairing_rows(const Pairing *pairing, double left_rows, double right_rows);
