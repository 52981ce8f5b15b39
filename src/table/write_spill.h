/* The rows that a table writer puts off, on disk, in parts that share no partition. */
#pragma once

#include "delta/snapshot.h"
#include "exec/partitions.h"

enum { WRITE_SPILL_PARTS = PARTITION_COUNT };

typedef struct WriteSpill WriteSpill;

/* Makes no file until rows come. `*out` stays NULL if there are no partition columns. */
Status write_spill_create(const Runtime *runtime, Positions partition_columns, unsigned depth,
                          WriteSpill **out, Error *err);
/* One that parts the rows of a part anew; NULL if that has been done often enough. */
Status write_spill_create_deeper(const WriteSpill *spill, WriteSpill **out, Error *err);
void write_spill_destroy(WriteSpill **spill);

/* Workers call this at the same time. */
Status write_spill_append(WriteSpill *spill, size_t worker, const Batch *batch, Error *err);
/* Ends the appending, and gives the rows of one part to the sink. */
Status write_spill_drain(WriteSpill *spill, size_t part, Sink sink, void *state, Error *err);
