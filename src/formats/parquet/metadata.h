/* The structures of parquet.thrift as plain structs, to and from Thrift's compact protocol.
 *
 * An optional member is absent, and is not written, when its `has_` flag is false; without a flag,
 * when it is zero (a Slice with NULL data, an empty list). Members not listed here are skipped.
 * Decoding checks the encoding, not the meaning, and its Slices point into the input. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "formats/codec/codec.h"

typedef enum StoredType {
    STORED_BOOLEAN,
    STORED_INT32,
    STORED_INT64,
    STORED_INT96,
    STORED_FLOAT,
    STORED_DOUBLE,
    STORED_BYTE_ARRAY,
    STORED_FIXED, /* FIXED_LEN_BYTE_ARRAY */
} StoredType;

typedef enum Repetition {
    REPETITION_REQUIRED,
    REPETITION_OPTIONAL,
    REPETITION_REPEATED,
} Repetition;

typedef enum Encoding {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE = 3,
    ENCODING_BIT_PACKED = 4,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_DELTA_LENGTH_BYTE_ARRAY = 6,
    ENCODING_DELTA_BYTE_ARRAY = 7,
    ENCODING_RLE_DICTIONARY = 8,
    ENCODING_BYTE_STREAM_SPLIT = 9,
} Encoding;

static inline bool encoding_is_dictionary(Encoding encoding) {
    return encoding == ENCODING_RLE_DICTIONARY || encoding == ENCODING_PLAIN_DICTIONARY;
}

typedef enum PageType { PAGE_DATA, PAGE_INDEX, PAGE_DICTIONARY, PAGE_DATA_V2 } PageType;

typedef enum ConvertedType {
    CONVERTED_UTF8,
    CONVERTED_MAP,
    CONVERTED_MAP_KEY_VALUE,
    CONVERTED_LIST,
    CONVERTED_ENUM,
    CONVERTED_DECIMAL,
    CONVERTED_DATE,
    CONVERTED_TIME_MILLIS,
    CONVERTED_TIME_MICROS,
    CONVERTED_TIMESTAMP_MILLIS,
    CONVERTED_TIMESTAMP_MICROS,
    CONVERTED_UINT_8,
    CONVERTED_UINT_16,
    CONVERTED_UINT_32,
    CONVERTED_UINT_64,
    CONVERTED_INT_8,
    CONVERTED_INT_16,
    CONVERTED_INT_32,
    CONVERTED_INT_64,
    CONVERTED_JSON,
    CONVERTED_BSON,
    CONVERTED_INTERVAL,
} ConvertedType;

/* The members of Thrift's unions are numbered by their field ids. */
typedef enum LogicalKind {
    LOGICAL_NONE, /* also one that is newer than this list */
    LOGICAL_STRING,
    LOGICAL_MAP,
    LOGICAL_LIST,
    LOGICAL_ENUM,
    LOGICAL_DECIMAL,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_TIMESTAMP,
    LOGICAL_INTERVAL, /* reserved: only ever derived from the converted type */
    LOGICAL_INTEGER,
    LOGICAL_NULL, /* UNKNOWN */
    LOGICAL_JSON,
    LOGICAL_BSON,
    LOGICAL_UUID,
    LOGICAL_FLOAT16,
    LOGICAL_VARIANT,
    LOGICAL_GEOMETRY,
    LOGICAL_GEOGRAPHY,
} LogicalKind;

typedef enum TimeUnit { TIME_UNKNOWN, TIME_MILLIS, TIME_MICROS, TIME_NANOS } TimeUnit;
typedef enum ColumnOrder { COLUMN_ORDER_UNKNOWN, COLUMN_ORDER_TYPE_DEFINED } ColumnOrder;
typedef enum BoundaryOrder {
    BOUNDARY_UNORDERED,
    BOUNDARY_ASCENDING,
    BOUNDARY_DESCENDING,
} BoundaryOrder;

typedef struct LogicalType {
    LogicalKind kind;
    int32_t scale, precision; /* DECIMAL */
    TimeUnit unit;            /* TIME, TIMESTAMP */
    bool is_utc;              /* TIME, TIMESTAMP */
    int8_t bit_width;         /* INTEGER */
    bool is_signed;           /* INTEGER */
    int8_t version;           /* of a VARIANT's encoding */
} LogicalType;

