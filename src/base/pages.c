/* A huge page usually comes five times as fast as its small ones. It comes far slower if the kernel
 * must compact memory for it, or a virtual machine must ask its host. So each is timed, and once
 * they have lost too much, small pages are used, with a huge one now and then as a trial. Small
 * pages are timed too: when the spare ones run out, they also come from the host. */
#include "base/pages.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/system.h"

enum { SMALL_PAGES_MICROS = 500, MOST_LOSS_MICROS = 8000, FORGIVEN_MICROS = 50 };

/* Threads may overwrite each other's updates, which only delays the choice. */
static _Atomic int64_t loss_micros, small_micros = SMALL_PAGES_MICROS;

/* Advice that the kernel does not take changes nothing but speed. */
static void fetch(char *page) {
    bool is_huge = loss_micros < MOST_LOSS_MICROS;
    int64_t start = system_thread_micros();
    if (is_huge)
        madvise(page, HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    madvise(page, HUGE_PAGE_BYTES, MADV_POPULATE_WRITE);
    int64_t spent = system_thread_micros() - start, small = small_micros;
    /* While small pages go untried, what is known of them fades. */
    small_micros =
        is_huge ? small + (SMALL_PAGES_MICROS - small) / 256 : small + (spent - small) / 4;
    int64_t forgiven = FORGIVEN_MICROS + MAX(0, small - 4 * SMALL_PAGES_MICROS);
    int64_t loss = loss_micros + (is_huge ? spent - small : -forgiven);
    loss_micros = MAX(0, MIN(loss, 2 * MOST_LOSS_MICROS));
}

void pages_fetch(char *start, size_t size) {
    for (size_t offset = 0; offset < size; offset += HUGE_PAGE_BYTES)
        fetch(start + offset);
}

/* Advice for only part of a mapping would split it, and realloc could then not move it whole. */
void pages_prepare(char *start, size_t size, bool is_needed) {
    size_t before = (uintptr_t)start % (size_t)getpagesize();
    if (loss_micros < MOST_LOSS_MICROS)
        madvise(start - before, before + size, MADV_HUGEPAGE);
    size_t skipped = -(uintptr_t)start % HUGE_PAGE_BYTES;
    if (is_needed && size > skipped)
        pages_fetch(start + skipped, (size - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES);
}
