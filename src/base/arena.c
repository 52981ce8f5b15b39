/* A chain of blocks that grow with the arena; allocation bumps a pointer in the newest. */
#include "base/arena.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { ALIGNMENT = 16, FIRST_BLOCK_BYTES = 4096, LARGEST_BLOCK_BYTES = 1 << 20 };

typedef struct ArenaBlock {
    _Alignas(ALIGNMENT) struct ArenaBlock *previous;
} ArenaBlock;

typedef struct ArenaCleanup {
    void (*release)(void *object);
    void *object;
    struct ArenaCleanup *previous;
} ArenaCleanup;

static Status reserve(Arena *arena, size_t bytes, size_t alignment, uint8_t **out, Error *err) {
    size_t skip = -(uintptr_t)arena->next & (alignment - 1);
    if (!arena->next || bytes + skip > arena->free_bytes) {
        size_t usual =
            MIN(MAX(arena->total_bytes, (size_t)FIRST_BLOCK_BYTES), (size_t)LARGEST_BLOCK_BYTES);
        size_t size = MAX(bytes, usual);
        ArenaBlock *block = NULL;
        TRY(memory_allocate(arena->budget, sizeof *block + size, 1, &block, err));
        block->previous = arena->blocks;
        arena->blocks = block;
        arena->next = (uint8_t *)(block + 1);
        arena->free_bytes = size;
        arena->total_bytes += size;
        skip = 0;
    }
    *out = arena->next + skip;
    arena->next += skip + bytes;
    arena->free_bytes -= skip + bytes;
    return STATUS_OK;
}

Status arena_allocate(Arena *arena, size_t count, size_t size, void *pointer, Error *err) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        bytes = SIZE_MAX / 2; /* which the budget refuses */
    uint8_t *memory;
    TRY(reserve(arena, bytes, ALIGNMENT, &memory, err));
    memset(memory, 0, bytes);
    memcpy(pointer, &memory, sizeof memory);
    return STATUS_OK;
}

Status arena_copy(Arena *arena, Slice slice, Slice *out, Error *err) {
    uint8_t *copy;
    TRY(reserve(arena, slice.size + 1, 1, &copy, err));
    if (slice.size)
        memcpy(copy, slice.data, slice.size);
    copy[slice.size] = 0;
    *out = (Slice){(const char *)copy, slice.size};
    return STATUS_OK;
}

Status arena_text(Arena *arena, Slice slice, const char **out, Error *err) {
    TRY(arena_copy(arena, slice, &slice, err));
    *out = slice.data;
    return STATUS_OK;
}

Status arena_printf(Arena *arena, const char **out, Error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    uint8_t *text;
    TRY(reserve(arena, size, 1, &text, err));
    va_start(arguments, format);
    vsnprintf((char *)text, size, format, arguments);
    va_end(arguments);
    *out = (const char *)text;
    return STATUS_OK;
}

Status arena_defer(Arena *arena, void (*release)(void *object), void *object, Error *err) {
    ArenaCleanup *cleanup;
    if (ARENA_NEW(arena, cleanup, err) != STATUS_OK) {
        release(object);
        return STATUS_FAILED;
    }
    *cleanup = (ArenaCleanup){release, object, arena->cleanups};
    arena->cleanups = cleanup;
    return STATUS_OK;
}

void arena_adopt(Arena *arena, Arena *other) {
    ArenaCleanup **oldest = &other->cleanups;
    while (*oldest)
        oldest = &(*oldest)->previous;
    *oldest = arena->cleanups;
    arena->cleanups = other->cleanups;

    ArenaBlock **end = &other->blocks;
    while (*end)
        end = &(*end)->previous;
    *end = arena->blocks;
    arena->blocks = other->blocks;
    arena->total_bytes += other->total_bytes;
    *other = (Arena){.budget = other->budget};
}

void arena_release(Arena *arena) {
    for (ArenaCleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->previous)
        cleanup->release(cleanup->object);
    while (arena->blocks) {
        ArenaBlock *block = arena->blocks;
        arena->blocks = block->previous;
        memory_free(&block);
    }
    *arena = (Arena){.budget = arena->budget};
}

Status arena_grow(Arena *arena, size_t count, size_t size, void *items, size_t *capacity,
                  Error *err) {
    size_t grown = MAX(count * 2, (size_t)4);
    void *old;
    void *moved;
    TRY(arena_allocate(arena, grown, size, &moved, err));
    memcpy(&old, items, sizeof old);
    if (count)
        memcpy(moved, old, count * size);
    memcpy(items, &moved, sizeof moved);
    *capacity = grown;
    return STATUS_OK;
}

const char *properties_get(const Properties *properties, const char *key) {
    for (size_t i = properties->count; i-- > 0;)
        if (strcasecmp(properties->items[i].key, key) == 0)
            return properties->items[i].value;
    return NULL;
}

Status properties_set(Arena *arena, Properties *properties, const char *key, const char *value,
                      Error *err) {
    Property property;
    TRY(arena_text(arena, slice_of(value), &property.value, err));
    FOR_EACH (existing, *properties) {
        if (strcmp(existing->key, key) == 0) {
            existing->value = property.value;
            return STATUS_OK;
        }
    }
    TRY(arena_text(arena, slice_of(key), &property.key, err));
    return LIST_PUSH(arena, *properties, property, err);
}

Status properties_set_number(Arena *arena, Properties *properties, const char *key, int64_t value,
                             Error *err) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    return properties_set(arena, properties, key, text, err);
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const Property *)a)->key, ((const Property *)b)->key);
}

void properties_sort(Properties *properties) {
    if (properties->count)
        qsort(properties->items, properties->count, sizeof *properties->items, compare_keys);
}

bool names_contain(Names names, const char *name) {
    FOR_EACH (other, names)
        if (strcmp(*other, name) == 0)
            return true;
    return false;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void names_sort(Names *names) {
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
}
