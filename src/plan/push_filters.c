/* Moves the terms of filters down to scans and into joins.
 *
 * Terms keep their order, since one may guard the next. A term that cannot fail may go wherever the
 * result stays the same. One that can fail must see no row that it would not have seen: it never
 * overtakes another term, nor passes a node that drops rows. One that is not deterministic stays
 * where it was written. */
#include "plan/optimiser.h"

#include "base/limits.h"

/* How many nodes a term may gain when columns are replaced by their definitions. */
enum { GROWTH_NODES = 64 };

static Status append_all(Optimiser *optimiser, Exprs *list, Exprs more) {
    FOR_EACH (term, more)
        TRY(LIST_PUSH(optimiser->arena, *list, *term, optimiser->err));
    return STATUS_OK;
}

static Status filter_here(Optimiser *optimiser, PlanNode **node, Exprs terms) {
    if (!terms.count)
        return STATUS_OK;
    const PlanNode *input = *node;
    TRY(node_wrap(optimiser->arena, NODE_FILTER, node, optimiser->err));
    (*node)->terms = terms;
    (*node)->first = input->first;
    (*node)->last = input->last;
    return STATUS_OK;
}

static bool may_move(const Expr *term, bool overtakes) {
    return term->deterministic && !(term->can_fail && overtakes);
}

static bool reads_only(const Optimiser *optimiser, const Expr *expr, const PlanNode *node) {
    if (expr->kind == EXPR_COLUMN)
        return node_covers(optimiser, node, expr->column);
    FOR_EACH (argument, expr->arguments)
        if (!reads_only(optimiser, *argument, node))
            return false;
    return true;
}

/* ---- Through a node with one input ---- */

static bool take_nodes(const Expr *expr, size_t *room) {
    FOR_EACH (argument, expr->arguments)
        if ((*room)-- == 0 || !take_nodes(*argument, room))
            return false;
    return true;
}

static bool is_partition_key(const PlanNode *window, ColumnId id) {
    FOR_EACH (key, window->expressions)
        if ((*key)->kind == EXPR_COLUMN && (*key)->column == id)
            return true;
    return false;
}

/* Whether `expr` can be said in the columns below `node`, in at most `*room` more nodes. */
static bool can_restate(const Optimiser *optimiser, const PlanNode *node, const Expr *expr,
                        size_t *room) {
    if (expr->kind == EXPR_COLUMN) {
        const ColumnFacts *facts = &optimiser->facts[expr->column];
        if (node->kind == NODE_WINDOW)
            return is_partition_key(node, expr->column);
        return facts->owner != node->first ||
               (facts->definition && take_nodes(facts->definition, room));
    }
    FOR_EACH (argument, expr->arguments)
        if (!can_restate(optimiser, node, *argument, room))
            return false;
    return true;
}

typedef struct Restating {
    const ColumnFacts *facts;
    size_t owner;
} Restating;

static StatusCode replace_by_definition(void *state, Expr *expr, Expr **replacement, Error *err) {
    (void)err;
    const Restating *restating = state;
    if (expr->kind == EXPR_COLUMN && restating->facts[expr->column].owner == restating->owner)
        *replacement = restating->facts[expr->column].definition;
    return STATUS_OK;
}

static Status restate(Optimiser *optimiser, const PlanNode *node, Expr *term, Expr **out) {
    Restating restating = {optimiser->facts, node->first};
    return expr_rewrite(optimiser->arena, term, replace_by_definition, &restating, out,
                        optimiser->err);
}

/* Whether filtering its input by a term does what filtering its output does. */
static bool is_transparent(const PlanNode *node) {
    FOR_EACH (expr, node->expressions)
        if (!(*expr)->deterministic)
            return false;
    return node->kind != NODE_AGGREGATE || node->expressions.count;
}

static Status push_through(Optimiser *optimiser, PlanNode **place, Exprs terms) {
    PlanNode *node = *place;
    bool transparent = is_transparent(node);
    Exprs moved = {0}, kept = {0};
    FOR_EACH (term, terms) {
        size_t room = GROWTH_NODES;
        Expr *restated = NULL;
        if (transparent && (*term)->depth + GROWTH_NODES < LIMIT_EXPRESSION_DEPTH &&
            can_restate(optimiser, node, *term, &room))
            TRY(restate(optimiser, node, *term, &restated));
        if (restated && may_move(restated, kept.count || node->kind == NODE_GENERATE))
            TRY(expr_conjuncts(optimiser->arena, restated, &moved, optimiser->err));
        else
            TRY(LIST_PUSH(optimiser->arena, kept, *term, optimiser->err));
    }
    TRY(push_filters(optimiser, &node->inputs.items[0], moved));
    return filter_here(optimiser, place, kept);
}

/* ---- Into scans and unions, which take every term that may move ---- */

static Status split_movable(Optimiser *optimiser, Exprs terms, Exprs *moved, Exprs *kept) {
    FOR_EACH (term, terms) {
        Exprs *list = may_move(*term, kept->count) ? moved : kept;
        TRY(LIST_PUSH(optimiser->arena, *list, *term, optimiser->err));
    }
    return STATUS_OK;
}

static Status push_into_branch(Optimiser *optimiser, PlanNode *node, size_t branch, Exprs terms) {
    for (size_t i = 0; terms.count && i < node->columns.count; i++) {
        LayoutColumn column = node->input_columns[branch].items[i];
        Field field = {.type = column.type, .nullable = true};
        TRY(expr_column(&optimiser->statement->expressions, column.id, &field,
                        &optimiser->facts[node->columns.items[i].id].definition, optimiser->err));
    }
    Exprs restated = {0};
    TRY(append_all(optimiser, &restated, terms));
    FOR_EACH (term, restated)
        TRY(restate(optimiser, node, *term, term));
    return push_filters(optimiser, &node->inputs.items[branch], restated);
}

