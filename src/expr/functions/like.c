/* LIKE. The parts between the pattern's % signs are found from left to right, each at its first
 * place, which never needs going back. A compiled pattern has no escapes, and marks its wildcards
 * with bytes that UTF-8 never uses. */
#include "expr/functions/like.h"

#include "expr/functions/strings.h"

enum { ANY_CHARACTER = 0xfe, ANY_TEXT = 0xff };

typedef struct Like {
    Bytes source, compiled;
    bool has_any_character;
    bool is_search; /* for the same text in every row, as in '%text%' */
    Slice *parts;   /* of `compiled`; none until a pattern has been compiled */
    size_t part_count, part_capacity;
} Like;

static void release_like(void *state) {
    Like *like = state;
    bytes_release(&like->source);
    bytes_release(&like->compiled);
    memory_free(&like->parts);
    memory_free(&like);
}

static Slice escape_of(const Expr *call) {
    return call->arguments.count > 2 ? call->arguments.items[2]->literal.bytes : SLICE("\\");
}

static Status translate(Slice pattern, Slice escape, Bytes *out, Error *err) {
    for (size_t offset = 0; offset < pattern.size;) {
        Slice character = utf8_character(pattern, offset);
        offset += character.size;
        if (slice_equals(character, escape)) {
            if (offset == pattern.size)
                return error_set(err, ERR_INVALID_FORMAT__ESC_AT_THE_END,
                                 "the pattern '%.*s' ends with the escape character",
                                 SLICE_ARGS(pattern));
            character = utf8_character(pattern, offset);
            offset += character.size;
            if (*character.data != '_' && *character.data != '%' &&
                !slice_equals(character, escape))
                return error_set(
                    err, ERR_INVALID_FORMAT__ESC_IN_THE_MIDDLE,
                    "in the pattern '%.*s', the escape character may not precede '%.*s'",
                    SLICE_ARGS(pattern), SLICE_ARGS(character));
        } else if (*character.data == '_' || *character.data == '%') {
            character = *character.data == '_' ? SLICE("\xfe") : SLICE("\xff");
        }
        TRY(bytes_append_slice(out, character, err));
    }
    return STATUS_OK;
}

static Status split_parts(Budget *budget, Like *like, Error *err) {
    Slice rest = bytes_slice(&like->compiled);
    like->has_any_character = memchr(rest.data, ANY_CHARACTER, rest.size) != NULL;
    for (size_t count = 1;; count++) {
        const char *mark = memchr(rest.data, ANY_TEXT, rest.size);
        size_t size = mark ? (size_t)(mark - rest.data) : rest.size;
        TRY(MEMORY_RESERVE(budget, like->parts, like->part_capacity, count, err));
        like->parts[count - 1] = (Slice){rest.data, size};
        if (!mark) {
            like->part_count = count;
            return STATUS_OK;
        }
        rest = slice_from(rest, size + 1);
    }
}

static Status compile(Call *call, Like **out) {
    Like *like = call->state;
    Slice pattern = call->in[1].bytes;
    if (!like) {
        TRY(MEMORY_NEW(call->budget, like, call->err));
        like->source.budget = like->compiled.budget = call->budget;
        call->state = like;
        call->release_state = release_like;
    }
    *out = like;
    if (like->part_count && (call->expr->arguments.items[1]->constant ||
                             slice_equals(pattern, bytes_slice(&like->source))))
        return STATUS_OK;
    like->source.size = like->compiled.size = like->part_count = 0;
    TRY(bytes_append_slice(&like->source, pattern, call->err));
    if (call->variant) {
        TRY(append_in_case(pattern, CASE_LOWER, &call->text, call->err));
        pattern = bytes_slice(&call->text);
        call->text.size = 0;
    }
    TRY(translate(pattern, escape_of(call->expr), &like->compiled, call->err));
    TRY(split_parts(call->budget, like, call->err));
    like->is_search = call->expr->arguments.items[1]->constant && !call->variant &&
                      !like->has_any_character && like->part_count == 3 && !like->parts[0].size &&
                      !like->parts[2].size;
    return STATUS_OK;
}

