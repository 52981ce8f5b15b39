/* SET: from assignments to columns and nested fields, to one new value for each whole column. */
#include "commands/evolution.h"
#include "delta/field_metadata.h"
#include "plan/scope.h"

/* A column or field that is assigned whole, or has assignments below it. */
typedef struct Assigned {
    const AstAssignment *assignment; /* the first that reached it */
    Expr *value;
    struct Assigned *fields;
} Assigned;

static Status place(Arena *arena, const Type *schema, Assigned *columns, FieldPath path,
                    const AstAssignment *assignment, Expr *value, Error *err) {
    const Type *type = schema;
    Assigned *level = columns;
    for (size_t i = 0; i < path.depth; i++) {
        Assigned *node = &level[path.steps[i]];
        type = type->fields[path.steps[i]].type;
        bool is_last = i + 1 == path.depth;
        if (node->value || (is_last && node->assignment))
            return error_at(assignment->column.position, err, ERR_DELTA_CONFLICT_SET_COLUMN,
                            "there is a conflict between the SET columns %s and %s",
                            name_quoted(node->assignment->column.parts).text,
                            name_quoted(assignment->column.parts).text);
        if (!node->assignment && !is_last)
            TRY(ARENA_ARRAY(arena, node->fields, type->field_count, err));
        if (!node->assignment)
            node->assignment = assignment;
        if (is_last)
            node->value = value;
        level = node->fields;
    }
    return STATUS_OK;
}

/* As in Spark, setting a field of a NULL struct makes a struct whose other fields are NULL. */
static Status new_value(const Dml *dml, const Assigned *node, const Field *field, Expr *old,
                        Expr **out, Error *err) {
    const ExprContext *context = &dml->command->statement->expressions;
    Expr *value = node->value;
    if (!value) {
        Exprs members = {0};
        for (size_t i = 0; i < field->type->field_count; i++) {
            const Field *member = &field->type->fields[i];
            TRY(expr_field(context, old, member->name, &value, err));
            if (node->fields[i].assignment)
                TRY(new_value(dml, &node->fields[i], member, value, &value, err));
            TRY(LIST_PUSH(context->arena, members, value, err));
        }
        const Type *unchecked;
        TRY(type_as_nullable(context->arena, field->type, &unchecked, err));
        TRY(expr_struct(context, unchecked, members, NULL, &value, err));
    }
    if (expr_assign(context, value, field, dml_field_match(dml), out, err) != STATUS_OK)
        return error_locate(err, node->assignment->column.position);
    return STATUS_OK;
}

FieldMatch dml_field_match(const Dml *dml) {
    return evolution_is_wanted(dml->command) ? FIELDS_BY_NAME_OR_NULL : FIELDS_BY_NAME;
}

bool dml_is_default(const Scope *scope, const AstExpr *value) {
    size_t position;
    return ast_is_default(value) && !name_index_find(&scope->index, "default", &position);
}

Status dml_bind_assignments(const Dml *dml, const Scope *scope, AstAssignments assignments,
                            Expr ***out, Error *err) {
    Statement *statement = dml->command->statement;
    Assigned *columns;
    TRY(ARENA_ARRAY(&statement->arena, columns, dml->schema->field_count, err));
    FOR_EACH (assignment, assignments) {
        FieldPath path;
        Expr *value;
        TRY(bind_assignment_target(statement, dml->assignable, &assignment->column, &path, err));
        const Field *column = &dml->schema->fields[path.steps[0]];
        AstExpr *ast = assignment->value;
        if (path.depth == 1 && dml_is_default(scope, ast)) {
            if (field_has(column, FIELD_GENERATION))
                continue;
            TRY(column_default(&statement->arena, column, &ast, err));
        }
        TRY(bind_expression(statement, scope, ast, &value, err));
        TRY(place(&statement->arena, dml->schema, columns, path, assignment, value, err));
    }
    TRY(ARENA_ARRAY(&statement->arena, *out, dml->schema->field_count, err));
    for (size_t i = 0; i < dml->schema->field_count; i++) {
        const Field *field = &dml->schema->fields[i];
        Expr *old;
        if (!columns[i].assignment)
            continue;
        TRY(expr_column(&statement->expressions, dml->edit.layout.items[i].id, field, &old, err));
        TRY(new_value(dml, &columns[i], field, old, &(*out)[i], err));
    }
    return STATUS_OK;
}
