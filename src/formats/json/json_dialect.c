/* A recursive descent over Spark's JSON, which simdjson would refuse. */
#include "formats/json/json_dialect.h"

#include <ctype.h>
#include <math.h>
#include <utf8proc.h>

#include "base/limits.h"
#include "column/text.h"
#include "formats/json/json_plain.h"

typedef struct Reader {
    JsonDialectParser *parser;
    Error *err;
    const char *start, *at, *end;
    const char *readable_end;
    char *unescaped; /* never longer than the text */
    size_t count;
} Reader;

static Status fail(const Reader *reader, const char *wanted) {
    return error_set(reader->err, ERR_MALFORMED_JSON, "bad JSON: expected %s at byte %td", wanted,
                     reader->at - reader->start + 1);
}

static bool allows(const Reader *reader, unsigned liberty) {
    return reader->parser->dialect & liberty;
}

/* Zero at the end. */
static char peek(const Reader *reader) {
    return (char)(reader->at < reader->end ? *reader->at : 0);
}

static bool take(Reader *reader, Slice word) {
    bool found = slice_starts_with((Slice){reader->at, (size_t)(reader->end - reader->at)}, word);
    reader->at += found ? word.size : 0;
    return found;
}

static bool take_byte(Reader *reader, char byte) {
    bool found = peek(reader) == byte;
    reader->at += found;
    return found;
}

static bool skip_comment(Reader *reader) {
    bool is_block = take(reader, SLICE("/*"));
    if (!is_block && !take(reader, SLICE("//")))
        return false;
    while (reader->at < reader->end && !take(reader, is_block ? SLICE("*/") : SLICE("\n")))
        reader->at++;
    return true;
}

