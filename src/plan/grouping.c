/* The keys and aggregates of one SELECT, gathered while its clauses are bound. Its expressions are
 * first bound to the input's columns, and then restated in the keys. */
#include "plan/grouping.h"

#include "column/compare.h"
#include "expr/function.h"
#include "plan/explain.h"

enum { HASHED_DEPTH = 6 };

/* A key, or a call. */
typedef struct Entry {
    uint64_t hash;
    const Expr *key;
    size_t position; /* among the keys, or the calls */
    Expr *column;
    struct Entry *next;
} Entry;

/* ---- Spellings of one key: a + b and b + a, a < b and b > a, upper and ucase ---- */

static bool is_symmetric(const Expr *expr) {
    static const char *const NAMES[] = {"+", "*", "&", "|", "^", "greatest", "least"};
    for (size_t i = 0; expr->kind == EXPR_CALL && i < COUNT_OF(NAMES); i++)
        if (strcmp(expr->function->name, NAMES[i]) == 0)
            return true;
    return expr->kind == EXPR_AND || expr->kind == EXPR_OR;
}

static Comparison mirror(Comparison comparison) {
    static const Comparison MIRRORED[] = {
        COMPARE_EQUAL, COMPARE_NOT_EQUAL,  COMPARE_GREATER,        COMPARE_GREATER_EQUAL,
        COMPARE_LESS,  COMPARE_LESS_EQUAL, COMPARE_NULL_SAFE_EQUAL};
    return MIRRORED[comparison];
}

static bool functions_agree(const Function *a, const Function *b) {
    return a->row == b->row && a->vector == b->vector && a->choose_kernel == b->choose_kernel &&
           a->bind == b->bind && a->flags == b->flags && a->variant == b->variant;
}

static bool means_same(const Expr *a, const Expr *b);

static bool arguments_agree(Exprs a, Exprs b, bool in_any_order) {
    enum { MOST_REORDERED = 16 };
    in_any_order &= a.count <= MOST_REORDERED;
    unsigned taken = 0;
    for (size_t i = 0; i < a.count; i++) {
        size_t j = in_any_order ? 0 : i, end = in_any_order ? b.count : i + 1;
        while (j < end && ((in_any_order && taken >> j & 1) || !means_same(a.items[i], b.items[j])))
            j++;
        if (j == end)
            return false;
        taken |= in_any_order ? 1U << j : 0;
    }
    return true;
}

static bool means_same(const Expr *a, const Expr *b) {
    if (a->kind != b->kind || a->arguments.count != b->arguments.count || a->size != b->size ||
        !a->deterministic)
        return false;
    Expr node = *a;
    node.arguments = b->arguments;
    if (a->kind == EXPR_CALL && functions_agree(a->function, b->function))
        node.function = b->function;
    if (expr_equals(&node, b) && arguments_agree(a->arguments, b->arguments, is_symmetric(a)))
        return true;
    return a->kind == EXPR_COMPARE && mirror(a->comparison) == b->comparison &&
           arguments_agree(EXPRS(a->arguments.items[1], a->arguments.items[0]), b->arguments,
                           false);
}

/* ---- Keys and calls ---- */

/* Expressions that mean the same hash alike. */
static uint64_t hash_expr(const Expr *expr, int depth) {
    uint64_t hash = expr->kind;
    if (expr->kind == EXPR_COLUMN)
        hash += hash_integer(expr->column);
    else if (expr->kind == EXPR_FIELD)
        hash += hash_integer(expr->field);
    else if (expr->kind == EXPR_LITERAL && !expr->literal.is_null && !type_is_float(expr->type))
        hash += expr->type->physical == PHYSICAL_STRING
                    ? hash_bytes(expr->literal.bytes.data, expr->literal.bytes.size)
                    : (uint64_t)expr->literal.integer;
    for (size_t i = 0; depth && i < expr->arguments.count; i++)
        hash += hash_expr(expr->arguments.items[i], depth - 1);
    return hash_integer(hash);
}

static Entry *first_entry(const Grouping *grouping, uint64_t hash) {
    return grouping->bucket_count ? grouping->buckets[hash % grouping->bucket_count] : NULL;
}

