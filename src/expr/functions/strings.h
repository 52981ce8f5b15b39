/* What the families of string functions share. */
#pragma once

#include "column/string_pack.h"
#include "expr/function.h"
#include "expr/text_search.h"
#include "expr/utf8.h"

typedef enum LetterCase { CASE_LOWER, CASE_UPPER, CASE_TITLE } LetterCase;

/* Makes `text` longer by `size` bytes, for the caller to fill. */
static ALWAYS_INLINE Status extend_text(Call *call, size_t size, char **out) {
    Bytes *text = &call->text;
    if (UNLIKELY(size >= text->capacity - text->size)) {
        TRY(call_check_size(call, (UInt128)text->size + size));
        TRY(bytes_reserve(text, size, call->err));
    }
    *out = (char *)text->data + text->size;
    text->size += size;
    return STATUS_OK;
}

/* Appends `text`, which MEMORY_PADDING follows, in another case, by Unicode's full rules. */
Status append_in_case(Slice text, LetterCase letter_case, Bytes *out, Error *err);

static inline bool text_is_ascii(Slice text) {
    bool is_ascii = true;
    for (size_t i = 0; text.size < 8 && i < text.size; i++)
        is_ascii &= !(text.data[i] & 0x80);
    for (size_t i = 0; text.size >= 8 && i < text.size; i += 8)
        is_ascii &= is_ascii_word(text.data + MIN(i, text.size - 8));
    return is_ascii;
}

/* Keeps the arguments as BINARY if all are, and else makes them strings. */
Status bind_bytes(Binding *binding);

/* Of 0 to 9 and A to Z in either case; else 36. */
static inline int digit_value(char byte) {
    unsigned letter = (unsigned char)(byte | 0x20) - 'a';
    return byte >= '0' && byte <= '9' ? byte - '0' : letter < 26 ? (int)letter + 10 : 36;
}
/* Two of the 16 `digits` for each byte. */
Status append_hex(Call *call, Slice bytes, const char *digits);
/* With U+FFFD for each sequence that is not UTF-8. */
Status append_valid_utf8(Call *call, Slice text);

/* charset.c */
Status encode_text(Call *call);
Status decode_bytes(Call *call);
Status bind_decode(Binding *binding);
