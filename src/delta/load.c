/* Finds the checkpoint and the commits that make up a version, and reads its definition. */
#include <inttypes.h>

#include "delta/checkpoint_read.h"
#include "delta/state.h"

/* The first commit that the version needs and the listing lacks, or -1. */
static int64_t first_missing(const Listing *listing, int64_t version) {
    int64_t checkpoint = listing_checkpoint(listing, version).version;
    return listing_find_gap(listing, checkpoint + 1, version);
}

/* The first listing starts at the hint, and any other takes the whole folder. A scan may miss a
 * commit that is made meanwhile, so a gap counts only when two scans in a row have it. */
static Status list_log(DeltaLog *log, int64_t wanted, Arena *arena, Listing *out, Error *err) {
    int64_t hint = wanted < 0 ? log_read_hint(log->runtime->budget, log->path) : 0;
    int64_t last_gap = -1;
    for (int64_t first = MAX(hint, 0);; first = 0) {
        TRY(listing_read(arena, log->path, first, out, err));
        int64_t version = wanted < 0 ? listing_latest(out) : wanted;
        int64_t gap = version < 0 && first > 0 ? 0 : first_missing(out, version);
        if (gap < 0 || gap == last_gap)
            return STATUS_OK;
        last_gap = first == 0 ? gap : -1;
    }
}

static Status refuse_version(const DeltaLog *log, const Listing *listing, int64_t version,
                             Error *err) {
    int64_t earliest = listing_earliest_readable(listing);
    int64_t latest = listing_latest(listing);
    if (listing->has_v2_checkpoint && version <= latest)
        return error_set(
            err, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_READ,
            "%s needs the reader feature \"v2Checkpoint\", which Silt does not support", log->path);
    if (earliest < 0)
        return error_set(err, ERR_DELTA_TRUNCATED_TRANSACTION_LOG,
                         "the log of %s has neither version 0 nor a complete checkpoint",
                         log->path);
    if (version < earliest || version > latest)
        return error_set(err, ERR_DELTA_VERSION_NOT_FOUND,
                         "cannot read version %" PRId64 " of %s; its versions are [%" PRId64
                         ", %" PRId64 "]",
                         version, log->path, earliest, latest);
    return error_set(err, ERR_DELTA_VERSIONS_NOT_CONTIGUOUS,
                     "version %" PRId64 " is missing from the log of %s",
                     first_missing(listing, version), log->path);
}

/* Looks in the checkpoint for the protocol and the metadata, side by side. */
typedef struct DefinitionSearch {
    CheckpointRanges ranges;
    ActionKind kinds[2];
    Slice texts[2];
    Arena arenas[2];
} DefinitionSearch;

static void search_release(DefinitionSearch *search) {
    for (size_t i = 0; i < COUNT_OF(search->arenas); i++)
        arena_release(&search->arenas[i]);
}

static Status search_kind(void *context, size_t task, size_t worker, Error *err) {
    (void)worker;
    DefinitionSearch *search = context;
    ActionTexts found = {0};
    if (!search->texts[task].size)
        TRY(checkpoint_read_texts(&search->ranges, search->kinds[task], 1, &search->arenas[task],
                                  &found, err));
    if (found.count)
        search->texts[task] = found.items[0];
    return STATUS_OK;
}

