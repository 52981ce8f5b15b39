/* The features that can be dropped, and how the latest version is rid of each. */
#pragma once

#include "commands/target.h"

typedef struct Removal {
    const char *feature;
    /* Makes the commits after which nothing in the table uses it, and restarts the target after
     * each. NULL if it leaves no trace. */
    StatusCode (*remove_traces)(Target *target, Error *err);
    const char *properties; /* a prefix of the keys that go with it, or NULL */
} Removal;

/* NULL for a feature that stays for good. */
const Removal *removal_find(const char *feature);
/* Whether the snapshot's definition or files use the feature. */
Status removal_find_traces(const Removal *removal, Snapshot *snapshot, Arena *arena, bool *found,
                           Error *err);
