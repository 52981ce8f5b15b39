/* Rows on disk, and the rule for when they must go there. Joins, aggregates, sorts and MERGE all
 * spill through this. Threads share a Spill. */
#pragma once

#include "exec/operators.h"

/* Watches one holder of rows. What it holds is taken to be the growth in the budget's use since it
 * was last empty, which also counts whatever its rows keep alive. Zeroed, it has seen nothing. */
typedef struct Pressure {
    atomic_size_t baseline;
} Pressure;

size_t pressure_held_bytes(Pressure *pressure, const Budget *budget);
/* Whether to spill: the holder has a share worth giving up, and with `more_bytes` that it will yet
 * need, over half of the budget would be in use. The rest is for scans and writers. */
bool pressure_is_high(Pressure *pressure, const Budget *budget, size_t more_bytes);

typedef struct Spill Spill;

typedef struct SpillBlock {
    uint64_t offset;
    size_t size_bytes;
    uint32_t row_count;
} SpillBlock;

Status spill_create(const Runtime *runtime, Layout layout, Spill **out, Error *err);
void spill_destroy(Spill **spill);
/* The rows may come in any order. */
Status spill_write(Spill *spill, Vector *const *columns, Selection rows, SpillBlock *out,
                   Error *err);
Status spill_read(Spill *spill, SpillBlock block, Batch *out, Error *err);
/* Gives the blocks, which it borrows, in order. */
Status spill_reader(const ExecContext *context, Spill *spill, const SpillBlock *blocks,
                    size_t block_count, Operator **out, Error *err);
