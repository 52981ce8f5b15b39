/* Text for the program: making it, and showing it safely. Running out of memory ends the program.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Returns the result of an allocation, unless it failed. */
void *must_have(void *block);

/* What this header hands out lasts until it is forgotten, so nobody frees it. */
void *text_allocate(size_t size);
const void *text_mark(void);
/* With NULL, forgets all. */
void text_forget_since(const void *mark);

__attribute__((format(printf, 1, 2))) char *text_format(const char *format, ...);

/* Zeroed, it is empty. */
typedef struct Words {
    const char **items;
    size_t count, capacity;
} Words;

void words_add(Words *words, const char *word);
/* Ignores case, as names do. SIZE_MAX if the word is not there. */
size_t words_find(Words words, const char *word);
Words words_split(const char *text, char separator);
const char *words_join(Words words, const char *separator);

/* These ignore ASCII case. */
bool starts_with(const char *text, const char *start);
bool ends_with(const char *text, const char *end);

/* `text` between two `quote`s. Each character of `special` in it gets `escape` before it. */
const char *text_quote(const char *text, char quote, const char *special, const char *escape);

/* Whatever could steer a terminal or reorder a line becomes an escape. Line feeds and tabs stay. */
void print_escaped(FILE *out, const char *text, size_t size);

static inline bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}
