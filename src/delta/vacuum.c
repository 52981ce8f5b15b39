/* The candidates are found first and the log is read afterwards, so that a file which is committed
 * meanwhile is seen. Files are compared by their names below the table's folder, with all links
 * followed: the log may reach one file by many paths. */
#include "delta/vacuum.h"

#include <inttypes.h>

#include "base/progress.h"
#include "delta/checksum.h"
#include "delta/features.h"
#include "delta/file_actions.h"
#include "delta/replay.h"
#include "store/lookahead.h"

typedef struct Vacuum {
    DeltaLog *log;
    const Metadata *metadata;
    int64_t cutoff_micros;
    const char *real_folder;
    KeySet seen;   /* the names that lead to a file through no link */
    KeySet needed; /* names likewise */
    KeySet named;  /* by the log, for VACUUM LITE on a remote store */
    bool is_lite;
    TableSize size;
    VacuumPlan *plan;
    Arena *arena;
    Arena scratch; /* for one action */
} Vacuum;

static void vacuum_release(Vacuum *vacuum) {
    key_set_release(&vacuum->seen);
    key_set_release(&vacuum->needed);
    key_set_release(&vacuum->named);
    arena_release(&vacuum->scratch);
}

/* What follows the folder in a path; NULL if the path is not below it. */
static const char *name_below(const char *folder, const char *path) {
    size_t size = strlen(folder);
    return path && strncmp(path, folder, size) == 0 && path[size] == '/' ? path + size + 1 : NULL;
}

/* ---- Candidates ---- */

/* `name` ends at a slash or a NUL. Iceberg's view of a table is in the folder `metadata`. */
static bool is_hidden(const Vacuum *vacuum, const char *name) {
    Slice part = {name, strcspn(name, "/")};
    if (*name != '.' && *name != '_')
        return slice_equals(part, SLICE("metadata"));
    if (slice_equals(part, SLICE("_change_data")) || slice_equals(part, SLICE("_delta_index")))
        return false;
    FOR_EACH (position, vacuum->metadata->partition_columns) {
        Slice column = slice_of(field_stored_name(&vacuum->metadata->schema->fields[*position]));
        if (slice_starts_with(part, column) && name[column.size] == '=')
            return false;
    }
    return true;
}

static Status consider(Vacuum *vacuum, const char *location, EntryInfo info, Error *err) {
    Garbage garbage = {.is_folder = info.kind == ENTRY_FOLDER};
    bool is_new = true;
    if (!garbage.is_folder) {
        garbage.size_bytes = info.size_bytes;
        TRY(key_set_add_text(&vacuum->seen, vacuum->arena,
                             slice_of(name_below(vacuum->log->path, location)), &is_new, err));
    }
    if (!is_new || info.modified_micros > vacuum->cutoff_micros)
        return STATUS_OK;
    TRY(arena_text(vacuum->arena, slice_of(location), &garbage.location, err));
    return LIST_PUSH(vacuum->arena, vacuum->plan->garbage, garbage, err);
}

/* `own` is the folder's entry, or NULL for the table's folder. */
static Status search_folder(Vacuum *vacuum, const char *folder, const FolderEntry *own,
                            Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = vacuum->arena->budget};
    FolderEntries entries;
    TRY(runtime_check(vacuum->log->runtime, err));
    TRY(store_list_children(&arena, folder, own, &entries, err));
    FOR_EACH (entry, entries)
        if (own && strcmp(entry->name, "_delta_log") == 0)
            return STATUS_OK;
    vacuum->plan->folder_count++;
    if (!entries.count && own)
        return vacuum->is_lite ? STATUS_OK : consider(vacuum, folder, own->info, err);
    FOR_EACH (entry, entries) {
        const char *path;
        if (entry->is_link || is_hidden(vacuum, entry->name))
            continue;
        TRY(arena_printf(&arena, &path, err, "%s/%s", folder, entry->name));
        Key name = key_of(slice_of(name_below(vacuum->log->path, path)));
        if (entry->info.kind == ENTRY_FOLDER)
            TRY(search_folder(vacuum, path, entry, err));
        else if (entry->info.kind == ENTRY_FILE &&
                 (!vacuum->is_lite || key_set_contains(&vacuum->named, &name)))
            TRY(consider(vacuum, path, entry->info, err));
    }
    return STATUS_OK;
}

