/* An evaluator's own tree, which mirrors the expression and holds what is kept between batches. */
#pragma once

#include "expr/call.h"

typedef struct Node Node;

typedef struct Input {
    Vector *const *columns;
    const Vector *only; /* if set, what every column reads as */
    uint32_t row_count;
} Input;

/* What a node that reads one column gave for each entry of that column's dictionary. */
typedef struct DictionaryCache {
    Vector *dictionary;
    Vector *results;    /* flat; one more row, the last, is the result for NULL */
    uint64_t rows_seen; /* with this dictionary */
    bool gives_null;    /* for some entry */
    bool passes_none;   /* as a predicate */
    bool raises;        /* for some entry, which need not be in use */
} DictionaryCache;

enum { READS_NOTHING = -1, READS_MANY = -2 };

struct Node {
    const Expr *expr;
    Budget *budget;
    Special special;
    Node **children;
    size_t child_count;
    Node **members;
    /* A lambda's. The columns of the body are the parameters, and then the children: the columns
     * and variables from outside that it reads. */
    Node *body;
    ptrdiff_t column; /* the position of the one column that it reads, or READS_... */
    Vector *literal;
    Driver *driver;
    DictionaryCache *cache;
    RowBuffer selected, remaining;
    bool has_part;
    uint32_t part; /* see evaluator_set_part */
    Node *next;    /* in the evaluator */
};

/* As evaluator_run and evaluator_filter. node_compute passes by the node's cache. */
Status node_run(Node *node, const Input *input, Selection rows, Vector **out, Error *err);
Status node_compute(Node *node, const Input *input, Selection rows, Vector **out, Error *err);
Status node_filter(Node *node, const Input *input, Selection rows, Selection *out, Error *err);

/* branch.c: the nodes that give each child only some of the rows. */
Status run_connective(Node *node, const Input *input, Selection rows, Vector **out, Error *err);
Status filter_and(Node *node, const Input *input, Selection rows, Selection *out, Error *err);
Status filter_or(Node *node, const Input *input, Selection rows, Selection *out, Error *err);
Status run_case(Node *node, const Input *input, Selection rows, Vector **out, Error *err);
Status run_coalesce(Node *node, const Input *input, Selection rows, Vector **out, Error *err);

/* lambda.c: a call of SPECIAL_SHARE. */
Status run_shared(Node *node, const Input *input, Selection rows, Vector **out, Error *err);
Status filter_shared(Node *node, const Input *input, Selection rows, Selection *out, Error *err);

/* members.c: rebuilds a nested value. */
Status run_members(Node *node, const Vector *nested, Selection rows, Vector **out, Error *err);

/* dictionary.c. Gives the node's column if the cache can answer for it, and else NULL. */
const Vector *cache_prepare(Node *node, const Input *input, Selection rows, Error *scratch);
Status cache_run(Node *node, const Vector *column, Vector **out, Error *err);
Selection cache_filter(Node *node, const Vector *column, Selection rows);
void cache_release(DictionaryCache *cache);
