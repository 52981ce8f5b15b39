/* Rows spilled by the hash of their keys, so that equal keys meet again in a part that fits in
 * memory. Two of these, made in contexts of one depth with keys of the same types, part alike. */
#pragma once

#include "exec/row_store.h"
#include "exec/spill.h"

/* A part that is still too large is parted again, until this depth. */
enum { PARTITION_COUNT = 64, MOST_PARTITION_DEPTH = 3 };

typedef struct Partitions Partitions;

/* Makes no file until rows come. Without keys, all rows go to part 0. */
Status partitions_create(const ExecContext *context, Layout layout, Exprs keys, Partitions **out,
                         Error *err);
void partitions_destroy(Partitions **partitions);

/* Workers call this at the same time. */
Status partitions_append(Partitions *partitions, size_t worker, const Batch *batch, Selection rows,
                         Error *err);
Status partitions_append_store(Partitions *partitions, size_t worker, const RowStore *rows,
                               Error *err);
/* Drains an operator into it. */
Status partitions_fill(Partitions *partitions, Operator *input, Error *err);
/* Ends the appending. */
Status partitions_finish(Partitions *partitions, Error *err);
Status partitions_reader(const ExecContext *context, const Partitions *partitions, size_t part,
                         Operator **out, Error *err);
