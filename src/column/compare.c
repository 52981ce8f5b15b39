/* Hashing, ordering and matching rows: a loop for each physical type, and recursion for the rest.
 */
#include "column/compare.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_OF_NULL UINT64_C(0xbf58476d1ce4e5b9)

/* A dictionary of up to this many entries is hashed once, if it has fewer entries than rows. */
enum { HASHED_DICTIONARY_ENTRIES = 1024 };
enum { CACHED_STRINGS = 1 << 14 };

uint64_t hash_bytes(const void *data, size_t size) {
    return XXH3_64bits(data, size);
}

static inline uint64_t hash_combine(uint64_t earlier, uint64_t hash) {
    return (earlier << 23 | earlier >> 41) * 0x94d049bb133111ebU + hash;
}

static inline uint64_t hash_words(uint64_t first, uint64_t second) {
    return hash_integer(hash_integer(first) ^ second);
}

static inline uint64_t hash_real(double real) {
    double normal = real != real ? __builtin_nan("") : real + 0.0;
    uint64_t bits;
    memcpy(&bits, &normal, sizeof bits);
    return hash_integer(bits);
}

#define DEFINE_SMALL_INTEGER(physical, name, T)                                                    \
    static inline uint64_t hash_##name(const T *value) {                                           \
        return hash_integer((uint64_t)(int64_t)*value);                                            \
    }
SMALL_INTEGER_PHYSICALS(DEFINE_SMALL_INTEGER)

#define DEFINE_INTEGER(physical, name, T)                                                          \
    static inline int compare_##name(const T *a, const T *b) {                                     \
        return (*a > *b) - (*a < *b);                                                              \
    }                                                                                              \
    static inline bool equals_##name(const T *a, const T *b) {                                     \
        return *a == *b;                                                                           \
    }
INTEGER_PHYSICALS(DEFINE_INTEGER)

#define DEFINE_FLOAT(physical, name, T)                                                            \
    static inline uint64_t hash_##name(const T *value) {                                           \
        return hash_real(*value);                                                                  \
    }                                                                                              \
    static inline int compare_##name(const T *a, const T *b) {                                     \
        return real_compare(*a, *b);                                                               \
    }                                                                                              \
    static inline bool equals_##name(const T *a, const T *b) {                                     \
        return *a == *b || (*a != *a && *b != *b);                                                 \
    }
FLOAT_PHYSICALS(DEFINE_FLOAT)

static inline uint64_t hash_i128(const Int128 *value) {
    return hash_words((uint64_t)*value, (uint64_t)(*value >> 64));
}

static inline uint64_t hash_string(const StringView *view) {
    return view->size <= STRING_INLINE_BYTES ? hash_words(view->words[0], view->words[1])
                                             : hash_bytes(view->pointer, view->size);
}
#define compare_string string_compare

static ALWAYS_INLINE bool has_equal_ends(const char *a, const char *b, size_t size, size_t end) {
    return !memcmp(a, b, end) && !memcmp(a + size - end, b + size - end, end);
}

/* Most keys are short enough that calling memcmp would cost more than comparing them. */
static ALWAYS_INLINE bool equals_string(const StringView *a, const StringView *b) {
    size_t size = a->size;
    if (size <= STRING_INLINE_BYTES)
        return !((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]));
    if (a->words[0] != b->words[0])
        return false;
    if (size > 64)
        return string_equals(a, b);
    if (size > 32)
        return has_equal_ends(a->pointer, b->pointer, size, 32);
    return size > 16 ? has_equal_ends(a->pointer, b->pointer, size, 16)
                     : has_equal_ends(a->pointer, b->pointer, size, 8);
}

#define SCALAR_PHYSICALS(X) NUMBER_PHYSICALS(X) X(PHYSICAL_STRING, string, StringView)

static uint64_t hash_row(const Vector *vector, uint32_t row);

