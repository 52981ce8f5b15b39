/* librdkafka's questions block, so each is asked in short attempts, between which we can be
 * cancelled and can see what went wrong with the connections. */
#include "table/kafka/client.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/mutex.h"
#include "base/system.h"

enum { FIRST_ATTEMPT_MILLIS = 250, LONGEST_ATTEMPT_MILLIS = 4000, PAUSE_MILLIS = 50 };
/* A broker may not have heard of a new topic or partition yet. */
enum { ATTEMPTS_BEFORE_MISSING = 5 };
/* Earlier releases repeat the client's nonce, which only brokers before Kafka 4 forgive. */
enum { SOUND_SCRAM_VERSION = 0x02060100 };

static void note_trouble(rd_kafka_t *handle, int code, const char *reason, void *opaque) {
    (void)handle;
    KafkaLink *link = opaque;
    LOCK_SCOPE(&link->lock);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) /* it follows an error that says why */
        return;
    link->trouble = code;
    snprintf(link->trouble_text, sizeof link->trouble_text, "%s", reason);
}

static void close_link(void *object) {
    KafkaLink *link = object;
    if (link->process != getpid())
        return;
    FOR_EACH (topic, link->topics)
        rdkafka.rd_kafka_topic_destroy((*topic)->handle);
    rdkafka.rd_kafka_destroy(link->handle);
}

Status kafka_link_open(KafkaClient *client, KafkaLink *link, Properties settings, Error *err) {
    char reason[512];
    if (link->handle && link->process != getpid())
        return error_set(err, ERR_KAFKA_ERROR, "a Kafka source cannot be used after a fork");
    if (link->handle)
        return STATUS_OK;
    /* Made afresh, since a handle takes the trust store away from all copies of a configuration. */
    SCOPED(kafka_configuration_release) rd_kafka_conf_t *conf = NULL;
    TRY(kafka_configure(client->arena, &client->request->options, &conf, err));
    rdkafka.rd_kafka_conf_set_opaque(conf, link);
    rdkafka.rd_kafka_conf_set_error_cb(conf, note_trouble);
    /* Not every release of librdkafka knows every setting, and all of them only tune. */
    FOR_EACH (setting, settings)
        if (!properties_get(&client->request->options, setting->key))
            rdkafka.rd_kafka_conf_set(conf, setting->key + strlen("kafka."), setting->value, reason,
                                      sizeof reason);
    link->handle = rdkafka.rd_kafka_new(RD_KAFKA_CONSUMER, conf, reason, sizeof reason);
    if (!link->handle)
        return error_set(err, ERR_INVALID_OPTIONS, "the kafka.* options do not work: %s", reason);
    conf = NULL; /* the handle has taken it */
    link->process = getpid();
    return arena_defer(client->arena, close_link, link, err);
}

Status kafka_link_topic(KafkaClient *client, KafkaLink *link, const char *name, KafkaTopic **out,
                        Error *err) {
    FOR_EACH (known, link->topics) {
        *out = *known;
        if (strcmp((*known)->name, name) == 0)
            return STATUS_OK;
    }
    KafkaTopic *topic;
    TRY(ARENA_NEW(client->arena, topic, err));
    TRY(arena_text(client->arena, slice_of(name), &topic->name, err));
    TRY(LIST_PUSH(client->arena, link->topics, topic, err));
    topic->handle = rdkafka.rd_kafka_topic_new(link->handle, name, NULL);
    link->topics.count -= !topic->handle;
    *out = topic;
    return topic->handle ? STATUS_OK
                         : error_set(err, ERR_INVALID_OPTIONS, "'%s' is no name of a topic", name);
}

static bool is_denial(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__AUTHENTICATION ||
           code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED;
}

