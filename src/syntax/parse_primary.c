/* Expressions without an operator: names, calls, CASE, CAST, subqueries, and the functions that
 * have a syntax of their own. */
#include "syntax/grammar.h"

static Status push_parsed(Parser *p, StatusCode (*rule)(Parser *, AstExpr **), AstExprs *list) {
    AstExpr *expr;
    TRY(rule(p, &expr));
    return LIST_PUSH(p->arena, *list, expr, p->err);
}

Status parse_subquery(Parser *p, const Token *first, AstExprKind kind, AstExprs arguments,
                      AstExpr **out) {
    AstRelation *query;
    TRY(parser_expect(p, "("));
    TRY(parse_relation_query(p, &query));
    TRY(parser_expect(p, ")"));
    TRY(make_expr(p, first, kind, NULL, arguments, out));
    (*out)->query = query;
    return parser_deepen(p, &(*out)->depth, query->depth);
}

static Status parse_parentheses(Parser *p, AstExpr **out) {
    const Token *first = p->token;
    if (token_starts_query(first + 1))
        return parse_subquery(p, first, AST_SUBQUERY, (AstExprs){0}, out);
    p->token++;
    AstExprs items = {0};
    do
        TRY(push_parsed(p, parse_named_expression, &items));
    while (parser_accept(p, ","));
    if (items.count == 1 && items.items[0]->kind == AST_ALIAS)
        return syntax_error(p, "a comma, since only a row's fields have names");
    TRY(parser_expect(p, ")"));
    *out = items.items[0];
    return items.count == 1 ? STATUS_OK : make_expr(p, first, AST_CALL, "struct", items, out);
}

static Status parse_case(Parser *p, AstExpr **out) {
    const Token *first = p->token++;
    AstExprs arguments = {0};
    bool has_operand = !parser_sees(p, "WHEN");
    if (has_operand)
        TRY(push_parsed(p, parse_expression, &arguments));
    do {
        TRY(parser_expect(p, "WHEN"));
        TRY(push_parsed(p, parse_expression, &arguments));
        TRY(parser_expect(p, "THEN"));
        TRY(push_parsed(p, parse_expression, &arguments));
    } while (parser_sees(p, "WHEN"));
    if (parser_accept(p, "ELSE"))
        TRY(push_parsed(p, parse_expression, &arguments));
    TRY(parser_expect(p, "END"));
    return make_expr(p, first, AST_CALL, has_operand ? "case" : "when", arguments, out);
}

static Status parse_cast_type(Parser *p, const Token *first, AstExprKind kind, AstExpr **expr) {
    AstType *type;
    TRY(parse_type(p, &type));
    TRY(make_operation(p, first, kind, NULL, *expr, NULL, expr));
    (*expr)->type = type;
    return STATUS_OK;
}

static Status parse_cast(Parser *p, AstExpr **out) {
    const Token *first = p->token;
    p->token += 2;
    TRY(parse_expression(p, out));
    TRY(parser_expect(p, "AS"));
    TRY(parse_cast_type(p, first, token_match(first, "CAST") ? AST_CAST : AST_TRY_CAST, out));
    return parser_expect(p, ")");
}

/* ---- Calls ---- */

/* Whether a word stands directly inside the parentheses that open at `open`. */
static bool holds_word(const Token *open, const char *word) {
    for (const Token *token = open + 1; token < open + open->span; token += token->span + 1)
        if (token_match(token, word) && !token_match(token - 1, "DISTINCT|."))
            return true;
    return false;
}

/* The name of a unit, as in EXTRACT(YEAR FROM d), is passed as a string. */
static Status parse_unit(Parser *p, AstExpr **out) {
    const Token *first = p->token;
    if (first->kind == TOKEN_STRING)
        return parse_literal(p, out);
    const char *unit;
    TRY(parse_identifier(p, &unit));
    return make_literal(p, first, LITERAL_STRING, slice_of(unit), out);
}

