/* The public API: Arrow in and out, lifetimes, cancellation and misuse. */
#include "support.h"

#include <errno.h>

#include "silt.h"

static silt_error error;

#define SILT(call)                                                                                 \
    do {                                                                                           \
        if ((call) != SILT_OK)                                                                     \
            fail_msg("[%s] %s", error.error_class, error.message);                                 \
    } while (0)
#define REFUSED(call, expected_class)                                                              \
    do {                                                                                           \
        assert_int_equal(call, SILT_ERROR);                                                        \
        assert_string_equal(error.error_class, expected_class);                                    \
    } while (0)

/* `numbers` is 0 to 99,999. */
static silt_session *open_session(Fixture *f) {
    silt_session *session;
    SILT(silt_open(&(silt_options){.warehouse = f->folder, .threads = 3}, &session, &error));
    SILT(silt_run(session,
                  "CREATE TEMP VIEW d (n) AS VALUES 0L, 1, 2, 3, 4, 5, 6, 7, 8, 9;"
                  "CREATE TEMP VIEW numbers AS SELECT a.n * 10000 + b.n * 1000 + c.n * 100 +"
                  " e.n * 10 + g.n AS n FROM d a, d b, d c, d e, d g",
                  NULL, &error));
    return session;
}

static struct ArrowArrayStream stream_of(silt_session *session, const char *sql) {
    silt_result *result;
    struct ArrowArrayStream stream;
    SILT(silt_run(session, sql, &result, &error));
    SILT(silt_result_to_arrow(result, &stream, &error));
    return stream;
}

/* Of a first column of BIGINT. Releases the stream. */
static int64_t sum_of(struct ArrowArrayStream stream) {
    for (int64_t sum = 0;;) {
        struct ArrowArray rows;
        if (stream.get_next(&stream, &rows) != 0)
            fail_msg("%s", stream.get_last_error(&stream));
        if (!rows.release) {
            stream.release(&stream);
            return sum;
        }
        const int64_t *values = rows.children[0]->buffers[1];
        for (int64_t i = 0; i < rows.length; i++)
            sum += values[rows.children[0]->offset + i];
        rows.release(&rows);
    }
}

#define SUM_OF_NUMBERS INT64_C(4999950000)

static void a_stream_is_written_to_a_table_once(void **state) {
    silt_session *source = open_session(*state);
    silt_session *session = open_session(*state);
    struct ArrowArrayStream stream =
        stream_of(source, "SELECT n, array(concat('a long enough text ', n)) AS a FROM numbers");
    silt_close(source);
    SILT(silt_register_stream(session, "incoming", &stream, &error));
    assert_null(stream.release);
    SILT(silt_run(session,
                  "DESCRIBE incoming; EXPLAIN SELECT * FROM incoming;"
                  "CREATE TABLE t AS SELECT * FROM incoming",
                  NULL, &error));
    assert_int_equal(
        sum_of(stream_of(session, "SELECT n FROM t WHERE a[0] = 'a long enough text ' || n")),
        SUM_OF_NUMBERS);
    REFUSED(silt_run(session, "SELECT * FROM incoming", NULL, &error), "STREAM_ALREADY_READ");
    silt_close(session);
}

static void a_failing_stream_leaves_the_table_alone(void **state) {
    silt_session *session = open_session(*state);
    struct ArrowArrayStream stream = stream_of(session, "SELECT 1 DIV (99999 - n) FROM numbers");
    SILT(silt_register_stream(session, "incoming", &stream, &error));
    SILT(silt_run(session, "CREATE TABLE t AS SELECT 7L AS n", NULL, &error));
    REFUSED(silt_run(session, "INSERT OVERWRITE t SELECT * FROM incoming", NULL, &error),
            "IO_ERROR");
    assert_non_null(strstr(error.message, "[DIVIDE_BY_ZERO]"));
    assert_int_equal(sum_of(stream_of(session, "SELECT n FROM t")), 7);
    silt_close(session);
}

static void a_result_outlives_later_statements_its_text_and_its_session(void **state) {
    silt_session *session = open_session(*state);
    SILT(silt_run(session, "CREATE TABLE t AS SELECT n FROM numbers", NULL, &error));
    char sql[] = "SELECT n FROM t WHERE 'a long enough text' || n <> 'a long enough text1'";
    struct ArrowArrayStream before = stream_of(session, sql);
    memset(sql, '?', sizeof sql - 1);
    struct ArrowArrayStream unread = stream_of(session, "SELECT n FROM numbers");
    SILT(silt_register_stream(session, "unread", &unread, &error));
    SILT(silt_run(session, "REPLACE TABLE t (other STRING); DROP VIEW numbers", NULL, &error));
    silt_close(session);
    assert_int_equal(sum_of(before), SUM_OF_NUMBERS - 1);
}

