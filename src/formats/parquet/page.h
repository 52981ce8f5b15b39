/* Walks the pages of one column chunk, fetching and decompressing only what is asked for.
 *
 *   v1   | header | compressed( size repetition  size definition  values ) |
 *   v2   | header | repetition | definition | compressed( values ) |                       */
#pragma once

#include "formats/parquet/file.h"

/* A page taken apart. MEMORY_PADDING follows each part. */
typedef struct PageBody {
    /* RLE/bit-packed runs without a length before them, also where the page has BIT_PACKED levels.
     * Empty where the leaf has no such levels, and in a dictionary page. */
    Slice repetition, definition;
    Slice values;
    /* What came out of the codec: all of a v1 or dictionary page, the values of a v2 page. */
    Slice decompressed;
    /* Holds `values`. Borrowed: retain it to keep them past the next page_reader_next. */
    Buffer *buffer;
} PageBody;

/* Zeroed, it may be released or started. Starting it again keeps its buffers. */
typedef struct PageReader {
    const ParquetFile *file;
    const SchemaNode *leaf;
    const ColumnChunk *chunk;

    /* The page that page_reader_next found. */
    PageHeader header;
    uint64_t offset; /* of its header */
    uint32_t header_bytes;

    /* Private. */
    uint64_t next_offset, end_offset;
    int64_t values_left;
    bool is_verified;
    Bytes window; /* the file from window_offset on */
    uint64_t window_offset;
    Buffer *buffers[2];
    Bytes levels;
    CodecState codecs;
} PageReader;

Status page_reader_start(PageReader *reader, const ParquetFile *file, size_t row_group, size_t leaf,
                         Error *err);
void page_reader_release(PageReader *reader);

/* Reads the header of the next dictionary or data page. `*found` is false after the last. */
Status page_reader_next(PageReader *reader, bool *found, Error *err);
/* Makes the page at `offset` (from the offset index) the next. The end of the chunk is then known
 * only by its size, so the caller counts rows. */
void page_reader_seek(PageReader *reader, uint64_t offset);

/* The page as stored: `header_bytes` of header, then the body, whose checksum has been verified.
 * MEMORY_PADDING follows. Valid until the next page_reader_next. */
Status page_reader_raw(PageReader *reader, Slice *out, Error *err);
/* Fetches, verifies and decompresses the page. Valid until the next page_reader_next. */
Status page_reader_body(PageReader *reader, PageBody *out, Error *err);

/* Takes apart the chunk's first page, if `header` then says that it is a dictionary. The reader
 * stays at its page, but loses that page's body. */
Status page_reader_dictionary(PageReader *reader, PageHeader *header, PageBody *out, Error *err);

/* The CRC-32 of a page's body as stored. */
uint32_t page_checksum(Slice body);

/* Where a chunk's bytes start: at its dictionary page, if it has one. */
uint64_t chunk_first_page_offset(const ColumnChunk *chunk);

/* The error for the current page; `problem` ends the sentence. Yields STATUS_FAILED. */
#define page_damaged(...) (page_format_damage(__VA_ARGS__), status_failed())
void page_format_damage(const PageReader *reader, const char *problem, Error *err)
    __attribute__((cold));
