/* Measuring, cutting, joining and searching strings. Positions count characters from 1, or bytes
 * in a BINARY. */
#include "expr/functions/nested.h"
#include "expr/functions/strings.h"
#include "expr/functions/support.h"

static bool is_binary(const Call *call) {
    return argument_type(call->expr, 0)->kind == TYPE_BINARY;
}

static size_t length_of(const Call *call, Slice text) {
    return is_binary(call) ? text.size : utf8_length(text);
}

static size_t skip(const Call *call, Slice text, size_t offset, uint64_t count) {
    return is_binary(call) ? offset + MIN(count, text.size - offset)
                           : utf8_skip(text, offset, count);
}

static Slice between(Slice text, size_t start, size_t end) {
    return (Slice){text.data + start, end - start};
}

static int64_t integer_or(const Call *call, size_t index, int64_t otherwise) {
    return index < call->argument_count ? (int64_t)call->in[index].integer : otherwise;
}

static Slice bytes_or(const Call *call, size_t index, Slice otherwise) {
    return index < call->argument_count ? call->in[index].bytes : otherwise;
}

static Status length(Call *call) {
    return give_integer(call, length_of(call, call->in[0].bytes));
}

/* The variant is how many to count for a byte. */
static Status byte_length(Call *call) {
    return give_checked(call, (Int128)call->in[0].bytes.size * call->variant);
}

static Status change_case(Call *call) {
    TRY(append_in_case(call->in[0].bytes, call->variant, &call->text, call->err));
    return give_text(call);
}

enum { SIDE_LEFT = 1, SIDE_RIGHT = 2, SIDE_BOTH = 3, CHARACTERS_LAST = 4 };

static bool is_trimmed(const Call *call, Slice character) {
    if (call->argument_count == 1)
        return slice_equals(character, SLICE(" "));
    return text_find(call->in[(call->variant & CHARACTERS_LAST) != 0].bytes, 0, character) !=
           NOT_FOUND;
}

static Status trim(Call *call) {
    bool text_last = call->argument_count == 2 && !(call->variant & CHARACTERS_LAST);
    Slice text = call->in[text_last].bytes;
    while (call->variant & SIDE_LEFT && text.size && is_trimmed(call, utf8_character(text, 0)))
        text = slice_from(text, utf8_skip(text, 0, 1));
    while (call->variant & SIDE_RIGHT && text.size &&
           is_trimmed(call, slice_from(text, utf8_back(text, text.size))))
        text.size = utf8_back(text, text.size);
    return give_bytes(call, text);
}

static Slice cut(const Call *call, Slice text, int64_t position, int64_t count) {
    int64_t start = position < 0 ? (int64_t)length_of(call, text) + position : MAX(position - 1, 0);
    int64_t end = start + count;
    start = MAX(start, 0);
    size_t offset = skip(call, text, 0, (uint64_t)start);
    return between(text, offset, skip(call, text, offset, (uint64_t)MAX(end - start, 0)));
}

static Status substring(Call *call) {
    return give_bytes(
        call, cut(call, call->in[0].bytes, integer_or(call, 1, 1), integer_or(call, 2, INT32_MAX)));
}

static Status end_part(Call *call) {
    int64_t count = MAX(integer_or(call, 1, 0), 0);
    return give_bytes(call,
                      cut(call, call->in[0].bytes, call->variant == SIDE_LEFT ? 1 : -count, count));
}

static Status overlay(Call *call) {
    Slice text = call->in[0].bytes, insert = call->in[1].bytes;
    int64_t position = integer_or(call, 2, 1), count = integer_or(call, 3, -1);
    if (count < 0)
        count = (int64_t)length_of(call, insert);
    TRY(call_append(call, cut(call, text, 1, position - 1)));
    TRY(call_append(call, insert));
    TRY(call_append(call, cut(call, text, position + count, INT32_MAX)));
    return give_text(call);
}

