/* The lexer. It refuses almost nothing itself: what follows SET may be any text. */
#include "syntax/lexer.h"

#include "base/limits.h"

static char at(Slice text, size_t index) {
    return index < text.size ? text.data[index] : '\0';
}

static bool is_word_byte(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || (c & 0x80);
}

static void advance(Script *script, size_t size) {
    for (size_t i = 0; i < size; i++) {
        char c = script->rest.data[i];
        if (c == '\n')
            script->position = (SourcePosition){.line = script->position.line + 1};
        else
            script->position.column += !utf8_continues(c);
    }
    script->rest = slice_from(script->rest, size);
}

/* Comments nest, and a hint is skipped like one. 0 if it is not closed. */
static size_t bracketed_comment_size(Slice text) {
    size_t depth = 1;
    for (size_t i = 2; i + 1 < text.size; i++) {
        if (text.data[i] == '/' && text.data[i + 1] == '*' && at(text, i + 2) != '+') {
            depth++;
            i++;
        } else if (text.data[i] == '*' && text.data[i + 1] == '/') {
            if (--depth == 0)
                return i + 2;
            i++;
        }
    }
    return 0;
}

/* Stops at a comment that is not closed. */
static void skip_blanks(Script *script) {
    for (;;) {
        Slice text = script->rest;
        char c = at(text, 0);
        size_t size = 0;
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            size = 1;
        } else if (slice_starts_with(text, SLICE("\u00a0"))) {
            size = 2;
        } else if (slice_starts_with(text, SLICE("\ufeff"))) {
            size = 3;
        } else if (slice_starts_with(text, SLICE("--"))) {
            while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r')
                size++;
        } else if (slice_starts_with(text, SLICE("/*"))) {
            size = bracketed_comment_size(text);
        }
        if (!size)
            return;
        advance(script, size);
    }
}

void script_skip_empty(Script *script) {
    for (skip_blanks(script); at(script->rest, 0) == ';'; skip_blanks(script))
        advance(script, 1);
}

/* From the opening quote at `start` to just past the closing one; 0 if there is none. */
static size_t quoted_end(Slice text, size_t start, bool backslashes, bool doubling) {
    char quote = text.data[start];
    for (size_t i = start + 1; i < text.size; i++) {
        bool is_quote = text.data[i] == quote;
        if (is_quote ? doubling && at(text, i + 1) == quote : backslashes && text.data[i] == '\\')
            i++;
        else if (is_quote)
            return i + 1;
    }
    return 0;
}

static size_t digits_end(Slice text, size_t index) {
    while (is_digit(at(text, index)))
        index++;
    return index;
}

static size_t word_end(Slice text, size_t index) {
    while (is_word_byte(at(text, index)) &&
           !slice_starts_with(slice_from(text, index), SLICE("\u00a0")))
        index++;
    return index;
}

/* 0 if the digits start a word, such as 2nd. */
static size_t number_size(Slice text) {
    size_t whole = digits_end(text, 0);
    size_t end = at(text, whole) == '.' ? digits_end(text, whole + 1) : whole;
    if ((at(text, end) | 0x20) == 'e') {
        size_t digits = end + 1 + (at(text, end + 1) == '+' || at(text, end + 1) == '-');
        if (is_digit(at(text, digits)))
            end = digits_end(text, digits);
    }
    Slice suffix = {text.data + end, word_end(text, end) - end};
    if (!suffix.size || slice_is_word(suffix, "BD") ||
        (suffix.size == 1 && strchr(end == whole ? "lsyfd" : "fd", suffix.data[0] | 0x20)))
        return end + suffix.size;
    return at(text, whole) == '.' ? whole : 0;
}

static size_t symbol_size(Slice text) {
    static const char *const LONG_SYMBOLS[] = {"<=>", "<=", "<>", "<<", "!=", "!<", "!>",
                                               "==",  "=>", "||", "|>", "::", "->"};
    for (size_t i = 0; i < COUNT_OF(LONG_SYMBOLS); i++)
        if (text.data[0] == LONG_SYMBOLS[i][0] &&
            slice_starts_with(text, slice_of(LONG_SYMBOLS[i])))
            return strlen(LONG_SYMBOLS[i]);
    return 1;
}

static TokenKind scan_token(Slice text, size_t *size) {
    char c = at(text, 0);
    char second = at(text, 1);
    *size = text.size > 0;
    if (!text.size || c == ';')
        return TOKEN_END;
    if (c == '\'' || c == '"' || c == '`') {
        size_t end = quoted_end(text, 0, c != '`', true);
        if (!end)
            return TOKEN_SYMBOL;
        *size = end;
        return c == '`' ? TOKEN_QUOTED : TOKEN_STRING;
    }
    if ((c | 0x20) == 'r' && (second == '\'' || second == '"') &&
        (*size = quoted_end(text, 1, false, false)))
        return TOKEN_STRING;
    if ((is_digit(c) || (c == '.' && is_digit(second))) && (*size = number_size(text)))
        return TOKEN_NUMBER;
    if ((*size = word_end(text, 0)))
        return TOKEN_WORD;
    *size = symbol_size(text);
    return TOKEN_SYMBOL;
}

Status lex_statement(Budget *budget, Script *script, Tokens *out, Error *err) {
    size_t open[LIMIT_EXPRESSION_DEPTH];
    size_t depth = 0;
    for (;;) {
        skip_blanks(script);
        if (slice_starts_with(script->rest, SLICE("/*")))
            return error_at(script->position, err, ERR_UNCLOSED_BRACKETED_COMMENT,
                            "this comment is not closed with */");
        Token token = {.text = script->rest, .position = script->position};
        token.kind = scan_token(script->rest, &token.text.size);
        advance(script, token.text.size);
        TRY(MEMORY_RESERVE(budget, out->items, out->capacity, out->count + 1, err));
        size_t index = out->count++;
        out->items[index] = token;
        if (token.kind == TOKEN_END)
            return STATUS_OK;
        if (token.text.data[0] == '(') {
            if (depth == COUNT_OF(open))
                return error_at(token.position, err, ERR_LIMIT_EXCEEDED,
                                "parentheses are nested more than %d deep", LIMIT_EXPRESSION_DEPTH);
            open[depth++] = index;
        } else if (token.text.data[0] == ')' && depth) {
            depth--;
            out->items[open[depth]].span = (uint32_t)(index - open[depth]);
        }
    }
}

size_t lex_statement_size(Slice text) {
    for (Script script = script_of(text);;) {
        size_t size;
        skip_blanks(&script);
        TokenKind kind = scan_token(script.rest, &size);
        if (kind == TOKEN_END)
            return size ? text.size - script.rest.size + size : 0;
        if (slice_starts_with(script.rest, SLICE("/*")) ||
            (kind == TOKEN_SYMBOL && strchr("'\"`", script.rest.data[0]) && script.rest.data[0]))
            return 0;
        advance(&script, size);
    }
}

void tokens_release(Tokens *tokens) {
    memory_free(&tokens->items);
    *tokens = (Tokens){0};
}
