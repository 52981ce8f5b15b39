/* The calls and parameters of correlated subqueries, and running one for a lookup. */
#include "plan/subquery.h"

typedef struct SubqueryFunction {
    Function function;
    Subquery *subquery;
    size_t position;
} SubqueryFunction;

static Status tell_existence(Call *call, const uint32_t *ids, Vector **out) {
    TRY(vector_create(call->budget, call->expr->type, call->row_count, out, call->err));
    FOR_EACH_ROW (row, call->rows)
        ((uint8_t *)(*out)->values)[row] = ids[row_position] != ROW_NONE;
    return STATUS_OK;
}

static StatusCode look_up(Call *call, Vector **out) {
    const SubqueryFunction *function = (const SubqueryFunction *)call->function;
    const Subquery *subquery = function->subquery;
    if (!subquery->answered)
        return error_set(call->err, ERR_UNSUPPORTED_FEATURE,
                         "a correlated subquery cannot stand here");
    SCOPED(memory_free) uint32_t *ids = NULL;
    SCOPED(memory_free) uint32_t *picks = NULL;
    TRY(MEMORY_ARRAY(call->budget, ids, call->rows.count, call->err));
    key_table_find(subquery->answered, call->arguments, call->rows, ids);
    if (subquery->tests_existence)
        return tell_existence(call, ids, out);
    TRY(call_new_picks(call, &picks));
    FOR_EACH_ROW (row, call->rows)
        picks[row] = ids[row_position];
    return vector_gather(call->budget,
                         subquery->answers.columns[call->argument_count + function->position],
                         (Selection){picks, call->row_count}, out, call->err);
}

Status subquery_add_parameter(Statement *statement, Subquery *subquery, Expr *argument, Expr **out,
                              Error *err) {
    Arena *arena = &statement->arena;
    Parameter parameter = {0};
    while (parameter.argument < subquery->arguments.count &&
           !expr_equals(subquery->arguments.items[parameter.argument], argument))
        parameter.argument++;
    if (parameter.argument == subquery->arguments.count)
        TRY(LIST_PUSH(arena, subquery->arguments, argument, err));
    TRY(column_for(statement, argument, out, err));
    (*out)->char_length = argument->char_length;
    parameter.id = (*out)->column;
    return LIST_PUSH(arena, subquery->parameters, parameter, err);
}

Status subquery_add_call(Statement *statement, Subquery *subquery, const Type *type, Expr **out,
                         Error *err) {
    SubqueryFunction *function;
    TRY(ARENA_NEW(&statement->arena, function, err));
    *function = (SubqueryFunction){{.name = subquery->tests_existence ? "exists" : "scalarsubquery",
                                    .vector = look_up,
                                    .flags = FUNCTION_SEES_NULL},
                                   subquery,
                                   subquery->calls.count};
    TRY(expr_new(&statement->expressions, EXPR_CALL, type, subquery->arguments, out, err));
    (*out)->function = &function->function;
    (*out)->constant = false;
    (*out)->nullable = !subquery->tests_existence;
    TRY(expr_seal(&statement->expressions, out, err));
    return LIST_PUSH(&statement->arena, subquery->calls, *out, err);
}

Subquery *subquery_of(const Expr *expr) {
    if (expr->kind != EXPR_CALL || expr->function->vector != look_up)
        return NULL;
    Subquery *subquery = ((const SubqueryFunction *)expr->function)->subquery;
    return subquery->answered ? NULL : subquery;
}

size_t subquery_call_position(const Expr *call) {
    return ((const SubqueryFunction *)call->function)->position;
}

bool expr_has_subquery(const Expr *expr) {
    FOR_EACH (argument, expr->arguments)
        if (expr_has_subquery(*argument))
            return true;
    return subquery_of(expr);
}

/* ---- Parameters ---- */

/* They are listed by ascending id. */
static const Parameter *find_parameter(const Subquery *subquery, const Expr *expr) {
    size_t end = expr->kind == EXPR_COLUMN ? subquery->parameters.count : 0;
    for (size_t start = 0; start < end;) {
        size_t middle = (start + end) / 2;
        const Parameter *parameter = &subquery->parameters.items[middle];
        if (parameter->id == expr->column)
            return parameter;
        if (parameter->id < expr->column)
            start = middle + 1;
        else
            end = middle;
    }
    return NULL;
}

bool subquery_is_read_by(const Subquery *subquery, const Expr *expr) {
    FOR_EACH (argument, expr->arguments)
        if (subquery_is_read_by(subquery, *argument))
            return true;
    return find_parameter(subquery, expr);
}

