/* Folders made of listings. */
#include "store/remote/folders.h"

#include <stdlib.h>

#include "base/system.h"
#include "store/remote/commit.h"
#include "store/remote/download.h"

/* It marks a claimed folder, and no listing shows it. */
#define CLAIM ".silt-claim"
/* A page of so many takes hardly longer than a small file does. */
#define FEW_ENTRIES "200"

typedef struct Folder {
    Bucket *bucket;
    const char *key;
    const char *prefix;
} Folder;

static Status folder_find(Arena *arena, const char *path, Folder *out, Error *err) {
    TRY(bucket_find(arena->budget, path, &out->bucket, &out->key, err));
    return arena_printf(arena, &out->prefix, err, "%s%s", out->key, *out->key ? "/" : "");
}

/* With `list->most`, it stops at the first page that holds anything. */
static Status list_pages(Arena *arena, Folder folder, ListRequest *list, FolderEntries *out,
                         Error *err) {
    *out = (FolderEntries){0};
    list->prefix = folder.prefix;
    do {
        const char *page = list->page;
        TRY(folder.bucket->service->list(folder.bucket, list, arena, out, err));
        if (page && list->page && strcmp(page, list->page) == 0)
            return error_set(err, ERR_IO_ERROR, "cannot list %s/%s: the server repeats a page",
                             folder.bucket->root, folder.key);
    } while (list->page && !(list->most && out->count));
    FOR_EACH (entry, *out)
        if (!slice_starts_with(slice_of(entry->name), slice_of(folder.prefix)))
            return error_set(err, ERR_IO_ERROR, "cannot list %s/%s: the server names %s in it",
                             folder.bucket->root, folder.key, entry->name);
    return STATUS_OK;
}

Status remote_stat_file(Budget *budget, const char *path, EntryInfo *out, Error *err) {
    Bucket *bucket;
    const char *key;
    TRY(bucket_find(budget, path, &bucket, &key, err));
    *out = (EntryInfo){.kind = ENTRY_FOLDER};
    if (*key)
        TRY(bucket->service->stat(bucket, key, out, err));
    downloads_confirm(bucket, key, *out);
    return STATUS_OK;
}

/* Some tools mark a folder with an empty object of its name. Azure says which objects are such
 * marks, and a hierarchical account refuses to list below a file. */
static bool may_hold_keys(const Bucket *bucket, EntryInfo info) {
    return info.kind != ENTRY_FILE || (!info.size_bytes && bucket->service != &AZURE_SERVICE);
}

Status remote_stat(Budget *budget, const char *path, EntryInfo *out, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = budget};
    Folder folder;
    FolderEntries below;
    TRY(folder_find(&arena, path, &folder, err));
    TRY(remote_stat_file(budget, path, out, err));
    if (folder.bucket->service->has_folders || out->kind == ENTRY_FOLDER ||
        !may_hold_keys(folder.bucket, *out))
        return STATUS_OK;
    TRY(list_pages(&arena, folder, &(ListRequest){.is_deep = true, .most = "1"}, &below, err));
    if (below.count)
        *out = (EntryInfo){.kind = ENTRY_FOLDER};
    return STATUS_OK;
}

/* Segment by segment, so that all below a folder follows it directly. */
static int compare_paths(const void *first, const void *second) {
    const uint8_t *a = (const uint8_t *)((const FolderEntry *)first)->name;
    const uint8_t *b = (const uint8_t *)((const FolderEntry *)second)->name;
    for (; *a && *a == *b; a++)
        b++;
    return (*a == '/' ? 1 : *a * 2) - (*b == '/' ? 1 : *b * 2);
}

/* Makes a level of the tree from sorted keys that share their first `depth` bytes. */
static Status nest(Arena *arena, const FolderEntry *keys, const FolderEntry *end, size_t depth,
                   FolderEntries *out, Error *err) {
    while (keys < end) {
        Slice name = {keys->name + depth, strcspn(keys->name + depth, "/")};
        FolderEntry entry = {.info = keys->info};
        const FolderEntry *inner = keys + !name.data[name.size];
        bool is_file = inner > keys && keys->info.kind == ENTRY_FILE;
        for (keys = inner; keys < end && !(is_file && entry.info.size_bytes); keys++)
            if (strncmp(keys->name + depth, name.data, name.size) != 0 ||
                keys->name[depth + name.size] != '/')
                break;
        /* No path leads to such a name. */
        if (!name.size || slice_equals(name, SLICE(".")) || slice_equals(name, SLICE("..")))
            continue;
        if (slice_equals(name, SLICE(CLAIM)))
            continue;
        if (keys > inner)
            entry.info = (EntryInfo){ENTRY_FOLDER, .modified_micros = entry.info.modified_micros};
        TRY(arena_text(arena, name, &entry.name, err));
        TRY(nest(arena, inner, keys, depth + name.size + 1, &entry.children, err));
        TRY(LIST_PUSH(arena, *out, entry, err));
    }
    return STATUS_OK;
}

static Status list_tree(Arena *arena, const char *path, const char *from, ListRequest *list,
                        FolderEntries *out, bool *is_whole, Error *err) {
    SCOPED(arena_release) Arena scratch = {.budget = arena->budget};
    Folder folder;
    FolderEntries keys;
    *out = (FolderEntries){0};
    TRY(folder_find(&scratch, path, &folder, err));
    int last = from ? (int)strlen(from) - 1 : -1;
    if (last >= 0 && from[last] > '0' && from[last] <= 'z')
        TRY(arena_printf(&scratch, &list->after, err, "%s%.*s%c", folder.prefix, last, from,
                         from[last] - 1));
    else if (last > 0 && from[last] == '0')
        TRY(arena_printf(&scratch, &list->after, err, "%s%.*s", folder.prefix, last, from));
    TRY(list_pages(&scratch, folder, list, &keys, err));
    *is_whole = !list->page;
    if (!keys.count)
        return STATUS_OK;
    qsort(keys.items, keys.count, sizeof *keys.items, compare_paths);
    TRY(nest(arena, keys.items, keys.items + keys.count, strlen(folder.prefix), out, err));
    for (; from && out->count && strcmp(out->items->name, from) < 0; out->items++)
        out->capacity = --out->count;
    return STATUS_OK;
}

