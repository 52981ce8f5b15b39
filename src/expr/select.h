/* Narrowing selections, and moving values between a vector's rows and a dense array. */
#pragma once

#include "column/vector.h"

/* Room for row numbers, kept between batches. Zeroed, it is empty. */
typedef struct RowBuffer {
    uint32_t *rows;
    size_t capacity;
} RowBuffer;

static inline Status row_buffer_reserve(Budget *budget, RowBuffer *buffer, size_t count,
                                        Error *err) {
    if (LIKELY(buffer->rows && count <= buffer->capacity))
        return STATUS_OK;
    return MEMORY_RESERVE(budget, buffer->rows, buffer->capacity, count + 1, err);
}

static inline void row_buffer_release(RowBuffer *buffer) {
    memory_free(&buffer->rows);
    buffer->capacity = 0;
}

/* Each gives `rows` itself if it keeps them all, and otherwise writes to `room`, which has space
 * for all of them and may be where they are. Flags are bytes that hold 0 or 1. */

/* The rows whose flag in `set` is 1 and whose flag in `clear` is 0. One of them may be NULL. */
Selection select_flagged(Selection rows, const uint8_t *set, const uint8_t *clear, uint32_t *room);
/* The rows for which flags[indices[row]] is 1. */
Selection select_through(Selection rows, const uint32_t *indices, const uint8_t *flags,
                         uint32_t *room);
Selection select_true(const Vector *booleans, Selection rows, uint32_t *room);
Selection select_not_null(const Vector *vector, Selection rows, uint32_t *room);
/* The rows that are not in `taken`, a part of them. */
Selection select_rest(Selection rows, Selection taken, uint32_t *room);

/* dense[i] becomes the value of the i-th selected row. */
void values_gather(const Vector *vector, Selection rows, void *dense);
/* The reverse, into a flat vector. */
void values_scatter(const void *dense, Selection rows, Vector *target);
/* Copies the selected rows' values to the same rows of a flat vector. */
void values_copy(const Vector *source, Selection rows, Vector *target);

/* The rows of the children that one array or map holds. */
Status select_elements(Budget *budget, const Vector *lists, uint32_t row, RowBuffer *room,
                       Selection *out, Error *err);
