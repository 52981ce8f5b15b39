/* EXPLAIN: what a statement would do, a row for each line. */
#include "commands/report.h"

Status command_explain(Command *command, Error *err) {
    SCOPED(bytes_release) Bytes text = {.budget = command->statement->arena.budget};
    Command explained = {
        .statement = command->statement, .ast = command->ast->explained, .explanation = &text};
    TRY(command_run(&explained, err));

    Report *report;
    TRY(report_create_text(command, (const char *[]){"plan"}, 1, &report, err));
    for (Slice rest = bytes_slice(&text); rest.size;) {
        const char *end = memchr(rest.data, '\n', rest.size);
        Slice line = {rest.data, end ? (size_t)(end - rest.data) : rest.size};
        TRY(report_value(report, value_bytes(line), err));
        rest = slice_from(rest, line.size + (end != NULL));
    }
    return report_return(report, err);
}
