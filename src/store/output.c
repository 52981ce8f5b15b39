/* Writing a local file. Bytes gather in memory, so a small file is one write. Once a file proves
 * large, the rest goes through a direct stream. A remote file is left to its upload. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/direct.h"
#include "store/posix.h"
#include "store/publish.h"
#include "store/remote/upload.h"

enum { GATHER_BYTES = 512 << 10 };

struct OutputFile {
    const char *path;
    const char *written_path; /* a temporary name under OUTPUT_REPLACE */
    bool is_in_place;         /* that name has been given up */
    int descriptor;
    bool exists, finished;
    uint64_t size;
    Bytes gathered; /* the last bytes of the file, unless there is a stream */
    DirectStream *stream;
    Upload *upload;
    char names[];
};

static Status check(const OutputFile *file, int failure, const char *action, Error *err) {
    return failure ? error_set_system(err, failure, action, file->path) : STATUS_OK;
}

static int make_parents(const char *path) {
    char parent[PATH_MAX];
    int failure = posix_parent(path, parent);
    if (!failure && mkdir(parent, 0777) != 0)
        failure = errno;
    if (failure == ENOENT && !(failure = make_parents(parent)) && mkdir(parent, 0777) != 0)
        failure = errno;
    return failure == EEXIST ? 0 : failure;
}

static Status open_descriptor(OutputFile *file, Error *err) {
    if (file->descriptor >= 0)
        return STATUS_OK;
    int flags = O_WRONLY | O_CLOEXEC | (file->exists ? 0 : O_CREAT | O_EXCL);
    file->descriptor = open(file->written_path, flags, 0666);
    if (file->descriptor < 0 && errno == ENOENT && !file->exists &&
        file->written_path == file->path) {
        TRY(check(file, make_parents(file->path), "create the folder of", err));
        file->descriptor = open(file->written_path, flags, 0666);
    }
    TRY(check(file, file->descriptor < 0 ? errno : 0, "create", err));
    file->exists = true;
    return STATUS_OK;
}

/* A file that takes another's place must not be open to more people than that one was. */
static Status keep_permissions(OutputFile *file, Error *err) {
    struct stat older;
    if (stat(file->path, &older) != 0)
        return open_descriptor(file, err);
    if (!S_ISREG(older.st_mode))
        return error_set(err, ERR_IO_ERROR, "cannot replace %s: it is not a regular file",
                         file->path);
    TRY(open_descriptor(file, err));
    fchmod(file->descriptor, (older.st_mode & 0777) | S_IWUSR);
    return STATUS_OK;
}

Status output_open(Budget *budget, const char *path, OutputMode mode, OutputFile **out,
                   Error *err) {
    char temporary[PATH_MAX] = "";
    bool is_remote = store_is_remote(path);
    if (mode == OUTPUT_REPLACE && !is_remote && posix_temporary_name(path, temporary))
        return error_set_system(err, ENAMETOOLONG, "create", path);
    size_t path_bytes = strlen(path) + 1;
    size_t temporary_bytes = strlen(temporary) + 1;
    SCOPED(output_close) OutputFile *file = NULL;
    TRY(memory_allocate(budget, sizeof *file + path_bytes + temporary_bytes, 1, &file, err));
    *file = (OutputFile){.descriptor = -1, .gathered.budget = budget};
    file->written_path = file->path = memcpy(file->names, path, path_bytes);
    if (is_remote) {
        TRY(upload_open(budget, path, mode, &file->upload, err));
    } else if (mode == OUTPUT_REPLACE) {
        file->written_path = memcpy(file->names + path_bytes, temporary, temporary_bytes);
        TRY(keep_permissions(file, err));
    }
    *out = TAKE(file);
    return STATUS_OK;
}

static Status flush(OutputFile *file, Error *err) {
    TRY(open_descriptor(file, err));
    int failure = file->stream
                      ? direct_finish(&file->stream)
                      : posix_write_all(file->descriptor, file->gathered.data, file->gathered.size,
                                        file->size - file->gathered.size);
    bytes_release(&file->gathered);
    return check(file, failure, "write", err);
}

