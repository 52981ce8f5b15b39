/* Pages are made as keys fall into them, for as long as they stay about as small as a hash table.
 */
#include "column/key_directory.h"

enum {
    PAGE_BITS = KEY_DIRECTORY_PAGE_BITS,
    PAGE_ENTRIES = 1 << PAGE_BITS,
    FREE_PAGES = 512,   /* allowed whatever the count, */
    KEYS_PER_PAGE = 64, /* and one more for so many keys */
    SPAN_PER_PAGE = 64,
    BUDGET_SHARE = 256,
    CACHED_PAGES = 64,
    PREFETCH_DISTANCE = 32,
};

void key_directory_release(KeyDirectory *directory) {
    for (size_t i = 0; i < directory->page_span; i++)
        memory_free(&directory->pages[i]);
    memory_free(&directory->pages);
    *directory = (KeyDirectory){0};
}

static ALWAYS_INLINE int64_t page_of(const KeyDirectory *directory, int64_t key) {
    return key >> (PAGE_BITS + directory->shard_bits);
}

/* NULL if the key has no page. */
static ALWAYS_INLINE uint32_t *find_entry(const KeyDirectory *directory, int64_t key) {
    size_t position = (size_t)(page_of(directory, key) - directory->first_page);
    uint32_t *page = position < directory->page_span ? directory->pages[position] : NULL;
    return page ? page + (key & (PAGE_ENTRIES - 1)) : NULL;
}

/* Leaves as much room again on the side where it grows. */
static Status widen_span(KeyDirectory *directory, int64_t page, size_t needed, Error *err) {
    size_t span = 2 * needed;
    uint32_t **pages = NULL;
    TRY(MEMORY_ZEROED(directory->budget, pages, span, err));
    size_t shift = page < directory->first_page ? span - directory->page_span : 0;
    if (directory->page_span)
        memcpy(pages + shift, directory->pages, directory->page_span * sizeof *pages);
    memory_free(&directory->pages);
    directory->pages = pages;
    directory->first_page -= (int64_t)shift;
    directory->page_span = span;
    return STATUS_OK;
}

static size_t allowed_pages(const KeyDirectory *directory) {
    size_t key_count = MAX(directory->count, directory->expected_count);
    size_t affordable =
        budget_limit_bytes(directory->budget) / BUDGET_SHARE / (PAGE_ENTRIES * sizeof(uint32_t));
    return (MIN((size_t)FREE_PAGES, affordable) >> directory->shard_bits) +
           key_count / KEYS_PER_PAGE;
}

bool key_directory_would_hold(const KeyDirectory *directory, const Vector *keys) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    uint64_t allowed = allowed_pages(directory);
    for (uint32_t row = 0; row < keys->count; row++) {
        if (vector_is_null(keys, row))
            continue;
        low = MIN(low, page_of(directory, key_directory_key(keys, row)));
        high = MAX(high, page_of(directory, key_directory_key(keys, row)));
        if ((uint64_t)(high - low) >= allowed)
            return false;
    }
    return true;
}

/* Does nothing if the key is too far from the others. */
static Status add_page(KeyDirectory *directory, int64_t key, Error *err) {
    size_t most_pages = allowed_pages(directory);
    int64_t page = page_of(directory, key);
    if (!directory->page_span)
        directory->first_page = page;
    int64_t end = directory->first_page + (int64_t)directory->page_span;
    size_t needed = (size_t)(MAX(end, page + 1) - MIN(directory->first_page, page));
    if (directory->page_count >= most_pages)
        return STATUS_OK;
    if (needed > directory->page_span) {
        if (needed > most_pages * SPAN_PER_PAGE)
            return STATUS_OK;
        TRY(widen_span(directory, page, needed, err));
    }
    directory->page_count++;
    return MEMORY_ZEROED(directory->budget, directory->pages[page - directory->first_page],
                         PAGE_ENTRIES, err);
}

static ALWAYS_INLINE void prefetch_entry(const KeyDirectory *directory, const Vector *keys,
                                         Selection rows, uint32_t position) {
    if (directory->page_count <= CACHED_PAGES || rows.count - position <= PREFETCH_DISTANCE)
        return;
    uint32_t row = selection_row(rows, position + PREFETCH_DISTANCE);
    __builtin_prefetch(find_entry(directory, key_directory_key(keys, row)));
}

/* Goes on from `position` until a key has no page, and returns where it stopped. */
static uint32_t insert_paged(KeyDirectory *shared, const Vector *shared_keys, Selection rows,
                             uint32_t position, uint32_t *restrict ids,
                             uint32_t *restrict new_rows) {
    /* Copies, which the stores below cannot change. */
    const KeyDirectory directory = *shared;
    const Vector keys = *shared_keys;
    uint32_t count = directory.count;
    for (; position < rows.count; position++) {
        prefetch_entry(&directory, &keys, rows, position);
        uint32_t row = selection_row(rows, position);
        uint32_t *entry = vector_is_null(&keys, row)
                              ? &shared->null_entry
                              : find_entry(&directory, key_directory_key(&keys, row));
        if (!entry)
            break;
        uint32_t held = *entry, is_new = !held;
        new_rows[count - directory.count] = row;
        count += is_new;
        *entry = held |= count & -is_new;
        ids[position] = held - 1;
    }
    shared->count = count;
    return position;
}

Status key_directory_insert(KeyDirectory *directory, const Vector *keys, Selection rows,
                            uint32_t *ids, uint32_t *new_rows, uint32_t *done, Error *err) {
    uint32_t first = directory->count;
    for (*done = 0;;) {
        *done =
            insert_paged(directory, keys, rows, *done, ids, new_rows + (directory->count - first));
        if (*done == rows.count)
            return STATUS_OK;
        int64_t key = key_directory_key(keys, selection_row(rows, *done));
        TRY(add_page(directory, key, err));
        if (!find_entry(directory, key))
            return STATUS_OK;
    }
}

void key_directory_find(const KeyDirectory *directory, const Vector *keys, Selection rows,
                        uint32_t *ids) {
    FOR_EACH_ROW (row, rows) {
        prefetch_entry(directory, keys, rows, row_position);
        const uint32_t *entry = vector_is_null(keys, row)
                                    ? &directory->null_entry
                                    : find_entry(directory, key_directory_key(keys, row));
        ids[row_position] = entry ? *entry - 1 : ROW_NONE;
    }
}
