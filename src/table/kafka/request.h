/* What Spark's options for Kafka ask for. */
#pragma once

#include "column/type.h"
#include "table/kafka/offsets.h"

/* Where reading starts or ends. */
typedef struct KafkaBound {
    const char *option;
    bool is_time;     /* the numbers are milliseconds since 1970 */
    bool is_listed;   /* in `each`; else `all` holds for every partition */
    bool needs_match; /* a time after a partition's last message is an error */
    int64_t all;
    KafkaOffsets each;
} KafkaBound;

typedef enum KafkaColumn {
    KAFKA_KEY,
    KAFKA_VALUE,
    KAFKA_TOPIC,
    KAFKA_PARTITION,
    KAFKA_OFFSET,
    KAFKA_TIMESTAMP,
    KAFKA_TIMESTAMP_TYPE,
    KAFKA_HEADERS,
} KafkaColumn;

typedef struct KafkaRequest {
    Properties options;
    const Type *schema;
    const char *description;

    Names topics;                      /* of subscribe or assign */
    KafkaOffsets assigned;             /* none unless assign is given */
    struct pcre2_real_code_8 *pattern; /* NULL unless subscribePattern is */

    KafkaBound start, end;
    bool fails_on_loss;
    int64_t most_offsets, least_offsets; /* in a batch; 0 is no limit */
    int64_t longest_delay_millis;        /* of a batch that lacks its least offsets */
    int64_t first_contact_millis, answer_millis, fetch_millis; /* how long to wait */
    /* The session's, which the caller sets. They are told of a loss that the request allows. */
    Error *warning;
    bool *has_warning;
} KafkaRequest;

/* Connects to nothing. The result lives in the arena, and has copied the options. */
Status kafka_request_read(Arena *arena, const Properties *options, bool is_stream,
                          const Type *given_schema, KafkaRequest *out, Error *err);
bool kafka_request_matches(const KafkaRequest *request, const char *topic);
