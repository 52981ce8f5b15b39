/* Hashing, equality and order of rows, for any type and shape, with Spark's meaning: NaN equals
 * itself and is the largest, -0.0 equals 0.0, and NULL equals NULL and comes first. Both sides of
 * a comparison have the same physical layout. */
#pragma once

#include "column/vector.h"

/* Sets hashes[i] for the i-th selected row; with `combine`, mixes it into what is there. Equal
 * values hash alike in any shape, and all 64 bits are well mixed. Hashes are never stored. */
void vector_hash(const Vector *vector, Selection rows, bool combine, uint64_t *hashes);
uint64_t hash_bytes(const void *data, size_t size);

static inline uint64_t hash_integer(uint64_t value) {
    UInt128 product = (UInt128)(value ^ 0x2d358dccaa6c78a5U) * 0x9e3779b97f4a7c15U;
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0xd6e8feb86659fd93U;
}

int vector_compare(const Vector *a, uint32_t a_row, const Vector *b, uint32_t b_row);

/* Clears equal[i] where a's row a_rows[i] differs from b's row b_rows[i]. */
void vector_match(const Vector *a, const uint32_t *a_rows, const Vector *b, const uint32_t *b_rows,
                  uint32_t count, uint8_t *equal);
