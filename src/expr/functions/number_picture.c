/* to_number and to_char, whose formats are pictures of a number:
 *
 *     [MI | S] [$] [0 9 , G]... [. D] [0 9]... [$] [PR | MI | S] */
#include <ctype.h>

#include "column/decimal.h"
#include "expr/functions/digits.h"

enum { PICTURE_BYTES = 128 };

/* One byte a token: 0 9 , . $ S, M for MI, and < and > for the two halves of PR. All the digits of
 * a group that starts with 0 are 0, and the rest are 9. */
typedef struct Picture {
    char tokens[PICTURE_BYTES + 2];
    int whole, places;
} Picture;

/* A ? stands for what is no token. */
static void read_tokens(Slice text, char *tokens) {
    bool has_point = false;
    for (size_t count = 0; text.size; count++) {
        char token = (char)toupper((uint8_t)*text.data);
        Slice pair = {text.data, MIN(text.size, 2)};
        bool is_pair = slice_is_word(pair, "MI") || slice_is_word(pair, "PR");
        if (is_pair)
            token = token == 'M' ? 'M' : '>';
        else if (token == 'G' || token == 'D')
            token = token == 'G' ? ',' : '.';
        else if (!token || !strchr("09,.$S", token))
            token = '?';
        if (isdigit(token) && (has_point || (count && isdigit(tokens[count - 1]))))
            token = (char)(has_point ? '9' : tokens[count - 1]);
        has_point |= token == '.';
        tokens[count] = token;
        text = slice_from(text, 1 + is_pair);
    }
}

static bool follows_grammar(const char *tokens) {
    static const char *const PARTS[] = {"SM", "$", "09,", ".", "9", "$", "SM>"};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        size_t run = strspn(tokens, PARTS[i]);
        tokens += isdigit(*PARTS[i]) ? run : run > 0;
    }
    return !*tokens;
}

static const char *find_fault(const char *tokens, ErrorClass *out) {
    const char *digit = strpbrk(tokens, "09"), *point = strchr(tokens, '.');
    const char *dollar = strchr(tokens, '$');
    *out = ERR_INVALID_FORMAT__EMPTY;
    if (!*tokens)
        return "it is empty";
    *out = ERR_INVALID_FORMAT__WRONG_NUM_DIGIT;
    if (!digit)
        return "it has no digit";
    *out = ERR_INVALID_FORMAT__CUR_MUST_BEFORE_DIGIT;
    if (dollar && dollar > digit)
        return "the $ must come before the digits";
    *out = ERR_INVALID_FORMAT__CUR_MUST_BEFORE_DEC;
    if (dollar && point && dollar > point)
        return "the $ must come before the point";
    *out = ERR_INVALID_FORMAT__CONT_THOUSANDS_SEPS;
    for (const char *comma = tokens; (comma = strchr(comma, ',')); comma++)
        if (comma == tokens || !isdigit(comma[-1]) || !isdigit(comma[1]))
            return "a separator must stand between digits";
    *out = ERR_INVALID_FORMAT__THOUSANDS_SEPS_MUST_BEFORE_DEC;
    if (point && strchr(point, ','))
        return "no separator may follow the point";
    *out = ERR_INVALID_FORMAT__WRONG_NUM_TOKEN;
    for (const char *single = ".SM$>"; *single; single++)
        if (strchr(tokens, *single) != strrchr(tokens, *single))
            return "it has a sign, a point or a $ twice";
    *out = ERR_INVALID_FORMAT__UNEXPECTED_TOKEN;
    return follows_grammar(tokens) ? NULL : "its form is [MI|S] [$] digits [. digits] [PR|MI|S]";
}

static Status read_picture(Slice text, Picture *out, Error *err) {
    *out = (Picture){0};
    if (text.size > PICTURE_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a number's format is longer than %d characters",
                         PICTURE_BYTES);
    read_tokens(text, out->tokens);
    ErrorClass error_class;
    const char *fault = find_fault(out->tokens, &error_class);
    if (fault)
        return error_set(err, error_class, "the format '%.*s' is invalid: %s", SLICE_ARGS(text),
                         fault);
    if (strchr(out->tokens, '>')) {
        memmove(out->tokens + 1, out->tokens, PICTURE_BYTES);
        out->tokens[0] = '<';
    }
    int *count = &out->whole;
    for (const char *token = out->tokens; *token; token++) {
        count = *token == '.' ? &out->places : count;
        *count += isdigit(*token) != 0;
    }
    return STATUS_OK;
}

