/* The unfinished record at the end of a block is read again with the next. */
#include "formats/files/text_lines.h"

#include "base/limits.h"
#include "formats/files/options.h"

enum { BLOCK_BYTES = 512 << 10 };

Status text_lines_separator(const Properties *options, Slice *out, Error *err) {
    *out = (Slice){0};
    option_text(options, "lineSep", out);
    if (out->data && !out->size)
        return error_set(err, ERR_INVALID_OPTIONS, "the option lineSep cannot be empty");
    return STATUS_OK;
}

Status text_lines_split(FormatTable *table, Arena *arena, size_t file, Error *err) {
    Slice separator;
    TRY(text_lines_separator(&table->options, &separator, err));
    return separator.size ? LIST_PUSH(arena, table->splits, ((FileSplit){file, 0, UINT64_MAX}), err)
                          : format_split_by_lines(table, arena, file, 0, err);
}

Status text_lines_open(const FormatTable *table, FileSplit split, TextLines *out, Error *err) {
    *out = (TextLines){
        .budget = table->runtime->budget, .block_offset = split.start, .rest = SLICE("")};
    TRY(text_lines_separator(&table->options, &out->separator, err));
    TRY(text_input_open(out->budget, table->files.items[split.file].path, table->encoding,
                        &out->input, err));
    out->end_offset = MAX(MIN(split.end, text_input_size(out->input)), split.start);
    return STATUS_OK;
}

void text_lines_close(TextLines *lines) {
    text_input_close(&lines->input);
    buffer_release(&lines->block);
}

Status text_lines_refill(TextLines *lines, Error *err) {
    lines->block_offset = text_lines_offset(lines, lines->rest.data);
    size_t longest = text_input_longest_record(lines->input);
    if (lines->rest.size >= longest) {
        error_format(err, ERR_LIMIT_EXCEEDED, "the record is longer than %zu MB%s", longest >> 20,
                     longest < LIMIT_VALUE_BYTES ? ". To read it, decompress the file first" : "");
        return text_input_locate(lines->input, lines->block_offset, err);
    }
    uint64_t left = lines->end_offset - lines->block_offset;
    size_t wanted = MIN(MIN(MAX(BLOCK_BYTES, 2 * lines->rest.size), longest), left), size;
    if (!lines->block || !buffer_is_exclusive(lines->block) || lines->block->size <= wanted) {
        buffer_release(&lines->block);
        TRY(buffer_create(lines->budget, wanted + 1, &lines->block, err));
    }
    char *text = (char *)lines->block->data;
    TRY(text_input_read(lines->input, lines->block_offset, wanted, text, &size, err));
    text[size] = '\0';
    lines->rest = (Slice){text, size};
    lines->is_last = size < wanted || size == left;
    lines->has_returns = memchr(text, '\r', size);
    return STATUS_OK;
}

/* `*size` is that of the line end. */
static const char *find_line_end(const TextLines *lines, size_t *size) {
    Slice rest = lines->rest;
    *size = MAX(lines->separator.size, 1);
    if (lines->separator.size)
        return memmem(rest.data, rest.size, lines->separator.data, lines->separator.size);
    if (!lines->has_returns)
        return memchr(rest.data, '\n', rest.size);
    const char *at = rest.data, *end = rest.data + rest.size;
    while ((at += strcspn(at, "\r\n")) < end && !*at)
        at++;
    /* A CR that ends the block may be half of a CRLF. */
    if (at == end || (at + 1 == end && *at == '\r' && !lines->is_last))
        return NULL;
    *size += at[0] == '\r' && at[1] == '\n';
    return at;
}

bool text_lines_take(TextLines *lines, Slice *out) {
    size_t end_size;
    const char *end = find_line_end(lines, &end_size);
    if (!end && (!lines->is_last || !lines->rest.size))
        return false;
    *out = (Slice){lines->rest.data, end ? (size_t)(end - lines->rest.data) : lines->rest.size};
    lines->rest = slice_from(lines->rest, out->size + (end ? end_size : 0));
    return true;
}
