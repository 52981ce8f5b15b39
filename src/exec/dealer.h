/* Holds rows in little memory, dealt out to shards, so that each shard's rows can be read by
 * themselves, in the order they came. Rows are packed a deck at a time. One thread adds; any number
 * may read while it does not. */
#pragma once

#include "column/batch.h"
#include "column/key_sharing.h"
#include "expr/expr.h"

typedef struct Dealer Dealer;

/* No column of `layout`, which it borrows, is nested. */
Status dealer_create(Budget *budget, const Layout *layout, Dealer **out, Error *err);
void dealer_destroy(Dealer **dealer);

/* Deals the rows by their first `key_count` columns, as key_table_deal does. */
Status dealer_add(Dealer *dealer, Vector *const *columns, size_t key_count, Selection rows,
                  Error *err);
/* Whether the rows added since the last deck are enough for another. */
bool dealer_is_due(const Dealer *dealer);
/* Makes those rows, if there are any, a deck. Only rows in decks are counted and read. */
Status dealer_pack(Dealer *dealer, Error *err);
void dealer_drop_decks(Dealer *dealer);

size_t dealer_deck_count(const Dealer *dealer);
size_t dealer_row_count(const Dealer *dealer);
size_t dealer_shard_row_count(const Dealer *dealer, size_t shard);
/* A shard's rows from deck `*next` on, as flat vectors whose strings last as long as the decks. It
 * moves `*next` past what it gives, and at the end leaves `*out` zeroed. */
Status dealer_read(const Dealer *dealer, size_t shard, size_t *next, Batch *out, Error *err);

/* Where each row would stand in the order of `shards`, and where each shard starts, then the end.
 */
void dealer_place_rows(const uint8_t *shards, size_t count, uint32_t *starts, uint32_t *positions);
