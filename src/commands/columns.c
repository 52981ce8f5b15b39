/* Expressions are stored as the user wrote them, which is Spark's SQL. */
#include "commands/columns.h"

#include "delta/features.h"
#include "delta/field_metadata.h"
#include "delta/schema.h"
#include "delta/skipping.h"
#include "expr/function.h"
#include "syntax/parser.h"

static Status refuse_default(const Field *column, const AstExpr *ast, ErrorClass error_class,
                             const char *cause, Error *err) {
    return error_at(ast->position, err, error_class, "the DEFAULT of the column `%s`, %.*s, %s",
                    column->name, SLICE_ARGS(ast->text), cause);
}

static Status check_default(Statement *statement, const Field *column, const AstExpr *written,
                            Error *err) {
    AstExpr *ast;
    Expr *value;
    if (ast_has_subquery(written))
        return refuse_default(column, written, ERR_INVALID_DEFAULT_VALUE__SUBQUERY_EXPRESSION,
                              "has a subquery", err);
    TRY(column_default(&statement->arena, column, &ast, err));
    if (bind_expression(statement, NULL, ast, &value, err) != STATUS_OK)
        return error_is_from_data(err)
                   ? refuse_default(column, written,
                                    ERR_INVALID_DEFAULT_VALUE__UNRESOLVED_EXPRESSION,
                                    "cannot be resolved as a constant", err)
                   : STATUS_FAILED;
    if (!value->constant)
        return refuse_default(column, written, ERR_INVALID_DEFAULT_VALUE__NOT_CONSTANT,
                              "is not a constant", err);
    Field target = *column;
    target.nullable = true;
    bool is_nested = type_is_nested(column->type);
    bool mixes_boolean = value->type->kind != TYPE_NULL && (value->type->kind == TYPE_BOOLEAN) !=
                                                               (column->type->kind == TYPE_BOOLEAN);
    if (!mixes_boolean &&
        expr_assign(&statement->expressions, value, &target, FIELDS_BY_POSITION, &value, err) ==
            STATUS_OK &&
        (is_nested || value->kind == EXPR_LITERAL))
        return STATUS_OK;
    return refuse_default(column, written, ERR_INVALID_DEFAULT_VALUE__DATA_TYPE,
                          "does not fit its type", err);
}

static Status put_expression(Arena *arena, Field *column, const char *key, const AstExpr *ast,
                             Error *err) {
    const char *text;
    TRY(arena_text(arena, ast->text, &text, err));
    return field_put_text(arena, column, key, text, err);
}

Status column_set_default(Statement *statement, Field *column, const AstExpr *ast, Error *err) {
    if (column_is_computed(column))
        return error_at(
            ast->position, err,
            field_has(column, FIELD_GENERATION) ? ERR_GENERATED_COLUMN_WITH_DEFAULT_VALUE
                                                : ERR_IDENTITY_COLUMN_WITH_DEFAULT_VALUE,
            "the column `%s` cannot both be generated and have a default", column->name);
    TRY(put_expression(&statement->arena, column, FIELD_DEFAULT, ast, err));
    return check_default(statement, column, ast, err);
}

static Status define_identity(Arena *arena, const AstField *ast, Field *out, Error *err) {
    const AstIdentity *identity = ast->identity;
    if (out->type->kind != TYPE_LONG)
        return error_at(ast->position, err,
                        out->type->kind == TYPE_INT
                            ? ERR_DELTA_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE
                            : ERR_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE,
                        "the type %s is not supported for IDENTITY columns: use BIGINT",
                        type_name(out->type).text);
    if (!identity->step)
        return error_at(ast->position, err, ERR_IDENTITY_COLUMNS_ILLEGAL_STEP,
                        "the step of an IDENTITY column cannot be 0");
    TRY(field_put_number(arena, out, FIELD_IDENTITY_START, identity->start, err));
    TRY(field_put_number(arena, out, FIELD_IDENTITY_STEP, identity->step, err));
    return field_put_json(arena, out, FIELD_IDENTITY_EXPLICIT,
                          identity->by_default ? "true" : "false", err);
}

