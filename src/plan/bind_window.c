/* Window functions. Calls whose windows need the same sort are gathered in one node. */
#include "plan/bind_window.h"

#include "expr/function.h"
#include "plan/explain.h"
#include "plan/query_functions.h"

const WindowFunction WINDOW_FUNCTIONS[] = {
    {"cume_dist", "-> double", "The share of the partition's rows up to this one and its ties",
     .kind = WINDOW_CUME_DIST},
    {"dense_rank", "any* -> int", "The rank, without gaps after ties", .title = "DENSE_RANK",
     .kind = WINDOW_DENSE_RANK},
    {"lag", "any int? any? -> same", "The value n rows earlier, or else the default",
     .kind = WINDOW_NTH, .direction = -1},
    {"lead", "any int? any? -> same", "The value n rows later, or else the default",
     .kind = WINDOW_NTH, .direction = 1},
    {"nth_value", "any int boolean? -> same",
     "The value in the frame's nth row, skipping NULLs if asked", .kind = WINDOW_NTH},
    {"ntile", "int? -> int", "Which of n even buckets the row is in", .kind = WINDOW_NTILE},
    {"percent_rank", "any* -> double", "The rank, scaled from 0 to 1", .title = "PERCENT_RANK",
     .kind = WINDOW_PERCENT_RANK},
    {"rank", "any* -> int", "One more than the number of rows that come strictly before",
     .title = "RANK", .kind = WINDOW_RANK},
    {"row_number", "-> int", "The row's number in its partition, from 1",
     .kind = WINDOW_ROW_NUMBER},
    {0},
};

static const WindowFunction *find_function(const char *name) {
    for (const WindowFunction *function = WINDOW_FUNCTIONS; function->name; function++)
        if (strcasecmp(name, function->name) == 0)
            return function;
    return NULL;
}

bool is_window_call(const AstExpr *ast) {
    return ast->window || find_function(ast->name);
}

/* ---- The function ---- */

static Status read_count(const Over *over, Expr *expr, int64_t least, int64_t *out) {
    Error *err = over->binder->err;
    const char *name = over->window.call.name;
    if (expr->kind != EXPR_LITERAL)
        return error_set(err, ERR_DATATYPE_MISMATCH__NON_FOLDABLE_INPUT,
                         "the count in %s must be a constant", name);
    if (expr->literal.is_null || expr->literal.integer < least)
        return error_set(err, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE,
                         "the count in %s must be from %d to %d", name, (int)least, INT32_MAX);
    *out = (int64_t)expr->literal.integer;
    return STATUS_OK;
}

/* lag and lead pick from one row; or, to ignore NULLs, from all the rows on their side. */
static Status bind_shift(Over *over, int direction, Exprs arguments) {
    Binder *binder = over->binder;
    WindowCall *window = &over->window;
    int64_t offset = 1;
    if (arguments.count > 1)
        TRY(read_count(over, arguments.items[1], -INT32_MAX, &offset));
    TRY(bytes_printf(over->name, binder->err, ", %d, ", (int)offset));
    if (arguments.count > 2) {
        Expr *fallback = arguments.items[2];
        const Type *common;
        TRY(expr_print(fallback, over->name, binder->err));
        TRY(comparable_type(binder->expressions, fallback->type, window->call.type, &common,
                            binder->err));
        if (!common && !type_is_assignable(fallback->type, window->call.type))
            return fail_argument(binder->expressions, window->call.name, fallback,
                                 type_name(window->call.type).text, binder->err);
        TRY(coerce(binder->expressions, &fallback, window->call.type, binder->err));
        TRY(LIST_PUSH(binder->arena, window->call.arguments, fallback, binder->err));
    } else {
        TRY(bytes_append_text(over->name, "NULL", binder->err));
    }
    offset *= direction;
    FrameEdge edge = {.kind = EDGE_ROWS, .offset = (int32_t)offset};
    window->edges[FRAME_START] = window->edges[FRAME_END] = edge;
    window->ignore_nulls &= offset != 0;
    if (window->ignore_nulls) {
        window->kind = offset < 0 ? WINDOW_NTH_LAST : WINDOW_NTH;
        window->n = offset < 0 ? -offset : offset;
        window->edges[offset < 0 ? FRAME_START : FRAME_END] = (FrameEdge){EDGE_UNBOUNDED};
        window->edges[offset < 0 ? FRAME_END : FRAME_START].offset = offset < 0 ? -1 : 1;
    }
    return arena_printf(binder->arena, &over->frame, binder->err,
                        "ROWS BETWEEN %d FOLLOWING AND %d FOLLOWING", (int)offset, (int)offset);
}

