/* Puts a Parquet file together from finished column chunks. One thread at a time.
 *
 *   | PAR1 | chunks, row group by row group | column indexes | offset indexes | footer | PAR1 | */
#pragma once

#include "formats/parquet/chunk.h"
#include "formats/parquet/reader.h"
#include "formats/parquet/writer.h"

typedef struct Assembler Assembler;

/* `elements` are the stored schema, depth first and without the root: a subtree for each field of
 * `schema`, in order. A struct's fields are matched by name, and each leaf is native to its type
 * (see file.h) or an INT96. All pointers are borrowed. */
Status assembler_create(Budget *budget, OutputFile *output, const Type *schema,
                        const SchemaElement *elements, size_t element_count, Assembler **out,
                        Error *err);
void assembler_destroy(Assembler **assembler);

/* Leaves statistics and page indexes out of the file, though not out of the summary. */
void assembler_omit_statistics(Assembler *assembler);
/* The memory that it holds for the end of the file. */
size_t assembler_size_bytes(const Assembler *assembler);

/* A row group gets a chunk for each leaf, in order, by either call, and is then ended. */
Status assembler_write_chunk(Assembler *assembler, const EncodedChunk *chunk, Error *err);
/* Writes the pages that the next chunk holds so far, none of them sealed, and empties its buffers
 * for more. Its dictionary page, if it is to have one, is there by the first call. The chunk is
 * completed by assembler_write_chunk. */
Status assembler_write_pages(Assembler *assembler, EncodedChunk *chunk, Error *err);
/* Streams a chunk from another file, with its statistics and page indexes but no bloom filter. */
Status assembler_copy_chunk(Assembler *assembler, const ParquetFile *source, size_t row_group,
                            size_t leaf, Error *err);
Status assembler_end_row_group(Assembler *assembler, int64_t row_count, Error *err);

/* For the footer. The strings are borrowed. */
Status assembler_add_key_value(Assembler *assembler, KeyValue pair, Error *err);
/* The footer tells readers that dates and times are proleptic. The summary lives in `arena`. */
Status assembler_finish(Assembler *assembler, Arena *arena, ParquetSummary *out, Error *err);
