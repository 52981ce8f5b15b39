/* The pruner asks of each term where it may be TRUE or, under NOT, where it may be FALSE. A NULL
 * result is neither, and whatever is unknown may be both. */
#include "expr/prune.h"

#include "base/limits.h"
#include "column/compare.h"
#include "expr/evaluate.h"
#include "expr/function.h"
#include "expr/membership.h"
#include "expr/select.h"

/* A column or struct field. */
typedef struct Known {
    bool asked;
    Bounds bounds;
    struct Known **fields;
} Known;

typedef struct Pruner {
    Arena arena;
    const Layout *layout;
    BoundsSource source;
    void *state;
    uint32_t count;
    Known table;            /* its fields are the columns */
    Vector **exact_columns; /* borrowed from `table` */
    Error *err;
} Pruner;

static void pruner_release(Pruner *pruner) {
    arena_release(&pruner->arena);
}

static void release_bounds(void *bounds) {
    bounds_release(bounds);
}

static Status descend(Pruner *pruner, Known **known, size_t field, size_t field_count) {
    if (!(*known)->fields)
        TRY(ARENA_ARRAY(&pruner->arena, (*known)->fields, field_count, pruner->err));
    Known **child = &(*known)->fields[field];
    if (!*child)
        TRY(ARENA_NEW(&pruner->arena, *child, pruner->err));
    *known = *child;
    return STATUS_OK;
}

/* `*out` is NULL unless `expr` is a column of the layout or a field in one. */
static Status stored_bounds(Pruner *pruner, const Expr *expr, const Bounds **out) {
    size_t steps[LIMIT_TYPE_DEPTH + 1];
    size_t first = COUNT_OF(steps);
    for (; expr->kind == EXPR_FIELD; expr = expr->arguments.items[0])
        steps[--first] = expr->field;
    *out = NULL;
    if (expr->kind != EXPR_COLUMN || !layout_find(pruner->layout, expr->column, &steps[--first]))
        return STATUS_OK;

    Known *known = &pruner->table;
    TRY(descend(pruner, &known, steps[first], pruner->layout->count));
    const Type *type = expr->type;
    for (size_t i = first + 1; i < COUNT_OF(steps); type = type->fields[steps[i++]].type)
        TRY(descend(pruner, &known, steps[i], type->field_count));
    if (!known->asked) {
        known->asked = true;
        TRY(arena_defer(&pruner->arena, release_bounds, &known->bounds, pruner->err));
        TRY(pruner->source(pruner->state, (FieldPath){steps + first, COUNT_OF(steps) - first},
                           &known->bounds, pruner->err));
    }
    *out = &known->bounds;
    return STATUS_OK;
}

static Vector *share(const Vector *vector) {
    return vector ? vector_retain(vector) : NULL;
}

static Status cast_bound(Pruner *pruner, const Expr *cast, Vector **bound) {
    if (!*bound)
        return STATUS_OK;
    SCOPED(vector_release) Vector *before = TAKE(*bound);
    Expr column = {.kind = EXPR_COLUMN, .type = before->type, .column = 1, .deterministic = true};
    Expr attempt = *cast;
    attempt.arguments = EXPRS(&column);
    attempt.cast_mode = CAST_TRY;
    Layout layout = {&(LayoutColumn){1, before->type}, 1, 0};
    Batch batch = {.row_count = pruner->count, .column_count = 1, .columns = &before};
    SCOPED(evaluator_destroy) Evaluator *evaluator = NULL;
    TRY(evaluator_create(pruner->arena.budget, &attempt, &layout, &evaluator, pruner->err));
    return evaluator_run(evaluator, &batch, selection_all(pruner->count), bound, pruner->err);
}

