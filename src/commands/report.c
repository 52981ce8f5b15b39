/* Results that commands build themselves. */
#include "commands/report.h"

#include "formats/json/json_tree.h"

struct Report {
    Command *command;
    const Type *schema;
    VectorBuilder **builders;
    size_t cell_count;
};

static void release_builder(void *builder) {
    builder_destroy(builder);
}

Status report_create(Command *command, const Field *columns, size_t count, Report **out,
                     Error *err) {
    Arena *arena = &command->statement->arena;
    Report *report;
    TRY(ARENA_NEW(arena, report, err));
    report->command = command;
    TRY(type_struct(arena, columns, count, &report->schema, err));
    TRY(ARENA_ARRAY(arena, report->builders, count, err));
    for (size_t i = 0; i < count; i++) {
        TRY(builder_create(arena->budget, columns[i].type, &report->builders[i], err));
        TRY(arena_defer(arena, release_builder, &report->builders[i], err));
    }
    *out = report;
    return STATUS_OK;
}

static Status create_uniform(Command *command, const char *const *names, size_t count,
                             TypeKind kind, Report **out, Error *err) {
    Field *columns;
    TRY(ARENA_ARRAY(&command->statement->arena, columns, count, err));
    for (size_t i = 0; i < count; i++)
        columns[i] = (Field){.name = names[i], .type = type_simple(kind), .nullable = true};
    return report_create(command, columns, count, out, err);
}

Status report_create_text(Command *command, const char *const *names, size_t count, Report **out,
                          Error *err) {
    return create_uniform(command, names, count, TYPE_STRING, out, err);
}

static VectorBuilder *next_cell(Report *report) {
    return report->builders[report->cell_count++ % report->schema->field_count];
}

static Status append_text(VectorBuilder *builder, const char *text, Error *err) {
    return builder_append_value(builder, text ? value_bytes(slice_of(text)) : VALUE_NULL, err);
}

Status report_value(Report *report, Value value, Error *err) {
    return builder_append_value(next_cell(report), value, err);
}

Status report_text(Report *report, const char *text_or_null, Error *err) {
    return append_text(next_cell(report), text_or_null, err);
}

Status report_location(Report *report, const char *location, Error *err) {
    SCOPED(bytes_release) Bytes url = {.budget = report->command->statement->arena.budget};
    TRY(bytes_printf(&url, err, "%s%s", path_scheme(location), location));
    return report_text(report, bytes_text(&url), err);
}

Status report_json(Report *report, Slice padded_text, Error *err) {
    Budget *budget = report->command->statement->arena.budget;
    const Type *type =
        report->schema->fields[report->cell_count % report->schema->field_count].type;
    SCOPED(json_parser_release) JsonParser parser = {.budget = budget};
    const Json *json;
    TRY(json_parse(&parser, padded_text, &json, err));
    return json_append_row(budget, json, type, next_cell(report), err);
}

Status report_names(Report *report, Names names, Error *err) {
    VectorBuilder *array = next_cell(report);
    FOR_EACH (name, names)
        TRY(append_text(builder_child(array, 0), *name, err));
    return builder_close_row(array, err);
}

Status report_properties(Report *report, const Properties *properties, Error *err) {
    VectorBuilder *map = next_cell(report);
    FOR_EACH (property, *properties) {
        TRY(append_text(builder_child(map, 0), property->key, err));
        TRY(append_text(builder_child(map, 1), property->value, err));
    }
    return builder_close_row(map, err);
}

Status report_return(Report *report, Error *err) {
    size_t column_count = report->schema->field_count;
    SCOPED(batch_release) Batch batch = {0};
    TRY(batch_init(report->command->statement->arena.budget, column_count,
                   builder_count(report->builders[0]), &batch, err));
    for (size_t i = 0; i < column_count; i++)
        TRY(builder_finish(report->builders[i], &batch.columns[i], err));
    return command_return_batch(report->command, report->schema, &batch, err);
}

Status command_return_batch(Command *command, const Type *schema, Batch *take, Error *err) {
    SCOPED(batch_release) Batch batch = batch_move(take);
    Layout layout;
    TRY(statement_new_layout(command->statement, schema, &layout, err));
    command->schema = schema;
    return exec_rows(&command->statement->exec, layout, &batch, &command->rows, err);
}

Status command_return_counts(Command *command, const char *const *names, const int64_t *counts,
                             size_t count, Error *err) {
    Report *report;
    TRY(create_uniform(command, names, count, TYPE_LONG, &report, err));
    for (size_t i = 0; i < count; i++)
        TRY(report_value(report, value_integer(counts[i]), err));
    return report_return(report, err);
}

Status command_return_pairs(Command *command, const char *key_heading, const char *value_heading,
                            const Property *pairs, size_t count, Error *err) {
    const char *const headings[] = {key_heading, value_heading};
    Report *report;
    TRY(report_create_text(command, headings, COUNT_OF(headings), &report, err));
    for (size_t i = 0; i < count; i++) {
        if (!pairs[i].value)
            continue;
        TRY(report_text(report, pairs[i].key, err));
        TRY(report_text(report, pairs[i].value, err));
    }
    return report_return(report, err);
}
