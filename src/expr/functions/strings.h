/* What the families of string functions share. */
#pragma once

#include "expr/function.h"
#include "expr/utf8.h"

typedef enum LetterCase { CASE_LOWER, CASE_UPPER, CASE_TITLE } LetterCase;

/* As call_append, for a part of an argument, which MEMORY_PADDING follows. */
static inline Status append_padded(Call *call, Slice part) {
    enum { SHORT_BYTES = 32 };
    Bytes *text = &call->text;
    if (part.size > SHORT_BYTES || text->capacity - text->size < SHORT_BYTES)
        return call_append(call, part);
    memcpy(text->data + text->size, part.data, SHORT_BYTES);
    text->size += part.size;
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
