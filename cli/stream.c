/* `silt stream`: a streaming query whose batches are each one INSERT or MERGE. The statement
 * carries the batch's number, so a batch that comes again after a crash changes nothing. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "origin.h"
#include "place.h"
#include "silt_stream.h"
#include "upsert.h"

#define BATCH OWN_PREFIX "batch"
#define SOURCE_PROPERTY "silt.stream.source"

/* The statements are written at the first batch, and serve all. */
typedef struct Stream {
    Load load;
    Origin origin;
    const char *bad_folder;
    const char *find_bad, *list_bad, *write; /* the first two may be NULL */
} Stream;

static silt_query *volatile query;

static void stop_query(void) {
    if (query)
        silt_query_stop(query);
}

static void report_query_warning(void) {
    silt_error warning;
    if (silt_query_take_warning(query, &warning))
        warn("[%s] %s", warning.error_class, warning.message);
}

/* ---- Before the first batch ---- */

/* `*relation` stays NULL if the command ends before there is anything to read. */
static silt_status await_sample(Stream *stream, const char **relation, silt_error *error) {
    for (bool is_first = true; !stop_signal; is_first = false) {
        CHECK(stream->origin.kind->sample(&stream->origin, relation, error));
        if (*relation)
            break;
        if (is_first)
            warn("%s has no rows yet", stream->load.input.name);
        if (option_value(stream->load.arguments, OPTION_ONCE))
            break;
        sleep(1);
    }
    return SILT_OK;
}

static silt_status create_table(Stream *stream, const char *relation, silt_error *error) {
    Load *load = &stream->load;
    Columns columns;
    CHECK(relation_columns(relation, &columns, error));
    for (size_t index = 0, position; index < stream->origin.keys.count; index++)
        CHECK(columns_find(&columns, stream->origin.keys.items[index], load->input.name, &position,
                           error));
    CHECK(load_create(load, "CREATE", text_format("%s LIMIT 0", relation), error));
    load->table_exists = true;
    return table_columns(load->table, NULL, &load->columns, error);
}

/* VACUUM leaves a folder alone whose name starts with an underscore. The table says whose
 * checkpoint that is: with another source it would skip rows, and a second one would silently load
 * a source again that was only spelled differently. */
static silt_status claim_checkpoint(const Stream *stream, const char *location, const char **out,
                                    silt_error *error) {
    const char *table = stream->load.table, *source = stream->origin.identity;
    *out = text_format("%s/_silt_stream", location);
    Rows properties;
    CHECK(query_fetch(text_format("SHOW TBLPROPERTIES %s", table), &properties, error));
    size_t position = words_find(properties.columns[0], SOURCE_PROPERTY);
    if (position == SIZE_MAX)
        return query_fetch(text_format("ALTER TABLE %s SET TBLPROPERTIES ('" SOURCE_PROPERTY
                                       "' = %s)",
                                       table, sql_text(source)),
                           NULL, error);
    const char *known = properties.columns[1].items[position];
    if (strcmp(known, source) == 0)
        return SILT_OK;
    return fail(error, "STREAM_CHECKPOINT_IN_USE",
                "the table follows %s. If %s is the same source, pass --checkpoint %s; if it is a "
                "second one, pass --checkpoint with a new folder",
                known, source, *out);
}

static silt_status find_checkpoint(const Stream *stream, const char **out, silt_error *error) {
    const char *location;
    CHECK(table_location(stream->load.table, &location, error));
    if (strcmp(location, stream->origin.identity) == 0)
        return fail(error, "INVALID_OPTIONS", "a table cannot follow itself");
    *out = option_value(stream->load.arguments, OPTION_CHECKPOINT);
    return *out ? SILT_OK : claim_checkpoint(stream, location, out, error);
}

/* ---- The statements of a batch ---- */

static const char *latest_rows(const Upsert *upsert, const Origin *origin, const char *items,
                               const char *rows) {
    Words ranks = {0}, order = {0}, keys = {0};
    for (size_t index = 0; index < origin->order.count; index++) {
        words_add(&ranks,
                  text_format("%s AS " OWN_PREFIX "%zu", origin->order.items[index], index));
        words_add(&order, text_format(OWN_PREFIX "%zu DESC", index));
    }
    /* A NULL key would match no row, and so be inserted again and again. */
    for (size_t index = 0; index < upsert->keys.count; index++)
        words_add(
            &keys,
            text_format("coalesce(%s, raise_error(%s))", upsert->source_keys.items[index],
                        sql_text(text_format("a row of %s lacks the key %s",
                                             upsert->load.input.name, upsert->keys.items[index]))));
    return text_format(
        "(SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY %s ORDER BY %s) AS " OWN_PREFIX
        "rank "
        "FROM (SELECT %s, %s, %s AS " OWN_PREFIX "deletes FROM %s) AS s) WHERE " OWN_PREFIX
        "rank = 1) AS s",
        words_join(keys, ", "), words_join(order, ", "), items, words_join(ranks, ", "),
        origin->is_deletion ? origin->is_deletion : "false", rows);
}