static void cancelling_stops_a_stream_and_not_the_next_statement(void **state) {
    silt_session *session = open_session(*state);
    struct ArrowArrayStream stream = stream_of(session, "SELECT a.n FROM numbers a, numbers b");
    struct ArrowArray rows;
    struct ArrowArray none;
    assert_int_equal(stream.get_next(&stream, &rows), 0);
    silt_cancel(session);
    assert_int_equal(stream.get_next(&stream, &none), EIO);
    assert_non_null(strstr(stream.get_last_error(&stream), "[CANCELLED]"));
    assert_int_equal(sum_of(stream_of(session, "SELECT n FROM d")), 45);
    assert_int_equal(stream.get_next(&stream, &none), EIO);
    stream.release(&stream);
    silt_close(session);
    rows.release(&rows);
}

static void a_committed_write_is_not_reported_as_cancelled(void **state) {
    silt_session *session = open_session(*state);
    struct ArrowArrayStream counts =
        stream_of(session, "CREATE TABLE t (n INT); INSERT INTO t VALUES 1, 2");
    silt_cancel(session);
    assert_int_equal(sum_of(counts), 2);
    silt_close(session);
}

static void steps_follow_the_script(void **state) {
    silt_session *session = open_session(*state);
    const char text[] = "SET a = 1;; SELECT ';' /* ; */; -- done";
    silt_script script = {.text = text, .size = sizeof text - 1};
    silt_result *result;
    SILT(silt_step(session, &script, &result, &error));
    assert_null(result);
    SILT(silt_step(session, &script, &result, &error));
    assert_non_null(result);
    assert_int_equal(script.size, 0);
    silt_result_close(result);
    assert_int_equal(silt_step(session, &script, &result, &error), SILT_DONE);
    silt_close(session);
}

static int refuse_text(void *context, const char *text, size_t size) {
    (void)context, (void)text, (void)size;
    return ENOSPC;
}

static void misuse_is_an_error(void **state) {
    silt_session *session = open_session(*state);
    silt_result *result;
    struct ArrowArrayStream released = {0};
    REFUSED(silt_run(NULL, "SELECT 1", &result, &error), "INVALID_ARGUMENT");
    REFUSED(silt_register_stream(session, "v", &released, &error), "INVALID_ARGUMENT");
    SILT(silt_run(session, "SET a = 1", &result, &error));
    REFUSED(silt_result_to_arrow(result, &released, &error), "INVALID_ARGUMENT");
    SILT(silt_run(session, "SELECT 1", &result, &error));
    REFUSED(silt_result_print(result, SILT_FORMAT_PARQUET, refuse_text, NULL, &error),
            "INVALID_ARGUMENT");
    SILT(silt_run(session, "SELECT 1", &result, &error));
    REFUSED(silt_result_print(result, SILT_FORMAT_CSV, refuse_text, NULL, &error), "IO_ERROR");
    assert_int_equal(silt_run(session, "SELEC", NULL, NULL), SILT_ERROR);
    silt_close(session);
}

static void parameters_are_values_or_an_arrow_row(void **state) {
    silt_session *session = open_session(*state);
    const silt_parameter values[] = {
        {.name = "n", .kind = SILT_BIGINT, .integer = 40},
        {.name = "text", .kind = SILT_STRING, .data = "a\0'", .size = 3},
        {.name = "day", .kind = SILT_STRING, .data = "2024-05-07", .size = 10, .type = "DATE"},
    };
    SILT(silt_bind(session, values, 3, &error));
    assert_int_equal(sum_of(stream_of(session, "SELECT :n + length(:text) + day(:day)")), 50);

    struct ArrowArrayStream stream =
        stream_of(session, "SELECT array(named_struct('x', 'a long enough text')) AS a, 2L AS b");
    struct ArrowSchema schema;
    struct ArrowArray row;
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &row), 0);
    SILT(silt_bind_arrow(session, &schema, &row, &error));
    row.release(&row);
    schema.release(&schema);
    stream.release(&stream);
    stream = stream_of(session, "SELECT length(?[0].x) * ? FROM range(3)");
    REFUSED(silt_bind_arrow(session, &schema, &row, &error), "INVALID_ARGUMENT");
    assert_int_equal(sum_of(stream), 108);
    REFUSED(silt_run(session, "SELECT :b", NULL, &error), "UNBOUND_SQL_PARAMETER");
    silt_close(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_stream_is_written_to_a_table_once),
        TEST(a_failing_stream_leaves_the_table_alone),
        TEST(a_result_outlives_later_statements_its_text_and_its_session),
        TEST(cancelling_stops_a_stream_and_not_the_next_statement),
        TEST(a_committed_write_is_not_reported_as_cancelled),
        TEST(steps_follow_the_script),
        TEST(parameters_are_values_or_an_arrow_row),
        TEST(misuse_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
