/* The rules for lists and maps, with those for older layouts, are in the format's LogicalTypes.md.
 */
#include "formats/parquet/schema.h"

#include <stdio.h>

#include "base/limits.h"
#include "formats/parquet/reader.h"

_Static_assert(2 * LIMIT_TYPE_DEPTH + 2 <= UINT8_MAX, "levels fit in a byte");

static LogicalType logical_type(const SchemaElement *element) {
    static const LogicalType CONVERTED[] = {
        [CONVERTED_UTF8] = {LOGICAL_STRING},
        [CONVERTED_MAP] = {LOGICAL_MAP},
        [CONVERTED_MAP_KEY_VALUE] = {LOGICAL_MAP},
        [CONVERTED_LIST] = {LOGICAL_LIST},
        [CONVERTED_ENUM] = {LOGICAL_ENUM},
        [CONVERTED_DECIMAL] = {LOGICAL_DECIMAL},
        [CONVERTED_DATE] = {LOGICAL_DATE},
        [CONVERTED_TIME_MILLIS] = {LOGICAL_TIME, .unit = TIME_MILLIS, .is_utc = true},
        [CONVERTED_TIME_MICROS] = {LOGICAL_TIME, .unit = TIME_MICROS, .is_utc = true},
        [CONVERTED_TIMESTAMP_MILLIS] = {LOGICAL_TIMESTAMP, .unit = TIME_MILLIS, .is_utc = true},
        [CONVERTED_TIMESTAMP_MICROS] = {LOGICAL_TIMESTAMP, .unit = TIME_MICROS, .is_utc = true},
        [CONVERTED_UINT_8] = {LOGICAL_INTEGER, .bit_width = 8},
        [CONVERTED_UINT_16] = {LOGICAL_INTEGER, .bit_width = 16},
        [CONVERTED_UINT_32] = {LOGICAL_INTEGER, .bit_width = 32},
        [CONVERTED_UINT_64] = {LOGICAL_INTEGER, .bit_width = 64},
        [CONVERTED_INT_8] = {LOGICAL_INTEGER, .bit_width = 8, .is_signed = true},
        [CONVERTED_INT_16] = {LOGICAL_INTEGER, .bit_width = 16, .is_signed = true},
        [CONVERTED_INT_32] = {LOGICAL_INTEGER, .bit_width = 32, .is_signed = true},
        [CONVERTED_INT_64] = {LOGICAL_INTEGER, .bit_width = 64, .is_signed = true},
        [CONVERTED_JSON] = {LOGICAL_JSON},
        [CONVERTED_BSON] = {LOGICAL_BSON},
        [CONVERTED_INTERVAL] = {LOGICAL_INTERVAL},
    };
    if (element->logical.kind != LOGICAL_NONE || !element->has_converted_type ||
        element->converted_type >= COUNT_OF(CONVERTED))
        return element->logical;
    LogicalType logical = CONVERTED[element->converted_type];
    logical.precision = element->precision;
    logical.scale = element->scale;
    return logical;
}

/* ---- The tree. ---- */

typedef struct Walk {
    ParquetFile *file;
    const SchemaElement *next, *end;
    LIST(const SchemaNode *) leaves;
} Walk;

/* Where a node stands. */
typedef struct Levels {
    uint8_t definition, repetition, row, depth;
} Levels;

static Levels inside_repeated(Levels outer) {
    uint8_t definition = outer.definition + 1;
    return (Levels){definition, outer.repetition + 1, definition, outer.depth};
}

static bool is_leaf(const SchemaElement *element) {
    return element->has_type && element->child_count == 0;
}

static Status take_element(Walk *walk, const SchemaElement **out, Error *err) {
    if (walk->next == walk->end || walk->next->repetition > REPETITION_REPEATED ||
        (uint32_t)walk->next->child_count >= (size_t)(walk->end - walk->next))
        return parquet_damaged(walk->file, err, "its schema is malformed");
    *out = walk->next++;
    return STATUS_OK;
}

