/* Reads the arguments of `silt sql`. Not with getopt, because SQL may begin with a "--" comment. */
#include "options.h"

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char HELP[] =
    "Silt runs Spark SQL on Delta Lake tables.\n"
    "\n"
    "Usage:\n"
    "  silt sql [OPTIONS] \"STATEMENT; STATEMENT; ...\"\n"
    "  silt sql [OPTIONS] -f FILE       (- is standard input)\n"
    "\n"
    "Options:\n"
    "  --format table|csv|jsonl  how results print (table on a terminal, else csv)\n"
    "  -o FILE                   write the last result to a .parquet, .csv or .jsonl file\n"
    "  --param NAME[:TYPE]=VALUE the value of :NAME, or of the next ? (a STRING, unless typed)\n"
    "  --warehouse DIR           where named tables live ($SILT_WAREHOUSE, else ./silt-warehouse)\n"
    "  --threads N               how many threads work (all cores)\n"
    "  --memory-limit SIZE       such as 512MB or 2GB (four fifths of the machine's)\n"
    "  --timing                  print each statement's time on standard error\n"
    "  -h, --help                print this help\n"
    "  --version                 print the version\n"
    "\n"
    "Examples:\n"
    "  silt sql \"CREATE TABLE people AS SELECT * FROM read_files('people.csv')\"\n"
    "  silt sql \"MERGE INTO people p USING read_files('changes.csv') c ON p.id = c.id\n"
    "            WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *\"\n"
    "  silt sql 'SELECT * FROM delta.`/data/events` VERSION AS OF 3' -o events.parquet\n";

__attribute__((format(printf, 1, 2))) static _Noreturn void wrong_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("silt: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\nRun 'silt --help' for usage.\n", stderr);
    va_end(arguments);
    exit(EXIT_USAGE);
}

static void answer_help_or_version(const char *argument) {
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0)
        fputs(HELP, stdout);
    else if (strcmp(argument, "--version") == 0)
        printf("silt %s\n", silt_version());
    else
        return;
    exit(EXIT_SUCCESS);
}

static size_t parse_threads(const char *text) {
    char *end;
    errno = 0;
    long long count = strtoll(text, &end, 10);
    if (*end || count < 1 || errno)
        wrong_usage("--threads takes a positive whole number, not '%s'", text);
    return (size_t)count;
}

/* Units are powers of 1024, as in Spark. */
static size_t parse_size(const char *text) {
    static const char *const UNITS[][3] = {{"", "B", "B"},
                                           {"K", "KB", "KiB"},
                                           {"M", "MB", "MiB"},
                                           {"G", "GB", "GiB"},
                                           {"T", "TB", "TiB"}};
    char *unit;
    double bytes = strtod(text, &unit);
    unit += strspn(unit, " ");
    for (size_t power = 0; power < sizeof UNITS / sizeof *UNITS; power++, bytes *= 1024) {
        for (size_t spelling = 0; spelling < 3; spelling++) {
            if (strcasecmp(unit, UNITS[power][spelling]) == 0 && bytes >= 1 &&
                bytes < (double)SIZE_MAX)
                return (size_t)bytes;
        }
    }
    wrong_usage("--memory-limit takes a size such as 512MB or 2GB, not '%s'", text);
}

static silt_format parse_format(const char *text) {
    if (strcmp(text, "table") == 0)
        return SILT_FORMAT_TABLE;
    if (strcmp(text, "csv") == 0)
        return SILT_FORMAT_CSV;
    if (strcmp(text, "jsonl") == 0)
        return SILT_FORMAT_JSONL;
    wrong_usage("--format takes table, csv or jsonl, not '%s'", text);
}

static silt_format format_of_path(const char *path) {
    const char *extension = strrchr(path, '.');
    if (extension && strcasecmp(extension, ".parquet") == 0)
        return SILT_FORMAT_PARQUET;
    if (extension && strcasecmp(extension, ".csv") == 0)
        return SILT_FORMAT_CSV;
    if (extension && strcasecmp(extension, ".jsonl") == 0)
        return SILT_FORMAT_JSONL;
    wrong_usage("-o takes a file ending in .parquet, .csv or .jsonl, not '%s'", path);
}

/* Cuts the argument into its parts. */
static silt_parameter parse_parameter(char *text) {
    char *value = strchr(text, '=');
    if (!value)
        wrong_usage("--param takes NAME=VALUE or NAME:TYPE=VALUE, not '%s'", text);
    *value++ = '\0';
    char *type = strchr(text, ':');
    if (type)
        *type++ = '\0';
    return (silt_parameter){
        .name = text, .kind = SILT_STRING, .data = value, .size = strlen(value), .type = type};
}

/* The value of "NAME VALUE" or "NAME=VALUE" at `*cursor`, or NULL if that is another option. */
static char *value_of(char ***cursor, const char *name) {
    size_t length = strlen(name);
    char *argument = **cursor;
    if (strncmp(argument, name, length) != 0 || (argument[length] && argument[length] != '='))
        return NULL;
    char *value = argument[length] ? argument + length + 1 : *++*cursor;
    if (!value || !*value)
        wrong_usage("%s needs a value", name);
    return value;
}

static bool parse_option(char ***cursor, Options *options) {
    char *value;
    answer_help_or_version(**cursor);
    if (strcmp(**cursor, "--timing") == 0) {
        options->timing = true;
        return true;
    }
    /* NOLINTBEGIN(bugprone-assignment-in-if-condition) */
    if ((value = value_of(cursor, "--format"))) {
        options->format = parse_format(value);
    } else if ((value = value_of(cursor, "--param"))) {
        options->parameters[options->parameter_count++] = parse_parameter(value);
    } else if ((value = value_of(cursor, "--warehouse"))) {
        options->session.warehouse = value;
    } else if ((value = value_of(cursor, "--threads"))) {
        options->session.threads = parse_threads(value);
    } else if ((value = value_of(cursor, "--memory-limit"))) {
        options->session.memory_limit_bytes = parse_size(value);
    } else if ((value = value_of(cursor, "-o"))) {
        options->output_path = value;
        options->output_format = format_of_path(value);
    } else if ((value = value_of(cursor, "-f"))) {
        if (options->script_path)
            wrong_usage("-f can be given only once");
        options->script_path = value;
    }
    /* NOLINTEND(bugprone-assignment-in-if-condition) */
    return value != NULL;
}

/* SQL that opens with a comment has a blank or a line break in it. */
static bool looks_like_option(const char *argument) {
    return argument[0] == '-' && !strpbrk(argument, " \t\n");
}

Options options_parse(int argc, char **argv, silt_parameter *room) {
    if (argc < 2) {
        fputs(HELP, stderr);
        exit(EXIT_USAGE);
    }
    answer_help_or_version(argv[1]);
    if (strcmp(argv[1], "sql") != 0)
        wrong_usage("unknown command '%s'", argv[1]);

    Options options = {.format = isatty(STDOUT_FILENO) ? SILT_FORMAT_TABLE : SILT_FORMAT_CSV,
                       .parameters = room};
    for (char **cursor = argv + 2; *cursor; cursor++) {
        if (strcmp(*cursor, "--") == 0 || parse_option(&cursor, &options))
            continue;
        if (looks_like_option(*cursor))
            wrong_usage("unknown option '%s'", *cursor);
        if (options.statements)
            wrong_usage("unexpected argument '%s': put all the SQL in one pair of quotes", *cursor);
        options.statements = *cursor;
    }
    if (!options.statements == !options.script_path)
        wrong_usage("give either the SQL or -f FILE");
    return options;
}
