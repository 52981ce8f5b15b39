/* Symlink manifests, from which Athena, Presto and Trino read a table as Hive Parquet. */
#pragma once

#include "delta/snapshot.h"

/* Makes _symlink_format_manifest list the snapshot's files, in one manifest for each partition.
 * Refuses a table whose files alone would give wrong rows. */
Status manifests_write(Snapshot *snapshot, Error *err);
/* Refuses to turn manifests on for a snapshot that has deletion vectors. */
Status manifests_check_start(const Snapshot *snapshot, const Metadata *metadata, Error *err);
