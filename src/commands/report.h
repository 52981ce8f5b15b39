/* A small result that a command builds cell by cell, row after row. It lives in the statement's
 * arena. */
#pragma once

#include "column/builder.h"
#include "commands/command.h"

typedef struct Report Report;

Status report_create(Command *command, const Field *columns, size_t count, Report **out,
                     Error *err);
/* With nullable STRING columns. */
Status report_create_text(Command *command, const char *const *names, size_t count, Report **out,
                          Error *err);

/* Each of these fills the next cell, and copies what it is given. */
Status report_value(Report *report, Value value, Error *err);
Status report_text(Report *report, const char *text_or_null, Error *err);
/* As a URL. */
Status report_location(Report *report, const char *location, Error *err);
Status report_json(Report *report, Slice padded_text, Error *err);
Status report_names(Report *report, Names names, Error *err);
Status report_properties(Report *report, const Properties *properties, Error *err);

/* Makes the rows the command's result. */
Status report_return(Report *report, Error *err);
/* The same for a batch, which it takes. */
Status command_return_batch(Command *command, const Type *schema, Batch *take, Error *err);
/* Makes the result two STRING columns, with a row for each pair whose value is not NULL. */
Status command_return_pairs(Command *command, const char *key_heading, const char *value_heading,
                            const Property *pairs, size_t count, Error *err);
