/* Takes one leaf column out of nested vectors, as levels and the places of its values. Every field
 * is optional except a map's key, and arrays and maps have three levels. */
#pragma once

#include "formats/parquet/stored_schema.h"

/* Starts as `{.budget = budget}`, and keeps its memory from one use to the next. */
typedef struct Shredded {
    size_t level_count;
    const uint8_t *definitions; /* NULL if every level has a value */
    const uint8_t *repetitions; /* NULL if the leaf is in no array or map */
    const Vector *leaf;
    size_t value_count;
    const uint32_t *slots; /* of the values that are not NULL, in leaf->values */
    /* Rows where the outermost array or map, or a struct above it, is NULL. */
    uint32_t null_containers;

    /* Private. */
    uint8_t defined; /* the level of a value */
    Vector *variant_field;
    Budget *budget;
    struct Levels {
        uint32_t *rows;
        uint8_t *definitions, *repetitions;
        size_t capacity;
    } levels, spare;
} Shredded;

void shredded_release(Shredded *shredded);

/* Shreds the selected rows from position `start` to `end`, for one of the column's leaves. The
 * result borrows the vector and the rows. */
Status shred(const Vector *column, const StoredLeaf *leaf, Selection rows, uint32_t start,
             uint32_t end, Shredded *out, Error *err);