/* Where a part that starts at `offset` ends, if it matches there. */
static ptrdiff_t match_at(Slice text, size_t offset, Slice part) {
    for (size_t i = 0; i < part.size; i++) {
        if (offset == text.size)
            return NOT_FOUND;
        if ((uint8_t)part.data[i] == ANY_CHARACTER)
            offset = utf8_skip(text, offset, 1);
        else if (text.data[offset++] != part.data[i])
            return NOT_FOUND;
    }
    return (ptrdiff_t)offset;
}

/* Where the first match from `offset` on ends. */
static ptrdiff_t match_after(const Like *like, Slice text, size_t offset, Slice part) {
    if (!like->has_any_character) {
        ptrdiff_t found = text_find(text, offset, part);
        return found == NOT_FOUND ? found : found + (ptrdiff_t)part.size;
    }
    for (;; offset = utf8_skip(text, offset, 1)) {
        ptrdiff_t end = match_at(text, offset, part);
        if (end != NOT_FOUND || offset == text.size)
            return end;
    }
}

static bool matches(const Like *like, Slice text) {
    ptrdiff_t done = match_at(text, 0, like->parts[0]);
    if (like->part_count == 1)
        return done == (ptrdiff_t)text.size;
    for (size_t i = 1; i + 1 < like->part_count && done != NOT_FOUND; i++)
        done = match_after(like, text, (size_t)done, like->parts[i]);
    if (done == NOT_FOUND)
        return false;
    Slice last = like->parts[like->part_count - 1];
    if (!last.size)
        return true;
    size_t start = text.size;
    for (size_t characters = utf8_length(last); characters && start; characters--)
        start = utf8_back(text, start);
    return start >= (size_t)done && match_at(text, start, last) == (ptrdiff_t)text.size;
}

static __attribute__((noinline)) Status match_row(Call *call) {
    Like *like;
    TRY(compile(call, &like));
    if (call->variant)
        TRY(append_in_case(call->in[0].bytes, CASE_LOWER, &call->text, call->err));
    return give_integer(
        call, matches(like, call->variant ? bytes_slice(&call->text) : call->in[0].bytes));
}

Status like_row(Call *call) {
    const Like *like = call->state;
    if (!like || !like->is_search)
        return match_row(call);
    return give_integer(call, text_find(call->in[0].bytes, 0, like->parts[1]) != NOT_FOUND);
}

Status bind_like(Binding *binding) {
    Value escape = value_bytes(SLICE("\\"));
    if (binding->count > 2)
        TRY(bind_literal(binding, 2, &escape));
    if (escape.is_null || utf8_length(escape.bytes) != 1)
        return error_set(binding->err, ERR_INVALID_ESCAPE_CHAR,
                         "the escape of %s must be one character", binding->name);
    const Expr *pattern = binding->arguments[1];
    binding->call->can_fail = pattern->kind != EXPR_LITERAL ||
                              (!pattern->literal.is_null &&
                               text_find(pattern->literal.bytes, 0, escape.bytes) != NOT_FOUND);
    return STATUS_OK;
}

Status starts_with_row(Call *call) {
    return give_integer(call, slice_starts_with(call->in[0].bytes, call->in[1].bytes));
}

bool expr_needs_prefix(const Expr *expr, Slice *prefix) {
    if (expr->kind != EXPR_CALL)
        return false;
    bool is_like = expr->function->row == like_row && !expr->function->variant;
    if (!is_like && expr->function->row != starts_with_row)
        return false;
    const Expr *pattern = expr->arguments.items[1];
    if (pattern->kind != EXPR_LITERAL || pattern->literal.is_null)
        return false;
    *prefix = pattern->literal.bytes;
    for (size_t i = 0; is_like && i < prefix->size; i++)
        if (prefix->data[i] == '%' || prefix->data[i] == '_' ||
            prefix->data[i] == escape_of(expr).data[0])
            prefix->size = i;
    return prefix->size > 0;
}