/* What is known of any expression; the caller releases it. */
static Status find_bounds(Pruner *pruner, const Expr *expr, Bounds *out) {
    if (expr->kind == EXPR_LITERAL) {
        TRY(vector_constant(pruner->arena.budget, expr->type, expr->literal, pruner->count,
                            &out->min, pruner->err));
        out->max = share(out->min);
        out->exact = true;
        return STATUS_OK;
    }
    if (expr->kind == EXPR_CAST &&
        cast_keeps_order(argument_type(expr, 0), expr->type, expr->zone)) {
        TRY(find_bounds(pruner, expr->arguments.items[0], out));
        out->exact = false;
        TRY(cast_bound(pruner, expr, &out->min));
        return cast_bound(pruner, expr, &out->max);
    }
    const Bounds *stored;
    TRY(stored_bounds(pruner, expr, &stored));
    if (stored)
        *out = (Bounds){share(stored->min), share(stored->exact ? stored->min : stored->max),
                        share(stored->null_count), share(stored->row_count),
                        stored->exact && stored->min};
    return STATUS_OK;
}

static bool is_known(const Vector *bound, uint32_t i) {
    return bound && !vector_is_null(bound, i);
}

static void need_value(const Pruner *pruner, const Bounds *bounds, uint8_t *keep) {
    const Vector *nulls = bounds->null_count, *rows = bounds->row_count;
    if (bounds->exact && bounds->min->nulls)
        for (uint32_t i = 0; i < pruner->count; i++)
            keep[i] &= !vector_is_null(bounds->min, i);
    for (uint32_t i = 0; nulls && rows && i < pruner->count; i++)
        if (is_known(nulls, i) && is_known(rows, i) &&
            VECTOR_AT(nulls, int64_t, i) == VECTOR_AT(rows, int64_t, i))
            keep[i] = 0;
}

static bool has_no_null(const Bounds *bounds, uint32_t i) {
    if (bounds->exact)
        return is_known(bounds->min, i);
    return is_known(bounds->null_count, i) && VECTOR_AT(bounds->null_count, int64_t, i) == 0;
}

/* Keeps the containers in which `low` may be below `high`, or equal to it if that will do. */
static void need_order(const Pruner *pruner, const Vector *low, const Vector *high, bool or_equal,
                       uint8_t *keep) {
    for (uint32_t i = 0; low && high && i < pruner->count; i++)
        if (keep[i] && is_known(low, i) && is_known(high, i) &&
            vector_compare(low, i, high, i) >= or_equal)
            keep[i] = 0;
}

static bool is_at_most(const Vector *a, const Vector *b, uint32_t i) {
    return is_known(a, i) && is_known(b, i) && vector_compare(a, i, b, i) <= 0;
}

static void need_comparison(const Pruner *pruner, Comparison comparison, const Bounds *a,
                            const Bounds *b, uint8_t *keep) {
    need_value(pruner, a, keep);
    need_value(pruner, b, keep);
    if (comparison == COMPARE_NOT_EQUAL) {
        for (uint32_t i = 0; i < pruner->count; i++)
            keep[i] &= !(is_at_most(a->max, b->min, i) && is_at_most(b->max, a->min, i));
        return;
    }
    if (comparison != COMPARE_GREATER && comparison != COMPARE_GREATER_EQUAL)
        need_order(pruner, a->min, b->max, comparison != COMPARE_LESS, keep);
    if (comparison != COMPARE_LESS && comparison != COMPARE_LESS_EQUAL)
        need_order(pruner, b->min, a->max, comparison != COMPARE_GREATER, keep);
}

/* As `=` or `!=`, and besides wherever NULLs may give the wanted answer. */
static Status need_null_safe(Pruner *pruner, bool wanted, const Bounds *a, const Bounds *b,
                             uint8_t *keep) {
    SCOPED(memory_free) uint8_t *by_value = NULL;
    TRY(MEMORY_ARRAY(pruner->arena.budget, by_value, pruner->count, pruner->err));
    memcpy(by_value, keep, pruner->count);
    need_comparison(pruner, wanted ? COMPARE_EQUAL : COMPARE_NOT_EQUAL, a, b, by_value);
    for (uint32_t i = 0; i < pruner->count; i++) {
        int sides_with_null = !has_no_null(a, i) + !has_no_null(b, i);
        keep[i] &= by_value[i] || sides_with_null > wanted;
    }
    return STATUS_OK;
}