static Status bind_picture(Binding *binding, Picture *out) {
    Value format;
    TRY(bind_literal(binding, 1, &format));
    return read_picture(format.is_null ? SLICE("9") : format.bytes, out, binding->err);
}

static Status call_picture(Call *call, const Picture **out) {
    if (!call->state) {
        TRY(call_keep_state(call, sizeof(Picture), NULL));
        TRY(read_picture(call->in[1].bytes, call->state, call->err));
    }
    *out = call->state;
    return STATUS_OK;
}

/* ---- Reading. ---- */

Status bind_to_number(Binding *binding) {
    Picture picture;
    TRY(bind_picture(binding, &picture));
    if (picture.whole + picture.places > DECIMAL_MAX_PRECISION)
        return error_set(binding->err, ERR_DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION,
                         "the format of %s has more than %d digits", binding->name,
                         DECIMAL_MAX_PRECISION);
    binding->call->type = type_decimal(picture.whole + picture.places, picture.places);
    return STATUS_OK;
}

/* Takes the digits, commas and spaces that follow, and matches them to `tokens` from the right. */
static bool read_groups(Slice *rest, Slice tokens, UInt128 *value, int *digit_count) {
    Slice run = {rest->data, 0};
    for (; run.size < rest->size; run.size++) {
        uint8_t byte = (uint8_t)run.data[run.size];
        if (isdigit(byte)) {
            *value = *value * 10 + (byte - '0');
            ++*digit_count;
        } else if (byte != ',' && !isspace(byte)) {
            break;
        }
    }
    *rest = slice_from(*rest, run.size);
    while (run.size--) {
        bool is_comma = run.data[run.size] == ',';
        if (isspace((uint8_t)run.data[run.size]))
            continue;
        while (is_comma && tokens.size && tokens.data[tokens.size - 1] == '9')
            tokens.size--;
        if (!tokens.size || (tokens.data[--tokens.size] == ',') != is_comma)
            return false;
    }
    return !memchr(tokens.data, '0', tokens.size);
}

static bool take(Slice *rest, char byte) {
    bool found = rest->size && *rest->data == byte;
    *rest = slice_from(*rest, found);
    return found;
}

static bool read_number(const Picture *picture, Slice rest, Int128 *out) {
    UInt128 value = 0;
    int counts[2] = {0}; /* of digits before the point and after it */
    bool negative = false, bracketed = false, past_point = false;
    for (const char *token = picture->tokens; *token; token++) {
        Slice group = {token, strspn(token, "09,")};
        if (group.size) {
            if (!read_groups(&rest, group, &value, &counts[past_point]))
                return false;
            token += group.size - 1;
        } else if (*token == 'S' || *token == 'M') {
            negative ^= !(*token == 'S' && take(&rest, '+')) && take(&rest, '-');
        } else {
            bool found = take(&rest, *token);
            if ((*token == '$' && !found) || (*token == '>' && found != bracketed))
                return false;
            bracketed |= *token == '<' && found;
            past_point |= *token == '.';
        }
    }
    *out = (Int128)value * DECIMAL_POWERS[picture->places - counts[1]];
    *out = negative != bracketed ? -*out : *out;
    return !rest.size && (counts[0] || counts[1]);
}

Status to_number(Call *call) {
    const Picture *picture;
    TRY(call_picture(call, &picture));
    if (read_number(picture, call->in[0].bytes, &call->out.integer))
        return STATUS_OK;
    return error_set(call->err, ERR_INVALID_FORMAT__MISMATCH_INPUT,
                     "the text %s does not fit the format %s", call_argument_text(call, 0).text,
                     call_argument_text(call, 1).text);
}