/* TRIM([BOTH | LEADING | TRAILING] [characters] FROM text) */
static Status parse_trim(Parser *p, const char **name, AstExprs *out) {
    if (parser_accept(p, "LEADING"))
        *name = "ltrim";
    else if (parser_accept(p, "TRAILING"))
        *name = "rtrim";
    else
        parser_accept(p, "BOTH");
    if (!parser_sees(p, "FROM"))
        TRY(push_parsed(p, parse_value, out));
    TRY(parser_expect(p, "FROM"));
    TRY(push_parsed(p, parse_value, out));
    return parser_expect(p, ")");
}

/* Arguments with words between them, of which all but a last FOR must be there. */
static Status parse_worded(Parser *p, const char *const *words, AstExprs *out) {
    for (; *words; words++) {
        if (strcmp(*words, "FOR") == 0 && parser_sees(p, ")"))
            break;
        TRY(parser_expect(p, *words));
        TRY(push_parsed(p, parse_value, out));
    }
    return parser_expect(p, ")");
}

static Status parse_argument(Parser *p, AstExpr **out) {
    const Token *first = p->token;
    if (!token_is_name(first) || !token_match(first + 1, "=>"))
        return parse_expression(p, out);
    const char *name;
    TRY(parse_identifier(p, &name));
    p->token++;
    TRY(parse_expression(p, out));
    return make_operation(p, first, AST_NAMED_ARGUMENT, name, *out, NULL, out);
}

static Status parse_list(Parser *p, StatusCode (*rule)(Parser *, AstExpr **), AstExprs *out) {
    if (parser_sees(p, ")"))
        return STATUS_OK;
    do
        TRY(push_parsed(p, rule, out));
    while (parser_accept(p, ","));
    return STATUS_OK;
}

Status parse_arguments(Parser *p, AstExprs *out) {
    TRY(parse_list(p, parse_argument, out));
    return parser_expect(p, ")");
}

/* Starts at the first argument. `function` is the token of the name. */
static Status parse_call_arguments(Parser *p, const Token *function, AstExpr *call) {
    static const struct {
        const char *names;
        bool starts_with_unit;
        const char *words[4];
    } WORDED[] = {
        {"EXTRACT", true, {"FROM"}},
        {"SUBSTRING|SUBSTR", false, {"FROM", "FOR"}},
        {"POSITION", false, {"IN"}},
        {"OVERLAY", false, {"PLACING", "FROM", "FOR"}},
    };
    AstExprs *arguments = &call->arguments;
    for (size_t i = 0; i < COUNT_OF(WORDED); i++) {
        if (token_match(function, WORDED[i].names) &&
            holds_word(function + 1, WORDED[i].words[0])) {
            TRY(push_parsed(p, WORDED[i].starts_with_unit ? parse_unit : parse_value, arguments));
            return parse_worded(p, WORDED[i].words, arguments);
        }
    }
    if (token_match(function, "TRIM") && holds_word(function + 1, "FROM"))
        return parse_trim(p, &call->name, arguments);
    if (token_match(function, "TIMESTAMPADD|TIMESTAMPDIFF")) {
        TRY(push_parsed(p, parse_unit, arguments));
        TRY(parser_expect(p, ","));
    }
    if (!parser_sees(p, "ALL )|ALL ,"))
        call->distinct = !parser_accept(p, "ALL") && parser_accept(p, "DISTINCT");
    TRY(parse_list(p, token_match(function, "STRUCT") ? parse_named_expression : parse_argument,
                   arguments));
    if (arguments->count == 3 &&
        token_match(function, "DATEADD|DATE_ADD|DATEDIFF|DATE_DIFF|TIMEDIFF") &&
        token_is_name(function + 2) && token_match(function + 3, ",")) {
        call->name = token_match(function, "DATEADD|DATE_ADD") ? "timestampadd" : "timestampdiff";
        AstExpr **unit = arguments->items;
        TRY(make_literal(p, function + 2, LITERAL_STRING, (*unit)->text, unit));
    }
    call->ignore_nulls = parser_accept(p, "IGNORE NULLS");
    return parser_expect(p, ")");
}

