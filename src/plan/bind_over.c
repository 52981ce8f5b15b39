/* The OVER clause: a named or written window, its keys and its frame. */
#include "plan/bind_window.h"

static Status find_spec(Over *over, AstWindows named) {
    over->spec = over->ast->window;
    for (size_t steps = 0; over->spec->reference; steps++) {
        const char *name = over->spec->reference;
        size_t found = 0;
        FOR_EACH (window, named) {
            if (name_equals((*window)->name, name)) {
                over->spec = *window;
                found++;
            }
        }
        if (found > 1)
            return error_set(over->binder->err,
                             ERR_INVALID_SQL_SYNTAX__REPETITIVE_WINDOW_DEFINITION,
                             "the window `%s` is defined more than once", name);
        if (!found || steps == named.count)
            return error_set(over->binder->err, ERR_MISSING_WINDOW_SPECIFICATION,
                             "no WINDOW clause defines the window `%s`", name);
    }
    return STATUS_OK;
}

static Status bind_keys(Over *over) {
    TRY(bind_exprs(&over->inner, over->spec->partition, &over->partition));
    FOR_EACH (key, over->partition)
        TRY(check_orderable("PARTITION BY", (*key)->type, over->binder->err));
    FOR_EACH (key, over->spec->order) {
        Expr *expr;
        TRY(bind_expr(&over->inner, key->expr, &expr));
        TRY(bind_sort_key(&over->inner, key, expr, &over->order));
    }
    over->window.order_count = over->order.count;
    return STATUS_OK;
}

static Status check_range_offset(const Over *over, const Type *offset) {
    Error *err = over->binder->err;
    if (over->order.count > 1)
        return error_set(err, ERR_DATATYPE_MISMATCH__RANGE_FRAME_MULTI_ORDER,
                         "a RANGE frame with an offset needs just one ORDER BY key");
    const Type *key = over->order.items[0].expr->type;
    bool fits = key->kind == offset->kind && type_is_interval(key);
    if (type_is_numeric(key))
        fits = type_is_numeric(offset) || offset->kind == TYPE_STRING;
    else if (type_is_datetime(key))
        fits = type_is_interval(offset) || (key->kind == TYPE_DATE && offset->kind == TYPE_INT);
    if (fits)
        return STATUS_OK;
    return error_set(err,
                     type_is_numeric(offset) || type_is_interval(offset)
                         ? ERR_DATATYPE_MISMATCH__RANGE_FRAME_INVALID_TYPE
                         : ERR_DATATYPE_MISMATCH__SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE,
                     "a RANGE frame over %s cannot have an offset of %s", type_name(key).text,
                     type_name(offset).text);
}

/* `*offset` gets the type that it is added in. */
static Status bind_value_edge(Over *over, bool precedes, Expr **offset, FrameEdge *out) {
    const ExprContext *context = over->binder->expressions;
    Error *err = over->binder->err;
    TRY(check_range_offset(over, (*offset)->type));
    const SortKey *key = over->order.items;
    if (type_is_numeric(key->expr->type))
        TRY(coerce(context, offset, key->expr->type, err));
    Expr *both[] = {key->expr, NULL};
    const Type *common;
    TRY(expr_call(context, precedes == key->descending ? "+" : "-", EXPRS(key->expr, *offset),
                  &both[1], err));
    TRY(coerce_to_common(context, "RANGE", both, 2, &common, err));
    *out = (FrameEdge){.kind = EDGE_VALUE, .key = both[0], .bound = both[1]};
    return STATUS_OK;
}

