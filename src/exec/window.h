/* Window functions over sorted rows. */
#pragma once

#include "exec/operators.h"

typedef enum EdgeKind {
    EDGE_UNBOUNDED, /* that end of the partition */
    EDGE_ROWS,      /* `offset` rows after the current one */
    EDGE_PEERS,     /* that end of the rows that tie with the current one */
    EDGE_VALUE,     /* that end of the rows whose `key` is the current row's `bound` */
} EdgeKind;

typedef struct FrameEdge {
    EdgeKind kind;
    int32_t offset;
    Expr *key, *bound; /* of one type, and in the order of the window's first sort key */
} FrameEdge;

enum { FRAME_START, FRAME_END };

typedef enum WindowKind {
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK, /* this and the next two have the whole partition as their frame */
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    /* The first argument in the frame's nth row, from either end. With no such row, the second
     * argument in the current row, or NULL. */
    WINDOW_NTH,
    WINDOW_NTH_LAST,
    WINDOW_AGGREGATE,
} WindowKind;

typedef struct WindowCall {
    WindowKind kind;
    AggregateCall call; /* only WINDOW_AGGREGATE has a `function` */
    size_t order_count; /* it sees only this many of the window's sort keys */
    FrameEdge edges[2];
    int64_t n; /* also ntile's buckets */
    bool ignore_nulls;
} WindowCall;
typedef LIST(WindowCall) WindowCalls;

/* Sorts by `partition` and `order`, which are deterministic, and adds `columns`, one for each call,
 * after the input's. */
Status exec_window(const ExecContext *context, Operator *input, Exprs partition, SortKeys order,
                   WindowCalls calls, Layout columns, Operator **out, Error *err);
