/* URLs: the encoding of forms, and the parts that java.net.URI finds. */
#include <ctype.h>

#include "column/text.h"
#include "expr/functions/strings.h"

static bool is_among(char byte, const char *others) {
    return (byte > 0 && isalnum(byte)) || (byte && strchr(others, byte));
}

static Status url_encode(Call *call) {
    Slice text = call->in[0].bytes;
    for (size_t i = 0; i < text.size; i++) {
        Slice byte = {text.data + i, 1};
        if (is_among(*byte.data, ".-*_ ")) {
            TRY(call_append(call, *byte.data == ' ' ? SLICE("+") : byte));
        } else {
            TRY(call_append(call, SLICE("%")));
            TRY(append_hex(call, byte, "0123456789ABCDEF"));
        }
    }
    return give_text(call);
}

/* The byte that "%XX" at `offset` stands for; -1 if that is not what is there. */
static int escaped_byte(Slice text, size_t offset) {
    if (offset + 2 >= text.size)
        return -1;
    int high = digit_value(text.data[offset + 1]), low = digit_value(text.data[offset + 2]);
    return high < 16 && low < 16 ? high * 16 + low : -1;
}

static Status url_decode(Call *call) {
    Slice text = call->in[0].bytes;
    SCOPED(bytes_release) Bytes bytes = {.budget = call->budget};
    TRY(bytes_reserve(&bytes, text.size, call->err));
    for (size_t i = 0; i < text.size; i++) {
        int byte = text.data[i] == '+' ? ' ' : (uint8_t)text.data[i];
        if (byte == '%') {
            byte = escaped_byte(text, i);
            i += 2;
        }
        if (byte < 0)
            return error_set(call->err, ERR_CANNOT_DECODE_URL,
                             "cannot decode %s: two hexadecimal digits must follow each %%",
                             call_argument_text(call, 0).text);
        bytes.data[bytes.size++] = (uint8_t)byte;
    }
    TRY(append_valid_utf8(call, bytes_slice(&bytes)));
    return give_text(call);
}

/* A part that is absent has no data. */
typedef struct Url {
    Slice protocol, authority, user, host, path, query, file, fragment;
} Url;

/* Takes what comes before any of `stops`. */
static Slice take_until(Slice *rest, const char *stops) {
    Slice taken = {rest->data, 0};
    while (taken.size < rest->size && !strchr(stops, rest->data[taken.size]))
        taken.size++;
    *rest = slice_from(*rest, taken.size);
    return taken;
}

static bool holds_only(Slice text, const char *others) {
    for (size_t i = 0; i < text.size; i++)
        if (!is_among(text.data[i], others))
            return false;
    return true;
}

/* Besides what any part may hold. */
static bool is_legal(Slice text, const char *others) {
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (byte == '%' ? escaped_byte(text, i) < 0
                        : !(byte & 0x80) && !is_among(byte, "_-!.~'()*;:@&=+$,/") &&
                              !is_among(byte, others))
            return false;
    }
    return true;
}

/* Four numbers, or labels of which the last starts with a letter. */
static bool is_host_name(Slice host) {
    size_t labels = 0, numbers = 0;
    Slice label = {0};
    for (; host.size; labels++, slice_take(&host, SLICE("."))) {
        label = take_until(&host, ".");
        if (!label.size || !holds_only(label, "-") || *label.data == '-' ||
            label.data[label.size - 1] == '-')
            return false;
        Value number;
        numbers += text_parse(type_simple(TYPE_INT), label, NULL, &number) && number.integer < 256;
    }
    return labels == 1 || (labels && isalpha(*label.data)) || (labels == 4 && numbers == 4);
}

/* An authority that does not name a server has no user and no host. */
static bool split_authority(Url *url) {
    Slice rest = url->authority, user = {0};
    if (memchr(rest.data, '@', rest.size)) {
        user = take_until(&rest, "@");
        rest = slice_from(rest, 1);
    }
    bool bracketed = slice_starts_with(rest, SLICE("["));
    Slice host = take_until(&rest, bracketed ? "]" : ":");
    bool is_server = bracketed ? slice_take(&rest, SLICE("]")) : is_host_name(host);
    host.size += bracketed;
    is_server &= !rest.size || slice_take(&rest, SLICE(":"));
    for (size_t i = 0; i < rest.size; i++)
        is_server &= isdigit((uint8_t)rest.data[i]) != 0;
    if (is_server) {
        url->user = user;
        url->host = host;
    }
    return is_legal(url->authority, is_server ? "[]" : "");
}

static bool split_url(Slice text, Url *url) {
    Slice rest = take_until(&text, "#"), after = rest, scheme = take_until(&after, ":/?");
    if (slice_take(&text, SLICE("#")))
        url->fragment = text;
    if (!is_legal(text, "?[]") || !is_legal(rest, "?[]"))
        return false;
    if (slice_take(&after, SLICE(":"))) {
        url->protocol = scheme;
        rest = after;
        if (!scheme.size || !holds_only(scheme, "+-.") || !isalpha(*scheme.data) || !rest.size)
            return false;
        if (*rest.data != '/')
            return true;
    }
    if (slice_take(&rest, SLICE("//"))) {
        Slice authority = take_until(&rest, "/?");
        if (authority.size)
            url->authority = authority;
        if (authority.size ? !split_authority(url) : !rest.size && !url->fragment.data)
            return false;
    }
    url->file = rest;
    url->path = take_until(&rest, "?");
    if (slice_take(&rest, SLICE("?")))
        url->query = rest;
    return is_legal(url->path, "");
}

static Slice find_parameter(Slice query, Slice key) {
    for (; query.size; slice_take(&query, SLICE("&"))) {
        Slice pair = take_until(&query, "&");
        if (slice_take(&pair, key) && slice_take(&pair, SLICE("=")))
            return pair;
    }
    return (Slice){0};
}

static Status parse_url(Call *call) {
    Url url = {0};
    if (call->argument_count > 2 && !slice_equals(call->in[1].bytes, SLICE("QUERY")))
        return give_null(call);
    if (!split_url(call->in[0].bytes, &url))
        return error_set(call->err, ERR_INVALID_URL,
                         "%s is no URL; try_parse_url gives NULL instead",
                         call_argument_text(call, 0).text);
    if (call->argument_count > 2)
        url.query = find_parameter(url.query, call->in[2].bytes);
    const struct {
        const char *name;
        Slice text;
    } parts[] = {{"HOST", url.host},           {"PATH", url.path},         {"QUERY", url.query},
                 {"REF", url.fragment},        {"PROTOCOL", url.protocol}, {"FILE", url.file},
                 {"AUTHORITY", url.authority}, {"USERINFO", url.user}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].text.data && slice_equals(call->in[1].bytes, slice_of(parts[i].name)))
            return give_bytes(call, parts[i].text);
    return give_null(call);
}

const Function URL_FUNCTIONS[] = {
    {"parse_url", "string string string? -> string",
     "A named part of a URL, or one parameter of its QUERY", parse_url,
     .flags = FUNCTION_CAN_FAIL | FUNCTION_GIVES_NULL},
    {"try_parse_url", "string string string? -> string", "As parse_url, but NULL for a bad URL",
     parse_url, .flags = FUNCTION_TRY},
    {"try_url_decode", "string -> string", "As url_decode, but NULL for a bad escape", url_decode,
     .flags = FUNCTION_TRY},
    {"url_decode", "string -> string", "Text from the encoding of web forms", url_decode,
     .flags = FUNCTION_CAN_FAIL},
    {"url_encode", "string -> string", "Text in the encoding of web forms", .row = url_encode},
    {0},
};
