/* Snapshots, and keeping a session's latest one current for the price of a few stat calls. */
#include "delta/snapshot.h"

#include <inttypes.h>

#include "delta/state.h"

enum { PROBED_COMMITS = 32 };

Status delta_log_open(const Runtime *runtime, const char *path, DeltaLog **out, Error *err) {
    size_t size = strlen(path) + 1;
    if (size > PATH_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED, "the table's path is too long: %s", path);
    TRY(memory_allocate_zeroed(runtime->budget, sizeof **out + size, 1, out, err));
    (*out)->runtime = runtime;
    (*out)->checkpoint.budget = runtime->budget;
    memcpy((*out)->path, path, size);
    return STATUS_OK;
}

void delta_log_close(DeltaLog **log) {
    if (*log) {
        snapshot_release(&(*log)->latest);
        arena_release(&(*log)->checkpoint);
    }
    memory_free(log);
}

const char *delta_log_path(const DeltaLog *log) {
    return log->path;
}

void log_remember(DeltaLog *log, Snapshot *snapshot) {
    SCOPED(snapshot_release) Snapshot *older = log->latest;
    log->latest = snapshot_retain(snapshot);
}

Status log_stat_commit(Budget *budget, const char *table, int64_t version, EntryInfo *out,
                       Error *err) {
    LogPath path = log_commit_path(table, version);
    return store_stat_files(budget, &(const char *){path.text}, 1, out, err);
}

Status snapshot_create(const Runtime *runtime, const char *path, int64_t version,
                       CheckpointName checkpoint, Commit *commits, Snapshot **out, Error *err) {
    EntryInfo anchor;
    TRY(log_stat_commit(runtime->budget, path, version, &anchor, err));
    return snapshot_create_anchored(runtime, path, version, checkpoint, commits, anchor, out, err);
}

Status snapshot_create_anchored(const Runtime *runtime, const char *path, int64_t version,
                                CheckpointName checkpoint, Commit *commits, EntryInfo anchor,
                                Snapshot **out, Error *err) {
    size_t size = strlen(path) + 1;
    Snapshot *snapshot = NULL;
    TRY(memory_allocate(runtime->budget, sizeof *snapshot + size, 1, &snapshot, err));
    *snapshot = (Snapshot){.references = 1,
                           .runtime = runtime,
                           .version = version,
                           .checkpoint = checkpoint,
                           .commits = commit_retain(commits),
                           .anchor = anchor};
    memcpy(snapshot->path, path, size);
    *out = snapshot;
    return STATUS_OK;
}

Status snapshot_advance(DeltaLog *log, const Snapshot *base, Commit *commits, Snapshot **out,
                        Error *err) {
    SCOPED(snapshot_release) Snapshot *snapshot = NULL;
    TRY(snapshot_create(log->runtime, log->path, commits->version,
                        base ? base->checkpoint : NO_CHECKPOINT, commits, &snapshot, err));
    Slice protocol = commits_find(commits, base ? base->commits : NULL, ACTION_PROTOCOL);
    Slice metadata = commits_find(commits, base ? base->commits : NULL, ACTION_METADATA);
    if (base && !protocol.size && !metadata.size)
        snapshot->definition = definition_retain(base->definition);
    else
        TRY(definition_parse(log->runtime->budget,
                             protocol.size || !base ? protocol : base->definition->protocol_text,
                             metadata.size || !base ? metadata : base->definition->metadata_text,
                             &snapshot->definition, err));
    *out = TAKE(snapshot);
    return STATUS_OK;
}

Status snapshot_from_checkpoint(const Snapshot *snapshot, CheckpointName name, Snapshot **out,
                                Error *err) {
    if (checkpoint_is_json(&name))
        return snapshot_read_checkpoint(snapshot->runtime, snapshot->path, name, out, err);
    TRY(snapshot_create(snapshot->runtime, snapshot->path, snapshot->version, name, NULL, out,
                        err));
    (*out)->definition = definition_retain(snapshot->definition);
    return STATUS_OK;
}

/* Files of one log that are looked at together. */
typedef struct Survey {
    Budget *budget;
    const char *table;
    const Snapshot *base; /* if set, its commit and its checkpoint come after the others */
    int64_t first;
    size_t count;
    EntryInfo infos[PROBED_COMMITS + 2];
} Survey;

static StatusCode survey_file(void *context, size_t task, Error *err) {
    Survey *survey = context;
    EntryInfo *info = &survey->infos[task];
    if (task <= survey->count) {
        int64_t version =
            task < survey->count ? survey->first + (int64_t)task : survey->base->version;
        return log_stat_commit(survey->budget, survey->table, version, info, err);
    }
    LogPath path = log_checkpoint_path(survey->table, survey->base->checkpoint, 0);
    return store_stat_files(survey->budget, &(const char *){path.text}, 1, info, err);
}

