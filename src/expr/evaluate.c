/* Builds an evaluator's tree of nodes, and walks it for each batch. */
#include "expr/evaluate.h"

#include "expr/membership.h"
#include "expr/node.h"

struct Evaluator {
    Arena arena;
    Node *root;
    Node *nodes;
    Node first; /* so that a bare column needs no arena block */
};

static Status new_node(Evaluator *evaluator, const Expr *expr, Node **out, Error *err) {
    Node *node = &evaluator->first;
    if (evaluator->nodes)
        TRY(ARENA_NEW(&evaluator->arena, node, err));
    *node = (Node){.expr = expr,
                   .budget = evaluator->arena.budget,
                   .special = expr_special(expr),
                   .column = expr->deterministic ? READS_NOTHING : READS_MANY,
                   .next = evaluator->nodes};
    *out = evaluator->nodes = node;
    return STATUS_OK;
}

static ptrdiff_t combine_columns(ptrdiff_t a, ptrdiff_t b) {
    if (a == READS_NOTHING || b == READS_NOTHING)
        return a == READS_NOTHING ? b : a;
    return a == b ? a : READS_MANY;
}

static Status add_cache(Evaluator *evaluator, Node *node, Error *err) {
    const Expr *expr = node->expr;
    if (node->column < 0 || !expr->arguments.count || expr->kind == EXPR_LAMBDA)
        return STATUS_OK;
    return ARENA_NEW(&evaluator->arena, node->cache, err);
}

/* Neighbouring terms of an AND or OR that read the same column become one node, so that a range
 * on a dictionary costs one lookup. */
static Status group_terms(Evaluator *evaluator, Node *node, Error *err) {
    size_t kept = 0;
    for (size_t start = 0, end; start < node->child_count; start = end) {
        Node *first = node->children[start];
        for (end = start + 1; end < node->child_count; end++)
            if (first->column < 0 || node->children[end]->column != first->column)
                break;
        Node *group = first;
        if (end - start > 1) {
            TRY(new_node(evaluator, node->expr, &group, err));
            group->column = first->column;
            group->child_count = end - start;
            TRY(ARENA_ARRAY(&evaluator->arena, group->children, end - start, err));
            memcpy(group->children, node->children + start, (end - start) * sizeof(Node *));
        }
        node->children[kept++] = group;
    }
    node->child_count = kept;
    return STATUS_OK;
}

/* Where an expression finds its columns: among a lambda's, in a layout or, with neither, as
 * members. */
typedef struct Frame {
    const Layout *layout;
    Node *lambda;
    LIST(Node *) captures;
    struct Frame *outer;
} Frame;

static Status build(Evaluator *evaluator, const Expr *expr, Frame *frame, Node **out, Error *err);

static Status find_in_lambda(Evaluator *evaluator, Frame *frame, Node *node, Error *err) {
    const Expr *expr = node->expr, *lambda = frame->lambda->expr;
    if (expr->kind == EXPR_VARIABLE &&
        expr->variable - lambda->variable < lambda->parameter_count) {
        node->column = expr->variable - lambda->variable;
        return STATUS_OK;
    }
    size_t index = 0;
    while (index < frame->captures.count && !expr_equals(frame->captures.items[index]->expr, expr))
        index++;
    node->column = (ptrdiff_t)(lambda->parameter_count + index);
    if (index < frame->captures.count)
        return STATUS_OK;
    Node *capture;
    TRY(build(evaluator, expr, frame->outer, &capture, err));
    return LIST_PUSH(&evaluator->arena, frame->captures, capture, err);
}

static Status find_column(const Layout *layout, Node *node, Error *err) {
    const Expr *expr = node->expr;
    size_t position = expr->column - 1;
    if (expr->kind == EXPR_VARIABLE || (layout && !layout_find(layout, expr->column, &position)))
        return error_set(err, ERR_INTERNAL_ERROR, "the column %s is not among the inputs",
                         expr_text(node->budget, expr).text);
    node->column = (ptrdiff_t)position;
    return STATUS_OK;
}

static Status build_lambda(Evaluator *evaluator, Frame *outer, Node *node, Error *err) {
    Frame frame = {.lambda = node, .outer = outer};
    TRY(build(evaluator, node->expr->arguments.items[0], &frame, &node->body, err));
    node->children = frame.captures.items;
    node->child_count = frame.captures.count;
    FOR_EACH (capture, frame.captures)
        node->column = combine_columns(node->column, (*capture)->column);
    return add_cache(evaluator, node->body, err);
}