static Status parse_over(Parser *p, AstExpr *call) {
    TRY(parse_window(p, &call->window));
    const AstWindow *window = call->window;
    FOR_EACH (key, window->partition)
        TRY(parser_deepen(p, &call->depth, (*key)->depth));
    FOR_EACH (key, window->order)
        TRY(parser_deepen(p, &call->depth, key->expr->depth));
    return STATUS_OK;
}

static Status parse_within(Parser *p, AstExpr *call) {
    TRY(ARENA_NEW(p->arena, call->within, p->err));
    TRY(parser_expect(p, "( ORDER BY"));
    TRY(parse_sort_keys(p, &call->within->order));
    FOR_EACH (key, call->within->order)
        TRY(parser_deepen(p, &call->depth, key->expr->depth));
    return parser_expect(p, ")");
}

static Status parse_call(Parser *p, const Token *first, AstName name, AstExpr **out) {
    if (name.parts.count > 1)
        return error_at(name.position, p->err, ERR_UNRESOLVED_ROUTINE, "there is no function %s",
                        name_quoted(name.parts).text);
    AstExpr *call;
    TRY(make_expr(p, first, AST_CALL, name.parts.items[0], (AstExprs){0}, &call));
    /* Far apart, since each split of the input adds its number to a seed. */
    if (p->seed)
        call->seed = p->seed = (int64_t)((uint64_t)p->seed + (UINT64_C(1) << 32)) | 1;
    p->token++;
    TRY(parse_call_arguments(p, first, call));
    FOR_EACH (argument, call->arguments)
        TRY(parser_deepen(p, &call->depth, (*argument)->depth));
    if (parser_accept(p, "WITHIN GROUP"))
        TRY(parse_within(p, call));
    if (parser_accept(p, "FILTER (")) {
        TRY(parser_expect(p, "WHERE"));
        TRY(parse_expression(p, &call->filter));
        TRY(parser_deepen(p, &call->depth, call->filter->depth));
        TRY(parser_expect(p, ")"));
    }
    call->ignore_nulls |= !parser_accept(p, "RESPECT NULLS") && parser_accept(p, "IGNORE NULLS");
    if (parser_sees(p, "OVER") && !token_match(p->token + 1, ",|FROM")) {
        p->token++;
        TRY(parse_over(p, call));
    }
    call->text = parser_text_since(p, first);
    *out = call;
    return STATUS_OK;
}

/* ---- Names, and what follows any primary ---- */

static Status parse_reference(Parser *p, AstExpr **out) {
    const Token *first = p->token;
    AstName name = {0};
    bool star = parser_accept(p, "*");
    if (!star) {
        TRY(parse_name(p, &name));
        if (parser_sees(p, "("))
            return parse_call(p, first, name, out);
        star = parser_accept(p, ". *");
    }
    AstExprs excepted = {0};
    if (star && parser_sees(p, "EXCEPT (") && !token_starts_query(p->token + 2)) {
        p->token++;
        TRY(parse_column_names(p, &excepted));
    }
    TRY(make_expr(p, first, star ? AST_STAR : AST_COLUMN, NULL, excepted, out));
    (*out)->parts = name.parts;
    return STATUS_OK;
}

static Status parse_lambda(Parser *p, AstExpr **out) {
    const Token *first = p->token;
    Names parameters = {0};
    if (parser_sees(p, "(")) {
        TRY(parse_identifier_list(p, &parameters));
    } else {
        const char *name;
        TRY(parse_identifier(p, &name));
        TRY(LIST_PUSH(p->arena, parameters, name, p->err));
    }
    TRY(parser_expect(p, "->"));
    TRY(parse_expression(p, out));
    TRY(make_operation(p, first, AST_LAMBDA, NULL, *out, NULL, out));
    (*out)->parts = parameters;
    return STATUS_OK;
}

