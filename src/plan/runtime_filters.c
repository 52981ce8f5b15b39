/* A join holds its right side before its left starts. So the scans on the left can leave out the
 * files, row groups, pages and rows whose keys the right side does not have. */
#include <stdlib.h>

#include "exec/join_table.h"
#include "exec/projection.h"
#include "exec/sequence.h"
#include "plan/optimiser.h"

enum {
    MOST_STEPS = 256,         /* that one filter travels, which keeps planning linear */
    MOST_FILTERS = 32,        /* of one join, likewise */
    ALWAYS_TRIED_KEYS = 1024, /* so few cost little, and may skip files whatever is estimated */
};
/* A filter is worth its cost up to these shares of the keys. Integers need no hashing. */
static const double MOST_INTEGER_SHARE = 0.6, MOST_HASHED_SHARE = 0.1;

/* ---- Finding the scans ---- */

typedef struct Journey {
    Optimiser *optimiser;
    RuntimeFilter filter;
    size_t steps;
} Journey;

static const Expr *key_column(const Expr *key) {
    while (key->kind == EXPR_CAST && !key->can_fail)
        key = key->arguments.items[0];
    return key->kind == EXPR_COLUMN ? key : NULL;
}

static Status send_down(Journey *journey, PlanNode *node, Expr *key);

/* Sends the key on with `value` in the place of its column. */
static Status send_as(Journey *journey, PlanNode *node, Expr *key, Expr *value) {
    TRY(replace_columns(journey->optimiser, key, value, &key));
    return send_down(journey, node, key);
}

static Status send_into_join(Journey *journey, const PlanNode *join, Expr *key, ColumnId id) {
    size_t own = node_covers(journey->optimiser, join->inputs.items[1], id);
    if (join_keeps_unmatched(join->join, !own))
        return STATUS_OK;
    TRY(send_down(journey, join->inputs.items[own], key));
    FOR_EACH (term, join->terms) {
        Expr *other = equal_column(*term, id);
        if (other && node_covers(journey->optimiser, join->inputs.items[!own], other->column))
            return send_as(journey, join->inputs.items[!own], key, other);
    }
    return STATUS_OK;
}

static Status send_into_union(Journey *journey, const PlanNode *node, Expr *key, ColumnId id) {
    Optimiser *optimiser = journey->optimiser;
    size_t position;
    for (size_t i = 0; layout_find(&node->columns, id, &position) && i < node->inputs.count; i++) {
        Expr *column;
        TRY(column_read(optimiser->statement, node->input_columns[i].items[position], &column,
                        optimiser->err));
        TRY(send_as(journey, node->inputs.items[i], key, column));
    }
    return STATUS_OK;
}

static Status send_down(Journey *journey, PlanNode *node, Expr *key) {
    Optimiser *optimiser = journey->optimiser;
    const Expr *column = key_column(key);
    if (!column || ++journey->steps > MOST_STEPS)
        return STATUS_OK;
    FOR_EACH_EXPRESSION (expr, node)
        if (!(*expr)->deterministic)
            return STATUS_OK;
    const ColumnFacts *facts = &optimiser->facts[column->column];
    switch (node->kind) {
    case NODE_TABLE:
    case NODE_FILES:
        journey->filter.key = key;
        return LIST_PUSH(optimiser->arena, node->runtime_filters, journey->filter, optimiser->err);
    case NODE_FILTER:
    case NODE_PROJECT:
    case NODE_AGGREGATE:
        if (facts->owner != node->first)
            return send_down(journey, node_input(node), key);
        return facts->definition ? send_as(journey, node_input(node), key, facts->definition)
                                 : STATUS_OK;
    case NODE_JOIN:
        return send_into_join(journey, node, key, column->column);
    case NODE_UNION:
        return send_into_union(journey, node, key, column->column);
    default:
        return node_partitions_by(node, column->column) ? send_down(journey, node_input(node), key)
                                                        : STATUS_OK;
    }
}

