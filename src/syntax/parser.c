/* The parser's entry points, its cursor over tokens, and names. */
#include "syntax/grammar.h"

#include "base/stack.h"

/* Matches the choice at `*choice`, and leaves that at the choice's end. */
static const Token *match_phrase(const Token *token, const char **choice) {
    const char *c = *choice;
    while (*c && *c != '|') {
        const char *word = c;
        while (*c && *c != ' ' && *c != '|')
            c++;
        size_t size = (size_t)(c - word);
        bool matches = token && token->text.size == size && token->kind != TOKEN_END &&
                       strncasecmp(token->text.data, word, size) == 0;
        token = matches ? token + 1 : NULL;
        c += *c == ' ';
    }
    *choice = c;
    return token;
}

static const Token *match_choice(const Token *token, const char *choices, Slice *choice) {
    for (const char *c = choices;; c++) {
        const char *start = c;
        const Token *after = match_phrase(token, &c);
        *choice = (Slice){start, (size_t)(c - start)};
        if (after || !*c)
            return after;
    }
}

const Token *token_match(const Token *token, const char *choices) {
    Slice choice;
    return match_choice(token, choices, &choice);
}

bool parser_accept(Parser *p, const char *choices) {
    const Token *after = token_match(p->token, choices);
    if (after)
        p->token = after;
    return after != NULL;
}

Status parser_expect(Parser *p, const char *phrase) {
    return parser_accept(p, phrase) ? STATUS_OK : syntax_error(p, phrase);
}

Slice parser_text_since(const Parser *p, const Token *first) {
    if (p->token == first)
        return (Slice){first->text.data, 0};
    Slice last = p->token[-1].text;
    return (Slice){first->text.data, (size_t)(last.data + last.size - first->text.data)};
}

void parser_format_error(Parser *p, const char *expected) {
    const Token *token = p->token;
    if (token->kind == TOKEN_END)
        error_format(p->err, ERR_PARSE_SYNTAX_ERROR, "syntax error at end of input: expected %s",
                     expected);
    else if (parser_sees(p, "'|\"|`"))
        error_format(p->err, ERR_PARSE_SYNTAX_ERROR, "syntax error: this %.*s is never closed",
                     SLICE_ARGS(token->text));
    else
        error_format(p->err, ERR_PARSE_SYNTAX_ERROR, "syntax error at or near '%.*s': expected %s",
                     SLICE_ARGS(token->text), expected);
    error_format_position(p->err, token->position);
}

Status parser_refuse(Parser *p, const char *choices) {
    Slice choice;
    if (match_choice(p->token, choices, &choice))
        return error_at(p->token->position, p->err, ERR_UNSUPPORTED_FEATURE,
                        "%.*s is not supported yet", SLICE_ARGS(choice));
    return STATUS_OK;
}

Status parser_check_depth(Parser *p, size_t depth) {
    if (!stack_holds_expression(depth))
        return error_at(p->token->position, p->err, ERR_LIMIT_EXCEEDED,
                        "the statement is nested more than %d deep", stack_expression_depth());
    return STATUS_OK;
}

static Status unquote_identifier(Parser *p, Slice text, const char **out) {
    char *name;
    TRY(ARENA_ARRAY(p->arena, name, text.size, p->err));
    *out = name;
    for (size_t i = 1; i + 1 < text.size; i += 1 + (text.data[i] == '`')) {
        if (!text.data[i])
            return syntax_error(p, "a name without a NUL");
        *name++ = text.data[i];
    }
    return STATUS_OK;
}

Status parser_deepen(Parser *p, uint16_t *depth, size_t inner_depth) {
    TRY(parser_check_depth(p, inner_depth + 1));
    *depth = (uint16_t)MAX(*depth, inner_depth + 1);
    return STATUS_OK;
}

Status parse_identifier(Parser *p, const char **out) {
    Slice text = p->token->text;
    if (!token_is_name(p->token))
        return syntax_error(p, "a name");
    if (p->token->kind == TOKEN_QUOTED) {
        TRY(unquote_identifier(p, text, out));
    } else {
        for (size_t i = 0; i < text.size; i++)
            if (text.data[i] & 0x80)
                return error_at(p->token->position, p->err, ERR_INVALID_IDENTIFIER,
                                "the name %.*s is not ASCII, so it needs back quotes: `%.*s`",
                                SLICE_ARGS(text), SLICE_ARGS(text));
        TRY(arena_text(p->arena, text, out, p->err));
    }
    p->token++;
    return STATUS_OK;
}