static Status survey_run(Survey *survey, bool *intact, Error *err) {
    const Snapshot *base = survey->base;
    size_t own = base ? 1 + (base->checkpoint.version >= 0) : 0;
    TRY(store_run(survey->budget, survey->table, survey->count + own, survey_file, survey, err));
    const EntryInfo *now = &survey->infos[survey->count];
    *intact = !base || (now->kind == base->anchor.kind && now->tag == base->anchor.tag &&
                        now->size_bytes == base->anchor.size_bytes &&
                        now->modified_micros == base->anchor.modified_micros &&
                        (own == 1 || now[1].kind == ENTRY_FILE));
    return STATUS_OK;
}

Status snapshot_is_intact(const Snapshot *snapshot, bool *intact, Error *err) {
    Survey survey = {
        .budget = snapshot->runtime->budget, .table = snapshot->path, .base = snapshot};
    return survey_run(&survey, intact, err);
}

Status log_probe(const DeltaLog *log, const Snapshot *base, bool *intact, int64_t *last,
                 Error *err) {
    Survey survey = {.budget = log->runtime->budget, .table = log->path, .base = base, .count = 1};
    *last = base ? base->version : -1;
    survey.first = *last + 1;
    TRY(survey_run(&survey, intact, err));
    while (*intact) {
        for (size_t i = 0; i < survey.count; i++, ++*last)
            if (survey.infos[i].kind == ENTRY_MISSING)
                return STATUS_OK;
        survey.base = NULL;
        survey.first = *last + 1;
        survey.count = store_is_remote(log->path) ? MIN(survey.count * 2, PROBED_COMMITS) : 1;
        TRY(survey_run(&survey, intact, err));
    }
    return STATUS_OK;
}

/* Leaves `*out` NULL when the log has to be listed, or a newer checkpoint makes that cheaper. */
static Status catch_up(DeltaLog *log, Snapshot **out, Error *err) {
    Snapshot *known = log->latest;
    bool intact = false;
    int64_t last;
    if (known && known->anchor.kind == ENTRY_FILE)
        TRY(log_probe(log, known, &intact, &last, err));
    if (!intact)
        return STATUS_OK;
    if (last == known->version) {
        *out = snapshot_retain(known);
        return STATUS_OK;
    }
    if (log_read_hint(log->runtime->budget, log->path) > known->checkpoint.version)
        return STATUS_OK;
    SCOPED(commit_release) Commit *commits = NULL;
    TRY(commits_read(log->runtime, log->path, known->version + 1, last, known->commits, &commits,
                     err));
    return snapshot_advance(log, known, commits, out, err);
}

Status snapshot_latest(DeltaLog *log, Snapshot **out, Error *err) {
    *out = NULL;
    TRY(catch_up(log, out, err));
    if (!*out) {
        snapshot_release(&log->latest);
        TRY(log_load(log, -1, out, err));
    }
    log_remember(log, *out);
    return STATUS_OK;
}

Status snapshot_at_version(DeltaLog *log, int64_t version, Snapshot **out, Error *err) {
    if (version < 0)
        return error_set(err, ERR_DELTA_VERSION_NOT_FOUND,
                         "%s has no version %" PRId64 ": versions count from 0", log->path,
                         version);
    return log_load(log, version, out, err);
}

Snapshot *snapshot_retain(Snapshot *snapshot) {
    if (snapshot)
        atomic_fetch_add(&snapshot->references, 1);
    return snapshot;
}

void snapshot_release(Snapshot **snapshot) {
    Snapshot *released = TAKE(*snapshot);
    if (released && atomic_fetch_sub(&released->references, 1) == 1) {
        commit_release(&released->commits);
        definition_release(&released->definition);
        memory_free(&released);
    }
}

int64_t snapshot_version(const Snapshot *snapshot) {
    return snapshot->version;
}

const Protocol *snapshot_protocol(const Snapshot *snapshot) {
    return &snapshot->definition->protocol;
}

const Metadata *snapshot_metadata(const Snapshot *snapshot) {
    return &snapshot->definition->metadata;
}

static void release_snapshot(void *snapshot) {
    snapshot_release(&(Snapshot *){snapshot});
}

Status snapshot_hand_over(Snapshot *snapshot, Arena *arena, Error *err) {
    return arena_defer(arena, release_snapshot, snapshot, err);
}
