/* Silt: Delta Lake tables through Spark SQL.
 *
 * A session runs statements one at a time. A statement that has rows gives a result, which is read
 * once: as an Arrow stream, as text, or into a file. A query does its work as it is read; every
 * other statement is finished, and durable, when the call that ran it returns.
 *
 * A session and its results are used by one thread at a time; only silt_cancel and
 * silt_get_progress may be called at any moment. Sessions are independent, and any number of them,
 * in any processes, may share a table. All text is UTF-8. Arguments are borrowed unless a comment
 * says that they are taken. */
#ifndef SILT_H
#define SILT_H

#include <stddef.h>

#include "silt_arrow.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SILT_API __attribute__((visibility("default")))

typedef enum silt_status {
    SILT_OK = 0,
    SILT_ERROR = 1,
    SILT_DONE = 2, /* only from silt_step: no statement was left */
} silt_status;

/* Filled by a call that returns SILT_ERROR. Every call accepts NULL in its place. */
typedef struct silt_error {
    char error_class[128]; /* Spark's or Delta's where they have one: "TABLE_OR_VIEW_NOT_FOUND" */
    char message[2048];
} silt_error;

/* "MAJOR.MINOR.PATCH" */
SILT_API const char *silt_version(void);

/* For a host that leaves malloc untuned: from now on, in all sessions, large blocks come from a
 * heap of the library's own on huge pages. It keeps up to 128 MiB of empty regions for later,
 * and up to 896 MiB more that the kernel may take back whenever it needs them. */
SILT_API void silt_keep_own_heap(void);

/* ---- Sessions ---- */

typedef struct silt_session silt_session;

/* A zeroed field takes its default. */
typedef struct silt_options {
    const char *warehouse;     /* of named tables: $SILT_WAREHOUSE, else ./silt-warehouse */
    size_t threads;            /* the cores that the process may use */
    size_t memory_limit_bytes; /* four fifths of the memory that the process may use */
} silt_options;

/* Touches no file and starts no thread yet. `options` may be NULL. */
SILT_API silt_status silt_open(const silt_options *options, silt_session **session,
                               silt_error *error);
/* Results and streams that are still open can be read to their end; the session's resources go
 * with the last of them. Accepts NULL. */
SILT_API void silt_close(silt_session *session);

/* As SET does, for a key and a value that need no quoting. */
SILT_API silt_status silt_set(silt_session *session, const char *key, const char *value,
                              silt_error *error);
/* Opens an independent session with this one's options, settings, database and functions. */
SILT_API silt_status silt_duplicate(silt_session *session, silt_session **copy, silt_error *error);
/* Likewise, but both, and the new one's duplicates, have one memory limit between them. */
SILT_API silt_status silt_open_beside(silt_session *session, silt_session **other,
                                      silt_error *error);

/* Makes the running statement, or the result that is being read, fail soon with CANCELLED; the
 * table is unchanged unless the commit had begun. It has no effect on later statements. Safe from
 * any thread and from a signal handler. */
SILT_API void silt_cancel(silt_session *session);

/* Work goes in steps, such as inferring a file's types and then writing its rows. How many there
 * will be is not known ahead. */
typedef struct silt_progress {
    size_t step;     /* from 1; 0 while nothing has begun that can be measured */
    double fraction; /* of that step, from 0 to 1 */
} silt_progress;

/* How far the latest statement, or the reading of a result, has come. Safe from any thread. */
SILT_API silt_progress silt_get_progress(const silt_session *session);

/* ---- Statements ---- */

typedef struct silt_result silt_result;

/* Runs a script's statements, which semicolons separate, up to the first that fails. `*result` is
 * the last one's, or NULL if it has none. Results that are not handed out, the last too if `result`
 * is NULL, are computed and dropped. */
SILT_API silt_status silt_run(silt_session *session, const char *script, silt_result **result,
                              silt_error *error);

/* What is left of a script. Starts as `{text, size}`. */
typedef struct silt_script {
    const char *text;
    size_t size;
    uint32_t line, column; /* passed so far, for the positions in error messages */
} silt_script;

