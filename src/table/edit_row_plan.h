/* An edit, turned into what to read and compute for each row. Threads share it. */
#pragma once

#include "table/edit.h"
#include "table/file_scan.h"

/* Where a column's new values come from. */
typedef enum ValueOrigin {
    ORIGIN_UNCHANGED,
    ORIGIN_LITERAL,
    ORIGIN_SOURCE,   /* a column of the source, gathered once for a whole row group */
    ORIGIN_COMPUTED, /* batch by batch */
} ValueOrigin;

typedef struct ColumnPlan {
    ValueOrigin origin;
    size_t source_column;
} ColumnPlan;

typedef struct RowPlan {
    const Edit *edit;
    ScanSpec scan;           /* of the table's columns and those of row tracking */
    ScanSpec whole_scan;     /* the same, of every row */
    const Type *data_schema; /* of a copy: `data_columns`, then those of row tracking */
    Positions data_columns;
    bool uses_vectors;

    /* Expressions run over the scan's columns, then the source's, then the row's clause. */
    Layout layout;
    /* For each column, its value after an update by whichever clause. */
    Exprs values;
    ColumnPlan *columns;
    bool has_matched_clauses, has_unmatched_clauses;
    bool moves_rows; /* it assigns a partition column */

    /* The columns of `layout` that each step reads. */
    bool *match_reads, *condition_reads, *value_reads;
} RowPlan;

/* The plan lives in the context's arena. */
Status row_plan_create(const Edit *edit, RowPlan *out, Error *err);
/* What the edit's rows must satisfy: its filter and its skip together. */
Status edit_pruning_predicate(const Edit *edit, Expr **out, Error *err);
/* The caller releases both, even after a failure. */
Status row_plan_open_file(const RowPlan *plan, const DataFile *file, ParquetFile **parquet,
                          FileScan **scan, Error *err);
