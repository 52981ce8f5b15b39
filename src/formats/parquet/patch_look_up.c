/* Finds a patch's values in a dictionary. The patch is hashed, not the dictionary: its entries pass
 * a filter on a few of their bytes, and only those that get through are looked for in the patch. */
#include "column/key_table.h"
#include "formats/parquet/patcher.h"

enum { FILTER_BITS_PER_VALUE_LOG = 6, LARGEST_FILTER_BITS_LOG = 23 };

/* The first and the last eight bytes, mixed. MEMORY_PADDING follows the value. */
static ALWAYS_INLINE uint64_t fingerprint(Slice value) {
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    size_t word_size = MIN(value.size, sizeof(uint64_t));
    uint64_t first, last;
    memcpy(&first, value.data, sizeof first);
    memcpy(&last, value.data + value.size - word_size, sizeof last);
    size_t excess_bits = (sizeof(uint64_t) - word_size) * 8;
    uint64_t mixed = (first << excess_bits) * odd;
    return ((last << excess_bits >> excess_bits) + (mixed >> 32)) * odd;
}

/* Lists in `suspects` the entries that may equal one of the fresh values in `additions`. */
static Status filter_entries(Patcher *patcher, Error *err) {
    int bits_log = 64 - __builtin_clzll(patcher->additions.count) + FILTER_BITS_PER_VALUE_LOG;
    int shift = 64 - MIN(bits_log, LARGEST_FILTER_BITS_LOG);
    size_t size = (UINT64_MAX >> shift) / 8 + 1, count = 0;
    patcher->scratch.size = 0;
    TRY(bytes_reserve(&patcher->scratch, size, err));
    TRY(PATCHER_RESERVE(patcher, patcher->suspects, patcher->entries.count, err));
    uint64_t *filter = memset(patcher->scratch.data, 0, size);
    FOR_EACH (fresh, patcher->additions) {
        uint64_t bit = fingerprint(plain_at(&patcher->fresh, *fresh)) >> shift;
        filter[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    const PlainValues entries = patcher->entries;
    uint32_t *suspects = patcher->suspects.items;
    for (uint32_t entry = 0; entry < entries.count; entry++) {
        uint64_t bit = fingerprint(plain_at(&entries, entry)) >> shift;
        suspects[count] = entry;
        count += filter[bit / 64] >> bit % 64 & 1;
    }
    patcher->suspects.count = count;
    return STATUS_OK;
}

/* Keys are equal when their bytes are, so that NaNs and zeros keep their bits. */
static const Type *key_type(uint32_t width) {
    return type_simple(width == sizeof(int64_t)   ? TYPE_LONG
                       : width == sizeof(int32_t) ? TYPE_INT
                                                  : TYPE_BINARY);
}

/* Sets the rows of `keys` to the values that `numbers` has from `start` on. */
static Selection load_keys(Vector *keys, const PlainValues *values, Selection numbers,
                           uint32_t start) {
    uint32_t count = MIN(numbers.count - start, keys->count);
    for (uint32_t i = 0; i < count; i++) {
        Slice value = plain_at(values, selection_row(numbers, start + i));
        if (keys->type->kind == TYPE_LONG)
            memcpy((int64_t *)keys->values + i, value.data, sizeof(int64_t));
        else if (keys->type->kind == TYPE_INT)
            memcpy((int32_t *)keys->values + i, value.data, sizeof(int32_t));
        else
            ((StringView *)keys->values)[i] = string_view(value.data, value.size);
    }
    return selection_all(count);
}

/* Gives each fresh value its key's id, and lists the first value of each id in `additions`. */
static Status number_fresh(Patcher *patcher, KeyTable *table, Vector *keys, Error *err) {
    uint32_t count = patcher->fresh.count;
    TRY(PATCHER_RESERVE(patcher, patcher->fresh_indices, count, err));
    uint32_t *ids = patcher->fresh_indices.items;
    for (uint32_t start = 0; start < count; start += keys->count) {
        Selection rows = load_keys(keys, &patcher->fresh, selection_all(count), start);
        TRY(key_table_insert(table, &keys, rows, ids + start, err));
    }
    patcher->additions.count = key_table_count(table);
    TRY(PATCHER_RESERVE(patcher, patcher->additions, patcher->additions.count, err));
    for (uint32_t fresh = count; fresh--;)
        patcher->additions.items[ids[fresh]] = fresh;
    return STATUS_OK;
}

static void match_suspects(const Patcher *patcher, const KeyTable *table, Vector *keys,
                           uint32_t *entry_of_id) {
    Selection suspects = {patcher->suspects.items, (uint32_t)patcher->suspects.count};
    uint32_t ids[BATCH_ROWS];
    for (uint32_t start = 0; start < suspects.count; start += keys->count) {
        Selection rows = load_keys(keys, &patcher->entries, suspects, start);
        key_table_find(table, &keys, rows, ids);
        for (uint32_t i = 0; i < rows.count; i++)
            if (ids[i] != ROW_NONE)
                entry_of_id[ids[i]] = suspects.rows[start + i];
    }
}

Status dictionary_look_up(Patcher *patcher, Error *err) {
    Numbers *additions = &patcher->additions;
    additions->count = 0;
    if (patcher->fresh.count == 0)
        return STATUS_OK;
    const Type *type = key_type(patcher->fresh.width);
    SCOPED(key_table_destroy) KeyTable *table = NULL;
    SCOPED(vector_release) Vector *keys = NULL;
    TRY(key_table_create(patcher->budget, &type, 1, &table, err));
    TRY(vector_create(patcher->budget, type, BATCH_ROWS, &keys, err));
    TRY(number_fresh(patcher, table, keys, err));
    TRY(filter_entries(patcher, err));

    size_t id_count = additions->count;
    TRY(PATCHER_RESERVE(patcher, patcher->old_indices, id_count, err));
    uint32_t *entry_of_id = memset(patcher->old_indices.items, 0xFF, id_count * sizeof(uint32_t));
    match_suspects(patcher, table, keys, entry_of_id);
    additions->count = 0;
    for (size_t id = 0; id < id_count; id++) {
        if (entry_of_id[id] != NO_VALUE)
            continue;
        entry_of_id[id] = patcher->entries.count + (uint32_t)additions->count;
        additions->items[additions->count++] = additions->items[id];
    }
    uint32_t *indices = patcher->fresh_indices.items;
    for (uint32_t i = 0; i < patcher->fresh.count; i++)
        indices[i] = entry_of_id[indices[i]];
    return STATUS_OK;
}
