#include "actions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

#include "base/library.h"
#include "base/macros.h"
#include "silt_stream.h"
#include "silt_tasks.h"

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) == SILT_ERROR)                                                                  \
            return SILT_ERROR;                                                                     \
    } while (0)

static int append_text(void *context, const char *text, size_t size) {
    Text *out = context;
    size_t used = strlen(out->text);
    snprintf(out->text + used, TEXT_BYTES - used, "%.*s", (int)size, text);
    return 0;
}

static Text placed(const Use *use, const char *text) {
    Text out = {0};
    for (const char *mark; (mark = strchr(text, '@')); text = mark + 1) {
        append_text(&out, text, (size_t)(mark - text));
        append_text(&out, use->place, strlen(use->place));
    }
    append_text(&out, text, strlen(text));
    return out;
}

static silt_status show(const Use *use, silt_result *result) {
    if (result && use->output)
        return silt_result_print(result, SILT_FORMAT_CSV, append_text, use->output, use->error);
    silt_result_close(result);
    return SILT_OK;
}

static silt_status query(const Use *use, silt_result **out) {
    return silt_run(use->session, placed(use, use->text).text, out, use->error);
}

static void frame_drop(silt_frame **frame) {
    silt_frame_release(*frame);
}

static void session_close(silt_session **session) {
    silt_close(*session);
}

/* ---- Statements and results ---- */

static silt_status run_text(const Use *use, const char *sql) {
    Text text = placed(use, sql);
    for (silt_script script = {.text = text.text, .size = strlen(text.text)}; script.size;) {
        silt_result *result = NULL;
        CHECK(silt_step(use->session, &script, &result, use->error));
        CHECK(show(use, result));
    }
    return SILT_OK;
}

silt_status run_script(const Use *use) {
    return run_text(use, use->text);
}

static silt_status save(const Use *use, silt_format format) {
    silt_result *result;
    CHECK(query(use, &result));
    return silt_result_save(result, format, placed(use, "@/saved").text, use->error);
}

silt_status save_as_csv(const Use *use) {
    return save(use, SILT_FORMAT_CSV);
}

silt_status save_as_parquet(const Use *use) {
    return save(use, SILT_FORMAT_PARQUET);
}

silt_status print_as_table(const Use *use) {
    silt_result *result;
    CHECK(query(use, &result));
    CHECK(silt_result_print_fitted(result, 30, 4, append_text, use->output, use->error));
    CHECK(query(use, &result));
    return silt_result_print(result, SILT_FORMAT_JSONL, append_text, use->output, use->error);
}

silt_status copy_file(const Use *use) {
    char start[4];
    Text from = placed(use, use->text);
    CHECK(silt_file_peek(use->session, from.text, start, &(size_t){sizeof start}, use->error));
    return silt_file_copy(use->session, from.text, placed(use, "@/saved").text, use->error);
}

silt_status run_in_other_sessions(const Use *use) {
    SCOPED(session_close) silt_session *opened = NULL;
    SCOPED(session_close) silt_session *beside = NULL;
    SCOPED(session_close) silt_session *copy = NULL;
    CHECK(silt_open(&(silt_options){.warehouse = "unused"}, &opened, use->error));
    CHECK(silt_set(use->session, "spark.sql.session.timeZone", "+02:00", use->error));
    CHECK(silt_open_beside(use->session, &beside, use->error));
    CHECK(silt_duplicate(beside, &copy, use->error));
    Use other = *use;
    other.session = copy;
    return run_script(&other);
}

/* ---- Arrow, and the host's values ---- */

silt_status copy_through_arrow(const Use *use) {
    SCOPED(session_close) silt_session *reader = NULL;
    CHECK(silt_duplicate(use->session, &reader, use->error));
    silt_result *result;
    struct ArrowArrayStream stream;
    CHECK(silt_run(reader, use->text, &result, use->error));
    CHECK(silt_result_to_arrow(result, &stream, use->error));
    CHECK(silt_register_stream(use->session, "rows", &stream, use->error));
    return run_text(use, "INSERT INTO t SELECT * FROM rows");
}

