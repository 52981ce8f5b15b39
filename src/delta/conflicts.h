/* Whether a transaction that lost the race for a version may go on to the next. */
#pragma once

#include "delta/commit.h"
#include "delta/snapshot.h"

/* What a transaction relied on. */
typedef struct Footprint {
    LIST(FileQuery) queries;
    KeySet read_files, removed_files;
    Names app_ids;
    bool changes_protocol;
} Footprint;

/* Checks the commits of `newer` that follow `older`, which is NULL if the transaction creates the
 * table. The error is Delta's class for the first conflict. */
Status conflicts_check(const Footprint *footprint, const Snapshot *older, const Snapshot *newer,
                       Error *err);
