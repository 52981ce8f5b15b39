/* ALTER TABLE ADD, ALTER, REPLACE, RENAME and DROP COLUMNS. No file is touched: a reader gives NULL
 * for a field that a file lacks, and widens a narrower type. */
#include <stdio.h>
#include <stdlib.h>

#include "base/name.h"
#include "commands/alter_columns.h"
#include "commands/columns.h"
#include "delta/clustering.h"
#include "delta/column_mapping.h"
#include "delta/definition.h"
#include "delta/field_metadata.h"
#include "delta/properties.h"
#include "delta/schema.h"
#include "delta/statistics.h"
#include "delta/widening.h"
#include "expr/make.h"

#define REFUSE(change, ...) error_at((change)->ast->path.position, (change)->err, __VA_ARGS__)

static QuotedName path_name(const ColumnChange *change) {
    return name_quoted(change->ast->path.parts);
}

void column_change_locate(ColumnChange *change, const AstColumnChange *ast) {
    change->ast = ast;
    change->column = &change->schema;
    change->is_in_collection = false;
    FOR_EACH (part, ast->path.parts) {
        Draft *parent = change->parent = change->column;
        change->column = parent ? draft_child(parent, *part) : NULL;
        change->is_in_collection |= parent && parent->field.type->kind != TYPE_STRUCT;
    }
}

Status column_change_require(const ColumnChange *change) {
    if (change->column)
        return STATUS_OK;
    bool is_in_scalar = change->parent && !type_is_nested(change->parent->field.type);
    return REFUSE(change,
                  is_in_scalar ? ERR_INVALID_FIELD_NAME : ERR_UNRESOLVED_COLUMN__WITH_SUGGESTION,
                  "the column %s cannot be resolved: the table has %s", path_name(change).text,
                  type_name(change->alteration->metadata.schema).text);
}

static Status require_struct_parent(const ColumnChange *change, ErrorClass error_class) {
    const Type *type = change->parent->field.type;
    if (type->kind == TYPE_STRUCT)
        return STATUS_OK;
    return REFUSE(change, error_class, "%s is not a field of a struct, but lies in %s",
                  path_name(change).text, type_name(type).text);
}

static Status check_independent(ColumnChange *change, Names path) {
    Alteration *alteration = change->alteration;
    if (!change->rules.statement) {
        Layout layout;
        TRY(statement_new_layout(alteration->statement, alteration->metadata.schema, &layout,
                                 change->err));
        TRY(row_rules_bind(alteration->statement, &alteration->metadata, layout, &change->rules,
                           change->err));
    }
    bool is_generated;
    const Rule *rule = row_rules_find_reader(&change->rules, path, &is_generated);
    if (!rule)
        return STATUS_OK;
    return REFUSE(change,
                  is_generated ? ERR_DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE
                               : ERR_DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE,
                  "cannot alter the column %s, because it is referenced by %s%s (%s)",
                  name_quoted(path).text, is_generated ? "a " : "the check constraint ",
                  rule->constraint.name, rule->constraint.text);
}

/* Puts a column that is not among its siblings where the statement says, or else last. */
static Status place(ColumnChange *change, Draft column) {
    Drafts *siblings = &change->parent->children;
    size_t position = change->ast->first ? 0 : siblings->count;
    if (change->ast->after) {
        const Draft *before = draft_child(change->parent, change->ast->after);
        if (!before)
            return REFUSE(change, ERR_FIELD_NOT_FOUND,
                          "there is no field `%s` for %s to come AFTER", change->ast->after,
                          path_name(change).text);
        position = (size_t)(before - siblings->items) + 1;
    }
    return draft_insert(change->arena, change->parent, position, column, change->err);
}

static Status refuse_existing(const ColumnChange *change, const char *action) {
    return REFUSE(change, ERR_FIELD_ALREADY_EXISTS,
                  "cannot %s the column, because `%s` already exists in %s", action,
                  change->ast->field.name, type_name(change->alteration->metadata.schema).text);
}

/* ---- ADD ---- */

static Status define(const ColumnChange *change, Draft *out) {
    const AstField *ast = &change->ast->field;
    Field field;
    if (ast->generation || ast->identity)
        return REFUSE(change, ERR_PARSE_SYNTAX_ERROR,
                      "syntax error: only CREATE TABLE can define a GENERATED column");
    if (ast->default_value)
        return REFUSE(change,
                      ERR_WRONG_COLUMN_DEFAULTS_FOR_DELTA_ALTER_TABLE_ADD_COLUMN_NOT_SUPPORTED,
                      "a column cannot be added with a DEFAULT: add it, and then use ALTER COLUMN "
                      "SET DEFAULT");
    TRY(bind_field(change->arena, ast, &field, change->err));
    return draft_of_field(change->arena, &field, out, change->err);
}

