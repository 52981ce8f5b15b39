/* Chunks go straight to the output. Their page indexes are encoded at once and held, with offsets
 * into the held bytes, until the end of the file gives them their places. */
#include "formats/parquet/assembler.h"

#include <assert.h>
#include <math.h>

#include "formats/parquet/file.h"

static const char MAGIC[] = {'P', 'A', 'R', '1'};

typedef struct AssembledLeaf {
    const SchemaElement *element;
    Slice *path;
    size_t depth;
    ValueFormat format;
    ValueStatistics statistics;
    int64_t null_containers;
} AssembledLeaf;

struct Assembler {
    OutputFile *output;
    const Type *schema;
    const SchemaElement *elements;
    size_t element_count;
    Arena arena;
    AssembledLeaf *leaves;
    size_t leaf_count;
    Footer footer;
    RowGroup group;      /* the open one */
    int64_t offset;      /* where the next byte goes */
    int64_t chunk_start; /* of the next chunk, part of which may be written */
    bool omits_statistics;
    Bytes column_indexes, offset_indexes;
};

typedef struct Ancestor {
    Slice name;
    const struct Ancestor *parent;
} Ancestor;

/* Walks the subtree at `*next`, and leaves `*next` after it. */
static Status find_leaves(Assembler *assembler, const SchemaElement **next, const Ancestor *parent,
                          size_t depth, Error *err) {
    const SchemaElement *element = (*next)++;
    Ancestor self = {element->name, parent};
    for (int32_t i = 0; i < element->child_count; i++)
        TRY(find_leaves(assembler, next, &self, depth + 1, err));
    if (element->child_count || !element->has_type)
        return STATUS_OK;
    AssembledLeaf *leaf = &assembler->leaves[assembler->leaf_count++];
    *leaf = (AssembledLeaf){.element = element, .depth = depth, .format = value_format_of(element)};
    TRY(ARENA_ARRAY(&assembler->arena, leaf->path, depth, err));
    for (const Ancestor *step = &self; step; step = step->parent)
        leaf->path[--depth] = step->name;
    return STATUS_OK;
}

static Status emit(Assembler *assembler, Slice bytes, Error *err) {
    assembler->offset += (int64_t)bytes.size;
    return output_write(assembler->output, bytes.data, bytes.size, err);
}

Status assembler_create(Budget *budget, OutputFile *output, const Type *schema,
                        const SchemaElement *elements, size_t element_count, Assembler **out,
                        Error *err) {
    SCOPED(assembler_destroy) Assembler *assembler = NULL;
    TRY(MEMORY_NEW(budget, assembler, err));
    *assembler = (Assembler){.output = output,
                             .schema = schema,
                             .elements = elements,
                             .element_count = element_count,
                             .chunk_start = sizeof MAGIC,
                             .arena = {.budget = budget},
                             .column_indexes = {.budget = budget},
                             .offset_indexes = {.budget = budget}};
    TRY(ARENA_ARRAY(&assembler->arena, assembler->leaves, element_count, err));
    for (const SchemaElement *next = elements; next < elements + element_count;)
        TRY(find_leaves(assembler, &next, NULL, 1, err));
    TRY(emit(assembler, (Slice){MAGIC, sizeof MAGIC}, err));
    *out = TAKE(assembler);
    return STATUS_OK;
}

void assembler_destroy(Assembler **assembler) {
    if (!*assembler)
        return;
    arena_release(&(*assembler)->arena);
    bytes_release(&(*assembler)->column_indexes);
    bytes_release(&(*assembler)->offset_indexes);
    memory_free(assembler);
}

void assembler_omit_statistics(Assembler *assembler) {
    assembler->omits_statistics = true;
}

size_t assembler_size_bytes(const Assembler *assembler) {
    return assembler->arena.total_bytes + assembler->column_indexes.capacity +
           assembler->offset_indexes.capacity;
}

static AssembledLeaf *next_leaf(Assembler *assembler) {
    assert(assembler->group.chunks.count < assembler->leaf_count);
    return &assembler->leaves[assembler->group.chunks.count];
}

