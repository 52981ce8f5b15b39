/* Frees any subquery of its parameters (Neumann and Kemper, "Unnesting Arbitrary Queries").
 *
 * The domain is the distinct values that the arguments take. It is joined in below the lowest nodes
 * that read a parameter, and its columns then stand for the parameters. Each node above keeps the
 * rows of different values apart: an aggregate groups by them, a join matches them, and so on. */
#include "plan/subquery.h"

typedef struct Unnesting {
    Statement *statement;
    Arena *arena;
    Error *err;
    const Subquery *subquery;
    SharedQuery *domain;
} Unnesting;

/* Here `values` are the columns that hold the domain's value in a node's rows; a node that does not
 * depend on the parameters has none. */
static Status unnest_node(const Unnesting *work, PlanNode **node, Exprs *values);

static Status read_domain(const Unnesting *work, PlanNode **out, Exprs *values) {
    *out = NULL;
    *values = (Exprs){0};
    TRY(node_wrap(work->arena, NODE_SHARED, out, work->err));
    (*out)->shared = work->domain;
    FOR_EACH (output, work->domain->outputs) {
        Expr *column;
        TRY(column_for(work->statement, *output, &column, work->err));
        column->nullable = true;
        TRY(LIST_PUSH(work->arena, (*out)->columns, ((LayoutColumn){column->column, column->type}),
                      work->err));
        TRY(LIST_PUSH(work->arena, *values, column, work->err));
    }
    return STATUS_OK;
}

static Status require_values(const Unnesting *work, PlanNode **node, Exprs *values) {
    if (values->count)
        return STATUS_OK;
    PlanNode *domain;
    TRY(read_domain(work, &domain, values));
    return node_join(work->arena, JOIN_INNER, node, domain, (Exprs){0}, work->err);
}

static Status match_values(const Unnesting *work, Exprs left, Exprs right, Exprs *terms) {
    for (size_t i = 0; i < left.count; i++) {
        Expr *term;
        TRY(expr_compare(&work->statement->expressions, COMPARE_NULL_SAFE_EQUAL, left.items[i],
                         right.items[i], &term, work->err));
        TRY(LIST_PUSH(work->arena, *terms, term, work->err));
    }
    return STATUS_OK;
}

static Status substitute(const Unnesting *work, PlanNode *node, Exprs values) {
    return subquery_substitute_at(work->arena, work->subquery, values, node, work->err);
}

/* ---- Aggregates and limits ---- */

static Status group_by_values(const Unnesting *work, PlanNode *aggregate, Exprs values) {
    FOR_EACH (value, values)
        TRY(node_add_key(work->statement, aggregate, *value, value, work->err));
    return STATUS_OK;
}

/* An aggregate without keys gives a row even for a value that has no rows. */
static Status restore_empty_groups(const Unnesting *work, PlanNode **node, Exprs *values) {
    PlanNode *aggregate = *node;
    Exprs keys = *values, terms = {0};
    TRY(read_domain(work, node, values));
    TRY(match_values(work, *values, keys, &terms));
    TRY(node_join(work->arena, JOIN_LEFT, node, aggregate, terms, work->err));
    TRY(node_wrap(work->arena, NODE_PROJECT, node, work->err));
    for (size_t i = 0; i < aggregate->calls.count; i++) {
        LayoutColumn *column = &aggregate->columns.items[keys.count + i];
        ColumnId id = column->id;
        column->id = statement_new_column(work->statement);
        Expr *result;
        TRY(column_read(work->statement, *column, &result, work->err));
        TRY(default_to_empty_group(&work->statement->expressions, &aggregate->calls.items[i],
                                   &result, work->err));
        TRY(node_define(work->arena, *node, id, result, work->err));
    }
    return STATUS_OK;
}

static Status unnest_aggregate(const Unnesting *work, PlanNode **node, Exprs *values) {
    bool has_keys = (*node)->expressions.count;
    TRY(group_by_values(work, *node, *values));
    return has_keys ? STATUS_OK : restore_empty_groups(work, node, values);
}

