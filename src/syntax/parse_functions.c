/* SHOW FUNCTIONS and DESCRIBE FUNCTION. */
#include "syntax/grammar.h"

/* A name, a string or an operator. */
static Status parse_function_name(Parser *p, const char **out) {
    if (p->token->kind == TOKEN_STRING)
        return parse_text(p, out);
    if (token_is_name(p->token))
        return parse_identifier(p, out);
    const Token *first = p->token;
    while (p->token->kind != TOKEN_END && !parser_sees(p, ";"))
        p->token++;
    if (p->token == first)
        return syntax_error(p, "the name of a function");
    return arena_text(p->arena, parser_text_since(p, first), out, p->err);
}

Status parse_show_functions(Parser *p, AstStatement *statement) {
    statement->functions.only_users = token_match(p->token - 2, "USER FUNCTIONS") != NULL;
    /* Every database has the same functions. */
    if (parser_accept(p, "FROM|IN"))
        TRY(parse_name(p, &statement->name));
    if (parser_accept(p, "LIKE") || token_is_name(p->token) || p->token->kind == TOKEN_STRING)
        return parse_function_name(p, &statement->functions.pattern);
    return STATUS_OK;
}

Status parse_describe_function(Parser *p, AstStatement *statement) {
    parser_accept(p, "EXTENDED");
    return parse_function_name(p, &statement->functions.pattern);
}
