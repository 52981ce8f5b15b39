/* INTERSECT and EXCEPT: both sides are grouped together, counting each row on each side, and a row
 * is then given as often as the operation says. */
#include "exec/operators.h"
#include "exec/projection.h"
#include "exec/streaming.h"

enum { SIDES = 2 };

typedef struct SetOperator {
    Streaming streaming; /* over the rows with their two counts */
    SetOperation operation;
    bool all;
} SetOperator;

typedef struct SetCursor {
    Cursor base;
    const SetOperator *set;
    Cursor *input;
    Batch counted;
    uint32_t position;
    int64_t given; /* copies of the row at that position */
} SetCursor;

static int64_t copies(const SetOperator *set, const Batch *counted, uint32_t row) {
    Vector *const *counts = counted->columns + counted->column_count - SIDES;
    int64_t left = VECTOR_AT(counts[0], int64_t, row);
    int64_t right = VECTOR_AT(counts[1], int64_t, row);
    left = set->all ? left : left > 0;
    return set->operation == SET_INTERSECT ? MIN(left, right) : left - MIN(left, right);
}

static uint32_t next_rows(SetCursor *cursor, uint32_t rows[BATCH_ROWS]) {
    uint32_t count = 0;
    while (count < BATCH_ROWS && cursor->position < cursor->counted.selection.count) {
        uint32_t row = selection_row(cursor->counted.selection, cursor->position);
        if (cursor->given++ < copies(cursor->set, &cursor->counted, row)) {
            rows[count++] = row;
        } else {
            cursor->position++;
            cursor->given = 0;
        }
    }
    return count;
}

static Status set_next(Cursor *base, Batch *out, Error *err) {
    SetCursor *cursor = (SetCursor *)base;
    const Operator *self = &cursor->set->streaming.base;
    uint32_t rows[BATCH_ROWS];
    uint32_t count;
    while ((count = next_rows(cursor, rows)) == 0) {
        batch_release(&cursor->counted);
        cursor->position = 0;
        TRY(cursor->input->next(cursor->input, &cursor->counted, err));
        if (cursor->counted.selection.count == 0)
            return STATUS_OK;
    }
    TRY(batch_init(self->runtime->budget, self->layout.count, count, out, err));
    for (size_t i = 0; i < self->layout.count; i++)
        TRY(vector_take(self->runtime->budget, cursor->counted.columns[i], (Selection){rows, count},
                        &out->columns[i], err));
    return STATUS_OK;
}

static void set_release(Cursor *base) {
    SetCursor *cursor = (SetCursor *)base;
    batch_release(&cursor->counted);
    cursor_close(&cursor->input);
}

static Status set_open(Operator *self, size_t split, Cursor **out, Error *err) {
    SetCursor *cursor = NULL;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    *cursor = (SetCursor){.base = {set_next, set_release}, .set = (SetOperator *)self};
    *out = &cursor->base;
    Operator *input = cursor->set->streaming.input;
    return input->open(input, split, &cursor->input, err);
}

/* The sides' rows, each followed by a column that is NULL on the other side. */
static Status marked_union(const ExecContext *context, Operator *const sides[SIDES], Operator **out,
                           Error *err) {
    const ExprContext *expressions = context->expressions;
    Operators inputs = {0};
    Layout layout = {0};
    for (size_t side = 0; side < SIDES; side++) {
        Exprs columns = {0};
        TRY(layout_expressions(expressions, sides[side]->layout, &columns, err));
        for (size_t mark = 0; mark < SIDES; mark++) {
            Expr *value;
            TRY(expr_literal(expressions, type_simple(TYPE_LONG),
                             mark == side ? value_integer(1) : VALUE_NULL, &value, err));
            TRY(LIST_PUSH(expressions->arena, columns, value, err));
        }
        if (side == 0)
            TRY(layout_append_types(expressions->arena, &layout, columns, err));
        layout_number(&layout);
        TRY(exec_project(context, sides[side], layout, columns, out, err));
        TRY(LIST_PUSH(expressions->arena, inputs, *out, err));
    }
    return exec_union(context, inputs, layout, out, err);
}

Status exec_set_operation(const ExecContext *context, SetOperation operation, bool all,
                          Operator *left, Operator *right, Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    Operator *rows;
    Exprs keys = {0};
    AggregateCalls counts = {.count = SIDES};
    TRY(marked_union(context, (Operator *[]){left, right}, &rows, err));
    TRY(layout_expressions(context->expressions, rows->layout, &keys, err));
    keys.count -= SIDES;
    TRY(ARENA_ARRAY(arena, counts.items, SIDES, err));
    for (size_t side = 0; side < SIDES; side++)
        TRY(aggregate_bind(context->expressions, "count",
                           (Exprs){keys.items + keys.count + side, 1, 1}, &counts.items[side],
                           err));
    TRY(exec_aggregate(context, rows, rows->layout, keys, counts, &rows, err));
    SetOperator *set;
    TRY(ARENA_NEW(arena, set, err));
    *set = (SetOperator){streaming_over(rows, left->layout), operation, all};
    *out = &set->streaming.base;
    (*out)->open = set_open;
    return STATUS_OK;
}
