/* What a leaf's levels say about a node at or above it. An entry is a row of the node if it does
 * not continue a list inside the node, and no list around the node is empty or NULL there. */
#pragma once

#include "column/vector.h"
#include "formats/parquet/file.h"

typedef struct Levels {
    const uint8_t *definition;
    const uint8_t *repetition; /* NULL outside any list or map */
    uint32_t count;
} Levels;

uint32_t levels_count_rows(Levels levels, const SchemaNode *node);
/* Marks the NULL rows of `vector`, which has a row for each of the node's, and counts them. */
Status levels_mark_nulls(Levels levels, const SchemaNode *node, Vector *vector, uint32_t *nulls,
                         Error *err);
/* Fills the entries of a list's or map's `vector`, and returns the number of elements. */
uint32_t levels_find_entries(Levels levels, const SchemaNode *node, Vector *vector);
