/* What the parts of the window operator share. Rows are numbered through the whole sorted stream,
 * so from one row to the next neither end of a frame ever moves back. */
#pragma once

#include "exec/tape.h"
#include "exec/window.h"

/* The rows start..end; an empty one has start == end. */
typedef struct Frame {
    int64_t start, end;
} Frame;

/* One call's work on one chunk of the tape. */
typedef struct FrameTask {
    const Runtime *runtime;
    const WindowCall *window;
    Tape *tape;
    size_t first_argument; /* among the tape's columns */
    const Batch *current;
    const int64_t *starts, *ends; /* for each row of `current` */
} FrameTask;

static inline Frame frame_of(const FrameTask *task, uint32_t row) {
    return (Frame){task->starts[row], MAX(task->starts[row], task->ends[row])};
}

static inline bool starts_unbounded(const WindowCall *window) {
    return window->edges[FRAME_START].kind == EDGE_UNBOUNDED;
}

/* ---- window_nth.c ---- */

/* Zeroed, it has seen no rows. */
typedef struct NthState {
    TapeHead picker, scanner;
    int64_t scanned;
    int64_t *present; /* a queue of the frame's rows that are not NULL */
    size_t front, back, capacity;
} NthState;

/* Both of these set `*needed` to the first row that later chunks may read. */
Status nth_compute(NthState *state, const FrameTask *task, Vector **out, int64_t *needed,
                   Error *err);
void nth_release(NthState *state);

/* ---- window_aggregate.c ---- */

enum { SMALL_FRAME = 32 }; /* up to this many reals are added in their order, as Spark does */

/* Zeroed, it has seen no rows. */
typedef struct SlidingState {
    TapeHead front, back;
    Frame last;
    Vector *last_results; /* whose last row is for `last` */

    int64_t pivot, tail_end;
    Accumulator *tail;   /* pivot..tail_end */
    Accumulator *blocks; /* group i: from the start of block i to the pivot */
    int64_t blocks_start;
    Accumulator *suffixes; /* group i: from row suffixes_start + i to the pivot */
    int64_t suffixes_start, suffixes_end;
} SlidingState;

Status sliding_compute(SlidingState *state, const FrameTask *task, Vector **out, int64_t *needed,
                       Error *err);
void sliding_release(SlidingState *state);

/* ---- window_chain.c ---- */

/* A chunk's distinct frames, each of which is a group of `results`. */
typedef struct Chain {
    const FrameTask *task;
    SlidingState *state;
    Accumulator *results;
    const Frame *frames;
    uint32_t count;
} Chain;

/* For an accumulator that can extend, and frames that start with their partitions. The state's tail
 * holds the last frame. */
Status chain_running(const Chain *chain, Error *err);
bool chain_suits_moving(const Chain *chain);
Status chain_moving(const Chain *chain, Error *err);
