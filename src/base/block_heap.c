/* Regions are cut into units, and a block is the first run of free units that is long enough. A
 * region is aligned to its size, so a block leads to it:
 *
 *   | Region | unit 1 | unit 2 | ...
 */
#include "base/block_heap.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/mutex.h"
#include "base/pages.h"

enum {
    REGION_BYTES = 32 << 20,
    UNIT_BYTES = 16 << 10,
    UNITS = REGION_BYTES / UNIT_BYTES,
    KEPT_EMPTY_REGIONS = 4,
    /* Beyond those, the kernel may take the pages whenever it wants them. */
    OFFERED_EMPTY_REGIONS = 124,
};

typedef struct Region {
    struct Region *next;
    size_t used_units, fetched_bytes;
    size_t longest_run; /* of free units; no run is longer */
    uint8_t is_used[UNITS];
} Region;
_Static_assert(sizeof(Region) <= UNIT_BYTES, "the first unit holds it");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Region *regions; /* oldest first, so that the newest tend to empty */
static atomic_bool is_enabled;

static void lock_for_fork(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_after_fork(void) {
    pthread_mutex_unlock(&lock);
}

void block_heap_enable(void) {
    if (!atomic_exchange(&is_enabled, true))
        pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);
}

bool block_heap_is_enabled(void) {
    return is_enabled;
}

static Region *map_region(void) {
    size_t size = 2 * (size_t)REGION_BYTES;
    char *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)mapped % REGION_BYTES;
    if (before)
        munmap(mapped, before);
    munmap(mapped + before + REGION_BYTES, REGION_BYTES - before);
    Region *region = (Region *)(mapped + before);
    pages_fetch((char *)region, HUGE_PAGE_BYTES);
    region->fetched_bytes = HUGE_PAGE_BYTES;
    region->longest_run = UNITS - 1;
    return region;
}

static void *take_units(Region *region, size_t count) {
    if (count > region->longest_run)
        return NULL;
    uint8_t *end = region->is_used + UNITS;
    for (uint8_t *start = region->is_used + 1;
         (start = memchr(start, false, (size_t)(end - start))) && (size_t)(end - start) >= count;) {
        uint8_t *obstacle = memrchr(start, true, count);
        if (!obstacle) {
            memset(start, true, count);
            region->used_units += count;
            return (char *)region + (start - region->is_used) * UNIT_BYTES;
        }
        start = obstacle;
    }
    region->longest_run = count - 1;
    return NULL;
}

static size_t units_of(size_t size) {
    return (size + UNIT_BYTES - 1) / UNIT_BYTES;
}

typedef struct Taken {
    char *block;
    char *fresh; /* the pages that it is the first to reach */
    size_t fresh_bytes;
} Taken;

static Taken take_block(size_t size) {
    LOCK_SCOPE(&lock);
    for (Region **link = &regions; *link || (*link = map_region()); link = &(*link)->next) {
        Region *region = *link;
        char *block = take_units(region, units_of(size));
        if (!block)
            continue;
        size_t before = region->fetched_bytes;
        region->fetched_bytes = MAX(before, pages_round_up(block + size - (char *)region));
        return (Taken){block, (char *)region + before, region->fetched_bytes - before};
    }
    return (Taken){0};
}

void *block_heap_allocate(size_t size) {
    if (size < BLOCK_HEAP_LEAST_BYTES || size > BLOCK_HEAP_MOST_BYTES || !is_enabled)
        return NULL;
    Taken taken = take_block(size);
    pages_fetch(taken.fresh, taken.fresh_bytes);
    return taken.block;
}

static void give_up(Region *emptied) {
    size_t empty = 0;
    Region **place = NULL;
    for (Region **link = &regions; *link; link = &(*link)->next) {
        empty += !(*link)->used_units;
        place = *link == emptied ? link : place;
    }
    if (place && empty > KEPT_EMPTY_REGIONS + OFFERED_EMPTY_REGIONS) {
        *place = emptied->next;
        munmap(emptied, REGION_BYTES);
    } else if (empty > KEPT_EMPTY_REGIONS) {
        madvise((char *)emptied + HUGE_PAGE_BYTES, REGION_BYTES - HUGE_PAGE_BYTES, MADV_FREE);
    }
}

void block_heap_free(void *block, size_t size) {
    size_t offset = (uintptr_t)block % REGION_BYTES;
    Region *region = (Region *)((char *)block - offset);
    LOCK_SCOPE(&lock);
    memset(region->is_used + offset / UNIT_BYTES, false, units_of(size));
    region->used_units -= units_of(size);
    region->longest_run = UNITS - 1 - region->used_units;
    if (!region->used_units)
        give_up(region);
}