static void link_entry(Grouping *grouping, Entry *entry) {
    entry->next = first_entry(grouping, entry->hash);
    grouping->buckets[entry->hash % grouping->bucket_count] = entry;
}

static Status add_entry(Grouping *grouping, Entry entry) {
    Binder *binder = grouping->binder;
    if (grouping->entry_count++ == grouping->bucket_count) {
        Entry **old = grouping->buckets;
        size_t old_count = grouping->bucket_count;
        grouping->bucket_count = 2 * old_count + 7;
        TRY(ARENA_ARRAY(binder->arena, grouping->buckets, grouping->bucket_count, binder->err));
        for (size_t i = 0; i < old_count; i++) {
            for (Entry *moved; (moved = old[i]); link_entry(grouping, moved))
                old[i] = moved->next;
        }
    }
    Entry *kept;
    TRY(ARENA_NEW(binder->arena, kept, binder->err));
    *kept = entry;
    link_entry(grouping, kept);
    return STATUS_OK;
}

Status grouping_create(Binder *binder, Grouping **out) {
    TRY(ARENA_NEW(binder->arena, *out, binder->err));
    **out = (Grouping){.binder = binder, .last_input = binder->statement->last_column};
    return node_wrap(binder->arena, NODE_AGGREGATE, &(*out)->node, binder->err);
}

bool grouping_has_calls(const Grouping *grouping) {
    return grouping->node->calls.count > 0;
}

void grouping_expect_sets(Grouping *grouping) {
    grouping->has_sets = true;
}

static const Entry *find_entry(const Grouping *grouping, const Expr *expr) {
    uint64_t hash = hash_expr(expr, HASHED_DEPTH);
    for (const Entry *entry = first_entry(grouping, hash); entry; entry = entry->next)
        if (entry->hash == hash && entry->key &&
            (entry->key == expr || expr_equals(entry->key, expr) || means_same(entry->key, expr)))
            return entry;
    return NULL;
}

bool grouping_key_position(const Grouping *grouping, const Expr *expr, size_t *out) {
    const Entry *entry = find_entry(grouping, expr);
    if (entry)
        *out = entry->position;
    return entry != NULL;
}

Expr *grouping_find_key(const Grouping *grouping, const Expr *expr) {
    /* A function may need its argument to stay a literal. But a select item that is a key of a
     * grouping set may become NULL. */
    if (expr->constant && !grouping->has_sets)
        return NULL;
    const Entry *entry = find_entry(grouping, expr);
    return entry && (!expr->constant || entry->key == expr) ? entry->column : NULL;
}

/* A map's entries may come in any order, so the key is their sorted array. */
static Status add_map_key(Grouping *grouping, Expr *key) {
    Binder *binder = grouping->binder;
    const ExprContext *context = binder->expressions;
    Expr *entries, *map;
    TRY(expr_call(context, "map_entries", EXPRS(key), &entries, binder->err));
    TRY(expr_call(context, "sort_array", EXPRS(entries), &entries, binder->err));
    TRY(grouping_add_key(grouping, entries));
    TRY(expr_call(context, "map_from_entries", EXPRS(find_entry(grouping, entries)->column), &map,
                  binder->err));
    Entry entry = {.hash = hash_expr(key, HASHED_DEPTH), .key = key};
    const char *name;
    TRY(expr_short_name(binder->arena, key, &name, binder->err));
    TRY(new_column(binder, slice_of(name), map->type, map->nullable, &entry.column));
    if (!grouping->map_node)
        TRY(node_wrap(binder->arena, NODE_PROJECT, &grouping->map_node, binder->err));
    TRY(node_define(binder->arena, grouping->map_node, entry.column->column, map, binder->err));
    return add_entry(grouping, entry);
}

