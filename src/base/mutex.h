/* A lock that is held until the end of a scope. */
#pragma once

#include <pthread.h>

static inline pthread_mutex_t *mutex_lock(pthread_mutex_t *mutex) {
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void mutex_unlock(pthread_mutex_t **held) {
    pthread_mutex_unlock(*held);
}

#define LOCK_SCOPE(mutex)                                                                          \
    __attribute__((cleanup(mutex_unlock), unused)) pthread_mutex_t *held_ = mutex_lock(mutex)
