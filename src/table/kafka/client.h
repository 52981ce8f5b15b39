/* Connections to a Kafka cluster, and the questions that come before reading: which partitions
 * there are, and where they start and end. One thread at a time. A call that waits heeds
 * cancellation, and fails once the request's time is up. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "base/runtime.h"
#include "table/kafka/rdkafka.h"
#include "table/kafka/request.h"

/* A handle of librdkafka, with its threads and a socket for each broker. */
typedef struct KafkaLink {
    rd_kafka_t *handle;
    pid_t process; /* its threads do not survive a fork */
    LIST(struct KafkaTopic *) topics;
    pthread_mutex_t lock; /* for the next two */
    rd_kafka_resp_err_t trouble;
    char trouble_text[512];
} KafkaLink;

typedef struct KafkaTopic {
    const char *name;
    rd_kafka_topic_t *handle;
    LIST(struct KafkaFeed *) feeds; /* by partition; NULL for one that was never read */
} KafkaTopic;

typedef struct KafkaClient {
    Arena *arena;
    const KafkaRequest *request;
    /* Two, because a broker answers in order, and a fetch waits there for messages. */
    KafkaLink questions, fetches;
    size_t partition_bytes; /* that `fetches` holds ahead for each */
    bool has_made_contact;
} KafkaClient;

/* Checks the `kafka.*` options; connections are made when they are needed. The arena, which must
 * not move, owns the client. */
Status kafka_client_create(Arena *arena, const KafkaRequest *request, KafkaClient **out,
                           Error *err);

/* The lists below live in `arena`. */

/* Where the partitions that the request names end now. A topic that is missing is an error if it
 * `must_exist`. */
Status kafka_find_ends(KafkaClient *client, const Runtime *runtime, Arena *arena, bool must_exist,
                       KafkaOffsets *out, Error *err);
/* The offsets that a bound means. The partitions must be those of `ends`. */
Status kafka_resolve(KafkaClient *client, const Runtime *runtime, Arena *arena,
                     const KafkaBound *bound, KafkaOffsets ends, KafkaOffsets *out, Error *err);
/* Replaces each KAFKA_EARLIEST, KAFKA_LATEST or time by an offset. That is -1 for a time that no
 * message reaches, and KAFKA_GONE if the partition does not exist. Safe from many threads. */
enum { KAFKA_GONE = -3 };
Status kafka_look_up(KafkaClient *client, const Runtime *runtime, KafkaOffsets offsets, Error *err);

/* Fails with STREAM_DATA_LOST, unless the request allows loss. */
Status kafka_report_loss(KafkaClient *client, Error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* ---- For the reader ---- */

/* `settings` come before the user's own. */
Status kafka_link_open(KafkaClient *client, KafkaLink *link, Properties settings, Error *err);
Status kafka_link_topic(KafkaClient *client, KafkaLink *link, const char *name, KafkaTopic **out,
                        Error *err);
/* The error of a wait that has ended badly, with whatever the connections last complained of. */
Status kafka_link_fail(const KafkaClient *client, KafkaLink *link, rd_kafka_resp_err_t code,
                       const char *doing, Error *err);
