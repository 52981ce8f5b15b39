/* The join operator: the left side streams past a table of the right. Each left batch gives its
 * pairs, and then the rows that the join type wants by themselves. The right rows that it
 * wants by themselves come in a last phase. */
#include "exec/join_table.h"

typedef struct Join {
    Operator base;
    ExecContext context;
    JoinType type;
    Operator *left;
    JoinTable *table;
    Operator *lone_right; /* or NULL */
    Operator *spilled;    /* does the whole job, if the right side did not fit */
    bool *wanted;         /* by column */
    bool built, left_ended, ended;
} Join;

typedef struct JoinCursor {
    Cursor base;
    const Join *join;
    Cursor *input;
    Prober *prober;
    Batch left;
    bool *matched; /* by row of `left` */
    size_t matched_capacity;
} JoinCursor;

static bool gives_pairs(JoinType type) {
    return join_gives_side(type, 0) && join_gives_side(type, 1);
}

static bool gives_lone_left(JoinType type) {
    return type == JOIN_SEMI || join_keeps_unmatched(type, 0);
}

/* Moves `side` to the output's columns from `first` on, and makes the others NULL. */
static Status pad_with_nulls(const Join *join, Batch *side, size_t first, Batch *out, Error *err) {
    Budget *budget = join->base.runtime->budget;
    const Layout *layout = &join->base.layout;
    TRY(batch_init(budget, layout->count, side->row_count, out, err));
    for (size_t i = 0; i < layout->count; i++) {
        if (i >= first && i < first + side->column_count)
            out->columns[i] = TAKE(side->columns[i - first]);
        else
            TRY(vector_constant(budget, layout->items[i].type, VALUE_NULL, side->row_count,
                                &out->columns[i], err));
    }
    return batch_select(budget, out, side->selection, err);
}

static Status give_pairs(const JoinCursor *cursor, Pairs pairs, Batch *out, Error *err) {
    const Join *join = cursor->join;
    Budget *budget = join->base.runtime->budget;
    TRY(batch_init(budget, join->base.layout.count, pairs.count, out, err));
    for (size_t i = 0; i < cursor->left.column_count; i++)
        if (join->wanted[i])
            TRY(vector_take(budget, cursor->left.columns[i],
                            (Selection){pairs.probe_rows, pairs.count}, &out->columns[i], err));
    return row_store_fetch(join_table_rows(join->table), (Selection){pairs.held_rows, pairs.count},
                           join->wanted + cursor->left.column_count,
                           out->columns + cursor->left.column_count, err);
}

static Status finish_left_batch(JoinCursor *cursor, Batch *out, Error *err) {
    const Join *join = cursor->join;
    Budget *budget = join->base.runtime->budget;
    SCOPED(batch_release) Batch left = batch_move(&cursor->left);
    if (!gives_lone_left(join->type))
        return STATUS_OK;
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(MEMORY_ARRAY(budget, rows, left.selection.count, err));
    uint32_t count = 0;
    FOR_EACH_ROW (row, left.selection) {
        rows[count] = row;
        count += cursor->matched[row] == (join->type == JOIN_SEMI);
    }
    if (count == 0)
        return STATUS_OK;
    TRY(batch_select(budget, &left, (Selection){rows, count}, err));
    return pad_with_nulls(join, &left, 0, out, err);
}

static Status start_left_batch(JoinCursor *cursor, Error *err) {
    const Runtime *runtime = cursor->join->base.runtime;
    TRY(runtime_check(runtime, err));
    TRY(cursor->input->next(cursor->input, &cursor->left, err));
    if (cursor->left.selection.count == 0)
        return STATUS_OK;
    TRY(MEMORY_RESERVE(runtime->budget, cursor->matched, cursor->matched_capacity,
                       cursor->left.row_count, err));
    memset(cursor->matched, 0, cursor->left.row_count);
    return prober_start(cursor->prober, &cursor->left, err);
}