static Status start_node(Walk *walk, const SchemaElement *element, NodeKind kind,
                         size_t child_count, Levels *levels, SchemaNode *node, Error *err) {
    if (kind != NODE_LEAF && levels->depth++ > LIMIT_TYPE_DEPTH)
        return error_set(err, ERR_LIMIT_EXCEEDED, "%s nests its columns more than %d deep",
                         input_path(walk->file->input), LIMIT_TYPE_DEPTH);
    *node = (SchemaNode){.kind = kind,
                         .definition_level = levels->definition,
                         .repetition_level = levels->repetition,
                         .row_level = levels->row,
                         .first_leaf = walk->leaves.count,
                         .child_count = child_count,
                         .element = element,
                         .logical = logical_type(element)};
    if (child_count)
        TRY(ARENA_ARRAY(&walk->file->arena, node->children, child_count, err));
    return arena_text(&walk->file->arena, element->name, &node->name, err);
}

static Status build_field(Walk *walk, Levels levels, SchemaNode *node, Error *err);
static Status build_value(Walk *walk, const SchemaElement *element, Levels levels, SchemaNode *node,
                          Error *err);

static Status build_leaf(Walk *walk, const SchemaElement *element, Levels levels, SchemaNode *node,
                         Error *err) {
    static const uint32_t WIDTHS[STORED_FIXED] = {
        [STORED_INT32] = 4, [STORED_INT64] = 8,  [STORED_INT96] = 12,
        [STORED_FLOAT] = 4, [STORED_DOUBLE] = 8,
    };
    TRY(start_node(walk, element, NODE_LEAF, 0, &levels, node, err));
    if (element->type > STORED_FIXED || (element->type == STORED_FIXED && element->type_length < 1))
        return parquet_damaged(walk->file, err, "column `%s` has no valid type", node->name);
    if (walk->leaves.count == LIMIT_COLUMNS)
        return error_set(err, ERR_LIMIT_EXCEEDED, "%s has more than %d columns",
                         input_path(walk->file->input), LIMIT_COLUMNS);
    node->width =
        element->type == STORED_FIXED ? (uint32_t)element->type_length : WIDTHS[element->type];
    return LIST_PUSH(&walk->file->arena, walk->leaves, node, err);
}

static Status build_struct(Walk *walk, const SchemaElement *element, Levels levels,
                           SchemaNode *node, Error *err) {
    TRY(start_node(walk, element, NODE_STRUCT, (size_t)element->child_count, &levels, node, err));
    for (size_t i = 0; i < node->child_count; i++) {
        TRY(build_field(walk, levels, &node->children[i], err));
        TRY(name_index_add(&walk->file->arena, &node->child_names, node->children[i].name, i, err));
    }
    return STATUS_OK;
}

/* Whether a list's repeated field, just taken, is its element and not a wrapper around that. */
static bool is_element(const Walk *walk, const SchemaElement *list, const SchemaElement *repeated) {
    return repeated->child_count != 1 || walk->next->repetition == REPETITION_REPEATED ||
           slice_equals(repeated->name, SLICE("array")) ||
           (slice_starts_with(repeated->name, list->name) &&
            slice_equals(slice_from(repeated->name, list->name.size), SLICE("_tuple")));
}

static Status build_collection(Walk *walk, const SchemaElement *element, bool is_map, Levels levels,
                               SchemaNode *node, Error *err) {
    const SchemaElement *repeated = NULL;
    if (element->child_count == 1)
        TRY(take_element(walk, &repeated, err));
    if (!repeated || repeated->repetition != REPETITION_REPEATED ||
        (is_map && repeated->child_count > 2))
        return parquet_damaged(walk->file, err, "the list or map `%.*s` is malformed",
                               SLICE_ARGS(element->name));
    is_map &= repeated->child_count == 2; /* a map without values is a list of its keys */
    TRY(start_node(walk, element, is_map ? NODE_MAP : NODE_LIST, is_map ? 2 : 1, &levels, node,
                   err));
    levels = inside_repeated(levels);
    if (!is_map && is_element(walk, element, repeated))
        return build_value(walk, repeated, levels, node->children, err);
    for (size_t i = 0; i < node->child_count; i++)
        TRY(build_field(walk, levels, &node->children[i], err));
    return STATUS_OK;
}

