/* A text file as UTF-8: gzip and zstd are undone, another encoding is transcoded, and a byte-order
 * mark is left out. Offsets count the bytes that result. One thread at a time. */
#pragma once

#include "column/vector.h"
#include "store/store.h"

typedef struct TextInput TextInput;

/* `encoding` is a name that iconv knows, or NULL for UTF-8; a byte-order mark overrules it. Text
 * that is already UTF-8 is passed on unchecked. */
Status text_input_open(Budget *budget, const char *path, const char *encoding, TextInput **out,
                       Error *err);
/* Over UTF-8 in memory, which it borrows. */
Status text_input_of(Budget *budget, Slice text, TextInput **out, Error *err);
void text_input_close(TextInput **input);
const char *text_input_path(const TextInput *input);
/* UINT64_MAX if the text has to be decoded. Then reading from before the last read's offset costs
 * as much as decoding all before it. */
uint64_t text_input_size(const TextInput *input);
/* That of a value; less for a small compressed file, which must not cost gigabytes. */
size_t text_input_longest_record(const TextInput *input);

/* `*got` is less than `size` only at the end of the text. */
Status text_input_read(TextInput *input, uint64_t offset, size_t size, void *out, size_t *got,
                       Error *err);
/* Where the line that holds `offset` ends, past its CR, LF or CRLF. */
Status text_input_next_line(TextInput *input, uint64_t offset, uint64_t *out, Error *err);
/* Puts the file and the line of `offset` before the message of the error, and so always fails.
 * Nothing counts lines until then. */
Status text_input_locate(TextInput *input, uint64_t offset, Error *err);

/* The start of a text, up to its first line end, for a message. */
Slice text_excerpt(Slice text);
/* Appends the text with U+FFFD for each byte that is not UTF-8. */
Status text_repair(Slice text, Bytes *out, Error *err);

/* As input_expect, for a text whose size is known. */
void text_input_expect(TextInput *input, ByteRanges ranges);
