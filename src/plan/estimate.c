/* Chooses the files that a plan reads, and guesses from the log's row counts and ranges how many
 * rows each node gives. Values are taken to be spread evenly, and columns to be independent. */
#include <math.h>

#include "column/decimal.h"
#include "delta/skipping.h"
#include "exec/projection.h"
#include "expr/function.h"
#include "expr/membership.h"
#include "plan/optimiser.h"

/* What is assumed where nothing is known. */
enum {
    BYTES_PER_ROW = 32,
    BYTES_PER_COLUMN = 4, /* of a row, if that comes to more */
    UNKNOWN_ROWS = 10000000,
    LIST_ROWS = 1000, /* a table this small is a list of distinct things */
    CATEGORIES = 7,   /* the values of a column that is compared with a constant */
    GROUP_ROWS = 4,
};
static const double OTHER_SHARE = 0.3;

static double number_of(const Type *type, Value value) {
    double scale = type->kind == TYPE_DECIMAL ? (double)DECIMAL_POWERS[type->scale] : 1;
    return (double)value.integer / scale;
}

static bool is_counted(const Type *type) {
    return type->physical <= PHYSICAL_I128 && type->kind != TYPE_NULL;
}

/* ---- Columns ---- */

static Status read_range(Optimiser *optimiser, const PlanNode *table, size_t column,
                         ColumnSpread *spread) {
    LIST(const FileAction *) sample = {0};
    FOR_EACH (file, table->files.files)
        if (file->action)
            TRY(LIST_PUSH(optimiser->arena, sample, file->action, optimiser->err));
    FileQuery query = {.zone = optimiser->statement->expressions.zone};
    Skipping skipping = {optimiser->arena->budget, snapshot_metadata(table->table.snapshot), &query,
                         true};
    if (!sample.count || column >= skipping.metadata->schema->field_count)
        return STATUS_OK;
    SCOPED(bounds_release) Bounds bounds = {0};
    TRY(skipping_bounds(&skipping, sample.items, (uint32_t)sample.count, column, &bounds,
                        optimiser->err));
    double low = INFINITY, high = -INFINITY;
    for (uint32_t i = 0; bounds.min && i < sample.count; i++) {
        if (vector_is_null(bounds.min, i) || vector_is_null(bounds.max, i))
            continue;
        low = fmin(low, number_of(bounds.min->type, vector_get(bounds.min, i)));
        high = fmax(high, number_of(bounds.max->type, vector_get(bounds.max, i)));
    }
    if (bounds.min && low <= high) {
        double step = number_of(bounds.min->type, value_integer(1));
        spread->low = low;
        spread->width = high - low + step;
        spread->distinct = fmin(spread->rows, spread->width / step);
    }
    return STATUS_OK;
}

/* Of the source column that an expression passes on; zeroed if it is no such thing. */
static Status find_spread(Optimiser *optimiser, const Expr *expr, ColumnSpread *out) {
    *out = (ColumnSpread){0};
    ColumnFacts *facts = NULL;
    while (expr &&
           (expr->kind == EXPR_COLUMN || (expr->kind == EXPR_CAST && type_is_exact(expr->type) &&
                                          type_is_exact(argument_type(expr, 0))))) {
        facts = expr->kind == EXPR_COLUMN ? &optimiser->facts[expr->column] : NULL;
        expr = facts ? facts->definition : expr->arguments.items[0];
    }
    if (expr || !facts || !facts->source)
        return STATUS_OK;
    const PlanNode *source = facts->source;
    if (!facts->spread.rows) {
        double rows = fmax(source->source_rows, 1);
        facts->spread = (ColumnSpread){.rows = rows, .distinct = rows};
        if (source->kind == NODE_TABLE && is_counted(facts->type))
            TRY(read_range(optimiser, source,
                           (size_t)(facts - optimiser->facts) - source->columns.items[0].id,
                           &facts->spread));
    }
    *out = facts->spread;
    return STATUS_OK;
}

/* ---- Terms ---- */

static double category_count(ColumnSpread spread) {
    return spread.width || (spread.rows && spread.rows <= LIST_ROWS) ? spread.distinct : CATEGORIES;
}

/* A comparison with a literal, as a bound on its other side. */
typedef struct Bound {
    const Expr *value; /* NULL if the term is none */
    const Expr *literal;
    bool is_upper;
} Bound;