/* `levels` already count the element's own repetition. */
static Status build_value(Walk *walk, const SchemaElement *element, Levels levels, SchemaNode *node,
                          Error *err) {
    LogicalKind kind = logical_type(element).kind;
    if (is_leaf(element))
        TRY(build_leaf(walk, element, levels, node, err));
    else if (kind == LOGICAL_LIST || kind == LOGICAL_MAP)
        TRY(build_collection(walk, element, kind == LOGICAL_MAP, levels, node, err));
    else
        TRY(build_struct(walk, element, levels, node, err));
    node->leaf_count = walk->leaves.count - node->first_leaf;
    return STATUS_OK;
}

static Status build_field(Walk *walk, Levels levels, SchemaNode *node, Error *err) {
    const SchemaElement *element;
    TRY(take_element(walk, &element, err));
    levels.definition += element->repetition == REPETITION_OPTIONAL;
    if (element->repetition != REPETITION_REPEATED)
        return build_value(walk, element, levels, node, err);
    /* Outside a list or map, a repeated field is itself a list. */
    TRY(start_node(walk, element, NODE_LIST, 1, &levels, node, err));
    TRY(build_value(walk, element, inside_repeated(levels), node->children, err));
    node->leaf_count = node->children->leaf_count;
    return STATUS_OK;
}

Status schema_build(ParquetFile *file, Error *err) {
    const SchemaElement *root = file->footer.schema.items;
    if (!root || (uint32_t)root->child_count >= file->footer.schema.count)
        return parquet_damaged(file, err, "its schema is malformed");
    Walk walk = {.file = file, .next = root + 1, .end = root + file->footer.schema.count};
    TRY(build_struct(&walk, root, (Levels){0}, &file->root, err));
    if (walk.next != walk.end)
        return parquet_damaged(file, err, "its schema is malformed");
    file->root.leaf_count = walk.leaves.count;
    file->leaves = walk.leaves.items;
    return STATUS_OK;
}

const StoredName UNREAD_FIELD = {.name = ""};

static const SchemaNode *find_by_name(const SchemaNode *node, const char *name) {
    size_t first;
    if (!name_index_find(&node->child_names, name, &first))
        return NULL;
    /* Among names that differ only in case, the one that is spelled alike wins. */
    if (node->child_names.count < node->child_count)
        for (size_t i = first; i < node->child_count; i++)
            if (strcmp(node->children[i].name, name) == 0)
                return &node->children[i];
    return &node->children[first];
}

/* A column that has no id can only be known by its name. */
const SchemaNode *schema_find_child(const SchemaNode *node, const Field *field) {
    if (field->stored == &UNREAD_FIELD)
        return NULL;
    const SchemaNode *named = find_by_name(node, field_stored_name(field));
    if (!field->stored || !field->stored->is_by_id)
        return named;
    int32_t id = field->stored->id;
    if (named && (!named->element->has_field_id || named->element->field_id == id))
        return named;
    for (const SchemaNode *child = node->children; child < node->children + node->child_count;
         child++)
        if (child->element->has_field_id && child->element->field_id == id)
            return child;
    return NULL;
}

/* ---- Spark's types. ---- */

static const Type *integer_type(StoredType stored, const LogicalType *logical) {
    if (stored != (logical->bit_width == 64 ? STORED_INT64 : STORED_INT32))
        return NULL;
    switch (logical->bit_width) {
    case 8:
        return type_simple(logical->is_signed ? TYPE_BYTE : TYPE_SHORT);
    case 16:
        return type_simple(logical->is_signed ? TYPE_SHORT : TYPE_INT);
    case 32:
        return type_simple(logical->is_signed ? TYPE_INT : TYPE_LONG);
    case 64:
        return logical->is_signed ? type_simple(TYPE_LONG) : type_decimal(20, 0);
    default:
        return NULL;
    }
}