/* ---- Writing. A sign moves across spaces until it is next to the digits. ---- */

static void put_space(Bytes *text) {
    size_t at = text->size++;
    for (; at && strchr("+-<", text->data[at - 1]); at--)
        text->data[at] = text->data[at - 1];
    text->data[at] = ' ';
}

static void put_sign(Bytes *text, char sign) {
    size_t at = text->size;
    text->data[text->size++] = ' ';
    while (at && text->data[at - 1] == ' ')
        at--;
    text->data[at] = (uint8_t)sign;
}

static void put_mark(Bytes *text, char token, bool negative) {
    uint8_t last = text->size ? text->data[text->size - 1] : 0;
    if (token == '.' && last == ' ')
        text->data[text->size - 1] = '0';
    if (last == '.' && strchr("SM>", token))
        text->data[text->size - 1] = ' ';
    if (token == 'S' || (negative && (token == 'M' || token == '>')))
        put_sign(text, (char)(token == '>' ? '>' : negative ? '-' : '+'));
    else if (token == 'M' || token == '>')
        for (int i = 0; i <= (token == '>'); i++)
            text->data[text->size++] = ' ';
    else if (token == ',' && !isdigit(last))
        put_space(text);
    else if (token != '<' || negative)
        text->data[text->size++] = (uint8_t)token;
}

Status to_char(Call *call) {
    const Picture *picture;
    Digits digits;
    Bytes *text = &call->text;
    TRY(call_picture(call, &picture));
    TRY(digits_of(call, argument_type(call->expr, 0), call->in[0], &digits));
    TRY(bytes_reserve(text, sizeof picture->tokens + 1, call->err));
    bool overflows = digits.point > picture->whole || digits.count - digits.point > picture->places;
    int place = picture->whole;
    for (const char *token = picture->tokens; *token; token++) {
        if (!isdigit(*token))
            put_mark(text, *token, digits.negative);
        else if (--place >= MAX(digits.point, 0) && *token == '9' && !overflows)
            put_space(text);
        else
            text->data[text->size++] = (uint8_t)(overflows ? '#' : digit_at(&digits, place));
    }
    if (text->data[text->size - 1] == '.')
        text->data[text->size - 1] = ' ';
    return give_text(call);
}

/* Spark also names the column after the other function. */
static Status bind_as_named(Binding *binding, const char *name, Exprs arguments) {
    TRY(expr_call(binding->context, name, arguments, &binding->replacement, binding->err));
    binding->call->written = binding->replacement;
    return STATUS_OK;
}

static Status bind_bytes_to_char(Binding *binding) {
    Value format;
    TRY(bind_literal(binding, 1, &format));
    Slice name = format.is_null ? SLICE("") : format.bytes;
    if (slice_is_word(name, "utf-8"))
        return bind_as_named(binding, "decode", binding->call->arguments);
    if (!slice_is_word(name, "hex") && !slice_is_word(name, "base64"))
        return error_set(binding->err, ERR_INVALID_PARAMETER_VALUE__BINARY_FORMAT,
                         "the format of bytes is 'base64', 'hex' or 'utf-8', but got '%.*s'",
                         SLICE_ARGS(name));
    return bind_as_named(binding, slice_is_word(name, "hex") ? "hex" : "base64",
                         EXPRS(binding->arguments[0]));
}

Status bind_to_char(Binding *binding) {
    const Type *type = binding->arguments[0]->type;
    Picture picture;
    if (type->kind == TYPE_BINARY)
        return bind_bytes_to_char(binding);
    if (type_is_datetime(type))
        return bind_as_named(binding, "date_format", binding->call->arguments);
    if (type->kind == TYPE_STRING || type->kind == TYPE_NULL)
        TRY(bind_coerce(binding, 0, type_decimal(DECIMAL_MAX_PRECISION, 18)));
    if (type_is_float(type))
        TRY(bind_coerce(binding, 0,
                        type->kind == TYPE_FLOAT ? type_decimal(14, 7) : type_decimal(30, 15)));
    TRY(bind_signature(binding, "number string"));
    return bind_picture(binding, &picture);
}
