/* The memory budget, and the only allocator: every block is charged to a budget. */
#pragma once

#include "base/error.h"
#include "base/macros.h"

/* Thread-safe. It lives until its owner has released it and its last block is freed, so that
 * results may outlive their session. */
typedef struct Budget Budget;

Status budget_create(size_t limit_bytes, Budget **out, Error *err);
void budget_release(Budget **budget);
size_t budget_limit_bytes(const Budget *budget);
size_t budget_used_bytes(const Budget *budget);

/* This many bytes after the end of every block may be read and overwritten, so that a hot loop
 * can move whole words. Blocks are aligned to 16 bytes. */
enum { MEMORY_PADDING = 64 };

/* `pointer` is the address of any pointer variable. A refusal is OUT_OF_MEMORY, and leaves the
 * variable as it was. */
Status memory_allocate(Budget *budget, size_t count, size_t size, void *pointer, Error *err);
Status memory_allocate_zeroed(Budget *budget, size_t count, size_t size, void *pointer, Error *err);
/* Keeps the contents; a NULL block is allocated. */
Status memory_resize(Budget *budget, size_t count, size_t size, void *pointer, Error *err);
/* Grows a block geometrically until `*capacity` is at least `count`. */
Status memory_reserve(Budget *budget, size_t count, size_t size, void *pointer, size_t *capacity,
                      Error *err);
/* Takes the variable's address, so it serves SCOPED. */
void memory_free(void *pointer);

#define MEMORY_NEW(budget, object, err)                                                            \
    memory_allocate_zeroed(budget, 1, sizeof *(object), &(object), err)
#define MEMORY_ARRAY(budget, items, count, err)                                                    \
    memory_allocate(budget, count, sizeof *(items), &(items), err)
#define MEMORY_ZEROED(budget, items, count, err)                                                   \
    memory_allocate_zeroed(budget, count, sizeof *(items), &(items), err)
#define MEMORY_RESERVE(budget, items, capacity, count, err)                                        \
    memory_reserve(budget, count, sizeof *(items), &(items), &(capacity), err)
