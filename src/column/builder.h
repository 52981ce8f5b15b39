/* Builds a flat vector by appending rows. Strings and nested values are copied, so the result
 * keeps nothing else alive, and holds only what was appended. */
#pragma once

#include "column/vector.h"

typedef struct VectorBuilder VectorBuilder;

Status builder_create(Budget *budget, const Type *type, VectorBuilder **out, Error *err);
void builder_destroy(VectorBuilder **builder);

uint32_t builder_count(const VectorBuilder *builder);
size_t builder_size_bytes(const VectorBuilder *builder);
/* Makes room for this many rows in all, so that a known total is never moved. */
Status builder_reserve(VectorBuilder *builder, uint32_t rows, Error *err);

/* `vector` has the builder's physical layout, and any shape. More than UINT32_MAX - 1 rows or
 * list elements in all is LIMIT_EXCEEDED. ROW_NONE gives a NULL. */
Status builder_append(VectorBuilder *builder, const Vector *vector, Selection rows, Error *err);
Status builder_append_nulls(VectorBuilder *builder, uint32_t count, Error *err);
Status builder_append_value(VectorBuilder *builder, Value value, Error *err);

/* A nested row is built by appending to the children (one value to each field of a struct, or
 * any number of elements or entries), then closing it. */
VectorBuilder *builder_child(VectorBuilder *builder, size_t field);
Status builder_close_row(VectorBuilder *builder, Error *err);

/* The rows so far, borrowed, and valid until the builder next changes. */
const Vector *builder_peek(VectorBuilder *builder);
/* Hands over the rows, and leaves the builder empty. */
Status builder_finish(VectorBuilder *builder, Vector **out, Error *err);
