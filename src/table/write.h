/* Rows into new data files of a transaction, by partition. */
#pragma once

#include "delta/transaction.h"
#include "exec/operator.h"
#include "formats/parquet/writer.h"

typedef struct WriteOptions {
    ParquetOptions parquet;
    bool is_codec_set;    /* by the user; else the codec is only a default */
    uint64_t file_bytes;  /* a file is closed once it passes this; 0 for the default */
    uint64_t file_rows;   /* the most that a new file takes; 0 for any number */
    Fields extra_columns; /* which follow the table's, in the batches and in the files */
    bool is_change_data;  /* the files are those of the change data feed */
} WriteOptions;

/* Sets `file_rows`, with row groups that divide it: a file ends only where a group does. */
void write_options_limit_rows(WriteOptions *options, uint64_t file_rows);

typedef struct TableWriter TableWriter;

/* The transaction's metadata is set. */
Status table_writer_create(const Runtime *runtime, Transaction *transaction,
                           const WriteOptions *options, TableWriter **out, Error *err);
void table_writer_destroy(TableWriter **writer);

/* A Sink, also for a relay. The batch has the table's columns, checked against its constraints
 * already. Workers call it at the same time. */
Status table_writer_append(void *writer, size_t worker, size_t split, Batch *batch, Error *err);
/* Before that: takes all the rows, in their order, if wide_copy.h has a quicker way for them. */
Status table_writer_copy_wide(TableWriter *writer, Operator *rows, bool *is_done, Error *err);
/* Closes the files and adds them to the transaction. No rows make no file. */
Status table_writer_finish(TableWriter *writer, Error *err);

/* The schema of a table's data files: its own without the partition columns. */
Status table_data_schema(Arena *arena, const Metadata *metadata, const Type **out, Error *err);

/* A new data file on its way into a transaction. Zeroed, it is not open. */
typedef struct NewFile {
    const char *location;
    OutputFile *output;
} NewFile;
Status new_file_open(const Runtime *runtime, Transaction *transaction,
                     const Value *partition_values, const WriteOptions *options, NewFile *out,
                     Error *err);
/* Syncs it and adds it to the transaction. */
Status new_file_add(NewFile *file, Transaction *transaction, const Value *partition_values,
                    const ParquetSummary *summary, Error *err);
void new_file_release(NewFile *file);