/* For a prompt: the bytes of `text` up to and with its first statement's semicolon, or all of them
 * if it has no statement. 0 means that the statement is not finished. */
SILT_API size_t silt_statement_size(const char *text, size_t size);

/* Runs the script's next statement and moves past it. `script->size` is 0 once only blanks,
 * comments and semicolons would be left. `*result` is NULL if the statement has none.
 * Earlier results may stay open, and go on reading the table versions that they started with. */
SILT_API silt_status silt_step(silt_session *session, silt_script *script, silt_result **result,
                               silt_error *error);

/* Returns 1, once, and fills `warning` if something went wrong after a commit that stands, such as
 * the update of a table's manifests. Else returns 0. Only the latest warning is kept. */
SILT_API int silt_take_warning(silt_session *session, silt_error *warning);

typedef enum silt_kind {
    SILT_NULL,
    SILT_BOOLEAN,
    SILT_BIGINT,
    SILT_DOUBLE,
    SILT_STRING,
    SILT_BINARY,
} silt_kind;

typedef struct silt_parameter {
    const char *name; /* for :name; may be NULL */
    silt_kind kind;
    int64_t integer; /* of a BOOLEAN or BIGINT */
    double real;
    const char *data; /* of a STRING or BINARY */
    size_t size;
    const char *type; /* if not NULL, the value is cast to it: "DATE", "DECIMAL(12, 2)" */
} silt_parameter;

/* Sets the values of the parameter markers in all later statements, in place of earlier ones; a
 * failure leaves none. Each statement's `?` take them in order, from the first. They are copied,
 * and are never read as SQL. */
SILT_API silt_status silt_bind(silt_session *session, const silt_parameter *parameters,
                               size_t count, silt_error *error);
/* The same for the fields of a struct array of one row, which may have any type. */
SILT_API silt_status silt_bind_arrow(silt_session *session, const struct ArrowSchema *schema,
                                     const struct ArrowArray *array, silt_error *error);

/* Makes `stream` the temporary view `name`, in place of any other of that name. Takes the stream,
 * also on failure. It is pulled as a statement needs it, from any thread but by one at a time, and
 * can be read once: a second read is the error STREAM_ALREADY_READ. */
SILT_API silt_status silt_register_stream(silt_session *session, const char *name,
                                          struct ArrowArrayStream *stream, silt_error *error);

/* ---- The host's own functions ---- */

/* One batch of a call. The function may move the arguments away; the library releases the rest. */
typedef struct silt_call {
    struct ArrowSchema arguments_schema; /* a struct with a field for each argument */
    struct ArrowArray arguments;
    struct ArrowSchema result_schema; /* both come zeroed, for the function to fill */
    struct ArrowArray result;         /* a value of the return type for each row */
} silt_call;

/* It takes any arguments, and also sees NULLs. The callbacks may come from any thread, and several
 * at once; they must not use the session. */
typedef struct silt_function {
    const char *return_type; /* as SQL spells it, or in Spark's JSON form */
    int deterministic;       /* if so, it may run once for equal rows, or while names are checked */
    void *context;
    /* On failure it fills `error->message`, and the statement fails with FUNCTION_FAILED. */
    silt_status (*call)(void *context, silt_call *call, silt_error *error);
    void (*release)(void *context); /* may be NULL */
} silt_function;

/* Makes a scalar function callable as `name`, in place of any other of that name. Takes the
 * context, also on failure. */
SILT_API silt_status silt_register_function(silt_session *session, const char *name,
                                            const silt_function *function, silt_error *error);

/* ---- Frames and trees: what a DataFrame library is built on ---- */

/* Rows or a query without a name. It never changes, and keeps alive whatever it reads. Any thread
 * may release it at any moment, also after the session was closed. */
typedef struct silt_frame silt_frame;

/* A statement or a relation in the JSON form of docs/tree.md. */
typedef struct silt_tree {
    const char *json;
    size_t size;
    silt_frame *const *frames; /* which its `frame` nodes index */
    size_t frame_count;
} silt_tree;

