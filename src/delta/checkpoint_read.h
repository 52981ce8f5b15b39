/* Reading the Parquet files of a checkpoint. */
#pragma once

#include "delta/actions.h"
#include "delta/listing.h"
#include "delta/snapshot.h"
#include "formats/parquet/reader.h"

enum { CHECKPOINT_BATCH_ROWS = 2048 };

/* Rows of one row group, which one thread reads. */
typedef struct CheckpointRange {
    const ParquetFile *file;
    size_t row_group;
    uint32_t first_row, end_row;
} CheckpointRange;
typedef LIST(CheckpointRange) CheckpointRanges;

/* Opens the files until `arena` is released. NO_CHECKPOINT has no ranges. With `ways` above 1, a
 * checkpoint of few row groups is cut up for that many threads. */
Status checkpoint_open(const Snapshot *snapshot, size_t ways, Arena *arena, CheckpointRanges *out,
                       Error *err);
/* The same without its sidecars. It needs no definition yet. */
Status checkpoint_open_parts(const Snapshot *snapshot, Arena *arena, CheckpointRanges *out,
                             Error *err);
/* Appends the names of its sidecars. */
Status checkpoint_sidecars(const Snapshot *snapshot, const CheckpointRanges *parts, Arena *arena,
                           Names *out, Error *err);

/* Appends up to `limit` actions of a kind that is not on files, as JSON. */
Status checkpoint_read_texts(const CheckpointRanges *ranges, ActionKind kind, size_t limit,
                             Arena *arena, ActionTexts *out, Error *err);

/* A bit for each FileField. */
typedef unsigned FileFields;
#define FILE_FIELD(field) (1U << (field))
#define ALL_FILE_FIELDS (FILE_FIELD(FILE_FIELDS) - 1)

/* Without the fields of features that the table lacks, and without dataChange, which says nothing
 * about the state of a table. */
FileFields state_file_fields(const Protocol *protocol);

/* Reads some fields of the adds or of the removes in a range, in ascending batches. A vector and
 * row ids are read together with the path. */
typedef struct ActionReader ActionReader;

Status action_reader_open(Budget *budget, const CheckpointRange *range, ActionKind kind,
                          FileFields fields, ActionReader **out, Error *err);
void action_reader_close(ActionReader **reader);

typedef struct ActionBatch {
    uint32_t first_row, row_count;
    uint32_t rows[CHECKPOINT_BATCH_ROWS]; /* the selected ones, counted from first_row */
    uint32_t count;
    FileAction actions[CHECKPOINT_BATCH_ROWS]; /* by row */
} ActionBatch;

/* Selects all rows of the next batch, or the first if `batch` is zeroed; false at the end. */
bool action_batch_next(const CheckpointRange *range, ActionBatch *batch);
/* Fills the reader's fields in the selected actions, and unselects the rows that hold none. The
 * strings last until the reader's next call. */
Status action_reader_read(ActionReader *reader, ActionBatch *batch, Error *err);
