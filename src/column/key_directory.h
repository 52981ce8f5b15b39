/* Numbers integer keys that come in clusters, by looking each up at its own place in a page of its
 * neighbours. A key table starts this way, turns to hashing if the keys prove too scattered, and
 * turns back if they fill their range in time. */
#pragma once

#include "column/vector.h"

enum { KEY_DIRECTORY_PAGE_BITS = 10 };

/* Zeroed but for the budget, it is empty. */
typedef struct KeyDirectory {
    Budget *budget;
    uint32_t count;
    uint32_t expected_count; /* may be set, to earn pages before the keys have come */
    unsigned shard_bits;     /* may be set, if keys come from one page in every 2^shard_bits */

    /* Private. */
    uint32_t **pages; /* an entry is a key's id plus 1, or 0 */
    int64_t first_page;
    size_t page_span, page_count;
    uint32_t null_entry;
} KeyDirectory;

static inline bool key_directory_suits(const Type *type) {
    return type->physical == PHYSICAL_I32 || type->physical == PHYSICAL_I64;
}
static ALWAYS_INLINE int64_t key_directory_key(const Vector *keys, uint32_t row) {
    return keys->type->physical == PHYSICAL_I64 ? VECTOR_AT(keys, int64_t, row)
                                                : VECTOR_AT(keys, int32_t, row);
}
/* Whether these distinct keys are close enough together for an empty directory. */
bool key_directory_would_hold(const KeyDirectory *directory, const Vector *keys);
void key_directory_release(KeyDirectory *directory);

/* As key_table_insert, and lists in `new_rows` the row of each key that it adds. It stops after
 * `*done` rows, which are fewer than all if the next key is too far from the others. */
Status key_directory_insert(KeyDirectory *directory, const Vector *keys, Selection rows,
                            uint32_t *ids, uint32_t *new_rows, uint32_t *done, Error *err);
void key_directory_find(const KeyDirectory *directory, const Vector *keys, Selection rows,
                        uint32_t *ids);