static const Type *decimal_type(StoredType stored, const LogicalType *logical) {
    bool fits = stored == STORED_INT32 || stored == STORED_INT64 || stored >= STORED_BYTE_ARRAY;
    if (!fits || logical->precision < 1 || logical->precision > DECIMAL_MAX_PRECISION ||
        logical->scale < 0 || logical->scale > logical->precision)
        return NULL;
    return type_decimal(logical->precision, logical->scale);
}

const Type *leaf_type(const SchemaNode *leaf) {
    static const TypeKind PLAIN_KINDS[] = {
        [STORED_BOOLEAN] = TYPE_BOOLEAN,   [STORED_INT32] = TYPE_INT,
        [STORED_INT64] = TYPE_LONG,        [STORED_INT96] = TYPE_TIMESTAMP,
        [STORED_FLOAT] = TYPE_FLOAT,       [STORED_DOUBLE] = TYPE_DOUBLE,
        [STORED_BYTE_ARRAY] = TYPE_BINARY, [STORED_FIXED] = TYPE_BINARY,
    };
    StoredType stored = leaf->element->type;
    const LogicalType *logical = &leaf->logical;
    switch (logical->kind) {
    case LOGICAL_NONE:
    case LOGICAL_NULL:
        return type_simple(PLAIN_KINDS[stored]);
    case LOGICAL_STRING:
    case LOGICAL_ENUM:
    case LOGICAL_JSON:
        return stored == STORED_BYTE_ARRAY ? type_simple(TYPE_STRING) : NULL;
    case LOGICAL_BSON:
        return stored == STORED_BYTE_ARRAY ? type_simple(TYPE_BINARY) : NULL;
    case LOGICAL_DATE:
        return stored == STORED_INT32 ? type_simple(TYPE_DATE) : NULL;
    case LOGICAL_INTEGER:
        return integer_type(stored, logical);
    case LOGICAL_DECIMAL:
        return decimal_type(stored, logical);
    case LOGICAL_TIMESTAMP:
        if (stored != STORED_INT64 ||
            (logical->unit != TIME_MILLIS && logical->unit != TIME_MICROS))
            return NULL;
        return type_simple(logical->is_utc ? TYPE_TIMESTAMP : TYPE_TIMESTAMP_NTZ);
    default:
        return NULL;
    }
}

TypeName node_type_name(const SchemaNode *node) {
    static const char *const NODES[] = {NULL, "a struct", "a list", "a map"};
    static const char *const STORED[] = {"BOOLEAN", "INT32",  "INT64",      "INT96",
                                         "FLOAT",   "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"};
    static const char *const LOGICAL[] = {
        NULL,   "STRING",    "MAP",      "LIST",     "ENUM",      "DECIMAL", "DATE",
        "TIME", "TIMESTAMP", "INTERVAL", "INTEGER",  "UNKNOWN",   "JSON",    "BSON",
        "UUID", "FLOAT16",   "VARIANT",  "GEOMETRY", "GEOGRAPHY",
    };
    static const char *const UNITS[] = {"", " in milliseconds", " in microseconds",
                                        " in nanoseconds"};
    const LogicalType *logical = &node->logical;
    const char *base = node->kind == NODE_LEAF ? STORED[node->element->type] : NODES[node->kind];
    TypeName name;
    if (node->kind != NODE_LEAF || logical->kind == LOGICAL_NONE)
        snprintf(name.text, sizeof name.text, "%s", base);
    else if (logical->kind == LOGICAL_DECIMAL)
        snprintf(name.text, sizeof name.text, "%s (DECIMAL(%d,%d))", base, logical->precision,
                 logical->scale);
    else
        snprintf(name.text, sizeof name.text, "%s (%s%s)", base, LOGICAL[logical->kind],
                 UNITS[logical->unit]);
    return name;
}
