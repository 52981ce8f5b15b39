/* The memory of exported Arrow buffers. */
#pragma once

#include "base/buffer.h"

/* Where one thread's exported buffers lie: side by side in large regions, each of which goes with
 * the last array that uses it. Starts as `{.budget = budget}`. */
typedef struct ArrowSpace {
    Budget *budget;
    Buffer *region;
    size_t used_bytes, fetched_bytes, end_bytes; /* in the region */
    size_t total_bytes;                          /* of all that was exported */
    size_t ceiling_bytes; /* an export that would take the total past this fails; 0 for none */
} ArrowSpace;

void arrow_space_release(ArrowSpace *space);
/* Gives `size` bytes, not zeroed, and a reference to the region that has them. What follows them
 * may be overwritten, by MEMORY_PADDING, until the next call. */
Status arrow_space_take(ArrowSpace *space, size_t size, Buffer **region, uint8_t **out, Error *err);
/* Copies into the space, and returns where the copy ends. */
uint8_t *arrow_space_write(const ArrowSpace *space, uint8_t *to, const void *from, size_t size);
/* Comes between writing and showing the bytes to another thread. */
void arrow_space_flush(void);