static silt_status plan_write(Stream *stream, silt_error *error) {
    const Origin *origin = &stream->origin;
    Upsert upsert = {.load = stream->load};
    Columns all;
    CHECK(relation_columns(BATCH, &all, error));
    for (size_t index = 0; index < all.names.count; index++) {
        if (starts_with(all.names.items[index], OWN_PREFIX))
            continue;
        words_add(&upsert.file.names, all.names.items[index]);
        words_add(&upsert.file.types, all.types.items[index]);
    }
    const char *items,
        *rows = origin->is_good ? text_format(BATCH " WHERE %s", origin->is_good) : BATCH;
    CHECK(input_match(&upsert.load.input, &upsert.file, &upsert.load.columns,
                      upsert.load.merges_schema, &items, error));
    for (size_t index = 0; index < origin->keys.count; index++)
        CHECK(upsert_add_key(&upsert, origin->keys.items[index], error));
    if (origin->keys.count) {
        upsert.source = latest_rows(&upsert, origin, items, rows);
        stream->write = upsert_sql(&upsert, origin->is_deletion ? "s." OWN_PREFIX "deletes" : NULL);
    } else {
        stream->write = load_insert_sql(&stream->load, items, rows);
    }
    if (origin->is_good) {
        stream->list_bad = text_format("SELECT %s FROM " BATCH " WHERE NOT (%s)", origin->bad_rows,
                                       origin->is_good);
        stream->find_bad =
            text_format("SELECT reason || coalesce(': ' || left(text, 200), '') FROM (%s) LIMIT 1",
                        stream->list_bad);
    }
    return SILT_OK;
}

/* ---- Each batch ---- */

static silt_status set_aside(const Stream *stream, int64_t batch_id, const char *first,
                             silt_error *error) {
    if (!stream->bad_folder)
        return fail(error, "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
                    "%s. To set such messages aside, pass --bad-records DIR", first);
    if (mkdir(stream->bad_folder, 0777) != 0 && errno != EEXIST)
        return fail(error, "IO_ERROR", "cannot create %s: %s", stream->bad_folder, strerror(errno));
    const char *path = text_format("%s/%s-%" PRId64 ".jsonl", stream->bad_folder,
                                   silt_query_get_status(query).id, batch_id);
    report_warnings(); /* query_save would remember them beyond this batch */
    CHECK(query_save(stream->list_bad, SILT_FORMAT_JSONL, path, error));
    warn("malformed messages are in %s", path);
    return SILT_OK;
}

static silt_status write_batch(const Stream *stream, int64_t batch_id, silt_error *error) {
    Rows rows = {0};
    if (stream->find_bad)
        CHECK(query_fetch_quietly(stream->find_bad, &rows, error));
    if (rows.count)
        CHECK(set_aside(stream, batch_id, first_row(&rows, 0), error));
    CHECK(silt_set(session, "spark.databricks.delta.write.txnAppId",
                   silt_query_get_status(query).id, error));
    CHECK(silt_set(session, "spark.databricks.delta.write.txnVersion",
                   text_format("%" PRId64, batch_id), error));
    CHECK(query_fetch_quietly(stream->write, &rows, error));
    report_warnings();
    printf("batch %" PRId64 ": %s rows\n", batch_id, rows.count ? first_row(&rows, 0) : "0");
    fflush(stdout);
    return SILT_OK;
}

static silt_status take_batch(void *context, silt_frame *rows, int64_t batch_id,
                              silt_error *error) {
    Stream *stream = context;
    silt_status status = silt_register_frame(session, BATCH, rows, true, error);
    silt_frame_release(rows);
    report_query_warning();
    if (status == SILT_OK && !stream->write)
        status = plan_write(stream, error);
    const void *mark = text_mark();
    if (status == SILT_OK)
        status = write_batch(stream, batch_id, error);
    text_forget_since(mark);
    return status;
}

static int64_t interval_millis(const Arguments *arguments) {
    const char *text = option_value(arguments, OPTION_INTERVAL);
    char *end = "";
    double seconds = text ? strtod(text, &end) : 1;
    if (*end || end == text || !(seconds >= 0 && seconds < 1e9))
        wrong_usage("--interval takes a number of seconds, not '%s'", text);
    return (int64_t)(seconds * 1000);
}

static silt_status follow(Stream *stream, silt_query_options *options, silt_error *error) {
    const char *sample = NULL;
    CHECK(origin_open(&stream->load, &stream->origin, error));
    if (!stream->load.table_exists || stream->origin.needs_sample) {
        CHECK(await_sample(stream, &sample, error));
        if (!sample)
            return SILT_OK;
    }
    if (!stream->load.table_exists)
        CHECK(create_table(stream, sample, error));
    CHECK(find_checkpoint(stream, &options->checkpoint, error));
    CHECK(stream->origin.kind->plan(&stream->origin, error));
    CHECK(silt_set(session, "spark.databricks.delta.autoCompact.enabled", "true", error));
    CHECK(query_bind(error));
    silt_query *opened;
    options->sql = stream->origin.query;
    options->table = stream->load.table;
    CHECK(silt_query_open(session, options, &opened, error));
    query = opened;
    on_stop_signal = stop_query;
    silt_status status = stop_signal ? SILT_OK : silt_query_run(opened, error);
    report_query_warning();
    query = NULL;
    silt_query_close(opened);
    return status;
}

silt_status run_stream(const Arguments *arguments, silt_error *error) {
    Stream stream = {.bad_folder = option_value(arguments, OPTION_BAD_RECORDS)};
    silt_query_options options = {.trigger = option_value(arguments, OPTION_ONCE)
                                                 ? SILT_TRIGGER_AVAILABLE_NOW
                                                 : SILT_TRIGGER_INTERVAL,
                                  .interval_millis = interval_millis(arguments),
                                  .sink = SILT_SINK_CALLBACK,
                                  .context = &stream,
                                  .on_batch = take_batch};
    CHECK(load_begin(arguments, &stream.load, error));
    if (follow(&stream, &options, error) != SILT_OK && !has_class(error, "CANCELLED")) {
        place_forget(error);
        return SILT_ERROR;
    }
    /* Being stopped is how a stream ends, but --once has then not done its work. */
    return stop_signal && options.trigger == SILT_TRIGGER_AVAILABLE_NOW
               ? fail(error, "CANCELLED", "the command was cancelled")
               : SILT_OK;
}