static uint64_t hash_children(const Vector *vector, uint32_t row, uint64_t hash) {
    for (size_t i = 0; i < vector->type->field_count; i++)
        hash = hash_combine(hash, hash_row(vector->children[i], row));
    return hash;
}

static uint64_t hash_row(const Vector *vector, uint32_t row) {
    if (vector_is_null(vector, row))
        return HASH_OF_NULL;
    switch (vector->type->physical) {
#define HASH_ONE(physical, name, T)                                                                \
    case physical:                                                                                 \
        return hash_##name(&VECTOR_AT(vector, T, row));
        SCALAR_PHYSICALS(HASH_ONE)
    case PHYSICAL_LIST: {
        ListEntry entry = VECTOR_AT(vector, ListEntry, row);
        uint64_t hash = hash_integer(entry.length);
        for (uint32_t i = 0; i < entry.length; i++)
            hash = hash_children(vector, entry.offset + i, hash);
        return hash;
    }
    default:
        return hash_children(vector, vector_slot(vector, row), 0);
    }
}

/* Runs `hash`, an expression of the position `i`, for each selected row. */
#define HASH_LOOP(hash)                                                                            \
    do {                                                                                           \
        if (combine)                                                                               \
            for (size_t i = 0; i < rows.count; i++)                                                \
                hashes[i] = hash_combine(hashes[i], hash);                                         \
        else                                                                                       \
            for (size_t i = 0; i < rows.count; i++)                                                \
                hashes[i] = hash;                                                                  \
    } while (0)

