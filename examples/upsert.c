/* Upserts into a Delta table, prints it, and reads a result through Arrow.
 *
 *   cc -Iinclude examples/upsert.c -Lbuild -lsilt -Wl,-rpath,build -o upsert && ./upsert WAREHOUSE
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <silt.h>

static silt_error error;

static void check(silt_status status) {
    if (status == SILT_OK)
        return;
    fprintf(stderr, "[%s] %s\n", error.error_class, error.message);
    exit(EXIT_FAILURE);
}

static int write_text(void *file, const char *text, size_t size) {
    return fwrite(text, 1, size, file) == size ? 0 : errno;
}

/* The first value of a result whose first column is a BIGINT that is not NULL. */
static int64_t first_value(silt_result *result) {
    struct ArrowArrayStream stream;
    struct ArrowArray rows;
    check(silt_result_to_arrow(result, &stream, &error));
    if (stream.get_next(&stream, &rows) != 0) {
        fprintf(stderr, "%s\n", stream.get_last_error(&stream));
        exit(EXIT_FAILURE);
    }
    const struct ArrowArray *column = rows.children[0];
    int64_t value = ((const int64_t *)column->buffers[1])[column->offset];
    rows.release(&rows);
    stream.release(&stream);
    return value;
}

int main(int argc, char **argv) {
    silt_options options = {.warehouse = argc > 1 ? argv[1] : NULL};
    silt_session *session;
    silt_result *result;
    check(silt_open(&options, &session, &error));

    check(silt_run(session,
                   "CREATE OR REPLACE TABLE items (id INT, stock INT);"
                   "INSERT INTO items VALUES (1, 10), (2, 20);"
                   "MERGE INTO items USING (SELECT * FROM VALUES (2, 25), (3, 7) v(id, stock)) s"
                   "  ON items.id = s.id"
                   "  WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
                   NULL, &error));

    check(silt_run(session, "SELECT * FROM items ORDER BY id", &result, &error));
    check(silt_result_print(result, SILT_FORMAT_CSV, write_text, stdout, &error));

    check(silt_run(session, "SELECT sum(stock) FROM items", &result, &error));
    printf("total %" PRId64 "\n", first_value(result));

    silt_close(session);
    return EXIT_SUCCESS;
}
