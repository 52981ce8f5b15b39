/* Rows that come from no table: VALUES, range() and read_files(). */
#include "plan/binding.h"

#include "column/text.h"
#include "syntax/parser.h"

/* ---- VALUES ---- */

static bool pairs_string_with_other(const Type *a, const Type *b) {
    for (size_t i = 0; i < a->field_count && i < b->field_count; i++)
        if (pairs_string_with_other(a->fields[i].type, b->fields[i].type))
            return true;
    return a->kind != TYPE_NULL && b->kind != TYPE_NULL &&
           (a->kind == TYPE_STRING) != (b->kind == TYPE_STRING);
}

/* Unlike elsewhere, a string is not read as the type beside it, and FLOAT holds any integer. */
static Status common_cell_type(Binder *binder, const Type *a, const Type *b, const Type **out) {
    *out = NULL;
    if (a == b)
        *out = a;
    else if ((a->kind == TYPE_FLOAT && type_is_integer(b)) ||
             (b->kind == TYPE_FLOAT && type_is_integer(a)))
        *out = type_simple(TYPE_FLOAT);
    else if (!pairs_string_with_other(a, b))
        return expr_common_type(binder->expressions, a, b, out, binder->err);
    return STATUS_OK;
}

/* Gives the cells of one column one type. `target` may be NULL. */
static Status settle_column(Binder *binder, const AstRelation *ast, size_t column,
                            const Field *target, Exprs cells, Field *field) {
    size_t width = ast->values.width;
    field->type = cells.items[column]->type;
    for (size_t i = column; field->type && i < cells.count; i += width) {
        const Type *before = field->type;
        TRY(common_cell_type(binder, before, cells.items[i]->type, &field->type));
        if (!field->type && !target)
            return error_at(ast->values.cells.items[i]->position, binder->err,
                            ERR_INVALID_INLINE_TABLE__INCOMPATIBLE_TYPES_IN_INLINE_TABLE,
                            "column %zu of VALUES has the incompatible types %s and %s", column + 1,
                            type_name(before).text, type_name(cells.items[i]->type).text);
    }
    bool assigned = !field->type;
    if (assigned)
        field->type = target->type;
    for (size_t i = column; i < cells.count; i += width) {
        Expr **cell = &cells.items[i];
        if ((assigned ? expr_assign(binder->expressions, *cell, target, FIELDS_BY_POSITION, cell,
                                    binder->err)
                      : coerce(binder->expressions, cell, field->type, binder->err)) != STATUS_OK)
            return error_locate(binder->err, ast->values.cells.items[i]->position);
        field->nullable |= (*cell)->nullable;
    }
    return STATUS_OK;
}

Status bind_values(Binder *binder, const AstRelation *ast, Fields targets, Plan *out) {
    size_t width = ast->values.width;
    Clause clause = clause_of(binder, NULL);
    clause.no_aggregate = ERR_INVALID_INLINE_TABLE__CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE;
    Exprs cells = {.count = ast->values.cells.count};
    TRY(ARENA_ARRAY(binder->arena, cells.items, cells.count, binder->err));
    for (size_t i = 0; i < cells.count; i++)
        TRY(bind_expr(&clause, ast->values.cells.items[i], &cells.items[i]));
    Field *fields;
    TRY(ARENA_ARRAY(binder->arena, fields, width, binder->err));
    for (size_t i = 0; i < width; i++) {
        TRY(arena_printf(binder->arena, &fields[i].name, binder->err, "col%zu", i + 1));
        TRY(settle_column(binder, ast, i, targets.count == width ? &targets.items[i] : NULL, cells,
                          &fields[i]));
    }
    TRY(plan_start(binder, NODE_VALUES, fields, width, (Names){0}, out));
    out->root->expressions = cells;
    out->root->row_count = ast->values.row_count;
    return STATUS_OK;
}

/* ---- range(end), range(start, end[, step[, partitions]]) ---- */

static Status bind_range_argument(Binder *binder, const AstExpr *ast, int64_t *out) {
    Expr *value;
    TRY(bind_constant(binder, ast, &value));
    TRY(expr_cast(binder->expressions, value, type_simple(TYPE_LONG), CAST_TRY, &value,
                  binder->err));
    if (value->kind != EXPR_LITERAL || value->literal.is_null)
        return error_at(ast->position, binder->err, ERR_UNEXPECTED_INPUT_TYPE,
                        "range needs BIGINT arguments, but one is %.*s", SLICE_ARGS(ast->text));
    *out = (int64_t)value->literal.integer;
    return STATUS_OK;
}