static silt_status give_argument(void *context, silt_call *call, silt_error *error) {
    (void)context, (void)error;
    call->result_schema = *call->arguments_schema.children[0];
    call->result = *call->arguments.children[0];
    call->arguments_schema.children[0]->release = NULL;
    call->arguments.children[0]->release = NULL;
    return SILT_OK;
}

static silt_status bind_row(const Use *use, const char *sql) {
    silt_result *result;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema = {0};
    struct ArrowArray row = {0};
    CHECK(silt_run(use->session, sql, &result, use->error));
    CHECK(silt_result_to_arrow(result, &stream, use->error));
    silt_status status = SILT_ERROR;
    if (stream.get_schema(&stream, &schema) || stream.get_next(&stream, &row))
        snprintf(use->error->message, sizeof use->error->message, "%s",
                 stream.get_last_error(&stream));
    else
        status = silt_bind_arrow(use->session, &schema, &row, use->error);
    if (schema.release)
        schema.release(&schema);
    if (row.release)
        row.release(&row);
    stream.release(&stream);
    return status;
}

silt_status run_with_host_values(const Use *use) {
    silt_function function = {.return_type = "STRING", .call = give_argument};
    silt_parameter day = {"day", SILT_STRING, .data = "2026-01-02", .size = 10, .type = "DATE"};
    CHECK(silt_register_function(use->session, "same", &function, use->error));
    CHECK(silt_bind(use->session, &day, 1, use->error));
    CHECK(bind_row(use, "SELECT array(:day, NULL) AS days"));
    return run_script(use);
}

/* ---- Trees ---- */

static silt_status hold_rows(const Use *use, silt_frame **out) {
    SCOPED(frame_drop) silt_frame *lazy = NULL;
    SCOPED(frame_drop) silt_frame *once = NULL;
    const char *json = "[{\"kind\":\"sql\",\"text\":\"SELECT id, id % 2 AS p, 'w' || id AS v, "
                       "named_struct('n', array(id, NULL)) AS s FROM range(20, 23)\"}]",
               *schema;
    silt_tree tree = {.json = json, .size = strlen(json)};
    silt_result *result;
    struct ArrowArrayStream stream;
    CHECK(silt_describe_tree(use->session, &tree, &schema, use->error));
    CHECK(silt_frame_of_tree(use->session, &tree, &lazy, use->error));
    CHECK(silt_register_frame(use->session, "lazy", lazy, true, use->error));
    CHECK(silt_run(use->session, "FROM lazy", &result, use->error));
    if (silt_result_schema(result, &schema, use->error) != SILT_OK) {
        silt_result_close(result);
        return SILT_ERROR;
    }
    CHECK(silt_result_to_arrow(result, &stream, use->error));
    CHECK(silt_frame_of_stream(use->session, &stream, &once, use->error));
    CHECK(silt_register_frame(use->session, "global_temp.once", once, true, use->error));
    CHECK(silt_run(use->session, "FROM global_temp.once", &result, use->error));
    return silt_frame_of_result(result, out, use->error);
}

/* Trees are written with single quotes, and SQL becomes one. */
static silt_tree tree_of(const Use *use, Text *room) {
    Text text = placed(use, use->text);
    *room = text;
    if (*text.text != '[')
        snprintf(room->text, TEXT_BYTES, "[{\"kind\":\"sql\",\"text\":\"%.4000s\"}]", text.text);
    for (char *quote = room->text; *text.text == '[' && (quote = strchr(quote, '\''));)
        *quote = '"';
    return (silt_tree){.json = room->text, .size = strlen(room->text)};
}

