/* A large result leaves the cache long before it is read, so it is written past the cache. That
 * saves fetching each line first, and keeps pages and dictionaries at hand. */
#include "column/arrow_space.h"

#include "base/block_heap.h"
#include "base/cpu.h"
#include "base/pages.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum {
    LINE_BYTES = 64,
    CACHED_BYTES = 2 << 20,
    LEAST_REGION_BYTES = 4 << 20,
    MOST_REGION_BYTES = 32 << 20,
};

void arrow_space_release(ArrowSpace *space) {
    buffer_release(&space->region);
}

/* Regions grow with what was exported, so that a small result takes little. */
static Status start_region(ArrowSpace *space, size_t size, Error *err) {
    size_t usual = MIN(MIN(4 * space->total_bytes, (size_t)MOST_REGION_BYTES),
                       budget_limit_bytes(space->budget) / 256);
    bool is_shared = usual >= LEAST_REGION_BYTES && size <= usual / 4;
    buffer_release(&space->region);
    /* The library's own heap has fetched its pages, and keeps them for the next result. */
    if (block_heap_is_enabled() && size <= usual / 4) {
        size = MAX(size, MIN(usual, (size_t)BLOCK_HEAP_MOST_BYTES - BLOCK_HEAP_LEAST_BYTES));
        is_shared = false;
    }
    size_t alignment = is_shared ? HUGE_PAGE_BYTES : LINE_BYTES;
    size = is_shared ? usual - usual % HUGE_PAGE_BYTES : size;
    TRY(buffer_create(space->budget, size + alignment, &space->region, err));
    space->used_bytes = -(uintptr_t)space->region->data % alignment;
    space->end_bytes = space->used_bytes + size;
    space->fetched_bytes = is_shared ? space->used_bytes : space->end_bytes;
    return STATUS_OK;
}

Status arrow_space_take(ArrowSpace *space, size_t size, Buffer **region, uint8_t **out,
                        Error *err) {
    size = (size / LINE_BYTES + 1) * LINE_BYTES;
    if (space->ceiling_bytes && space->total_bytes + size > space->ceiling_bytes)
        return error_set(err, ERR_LIMIT_EXCEEDED, "the batches are too large for one array");
    if (!space->region || space->used_bytes + size > space->end_bytes)
        TRY(start_region(space, size, err));
    *region = buffer_retain(space->region);
    *out = space->region->data + space->used_bytes;
    space->used_bytes += size;
    space->total_bytes += size;
    if (space->used_bytes > space->fetched_bytes) {
        size_t lacking = pages_round_up(space->used_bytes - space->fetched_bytes);
        pages_fetch((char *)space->region->data + space->fetched_bytes, lacking);
        space->fetched_bytes += lacking;
    }
    return STATUS_OK;
}

#if CPU_X86
/* `size` is at least a line. */
TARGET_AVX2 static void write_past_cache(uint8_t *to, const uint8_t *from, size_t size) {
    size_t done = -(uintptr_t)to % LINE_BYTES;
    memcpy(to, from, done);
    for (; done + LINE_BYTES <= size; done += LINE_BYTES)
        for (size_t i = done; i < done + LINE_BYTES; i += sizeof(__m256i))
            _mm256_stream_si256((void *)(to + i), _mm256_loadu_si256((const void *)(from + i)));
    memcpy(to + done, from + done, size - done);
}
#endif

uint8_t *arrow_space_write(const ArrowSpace *space, uint8_t *to, const void *from, size_t size) {
#if CPU_X86
    if (space->total_bytes > CACHED_BYTES && size >= LINE_BYTES && cpu_has_avx2()) {
        write_past_cache(to, from, size);
        return to + size;
    }
#endif
    (void)space;
    return mempcpy(to, from, size);
}

void arrow_space_flush(void) {
#if CPU_X86
    _mm_sfence();
#endif
}
