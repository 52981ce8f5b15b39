/* What the parts of a table's writer share. write_window.c sorts a worker's rows by partition, and
 * write.c encodes them; write_wide.c does so a column at a time. */
#pragma once

#include "table/write_partition.h"
#include "table/write_spill.h"

enum {
    /* Past this many partitions a batch has only a few rows for each, so windows are longer and
       their batches are joined. */
    MANY_PARTITIONS = 200,
    LONG_WINDOW_FACTOR = 4,
};

typedef struct Pending {
    Batch batch;
    size_t split, sequence;
    Vector **data_columns; /* what its runs read, once it is parted */
} Pending;

/* A partition as one worker knows it. */
typedef struct Slot {
    Partition *partition;
    OpenGroup *own;
    uint32_t batch_rows; /* zero between batches */
    uint32_t run_count;  /* zero between windows */
    RowRun *next_run;
    GroupAppend append; /* what is left of the window's rows */
} Slot;

typedef struct SlotRun {
    uint32_t slot;
    RowRun run;
} SlotRun;

typedef LIST(uint32_t) SlotNumbers;

/* The batches that are not encoded yet. */
typedef struct Window {
    Arena arena;
    LIST(Pending) batches;
    size_t held_bytes, selected_rows;
    LIST(SlotRun) runs;
    SlotNumbers slots; /* those with rows */
} Window;

typedef struct Worker {
    TableWriter *writer;
    Arena arena;
    KeyTable *keys;
    LIST(Slot) slots; /* by the numbers of `keys` */
    Window window;
    size_t split;
    bool has_encoded, has_long_group;
    size_t flush_bytes;
} Worker;

struct TableWriter {
    PartitionSet set;
    size_t *data_columns;    /* their positions in the table */
    WriteSpill *spill;       /* NULL if there are no partitions, or they are parted enough */
    atomic_bool is_spilling; /* for good, until those rows come back */
    size_t worker_count;
    Worker workers[];
};

void window_release(Window *window);
/* Moves the batch in. */
Status window_take(Window *window, Batch *batch, size_t split, Error *err);
/* Makes its batches one. */
Status window_join(const Runtime *runtime, Window *window, Error *err);

/* For the partition of one row. A table without partition columns needs no row. */
Status worker_add_slot(Worker *worker, const Batch *batch, const Batch *keys, uint32_t row,
                       Error *err);
/* Gives each of the window's slots its `append`. */
Status worker_route_window(Worker *worker, Error *err);
/* When the open row groups hold too much, writes those that are at least of average size. */
Status worker_bound_memory(Worker *worker, Error *err);