static Status join_next(Cursor *base, Batch *out, Error *err) {
    JoinCursor *cursor = (JoinCursor *)base;
    while (out->selection.count == 0) {
        if (cursor->left.selection.count == 0)
            TRY(start_left_batch(cursor, err));
        if (cursor->left.selection.count == 0)
            break;
        Pairs pairs;
        TRY(prober_next(cursor->prober, &pairs, err));
        uint32_t noted = gives_lone_left(cursor->join->type) ? pairs.count : 0;
        for (uint32_t i = 0; i < noted; i++)
            cursor->matched[pairs.probe_rows[i]] = true;
        if (pairs.count == 0)
            TRY(finish_left_batch(cursor, out, err));
        else if (gives_pairs(cursor->join->type))
            TRY(give_pairs(cursor, pairs, out, err));
    }
    return STATUS_OK;
}

static Status lone_right_next(Cursor *base, Batch *out, Error *err) {
    JoinCursor *cursor = (JoinCursor *)base;
    SCOPED(batch_release) Batch right = {0};
    TRY(cursor->input->next(cursor->input, &right, err));
    if (right.selection.count == 0)
        return STATUS_OK;
    return pad_with_nulls(cursor->join, &right,
                          cursor->join->base.layout.count - right.column_count, out, err);
}

static void join_release(Cursor *base) {
    JoinCursor *cursor = (JoinCursor *)base;
    batch_release(&cursor->left);
    memory_free(&cursor->matched);
    prober_destroy(&cursor->prober);
    cursor_close(&cursor->input);
}

static Status join_open(Operator *self, size_t split, Cursor **out, Error *err) {
    const Join *join = (Join *)self;
    if (join->spilled)
        return join->spilled->open(join->spilled, split, out, err);
    JoinCursor *cursor = NULL;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    cursor->base = (Cursor){join->left_ended ? lone_right_next : join_next, join_release};
    cursor->join = join;
    *out = &cursor->base;
    if (!join->left_ended)
        TRY(prober_create(join->table, !gives_pairs(join->type), &cursor->prober, err));
    Operator *input = join->left_ended ? join->lone_right : join->left;
    return input->open(input, split, &cursor->input, err);
}

static Status next_phase_in_memory(Join *join, size_t *split_count, Error *err) {
    if (!join->left_ended)
        TRY(join->left->next_phase(join->left, split_count, err));
    join->left_ended = *split_count == 0;
    if (join->left_ended && join->lone_right)
        TRY(join->lone_right->next_phase(join->lone_right, split_count, err));
    return STATUS_OK;
}

static Status join_next_phase(Operator *self, size_t *split_count, Error *err) {
    Join *join = (Join *)self;
    *split_count = 0;
    if (join->ended)
        return STATUS_OK;
    if (!join->built) {
        join->built = true;
        TRY(join_table_build(join->table, err));
        if (join_table_spilled(join->table))
            TRY(join_spilled(&join->context, join->type, join->left, join->table, &join->spilled,
                             err));
    }
    TRY(join->spilled ? join->spilled->next_phase(join->spilled, split_count, err)
                      : next_phase_in_memory(join, split_count, err));
    join->ended = *split_count == 0;
    if (join->ended)
        join_table_release(join->table);
    return STATUS_OK;
}

JoinTable *join_table_of(const Operator *join) {
    return ((const Join *)join)->table;
}

void join_want_only(Operator *self, const Layout *wanted) {
    Join *join = (Join *)self;
    size_t position;
    memset(join->wanted, false, self->layout.count);
    FOR_EACH (column, *wanted)
        if (layout_find(&self->layout, column->id, &position))
            join->wanted[position] = true;
}

Status exec_join(const ExecContext *context, JoinType type, Operator *left, Operator *right,
                 Expr *condition, Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    Join *join;
    TRY(ARENA_NEW(arena, join, err));
    join->base = (Operator){context->runtime, left->layout, join_next_phase, join_open};
    join->context = *context;
    join->type = type;
    join->left = left;

    bool keeps_right = type == JOIN_RIGHT_SEMI || join_keeps_unmatched(type, 1);
    TRY(join_table_create(context, left->layout, right, condition, keeps_right, &join->table, err));
    if (!join_gives_side(type, 0))
        join_table_only_track(join->table);
    if (keeps_right)
        TRY(join_table_held_rows(join->table, type == JOIN_RIGHT_SEMI, &join->lone_right, err));
    *out = &join->base;
    TRY(join_layout(join->table, type, left->layout, &join->base.layout, err));
    TRY(ARENA_ARRAY(arena, join->wanted, join->base.layout.count, err));
    memset(join->wanted, true, join->base.layout.count);
    return STATUS_OK;
}
