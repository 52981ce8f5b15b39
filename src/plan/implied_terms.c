/* What follows from a term: the parts that all branches of an OR share, what it says of one side of
 * a join, and whether it turns away the NULLs of an outer join. */
#include "exec/projection.h"
#include "expr/function.h"
#include "plan/optimiser.h"

/* Each candidate is compared with every other term, so only the first few are tried. */
enum { MOST_CANDIDATES = 32 };

static bool is_safe(const Expr *term) {
    return term->deterministic && !term->can_fail;
}

static Exprs parts_of(Expr *const *branch) {
    return (*branch)->kind == EXPR_AND ? (*branch)->arguments : (Exprs){(Expr **)branch, 1, 0};
}

static bool contains(Exprs terms, const Expr *term) {
    FOR_EACH (other, terms)
        if (expr_equals(*other, term))
            return true;
    return false;
}

static bool is_in_every_branch(const Expr *either, const Expr *part) {
    FOR_EACH (branch, either->arguments)
        if (!contains(parts_of(branch), part))
            return false;
    return true;
}

Status factor_term(Optimiser *optimiser, Expr *term, Exprs *out) {
    const ExprContext *context = &optimiser->statement->expressions;
    Error *err = optimiser->err;
    Exprs common = {0}, branches = {0};
    Exprs first = term->kind == EXPR_OR ? parts_of(term->arguments.items) : (Exprs){0};
    first.count = MIN(first.count, (size_t)MOST_CANDIDATES);
    FOR_EACH (part, first)
        if (is_safe(*part) && is_in_every_branch(term, *part))
            TRY(LIST_PUSH(optimiser->arena, common, *part, err));
    if (!common.count)
        return LIST_PUSH(optimiser->arena, *out, term, err);
    FOR_EACH (branch, term->arguments) {
        Exprs rest = {0};
        Expr *remainder;
        FOR_EACH (part, parts_of(branch))
            if (!contains(common, *part))
                TRY(LIST_PUSH(optimiser->arena, rest, *part, err));
        TRY(expr_and(context, rest, &remainder, err));
        TRY(LIST_PUSH(optimiser->arena, branches, remainder, err));
    }
    FOR_EACH (part, common)
        TRY(LIST_PUSH(optimiser->arena, *out, *part, err));
    TRY(expr_or(context, branches, &term, err));
    return expr_conjuncts(optimiser->arena, term, out, err);
}

Status imply_for_side(Optimiser *optimiser, Expr *term, const PlanNode *side, Exprs *out) {
    const ExprContext *context = &optimiser->statement->expressions;
    Exprs branches = {0};
    if (term->kind != EXPR_OR)
        return STATUS_OK;
    FOR_EACH (branch, term->arguments) {
        Exprs own = {0};
        Expr *weaker;
        FOR_EACH (part, parts_of(branch))
            if (is_safe(*part) && node_supplies(optimiser, side, *part))
                TRY(LIST_PUSH(optimiser->arena, own, *part, optimiser->err));
        if (!own.count)
            return STATUS_OK;
        TRY(expr_and(context, own, &weaker, optimiser->err));
        TRY(LIST_PUSH(optimiser->arena, branches, weaker, optimiser->err));
    }
    TRY(expr_or(context, branches, &term, optimiser->err));
    return factor_term(optimiser, term, out);
}

/* ---- Across an equality ---- */

/* Whether `expr` reads no column but `id`; `*reads` is set if it reads that. */
static bool reads_just(const Expr *expr, ColumnId id, bool *reads) {
    FOR_EACH (argument, expr->arguments)
        if (!reads_just(*argument, id, reads))
            return false;
    *reads |= expr->kind == EXPR_COLUMN;
    return expr->kind != EXPR_COLUMN || expr->column == id;
}

Expr *equal_column(const Expr *term, ColumnId id) {
    for (size_t side = 0; expr_is_equality(term) && side < 2; side++) {
        Expr *own = term->arguments.items[side], *other = term->arguments.items[1 - side];
        /* Equal floats may still differ, as -0.0 and 0.0 do. */
        if (own->kind == EXPR_COLUMN && own->column == id && other->kind == EXPR_COLUMN &&
            own->char_length == other->char_length && !type_is_float(own->type) &&
            !type_is_nested(own->type))
            return other;
    }
    return NULL;
}

static Status imply_from_key(Optimiser *optimiser, ColumnId id, Expr *other, Exprs known,
                             Exprs *out) {
    FOR_EACH (term, known) {
        bool reads = false;
        Expr *copy;
        if (out->count >= MOST_CANDIDATES || !is_safe(*term) || !reads_just(*term, id, &reads) ||
            !reads)
            continue;
        TRY(replace_columns(optimiser, *term, other, &copy));
        if (!contains(*out, copy))
            TRY(LIST_PUSH(optimiser->arena, *out, copy, optimiser->err));
    }
    return STATUS_OK;
}

Status imply_across_keys(Optimiser *optimiser, Exprs condition, Exprs known, const PlanNode *side,
                         Exprs *out) {
    condition.count = MIN(condition.count, (size_t)MOST_CANDIDATES);
    FOR_EACH (key, condition) {
        FOR_EACH (own, (*key)->arguments) {
            Expr *other = (*own)->kind == EXPR_COLUMN ? equal_column(*key, (*own)->column) : NULL;
            if (other && node_covers(optimiser, side, other->column))
                TRY(imply_from_key(optimiser, (*own)->column, other, known, out));
        }
    }
    return STATUS_OK;
}

/* ---- NULLs ---- */

/* Whether `expr` is NULL wherever all the columns of `side` are. */
static bool gives_null(const Optimiser *optimiser, const Expr *expr, const PlanNode *side) {
    if (expr->kind == EXPR_COLUMN)
        return node_covers(optimiser, side, expr->column);
    bool passes_null =
        expr->kind == EXPR_FIELD || expr->kind == EXPR_CAST || expr_special(expr) == SPECIAL_NOT ||
        (expr->kind == EXPR_COMPARE && expr->comparison != COMPARE_NULL_SAFE_EQUAL) ||
        (expr->kind == EXPR_CALL && !expr_special(expr) &&
         !(expr->function->flags & FUNCTION_SEES_NULL));
    for (size_t i = 0; passes_null && i < expr->arguments.count; i++)
        if (gives_null(optimiser, expr->arguments.items[i], side))
            return true;
    return false;
}

bool rejects_nulls(const Optimiser *optimiser, const Expr *term, const PlanNode *side) {
    if (term->kind == EXPR_AND || term->kind == EXPR_OR) {
        bool one_decides = term->kind == EXPR_AND;
        FOR_EACH (part, term->arguments)
            if (rejects_nulls(optimiser, *part, side) == one_decides)
                return one_decides;
        return !one_decides;
    }
    bool tests_value = term->kind == EXPR_IN_SET || expr_special(term) == SPECIAL_IS_NOT_NULL;
    return gives_null(optimiser, tests_value ? term->arguments.items[0] : term, side);
}
