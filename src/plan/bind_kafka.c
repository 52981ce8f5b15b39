/* Kafka as a batch: spark.read.format("kafka") and read_kafka(option => value, ...). */
#include "plan/bind_frame.h"

#include "table/kafka/scan.h"

static Status scan_topics(void *request, const ExecContext *context, Layout layout, Operator **out,
                          Error *err) {
    return kafka_scan_batch(request, context, layout, out, err);
}

Status plan_kafka(Binder *binder, const FileSourceRequest *given, Plan *out) {
    SCOPED(frame_release) DataFrame *frame = NULL;
    KafkaRequest *request;
    TRY(frame_create(binder->arena->budget, &frame, binder->err));
    TRY(ARENA_NEW(&frame->arena, request, binder->err));
    TRY(kafka_request_read(&frame->arena, &given->options, false, given->schema, request,
                           binder->err));
    request->warning = &binder->statement->session->warning;
    request->has_warning = &binder->statement->session->has_warning;
    frame->schema = request->schema;
    frame->source = (RowSource){.state = request, .scan = scan_topics};
    return read_frame(binder, frame, (Names){0}, out);
}

Status bind_read_kafka(Binder *binder, AstExprs arguments, Plan *out) {
    FileSourceRequest request = {0};
    FOR_EACH (argument, arguments)
        if ((*argument)->kind != AST_NAMED_ARGUMENT)
            return error_at((*argument)->position, binder->err, ERR_UNEXPECTED_POSITIONAL_ARGUMENT,
                            "read_kafka takes options such as subscribe => 'topic'");
    TRY(bind_reader_arguments(binder, "read_kafka", arguments, 0, &request));
    return plan_kafka(binder, &request, out);
}
