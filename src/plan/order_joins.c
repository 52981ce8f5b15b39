/* Reorders each run of inner joins: again and again, the two parts whose join gives the fewest rows
 * become one. That makes bushy trees where they pay.
 *
 * A term that can fail is tested only once all the relations that it was written over are joined,
 * unless a join would otherwise have no key. */
#include "exec/projection.h"
#include "plan/optimiser.h"

/* A longer run is ordered in pieces. */
enum { MOST_RELATIONS = 128 };
typedef UInt128 Relations; /* a bit for each */

typedef struct Term {
    Expr *expr;         /* NULL once it is placed */
    Relations sides[2]; /* what the sides of an equality read; else both are all that it reads */
    Relations written_over;
    bool is_filter; /* written above its joins, so it must not become a key unless one is needed */
    KeySpread key;
    /* Equalities of columns that are linked to each other share a bit. One is enough for a join. */
    uint64_t family;
    bool is_derived;
} Term;

typedef struct Part {
    PlanNode *node;
    Relations relations;
} Part;

/* From the best to the worst. */
typedef enum Link { LINK_SAFE_KEY, LINK_FAILING_KEY, LINK_NONE } Link;

typedef struct Candidate {
    Pairing pairing;
    bool has_safe_key;
    uint64_t families;
} Candidate;

typedef struct Run {
    Optimiser *optimiser;
    size_t join_count;
    LIST(Part) parts;
    LIST(Term) terms;
    Candidate *candidates; /* for each two parts */
} Run;

static bool can_reorder(const PlanNode *node) {
    if (node->kind != NODE_JOIN || node->join != JOIN_INNER)
        return false;
    FOR_EACH (term, node->terms)
        if (!(*term)->deterministic)
            return false;
    return true;
}

/* ---- Taking the run apart ---- */

static Relations relations_read(const Run *run, const Expr *expr) {
    Relations read = 0;
    FOR_EACH (argument, expr->arguments)
        read |= relations_read(run, *argument);
    for (size_t i = 0; expr->kind == EXPR_COLUMN && !read && i < run->parts.count; i++)
        if (node_covers(run->optimiser, run->parts.items[i].node, expr->column))
            read = run->parts.items[i].relations;
    return read;
}

static Status add_terms(Run *run, Exprs terms, Relations written_over, bool is_filter) {
    FOR_EACH (expr, terms) {
        Term term = {.expr = *expr, .written_over = written_over, .is_filter = is_filter};
        bool is_equality = expr_is_equality(*expr);
        for (size_t side = 0; side < 2; side++)
            term.sides[side] =
                relations_read(run, is_equality ? (*expr)->arguments.items[side] : *expr);
        if (is_equality)
            TRY(estimate_key(run->optimiser, *expr, &term.key));
        TRY(LIST_PUSH(run->optimiser->arena, run->terms, term, run->optimiser->err));
    }
    return STATUS_OK;
}

static Status take_apart(Run *run, PlanNode *node, Relations *out) {
    if (!can_reorder(node) || run->join_count == MOST_RELATIONS - 1) {
        *out = (Relations)1 << run->parts.count;
        TRY(order_joins(run->optimiser, &node));
        return LIST_PUSH(run->optimiser->arena, run->parts, ((Part){node, *out}),
                         run->optimiser->err);
    }
    Relations left, right;
    run->join_count++;
    TRY(take_apart(run, node->inputs.items[0], &left));
    TRY(take_apart(run, node->inputs.items[1], &right));
    *out = left | right;
    return add_terms(run, node->terms, *out, false);
}

/* ---- Equalities that follow from others ---- */

enum { MOST_FAMILIES = 64, MOST_FAMILY_COLUMNS = 8 };

static bool links_columns(const Term *term) {
    const Expr *expr = term->expr;
    return expr_is_equality(expr) && expr->comparison == COMPARE_EQUAL &&
           expr->arguments.items[0]->kind == EXPR_COLUMN &&
           equal_column(expr, expr->arguments.items[0]->column);
}

