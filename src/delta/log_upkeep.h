/* Files that shorten the reading of a log, and deleting those that have expired. */
#pragma once

#include "delta/snapshot.h"

/* Writes a checkpoint for the log's latest snapshot, and reads from it from then on. */
Status log_checkpoint(DeltaLog *log, const Snapshot *snapshot, Error *err);
/* Writes a log compaction file for the versions from `first` to the snapshot's. */
Status log_compact(const Snapshot *snapshot, int64_t first, Error *err);
/* Deletes what no version that was current after `cutoff_millis` needs. `latest` is the log's. */
Status log_clean(DeltaLog *log, const Snapshot *latest, int64_t cutoff_millis, Error *err);
/* The first version that can still be read; -1 if there is none. */
Status log_earliest_version(const DeltaLog *log, int64_t *version, Error *err);