/* As silt_run, for one statement. */
SILT_API silt_status silt_run_tree(silt_session *session, const silt_tree *tree,
                                   silt_result **result, silt_error *error);
/* Checks a query's names and types without running it. `*schema` is the result's type in Spark's
 * JSON form, valid until the session's next call. It is NULL, and nothing is done, if the tree is
 * a statement other than a query. */
SILT_API silt_status silt_describe_tree(silt_session *session, const silt_tree *tree,
                                        const char **schema, silt_error *error);

/* A query, which is checked now and run at each use: it sees the tables as they are then, and the
 * temporary views as they are now. */
SILT_API silt_status silt_frame_of_tree(silt_session *session, const silt_tree *tree,
                                        silt_frame **frame, silt_error *error);
/* Takes the stream, as silt_register_stream does; it can be read once. */
SILT_API silt_status silt_frame_of_stream(silt_session *session, struct ArrowArrayStream *stream,
                                          silt_frame **frame, silt_error *error);
/* Takes the result, computes its rows and holds them, on disk if need be, to be read many times. */
SILT_API silt_status silt_frame_of_result(silt_result *result, silt_frame **frame,
                                          silt_error *error);
/* Accepts NULL. */
SILT_API void silt_frame_release(silt_frame *frame);
/* Makes the frame the temporary view `name`, which may be "global_temp.NAME". */
SILT_API silt_status silt_register_frame(silt_session *session, const char *name, silt_frame *frame,
                                         int replace, silt_error *error);
/* The result's type in Spark's JSON form, valid until the result is taken. */
SILT_API silt_status silt_result_schema(silt_result *result, const char **schema,
                                        silt_error *error);

/* ---- Results. Each call here takes the result, also on failure. ---- */

/* Accepts NULL. */
SILT_API void silt_result_close(silt_result *result);

/* The rows are computed as the stream is pulled. A failure's get_last_error is "[CLASS] message".
 * The arrays that it hands out need neither the stream nor the session. */
SILT_API silt_status silt_result_to_arrow(silt_result *result, struct ArrowArrayStream *stream,
                                          silt_error *error);

typedef enum silt_format {
    SILT_FORMAT_TABLE,   /* aligned for a terminal, with control characters escaped */
    SILT_FORMAT_CSV,     /* RFC 4180 with a header row; NULL is nothing and "" the empty string */
    SILT_FORMAT_JSONL,   /* an object a line */
    SILT_FORMAT_PARQUET, /* only to a file */
} silt_format;

/* Gets whole lines, on the calling thread. Returns 0, or an errno value to stop with IO_ERROR. */
typedef int (*silt_writer)(void *context, const char *text, size_t size);

/* Nothing is written, not even a header, until the first rows have been computed. */
SILT_API silt_status silt_result_print(silt_result *result, silt_format format, silt_writer writer,
                                       void *context, silt_error *error);

/* SILT_FORMAT_TABLE within bounds; 0 is none. To fit `width` terminal columns, long texts are cut
 * and then columns are left out, but a lone column is wrapped. Reading stops after `rows`. The
 * table says what is missing. */
SILT_API silt_status silt_result_print_fitted(silt_result *result, size_t width, size_t rows,
                                              silt_writer writer, void *context, silt_error *error);

/* The file appears whole and synced, in place of any older one, which a failure leaves alone,
 * unless its class is COMMIT_OUTCOME_UNKNOWN. */
SILT_API silt_status silt_result_save(silt_result *result, silt_format format, const char *path,
                                      silt_error *error);

/* Reads the first `*size` bytes of a file, local or in a store. A shorter file lowers `*size`. */
SILT_API silt_status silt_file_peek(silt_session *session, const char *path, void *buffer,
                                    size_t *size, silt_error *error);
/* Either may be in a store. The copy appears as that of silt_result_save does. */
SILT_API silt_status silt_file_copy(silt_session *session, const char *from, const char *to,
                                    silt_error *error);

#ifdef __cplusplus
}
#endif

#endif