static bool is_member(Exprs columns, const Expr *column) {
    FOR_EACH (member, columns)
        if ((*member)->column == column->column)
            return true;
    return false;
}

/* Gathers the terms that are linked to `first`, and their columns. */
static Status gather_family(Run *run, const Term *first, uint64_t family, Exprs *columns) {
    Optimiser *optimiser = run->optimiser;
    TRY(LIST_PUSH(optimiser->arena, *columns, first->expr->arguments.items[0], optimiser->err));
    for (size_t i = 0; i < columns->count; i++) {
        FOR_EACH (term, run->terms) {
            Expr *other = !term->family && links_columns(term)
                              ? equal_column(term->expr, columns->items[i]->column)
                              : NULL;
            if (!other)
                continue;
            term->family = family;
            if (columns->count < MOST_FAMILY_COLUMNS && !is_member(*columns, other))
                TRY(LIST_PUSH(optimiser->arena, *columns, other, optimiser->err));
        }
    }
    return STATUS_OK;
}

static Status derive_family(Run *run, Exprs columns, uint64_t family) {
    Optimiser *optimiser = run->optimiser;
    for (size_t i = 0; columns.count > 2 && i < columns.count; i++) {
        for (size_t j = 0; j < i; j++) {
            Expr *equality;
            TRY(expr_compare(&optimiser->statement->expressions, COMPARE_EQUAL, columns.items[j],
                             columns.items[i], &equality, optimiser->err));
            TRY(add_terms(run, (Exprs){&equality, 1, 0}, 0, false));
            Term *term = &run->terms.items[run->terms.count - 1];
            term->family = family;
            term->is_derived = true;
        }
    }
    return STATUS_OK;
}

/* With a = b and b = c, a and c may be joined first. */
static Status derive_equalities(Run *run) {
    size_t written = run->terms.count, family_count = 0;
    for (size_t i = 0; i < written && family_count < MOST_FAMILIES; i++) {
        const Term *term = &run->terms.items[i];
        if (term->family || !links_columns(term))
            continue;
        Exprs columns = {0};
        uint64_t family = UINT64_C(1) << family_count++;
        TRY(gather_family(run, term, family, &columns));
        TRY(derive_family(run, columns, family));
    }
    return STATUS_OK;
}

/* ---- Putting it together ---- */

static bool is_within(Relations some, Relations all) {
    return !(some & ~all);
}

static Relations term_reads(const Term *term) {
    return term->sides[0] | term->sides[1];
}

static bool is_key_between(const Term *term, Relations a, Relations b) {
    return term->expr && term->sides[0] && term->sides[1] &&
           ((is_within(term->sides[0], a) && is_within(term->sides[1], b)) ||
            (is_within(term->sides[0], b) && is_within(term->sides[1], a)));
}

/* Counts a term for the two parts that it reads, if there are just two. */
static void note_term(Run *run, const Term *term) {
    const Part *parts = run->parts.items;
    size_t read[2], count = 0;
    for (size_t i = 0; term->expr && i < run->parts.count; i++)
        if (parts[i].relations & term_reads(term) && count++ < 2)
            read[count - 1] = i;
    if (count != 2)
        return;
    Candidate *candidate = &run->candidates[read[0] * run->parts.count + read[1]];
    if (candidate->families & term->family)
        return;
    candidate->families |= term->family;
    if (is_key_between(term, parts[read[0]].relations, parts[read[1]].relations)) {
        pairing_add_key(&candidate->pairing, term->key);
        candidate->has_safe_key |= !term->expr->can_fail;
    } else {
        candidate->pairing.other_count++;
    }
}

typedef struct Choice {
    size_t left, right;
    Link link;
    double rows;
} Choice;

