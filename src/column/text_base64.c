/* Bytes from base 64. */
#include "column/text.h"

static int digit_value(char digit) {
    if ((unsigned char)((digit | 0x20) - 'a') < 26)
        return digit < 'a' ? digit - 'A' : digit - 'a' + 26;
    if (digit >= '0' && digit <= '9')
        return digit - '0' + 52;
    return digit == '+' ? 62 : digit == '/' ? 63 : -1;
}

Status text_parse_base64(Slice text, Bytes *out, bool *is_valid, Error *err) {
    unsigned pending = 0, bits = 0;
    TRY(bytes_reserve(out, text.size, err));
    for (size_t i = 0; i < text.size && text.data[i] != '='; i++) {
        int digit = digit_value(text.data[i]);
        if (digit < 0)
            continue;
        pending = pending << 6 | (unsigned)digit;
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            out->data[out->size++] = (uint8_t)(pending >> bits);
        }
    }
    *is_valid = bits != 6;
    return STATUS_OK;
}