/* Room for up to `*size` more bytes; `*size` is cut to what fits. */
static Status find_space(OutputFile *file, size_t *size, uint8_t **space, Error *err) {
    if (file->upload)
        return upload_space(file->upload, size, space, err);
    bool is_large = file->gathered.size + *size > GATHER_BYTES;
    size_t to_alignment = -file->size & (DIRECT_ALIGNMENT - 1);
    if (!file->stream && is_large && to_alignment == 0) {
        TRY(flush(file, err));
        TRY(direct_start(file->gathered.budget, file->descriptor, file->size, &file->stream, err));
    }
    if (file->stream) {
        size_t room;
        *space = direct_space(file->stream, &room);
        *size = MIN(*size, room);
        return STATUS_OK;
    }
    if (is_large)
        *size = MIN(*size, to_alignment);
    TRY(bytes_reserve(&file->gathered, *size, err));
    *space = file->gathered.data + file->gathered.size;
    return STATUS_OK;
}

static Status advance(OutputFile *file, size_t size, Error *err) {
    file->size += size;
    if (file->stream)
        return check(file, direct_advance(file->stream, size), "write", err);
    if (file->upload)
        upload_advance(file->upload, size);
    else
        file->gathered.size += size;
    return STATUS_OK;
}

Status output_write(OutputFile *file, const void *data, size_t size, Error *err) {
    for (size_t done = 0, step; done < size; done += step) {
        uint8_t *space;
        step = size - done;
        TRY(find_space(file, &step, &space, err));
        memcpy(space, (const uint8_t *)data + done, step);
        TRY(advance(file, step, err));
    }
    return STATUS_OK;
}

Status output_copy(OutputFile *file, InputFile *input, uint64_t offset, uint64_t size, Error *err) {
    for (size_t done = 0, step; done < size; done += step) {
        uint8_t *space;
        step = size - done;
        TRY(find_space(file, &step, &space, err));
        TRY(input_read(input, offset + done, step, space, err));
        TRY(advance(file, step, err));
    }
    return STATUS_OK;
}

uint64_t output_size(const OutputFile *file) {
    return file->size;
}

/* NFS reports a failed write as late as this. */
static Status close_descriptor(OutputFile *file, Error *err) {
    int failure = close(file->descriptor) == 0 ? 0 : errno;
    file->descriptor = -1;
    return check(file, failure, "write", err);
}

Status output_rest(OutputFile *file, Error *err) {
    if (file->upload)
        return upload_rest(file->upload, err);
    TRY(flush(file, err));
    return close_descriptor(file, err);
}

Status output_send(OutputFile *file, Error *err) {
    if (file->upload)
        return upload_send(file->upload, err);
    if (file->size > GATHER_BYTES)
        return output_finish(file, err);
    TRY(flush(file, err));
    posix_start_writing(file->descriptor);
    return STATUS_OK;
}

Status output_finish(OutputFile *file, Error *err) {
    if (file->upload)
        return upload_finish(file->upload, err);
    if (file->finished)
        return STATUS_OK;
    TRY(flush(file, err));
    TRY(check(file, fsync(file->descriptor) == 0 ? 0 : errno, "sync", err));
    TRY(close_descriptor(file, err));
    if (file->written_path != file->path) {
        char folder[PATH_MAX];
        TRY(check(file, posix_parent(file->path, folder), "replace", err));
        TRY(check(file, rename(file->written_path, file->path) == 0 ? 0 : errno, "replace", err));
        file->is_in_place = true;
        TRY(store_sync_folder(folder, err));
    }
    file->finished = true;
    return STATUS_OK;
}

Status output_publish(OutputFile *file, Error *err) {
    if (output_finish(file, err) == STATUS_OK)
        return STATUS_OK;
    if (!(file->upload ? upload_is_doubtful(file->upload) : file->is_in_place))
        return STATUS_FAILED;
    err->error_class = ERR_COMMIT_OUTCOME_UNKNOWN;
    return error_prefix(err, "the file may or may not have been written");
}

void output_close(OutputFile **file) {
    OutputFile *closed = TAKE(*file);
    if (!closed)
        return;
    upload_close(&closed->upload);
    direct_abandon(&closed->stream);
    bytes_release(&closed->gathered);
    descriptor_close(&closed->descriptor);
    if (closed->exists && !closed->finished)
        unlink(closed->written_path);
    memory_free(&closed);
}
