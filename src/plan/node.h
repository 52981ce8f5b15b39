/* The nodes of a bound plan. Each column is defined by exactly one node, and can be read by any
 * node above it, up to an aggregate or a set operation. So a projection only adds columns; which
 * ones are carried along is worked out last. Names belong to scopes, not to nodes. */
#pragma once

#include "plan/plan.h"
#include "table/sources.h"

typedef enum NodeKind {
    NODE_TABLE,
    NODE_FILES,
    NODE_VIEW_SOURCE,
    NODE_SHARED,
    NODE_VALUES,
    NODE_RANGE,
    NODE_FILTER,
    NODE_PROJECT,
    NODE_AGGREGATE,
    NODE_RANKING,
    NODE_SORT,
    NODE_LIMIT,
    NODE_JOIN,
    NODE_UNION,
    NODE_INTERSECT,
    NODE_EXCEPT,
} NodeKind;

/* A WITH query whose readers all get the same run of it: it is not deterministic, or is too large
 * to be planned for each. */
typedef struct SharedQuery {
    const char *name;
    PlanNode *root;
    Exprs outputs;
    size_t readers;
    bool has_run;
    Batch rows;
} SharedQuery;

struct PlanNode {
    NodeKind kind;
    size_t depth; /* at most LIMIT_PLAN_DEPTH */
    LIST(PlanNode *) inputs;
    Layout columns; /* those that it defines, by ascending id, except in an aggregate */
    /* A projection's, one for each column; an aggregate's keys; a ranking's partition; the cells of
     * VALUES. */
    Exprs expressions;
    Exprs terms;    /* all must hold, and are tested in order: of a filter, a scan or a join */
    SortKeys order; /* of a sort or a ranking */
    union {
        struct {
            Table table; /* with the snapshot to read */
            FileSelection files;
        };
        struct {
            const FileSource *source;
            const char *location;
        };
        const View *view;
        SharedQuery *shared;
        size_t row_count; /* of VALUES */
        struct {
            int64_t start, step;
            uint64_t count;
        } range;
        AggregateCalls calls; /* `columns` has the keys and then these */
        Ranking ranking;
        struct {
            uint64_t offset, limit; /* a sort has a limit too; UINT64_MAX is none */
        };
        JoinType join;
        struct {
            bool all;
            Layout *input_columns; /* for each input, what stands for `columns` */
        };
    };

    /* ---- Set by the optimiser. ---- */
    size_t first, last; /* this node's number, and the highest below it */
    Layout output;      /* what the node above reads, by ascending id */
};

/* Makes a node over `*node`, unless that is NULL, and puts it in that one's place. */
Status node_wrap(Arena *arena, NodeKind kind, PlanNode **node, Error *err);
Status node_add_input(Arena *arena, PlanNode *node, PlanNode *input, Error *err);
/* Gives a projection or an aggregate a column for `expr`. */
Status node_define(Arena *arena, PlanNode *node, ColumnId id, Expr *expr, Error *err);

static inline PlanNode *node_input(const PlanNode *node) {
    return node->inputs.items[0];
}
/* Of a node that scans a table, files or a view's source. */
const Type *node_schema(const PlanNode *node);

typedef enum Purpose {
    PURPOSE_RUN,
    PURPOSE_RUN_EARLY, /* while binding goes on, so a shared query may yet get more readers */
    PURPOSE_EXPLAIN,
} Purpose;

/* Gives a new tree whose root supplies what `outputs` read, with its files chosen. */
Status optimise(Statement *statement, const PlanNode *root, Exprs outputs, Purpose purpose,
                PlanNode **out, Error *err);
/* plan_lower, for any tree. */
Status lower(Statement *statement, const PlanNode *root, Exprs outputs, Purpose purpose,
             Operator **out, Error *err);