bool subquery_is_read_at(const Subquery *subquery, PlanNode *node) {
    FOR_EACH_EXPRESSION (expr, node)
        if (subquery_is_read_by(subquery, *expr))
            return true;
    return false;
}

typedef struct Substitution {
    const Subquery *subquery;
    Exprs arguments;
} Substitution;

static StatusCode replace_parameter(void *state, Expr *expr, Expr **replacement, Error *err) {
    (void)err;
    const Substitution *substitution = state;
    const Parameter *parameter = find_parameter(substitution->subquery, expr);
    if (parameter)
        *replacement = substitution->arguments.items[parameter->argument];
    return STATUS_OK;
}

Status subquery_substitute(Arena *arena, const Subquery *subquery, Exprs arguments, Expr **expr,
                           Error *err) {
    return expr_rewrite(arena, *expr, replace_parameter, &(Substitution){subquery, arguments}, expr,
                        err);
}

Status subquery_substitute_at(Arena *arena, const Subquery *subquery, Exprs arguments,
                              PlanNode *node, Error *err) {
    FOR_EACH_EXPRESSION (expr, node)
        TRY(subquery_substitute(arena, subquery, arguments, expr, err));
    return STATUS_OK;
}

/* ---- Values ---- */

Status value_as_expr(const ExprContext *context, const Vector *vector, uint32_t row, Expr **out,
                     Error *err) {
    const Type *type = vector->type;
    if (vector_is_null(vector, row))
        return expr_literal(context, type, VALUE_NULL, out, err);
    if (!type_is_nested(type))
        return expr_literal(context, type, vector_get(vector, row), out, err);
    ListEntry rows = type->kind == TYPE_STRUCT ? (ListEntry){vector_slot(vector, row), 1}
                                               : VECTOR_AT(vector, ListEntry, row);
    Exprs parts = {0};
    for (uint32_t i = 0; i < rows.length; i++) {
        for (size_t child = 0; child < type->field_count; child++) {
            TRY(value_as_expr(context, vector->children[child], rows.offset + i, out, err));
            TRY(LIST_PUSH(context->arena, parts, *out, err));
        }
    }
    if (type->kind == TYPE_STRUCT)
        return expr_struct(context, type, parts, NULL, out, err);
    TRY(expr_call(context, type->kind == TYPE_ARRAY ? "array" : "map", parts, out, err));
    return coerce(context, out, type, err);
}

Status default_to_empty_group(const ExprContext *context, const AggregateCall *call, Expr **result,
                              Error *err) {
    SCOPED(accumulator_destroy) Accumulator *accumulator = NULL;
    SCOPED(vector_release) Vector *value = NULL;
    TRY(accumulator_create(context->arena->budget, call, &accumulator, err));
    TRY(accumulator_finish(accumulator, 1, &value, err));
    if (vector_is_null(value, 0))
        return STATUS_OK;
    Expr *empty;
    TRY(value_as_expr(context, value, 0, &empty, err));
    return expr_call(context, "coalesce", EXPRS(*result, empty), result, err);
}

/* ---- Lookups ---- */

static bool defines(const PlanNode *node, const Expr *expr) {
    if (expr->kind != EXPR_COLUMN) {
        FOR_EACH (argument, expr->arguments)
            if (!defines(node, *argument))
                return false;
        return true;
    }
    size_t position;
    FOR_EACH (input, node->inputs)
        if (defines(*input, expr))
            return true;
    return layout_find(&node->columns, expr->column, &position);
}

/* Where one side of an inner join has all the arguments, the other need not be read. */
static PlanNode *narrow_rows(PlanNode *rows, const Expr *call) {
    for (size_t side = 0; rows->kind == NODE_JOIN && rows->join == JOIN_INNER && side < 2; side++)
        if (!rows->lateral && defines(rows->inputs.items[side], call))
            return rows->inputs.items[side];
    return rows;
}

static void release_answers(void *object) {
    Subquery *subquery = object;
    key_table_destroy(&subquery->answered);
    batch_release(&subquery->answers);
}

/* The rows have distinct arguments, but a key table may number them in another order. */
static Status index_answers(Budget *budget, Subquery *subquery, Exprs arguments, const Batch *rows,
                            Error *err) {
    SCOPED(memory_free) uint32_t *ids = NULL;
    TRY(MEMORY_ARRAY(budget, ids, 2 * (size_t)rows->row_count, err));
    TRY(key_table_for_expressions(budget, arguments, &subquery->answered, err));
    TRY(key_table_insert(subquery->answered, rows->columns, rows->selection, ids, err));
    TRY(key_table_seal(subquery->answered, err));
    uint32_t *order = ids + rows->row_count;
    for (uint32_t row = 0; row < rows->row_count; row++)
        order[ids[row]] = row;
    TRY(batch_init(budget, rows->column_count, rows->row_count, &subquery->answers, err));
    for (size_t i = arguments.count; i < rows->column_count; i++)
        TRY(vector_gather(budget, rows->columns[i], (Selection){order, rows->row_count},
                          &subquery->answers.columns[i], err));
    return STATUS_OK;
}