/* A ranking may only spell out the frame that Spark gives it. */
static Status fix_ranking_frame(Over *over) {
    const char *fixed = over->window.kind == WINDOW_CUME_DIST
                            ? "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
                            : "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";
    if (over->spec->frame != AST_FRAME_DEFAULT && strcmp(over->frame, fixed) != 0)
        return error_set(over->binder->err, ERR_WINDOW_FUNCTION_AND_FRAME_MISMATCH,
                         "%s takes no frame", over->window.call.name);
    over->frame = fixed;
    over->window.edges[FRAME_START] = over->window.edges[FRAME_END] = (FrameEdge){EDGE_UNBOUNDED};
    return STATUS_OK;
}

static Status bind_own_arguments(Over *over, const WindowFunction *function, Exprs arguments) {
    Binder *binder = over->binder;
    WindowCall *window = &over->window;
    if (function->kind != WINDOW_NTH) {
        if (function->kind == WINDOW_NTILE) {
            if (arguments.count)
                TRY(read_count(over, arguments.items[0], 1, &window->n));
            TRY(bytes_printf(over->name, binder->err, "%d", (int)window->n));
        }
        return fix_ranking_frame(over);
    }
    window->call.nullable = true;
    TRY(LIST_PUSH(binder->arena, window->call.arguments, arguments.items[0], binder->err));
    TRY(expr_print(arguments.items[0], over->name, binder->err));
    if (function->direction && over->spec->frame != AST_FRAME_DEFAULT)
        return error_set(binder->err, ERR_WINDOW_FUNCTION_AND_FRAME_MISMATCH, "%s takes no frame",
                         function->name);
    if (function->direction)
        return bind_shift(over, function->direction, arguments);
    TRY(read_count(over, arguments.items[1], 1, &window->n));
    if (arguments.count > 2 && arguments.items[2]->kind != EXPR_LITERAL)
        return fail_argument(binder->expressions, function->name, arguments.items[2],
                             "a constant BOOLEAN", binder->err);
    window->ignore_nulls |= arguments.count > 2 && expr_is_true(arguments.items[2]);
    return bytes_printf(over->name, binder->err, ", %d", (int)window->n);
}

static Status bind_own_function(Over *over, const WindowFunction *function) {
    Error *err = over->binder->err;
    const AstExpr *ast = over->ast;
    if (ast->distinct || ast->filter || ast->within ||
        (ast->ignore_nulls && function->kind != WINDOW_NTH))
        return error_set(err, ERR_INVALID_SQL_SYNTAX__FUNCTION_WITH_UNSUPPORTED_SYNTAX,
                         "the function %s does not take %s", function->name,
                         ast->distinct ? "DISTINCT"
                         : ast->filter ? "FILTER"
                         : ast->within ? "WITHIN GROUP"
                                       : "IGNORE NULLS");
    Exprs arguments = {0};
    TRY(bind_exprs(&over->inner, ast->arguments, &arguments));
    TRY(signature_apply(over->binder->expressions, function->name, function->signature, arguments,
                        &over->window.call.type, err));
    if (!over->order.count)
        return error_set(err, ERR_WINDOW_FUNCTION_FRAME_NOT_ORDERED,
                         "%s needs its window to be ordered: add ORDER BY", function->name);
    over->window.kind = function->kind;
    over->window.call.name = function->name;
    over->window.ignore_nulls = ast->ignore_nulls;
    TRY(bytes_printf(over->name, err, "%s(", function->title ? function->title : function->name));
    TRY(bind_own_arguments(over, function, arguments));
    bool says_so = over->window.ignore_nulls && !function->direction;
    return bytes_append_text(over->name, says_so ? ") ignore nulls" : ")", err);
}