static bool holds_not_null(const Type *parent, const Field *field, const void *context) {
    (void)context;
    return parent->kind != TYPE_STRUCT && schema_find(field->type, field_is_not_null, NULL);
}

Status column_define(Statement *statement, const AstField *ast, Field *out, Error *err) {
    Arena *arena = &statement->arena;
    AstField plain = *ast;
    plain.default_value = plain.generation = NULL;
    plain.identity = NULL;
    TRY(bind_field(arena, &plain, out, err));
    if (schema_find(out->type, holds_not_null, NULL))
        return error_at(ast->position, err, ERR_DELTA_NESTED_NOT_NULL_CONSTRAINT,
                        "the column `%s` has a NOT NULL field inside an array or a map, which "
                        "Delta does not support",
                        ast->name);
    if (ast->identity)
        TRY(define_identity(arena, ast, out, err));
    if (ast->generation && ast_has_subquery(ast->generation))
        return error_at(ast->position, err, ERR_UNSUPPORTED_EXPRESSION_GENERATED_COLUMN,
                        "the generated column `%s` cannot have a subquery", ast->name);
    if (ast->generation)
        TRY(put_expression(arena, out, FIELD_GENERATION, ast->generation, err));
    return ast->default_value ? column_set_default(statement, out, ast->default_value, err)
                              : STATUS_OK;
}

Status columns_check_defaults(const Protocol *protocol, const Metadata *metadata, Error *err) {
    if ((protocol && protocol_has_feature(protocol, "allowColumnDefaults")) ||
        properties_get(&metadata->configuration, "delta.feature.allowColumnDefaults"))
        return STATUS_OK;
    for (size_t i = 0; i < metadata->schema->field_count; i++)
        if (field_has(&metadata->schema->fields[i], FIELD_DEFAULT))
            return error_set(err, ERR_WRONG_COLUMN_DEFAULTS_FOR_DELTA_FEATURE_NOT_ENABLED,
                             "the column `%s` has a DEFAULT, which needs the table property "
                             "'delta.feature.allowColumnDefaults' = 'supported'",
                             metadata->schema->fields[i].name);
    return STATUS_OK;
}

static Status check_generated(const RowRules *rules, const GeneratedColumn *column, Error *err) {
    const Field *field = &rules->schema->fields[column->position];
    const Type *type = column->value->type;
    const char *name = field->name;
    const char *fault = column->value->deterministic ? NULL : "is not deterministic";
    FOR_EACH (position, column->rule.columns)
        if (*position != column->position && column_is_computed(&rules->schema->fields[*position]))
            fault = "references another generated column";
    if (ast_reads_field(column->rule.ast, (Names){&name, 1, 1}))
        fault = "references itself";
    if (!cast_is_upward(type, field->type))
        fault = "has a data type that is incompatible with the column's";
    if (fault)
        return error_set(err, ERR_UNSUPPORTED_EXPRESSION_GENERATED_COLUMN,
                         "cannot create the generated column `%s`, because %.*s %s", name,
                         SLICE_ARGS(column->rule.ast->text), fault);
    if (!type_equals(type, field->type))
        return error_set(err, ERR_DELTA_GENERATED_COLUMNS_EXPR_TYPE_MISMATCH,
                         "the expression type of the generated column `%s` is %s, but the column "
                         "type is %s",
                         name, type_name(type).text, type_name(field->type).text);
    return STATUS_OK;
}

Status columns_check_rules(Statement *statement, const Metadata *metadata, RowRules *rules,
                           Error *err) {
    Layout layout;
    TRY(statement_new_layout(statement, metadata->schema, &layout, err));
    TRY(row_rules_bind(statement, metadata, layout, rules, err));
    FOR_EACH (column, rules->generated)
        TRY(check_generated(rules, column, err));
    FOR_EACH (column, rules->identities)
        if (is_partition_column(metadata, (*column)->position))
            return error_set(err, ERR_DELTA_IDENTITY_COLUMNS_PARTITION_NOT_SUPPORTED,
                             "PARTITIONED BY the IDENTITY column `%s` is not supported",
                             (*column)->numbering.name);
    return STATUS_OK;
}
