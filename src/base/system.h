/* What Silt asks of the machine, apart from files. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* The cores and the memory that this process may use, given its affinity and cgroup. */
size_t system_cores(void);
size_t system_memory_bytes(void);

/* The thread gets no signals: they are the host's to handle. False if the system refuses. */
bool system_start_thread(void *(*run)(void *), void *argument, size_t stack_bytes, pthread_t *out);

int64_t system_time_micros(void);   /* since 1970, UTC */
int64_t system_clock_micros(void);  /* monotonic */
int64_t system_thread_micros(void); /* the CPU time of this thread */

void system_random(void *out, size_t size);

enum { UUID_TEXT_BYTES = 37 };
void system_uuid(char out[UUID_TEXT_BYTES]);
