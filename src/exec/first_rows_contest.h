/* Choosing the first of the rows that share a key. One thread. */
#pragma once

#include "column/key_table.h"
#include "exec/operators.h"

/* The partition's keys are the first columns. The last of `order` tells any two rows apart, unless
 * they enter a contest in their order. */
typedef struct Rules {
    Layout layout;
    size_t partition_count;
    SortKeys order;
    size_t *order_columns;
} Rules;

/* Starts as `{.budget = budget, .rules = rules}`. */
typedef struct Contest {
    Budget *budget;
    const Rules *rules;
    bool is_shard; /* may be set, if the keys are those of one of key_table_deal's shards */
    Batch *chunks; /* as they entered */
    size_t chunk_count;

    /* Private. */
    size_t chunk_capacity, leader_capacity;
    KeyTable *table;
    struct Leader *leaders; /* by key */
} Contest;

void contest_release(Contest *contest);
/* The batch has no selection. */
Status contest_enter(Contest *contest, Batch *take, Error *err);
/* Ends the entering, and selects in each chunk the rows that come first, which may be none. */
Status contest_decide(Contest *contest, Error *err);
