/* Sends each call about names to the local file system or to a remote store. */
#include "store/local.h"
#include "store/remote/commit.h"
#include "store/remote/folders.h"

Status store_run(Budget *budget, const char *path, size_t count, StoreTask task, void *context,
                 Error *err) {
    StoreClient *client;
    if (store_is_remote(path)) {
        TRY(client_of(budget, &client, err));
        return jobs_run(&client->jobs, count, task, context, err);
    }
    for (size_t i = 0; i < count; i++)
        TRY(task(context, i, err));
    return STATUS_OK;
}

Status store_stat(Budget *budget, const char *path, EntryInfo *out, Error *err) {
    return store_is_remote(path) ? remote_stat(budget, path, out, err) : local_stat(path, out, err);
}

typedef struct Survey {
    Budget *budget;
    const char *const *paths;
    EntryInfo *infos;
} Survey;

static StatusCode stat_file(void *context, size_t task, Error *err) {
    const Survey *survey = context;
    const char *path = survey->paths[task];
    return store_is_remote(path) ? remote_stat_file(survey->budget, path, &survey->infos[task], err)
                                 : local_stat(path, &survey->infos[task], err);
}

Status store_stat_files(Budget *budget, const char *const *paths, size_t count, EntryInfo *out,
                        Error *err) {
    return store_run(budget, count ? *paths : "", count, stat_file, &(Survey){budget, paths, out},
                     err);
}

Status store_list(Arena *arena, const char *folder, const char *from, Names *out, Error *err) {
    FolderEntries entries;
    if (!store_is_remote(folder))
        return local_list(arena, folder, from, out, err);
    *out = (Names){0};
    TRY(remote_list(arena, folder, from, false, &entries, err));
    FOR_EACH (entry, entries)
        TRY(LIST_PUSH(arena, *out, entry->name, err));
    return STATUS_OK;
}

Status store_list_entries(Arena *arena, const char *folder, const char *from, FolderEntries *out,
                          Error *err) {
    return store_is_remote(folder) ? remote_list(arena, folder, from, false, out, err)
                                   : local_list_entries(arena, folder, from, out, err);
}

Status store_list_children(Arena *arena, const char *folder, const FolderEntry *entry,
                           FolderEntries *out, Error *err) {
    if (entry && entry->children.count) {
        *out = entry->children;
        return STATUS_OK;
    }
    return store_is_remote(folder) ? remote_list(arena, folder, "", true, out, err)
                                   : local_list_entries(arena, folder, "", out, err);
}

Status store_delete(Budget *budget, const char *path, Error *err) {
    return store_is_remote(path) ? remote_delete(budget, (Names){&path, 1, 1}, err)
                                 : local_delete(path, err);
}

Status store_delete_with_checksum(Budget *budget, const char *path, Error *err) {
    TRY(store_delete(budget, path, err));
    return store_is_remote(path) ? STATUS_OK : local_delete_checksum(path, err);
}

static StatusCode delete_local(void *context, size_t task, size_t worker, Error *err) {
    (void)worker;
    const char *path = ((const Names *)context)->items[task];
    TRY(local_delete(path, err));
    return local_delete_checksum(path, err);
}

Status store_delete_all(const Runtime *runtime, Names paths, Error *err) {
    if (paths.count && store_is_remote(paths.items[0]))
        return remote_delete(runtime->budget, paths, err);
    return runtime_run(runtime, paths.count, delete_local, &paths, err);
}

Status store_replace(Budget *budget, const char *path, Slice contents, Error *err) {
    SCOPED(output_close) OutputFile *file = NULL;
    TRY(output_open(budget, path, OUTPUT_REPLACE, &file, err));
    TRY(output_write(file, contents.data, contents.size, err));
    if (!store_is_remote(path))
        TRY(local_delete_checksum(path, err));
    return output_finish(file, err);
}

/* A remote folder comes with its first file, and what the server has taken is durable. */
Status store_make_folder(const char *path, Error *err) {
    return store_is_remote(path) ? STATUS_OK : local_make_folder(path, err);
}

Status store_sync_folder(const char *path, Error *err) {
    return store_is_remote(path) ? STATUS_OK : local_sync_folder(path, err);
}

Status store_put_after(const Runtime *runtime, Prerequisites prerequisites, const char *path,
                       Slice contents, bool *created, Error *err) {
    *created = false;
    if (!store_is_remote(path))
        return local_put_after(runtime, prerequisites, path, contents, created, err);
    TRY(runtime_run(runtime, prerequisites.count, prerequisites.task, prerequisites.context, err));
    return remote_put_if_absent(runtime->budget, path, contents, created, err);
}

Status store_put_if_absent(Budget *budget, const char *path, Slice contents, bool *created,
                           Error *err) {
    return store_put_after(&(Runtime){.budget = budget}, (Prerequisites){0}, path, contents,
                           created, err);
}

Status store_claim_folder(Budget *budget, const char *path, bool *claimed, Error *err) {
    return store_is_remote(path) ? remote_claim_folder(budget, path, claimed, err)
                                 : local_claim_folder(path, claimed, err);
}

Status store_remove(Budget *budget, const char *path, bool *existed, Error *err) {
    return store_is_remote(path) ? remote_remove(budget, path, existed, err)
                                 : local_remove(path, existed, err);
}

void store_remove_if_empty(Budget *budget, const char *path) {
    Error ignored;
    if (!store_is_remote(path))
        local_remove_if_empty(path);
    else if (remote_remove_if_empty(budget, path, &ignored) != STATUS_OK)
        return;
}