static Status build(Evaluator *evaluator, const Expr *expr, Frame *frame, Node **out, Error *err) {
    Arena *arena = &evaluator->arena;
    TRY(new_node(evaluator, expr, out, err));
    Node *node = *out;
    if (expr->kind == EXPR_COLUMN || expr->kind == EXPR_VARIABLE)
        return frame->lambda ? find_in_lambda(evaluator, frame, node, err)
                             : find_column(frame->layout, node, err);
    if (expr->kind == EXPR_LAMBDA)
        return build_lambda(evaluator, frame, node, err);

    node->child_count = expr->arguments.count;
    TRY(ARENA_ARRAY(arena, node->children, node->child_count, err));
    for (size_t i = 0; i < node->child_count; i++) {
        TRY(build(evaluator, expr->arguments.items[i], frame, &node->children[i], err));
        node->column = combine_columns(node->column, node->children[i]->column);
    }
    if (node->column == READS_MANY) {
        if (expr->kind == EXPR_AND || expr->kind == EXPR_OR)
            TRY(group_terms(evaluator, node, err));
        for (size_t i = 0; i < node->child_count; i++)
            TRY(add_cache(evaluator, node->children[i], err));
    }

    if (expr->members) {
        TRY(ARENA_ARRAY(arena, node->members, expr->type->field_count, err));
        for (size_t i = 0; i < expr->type->field_count; i++)
            TRY(build(evaluator, expr->members[i], &(Frame){0}, &node->members[i], err));
    } else if (expr->kind == EXPR_CALL || expr->kind == EXPR_CAST || expr->kind == EXPR_COMPARE) {
        TRY(ARENA_NEW(arena, node->driver, err));
        TRY(driver_init(arena, expr, node->driver, err));
    }
    return STATUS_OK;
}

Status evaluator_create(Budget *budget, const Expr *expr, const Layout *layout, Evaluator **out,
                        Error *err) {
    SCOPED(evaluator_destroy) Evaluator *evaluator = NULL;
    TRY(MEMORY_NEW(budget, evaluator, err));
    evaluator->arena.budget = budget;
    TRY(build(evaluator, expr, &(Frame){.layout = layout}, &evaluator->root, err));
    TRY(add_cache(evaluator, evaluator->root, err));
    *out = TAKE(evaluator);
    return STATUS_OK;
}

void evaluator_destroy(Evaluator **evaluator) {
    if (!*evaluator)
        return;
    for (Node *node = (*evaluator)->nodes; node; node = node->next) {
        vector_release(&node->literal);
        if (node->driver)
            driver_release(node->driver);
        if (node->cache)
            cache_release(node->cache);
        row_buffer_release(&node->selected);
        row_buffer_release(&node->remaining);
    }
    arena_release(&(*evaluator)->arena);
    memory_free(evaluator);
}

static Status run_literal(Node *node, uint32_t row_count, Vector **out, Error *err) {
    if (!node->literal || node->literal->count != row_count) {
        vector_release(&node->literal);
        TRY(vector_constant(node->budget, node->expr->type, node->expr->literal, row_count,
                            &node->literal, err));
    }
    *out = vector_retain(node->literal);
    return STATUS_OK;
}

/* As in Spark, an argument does not raise in a row where one before it is NULL. */
static Status run_arguments(Node *node, const Input *input, Selection *rows, Error *err) {
    Call *call = &node->driver->call;
    unsigned flags = call->function->flags;
    size_t count = call->argument_count;
    for (size_t done = 0, checked = 0; done < count; done++) {
        size_t flip = flags & FUNCTION_RIGHT_FIRST ? 1 : 0;
        Node *child = node->children[done ^ flip];
        for (; checked < done && child->expr->can_fail && !(flags & FUNCTION_SEES_NULL);
             checked++) {
            TRY(row_buffer_reserve(node->budget, &node->remaining, rows->count, err));
            *rows = select_not_null(call->arguments[checked ^ flip], *rows, node->remaining.rows);
        }
        TRY(node_run(child, input, *rows, &call->arguments[done ^ flip], err));
    }
    return STATUS_OK;
}

static Status run_call(Node *node, const Input *input, Selection rows, Vector **out, Error *err) {
    Call *call = &node->driver->call;
    call->node = node;
    call->input = input;
    StatusCode status = run_arguments(node, input, &rows, err);
    if (status == STATUS_OK)
        status = rows.count ? driver_run(node->driver, input->row_count, rows, out, err)
                            : node_run(node, input, rows, out, err);
    for (size_t i = 0; i < call->argument_count; i++)
        vector_release(&call->arguments[i]);
    return status;
}

/* Whether a cast leaves every stored value as it is. */
static bool is_relabelling(const Expr *expr) {
    if (expr->kind != EXPR_CAST)
        return false;
    const Type *from = argument_type(expr, 0), *to = expr->type;
    if (type_equals(from, to) && !expr->members)
        return true;
    return from->physical == to->physical &&
           (from->physical == PHYSICAL_STRING ||
            (type_is_exact(from) && type_is_exact(to) && from->scale == to->scale &&
             cast_is_lossless(from, to)));
}

