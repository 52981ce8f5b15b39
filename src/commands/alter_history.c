/* What the history says of a change of columns, in Delta Spark's form. */
#include "base/name.h"
#include "commands/alter_columns.h"
#include "delta/definition.h"
#include "delta/schema.h"
#include "formats/json/json_print.h"

static Status print_path(Names path, const char *last, Bytes *out, Error *err) {
    for (size_t i = 0; i < path.count; i++) {
        TRY(bytes_append_text(out, i ? "." : "", err));
        TRY(name_print(last && i + 1 == path.count ? last : path.items[i], out, err));
    }
    return STATUS_OK;
}

static Status path_text(Arena *arena, Names path, const char *last, const char **out, Error *err) {
    SCOPED(bytes_release) Bytes text = {.budget = arena->budget};
    TRY(print_path(path, last, &text, err));
    return arena_text(arena, bytes_slice(&text), out, err);
}

static Status describe_renaming(Alteration *alteration, Error *err) {
    const AstColumnChange *ast = alteration->ast->columns.items;
    const char *older, *newer;
    TRY(path_text(alteration->arena, ast->path.parts, NULL, &older, err));
    TRY(path_text(alteration->arena, ast->path.parts, ast->field.name, &newer, err));
    TRY(target_parameter(&alteration->target, "oldColumnPath", older, err));
    return target_parameter(&alteration->target, "newColumnPath", newer, err);
}

static Status describe_drops(Alteration *alteration, Error *err) {
    Names names = {0};
    FOR_EACH (ast, alteration->ast->columns) {
        const char *name;
        TRY(path_text(alteration->arena, ast->path.parts, NULL, &name, err));
        TRY(LIST_PUSH(alteration->arena, names, name, err));
    }
    return target_list_parameter(&alteration->target, "columns", names, err);
}

/* The column in hand, as the statement leaves it. */
static Status print_column(const ColumnChange *change, Bytes *out) {
    const Field *field = &change->column->field;
    const char *name;
    TRY(path_text(change->arena, change->ast->path.parts, NULL, &name, change->err));
    TRY(bytes_append_text(out, "{\"name\":", change->err));
    TRY(json_print_string(slice_of(name), out, change->err));
    TRY(bytes_append_text(out, ",\"type\":", change->err));
    if (type_is_nested(field->type))
        TRY(bytes_append_text(out,
                              field->type->kind == TYPE_STRUCT  ? "\"struct\""
                              : field->type->kind == TYPE_ARRAY ? "\"array\""
                                                                : "\"map\"",
                              change->err));
    else
        TRY(schema_print_type(field->type, name, out, change->err));
    return bytes_printf(out, change->err, ",\"nullable\":%s,\"metadata\":%s}",
                        field->nullable ? "true" : "false",
                        field->metadata ? field->metadata : "{}");
}

/* NULL if the statement gives none. */
static Status position_text(const ColumnChange *change, const char **out) {
    *out = change->ast->first ? "FIRST" : NULL;
    return change->ast->after
               ? arena_printf(change->arena, out, change->err, "AFTER %s", change->ast->after)
               : STATUS_OK;
}

static Status print_placed_column(const ColumnChange *change, Bytes *out) {
    const char *position;
    TRY(position_text(change, &position));
    TRY(bytes_append_text(out, "{\"column\":", change->err));
    TRY(print_column(change, out));
    TRY(print_text_member("position", position, out, change->err));
    return bytes_append_byte(out, '}', change->err);
}

static Status describe_definitions(ColumnChange *change) {
    const AstAlterTable *alter = change->alteration->ast;
    Target *target = &change->alteration->target;
    SCOPED(bytes_release) Bytes text = {.budget = change->arena->budget};
    if (alter->action == ALTER_CHANGE_COLUMNS && alter->columns.count == 1) {
        const char *position;
        column_change_locate(change, alter->columns.items);
        TRY(print_column(change, &text));
        TRY(position_text(change, &position));
        TRY(target_parameter(target, "column", bytes_text(&text), change->err));
        return position ? target_parameter(target, "position", position, change->err) : STATUS_OK;
    }
    FOR_EACH (ast, alter->columns) {
        column_change_locate(change, ast);
        TRY(column_change_require(change));
        TRY(bytes_append_byte(&text, text.size ? ',' : '[', change->err));
        TRY((alter->action == ALTER_REPLACE_COLUMNS ? print_column : print_placed_column)(change,
                                                                                          &text));
    }
    TRY(bytes_append_byte(&text, ']', change->err));
    return target_parameter(target, "columns", bytes_text(&text), change->err);
}

Status column_change_describe(ColumnChange *change) {
    AstAlterAction action = change->alteration->ast->action;
    if (action == ALTER_RENAME_COLUMN)
        return describe_renaming(change->alteration, change->err);
    return action == ALTER_DROP_COLUMNS ? describe_drops(change->alteration, change->err)
                                        : describe_definitions(change);
}
