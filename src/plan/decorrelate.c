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

/* Of a comparison between the subquery's own columns and its parameters, the first side. */
static Expr **own_operand(const Subquery *subquery, const Expr *term) {
    for (size_t side = 0; term->kind == EXPR_COMPARE && side < 2; side++)
        if (!subquery_is_read_by(subquery, term->arguments.items[side]) &&
            !reads_own_column(subquery, term->arguments.items[1 - side]))
            return &term->arguments.items[side];
    return NULL;
}

static Expr **own_side(const Subquery *subquery, const Expr *term) {
    return expr_is_equality(term) ? own_operand(subquery, term) : NULL;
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

/* ---- EXISTS with one term that is no equality ---- */

/* Gathers the correlated terms in a filter at the root. `*odd` is the place there of the only one
 * that cannot pass an aggregate, or NULL. */
static Status find_odd_term(const Decorrelation *work, Subquery *subquery, Expr ***odd) {
    *odd = NULL;
    if (can_lift(subquery, subquery->root, PASS_EQUALITIES) ||
        !can_lift(subquery, subquery->root, PASS_ALL))
        return STATUS_OK;
    Exprs terms = {0};
    TRY(lift(work, subquery, subquery->root, &terms));
    TRY(node_wrap(work->arena, NODE_FILTER, &subquery->root, work->err));
    subquery->root->terms = terms;
    size_t count = 0;
    FOR_EACH (term, terms)
        if (!term_can_leave(subquery, *term, PASS_EQUALITIES))
            *odd = count++ ? NULL : term;
    return STATUS_OK;
}

/* Groups `*rows` by the equalities among `terms`, which then read the keys, and adds one call. */
static Status summarise(const Decorrelation *work, const Subquery *subquery, PlanNode **rows,
                        Exprs terms, const char *function, Expr **value) {
    TRY(node_wrap(work->arena, NODE_AGGREGATE, rows, work->err));
    FOR_EACH (term, terms)
        TRY(lift_through_aggregate(work, subquery, *rows, term));
    return node_add_call(work->statement, *rows, function, EXPRS(*value), value, work->err);
}

/* Some value is above a parameter if the greatest is, so one row of each key will do. */
static Status keep_extremes(const Decorrelation *work, Subquery *subquery, Expr **odd) {
    Expr **own = odd ? own_operand(subquery, *odd) : NULL;
    if (!own || (*odd)->comparison == COMPARE_NOT_EQUAL || (*own)->can_fail ||
        type_is_nested((*own)->type))
        return STATUS_OK;
    Comparison comparison = (*odd)->comparison;
    Expr *sides[] = {(*odd)->arguments.items[0], (*odd)->arguments.items[1]};
    size_t side = own - (*odd)->arguments.items;
    bool left_is_above = comparison == COMPARE_GREATER || comparison == COMPARE_GREATER_EQUAL;
    TRY(summarise(work, subquery, subquery->root->inputs.items, subquery->root->terms,
                  left_is_above == (side == 0) ? "max" : "min", &sides[side]));
    return expr_compare(&work->statement->expressions, comparison, sides[0], sides[1], odd,
                        work->err);
}

/* The equality in NOT IN's coalesce(value = own, TRUE), or NULL. */
static Expr *lenient_equality(const Subquery *subquery, const Expr *term) {
    if (expr_special(term) != SPECIAL_COALESCE || term->arguments.count != 2)
        return NULL;
    Expr *equality = term->arguments.items[0], *fallback = term->arguments.items[1];
    bool is_true =
        fallback->kind == EXPR_LITERAL && !fallback->literal.is_null && fallback->literal.integer;
    Expr **own = own_side(subquery, equality);
    return is_true && own && equality->comparison == COMPARE_EQUAL && !equality->can_fail &&
                   !type_is_nested((*own)->type)
               ? equality
               : NULL;
}

/* Puts a reader of its stored rows in the place of an aggregate, so that the aggregate's input may
 * also stand elsewhere in the plan. */
static Status store_groups(const Decorrelation *work, PlanNode **node) {
    PlanNode *aggregate = TAKE(*node);
    TRY(node_wrap(work->arena, NODE_SHARED, node, work->err));
    TRY(ARENA_NEW(work->arena, (*node)->shared, work->err));
    SharedQuery *shared = (*node)->shared;
    *shared = (SharedQuery){.name = "the keys of NOT IN", .root = aggregate, .is_pinned = true};
    TRY(layout_expressions(&work->statement->expressions, aggregate->columns, &shared->outputs,
                           work->err));
    (*node)->columns = aggregate->columns;
    return STATUS_OK;
}

static Expr *equality_of_not_in(const Expr *call, Expr **odd) {
    return odd && call->deterministic ? lenient_equality(subquery_of(call), *odd) : NULL;
}

/* A join of its own finds the rows for which NOT IN is unknown. That leaves an equality, which can
 * be a key. After a left join, `*has_rows` is true in those rows. It is NULL if no join was made.
 */
static Status join_unknown(const Decorrelation *work, const Expr *call, Expr **odd, JoinType type,
                           Expr **has_rows) {
    const ExprContext *context = &work->statement->expressions;
    const Subquery *subquery = subquery_of(call);
    Expr *equality = equality_of_not_in(call, odd);
    *has_rows = NULL;
    if (!equality)
        return STATUS_OK;
    Expr **own = own_side(subquery, equality), *has_null, *is_null, *unknown;
    Expr *value = equality->arguments.items[own == equality->arguments.items];
    PlanNode *groups = node_input(subquery->root);
    Exprs terms = {0};
    FOR_EACH (term, subquery->root->terms)
        if (term != odd)
            TRY(LIST_PUSH(work->arena, terms, *term, work->err));
    *odd = equality;
    TRY(node_make_repeatable(work->statement, groups, work->err));
    TRY(expr_call(context, "isnull", EXPRS(*own), &has_null, work->err));
    TRY(summarise(work, subquery, &groups, terms, "bool_or", &has_null));
    TRY(store_groups(work, &groups));
    /* Without keys, there is a group even for no rows, and `has_null` is NULL in it. */
    TRY(expr_call(context, "isnotnull", EXPRS(has_null), has_rows, work->err));
    TRY(expr_call(context, "isnull", EXPRS(value), &is_null, work->err));
    TRY(expr_or(context, EXPRS(has_null, is_null), &unknown, work->err));
    TRY(LIST_PUSH(work->arena, terms, *has_rows, work->err));
    TRY(LIST_PUSH(work->arena, terms, unknown, work->err));
    Exprs columns = {0};
    TRY(name_arguments(work, call->arguments, &columns));
    FOR_EACH (term, terms)
        TRY(subquery_substitute(work->arena, subquery, columns, term, work->err));
    return node_join(work->arena, type, work->outer, groups, terms, work->err);
}

static Status filter_by_existence(const Decorrelation *work, const Expr *call, bool negated) {
    Expr **odd, *is_unknown;
    TRY(find_odd_term(work, subquery_of(call), &odd));
    if (!negated && equality_of_not_in(call, odd))
        return STATUS_OK; /* either of two joins may find a row, so it stays a call */
    TRY(keep_extremes(work, subquery_of(call), odd));
    TRY(join_unknown(work, call, odd, JOIN_ANTI, &is_unknown));
    return join_subquery(work, call, negated ? JOIN_ANTI : JOIN_SEMI);
}

/* ---- Replacing calls ---- */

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
static Status prepare_results(const Decorrelation *work, const Expr *call) {
    const ExprContext *context = &work->statement->expressions;
    Subquery *subquery = subquery_of(call);
    Expr *result, *is_unknown = NULL;
    if (subquery->tests_existence) {
        Expr **odd;
        TRY(find_odd_term(work, subquery, &odd));
        TRY(keep_extremes(work, subquery, odd));
        TRY(join_unknown(work, call, odd, JOIN_LEFT, &is_unknown));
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
        if (is_unknown)
            TRY(expr_or(context, EXPRS(result, is_unknown), &result, work->err));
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
        TRY(prepare_results(work, expr));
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
        bool is_test = subquery && subquery->tests_existence && !subquery->holder;
        if (is_test)
            TRY(filter_by_existence(work, test, negated));
        if (is_test ? !subquery->holder : expr_has_subquery(*term))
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
