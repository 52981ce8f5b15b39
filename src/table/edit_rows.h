/* Decides the fate of a row group's rows, and works out their new values. One thread at a time. */
#pragma once

#include "table/edit_matches.h"

typedef struct RowEditor RowEditor;

Status row_editor_create(const RowPlan *plan, RowEditor **out, Error *err);
void row_editor_destroy(RowEditor **editor);

/* Rows count from the start of the row group, and ascend. */
typedef struct RowChanges {
    Selection deleted, updated;
    /* For each of the table's columns, a row for each updated one; NULL where the old values stay.
     */
    Vector *const *values;
} RowChanges;

/* The changes are valid until the next call. `matches` is NULL unless the source has spilled. */
Status row_editor_run(RowEditor *editor, FileScan *scan, size_t row_group,
                      const RowGroupMatches *matches, RowChanges *out, Error *err);
/* How many rows a clause has taken so far. */
int64_t row_editor_count(const RowEditor *editor, size_t clause);
