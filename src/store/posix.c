/* System calls as the local store uses them. */
#include "store/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"

void descriptor_close(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

int posix_write_all(int descriptor, const void *data, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(descriptor, (const char *)data + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return errno;
        done += written < 0 ? 0 : (size_t)written;
    }
    return 0;
}

void posix_start_writing(int descriptor) {
    sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

int posix_read_all(int descriptor, void *out, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(descriptor, (char *)out + done, size - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return got ? errno : ENODATA;
        done += got < 0 ? 0 : (size_t)got;
    }
    return 0;
}

int posix_parent(const char *path, char out[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    int size = slash == path ? 1 : (int)(slash - path);
    return snprintf(out, PATH_MAX, "%.*s", size, path) < PATH_MAX ? 0 : ENAMETOOLONG;
}

int posix_temporary_name(const char *path, char out[PATH_MAX]) {
    char uuid[UUID_TEXT_BYTES];
    system_uuid(uuid);
    int folder_size = (int)(strrchr(path, '/') - path);
    int size = snprintf(out, PATH_MAX, "%.*s/.%s.tmp", folder_size, path, uuid);
    return size < PATH_MAX ? 0 : ENAMETOOLONG;
}
