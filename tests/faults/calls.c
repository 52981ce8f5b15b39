/* The wrappers that the linker puts around the library's calls. */
#include "calls.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <unistd.h>

Faults faults;

bool fault_strikes(CallKind kind) {
    if (faults.kind != kind)
        return false;
    long left = atomic_fetch_sub(&faults.calls_left, 1);
    if (left > 0 || (left < 0 && faults.spell != SPELL_FOR_GOOD))
        return false;
    faults.has_struck = true;
    errno = kind == CALL_SYSTEM ? EIO : ENOMEM;
    return true;
}

static bool change_fails(void) {
    void (*hook)(void) = TAKE(faults.before_change);
    if (hook) {
        hook();
        faults.before_change = hook;
    }
    return fault_strikes(CALL_SYSTEM);
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
#define DECLARE(Result, name, parameters)                                                          \
    Result __real_##name parameters;                                                               \
    Result __wrap_##name parameters;                                                               \
    Result __wrap_##name parameters
#define WRAP(Result, name, parameters, arguments, fails, failure)                                  \
    DECLARE(Result, name, parameters) {                                                            \
        return (fails) ? (failure) : __real_##name arguments;                                      \
    }
#define ALLOCATES(name, parameters, arguments)                                                     \
    WRAP(void *, name, parameters, arguments, fault_strikes(CALL_ALLOCATION), NULL)
#define READS(Result, name, parameters, arguments)                                                 \
    WRAP(Result, name, parameters, arguments, fault_strikes(CALL_SYSTEM), -1)
#define CHANGES(Result, name, parameters, arguments)                                               \
    WRAP(Result, name, parameters, arguments, change_fails(), -1)

// clang-format off
ALLOCATES(malloc, (size_t size), (size))
ALLOCATES(calloc, (size_t count, size_t size), (count, size))
ALLOCATES(realloc, (void *block, size_t size), (block, size))
READS(int, stat, (const char *path, struct stat *info), (path, info))
READS(int, lstat, (const char *path, struct stat *info), (path, info))
READS(int, fstat, (int file, struct stat *info), (file, info))
READS(ssize_t, pread, (int file, void *data, size_t size, off_t at), (file, data, size, at))
WRAP(DIR *, opendir, (const char *path), (path), fault_strikes(CALL_SYSTEM), NULL)
WRAP(struct dirent *, readdir, (DIR *folder), (folder), fault_strikes(CALL_SYSTEM), NULL)
WRAP(FTSENT *, fts_read, (FTS *walk), (walk), fault_strikes(CALL_SYSTEM), NULL)
READS(int, mkostemp, (char *pattern, int flags), (pattern, flags))
WRAP(int, pthread_create, (pthread_t *out, const pthread_attr_t *how, void *(*run)(void *), void *with),
     (out, how, run, with), fault_strikes(CALL_ALLOCATION), ENOMEM)
CHANGES(ssize_t, pwrite, (int file, const void *data, size_t size, off_t at), (file, data, size, at))
CHANGES(int, mkdir, (const char *path, mode_t mode), (path, mode))
CHANGES(int, rmdir, (const char *path), (path))
CHANGES(int, remove, (const char *path), (path))
CHANGES(int, unlink, (const char *path), (path))
CHANGES(int, link, (const char *from, const char *to), (from, to))
CHANGES(int, rename, (const char *from, const char *to), (from, to))
CHANGES(int, renameat2, (int here, const char *from, int there, const char *to, unsigned flags),
        (here, from, there, to, flags))
// clang-format on

DECLARE(int, open, (const char *path, int flags, ...)) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return fault_strikes(CALL_SYSTEM) ? -1 : __real_open(path, flags, mode);
}

/* As on Linux, the descriptor is closed even if that fails. */
DECLARE(int, close, (int file)) {
    int result = __real_close(file);
    return fault_strikes(CALL_SYSTEM) ? -1 : result;
}

/* The real one would only take time. */
DECLARE(int, fsync, (int file)) {
    if (change_fails())
        return -1;
    if (faults.after_sync)
        faults.after_sync(file);
    return 0;
}

/* So would the pauses between attempts. */
DECLARE(int, usleep, (useconds_t micros)) {
    (void)micros;
    return 0;
}

DECLARE(StatusCode, budget_create, (size_t limit_bytes, Budget **out, Error *err)) {
    TRY(__real_budget_create(limit_bytes, out, err));
    if (faults.after_budget)
        faults.after_budget(*out);
    return STATUS_OK;
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
