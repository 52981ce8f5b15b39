/* format_string: the conversions of java.util.Formatter, for text and numbers.
 *
 *     %[index$][flags][width][.precision]conversion */
#include <ctype.h>
#include <math.h>
#include <utf8proc.h>

#include "column/text.h"
#include "expr/functions/digits.h"
#include "expr/functions/strings.h"

typedef struct Specifier {
    Slice flags;
    int64_t index, width, precision; /* -1 if not given */
    char conversion;                 /* in lower case */
    bool upper;
    size_t zeros_at; /* where in the text zeros would pad a number; else SIZE_MAX */
} Specifier;

static bool has_flag(const Specifier *specifier, char flag) {
    return memchr(specifier->flags.data, flag, specifier->flags.size);
}

static int64_t read_count(Slice *rest) {
    int64_t count = -1;
    for (; rest->size && isdigit((uint8_t)*rest->data); *rest = slice_from(*rest, 1))
        count = MIN(MAX(count, 0) * 10 + (*rest->data - '0'), INT32_MAX);
    return count;
}

static bool read_mark(Slice *rest, const char *marks) {
    bool found = rest->size && *rest->data && strchr(marks, *rest->data);
    *rest = slice_from(*rest, found);
    return found;
}

static bool read_specifier(Slice *rest, Specifier *out) {
    Slice ahead = *rest;
    *out = (Specifier){.index = read_count(&ahead), .precision = -1};
    if (out->index >= 0 && read_mark(&ahead, "$"))
        *rest = ahead;
    else
        out->index = -1;
    for (out->flags.data = rest->data; read_mark(rest, "-#+ 0,(<");)
        out->flags.size++;
    out->width = read_count(rest);
    if (read_mark(rest, ".") && (out->precision = read_count(rest)) < 0)
        return false;
    if (!read_mark(rest, "sSbBcCdoxXeEfgG%n"))
        return false;
    out->upper = rest->data[-1] != '%' && rest->data[-1] < 'a';
    out->conversion = (char)(rest->data[-1] | 0x20);
    return (out->width >= 0 || !(has_flag(out, '-') || has_flag(out, '0'))) &&
           !(has_flag(out, '-') && has_flag(out, '0')) &&
           (out->precision < 0 || strchr("sbefg", out->conversion)) &&
           (!has_flag(out, '0') || strchr("doxefg", out->conversion));
}

static Status append_sign(Call *call, Specifier *specifier, bool negative) {
    const char *sign = negative                   ? (has_flag(specifier, '(') ? "(" : "-")
                       : has_flag(specifier, '+') ? "+"
                       : has_flag(specifier, ' ') ? " "
                                                  : "";
    TRY(call_append(call, slice_of(sign)));
    specifier->zeros_at = call->text.size;
    return STATUS_OK;
}

static Status append_unsigned(Call *call, Specifier *specifier, const Type *type, Int128 integer) {
    unsigned long long bits = (uint64_t)integer & (UINT64_MAX >> (64 - 8 * type_width(type)));
    bool octal = specifier->conversion == 'o';
    if (has_flag(specifier, '#'))
        TRY(call_append(call, octal ? SLICE("0") : SLICE("0x")));
    specifier->zeros_at = call->text.size;
    return bytes_printf(&call->text, call->err, octal ? "%llo" : "%llx", bits);
}

static Status append_magnitude(Call *call, const Specifier *specifier, Digits digits) {
    char conversion = specifier->conversion;
    int64_t places = conversion == 'd' ? 0 : specifier->precision < 0 ? 6 : specifier->precision;
    if (conversion == 'g') {
        places = MAX(places, 1);
        digits_round(&digits, places - digits.point, false);
        conversion = digits.point > -4 && digits.point <= places ? 'f' : 'e';
        places -= conversion == 'f' && digits.count ? digits.point : 1;
    }
    digits_round(&digits, conversion == 'e' ? places + 1 - digits.point : places, false);
    if (conversion != 'e')
        return append_digits(call, &digits,
                             (DigitLayout){1, places, has_flag(specifier, ',') ? 3 : 0});
    int exponent = digits.count ? digits.point - 1 : 0;
    digits.point = 1;
    TRY(append_digits(call, &digits, (DigitLayout){1, places, 0}));
    return bytes_printf(&call->text, call->err, "e%+03d", exponent);
}

static Status append_signed(Call *call, Specifier *specifier, const Type *type, Value value) {
    Digits digits = {.negative = value.real < 0};
    bool finite = !type_is_float(type) || isfinite(value.real);
    if (!finite && isnan(value.real))
        return call_append(call, SLICE("NaN"));
    if (finite)
        TRY(digits_of(call, type, value, &digits));
    TRY(append_sign(call, specifier, digits.negative));
    if (!finite)
        specifier->zeros_at = SIZE_MAX;
    TRY(finite ? append_magnitude(call, specifier, digits) : call_append(call, SLICE("Infinity")));
    return digits.negative && has_flag(specifier, '(') ? call_append(call, SLICE(")")) : STATUS_OK;
}

