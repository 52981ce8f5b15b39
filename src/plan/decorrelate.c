/* Turns correlated subqueries into joins, from the outermost inwards.
 *
 * EXISTS as a term of a filter is a semi or anti join, and LATERAL is the join that it says. Any
 * other subquery is an aggregate: it is grouped by what it compares with its parameters, and joined
 * to the input of the node that calls it. Mostly the parameters are read only by filters, whose
 * terms then move up to be the join's condition. For the rest, see unnest.c. */
#include "plan/subquery.h"

typedef struct Decorrelation {
    Statement *statement;
    Arena *arena;
    Error *err;
    const PlanNode *holder;
    PlanNode **outer; /* the holder's input */
    PlanNode *source; /* that input, before any subquery was joined to it */
} Decorrelation;

/* ---- Moving correlated terms up ---- */

/* Which terms may leave a node. Only equalities pass an aggregate, which gains a key for each. */
typedef enum Passage { PASS_NONE, PASS_EQUALITIES, PASS_ALL } Passage;

static bool reads_own_column(const Subquery *subquery, const Expr *expr) {
    FOR_EACH (argument, expr->arguments)
        if (reads_own_column(subquery, *argument))
            return true;
    return expr->kind == EXPR_COLUMN && !subquery_is_read_by(subquery, expr);
}

/* Of an equality between the subquery's own columns and its parameters, the first side. */
static Expr **own_side(const Subquery *subquery, const Expr *term) {
    for (size_t side = 0; expr_is_equality(term) && side < 2; side++)
        if (!subquery_is_read_by(subquery, term->arguments.items[side]) &&
            !reads_own_column(subquery, term->arguments.items[1 - side]))
            return &term->arguments.items[side];
    return NULL;
}

static bool term_can_leave(const Subquery *subquery, const Expr *term, Passage passage) {
    if (!subquery_is_read_by(subquery, term))
        return true;
    return passage != PASS_NONE && term->deterministic && !expr_has_subquery(term) &&
           (passage == PASS_ALL || own_side(subquery, term) || !reads_own_column(subquery, term));
}

static bool is_filtering(const PlanNode *node) {
    return node->kind == NODE_FILTER ||
           (node->kind == NODE_JOIN && node->join == JOIN_INNER && !node->lateral);
}

static Passage passage_below(const PlanNode *node, size_t input, Passage passage) {
    switch (node->kind) {
    case NODE_FILTER:
    case NODE_PROJECT:
    case NODE_SORT:
        return passage;
    case NODE_AGGREGATE:
        return node->expressions.count ? MIN(passage, PASS_EQUALITIES) : PASS_NONE;
    case NODE_JOIN:
        return node->join == JOIN_INNER ||
                       (!input && node->join != JOIN_RIGHT && node->join != JOIN_FULL)
                   ? passage
                   : PASS_NONE;
    default:
        return PASS_NONE;
    }
}

static bool can_lift(const Subquery *subquery, PlanNode *node, Passage passage) {
    FOR_EACH_EXPRESSION (expr, node)
        if (!term_can_leave(subquery, *expr, is_filtering(node) ? passage : PASS_NONE))
            return false;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (!can_lift(subquery, node->inputs.items[i], passage_below(node, i, passage)))
            return false;
    return true;
}

static Status lift_through_aggregate(const Decorrelation *work, const Subquery *subquery,
                                     PlanNode *aggregate, Expr **term) {
    Expr **own = own_side(subquery, *term);
    if (!own)
        return STATUS_OK;
    Expr *key, *other = (*term)->arguments.items[own == (*term)->arguments.items];
    TRY(node_add_key(work->statement, aggregate, *own, &key, work->err));
    return expr_compare(&work->statement->expressions, (*term)->comparison, key, other, term,
                        work->err);
}

static Status lift(const Decorrelation *work, const Subquery *subquery, PlanNode *node,
                   Exprs *lifted) {
    size_t first = lifted->count;
    FOR_EACH (input, node->inputs)
        TRY(lift(work, subquery, *input, lifted));
    for (size_t i = first; node->kind == NODE_AGGREGATE && i < lifted->count; i++)
        TRY(lift_through_aggregate(work, subquery, node, &lifted->items[i]));
    Exprs kept = {0};
    FOR_EACH (term, node->terms) {
        Exprs *list = subquery_is_read_by(subquery, *term) ? lifted : &kept;
        TRY(LIST_PUSH(work->arena, *list, *term, work->err));
    }
    node->terms = kept;
    return STATUS_OK;
}

