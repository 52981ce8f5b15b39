/* Reading CSV files. Opening finds their dialect, their schema and the places where they can be
 * split; threads then read the splits at the same time, each a block at a time. */
#pragma once

#include "base/runtime.h"
#include "column/batch.h"
#include "formats/csv/csv_options.h"

/* Whole records of one file. */
typedef struct CsvSplit {
    const char *path;
    uint64_t start, end;
} CsvSplit;
typedef LIST(CsvSplit) CsvSplits;

/* Immutable once open, and in the arena. */
typedef struct CsvTable {
    const Runtime *runtime;
    CsvOptions options;
    const Type *schema;
    size_t field_count; /* of a record */
    size_t *fields;     /* which of them each column is; NULL if they all are columns */
    bool *is_unnamed;   /* by field, where the header gave the schema; else NULL */
    CsvSplits splits;   /* in the order of the rows */
} CsvTable;

/* A `schema` goes by position. Without one, it is taken from all the rows of all the files. */
Status csv_table_open(const Runtime *runtime, Arena *arena, Names paths, const CsvOptions *options,
                      const Type *schema, CsvTable *out, Error *err);

typedef struct CsvReader CsvReader;

Status csv_reader_open(const CsvTable *table, size_t split, CsvReader **out, Error *err);
void csv_reader_close(CsvReader **reader);
/* The next rows of `columns`, which are distinct positions in the schema; the others are not
 * converted. At the end `*out` stays zeroed. */
Status csv_reader_next(CsvReader *reader, const size_t *columns, size_t column_count, Batch *out,
                       Error *err);
