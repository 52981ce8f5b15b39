/* One vector from rows that lie in many. */
#pragma once

#include "column/vector.h"

typedef struct VectorRow {
    const Vector *vector; /* of any shape */
    uint32_t row;
} VectorRow;

/* A flat vector that borrows nothing. `rows` is used up. */
Status vector_collect(Budget *budget, const Type *type, VectorRow *rows, uint32_t count,
                      Vector **out, Error *err);