/* ---- Joining ---- */

/* Makes columns of the arguments, so that each is computed once. */
static Status name_arguments(const Decorrelation *work, Exprs arguments, Exprs *out) {
    PlanNode *projection = NULL;
    FOR_EACH (argument, arguments) {
        Expr *column = *argument;
        if (column->kind != EXPR_COLUMN) {
            if (!projection)
                TRY(node_wrap(work->arena, NODE_PROJECT, work->outer, work->err));
            projection = *work->outer;
            TRY(node_compute_column(work->statement, projection, *argument, &column, work->err));
        }
        TRY(LIST_PUSH(work->arena, *out, column, work->err));
    }
    return STATUS_OK;
}

/* Frees `*inner` of its parameters, and appends the terms that join it to the outer rows. If it
 * `is_grouped`, it is an aggregate that gets its first keys here. */
static Status correlate(const Decorrelation *work, const Subquery *subquery, Exprs arguments,
                        bool is_grouped, PlanNode **inner, Exprs *terms) {
    Exprs columns = {0}, lifted = {0};
    const PlanNode *before = *work->outer;
    TRY(name_arguments(work, arguments, &columns));
    PlanNode *source = *work->outer == before ? work->source : *work->outer;
    PlanNode *aggregate = is_grouped ? *inner : NULL;
    PlanNode **rows = aggregate ? &aggregate->inputs.items[0] : inner;
    if ((aggregate && subquery_is_read_at(subquery, aggregate)) ||
        !can_lift(subquery, *rows, aggregate ? PASS_EQUALITIES : PASS_ALL))
        return unnest(work->statement, subquery, source, columns, rows, aggregate, terms,
                      work->err);
    TRY(lift(work, subquery, *inner, &lifted));
    FOR_EACH (term, lifted) {
        TRY(subquery_substitute(work->arena, subquery, columns, term, work->err));
        TRY(LIST_PUSH(work->arena, *terms, *term, work->err));
    }
    return STATUS_OK;
}

static Status join_subquery(const Decorrelation *work, const Expr *call, JoinType type) {
    Subquery *subquery = subquery_of(call);
    Exprs terms = {0};
    subquery->holder = work->holder;
    TRY(correlate(work, subquery, call->arguments, type == JOIN_LEFT, &subquery->root, &terms));
    return node_join(work->arena, type, work->outer, subquery->root, terms, work->err);
}

/* Terms that cannot pass an aggregate would pair each outer value with all its matches, where a
 * semi join needs only the first. */
static Status stop_at_first_match(const Decorrelation *work, Subquery *subquery) {
    PlanNode *rows = subquery->root;
    if (can_lift(subquery, rows, PASS_EQUALITIES) || !can_lift(subquery, rows, PASS_ALL))
        return STATUS_OK;
    Exprs terms = {0};
    TRY(lift(work, subquery, rows, &terms));
    subquery->root = NULL;
    TRY(node_wrap(work->arena, NODE_VALUES, &subquery->root, work->err));
    subquery->root->row_count = 1;
    return node_join(work->arena, JOIN_SEMI, &subquery->root, rows, terms, work->err);
}

/* Makes an aggregate of EXISTS, and lists what stands for the calls after the join. */
static Status prepare_results(const Decorrelation *work, Subquery *subquery) {
    const ExprContext *context = &work->statement->expressions;
    Expr *result;
    if (subquery->tests_existence) {
        TRY(stop_at_first_match(work, subquery));
        TRY(node_wrap(work->arena, NODE_AGGREGATE, &subquery->root, work->err));
        TRY(node_add_call(work->statement, subquery->root, "count", (Exprs){0}, &result,
                          work->err));
    }
    for (size_t i = 0; i < subquery->root->calls.count; i++) {
        TRY(column_read(work->statement, subquery->root->columns.items[i], &result, work->err));
        result->name = subquery->root->calls.items[i].name;
        if (subquery->tests_existence)
            TRY(expr_call(context, "isnotnull", EXPRS(result), &result, work->err));
        TRY(LIST_PUSH(work->arena, subquery->results, result, work->err));
    }
    return STATUS_OK;
}

