/* Pages and batches are freed and allocated again all the time, and a first touch of fresh memory
 * costs more than filling it. So the heap keeps what is freed, and lies on huge pages. */
#include "allocator.h"

#include <malloc.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    HEAP_BYTES = 1000 << 20, /* address space, not memory */
    SMALL_PAGE_BYTES = 1 << 20,
    CORES_PER_ARENA = 4,
    MOST_ARENAS = 16, /* each takes 64 MB of address space */
};

/* Extends the heap once, since advice does not reach what is added later. Its start stays on small
 * pages, so that a small statement does not pay for clearing a huge one. */
static void reserve_huge_heap(void) {
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) != 0 || address_space.rlim_cur / 4 < HEAP_BYTES)
        return;
    mallopt(M_TOP_PAD, HEAP_BYTES);
    void *volatile block = malloc(SMALL_PAGE_BYTES);
    mallopt(M_TOP_PAD, HUGE_PAGE_BYTES);
    if (!block)
        return;
    char *start = (char *)block + SMALL_PAGE_BYTES;
    start += -(uintptr_t)start % HUGE_PAGE_BYTES;
    madvise(start, HEAP_BYTES - HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    free(block);
}

void allocator_tune(void) {
    /* Only the first arena is the heap, so a few cores share it. */
    cpu_set_t cores;
    int arenas = MOST_ARENAS;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        arenas = (CPU_COUNT(&cores) + CORES_PER_ARENA - 1) / CORES_PER_ARENA;
    mallopt(M_ARENA_MAX, arenas < MOST_ARENAS ? arenas : MOST_ARENAS);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BYTES);
    reserve_huge_heap();
}

#else

void allocator_tune(void) {}

#endif
