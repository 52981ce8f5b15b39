/* The matches of a MERGE whose source did not fit in memory. The table's ON columns are joined to
 * the source on disk, and the pairs are sorted by their place in the table, so that the applier
 * needs only one row group's source rows at a time. One thread at a time. */
#pragma once

#include "table/edit_row_plan.h"

typedef struct SpilledMatches SpilledMatches;

/* It lives in the edit's arena. The source rows that match nothing go to the edit's
 * `unmatched_source`, all before this returns. */
Status matches_create(const RowPlan *plan, const FileSelection *files, SpilledMatches **out,
                      Error *err);
/* Whether the next match is in this file. Files, and their row groups, are asked about in order. */
Status matches_touch_file(SpilledMatches *matches, size_t file, bool *touched, Error *err);

/* Source row i matches row `rows[i]` of the row group; those ascend, and may repeat. */
typedef struct RowGroupMatches {
    RowStore *source;
    Bytes rows; /* of uint32_t */
} RowGroupMatches;

/* The row group is rows first_row..first_row + row_count of the file. */
Status matches_take(SpilledMatches *matches, size_t file, uint64_t first_row, uint32_t row_count,
                    RowGroupMatches *out, Error *err);
void row_group_matches_release(RowGroupMatches *matches);