/* Takes a file that the log names only if searching the folders would have found it. */
static Status consider_named(Vacuum *vacuum, const char *location, Error *err) {
    const char *name = name_below(vacuum->log->path, location);
    const char *real = NULL;
    if (!name)
        return STATUS_OK;
    if (store_is_remote(location)) /* one listing costs less than a look at each */
        return key_set_add_text(&vacuum->named, vacuum->arena, slice_of(name), &(bool){0}, err);
    TRY(store_real_path(&vacuum->scratch, location, &real, err));
    real = name_below(vacuum->real_folder, real);
    if (!real || strcmp(real, name) != 0)
        return STATUS_OK;
    EntryInfo info;
    for (const char *part = name;; part++) {
        const char *log;
        if (is_hidden(vacuum, part))
            return STATUS_OK;
        part = strchr(part, '/');
        if (!part)
            break;
        TRY(arena_printf(&vacuum->scratch, &log, err, "%.*s/_delta_log", (int)(part - location),
                         location));
        TRY(store_stat(vacuum->arena->budget, log, &info, err));
        if (info.kind != ENTRY_MISSING)
            return STATUS_OK;
    }
    TRY(store_stat(vacuum->arena->budget, location, &info, err));
    return info.kind == ENTRY_FILE ? consider(vacuum, location, info, err) : STATUS_OK;
}

/* ---- What is needed ---- */

static Status keep(Vacuum *vacuum, const char *location, Error *err) {
    const char *name = name_below(vacuum->log->path, location);
    Key key = key_of(slice_of(name ? name : ""));
    bool is_new;
    if (!key_set_contains(&vacuum->seen, &key)) {
        TRY(store_real_path(&vacuum->scratch, location, &name, err));
        /* A bucket has many names, so a file with the same key in any of them is taken for ours. */
        name =
            name ? name_below(store_path_in_bucket(vacuum->real_folder), store_path_in_bucket(name))
                 : NULL;
    }
    return name ? key_set_add_text(&vacuum->needed, vacuum->arena, slice_of(name), &is_new, err)
                : STATUS_OK;
}

typedef StatusCode (*LocationVisitor)(Vacuum *vacuum, const char *location, Error *err);

static Status visit_locations(Vacuum *vacuum, const FileAction *file, LocationVisitor visit,
                              Error *err) {
    const char *location;
    arena_release(&vacuum->scratch);
    TRY(path_location(&vacuum->scratch, vacuum->log->path, file->key, &location, err));
    TRY(visit(vacuum, location, err));
    if (!file->vector)
        return STATUS_OK;
    TRY(deletion_vector_location(&vacuum->scratch, vacuum->log->path, file->vector, &location,
                                 err));
    return location ? visit(vacuum, location, err) : STATUS_OK;
}

static bool is_expired(const Vacuum *vacuum, const FileAction *file) {
    return !file->is_add && file->time_millis <= floor_divide(vacuum->cutoff_micros, 1000);
}

static Status keep_state_file(void *context, const FileAction *file, Error *err) {
    Vacuum *vacuum = context;
    if (file->is_add)
        table_size_add(&vacuum->size, file);
    return is_expired(vacuum, file) ? STATUS_OK : visit_locations(vacuum, file, keep, err);
}

/* Visits the change files of a commit, and those of its removes that have or have not expired. One
 * that states no time is as young as its commit. */
static Status visit_commit(Vacuum *vacuum, int64_t version, bool expired, LocationVisitor visit,
                           Error *err) {
    SCOPED(json_parser_release) JsonParser parser = {.budget = vacuum->arena->budget};
    SCOPED(commit_release) Commit *commit = NULL;
    TRY(commits_read(vacuum->log->runtime, vacuum->log->path, version, version, NULL, &commit,
                     err));
    for (const FileAction *file = commit->files; file < commit->files + commit->file_count; file++)
        if (!file->is_add && (!file->time_millis || is_expired(vacuum, file) == expired))
            TRY(visit_locations(vacuum, file, visit, err));
    FOR_EACH (text, commit->texts[ACTION_CDC]) {
        const Json *node;
        FileAction file;
        TRY(json_parse(&parser, *text, &node, err));
        TRY(file_action_parse(&commit->arena, node, true, &file, err));
        TRY(visit_locations(vacuum, &file, visit, err));
    }
    return STATUS_OK;
}

static Status visit_commits(Vacuum *vacuum, VersionRange versions, bool expired,
                            LocationVisitor visit, Error *err) {
    CommitRun run = {vacuum->log->path, versions.first};
    size_t count = (size_t)(versions.last + 1 - versions.first);
    SCOPED(lookahead_destroy) Lookahead *lookahead = NULL;
    TRY(lookahead_create(vacuum->arena->budget, run.table, count, commit_prepare, &run, &lookahead,
                         err));
    for (size_t i = 0; i < count; i++) {
        lookahead_reach(lookahead, i);
        TRY(visit_commit(vacuum, versions.first + (int64_t)i, expired, visit, err));
        lookahead_leave(lookahead, i);
    }
    return STATUS_OK;
}

