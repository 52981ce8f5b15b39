/* Kafka as a stream. An offset is Spark's JSON: for each partition, the next offset to read. */
#include <inttypes.h>
#include <math.h>

#include "base/system.h"
#include "stream/source.h"
#include "table/kafka/scan.h"

typedef struct KafkaSource {
    Source base;
    KafkaRequest request;
    KafkaClient *client;
    bool is_frozen;
    KafkaOffsets frozen_ends;
    int64_t last_batch_micros; /* 0 before the first */
} KafkaSource;

/* The partitions of a batch's end, with where each starts. */
typedef struct Span {
    KafkaClient *client;
    KafkaOffsets starts, ends;
} Span;

static Status kafka_open(Source *self, Statement *statement, Error *err) {
    KafkaSource *source = (KafkaSource *)self;
    TRY(kafka_request_read(&self->arena, &self->request.options, true, self->request.schema,
                           &source->request, err));
    self->schema = source->request.schema;
    self->description = source->request.description;
    source->request.warning = &statement->session->warning;
    source->request.has_warning = &statement->session->has_warning;
    return kafka_client_create(&self->arena, &source->request, &source->client, err);
}

static Status kafka_begin(Source *self, Statement *statement, const char **offset, Error *err) {
    KafkaSource *source = (KafkaSource *)self;
    const Runtime *runtime = statement->exec.runtime;
    KafkaOffsets ends, starts;
    TRY(kafka_find_ends(source->client, runtime, &statement->arena, true, &ends, err));
    TRY(kafka_resolve(source->client, runtime, &statement->arena, &source->request.start, ends,
                      &starts, err));
    return kafka_offsets_print(&statement->arena, starts, offset, err);
}

static Status parse_offset(Statement *statement, const char *text, KafkaOffsets *out, Error *err) {
    if (kafka_offsets_parse(&statement->arena, text, "a Kafka offset", false, out, err) ==
        STATUS_OK)
        return STATUS_OK;
    if (err->error_class == ERR_INVALID_OPTIONS)
        err->error_class = ERR_STREAM_CHECKPOINT_DAMAGED;
    return STATUS_FAILED;
}

static bool has_gone_back(KafkaOffsets starts, KafkaOffsets ends) {
    FOR_EACH (start, starts) {
        const KafkaOffset *end = kafka_offsets_find(ends, start);
        if (end && end->offset < start->offset)
            return true;
    }
    return false;
}

/* A partition's new leader may for a moment tell an earlier end, so that is asked again. */
static Status find_ends(KafkaSource *source, Statement *statement, Arena *arena,
                        KafkaOffsets starts, KafkaOffsets *out, Error *err) {
    enum { ATTEMPTS = 3 };
    for (int attempt = 1;; attempt++) {
        TRY(kafka_find_ends(source->client, statement->exec.runtime, arena, false, out, err));
        if (attempt == ATTEMPTS || !has_gone_back(starts, *out))
            return STATUS_OK;
        rdkafka.rd_kafka_poll(source->client->questions.handle, 100 * attempt);
    }
}

static Status kafka_freeze(Source *self, Statement *statement, const char *start, Error *err) {
    KafkaSource *source = (KafkaSource *)self;
    KafkaOffsets starts;
    TRY(parse_offset(statement, start, &starts, err));
    source->is_frozen = true;
    return find_ends(source, statement, &self->arena, starts, &source->frozen_ends, err);
}

static Status check_continuity(KafkaClient *client, KafkaOffsets starts, KafkaOffsets ends,
                               bool *has_changed, Error *err) {
    *has_changed = starts.count != ends.count;
    FOR_EACH (start, starts) {
        const KafkaOffset *end = kafka_offsets_find(ends, start);
        *has_changed |= !end || end->offset != start->offset;
        if (!end)
            TRY(kafka_report_loss(client, err,
                                  "partition %d of the topic %s was deleted, or is no longer "
                                  "subscribed to",
                                  start->partition, start->topic));
        else if (end->offset < start->offset)
            TRY(kafka_report_loss(client, err,
                                  "partition %d of the topic %s went back from offset %" PRId64
                                  " to %" PRId64 "; it may have been deleted and made again",
                                  start->partition, start->topic, start->offset, end->offset));
    }
    return STATUS_OK;
}