Status grouping_add_key(Grouping *grouping, Expr *key) {
    Binder *binder = grouping->binder;
    /* The groups are the same without such a cast, and comparisons leave it out too. */
    while (!grouping->has_sets && key->kind == EXPR_CAST &&
           cast_is_lossless(argument_type(key, 0), key->type))
        key = key->arguments.items[0];
    if (grouping_find_key(grouping, key))
        return STATUS_OK;
    if (key->type->kind == TYPE_MAP && !grouping->has_sets &&
        type_is_orderable(key->type->fields[1].type))
        return add_map_key(grouping, key);
    if (!type_is_orderable(key->type))
        return error_set(binder->err, ERR_GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE,
                         "rows cannot be grouped by %s, which is %s",
                         expr_text(binder->arena->budget, key).text, type_name(key->type).text);
    Entry entry = {.hash = hash_expr(key, HASHED_DEPTH),
                   .key = key,
                   .position = grouping->node->expressions.count};
    const char *name;
    TRY(expr_short_name(binder->arena, key, &name, binder->err));
    TRY(new_column(binder, slice_of(name), key->type, key->nullable || grouping->has_sets,
                   &entry.column));
    TRY(node_define(binder->arena, grouping->node, entry.column->column, key, binder->err));
    return add_entry(grouping, entry);
}

static bool calls_equal(const AggregateCall *a, const AggregateCall *b) {
    if (a->function != b->function || a->distinct != b->distinct ||
        a->arguments.count != b->arguments.count || !a->filter != !b->filter)
        return false;
    for (size_t i = 0; i < a->arguments.count; i++)
        if (!expr_equals(a->arguments.items[i], b->arguments.items[i]))
            return false;
    return !a->filter || expr_equals(a->filter, b->filter);
}

Status grouping_add_call(Grouping *grouping, const AggregateCall *call, Expr **out) {
    Binder *binder = grouping->binder;
    PlanNode *node = grouping->node;
    uint64_t hash = call->filter ? hash_expr(call->filter, HASHED_DEPTH) : 0;
    FOR_EACH (argument, call->arguments)
        hash = hash_integer(hash) + hash_expr(*argument, HASHED_DEPTH);
    for (const Entry *entry = first_entry(grouping, hash); entry; entry = entry->next) {
        if (entry->hash == hash && !entry->key &&
            calls_equal(&node->calls.items[entry->position], call)) {
            *out = entry->column;
            return STATUS_OK;
        }
    }
    SCOPED(bytes_release) Bytes name = {.budget = binder->arena->budget};
    TRY(explain_call(call, &name, binder->err));
    TRY(new_column(binder, bytes_slice(&name), call->type, call->nullable, out));
    TRY(add_entry(grouping, (Entry){.hash = hash, .position = node->calls.count, .column = *out}));
    Layout *columns = node->inputs.count ? &node->columns : &grouping->call_columns;
    TRY(LIST_PUSH(binder->arena, *columns, ((LayoutColumn){(*out)->column, call->type}),
                  binder->err));
    return LIST_PUSH(binder->arena, node->calls, *call, binder->err);
}

Status grouping_apply(Grouping *grouping, PlanNode **node) {
    Binder *binder = grouping->binder;
    if (grouping->has_sets)
        TRY(grouping_expand(grouping, node));
    FOR_EACH (column, grouping->call_columns)
        TRY(LIST_PUSH(binder->arena, grouping->node->columns, *column, binder->err));
    TRY(node_add_input(binder->arena, grouping->node, *node, binder->err));
    *node = grouping->node;
    if (grouping->map_node) {
        TRY(node_add_input(binder->arena, grouping->map_node, *node, binder->err));
        *node = grouping->map_node;
    }
    return grouping->has_sets ? grouping_add_tests(grouping, node) : STATUS_OK;
}

static StatusCode replace_key(void *state, Expr *expr, Expr **replacement, Error *err) {
    const Grouping *grouping = state;
    *replacement = grouping_find_key(grouping, expr);
    if (*replacement || expr->kind != EXPR_COLUMN || expr->column > grouping->last_input)
        return STATUS_OK;
    if (!grouping->node->expressions.count)
        return error_set(err, ERR_MISSING_GROUP_BY,
                         "`%s` is outside any aggregate, and the query has no GROUP BY",
                         expr->name);
    return error_set(err, ERR_MISSING_AGGREGATION,
                     "`%s` is neither in GROUP BY nor inside an aggregate. Add it there, or use "
                     "any_value() if any of its values will do",
                     expr->name);
}

Status grouping_restate(Grouping *grouping, Expr **expr) {
    Binder *binder = grouping->binder;
    return expr_rewrite(binder->arena, *expr, replace_key, grouping, expr, binder->err);
}
