/* A contest among many rows, held as one small contest for each of key_table_deal's shards. */
#pragma once

#include "column/key_sharing.h"
#include "exec/first_rows_contest.h"

typedef struct Heats Heats;

/* No column is nested. */
Status heats_create(const Runtime *runtime, const Rules *rules, Heats **out, Error *err);
void heats_destroy(Heats **heats);

/* Copies the selected rows, or takes the batch. Workers call this and the next two at the same
 * time. */
Status heats_add(Heats *heats, size_t worker, Batch *batch, Error *err);
/* Whether the worker has rows enough to be worth giving up. */
bool heats_has_deck(const Heats *heats, size_t worker);
/* Leaves the worker with no rows, and shows `sink` those that may yet come first. */
Status heats_give_up(Heats *heats, size_t worker, Sink sink, void *state, Error *err);

/* Ends the adding. */
Status heats_close(Heats *heats, Error *err);
/* Holds a shard's contest in `*out`, which comes zeroed, and which the caller releases even after
 * a failure. Its strings last as long as the heats. Threads may call this at once. */
Status heats_decide(const Heats *heats, size_t shard, Contest *out, Error *err);
