/* Parquet files of many columns into row groups, a column at a time. A pipeline holds a page and a
 * dictionary of every column at once, in each thread, which fits in no cache. */
#pragma once

#include "exec/operator.h"
#include "formats/parquet/encoder.h"

/* Gives a row group that has room, after writing the last one if that is full. */
typedef StatusCode (*GroupLender)(void *state, RowGroupEncoder **out, Error *err);

/* Encodes all the rows in their order, if they come straight from a scan of wide local files, with
 * at most a projection after it. Otherwise `*row_count` is -1, and `rows` is untouched. */
Status wide_copy(Operator *rows, GroupLender lend, void *state, int64_t *row_count, Error *err);

/* Consecutive rows of one file, which fit in a row group of the default size. */
typedef struct WideSection WideSection;

/* The section's batches, with just this column; their selections last as long as the
 * section. Threads may read at once. */
Status wide_section_read(const WideSection *section, size_t column, BatchWindow *out, Error *err);

/* May set `*declines` for the first section, and then gets no more. */
typedef StatusCode (*SectionSink)(void *state, const WideSection *section, bool *declines,
                                  Error *err);
/* As wide_copy, for a sink that deals the rows among row groups itself. */
Status wide_copy_sections(Operator *rows, SectionSink sink, void *state, int64_t *row_count,
                          Error *err);
