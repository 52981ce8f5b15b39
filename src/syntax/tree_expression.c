/* The nodes of a tree that are expressions, or parts of them. */
#include "syntax/tree_reading.h"

#include <ctype.h>

#include "base/buffer.h"
#include "syntax/parser.h"

/* ---- Literals ---- */

static bool is_type(const AstType *type, const char *name) {
    return strcmp(type->name, name) == 0;
}

static Status read_hexadecimal(TreeReader *reader, Slice *value) {
    char *bytes;
    TRY(ARENA_ARRAY(reader->arena, bytes, value->size / 2 + 1, reader->err));
    for (size_t i = 0; i < value->size; i++) {
        int digit = tolower((unsigned char)value->data[i]);
        if (!isxdigit(digit) || value->size % 2)
            return tree_error(reader, "a BINARY value is pairs of hexadecimal digits");
        bytes[i / 2] = (char)((unsigned char)bytes[i / 2] << 4 |
                              (isdigit(digit) ? digit - '0' : digit - 'a' + 10));
    }
    *value = (Slice){bytes, value->size / 2};
    return STATUS_OK;
}

static Status read_literal(TreeReader *reader) {
    AstExpr *expr = reader->node.expr;
    const Json *value = tree_field(reader, "value");
    TRY(tree_type(reader, "type", &expr->type));
    if (!value) {
        expr->literal = LITERAL_NULL;
        expr->text = SLICE("NULL");
        return STATUS_OK;
    }
    const AstType *type = expr->type;
    if (value->kind == JSON_ARRAY || value->kind == JSON_OBJECT || type->json ||
        type->fields.count || is_type(type, "struct") || is_type(type, "void") ||
        is_type(type, "variant"))
        return tree_error(reader, "a literal that is not NULL has a plain type and value");
    TRY(arena_copy(reader->arena, value->text, &expr->value, reader->err));
    bool is_time = type->first_unit || is_type(type, "date") ||
                   slice_starts_with(slice_of(type->name), SLICE("timestamp"));
    if (value->kind != JSON_STRING)
        expr->text = expr->value;
    expr->literal = is_time && value->kind == JSON_NUMBER ? LITERAL_INTERVAL : LITERAL_TYPED;
    if (is_type(type, "string"))
        expr->literal = LITERAL_STRING;
    if (is_type(type, "boolean") && value->kind == JSON_BOOLEAN)
        expr->literal = LITERAL_BOOLEAN;
    if (!is_type(type, "binary"))
        return STATUS_OK;
    expr->literal = LITERAL_BINARY;
    expr->text = expr->value;
    return read_hexadecimal(reader, &expr->value);
}

/* ---- Names ---- */

/* Dots separate the parts, except inside back quotes, where two of those stand for one. */
static Status split_name(TreeReader *reader, const char *name, Names *out) {
    char *part;
    TRY(ARENA_ARRAY(reader->arena, part, strlen(name) + 1, reader->err));
    for (const char *at = name;; at++, part++) {
        TRY(LIST_PUSH(reader->arena, *out, part, reader->err));
        bool is_quoted = *at == '`', is_whole;
        if (is_quoted) {
            for (at++; *at && (*at != '`' || at[1] == '`'); at += 1 + (*at == '`'))
                *part++ = *at;
            is_whole = *at == '`';
            at += is_whole;
        } else {
            is_whole = !*name || (*at && *at != '.');
            while (*at && *at != '.' && *at != '`')
                *part++ = *at++;
        }
        if (!is_whole || (*at && *at != '.'))
            return error_set(reader->err, ERR_INVALID_ATTRIBUTE_NAME_SYNTAX,
                             "%s is not a column's name: back quotes go around a whole part, and "
                             "a dot stands between two parts",
                             name);
        if (!*at)
            return STATUS_OK;
    }
}

Status tree_make_column(TreeReader *reader, const char *name, AstExpr **out) {
    TRY(ARENA_NEW(reader->arena, *out, reader->err));
    **out = (AstExpr){.kind = AST_COLUMN, .text = slice_of(name)};
    return split_name(reader, name, &(*out)->parts);
}

