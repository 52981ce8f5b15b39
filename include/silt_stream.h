/* Streaming queries: a query over sources that grow, run in micro-batches. docs/streaming.md says
 * what they can do.
 *
 * A query has a session of its own, so the one that it was opened from stays free, also inside the
 * callbacks. The library starts no thread for it: one thread at a time runs it, and any thread may
 * stop it or ask how it is. */
#ifndef SILT_STREAM_H
#define SILT_STREAM_H

#include "silt.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct silt_query silt_query;

typedef enum silt_output_mode {
    SILT_OUTPUT_APPEND,   /* rows that will not change again */
    SILT_OUTPUT_UPDATE,   /* rows that are new or have changed */
    SILT_OUTPUT_COMPLETE, /* every row of an aggregate */
} silt_output_mode;

typedef enum silt_trigger {
    SILT_TRIGGER_INTERVAL,      /* until it is stopped */
    SILT_TRIGGER_ONCE,          /* one batch of all that there is, whatever the sources' limits */
    SILT_TRIGGER_AVAILABLE_NOW, /* as many batches as it takes to read what is there at first */
} silt_trigger;

typedef enum silt_sink {
    SILT_SINK_DELTA,    /* `path` or `table`, exactly once */
    SILT_SINK_CALLBACK, /* `on_batch`; after a crash, the last batch may come again, with its id */
    SILT_SINK_MEMORY,   /* the temporary view `name` of the session */
    SILT_SINK_NOOP,
} silt_sink;

typedef struct silt_option {
    const char *key, *value;
} silt_option;

/* A zeroed field takes its default. All that it points to is copied, except `context`. */
typedef struct silt_query_options {
    /* One of these: a query that reads read_stream(format, path, option => value, ...), which may
     * have the markers of silt_bind; or a relation with `streaming` nodes. */
    const char *sql;
    const silt_tree *tree;

    const char *name;
    const char *checkpoint; /* a folder; without one nothing is kept, which a Delta sink refuses */
    silt_output_mode mode;
    silt_trigger trigger;
    int64_t interval_millis; /* 0 starts a batch as soon as there are rows */

    /* A callback that writes with the query's id as txnAppId and the batch's as txnVersion may name
     * its `table`. A checkpoint that is older than that table is then refused. */
    silt_sink sink;
    const char *path, *table;                            /* `table` as SQL spells it */
    const char *const *partition_by, *const *cluster_by; /* each ends with NULL */
    const silt_option *options; /* of the DataFrame writer, such as mergeSchema */
    size_t option_count;

    /* Both are called on the thread that runs the query. */
    void *context;
    /* Takes `rows`. On failure it fills `error`, and the query fails with that. */
    silt_status (*on_batch)(void *context, silt_frame *rows, int64_t batch_id, silt_error *error);
    /* May be NULL. After each batch, with Spark's StreamingQueryProgress as JSON. */
    void (*on_progress)(void *context, const char *json);
} silt_query_options;

/* Checks the query, opens its sources, and takes the checkpoint. It runs no batch. */
SILT_API silt_status silt_query_open(silt_session *session, const silt_query_options *options,
                                     silt_query **query, silt_error *error);
/* Gives up the checkpoint. Nothing may be running the query. Accepts NULL. */
SILT_API void silt_query_close(silt_query *query);

/* Runs batches as the trigger says, and returns SILT_OK when that has ended or the query was
 * stopped. After a failure the query can only be closed. */
SILT_API silt_status silt_query_run(silt_query *query, silt_error *error);
/* In place of that: runs one batch, or returns SILT_DONE if there is nothing to do now. */
SILT_API silt_status silt_query_step(silt_query *query, silt_error *error);
/* As silt_take_warning, for what the query's batches met, such as Kafka messages that were passed
 * over as lost. Call it from one of its callbacks, or while it is not running. */
SILT_API int silt_query_take_warning(silt_query *query, silt_error *warning);
/* Ends the query soon; a batch that is cut short is run again after a restart. Safe from any
 * thread and from a signal handler. */
SILT_API void silt_query_stop(silt_query *query);

typedef struct silt_query_status {
    const char *id;     /* the same at each start from a checkpoint; lasts as long as the query */
    const char *run_id; /* new at each start; likewise */
    int is_trigger_active, is_data_available;
    uint64_t triggers;     /* how often it has begun to look for rows */
    uint64_t idle_trigger; /* the latest of those times that found nothing to do, or 0 */
} silt_query_status;

/* Safe from any thread. */
SILT_API silt_query_status silt_query_get_status(const silt_query *query);

#ifdef __cplusplus
}
#endif

#endif
