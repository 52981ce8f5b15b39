/* Vectors into the column chunks of row groups. An Encoder is a schema and options, which any
 * number of threads and files share; each RowGroupEncoder is used by one caller at a time. */
#pragma once

#include "column/window.h"
#include "formats/parquet/assembler.h"
#include "formats/parquet/stored_schema.h"

typedef struct Encoder Encoder;
typedef struct RowGroupEncoder RowGroupEncoder;

/* Borrows the fields: a whole schema's, or a single column. */
Status encoder_create(const Runtime *runtime, const Field *fields, size_t field_count,
                      const ParquetOptions *options, Encoder **out, Error *err);
void encoder_destroy(Encoder **encoder);
const StoredSchema *encoder_schema(const Encoder *encoder);

/* It starts small, and grows with the encoded rows. */
Status row_group_create(Encoder *encoder, RowGroupEncoder **out, Error *err);
void row_group_destroy(RowGroupEncoder **group);

uint32_t row_group_rows(const RowGroupEncoder *group);
/* The memory that it holds. */
size_t row_group_size_bytes(const RowGroupEncoder *group);
/* The rows that it should still take, by the options; 0 also when it has grown too large. */
uint32_t row_group_room(const RowGroupEncoder *group);
size_t row_group_room_bytes(const RowGroupEncoder *group);

typedef struct RowRun {
    Vector *const *columns; /* one for each field, of any shape */
    Selection rows;
} RowRun;

/* A run for each batch. The caller frees `*out`. */
Status batch_window_runs(Budget *budget, const BatchWindow *window, RowRun **out, Error *err);

typedef struct GroupAppend {
    RowGroupEncoder *group;
    const RowRun *runs;
    uint32_t skipped_rows, row_count; /* the part of the runs to take */
} GroupAppend;

/* Takes the rows whatever the room, spreading the columns over the pool. With several groups, each
 * column is read for all of them while it is in the cache. Nothing is kept of the vectors. */
Status encoder_append(Encoder *encoder, const GroupAppend *appends, size_t count, Error *err);
Status row_group_append(RowGroupEncoder *group, Vector *const *columns, Selection rows, Error *err);

/* Instead of those: appends to one field, which is `column` in the runs. Threads may do so for
 * different fields at once. When all have got the same rows, the group is told how many. */
Status row_group_append_column(const GroupAppend *append, size_t field, size_t column, Error *err);
void row_group_count_rows(RowGroupEncoder *group, uint32_t count);

/* Gives the row group of `state`, a ParquetWriter, with room, to a caller that fills it itself. */
StatusCode parquet_writer_lend(void *state, RowGroupEncoder **out, Error *err);

/* Encodes what is pending; the group then takes no more rows. */
Status row_group_finish(RowGroupEncoder *group, Error *err);
/* Gives a finished group's chunks to the assembler, but does not end the row group there. */
Status row_group_write(const RowGroupEncoder *group, Assembler *assembler, Error *err);
