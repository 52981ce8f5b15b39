/* What a table's log says about its past: DESCRIBE HISTORY and DESCRIBE DETAIL. */
#pragma once

#include "column/batch.h"
#include "delta/features.h"
#include "delta/snapshot.h"

/* The commits that the log still holds, up to the snapshot's version and newest first, in the
 * columns of Spark's DESCRIBE HISTORY. A negative `limit` takes all. What a commit leaves out, or
 * states with another type, is NULL. */
const Type *history_schema(void);
Status snapshot_history(Snapshot *snapshot, int64_t limit, Batch *out, Error *err);

/* When the snapshot's version was committed. */
Status snapshot_commit_time(Snapshot *snapshot, int64_t *time_micros, Error *err);

typedef struct CommitTime {
    int64_t version, millis;
} CommitTime;
typedef LIST(CommitTime) CommitTimes;
/* Of the commits that the log still holds, oldest first; perhaps only of readable versions. */
Status snapshot_commit_times(const Snapshot *snapshot, bool only_readable, Arena *arena,
                             CommitTimes *out, Error *err);
