/* Finds the checkpoint and the commits that make up a version, and reads its definition. */
#include <inttypes.h>

#include "delta/replay.h"

enum { WHOLE_CHECKPOINT_BYTES = 4 << 20 };

/* The first commit that the version needs and the listing lacks, or -1. */
static int64_t first_missing(const Listing *listing, int64_t version) {
    int64_t checkpoint = listing_checkpoint(listing, version).version;
    return listing_find_gap(listing, checkpoint + 1, version);
}

/* The first listing starts at the hint, and any other takes the whole folder. A scan may miss a
 * commit that is made meanwhile, so a gap counts only when two scans in a row have it. */
static Status list_log(DeltaLog *log, int64_t wanted, Arena *arena, Listing *out, Error *err) {
    int64_t last_gap = -1;
    for (bool is_recent = wanted < 0;; is_recent = false) {
        int64_t first = 0;
        TRY(is_recent ? listing_read_recent(arena, log->path, &first, out, err)
                      : listing_read(arena, log->path, 0, out, err));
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
        (checkpoint_open_parts(snapshot, &files, &search.ranges, err) != STATUS_OK ||
         runtime_run(runtime, COUNT_OF(search.kinds), search_kind, &search, err) != STATUS_OK)) {
        *checkpoint_failed = error_is_from_data(err);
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
    if (log->latest && log->latest->checkpoint.version == checkpoint.version &&
        strcmp(log->latest->checkpoint.unique, checkpoint.unique) == 0)
        TRY(snapshot_is_intact(log->latest, &intact, err));
    *out = intact ? log->latest->commits : NULL;
    while (*out && (*out)->version > version)
        *out = (*out)->previous;
    return STATUS_OK;
}

/* Reads a file that stands for many commits, up to `version`. */
static Status read_summary(Budget *budget, const LogPath *path, int64_t version, Commit **out,
                           Error *err) {
    SCOPED(json_parser_release) JsonParser parser = {.budget = budget};
    SCOPED(buffer_release) Buffer *file = NULL;
    TRY(store_read_all(budget, path->text, &file, err));
    if (!file->size)
        return error_set(err, ERR_DELTA_MALFORMED_LOG, "%s is empty", path->text);
    if (commit_parse(&parser, version, buffer_slice(file), out, err) != STATUS_OK)
        return error_prefix(err, "%s", path->text);
    return STATUS_OK;
}

/* A checkpoint in JSON becomes the first link of the chain of commits. */
static Status read_json_checkpoint(const Runtime *runtime, const char *table, CheckpointName name,
                                   Commit **commits, Error *err) {
    if (!checkpoint_is_json(&name))
        return STATUS_OK;
    LogPath path = log_checkpoint_path(table, name, 0);
    return read_summary(runtime->budget, &path, name.version, commits, err);
}

Status snapshot_read_checkpoint(const Runtime *runtime, const char *table, CheckpointName name,
                                Snapshot **out, Error *err) {
    SCOPED(commit_release) Commit *commits = NULL;
    SCOPED(snapshot_release) Snapshot *snapshot = NULL;
    bool damaged;
    TRY(read_json_checkpoint(runtime, table, name, &commits, err));
    TRY(snapshot_create(runtime, table, name.version, name, commits, &snapshot, err));
    TRY(read_definition(snapshot, &damaged, err));
    *out = TAKE(snapshot);
    return STATUS_OK;
}

static Status extend(const DeltaLog *log, VersionRange versions, Commit **commits, Error *err) {
    Commit *longer;
    TRY(commits_read(log->runtime, log->path, versions.first, versions.last, *commits, &longer,
                     err));
    commit_release(commits);
    *commits = longer;
    return STATUS_OK;
}

/* Some writers only join the commits, newest first. Their files would replay wrongly. */
static Status check_reconciled(const Commit *summary, Error *err) {
    SCOPED(key_set_release) KeySet files = {.budget = summary->arena.budget};
    SCOPED(arena_release) Arena arena = {.budget = summary->arena.budget};
    bool is_sound =
        summary->texts[ACTION_PROTOCOL].count <= 1 && summary->texts[ACTION_METADATA].count <= 1;
    for (size_t i = 0; is_sound && i < summary->file_count; i++)
        TRY(key_set_add(&files, file_identity(&summary->files[i]), &is_sound, err));
    const ActionKind keyed[] = {ACTION_TXN, ACTION_DOMAIN};
    for (size_t i = 0; is_sound && i < COUNT_OF(keyed); i++) {
        ActionTexts newest;
        TRY(replay_newest_entries(summary, keyed[i], &arena, &newest, err));
        is_sound = newest.count == summary->texts[keyed[i]].count;
    }
    return is_sound ? STATUS_OK
                    : error_set(err, ERR_DELTA_MALFORMED_LOG, "its actions are not reconciled");
}

static Status read_compaction(const DeltaLog *log, VersionRange versions, Commit **commits,
                              Error *err) {
    SCOPED(commit_release) Commit *summary = NULL;
    LogPath path = log_compaction_path(log->path, versions);
    TRY(read_summary(log->runtime->budget, &path, versions.last, &summary, err));
    TRY(check_reconciled(summary, err));
    summary->previous = *commits;
    *commits = TAKE(summary);
    return STATUS_OK;
}

/* The longest compaction file that fits stands in for its commits, unless it cannot be read. */
static Status read_commits(const DeltaLog *log, const Listing *listing, VersionRange wanted,
                           Commit **commits, Error *err) {
    const VersionRange *end = listing->compactions.items + listing->compactions.count;
    FOR_EACH (range, listing->compactions) {
        if (range->first < wanted.first || range->last > wanted.last ||
            (range + 1 < end && range[1].first == range->first && range[1].last <= wanted.last))
            continue;
        TRY(extend(log, (VersionRange){wanted.first, range->first - 1}, commits, err));
        wanted.first = range->first;
        if (read_compaction(log, *range, commits, err) == STATUS_OK)
            wanted.first = range->last + 1;
        else if (!error_is_from_data(err))
            return STATUS_FAILED;
    }
    return extend(log, wanted, commits, err);
}

/* What a version needs, which a remote store is asked for all at once. */
typedef struct VersionReading {
    DeltaLog *log;
    const Listing *listing;
    VersionRange wanted;
    CheckpointName checkpoint;
    Commit **commits;
    EntryInfo anchor;
} VersionReading;

static StatusCode read_version_part(void *context, size_t task, Error *err) {
    VersionReading *reading = context;
    DeltaLog *log = reading->log;
    if (task == 0)
        return read_commits(log, reading->listing, reading->wanted, reading->commits, err);
    if (task == 1)
        return log_stat_commit(log->runtime->budget, log->path, reading->wanted.last,
                               &reading->anchor, err);
    SCOPED(arena_release) Arena older = log->checkpoint;
    log->checkpoint = (Arena){.budget = older.budget};
    LogPath path = log_checkpoint_path(log->path, reading->checkpoint, 0);
    /* A failure shows again when the checkpoint is read. */
    if (input_share(&log->checkpoint, path.text, reading->checkpoint.size_bytes,
                    WHOLE_CHECKPOINT_BYTES, err) != STATUS_OK)
        arena_release(&log->checkpoint);
    return STATUS_OK;
}

static Status read_version(DeltaLog *log, const Listing *listing, int64_t version,
                           CheckpointName checkpoint, bool *checkpoint_failed, Snapshot **out,
                           Error *err) {
    SCOPED(snapshot_release) Snapshot *snapshot = NULL;
    Commit *known;
    TRY(find_known_commits(log, version, checkpoint, &known, err));
    SCOPED(commit_release) Commit *commits = commit_retain(known);
    if (!known &&
        read_json_checkpoint(log->runtime, log->path, checkpoint, &commits, err) != STATUS_OK) {
        *checkpoint_failed = error_is_from_data(err);
        return STATUS_FAILED;
    }
    VersionRange wanted = {(known ? known->version : checkpoint.version) + 1, version};
    VersionReading reading = {log, listing, wanted, checkpoint, &commits, {0}};
    bool has_parquet = checkpoint.version >= 0 && !checkpoint_is_json(&checkpoint);
    TRY(store_run(log->runtime->budget, log->path, 2 + has_parquet, read_version_part, &reading,
                  err));
    TRY(snapshot_create_anchored(log->runtime, log->path, version, checkpoint, commits,
                                 reading.anchor, &snapshot, err));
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
        StatusCode status =
            read_version(log, &listing, version, older, &checkpoint_failed, out, err);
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
    if (latest < 0)
        return STATUS_OK;
    if (version < 0)
        version = latest;
    if (first_missing(&listing, version) >= 0)
        return refuse_version(log, &listing, version, err);
    CheckpointName checkpoint = listing_checkpoint(&listing, version);
    bool checkpoint_failed = false;
    StatusCode status =
        read_version(log, &listing, version, checkpoint, &checkpoint_failed, out, err);
    return checkpoint_failed ? read_without(log, version, checkpoint, out, err) : status;
}
