/* `silt run` and `silt serve`: the program becomes the Python that has the package. */
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program.h"
#include "text.h"

/* pip writes this script beside the program, and names in it the Python that it installed into. */
#define INSTALLED_SCRIPT "silt-run"
#define START_IN_ANY_PYTHON                                                                        \
    "import importlib.util, sys\n"                                                                 \
    "package = importlib.util.find_spec('silt')\n"                                                 \
    "if not package or not package.origin:\n"                                                      \
    "    sys.exit(f'silt: {sys.executable} lacks the package. In the folder of Silt, run: "        \
    "pip install \".[spark]\"')\n"                                                                 \
    "from silt._run import main\n"                                                                 \
    "main()"

static char *joined(const char *first, const char *separator, const char *second) {
    char *text;
    return must_have(asprintf(&text, "%s%s%s", first, separator, second) < 0 ? NULL : text);
}

/* The file `name` in the folder of `program`, or NULL if there is none. */
static char *beside(const char *program, const char *name) {
    char *real = strchr(program, '/') ? realpath(program, NULL) : NULL;
    char *path = real ? joined(dirname(real), "/", name) : NULL;
    free(real);
    if (path && access(path, F_OK) == 0)
        return path;
    free(path);
    return NULL;
}

/* In a checkout, `make` has built the package too. */
static void prefer_package_of_checkout(void) {
    char *module = beside("/proc/self/exe", "../python/silt/_core.abi3.so");
    if (!module)
        return;
    const char *others = getenv("PYTHONPATH");
    bool has_others = others && *others;
    char *path = joined(dirname(dirname(module)), has_others ? ":" : "", has_others ? others : "");
    setenv("PYTHONPATH", path, true);
    free(path);
    free(module);
}

/* Returns only if it fails. */
static silt_status become_python(char **operands, size_t operand_count, silt_error *error) {
    /* A wheel's program lies in its package, and is started under the name of its launcher. */
    char *script = beside("/proc/self/exe", INSTALLED_SCRIPT);
    if (!script)
        script = beside(program_invocation_name, INSTALLED_SCRIPT);

    char **words = (char **)must_have(calloc(operand_count + 4, sizeof *words));
    size_t count = 0;
    words[count++] = script ? script : "python3";
    if (!script) {
        prefer_package_of_checkout();
        words[count++] = "-c";
        words[count++] = START_IN_ANY_PYTHON;
    }
    for (size_t i = 0; i < operand_count; i++)
        words[count++] = operands[i];
    execvp(words[0], words);
    silt_status status = fail(error, "IO_ERROR", "cannot start %s: %s", words[0], strerror(errno));
    free((void *)words);
    free(script);
    return status;
}

silt_status run_job(const Arguments *arguments, silt_error *error) {
    const char *warehouse = option_value(arguments, OPTION_WAREHOUSE);
    if (warehouse)
        setenv("SILT_WAREHOUSE", warehouse, true);
    return become_python(arguments->operands, arguments->operand_count, error);
}

enum { SPARK_CONNECT_PORT = 15002, DEFAULT_SESSIONS = 100, DEFAULT_IDLE_SECONDS = 3600 };

/* An option goes to Python as NAME=VALUE. */
static char *text_word(const Arguments *arguments, OptionId id, const char *absent) {
    const char *value = option_value(arguments, id);
    return joined(OPTION_TABLE[id].spelling + strlen("--"), "=", value ? value : absent);
}

static char *number_word(OptionId id, uint64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    return joined(OPTION_TABLE[id].spelling + strlen("--"), "=", digits);
}

silt_status run_serve(const Arguments *arguments, silt_error *error) {
    int64_t port = option_number(arguments, OPTION_PORT, 0, SPARK_CONNECT_PORT);
    if (port > UINT16_MAX)
        wrong_usage("--port is at most %d", UINT16_MAX);
    int64_t threads = option_number(arguments, OPTION_THREADS, 1, 0);
    int64_t sessions = option_number(arguments, OPTION_MAX_SESSIONS, 1, DEFAULT_SESSIONS);
    int64_t idle_seconds = option_number(arguments, OPTION_IDLE_TIMEOUT, 1, DEFAULT_IDLE_SECONDS);
    char *words[] = {must_have(strdup("--serve")),
                     text_word(arguments, OPTION_HOST, "localhost"),
                     text_word(arguments, OPTION_TOKEN_FILE, ""),
                     text_word(arguments, OPTION_TLS_CERT, ""),
                     text_word(arguments, OPTION_TLS_KEY, ""),
                     text_word(arguments, OPTION_WAREHOUSE, ""),
                     number_word(OPTION_PORT, (uint64_t)port),
                     number_word(OPTION_THREADS, (uint64_t)threads),
                     number_word(OPTION_MAX_SESSIONS, (uint64_t)sessions),
                     number_word(OPTION_IDLE_TIMEOUT, (uint64_t)idle_seconds),
                     number_word(OPTION_MEMORY_LIMIT, option_size(arguments, OPTION_MEMORY_LIMIT))};
    silt_status status = become_python(words, COUNT_OF(words), error);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        free(words[i]);
    return status;
}
