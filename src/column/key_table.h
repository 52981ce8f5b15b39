/* Numbers distinct keys 0, 1, 2... in about the order first seen (a key whose hash collides
 * gets its number at the end of its batch). A key is one row of several vectors,
 * compared as compare.h says, so NULL is a key like any other. Joins, groups, sets and partitioned
 * writes all stand on this. Finding is thread-safe while nobody inserts. */
#pragma once

#include "column/vector.h"

typedef struct KeyTable KeyTable;

Status key_table_create(Budget *budget, const Type *const *types, size_t column_count,
                        KeyTable **out, Error *err);
void key_table_destroy(KeyTable **table);
/* Makes room for this many keys in all. */
Status key_table_reserve(KeyTable *table, size_t count, Error *err);

/* Both set ids[i] for the i-th selected row; key_table_find gives ROW_NONE for an unknown key. */
Status key_table_insert(KeyTable *table, Vector *const *keys, Selection rows, uint32_t *ids,
                        Error *err);
void key_table_find(const KeyTable *table, Vector *const *keys, Selection rows, uint32_t *ids);

/* Ends the inserting, and makes finding an unknown key cheaper. */
Status key_table_seal(KeyTable *table, Error *err);

uint32_t key_table_count(const KeyTable *table);
/* One column of the keys, by id: borrowed until the next insert. */
const Vector *key_table_column(const KeyTable *table, size_t column);
/* Hands over one column; the table can then only be destroyed or give up other columns. */
Status key_table_take_column(KeyTable *table, size_t column, Vector **out, Error *err);
