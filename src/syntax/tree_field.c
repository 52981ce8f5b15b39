/* The fields of a tree's node, each checked for what it must be. */
#include "syntax/tree_reading.h"

#include <errno.h>
#include <stdlib.h>

#include "syntax/parser.h"

const Json *tree_field(const TreeReader *reader, const char *key) {
    Slice wanted = slice_of(key);
    FOR_EACH_JSON (member, reader->json)
        if (slice_equals(member->key, wanted))
            return member->kind == JSON_NULL ? NULL : member;
    return NULL;
}

static ALWAYS_INLINE Status fail_value(TreeReader *reader, const Json *json, const char *wanted) {
    if (!json->key.size)
        return tree_error(reader, "an element of a list must be %s", wanted);
    return tree_error(reader, "`%.*s` must be %s", SLICE_ARGS(json->key), wanted);
}

static Status check_kind(TreeReader *reader, const Json *json, JsonKind kind) {
    static const char *const NAMES[] = {"null",     "a boolean", "a number",
                                        "a string", "an array",  "an object"};
    return json->kind == kind ? STATUS_OK : fail_value(reader, json, NAMES[kind]);
}

Status tree_field_of(TreeReader *reader, const char *key, JsonKind kind, const Json **out) {
    *out = tree_field(reader, key);
    return *out ? check_kind(reader, *out, kind) : STATUS_OK;
}

/* ---- Plain values ---- */

Status tree_integer_at(TreeReader *reader, const Json *json, int64_t *out) {
    TRY(check_kind(reader, json, JSON_NUMBER));
    char *end;
    errno = 0;
    *out = strtoll(json->text.data, &end, 10);
    if (errno || end != json->text.data + json->text.size || *out < 0)
        return fail_value(reader, json, "a whole number that is not negative");
    return STATUS_OK;
}

static Status copy_text(TreeReader *reader, const Json *json, Slice text, const char **out) {
    if (text.size && memchr(text.data, 0, text.size))
        return fail_value(reader, json, "text without a NUL");
    return arena_text(reader->arena, text, out, reader->err);
}

static Status tree_text_at(TreeReader *reader, const Json *json, const char **out) {
    TRY(check_kind(reader, json, JSON_STRING));
    return copy_text(reader, json, json->text, out);
}

Status tree_flag(TreeReader *reader, const char *key, bool *out) {
    const Json *json;
    TRY(tree_field_of(reader, key, JSON_BOOLEAN, &json));
    if (json)
        *out = json->text.data[0] == 't';
    return STATUS_OK;
}

Status tree_integer(TreeReader *reader, const char *key, int64_t *out) {
    const Json *json = tree_field(reader, key);
    return json ? tree_integer_at(reader, json, out) : STATUS_OK;
}

Status tree_text(TreeReader *reader, const char *key, const char **out) {
    const Json *json = tree_field(reader, key);
    return json ? tree_text_at(reader, json, out) : STATUS_OK;
}

Status tree_choice(TreeReader *reader, const char *key, const char *choices, size_t *out) {
    const Json *json;
    TRY(tree_field_of(reader, key, JSON_STRING, &json));
    if (!json)
        return STATUS_OK;
    *out = 0;
    for (const char *rest = choices; *rest; ++*out) {
        Slice choice = {rest, strcspn(rest, " ")};
        if (slice_equals(choice, json->text))
            return STATUS_OK;
        rest += choice.size + (rest[choice.size] == ' ');
    }
    return tree_error(reader, "`%s` must be one of these: %s", key, choices);
}

Status tree_names(TreeReader *reader, const char *key, Names *out) {
    const Json *list;
    TRY(tree_field_of(reader, key, JSON_ARRAY, &list));
    FOR_EACH_JSON (element, list) {
        const char *name;
        TRY(tree_text_at(reader, element, &name));
        TRY(LIST_PUSH(reader->arena, *out, name, reader->err));
    }
    return STATUS_OK;
}

Status tree_properties(TreeReader *reader, const char *key, Properties *out) {
    const Json *object;
    TRY(tree_field_of(reader, key, JSON_OBJECT, &object));
    FOR_EACH_JSON (member, object) {
        Property property;
        TRY(copy_text(reader, object, member->key, &property.key));
        TRY(tree_text_at(reader, member, &property.value));
        TRY(LIST_PUSH(reader->arena, *out, property, reader->err));
    }
    return STATUS_OK;
}