static Status record_chunk(Assembler *assembler, ColumnChunk chunk, const ColumnIndex *column_index,
                           const OffsetIndex *offset_index, Error *err) {
    AssembledLeaf *leaf = next_leaf(assembler);
    RowGroup *group = &assembler->group;
    if (!group->chunks.count) {
        TRY(ARENA_ARRAY(&assembler->arena, group->chunks.items, assembler->leaf_count, err));
        group->file_offset = assembler->chunk_start;
    }
    chunk.type = leaf->element->type;
    chunk.path.items = leaf->path;
    chunk.path.count = leaf->depth;
    if (assembler->omits_statistics) {
        chunk.has_statistics = false;
        chunk.encoding_stats.count = 0;
    }
    bool is_indexed = offset_index->pages.count && !assembler->omits_statistics;
    if (is_indexed && column_index->null_pages.count) {
        size_t start = assembler->column_indexes.size;
        TRY(column_index_encode(column_index, &assembler->column_indexes, err));
        chunk.column_index_offset = (int64_t)start;
        chunk.column_index_bytes = (int32_t)(assembler->column_indexes.size - start);
    }
    if (is_indexed) {
        size_t start = assembler->offset_indexes.size;
        TRY(offset_index_encode(offset_index, &assembler->offset_indexes, err));
        chunk.offset_index_offset = (int64_t)start;
        chunk.offset_index_bytes = (int32_t)(assembler->offset_indexes.size - start);
    }
    group->uncompressed_bytes += chunk.uncompressed_bytes;
    group->compressed_bytes += chunk.compressed_bytes;
    assembler->chunk_start += chunk.compressed_bytes;
    group->chunks.items[group->chunks.count++] = chunk;
    return STATUS_OK;
}

static Status emit_pages(Assembler *assembler, const EncodedChunk *chunk, Error *err) {
    TRY(emit(assembler, bytes_slice(&chunk->dictionary), err));
    for (size_t i = 0; i < chunk->page_count && chunk->pages[i].sealed; i++)
        TRY(emit(assembler,
                 (Slice){(const char *)chunk->pages[i].sealed, chunk->pages[i].size_bytes}, err));
    return emit(assembler, bytes_slice(&chunk->data), err);
}

Status assembler_write_pages(Assembler *assembler, EncodedChunk *chunk, Error *err) {
    assert(chunk->dictionary.size == 0 || assembler->offset == assembler->chunk_start);
    TRY(emit_pages(assembler, chunk, err));
    chunk->dictionary.size = chunk->data.size = 0;
    return STATUS_OK;
}

Status assembler_write_chunk(Assembler *assembler, const EncodedChunk *chunk, Error *err) {
    AssembledLeaf *leaf = next_leaf(assembler);
    statistics_merge(&leaf->statistics, leaf->format, &chunk->statistics);
    leaf->null_containers = leaf->null_containers < 0 || chunk->null_containers < 0
                                ? -1
                                : leaf->null_containers + chunk->null_containers;
    SCOPED(arena_release) Arena indexes = {.budget = assembler->arena.budget};
    ColumnChunk metadata;
    ColumnIndex column_index;
    OffsetIndex offset_index;
    TRY(chunk_describe(chunk, assembler->chunk_start, &assembler->arena, &metadata, err));
    TRY(chunk_describe_pages(chunk, assembler->chunk_start, &indexes, &column_index, &offset_index,
                             err));
    TRY(record_chunk(assembler, metadata, &column_index, &offset_index, err));
    return emit_pages(assembler, chunk, err);
}

static ValueStatistics stored_statistics(const ParquetFile *source, size_t row_group, size_t leaf,
                                         ValueFormat format) {
    const ColumnChunk *chunk = parquet_chunk(source, row_group, leaf);
    const Statistics *stored = &chunk->statistics;
    ValueStatistics statistics = {.nulls_unknown = !stored->has_null_count,
                                  .null_count = stored->null_count};
    Slice min;
    Slice max;
    if (parquet_chunk_bounds(source, row_group, leaf, &min, &max))
        statistics_add_bounds(&statistics, format, min, max,
                              format.width || (stored->min_exact && stored->max_exact));
    else
        statistics.bounds_unknown =
            statistics.nulls_unknown || stored->null_count != chunk->value_count;
    return statistics;
}

