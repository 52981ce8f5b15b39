/* The paths of data files, which the log spells as URIs, and sets of them. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* Text with its hash. */
typedef struct Key {
    Slice text;
    uint64_t hash;
} Key;

Key key_of(Slice text);

/* What identifies a file, however the log spells it: decoded, and without `file:`. The key borrows
 * `path` when that needs no decoding. */
Status path_key(Arena *arena, Slice path, Key *out, Error *err);
/* Where the store finds the file. */
Status path_location(Arena *arena, const char *table, Key key, const char **out, Error *err);
/* What goes before a location to make it a URL, as Spark prints one. */
static inline const char *path_scheme(const char *location) {
    return location[0] == '/' ? "file:" : "";
}
/* Undoes the escapes of a URI or of a partition's folder. */
Status path_decode(Arena *arena, Slice *path, Error *err);
/* The location without the table's folder, if it lies below that. */
Slice path_in_table(const char *table, const char *location);
/* Appends a path as a URI. */
Status path_encode(Slice path, Bytes *out, Error *err);

/* Starts as `{.budget = budget}`. It borrows the keys. Threads may share one that is complete. */
typedef struct KeySet {
    Budget *budget;
    const Key **slots;
    size_t slot_count;
    size_t count;
} KeySet;

/* Makes room for this many keys in all. */
Status key_set_reserve(KeySet *set, size_t count, Error *err);
Status key_set_add(KeySet *set, const Key *key, bool *is_new, Error *err);
/* Adds a copy of `text`, kept in `arena`, if it is new. */
Status key_set_add_text(KeySet *set, Arena *arena, Slice text, bool *is_new, Error *err);
/* The key as it was added, or NULL. */
const Key *key_set_find(const KeySet *set, const Key *key);
static inline bool key_set_contains(const KeySet *set, const Key *key) {
    return key_set_find(set, key) != NULL;
}
void key_set_release(KeySet *set);