static Status bound_rank(const Unnesting *work, PlanNode *filter, Expr *rank, Comparison comparison,
                         uint64_t bound) {
    const ExprContext *context = &work->statement->expressions;
    Expr *term;
    TRY(expr_literal(context, type_simple(TYPE_LONG), value_integer(MIN(bound, INT64_MAX)), &term,
                     work->err));
    TRY(expr_compare(context, comparison, rank, term, &term, work->err));
    return LIST_PUSH(work->arena, filter->terms, term, work->err);
}

/* The rows of each value are numbered, in the order of the sort below. */
static Status unnest_limit(const Unnesting *work, PlanNode **node, Exprs values) {
    const PlanNode *limit = *node;
    PlanNode *sort = *node = node_input(limit);
    while (sort->kind == NODE_PROJECT || sort->kind == NODE_FILTER)
        sort = node_input(sort);
    SortKeys order = {0};
    if (sort->kind == NODE_SORT) {
        order = sort->order;
        *sort = *node_input(sort);
    }
    Expr *rank;
    TRY(node_number_rows(work->statement, node, values, order, &rank, work->err));
    TRY(node_wrap(work->arena, NODE_FILTER, node, work->err));
    if (limit->limit != UINT64_MAX)
        TRY(bound_rank(work, *node, rank, COMPARE_LESS_EQUAL, limit->offset + limit->limit));
    return limit->offset ? bound_rank(work, *node, rank, COMPARE_GREATER, limit->offset)
                         : STATUS_OK;
}

/* ---- Nodes with no input, or several ---- */

/* Each row becomes a projection of the domain. */
static Status unnest_values(const Unnesting *work, PlanNode *node) {
    PlanNode rows = *node;
    *node = (PlanNode){.kind = NODE_UNION, .columns = rows.columns, .all = true};
    TRY(ARENA_ARRAY(work->arena, node->input_columns, rows.row_count, work->err));
    Expr **cell = rows.expressions.items;
    for (size_t row = 0; row < rows.row_count; row++) {
        PlanNode *branch = NULL;
        TRY(node_wrap(work->arena, NODE_VALUES, &branch, work->err));
        branch->row_count = 1;
        TRY(node_wrap(work->arena, NODE_PROJECT, &branch, work->err));
        for (size_t i = 0; i < rows.columns.count; i++)
            TRY(node_define(work->arena, branch, statement_new_column(work->statement), *cell++,
                            work->err));
        node->input_columns[row] = branch->columns;
        TRY(node_add_input(work->arena, node, branch, work->err));
    }
    return STATUS_OK;
}

static Status unnest_branches(const Unnesting *work, PlanNode *node, Exprs *inputs, Exprs *values) {
    for (size_t i = 0; i < node->inputs.count; i++) {
        PlanNode **branch = &node->inputs.items[i];
        TRY(require_values(work, branch, &inputs[i]));
        TRY(node_wrap(work->arena, NODE_PROJECT, branch, work->err));
        FOR_EACH (value, inputs[i]) {
            Expr *copy;
            TRY(node_compute_column(work->statement, *branch, *value, &copy, work->err));
            TRY(LIST_PUSH(work->arena, node->input_columns[i],
                          ((LayoutColumn){copy->column, copy->type}), work->err));
        }
    }
    FOR_EACH (value, inputs[0]) {
        Expr *column;
        TRY(column_for(work->statement, *value, &column, work->err));
        TRY(LIST_PUSH(work->arena, node->columns, ((LayoutColumn){column->column, column->type}),
                      work->err));
        TRY(LIST_PUSH(work->arena, *values, column, work->err));
    }
    return STATUS_OK;
}