silt_status run_tree(const Use *use) {
    SCOPED(frame_drop) silt_frame *rows = NULL;
    CHECK(hold_rows(use, &rows));
    Text room;
    silt_result *result;
    silt_tree tree = tree_of(use, &room);
    tree.frames = &rows;
    tree.frame_count = 1;
    CHECK(silt_run_tree(use->session, &tree, &result, use->error));
    return show(use, result);
}

/* ---- Tasks ---- */

enum { MOST_TASKS = 8 };

/* The texts outlive the calls that gave them. */
typedef struct HostedJob {
    silt_job job;
    Text table, room;
    silt_tree tree;
    char *plan, *tasks[MOST_TASKS], *reports[MOST_TASKS];
} HostedJob;

static void keep(char **place, const char *text) {
    free(*place);
    *place = text ? strdup(text) : NULL;
}

static void hosted_job_release(HostedJob *host) {
    keep(&host->plan, NULL);
    for (size_t i = 0; i < MOST_TASKS; i++) {
        keep(&host->tasks[i], NULL);
        keep(&host->reports[i], NULL);
    }
}

static silt_status run_round(const Use *use, HostedJob *host, silt_round *round) {
    *round = (silt_round){0};
    CHECK(silt_job_advance(use->session, &host->job, &host->tree, round, use->error));
    keep(&host->plan, round->plan);
    host->job.plan = host->plan;
    for (size_t i = 0; i < round->task_count; i++)
        keep(&host->tasks[i], round->tasks[i]);
    for (size_t i = 0; i < round->task_count; i++) {
        const char *report = NULL;
        silt_result *rows = NULL;
        CHECK(silt_job_run_task(use->session, &host->job, &host->tree, host->tasks[i], &report,
                                &rows, use->error));
        if (report)
            keep(&host->reports[host->job.report_count++], report);
        CHECK(show(use, rows));
    }
    return show(use, round->result);
}

static void host_job(const Use *use, HostedJob *host) {
    static const uint64_t SOURCE_ROWS[] = {7};
    host->table = placed(use, "@/t");
    host->tree = tree_of(use, &host->room);
    host->job = (silt_job){.id = "7e57ab1e-0000-4000-8000-000000000001",
                           .table = host->table.text,
                           .parallelism = 2,
                           .source_rows = SOURCE_ROWS,
                           .source_part_count = strstr(use->text, SILT_SOURCE_ROW) != NULL,
                           .reports = (const char *const *)host->reports};
}

silt_status read_by_tasks(const Use *use) {
    SCOPED(hosted_job_release) HostedJob host = {0};
    host_job(use, &host);
    return run_round(use, &host, &(silt_round){0});
}

silt_status run_by_tasks(const Use *use) {
    SCOPED(hosted_job_release) HostedJob host = {0};
    host_job(use, &host);
    silt_round round;
    silt_status status;
    do
        status = run_round(use, &host, &round);
    while (status == SILT_OK && round.task_count);
    if (strcmp(use->error->error_class, "COMMIT_OUTCOME_UNKNOWN") == 0)
        host.job.report_count = 0;
    silt_job_clean(use->session, &host.job, NULL); /* at worst, files are left for VACUUM */
    return status;
}

/* ---- Streams ---- */

static void ignore_progress(void *context, const char *json) {
    (void)context, (void)json;
}

typedef struct Stream {
    const Use *use;
    silt_query *query;
} Stream;

static silt_status run_stream(const Use *use, silt_query_options options) {
    Text sql = placed(use, use->text), checkpoint = placed(use, "@/checkpoint");
    Stream stream = {use, NULL};
    options.sql = sql.text;
    options.checkpoint = options.sink == SILT_SINK_MEMORY ? NULL : checkpoint.text;
    options.trigger = SILT_TRIGGER_AVAILABLE_NOW;
    options.context = &stream;
    options.on_progress = ignore_progress;
    CHECK(silt_query_open(use->session, &options, &stream.query, use->error));
    silt_status status = silt_query_step(stream.query, use->error);
    if (status != SILT_ERROR)
        status = silt_query_run(stream.query, use->error);
    silt_query_close(stream.query);
    return status;
}

