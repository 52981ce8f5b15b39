/* The type of a file that is read by itself. Spark leaves its own schema in the footer, as JSON,
 * and that decides for the types which Parquet's annotations do not tell apart. */
#include "formats/json/json_tree.h"
#include "formats/parquet/conversion.h"
#include "formats/parquet/schema.h"

static const Type *hinted_type(Slice name) {
    static const TypeKind KINDS[] = {TYPE_NULL, TYPE_STRING, TYPE_TIMESTAMP, TYPE_TIMESTAMP_NTZ};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (slice_is_word(name, type_name(type_simple(KINDS[i])).text))
            return type_simple(KINDS[i]);
    if (!slice_starts_with(name, SLICE("interval ")))
        return NULL;
    for (IntervalUnit first = UNIT_YEAR; first <= UNIT_SECOND; first++)
        for (IntervalUnit last = first; last <= (first <= UNIT_MONTH ? UNIT_MONTH : UNIT_SECOND);
             last++)
            if (slice_is_word(name, type_name(type_interval(first, last)).text))
                return type_interval(first, last);
    return NULL;
}

static Status infer_leaf(const ParquetFile *file, const SchemaNode *leaf, const Json *hint,
                         const Type **out, Error *err) {
    Conversion conversion;
    *out = json_is(hint, JSON_STRING) ? hinted_type(hint->text) : NULL;
    if (*out && (*out)->kind == TYPE_NULL
            ? leaf->logical.kind == LOGICAL_NULL
            : *out && conversion_choose(file, leaf, *out, &conversion))
        return STATUS_OK;
    *out = leaf_type(leaf);
    if (!*out)
        return error_set(err, ERR_PARQUET_TYPE_ILLEGAL,
                         "column `%s` of %s is %s, which has no SQL type", leaf->name,
                         input_path(file->input), node_type_name(leaf).text);
    return STATUS_OK;
}

/* Sets the hint of each of the node's children that has one. */
static void find_child_hints(const SchemaNode *node, const Json *hint, const Json **out) {
    if (node->kind == NODE_LIST) {
        out[0] = json_member(hint, "elementType");
    } else if (node->kind == NODE_MAP) {
        out[0] = json_member(hint, "keyType");
        out[1] = json_member(hint, "valueType");
    } else {
        size_t i = 0;
        FOR_EACH_JSON (field, json_member(hint, "fields")) {
            const Json *name = json_member(field, "name");
            if (i < node->child_count && name &&
                slice_equals(name->text, node->children[i].element->name))
                out[i] = json_member(field, "type");
            i++;
        }
    }
}

static Status infer_group(const ParquetFile *file, const SchemaNode *node, const Json *hint,
                          Arena *arena, const Type **out, Error *err);

static Status infer(const ParquetFile *file, const SchemaNode *node, const Json *hint, Arena *arena,
                    const Type **out, Error *err) {
    if (node->kind == NODE_LEAF)
        return infer_leaf(file, node, hint, out, err);
    /* Spark 4.0 says so only in its own schema. */
    if (node->kind == NODE_STRUCT && node != &file->root &&
        (node->logical.kind == LOGICAL_VARIANT ||
         (json_is(hint, JSON_STRING) && slice_equals(hint->text, SLICE("variant"))))) {
        *out = type_simple(TYPE_VARIANT);
        return STATUS_OK;
    }
    return infer_group(file, node, hint, arena, out, err);
}

static Status infer_group(const ParquetFile *file, const SchemaNode *node, const Json *hint,
                          Arena *arena, const Type **out, Error *err) {
    SCOPED(memory_free) Field *fields = NULL;
    SCOPED(memory_free) const Json **hints = NULL;
    TRY(MEMORY_ZEROED(file->runtime->budget, fields, node->child_count, err));
    TRY(MEMORY_ZEROED(file->runtime->budget, hints, node->child_count, err));
    find_child_hints(node, hint, hints);
    for (size_t i = 0; i < node->child_count; i++) {
        fields[i].nullable = true;
        TRY(arena_text(arena, slice_of(node->children[i].name), &fields[i].name, err));
        TRY(infer(file, &node->children[i], hints[i], arena, &fields[i].type, err));
    }
    if (node->kind == NODE_LIST)
        return type_array(arena, fields[0].type, true, out, err);
    if (node->kind == NODE_MAP)
        return type_map(arena, fields[0].type, fields[1].type, true, out, err);
    return type_struct(arena, fields, node->child_count, out, err);
}

Status group_type(const ParquetFile *file, const SchemaNode *node, Arena *arena, const Type **out,
                  Error *err) {
    return infer_group(file, node, NULL, arena, out, err);
}

Status parquet_schema(const ParquetFile *file, Arena *arena, const Type **out, Error *err) {
    SCOPED(json_parser_release) JsonParser parser = {.budget = file->runtime->budget};
    const Slice *text = parquet_key_value(file, "org.apache.spark.sql.parquet.row.metadata");
    const Json *hint = NULL;
    /* Spark 1 wrote its schema in another form. */
    if (text && text->size && json_parse(&parser, *text, &hint, err) != STATUS_OK) {
        if (err->error_class != ERR_MALFORMED_JSON)
            return STATUS_FAILED;
        hint = NULL;
    }
    return infer(file, &file->root, hint, arena, out, err);
}
