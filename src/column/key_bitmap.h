/* A set of integers that lie close together, as a bit for each in their range. It numbers them in
 * ascending order, with no hashing, and is small enough to stay in the cache. Threads share it. */
#pragma once

#include "column/vector.h"

typedef struct KeyBitmap KeyBitmap;

/* Of all the values that are not NULL. `*out` stays NULL if they are not integers, or too sparse,
 * or if they `must_differ` and do not. */
Status key_bitmap_create(Budget *budget, Vector *const *chunks, size_t chunk_count,
                         bool must_differ, KeyBitmap **out, Error *err);
void key_bitmap_destroy(KeyBitmap **bitmap);
uint32_t key_bitmap_count(const KeyBitmap *bitmap);

/* The rows whose values are in the set. `room` has space for all, and may be where they are. */
Selection key_bitmap_select(const KeyBitmap *bitmap, const Vector *values, Selection rows,
                            uint32_t *room);
/* Sets ids[i] for the i-th of such rows. */
void key_bitmap_number(const KeyBitmap *bitmap, const Vector *values, Selection rows,
                       uint32_t *ids);
/* Whether the set has a value from `low` to `high`. */
bool key_bitmap_overlaps(const KeyBitmap *bitmap, int64_t low, int64_t high);