Status remote_list(Arena *arena, const char *folder, const char *from, bool is_deep,
                   FolderEntries *out, Error *err) {
    return list_tree(arena, folder, from, &(ListRequest){.is_deep = is_deep}, out, &(bool){0}, err);
}

Status store_list_few(Arena *arena, const char *folder, FolderEntries *out, bool *is_whole,
                      Error *err) {
    return list_tree(arena, folder, NULL, &(ListRequest){.most = FEW_ENTRIES}, out, is_whole, err);
}

typedef struct Deletion {
    Bucket *bucket;
    Names keys;
    bool is_cleanup; /* after a cancellation, which then does not stop it */
} Deletion;

static StatusCode delete_batch(void *context, size_t batch, Error *err) {
    const Deletion *deletion = context;
    Bucket *bucket = deletion->bucket;
    size_t most = bucket->service->most_deletes;
    if (!deletion->is_cleanup)
        TRY(runtime_check(bucket->client->runtime, err));
    return bucket->service->remove(bucket, deletion->keys.items + batch * most,
                                   MIN(most, deletion->keys.count - batch * most), err);
}

static Status delete_keys(Bucket *bucket, Names keys, Error *err) {
    Deletion deletion = {bucket, keys, bucket->client->runtime->cancelled};
    size_t most = bucket->service->most_deletes;
    return jobs_run(&bucket->client->jobs, (keys.count + most - 1) / most, delete_batch, &deletion,
                    err);
}

Status remote_delete(Budget *budget, Names paths, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = budget};
    Bucket *bucket;
    const char *key;
    Names keys = {0};
    TRY(bucket_find(budget, paths.items[0], &bucket, &key, err));
    FOR_EACH (path, paths)
        TRY(LIST_PUSH(&arena, keys, *path + (key - paths.items[0]), err));
    return delete_keys(bucket, keys, err);
}

Status remote_claim_folder(Budget *budget, const char *path, bool *claimed, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = budget};
    EntryInfo info;
    const char *claim;
    char uuid[UUID_TEXT_BYTES];
    *claimed = false;
    TRY(remote_stat(budget, path, &info, err));
    if (info.kind != ENTRY_MISSING)
        return STATUS_OK;
    system_uuid(uuid);
    TRY(arena_printf(&arena, &claim, err, "%s/" CLAIM, path));
    TRY(remote_put_if_absent(budget, claim, slice_of(uuid), claimed, err));
    /* The probe's scratch file may lie beside the claim, and the folder must look empty. */
    Folder folder;
    TRY(folder_find(&arena, path, &folder, err));
    probe_settle(folder.bucket);
    return STATUS_OK;
}

/* Real folders, as Azure's hierarchical accounts have them, go last and from the bottom up. */
static Status remove_below(Arena *arena, Folder folder, bool *existed, Error *err) {
    FolderEntries below;
    Names files = {0};
    TRY(list_pages(arena, folder, &(ListRequest){.is_deep = true}, &below, err));
    if (!below.count)
        return STATUS_OK;
    *existed = true;
    FOR_EACH (entry, below)
        if (entry->info.kind == ENTRY_FILE)
            TRY(LIST_PUSH(arena, files, entry->name, err));
    TRY(delete_keys(folder.bucket, files, err));
    qsort(below.items, below.count, sizeof *below.items, compare_paths);
    for (FolderEntry *entry = below.items + below.count; entry-- > below.items;) {
        Folder inner = {folder.bucket, entry->name, NULL};
        if (entry->info.kind == ENTRY_FILE)
            continue;
        TRY(arena_printf(arena, &inner.prefix, err, "%s/", entry->name));
        if (folder.bucket->service->has_folders)
            TRY(remove_below(arena, inner, existed, err));
        TRY(folder.bucket->service->remove(folder.bucket, &entry->name, 1, err));
    }
    return STATUS_OK;
}

Status remote_remove(Budget *budget, const char *path, bool *existed, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = budget};
    Folder folder;
    EntryInfo info;
    TRY(folder_find(&arena, path, &folder, err));
    TRY(remote_stat_file(budget, path, &info, err));
    *existed = info.kind != ENTRY_MISSING;
    if (may_hold_keys(folder.bucket, info))
        TRY(remove_below(&arena, folder, existed, err));
    if (info.kind == ENTRY_MISSING || !*folder.key)
        return STATUS_OK;
    return folder.bucket->service->remove(folder.bucket, &folder.key, 1, err);
}

Status remote_remove_if_empty(Budget *budget, const char *path, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = budget};
    Folder folder;
    FolderEntries below;
    EntryInfo info;
    TRY(folder_find(&arena, path, &folder, err));
    TRY(list_pages(&arena, folder, &(ListRequest){.is_deep = true, .most = "2"}, &below, err));
    if (below.count == 1 && strcmp(below.items->name, folder.prefix) == 0)
        return folder.bucket->service->remove(folder.bucket, &folder.prefix, 1, err);
    TRY(remote_stat_file(budget, path, &info, err));
    if (below.count || info.kind != ENTRY_FOLDER || !*folder.key)
        return STATUS_OK;
    return folder.bucket->service->remove(folder.bucket, &folder.key, 1, err);
}
