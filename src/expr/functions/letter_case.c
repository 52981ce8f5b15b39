/* Upper and lower case as Java maps them: one letter may become several, and a sigma that ends a
 * word has its own form. */
#include <utf8proc.h>

#include "expr/functions/strings.h"

enum {
    CAPITAL_I_WITH_DOT = 0x130,
    COMBINING_DOT_ABOVE = 0x307,
    CAPITAL_SIGMA = 0x3a3,
    FINAL_SIGMA = 0x3c2,
    CAPITAL_SHARP_S = 0x1e9e,
    LONGEST_MAPPING = 4,
};

/* Negative if the bytes are not UTF-8. */
static int32_t code_point_at(Slice text, size_t offset) {
    int32_t code_point;
    Slice character = utf8_character(text, offset);
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)character.data,
                                             (utf8proc_ssize_t)character.size, &code_point);
    return size == (utf8proc_ssize_t)character.size ? code_point : -1;
}

static bool is_cased(int32_t code_point) {
    utf8proc_category_t category = utf8proc_category(code_point);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

static size_t map_lower(Slice text, size_t offset, int32_t code_point, int32_t *mapped) {
    mapped[0] = utf8proc_tolower(code_point);
    if (code_point == CAPITAL_SIGMA) {
        size_t next = utf8_skip(text, offset, 1);
        if (offset && is_cased(code_point_at(text, utf8_back(text, offset))) &&
            (next == text.size || !is_cased(code_point_at(text, next))))
            mapped[0] = FINAL_SIGMA;
    }
    mapped[1] = COMBINING_DOT_ABOVE;
    return code_point == CAPITAL_I_WITH_DOT ? 2 : 1;
}

/* The small letters with no capital of their own are those that fold to several. */
static size_t map_upper(int32_t code_point, bool title, int32_t *mapped) {
    utf8proc_ssize_t count =
        utf8proc_decompose_char(code_point, mapped, LONGEST_MAPPING, UTF8PROC_CASEFOLD, NULL);
    if (count <= 1 || count > LONGEST_MAPPING || code_point == CAPITAL_I_WITH_DOT ||
        code_point == CAPITAL_SHARP_S) {
        mapped[0] = title ? utf8proc_totitle(code_point) : utf8proc_toupper(code_point);
        return 1;
    }
    for (utf8proc_ssize_t i = 0; i < (title ? 1 : count); i++)
        mapped[i] = utf8proc_toupper(mapped[i]);
    return (size_t)count;
}

static Status append_letter(Slice text, size_t offset, LetterCase letter_case, Bytes *out,
                            Error *err) {
    int32_t code_point = code_point_at(text, offset), mapped[LONGEST_MAPPING];
    if (code_point < 0)
        return bytes_append_slice(out, utf8_character(text, offset), err);
    size_t count = letter_case == CASE_LOWER
                       ? map_lower(text, offset, code_point, mapped)
                       : map_upper(code_point, letter_case == CASE_TITLE, mapped);
    TRY(bytes_reserve(out, count * sizeof *mapped, err));
    for (size_t i = 0; i < count; i++)
        out->size += (size_t)utf8proc_encode_char(mapped[i], out->data + out->size);
    return STATUS_OK;
}

typedef uint8_t Block __attribute__((vector_size(16)));

/* Copies the ASCII that starts `text` in whole blocks, changing the case of the letters from
 * `first` on. Returns its size. */
static size_t flip_ascii(Slice text, uint8_t first, uint8_t *out) {
    const Block places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t i = 0; i < text.size; i += sizeof(Block)) {
        Block bytes;
        memcpy(&bytes, text.data + i, sizeof bytes);
        Block own = bytes & (Block)(places < (uint8_t)MIN(text.size - i, sizeof bytes));
        bytes ^= (Block)(bytes - first < 26) & 0x20;
        memcpy(out + i, &bytes, sizeof bytes);
        if (is_ascii_word((const char *)&own) && is_ascii_word((const char *)&own + 8))
            continue;
        while (!(text.data[i] & 0x80))
            i++;
        return i;
    }
    return text.size;
}

static bool starts_word(Slice text, size_t offset) {
    return !offset || text.data[offset - 1] == ' ';
}

Status append_in_case(Slice text, LetterCase letter_case, Bytes *out, Error *err) {
    for (size_t offset = 0; offset < text.size;) {
        TRY(bytes_reserve(out, text.size - offset, err));
        uint8_t *copy = out->data + out->size;
        size_t size =
            flip_ascii(slice_from(text, offset), letter_case == CASE_UPPER ? 'a' : 'A', copy);
        for (size_t i = 0; letter_case == CASE_TITLE && i < size; i++)
            copy[i] ^= (starts_word(text, offset + i) & ((uint8_t)(copy[i] - 'a') < 26)) << 5;
        out->size += size;
        for (offset += size; offset < text.size && text.data[offset] & 0x80;
             offset = utf8_skip(text, offset, 1)) {
            bool inside_word = letter_case == CASE_TITLE && !starts_word(text, offset);
            TRY(append_letter(text, offset, inside_word ? CASE_LOWER : letter_case, out, err));
        }
    }
    return STATUS_OK;
}
