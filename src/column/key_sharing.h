/* For threads that share the work on key tables. */
#pragma once

#include "base/runtime.h"
#include "column/batch.h"
#include "column/key_table.h"

/* As key_table_insert, for all of another table's keys, which are looked up on every thread. After
 * the last merge, a table can only be counted and give up its columns. */
Status key_table_merge(const Runtime *runtime, KeyTable *table, const Batch *keys, bool is_last,
                       uint32_t *ids, Error *err);

enum { KEY_SHARD_BITS = 8, KEY_SHARDS = 1 << KEY_SHARD_BITS };

/* Sets shards[i] for the i-th selected row. Neighbouring integers stay together, since a table
 * finds those fastest. There is at least one column. */
void key_table_deal(Vector *const *keys, size_t column_count, Selection rows, uint8_t *shards);
/* Says of an empty table that it will only ever be shown the keys of one shard. */
void key_table_make_shard(KeyTable *table);

/* A sealed table over flat columns, which it borrows, built on every thread. A key's id is one of
 * the rows that have it, and ids[row] is set to that. It can only be searched and counted. */
Status key_table_index(const Runtime *runtime, const Batch *keys, uint32_t *ids, KeyTable **out,
                       Error *err);