Status tree_table_name(TreeReader *reader, const char *key, AstName *out) {
    const char *text = NULL;
    TRY(tree_text(reader, key, &text));
    return text ? parse_table_name(reader->arena, slice_of(text), &out->parts, reader->err)
                : STATUS_OK;
}

Status tree_type(TreeReader *reader, const char *key, AstType **out) {
    const char *text = NULL;
    TRY(tree_text(reader, key, &text));
    return text ? parse_type_text(reader->arena, slice_of(text), out, reader->err) : STATUS_OK;
}

Status tree_number(TreeReader *reader, const char *key, AstLiteralKind kind, AstExpr **out) {
    const Json *json;
    TRY(tree_field_of(reader, key, JSON_NUMBER, &json));
    if (!json)
        return STATUS_OK;
    Slice text;
    TRY(arena_copy(reader->arena, json->text, &text, reader->err));
    TRY(ARENA_NEW(reader->arena, *out, reader->err));
    **out = (AstExpr){.kind = AST_LITERAL, .text = text, .literal = kind, .value = text};
    return STATUS_OK;
}

/* ---- Other nodes ---- */

Status tree_use(TreeReader *reader, const Json *index, TreeNode **out) {
    int64_t position;
    TRY(tree_integer_at(reader, index, &position));
    if ((uint64_t)position >= reader->nodes.count)
        return tree_error(reader, "%lld is not the index of an earlier node", (long long)position);
    TreeNode *used = *out = &reader->nodes.items[position], *node = &reader->node;
    node->nodes += used->nodes;
    node->relations += used->relations;
    if ((used->role == ROLE_RELATION) == (node->role == ROLE_RELATION))
        node->depth = MAX(node->depth, used->depth + 1);
    return STATUS_OK;
}

static Status tree_expr_at(TreeReader *reader, const Json *index, AstExpr **out) {
    TreeNode *node;
    TRY(tree_use(reader, index, &node));
    if (node->role != ROLE_EXPRESSION)
        return fail_value(reader, index, "the index of an expression");
    *out = node->expr;
    return STATUS_OK;
}

Status tree_relation_at(TreeReader *reader, const Json *index, AstRelation **out) {
    TreeNode *node;
    TRY(tree_use(reader, index, &node));
    if (node->role != ROLE_RELATION)
        return fail_value(reader, index, "the index of a relation or a query");
    *out = node->relation;
    return STATUS_OK;
}

Status tree_exprs_at(TreeReader *reader, const Json *indices, AstExprs *out) {
    TRY(check_kind(reader, indices, JSON_ARRAY));
    FOR_EACH_JSON (index, indices) {
        AstExpr *expr;
        TRY(tree_expr_at(reader, index, &expr));
        TRY(LIST_PUSH(reader->arena, *out, expr, reader->err));
    }
    return STATUS_OK;
}

Status tree_expr(TreeReader *reader, const char *key, AstExpr **out) {
    const Json *index = tree_field(reader, key);
    return index ? tree_expr_at(reader, index, out) : STATUS_OK;
}

Status tree_exprs(TreeReader *reader, const char *key, AstExprs *out) {
    const Json *indices = tree_field(reader, key);
    return indices ? tree_exprs_at(reader, indices, out) : STATUS_OK;
}

Status tree_relation(TreeReader *reader, const char *key, AstRelation **out) {
    const Json *index = tree_field(reader, key);
    return index ? tree_relation_at(reader, index, out) : STATUS_OK;
}

Status tree_sort_keys(TreeReader *reader, const char *key, AstSortKeys *out) {
    const Json *indices;
    TRY(tree_field_of(reader, key, JSON_ARRAY, &indices));
    FOR_EACH_JSON (index, indices) {
        TreeNode *node;
        TRY(tree_use(reader, index, &node));
        if (node->role != ROLE_SORT_KEY)
            return fail_value(reader, index, "the index of a `sort_key`");
        TRY(LIST_PUSH(reader->arena, *out, node->key, reader->err));
    }
    return STATUS_OK;
}