static Status read_definition(Snapshot *snapshot, bool *checkpoint_failed, Error *err) {
    const Runtime *runtime = snapshot->runtime;
    SCOPED(arena_release) Arena files = {.budget = runtime->budget};
    SCOPED(search_release) DefinitionSearch search = {.kinds = {ACTION_PROTOCOL, ACTION_METADATA}};
    for (size_t i = 0; i < COUNT_OF(search.kinds); i++) {
        search.arenas[i].budget = runtime->budget;
        search.texts[i] = commits_find(snapshot->commits, NULL, search.kinds[i]);
    }
    if (snapshot->checkpoint.version >= 0 &&
        (checkpoint_open(runtime, snapshot->path, snapshot->checkpoint, 1, &files, &search.ranges,
                         err) != STATUS_OK ||
         runtime_run(runtime, COUNT_OF(search.kinds), search_kind, &search, err) != STATUS_OK)) {
        *checkpoint_failed =
            err->error_class != ERR_OUT_OF_MEMORY && err->error_class != ERR_CANCELLED;
        return STATUS_FAILED;
    }
    for (size_t i = 0; i < COUNT_OF(search.kinds); i++)
        if (!search.texts[i].size)
            return error_set(err, ERR_DELTA_STATE_RECOVER_ERROR,
                             "the log of %s has no %s action for version %" PRId64, snapshot->path,
                             ACTION_FIELDS[search.kinds[i]].name, snapshot->version);
    if (definition_parse(runtime->budget, search.texts[0], search.texts[1], &snapshot->definition,
                         err) != STATUS_OK)
        return error_prefix(err, "%s", snapshot->path);
    return STATUS_OK;
}

/* The commits from the checkpoint up to at most `version` that the session has already parsed. */
static Status find_known_commits(const DeltaLog *log, int64_t version, CheckpointName checkpoint,
                                 Commit **out, Error *err) {
    bool intact = false;
    if (log->latest && log->latest->checkpoint.version == checkpoint.version)
        TRY(snapshot_is_intact(log->latest, &intact, err));
    *out = intact ? log->latest->commits : NULL;
    while (*out && (*out)->version > version)
        *out = (*out)->previous;
    return STATUS_OK;
}

static Status read_version(DeltaLog *log, int64_t version, CheckpointName checkpoint,
                           bool *checkpoint_failed, Snapshot **out, Error *err) {
    SCOPED(commit_release) Commit *commits = NULL;
    SCOPED(snapshot_release) Snapshot *snapshot = NULL;
    Commit *known;
    TRY(find_known_commits(log, version, checkpoint, &known, err));
    TRY(commits_read(log->runtime, log->path, (known ? known->version : checkpoint.version) + 1,
                     version, known, &commits, err));
    TRY(snapshot_create(log->runtime, log->path, version, checkpoint, commits, &snapshot, err));
    TRY(read_definition(snapshot, checkpoint_failed, err));
    *out = TAKE(snapshot);
    return STATUS_OK;
}

/* A checkpoint is only a shortcut, so older files may stand in for one that cannot be read. If they
 * cannot, the error in `err` stands. */
static Status read_without(DeltaLog *log, int64_t version, CheckpointName damaged, Snapshot **out,
                           Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = log->runtime->budget};
    Listing listing;
    TRY(listing_read(&arena, log->path, 0, &listing, err));
    for (;;) {
        CheckpointName older = listing_checkpoint(&listing, damaged.version - 1);
        bool checkpoint_failed = false;
        if (listing_find_gap(&listing, older.version + 1, version) >= 0)
            return STATUS_FAILED;
        StatusCode status = read_version(log, version, older, &checkpoint_failed, out, err);
        if (!checkpoint_failed)
            return status;
        damaged = older;
    }
}

Status log_load(DeltaLog *log, int64_t version, Snapshot **out, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = log->runtime->budget};
    Listing listing;
    *out = NULL;
    TRY(list_log(log, version, &arena, &listing, err));
    int64_t latest = listing_latest(&listing);
    if (latest < 0 && !listing.has_v2_checkpoint)
        return STATUS_OK;
    if (version < 0)
        version = latest;
    if (version < 0 || first_missing(&listing, version) >= 0)
        return refuse_version(log, &listing, version, err);
    CheckpointName checkpoint = listing_checkpoint(&listing, version);
    bool checkpoint_failed = false;
    StatusCode status = read_version(log, version, checkpoint, &checkpoint_failed, out, err);
    return checkpoint_failed ? read_without(log, version, checkpoint, out, err) : status;
}
