/* Copies of rows, gathered into one batch. */
#pragma once

#include "column/batch.h"
#include "column/builder.h"
#include "expr/expr.h"

typedef struct RowBuffer {
    Budget *budget;
    uint32_t row_count;
    size_t column_count;
    VectorBuilder **builders;
} RowBuffer;

Status row_buffer_init(Budget *budget, const Layout *layout, RowBuffer *out, Error *err);
void row_buffer_release(RowBuffer *buffer);
Status row_buffer_append(RowBuffer *buffer, Vector *const *columns, Selection rows, Error *err);
size_t row_buffer_size_bytes(const RowBuffer *buffer);
/* Hands over the rows, and leaves the buffer empty. */
Status row_buffer_finish(RowBuffer *buffer, Batch *out, Error *err);
