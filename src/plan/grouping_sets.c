/* ROLLUP, CUBE and GROUPING SETS. Each row is repeated for each set, with NULL for the keys outside
 * it, and one aggregate groups by those keys and the set's id. */
#include "plan/grouping.h"

#include "base/limits.h"
#include "plan/explain.h"

/* ---- The sets ---- */

static Status add_set(Binder *binder, KeySets *sets, uint64_t set) {
    if (sets->count == LIMIT_GROUPING_SETS)
        return error_set(binder->err, ERR_LIMIT_EXCEEDED, "GROUP BY has more than %d grouping sets",
                         LIMIT_GROUPING_SETS);
    return LIST_PUSH(binder->arena, *sets, set, binder->err);
}

static Status multiply(Binder *binder, KeySets *sets, KeySets by) {
    KeySets product = {0};
    FOR_EACH (left, *sets)
        FOR_EACH (right, by)
            TRY(add_set(binder, &product, *left | *right));
    *sets = product;
    return STATUS_OK;
}

static Status bind_one_key(Grouping *grouping, const KeyBinder *keys, const AstExpr *ast,
                           KeySets *out) {
    Binder *binder = grouping->binder;
    Expr *key;
    size_t position = grouping->node->expressions.count;
    TRY(keys->bind(keys->state, ast, &key));
    if (!grouping_key_position(grouping, key, &position))
        TRY(grouping_add_key(grouping, key));
    if (position >= LIMIT_GROUPING_KEYS)
        return error_set(binder->err, ERR_GROUPING_SIZE_LIMIT_EXCEEDED,
                         "grouping sets have at most %d keys", LIMIT_GROUPING_KEYS);
    return add_set(binder, out, UINT64_C(1) << position);
}

static Status bind_sets(Grouping *grouping, const KeyBinder *keys, const AstExpr *ast,
                        KeySets *out) {
    Binder *binder = grouping->binder;
    if (ast->kind != AST_GROUPING)
        return bind_one_key(grouping, keys, ast, out);
    if (ast->grouping != GROUPING_SETS)
        TRY(add_set(binder, out, 0));
    FOR_EACH (member, ast->arguments) {
        KeySets sets = {0};
        TRY(bind_sets(grouping, keys, *member, &sets));
        if (ast->grouping != GROUPING_SETS && sets.count > 1)
            return error_at((*member)->position, binder->err, ERR_PARSE_SYNTAX_ERROR,
                            "only GROUPING SETS may hold ROLLUP, CUBE or other sets");
        if (ast->grouping == GROUPING_SETS)
            FOR_EACH (set, sets)
                TRY(add_set(binder, out, *set));
        if (ast->grouping == GROUPING_ROLLUP)
            TRY(add_set(binder, out, out->items[out->count - 1] | sets.items[0]));
        if (ast->grouping == GROUPING_CUBE)
            TRY(add_set(binder, &sets, 0));
        if (ast->grouping == GROUPING_CUBE || ast->grouping == GROUPING_LIST)
            TRY(multiply(binder, out, sets));
    }
    for (size_t i = 0; ast->grouping == GROUPING_ROLLUP && i < out->count / 2; i++) {
        uint64_t set = out->items[i];
        out->items[i] = out->items[out->count - 1 - i];
        out->items[out->count - 1 - i] = set;
    }
    return STATUS_OK;
}

Status grouping_bind_sets(Grouping *grouping, const KeyBinder *keys, AstExprs asts) {
    TRY(add_set(grouping->binder, &grouping->sets, 0));
    FOR_EACH (ast, asts) {
        KeySets sets = {0};
        TRY(bind_sets(grouping, keys, *ast, &sets));
        TRY(multiply(grouping->binder, &grouping->sets, sets));
    }
    return STATUS_OK;
}

/* ---- The expansion ---- */

/* A bit for each key that is left out; the first key's is the highest. */
static int64_t id_of(uint64_t set, size_t key_count) {
    uint64_t id = 0;
    for (size_t i = 0; i < key_count; i++)
        id = id << 1 | (~set >> i & 1);
    return (int64_t)id;
}

static bool repeats_a_set(KeySets sets) {
    for (size_t i = 0; i < sets.count; i++)
        for (size_t j = 0; j < i; j++)
            if (sets.items[i] == sets.items[j])
                return true;
    return false;
}

static Status add_cells(Grouping *grouping, size_t number, PlanNode *expand) {
    Binder *binder = grouping->binder;
    uint64_t set = grouping->sets.items[number];
    for (size_t i = 0; i < expand->columns.count; i++) {
        Expr *cell = i < grouping->key_count ? grouping->node->expressions.items[i] : NULL;
        Value value = VALUE_NULL;
        if (!cell)
            value = value_integer(i == grouping->key_count ? id_of(set, i) : (int64_t)number);
        if (!cell || !(set >> i & 1))
            TRY(expr_literal(binder->expressions, expand->columns.items[i].type, value, &cell,
                             binder->err));
        TRY(LIST_PUSH(binder->arena, expand->expressions, cell, binder->err));
    }
    return STATUS_OK;
}

static Status add_expanded(Binder *binder, const char *name, const Type *type, PlanNode *expand,
                           Expr **out) {
    TRY(new_column(binder, slice_of(name), type, true, out));
    return LIST_PUSH(binder->arena, expand->columns, ((LayoutColumn){(*out)->column, type}),
                     binder->err);
}