Status assembler_copy_chunk(Assembler *assembler, const ParquetFile *source, size_t row_group,
                            size_t leaf, Error *err) {
    const ColumnChunk *stored = parquet_chunk(source, row_group, leaf);
    bool has_dictionary = stored->dictionary_page_offset > 0 &&
                          stored->dictionary_page_offset < stored->data_page_offset;
    int64_t start = has_dictionary ? stored->dictionary_page_offset : stored->data_page_offset;
    if (start < 0 || stored->compressed_bytes < 0 ||
        (uint64_t)stored->data_page_offset > source->footer_offset ||
        (uint64_t)stored->compressed_bytes > source->footer_offset - (uint64_t)start)
        return parquet_damaged(source, err, "a column chunk lies outside the file");
    int64_t shift = assembler->offset - start;
    ColumnChunk chunk = {.codec = stored->codec,
                         .value_count = stored->value_count,
                         .uncompressed_bytes = stored->uncompressed_bytes,
                         .compressed_bytes = stored->compressed_bytes,
                         .dictionary_page_offset = has_dictionary ? assembler->offset : 0,
                         .data_page_offset = stored->data_page_offset + shift};
    FOR_EACH (encoding, stored->encodings)
        TRY(LIST_PUSH(&assembler->arena, chunk.encodings, *encoding, err));
    FOR_EACH (entry, stored->encoding_stats)
        TRY(LIST_PUSH(&assembler->arena, chunk.encoding_stats, *entry, err));

    AssembledLeaf *target = next_leaf(assembler);
    ValueStatistics statistics = stored_statistics(source, row_group, leaf, target->format);
    statistics_merge(&target->statistics, target->format, &statistics);
    if (statistics.nulls_unknown || statistics.null_count)
        target->null_containers = -1;
    TRY(chunk_describe_statistics(&statistics, &assembler->arena, &chunk, err));

    SCOPED(arena_release) Arena indexes = {.budget = assembler->arena.budget};
    ColumnIndex column_index = {0};
    OffsetIndex offset_index;
    TRY(parquet_read_offset_index(source, row_group, leaf, &indexes, &offset_index, err));
    if (!statistics.bounds_unknown)
        TRY(parquet_read_column_index(source, row_group, leaf, &indexes, &column_index, err));
    FOR_EACH (page, offset_index.pages)
        page->offset += shift;
    TRY(record_chunk(assembler, chunk, &column_index, &offset_index, err));
    assembler->offset += stored->compressed_bytes;
    return output_copy(assembler->output, source->input, (uint64_t)start,
                       (uint64_t)stored->compressed_bytes, err);
}

Status assembler_end_row_group(Assembler *assembler, int64_t row_count, Error *err) {
    assert(assembler->group.chunks.count == assembler->leaf_count);
    assembler->group.row_count = row_count;
    assembler->footer.row_count += row_count;
    TRY(LIST_PUSH(&assembler->arena, assembler->footer.row_groups, assembler->group, err));
    assembler->group = (RowGroup){0};
    return STATUS_OK;
}

Status assembler_add_key_value(Assembler *assembler, KeyValue pair, Error *err) {
    return LIST_PUSH(&assembler->arena, assembler->footer.key_values, pair, err);
}

static Status write_indexes(Assembler *assembler, Error *err) {
    int64_t offset_indexes_start = assembler->offset + (int64_t)assembler->column_indexes.size;
    FOR_EACH (group, assembler->footer.row_groups) {
        FOR_EACH (chunk, group->chunks) {
            chunk->column_index_offset += chunk->column_index_bytes ? assembler->offset : 0;
            chunk->offset_index_offset += chunk->offset_index_bytes ? offset_indexes_start : 0;
        }
    }
    TRY(emit(assembler, bytes_slice(&assembler->column_indexes), err));
    return emit(assembler, bytes_slice(&assembler->offset_indexes), err);
}

static Status write_footer(Assembler *assembler, Error *err) {
    Arena *arena = &assembler->arena;
    Footer *footer = &assembler->footer;
    footer->version = 1;
    footer->created_by = SLICE("silt version " SILT_VERSION);
    SchemaElement root = {.name = SLICE("schema"),
                          .has_child_count = true,
                          .child_count = (int32_t)assembler->schema->field_count};
    TRY(LIST_PUSH(arena, footer->schema, root, err));
    for (size_t i = 0; i < assembler->element_count; i++)
        TRY(LIST_PUSH(arena, footer->schema, assembler->elements[i], err));
    for (size_t i = 0; i < assembler->leaf_count && !assembler->omits_statistics; i++)
        TRY(LIST_PUSH(arena, footer->column_orders, COLUMN_ORDER_TYPE_DEFINED, err));
    /* Without this, Spark 3 refuses old dates: it cannot tell which calendar they are in. */
    KeyValue calendar = {SLICE("org.apache.spark.version"), SLICE("4.0.0")};
    TRY(LIST_PUSH(arena, footer->key_values, calendar, err));

    SCOPED(bytes_release) Bytes bytes = {.budget = arena->budget};
    TRY(footer_encode(footer, &bytes, err));
    if (bytes.size > INT32_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a Parquet footer cannot hold %zu bytes",
                         bytes.size);
    uint32_t size = (uint32_t)bytes.size;
    TRY(bytes_append(&bytes, &size, sizeof size, err));
    TRY(bytes_append(&bytes, MAGIC, sizeof MAGIC, err));
    return emit(assembler, bytes_slice(&bytes), err);
}

