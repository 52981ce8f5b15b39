/* The parts of ALTER TABLE that read the table. They read through the transaction, so a row that
 * another writer adds meanwhile is a conflict. */
#include <inttypes.h>

#include "base/name.h"
#include "commands/alter.h"
#include "commands/row_rules.h"
#include "delta/field_metadata.h"
#include "delta/properties.h"

/* Gives the sink the expression's value for each row. */
static Status scan_values(Alteration *alteration, const AstExpr *ast, Sink sink, void *state,
                          Error *err) {
    Plan plan;
    Expr *value;
    Operator *rows;
    const AstRelation table = {
        .kind = AST_TABLE, .position = ast->position, .table.name = alteration->command->ast->name};
    TRY(bind_query(alteration->statement, &table, &plan, err));
    TRY(bind_expression(alteration->statement, plan.scope, ast, &value, err));
    TRY(plan_lower(alteration->statement, &plan, (Exprs){&value, 1, 1}, &rows, err));
    return operator_drain(rows, sink, state, err);
}

static StatusCode count_failures(void *count, size_t worker, size_t split, Batch *batch,
                                 Error *err) {
    (void)worker, (void)split, (void)err;
    int64_t failures = 0;
    FOR_EACH_ROW (row, batch->selection)
        failures +=
            vector_is_null(batch->columns[0], row) || !VECTOR_AT(batch->columns[0], int8_t, row);
    *(_Atomic int64_t *)count += failures;
    return STATUS_OK;
}

static Status constraint_key(Alteration *alteration, const char **out, Error *err) {
    TRY(name_lower(alteration->arena, alteration->ast->name, out, err));
    return arena_printf(alteration->arena, out, err, CONSTRAINT_PREFIX "%s", *out);
}

static Status describe_constraint(Alteration *alteration, const char *text, Error *err) {
    TRY(target_parameter(&alteration->target, "name", alteration->ast->name, err));
    return text ? target_parameter(&alteration->target, "expr", text, err) : STATUS_OK;
}

Status alter_add_constraint(Alteration *alteration, Error *err) {
    const AstStatement *ast = alteration->command->ast;
    const char *name = alteration->ast->name;
    Properties *properties = &alteration->metadata.configuration;
    Property added;
    TRY(constraint_key(alteration, &added.key, err));
    TRY(arena_text(alteration->arena, ast->condition->text, &added.value, err));
    if (properties_get(properties, added.key))
        return error_set(err, ERR_DELTA_CONSTRAINT_ALREADY_EXISTS,
                         "the constraint %s already exists, as (%s); drop it first", name,
                         properties_get(properties, added.key));
    TRY(LIST_PUSH(alteration->arena, *properties, added, err));

    Layout layout;
    RowRules rules;
    _Atomic int64_t failures = 0;
    TRY(statement_new_layout(alteration->statement, alteration->metadata.schema, &layout, err));
    TRY(row_rules_bind(alteration->statement, &alteration->metadata, layout, &rules, err));
    TRY(scan_values(alteration, ast->condition, count_failures, (void *)&failures, err));
    if (failures)
        return error_set(err, ERR_DELTA_NEW_CHECK_CONSTRAINT_VIOLATION,
                         "%" PRId64 " rows in %s violate the new CHECK constraint %s (%s)",
                         (int64_t)failures, name_quoted(ast->name.parts).text, name, added.value);
    return describe_constraint(alteration, added.value, err);
}

Status alter_drop_constraint(Alteration *alteration, Error *err) {
    const char *key;
    TRY(constraint_key(alteration, &key, err));
    const char *text = properties_get(&alteration->metadata.configuration, key);
    if (!text && !alteration->ast->if_exists)
        return error_set(err, ERR_DELTA_CONSTRAINT_DOES_NOT_EXIST,
                         "cannot drop the nonexistent constraint %s from %s", alteration->ast->name,
                         name_quoted(alteration->command->ast->name.parts).text);
    properties_unset(&alteration->metadata.configuration, key);
    TRY(describe_constraint(alteration, text, err));
    return target_parameter(&alteration->target, "existed", text ? "true" : "false", err);
}

static AstExpr column_at(const AstName *path) {
    return (AstExpr){.kind = AST_COLUMN, .position = path->position, .parts = path->parts};
}

Status alter_check_not_null(Alteration *alteration, const AstName *path, Error *err) {
    AstExpr column = column_at(path), *argument = &column;
    const AstExpr test = {.kind = AST_CALL,
                          .position = path->position,
                          .name = "isnotnull",
                          .arguments = {&argument, 1, 1}};
    _Atomic int64_t failures = 0;
    TRY(scan_values(alteration, &test, count_failures, (void *)&failures, err));
    if (failures)
        return error_set(err, ERR_DELTA_NEW_NOT_NULL_VIOLATION,
                         "cannot change nullable column to non-nullable: %" PRId64
                         " rows violate the new NOT NULL constraint on %s",
                         (int64_t)failures, name_quoted(path->parts).text);
    return STATUS_OK;
}

/* For each worker, the value that lies furthest in the sequence's direction. */
typedef struct Furthest {
    int direction;
    Value *values;
} Furthest;

static void keep_further(int direction, Value *furthest, Value value) {
    if (!value.is_null &&
        (furthest->is_null || (value.integer - furthest->integer) * direction > 0))
        *furthest = value;
}

static StatusCode find_furthest(void *state, size_t worker, size_t split, Batch *batch,
                                Error *err) {
    (void)split, (void)err;
    const Furthest *furthest = state;
    FOR_EACH_ROW (row, batch->selection)
        keep_further(furthest->direction, &furthest->values[worker],
                     vector_get(batch->columns[0], row));
    return STATUS_OK;
}

Status alter_sync_identity(Alteration *alteration, const AstName *path, Field *column, Error *err) {
    Arena *arena = alteration->arena;
    int64_t start = 1, step = 0, old_mark = 0;
    TRY(field_get_number(arena, column, FIELD_IDENTITY_START, &start, err));
    TRY(field_get_number(arena, column, FIELD_IDENTITY_STEP, &step, err));
    TRY(field_get_number(arena, column, FIELD_IDENTITY_MARK, &old_mark, err));
    if (!step)
        return error_at(path->position, err, ERR_DELTA_IDENTITY_COLUMNS_ALTER_NON_IDENTITY_COLUMN,
                        "SYNC IDENTITY needs an IDENTITY column, which `%s` is not", column->name);
    size_t workers = runtime_threads(&alteration->statement->session->runtime);
    Furthest furthest = {.direction = step > 0 ? 1 : -1};
    const AstExpr ast = column_at(path);
    TRY(ARENA_ARRAY(arena, furthest.values, workers, err));
    for (size_t i = 0; i < workers; i++)
        furthest.values[i] = VALUE_NULL;
    TRY(scan_values(alteration, &ast, find_furthest, &furthest, err));
    Value mark = field_has(column, FIELD_IDENTITY_MARK) ? value_integer(old_mark) : VALUE_NULL;
    for (size_t i = 0; i < workers; i++)
        keep_further(furthest.direction, &mark, furthest.values[i]);
    if (mark.is_null || (mark.integer - start) * furthest.direction < 0)
        return STATUS_OK;
    TRY(identity_round_up(arena, column, &mark.integer, err));
    if (mark.integer != (int64_t)mark.integer)
        return error_set(err, ERR_ARITHMETIC_OVERFLOW,
                         "the IDENTITY column `%s` has run out of BIGINT values", column->name);
    return field_put_number(arena, column, FIELD_IDENTITY_MARK, (int64_t)mark.integer, err);
}
