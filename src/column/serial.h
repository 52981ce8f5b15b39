/* Vectors as bytes, for this process to read back: the form is not stable, and is trusted. */
#pragma once

#include "column/vector.h"

Status vector_serialise(const Vector *vector, Selection rows, Bytes *out, Error *err);
/* Reads from `*offset` on, and moves it. Strings point into the buffer. */
Status vector_deserialise(Budget *budget, Buffer *buffer, size_t *offset, const Type *type,
                          uint32_t count, Vector **out, Error *err);