typedef struct SchemaElement {
    Slice name;
    bool has_type; /* a leaf */
    bool has_repetition, has_child_count, has_converted_type, has_scale, has_field_id;
    StoredType type;
    int32_t type_length;
    Repetition repetition;
    int32_t child_count;
    ConvertedType converted_type;
    int32_t scale, precision;
    int32_t field_id;
    LogicalType logical;
} SchemaElement;

/* Bounds are plain-encoded, a byte array without its length. */
typedef struct Statistics {
    Slice min, max;               /* min_value and max_value */
    Slice legacy_min, legacy_max; /* min and max, in signed order */
    int64_t null_count;
    bool has_null_count, has_min_exact, has_max_exact;
    bool min_exact, max_exact;
} Statistics;

typedef struct PageEncodingStats {
    PageType page_type;
    Encoding encoding;
    int32_t count;
} PageEncodingStats;

/* Thrift's ColumnChunk together with its ColumnMetaData. */
typedef struct ColumnChunk {
    Slice file_path;
    int64_t file_offset;
    StoredType type;
    Codec codec;
    LIST(Encoding) encodings;
    LIST(Slice) path;
    int64_t value_count;
    int64_t uncompressed_bytes, compressed_bytes; /* page headers included */
    int64_t data_page_offset, dictionary_page_offset;
    bool has_statistics;
    Statistics statistics;
    LIST(PageEncodingStats) encoding_stats;
    int64_t bloom_filter_offset, offset_index_offset, column_index_offset;
    int32_t bloom_filter_bytes, offset_index_bytes, column_index_bytes;
} ColumnChunk;

typedef struct RowGroup {
    LIST(ColumnChunk) chunks;
    int64_t uncompressed_bytes; /* total_byte_size */
    int64_t row_count;
    int64_t file_offset, compressed_bytes;
} RowGroup;

typedef struct KeyValue {
    Slice key, value;
} KeyValue;

/* FileMetaData */
typedef struct Footer {
    int32_t version;
    LIST(SchemaElement) schema;
    int64_t row_count;
    LIST(RowGroup) row_groups;
    LIST(KeyValue) key_values;
    Slice created_by;
    LIST(ColumnOrder) column_orders;
    bool is_encrypted;
} Footer;

/* With the members of whichever header `type` calls for. A page's own statistics are skipped. */
typedef struct PageHeader {
    PageType type;
    int32_t uncompressed_bytes, compressed_bytes;
    bool has_checksum;
    uint32_t checksum;
    int32_t value_count; /* NULLs included; a dictionary's entries */
    Encoding encoding;
    Encoding definition_encoding, repetition_encoding;                 /* PAGE_DATA */
    int32_t null_count, row_count, definition_bytes, repetition_bytes; /* PAGE_DATA_V2 */
    bool is_compressed;                                                /* PAGE_DATA_V2 */
    int32_t detail_id; /* private: which of the headers is there */
} PageHeader;

typedef struct ColumnIndex {
    LIST(bool) null_pages;
    LIST(Slice) mins, maxes;
    BoundaryOrder boundary_order;
    LIST(int64_t) null_counts;
} ColumnIndex;

typedef struct PageLocation {
    int64_t offset;
    int32_t size_bytes; /* header included */
    int64_t first_row;
} PageLocation;

typedef struct OffsetIndex {
    LIST(PageLocation) pages;
} OffsetIndex;

Status footer_decode(Arena *arena, Slice bytes, Footer *out, Error *err);
Status column_index_decode(Arena *arena, Slice bytes, ColumnIndex *out, Error *err);
Status offset_index_decode(Arena *arena, Slice bytes, OffsetIndex *out, Error *err);
/* Returns the header's size, or 0 if `bytes` do not start with a whole, well-formed one. */
size_t page_header_decode(Slice bytes, PageHeader *out);

/* These append to `out`. */
Status footer_encode(const Footer *footer, Bytes *out, Error *err);
Status column_index_encode(const ColumnIndex *index, Bytes *out, Error *err);
Status offset_index_encode(const OffsetIndex *index, Bytes *out, Error *err);
Status page_header_encode(const PageHeader *header, Bytes *out, Error *err);