static StatusCode replace_call(void *state, Expr *expr, Expr **replacement, Error *err) {
    const Decorrelation *work = state;
    Subquery *subquery = subquery_of(expr);
    if (!subquery)
        return STATUS_OK;
    if (!subquery->holder) {
        TRY(prepare_results(work, subquery));
        TRY(join_subquery(work, expr, JOIN_LEFT));
    }
    if (subquery->holder != work->holder || !subquery->results.count)
        return error_set(err, ERR_UNSUPPORTED_FEATURE,
                         "a correlated subquery cannot be used in two clauses: compute it in an "
                         "inner query");
    *replacement = subquery->results.items[subquery_call_position(expr)];
    return STATUS_OK;
}

/* The other terms come first, so that the joins see fewer rows. */
static Status split_filter(Decorrelation *work, PlanNode *filter) {
    Exprs terms = filter->terms;
    filter->terms = (Exprs){0};
    TRY(node_wrap(work->arena, NODE_FILTER, work->outer, work->err));
    PlanNode *plain = work->source = *work->outer;
    FOR_EACH (term, terms) {
        if (!expr_has_subquery(*term))
            TRY(LIST_PUSH(work->arena, plain->terms, *term, work->err));
    }
    FOR_EACH (term, terms) {
        bool negated = false;
        const Expr *test = *term;
        for (; expr_special(test) == SPECIAL_NOT; test = test->arguments.items[0])
            negated = !negated;
        const Subquery *subquery = subquery_of(test);
        if (subquery && subquery->tests_existence && !subquery->holder)
            TRY(join_subquery(work, test, negated ? JOIN_ANTI : JOIN_SEMI));
        else if (expr_has_subquery(*term))
            TRY(LIST_PUSH(work->arena, filter->terms, *term, work->err));
    }
    return STATUS_OK;
}

static bool holds_subquery(PlanNode *node) {
    FOR_EACH_EXPRESSION (expr, node)
        if (expr_has_subquery(*expr))
            return true;
    return false;
}

/* The condition of an inner join becomes a filter. That of any other looks its subqueries up. */
static Status free_condition(const Decorrelation *work, PlanNode *node) {
    PlanNode *pairs = NULL;
    TRY(node_wrap(work->arena, NODE_JOIN, &pairs, work->err));
    FOR_EACH (input, node->inputs)
        TRY(node_add_input(work->arena, pairs, *input, work->err));
    if (node->join == JOIN_INNER) {
        *node = (PlanNode){.kind = NODE_FILTER, .terms = node->terms};
        return node_add_input(work->arena, node, pairs, work->err);
    }
    Expr *condition;
    TRY(expr_and(&work->statement->expressions, node->terms, &condition, work->err));
    return subquery_answer(work->statement, pairs, condition, true, work->err);
}

static Status decorrelate_node(Statement *statement, PlanNode *node, Error *err) {
    if (!node->inputs.count)
        return STATUS_OK;
    Decorrelation work = {statement, &statement->arena,  err,
                          node,      node->inputs.items, node_input(node)};
    if (node->lateral) {
        TRY(correlate(&work, TAKE(node->lateral), node->expressions, false, &node->inputs.items[1],
                      &node->terms));
        node->expressions = (Exprs){0};
    }
    if (!holds_subquery(node))
        return STATUS_OK;
    if (node->kind == NODE_JOIN)
        TRY(free_condition(&work, node));
    work.outer = node->inputs.items;
    if (node->kind == NODE_FILTER)
        TRY(split_filter(&work, node));
    FOR_EACH_EXPRESSION (expr, node)
        TRY(expr_rewrite(work.arena, *expr, replace_call, &work, expr, err));
    return STATUS_OK;
}

Status decorrelate(Statement *statement, PlanNode *node, Error *err) {
    if (node->is_decorrelated)
        return STATUS_OK;
    TRY(decorrelate_node(statement, node, err));
    node->is_decorrelated = true;
    if (node->kind == NODE_SHARED)
        TRY(decorrelate(statement, node->shared->root, err));
    FOR_EACH (input, node->inputs) {
        TRY(decorrelate(statement, *input, err));
        TRY(node_deepen(node, *input, err));
    }
    return STATUS_OK;
}
