/* The place of a row on a Z-shaped curve through several columns. */
#pragma once

#include "exec/operators.h"

/* A BIGINT whose order keeps rows together that are near in all of `values`, which are orderable.
 * It drains `input`, of about `row_count` rows, to learn how the values are spread. The key reads
 * only what `values` do. */
Status z_order_key(const ExecContext *context, Operator *input, int64_t row_count, Exprs values,
                   Expr **out, Error *err);
