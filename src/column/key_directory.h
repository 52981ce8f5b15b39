/* Numbers integer keys that come in clusters, by looking each up at its own place in a page of its
 * neighbours. A key table starts this way, and turns to hashing if the keys prove too scattered. */
#pragma once

#include "column/vector.h"

/* Zeroed but for the budget, it is empty. */
typedef struct KeyDirectory {
    Budget *budget;
    uint32_t count;

    /* Private. */
    uint32_t **pages; /* an entry is a key's id plus 1, or 0 */
    int64_t first_page;
    size_t page_span, page_count;
    uint32_t null_entry;
} KeyDirectory;

static inline bool key_directory_suits(const Type *type) {
    return type->physical == PHYSICAL_I32 || type->physical == PHYSICAL_I64;
}
void key_directory_release(KeyDirectory *directory);

/* As key_table_insert, and lists in `new_rows` the row of each key that it adds. It stops after
 * `*done` rows, which are fewer than all if the next key is too far from the others. */
Status key_directory_insert(KeyDirectory *directory, const Vector *keys, Selection rows,
                            uint32_t *ids, uint32_t *new_rows, uint32_t *done, Error *err);
void key_directory_find(const KeyDirectory *directory, const Vector *keys, Selection rows,
                        uint32_t *ids);