static ALWAYS_INLINE char skip_blanks(Reader *reader) {
    for (;;) {
        char byte = peek(reader);
        if (byte > '/' || byte == '"' || byte == ',')
            return byte;
        if (byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r')
            reader->at++;
        else if (!allows(reader, JSON_COMMENTS) || !skip_comment(reader))
            return byte;
    }
}

/* The four digits after \u; -1 if they are not there. */
static int32_t read_code_unit(Reader *reader) {
    int32_t unit = 0;
    for (int i = 0; i < 4; i++, reader->at++) {
        int digit = (uint8_t)peek(reader);
        if (!isxdigit(digit))
            return -1;
        unit = unit * 16 + (isdigit(digit) ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return unit;
}

/* Half of a surrogate pair becomes a question mark, as it does in Java. */
static Status read_code_point(Reader *reader) {
    int32_t unit = read_code_unit(reader);
    if (unit < 0)
        return fail(reader, "a hexadecimal digit");
    if (unit >> 11 == 0x1b) {
        Reader ahead = *reader;
        int32_t low = unit >> 10 == 0x36 && take(&ahead, SLICE("\\u")) ? read_code_unit(&ahead) : 0;
        bool is_pair = low >> 10 == 0x37;
        reader->at = is_pair ? ahead.at : reader->at;
        unit = is_pair ? 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff) : '?';
    }
    reader->unescaped += utf8proc_encode_char(unit, (uint8_t *)reader->unescaped);
    return STATUS_OK;
}

static Status read_escape(Reader *reader) {
    static const char LETTERS[] = "btnfr\"\\/", MEANINGS[] = "\b\t\n\f\r\"\\/";
    if (take_byte(reader, 'u'))
        return read_code_point(reader);
    char byte = peek(reader);
    const char *known = byte ? strchr(LETTERS, byte) : NULL;
    if (reader->at == reader->end ||
        !(known || allows(reader, JSON_ANY_ESCAPE | (byte == '\'' ? JSON_SINGLE_QUOTES : 0))))
        return fail(reader, "an escape");
    *reader->unescaped++ = (char)(known ? MEANINGS[known - LETTERS] : byte);
    reader->at++;
    return STATUS_OK;
}

static Status read_string(Reader *reader, Slice *out) {
    const char quote = *reader->at++, *copy = NULL;
    const uint8_t least = allows(reader, JSON_CONTROL_CHARACTERS) ? 0 : ' ';
    for (;;) {
        const char *start = reader->at, *at = start;
        while (at < reader->end && *at != quote && *at != '\\' && (uint8_t)*at >= least)
            at++;
        reader->at = at;
        *out = (Slice){start, (size_t)(at - start)};
        bool ends = take_byte(reader, quote);
        if (ends && !copy)
            return STATUS_OK;
        copy = copy ? copy : reader->unescaped;
        reader->unescaped = mempcpy(reader->unescaped, start, out->size);
        *out = (Slice){copy, (size_t)(reader->unescaped - copy)};
        if (ends)
            return STATUS_OK;
        TRY(take_byte(reader, '\\') ? read_escape(reader) : fail(reader, "the end of a string"));
    }
}

static bool starts_string(const Reader *reader, char byte) {
    return byte == '"' || (byte == '\'' && allows(reader, JSON_SINGLE_QUOTES));
}

static bool is_name_byte(char byte) {
    return byte & 0x80 || isalnum(byte) || byte == '_' || byte == '$';
}

static Status read_key(Reader *reader, Slice *out) {
    if (starts_string(reader, skip_blanks(reader))) {
        TRY(read_string(reader, out));
    } else {
        *out = (Slice){reader->at, 0};
        for (; allows(reader, JSON_UNQUOTED_NAMES) && is_name_byte(peek(reader)); reader->at++)
            out->size++;
        if (!out->size)
            return fail(reader, "a key");
    }
    skip_blanks(reader);
    return take_byte(reader, ':') ? STATUS_OK : fail(reader, "a colon");
}

static size_t skip_digits(Reader *reader) {
    const char *start = reader->at;
    while ((uint8_t)(peek(reader) - '0') < 10)
        reader->at++;
    return reader->at - start;
}

static bool skip_number(Reader *reader) {
    bool plus = take_byte(reader, '+'), minus = !plus && take_byte(reader, '-');
    char first = peek(reader);
    if (first > '9' && allows(reader, JSON_NON_NUMBERS))
        return take(reader, SLICE("Infinity")) ||
               take(reader, plus || minus ? SLICE("INF") : SLICE("NaN"));
    size_t digits = skip_digits(reader);
    if (plus || !digits || (digits > 1 && first == '0' && !allows(reader, JSON_LEADING_ZEROS)) ||
        (take_byte(reader, '.') && !skip_digits(reader)))
        return false;
    if (!take_byte(reader, 'e') && !take_byte(reader, 'E'))
        return true;
    if (!take_byte(reader, '+'))
        take_byte(reader, '-');
    return skip_digits(reader);
}

static Status read_atom(Reader *reader, Json *node) {
    const char *start = reader->at;
    node->kind = JSON_NUMBER;
    if (take(reader, SLICE("null")))
        node->kind = JSON_NULL;
    else if (take(reader, SLICE("true")) || take(reader, SLICE("false")))
        node->kind = JSON_BOOLEAN;
    else if (!skip_number(reader))
        return fail(reader, "a value");
    node->text = (Slice){start, (size_t)(reader->at - start)};
    return is_name_byte(peek(reader)) ? fail(reader, "the end of a value") : STATUS_OK;
}

/* ---- A shortcut for members that are spelled as programs write them. ---- */

/* From the opening brace or a comma to the comma or closing brace after the member. */
static ALWAYS_INLINE const char *read_usual_member(const char *at, const char *end,
                                                   const char *readable_end, Json *node) {
    if (end - at < (ptrdiff_t)sizeof ",\"\":0}")
        return NULL;
    if (*++at == ' ')
        at++;
    at = *at == '"' ? json_plain_string(at, end, readable_end, &node->key) : NULL;
    if (!at || end - at < 3 || *at != ':')
        return NULL;
    if (*++at == ' ')
        at++;
    node->span = 1;
    if (*at == '"') {
        node->kind = JSON_STRING;
        at = json_plain_string(at, end, readable_end, &node->text);
    } else if (*at <= '9') {
        node->kind = JSON_NUMBER;
        at = json_plain_number(at, end, readable_end, &node->text);
    } else {
        const char *word = *at == 'n' ? "null" : *at == 't' ? "true" : "false";
        node->kind = *at == 'n' ? JSON_NULL : JSON_BOOLEAN;
        node->text = (Slice){at, *word == 'f' ? 5 : 4};
        bool fits = end - at > 5 && memcmp(at, word, 4) == 0 && (*word != 'f' || at[4] == 'e');
        at = fits ? at + node->text.size : NULL;
    }
    return at && (*at == ',' || *at == '}') ? at : NULL;
}

/* Starts and stops at a brace or a comma. */
static void read_usual_members(Reader *reader) {
    Json *nodes = reader->parser->nodes, *node = nodes + reader->count;
    const Json *last = nodes + reader->parser->node_capacity;
    const char *at = reader->at, *end = reader->end, *readable_end = reader->readable_end;
    for (const char *next;
         node < last && *at != '}' && (next = read_usual_member(at, end, readable_end, node));
         node++)
        at = next;
    reader->at = at;
    reader->count = (size_t)(node - nodes);
}

/* ---- Any value. ---- */

static Status read_value(Reader *reader, Slice key, int depth);

static Status read_children(Reader *reader, char closing, int depth) {
    if (depth > LIMIT_JSON_DEPTH)
        return error_set(reader->err, ERR_LIMIT_EXCEEDED, "JSON is nested more than %d deep",
                         LIMIT_JSON_DEPTH);
    const char *opening = reader->at;
    do {
        if (closing == '}')
            read_usual_members(reader);
        if (*reader->at == closing)
            break;
        bool is_first = reader->at++ == opening;
        if (is_first && skip_blanks(reader) == closing)
            break;
        Slice key = SLICE("");
        if (closing == '}')
            TRY(read_key(reader, &key));
        TRY(read_value(reader, key, depth));
    } while (skip_blanks(reader) == ',');
    return take_byte(reader, closing) ? STATUS_OK : fail(reader, "a comma or a closing bracket");
}

static Status read_value(Reader *reader, Slice key, int depth) {
    JsonDialectParser *parser = reader->parser;
    if (reader->count == parser->node_capacity)
        TRY(MEMORY_RESERVE(parser->budget, parser->nodes, parser->node_capacity, reader->count + 16,
                           reader->err));
    size_t position = reader->count++;
    Json *node = &parser->nodes[position];
    *node = (Json){JSON_STRING, 1, .key = key};
    char byte = skip_blanks(reader);
    if (byte != '{' && byte != '[')
        return starts_string(reader, byte) ? read_string(reader, &node->text)
                                           : read_atom(reader, node);
    const char *start = reader->at;
    TRY(read_children(reader, byte == '{' ? '}' : ']', depth + 1));
    node = &parser->nodes[position]; /* they may have moved */
    node->kind = byte == '{' ? JSON_OBJECT : JSON_ARRAY;
    node->span = (uint32_t)(reader->count - position);
    node->text = (Slice){start, (size_t)(reader->at - start)};
    return STATUS_OK;
}

Status json_dialect_parse(JsonDialectParser *parser, Slice text, const Json **out, Error *err) {
    *out = NULL;
    if (text.size > parser->unescaped_capacity)
        TRY(MEMORY_RESERVE(parser->budget, parser->unescaped, parser->unescaped_capacity, text.size,
                           err));
    Reader reader = {.parser = parser,
                     .err = err,
                     .start = text.data,
                     .at = text.data,
                     .end = text.data + text.size,
                     .readable_end =
                         text.data + text.size + (parser->is_padded ? JSON_PLAIN_OVERREAD : 0),
                     .unescaped = parser->unescaped};
    skip_blanks(&reader);
    bool is_blank = reader.at == reader.end;
    StatusCode status = is_blank ? STATUS_OK : read_value(&reader, SLICE(""), 0);
    parser->used = (size_t)(reader.at - text.data);
    if (status == STATUS_OK && !is_blank)
        *out = parser->nodes;
    return status;
}

void json_dialect_release(JsonDialectParser *parser) {
    memory_free(&parser->nodes);
    memory_free(&parser->unescaped);
    parser->node_capacity = parser->unescaped_capacity = 0;
}

double json_real(const Json *number) {
    Value value;
    return text_parse(type_simple(TYPE_DOUBLE), number->text, NULL, &value) ? value.real : NAN;
}