Status grouping_expand(Grouping *grouping, PlanNode **node) {
    Binder *binder = grouping->binder;
    Exprs *keys = &grouping->node->expressions;
    grouping->key_count = keys->count;
    TRY(node_wrap(binder->arena, NODE_PROJECT, node, binder->err));
    FOR_EACH (key, *keys)
        if ((*key)->kind != EXPR_COLUMN)
            TRY(node_compute_column(binder->statement, *node, *key, key, binder->err));
    TRY(node_wrap(binder->arena, NODE_EXPAND, node, binder->err));
    Expr **columns;
    size_t width = keys->count + 1 + repeats_a_set(grouping->sets);
    TRY(ARENA_ARRAY(binder->arena, columns, width, binder->err));
    for (size_t i = 0; i < width; i++) {
        const Expr *key = i < keys->count ? keys->items[i] : NULL;
        TRY(add_expanded(binder, key ? key->name : "grouping_id",
                         key ? key->type : type_simple(TYPE_LONG), *node, &columns[i]));
    }
    (*node)->row_count = grouping->sets.count;
    for (size_t number = 0; number < grouping->sets.count; number++)
        TRY(add_cells(grouping, number, *node));
    for (size_t i = 0; i < grouping->key_count; i++)
        keys->items[i] = columns[i];
    /* The id comes last here, and so is what `set_id` ends up as. */
    for (size_t i = width; i-- > grouping->key_count;)
        TRY(node_compute_column(binder->statement, grouping->node, columns[i], &grouping->set_id,
                                binder->err));
    return STATUS_OK;
}

/* ---- grouping() and grouping_id() ---- */

static Status compute_bit(const Grouping *grouping, const GroupingTest *test, Expr **out) {
    const ExprContext *context = grouping->binder->expressions;
    Error *err = grouping->binder->err;
    size_t position;
    if (!grouping_key_position(grouping, test->keys.items[0], &position))
        return error_at(test->position, err, ERR_GROUPING_COLUMN_MISMATCH,
                        "the argument of grouping() is not one of the keys of GROUP BY");
    Expr *shift, *one;
    TRY(expr_literal(context, type_simple(TYPE_INT),
                     value_integer(grouping->key_count - 1 - position), &shift, err));
    TRY(expr_literal(context, type_simple(TYPE_LONG), value_integer(1), &one, err));
    TRY(expr_call(context, ">>", EXPRS(grouping->set_id, shift), out, err));
    TRY(expr_call(context, "&", EXPRS(*out, one), out, err));
    return expr_cast(context, *out, type_simple(TYPE_BYTE), CAST_TRY, out, err);
}

static Status define_test(Grouping *grouping, const GroupingTest *test) {
    Binder *binder = grouping->binder;
    Expr *value = grouping->set_id;
    if (!test->is_id)
        TRY(compute_bit(grouping, test, &value));
    for (size_t i = 0, position; test->is_id && i < test->keys.count; i++)
        if (test->keys.count != grouping->key_count ||
            !grouping_key_position(grouping, test->keys.items[i], &position) || position != i)
            return error_at(test->position, binder->err, ERR_GROUPING_ID_COLUMN_MISMATCH,
                            "grouping_id() takes all the keys of GROUP BY in order, or nothing");
    return node_define(binder->arena, grouping->test_node, test->column, value, binder->err);
}

Status grouping_add_tests(Grouping *grouping, PlanNode **node) {
    TRY(node_wrap(grouping->binder->arena, NODE_PROJECT, node, grouping->binder->err));
    grouping->test_node = *node;
    FOR_EACH (test, grouping->tests)
        TRY(define_test(grouping, test));
    return STATUS_OK;
}

Status bind_grouping_test(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    Grouping *grouping = clause->grouping;
    if (!grouping || !grouping->has_sets)
        return error_set(binder->err, ERR_UNSUPPORTED_GROUPING_EXPRESSION,
                         "%s() needs GROUP BY with ROLLUP, CUBE or GROUPING SETS", ast->name);
    Clause inner = clause_of(binder, clause->sees_below ? clause->scope->below : clause->scope);
    inner.select = clause->select;
    inner.alias_use = ALIAS_KEY;
    GroupingTest test = {.is_id = name_equals(ast->name, "grouping_id"), .position = ast->position};
    TRY(bind_exprs(&inner, ast->arguments, &test.keys));
    if (!test.is_id && test.keys.count != 1)
        return error_set(binder->err, ERR_WRONG_NUM_ARGS__WITHOUT_SUGGESTION,
                         "grouping takes one argument");
    SCOPED(bytes_release) Bytes name = {.budget = binder->arena->budget};
    TRY(bytes_append_text(&name, test.is_id ? "grouping_id(" : "grouping(", binder->err));
    TRY(explain_expressions(test.keys, ", ", &name, binder->err));
    TRY(bytes_append_byte(&name, ')', binder->err));
    TRY(new_column(binder, bytes_slice(&name), type_simple(test.is_id ? TYPE_LONG : TYPE_BYTE),
                   false, out));
    test.column = (*out)->column;
    if (clause->item)
        clause->item->has_aggregate = true;
    return grouping->test_node ? define_test(grouping, &test)
                               : LIST_PUSH(binder->arena, grouping->tests, test, binder->err);
}
