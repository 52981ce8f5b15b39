/* Linux's answers on cores, memory, time and randomness. */
#include "base/system.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/macros.h"

enum { LINE_BYTES = 1024 };

/* The first line of a file that starts with `prefix`, without its newline. */
static bool read_line(const char *path, const char *prefix, char line[LINE_BYTES]) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    while (!found && fgets(line, LINE_BYTES, file))
        found = strncmp(line, prefix, strlen(prefix)) == 0;
    fclose(file);
    if (found)
        line[strcspn(line, "\n")] = 0;
    return found;
}

/* Reads "AMOUNT" or "QUOTA PERIOD", rounding up. "max", -1 and a missing file are no limit. */
static size_t read_limit(const char *path) {
    char line[LINE_BYTES];
    if (!read_line(path, "", line))
        return SIZE_MAX;
    char *end;
    long long amount = strtoll(line, &end, 10);
    long long period = strtoll(end, NULL, 10);
    if (amount <= 0)
        return SIZE_MAX;
    return (size_t)(period > 0 ? (amount - 1) / period + 1 : amount);
}

/* The tightest value of a cgroup v2 control, from this process's group up to the root. */
static size_t cgroup_limit(const char *control) {
    char line[LINE_BYTES];
    if (!read_line("/proc/self/cgroup", "0::", line))
        return SIZE_MAX;
    size_t limit = SIZE_MAX;
    char *group = line + strlen("0::");
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        *cut = 0;
        char path[2 * LINE_BYTES];
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, control);
        size_t found = read_limit(path);
        limit = MIN(limit, found);
    }
    return limit;
}

size_t system_cores(void) {
    cpu_set_t allowed;
    size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? (size_t)CPU_COUNT(&allowed)
                       : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    size_t quota = cgroup_limit("cpu.max");
    size_t v1_quota = read_limit("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
    if (v1_quota != SIZE_MAX)
        quota = (v1_quota - 1) / read_limit("/sys/fs/cgroup/cpu/cpu.cfs_period_us") + 1;
    return MIN(cores, quota);
}

size_t system_memory_bytes(void) {
    size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t v2 = cgroup_limit("memory.max");
    size_t v1 = read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes");
    return MIN(physical, MIN(v1, v2));
}

bool system_start_thread(void *(*run)(void *), void *argument, size_t stack_bytes, pthread_t *out) {
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    bool started = pthread_attr_setstacksize(&attributes, stack_bytes) == 0 &&
                   pthread_attr_setsigmask_np(&attributes, &all) == 0 &&
                   pthread_create(out, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

static int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t system_time_micros(void) {
    return read_clock(CLOCK_REALTIME);
}

int64_t system_thread_micros(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

int64_t system_clock_micros(void) {
    return read_clock(CLOCK_MONOTONIC);
}

void system_random(void *out, size_t size) {
    arc4random_buf(out, size);
}

void system_uuid(char out[UUID_TEXT_BYTES]) {
    uint16_t parts[8];
    system_random(parts, sizeof parts);
    snprintf(out, UUID_TEXT_BYTES, "%04x%04x-%04x-%04x-%04x-%04x%04x%04x", parts[0], parts[1],
             parts[2], (parts[3] & 0x0fffU) | 0x4000U, (parts[4] & 0x3fffU) | 0x8000U, parts[5],
             parts[6], parts[7]);
}