static Status run_unary(Node *node, const Input *input, Selection rows, Vector **out, Error *err) {
    const Expr *expr = node->expr;
    SCOPED(vector_release) Vector *argument = NULL;
    TRY(node_run(node->children[0], input, rows, &argument, err));
    if (expr->kind == EXPR_FIELD)
        return vector_field(node->budget, argument, expr->field, out, err);
    if (expr->kind == EXPR_IN_SET)
        return value_set_test(expr->set, argument, rows, out, err);
    if (expr->members)
        return run_members(node, argument, rows, out, err);
    return vector_retype(node->budget, argument, expr->type, out, err);
}

Status node_compute(Node *node, const Input *input, Selection rows, Vector **out, Error *err) {
    const Expr *expr = node->expr;
    switch (expr->kind) {
    case EXPR_LITERAL:
        return run_literal(node, input->row_count, out, err);
    case EXPR_COLUMN:
    case EXPR_VARIABLE:
        *out = vector_retain(input->only ? input->only : input->columns[node->column]);
        return STATUS_OK;
    case EXPR_AND:
    case EXPR_OR:
        return run_connective(node, input, rows, out, err);
    case EXPR_CASE:
        return run_case(node, input, rows, out, err);
    default:
        if (node->special == SPECIAL_COALESCE)
            return run_coalesce(node, input, rows, out, err);
        if (node->special == SPECIAL_SHARE)
            return run_shared(node, input, rows, out, err);
        return !node->driver || is_relabelling(expr) ? run_unary(node, input, rows, out, err)
                                                     : run_call(node, input, rows, out, err);
    }
}

Status node_run(Node *node, const Input *input, Selection rows, Vector **out, Error *err) {
    if (!rows.count)
        return vector_constant(node->budget, node->expr->type, VALUE_NULL, input->row_count, out,
                               err);
    const Vector *column = cache_prepare(node, input, rows, err);
    return column ? cache_run(node, column, out, err) : node_compute(node, input, rows, out, err);
}

Status node_filter(Node *node, const Input *input, Selection rows, Selection *out, Error *err) {
    const Expr *expr = node->expr;
    if (!rows.count) {
        *out = rows;
        return STATUS_OK;
    }
    const Vector *column = cache_prepare(node, input, rows, err);
    if (!column && expr->kind == EXPR_AND)
        return filter_and(node, input, rows, out, err);
    if (!column && node->special == SPECIAL_SHARE)
        return filter_shared(node, input, rows, out, err);
    TRY(row_buffer_reserve(node->budget, &node->selected, rows.count, err));
    if (column) {
        *out = cache_filter(node, column, rows);
        return STATUS_OK;
    }
    if (expr->kind == EXPR_OR)
        return filter_or(node, input, rows, out, err);

    SCOPED(vector_release) Vector *argument = NULL;
    SCOPED(vector_release) Vector *booleans = NULL;
    if (expr->kind == EXPR_IN_SET) {
        TRY(node_run(node->children[0], input, rows, &argument, err));
        return value_set_select(expr->set, argument, rows, node->selected.rows, out, err);
    }
    TRY(node_compute(node, input, rows, &booleans, err));
    *out = select_true(booleans, rows, node->selected.rows);
    return STATUS_OK;
}

Status evaluator_run(Evaluator *evaluator, const Batch *batch, Selection rows, Vector **out,
                     Error *err) {
    Input input = {.columns = batch->columns, .row_count = batch->row_count};
    return node_run(evaluator->root, &input, rows, out, err);
}

Status evaluator_filter(Evaluator *evaluator, const Batch *batch, Selection rows, Selection *out,
                        Error *err) {
    Input input = {.columns = batch->columns, .row_count = batch->row_count};
    return node_filter(evaluator->root, &input, rows, out, err);
}

Status expr_evaluate_constant(Budget *budget, const Expr *expr, Vector **out, Error *err) {
    if (expr->kind == EXPR_LITERAL)
        return vector_constant(budget, expr->type, expr->literal, 1, out, err);
    SCOPED(evaluator_destroy) Evaluator *evaluator = NULL;
    TRY(evaluator_create(budget, expr, &(Layout){0}, &evaluator, err));
    return evaluator_run(evaluator, &(Batch){.row_count = 1}, selection_all(1), out, err);
}

void evaluator_set_part(Evaluator *evaluator, uint32_t part) {
    for (Node *node = evaluator->nodes; node; node = node->next) {
        node->has_part = true;
        node->part = part;
    }
}
