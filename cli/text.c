/* Text for the program. */
#include "text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct Block {
    struct Block *next;
    max_align_t data[];
} Block;

static Block *blocks;

void *must_have(void *block) {
    if (!block) {
        fputs("[OUT_OF_MEMORY] the system refused memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return block;
}

void *text_allocate(size_t size) {
    Block *block = must_have(calloc(1, sizeof *block + size));
    block->next = blocks;
    blocks = block;
    return block->data;
}

const void *text_mark(void) {
    return blocks;
}

void text_forget_since(const void *mark) {
    for (Block *next; blocks != mark; blocks = next) {
        next = blocks->next;
        free(blocks);
    }
}

char *text_format(const char *format, ...) {
    va_list values;
    va_start(values, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    char *text = text_allocate(size);
    va_start(values, format);
    vsnprintf(text, size, format, values);
    va_end(values);
    return text;
}

void words_add(Words *words, const char *word) {
    if (words->count == words->capacity) {
        words->capacity = 2 * words->capacity + 8;
        const char **items = text_allocate(words->capacity * sizeof *items);
        if (words->count)
            memcpy(items, words->items, words->count * sizeof *items);
        words->items = items;
    }
    words->items[words->count++] = word;
}

size_t words_find(Words words, const char *word) {
    for (size_t index = 0; index < words.count; index++) {
        if (strcasecmp(words.items[index], word) == 0)
            return index;
    }
    return SIZE_MAX;
}

Words words_split(const char *text, char separator) {
    Words words = {0};
    for (bool has_more = true; has_more;) {
        const char *end = strchrnul(text, separator);
        words_add(&words, text_format("%.*s", (int)(end - text), text));
        has_more = *end;
        text = end + 1;
    }
    return words;
}

const char *words_join(Words words, const char *separator) {
    size_t size = 1;
    for (size_t index = 0; index < words.count; index++)
        size += strlen(words.items[index]) + strlen(separator);
    char *text = text_allocate(size), *end = text;
    for (size_t index = 0; index < words.count; index++)
        end = stpcpy(stpcpy(end, index ? separator : ""), words.items[index]);
    return text;
}

bool starts_with(const char *text, const char *start) {
    return strncasecmp(text, start, strlen(start)) == 0;
}

bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

const char *text_quote(const char *text, char quote, const char *special, const char *escape) {
    char *quoted = text_allocate(strlen(text) * (strlen(escape) + 1) + 3), *end = quoted;
    *end++ = quote;
    for (; *text; text++) {
        end = stpcpy(end, strchr(special, *text) ? escape : "");
        *end++ = *text;
    }
    *end = quote;
    return quoted;
}

/* The character at `bytes` if it is a C1 control or changes the direction of text; else 0. */
static unsigned wide_control(const unsigned char *bytes, size_t size) {
    if (size >= 2 && bytes[0] == 0xC2 && bytes[1] >= 0x80 && bytes[1] < 0xA0)
        return bytes[1];
    if (size < 3 || bytes[0] != 0xE2 || !continues_character((char)bytes[1]) ||
        !continues_character((char)bytes[2]))
        return 0;
    unsigned character = 0x2000U | (bytes[1] & 0x3FU) << 6 | (bytes[2] & 0x3FU);
    bool reorders = (character >= 0x2028 && character <= 0x202E) ||
                    (character >= 0x2066 && character <= 0x2069);
    return reorders ? character : 0;
}

void print_escaped(FILE *out, const char *text, size_t size) {
    const unsigned char *bytes = (const unsigned char *)text;
    for (size_t at = 0; at < size; at++) {
        unsigned control = wide_control(bytes + at, size - at);
        if (control) {
            fprintf(out, "\\u%04X", control);
            at += control < 0x800 ? 1 : 2;
        } else if ((bytes[at] < ' ' && !strchr("\n\t", bytes[at])) || !bytes[at] ||
                   bytes[at] == 0x7F) {
            fprintf(out, "\\x%02X", bytes[at]);
        } else {
            fputc(bytes[at], out);
        }
    }
}
