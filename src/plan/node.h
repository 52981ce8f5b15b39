/* The nodes of a bound plan. Each column is defined by exactly one node, and can be read by any
 * node above it, up to an aggregate or a set operation. So a projection only adds columns; which
 * ones are carried along is worked out last. Names belong to scopes, not to nodes. */
#pragma once

#include "exec/join_table.h"
#include "exec/stored_rows.h"
#include "exec/window.h"
#include "plan/plan.h"
#include "table/sources.h"

typedef enum NodeKind {
    NODE_TABLE,
    NODE_FILES,
    NODE_FRAME,
    NODE_SHARED,
    NODE_VALUES,
    NODE_RANGE,
    NODE_FILTER,
    NODE_PROJECT,
    NODE_AGGREGATE,
    NODE_WINDOW,
    NODE_EXPAND,   /* each row `row_count` times, with the next row of cells */
    NODE_GENERATE, /* the columns are those of exec_generate */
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
    bool is_pinned;   /* stored even for one reader */
    StoredRows *rows; /* once it has run */
} SharedQuery;

/* A scan's rows matter only if a join above it holds their key. */
typedef struct RuntimeFilter {
    const PlanNode *join;
    const Expr *probe_key; /* as the join has it */
    Expr *key;             /* in the scan's columns */
    double distinct;       /* roughly how many values it has */
} RuntimeFilter;

/* Of a table's rows, only the first so many in the order of one of its columns matter. */
typedef struct WantedEnd {
    SortKey key;
    uint64_t rows;
} WantedEnd;

