/* The inside of an open Parquet file: its footer, its schema as a tree, and how what is stored
 * answers to the types that a reader asks for. */
#pragma once

#include "base/name.h"
#include "column/calendar.h"
#include "formats/parquet/metadata.h"
#include "formats/parquet/reader.h"
#include "store/store.h"

typedef enum NodeKind { NODE_LEAF, NODE_STRUCT, NODE_LIST, NODE_MAP } NodeKind;

/* The schema in the shape of Spark's types: the groups that only wrap a list's element or a map's
 * entry are gone, whichever of the legacy layouts the file has. */
typedef struct SchemaNode {
    const char *name;
    NodeKind kind;
    /* The node is not NULL from this definition level on. A list or map has an element from the
     * next level on. */
    uint8_t definition_level;
    /* The repetition level of the list or map around the node, and the definition level from which
     * that has an element, which is a row of this node. Both are 0 outside any list or map. */
    uint8_t repetition_level, row_level;
    size_t first_leaf, leaf_count; /* positions among a row group's chunks */
    /* A struct's fields; a list's element; a map's key and value. */
    size_t child_count;
    struct SchemaNode *children;
    NameIndex child_names; /* a struct's */

    const SchemaElement *element;
    LogicalType logical; /* the element's, or what its converted type stands for */
    uint32_t width;      /* of a leaf's plain values; 0 for BOOLEAN and BYTE_ARRAY */
} SchemaNode;

/* Whether dates and times are in the hybrid calendar of Spark 2, and need rebasing. */
typedef struct Rebasing {
    bool datetimes, int96;
    const TimeZone *zone;
} Rebasing;

/* Opening checks that each row group has a chunk for each leaf, and at most INT32_MAX rows. */
struct ParquetFile {
    const Runtime *runtime;
    InputFile *input;
    Arena arena;
    Footer footer;
    SchemaNode root;
    const SchemaNode **leaves; /* root.leaf_count of them */
    Rebasing rebasing;
    uint64_t footer_offset; /* where the pages and indexes end */
    /* The file's last bytes, which came with the footer: all of a small file. */
    uint8_t *tail;
    uint64_t tail_offset;
};

/* Reads a range of the file; one that lies outside it is damage. */
Status parquet_read_range(const ParquetFile *file, uint64_t offset, size_t size, void *out,
                          Error *err);

/* The error for a damaged file: "PATH is damaged: ...". Yields STATUS_FAILED. */
#define parquet_damaged(...) (parquet_format_damage(__VA_ARGS__), status_failed())
void parquet_format_damage(const ParquetFile *file, Error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

static inline const ColumnChunk *parquet_chunk(const ParquetFile *file, size_t row_group,
                                               size_t leaf) {
    return &file->footer.row_groups.items[row_group].chunks.items[leaf];
}

/* The value under a key of the footer; NULL if the key is absent. */
const Slice *parquet_key_value(const ParquetFile *file, const char *key);

/* The stored field of a struct node (or of `root`) that `field` reads; NULL if there is none. */
const SchemaNode *schema_find_child(const SchemaNode *node, const Field *field);

/* Whether a leaf's plain values mean just what `type` needs, with no widening, rescaling or
 * rebasing, so that they may be copied. They need not have a vector's layout: BOOLEAN is bits,
 * TINYINT and SMALLINT are INT32, and a decimal of the same precision and scale is INT32, INT64 or
 * `width` big-endian bytes. INT96 and decimals in BYTE_ARRAY are never native. */
bool leaf_is_native(const ParquetFile *file, const SchemaNode *leaf, const Type *type);

/* The chunk's bounds, where they were found in the type's own order by a writer known to get that
 * right; else false. Float bounds leave NaN out, and a string's may be cut. */
bool parquet_chunk_bounds(const ParquetFile *file, size_t row_group, size_t leaf, Slice *min,
                          Slice *max);

/* A chunk without the index gives empty lists. The offset index is checked: it starts at row 0,
 * and its rows and offsets ascend within the row group and the file. The column index is checked to
 * have lists of one length, `null_counts` being optional. */
Status parquet_read_offset_index(const ParquetFile *file, size_t row_group, size_t leaf,
                                 Arena *arena, OffsetIndex *out, Error *err);
Status parquet_read_column_index(const ParquetFile *file, size_t row_group, size_t leaf,
                                 Arena *arena, ColumnIndex *out, Error *err);
