/* The command line's arguments. */
#pragma once

#include <stdbool.h>

#include "silt.h"

enum { EXIT_USAGE = 2 };

typedef struct Options {
    silt_options session;
    const char *statements;  /* or NULL, and then */
    const char *script_path; /* "-" for standard input */
    silt_format format;
    const char *output_path; /* or NULL */
    silt_format output_format;
    bool timing;
    silt_parameter *parameters; /* which point into the arguments */
    size_t parameter_count;
} Options;

/* Ends the program after help, the version or wrong usage. `room` holds `argc` parameters. */
Options options_parse(int argc, char **argv, silt_parameter *room);
