/* Between strings, code points, hexadecimal and base 64. */
#include <utf8proc.h>

#include "column/text.h"
#include "expr/functions/strings.h"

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

Status append_hex(Call *call, Slice bytes, const char *digits) {
    TRY(call_check_size(call, call->text.size + 2 * bytes.size));
    TRY(bytes_reserve(&call->text, 2 * bytes.size, call->err));
    uint8_t *out = call->text.data + call->text.size;
    for (size_t i = 0; i < bytes.size; i++) {
        out[2 * i] = (uint8_t)digits[(uint8_t)bytes.data[i] >> 4];
        out[2 * i + 1] = (uint8_t)digits[bytes.data[i] & 15];
    }
    call->text.size += 2 * bytes.size;
    return STATUS_OK;
}

static Status hex(Call *call) {
    static const char DIGITS[] = "0123456789ABCDEF";
    if (argument_type(call->expr, 0)->kind != TYPE_LONG) {
        TRY(append_hex(call, call->in[0].bytes, DIGITS));
        return give_text(call);
    }
    uint64_t number = (uint64_t)call->in[0].integer, highest_first = __builtin_bswap64(number);
    TRY(append_hex(call, (Slice){(const char *)&highest_first, sizeof number}, DIGITS));
    return give_bytes(call, slice_from(bytes_slice(&call->text), __builtin_clzll(number | 1) / 4));
}

/* An odd number of digits has a zero before it. */
static Status unhex(Call *call) {
    Slice text = call->in[0].bytes;
    unsigned byte = 0;
    for (size_t i = 0; i < text.size; i++) {
        int digit = digit_value(text.data[i]);
        if (digit >= 16)
            return give_null(call);
        byte = byte << 4 | (unsigned)digit;
        if ((text.size - i) % 2)
            TRY(bytes_append_byte(&call->text, (uint8_t)byte, call->err));
    }
    return give_text(call);
}

/* In MIME's lines of 76 characters. */
static Status base64(Call *call) {
    enum { LINE_BYTES = 57 };
    Slice bytes = call->in[0].bytes;
    size_t line_ends = bytes.size ? (bytes.size - 1) / LINE_BYTES : 0;
    size_t size = (bytes.size + 2) / 3 * 4 + 2 * line_ends;
    TRY(call_check_size(call, size));
    TRY(bytes_reserve(&call->text, size, call->err));
    const uint8_t *in = (const uint8_t *)bytes.data;
    char *out = (char *)call->text.data;
    for (size_t start = 0; start < bytes.size; start += 3) {
        size_t left = bytes.size - start;
        uint32_t group =
            in[start] << 16 | (left > 1 ? in[start + 1] << 8 : 0) | (left > 2 ? in[start + 2] : 0);
        if (start && start % LINE_BYTES == 0)
            out = mempcpy(out, "\r\n", 2);
        for (size_t i = 0; i < 4; i++)
            *out++ = (char)(i <= left ? BASE64_DIGITS[group >> (18 - 6 * i) & 63] : '=');
    }
    call->text.size = size;
    return give_text(call);
}

static Status unbase64(Call *call) {
    bool is_valid;
    TRY(text_parse_base64(call->in[0].bytes, &call->text, &is_valid, call->err));
    if (!is_valid)
        return error_set(call->err, ERR_CONVERSION_INVALID_INPUT, "the value %s is not base 64",
                         call_argument_text(call, 0).text);
    return give_text(call);
}

/* Only digits and blanks, and at the end any padding that is right. */
static bool is_strict_base64(Slice text) {
    size_t digits = 0, padding = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '=')
            padding++;
        else if (!padding && text.data[i] && strchr(BASE64_DIGITS, text.data[i]))
            digits++;
        else if (!text.data[i] || !strchr(" \t\r\n", text.data[i]))
            return false;
    }
    return !padding || (padding <= 2 && (digits + padding) % 4 == 0);
}

static Status to_binary(Call *call) {
    Slice format = call->argument_count > 1 ? call->in[1].bytes : SLICE("hex");
    if (slice_is_word(format, "utf-8") || slice_is_word(format, "utf8"))
        return give_bytes(call, call->in[0].bytes);
    if (slice_is_word(format, "hex"))
        TRY(unhex(call));
    else if (slice_is_word(format, "base64") && is_strict_base64(call->in[0].bytes))
        return unbase64(call);
    if (slice_is_word(format, "hex") && !call->out.is_null)
        return STATUS_OK;
    return error_set(call->err, ERR_CONVERSION_INVALID_INPUT,
                     "the value %s is not in the format %.*s; try_to_binary gives NULL instead",
                     call_argument_text(call, 0).text, SLICE_ARGS(format));
}

static Status bind_to_binary(Binding *binding) {
    Value format = VALUE_NULL;
    if (binding->count > 1)
        TRY(bind_literal(binding, 1, &format));
    if (format.is_null || binding->call->function->flags & FUNCTION_TRY ||
        slice_is_word(format.bytes, "hex") || slice_is_word(format.bytes, "base64") ||
        slice_is_word(format.bytes, "utf-8") || slice_is_word(format.bytes, "utf8"))
        return STATUS_OK;
    return error_set(binding->err, ERR_DATATYPE_MISMATCH__INVALID_ARG_VALUE,
                     "the format of to_binary is 'hex', 'base64' or 'utf-8', but got '%.*s'",
                     SLICE_ARGS(format.bytes));
}

const Function ENCODING_FUNCTIONS[] = {
    {"ascii", "string -> int", "The code point of the first character", .row = ascii},
    {"base64", "binary -> string", "Bytes in base 64", .row = base64},
    {"char", "long -> string", "The same as chr", .row = character},
    {"chr", "long -> string", "The character with a code, modulo 256", .row = character},
    {"decode", "any any any*",
     "Text from bytes in a character set; or, of more arguments, the result that follows a match",
     decode_bytes, .bind = bind_decode, .flags = FUNCTION_CAN_FAIL},
    {"encode", "string string -> binary", "Text as bytes in a character set", encode_text,
     .flags = FUNCTION_CAN_FAIL},
    {"hex", "any -> string", "A number or bytes in hexadecimal", hex, .bind = bind_hex},
    {"to_binary", "string string? -> binary", "Bytes from hex, base64 or utf-8", to_binary,
     .bind = bind_to_binary, .flags = FUNCTION_CAN_FAIL},
    {"try_to_binary", "string string? -> binary", "As to_binary, but NULL for a bad text",
     to_binary, .bind = bind_to_binary, .flags = FUNCTION_TRY},
    {"unbase64", "string -> binary", "Bytes from base 64", unbase64, .flags = FUNCTION_CAN_FAIL},
    {"unhex", "string -> binary", "Bytes from hexadecimal", unhex, .flags = FUNCTION_GIVES_NULL},
    {0},
};