static Status prune_comparison(Pruner *pruner, const Expr *term, bool wanted, uint8_t *keep) {
    static const Comparison OPPOSITES[] = {
        [COMPARE_EQUAL] = COMPARE_NOT_EQUAL,    [COMPARE_NOT_EQUAL] = COMPARE_EQUAL,
        [COMPARE_LESS] = COMPARE_GREATER_EQUAL, [COMPARE_GREATER_EQUAL] = COMPARE_LESS,
        [COMPARE_GREATER] = COMPARE_LESS_EQUAL, [COMPARE_LESS_EQUAL] = COMPARE_GREATER};
    SCOPED(bounds_release) Bounds a = {0};
    SCOPED(bounds_release) Bounds b = {0};
    TRY(find_bounds(pruner, term->arguments.items[0], &a));
    TRY(find_bounds(pruner, term->arguments.items[1], &b));
    if (term->comparison == COMPARE_NULL_SAFE_EQUAL)
        return need_null_safe(pruner, wanted, &a, &b, keep);
    need_comparison(pruner, wanted ? term->comparison : OPPOSITES[term->comparison], &a, &b, keep);
    return STATUS_OK;
}

static Slice head(const Vector *strings, uint32_t i, size_t size) {
    Slice whole = vector_string(strings, i);
    return (Slice){whole.data, MIN(whole.size, size)};
}

static void need_prefix(const Pruner *pruner, const Bounds *bounds, Slice prefix, uint8_t *keep) {
    for (uint32_t i = 0; i < pruner->count; i++)
        if ((is_known(bounds->min, i) &&
             slice_compare(head(bounds->min, i, prefix.size), prefix) > 0) ||
            (is_known(bounds->max, i) &&
             slice_compare(head(bounds->max, i, prefix.size), prefix) < 0))
            keep[i] = 0;
}

/* A term about its first argument alone. */
static Status prune_test(Pruner *pruner, const Expr *term, bool wanted, uint8_t *keep) {
    Special special = expr_special(term);
    bool tests_null = special == SPECIAL_IS_NULL || special == SPECIAL_IS_NOT_NULL;
    Slice prefix;
    if (term->kind == EXPR_IN_SET && value_set_is_empty(term->set)) {
        if (wanted)
            memset(keep, 0, pruner->count);
        return STATUS_OK;
    }
    bool has_prefix = wanted && expr_needs_prefix(term, &prefix);
    if (!tests_null && !has_prefix && term->kind != EXPR_IN_SET)
        return STATUS_OK;

    SCOPED(bounds_release) Bounds bounds = {0};
    TRY(find_bounds(pruner, term->arguments.items[0], &bounds));
    if (tests_null && wanted == (special == SPECIAL_IS_NULL)) {
        for (uint32_t i = 0; i < pruner->count; i++)
            keep[i] &= !has_no_null(&bounds, i);
        return STATUS_OK;
    }
    need_value(pruner, &bounds, keep);
    if (has_prefix)
        need_prefix(pruner, &bounds, prefix, keep);
    if (term->kind == EXPR_IN_SET && wanted)
        return value_set_prune(term->set, bounds.min, bounds.max, pruner->count, keep, pruner->err);
    return STATUS_OK;
}

static Status prune_boolean(Pruner *pruner, const Expr *term, bool wanted, uint8_t *keep) {
    SCOPED(bounds_release) Bounds bounds = {0};
    TRY(find_bounds(pruner, term, &bounds));
    need_value(pruner, &bounds, keep);
    const Vector *extreme = wanted ? bounds.max : bounds.min;
    for (uint32_t i = 0; i < pruner->count; i++)
        keep[i] &= !is_known(extreme, i) || VECTOR_AT(extreme, int8_t, i) == wanted;
    return STATUS_OK;
}

/* Finds the exact values of the columns that `expr` reads, or clears `*exact`. */
static Status find_exact(Pruner *pruner, const Expr *expr, bool *exact) {
    if (expr->kind == EXPR_COLUMN) {
        const Bounds *bounds = NULL;
        size_t position;
        if (!type_is_nested(expr->type))
            TRY(stored_bounds(pruner, expr, &bounds));
        *exact = bounds && bounds->exact && bounds->min &&
                 layout_find(pruner->layout, expr->column, &position);
        if (*exact)
            pruner->exact_columns[position] = bounds->min;
    }
    for (size_t i = 0; i < expr->arguments.count && *exact; i++)
        TRY(find_exact(pruner, expr->arguments.items[i], exact));
    return STATUS_OK;
}

