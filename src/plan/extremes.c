/* ORDER BY with a small LIMIT, and MIN and MAX, want only the rows at one end of a column. A look
 * at that column in the most promising file gives a bar that those rows must reach. As a filter,
 * the bar skips files and pages, and spares the other columns of most rows. */
#include "delta/skipping.h"
#include "exec/order_words.h"
#include "expr/accumulator.h"
#include "expr/make.h"
#include "plan/optimiser.h"
#include "plan/subquery.h"

enum {
    LEAST_FILES = 4, /* so that the look adds little to a scan that it does not help */
    LEAST_BATCHES = 32,
    MOST_ROWS = 10000,
    MOST_ENDS = 4,
};

/* ---- Planning ---- */

/* The table whose rows all reach `node`, and no others, if it is large enough. */
static PlanNode *table_below(const Optimiser *optimiser, const PlanNode *node) {
    PlanNode *below = node_input(node);
    for (;; below = node_input(below)) {
        FOR_EACH_EXPRESSION (expr, below)
            if (!(*expr)->deterministic)
                return NULL;
        if (below->kind != NODE_PROJECT)
            break;
    }
    double least_rows = (double)LEAST_BATCHES * optimiser->statement->exec.runtime->batch_rows;
    bool serves = below->kind == NODE_TABLE && below->files.files.count >= LEAST_FILES &&
                  below->source_rows >= least_rows;
    return serves ? below : NULL;
}

/* Adds nothing unless the key is one of the table's own columns. */
static Status add_end(Optimiser *optimiser, PlanNode *table, SortKey key, uint64_t rows) {
    while (key.expr && key.expr->kind == EXPR_COLUMN &&
           !node_covers(optimiser, table, key.expr->column))
        key.expr = optimiser->facts[key.expr->column].definition;
    if (!key.expr || key.expr->kind != EXPR_COLUMN || type_is_nested(key.expr->type) ||
        key.expr->type->kind == TYPE_NULL)
        return STATUS_OK;
    TRY(column_read(optimiser->statement, (LayoutColumn){key.expr->column, key.expr->type},
                    &key.expr, optimiser->err));
    return LIST_PUSH(optimiser->arena, table->wanted_ends, ((WantedEnd){key, rows}),
                     optimiser->err);
}

static Status plan_aggregate_ends(Optimiser *optimiser, const PlanNode *node, PlanNode *table) {
    FOR_EACH (call, node->calls) {
        Measure measure = call->function->measure;
        if ((measure == MEASURE_MIN || measure == MEASURE_MAX) && !call->filter)
            TRY(add_end(optimiser, table,
                        (SortKey){call->arguments.items[0], .descending = measure == MEASURE_MAX},
                        1));
    }
    if (table->wanted_ends.count < node->calls.count)
        table->wanted_ends.count = 0;
    return STATUS_OK;
}

Status plan_wanted_ends(Optimiser *optimiser, const PlanNode *node) {
    bool is_top =
        node->kind == NODE_SORT && node->order.count && node->limit && node->limit <= MOST_ROWS;
    bool is_total =
        node->kind == NODE_AGGREGATE && !node->expressions.count && node->calls.count <= MOST_ENDS;
    PlanNode *table = is_top || is_total ? table_below(optimiser, node) : NULL;
    if (!table)
        return STATUS_OK;
    return is_top ? add_end(optimiser, table, node->order.items[0], node->limit)
                  : plan_aggregate_ends(optimiser, node, table);
}

/* ---- Starting the scan ---- */

/* By the statistics of those of `files` that come with theirs. */
static Status choose_file(Statement *statement, const PlanNode *table, SortKey key,
                          FileSelection *files, Error *err) {
    Arena *arena = &statement->arena;
    LIST(const FileAction *) actions = {0};
    DataFile *sample = files->files.items;
    FOR_EACH (file, files->files) {
        if (!file->action)
            continue;
        sample[actions.count] = *file;
        TRY(LIST_PUSH(arena, actions, file->action, err));
    }
    FileQuery query = {.zone = statement->expressions.zone};
    Skipping skipping = {arena->budget, snapshot_metadata(table->table.snapshot), &query, true};
    SCOPED(bounds_release) Bounds bounds = {0};
    TRY(skipping_bounds(&skipping, actions.items, (uint32_t)actions.count,
                        key.expr->column - table->columns.items[0].id, &bounds, err));
    const Vector *ends = key.descending ? bounds.max : bounds.min;
    size_t best = 0;
    uint64_t *words;
    TRY(ARENA_ARRAY(arena, words, actions.count, err));
    key.nulls_first = false;
    if (ends)
        order_first_words(&key, ends, selection_all((uint32_t)actions.count), words);
    for (size_t i = 1; i < actions.count; i++)
        best = words[i] < words[best] ? i : best;
    files->files.items += best;
    files->files.count = MIN(actions.count, (size_t)1);
    return STATUS_OK;
}

static Status keep_first_rows(Statement *statement, WantedEnd end, Operator **rows, Error *err) {
    if (end.rows > 1 || end.key.nulls_first) {
        SortKeys keys = {0};
        TRY(LIST_PUSH(&statement->arena, keys, end.key, err));
        return exec_sort(&statement->exec, *rows, keys, end.rows, rows, err);
    }
    PlanNode total = {.kind = NODE_AGGREGATE};
    Expr *column;
    TRY(node_add_call(statement, &total, end.key.descending ? "max" : "min", EXPRS(end.key.expr),
                      &column, err));
    return exec_aggregate(&statement->exec, *rows, total.columns, total.expressions, total.calls,
                          rows, err);
}

/* The first rows of the most promising file, in the key's order. */
static Status look_ahead(Statement *statement, const PlanNode *table, WantedEnd end, Batch *out,
                         Error *err) {
    PlanNode look = *table;

    look.output = (Layout){0};
    TRY(LIST_PUSH(&statement->arena, look.output,
                  ((LayoutColumn){end.key.expr->column, end.key.expr->type}), err));
    TRY(node_select_files(statement, &look, (FileQuery){.samples_actions = true}, err));
    TRY(choose_file(statement, table, end.key, &look.files, err));
    Operator *rows;
    TRY(lower_scan(statement, &look, &rows, err));
    TRY(keep_first_rows(statement, end, &rows, err));
    return operator_collect(rows, out, err);
}

Status wanted_ends_term(Statement *statement, const PlanNode *table, Expr **out, Error *err) {
    const ExprContext *context = &statement->expressions;
    Exprs ways = {0};
    *out = NULL;
    FOR_EACH (end, table->wanted_ends) {
        SCOPED(batch_release) Batch first = {0};
        Expr *bar, *way;
        TRY(look_ahead(statement, table, *end, &first, err));
        if (first.row_count < end->rows ||
            (!end->key.nulls_first && vector_is_null(first.columns[0], first.row_count - 1)))
            return STATUS_OK;
        TRY(value_as_expr(context, first.columns[0], first.row_count - 1, &bar, err));
        TRY(expr_compare(context, end->key.descending ? COMPARE_GREATER_EQUAL : COMPARE_LESS_EQUAL,
                         end->key.expr, bar, &way, err));
        TRY(LIST_PUSH(context->arena, ways, way, err));
        if (end->key.nulls_first) {
            TRY(expr_call(context, "isnull", EXPRS(end->key.expr), &way, err));
            TRY(LIST_PUSH(context->arena, ways, way, err));
        }
    }
    return expr_or(context, ways, out, err);
}
