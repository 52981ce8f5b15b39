/* The optimiser: turns subqueries into joins, copies the plan, pushes filters down, chooses the
 * files to read, orders joins and prunes columns. Last it chooses which side of each join to hold.
 */
#include "plan/optimiser.h"

#include "plan/subquery.h"

bool node_supplies(const Optimiser *optimiser, const PlanNode *node, const Expr *expr) {
    if (expr->kind == EXPR_COLUMN)
        return node_covers(optimiser, node, expr->column);
    FOR_EACH (argument, expr->arguments)
        if (!node_supplies(optimiser, node, *argument))
            return false;
    return true;
}

Expr *join_probe_key(const Optimiser *optimiser, const PlanNode *join, const Expr *term) {
    const PlanNode *left = join->inputs.items[0], *right = join->inputs.items[1];
    for (size_t side = 0; expr_is_equality(term) && side < 2; side++) {
        Expr *probe = term->arguments.items[side], *held = term->arguments.items[1 - side];
        if (node_supplies(optimiser, left, probe) && !node_supplies(optimiser, right, probe) &&
            node_supplies(optimiser, right, held) && !node_supplies(optimiser, left, held))
            return probe;
    }
    return NULL;
}

Status filter_here(Optimiser *optimiser, PlanNode **node, Exprs terms) {
    if (!terms.count)
        return STATUS_OK;
    const PlanNode *input = *node;
    TRY(node_wrap(optimiser->arena, NODE_FILTER, node, optimiser->err));
    (*node)->terms = terms;
    (*node)->first = input->first;
    (*node)->last = input->last;
    return STATUS_OK;
}

static StatusCode replace_column(void *state, Expr *expr, Expr **replacement, Error *err) {
    (void)err;
    *replacement = expr->kind == EXPR_COLUMN ? state : NULL;
    return STATUS_OK;
}

Status replace_columns(Optimiser *optimiser, Expr *expr, Expr *value, Expr **out) {
    return expr_rewrite(optimiser->arena, expr, replace_column, value, out, optimiser->err);
}

/* A shared query with one reader needs no storing. */
static Status inline_shared(Optimiser *optimiser, PlanNode *node) {
    const SharedQuery *shared = node->shared;
    if (shared->rows || shared->is_pinned || shared->readers > 1 ||
        optimiser->purpose == PURPOSE_RUN_EARLY)
        return STATUS_OK;
    node->kind = NODE_PROJECT;
    node->expressions = shared->outputs;
    return node_add_input(optimiser->arena, node, shared->root, optimiser->err);
}

/* Also notes what each node defines. */
static Status copy_tree(Optimiser *optimiser, const PlanNode *original, PlanNode **out) {
    PlanNode *node;
    TRY(ARENA_NEW(optimiser->arena, node, optimiser->err));
    *node = *original;
    *out = node;
    if (node->kind == NODE_SHARED)
        TRY(inline_shared(optimiser, node));
    optimiser->has_joins |= node->kind == NODE_JOIN;
    bool computes = node->kind == NODE_PROJECT || node->kind == NODE_AGGREGATE;
    for (size_t i = 0; i < node->columns.count; i++)
        optimiser->facts[node->columns.items[i].id] = (ColumnFacts){
            .type = node->columns.items[i].type,
            .definition =
                computes && i < node->expressions.count ? node->expressions.items[i] : NULL,
        };
    PlanNode *const *inputs = node->inputs.items;
    TRY(ARENA_ARRAY(optimiser->arena, node->inputs.items, node->inputs.count, optimiser->err));
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(copy_tree(optimiser, inputs[i], &node->inputs.items[i]));
    return STATUS_OK;
}

/* The nodes below one form a range. */
static void number_nodes(Optimiser *optimiser, PlanNode *node) {
    node->first = ++optimiser->node_count;
    FOR_EACH (column, node->columns)
        optimiser->facts[column->id].owner = node->first;
    FOR_EACH (input, node->inputs)
        number_nodes(optimiser, *input);
    node->last = optimiser->node_count;
}

static void bound_sort(const PlanNode *limit) {
    PlanNode *below = node_input(limit);
    while (below->kind == NODE_PROJECT)
        below = node_input(below);
    if (below->kind == NODE_SORT && limit->limit != UINT64_MAX)
        below->limit = limit->offset + limit->limit;
}

