/* The place of a row on a Z-shaped curve through several columns. */
#pragma once

#include "exec/operators.h"

typedef struct ZOrder {
    Expr *key; /* an integer whose order keeps rows together that are near in all the values */
    unsigned key_bits;
} ZOrder;

/* Drains `input`, of about `row_count` rows, to learn how `values`, which are orderable, are
 * spread. The key reads only what they do. */
Status z_order_learn(const ExecContext *context, Operator *input, int64_t row_count, Exprs values,
                     ZOrder *out, Error *err);