/* A place in the schema elements, with the first leaf at or after it. */
typedef struct Position {
    const SchemaElement *element;
    const AssembledLeaf *leaf;
} Position;

static void skip_subtree(Position *at) {
    for (int64_t left = 1; left; at->element++) {
        left += at->element->child_count - 1;
        at->leaf += !at->element->child_count && at->element->has_type;
    }
}

static Status summarise_leaf(const AssembledLeaf *leaf, const Type *type, Arena *arena,
                             ColumnSummary *out, Error *err) {
    const ValueStatistics *statistics = &leaf->statistics;
    out->null_count = statistics->nulls_unknown ? -1 : statistics->null_count;
    if (statistics->bounds_unknown || type->kind == TYPE_VARIANT)
        return STATUS_OK;
    if (statistics->has_bounds) {
        out->min = plain_to_value(leaf->format, bound_slice(&statistics->min));
        if (!statistics->may_hide_nan)
            out->max = plain_to_value(leaf->format, bound_slice(&statistics->max));
    }
    if (statistics->has_nan) {
        out->max = value_real(NAN);
        out->min = statistics->has_bounds ? out->min : out->max;
    }
    TRY(value_keep(arena, type, &out->min, err));
    return value_keep(arena, type, &out->max, err);
}

static const ColumnSummary UNKNOWN = {{.is_null = true}, {.is_null = true}, -1, NULL};

/* For a field that the file does not store, and for a struct before its fields are found. */
static Status summarise_unknown(const Type *type, Arena *arena, ColumnSummary *out, Error *err) {
    *out = UNKNOWN;
    if (type->kind != TYPE_STRUCT)
        return STATUS_OK;
    TRY(ARENA_ARRAY(arena, out->fields, type->field_count, err));
    for (size_t i = 0; i < type->field_count; i++)
        TRY(summarise_unknown(type->fields[i].type, arena, &out->fields[i], err));
    return STATUS_OK;
}

/* Fields mostly come in the type's order, so `*index` is tried first. */
static Status find_field(const Type *type, Slice name, Arena *arena, size_t *index, bool *found,
                         Error *err) {
    *found = *index < type->field_count &&
             slice_equals(name, slice_of(field_stored_name(&type->fields[*index])));
    if (*found)
        return STATUS_OK;
    const char *text;
    TRY(arena_text(arena, name, &text, err));
    *found = type_find_field(type, text, index);
    return STATUS_OK;
}

static Status summarise(Position at, const Type *type, Arena *arena, ColumnSummary *out,
                        Error *err) {
    if (!type_is_nested(type))
        return summarise_leaf(at.leaf, type, arena, out, err);
    if (type->kind != TYPE_STRUCT) {
        out->null_count = at.leaf->null_containers;
        return STATUS_OK;
    }
    size_t index = 0;
    for (int32_t left = at.element++->child_count; left > 0; left--, index++) {
        bool found;
        TRY(find_field(type, at.element->name, arena, &index, &found, err));
        if (found)
            TRY(summarise(at, type->fields[index].type, arena, &out->fields[index], err));
        skip_subtree(&at);
    }
    return STATUS_OK;
}

Status assembler_finish(Assembler *assembler, Arena *arena, ParquetSummary *out, Error *err) {
    TRY(write_indexes(assembler, err));
    TRY(write_footer(assembler, err));
    const Type *schema = assembler->schema;
    ColumnSummary whole;
    TRY(summarise_unknown(schema, arena, &whole, err));
    Position at = {assembler->elements, assembler->leaves};
    for (size_t i = 0; i < schema->field_count; i++, skip_subtree(&at))
        TRY(summarise(at, schema->fields[i].type, arena, &whole.fields[i], err));
    *out = (ParquetSummary){(uint64_t)assembler->offset, assembler->footer.row_count, whole.fields};
    return STATUS_OK;
}