/* A side whose unmatched rows come out needs the values; the other only if it reads them. */
static Status unnest_join(const Unnesting *work, PlanNode **node, Exprs *inputs, Exprs *values) {
    PlanNode *join = *node;
    bool is_inner = join->join == JOIN_INNER && !join->lateral;
    size_t main = join->join == JOIN_RIGHT || (is_inner && !inputs[0].count && inputs[1].count);
    TRY(require_values(work, &join->inputs.items[main], &inputs[main]));
    if (join->join == JOIN_FULL)
        TRY(require_values(work, &join->inputs.items[1], &inputs[1]));
    *values = inputs[main];
    TRY(substitute(work, join, *values));
    if (inputs[!main].count)
        TRY(match_values(work, inputs[0], inputs[1], &join->terms));
    if (join->join != JOIN_FULL)
        return STATUS_OK;
    TRY(node_wrap(work->arena, NODE_PROJECT, node, work->err));
    for (size_t i = 0; i < values->count; i++) {
        Expr *either;
        TRY(expr_call(&work->statement->expressions, "coalesce",
                      EXPRS(inputs[0].items[i], inputs[1].items[i]), &either, work->err));
        TRY(node_compute_column(work->statement, *node, either, &values->items[i], work->err));
    }
    return STATUS_OK;
}

static Status unnest_step(const Unnesting *work, PlanNode **place, Exprs *values) {
    PlanNode *node = *place;
    TRY(require_values(work, &node->inputs.items[0], values));
    TRY(substitute(work, node, *values));
    switch (node->kind) {
    case NODE_AGGREGATE:
        return unnest_aggregate(work, place, values);
    case NODE_LIMIT:
        return unnest_limit(work, place, *values);
    case NODE_WINDOW:
        FOR_EACH (value, *values)
            TRY(LIST_PUSH(work->arena, node->expressions, *value, work->err));
        return STATUS_OK;
    default:
        return STATUS_OK;
    }
}

static Status unnest_node(const Unnesting *work, PlanNode **node, Exprs *values) {
    if ((*node)->kind == NODE_VALUES && subquery_is_read_at(work->subquery, *node))
        TRY(unnest_values(work, *node));
    bool depends = subquery_is_read_at(work->subquery, *node);
    Exprs *inputs;
    TRY(ARENA_ARRAY(work->arena, inputs, (*node)->inputs.count, work->err));
    for (size_t i = 0; i < (*node)->inputs.count; i++) {
        TRY(unnest_node(work, &(*node)->inputs.items[i], &inputs[i]));
        depends |= inputs[i].count > 0;
    }
    if (!depends)
        return STATUS_OK;
    if ((*node)->kind == NODE_JOIN)
        return unnest_join(work, node, inputs, values);
    if ((*node)->kind >= NODE_UNION)
        return unnest_branches(work, *node, inputs, values);
    *values = inputs[0];
    return unnest_step(work, node, values);
}

static Status make_domain(Unnesting *work, PlanNode *outer, Exprs arguments) {
    TRY(node_make_repeatable(work->statement, outer, work->err));
    TRY(ARENA_NEW(work->arena, work->domain, work->err));
    SharedQuery *domain = work->domain;
    *domain = (SharedQuery){.name = "the outer values", .root = outer, .is_pinned = true};
    TRY(node_wrap(work->arena, NODE_AGGREGATE, &domain->root, work->err));
    FOR_EACH (argument, arguments)
        TRY(LIST_PUSH(work->arena, domain->outputs, *argument, work->err));
    return group_by_values(work, domain->root, domain->outputs);
}

Status unnest(Statement *statement, const Subquery *subquery, PlanNode *outer, Exprs arguments,
              PlanNode **node, PlanNode *aggregate, Exprs *terms, Error *err) {
    Unnesting work = {statement, &statement->arena, err, subquery, NULL};
    Exprs values = {0};
    TRY(make_domain(&work, outer, arguments));
    TRY(unnest_node(&work, node, &values));
    TRY(require_values(&work, node, &values));
    if (aggregate) {
        TRY(substitute(&work, aggregate, values));
        TRY(group_by_values(&work, aggregate, values));
    }
    return match_values(&work, arguments, values, terms);
}
