/* SHOW TABLES: the catalog's tables, and then the temporary views. */
#include <fnmatch.h>

#include "base/name.h"
#include "commands/report.h"

/* Patterns are separated by |, and * stands for any characters. */
static Status split_patterns(Arena *arena, const char *text, Names *out, Error *err) {
    for (const char *start = text ? text : "*";; start++) {
        start += strspn(start, " ");
        const char *pattern;
        TRY(arena_text(arena, (Slice){start, strcspn(start, "| ")}, &pattern, err));
        TRY(LIST_PUSH(arena, *out, pattern, err));
        start = strchr(start, '|');
        if (!start)
            return STATUS_OK;
    }
}

static Status report_match(Report *report, Names patterns, const char *name, bool temporary,
                           Error *err) {
    FOR_EACH (pattern, patterns) {
        if (fnmatch(*pattern, name, FNM_CASEFOLD) != 0)
            continue;
        TRY(report_text(report, temporary ? "" : "default", err));
        TRY(report_text(report, name, err));
        return report_value(report, value_integer(temporary), err);
    }
    return STATUS_OK;
}

static Status check_database(const AstName *database, Error *err) {
    Names parts = database->parts;
    size_t first = parts.count == 2 && name_equals(parts.items[0], "spark_catalog");
    if (!parts.count || (parts.count == first + 1 && name_equals(parts.items[first], "default")))
        return STATUS_OK;
    return error_at(database->position, err, ERR_SCHEMA_NOT_FOUND,
                    "the database %s cannot be found: there is only `default`",
                    name_quoted(parts).text);
}

Status command_show_tables(Command *command, Error *err) {
    Arena *arena = &command->statement->arena;
    const Session *session = command->statement->session;
    Names patterns = {0};
    Names tables = {0};
    TRY(check_database(&command->ast->name, err));
    TRY(split_patterns(arena, command->ast->pattern, &patterns, err));
    TRY(catalog_list(&session->catalog, arena, &tables, err));

    const Field columns[] = {{.name = "namespace", .type = type_simple(TYPE_STRING)},
                             {.name = "tableName", .type = type_simple(TYPE_STRING)},
                             {.name = "isTemporary", .type = type_simple(TYPE_BOOLEAN)}};
    Report *report;
    TRY(report_create(command, columns, COUNT_OF(columns), &report, err));
    FOR_EACH (name, tables)
        TRY(report_match(report, patterns, *name, false, err));
    for (const View *view = session->views; view; view = view->next)
        TRY(report_match(report, patterns, view->name, true, err));
    return report_return(report, err);
}
