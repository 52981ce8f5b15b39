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

static Status fill(Node *node, Error *err) {
    DictionaryCache *cache = node->cache;
    uint32_t count = cache->dictionary->count + 1;
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(MEMORY_ARRAY(node->budget, rows, count, err));
    for (uint32_t i = 0; i < count; i++)
        rows[i] = i;
    rows[count - 1] = ROW_NONE;

    SCOPED(vector_release) Vector *entries = NULL;
    SCOPED(vector_release) Vector *results = NULL;
    TRY(vector_gather(node->budget, cache->dictionary, (Selection){rows, count}, &entries, err));
    TRY(node_compute(node, &(Input){.only = entries, .row_count = count}, selection_all(count),
                     &results, err));
    TRY(vector_gather(node->budget, results, selection_all(count), &cache->results, err));
    cache->gives_null = cache->results->nulls && memchr(cache->results->nulls, 1, count - 1);

    /* A filter then need not look at the NULLs. */
    if (node->expr->type->kind == TYPE_BOOLEAN && cache->results->nulls)
        for (uint32_t i = 0; i < count; i++)
            ((uint8_t *)cache->results->values)[i] &= !cache->results->nulls[i];
    return STATUS_OK;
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
    if (!cache->results && !cache->raises && cache->rows_seen > dictionary->count)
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
    if (!column->nulls || !passes[results->count - 1])
        return select_not_null(column, select_through(rows, column->indices, passes, room), room);
    uint32_t count = 0;
    FOR_EACH_ROW (row, rows) {
        room[count] = row;
        count += column->nulls[row] | passes[column->indices[row]];
    }
    return (Selection){room, count};
}
