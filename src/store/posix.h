/* System calls as the local store uses them. Each gives 0 or an errno value. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* For SCOPED; a negative descriptor is none. */
void descriptor_close(int *descriptor);

/* Sends what was written on its way to the disk. Only the fsync that must follow tells of failure.
 */
void posix_start_writing(int descriptor);

int posix_write_all(int descriptor, const void *data, size_t size, uint64_t offset);
/* ENODATA if the file ends first. */
int posix_read_all(int descriptor, void *out, size_t size, uint64_t offset);
/* The folder that holds `path`. */
int posix_parent(const char *path, char out[PATH_MAX]);
/* A hidden name beside `path` that nobody else will choose. */
int posix_temporary_name(const char *path, char out[PATH_MAX]);