Status kafka_link_fail(const KafkaClient *client, KafkaLink *link, rd_kafka_resp_err_t code,
                       const char *doing, Error *err) {
    rdkafka.rd_kafka_poll(link->handle, 0);
    LOCK_SCOPE(&link->lock);
    bool is_denied = is_denial(code) || is_denial(link->trouble);
    const char *reason =
        link->trouble && code < 0 ? link->trouble_text : rdkafka.rd_kafka_err2str(code);
    bool may_be_too_old =
        is_denied && strstr(reason, "SCRAM") && rdkafka.rd_kafka_version() < SOUND_SCRAM_VERSION;
    return error_set(err, is_denied ? ERR_ACCESS_DENIED : ERR_KAFKA_ERROR,
                     "cannot %s from Kafka at %s: %s%s", doing,
                     properties_get(&client->request->options, "kafka.bootstrap.servers"), reason,
                     may_be_too_old ? ". If the password is right: SCRAM with Kafka 4 needs "
                                      "librdkafka 2.6.1, and the one installed is older"
                                    : "");
}

Status kafka_client_create(Arena *arena, const KafkaRequest *request, KafkaClient **out,
                           Error *err) {
    TRY(ARENA_NEW(arena, *out, err));
    **out = (KafkaClient){.arena = arena,
                          .request = request,
                          .questions.lock = PTHREAD_MUTEX_INITIALIZER,
                          .fetches.lock = PTHREAD_MUTEX_INITIALIZER};
    SCOPED(kafka_configuration_release) rd_kafka_conf_t *checked = NULL;
    return kafka_configure(arena, &request->options, &checked, err);
}

