/* Appends to a large file past the page cache, on a thread of its own. The data must be synced
 * anyway, so this overlaps the disk's work with the writer's, and spares the kernel a copy into
 * fresh pages, which costs more than patching the data did. Where the file system refuses direct
 * writes, ordinary ones are made. Functions that give an int give 0 or an errno value. */
#pragma once

#include "base/memory.h"

enum { DIRECT_ALIGNMENT = 4096 };

typedef struct DirectStream DirectStream;

/* Borrows the descriptor. `offset` is a multiple of DIRECT_ALIGNMENT. */
Status direct_start(Budget *budget, int descriptor, uint64_t offset, DirectStream **out,
                    Error *err);
/* Where the next bytes go, and how many fit there (at least one). */
uint8_t *direct_space(DirectStream *stream, size_t *size);
/* Takes note that `size` bytes of that space were filled. */
int direct_advance(DirectStream *stream, size_t size);
/* Writes what is left, and ends the stream. */
int direct_finish(DirectStream **stream);
void direct_abandon(DirectStream **stream);