/* The state has no change files, and forgets removes after the table's own retention period. */
static Status keep_recent_commits(Vacuum *vacuum, int64_t latest, Error *err) {
    Listing listing;
    TRY(listing_read_timed(vacuum->arena, vacuum->log->path, &listing, err));
    int64_t expired = latest;
    for (size_t i = listing.commits.count; i-- > 0;)
        expired -= listing.commits.items[i] == expired &&
                   listing.commit_micros.items[i] > vacuum->cutoff_micros;
    vacuum->plan->last_expired_version = expired;
    return visit_commits(vacuum, (VersionRange){expired + 1, latest}, false, keep, err);
}

static Status search_log(Vacuum *vacuum, Error *err) {
    const char *table = vacuum->log->path;
    Listing listing;
    TRY(listing_read(vacuum->arena, table, 0, &listing, err));
    int64_t vacuumed = log_read_number(vacuum->arena->budget, log_vacuum_path(table).text,
                                       "latestCommitVersionOutsideOfRetentionWindow");
    if (!listing.commits.count || listing.commits.items[0] - 1 > vacuumed)
        return error_set(err, ERR_DELTA_CANNOT_VACUUM_LITE,
                         "VACUUM LITE cannot find all the files to delete, since the log of %s has "
                         "been cleaned after the last VACUUM; run VACUUM FULL",
                         table);
    for (size_t i = 0, start = 0; i < listing.commits.count; i++) {
        const int64_t *versions = listing.commits.items;
        if (i + 1 < listing.commits.count && versions[i + 1] == versions[i] + 1)
            continue;
        TRY(visit_commits(vacuum, (VersionRange){versions[start], versions[i]}, true,
                          consider_named, err));
        start = i + 1;
    }
    if (vacuum->named.count)
        TRY(search_folder(vacuum, table, NULL, err));
    vacuum->plan->folder_count = 1;
    return STATUS_OK;
}

static Status read_latest(DeltaLog *log, Snapshot **out, Error *err) {
    TRY(snapshot_latest(log, out, err));
    if (!*out)
        return error_set(err, ERR_DELTA_MISSING_DELTA_TABLE, "%s is not a Delta table", log->path);
    /* An unknown feature may keep files in ways that Silt cannot see. */
    return features_check_writer(snapshot_protocol(*out), snapshot_metadata(*out), err);
}

Status vacuum_plan(DeltaLog *log, int64_t cutoff_micros, bool lite, Arena *arena, VacuumPlan *out,
                   Error *err) {
    SCOPED(snapshot_release) Snapshot *before = NULL;
    SCOPED(snapshot_release) Snapshot *after = NULL;
    TRY(read_latest(log, &before, err));
    SCOPED(vacuum_release)
    Vacuum vacuum = {.log = log,
                     .metadata = snapshot_metadata(before),
                     .cutoff_micros = cutoff_micros,
                     .seen.budget = arena->budget,
                     .needed.budget = arena->budget,
                     .named.budget = arena->budget,
                     .is_lite = lite,
                     .plan = out,
                     .arena = arena,
                     .scratch.budget = arena->budget};
    *out = (VacuumPlan){.last_expired_version = -1};
    TRY(store_real_path(arena, log->path, &vacuum.real_folder, err));
    if (!vacuum.real_folder)
        return error_set(err, ERR_PATH_NOT_FOUND, "%s was deleted", log->path);
    TRY(lite ? search_log(&vacuum, err) : search_folder(&vacuum, log->path, NULL, err));

    TRY(read_latest(log, &after, err));
    TRY(replay_files(after, true, keep_state_file, &vacuum, err));
    TRY(checksum_verify(after, vacuum.size, err));
    TRY(keep_recent_commits(&vacuum, after->version, err));
    size_t count = 0;
    FOR_EACH (garbage, out->garbage) {
        Key name = key_of(slice_of(name_below(log->path, garbage->location)));
        if (key_set_contains(&vacuum.needed, &name))
            continue;
        out->size_bytes += (int64_t)garbage->size_bytes;
        out->garbage.items[count++] = *garbage;
    }
    out->garbage.count = count;
    return STATUS_OK;
}

Status vacuum_run(DeltaLog *log, const VacuumPlan *plan, Error *err) {
    SCOPED(bytes_release) Bytes text = {.budget = log->runtime->budget};
    SCOPED(arena_release) Arena arena = {.budget = text.budget};
    Names files = {0};
    FOR_EACH (garbage, plan->garbage) {
        if (garbage->is_folder)
            store_remove_if_empty(arena.budget, garbage->location);
        else
            TRY(LIST_PUSH(&arena, files, garbage->location, err));
    }
    TRY(store_delete_all(log->runtime, files, err));
    if (plan->last_expired_version < 0)
        return STATUS_OK;
    TRY(bytes_printf(&text, err, "{\"latestCommitVersionOutsideOfRetentionWindow\":%" PRId64 "}\n",
                     plan->last_expired_version));
    return store_replace(text.budget, log_vacuum_path(log->path).text, bytes_slice(&text), err);
}
