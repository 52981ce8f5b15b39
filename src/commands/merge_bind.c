/* Binds a MERGE. A MATCHED clause sees both sides, NOT MATCHED only the source, and NOT MATCHED BY
 * SOURCE only the target. */
#include "commands/merge.h"

/* Delta has one class for any name that a MERGE cannot resolve. */
static Status reclassify(Error *err) {
    if (err->error_class == ERR_UNRESOLVED_COLUMN__WITH_SUGGESTION ||
        err->error_class == ERR_UNRESOLVED_COLUMN__WITHOUT_SUGGESTION)
        err->error_class = ERR_DELTA_MERGE_UNRESOLVED_EXPRESSION;
    return STATUS_FAILED;
}

static Status bind_merge_condition(const Merge *merge, const Scope *scope, const AstExpr *ast,
                                   Expr **out, Error *err) {
    TRY(bind_condition(merge->dml.command->statement, scope, ast, out, err));
    if (ast && !(*out)->deterministic)
        return error_at(ast->position, err, ERR_DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED,
                        "the conditions of MERGE must be deterministic, but one is %.*s",
                        SLICE_ARGS(ast->text));
    return STATUS_OK;
}

/* `*`: each of the table's columns takes the source's column of that name. */
static Status bind_star(const Merge *merge, const AstMergeClause *clause, Expr ***out, Error *err) {
    Statement *statement = merge->dml.command->statement;
    const Type *schema = merge->dml.schema;
    TRY(ARENA_ARRAY(&statement->arena, *out, schema->field_count, err));
    for (size_t i = 0; i < schema->field_count; i++) {
        const Field *field = &schema->fields[i];
        const char *name = field->name;
        const AstExpr column = {
            .kind = AST_COLUMN, .position = clause->position, .parts = {&name, 1, 1}};
        Expr *value;
        if (bind_expression(statement, merge->source.scope, &column, &value, err) != STATUS_OK)
            return error_prefix(err, "%s * needs each of the table's columns in the source",
                                clause->action == AST_INSERT ? "INSERT" : "UPDATE SET");
        if (expr_assign(&statement->expressions, value, field, true, &(*out)[i], err) != STATUS_OK)
            return error_locate(err, clause->position);
    }
    return STATUS_OK;
}

/* A column that is not listed is NULL. */
static Status bind_insert(const Merge *merge, const AstMergeClause *clause, Expr ***out,
                          Error *err) {
    const Dml *dml = &merge->dml;
    Statement *statement = dml->command->statement;
    bool *listed;
    TRY(ARENA_ARRAY(&statement->arena, listed, dml->schema->field_count, err));
    FOR_EACH (assignment, clause->assignments) {
        const AstName *column = &assignment->column;
        FieldPath path;
        TRY(bind_assignment_target(statement, dml->scope, column, &path, err));
        if (path.depth > 1)
            return error_at(column->position, err, ERR_DELTA_UNSUPPORTED_NESTED_FIELD_IN_OPERATION,
                            "the nested field %s is not supported in the INSERT clause of MERGE",
                            name_quoted(column->parts).text);
        if (listed[path.steps[0]])
            return error_at(column->position, err, ERR_DELTA_DUPLICATE_COLUMNS_ON_INSERT,
                            "duplicate column name %s in the INSERT clause",
                            name_quoted(column->parts).text);
        listed[path.steps[0]] = true;
    }
    TRY(dml_bind_assignments(dml, merge->source.scope, clause->assignments, out, err));
    for (size_t i = 0; i < dml->schema->field_count; i++) {
        const Field *field = &dml->schema->fields[i];
        Expr *null;
        if (listed[i])
            continue;
        TRY(expr_literal(&statement->expressions, field->type, VALUE_NULL, &null, err));
        TRY(expr_assign(&statement->expressions, null, field, true, &(*out)[i], err));
    }
    return STATUS_OK;
}

/* Where ON says t.id = s.id, SET id = s.id changes nothing, and the column is copied unread.
 * Floats are left out, since -0.0 equals 0.0. */
static Status drop_equal_assignments(const Merge *merge, Expr **values, Error *err) {
    Exprs terms = {0};
    TRY(expr_conjuncts(&merge->dml.command->statement->arena, merge->condition, &terms, err));
    FOR_EACH (term, terms) {
        if ((*term)->kind != EXPR_COMPARE || ((*term)->comparison != COMPARE_EQUAL &&
                                              (*term)->comparison != COMPARE_NULL_SAFE_EQUAL))
            continue;
        for (size_t side = 0; side < 2; side++) {
            const Expr *column = (*term)->arguments.items[side];
            size_t position;
            if (column->kind == EXPR_COLUMN && !type_is_float(column->type) &&
                !type_is_nested(column->type) &&
                layout_find(&merge->dml.edit.layout, column->column, &position) &&
                values[position] &&
                expr_equals(values[position], (*term)->arguments.items[1 - side]))
                values[position] = NULL;
        }
    }
    return STATUS_OK;
}

static Status bind_clause(Merge *merge, const Scope *both, const AstMergeClause *ast, Error *err) {
    Arena *arena = &merge->dml.command->statement->arena;
    const Scope *scopes[] = {[AST_WHEN_MATCHED] = both,
                             [AST_WHEN_NOT_MATCHED] = merge->source.scope,
                             [AST_WHEN_NOT_MATCHED_BY_SOURCE] = merge->dml.scope};
    const Scope *scope = scopes[ast->when];
    EditClause clause = {.matched = ast->when == AST_WHEN_MATCHED};
    TRY(bind_merge_condition(merge, scope, ast->condition, &clause.condition, err));
    if (ast->star)
        TRY(bind_star(merge, ast, &clause.values, err));
    else if (ast->action == AST_INSERT)
        TRY(bind_insert(merge, ast, &clause.values, err));
    else if (ast->action == AST_UPDATE)
        TRY(dml_bind_assignments(&merge->dml, scope, ast->assignments, &clause.values, err));
    if (clause.matched && clause.values)
        TRY(drop_equal_assignments(merge, clause.values, err));
    EditClauses *list = ast->action == AST_INSERT ? &merge->inserts : &merge->dml.edit.clauses;
    return LIST_PUSH(arena, *list, clause, err);
}

Status merge_bind(Merge *merge, Error *err) {
    Statement *statement = merge->dml.command->statement;
    const AstStatement *ast = merge->dml.command->ast;
    Scope *both;
    TRY(bind_query(statement, ast->query, &merge->source, err));
    TRY(scope_of_both(statement, merge->dml.scope, merge->source.scope, &both, err));
    if (bind_merge_condition(merge, both, ast->condition, &merge->condition, err) != STATUS_OK)
        return reclassify(err);
    TRY(scope_restrict(statement, both, merge->condition, err));
    FOR_EACH (clause, ast->clauses)
        if (bind_clause(merge, both, clause, err) != STATUS_OK)
            return reclassify(err);
    return STATUS_OK;
}
