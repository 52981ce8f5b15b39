/* The insides of a key table, for the files that build one. key_table.c describes them. */
#pragma once

#include "column/builder.h"
#include "column/key_directory.h"
#include "column/key_table.h"

enum { RUN_ROWS = 1024, PREFETCH_DISTANCE = 32, FIRST_SLOT_BITS = 6, MOST_SLOT_BITS = 32 };

struct KeyTable {
    Budget *budget;
    KeyDirectory directory; /* stands in for the slots while it has a budget */
    unsigned shard_bits;    /* for the directory */
    uint64_t *slots;
    unsigned slot_bits;
    uint32_t count;
    bool is_settled;   /* few keys of the last run were new */
    size_t next_trial; /* the count past which the directory is tried again */
    uint64_t *filter;
    unsigned filter_bits;
    uint32_t *code_ids; /* by combination of the entries of the columns' `coded` vectors */
    size_t column_count;
    struct KeyColumn {
        VectorBuilder *builder;
        const Vector *keys;
        Vector *coded; /* a dictionary or a constant */
    } columns[];
};

/* Up to RUN_ROWS rows on their way through. */
typedef struct Run {
    Vector *const *keys;
    uint32_t count;
    uint32_t *ids;
    uint32_t rows[RUN_ROWS];
    uint64_t hashes[RUN_ROWS];
} Run;

static inline size_t slot_mask(const KeyTable *table) {
    return ((size_t)1 << table->slot_bits) - 1;
}

static inline size_t home_of(const KeyTable *table, uint64_t hash) {
    return hash >> (64 - table->slot_bits);
}

static inline uint64_t slot_of(uint64_t hash, uint32_t id) {
    return (hash & ~(uint64_t)UINT32_MAX) | (id + 1);
}

/* An empty slot gives ROW_NONE. */
static inline uint32_t id_of(uint64_t slot) {
    return (uint32_t)slot - 1;
}

/* Whether a slot is in use by another half-hash. It takes one branch, and not two. */
static ALWAYS_INLINE bool is_in_the_way(uint64_t slot, uint64_t hash) {
    return (uint64_t)(uint32_t)slot * ((slot ^ hash) >> 32) != 0;
}

static ALWAYS_INLINE void prefetch_slot(const KeyTable *table, const Run *run, uint32_t i) {
    __builtin_prefetch(&table->slots[home_of(table, run->hashes[i])]);
}

/* Hashes the selected rows from position `start` on. */
void key_run_start(Run *run, const KeyTable *table, Vector *const *keys, Selection rows,
                   uint32_t start, uint32_t *ids);
/* Of `positions` in the run, keeps those whose guessed id has another key. */
uint32_t key_run_keep_wrong(const KeyTable *table, const Run *run, uint32_t *positions,
                            uint32_t count);
bool key_table_matches(const KeyTable *table, Vector *const *keys, uint32_t row, uint32_t id);

/* Makes an empty filter, if the table is to have one. Threads may fill it at the same time from
 * equal stretches of the slots, if no key has strayed out of its own. */
Status key_filter_create(KeyTable *table, Error *err);
void key_filter_fill(KeyTable *table, size_t first_slot, size_t slot_count);
