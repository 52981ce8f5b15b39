/* The process's time zones, with their rules read through cctz. Nothing here throws. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All in seconds. Period 0 has no start, and period i + 1 starts at utc_starts[i]. */
struct TimeZone {
    const char *name;
    bool is_loaded; /* read and written atomically; the rest is set before it */
    size_t change_count;
    const int32_t *offsets; /* for each period */
    const int64_t *utc_starts;
    const int64_t *local_starts; /* the wall time from which only the new offset applies */
};

/* These give the one zone of that name, or NULL if memory runs out. A region is not yet loaded. */
const struct TimeZone *shim_zone_fixed(const char *name, int32_t offset);
const struct TimeZone *shim_zone_region(const char *name);
/* False if the region is unknown, and it then behaves as UTC. */
bool shim_zone_load(const struct TimeZone *zone);
/* As "PST" or "+03", at a time in seconds; empty if it is not known. */
const char *shim_zone_abbreviation(const struct TimeZone *zone, int64_t utc_seconds);

#ifdef __cplusplus
}
#endif