static Status read_reference(TreeReader *reader) {
    AstExpr *expr = reader->node.expr;
    const char *name = NULL;
    TRY(tree_text(reader, "name", &name));
    TRY(tree_text(reader, "pattern", &expr->name));
    TRY(tree_integer(reader, "of", &expr->of));
    AstRelation *origin = NULL;
    TRY(tree_relation(reader, "from", &origin));
    expr->origin = origin;
    expr->text = expr->kind == AST_COLUMN && name ? slice_of(name) : SLICE("*");
    return name ? split_name(reader, name, &expr->parts) : STATUS_OK;
}

static Status read_position(TreeReader *reader) {
    reader->node.expr->text = SLICE("a column");
    return tree_integer(reader, "index", &reader->node.expr->index);
}

static Status read_alias(TreeReader *reader) {
    AstExpr *expr = reader->node.expr;
    TRY(tree_text(reader, "name", &expr->name));
    TRY(tree_names(reader, "names", &expr->parts));
    if (!expr->name == !expr->parts.count)
        return tree_error(reader, "an `alias` has either `name` or `names`");
    if (!expr->name)
        expr->name = expr->parts.items[0];
    if (expr->parts.count == 1)
        expr->parts = (Names){0};
    TRY(tree_text(reader, "metadata", &expr->metadata));
    if (!expr->metadata)
        return STATUS_OK;
    SCOPED(json_parser_release) JsonParser parser = {.budget = reader->arena->budget};
    const Json *root = NULL;
    StatusCode status = json_parse(&parser, slice_of(expr->metadata), &root, reader->err);
    if (status != STATUS_OK && !error_is_from_data(reader->err))
        return STATUS_FAILED;
    if (status != STATUS_OK || root->kind != JSON_OBJECT)
        return tree_error(reader, "`metadata` must be the text of a JSON object");
    return STATUS_OK;
}

/* ---- Calls ---- */

static bool is_call(const AstExpr *expr, const char *name) {
    return expr->kind == AST_CALL && strcmp(expr->name, name) == 0;
}

/* A long chain of `&` or `|` becomes one call. The first to go on with a list shares its items. */
static Status lengthen_junction(TreeReader *reader, const Json *indices) {
    AstExpr *expr = reader->node.expr;
    AstExprs given = expr->arguments;
    int64_t position;
    if (!given.count || !is_call(given.items[0], expr->name))
        return STATUS_OK;
    TRY(tree_integer_at(reader, indices + 1, &position));
    TreeNode *first = &reader->nodes.items[position];
    expr->arguments = first->expr->arguments;
    if (first->lends_arguments)
        expr->arguments.capacity = 0;
    first->lends_arguments = true;
    reader->node.depth = first->depth;
    for (size_t i = 1; i < given.count; i++) {
        reader->node.depth = MAX(reader->node.depth, given.items[i]->depth + 1U);
        TRY(LIST_PUSH(reader->arena, expr->arguments, given.items[i], reader->err));
    }
    return STATUS_OK;
}

static Status read_over(TreeReader *reader) {
    TreeNode *window;
    TRY(tree_use(reader, tree_field(reader, "window"), &window));
    if (window->role != ROLE_WINDOW)
        return tree_error(reader, "`window` must be the index of a `window`");
    if (reader->node.expr->kind != AST_CALL || reader->node.expr->window)
        return tree_error(reader, "only a call that has no OVER can be given a window");
    reader->node.expr->window = window->window;
    return STATUS_OK;
}

static Status read_call(TreeReader *reader) {
    AstExpr *expr = reader->node.expr;
    TRY(tree_text(reader, "name", &expr->name));
    TRY(tree_text(reader, "label", &expr->label));
    TRY(tree_flag(reader, "distinct", &expr->distinct));
    TRY(tree_exprs(reader, "arguments", &expr->arguments));
    if (is_call(expr, "=="))
        expr->name = "=";
    if (is_call(expr, "!"))
        expr->name = "not";
    if (tree_field(reader, "window"))
        return read_over(reader);
    if (is_call(expr, "and") || is_call(expr, "or"))
        return lengthen_junction(reader, tree_field(reader, "arguments"));
    if (is_call(expr, "in") && expr->arguments.count == 1) {
        *expr = (AstExpr){.kind = AST_LITERAL, .literal = LITERAL_BOOLEAN};
        expr->text = expr->value = SLICE("false");
    }
    return STATUS_OK;
}

