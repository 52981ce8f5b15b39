/* Writing a classic checkpoint. */
#pragma once

#include "delta/snapshot.h"

/* Writes the snapshot's checkpoint in one file, and then _last_checkpoint. */
Status checkpoint_write(const Snapshot *snapshot, Error *err);
