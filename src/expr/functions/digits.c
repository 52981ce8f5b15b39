/* Rounds and lays out decimal digits; format_number; and the table of formatting functions. */
#include "expr/functions/digits.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "column/text.h"

static void drop_last_zeros(Digits *digits) {
    while (digits->count && digits->text[digits->count - 1] == '0')
        digits->count--;
    if (!digits->count)
        digits->point = 0;
}

/* From "-1.50E3". Any other mark is the point, whatever the locale made it. */
static void read_digits(const char *text, Digits *digits) {
    bool in_fraction = false;
    digits->count = digits->point = 0;
    digits->negative = *text == '-';
    for (text += digits->negative; *text && *text != 'E'; text++) {
        if (!isdigit((uint8_t)*text)) {
            in_fraction = true;
        } else if (digits->count || *text != '0') {
            digits->text[digits->count++] = *text;
            digits->point += !in_fraction;
        } else {
            digits->point -= in_fraction;
        }
    }
    digits->point += *text ? (int)strtol(text + 1, NULL, 10) : 0;
    drop_last_zeros(digits);
}

Status digits_of(Call *call, const Type *type, Value value, Digits *out) {
    size_t start = call->text.size;
    *out = (Digits){.inexact = type_is_float(type), .real = value.real};
    TRY(text_print(out->inexact ? type_simple(TYPE_DOUBLE) : type, value, NULL, &call->text,
                   call->err));
    read_digits(bytes_text(&call->text) + start, out);
    call->text.size = start;
    return STATUS_OK;
}

/* Whether digits that end in a 5 round up at it. */
static bool tie_rounds_up(const Digits *digits) {
    if (digits->inexact) {
        enum { ENOUGH_PLACES = 40 };
        char text[ENOUGH_PLACES + 32];
        Digits exact;
        snprintf(text, sizeof text, "%.*E", ENOUGH_PLACES, digits->real);
        read_digits(text, &exact);
        int order =
            slice_compare((Slice){exact.text, exact.count}, (Slice){digits->text, digits->count});
        if (order)
            return order > 0;
    }
    return digits->count > 1 && digits->text[digits->count - 2] % 2;
}

void digits_round(Digits *digits, int64_t places, bool to_even) {
    int64_t kept = digits->point + places;
    if (kept >= digits->count)
        return;
    bool up = kept >= 0 && digits->text[kept] >= '5';
    if (up && to_even && digits->text[kept] == '5' && kept + 1 == digits->count)
        up = tie_rounds_up(digits);
    digits->count = (int)MAX(kept, 0);
    while (up && digits->count && digits->text[digits->count - 1] == '9')
        digits->count--;
    if (up && digits->count) {
        digits->text[digits->count - 1]++;
    } else if (up) {
        digits->text[digits->count++] = '1';
        digits->point++;
    }
    drop_last_zeros(digits);
}

Status append_digits(Call *call, const Digits *digits, DigitLayout layout) {
    int64_t whole = MAX(digits->point, layout.least_whole);
    size_t most = (size_t)(2 * whole + 1 + layout.places);
    TRY(call_check_size(call, call->text.size + most));
    TRY(bytes_reserve(&call->text, most, call->err));
    Bytes *text = &call->text;
    for (int64_t place = whole - 1; place >= -layout.places; place--) {
        if (place == -1)
            text->data[text->size++] = '.';
        text->data[text->size++] = (uint8_t)digit_at(digits, place);
        if (layout.group && place > 0 && place % layout.group == 0)
            text->data[text->size++] = ',';
    }
    return STATUS_OK;
}

/* ---- format_number, by a pattern of Java's DecimalFormat. ---- */

typedef struct NumberPattern {
    Slice prefix, suffix;
    DigitLayout layout; /* with the most places */
    int64_t least_places;
    bool ends_in_point;
} NumberPattern;

static bool is_digit_mark(char byte) {
    return byte && strchr("#0,.", byte);
}