Status bind_bytes(Binding *binding) {
    bool binary = binding->count > 0;
    for (size_t i = 0; i < binding->count; i++)
        binary &= binding->arguments[i]->type->kind == TYPE_BINARY;
    for (size_t i = 0; i < binding->count && !binary; i++) {
        if (type_is_nested(binding->arguments[i]->type))
            return bind_fail(binding, i, "a STRING");
        TRY(bind_coerce(binding, i, type_simple(TYPE_STRING)));
    }
    if (!binding->call->type)
        binding->call->type = type_simple(binary ? TYPE_BINARY : TYPE_STRING);
    return STATUS_OK;
}

static Status bind_concat(Binding *binding) {
    for (size_t i = 0; i < binding->count; i++)
        if (binding->arguments[i]->type->kind == TYPE_ARRAY)
            return bind_as(binding, &CONCAT_ARRAYS_FUNCTION, binding->call->arguments);
    return bind_bytes(binding);
}

static Status concat(Call *call) {
    const Value *parts = call->in, *end = parts + call->argument_count;
    size_t size = 0;
    char *out;
    for (const Value *part = parts; part != end; part++)
        size += part->bytes.size;
    TRY(extend_text(call, size, &out));
    for (const Value *part = parts; part != end; part++)
        out = copy_padded(out, part->bytes);
    return STATUS_OK;
}

/* Both are parts of arguments. */
static ALWAYS_INLINE Status append_pair(Call *call, Slice first, Slice second) {
    char *out;
    TRY(extend_text(call, first.size + second.size, &out));
    copy_padded(copy_padded(out, first), second);
    return STATUS_OK;
}

static Status bind_concat_with(Binding *binding) {
    const Type *string = type_simple(TYPE_STRING), *strings;
    TRY(type_array(binding->context->arena, string, true, &strings, binding->err));
    for (size_t i = 1; i < binding->count; i++) {
        const Type *type = binding->arguments[i]->type;
        if (type_is_nested(type) && type->kind != TYPE_ARRAY)
            return bind_fail(binding, i, "a STRING or an ARRAY of them");
        TRY(bind_coerce(binding, i, type->kind == TYPE_ARRAY ? strings : string));
    }
    binding->call->nullable = binding->arguments[0]->nullable;
    return STATUS_OK;
}

static Status concat_with(Call *call) {
    if (call->in[0].is_null)
        return give_null(call);
    Slice separator = {call->in[0].bytes.data, 0};
    for (size_t i = 1; i < call->argument_count; i++) {
        const Vector *parts = call->arguments[i];
        ListEntry entry = {call->row, !call->in[i].is_null};
        if (entry.length && parts->type->kind == TYPE_ARRAY) {
            entry = VECTOR_AT(parts, ListEntry, call->row);
            parts = parts->children[0];
        }
        for (uint32_t row = entry.offset; row < entry.offset + entry.length; row++) {
            if (vector_is_null(parts, row))
                continue;
            TRY(append_pair(call, separator, vector_string(parts, row)));
            separator = call->in[0].bytes;
        }
    }
    return give_text(call);
}

static Status replace(Call *call) {
    Slice text = call->in[0].bytes, sought = call->in[1].bytes;
    Slice replacement = bytes_or(call, 2, between(text, 0, 0));
    TextSearch search = text_search(text, 0, sought);
    size_t start = 0;
    for (ptrdiff_t found; sought.size && (found = text_search_next(&search)) != NOT_FOUND;) {
        TRY(append_pair(call, between(text, start, (size_t)found), replacement));
        start = search.start;
    }
    return append_pair(call, slice_from(text, start), between(text, 0, 0));
}

/* What each byte becomes, if `from` and `to` are the same for all rows, and ASCII. */
typedef struct ByteMap {
    bool serves;
    uint8_t bytes[256], is_kept[256];
} ByteMap;

