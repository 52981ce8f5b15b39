/* The names of the files in _delta_log, and which of them are there. */
#pragma once

#include <limits.h>

#include "base/arena.h"

enum { LOG_NAME_BYTES = 96 };

typedef struct LogPath {
    char text[PATH_MAX + LOG_NAME_BYTES];
} LogPath;

typedef struct CheckpointName {
    int64_t version;    /* -1 for no checkpoint */
    int64_t part_count; /* 0 for a single file */
} CheckpointName;

#define NO_CHECKPOINT ((CheckpointName){.version = -1})

/* `table` is shorter than PATH_MAX. */
LogPath log_folder_path(const char *table);
LogPath log_hint_path(const char *table);
LogPath log_commit_path(const char *table, int64_t version);
/* Parts count from 0. */
LogPath log_checkpoint_path(const char *table, CheckpointName checkpoint, size_t part);

typedef struct Listing {
    LIST(int64_t) commits;            /* ascending */
    LIST(CheckpointName) checkpoints; /* the complete ones, ascending */
    bool has_v2_checkpoint;
} Listing;

/* The files of versions from `first` on. Other files are ignored. */
Status listing_read(Arena *arena, const char *table, int64_t first, Listing *out, Error *err);
/* These give -1 when there is no such version. */
int64_t listing_latest(const Listing *listing);
int64_t listing_earliest_readable(const Listing *listing);
/* The first version in first..last that has no commit file. */
int64_t listing_find_gap(const Listing *listing, int64_t first, int64_t last);
/* The newest checkpoint at or before a version. */
CheckpointName listing_checkpoint(const Listing *listing, int64_t version);

/* The version that _last_checkpoint names. It is only a hint: -1 if it cannot be read. */
int64_t log_read_hint(Budget *budget, const char *table);