Status plan_runtime_filters(Optimiser *optimiser, PlanNode *join) {
    if (join_keeps_unmatched(join->join, 0))
        return STATUS_OK;
    size_t count = 0;
    FOR_EACH (term, join->terms) {
        Expr *key = join_probe_key(optimiser, join, *term);
        KeySpread spread;
        if (!key || (*term)->comparison != COMPARE_EQUAL || type_is_nested(key->type))
            continue;
        if (++count > MOST_FILTERS)
            break;
        TRY(estimate_key(optimiser, *term, &spread));
        Journey journey = {
            optimiser, {.join = join, .probe_key = key, .distinct = spread.distinct}, 0};
        TRY(send_down(&journey, node_input(join), key));
    }
    return STATUS_OK;
}

/* ---- Starting a scan, when its joins have their keys ---- */

typedef struct LateScan {
    Sequence sequence;
    Statement *statement;
    const PlanNode *node;
} LateScan;

/* The share of the rows that are expected to pass, or more than 1 if it is not worth testing. */
static double passing_share(const RuntimeFilter *filter) {
    const JoinTable *table = filter->join->join_table;
    if (join_table_spilled(table))
        return 2;
    double keys = join_table_key_count(table), share = keys / MAX(filter->distinct, 1);
    double most =
        filter->key->type->physical <= PHYSICAL_I64 ? MOST_INTEGER_SHARE : MOST_HASHED_SHARE;
    return share <= most || keys <= ALWAYS_TRIED_KEYS ? MIN(share, 1) : 2;
}

static int compare_shares(const void *a, const void *b) {
    double left = passing_share(a), right = passing_share(b);
    return (left > right) - (left < right);
}

/* The scan's own terms go in among the filters, so that whatever passes fewest rows comes first. */
static Status merge_terms(Statement *statement, const PlanNode *node, Exprs *out, Error *err) {
    Arena *arena = &statement->arena;
    if (node->runtime_filters.count)
        qsort(node->runtime_filters.items, node->runtime_filters.count, sizeof(RuntimeFilter),
              compare_shares);
    double own_share = node->rows / MAX(node->source_rows, 1);
    for (int is_late = 0; is_late <= 1; is_late++) {
        for (size_t i = 0; is_late && i < node->terms.count; i++)
            TRY(LIST_PUSH(arena, *out, node->terms.items[i], err));
        FOR_EACH (filter, node->runtime_filters) {
            double share = passing_share(filter);
            const ValueSet *set;
            Expr *term;
            if (share > 1 || (share >= own_share) != is_late)
                continue;
            TRY(join_table_key_set(filter->join->join_table, filter->probe_key, &set, err));
            TRY(expr_in_set(&statement->expressions, filter->key, set, &term, err));
            TRY(LIST_PUSH(arena, *out, term, err));
        }
    }
    return STATUS_OK;
}

Status node_select_files(Statement *statement, PlanNode *table, FileQuery query, Error *err) {
    query.layout = &table->columns;
    query.zone = statement->expressions.zone;
    query.with_actions = table->schema_with_metadata != NULL;
    if (table->terms.count)
        TRY(expr_and(&statement->expressions, table->terms, &query.predicate, err));
    return snapshot_select_files(table->table.snapshot, &query, &statement->arena, &table->files,
                                 err);
}

static StatusCode start_scan(Sequence *self, size_t step, const ExecContext *context,
                             Operator **next, Error *err) {
    (void)context;
    const LateScan *scan = (const LateScan *)self;
    Statement *statement = scan->statement;
    if (step)
        return STATUS_OK;
    PlanNode node = *scan->node;
    node.terms = (Exprs){0};
    TRY(merge_terms(statement, scan->node, &node.terms, err));
    Expr *at_ends = NULL;
    if (node.wanted_ends.count)
        TRY(wanted_ends_term(statement, scan->node, &at_ends, err));
    if (at_ends)
        TRY(LIST_PUSH(&statement->arena, node.terms, at_ends, err));
    if (node.kind == NODE_TABLE && node.files.files.count > 1 &&
        node.terms.count > scan->node->terms.count)
        TRY(node_select_files(statement, &node, (FileQuery){0}, err));
    return lower_scan(statement, &node, next, err);
}

Status lower_filtered_scan(Statement *statement, const PlanNode *node, Operator **out, Error *err) {
    LateScan *scan;
    TRY(sequence_create(&statement->exec, node->output, sizeof *scan, &scan, err));
    scan->sequence.advance = start_scan;
    scan->statement = statement;
    scan->node = node;
    *out = &scan->sequence.base;
    return STATUS_OK;
}