static Status bind_aggregate_function(Over *over) {
    Binder *binder = over->binder;
    WindowCall *window = &over->window;
    const AstExpr *ast = over->ast;
    if (!aggregate_exists(ast->name)) {
        AstExpr plain = *ast;
        Expr *expr;
        plain.window = NULL;
        TRY(bind_expr(&over->inner, &plain, &expr));
        return error_set(binder->err, ERR_UNSUPPORTED_EXPR_FOR_WINDOW,
                         "%s is no aggregate or window function, so it takes no OVER", ast->name);
    }
    if (ast->distinct)
        return error_set(binder->err, ERR_DISTINCT_WINDOW_FUNCTION_UNSUPPORTED,
                         "a window function cannot have DISTINCT; try size(collect_set(...))");
    if (ast->filter)
        return error_set(binder->err, ERR_UNSUPPORTED_FEATURE,
                         "a window function cannot have FILTER; put a CASE in its argument");
    TRY(bind_aggregate_call(&over->inner, ast, &window->call));
    TRY(explain_call(&window->call, over->name, binder->err));
    Exprs *arguments = &window->call.arguments;
    int end = aggregate_picks_end(&window->call);
    window->kind = !end ? WINDOW_AGGREGATE : end < 0 ? WINDOW_NTH : WINDOW_NTH_LAST;
    if (end) {
        window->ignore_nulls = arguments->count > 1 && expr_is_true(arguments->items[1]);
        arguments->count = 1;
    }
    return STATUS_OK;
}

/* ---- Nodes ---- */

static bool sorts_alike(const PlanNode *node, const Over *over) {
    if (node->expressions.count != over->partition.count)
        return false;
    for (size_t i = 0; i < over->partition.count; i++)
        if (!expr_equals(node->expressions.items[i], over->partition.items[i]))
            return false;
    for (size_t i = 0; i < node->order.count && i < over->order.count; i++) {
        const SortKey *a = &node->order.items[i], *b = &over->order.items[i];
        if (a->descending != b->descending || a->nulls_first != b->nulls_first ||
            !expr_equals(a->expr, b->expr))
            return false;
    }
    return true;
}

static Status add_call(Over *over, Windows *windows, const Expr *column) {
    Binder *binder = over->binder;
    PlanNode *node = NULL;
    FOR_EACH (candidate, windows->nodes)
        if (!node && !over->holds_window && sorts_alike(*candidate, over))
            node = *candidate;
    if (!node) {
        TRY(node_wrap(binder->arena, NODE_WINDOW, &node, binder->err));
        node->expressions = over->partition;
        TRY(LIST_PUSH(binder->arena, windows->nodes, node, binder->err));
    }
    if (over->order.count > node->order.count)
        node->order = over->order;
    TRY(LIST_PUSH(binder->arena, node->columns, ((LayoutColumn){column->column, column->type}),
                  binder->err));
    return LIST_PUSH(binder->arena, node->windows, over->window, binder->err);
}

static size_t count_calls(const Windows *windows) {
    size_t count = 0;
    FOR_EACH (node, windows->nodes)
        count += (*node)->windows.count;
    return count;
}

/* Rows that tie come in no fixed order. */
static bool depends_on_ties(const WindowCall *window) {
    return window->kind == WINDOW_ROW_NUMBER ||
           (window->kind >= WINDOW_NTILE && window->kind <= WINDOW_NTH_LAST) ||
           window->edges[FRAME_START].kind == EDGE_ROWS ||
           window->edges[FRAME_END].kind == EDGE_ROWS;
}

