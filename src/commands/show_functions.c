/* SHOW FUNCTIONS and DESCRIBE FUNCTION. */
#include <ctype.h>

#include "base/name.h"
#include "commands/report.h"
#include "plan/function_list.h"

Status command_show_functions(Command *command, Error *err) {
    FunctionInfos functions = {0};
    if (!command->ast->functions.only_users)
        TRY(function_list(&command->statement->arena, &functions, err));
    Report *report;
    TRY(report_create_text(command, (const char *[]){"function"}, 1, &report, err));
    FOR_EACH (function, functions)
        if (name_is_like(function->name, command->ast->functions.pattern))
            TRY(report_text(report, function->name, err));
    return report_return(report, err);
}

/* `name(string, int?) -> string` */
static Status print_call(const FunctionInfo *function, Bytes *out, Error *err) {
    const char *words = function->signature, *arrow = words + strcspn(words, "-");
    TRY(bytes_printf(out, err, "%s(", function->name));
    for (const char *at = words; at < arrow; at++) {
        if (*at != ' ')
            TRY(bytes_append_byte(out, (uint8_t)*at, err));
        else if (at > words && isalpha((unsigned char)at[1]))
            TRY(bytes_append_text(out, ", ", err));
    }
    return bytes_printf(out, err, ")%s%s", *arrow ? " " : "", arrow);
}

static Status report_line(Report *report, Bytes *line, Error *err) {
    TRY(report_value(report, value_bytes(bytes_slice(line)), err));
    line->size = 0;
    return STATUS_OK;
}

static Status describe(Command *command, const FunctionInfo *function, Error *err) {
    SCOPED(bytes_release) Bytes line = {.budget = command->statement->arena.budget};
    Report *report;
    TRY(report_create_text(command, (const char *[]){"function_desc"}, 1, &report, err));
    TRY(bytes_printf(&line, err, "Function: %s", function->name));
    TRY(report_line(report, &line, err));
    TRY(bytes_printf(&line, err, "Kind: %s", function->kind));
    TRY(report_line(report, &line, err));
    TRY(bytes_append_text(&line, "Usage: ", err));
    TRY(print_call(function, &line, err));
    TRY(bytes_printf(&line, err, " - %s.", function->description));
    TRY(report_line(report, &line, err));
    return report_return(report, err);
}

Status command_describe_function(Command *command, Error *err) {
    const char *name = command->ast->functions.pattern;
    FunctionInfos functions = {0};
    TRY(function_list(&command->statement->arena, &functions, err));
    FOR_EACH (function, functions)
        if (name_equals(function->name, name))
            return describe(command, function, err);
    return error_set(err, ERR_UNRESOLVED_ROUTINE, "cannot resolve the function `%s`", name);
}