static Status read_bound(TreeReader *reader, const char *key, AstFrameBound *bound) {
    TRY(tree_expr(reader, key, &bound->offset));
    if (!bound->offset)
        return STATUS_OK;
    AstExpr size = *bound->offset;
    bound->direction = AST_FOLLOWING;
    if (size.kind != AST_LITERAL || size.literal == LITERAL_NULL)
        return STATUS_OK;
    if (slice_equals(size.value, SLICE("0"))) {
        *bound = (AstFrameBound){.direction = AST_CURRENT_ROW};
        return STATUS_OK;
    }
    /* ROWS, and RANGE over dates, take only an INT. */
    if (size.literal == LITERAL_TYPED &&
        (is_type(size.type, "bigint") || is_type(size.type, "long")))
        size.literal = LITERAL_INTEGER;
    TRY(ARENA_NEW(reader->arena, bound->offset, reader->err));
    *bound->offset = size;
    return STATUS_OK;
}

static Status read_window(TreeReader *reader) {
    TRY(ARENA_NEW(reader->arena, reader->node.window, reader->err));
    AstWindow *window = reader->node.window;
    TRY(tree_exprs(reader, "partition", &window->partition));
    TRY(tree_sort_keys(reader, "order", &window->order));
    size_t frame = 0;
    TRY(tree_choice(reader, "frame", "rows range", &frame));
    if (tree_field(reader, "frame"))
        window->frame = frame ? AST_FRAME_RANGE : AST_FRAME_ROWS;
    window->bounds[0].direction = AST_PRECEDING;
    window->bounds[1].direction = AST_FOLLOWING;
    TRY(read_bound(reader, "lower", &window->bounds[0]));
    return read_bound(reader, "upper", &window->bounds[1]);
}

static Status read_sort_key(TreeReader *reader) {
    AstSortKey *key = &reader->node.key;
    *key = (AstSortKey){0};
    TRY(tree_expr(reader, "input", &key->expr));
    TRY(tree_flag(reader, "descending", &key->descending));
    key->nulls_first = !key->descending;
    return tree_flag(reader, "nulls_first", &key->nulls_first);
}

/* ---- The others ---- */

static Status read_cast(TreeReader *reader) {
    bool tries = false;
    TRY(tree_flag(reader, "try", &tries));
    reader->node.expr->kind = tries ? AST_TRY_CAST : AST_CAST;
    return tree_type(reader, "type", &reader->node.expr->type);
}

static Status push_argument(TreeReader *reader, const char *key) {
    AstExpr *argument = NULL;
    TRY(tree_expr(reader, key, &argument));
    return LIST_PUSH(reader->arena, reader->node.expr->arguments, argument, reader->err);
}

static Status read_extract(TreeReader *reader) {
    return push_argument(reader, "key");
}

static Status read_named_argument(TreeReader *reader) {
    return tree_text(reader, "name", &reader->node.expr->name);
}

static Status read_lambda(TreeReader *reader) {
    TRY(tree_names(reader, "parameters", &reader->node.expr->parts));
    return push_argument(reader, "body");
}

static Status read_subquery(TreeReader *reader) {
    static const AstExprKind KINDS[] = {AST_SUBQUERY, AST_EXISTS, AST_IN_SUBQUERY};
    AstExpr *expr = reader->node.expr;
    size_t form = 0;
    TRY(tree_choice(reader, "form", "scalar exists in", &form));
    expr->kind = KINDS[form];
    TRY(tree_exprs(reader, "arguments", &expr->arguments));
    if (expr->kind == AST_IN_SUBQUERY && !expr->arguments.count)
        return tree_error(reader, "an `in` needs `arguments`");
    if (expr->arguments.count == 1 && is_call(expr->arguments.items[0], "struct"))
        expr->arguments = expr->arguments.items[0]->arguments;
    return tree_relation(reader, "query", &expr->query);
}

static Status read_text(TreeReader *reader) {
    const char *text = "";
    int64_t seed = 0;
    AstExpr *parsed;
    TRY(tree_text(reader, "text", &text));
    TRY(tree_integer(reader, "seed", &seed));
    TRY(parse_select_item(reader->arena, slice_of(text), seed, &parsed, reader->err));
    *reader->node.expr = *parsed;
    return tree_field(reader, "window") ? read_over(reader) : STATUS_OK;
}

