/* Evaluates an expression over one dictionary column once for each entry, not for each row. The
 * results are made only when the rows seen with a dictionary would have paid for them, and are
 * given up if any entry raises, since that entry may be in no selected row. */
#include "expr/node.h"

enum { LARGEST_CACHED_DICTIONARY = 1 << 18 };

void cache_release(DictionaryCache *cache) {
    vector_release(&cache->dictionary);
    vector_release(&cache->results);
    *cache = (DictionaryCache){0};
}

static Status append_results(Node *node, const Vector *entries, VectorBuilder *builder,
                             Error *err) {
    SCOPED(vector_release) Vector *results = NULL;
    Selection all = selection_all(entries->count);
    TRY(node_compute(node, &(Input){.only = entries, .row_count = all.count}, all, &results, err));
    return builder_append(builder, results, all, err);
}

static Status fill(Node *node, Error *err) {
    DictionaryCache *cache = node->cache;
    uint32_t count = cache->dictionary->count;
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    SCOPED(vector_release) Vector *null = NULL;
    TRY(builder_create(node->budget, node->expr->type, &builder, err));
    TRY(builder_reserve(builder, count + 1, err));
    TRY(vector_constant(node->budget, cache->dictionary->type, VALUE_NULL, 1, &null, err));
    TRY(append_results(node, cache->dictionary, builder, err));
    TRY(append_results(node, null, builder, err));
    TRY(builder_finish(builder, &cache->results, err));

    const uint8_t *restrict nulls = cache->results->nulls;
    cache->gives_null = nulls && memchr(nulls, 1, count);
    if (node->expr->type->kind != TYPE_BOOLEAN)
        return STATUS_OK;
    /* A filter then need not look at the NULLs. */
    uint8_t *restrict passes = cache->results->values;
    for (size_t i = 0; nulls && i <= count; i++)
        passes[i] &= nulls[i] ^ 1;
    cache->passes_none = !memchr(passes, 1, count + 1);
    return STATUS_OK;
}

/* How many entries cost as much as one row. Comparing plain numbers needs no gathering. */
static uint64_t entries_per_row(const Node *node) {
    const Expr *expr = node->expr;
    bool is_plain = expr->kind == EXPR_COMPARE && expr->depth == 1 &&
                    argument_type(expr, 0)->physical <= PHYSICAL_F64;
    return is_plain ? 8 : 1;
}

const Vector *cache_prepare(Node *node, const Input *input, Selection rows, Error *scratch) {
    DictionaryCache *cache = node->cache;
    if (!cache)
        return NULL;
    const Vector *vector = input->columns[node->column];
    const Vector *dictionary = vector->dictionary;
    if (!dictionary || dictionary->count > LARGEST_CACHED_DICTIONARY ||
        type_is_nested(vector->type))
        return NULL;
    if (dictionary != cache->dictionary) {
        cache_release(cache);
        cache->dictionary = vector_retain(dictionary);
    }
    cache->rows_seen += rows.count;
    if (!cache->results && !cache->raises &&
        cache->rows_seen * entries_per_row(node) > dictionary->count)
        cache->raises = fill(node, scratch) != STATUS_OK;
    return cache->results ? vector : NULL;
}

Status cache_run(Node *node, const Vector *column, Vector **out, Error *err) {
    const Vector *results = node->cache->results;
    uint32_t count = column->count, null_entry = results->count - 1;
    SCOPED(vector_release) Vector *vector = NULL;
    TRY(vector_create_dictionary(node->budget, results, count, &vector, err));
    uint32_t *restrict indices = vector->indices;
    const uint32_t *restrict entries = column->indices;
    const uint8_t *restrict nulls = column->nulls;
    if (nulls)
        for (uint32_t row = 0; row < count; row++)
            indices[row] = nulls[row] ? null_entry : entries[row];
    else
        memcpy(indices, entries, count * sizeof *indices);

    if (results->nulls && (nulls || node->cache->gives_null)) {
        TRY(vector_add_nulls(vector, err));
        uint8_t *restrict flags = vector->nulls;
        const uint8_t *restrict entry_flags = results->nulls;
        for (uint32_t row = 0; row < count; row++)
            flags[row] = entry_flags[indices[row]];
    }
    *out = TAKE(vector);
    return STATUS_OK;
}

Selection cache_filter(Node *node, const Vector *column, Selection rows) {
    const Vector *results = node->cache->results;
    const uint8_t *passes = results->values;
    uint32_t *room = node->selected.rows;
    if (node->cache->passes_none)
        return (Selection){room, 0};
    if (!column->nulls || !passes[results->count - 1])
        return select_not_null(column, select_through(rows, column->indices, passes, room), room);
    uint32_t count = 0;
    FOR_EACH_ROW (row, rows) {
        room[count] = row;
        count += column->nulls[row] | passes[column->indices[row]];
    }
    return (Selection){room, count};
}
