/* A column that is stored as Silt would store it can be copied in one row group and recoded in the
 * next. A flat one in another layout keeps that if all its chunks can be patched. Any other is
 * recoded throughout: that includes INT96, since a copy of it would have no statistics. */
#include "formats/parquet/copy_plan.h"

#include "column/variant.h"

#include "formats/parquet/stored_schema.h"

enum {
    SAMPLED_VALUES = 64,
    /* A patch this much larger than its chunk deserves pages and encodings of its own. */
    OUTGROWN_FACTOR = 4,
    OUTGROWN_BYTES = 1 << 20,
};

static bool has_codec(const ParquetFile *file, size_t leaf, Codec codec) {
    for (size_t group = 0; group < parquet_row_group_count(file); group++)
        if (parquet_chunk(file, group, leaf)->codec != codec)
            return false;
    return true;
}

static bool can_patch(const ParquetFile *file, const SchemaNode *node, const Field *field,
                      Codec codec) {
    if (node->kind != NODE_LEAF || type_is_nested(field->type) || field->type->kind == TYPE_NULL ||
        (field->nullable && node->definition_level == 0) ||
        !leaf_is_native(file, node, field->type) ||
        value_format_of(node->element).order == ORDER_NONE)
        return false;
    for (size_t group = 0; group < parquet_row_group_count(file); group++)
        if (!patcher_knows_encodings(parquet_chunk(file, group, node->first_leaf)))
            return false;
    return has_codec(file, node->first_leaf, codec);
}

/* Compares a stored column with Silt's own layout of its type, leaf by leaf. */
typedef struct Comparison {
    const ParquetFile *file;
    const SchemaElement *next; /* of Silt's */
    size_t *source_leaves;
} Comparison;

static bool leaf_matches(Comparison *comparison, const SchemaNode *node, const Type *type) {
    while (!comparison->next->has_type)
        comparison->next++;
    const SchemaElement *ours = comparison->next++, *stored = node->element;
    *comparison->source_leaves++ = node->first_leaf;
    return node->kind == NODE_LEAF && leaf_is_native(comparison->file, node, type) &&
           stored->type == ours->type &&
           (ours->type != STORED_FIXED || stored->type_length == ours->type_length);
}

static bool layout_matches(Comparison *comparison, const SchemaNode *node, const Type *type,
                           int level) {
    if (!node || node->definition_level != level)
        return false;
    switch (type->kind) {
    case TYPE_ARRAY:
        return node->kind == NODE_LIST &&
               layout_matches(comparison, node->children, type->fields[0].type, level + 2);
    case TYPE_MAP:
        return node->kind == NODE_MAP && node->child_count == 2 &&
               layout_matches(comparison, node->children, type->fields[0].type, level + 1) &&
               layout_matches(comparison, node->children + 1, type->fields[1].type, level + 2);
    case TYPE_VARIANT:
        type = variant_stored_type();
        for (const Field *field = type->fields; field < type->fields + type->field_count; field++)
            if (node->kind != NODE_STRUCT || node->child_count != type->field_count ||
                !layout_matches(comparison, schema_find_child(node, field), field->type, level))
                return false;
        return true;
    case TYPE_STRUCT:
        for (const Field *field = type->fields; field < type->fields + type->field_count; field++)
            if (node->kind != NODE_STRUCT ||
                !layout_matches(comparison, schema_find_child(node, field), field->type, level + 1))
                return false;
        return true;
    default:
        return leaf_matches(comparison, node, type);
    }
}

static Status plan_column(Arena *arena, const ParquetFile *file, const SchemaNode *node,
                          const Field *field, Codec codec, ColumnPlan *column, CopyPlan *plan,
                          Error *err) {
    StoredSchema ours;
    TRY(stored_schema_create(arena, field, 1, &ours, err));
    TRY(ARENA_ARRAY(arena, column->source_leaves.items, ours.leaves.count, err));
    size_t *leaves = column->source_leaves.items;
    Comparison comparison = {file, ours.elements.items, leaves};
    bool can_copy = layout_matches(&comparison, node, field->type, 1);
    for (size_t i = 0; can_copy && i < ours.leaves.count; i++)
        can_copy = has_codec(file, leaves[i], codec);
    column->can_patch = node && can_patch(file, node, field, codec);
    column->can_recode = can_copy || !column->can_patch;
    column->source_leaves.count = can_copy || column->can_patch ? ours.leaves.count : 0;
    if (!column->can_recode) {
        leaves[0] = node->first_leaf;
        SchemaElement *element = &ours.elements.items[0], named = *element;
        *element = *node->element;
        element->name = named.name;
        element->has_field_id = named.has_field_id;
        element->field_id = named.field_id;
    }
    FOR_EACH (element, ours.elements)
        TRY(LIST_PUSH(arena, plan->elements, *element, err));
    return STATUS_OK;
}

Status copy_plan_create(Arena *arena, const ParquetFile *source, const Type *schema, Codec codec,
                        bool copy, CopyPlan *out, Error *err) {
    *out = (CopyPlan){0};
    TRY(ARENA_ARRAY(arena, out->columns, schema->field_count, err));
    for (size_t i = 0; i < schema->field_count; i++) {
        const Field *field = &schema->fields[i];
        const SchemaNode *node = copy ? schema_find_child(&source->root, field) : NULL;
        TRY(plan_column(arena, source, node, field, codec, &out->columns[i], out, err));
    }
    return STATUS_OK;
}

static uint64_t estimated_size(const ColumnPatch *patch) {
    uint64_t count = patch->rows.count, sampled_bytes = 0;
    if (count == 0 || patch->values->type->physical != PHYSICAL_STRING ||
        patch->values->shape == VECTOR_CONSTANT)
        return 0;
    for (uint64_t i = 0; i < SAMPLED_VALUES; i++)
        sampled_bytes += vector_string(patch->values, (uint32_t)(i * count / SAMPLED_VALUES)).size;
    return sampled_bytes * count / SAMPLED_VALUES;
}

ChunkMethod copy_plan_method(const ColumnPlan *plan, const ColumnEdit *edit) {
    if (plan->source_leaves.count && edit->deleted.count == 0 && edit->patch.rows.count == 0)
        return METHOD_COPY;
    if (!plan->can_patch)
        return METHOD_RECODE;
    const ColumnChunk *chunk =
        parquet_chunk(edit->file, edit->row_group, plan->source_leaves.items[0]);
    bool outgrows = estimated_size(&edit->patch) >
                    (uint64_t)chunk->uncompressed_bytes * OUTGROWN_FACTOR + OUTGROWN_BYTES;
    return outgrows && plan->can_recode ? METHOD_RECODE : METHOD_PATCH;
}
