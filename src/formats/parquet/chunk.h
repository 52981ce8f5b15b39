/* A column chunk under construction in memory: finished pages, and what the footer and the page
 * indexes will say of them. */
#pragma once

#include "formats/codec/snappy_words.h"
#include "formats/parquet/statistics.h"

typedef struct ChunkPage {
    size_t size_bytes; /* header included */
    uint8_t *sealed;   /* its bytes, if they are not in the chunk's `data` */
    uint32_t row_count;
    bool all_null;
    ValueStatistics statistics;
} ChunkPage;

enum { ENCODING_COUNT = ENCODING_BYTE_STREAM_SPLIT + 1 };

/* Starts from chunk_init; zeroed, it may be released. */
typedef struct EncodedChunk {
    ValueFormat format;
    Codec codec;
    Bytes dictionary;                    /* its page, or nothing */
    Bytes data;                          /* the data pages that are not sealed */
    size_t dictionary_bytes, data_bytes; /* of all the pages, wherever they are by now */
    ChunkPage *pages;
    size_t page_count, page_capacity;
    int64_t value_count, uncompressed_bytes;
    Encoding dictionary_encoding;
    int32_t page_counts[2][ENCODING_COUNT]; /* of version 1 and version 2 pages */
    ValueStatistics statistics;             /* the pages', merged */
    SnappyWords words;

    /* The maker may set these. Rows where the outermost array or map is NULL, or -1 if unknown. */
    int64_t null_containers;
    bool pages_split_rows; /* which rules out page indexes */
} EncodedChunk;

EncodedChunk chunk_init(Budget *budget, ValueFormat format, Codec codec);
void chunk_release(EncodedChunk *chunk);

/* Refuses a size that a page header cannot state. */
Status chunk_check_page_size(size_t size, Error *err);

/* Adds a data page, or at any time the dictionary page, from its compressed body. `header` has the
 * type, encoding, value count and uncompressed size, and all that is special to a version 2 page;
 * the rest, and a checksum if it has none, is filled in. A dictionary has no rows and NULL
 * `statistics`. */
Status chunk_add_page(EncodedChunk *chunk, PageHeader header, Slice body, uint32_t row_count,
                      const ValueStatistics *statistics, Error *err);
/* Appends to `out` what the codec makes of a page's body, whose values come after `level_bytes`.
 * MEMORY_PADDING follows it. */
Status chunk_compress(EncodedChunk *chunk, CodecState *codecs, const PageHeader *header, Slice body,
                      size_t level_bytes, Bytes *out, Error *err);

/* Moves the only page in `data` to a block of its own. Doing so after each page suits chunks that
 * grow side by side for long: they have no spare room, and are never moved. */
void chunk_seal_page(EncodedChunk *chunk);

/* Fills in all but the chunk's type, path and the places of its indexes, as if it started at
 * `offset`. The result lives in `arena`. */
Status chunk_describe(const EncodedChunk *chunk, int64_t offset, Arena *arena,
                      ColumnChunk *metadata, Error *err);
/* The page indexes, which borrow from the chunk. One that the chunk cannot have is left empty. */
Status chunk_describe_pages(const EncodedChunk *chunk, int64_t offset, Arena *arena,
                            ColumnIndex *column_index, OffsetIndex *offset_index, Error *err);
/* Sets `metadata`'s statistics, in `arena`. */
Status chunk_describe_statistics(const ValueStatistics *statistics, Arena *arena,
                                 ColumnChunk *metadata, Error *err);