static Status call_byte_map(Call *call, const ByteMap **out) {
    if (!call->state) {
        TRY(call_keep_state(call, sizeof **out, NULL));
        ByteMap *map = call->state;
        Slice from = call->in[1].bytes, to = call->in[2].bytes;
        Expr **arguments = call->expr->arguments.items;
        map->serves = arguments[1]->kind == EXPR_LITERAL && arguments[2]->kind == EXPR_LITERAL &&
                      text_is_ascii(from) && text_is_ascii(to);
        for (size_t byte = 0; map->serves && byte < COUNT_OF(map->bytes); byte++) {
            const char *found = memchr(from.data, (int)byte, from.size);
            map->is_kept[byte] = !found || (size_t)(found - from.data) < to.size;
            map->bytes[byte] =
                found && map->is_kept[byte] ? (uint8_t)to.data[found - from.data] : (uint8_t)byte;
        }
    }
    *out = call->state;
    return STATUS_OK;
}

static Status translate_bytes(Call *call, const ByteMap *map, Slice text) {
    TRY(bytes_reserve(&call->text, text.size, call->err));
    uint8_t *out = call->text.data;
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        out[size] = map->bytes[(uint8_t)text.data[i]];
        size += map->is_kept[(uint8_t)text.data[i]];
    }
    call->text.size = size;
    return give_text(call);
}

static Status translate(Call *call) {
    Slice text = call->in[0].bytes, from = call->in[1].bytes, to = call->in[2].bytes;
    const ByteMap *map;
    TRY(call_byte_map(call, &map));
    if (map->serves)
        return translate_bytes(call, map, text);
    for (size_t offset = 0; offset < text.size; offset = utf8_skip(text, offset, 1)) {
        Slice character = utf8_character(text, offset);
        ptrdiff_t found = text_find(from, 0, character);
        if (found != NOT_FOUND)
            character =
                utf8_character(to, utf8_skip(to, 0, utf8_length(between(from, 0, (size_t)found))));
        TRY(call_append(call, character));
    }
    return give_text(call);
}

static Status append_repeated(Call *call, Slice part, int64_t times) {
    if (times <= 0 || !part.size)
        return STATUS_OK;
    TRY(call_check_size(call, (UInt128)part.size * (uint64_t)times + call->text.size));
    TRY(bytes_reserve(&call->text, part.size * (size_t)times, call->err));
    for (int64_t i = 0; i < times; i++)
        TRY(bytes_append_slice(&call->text, part, call->err));
    return STATUS_OK;
}

static Status bind_pad(Binding *binding) {
    size_t last = binding->count == 3 ? 2 : 0;
    if (argument_type(binding->call, 0) != argument_type(binding->call, last)) {
        binding->call->type = type_simple(TYPE_STRING);
        TRY(bind_coerce(binding, 0, binding->call->type));
        TRY(bind_coerce(binding, last, binding->call->type));
    }
    return STATUS_OK;
}

static Status pad(Call *call) {
    Slice text = call->in[0].bytes;
    Slice filler = bytes_or(call, 2, is_binary(call) ? SLICE("\0") : SLICE(" "));
    int64_t wanted = integer_or(call, 1, 0), missing = wanted - (int64_t)length_of(call, text);
    int64_t step = (int64_t)length_of(call, filler);
    if (missing <= 0 || !step)
        return give_bytes(call, cut(call, text, 1, wanted));
    if (call->variant == SIDE_RIGHT)
        TRY(call_append(call, text));
    TRY(append_repeated(call, filler, missing / step));
    TRY(call_append(call, cut(call, filler, 1, missing % step)));
    if (call->variant == SIDE_LEFT)
        TRY(call_append(call, text));
    return give_text(call);
}

static Status repeat(Call *call) {
    TRY(append_repeated(call, call->in[0].bytes, integer_or(call, 1, 0)));
    return give_text(call);
}

static Status space(Call *call) {
    TRY(append_repeated(call, SLICE(" "), integer_or(call, 0, 0)));
    return give_text(call);
}

