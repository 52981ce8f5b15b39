/* Tells whether a row might equal one in a set, where a NULL field on either side might equal
 * anything. That is what makes `(a, b) IN (SELECT ...)` unknown. Threads share it. */
#pragma once

#include "column/vector.h"

typedef struct PartialRows PartialRows;

/* `rows` is a flat vector of structs, and is borrowed. */
Status partial_rows_create(Budget *budget, const Vector *rows, PartialRows **out, Error *err);
void partial_rows_destroy(PartialRows **set);

/* For a struct that is not NULL, and is not known to be in the set. */
Status partial_rows_match(PartialRows *set, const Vector *values, uint32_t row, bool *out,
                          Error *err);

bool row_has_null_field(const Vector *rows, uint32_t row);