static Bound bound_of(const Expr *term) {
    if (term->kind != EXPR_COMPARE || expr_is_equality(term) ||
        term->comparison == COMPARE_NOT_EQUAL)
        return (Bound){0};
    bool flipped = term->arguments.items[0]->kind == EXPR_LITERAL;
    const Expr *literal = term->arguments.items[!flipped];
    if (literal->kind != EXPR_LITERAL || literal->literal.is_null || !is_counted(literal->type))
        return (Bound){0};
    bool is_less = term->comparison == COMPARE_LESS || term->comparison == COMPARE_LESS_EQUAL;
    return (Bound){term->arguments.items[flipped], literal, is_less != flipped};
}

static Status comparison_share(Optimiser *optimiser, const Expr *term, double *out) {
    const Expr *value = term->arguments.items[term->arguments.items[0]->kind == EXPR_LITERAL];
    ColumnSpread spread;
    TRY(find_spread(optimiser, value, &spread));
    Bound bound = bound_of(term);
    if (bound.value && spread.width) {
        double below =
            (number_of(bound.literal->type, bound.literal->literal) - spread.low) / spread.width;
        *out = fmin(fmax(bound.is_upper ? below : 1 - below, 1 / spread.distinct), 1);
    } else if (term->comparison == COMPARE_NOT_EQUAL) {
        *out = 1 - 1 / (category_count(spread) + 1);
    } else if (expr_is_equality(term)) {
        *out = 1 / category_count(spread);
    }
    return STATUS_OK;
}

static Status term_share(Optimiser *optimiser, const Expr *term, double *out) {
    ColumnSpread spread;
    double part;
    *out = OTHER_SHARE;
    if (term->kind == EXPR_COMPARE)
        return comparison_share(optimiser, term, out);
    if (term->kind == EXPR_AND)
        return estimate_share(optimiser, term->arguments, out);
    if (term->kind == EXPR_OR) {
        *out = 0;
        FOR_EACH (branch, term->arguments) {
            TRY(term_share(optimiser, *branch, &part));
            *out += (1 - *out) * part;
        }
    } else if (term->kind == EXPR_IN_SET) {
        TRY(find_spread(optimiser, term->arguments.items[0], &spread));
        double size = (double)value_set_size(term->set);
        *out = size / fmax(category_count(spread), size + 1);
    } else if (expr_special(term) == SPECIAL_NOT) {
        TRY(term_share(optimiser, term->arguments.items[0], &part));
        *out = fmax(1 - part, OTHER_SHARE);
    } else if (expr_special(term) == SPECIAL_IS_NOT_NULL) {
        *out = 1;
    } else if (term->kind == EXPR_CALL) {
        *out = 1.0 / CATEGORIES;
    }
    return STATUS_OK;
}

Status estimate_share(Optimiser *optimiser, Exprs terms, double *out) {
    double previous = 1;
    Bound last = {0};
    *out = 1;
    FOR_EACH (term, terms) {
        double share;
        TRY(term_share(optimiser, *term, &share));
        Bound bound = bound_of(*term);
        /* The two ends of a range are not independent. */
        if (bound.value && last.value && bound.is_upper != last.is_upper &&
            expr_equals(bound.value, last.value) && previous + share > 1)
            share = (previous + share - 1) / previous;
        *out *= share;
        previous = share;
        last = bound;
    }
    return STATUS_OK;
}

/* ---- Joins ---- */

/* The side with fewer values is taken to be a key, which the other refers to within its range. */
Status estimate_key(Optimiser *optimiser, const Expr *equality, KeySpread *out) {
    ColumnSpread a, b;
    TRY(find_spread(optimiser, equality->arguments.items[0], &a));
    TRY(find_spread(optimiser, equality->arguments.items[1], &b));
    if (!a.rows || !b.rows) {
        *out = (KeySpread){fmax(a.distinct, b.distinct), fmax(a.rows, b.rows)};
        return STATUS_OK;
    }
    *out = (KeySpread){fmin(a.distinct, b.distinct), fmin(a.rows, b.rows)};
    if (a.width && b.width) {
        double wider = fmax(a.width, b.width) / fmin(a.width, b.width);
        out->distinct = fmin(out->distinct * wider, fmax(a.distinct, b.distinct));
    }
    return STATUS_OK;
}

void pairing_add_key(Pairing *pairing, KeySpread key) {
    pairing->key_count++;
    pairing->combinations = fmax(pairing->combinations, 1) * fmax(key.distinct, 1);
    pairing->most_combinations = fmax(pairing->most_combinations, fmax(key.rows, key.distinct));
}

double pairing_rows(const Pairing *pairing, double left_rows, double right_rows) {
    double keys = fmin(pairing->combinations, pairing->most_combinations);
    if (!keys)
        keys = pairing->key_count ? fmin(left_rows, right_rows) : 1;
    double rows = left_rows * right_rows / keys * pow(OTHER_SHARE, pairing->other_count);
    return fmin(fmax(rows, 1), (double)UINT64_MAX);
}

