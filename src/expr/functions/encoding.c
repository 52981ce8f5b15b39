/* Between strings, code points, hexadecimal and base 64. */
#include <ctype.h>
#include <utf8proc.h>

#include "base/system.h"
#include "expr/function.h"

static const char BASE64_DIGITS[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static Status ascii(Call *call) {
    enum { REPLACEMENT_CHARACTER = 0xfffd };
    Slice text = call->in[0].bytes;
    int32_t code_point = 0;
    if (text.size)
        utf8proc_iterate((const uint8_t *)text.data, (utf8proc_ssize_t)text.size, &code_point);
    return give_integer(call, code_point < 0 ? REPLACEMENT_CHARACTER : code_point);
}

static Status character(Call *call) {
    TRY(bytes_reserve(&call->text, 2, call->err));
    if (call->in[0].integer >= 0)
        call->text.size =
            (size_t)utf8proc_encode_char((uint8_t)call->in[0].integer, call->text.data);
    return give_text(call);
}

static Status bind_hex(Binding *binding) {
    const Type *type = binding->arguments[0]->type;
    if (type_is_nested(type))
        return bind_fail(binding, 0, "a BIGINT, STRING or BINARY");
    if (type->physical == PHYSICAL_STRING)
        return STATUS_OK;
    return bind_coerce(binding, 0, type_simple(type_is_numeric(type) ? TYPE_LONG : TYPE_STRING));
}

static Status hex(Call *call) {
    if (argument_type(call->expr, 0)->kind == TYPE_LONG) {
        TRY(bytes_printf(&call->text, call->err, "%llX", (unsigned long long)call->in[0].integer));
        return give_text(call);
    }
    Slice bytes = call->in[0].bytes;
    TRY(call_check_size(call, 2 * bytes.size));
    TRY(bytes_reserve(&call->text, 2 * bytes.size, call->err));
    for (size_t i = 0; i < 2 * bytes.size; i++)
        call->text.data[call->text.size++] =
            (uint8_t) "0123456789ABCDEF"[(uint8_t)bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return give_text(call);
}

/* An odd number of digits has a zero before it. */
static Status unhex(Call *call) {
    Slice text = call->in[0].bytes;
    unsigned byte = 0;
    for (size_t i = 0; i < text.size; i++) {
        int digit = (uint8_t)text.data[i];
        if (digit >= 0x80 || !isxdigit(digit))
            return give_null(call);
        byte = byte << 4 | (unsigned)(isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
        if ((text.size - i) % 2)
            TRY(bytes_append_byte(&call->text, (uint8_t)byte, call->err));
    }
    return give_text(call);
}

/* In MIME's lines of 76 characters. */
static Status base64(Call *call) {
    enum { LINE_BYTES = 57 };
    Slice bytes = call->in[0].bytes;
    for (size_t start = 0; start < bytes.size; start += 3) {
        size_t count = MIN(bytes.size - start, 3);
        uint32_t group = 0;
        memcpy(&group, bytes.data + start, count);
        group = __builtin_bswap32(group);
        char digits[] = "====";
        for (size_t i = 0; i <= count; i++)
            digits[i] = BASE64_DIGITS[group >> (26 - 6 * i) & 63];
        if (start && start % LINE_BYTES == 0)
            TRY(call_append(call, SLICE("\r\n")));
        TRY(call_append(call, (Slice){digits, 4}));
    }
    return give_text(call);
}

/* As MIME says, what is no digit is passed over. */
static Status unbase64(Call *call) {
    Slice text = call->in[0].bytes;
    unsigned pending = 0, bits = 0;
    for (size_t i = 0; i < text.size && text.data[i] != '='; i++) {
        const char *digit = text.data[i] ? strchr(BASE64_DIGITS, text.data[i]) : NULL;
        if (!digit)
            continue;
        pending = pending << 6 | (unsigned)(digit - BASE64_DIGITS);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            TRY(bytes_append_byte(&call->text, (uint8_t)(pending >> bits), call->err));
        }
    }
    if (bits == 6)
        return error_set(call->err, ERR_CONVERSION_INVALID_INPUT, "the value %s is not base 64",
                         call_argument_text(call, 0).text);
    return give_text(call);
}

static Status uuid(Call *call) {
    char text[UUID_TEXT_BYTES];
    system_uuid(text);
    TRY(call_append(call, slice_of(text)));
    return give_text(call);
}

const Function ENCODING_FUNCTIONS[] = {
    {"ascii", "string -> int", "The code point of the first character", .row = ascii},
    {"base64", "binary -> string", "Bytes in base 64", .row = base64},
    {"char", "long -> string", "The same as chr", .row = character},
    {"chr", "long -> string", "The character with a code, modulo 256", .row = character},
    {"hex", "any -> string", "A number or bytes in hexadecimal", hex, .bind = bind_hex},
    {"unbase64", "string -> binary", "Bytes from base 64", unbase64, .flags = FUNCTION_CAN_FAIL},
    {"unhex", "string -> binary", "Bytes from hexadecimal", unhex, .flags = FUNCTION_GIVES_NULL},
    {"uuid", "-> string", "A random UUID", uuid, .flags = FUNCTION_VOLATILE},
    {0},
};