#define DEFINE_HASH_ROWS(physical, name, T)                                                        \
    static void hash_rows_##name(const Vector *vector, Selection rows, bool combine,               \
                                 uint64_t *restrict hashes) {                                      \
        const T *values = vector->values;                                                          \
        const uint32_t *slots = rows.rows ? rows.rows : vector->indices;                           \
        if (vector->nulls || (rows.rows && vector->indices))                                       \
            HASH_LOOP(vector_is_null(vector, selection_row(rows, i))                               \
                          ? HASH_OF_NULL                                                           \
                          : hash_##name(&VECTOR_AT(vector, T, selection_row(rows, i))));           \
        else if (slots)                                                                            \
            HASH_LOOP(hash_##name(&values[slots[i]]));                                             \
        else                                                                                       \
            HASH_LOOP(hash_##name(&values[i]));                                                    \
    }
SCALAR_PHYSICALS(DEFINE_HASH_ROWS)

static void hash_through_dictionary(const Vector *vector, Selection rows, bool combine,
                                    uint64_t *restrict hashes) {
    uint64_t entries[HASHED_DICTIONARY_ENTRIES];
    vector_hash(vector->dictionary, selection_all(vector->dictionary->count), false, entries);
    const uint32_t *indices = vector->indices;
    if (vector->nulls)
        HASH_LOOP(vector->nulls[selection_row(rows, i)] ? HASH_OF_NULL
                                                        : entries[indices[selection_row(rows, i)]]);
    else
        HASH_LOOP(entries[indices[selection_row(rows, i)]]);
}

void vector_hash(const Vector *vector, Selection rows, bool combine, uint64_t *hashes) {
    if (vector->shape == VECTOR_CONSTANT) {
        uint64_t hash = hash_row(vector, 0);
        HASH_LOOP(hash);
        return;
    }
    if (vector->dictionary &&
        vector->dictionary->count <= MIN(rows.count / 2, HASHED_DICTIONARY_ENTRIES)) {
        hash_through_dictionary(vector, rows, combine, hashes);
        return;
    }
    switch (vector->type->physical) {
#define HASH_MANY(physical, name, T)                                                               \
    case physical:                                                                                 \
        hash_rows_##name(vector, rows, combine, hashes);                                           \
        break;
        SCALAR_PHYSICALS(HASH_MANY)
    default:
        HASH_LOOP(hash_row(vector, selection_row(rows, i)));
    }
}

static int compare_children(const Vector *a, uint32_t a_row, const Vector *b, uint32_t b_row) {
    int order = 0;
    for (size_t i = 0; order == 0 && i < a->type->field_count; i++)
        order = vector_compare(a->children[i], a_row, b->children[i], b_row);
    return order;
}

int vector_compare(const Vector *a, uint32_t a_row, const Vector *b, uint32_t b_row) {
    bool a_is_null = vector_is_null(a, a_row), b_is_null = vector_is_null(b, b_row);
    if (a_is_null || b_is_null)
        return b_is_null - a_is_null;
    switch (a->type->physical) {
#define COMPARE_ONE(physical, name, T)                                                             \
    case physical:                                                                                 \
        return compare_##name(&VECTOR_AT(a, T, a_row), &VECTOR_AT(b, T, b_row));
        SCALAR_PHYSICALS(COMPARE_ONE)
    case PHYSICAL_LIST: {
        ListEntry left = VECTOR_AT(a, ListEntry, a_row), right = VECTOR_AT(b, ListEntry, b_row);
        int order = 0;
        for (uint32_t i = 0; order == 0 && i < MIN(left.length, right.length); i++)
            order = compare_children(a, left.offset + i, b, right.offset + i);
        return order ? order : (left.length > right.length) - (left.length < right.length);
    }
    default:
        return compare_children(a, vector_slot(a, a_row), b, vector_slot(b, b_row));
    }
}

#define DEFINE_MATCH(physical, name, T)                                                            \
    static void match_##name(const Vector *a, const uint32_t *a_rows, const Vector *b,             \
                             const uint32_t *b_rows, size_t count, uint8_t *restrict equal) {      \
        const T *left = a->values, *right = b->values;                                             \
        if (a->nulls || b->nulls) {                                                                \
            for (size_t i = 0; i < count; i++) {                                                   \
                bool is_null = vector_is_null(a, a_rows[i]);                                       \
                equal[i] &= is_null == vector_is_null(b, b_rows[i]) &&                             \
                            (is_null || equals_##name(&left[vector_slot(a, a_rows[i])],            \
                                                      &right[vector_slot(b, b_rows[i])]));         \
            }                                                                                      \
        } else if (a->shape == VECTOR_FLAT && b->shape == VECTOR_FLAT) {                           \
            for (size_t i = 0; i < count; i++)                                                     \
                equal[i] &= equals_##name(&left[a_rows[i]], &right[b_rows[i]]);                    \
        } else {                                                                                   \
            for (size_t i = 0; i < count; i++)                                                     \
                equal[i] &= equals_##name(&left[vector_slot(a, a_rows[i])],                        \
                                          &right[vector_slot(b, b_rows[i])]);                      \
        }                                                                                          \
    }
SCALAR_PHYSICALS(DEFINE_MATCH)

/* With no branch, the cache misses overlap. */
static void prefetch_strings(const Vector *vector, const uint32_t *rows, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const StringView *view = &VECTOR_AT(vector, StringView, rows[i]);
        const char *sources[] = {view->inline_bytes, view->pointer};
        const char *text = sources[view->size > STRING_INLINE_BYTES];
        __builtin_prefetch(text);
        __builtin_prefetch(text + view->size);
    }
}

void vector_match(const Vector *a, const uint32_t *a_rows, const Vector *b, const uint32_t *b_rows,
                  uint32_t count, uint8_t *equal) {
    if (b->type->physical == PHYSICAL_STRING && b->count > CACHED_STRINGS)
        prefetch_strings(b, b_rows, count);
    switch (a->type->physical) {
#define MATCH_MANY(physical, name, T)                                                              \
    case physical:                                                                                 \
        match_##name(a, a_rows, b, b_rows, count, equal);                                          \
        break;
        SCALAR_PHYSICALS(MATCH_MANY)
    default:
        for (uint32_t i = 0; i < count; i++)
            equal[i] = equal[i] && vector_compare(a, a_rows[i], b, b_rows[i]) == 0;
    }
}
