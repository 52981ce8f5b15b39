/* Loose files as a source of rows: parquet.`path`, csv.`path` and read_files. */
#pragma once

#include "delta/snapshot.h"
#include "exec/operators.h"

typedef struct FileSourceRequest {
    const char *location; /* a file, or a folder of files, as the user wrote it */
    const char *format;   /* NULL to go by the files' extension */
    Properties options;   /* the reader's; an unknown one is an error */
    const Type *schema;   /* NULL to take it from the files */
    /* read_files assumes a header and infers types unless told not to; format.`path` has Spark's
     * defaults, which are the opposite. */
    bool infer_by_default;
} FileSourceRequest;

typedef struct FileSource FileSource;

/* Lists the files and finds their schema. The source lives in the arena. */
Status file_source_open(const ExecContext *context, const FileSourceRequest *request,
                        FileSource **out, Error *err);
/* Parquet files that are known already, with their partition values. It borrows its arguments. */
Status file_source_of_files(Arena *arena, const Type *schema, Positions partition_columns,
                            const FileSelection *selection, FileSource **out, Error *err);
const Type *file_source_schema(const FileSource *source);
size_t file_source_file_count(const FileSource *source);
uint64_t file_source_size_bytes(const FileSource *source);

/* `schema` is the source's, perhaps with unread fields, and `layout` has a column for each of its
 * own. Gives the `wanted` ones of the rows that pass `filter`, which may be NULL. A source may be
 * scanned many times. */
Status file_source_scan(const ExecContext *context, const FileSource *source, const Type *schema,
                        Layout layout, Positions wanted, Expr *filter, Operator **out, Error *err);
