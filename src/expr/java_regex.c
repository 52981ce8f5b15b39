/* The two differ in their character classes. Java's may nest and intersect, which becomes
 * lookaheads before one character: [a-z&&[^b]] is (?=[a-z])(?=[^b]) and then anything. */
#include "expr/java_regex.h"

typedef struct Translation {
    Slice rest;
    Bytes *out;
    Error *err;
    size_t depth;     /* of classes */
    bool expands;     /* whether they become lookaheads */
    bool in_brackets; /* of the output */
} Translation;

static bool starts_with(Slice text, const char *start) {
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static Slice take(Slice *text, size_t size) {
    Slice taken = {text->data, size};
    *text = (Slice){text->data + size, text->size - size};
    return taken;
}

static Slice take_through(Slice *text, const char *end) {
    const char *found = memmem(text->data, text->size, end, strlen(end));
    return take(text, found ? (size_t)(found - text->data) + strlen(end) : text->size);
}

/* A quotation, an escape, `&&`, the start of a class, or one byte. */
static Slice next_token(Slice *text) {
    if (starts_with(*text, "\\Q"))
        return take_through(text, "\\E");
    if (starts_with(*text, "\\p{") || starts_with(*text, "\\P{"))
        return take_through(text, "}");
    bool is_pair = text->data[0] == '\\' || starts_with(*text, "&&") || starts_with(*text, "[^");
    return take(text, is_pair && text->size > 1 ? 2 : 1);
}

static bool has_class_operation(Slice pattern) {
    for (bool inside = false; pattern.size;) {
        Slice token = next_token(&pattern);
        if (inside && (token.data[0] == '[' || starts_with(token, "&&")))
            return true;
        if (token.data[0] == '[' || token.data[0] == ']')
            inside = token.data[0] == '[';
    }
    return false;
}

/* \p{Alpha} and its like are POSIX's classes, and \p{IsLatin} is \p{Latin}. */
static Status put_property(const Translation *self, Slice token) {
    static const char *const POSIX[] = {"alnum", "alpha", "ascii", "blank", "cntrl",
                                        "digit", "graph", "lower", "print", "punct",
                                        "space", "upper", "xdigit"};
    Slice start = take(&token, strlen("\\p{"));
    bool is_closed = token.size && token.data[token.size - 1] == '}';
    for (size_t i = 0; is_closed && i < COUNT_OF(POSIX); i++)
        if (slice_is_word((Slice){token.data, token.size - 1}, POSIX[i]))
            return bytes_printf(self->out, self->err, self->in_brackets ? "[:%s%s:]" : "[[:%s%s:]]",
                                start.data[1] == 'P' ? "^" : "", POSIX[i]);
    if (starts_with(token, "Is"))
        take(&token, strlen("Is"));
    TRY(bytes_append_slice(self->out, start, self->err));
    return bytes_append_slice(self->out, token, self->err);
}

static Status put_structure(Translation *self, const char *text) {
    if (self->in_brackets)
        TRY(bytes_append_byte(self->out, ']', self->err));
    self->in_brackets = false;
    return bytes_append_text(self->out, text, self->err);
}

static Status put_member(Translation *self, Slice token) {
    if (self->depth && !self->in_brackets) {
        TRY(bytes_append_text(self->out, "|[", self->err));
        self->in_brackets = true;
    }
    if (starts_with(token, "\\p{") || starts_with(token, "\\P{"))
        return put_property(self, token);
    /* At the start of brackets, these would mean something else. */
    if (self->in_brackets && strchr("^:.=]", token.data[0]) && token.data[0])
        TRY(bytes_append_byte(self->out, '\\', self->err));
    return bytes_append_slice(self->out, token, self->err);
}

static Status open_class(Translation *self, Slice token) {
    if (self->expands) {
        TRY(put_structure(self, self->depth ? "|" : ""));
        TRY(put_structure(self, token.size > 1 ? "(?:(?!(?=(?!)" : "(?:(?=(?=(?!)"));
    } else {
        TRY(bytes_append_slice(self->out, token, self->err));
        self->in_brackets = true;
    }
    self->depth++;
    return starts_with(self->rest, "]") ? put_member(self, take(&self->rest, 1)) : STATUS_OK;
}

Status java_regex_translate(Slice pattern, Bytes *out, Error *err) {
    Translation self = {
        .rest = pattern, .out = out, .err = err, .expands = has_class_operation(pattern)};
    while (self.rest.size) {
        Slice token = next_token(&self.rest);
        if (token.data[0] == '[' && (self.expands || !self.depth)) {
            TRY(open_class(&self, token));
        } else if (self.depth && token.data[0] == ']') {
            self.depth--;
            TRY(put_structure(&self, self.expands ? "))(?s:.))" : ""));
        } else if (self.depth && self.expands && starts_with(token, "&&")) {
            TRY(put_structure(&self, ")(?=(?!)"));
        } else {
            TRY(put_member(&self, token));
        }
    }
    return STATUS_OK;
}