static Status bind_reverse(Binding *binding) {
    const Type *type = binding->arguments[0]->type;
    if (type->kind == TYPE_ARRAY)
        return bind_as(binding, &REVERSE_ARRAY_FUNCTION, binding->call->arguments);
    return type_is_nested(type) ? bind_fail(binding, 0, "a STRING or an ARRAY")
                                : bind_coerce(binding, 0, type_simple(TYPE_STRING));
}

static Status reverse(Call *call) {
    Slice text = call->in[0].bytes;
    TRY(bytes_reserve(&call->text, text.size, call->err));
    uint8_t *out = call->text.data;
    call->text.size = text.size;
    while (text.size) {
        size_t last = utf8_back(text, text.size);
        for (size_t i = last; i < text.size; i++)
            *out++ = (uint8_t)text.data[i];
        text.size = last;
    }
    return give_text(call);
}

/* The variant is which argument is searched. */
static Status locate(Call *call) {
    Slice text = call->in[call->variant].bytes, sought = call->in[!call->variant].bytes;
    if (call->argument_count == 3 && call->in[2].is_null)
        return give_integer(call, 0);
    if (call->in[0].is_null || call->in[1].is_null)
        return give_null(call);
    int64_t start = integer_or(call, 2, 1);
    if (start < 1 || !sought.size)
        return give_integer(call, start >= 1);
    ptrdiff_t found = text_find(text, utf8_skip(text, 0, (uint64_t)start - 1), sought);
    return give_integer(call,
                        found == NOT_FOUND ? 0 : utf8_length(between(text, 0, (size_t)found)) + 1);
}

static Status ends_with(Call *call) {
    return give_integer(call, slice_ends_with(call->in[0].bytes, call->in[1].bytes));
}

static Status contains(Call *call) {
    return give_integer(call, text_find(call->in[0].bytes, 0, call->in[1].bytes) != NOT_FOUND);
}

static Status split_part(Call *call) {
    Slice text = call->in[0].bytes, delimiter = call->in[1].bytes;
    int64_t part = integer_or(call, 2, 0);
    if (!part)
        return error_set(call->err, ERR_INVALID_INDEX_OF_ZERO,
                         "the index 0 is invalid: the first part has the index 1");
    if (!delimiter.size)
        return give_bytes(call, part == 1 || part == -1 ? text : SLICE(""));
    ptrdiff_t found;
    if (part < 0) {
        part += 2;
        for (size_t at = 0; (found = text_find(text, at, delimiter)) != NOT_FOUND; part++)
            at = (size_t)found + delimiter.size;
    }
    for (; part > 1 && (found = text_find(text, 0, delimiter)) != NOT_FOUND; part--)
        text = slice_from(text, (size_t)found + delimiter.size);
    if (part != 1)
        return give_bytes(call, SLICE(""));
    found = text_find(text, 0, delimiter);
    return give_bytes(call, found == NOT_FOUND ? text : between(text, 0, (size_t)found));
}

/* Delimiters may overlap, as in Spark. */
static Status substring_index(Call *call) {
    Slice text = call->in[0].bytes, delimiter = call->in[1].bytes;
    int64_t count = integer_or(call, 2, 0);
    if (!count || !delimiter.size)
        return give_bytes(call, SLICE(""));
    for (size_t i = 0; i + delimiter.size <= text.size; i++) {
        size_t at = count > 0 ? i : text.size - delimiter.size - i;
        if (!slice_starts_with(slice_from(text, at), delimiter))
            continue;
        if (count == 1 || count == -1)
            return give_bytes(call, count > 0 ? between(text, 0, at)
                                              : slice_from(text, at + delimiter.size));
        count += count > 0 ? -1 : 1;
    }
    return give_bytes(call, text);
}

#define LENGTH(name)                                                                               \
    { name, "bytes -> int", "The number of characters, or of bytes in a BINARY", .row = length }
#define CASE(name, letter_case, description)                                                       \
    {                                                                                              \
        name, "string -> string", description, change_case,                                        \
            .flags = (letter_case) == CASE_TITLE ? FUNCTION_APPENDS : FUNCTION_PIECEWISE,          \
            .variant = (letter_case)                                                               \
    }
