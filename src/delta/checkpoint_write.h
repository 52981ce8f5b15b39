/* Writing a checkpoint. */
#pragma once

#include "delta/listing.h"
#include "delta/snapshot.h"

/* Writes the snapshot's checkpoint, and then _last_checkpoint. It is one Parquet file or, if the
 * table's policy is v2, a JSON file and a sidecar. */
Status checkpoint_write(const Snapshot *snapshot, CheckpointName *out, Error *err);
