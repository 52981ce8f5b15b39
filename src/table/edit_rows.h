/* Decides the fate of a row group's rows, and works out their new values. One thread at a time. */
#pragma once

#include "formats/parquet/editor.h"
#include "table/edit_matches.h"

typedef struct RowEditor RowEditor;

/* `worker` is passed on to the edit's writer. */
Status row_editor_create(const RowPlan *plan, size_t worker, RowEditor **out, Error *err);
void row_editor_destroy(RowEditor **editor);

typedef struct RowChanges {
    RowGroupEdit edit; /* a row that moves to another partition counts as deleted here */
    uint32_t updated_rows;
} RowChanges;

/* The changes are valid until the next call. `split` is passed on to the edit's writer.
 * `matches` is NULL unless the source has spilled. */
Status row_editor_run(RowEditor *editor, FileScan *scan, size_t row_group, size_t split,
                      const RowGroupMatches *matches, RowChanges *out, Error *err);
/* How many rows a clause has taken so far. */
int64_t row_editor_count(const RowEditor *editor, size_t clause);
