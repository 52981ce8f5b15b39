/* encode and decode: text to bytes and back, in the character sets that Spark allows. */
#include <errno.h>
#include <iconv.h>

#include "expr/functions/strings.h"
#include "expr/functions/support.h"

typedef struct Converter {
    const char *charset;
    iconv_t handle;
} Converter;

static void release_converter(void *state) {
    Converter *converter = state;
    if (converter->charset)
        iconv_close(converter->handle);
    memory_free(&converter);
}

static Status convert(Call *call, const char *charset, bool encodes, Slice input) {
    TRY(call_keep_state(call, sizeof(Converter), release_converter));
    Converter *converter = call->state;
    if (converter->charset != charset) {
        if (TAKE(converter->charset))
            iconv_close(converter->handle);
        converter->handle = encodes ? iconv_open(charset, "UTF-8") : iconv_open("UTF-8", charset);
        if ((intptr_t)converter->handle == -1)
            return error_set_system(call->err, errno, "convert the character set", charset);
        converter->charset = charset;
    }
    size_t room = 4 * input.size;
    TRY(bytes_reserve(&call->text, room, call->err));
    char *in = (char *)input.data, *out = (char *)call->text.data + call->text.size;
    if (iconv(converter->handle, &in, &input.size, &out, &room) == (size_t)-1)
        return error_set(call->err, ERR_MALFORMED_CHARACTER_CODING, "cannot %s %s as %s",
                         call->function->name, call_argument_text(call, 0).text, charset);
    call->text.size = (size_t)(out - (char *)call->text.data);
    return give_text(call);
}

typedef struct Charset {
    const char *name, *usual;
    /* If the bytes may start with a mark of their order. */
    const char *reversed;
    Slice mark, reversed_mark;
} Charset;

static Status find_charset(Call *call, const Charset **out) {
    static const Charset CHARSETS[] = {
        {"UTF-8", .usual = "UTF-8"},
        {"US-ASCII", .usual = "US-ASCII"},
        {"ISO-8859-1", .usual = "ISO-8859-1"},
        {"UTF-16BE", .usual = "UTF-16BE"},
        {"UTF-16LE", .usual = "UTF-16LE"},
        {"UTF-16", "UTF-16BE", "UTF-16LE", {"\xfe\xff", 2}, {"\xff\xfe", 2}},
        {"UTF-32", "UTF-32BE", "UTF-32LE", {"\0\0\xfe\xff", 4}, {"\xff\xfe\0\0", 4}},
    };
    for (*out = CHARSETS; *out < CHARSETS + COUNT_OF(CHARSETS); ++*out)
        if (slice_is_word(call->in[1].bytes, (*out)->name))
            return STATUS_OK;
    return error_set(call->err, ERR_INVALID_PARAMETER_VALUE__CHARSET,
                     "%s knows US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE and UTF-32, "
                     "but not %s",
                     call->function->name, call_argument_text(call, 1).text);
}

Status encode_text(Call *call) {
    const Charset *charset;
    TRY(find_charset(call, &charset));
    /* Java writes the mark for UTF-16 alone. */
    if (charset->mark.size == 2 && call->in[0].bytes.size)
        TRY(call_append(call, charset->mark));
    return convert(call, charset->usual, true, call->in[0].bytes);
}

Status decode_bytes(Call *call) {
    const Charset *charset;
    Slice bytes = call->in[0].bytes;
    TRY(find_charset(call, &charset));
    bool reversed = charset->reversed && slice_starts_with(bytes, charset->reversed_mark);
    if (reversed || slice_starts_with(bytes, charset->mark))
        bytes = slice_from(bytes, charset->mark.size);
    return convert(call, reversed ? charset->reversed : charset->usual, false, bytes);
}

/* With more than two arguments, it is a CASE in which NULL equals NULL. */
Status bind_decode(Binding *binding) {
    if (binding->count == 2)
        return bind_signature(binding, "binary string -> string");
    Exprs branches = {0};
    for (size_t i = 1; i < binding->count; i++) {
        Expr *part = binding->arguments[i];
        if (i % 2 && i + 1 < binding->count)
            TRY(expr_compare(binding->context, COMPARE_NULL_SAFE_EQUAL, binding->arguments[0], part,
                             &part, binding->err));
        TRY(LIST_PUSH(binding->context->arena, branches, part, binding->err));
    }
    /* Spark's default is a NULL string, which takes part in finding the type. */
    if (branches.count % 2 == 0) {
        Expr *otherwise;
        TRY(expr_literal(binding->context, type_simple(TYPE_STRING), VALUE_NULL, &otherwise,
                         binding->err));
        TRY(LIST_PUSH(binding->context->arena, branches, otherwise, binding->err));
    }
    return expr_case(binding->context, branches, &binding->replacement, binding->err);
}