static Status push_into_union(Optimiser *optimiser, PlanNode **place, Exprs terms) {
    Exprs moved = {0}, kept = {0};
    TRY(split_movable(optimiser, terms, &moved, &kept));
    for (size_t branch = 0; branch < (*place)->inputs.count; branch++)
        TRY(push_into_branch(optimiser, *place, branch, moved));
    return filter_here(optimiser, place, kept);
}

/* ---- Into joins ---- */

enum { LEFT, RIGHT };

/* Whether a side's rows come out even when they match nothing. */
static bool keeps_unmatched(JoinType type, size_t side) {
    return type == JOIN_FULL ||
           (side == LEFT ? type == JOIN_LEFT || type == JOIN_ANTI : type == JOIN_RIGHT);
}

static bool is_join_key(const Optimiser *optimiser, const PlanNode *join, const Expr *term) {
    return term->kind == EXPR_COMPARE && term->deterministic &&
           (term->comparison == COMPARE_EQUAL || term->comparison == COMPARE_NULL_SAFE_EQUAL) &&
           !reads_only(optimiser, term, join->inputs.items[LEFT]) &&
           !reads_only(optimiser, term, join->inputs.items[RIGHT]);
}

typedef struct JoinTerms {
    Exprs sides[2];
    Exprs condition;
    Exprs above;
    bool has_key; /* among the terms that cannot fail */
} JoinTerms;

static Status place_condition_term(Optimiser *optimiser, const PlanNode *join, Expr *term,
                                   JoinTerms *placed) {
    Exprs *list = &placed->condition;
    for (size_t side = LEFT; side <= RIGHT; side++)
        if (may_move(term, true) && !keeps_unmatched(join->join, side) &&
            reads_only(optimiser, term, join->inputs.items[side]))
            list = &placed->sides[side];
    return LIST_PUSH(optimiser->arena, *list, term, optimiser->err);
}

static Status place_filter_term(Optimiser *optimiser, const PlanNode *join, Expr *term, bool first,
                                JoinTerms *placed) {
    Exprs *list = &placed->above;
    /* The keys of a join are computed for every row of their side. One that can fail is worth that
     * only if the join would otherwise pair every row with every other. */
    if (join->join == JOIN_INNER &&
        (may_move(term, true) ||
         (!placed->has_key && !placed->above.count && is_join_key(optimiser, join, term))))
        list = &placed->condition;
    for (size_t side = LEFT; side <= RIGHT; side++) {
        bool drops_rows = join->join == JOIN_ANTI || !keeps_unmatched(join->join, side);
        bool gains_nulls = side == LEFT ? keeps_unmatched(join->join, RIGHT)
                                        : join->join != JOIN_INNER && join->join != JOIN_RIGHT;
        if (!gains_nulls && may_move(term, drops_rows || !first) &&
            reads_only(optimiser, term, join->inputs.items[side]))
            list = &placed->sides[side];
    }
    return LIST_PUSH(optimiser->arena, *list, term, optimiser->err);
}

static bool has_safe_key(const Optimiser *optimiser, const PlanNode *join, Exprs terms) {
    FOR_EACH (term, terms)
        if (!(*term)->can_fail && is_join_key(optimiser, join, *term))
            return true;
    return false;
}

static Status push_into_join(Optimiser *optimiser, PlanNode **place, Exprs terms) {
    PlanNode *join = *place;
    JoinTerms placed = {.has_key = has_safe_key(optimiser, join, join->terms) ||
                                   has_safe_key(optimiser, join, terms)};
    FOR_EACH (term, join->terms)
        TRY(place_condition_term(optimiser, join, *term, &placed));
    FOR_EACH (term, terms)
        TRY(place_filter_term(optimiser, join, *term, !placed.above.count, &placed));
    join->terms = placed.condition;
    for (size_t side = LEFT; side <= RIGHT; side++)
        TRY(push_filters(optimiser, &join->inputs.items[side], placed.sides[side]));
    return filter_here(optimiser, place, placed.above);
}

Status push_filters(Optimiser *optimiser, PlanNode **node, Exprs terms) {
    Exprs left_over = {0};
    switch ((*node)->kind) {
    case NODE_TABLE:
    case NODE_FILES:
        TRY(split_movable(optimiser, terms, &(*node)->terms, &left_over));
        return filter_here(optimiser, node, left_over);
    case NODE_FILTER:
        TRY(append_all(optimiser, &left_over, (*node)->terms));
        TRY(append_all(optimiser, &left_over, terms));
        *node = node_input(*node);
        return push_filters(optimiser, node, left_over);
    case NODE_PROJECT:
    case NODE_AGGREGATE:
    case NODE_WINDOW:
    case NODE_EXPAND:
    case NODE_GENERATE:
    case NODE_SORT:
        return push_through(optimiser, node, terms);
    case NODE_JOIN:
        return push_into_join(optimiser, node, terms);
    case NODE_UNION:
        return push_into_union(optimiser, node, terms);
    default:
        FOR_EACH (input, (*node)->inputs)
            TRY(push_filters(optimiser, input, (Exprs){0}));
        return filter_here(optimiser, node, terms);
    }
}