static Status evaluate_exact(Pruner *pruner, const Expr *term, bool wanted, uint8_t *keep) {
    Budget *budget = pruner->arena.budget;
    SCOPED(memory_free) uint32_t *room = NULL;
    SCOPED(evaluator_destroy) Evaluator *evaluator = NULL;
    SCOPED(vector_release) Vector *result = NULL;
    TRY(MEMORY_ARRAY(budget, room, pruner->count, pruner->err));
    TRY(evaluator_create(budget, term, pruner->layout, &evaluator, pruner->err));
    Selection rows = select_flagged(selection_all(pruner->count), keep, NULL, room);
    Batch batch = {.row_count = pruner->count, .columns = pruner->exact_columns};
    if (evaluator_run(evaluator, &batch, rows, &result, pruner->err) != STATUS_OK)
        return error_is_from_data(pruner->err) ? STATUS_OK : STATUS_FAILED;
    FOR_EACH_ROW (i, rows)
        keep[i] = is_known(result, i) && VECTOR_AT(result, int8_t, i) == wanted;
    return STATUS_OK;
}

static Status prune_term(Pruner *pruner, const Expr *term, bool wanted, uint8_t *keep);

/* Keeps the containers in which any of the terms may be as wanted. */
static Status prune_alternatives(Pruner *pruner, Exprs terms, bool wanted, uint8_t *keep) {
    uint32_t count = pruner->count;
    SCOPED(memory_free) uint8_t *unclaimed = NULL;
    TRY(MEMORY_ARRAY(pruner->arena.budget, unclaimed, 2 * (size_t)count, pruner->err));
    uint8_t *claimed = unclaimed + count;
    memcpy(unclaimed, keep, count);
    for (size_t t = 0; t < terms.count && memchr(unclaimed, 1, count); t++) {
        memcpy(claimed, unclaimed, count);
        TRY(prune_term(pruner, terms.items[t], wanted, claimed));
        for (uint32_t i = 0; i < count; i++)
            unclaimed[i] &= !claimed[i];
    }
    for (uint32_t i = 0; i < count; i++)
        keep[i] &= !unclaimed[i];
    return STATUS_OK;
}

static Status prune_term(Pruner *pruner, const Expr *term, bool wanted, uint8_t *keep) {
    if (term->kind == (wanted ? EXPR_AND : EXPR_OR)) {
        for (size_t i = 0; i < term->arguments.count && memchr(keep, 1, pruner->count); i++)
            TRY(prune_term(pruner, term->arguments.items[i], wanted, keep));
        return STATUS_OK;
    }
    if (term->kind == EXPR_AND || term->kind == EXPR_OR)
        return prune_alternatives(pruner, term->arguments, wanted, keep);
    if (expr_special(term) == SPECIAL_NOT)
        return prune_term(pruner, term->arguments.items[0], !wanted, keep);
    if (!term->deterministic || !expr_reads_only(term, pruner->layout))
        return STATUS_OK;

    bool exact = true;
    TRY(find_exact(pruner, term, &exact));
    if (exact)
        return evaluate_exact(pruner, term, wanted, keep);
    if (term->kind == EXPR_COMPARE)
        return prune_comparison(pruner, term, wanted, keep);
    if (term->kind == EXPR_COLUMN || term->kind == EXPR_FIELD)
        return prune_boolean(pruner, term, wanted, keep);
    return prune_test(pruner, term, wanted, keep);
}

Status prune(Budget *budget, const Expr *predicate, const Layout *layout, BoundsSource source,
             void *state, uint32_t count, uint8_t *keep, Error *err) {
    if (!predicate || !count)
        return STATUS_OK;
    SCOPED(pruner_release)
    Pruner pruner = {.arena.budget = budget,
                     .layout = layout,
                     .source = source,
                     .state = state,
                     .count = count,
                     .err = err};
    TRY(ARENA_ARRAY(&pruner.arena, pruner.exact_columns, layout->count, err));
    return prune_term(&pruner, predicate, true, keep);
}