/* Appends each call's result for the `keys`, and keeps the rows in which one is not NULL. */
static Status add_results(Statement *statement, const Subquery *subquery, Exprs keys,
                          PlanNode **rows, Exprs *outputs, Error *err) {
    Arena *arena = &statement->arena;
    Exprs tests = {0};
    Expr *test;
    TRY(node_wrap(arena, NODE_PROJECT, rows, err));
    FOR_EACH (original, subquery->calls) {
        Expr *over_keys, *result;
        TRY(ARENA_NEW(arena, over_keys, err));
        *over_keys = **original;
        over_keys->arguments = keys;
        TRY(node_compute_column(statement, *rows, over_keys, &result, err));
        TRY(LIST_PUSH(arena, *outputs, result, err));
        TRY(expr_call(&statement->expressions, "isnotnull", EXPRS(result), &test, err));
        TRY(LIST_PUSH(arena, tests, test, err));
    }
    TRY(expr_or(&statement->expressions, tests, &test, err));
    TRY(node_wrap(arena, NODE_FILTER, rows, err));
    return LIST_PUSH(arena, (*rows)->terms, test, err);
}

/* `rows` is a filter of its own. */
static Status answer_call(Statement *statement, PlanNode *rows, Expr *call, Error *err) {
    Arena *arena = &statement->arena;
    Subquery *subquery = subquery_of(call);
    if (!call->deterministic)
        return error_set(err, ERR_INVALID_NON_DETERMINISTIC_EXPRESSIONS,
                         "here, what is compared with a correlated subquery must be deterministic");
    if (subquery->tests_existence)
        TRY(LIST_PUSH(arena, rows->terms, call, err));
    Exprs keys = {0}, outputs = {0};
    TRY(node_wrap(arena, NODE_AGGREGATE, &rows, err));
    FOR_EACH (argument, call->arguments) {
        Expr *key;
        TRY(node_add_key(statement, rows, *argument, &key, err));
        TRY(LIST_PUSH(arena, keys, key, err));
        TRY(LIST_PUSH(arena, outputs, key, err));
    }
    if (!subquery->tests_existence)
        TRY(add_results(statement, subquery, keys, &rows, &outputs, err));
    Operator *query;
    SCOPED(batch_release) Batch answers = {0};
    TRY(lower(statement, rows, outputs, PURPOSE_RUN_EARLY, &query, err));
    TRY(operator_collect(query, &answers, err));
    TRY(arena_defer(arena, release_answers, subquery, err));
    return index_answers(arena->budget, subquery, keys, &answers, err);
}

static Status answer_calls(Statement *statement, PlanNode *rows, Exprs guards, Expr *expr,
                           Error *err) {
    FOR_EACH (argument, expr->arguments)
        TRY(answer_calls(statement, rows, guards, *argument, err));
    if (!subquery_of(expr))
        return STATUS_OK;
    PlanNode *source = narrow_rows(rows, expr), *filter = source;
    bool is_pair = source == rows && rows->kind == NODE_JOIN && rows->join == JOIN_INNER;
    for (size_t side = 0; is_pair && side < 2; side++)
        TRY(node_make_repeatable(statement, rows->inputs.items[side], err));
    TRY(node_make_repeatable(statement, source, err));
    TRY(node_wrap(&statement->arena, NODE_FILTER, &filter, err));
    FOR_EACH (guard, guards)
        if (defines(source, *guard))
            TRY(LIST_PUSH(&statement->arena, filter->terms, *guard, err));
    return answer_call(statement, filter, expr, err);
}

Status subquery_answer(Statement *statement, PlanNode *rows, Expr *expr, bool is_condition,
                       Error *err) {
    Exprs terms = {0}, guards = {0};
    if (!expr_has_subquery(expr))
        return STATUS_OK;
    if (is_condition)
        TRY(expr_conjuncts(&statement->arena, expr, &terms, err));
    FOR_EACH (term, terms)
        if ((*term)->deterministic && !(*term)->can_fail && !expr_has_subquery(*term))
            TRY(LIST_PUSH(&statement->arena, guards, *term, err));
    return answer_calls(statement, rows, guards, expr, err);
}