static bool read_pattern(Slice text, NumberPattern *out) {
    size_t start = 0;
    while (start < text.size && !is_digit_mark(text.data[start]))
        start++;
    *out = (NumberPattern){.prefix = {text.data, start}};
    bool has_comma = false, has_point = false, has_hash = false;
    for (; start < text.size && is_digit_mark(text.data[start]); start++) {
        char mark = text.data[start];
        if (has_point && (mark == '.' || mark == ','))
            return false;
        has_point |= mark == '.';
        has_comma |= mark == ',';
        out->ends_in_point = mark == '.';
        if (!has_point) {
            out->layout.group = mark == ',' ? 0 : out->layout.group + has_comma;
            out->layout.least_whole += mark == '0';
            has_hash |= mark == '#';
        } else if (mark != '.') {
            out->layout.places++;
            out->least_places += mark == '0';
        }
    }
    /* Java makes up for a pattern with a point and no 0. */
    if (has_point && !out->layout.least_whole && !out->least_places) {
        out->layout.least_whole = has_hash;
        out->least_places = !has_hash;
    }
    out->suffix = slice_from(text, start);
    for (size_t i = 0; i < out->suffix.size; i++)
        if (is_digit_mark(out->suffix.data[i]) || out->suffix.data[i] == ';')
            return false;
    return out->prefix.size < text.size && !memchr(text.data, '\'', text.size);
}

static Status append_number(Call *call, NumberPattern pattern, bool is_percent) {
    const Type *type = argument_type(call->expr, 0);
    Value number = call->in[0];
    if (type_is_float(type)) {
        number.real *= is_percent ? 100 : 1;
        if (isnan(number.real))
            return call_append(call, SLICE("NaN"));
    }
    Digits digits = {.negative = number.real < 0};
    bool infinite = type_is_float(type) && isinf(number.real);
    if (!infinite)
        TRY(digits_of(call, type, number, &digits));
    digits.point += is_percent && !digits.inexact && digits.count ? 2 : 0;
    digits_round(&digits, pattern.layout.places, true);
    pattern.layout.places = MAX(digits.count - digits.point, pattern.least_places);
    if (!pattern.layout.places)
        pattern.layout.least_whole = MAX(pattern.layout.least_whole, 1);
    TRY(call_append(call, digits.negative ? SLICE("-") : SLICE("")));
    TRY(call_append(call, pattern.prefix));
    TRY(infinite ? call_append(call, SLICE("∞")) : append_digits(call, &digits, pattern.layout));
    TRY(call_append(call, pattern.ends_in_point ? SLICE(".") : SLICE("")));
    return call_append(call, pattern.suffix);
}

static Status format_number(Call *call) {
    enum { MOST_PLACES = 340 };
    NumberPattern pattern = {SLICE(""), SLICE(""), {1, 0, 3}, 0, false};
    Value format = call->in[1];
    bool has_pattern = argument_type(call->expr, 1)->kind == TYPE_STRING;
    if (!has_pattern && format.integer < 0)
        return give_null(call);
    if (!has_pattern)
        pattern.layout.places = pattern.least_places = (int)MIN(format.integer, MOST_PLACES);
    else if (format.bytes.size && !read_pattern(format.bytes, &pattern))
        return error_set(call->err, ERR_UNSUPPORTED_FEATURE,
                         "format_number takes a pattern of # 0 , and . with plain text around it, "
                         "but got %s",
                         call_argument_text(call, 1).text);
    TRY(append_number(call, pattern,
                      has_pattern && memchr(format.bytes.data, '%', format.bytes.size)));
    return give_text(call);
}

static Status bind_format_number(Binding *binding) {
    return binding->arguments[1]->type->kind == TYPE_STRING ? STATUS_OK
                                                            : bind_signature(binding, "any int");
}

#define FORMAT_STRING(name)                                                                        \
    {                                                                                              \
        name, "string any* -> string", "Values laid out by a format, as Java's printf does it",    \
            format_string, .flags = FUNCTION_SEES_NULL | FUNCTION_CAN_FAIL                         \
    }
#define TO_CHAR(name)                                                                              \
    {                                                                                              \
        name, "any string -> string", "A number, a time or bytes as text, by a format", to_char,   \
            .bind = bind_to_char                                                                   \
    }

const Function FORMAT_FUNCTIONS[] = {
    {"format_number", "number any -> string",
     "A number with commas and so many places, or by a pattern", format_number,
     .bind = bind_format_number, .flags = FUNCTION_GIVES_NULL | FUNCTION_CAN_FAIL},
    FORMAT_STRING("format_string"),
    FORMAT_STRING("printf"),
    TO_CHAR("to_char"),
    {"to_number", "string string", "A decimal from text, by a format such as '$9,999.99'",
     to_number, .bind = bind_to_number, .flags = FUNCTION_CAN_FAIL},
    TO_CHAR("to_varchar"),
    {"try_to_number", "string string", "As to_number, but NULL for a text that does not fit",
     to_number, .bind = bind_to_number, .flags = FUNCTION_TRY},
    {0},
};
