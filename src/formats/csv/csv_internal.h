/* The steps of opening a CsvTable, and what its readers share. */
#pragma once

#include "formats/csv/csv_reader.h"
#include "formats/csv/csv_records.h"

/* Reads the top of a file, and gives the range of its rows. The first file that has a record
 * settles the table's dialect and, if it has no schema yet, gives it one of strings. */
Status csv_read_header(CsvTable *table, Arena *arena, bool has_given_schema, bool *is_first,
                       CsvSplit *rows, Error *err);
/* Appends `rows` to the table's splits, in pieces of about `split_bytes`. */
Status csv_add_splits(CsvTable *table, Arena *arena, CsvSplit rows, uint64_t split_bytes,
                      Error *err);
/* Replaces the schema's types by the narrowest that hold every value. Careful inference also
 * leaves out the columns that have neither a name nor a value. */
Status csv_infer_types(CsvTable *table, Arena *arena, Error *err);

struct CsvReader {
    const CsvTable *table;
    CsvRecords records;
    size_t next_record;
};

/* Moves to the next block, and checks it. */
Status csv_reader_next_block(CsvReader *reader, Error *err);
