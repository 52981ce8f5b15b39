/* The `silt` program: runs a script statement by statement and prints each result. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "allocator.h"
#include "options.h"

static silt_session *session;
static volatile sig_atomic_t stop_signal;

static void cancel(int signal_number) {
    stop_signal = signal_number;
    silt_cancel(session); /* NOLINT(bugprone-signal-handler): documented as safe here */
}

/* The first Ctrl-C cancels, so that half-written files are removed; a second ends the program.
 * A signal that the parent ignores, as a shell does for a background job, stays ignored. */
static void cancel_on(int signal_number) {
    struct sigaction action = {.sa_handler = cancel, .sa_flags = SA_RESETHAND};
    struct sigaction previous;
    if (sigaction(signal_number, NULL, &previous) == 0 && previous.sa_handler != SIG_IGN)
        sigaction(signal_number, &action, NULL);
}

static silt_status cannot_read(const char *path, const char *reason, silt_error *error) {
    snprintf(error->error_class, sizeof error->error_class, "IO_ERROR");
    snprintf(error->message, sizeof error->message, "cannot read %s: %s", path, reason);
    return SILT_ERROR;
}

static silt_status read_script(const char *path, silt_script *script, silt_error *error) {
    static char *text;
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    size_t capacity = 0;
    ssize_t size = file ? getdelim(&text, &capacity, '\0', file) : -1;
    if (!file || (size < 0 && !feof(file)) || ferror(file))
        return cannot_read(path, strerror(errno), error);
    script->text = size > 0 ? text : "";
    script->size = size > 0 ? (size_t)size : 0;
    if (strlen(script->text) != script->size)
        return cannot_read(path, "it holds a NUL byte, so it is not UTF-8 text", error);
    if (strncmp(script->text, "\xEF\xBB\xBF", 3) == 0) {
        script->text += 3;
        script->size -= 3;
    }
    return SILT_OK;
}

static int write_output(void *context, const char *text, size_t size) {
    (void)context;
    while (size) {
        ssize_t written = write(STDOUT_FILENO, text, size);
        if (written < 0)
            return errno;
        text += written;
        size -= (size_t)written;
        if (size && stop_signal)
            return EINTR;
    }
    return 0;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static silt_status deliver(silt_result *result, const Options *options, bool last,
                           silt_error *error) {
    if (!result)
        return SILT_OK;
    if (last && options->output_path)
        return silt_result_save(result, options->output_format, options->output_path, error);
    return silt_result_print(result, options->format, write_output, NULL, error);
}

/* A message may quote data, which must not steer the terminal. */
static void report(const silt_error *error) {
    char message[sizeof error->message];
    memcpy(message, error->message, sizeof message);
    for (char *byte = message; *byte; byte++) {
        if (((unsigned char)*byte < ' ' && *byte != '\n' && *byte != '\t') || *byte == 0x7f)
            *byte = '?';
    }
    fprintf(stderr, "[%s] %s\n", error->error_class, message);
}

static silt_status run_script(silt_script *script, const Options *options, silt_error *error) {
    bool has_result = false;
    while (script->size) {
        if (stop_signal)
            return SILT_ERROR;
        double start = seconds_now();
        silt_result *result = NULL;
        silt_status status = silt_step(session, script, &result, error);
        if (status == SILT_DONE)
            break;
        silt_error warning;
        if (silt_take_warning(session, &warning)) {
            fputs("silt: warning: ", stderr);
            report(&warning);
        }
        has_result = result != NULL;
        if (status != SILT_OK || deliver(result, options, script->size == 0, error) != SILT_OK)
            return SILT_ERROR;
        if (options->timing)
            fprintf(stderr, "time: %.6f s\n", seconds_now() - start);
    }
    if (options->output_path && !has_result)
        fprintf(stderr, "silt: the last statement has no result, so %s was not written\n",
                options->output_path);
    return SILT_OK;
}

static silt_status run(const Options *options, silt_error *error) {
    silt_script script = {0};
    if (options->statements)
        script = (silt_script){.text = options->statements, .size = strlen(options->statements)};
    else if (read_script(options->script_path, &script, error) != SILT_OK)
        return SILT_ERROR;
    if (silt_open(&options->session, &session, error) != SILT_OK ||
        silt_bind(session, options->parameters, options->parameter_count, error) != SILT_OK)
        return SILT_ERROR;
    cancel_on(SIGINT);
    cancel_on(SIGTERM);
    return run_script(&script, options, error);
}

int main(int argc, char **argv) {
    static silt_parameter *parameters;
    parameters = calloc((size_t)argc, sizeof *parameters);
    if (!parameters)
        return EXIT_FAILURE;
    Options options = options_parse(argc, argv, parameters);
    allocator_tune();
    /* A file size limit then fails the write, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);

    silt_error error = {"CANCELLED", "the script was cancelled"};
    silt_status status = run(&options, &error);
    if (status != SILT_OK)
        report(&error);
    /* Dying of the signal tells a calling shell to stop too. */
    if (status != SILT_OK && stop_signal)
        raise(stop_signal);
#ifdef __SANITIZE_ADDRESS__
    silt_close(session);
    return status == SILT_OK ? EXIT_SUCCESS : EXIT_FAILURE;
#else
    /* All is written and synced, and the kernel frees memory faster than we would. */
    _exit(status == SILT_OK ? EXIT_SUCCESS : EXIT_FAILURE);
#endif
}
