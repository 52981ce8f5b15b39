/* Files as they are, wherever they live. */
#include "api/handles.h"
#include "store/publish.h"

enum { COPY_STEP_BYTES = 4 << 20 };

static Status open_input(Arena *arena, const char *location, InputFile **out, Error *err) {
    const char *path;
    TRY(store_resolve(arena, location, &path, err));
    return input_open(arena->budget, path, out, err);
}

static Status read_start(silt_session *handle, const char *path, void *out, size_t *size,
                         Error *err) {
    TRY(api_begin_call(handle, path, "path", err));
    TRY(api_require(out, "buffer", err));
    TRY(api_require(size, "size", err));
    SCOPED(statement_release) Statement statement;
    statement_begin(&statement, handle->session);
    SCOPED(input_close) InputFile *file = NULL;
    TRY(open_input(&statement.arena, path, &file, err));
    *size = MIN(*size, input_size(file));
    return input_read(file, 0, *size, out, err);
}

silt_status silt_file_peek(silt_session *session, const char *path, void *buffer, size_t *size,
                           silt_error *error) {
    Error err;
    return api_return(read_start(session, path, buffer, size, &err), &err, error);
}

static Status copy(silt_session *handle, const char *from, const char *to, Error *err) {
    TRY(api_begin_call(handle, from, "source", err));
    TRY(api_require(to, "target", err));
    SCOPED(statement_release) Statement statement;
    statement_begin(&statement, handle->session);
    SCOPED(input_close) InputFile *input = NULL;
    SCOPED(output_close) OutputFile *output = NULL;
    TRY(open_input(&statement.arena, from, &input, err));
    TRY(store_resolve(&statement.arena, to, &to, err));
    TRY(output_open(statement.arena.budget, to, OUTPUT_REPLACE, &output, err));
    uint64_t size = input_size(input);
    for (uint64_t done = 0; done < size; done += COPY_STEP_BYTES) {
        TRY(runtime_check(&handle->session->runtime, err));
        TRY(output_copy(output, input, done, MIN(size - done, COPY_STEP_BYTES), err));
    }
    return output_publish(output, err);
}

silt_status silt_file_copy(silt_session *session, const char *from, const char *to,
                           silt_error *error) {
    Error err;
    return api_return(copy(session, from, to, &err), &err, error);
}
