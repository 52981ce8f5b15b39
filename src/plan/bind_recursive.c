/* WITH RECURSIVE. It runs while it is bound: the recursive part is bound and run again over the
 * rows that the last step gave, until there are none. */
#include "plan/binding.h"

#include "base/limits.h"

typedef struct Recursion {
    Binder *binder;
    Definition *definition;
    Fields fields;
    Operators steps; /* which read what each gave */
    uint64_t row_count;
} Recursion;

/* Makes the definition mean stored rows, which are yet to come. */
static Status start_rows(Recursion *recursion) {
    Binder *binder = recursion->binder;
    Definition *definition = recursion->definition;
    TRY(plan_start(binder, NODE_VALUES, recursion->fields.items, recursion->fields.count,
                   (Names){0}, &definition->plan));
    TRY(share_definition(binder, definition));
    definition->shared->is_pinned = true;
    return STATUS_OK;
}

static Status convert_outputs(const Recursion *recursion, const Plan *step, Exprs *out) {
    Binder *binder = recursion->binder;
    if (step->columns.count != recursion->fields.count)
        return error_set(binder->err, ERR_NUM_COLUMNS_MISMATCH,
                         "UNION needs inputs with as many columns, but they have %zu and %zu",
                         recursion->fields.count, step->columns.count);
    TRY(plan_outputs(binder->statement, step, out, binder->err));
    for (size_t i = 0; i < out->count; i++) {
        const Type *type = recursion->fields.items[i].type, *common;
        TRY(comparable_type(binder->expressions, type, out->items[i]->type, &common, binder->err));
        if (!common || !type_equals(common, type))
            return error_set(binder->err, ERR_CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE,
                             "column %zu starts as %s, so the recursive part cannot give %s", i + 1,
                             type_name(type).text, type_name(out->items[i]->type).text);
        TRY(coerce(binder->expressions, &out->items[i], type, binder->err));
    }
    return STATUS_OK;
}

/* Its rows become those that the definition means. */
static Status run_step(Recursion *recursion, const Plan *step) {
    Binder *binder = recursion->binder;
    const ExecContext *exec = &binder->statement->exec;
    SharedQuery *shared = recursion->definition->shared;
    Exprs outputs;
    Operator *rows;
    TRY(convert_outputs(recursion, step, &outputs));
    TRY(lower(binder->statement, step->root, outputs, PURPOSE_RUN_EARLY, &rows, binder->err));
    TRY(stored_rows_create(exec, rows, &shared->rows, binder->err));
    recursion->row_count += stored_rows_count(shared->rows);
    if (recursion->row_count > LIMIT_RECURSION_ROWS)
        return error_set(binder->err, ERR_RECURSION_ROW_LIMIT_EXCEEDED,
                         "the recursive query gives more than %d rows", LIMIT_RECURSION_ROWS);
    TRY(stored_rows_read(exec, shared->rows, shared->root->columns, &rows, binder->err));
    return LIST_PUSH(binder->arena, recursion->steps, rows, binder->err);
}

static Status recurse(Recursion *recursion, const Plan *anchor, const AstRelation *step_ast) {
    Binder *binder = recursion->binder;
    SharedQuery *shared = recursion->definition->shared;
    int64_t most = recursion->definition->ast->alias.most_levels;
    TRY(run_step(recursion, anchor));
    for (int64_t level = 1; stored_rows_count(shared->rows); level++) {
        if (level > most)
            return error_set(binder->err, ERR_RECURSION_LEVEL_LIMIT_EXCEEDED,
                             "the recursive query has not ended after %lld levels; MAX RECURSION "
                             "LEVEL n allows more",
                             (long long)most);
        Plan step;
        TRY(bind_relation(binder, step_ast, &step));
        TRY(run_step(recursion, &step));
    }
    const ExecContext *exec = &binder->statement->exec;
    Operator *all;
    TRY(exec_union(exec, recursion->steps, shared->root->columns, &all, binder->err));
    return stored_rows_create(exec, all, &shared->rows, binder->err);
}

static Status list_fields(Recursion *recursion, const Plan *anchor) {
    Binder *binder = recursion->binder;
    FOR_EACH (column, anchor->columns) {
        Field field = {.name = column->field.name, .nullable = true};
        TRY(type_as_nullable(binder->arena, column->field.type, &field.type, binder->err));
        TRY(LIST_PUSH(binder->arena, recursion->fields, field, binder->err));
    }
    return STATUS_OK;
}

Status bind_recursive(Binder *binder, Definition *definition) {
    const AstRelation *ast = definition->ast, *query = ast->input;
    if (query->kind != AST_SET_OPERATION || query->set.kind != AST_UNION)
        return STATUS_OK;
    AstRelation start = *query;
    const AstRelation *step_ast = query->set.inputs.items[--start.set.inputs.count];
    Recursion recursion = {.binder = binder, .definition = definition};
    Definition *before = binder->definitions;
    Plan anchor, step;
    TRY(bind_relation(binder, &start, &anchor));
    TRY(apply_alias(binder, ast->alias.name, ast->alias.columns, &anchor));
    TRY(list_fields(&recursion, &anchor));
    TRY(start_rows(&recursion));
    binder->definitions = definition;
    bool describes = binder->statement->describe_only;
    binder->statement->describe_only = true;
    StatusCode status = bind_relation(binder, step_ast, &step);
    binder->statement->describe_only = describes;
    TRY(status);
    if (!definition->shared->readers) {
        binder->definitions = before;
        definition->shared = NULL;
        return STATUS_OK;
    }
    if (!query->set.all)
        return error_at(query->position, binder->err, ERR_UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE,
                        "a recursive query needs UNION ALL");
    TRY(convert_outputs(&recursion, &step, &(Exprs){0}));
    return describes ? STATUS_OK : recurse(&recursion, &anchor, step_ast);
}