static bool needs_values(const Draft *column) {
    return !column->field.nullable || schema_find(column->field.type, field_is_not_null, NULL);
}

static Status add_column(ColumnChange *change) {
    Draft column;
    if (!change->parent)
        return column_change_require(change);
    TRY(require_struct_parent(change, ERR_DELTA_ADD_COLUMN_PARENT_NOT_STRUCT));
    if (change->column)
        return refuse_existing(change, "add");
    TRY(define(change, &column));
    if (needs_values(&column))
        return REFUSE(change, ERR_DELTA_OPERATION_NOT_ALLOWED,
                      "NOT NULL in ALTER TABLE ADD COLUMNS is not supported: the rows so far have "
                      "no value for %s",
                      path_name(change).text);
    return place(change, column);
}

/* ---- ALTER ---- */

static long declared_length(const char *length) {
    return strtol(strchr(length, '(') + 1, NULL, 10);
}

/* A CHAR keeps its length or becomes a VARCHAR, a VARCHAR grows, and both may become STRING. */
static bool length_grows(const char *from, const char *to) {
    if (!from || !to)
        return !to;
    return strcmp(from, to) == 0 || (to[0] == 'v' && declared_length(from) <= declared_length(to));
}

static TypeName declared_name(const Draft *draft) {
    TypeName name = type_name(draft->field.type);
    if (draft->length)
        (void)snprintf(name.text, sizeof name.text, "%s", draft->length);
    return name;
}

/* Between types of which one at least is not nested. `refusal` is Delta's class for it. */
static Status change_type(ColumnChange *change, Draft *column, const Draft *wanted,
                          ErrorClass refusal) {
    const Type *from = column->field.type, *to = wanted->field.type;
    bool may_widen = property_number(&change->alteration->metadata, PROPERTY_TYPE_WIDENING);
    bool is_same = type_equals(from, to);
    if (is_same && length_grows(column->length, wanted->length)) {
        column->length = wanted->length;
        return STATUS_OK;
    }
    if (from->kind == TYPE_NULL || (may_widen && type_widens(from, to))) {
        TRY(check_independent(change, change->ast->path.parts));
        if (!field_has(&column->field, FIELD_GENERATION)) {
            TRY(draft_widen(change->arena, column, to, change->err));
            column->length = wanted->length;
            return STATUS_OK;
        }
    }
    if (refusal == ERR_DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP &&
        (is_same || !cast_is_upward(from, to)))
        refusal = ERR_NOT_SUPPORTED_CHANGE_COLUMN;
    return REFUSE(change, refusal, "changing the column %s from %s to %s is not supported%s",
                  path_name(change).text, declared_name(column).text, declared_name(wanted).text,
                  !may_widen && type_widens(from, to)
                      ? " unless the table property delta.enableTypeWidening is true"
                      : "");
}

static Status alter_type(ColumnChange *change) {
    static const ErrorClass REFUSALS[] = {[TYPE_ARRAY] = ERR_CANNOT_UPDATE_FIELD__ARRAY_TYPE,
                                          [TYPE_MAP] = ERR_CANNOT_UPDATE_FIELD__MAP_TYPE,
                                          [TYPE_STRUCT] = ERR_CANNOT_UPDATE_FIELD__STRUCT_TYPE};
    Draft wanted;
    TRY(define(change, &wanted));
    TypeKind kind = wanted.field.type->kind;
    if (kind == TYPE_ARRAY || kind == TYPE_MAP || kind == TYPE_STRUCT)
        return REFUSE(change, REFUSALS[kind],
                      "cannot update the type of %s whole: name a field, or its element, key or "
                      "value",
                      path_name(change).text);
    return change_type(change, change->column, &wanted,
                       ERR_DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP);
}

static Status alter_default(ColumnChange *change) {
    Field *field = &change->column->field;
    if (change->ast->drops_default)
        return field_remove(change->arena, field, FIELD_DEFAULT, change->err);
    if (change->parent != &change->schema)
        return REFUSE(change, ERR_UNSUPPORTED_FEATURE, "the nested field %s cannot have a DEFAULT",
                      path_name(change).text);
    return column_set_default(change->alteration->statement, field,
                              change->ast->field.default_value, change->err);
}

static Status set_not_null(ColumnChange *change) {
    if (change->is_in_collection)
        return REFUSE(change, ERR_DELTA_NESTED_NOT_NULL_CONSTRAINT,
                      "%s lies in an array or a map, and cannot be NOT NULL",
                      path_name(change).text);
    change->column->field.nullable = false;
    return alter_check_not_null(change->alteration, &change->ast->path, change->err);
}

