/* Names and folders of the local file system: listing, syncing and publishing. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/local.h"
#include "store/posix.h"

static bool is_missing(int system_error) {
    return system_error == ENOENT || system_error == ENOTDIR;
}

Status local_stat(const char *path, EntryInfo *out, Error *err) {
    struct stat info;
    *out = (EntryInfo){.kind = ENTRY_MISSING};
    if (stat(path, &info) != 0)
        return is_missing(errno) ? STATUS_OK : error_set_system(err, errno, "look at", path);
    *out =
        (EntryInfo){.kind = S_ISDIR(info.st_mode) ? ENTRY_FOLDER : ENTRY_FILE,
                    .size_bytes = (uint64_t)info.st_size,
                    .modified_micros = info.st_mtim.tv_sec * 1000000 + info.st_mtim.tv_nsec / 1000};
    return STATUS_OK;
}

static void close_directory(DIR **directory) {
    if (*directory)
        closedir(*directory);
}

Status local_list(Arena *arena, const char *folder, const char *from, Names *out, Error *err) {
    *out = (Names){0};
    SCOPED(close_directory) DIR *directory = opendir(folder);
    if (!directory)
        return is_missing(errno) ? STATUS_OK : error_set_system(err, errno, "list", folder);
    for (const struct dirent *entry; errno = 0, (entry = readdir(directory));) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || (from && strcmp(name, from) < 0))
            continue;
        TRY(arena_text(arena, slice_of(name), &name, err));
        TRY(LIST_PUSH(arena, *out, name, err));
    }
    if (errno)
        return error_set_system(err, errno, "list", folder);
    names_sort(out);
    return STATUS_OK;
}

Status local_delete(const char *path, Error *err) {
    if (unlink(path) != 0 && !is_missing(errno))
        return error_set_system(err, errno, "delete", path);
    return STATUS_OK;
}

Status local_sync_folder(const char *path, Error *err) {
    SCOPED(descriptor_close) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL: this file system keeps no folder state that could be synced. */
    if (folder < 0 || (fsync(folder) != 0 && errno != EINVAL))
        return error_set_system(err, errno, "sync the folder", path);
    return STATUS_OK;
}

Status local_make_folder(const char *path, Error *err) {
    char parent[PATH_MAX];
    int failure = posix_parent(path, parent);
    if (!failure && mkdir(path, 0777) != 0)
        failure = errno;
    if (failure == ENOENT) {
        TRY(local_make_folder(parent, err));
        failure = mkdir(path, 0777) == 0 ? 0 : errno;
    }
    if (failure == EEXIST)
        return STATUS_OK;
    if (failure)
        return error_set_system(err, failure, "create the folder", path);
    return local_sync_folder(parent, err);
}

static int write_synced(const char *path, Slice contents) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return errno;
    int failure = posix_write_all(descriptor, contents.data, contents.size, 0);
    if (!failure && fsync(descriptor) != 0)
        failure = errno;
    if (close(descriptor) != 0 && !failure)
        failure = errno;
    return failure;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Gives `temporary` the name `path` unless that is taken. */
static int publish(const char *temporary, const char *path) {
    if (renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
        return errno;
    /* NFS lacks the flag, and its link can report a failure after it has worked. */
    int failure = link(temporary, path) == 0 ? 0 : errno;
    if (failure && !is_same_file(temporary, path))
        return failure;
    unlink(temporary);
    return 0;
}

static Status outcome_unknown(const char *path, Error *err) {
    return error_set(err, ERR_COMMIT_OUTCOME_UNKNOWN, "%s may or may not last: %s", path,
                     err->message);
}

typedef struct Draft {
    Prerequisites prerequisites;
    const char *path;
    char temporary[PATH_MAX];
    Slice contents;
} Draft;

static Status prepare(void *context, size_t task, size_t worker, Error *err) {
    const Draft *draft = context;
    if (task > 0)
        return draft->prerequisites.task(draft->prerequisites.context, task - 1, worker, err);
    int failure = write_synced(draft->temporary, draft->contents);
    return failure ? error_set_system(err, failure, "write", draft->path) : STATUS_OK;
}

Status local_put_after(const Runtime *runtime, Prerequisites prerequisites, const char *path,
                       Slice contents, bool *created, Error *err) {
    Draft draft = {.prerequisites = prerequisites, .path = path, .contents = contents};
    const char *temporary = draft.temporary;
    char folder[PATH_MAX];
    if (posix_temporary_name(path, draft.temporary) || posix_parent(path, folder))
        return error_set_system(err, ENAMETOOLONG, "write", path);
    if (runtime_run(runtime, 1 + prerequisites.count, prepare, &draft, err) != STATUS_OK) {
        unlink(temporary);
        return STATUS_FAILED;
    }
    int failure = publish(temporary, path);
    if (failure) {
        /* If the temporary name is gone, the rename may have worked after all. */
        bool unpublished = unlink(temporary) == 0;
        if (failure == EEXIST)
            return STATUS_OK;
        error_format_system(err, failure, "publish", path);
        return unpublished ? STATUS_FAILED : outcome_unknown(path, err);
    }
    *created = true;
    return local_sync_folder(folder, err) == STATUS_OK ? STATUS_OK : outcome_unknown(path, err);
}