silt_status stream_appends(const Use *use) {
    return run_stream(use, (silt_query_options){.table = "t"});
}

silt_status stream_totals(const Use *use) {
    return run_stream(use, (silt_query_options){.table = "t", .mode = SILT_OUTPUT_COMPLETE});
}

static silt_status merge_batch(void *context, silt_frame *rows, int64_t batch_id,
                               silt_error *error) {
    const Stream *stream = context;
    silt_status status = silt_register_frame(stream->use->session, "batch", rows, true, error);
    silt_frame_release(rows);
    CHECK(status);
    Text sql;
    snprintf(sql.text, TEXT_BYTES,
             "SET spark.databricks.delta.write.txnAppId = %s;"
             "SET spark.databricks.delta.write.txnVersion = %" PRId64 ";"
             "MERGE INTO t USING batch ON t.id = batch.id WHEN MATCHED THEN UPDATE SET n = t.n + "
             "batch.n WHEN NOT MATCHED THEN INSERT *",
             silt_query_get_status(stream->query).id, batch_id);
    return silt_run(stream->use->session, sql.text, NULL, error);
}

silt_status stream_merges(const Use *use) {
    return run_stream(use, (silt_query_options){.mode = SILT_OUTPUT_UPDATE,
                                                .sink = SILT_SINK_CALLBACK,
                                                .on_batch = merge_batch});
}

silt_status stream_to_memory(const Use *use) {
    CHECK(run_stream(use, (silt_query_options){.name = "seen", .sink = SILT_SINK_MEMORY}));
    return run_text(use, "SELECT * FROM seen ORDER BY ALL");
}

/* ---- A workbook ---- */

#define ZIP_FUNCTIONS(X) X(zip_open) X(zip_source_buffer) X(zip_file_add) X(zip_close)
LAZY_LIBRARY(zip, "libzip.so.4", ZIP_FUNCTIONS);

#define LINK(kind, target) "<Relationship Id='" kind "' Type='x/" kind "' Target='" target "'/>"

silt_status write_workbook(const Use *use) {
    static const char *const PARTS[][2] = {
        {"_rels/.rels", "<Relationships>" LINK("officeDocument", "xl/book.xml") "</Relationships>"},
        {"xl/_rels/book.xml.rels",
         "<Relationships>" LINK("worksheet", "s.xml") LINK("sharedStrings", "t.xml")
             LINK("styles", "f.xml") "</Relationships>"},
        {"xl/book.xml", "<workbook><sheets><sheet name='S' r:id='worksheet'/></sheets></workbook>"},
        {"xl/t.xml", "<sst><si><t>id</t></si><si><t>day</t></si></sst>"},
        {"xl/f.xml", "<styleSheet><cellXfs><xf numFmtId='0'/><xf numFmtId='14'/></cellXfs>"
                     "</styleSheet>"},
        {"xl/s.xml", "<worksheet><sheetData><row><c t='s'><v>0</v></c><c t='s'><v>1</v></c></row>"
                     "<row><c><v>1</v></c><c s='1'><v>46000</v></c></row>"
                     "<row><c><v>2</v></c></row></sheetData></worksheet>"},
    };
    if (library_load(&zip_library, &(Error){0}) != STATUS_OK)
        return SILT_ERROR;
    zip_t *archive = zip.zip_open("local.xlsx", ZIP_CREATE, NULL);
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        zip.zip_file_add(archive, PARTS[i][0],
                         zip.zip_source_buffer(archive, PARTS[i][1], strlen(PARTS[i][1]), 0), 0);
    zip.zip_close(archive);
    return silt_file_copy(use->session, "local.xlsx", placed(use, "@/book.xlsx").text, use->error);
}
