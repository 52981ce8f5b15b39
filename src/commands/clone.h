/* The part of CREATE TABLE ... CLONE that is not about the new table's name and place. */
#pragma once

#include "commands/target.h"
#include "table/adopt.h"

/* A version of a Delta table, or else a folder of Parquet files. */
typedef struct CloneSource {
    const char *location;
    Snapshot *snapshot;
    ParquetFolder folder;
    const Metadata *metadata;
} CloneSource;

Status clone_open(Command *command, CloneSource *out, Error *err);
/* Commits the clone, and makes the command's result. The commit of a LIKE is left to the caller. */
Status clone_write(Command *command, const CloneSource *source, Target *target, Error *err);
