/* What a session has for remote stores: its settings, buckets, connections and threads. */
#pragma once

#include "base/runtime.h"
#include "store/remote/jobs.h"
#include "store/scratch.h"
#include "store/store.h"

/* The settings and variables that concern stores, as they were when a statement began. */
typedef struct Configuration {
    uint64_t fingerprint;
    Properties options;  /* those under `fs.options.`, without that */
    Properties settings; /* all, without `spark.hadoop.` and `fs.options.` */
    Properties variables;
    struct Configuration *next;
} Configuration;

/* The options that a reader or a writer gave for one bucket. */
typedef struct Override {
    const char *root;
    uint64_t fingerprint;
    Properties settings;
    struct Override *next;
} Override;

typedef struct StoreClient {
    const Runtime *runtime;
    Budget *budget;
    Jobs jobs;
    atomic_bool is_closing;
    atomic_size_t sending_bytes; /* that uploads hold for their jobs */
    _Atomic pid_t process;

    pthread_mutex_t lock; /* take it through client_lock; it guards the rest */
    Arena arena;
    Configuration *configurations;
    const Configuration *configuration; /* NULL if there was no memory for it */
    Override *overrides;                /* newest first */
    struct Bucket *buckets;
    struct Connection *connections; /* the idle ones */
    struct Download *downloads;
    size_t fetched_bytes; /* that the downloads hold */
    Scratch *spool;       /* for uploads; open while it has users */
    size_t spool_users;
} StoreClient;

Status client_of(const Budget *budget, StoreClient **out, Error *err);
pthread_mutex_t *client_lock(StoreClient *client);
/* With the lock held. NULL if there is none. */
const Override *client_find_override(const StoreClient *client, Slice root);
/* How much may be fetched ahead, and how much may be on its way out. */
size_t client_buffer_bytes(const StoreClient *client);

/* Takes the next of some words with spaces between them; empty at their end. */
static inline Slice take_word(const char **words) {
    Slice word = {*words, strcspn(*words, " ")};
    *words += word.size + (word.data[word.size] == ' ');
    return word;
}

static inline bool is_among(const char *word, const char *words) {
    while (word && *words)
        if (slice_is_word(take_word(&words), word))
            return true;
    return false;
}
