/* The inside of a FileSource. */
#pragma once

#include "table/folders.h"
#include "table/sources.h"

/* Where a column's values come from. */
typedef struct Origin {
    enum { FROM_FILE, FROM_PARTITION, FROM_CORRUPT, FROM_RESCUED, FROM_METADATA } kind;
    size_t position; /* in the format's schema, or among the partition columns */
} Origin;

struct FileSource {
    DataFiles files; /* in the order of the format's */
    uint64_t size_bytes;
    const Type *schema;
    Positions partition_columns;
    /* The rest is zeroed for files that were known already. */
    const FileFormat *format;
    FormatTable table;
    Origin *origins; /* of each column, and then of `_metadata` */
};

/* It has no reader of its own, since table_scan reads it. */
extern const FileFormat PARQUET_FORMAT;

/* By the request's name for it, or else by the files' extension. Checks the options' names. */
Status source_choose_format(const FileSourceRequest *request, LooseFiles files,
                            const FileFormat **out, Error *err);
/* Names the formats that there are. */
Status source_refuse_format(const FileSourceRequest *request, Error *err);
/* As file_source_scan, for a format with a reader. `files` are the source's, with what `_metadata`
 * needs, and `keep` has a byte for each. */
Status source_scan_format(const ExecContext *context, const FileSource *source, const Type *schema,
                          const DataFile *files, const uint8_t *keep, Layout layout,
                          Positions wanted, Expr *filter, Operator **out, Error *err);
/* Leaves out the files that ignoreCorruptFiles and ignoreMissingFiles excuse. */
Status source_drop_unreadable(const Runtime *runtime, const FileSourceRequest *request,
                              LooseFiles *files, Error *err);