static bool keeps_only_one(const Expr *term, ColumnId column) {
    if (term->kind != EXPR_COMPARE)
        return false;
    const Expr *left = term->arguments.items[0], *right = term->arguments.items[1];
    if (left->kind == EXPR_CAST && left->type->kind == TYPE_LONG)
        left = left->arguments.items[0];
    if (left->kind != EXPR_COLUMN || left->column != column || right->kind != EXPR_LITERAL ||
        right->literal.is_null)
        return false;
    if (term->comparison == COMPARE_LESS)
        return right->literal.integer == 2;
    return right->literal.integer == 1 &&
           (term->comparison == COMPARE_EQUAL || term->comparison == COMPARE_LESS_EQUAL);
}

static void bound_window(const PlanNode *filter) {
    PlanNode *below = node_input(filter);
    if (below->kind != NODE_WINDOW || !below->expressions.count || below->windows.count != 1 ||
        below->windows.items[0].kind != WINDOW_ROW_NUMBER)
        return;
    FOR_EACH (term, filter->terms)
        below->wants_first_rows |= keeps_only_one(*term, below->columns.items[0].id);
}

static bool are_deterministic(Exprs expressions) {
    FOR_EACH (expr, expressions)
        if (!(*expr)->deterministic)
            return false;
    return true;
}

/* Random numbers and row ids would show where the splits lie. */
static void mark_pulled_sort(PlanNode *node, Exprs outputs) {
    while (node->kind == NODE_PROJECT && are_deterministic(node->expressions))
        node = node_input(node);
    node->is_pulled = node->kind == NODE_SORT && are_deterministic(outputs);
}

/* Roughly what holding a node's rows costs. */
static double holding_cost(const PlanNode *node) {
    enum { COLUMNS_PER_KEY = 4 };
    return node->rows * (double)(COLUMNS_PER_KEY + node->output.count);
}

/* A join holds its right side. */
static void choose_held_side(PlanNode *join) {
    static const JoinType MIRRORED[] = {
        [JOIN_INNER] = JOIN_INNER, [JOIN_LEFT] = JOIN_RIGHT,      [JOIN_RIGHT] = JOIN_LEFT,
        [JOIN_FULL] = JOIN_FULL,   [JOIN_SEMI] = JOIN_RIGHT_SEMI, [JOIN_ANTI] = JOIN_RIGHT_ANTI,
    };
    PlanNode *left = join->inputs.items[0], *right = join->inputs.items[1];
    if (holding_cost(left) >= holding_cost(right))
        return;
    join->join = MIRRORED[join->join];
    join->inputs.items[0] = right;
    join->inputs.items[1] = left;
}

static Status finish_nodes(Optimiser *optimiser, PlanNode *node) {
    if (node->kind == NODE_LIMIT)
        bound_sort(node);
    FOR_EACH (input, node->inputs)
        TRY(finish_nodes(optimiser, *input));
    if (node->kind == NODE_FILTER)
        bound_window(node);
    if (node->kind != NODE_JOIN)
        return plan_wanted_ends(optimiser, node);
    choose_held_side(node);
    return plan_runtime_filters(optimiser, node);
}

Status optimise(Statement *statement, PlanNode *root, Exprs outputs, Purpose purpose,
                PlanNode **out, Error *err) {
    SCOPED(memory_free) ColumnFacts *facts = NULL;
    TRY(decorrelate(statement, root, err));
    TRY(MEMORY_ZEROED(statement->arena.budget, facts, (size_t)statement->last_column + 1, err));
    Optimiser optimiser = {.statement = statement,
                           .arena = &statement->arena,
                           .err = err,
                           .purpose = purpose,
                           .facts = facts};
    TRY(copy_tree(&optimiser, root, out));
    number_nodes(&optimiser, *out);
    TRY(push_filters(&optimiser, out, (Exprs){0}));
    TRY(order_joins(&optimiser, out));
    number_nodes(&optimiser, *out);
    ColumnIds wanted = {0};
    FOR_EACH (output, outputs)
        TRY(expr_columns(&statement->arena, *output, &wanted, err));
    TRY(prune_columns(&optimiser, *out, wanted));
    TRY(prune_fields(&optimiser, *out, outputs));
    if (purpose == PURPOSE_GIVE)
        mark_pulled_sort(*out, outputs);
    return finish_nodes(&optimiser, *out);
}