/* A partition that is new is read from its first message, which should be at offset 0. */
static Status find_starts(Statement *statement, KafkaOffsets known, Span *span, Error *err) {
    KafkaOffsets added = {0};
    FOR_EACH (end, span->ends) {
        const KafkaOffset *found = kafka_offsets_find(known, end);
        KafkaOffset start = {end->topic, end->partition, found ? found->offset : KAFKA_EARLIEST};
        TRY(LIST_PUSH(&statement->arena, span->starts, start, err));
        if (!found)
            TRY(LIST_PUSH(&statement->arena, added, start, err));
    }
    if (added.count)
        TRY(kafka_look_up(span->client, statement->exec.runtime, added, err));
    FOR_EACH (start, added) {
        kafka_offsets_find(span->starts, start)->offset = MAX(start->offset, 0);
        if (start->offset > 0)
            TRY(kafka_report_loss(span->client, err,
                                  "the new partition %d of the topic %s starts at offset %" PRId64
                                  " instead of 0",
                                  start->partition, start->topic, start->offset));
    }
    return STATUS_OK;
}

static double waiting(const Span *span, size_t index) {
    return (double)MAX(span->ends.items[index].offset - span->starts.items[index].offset, 0);
}

/* Each partition gets its share, rounded down as in Spark, and none that has messages starves. */
static void share_out(Span *span, int64_t most, double total) {
    for (size_t i = 0; i < span->ends.count; i++) {
        double share = MAX(floor((double)most * (waiting(span, i) / total)), 1);
        if (share < waiting(span, i))
            span->ends.items[i].offset = span->starts.items[i].offset + (int64_t)share;
    }
}

static bool should_delay(KafkaSource *source, double total) {
    int64_t now = system_clock_micros();
    if (!source->is_frozen && source->last_batch_micros &&
        total < (double)source->request.least_offsets &&
        (now - source->last_batch_micros) / 1000 < source->request.longest_delay_millis)
        return true;
    source->last_batch_micros = now;
    return false;
}

static Status kafka_advance(Source *self, Statement *statement, const char *start, bool takes_all,
                            const char **end, Error *err) {
    KafkaSource *source = (KafkaSource *)self;
    Span span = {.client = source->client};
    KafkaOffsets known;
    TRY(parse_offset(statement, start, &known, err));
    FOR_EACH (entry, source->frozen_ends)
        TRY(LIST_PUSH(&statement->arena, span.ends, *entry, err));
    if (!source->is_frozen)
        TRY(find_ends(source, statement, &statement->arena, known, &span.ends, err));
    bool has_changed;
    TRY(check_continuity(source->client, known, span.ends, &has_changed, err));
    if (!has_changed)
        return STATUS_OK;
    TRY(find_starts(statement, known, &span, err));
    double total = 0;
    for (size_t i = 0; i < span.ends.count; i++)
        total += waiting(&span, i);
    if (!takes_all && should_delay(source, total))
        return STATUS_OK;
    if (!takes_all && source->request.most_offsets && total >= 1)
        share_out(&span, source->request.most_offsets, total);
    return kafka_offsets_print(&statement->arena, span.ends, end, err);
}

static Status scan_span(void *state, const ExecContext *context, Layout layout, Operator **out,
                        Error *err) {
    const Span *span = state;
    return kafka_scan(span->client, context, span->starts, span->ends, layout, out, err);
}

static Status kafka_read(Source *self, Statement *statement, const char *start, const char *end,
                         SourceRows *out, Error *err) {
    KafkaOffsets known;
    Span *span;
    TRY(ARENA_NEW(&statement->arena, span, err));
    span->client = ((KafkaSource *)self)->client;
    TRY(parse_offset(statement, start, &known, err));
    TRY(parse_offset(statement, end, &span->ends, err));
    /* After a restart this is the first contact, and a wrong address or password shows here. */
    if (!span->client->has_made_contact)
        TRY(kafka_find_ends(span->client, statement->exec.runtime, &statement->arena, false,
                            &(KafkaOffsets){0}, err));
    TRY(find_starts(statement, known, span, err));
    out->rows = (RowSource){.state = span, .scan = scan_span};
    return STATUS_OK;
}

const SourceKind KAFKA_SOURCE = {.format = "kafka",
                                 .size_bytes = sizeof(KafkaSource),
                                 .open = kafka_open,
                                 .begin = kafka_begin,
                                 .freeze = kafka_freeze,
                                 .advance = kafka_advance,
                                 .read = kafka_read};