static Status append_character(Call *call, Int128 code_point) {
    uint8_t bytes[4];
    utf8proc_ssize_t size = utf8proc_encode_char((int32_t)code_point, bytes);
    return call_append(call, (Slice){(const char *)bytes, size});
}

/* Spark hands Java a date, a time or an interval as the number that it stores. */
static const Type *formatted_type(const Type *type) {
    if (!type_is_datetime(type) && !type_is_interval(type))
        return type;
    return type_simple(type->physical == PHYSICAL_I32 ? TYPE_INT : TYPE_LONG);
}

static Status append_argument(Call *call, Specifier *specifier, size_t index) {
    const Type *type = formatted_type(argument_type(call->expr, index));
    Value value = call->in[index];
    char conversion = specifier->conversion;
    size_t start = call->text.size;
    if (conversion == 'b') {
        bool holds = !value.is_null && (type->kind != TYPE_BOOLEAN || value.integer);
        TRY(call_append(call, holds ? SLICE("true") : SLICE("false")));
    } else if (value.is_null) {
        TRY(call_append(call, SLICE("null")));
    } else if (conversion == 's' && !type_is_nested(type) && type->kind != TYPE_BINARY) {
        TRY(text_print(type, value, NULL, &call->text, call->err));
    } else if (strchr("cdox", conversion) && type_is_integer(type)) {
        return conversion == 'c'   ? append_character(call, value.integer)
               : conversion == 'd' ? append_signed(call, specifier, type, value)
                                   : append_unsigned(call, specifier, type, value.integer);
    } else if (strchr("efg", conversion) && type_is_numeric(type) && !type_is_integer(type)) {
        return append_signed(call, specifier, type, value);
    } else {
        return error_set(call->err, ERR_INVALID_PARAMETER_VALUE, "%s cannot show %s with %%%c",
                         call->function->name, type_name(argument_type(call->expr, index)).text,
                         conversion);
    }
    if (specifier->precision >= 0)
        call->text.size = utf8_skip(bytes_slice(&call->text), start, specifier->precision);
    return STATUS_OK;
}

/* Changes the case of the text from `start` on, and brings it to its width. */
static Status finish_field(Call *call, const Specifier *specifier, size_t start) {
    Bytes *text = &call->text;
    if (specifier->upper) {
        SCOPED(bytes_release) Bytes upper = {.budget = call->budget};
        TRY(append_in_case(slice_from(bytes_slice(text), start), CASE_UPPER, &upper, call->err));
        text->size = start;
        TRY(call_append(call, bytes_slice(&upper)));
    }
    int64_t missing = specifier->width - (int64_t)utf8_length(slice_from(bytes_slice(text), start));
    if (missing <= 0)
        return STATUS_OK;
    bool zeros = has_flag(specifier, '0') && specifier->zeros_at != SIZE_MAX;
    size_t end = text->size, at = has_flag(specifier, '-') ? end
                                  : zeros                  ? specifier->zeros_at
                                                           : start;
    TRY(call_append_repeated(call, ' ', missing));
    memmove(text->data + at + missing, text->data + at, end - at);
    memset(text->data + at, zeros ? '0' : ' ', missing);
    return STATUS_OK;
}

static Status fail_format(Call *call, const char *reason) {
    return error_set(call->err, ERR_INVALID_PARAMETER_VALUE, "the format %s of %s has %s",
                     call_argument_text(call, 0).text, call->function->name, reason);
}

Status format_string(Call *call) {
    if (call->in[0].is_null)
        return give_null(call);
    Slice rest = call->in[0].bytes;
    int64_t next = 1, last = 0;
    for (const char *mark; (mark = memchr(rest.data, '%', rest.size));) {
        TRY(call_append(call, (Slice){rest.data, (size_t)(mark - rest.data)}));
        rest = slice_from(rest, (size_t)(mark - rest.data) + 1);
        Specifier specifier;
        size_t start = call->text.size;
        if (!read_specifier(&rest, &specifier))
            return fail_format(call, "a % that starts none of %s %d %x %o %f %e %g %c %b %n %%");
        if (!specifier.index)
            return error_set(call->err, ERR_INVALID_PARAMETER_VALUE__ZERO_INDEX,
                             "the arguments of a format count from %%1$, not %%0$");
        specifier.zeros_at = SIZE_MAX;
        if (specifier.conversion == '%' || specifier.conversion == 'n') {
            TRY(call_append(call, specifier.conversion == '%' ? SLICE("%") : SLICE("\n")));
        } else {
            if (!has_flag(&specifier, '<'))
                last = specifier.index > 0 ? specifier.index : next++;
            if (!last || (size_t)last >= call->argument_count)
                return fail_format(call, "more specifiers than there are values");
            TRY(append_argument(call, &specifier, last));
        }
        TRY(finish_field(call, &specifier, start));
    }
    TRY(call_append(call, rest));
    return give_text(call);
}