Status parse_name(Parser *p, AstName *out) {
    *out = (AstName){.position = p->token->position};
    do {
        const char *part;
        if (parser_accept(p, "IDENTIFIER (")) {
            TRY(parse_identifier_clause(p, &out->parts));
            continue;
        }
        TRY(parse_identifier(p, &part));
        TRY(LIST_PUSH(p->arena, out->parts, part, p->err));
    } while (!parser_sees(p, ". *") && parser_accept(p, "."));
    return STATUS_OK;
}

Status parse_text_list(Parser *p, StatusCode (*rule)(Parser *, const char **), Names *out) {
    TRY(parser_expect(p, "("));
    do {
        const char *name;
        TRY(rule(p, &name));
        TRY(LIST_PUSH(p->arena, *out, name, p->err));
    } while (parser_accept(p, ","));
    return parser_expect(p, ")");
}

Status parse_identifier_list(Parser *p, Names *out) {
    return parse_text_list(p, parse_identifier, out);
}

static Status expect_end(Parser *p) {
    return p->token->kind == TOKEN_END ? STATUS_OK : syntax_error(p, "the end of the statement");
}

Status parse_statement(Arena *arena, Script *script, AstStatement **out, Error *err) {
    *out = NULL;
    script_skip_empty(script);
    if (!script->rest.size)
        return STATUS_OK;
    SCOPED(tokens_release) Tokens tokens = {0};
    TRY(lex_statement(arena->budget, script, &tokens, err));
    Parser p = {.arena = arena,
                .err = err,
                .token = tokens.items,
                .parameters = script->parameters,
                .relations = script->relations,
                .seed = script->seed};
    TRY(parse_any_statement(&p, out));
    return expect_end(&p);
}

static Status lex_whole(Parser *p, Slice text, Tokens *tokens) {
    Script script = script_of(text);
    TRY(lex_statement(p->arena->budget, &script, tokens, p->err));
    p->token = tokens->items;
    if (script.rest.size)
        return error_at(script.position, p->err, ERR_PARSE_SYNTAX_ERROR,
                        "syntax error: text follows a semicolon");
    return STATUS_OK;
}

Status parse_query(Arena *arena, Slice text, AstRelation **out, Error *err) {
    SCOPED(tokens_release) Tokens tokens = {0};
    Parser p = {.arena = arena, .err = err};
    TRY(lex_whole(&p, text, &tokens));
    TRY(parse_relation_query(&p, out));
    return expect_end(&p);
}

Status parse_table_name(Arena *arena, Slice text, Names *out, Error *err) {
    SCOPED(tokens_release) Tokens tokens = {0};
    Parser p = {.arena = arena, .err = err};
    AstName name = {0};
    TRY(lex_whole(&p, text, &tokens));
    TRY(parse_name(&p, &name));
    *out = name.parts;
    return expect_end(&p);
}

Status parse_scalar(Arena *arena, Slice text, AstExpr **out, Error *err) {
    SCOPED(tokens_release) Tokens tokens = {0};
    Parser p = {.arena = arena, .err = err};
    TRY(lex_whole(&p, text, &tokens));
    TRY(parse_expression(&p, out));
    return expect_end(&p);
}

Status parse_schema(Arena *arena, Slice text, AstType **out, Error *err) {
    SCOPED(tokens_release) Tokens tokens = {0};
    Parser p = {.arena = arena, .err = err};
    TRY(lex_whole(&p, text, &tokens));
    if (token_is_name(p.token) && token_is_name(p.token + 1) &&
        !parser_sees(&p, "INTERVAL YEAR|INTERVAL MONTH|INTERVAL DAY|INTERVAL HOUR|"
                         "INTERVAL MINUTE|INTERVAL SECOND")) {
        TRY(ARENA_NEW(arena, *out, err));
        **out = (AstType){.name = "struct", .position = p.token->position};
        TRY(parse_fields(&p, true, &(*out)->fields));
    } else {
        TRY(parse_type(&p, out));
    }
    return expect_end(&p);
}

Status parse_type_text(Arena *arena, Slice text, AstType **out, Error *err) {
    text = slice_from(text, strspn(text.data, " \t\r\n"));
    /* In JSON, a type that is not nested is its name in quotes. */
    if (text.size > 1 && text.data[0] == '"' && text.data[text.size - 1] == '"')
        text = (Slice){text.data + 1, text.size - 2};
    if (text.data[0] != '{')
        return parse_schema(arena, text, out, err);
    TRY(ARENA_NEW(arena, *out, err));
    (*out)->name = "";
    return arena_text(arena, text, &(*out)->json, err);
}

Status parse_select_item(Arena *arena, Slice text, int64_t seed, AstExpr **out, Error *err) {
    SCOPED(tokens_release) Tokens tokens = {0};
    Parser p = {.arena = arena, .err = err, .seed = seed};
    TRY(lex_whole(&p, text, &tokens));
    TRY(parse_named_expression(&p, out));
    return expect_end(&p);
}
