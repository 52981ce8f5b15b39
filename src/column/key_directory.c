/* Pages are made as keys fall into them, for as long as they stay about as small as a hash table.
 */
#include "column/key_directory.h"

#include "base/cpu.h"

enum {
    PAGE_BITS = KEY_DIRECTORY_PAGE_BITS,
    PAGE_ENTRIES = 1 << PAGE_BITS,
    FREE_PAGES = 512,   /* allowed whatever the count, */
    KEYS_PER_PAGE = 64, /* and one more for so many keys */
    SPAN_PER_PAGE = 64,
    BUDGET_SHARE = 256,
    RUN_ROWS = 256,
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

#define LOCATE(T, slot)                                                                            \
    for (size_t i = 0; i < count; i++) {                                                           \
        entries[i] = find_entry(&directory, ((const T *)keys->values)[slot]);                      \
        __builtin_prefetch(entries[i]);                                                            \
    }

/* Finds the entries of a run of rows before any is read, so that their cache misses overlap. */
static VECTORISED void locate_run(const KeyDirectory *shared, const Vector *keys, Selection rows,
                                  size_t start, size_t count, uint32_t **restrict entries) {
    const KeyDirectory directory = *shared;
    bool is_plain = !rows.rows && keys->shape == VECTOR_FLAT;
    if (keys->type->physical == PHYSICAL_I64) {
        LOCATE(int64_t, is_plain ? start + i : vector_slot(keys, selection_row(rows, start + i)))
    } else {
        LOCATE(int32_t, is_plain ? start + i : vector_slot(keys, selection_row(rows, start + i)))
    }
    for (size_t i = 0; keys->nulls && i < count; i++)
        if (vector_is_null(keys, selection_row(rows, start + i)))
            entries[i] = (uint32_t *)&shared->null_entry;
}

/* Goes on from `position` until a key has no page, and returns where it stopped. */
static uint32_t insert_located(KeyDirectory *directory, uint32_t *const *entries, Selection rows,
                               uint32_t position, uint32_t end, uint32_t *restrict ids,
                               uint32_t *restrict new_rows) {
    uint32_t first = directory->count, count = first;
    for (; position < end && *entries && **entries; position++)
        ids[position] = **entries++ - 1;
    for (; position < end && *entries; position++, entries++) {
        uint32_t held = **entries, is_new = !held;
        new_rows[count - first] = selection_row(rows, position);
        count += is_new;
        **entries = held |= count & -is_new;
        ids[position] = held - 1;
    }
    directory->count = count;
    return position;
}

Status key_directory_insert(KeyDirectory *directory, const Vector *keys, Selection rows,
                            uint32_t *ids, uint32_t *new_rows, uint32_t *done, Error *err) {
    uint32_t first = directory->count;
    for (*done = 0; *done < rows.count;) {
        uint32_t *entries[RUN_ROWS];
        uint32_t start = *done, end = start + MIN(rows.count - start, (uint32_t)RUN_ROWS);
        locate_run(directory, keys, rows, start, end - start, entries);
        while ((*done = insert_located(directory, entries + (*done - start), rows, *done, end, ids,
                                       new_rows + (directory->count - first))) < end) {
            int64_t key = key_directory_key(keys, selection_row(rows, *done));
            if (!find_entry(directory, key))
                TRY(add_page(directory, key, err));
            if (!(entries[*done - start] = find_entry(directory, key)))
                return STATUS_OK;
        }
    }
    return STATUS_OK;
}

void key_directory_find(const KeyDirectory *directory, const Vector *keys, Selection rows,
                        uint32_t *ids) {
    for (size_t start = 0; start < rows.count; start += RUN_ROWS) {
        uint32_t *entries[RUN_ROWS];
        size_t count = MIN(rows.count - start, (size_t)RUN_ROWS);
        locate_run(directory, keys, rows, start, count, entries);
        for (size_t i = 0; i < count; i++)
            ids[start + i] = entries[i] ? *entries[i] - 1 : ROW_NONE;
    }
}
