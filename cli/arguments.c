/* Reads the command line. Not with getopt, because SQL may begin with a "--" comment. */
#include "arguments.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "help.h"
#include "text.h"

static Arguments parsed;

void wrong_usage(const char *format, ...) {
    va_list values;
    va_start(values, format);
    char message[512];
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    fputs("silt: ", stderr);
    print_escaped(stderr, message, strlen(message));
    fprintf(stderr, "\nRun 'silt %s%s--help' for usage.\n",
            parsed.command ? parsed.command->name : "", parsed.command ? " " : "");
    exit(EXIT_USAGE);
}

const char *option_value(const Arguments *arguments, OptionId id) {
    for (size_t index = arguments->option_count; index-- > 0;) {
        if (arguments->options[index].id == id)
            return arguments->options[index].value;
    }
    return NULL;
}

int64_t parse_number(const char *text, const char *what, int64_t least) {
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (*end || end == text || number < least || errno)
        wrong_usage("%s takes a %swhole number, not '%s'", what, least ? "positive " : "", text);
    return number;
}

int64_t option_number(const Arguments *arguments, OptionId id, int64_t least, int64_t absent) {
    const char *text = option_value(arguments, id);
    return text ? parse_number(text, OPTION_TABLE[id].spelling, least) : absent;
}

/* Units are powers of 1024, as in Spark. */
size_t option_size(const Arguments *arguments, OptionId id) {
    static const char *const UNITS[][3] = {{"", "B", "B"},
                                           {"K", "KB", "KiB"},
                                           {"M", "MB", "MiB"},
                                           {"G", "GB", "GiB"},
                                           {"T", "TB", "TiB"}};
    const char *text = option_value(arguments, id);
    if (!text)
        return 0;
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
    wrong_usage("%s takes a size such as 512MB or 2GB, not '%s'", OPTION_TABLE[id].spelling, text);
}

static void answer_help_or_version(const char *argument) {
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0)
        help_print(stdout, parsed.command);
    else if (strcmp(argument, "--version") == 0)
        printf("silt %s\n", silt_version());
    else
        return;
    exit(EXIT_SUCCESS);
}

/* Takes any letter case, and leaves that of the choice. */
static bool match_choice(const char *choices, char *value) {
    for (size_t size; *choices; choices += size + (choices[size] == '|')) {
        size = strcspn(choices, "|");
        if (size == strlen(value) && starts_with(choices, value)) {
            memcpy(value, choices, size);
            return true;
        }
    }
    return false;
}

/* The value of "NAME VALUE" or "NAME=VALUE" at `*cursor`. */
static char *take_value(char ***cursor, const Option *option) {
    char *argument = **cursor;
    char *attached = strchr(argument, '=');
    if (!option->value && attached)
        wrong_usage("%s takes no value", option->spelling);
    if (!option->value)
        return argument;
    char *value = attached ? attached + 1 : *++*cursor;
    if (!value || !*value)
        wrong_usage("%s needs a value", option->spelling);
    if (strchr(option->value, '|') && !match_choice(option->value, value))
        wrong_usage("%s takes %s, not '%s'", option->spelling, option->value, value);
    return value;
}

static bool take_option(char ***cursor) {
    answer_help_or_version(**cursor);
    size_t size = strcspn(**cursor, "=");
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        const Option *option = &OPTION_TABLE[id];
        if ((parsed.command->options >> id & 1) && strlen(option->spelling) == size &&
            strncmp(option->spelling, **cursor, size) == 0) {
            parsed.options[parsed.option_count++] = (GivenOption){id, take_value(cursor, option)};
            return true;
        }
    }
    return false;
}

/* SQL that opens with a comment has a blank or a line break in it. */
static bool looks_like_option(const char *argument) {
    return argument[0] == '-' && argument[1] && !strpbrk(argument, " \t\n");
}

static void take_operand(char *argument) {
    const Command *command = parsed.command;
    if (parsed.operand_count == command->most_operands && !command->passes_on)
        wrong_usage("unexpected argument '%s': put a text that has blanks in one pair of quotes",
                    argument);
    parsed.operands[parsed.operand_count++] = argument;
}

static const Command *find_command(const char *name) {
    for (const Command *command = COMMANDS; command->name; command++) {
        if (strcmp(command->name, name) == 0)
            return command;
    }
    wrong_usage("unknown command '%s'", name);
}

const Arguments *arguments_parse(int argc, char **argv) {
    if (argc >= 2)
        answer_help_or_version(argv[1]);
    bool names_command = argc >= 2 && !looks_like_option(argv[1]);
    if (!names_command && !isatty(STDIN_FILENO)) {
        help_print(stderr, NULL);
        exit(EXIT_USAGE);
    }
    parsed.command = find_command(names_command ? argv[1] : "shell");
    parsed.operands = must_have(calloc((size_t)argc, sizeof *parsed.operands));
    parsed.options = must_have(calloc((size_t)argc, sizeof *parsed.options));
    bool options_ended = false;
    for (char **cursor = argv + 1 + names_command; *cursor; cursor++) {
        if (parsed.command->passes_on && parsed.operand_count) {
            take_operand(*cursor);
        } else if (strcmp(*cursor, "--") == 0) {
            options_ended = true;
        } else if (!take_option(&cursor)) {
            if (!options_ended && looks_like_option(*cursor))
                wrong_usage("unknown option '%s'", *cursor);
            take_operand(*cursor);
        }
    }
    if (parsed.operand_count < parsed.command->least_operands)
        wrong_usage("%s takes %s", parsed.command->name, parsed.command->operands);
    return &parsed;
}
