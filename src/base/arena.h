/* Memory that is freed all at once: trees, plans, types and names. One thread at a time. */
#pragma once

#include "base/memory.h"
#include "base/slice.h"

/* Starts as `{.budget = budget}`, and may be moved. */
typedef struct Arena {
    Budget *budget;
    struct ArenaBlock *blocks;
    struct ArenaCleanup *cleanups;
    uint8_t *next;
    size_t free_bytes;
    size_t total_bytes;
} Arena;

/* Zeroed and aligned to 16 bytes. `pointer` is the address of any pointer variable. */
Status arena_allocate(Arena *arena, size_t count, size_t size, void *pointer, Error *err);
/* The copies end in a NUL that their size leaves out. */
Status arena_copy(Arena *arena, Slice slice, Slice *out, Error *err);
Status arena_text(Arena *arena, Slice slice, const char **out, Error *err);
Status arena_printf(Arena *arena, const char **out, Error *err, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* Calls `release(object)` when the arena is released, newest first; or at once, on failure. This is
 * how something in an arena holds vectors, files or snapshots. */
Status arena_defer(Arena *arena, void (*release)(void *object), void *object, Error *err);
/* Makes `arena` the owner of everything in `other`, which is left empty. */
void arena_adopt(Arena *arena, Arena *other);
/* Keeps the budget, so the arena can be used again. */
void arena_release(Arena *arena);

/* A growable array in an arena; zeroed, it is empty. Name one with a typedef to pass it on. */
#define LIST(T)                                                                                    \
    struct {                                                                                       \
        T *items;                                                                                  \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

Status arena_grow(Arena *arena, size_t count, size_t size, void *items, size_t *capacity,
                  Error *err);

#define ARENA_NEW(arena, object, err) arena_allocate(arena, 1, sizeof *(object), &(object), err)
#define ARENA_ARRAY(arena, items, count, err)                                                      \
    arena_allocate(arena, count, sizeof *(items), &(items), err)
/* Yields a Status. A compound literal as `value` needs parentheses around it. */
#define LIST_PUSH(arena, list, value, err)                                                         \
    ((list).count < (list).capacity ||                                                             \
             arena_grow(arena, (list).count, sizeof *(list).items, &(list).items,                  \
                        &(list).capacity, err) == STATUS_OK                                        \
         ? ((list).items[(list).count] = (value), (list).count++, STATUS_OK)                       \
         : STATUS_FAILED)
/* `item` points at each element in turn. */
#define FOR_EACH(item, list)                                                                       \
    for (__auto_type item = (list).items; (size_t)(item - (list).items) < (list).count; item++)

/* Settings, table properties, reader options and operation metrics. */
typedef struct Property {
    const char *key;
    const char *value;
} Property;
typedef LIST(Property) Properties;

/* Keys ignore ASCII case. NULL when absent. */
const char *properties_get(const Properties *properties, const char *key);
/* Copies both strings, and replaces a key that is spelled exactly alike. */
Status properties_set(Arena *arena, Properties *properties, const char *key, const char *value,
                      Error *err);
Status properties_set_number(Arena *arena, Properties *properties, const char *key, int64_t value,
                             Error *err);
void properties_sort(Properties *properties);

typedef LIST(const char *) Names;

/* These compare bytes, so letter case counts. */
bool names_contain(Names names, const char *name);
void names_sort(Names *names);