Status bind_window(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    Error *err = binder->err;
    if (!ast->window)
        return error_set(err, ERR_WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE, "%s needs an OVER clause",
                         ast->name);
    if (!clause->windows)
        return error_set(err, ERR_UNSUPPORTED_EXPR_FOR_OPERATOR,
                         "a window function is allowed only in a select list, QUALIFY or ORDER BY, "
                         "and not inside an aggregate");
    SCOPED(bytes_release) Bytes name = {.budget = binder->arena->budget};
    Over over = {.binder = binder, .inner = *clause, .ast = ast, .window.n = 1, .name = &name};
    size_t calls_before = count_calls(clause->windows);
    over.inner.in_window = true;
    over.inner.lambda = NULL;
    TRY(bind_over(&over, clause->windows->named));
    const WindowFunction *function = find_function(ast->name);
    TRY(function ? bind_own_function(&over, function) : bind_aggregate_function(&over));
    over.holds_window = count_calls(clause->windows) > calls_before;
    TRY(bytes_append_text(&name, " OVER (", err));
    TRY(explain_window(over.partition, over.order, &name, err));
    TRY(bytes_printf(&name, err, "%s%s)", over.partition.count || over.order.count ? " " : "",
                     over.frame));
    const AggregateCall *call = &over.window.call;
    TRY(new_column(binder, bytes_slice(&name), call->type, call->nullable, out));
    binder->volatile_count += depends_on_ties(&over.window);
    if (clause->item)
        clause->item->has_window = true;
    return add_call(&over, clause->windows, *out);
}

Status bind_row_sequence(const Clause *clause, Expr **out) {
    Binder *binder = clause->binder;
    if (!clause->windows || !clause->item)
        return error_set(binder->err, ERR_UNSUPPORTED_EXPR_FOR_OPERATOR,
                         "distributed_sequence_id is allowed only in a select list");
    Over over = {.binder = binder,
                 .window = {.kind = WINDOW_ROW_NUMBER,
                            .call = {.name = "row_number", .type = type_simple(TYPE_INT)}}};
    Expr *number, *one;
    TRY(new_column(binder, SLICE("row_number"), over.window.call.type, false, &number));
    TRY(add_call(&over, clause->windows, number));
    clause->item->has_window = true;
    TRY(expr_literal(binder->expressions, type_simple(TYPE_LONG), value_integer(1), &one,
                     binder->err));
    TRY(expr_call(binder->expressions, "-", EXPRS(number, one), out, binder->err));
    return expr_rename(binder, "distributed_sequence_id()", out);
}

/* Restates what a window reads, and computes it below the sort, just once. */
static Status prepare_input(Binder *binder, Grouping *grouping, PlanNode *projection, Expr **expr) {
    if (grouping)
        TRY(grouping_restate(grouping, expr));
    if ((*expr)->kind == EXPR_COLUMN || (*expr)->constant)
        return STATUS_OK;
    Expr *value = *expr;
    return node_compute_column(binder->statement, projection, value, expr, binder->err);
}

static Status prepare_call(Binder *binder, Grouping *grouping, PlanNode *projection,
                           WindowCall *window) {
    FOR_EACH (argument, window->call.arguments)
        TRY(prepare_input(binder, grouping, projection, argument));
    for (FrameEdge *edge = window->edges; edge <= &window->edges[FRAME_END]; edge++) {
        if (edge->kind != EDGE_VALUE)
            continue;
        if (!edge->key->deterministic)
            return error_set(binder->err, ERR_INVALID_NON_DETERMINISTIC_EXPRESSIONS,
                             "a RANGE frame with an offset needs a deterministic ORDER BY");
        TRY(prepare_input(binder, grouping, projection, &edge->key));
        TRY(prepare_input(binder, grouping, projection, &edge->bound));
    }
    return STATUS_OK;
}

Status apply_windows(Binder *binder, const Windows *windows, Grouping *grouping, PlanNode **root) {
    FOR_EACH (each, windows->nodes) {
        PlanNode *node = *each;
        TRY(node_wrap(binder->arena, NODE_PROJECT, root, binder->err));
        FOR_EACH (key, node->expressions)
            TRY(prepare_input(binder, grouping, *root, key));
        FOR_EACH (key, node->order)
            TRY(prepare_input(binder, grouping, *root, &key->expr));
        FOR_EACH (window, node->windows)
            TRY(prepare_call(binder, grouping, *root, window));
        TRY(node_add_input(binder->arena, node, *root, binder->err));
        *root = node;
    }
    return STATUS_OK;
}