static Status alter_column(ColumnChange *change) {
    const AstColumnChange *ast = change->ast;
    TRY(column_change_require(change));
    Field *field = &change->column->field;
    if (ast->syncs_identity)
        return alter_sync_identity(change->alteration, &ast->path, field, change->err);
    if (!name_equals(ast->field.name, field->name))
        return REFUSE(change, ERR_DELTA_OPERATION_NOT_ALLOWED,
                      "CHANGE COLUMN cannot rename a column: use RENAME COLUMN");
    if (ast->field.type && field_has(field, FIELD_IDENTITY))
        return REFUSE(change, ERR_DELTA_IDENTITY_COLUMNS_ALTER_COLUMN_NOT_SUPPORTED,
                      "the type of the IDENTITY column %s cannot change", path_name(change).text);
    if (ast->field.type)
        TRY(alter_type(change));
    else
        TRY(require_struct_parent(change, ERR_DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP));
    if (ast->field.comment)
        TRY(field_put_text(change->arena, field, FIELD_COMMENT, ast->field.comment, change->err));
    if (ast->drops_default || ast->field.default_value)
        TRY(alter_default(change));
    field->nullable |= ast->drops_not_null;
    if (ast->field.not_null && field->nullable)
        TRY(set_not_null(change));
    if (!ast->first && !ast->after)
        return STATUS_OK;
    TRY(require_struct_parent(change, ERR_DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP));
    Draft moved = *change->column;
    draft_remove(change->parent, change->column);
    return place(change, moved);
}

/* ---- RENAME, DROP ---- */

static Status require_mapping(const ColumnChange *change, ErrorClass error_class,
                              const char *action) {
    if (mapping_mode(&change->alteration->metadata) != MAPPING_NONE)
        return STATUS_OK;
    return REFUSE(change, error_class,
                  "%s a column is not supported without column mapping: first SET TBLPROPERTIES "
                  "('delta.columnMapping.mode' = 'name')",
                  action);
}

static Status rename_column(ColumnChange *change) {
    const char *name = change->ast->field.name;
    TRY(column_change_require(change));
    if (draft_child(change->parent, name))
        return refuse_existing(change, "rename");
    TRY(require_mapping(change, ERR_DELTA_UNSUPPORTED_RENAME_COLUMN, "renaming"));
    TRY(require_struct_parent(change, ERR_DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP));
    TRY(check_independent(change, change->ast->path.parts));
    Draft renamed = *change->column;
    size_t position = (size_t)(change->column - change->parent->children.items);
    renamed.field.name = name;
    draft_remove(change->parent, change->column);
    TRY(draft_insert(change->arena, change->parent, position, renamed, change->err));
    return statistics_rename_column(change->arena, &change->alteration->metadata,
                                    change->ast->path.parts, name, change->err);
}

static Status check_droppable(ColumnChange *change, const Draft *column, Names path) {
    if (column->partition_rank)
        return REFUSE(change, ERR_DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN,
                      "dropping the partition column %s is not allowed", name_quoted(path).text);
    ColumnPaths clustering = {0};
    TRY(clustering_read(change->alteration->target.table.snapshot, change->arena, &clustering,
                        change->err));
    FOR_EACH (key, clustering)
        if (names_overlap(*key, path))
            return REFUSE(change, ERR_DELTA_UNSUPPORTED_DROP_CLUSTERING_COLUMN,
                          "dropping the clustering column %s is not allowed",
                          name_quoted(*key).text);
    TRY(check_independent(change, path));
    return statistics_rename_column(change->arena, &change->alteration->metadata, path, NULL,
                                    change->err);
}

static Status drop_column(ColumnChange *change) {
    if (!change->column && change->alteration->ast->if_exists)
        return STATUS_OK;
    TRY(column_change_require(change));
    TRY(require_mapping(change, ERR_DELTA_UNSUPPORTED_DROP_COLUMN, "dropping"));
    TRY(require_struct_parent(change,
                              ERR_DELTA_UNSUPPORTED_DROP_NESTED_COLUMN_FROM_NON_STRUCT_TYPE));
    TRY(check_droppable(change, change->column, change->ast->path.parts));
    if (change->parent->children.count - change->parent->dropped_children == 1)
        return REFUSE(change, ERR_DELTA_DROP_COLUMN_ON_SINGLE_FIELD_SCHEMA,
                      "cannot drop %s, which is the only field left", path_name(change).text);
    draft_drop(change->parent, change->column);
    return STATUS_OK;
}

/* ---- REPLACE: columns keep their data by name, and the rules are those of the other actions ----
 */

static Status refuse_replacement(const ColumnChange *change, const char *name, const char *cause) {
    return REFUSE(change, ERR_DELTA_UNSUPPORTED_ALTER_TABLE_REPLACE_COL_OP,
                  "REPLACE COLUMNS is not supported here: `%s` %s", name, cause);
}