Status kafka_report_loss(KafkaClient *client, Error *err, const char *format, ...) {
    char what[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(what, sizeof what, format, values);
    va_end(values);
    if (client->request->fails_on_loss)
        return error_set(
            err, ERR_STREAM_DATA_LOST,
            "%s. To go on without what is lost, set the option failOnDataLoss to false", what);
    /* Partitions are read side by side. */
    pthread_mutex_lock(&client->questions.lock);
    *client->request->has_warning =
        error_set(client->request->warning, ERR_STREAM_DATA_LOST,
                  "%s. Reading goes on, as failOnDataLoss is false", what) != STATUS_OK;
    pthread_mutex_unlock(&client->questions.lock);
    return STATUS_OK;
}

/* ---- Asking until there is an answer ---- */

typedef struct Question {
    KafkaClient *client;
    const Runtime *runtime;
    const char *doing;
    int64_t start_micros;
    int attempts, attempt_millis;
} Question;

static Status question_begin(KafkaClient *client, const Runtime *runtime, const char *doing,
                             Question *out, Error *err) {
    *out = (Question){client, runtime, doing, system_clock_micros(), 0, FIRST_ATTEMPT_MILLIS};
    TRY(kafka_link_open(client, &client->questions, (Properties){0}, err));
    rdkafka.rd_kafka_poll(client->questions.handle, 0); /* old troubles must not pile up */
    LOCK_SCOPE(&client->questions.lock);
    if (client->has_made_contact)
        client->questions.trouble = RD_KAFKA_RESP_ERR_NO_ERROR;
    return STATUS_OK;
}

/* Until a broker has let us in, a bad password or certificate is no passing fault. */
static bool is_turned_away(KafkaClient *client) {
    LOCK_SCOPE(&client->questions.lock);
    rd_kafka_resp_err_t trouble = client->questions.trouble;
    return !client->has_made_contact && (is_denial(trouble) || trouble == RD_KAFKA_RESP_ERR__SSL);
}

/* After a failed attempt: succeeds if another should follow. */
static Status question_retry(Question *question, rd_kafka_resp_err_t code, Error *err) {
    KafkaClient *client = question->client;
    rdkafka.rd_kafka_poll(client->questions.handle, PAUSE_MILLIS);
    TRY(runtime_check(question->runtime, err));
    int64_t patience = client->has_made_contact ? client->request->answer_millis
                                                : client->request->first_contact_millis;
    if (is_denial(code) || code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION || is_turned_away(client) ||
        (system_clock_micros() - question->start_micros) / 1000 >= patience)
        return kafka_link_fail(client, &client->questions, code, question->doing, err);
    if (code == RD_KAFKA_RESP_ERR__TIMED_OUT) /* a broker was reached, but is slow */
        question->attempt_millis = MIN(2 * question->attempt_millis, LONGEST_ATTEMPT_MILLIS);
    return STATUS_OK;
}

static bool is_missing(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
           code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC || code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
}

static bool question_is_settled(Question *question, rd_kafka_resp_err_t code) {
    return !code || (is_missing(code) && ++question->attempts >= ATTEMPTS_BEFORE_MISSING);
}

/* ---- Partitions ---- */

static void metadata_release(const rd_kafka_metadata_t **metadata) {
    if (*metadata)
        rdkafka.rd_kafka_metadata_destroy(TAKE(*metadata));
}

/* Of one topic, or with NULL of all. */
static Status ask_metadata(KafkaClient *client, const Runtime *runtime, const char *name,
                           const rd_kafka_metadata_t **out, Error *err) {
    char doing[320];
    snprintf(doing, sizeof doing, "list the partitions of %s", name ? name : "the topics");
    Question question;
    KafkaTopic *topic = NULL;
    TRY(question_begin(client, runtime, doing, &question, err));
    if (name)
        TRY(kafka_link_topic(client, &client->questions, name, &topic, err));
    for (;; metadata_release(out)) {
        rd_kafka_resp_err_t code =
            rdkafka.rd_kafka_metadata(client->questions.handle, !topic,
                                      topic ? topic->handle : NULL, out, question.attempt_millis);
        client->has_made_contact |= !code;
        if (!code && topic && (*out)->topic_cnt)
            code = (*out)->topics[0].err;
        if (question_is_settled(&question, code))
            return STATUS_OK;
        TRY(question_retry(&question, code, err));
    }
}

static Status add_partitions(KafkaClient *client, const Runtime *runtime, Arena *arena,
                             const char *name, KafkaOffsets *out, Error *err) {
    const KafkaRequest *request = client->request;
    SCOPED(metadata_release) const rd_kafka_metadata_t *metadata = NULL;
    TRY(ask_metadata(client, runtime, name, &metadata, err));
    for (int i = 0; metadata && i < metadata->topic_cnt; i++) {
        const rd_kafka_metadata_topic_t *topic = &metadata->topics[i];
        KafkaOffset entry = {.offset = KAFKA_LATEST};
        if (!name && !kafka_request_matches(request, topic->topic))
            continue;
        TRY(arena_text(arena, slice_of(topic->topic), &entry.topic, err));
        for (; entry.partition < topic->partition_cnt; entry.partition++)
            if (!request->assigned.count || kafka_offsets_find(request->assigned, &entry))
                TRY(LIST_PUSH(arena, *out, entry, err));
    }
    return STATUS_OK;
}

static Status check_existence(const KafkaRequest *request, KafkaOffsets found, Error *err) {
    FOR_EACH (entry, request->assigned)
        if (!kafka_offsets_find(found, entry))
            return error_set(err, ERR_KAFKA_ERROR, "Kafka has no partition %d of a topic %s",
                             entry->partition, entry->topic);
    FOR_EACH (name, request->topics)
        if (!request->assigned.count && !kafka_offsets_find(found, &(KafkaOffset){.topic = *name}))
            return error_set(err, ERR_KAFKA_ERROR, "Kafka has no topic %s", *name);
    return STATUS_OK;
}

Status kafka_find_ends(KafkaClient *client, const Runtime *runtime, Arena *arena, bool must_exist,
                       KafkaOffsets *out, Error *err) {
    KafkaOffsets all = {0};
    if (client->request->pattern)
        TRY(add_partitions(client, runtime, arena, NULL, &all, err));
    FOR_EACH (name, client->request->topics)
        TRY(add_partitions(client, runtime, arena, *name, &all, err));
    kafka_offsets_sort(&all);
    TRY(kafka_look_up(client, runtime, all, err));
    *out = (KafkaOffsets){0};
    FOR_EACH (entry, all)
        if (entry->offset != KAFKA_GONE)
            TRY(LIST_PUSH(arena, *out, *entry, err));
    return must_exist ? check_existence(client->request, *out, err) : STATUS_OK;
}

/* ---- Offsets ---- */

static void partition_list_release(rd_kafka_topic_partition_list_t **list) {
    rdkafka.rd_kafka_topic_partition_list_destroy(*list);
}

/* librdkafka marks a partition whose answer never came only by leaving it as it was. */
static rd_kafka_resp_err_t first_failure(rd_kafka_resp_err_t code,
                                         const rd_kafka_topic_partition_list_t *list) {
    for (int i = 0; i < list->cnt && (!code || is_missing(code)); i++)
        code = list->elems[i].err ? list->elems[i].err : code;
    return code;
}

Status kafka_look_up(KafkaClient *client, const Runtime *runtime, KafkaOffsets offsets,
                     Error *err) {
    Question question;
    TRY(question_begin(client, runtime, "get offsets", &question, err));
    while (offsets.count) {
        SCOPED(partition_list_release)
        rd_kafka_topic_partition_list_t *list =
            rdkafka.rd_kafka_topic_partition_list_new((int)offsets.count);
        FOR_EACH (entry, offsets)
            rdkafka.rd_kafka_topic_partition_list_add(list, entry->topic, entry->partition)
                ->offset = entry->offset;
        rd_kafka_resp_err_t code =
            first_failure(rdkafka.rd_kafka_offsets_for_times(client->questions.handle, list,
                                                             question.attempt_millis),
                          list);
        for (size_t i = 0; !code && i < offsets.count; i++)
            if (offsets.items[i].offset < 0 && list->elems[i].offset < 0)
                code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
        if (!question_is_settled(&question, code)) {
            TRY(question_retry(&question, code, err));
        } else if (!code || offsets.count == 1) {
            for (size_t i = 0; i < offsets.count; i++)
                offsets.items[i].offset = code ? KAFKA_GONE : list->elems[i].offset;
            break;
        } else { /* some partition is gone, and the others may not have been answered */
            size_t half = offsets.count / 2;
            TRY(kafka_look_up(client, runtime, (KafkaOffsets){offsets.items, half, half}, err));
            offsets = (KafkaOffsets){.items = offsets.items + half, .count = offsets.count - half};
        }
    }
    return STATUS_OK;
}

static Status check_listed(const KafkaBound *bound, KafkaOffsets ends, Error *err) {
    FOR_EACH (entry, ends)
        if (!kafka_offsets_find(bound->each, entry))
            return error_set(err, ERR_INVALID_OPTIONS,
                             "%s must name every partition, but lacks %d of the topic %s%s",
                             bound->option, entry->partition, entry->topic,
                             bound->is_time ? ""
                                            : " (-2 is the earliest offset, and -1 the latest)");
    FOR_EACH (entry, bound->each)
        if (!kafka_offsets_find(ends, entry))
            return error_set(err, ERR_INVALID_OPTIONS,
                             "%s names partition %d of the topic %s, which is not read",
                             bound->option, entry->partition, entry->topic);
    return STATUS_OK;
}

Status kafka_resolve(KafkaClient *client, const Runtime *runtime, Arena *arena,
                     const KafkaBound *bound, KafkaOffsets ends, KafkaOffsets *out, Error *err) {
    KafkaOffsets asked = {0};
    if (bound->is_listed)
        TRY(check_listed(bound, ends, err));
    *out = (KafkaOffsets){0};
    for (size_t i = 0; i < ends.count; i++) {
        KafkaOffset entry = ends.items[i];
        int64_t given = bound->is_listed ? bound->each.items[i].offset : bound->all;
        entry.offset = given == KAFKA_LATEST ? entry.offset : given;
        TRY(LIST_PUSH(arena, *out, entry, err));
        if (given == KAFKA_EARLIEST || (bound->is_time && given >= 0))
            TRY(LIST_PUSH(arena, asked, entry, err));
    }
    TRY(kafka_look_up(client, runtime, asked, err));
    FOR_EACH (answer, asked) {
        KafkaOffset *entry = kafka_offsets_find(*out, answer);
        if (answer->offset < 0 && bound->is_time && bound->needs_match)
            return error_set(err, ERR_KAFKA_ERROR,
                             "partition %d of the topic %s has no message from the time %" PRId64
                             " on. To start it at its end, set the option "
                             "startingOffsetsByTimestampStrategy to latest",
                             entry->partition, entry->topic, entry->offset);
        entry->offset = answer->offset < 0 ? ends.items[entry - out->items].offset : answer->offset;
    }
    return STATUS_OK;
}
