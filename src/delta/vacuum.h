/* Finding and deleting the files in a table's folder that nothing needs any more. */
#pragma once

#include "delta/snapshot.h"

typedef struct Garbage {
    const char *location;
    uint64_t size_bytes;
    bool is_folder;
} Garbage;

typedef struct VacuumPlan {
    LIST(Garbage) garbage;
    int64_t size_bytes;
    int64_t folder_count;         /* that were searched */
    int64_t last_expired_version; /* -1 if there is none */
} VacuumPlan;

/* Keeps whatever was written after the cutoff, and whatever a version needs that was current after
 * it. With `lite`, only files that the log names are looked at. Links, hidden files and other
 * tables are never garbage. The plan lives in `arena`. */
Status vacuum_plan(DeltaLog *log, int64_t cutoff_micros, bool lite, Arena *arena, VacuumPlan *out,
                   Error *err);
Status vacuum_run(DeltaLog *log, const VacuumPlan *plan, Error *err);
