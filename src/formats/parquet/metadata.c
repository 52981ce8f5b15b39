/* parquet.thrift as tables. Each lists a struct's members by field id, for the C struct T. */
#include "formats/parquet/metadata.h"

#include "formats/parquet/thrift.h"

#define MEMBER(of, name, when) .kind = THRIFT_##of, .offset = offsetof(T, name), .presence = when
#define REQUIRED(of, name) MEMBER(of, name, THRIFT_REQUIRED)
#define ALWAYS(of, name) MEMBER(of, name, THRIFT_ALWAYS)
#define OPTIONAL(of, name) MEMBER(of, name, THRIFT_NONZERO)
#define FLAGGED(of, name, flag) MEMBER(of, name, THRIFT_FLAGGED), .flag_offset = offsetof(T, flag)
/* A Thrift struct whose members lie in T itself. */
#define MERGED(when) .kind = THRIFT_STRUCT, .presence = when
#define CHOICE(tag) MERGED(THRIFT_TAGGED), .flag_offset = offsetof(T, tag)

#define SHAPE(name, least, ...)                                                                    \
    static const ThriftMember name##_MEMBERS[] = {__VA_ARGS__};                                    \
    static const ThriftShape name = {name##_MEMBERS, COUNT_OF(name##_MEMBERS), sizeof(T), least}

/* clang-format off */
#define T LogicalType
SHAPE(DECIMAL_TYPE, 1,
      [1] = {REQUIRED(I32, scale)},
      [2] = {REQUIRED(I32, precision)});
SHAPE(TIME_UNIT, 1,
      [TIME_MILLIS] = {CHOICE(unit)},
      [TIME_MICROS] = {CHOICE(unit)},
      [TIME_NANOS] = {CHOICE(unit)});
SHAPE(TIME_TYPE, 1,
      [1] = {REQUIRED(BOOL, is_utc)},
      [2] = {MERGED(THRIFT_REQUIRED), .shape = &TIME_UNIT});
SHAPE(INTEGER_TYPE, 1,
      [1] = {REQUIRED(I8, bit_width)},
      [2] = {REQUIRED(BOOL, is_signed)});
SHAPE(VARIANT_TYPE, 1,
      [1] = {OPTIONAL(I8, version)});
SHAPE(LOGICAL_TYPE, 1,
      [LOGICAL_STRING] = {CHOICE(kind)},
      [LOGICAL_MAP] = {CHOICE(kind)},
      [LOGICAL_LIST] = {CHOICE(kind)},
      [LOGICAL_ENUM] = {CHOICE(kind)},
      [LOGICAL_DECIMAL] = {CHOICE(kind), .shape = &DECIMAL_TYPE},
      [LOGICAL_DATE] = {CHOICE(kind)},
      [LOGICAL_TIME] = {CHOICE(kind), .shape = &TIME_TYPE},
      [LOGICAL_TIMESTAMP] = {CHOICE(kind), .shape = &TIME_TYPE},
      [LOGICAL_INTEGER] = {CHOICE(kind), .shape = &INTEGER_TYPE},
      [LOGICAL_NULL] = {CHOICE(kind)},
      [LOGICAL_JSON] = {CHOICE(kind)},
      [LOGICAL_BSON] = {CHOICE(kind)},
      [LOGICAL_UUID] = {CHOICE(kind)},
      [LOGICAL_FLOAT16] = {CHOICE(kind)},
      [LOGICAL_VARIANT] = {CHOICE(kind), .shape = &VARIANT_TYPE},
      [LOGICAL_GEOMETRY] = {CHOICE(kind)},
      [LOGICAL_GEOGRAPHY] = {CHOICE(kind)});
#undef T

#define T SchemaElement
SHAPE(SCHEMA_ELEMENT, 3,
      [1] = {FLAGGED(I32, type, has_type)},
      [2] = {OPTIONAL(I32, type_length)},
      [3] = {FLAGGED(I32, repetition, has_repetition)},
      [4] = {REQUIRED(BINARY, name)},
      [5] = {FLAGGED(I32, child_count, has_child_count)},
      [6] = {FLAGGED(I32, converted_type, has_converted_type)},
      [7] = {FLAGGED(I32, scale, has_scale)},
      [8] = {OPTIONAL(I32, precision)},
      [9] = {FLAGGED(I32, field_id, has_field_id)},
      [10] = {OPTIONAL(STRUCT, logical), .shape = &LOGICAL_TYPE});
#undef T

#define T Statistics
SHAPE(STATISTICS, 1,
      [1] = {OPTIONAL(BINARY, legacy_max)},
      [2] = {OPTIONAL(BINARY, legacy_min)},
      [3] = {FLAGGED(I64, null_count, has_null_count)},
      [5] = {OPTIONAL(BINARY, max)},
      [6] = {OPTIONAL(BINARY, min)},
      [7] = {FLAGGED(BOOL, max_exact, has_max_exact)},
      [8] = {FLAGGED(BOOL, min_exact, has_min_exact)});
#undef T

#define T PageEncodingStats
SHAPE(PAGE_ENCODING_STATS, 7,
      [1] = {REQUIRED(I32, page_type)},
      [2] = {REQUIRED(I32, encoding)},
      [3] = {REQUIRED(I32, count)});
#undef T

#define T ColumnChunk
SHAPE(COLUMN_METADATA, 1,
      [1] = {REQUIRED(I32, type)},
      [2] = {ALWAYS(I32, encodings), .is_list = true},
      [3] = {ALWAYS(BINARY, path), .is_list = true},
      [4] = {REQUIRED(I32, codec)},
      [5] = {REQUIRED(I64, value_count)},
      [6] = {REQUIRED(I64, uncompressed_bytes)},
      [7] = {REQUIRED(I64, compressed_bytes)},
      [9] = {REQUIRED(I64, data_page_offset)},
      [11] = {OPTIONAL(I64, dictionary_page_offset)},
      [12] = {FLAGGED(STRUCT, statistics, has_statistics), .shape = &STATISTICS},
      [13] = {OPTIONAL(STRUCT, encoding_stats), .is_list = true, .shape = &PAGE_ENCODING_STATS},
      [14] = {OPTIONAL(I64, bloom_filter_offset)},
      [15] = {OPTIONAL(I32, bloom_filter_bytes)});
SHAPE(COLUMN_CHUNK, 12,
      [1] = {OPTIONAL(BINARY, file_path)},
      [2] = {ALWAYS(I64, file_offset)},
      [3] = {MERGED(THRIFT_ALWAYS), .shape = &COLUMN_METADATA},
      [4] = {OPTIONAL(I64, offset_index_offset)},
      [5] = {OPTIONAL(I32, offset_index_bytes)},
      [6] = {OPTIONAL(I64, column_index_offset)},
      [7] = {OPTIONAL(I32, column_index_bytes)});
#undef T

#define T RowGroup
SHAPE(ROW_GROUP, 7,
      [1] = {REQUIRED(STRUCT, chunks), .is_list = true, .shape = &COLUMN_CHUNK},
      [2] = {REQUIRED(I64, uncompressed_bytes)},
      [3] = {REQUIRED(I64, row_count)},
      [5] = {OPTIONAL(I64, file_offset)},
      [6] = {OPTIONAL(I64, compressed_bytes)});
#undef T

#define T KeyValue
SHAPE(KEY_VALUE, 3,
      [1] = {REQUIRED(BINARY, key)},
      [2] = {OPTIONAL(BINARY, value)});
#undef T

#define T ColumnOrder
SHAPE(COLUMN_ORDER, 1,
      [COLUMN_ORDER_TYPE_DEFINED] = {MERGED(THRIFT_TAGGED)});
#undef T

#define T Footer
SHAPE(FOOTER, 1,
      [1] = {REQUIRED(I32, version)},
      [2] = {REQUIRED(STRUCT, schema), .is_list = true, .shape = &SCHEMA_ELEMENT},
      [3] = {REQUIRED(I64, row_count)},
      [4] = {REQUIRED(STRUCT, row_groups), .is_list = true, .shape = &ROW_GROUP},
      [5] = {OPTIONAL(STRUCT, key_values), .is_list = true, .shape = &KEY_VALUE},
      [6] = {OPTIONAL(BINARY, created_by)},
      [7] = {OPTIONAL(STRUCT, column_orders), .is_list = true, .shape = &COLUMN_ORDER},
      [8] = {MERGED(THRIFT_FLAGGED), .flag_offset = offsetof(T, is_encrypted)});
#undef T

#define T PageHeader
enum { DETAIL_DATA = 5, DETAIL_DICTIONARY = 7, DETAIL_DATA_V2 = 8 };
SHAPE(DATA_PAGE, 1,
      [1] = {REQUIRED(I32, value_count)},
      [2] = {REQUIRED(I32, encoding)},
      [3] = {REQUIRED(I32, definition_encoding)},
      [4] = {REQUIRED(I32, repetition_encoding)});
SHAPE(DICTIONARY_PAGE, 1,
      [1] = {REQUIRED(I32, value_count)},
      [2] = {REQUIRED(I32, encoding)});
SHAPE(DATA_PAGE_V2, 1,
      [1] = {REQUIRED(I32, value_count)},
      [2] = {REQUIRED(I32, null_count)},
      [3] = {REQUIRED(I32, row_count)},
      [4] = {REQUIRED(I32, encoding)},
      [5] = {REQUIRED(I32, definition_bytes)},
      [6] = {REQUIRED(I32, repetition_bytes)},
      [7] = {ALWAYS(BOOL, is_compressed)});
SHAPE(PAGE_HEADER, 1,
      [1] = {REQUIRED(I32, type)},
      [2] = {REQUIRED(I32, uncompressed_bytes)},
      [3] = {REQUIRED(I32, compressed_bytes)},
      [4] = {FLAGGED(I32, checksum, has_checksum)},
      [DETAIL_DATA] = {CHOICE(detail_id), .shape = &DATA_PAGE},
      [DETAIL_DICTIONARY] = {CHOICE(detail_id), .shape = &DICTIONARY_PAGE},
      [DETAIL_DATA_V2] = {CHOICE(detail_id), .shape = &DATA_PAGE_V2});
#undef T

#define T ColumnIndex
SHAPE(COLUMN_INDEX, 1,
      [1] = {REQUIRED(BOOL, null_pages), .is_list = true},
      [2] = {REQUIRED(BINARY, mins), .is_list = true},
      [3] = {REQUIRED(BINARY, maxes), .is_list = true},
      [4] = {REQUIRED(I32, boundary_order)},
      [5] = {OPTIONAL(I64, null_counts), .is_list = true});
#undef T

#define T PageLocation
SHAPE(PAGE_LOCATION, 7,
      [1] = {REQUIRED(I64, offset)},
      [2] = {REQUIRED(I32, size_bytes)},
      [3] = {REQUIRED(I64, first_row)});
#undef T

#define T OffsetIndex
SHAPE(OFFSET_INDEX, 1,
      [1] = {REQUIRED(STRUCT, pages), .is_list = true, .shape = &PAGE_LOCATION});
#undef T
/* clang-format on */

static Status decode(Arena *arena, const ThriftShape *shape, const char *what, Slice bytes,
                     void *out, Error *err) {
    size_t used_bytes;
    memset(out, 0, shape->size);
    TRY(thrift_decode(arena, shape, bytes, out, &used_bytes, err));
    if (!used_bytes)
        return error_set(err, ERR_FAILED_READ_FILE__NO_HINT, "%s is malformed", what);
    return STATUS_OK;
}

Status footer_decode(Arena *arena, Slice bytes, Footer *out, Error *err) {
    return decode(arena, &FOOTER, "the footer", bytes, out, err);
}

Status column_index_decode(Arena *arena, Slice bytes, ColumnIndex *out, Error *err) {
    return decode(arena, &COLUMN_INDEX, "a column index", bytes, out, err);
}

Status offset_index_decode(Arena *arena, Slice bytes, OffsetIndex *out, Error *err) {
    return decode(arena, &OFFSET_INDEX, "an offset index", bytes, out, err);
}

static int32_t detail_id(PageType type) {
    switch (type) {
    case PAGE_DATA:
        return DETAIL_DATA;
    case PAGE_DICTIONARY:
        return DETAIL_DICTIONARY;
    case PAGE_DATA_V2:
        return DETAIL_DATA_V2;
    default:
        return 0;
    }
}

size_t page_header_decode(Slice bytes, PageHeader *out) {
    size_t used_bytes;
    *out = (PageHeader){.is_compressed = true};
    /* A page header has no lists, so nothing is allocated. */
    if (thrift_decode(NULL, &PAGE_HEADER, bytes, out, &used_bytes, NULL) != STATUS_OK)
        return 0;
    return out->detail_id == detail_id(out->type) ? used_bytes : 0;
}

Status footer_encode(const Footer *footer, Bytes *out, Error *err) {
    return thrift_encode(&FOOTER, footer, out, err);
}

Status column_index_encode(const ColumnIndex *index, Bytes *out, Error *err) {
    return thrift_encode(&COLUMN_INDEX, index, out, err);
}

Status offset_index_encode(const OffsetIndex *index, Bytes *out, Error *err) {
    return thrift_encode(&OFFSET_INDEX, index, out, err);
}

Status page_header_encode(const PageHeader *header, Bytes *out, Error *err) {
    PageHeader tagged = *header;
    tagged.detail_id = detail_id(header->type);
    return thrift_encode(&PAGE_HEADER, &tagged, out, err);
}