static Status estimate_join(Optimiser *optimiser, PlanNode *join) {
    double left = join->inputs.items[0]->rows, right = join->inputs.items[1]->rows;
    Pairing pairing = {0};
    FOR_EACH (term, join->terms) {
        KeySpread key;
        if (!join_probe_key(optimiser, join, *term)) {
            pairing.other_count++;
            continue;
        }
        TRY(estimate_key(optimiser, *term, &key));
        pairing_add_key(&pairing, key);
    }
    double pairs = pairing_rows(&pairing, left, right);
    if (join->join == JOIN_SEMI)
        join->rows = fmin(left, pairs);
    else if (join->join == JOIN_ANTI)
        join->rows = fmax(left - pairs, left * OTHER_SHARE);
    else
        join->rows = fmax(pairs, (join_keeps_unmatched(join->join, 0) ? left : 0) +
                                     (join_keeps_unmatched(join->join, 1) ? right : 0));
    return STATUS_OK;
}

/* ---- Nodes ---- */

static double rows_in_bytes(const PlanNode *scan, double size_bytes) {
    return size_bytes / (double)MAX((size_t)BYTES_PER_ROW, scan->columns.count * BYTES_PER_COLUMN);
}

static Status choose_files(Optimiser *optimiser, PlanNode *node) {
    Statement *statement = optimiser->statement;
    FileQuery *query; /* a transaction looks at it again when it commits */
    TRY(ARENA_NEW(optimiser->arena, query, optimiser->err));
    *query = (FileQuery){.layout = &node->columns,
                         .zone = statement->expressions.zone,
                         .count_skipped_rows = optimiser->purpose == PURPOSE_EXPLAIN,
                         .with_actions = node->schema_with_metadata != NULL,
                         .samples_actions = optimiser->has_joins};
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
        node->source_rows += file->row_count < 0 ? rows_in_bytes(node, (double)file->size_bytes)
                                                 : (double)data_file_live_rows(file);
    return STATUS_OK;
}

static Status count_source(Optimiser *optimiser, PlanNode *node) {
    node->source_rows = 0;
    switch (node->kind) {
    case NODE_TABLE:
        return choose_files(optimiser, node);
    case NODE_FILES:
        node->source_rows = rows_in_bytes(node, (double)file_source_size_bytes(node->source));
        return STATUS_OK;
    case NODE_VALUES:
        node->source_rows = (double)node->row_count;
        return STATUS_OK;
    case NODE_FRAME:
        node->source_rows =
            node->frame->source.is_held ? (double)node->frame->source.row_count : UNKNOWN_ROWS;
        return STATUS_OK;
    case NODE_RANGE:
        node->source_rows = (double)node->range.count;
        return STATUS_OK;
    default:
        if (node->kind == NODE_SHARED && optimiser->purpose != PURPOSE_EXPLAIN)
            TRY(shared_query_run(optimiser->statement, node->shared, optimiser->err));
        node->source_rows = node->kind == NODE_SHARED && node->shared->rows
                                ? (double)stored_rows_count(node->shared->rows)
                                : UNKNOWN_ROWS;
        return STATUS_OK;
    }
}

static Status estimate_groups(Optimiser *optimiser, PlanNode *node) {
    double input = node_input(node)->rows, groups = 1;
    FOR_EACH (key, node->expressions) {
        ColumnSpread spread;
        TRY(find_spread(optimiser, *key, &spread));
        groups *= spread.width || (spread.rows && spread.rows < input)
                      ? spread.distinct
                      : fmax(input / GROUP_ROWS, 1);
    }
    node->rows = fmin(input, groups);
    return STATUS_OK;
}

Status estimate_node(Optimiser *optimiser, PlanNode *node) {
    if (node->kind == NODE_JOIN)
        return estimate_join(optimiser, node);
    if (node->kind == NODE_AGGREGATE)
        return estimate_groups(optimiser, node);
    if (!node->inputs.count) {
        TRY(count_source(optimiser, node));
        FOR_EACH (column, node->columns)
            optimiser->facts[column->id].source = node;
    }
    double rows = node->source_rows, share = 1;
    FOR_EACH (input, node->inputs)
        if (input == node->inputs.items || node->kind == NODE_UNION)
            rows += (*input)->rows;
    if (optimiser->has_joins)
        TRY(estimate_share(optimiser, node->terms, &share));
    if (node->kind == NODE_LIMIT)
        rows = fmin(rows, (double)node->limit);
    node->rows = fmax(rows * share, 1);
    return STATUS_OK;
}