const TreeKind TREE_EXPRESSIONS[] = {
    {"column", ROLE_EXPRESSION, "name of? from?", read_reference, AST_COLUMN},
    {"literal", ROLE_EXPRESSION, "type value?", read_literal, AST_LITERAL},
    {"call", ROLE_EXPRESSION, "name arguments distinct? window? label?", read_call, AST_CALL},
    {"alias", ROLE_EXPRESSION, "input name? names? metadata?", read_alias, AST_ALIAS},
    {"star", ROLE_EXPRESSION, "name? of?", read_reference, AST_STAR},
    {"columns", ROLE_EXPRESSION, "pattern of?", read_reference, AST_STAR},
    {"position", ROLE_EXPRESSION, "index", read_position, AST_NTH_COLUMN},
    {"cast", ROLE_EXPRESSION, "input type try?", read_cast, AST_CAST},
    {"extract", ROLE_EXPRESSION, "input key", read_extract, AST_SUBSCRIPT},
    {"named_argument", ROLE_EXPRESSION, "name input", read_named_argument, AST_NAMED_ARGUMENT},
    {"lambda", ROLE_EXPRESSION, "parameters body", read_lambda, AST_LAMBDA},
    {"subquery", ROLE_EXPRESSION, "query form arguments?", read_subquery, AST_SUBQUERY},
    {"expression", ROLE_EXPRESSION, "text window? seed?", read_text, AST_LITERAL},
    {"window", ROLE_WINDOW, "partition? order? frame? lower? upper?", read_window, 0},
    {"sort_key", ROLE_SORT_KEY, "input descending? nulls_first?", read_sort_key, 0},
    {0},
};

/* ---- As text ---- */

enum { MOST_SPELLED_BYTES = 512 };

static Status spell_list(AstExprs list, const char *between, Bytes *out, Error *err) {
    for (size_t i = 0; i < list.count && out->size <= MOST_SPELLED_BYTES; i++) {
        TRY(bytes_append_text(out, i ? between : "", err));
        TRY(bytes_append_slice(out, list.items[i]->text, err));
    }
    return STATUS_OK;
}

static Status spell_call(const AstExpr *expr, Bytes *out, Error *err) {
    const char *name = expr->label ? expr->label : expr->name, *between = ", ";
    SCOPED(bytes_release) Bytes symbol = {.budget = out->budget};
    if (expr->arguments.count > 1 &&
        (ispunct((unsigned char)*name) || is_call(expr, "and") || is_call(expr, "or"))) {
        TRY(bytes_printf(&symbol, err, " %s ", name));
        between = bytes_text(&symbol);
        name = "";
    }
    TRY(bytes_printf(out, err, "%s(", name));
    TRY(spell_list(expr->arguments, between, out, err));
    return bytes_append_byte(out, ')', err);
}

static Status spell(const AstExpr *expr, Bytes *out, Error *err) {
    switch (expr->kind) {
    case AST_LITERAL:
        return bytes_printf(out, err, "'%.*s'", 2 * MOST_SPELLED_BYTES, expr->value.data);
    case AST_CALL:
        return spell_call(expr, out, err);
    case AST_SUBSCRIPT:
        TRY(spell_list(expr->arguments, "[", out, err));
        return bytes_append_byte(out, ']', err);
    case AST_CAST:
    case AST_TRY_CAST:
        TRY(spell_list(expr->arguments, "", out, err));
        return bytes_printf(out, err, "::%s", expr->type->name);
    case AST_SUBQUERY:
    case AST_EXISTS:
    case AST_IN_SUBQUERY:
        return bytes_append_text(out, "subquery()", err);
    default:
        return spell_list(expr->arguments, "", out, err);
    }
}

Status tree_spell(TreeReader *reader, AstExpr *expr) {
    SCOPED(bytes_release) Bytes text = {.budget = reader->arena->budget};
    TRY(spell(expr, &text, reader->err));
    if (text.size > MOST_SPELLED_BYTES) {
        text.size = slice_cut(bytes_slice(&text), MOST_SPELLED_BYTES).size;
        TRY(bytes_append_text(&text, "...", reader->err));
    }
    return arena_copy(reader->arena, bytes_slice(&text), &expr->text, reader->err);
}