static Status bind_range(Binder *binder, AstExprs arguments, Plan *out) {
    enum { START, END, STEP, PARTITIONS, MOST_ARGUMENTS };
    int64_t values[MOST_ARGUMENTS] = {[STEP] = 1};
    if (!arguments.count || arguments.count > MOST_ARGUMENTS)
        return error_set(binder->err, ERR_WRONG_NUM_ARGS__WITHOUT_SUGGESTION,
                         "range takes 1 to 4 arguments, but has %zu", arguments.count);
    for (size_t i = 0; i < arguments.count; i++)
        TRY(bind_range_argument(binder, arguments.items[i],
                                &values[arguments.count == 1 ? END : i]));
    int64_t step = values[STEP];
    if (!step)
        return error_set(binder->err, ERR_FAILED_FUNCTION_CALL, "the step of range cannot be 0");
    Int128 count = ((Int128)values[END] - values[START] + step - (step > 0 ? 1 : -1)) / step;
    Field id = {.name = "id", .type = type_simple(TYPE_LONG)};
    TRY(plan_start(binder, NODE_RANGE, &id, 1, (Names){0}, out));
    out->root->range.start = values[START];
    out->root->range.step = step;
    out->root->range.count = (uint64_t)MAX(count, 0);
    return STATUS_OK;
}

/* ---- read_files(path, option => value, ...) ---- */

Status plan_files(Binder *binder, const FileSourceRequest *request, Plan *out) {
    FileSource *source;
    TRY(file_source_open(&binder->statement->exec, request, &source, binder->err));
    const Type *schema = file_source_schema(source);
    TRY(plan_start(binder, NODE_FILES, schema->fields, schema->field_count, (Names){0}, out));
    out->root->source = source;
    out->root->location = request->location;
    return STATUS_OK;
}

static Status bind_option_text(Binder *binder, const AstExpr *ast, const char **out) {
    Expr *value;
    TRY(bind_constant(binder, ast, &value));
    if (value->literal.is_null)
        return error_at(ast->position, binder->err, ERR_INVALID_OPTIONS,
                        "an argument of read_files cannot be NULL");
    SCOPED(bytes_release) Bytes text = {.budget = binder->arena->budget};
    TRY(text_print(value->type, value->literal, binder->expressions->zone, &text, binder->err));
    return arena_text(binder->arena, bytes_slice(&text), out, binder->err);
}

static Status set_option(Binder *binder, const char *name, const char *value,
                         FileSourceRequest *request) {
    if (name_equals(name, "format"))
        return name_lower(binder->arena, value, &request->format, binder->err);
    if (!name_equals(name, "schema"))
        return properties_set(binder->arena, &request->options, name, value, binder->err);
    AstType *schema;
    if (parse_schema(binder->arena, slice_of(value), &schema, binder->err) != STATUS_OK ||
        bind_type(binder->arena, schema, &request->schema, binder->err) != STATUS_OK)
        return error_prefix(binder->err, "in the schema of read_files");
    if (request->schema->kind != TYPE_STRUCT)
        return error_set(binder->err, ERR_INVALID_SCHEMA__NON_STRUCT_TYPE,
                         "the schema of read_files must list columns, as in 'id INT, name STRING'");
    return STATUS_OK;
}

static Status bind_read_files(Binder *binder, AstExprs arguments, Plan *out) {
    FileSourceRequest request = {.infer_by_default = true};
    NameIndex given = {0};
    if (!arguments.count || arguments.items[0]->kind == AST_NAMED_ARGUMENT)
        return error_set(binder->err, ERR_REQUIRED_PARAMETER_NOT_FOUND,
                         "read_files needs a path as its first argument");
    TRY(bind_option_text(binder, arguments.items[0], &request.location));
    for (size_t i = 1; i < arguments.count; i++) {
        const AstExpr *option = arguments.items[i];
        const char *value;
        size_t earlier;
        if (option->kind != AST_NAMED_ARGUMENT)
            return error_at(option->position, binder->err, ERR_UNEXPECTED_POSITIONAL_ARGUMENT,
                            "after its path, read_files takes options such as header => true");
        if (name_index_find(&given, option->name, &earlier))
            return error_at(option->position, binder->err,
                            ERR_DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT,
                            "the option `%s` is given twice", option->name);
        TRY(name_index_add(binder->arena, &given, option->name, i, binder->err));
        TRY(bind_option_text(binder, option->arguments.items[0], &value));
        TRY(set_option(binder, option->name, value, &request));
    }
    return plan_files(binder, &request, out);
}

Status bind_table_function(Binder *binder, const AstRelation *ast, Plan *out) {
    const char *name = ast->function.name;
    if (name_equals(name, "range"))
        return bind_range(binder, ast->function.arguments, out);
    if (name_equals(name, "table_changes") || name_equals(name, "table_changes_by_path"))
        return bind_table_changes(binder, ast->function.arguments,
                                  !name_equals(name, "table_changes"), out);
    if (generator_exists(name))
        return bind_generator_function(binder, ast, out);
    if (name_equals(name, "read_files"))
        return bind_read_files(binder, ast->function.arguments, out);
    return error_set(binder->err, ERR_UNRESOLVABLE_TABLE_VALUED_FUNCTION,
                     "`%s` is not a table function that Silt has", name);
}