static Choice choose_pair(Run *run) {
    size_t count = run->parts.count;
    memset(run->candidates, 0, count * count * sizeof *run->candidates);
    FOR_EACH (term, run->terms)
        note_term(run, term);
    Choice best = {0};
    for (size_t right = 1; right < count; right++) {
        for (size_t left = 0; left < right; left++) {
            const Candidate *candidate = &run->candidates[left * count + right];
            Choice choice = {left, right, LINK_NONE,
                             pairing_rows(&candidate->pairing, run->parts.items[left].node->rows,
                                          run->parts.items[right].node->rows)};
            if (candidate->pairing.key_count)
                choice.link = candidate->has_safe_key ? LINK_SAFE_KEY : LINK_FAILING_KEY;
            if (!best.right || choice.link < best.link ||
                (choice.link == best.link && choice.rows < best.rows))
                best = choice;
        }
    }
    return best;
}

static Status add_filter(const Run *run, PlanNode **node, Exprs terms) {
    if (!terms.count)
        return STATUS_OK;
    TRY(filter_here(run->optimiser, node, terms));
    return estimate_node(run->optimiser, *node);
}

static Status join_pair(Run *run, Choice choice) {
    Optimiser *optimiser = run->optimiser;
    Part *left = &run->parts.items[choice.left], *right = &run->parts.items[choice.right];
    Relations both = left->relations | right->relations;
    Exprs on_left = {0}, on_right = {0}, condition = {0}, above = {0};
    uint64_t families = 0;
    FOR_EACH (term, run->terms) {
        if (!term->expr || !is_within(term_reads(term), both))
            continue;
        bool is_key = is_key_between(term, left->relations, right->relations);
        if (term->is_derived && (!is_key || families & term->family)) {
            term->expr = NULL;
            continue;
        }
        families |= is_key ? term->family : 0;
        Exprs *list = &condition;
        if (term->expr->can_fail && choice.link == LINK_FAILING_KEY) {
            if (is_within(term_reads(term), left->relations))
                list = &on_left;
            else if (is_within(term_reads(term), right->relations))
                list = &on_right;
        } else if (term->expr->can_fail) {
            if (!is_within(term->written_over, both))
                continue;
            if (term->is_filter)
                list = &above;
        }
        TRY(LIST_PUSH(optimiser->arena, *list, TAKE(term->expr), optimiser->err));
    }
    TRY(add_filter(run, &left->node, on_left));
    TRY(add_filter(run, &right->node, on_right));
    TRY(node_join(optimiser->arena, JOIN_INNER, &left->node, right->node, condition,
                  optimiser->err));
    left->node->rows = choice.rows;
    left->relations = both;
    memmove(right, right + 1, (--run->parts.count - choice.right) * sizeof *right);
    return add_filter(run, &left->node, above);
}

/* `filter` holds the terms of a filter right above the run. */
static Status order_run(Optimiser *optimiser, PlanNode **node, Exprs filter) {
    Run run = {.optimiser = optimiser};
    const PlanNode *original = *node;
    Relations all;
    TRY(take_apart(&run, *node, &all));
    TRY(add_terms(&run, filter, all, true));
    TRY(derive_equalities(&run));
    SCOPED(memory_free) Candidate *candidates = NULL;
    TRY(MEMORY_ARRAY(optimiser->arena->budget, candidates, run.parts.count * run.parts.count,
                     optimiser->err));
    run.candidates = candidates;
    while (run.parts.count > 1)
        TRY(join_pair(&run, choose_pair(&run)));
    *node = run.parts.items[0].node;
    (*node)->first = original->first;
    (*node)->last = original->last;
    return STATUS_OK;
}

Status order_joins(Optimiser *optimiser, PlanNode **place) {
    PlanNode *node = *place;
    if (can_reorder(node))
        return order_run(optimiser, place, (Exprs){0});
    if (node->kind == NODE_FILTER && can_reorder(node_input(node))) {
        Exprs moved = {node->terms.items, 0, 0};
        while (moved.count < node->terms.count && moved.items[moved.count]->deterministic)
            moved.count++;
        TRY(order_run(optimiser, &node->inputs.items[0], moved));
        node->terms = (Exprs){moved.items + moved.count, node->terms.count - moved.count, 0};
        if (!node->terms.count)
            *place = node_input(node);
    } else {
        FOR_EACH (input, node->inputs)
            TRY(order_joins(optimiser, input));
    }
    return estimate_node(optimiser, node);
}
