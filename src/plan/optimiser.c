/* The optimiser: copies a plan, pushes filters down, prunes columns, and then chooses the files to
 * read and, by their sizes, which side of each join to hold. */
#include "plan/optimiser.h"

#include "plan/subquery.h"

/* A shared query with one reader needs no storing. */
static Status inline_shared(Optimiser *optimiser, PlanNode *node) {
    const SharedQuery *shared = node->shared;
    if (shared->has_run || shared->is_pinned || shared->readers > 1 ||
        optimiser->purpose == PURPOSE_RUN_EARLY)
        return STATUS_OK;
    node->kind = NODE_PROJECT;
    node->expressions = shared->outputs;
    return node_add_input(optimiser->arena, node, shared->root, optimiser->err);
}

/* Numbers the nodes so that those below one form a range, and notes what each defines. */
static Status copy_tree(Optimiser *optimiser, const PlanNode *original, PlanNode **out) {
    PlanNode *node;
    TRY(ARENA_NEW(optimiser->arena, node, optimiser->err));
    *node = *original;
    *out = node;
    if (node->kind == NODE_SHARED)
        TRY(inline_shared(optimiser, node));
    node->first = ++optimiser->node_count;
    bool computes = node->kind == NODE_PROJECT || node->kind == NODE_AGGREGATE;
    for (size_t i = 0; i < node->columns.count; i++)
        optimiser->facts[node->columns.items[i].id] = (ColumnFacts){
            .type = node->columns.items[i].type,
            .owner = node->first,
            .definition =
                computes && i < node->expressions.count ? node->expressions.items[i] : NULL,
        };
    PlanNode *const *inputs = node->inputs.items;
    TRY(ARENA_ARRAY(optimiser->arena, node->inputs.items, node->inputs.count, optimiser->err));
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(copy_tree(optimiser, inputs[i], &node->inputs.items[i]));
    node->last = optimiser->node_count;
    return STATUS_OK;
}

static Status choose_files(Optimiser *optimiser, PlanNode *node, double *size_bytes) {
    Statement *statement = optimiser->statement;
    FileQuery *query; /* a transaction looks at it again when it commits */
    TRY(ARENA_NEW(optimiser->arena, query, optimiser->err));
    *query = (FileQuery){.layout = &node->columns,
                         .zone = statement->expressions.zone,
                         .count_skipped_rows = optimiser->purpose == PURPOSE_EXPLAIN};
    if (node->terms.count)
        TRY(expr_and(&statement->expressions, node->terms, &query->predicate, optimiser->err));
    Transaction *transaction = statement->transaction;
    Snapshot *snapshot = node->table.snapshot;
    if (transaction && transaction_snapshot(transaction) == snapshot)
        TRY(transaction_read_files(transaction, query, optimiser->arena, &node->files,
                                   optimiser->err));
    else
        TRY(snapshot_select_files(snapshot, query, optimiser->arena, &node->files, optimiser->err));
    FOR_EACH (file, node->files.files)
        *size_bytes += (double)file->size_bytes;
    return STATUS_OK;
}

static void bound_sort(const PlanNode *limit) {
    PlanNode *below = node_input(limit);
    while (below->kind == NODE_PROJECT)
        below = node_input(below);
    if (below->kind == NODE_SORT && limit->limit != UINT64_MAX)
        below->limit = limit->offset + limit->limit;
}

/* A join holds its right side in memory. */
static void swap_sides(PlanNode *join) {
    if (join->join == JOIN_SEMI || join->join == JOIN_ANTI)
        return;
    if (join->join == JOIN_LEFT || join->join == JOIN_RIGHT)
        join->join = join->join == JOIN_LEFT ? JOIN_RIGHT : JOIN_LEFT;
    PlanNode *left = join->inputs.items[0];
    join->inputs.items[0] = join->inputs.items[1];
    join->inputs.items[1] = left;
}

/* Rough figures, which only have to order the sides of a join. */
enum { VALUE_BYTES = 8, UNKNOWN_SOURCE_BYTES = 1 << 30, GROUP_SHRINKAGE = 4 };

static double rows_bytes(const PlanNode *node, uint64_t rows) {
    return (double)rows * VALUE_BYTES * (double)MAX(node->output.count, (size_t)1);
}

static Status plan_by_size(Optimiser *optimiser, PlanNode *node, double *size_bytes) {
    double last = 0;
    *size_bytes = 0;
    FOR_EACH (input, node->inputs) {
        TRY(plan_by_size(optimiser, *input, &last));
        *size_bytes += last;
    }
    switch (node->kind) {
    case NODE_TABLE:
        return choose_files(optimiser, node, size_bytes);
    case NODE_FILES:
        *size_bytes = (double)file_source_size_bytes(node->source);
        break;
    case NODE_VIEW_SOURCE:
    case NODE_SHARED:
        *size_bytes = UNKNOWN_SOURCE_BYTES;
        break;
    case NODE_VALUES:
        *size_bytes = rows_bytes(node, node->row_count);
        break;
    case NODE_RANGE:
        *size_bytes = rows_bytes(node, node->range.count);
        break;
    case NODE_AGGREGATE:
        *size_bytes = node->expressions.count ? *size_bytes / GROUP_SHRINKAGE : rows_bytes(node, 1);
        break;
    case NODE_LIMIT:
        bound_sort(node);
        *size_bytes = MIN(*size_bytes, rows_bytes(node, node->limit));
        break;
    case NODE_JOIN:
        if (*size_bytes - last < last)
            swap_sides(node);
        break;
    default:
        break;
    }
    return STATUS_OK;
}

Status optimise(Statement *statement, PlanNode *root, Exprs outputs, Purpose purpose,
                PlanNode **out, Error *err) {
    SCOPED(memory_free) ColumnFacts *facts = NULL;
    TRY(decorrelate(statement, root, err));
    TRY(MEMORY_ZEROED(statement->arena.budget, facts, (size_t)statement->last_column + 1, err));
    Optimiser optimiser = {.statement = statement,
                           .arena = &statement->arena,
                           .err = err,
                           .purpose = purpose,
                           .facts = facts};
    TRY(copy_tree(&optimiser, root, out));
    TRY(push_filters(&optimiser, out, (Exprs){0}));
    ColumnIds wanted = {0};
    FOR_EACH (output, outputs)
        TRY(expr_columns(&statement->arena, *output, &wanted, err));
    TRY(prune_columns(&optimiser, *out, wanted));
    double size_bytes;
    return plan_by_size(&optimiser, *out, &size_bytes);
}
