/* One commit file, parsed. Commits are shared between snapshots as a chain, newest first. */
#pragma once

#include "base/runtime.h"
#include "delta/actions.h"
#include "formats/json/json_parse.h"

typedef struct Commit {
    atomic_size_t references;
    struct Commit *previous; /* NULL at a checkpoint or the start of the log */
    int64_t version;
    FileAction *files; /* in the file's order */
    size_t file_count;
    ActionTexts texts[ACTION_KINDS]; /* of the other actions: the value under the action's name */
    Arena arena;
} Commit;

Status commit_parse(JsonParser *parser, int64_t version, Slice text, Commit **out, Error *err);
/* Reads versions first..last in parallel, and chains them onto `previous`, which may be NULL.
 * With no versions, `*out` is `previous`. */
Status commits_read(const Runtime *runtime, const char *table, int64_t first, int64_t last,
                    Commit *previous, Commit **out, Error *err);
Commit *commit_retain(Commit *commit);
void commit_release(Commit **commit);

/* The newest action of a kind in a chain, down to but without `stop`; empty if there is none. */
Slice commits_find(const Commit *newest, const Commit *stop, ActionKind kind);

/* Reads only a commit's commitInfo, which is NULL if it has none. The tree borrows `*file`. */
Status commit_read_info(JsonParser *parser, const char *table, int64_t version, Buffer **file,
                        const Json **out, Error *err);
/* As input_share does. */
Status commit_share(Arena *holder, const char *table, int64_t version, Error *err);

typedef struct CommitRun {
    const char *table;
    int64_t first;
} CommitRun;

/* Lets a Lookahead fetch the commits of a CommitRun, which is its context. */
StatusCode commit_prepare(void *context, size_t item, Arena *held, Error *err);
