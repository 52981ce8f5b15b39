/* Log replay: of all the actions on one file, application or domain, the newest counts. */
#pragma once

#include "delta/checkpoint_read.h"
#include "delta/state.h"

/* The outcome of the commits after a checkpoint. It borrows their actions. */
typedef struct Replay {
    KeySet touched;           /* what the checkpoint says of these files is out of date */
    const FileAction **files; /* the newest action on each of them, oldest first */
    size_t count;
    const FileAction **storage;
} Replay;

/* With `keep_removes` false, `files` holds only adds. */
Status replay_commits(const Snapshot *snapshot, bool keep_removes, Replay *out, Error *err);
void replay_release(Replay *replay);
/* Unselects the actions of a checkpoint that newer ones replace. Their paths have been read. */
void replay_filter(const Replay *replay, ActionBatch *batch);

/* Visits every live file, and with `with_removes` every tombstone, on the calling thread. An action
 * lasts only for the call. */
typedef StatusCode (*FileVisitor)(void *context, const FileAction *file, Error *err);
Status replay_files(const Snapshot *snapshot, bool with_removes, FileVisitor visit, void *context,
                    Error *err);

/* The txn actions that have not expired, or the domainMetadata actions that are not removed. */
Status replay_entries(const Snapshot *snapshot, const CheckpointRanges *ranges, ActionKind kind,
                      Arena *arena, ActionTexts *out, Error *err);
/* The same of a chain of commits alone, with those that have expired or are removals. */
Status replay_newest_entries(const Commit *commits, ActionKind kind, Arena *arena, ActionTexts *out,
                             Error *err);