struct PlanNode {
    NodeKind kind;
    size_t depth; /* at most LIMIT_PLAN_DEPTH */
    LIST(PlanNode *) inputs;
    Layout columns; /* those that it defines, by ascending id, except in an aggregate */
    /* A projection's, one for each column; an aggregate's keys; a window's partition; the cells of
     * VALUES or an expansion; the collection that generates rows. */
    Exprs expressions;
    Exprs terms; /* all must hold, and are tested in order: of a filter, a scan or a join */
    /* Of a join whose right side reads its left: the arguments are the `expressions`. */
    struct Subquery *lateral;
    const struct StreamMark *mark;    /* or NULL */
    SortKeys order;                   /* of a sort or a window */
    const Type *schema_with_metadata; /* of a scan; NULL unless the query names `_metadata` */
    union {
        struct {
            Table table; /* with the snapshot to read */
            FileSelection files;
        };
        struct {
            const FileSource *source;
            const char *location;
        };
        struct {
            const DataFrame *frame; /* a source */
            const char *view_name;  /* or NULL */
        };
        SharedQuery *shared;
        size_t row_count; /* of VALUES */
        struct {
            int64_t start, step;
            uint64_t count, split_count;
        } range;
        AggregateCalls calls; /* `columns` has the keys and then these */
        WindowCalls windows;  /* one for each column; they read only columns and constants */
        bool keeps_empty;     /* a generator is OUTER */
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
    bool is_decorrelated;
    size_t first, last;      /* this node's number, and the highest below it */
    Layout output;           /* what the node above reads, by ascending id */
    double rows;             /* an estimate */
    double source_rows;      /* of a node without inputs, before its terms */
    const Type *read_schema; /* of a scan: its schema, with the fields that it skips marked */
    bool wants_first_rows;   /* of a window: the filter above keeps only row number 1 */
    bool is_pulled;          /* of a sort: its rows are the statement's result */
    LIST(RuntimeFilter) runtime_filters;
    LIST(WantedEnd) wanted_ends; /* a row matters if it is at any of them */
    JoinTable *join_table;       /* once it is lowered */
};

/* Makes a node over `*node`, unless that is NULL, and puts it in that one's place. */
Status node_wrap(Arena *arena, NodeKind kind, PlanNode **node, Error *err);
Status node_add_input(Arena *arena, PlanNode *node, PlanNode *input, Error *err);
/* Gives a projection or an aggregate a column for `expr`. */
Status node_define(Arena *arena, PlanNode *node, ColumnId id, Expr *expr, Error *err);

/* Keeps a node deeper than its input, within the limit. */
Status node_deepen(PlanNode *node, const PlanNode *input, Error *err);
/* Puts a join in the place of its left side. */
Status node_join(Arena *arena, JoinType type, PlanNode **left, PlanNode *right, Exprs terms,
                 Error *err);

Status column_read(Statement *statement, LayoutColumn column, Expr **out, Error *err);
/* A new column that is named and typed after `value`. */
Status column_for(Statement *statement, const Expr *value, Expr **out, Error *err);
/* These give a node a new column: a projection, an aggregate, and an aggregate again. */
Status node_compute_column(Statement *statement, PlanNode *node, Expr *value, Expr **out,
                           Error *err);
Status node_add_key(Statement *statement, PlanNode *node, Expr *key, Expr **out, Error *err);
Status node_add_call(Statement *statement, PlanNode *node, const char *name, Exprs arguments,
                     Expr **out, Error *err);
/* Puts row_number() over `*node`. */
Status node_number_rows(Statement *statement, PlanNode **node, Exprs partition, SortKeys order,
                        Expr **out, Error *err);

/* Zeroed, it stands before a node's first expression. */
typedef struct ExpressionCursor {
    size_t list, position;
} ExpressionCursor;
Expr **node_next_expression(PlanNode *node, ExpressionCursor *cursor);
/* `expr` is the address of each expression that the node itself evaluates. */
#define FOR_EACH_EXPRESSION(expr, node)                                                            \
    for (ExpressionCursor expr##_cursor = {0}; expr##_cursor.list != SIZE_MAX;                     \
         expr##_cursor.list = SIZE_MAX)                                                            \
        for (Expr * *expr; (expr = node_next_expression(node, &expr##_cursor));)

/* Whether two runs of it give the same rows. */
bool node_is_repeatable(PlanNode *node);
/* Makes it so, if need be by storing its rows. The node keeps its address and its columns. */
Status node_make_repeatable(Statement *statement, PlanNode *node, Error *err);

static inline PlanNode *node_input(const PlanNode *node) {
    return node->inputs.items[0];
}
/* Whether it is a window that keeps the rows of each value of the column apart. */
bool node_partitions_by(const PlanNode *node, ColumnId id);
/* Of a node that scans a table, files or a frame. */
const Type *node_schema(const PlanNode *node);

typedef enum Purpose {
    PURPOSE_RUN,
    PURPOSE_RUN_EARLY, /* while binding goes on, so a shared query may yet get more readers */
    PURPOSE_GIVE,      /* to a reader that takes the splits in order */
    PURPOSE_EXPLAIN,
} Purpose;

/* Gives a new tree whose root supplies what `outputs` read, with its files chosen. */
Status optimise(Statement *statement, PlanNode *root, Exprs outputs, Purpose purpose,
                PlanNode **out, Error *err);
/* plan_lower, for any tree. */
Status lower(Statement *statement, PlanNode *root, Exprs outputs, Purpose purpose, Operator **out,
             Error *err);
/* Unless it has run. */
Status shared_query_run(Statement *statement, SharedQuery *shared, Error *err);
/* The first leaves the node's runtime filters and wanted ends aside. */
Status lower_scan(Statement *statement, const PlanNode *node, Operator **out, Error *err);
Status lower_filtered_scan(Statement *statement, const PlanNode *node, Operator **out, Error *err);
/* Chooses a table's files anew, by its terms. Of `query`, only the flags need be set. */
Status node_select_files(Statement *statement, PlanNode *table, FileQuery query, Error *err);
/* A term that holds for all the rows at a table's wanted ends, or NULL. It reads one file. */
Status wanted_ends_term(Statement *statement, const PlanNode *table, Expr **out, Error *err);
/* For such an aggregate over an expansion, `*rows` starts as the expansion's input. */
bool node_groups_before_expanding(PlanNode *node);
Status lower_grouping_sets(Statement *statement, const PlanNode *node, Operator **rows, Error *err);
