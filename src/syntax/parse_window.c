/* What follows OVER, and the WINDOW clause. */
#include "syntax/grammar.h"

static Status parse_bound(Parser *p, AstFrameBound *out) {
    if (parser_accept(p, "CURRENT ROW")) {
        out->direction = AST_CURRENT_ROW;
        return STATUS_OK;
    }
    if (!parser_accept(p, "UNBOUNDED"))
        TRY(parse_expression(p, &out->offset));
    out->direction = parser_sees(p, "PRECEDING") ? AST_PRECEDING : AST_FOLLOWING;
    return parser_accept(p, "PRECEDING|FOLLOWING") ? STATUS_OK
                                                   : syntax_error(p, "PRECEDING or FOLLOWING");
}

static Status parse_frame(Parser *p, AstWindow *window) {
    window->frame = token_match(p->token++, "ROWS") ? AST_FRAME_ROWS : AST_FRAME_RANGE;
    bool between = parser_accept(p, "BETWEEN");
    TRY(parse_bound(p, &window->bounds[0]));
    if (!between)
        return STATUS_OK;
    TRY(parser_expect(p, "AND"));
    return parse_bound(p, &window->bounds[1]);
}

Status parse_window(Parser *p, AstWindow **out) {
    TRY(ARENA_NEW(p->arena, *out, p->err));
    AstWindow *window = *out;
    if (!parser_accept(p, "("))
        return parse_identifier(p, &window->reference);
    if (token_is_name(p->token) && token_match(p->token + 1, ")")) {
        TRY(parse_identifier(p, &window->reference));
        return parser_expect(p, ")");
    }
    if (parser_accept(p, "PARTITION BY|DISTRIBUTE BY|CLUSTER BY"))
        TRY(parse_expressions(p, &window->partition));
    if (parser_accept(p, "ORDER BY|SORT BY"))
        TRY(parse_sort_keys(p, &window->order));
    if (parser_sees(p, "ROWS|RANGE"))
        TRY(parse_frame(p, window));
    return parser_expect(p, ")");
}

Status parse_named_windows(Parser *p, AstWindows *out) {
    do {
        const char *name;
        AstWindow *window;
        TRY(parse_identifier(p, &name));
        TRY(parser_expect(p, "AS"));
        TRY(parse_window(p, &window));
        window->name = name;
        TRY(LIST_PUSH(p->arena, *out, window, p->err));
    } while (parser_accept(p, ","));
    return STATUS_OK;
}