static Status replace_children(ColumnChange *change, Draft *parent, const Draft *wanted,
                               Names path);

static Status replace_field(ColumnChange *change, Draft *column, const Draft *wanted, Names path) {
    const char *comment;
    if (column->field.nullable && !wanted->field.nullable)
        return refuse_replacement(change, column->field.name, "would become NOT NULL");
    column->field.nullable = wanted->field.nullable;
    TRY(field_get(change->arena, &wanted->field, FIELD_COMMENT, &comment, change->err));
    TRY(field_put_text(change->arena, &column->field, FIELD_COMMENT, comment, change->err));
    TRY(LIST_PUSH(change->arena, path, column->field.name, change->err));
    if (column->children.count && column->field.type->kind == wanted->field.type->kind)
        return replace_children(change, column, wanted, path);
    AstColumnChange named = {.path = {path, change->ast->path.position}};
    const AstColumnChange *outer = change->ast;
    change->ast = &named;
    StatusCode status =
        change_type(change, column, wanted, ERR_DELTA_UNSUPPORTED_ALTER_TABLE_REPLACE_COL_OP);
    change->ast = outer;
    return status;
}

static Status drop_unlisted(ColumnChange *change, const Draft *column, bool adds, Names path) {
    if (mapping_mode(&change->alteration->metadata) == MAPPING_NONE)
        return refuse_replacement(change, column->field.name,
                                  "would be dropped, which needs column mapping");
    if (adds)
        return REFUSE(change, ERR_DELTA_AMBIGUOUS_DATA_TYPE_CHANGE,
                      "REPLACE COLUMNS both drops `%s` and adds a column: if that is a rename, use "
                      "RENAME COLUMN",
                      column->field.name);
    TRY(LIST_PUSH(change->arena, path, column->field.name, change->err));
    return check_droppable(change, column, path);
}

static Status replace_children(ColumnChange *change, Draft *parent, const Draft *wanted,
                               Names path) {
    Draft replaced = {0};
    bool adds = false;
    FOR_EACH (child, wanted->children) {
        Draft *old = draft_child(parent, child->field.name);
        if (old)
            TRY(replace_field(change, old, child, path));
        else if (needs_values(child))
            return refuse_replacement(change, child->field.name, "is new, and NOT NULL");
        adds |= !old;
        TRY(draft_insert(change->arena, &replaced, replaced.children.count, old ? *old : *child,
                         change->err));
    }
    FOR_EACH (child, parent->children)
        if (!draft_child(wanted, child->field.name))
            TRY(drop_unlisted(change, child, adds, path));
    parent->children = replaced.children;
    parent->names = replaced.names;
    return STATUS_OK;
}

static Status replace_columns(ColumnChange *change) {
    Draft wanted = {0};
    FOR_EACH (ast, change->alteration->ast->columns) {
        Draft column;
        change->ast = ast;
        if (ast->path.parts.count > 1 || ast->first || ast->after)
            return REFUSE(change, ERR_PARSE_SYNTAX_ERROR,
                          "syntax error: REPLACE COLUMNS takes whole columns, in their order");
        TRY(define(change, &column));
        TRY(draft_insert(change->arena, &wanted, wanted.children.count, column, change->err));
    }
    FOR_EACH (column, change->schema.children)
        if (field_has(&column->field, FIELD_IDENTITY))
            return REFUSE(change, ERR_DELTA_IDENTITY_COLUMNS_REPLACE_COLUMN_NOT_SUPPORTED,
                          "REPLACE COLUMNS is not supported for a table with IDENTITY columns");
    return replace_children(change, &change->schema, &wanted, (Names){0});
}

/* ---- All of them ---- */

Status alter_columns(Alteration *alteration, Error *err) {
    static StatusCode (*const STEPS[])(ColumnChange *) = {[ALTER_ADD_COLUMNS] = add_column,
                                                          [ALTER_CHANGE_COLUMNS] = alter_column,
                                                          [ALTER_RENAME_COLUMN] = rename_column,
                                                          [ALTER_DROP_COLUMNS] = drop_column};
    ColumnChange change = {.alteration = alteration, .arena = alteration->arena, .err = err};
    TRY(draft_open(change.arena, &alteration->metadata, &change.schema, err));
    if (alteration->ast->action == ALTER_REPLACE_COLUMNS) {
        TRY(replace_columns(&change));
    } else {
        FOR_EACH (ast, alteration->ast->columns) {
            column_change_locate(&change, ast);
            TRY(STEPS[alteration->ast->action](&change));
        }
    }
    draft_sweep(&change.schema);
    TRY(draft_close(change.arena, &change.schema, &alteration->metadata, err));
    TRY(columns_check_defaults(snapshot_protocol(alteration->target.table.snapshot),
                               &alteration->metadata, err));
    return column_change_describe(&change);
}