#define TRIM(name, side, description)                                                              \
    { name, "string string? -> string", description, trim, .variant = (side) }
#define SUBSTRING(name)                                                                            \
    { name, "bytes int int? -> same", "The part from a position, of a length", .row = substring }
#define LOCATE(name, signature, searched, description)                                             \
    { name, signature, description, locate, .flags = FUNCTION_SEES_NULL, .variant = (searched) }
#define PAD(name, side, description)                                                               \
    { name, "bytes int bytes? -> same", description, pad, .bind = bind_pad, .variant = (side) }

const Function STRING_FUNCTIONS[] = {
    {"bit_length", "bytes -> int", "The number of bits", byte_length, .variant = 8},
    TRIM("btrim", SIDE_BOTH | CHARACTERS_LAST,
         "Takes spaces, or the characters given last, off both ends"),
    LENGTH("char_length"),
    LENGTH("character_length"),
    {"concat", "any*", "Joins strings, binaries or arrays", concat, .bind = bind_concat,
     .flags = FUNCTION_APPENDS},
    {"concat_ws", "string any* -> string", "Joins with a separator, skipping NULLs", concat_with,
     .bind = bind_concat_with, .flags = FUNCTION_SEES_NULL | FUNCTION_APPENDS},
    {"contains", "any any -> boolean", "Whether the first holds the second", contains,
     .bind = bind_bytes},
    {"endswith", "any any -> boolean", "Whether the first ends with the second", ends_with,
     .bind = bind_bytes},
    CASE("initcap", CASE_TITLE, "Each word with a capital, and the rest in lower case"),
    LOCATE("instr", "string string -> int", 0, "Where the second first stands in the first, or 0"),
    CASE("lcase", CASE_LOWER, "In lower case"),
    {"left", "bytes int -> same", "So many characters from the start", end_part,
     .variant = SIDE_LEFT},
    LENGTH("len"),
    LENGTH("length"),
    LOCATE("locate", "string string int? -> int", 1, "Where the first stands in the second, or 0"),
    CASE("lower", CASE_LOWER, "In lower case"),
    PAD("lpad", SIDE_LEFT, "Pads on the left, or cuts, to a length"),
    TRIM("ltrim", SIDE_LEFT, "Takes spaces, or the characters given first, off the start"),
    {"octet_length", "bytes -> int", "The number of bytes", byte_length, .variant = 1},
    {"overlay", "bytes bytes int int? -> same", "Writes the second over the first at a position",
     .row = overlay},
    LOCATE("position", "string string int? -> int", 1, "The same as locate"),
    {"repeat", "string int -> string", "The string so many times", .row = repeat},
    {"replace", "string string string? -> string", "Replaces every occurrence", .row = replace,
     .flags = FUNCTION_PIECEWISE},
    {"reverse", "any -> string", "A string or an array backwards", reverse, .bind = bind_reverse},
    {"right", "string int -> same", "So many characters from the end", end_part,
     .variant = SIDE_RIGHT},
    PAD("rpad", SIDE_RIGHT, "Pads on the right, or cuts, to a length"),
    TRIM("rtrim", SIDE_RIGHT, "Takes spaces, or the characters given first, off the end"),
    {"space", "int -> string", "So many spaces", .row = space},
    {"split_part", "string string int -> string", "One part between delimiters, from 1 or from -1",
     split_part, .flags = FUNCTION_CAN_FAIL},
    SUBSTRING("substr"),
    SUBSTRING("substring"),
    {"substring_index", "string string int -> string", "All up to the so-manyth delimiter",
     .row = substring_index},
    {"translate", "string string string -> string", "Replaces characters one for one",
     .row = translate},
    TRIM("trim", SIDE_BOTH, "Takes spaces, or the characters given first, off both ends"),
    CASE("ucase", CASE_UPPER, "In upper case"),
    CASE("upper", CASE_UPPER, "In upper case"),
    {0},
};