static Status parse_atom(Parser *p, AstExpr **out) {
    const Token *first = p->token;
    if (first->kind != TOKEN_END && first[first->span].kind != TOKEN_END &&
        token_match(first + first->span + 1, "->"))
        return parse_lambda(p, out);
    TRY(parse_literal(p, out));
    if (*out)
        return STATUS_OK;
    if (parser_sees(p, "("))
        return parse_parentheses(p, out);
    if (!token_is_name(first) && !parser_sees(p, "*"))
        return syntax_error(p, "an expression");
    /* A column may be named `from`, but far more often the item before FROM is missing. */
    if (parser_sees(p, "FROM") && token_is_name(first + 1) &&
        !token_match(first + 1, "FROM|AS|IS|IN|NOT|LIKE|BETWEEN|AND|OR|ASC|DESC"))
        return syntax_error(p, "an expression");
    if (parser_sees(p, "CASE") && !token_match(first + 1, ",|)|.|=|FROM|AS"))
        return parse_case(p, out);
    if (parser_sees(p, "CAST (|TRY_CAST ("))
        return parse_cast(p, out);
    if (parser_sees(p, "EXISTS (") && token_starts_query(first + 2)) {
        p->token++;
        return parse_subquery(p, first, AST_EXISTS, (AstExprs){0}, out);
    }
    return parse_reference(p, out);
}

static Status parse_path_step(Parser *p, bool is_bracketed, const char **path, const char **key) {
    const char *name;
    int64_t index;
    if (is_bracketed && p->token->kind != TOKEN_STRING) {
        TRY(parse_count(p, &index));
        return arena_printf(p->arena, path, p->err, "%s[%lld]", *path, (long long)index);
    }
    TRY(is_bracketed ? parse_text(p, &name) : parse_identifier(p, &name));
    *key = name;
    char quote = strchr(name, '"') ? '\'' : '"';
    if (strchr(name, quote))
        return unsupported(p, "a key with both kinds of quote in a path");
    return arena_printf(p->arena, path, p->err, "%s[%c%s%c]", *path, quote, name, quote);
}

/* `v:a.b[0]` is variant_get(v, path) AS b. */
static Status parse_variant_path(Parser *p, const Token *first, AstExpr **out) {
    const char *path = "$", *key = NULL;
    int steps = 0;
    do {
        bool is_bracketed = parser_accept(p, "[");
        TRY(parser_check_depth(p, (size_t)++steps));
        TRY(parse_path_step(p, is_bracketed, &path, &key));
        if (is_bracketed)
            TRY(parser_expect(p, "]"));
    } while (parser_sees(p, "[") || parser_accept(p, "."));
    AstExpr *text;
    TRY(make_literal(p, first, LITERAL_STRING, slice_of(path), &text));
    TRY(make_operation(p, first, AST_CALL, "variant_get", *out, text, out));
    return key ? make_operation(p, first, AST_ALIAS, key, *out, NULL, out) : STATUS_OK;
}

Status parse_primary(Parser *p, AstExpr **out) {
    const Token *first = p->token;
    TRY(parse_atom(p, out));
    while (!parser_sees(p, ",|)")) {
        if (parser_accept(p, "[")) {
            AstExpr *index;
            TRY(parse_value(p, &index));
            TRY(parser_expect(p, "]"));
            TRY(make_operation(p, first, AST_SUBSCRIPT, NULL, *out, index, out));
        } else if (parser_accept(p, ".")) {
            const char *field;
            TRY(parse_identifier(p, &field));
            TRY(make_operation(p, first, AST_FIELD, field, *out, NULL, out));
        } else if (parser_accept(p, "::")) {
            TRY(parse_cast_type(p, first, AST_CAST, out));
        } else if (parser_accept(p, ":")) {
            TRY(parse_variant_path(p, first, out));
        } else {
            return parser_refuse(p, "COLLATE");
        }
    }
    return STATUS_OK;
}