/* Gives the offset as a literal that is negative if it precedes, or NULL if there is none. */
static Status bind_edge(Over *over, size_t side, Expr **offset, const char **text) {
    Binder *binder = over->binder;
    const AstFrameBound *bound = &over->spec->bounds[side];
    FrameEdge *edge = &over->window.edges[side];
    bool by_rows = over->spec->frame == AST_FRAME_ROWS,
         precedes = bound->direction == AST_PRECEDING;
    *offset = NULL;
    *text = precedes ? "UNBOUNDED PRECEDING" : "UNBOUNDED FOLLOWING";
    if (bound->direction == AST_CURRENT_ROW) {
        edge->kind = by_rows ? EDGE_ROWS : EDGE_PEERS;
        *text = "CURRENT ROW";
        return STATUS_OK;
    }
    if (!bound->offset && precedes != (side == FRAME_START))
        return error_set(binder->err, ERR_DATATYPE_MISMATCH__SPECIFIED_WINDOW_FRAME_INVALID_BOUND,
                         "a frame cannot %s at %s", precedes ? "end" : "start", *text);
    if (!bound->offset)
        return STATUS_OK;
    TRY(bind_constant(binder, bound->offset, offset));
    if ((*offset)->literal.is_null || (by_rows && (*offset)->type->kind != TYPE_INT))
        return error_at(bound->offset->position, binder->err,
                        ERR_DATATYPE_MISMATCH__SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE,
                        "the offset of a frame cannot be NULL, and that of ROWS must be an INT");
    /* Spark names an offset that it has to cast as one that follows. */
    const Type *key = by_rows ? NULL : over->order.items[0].expr->type;
    bool negated = precedes && key && type_is_numeric(key) && !type_equals(key, (*offset)->type);
    TRY(expr_short_name(binder->arena, *offset, text, binder->err));
    TRY(arena_printf(binder->arena, text, binder->err, negated ? "(- %s) %s" : "%s %s", *text,
                     precedes && !negated ? "PRECEDING" : "FOLLOWING"));
    if (!by_rows)
        TRY(bind_value_edge(over, precedes, offset, edge));
    if (precedes)
        TRY(expr_call(binder->expressions, "negative", EXPRS(*offset), offset, binder->err));
    if ((*offset)->kind != EXPR_LITERAL)
        return error_at(bound->offset->position, binder->err, ERR_CAST_OVERFLOW,
                        "the offset %.*s does not fit %s", SLICE_ARGS(bound->offset->text),
                        type_name((*offset)->type).text);
    if (by_rows)
        *edge = (FrameEdge){.kind = EDGE_ROWS, .offset = (int32_t)(*offset)->literal.integer};
    return STATUS_OK;
}

static Status bind_frame(Over *over) {
    Binder *binder = over->binder;
    if (over->spec->frame == AST_FRAME_DEFAULT) {
        over->window.edges[FRAME_END].kind = over->order.count ? EDGE_PEERS : EDGE_UNBOUNDED;
        over->frame = over->order.count
                          ? "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
                          : "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";
        return STATUS_OK;
    }
    bool by_rows = over->spec->frame == AST_FRAME_ROWS;
    const AstFrameBound *bounds = over->spec->bounds;
    bool whole = bounds[0].direction == AST_PRECEDING && !bounds[0].offset &&
                 bounds[1].direction == AST_FOLLOWING && !bounds[1].offset;
    if (!by_rows && !over->order.count && !whole)
        return error_set(binder->err, ERR_DATATYPE_MISMATCH__RANGE_FRAME_WITHOUT_ORDER,
                         "a RANGE frame needs its window to have ORDER BY");
    Expr *start, *end;
    const char *texts[2];
    TRY(bind_edge(over, FRAME_START, &start, &texts[0]));
    TRY(bind_edge(over, FRAME_END, &end, &texts[1]));
    if (start && end && start->type->kind == end->type->kind &&
        value_compare(start->type, start->literal, end->literal) > 0)
        return error_set(binder->err,
                         ERR_DATATYPE_MISMATCH__SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON,
                         "a frame cannot start at %s and end at %s", texts[0], texts[1]);
    return arena_printf(binder->arena, &over->frame, binder->err, "%s BETWEEN %s AND %s",
                        by_rows ? "ROWS" : "RANGE", texts[0], texts[1]);
}

Status bind_over(Over *over, AstWindows named) {
    TRY(find_spec(over, named));
    TRY(bind_keys(over));
    return bind_frame(over);
}
