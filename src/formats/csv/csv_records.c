/* Each block starts at a record, and the unfinished record at its end is read again with the next.
 * Nothing counts lines until an error needs one. */
#include "formats/csv/csv_records.h"

#include <inttypes.h>

#include "base/limits.h"
#include "column/text.h"

enum { MARK_STEP_BYTES = 16 << 10, PEEK_BYTES = 4096 };

void csv_records_release(CsvRecords *records) {
    buffer_release(&records->block);
    memory_free(&records->items);
    memory_free(&records->marks.positions);
    memory_free(&records->marks.line_ends);
    *records = (CsvRecords){0};
}

Status csv_next_line(InputFile *file, uint64_t offset, uint64_t *out, Error *err) {
    char text[PEEK_BYTES];
    bool after_return = false;
    for (*out = offset; *out < input_size(file);) {
        size_t size = MIN(sizeof text, input_size(file) - *out);
        TRY(input_read(file, *out, size, text, err));
        for (size_t i = 0; i < size; i++, ++*out) {
            if (text[i] == '\n' || after_return) {
                *out += text[i] == '\n';
                return STATUS_OK;
            }
            after_return = text[i] == '\r';
        }
    }
    return STATUS_OK;
}

static Status find_line(InputFile *file, uint64_t end, uint64_t *line, Error *err) {
    char text[1 + 4 * PEEK_BYTES] = {0}; /* after the last byte of the read before */
    *line = 1;
    for (uint64_t offset = 0; offset < end;) {
        size_t size = MIN(sizeof text - 1, end - offset);
        TRY(input_read(file, offset, size, text + 1, err));
        uint32_t found = 0;
        for (size_t i = 1; i <= size; i++)
            found += (text[i] == '\r') | ((text[i] == '\n') & (text[i - 1] != '\r'));
        *line += found;
        text[0] = text[size];
        offset += size;
    }
    return STATUS_OK;
}

Status csv_records_locate(const CsvRecords *records, const char *at, Error *err) {
    uint64_t line, offset = records->block_offset + (at - (const char *)records->block->data);
    TRY(find_line(records->file, offset, &line, err));
    return error_prefix(err, "%s, line %" PRIu64, input_path(records->file), line);
}

/* The start of a text, up to its first line end. */
static Slice excerpt(Slice text) {
    size_t size = 0;
    while (size < MIN(text.size, 120) && text.data[size] != '\n' && text.data[size] != '\r')
        size++;
    while (size && size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    return (Slice){text.data, size};
}

/* The marks stop in the field at fault. */
static Status fail_quoting(const CsvRecords *records, size_t size, const char *problem,
                           Error *err) {
    const CsvMarks *marks = &records->marks;
    uint32_t start = marks->positions[marks->count - 1] + 1;
    Slice field = {(const char *)records->block->data + start, size - start};
    error_format(err, ERR_MALFORMED_CSV_RECORD, "the quote that opens column %zu, at <%.*s>, %s",
                 marks->count, SLICE_ARGS(excerpt(field)), problem);
    return csv_records_locate(records, field.data, err);
}

static Status mark_block(CsvRecords *records, uint32_t size, Error *err) {
    CsvMarks *marks = &records->marks;
    marks->state = CSV_LINE_START;
    marks->count = 1;
    marks->line_count = 0;
    for (uint32_t at = 0; at < size; at += MARK_STEP_BYTES) {
        uint32_t step = MIN(size - at, MARK_STEP_BYTES);
        TRY(MEMORY_RESERVE(records->budget, marks->positions, records->position_capacity,
                           marks->count + step + CSV_MARKS_SLACK, err));
        TRY(MEMORY_RESERVE(records->budget, marks->line_ends, records->line_capacity,
                           marks->line_count + step, err));
        /* A mark before the first byte, so that every field lies between two. */
        marks->positions[0] = UINT32_MAX;
        csv_mark(records->dialect, (const char *)records->block->data, at, at + step, marks);
    }
    return STATUS_OK;
}

static Status read_block(CsvRecords *records, size_t size, bool is_last, Error *err) {
    if (!records->block || !buffer_is_exclusive(records->block) || records->block->size <= size) {
        buffer_release(&records->block);
        TRY(buffer_create(records->budget, size + 1, &records->block, err));
    }
    records->block_offset = records->next_offset;
    TRY(input_read(records->file, records->block_offset, size, records->block->data, err));
    records->block->data[size] = '\n';
    return mark_block(records, size + is_last, err);
}

/* Reads more and more, until a line ends. */
static Status read_lines(CsvRecords *records, Error *err) {
    uint64_t rest = records->end_offset - records->next_offset;
    for (size_t wanted = records->block_bytes;; wanted *= 2) {
        size_t size = MIN(wanted, rest);
        TRY(read_block(records, size, size == rest, err));
        if (records->marks.line_count)
            return STATUS_OK;
        if (records->marks.state == CSV_BROKEN)
            return fail_quoting(records, size,
                                "is followed by more text where it closes. Close the quote, or "
                                "double a quote that is part of the value; for quotes written as "
                                "\\\", pass escape => '\\\\'",
                                err);
        if (size == rest)
            return fail_quoting(records, size, "is never closed", err);
        if (size >= LIMIT_CSV_RECORD_BYTES) {
            error_format(err, ERR_LIMIT_EXCEEDED,
                         "the record is longer than %d MB; a quote may be unclosed",
                         LIMIT_CSV_RECORD_BYTES >> 20);
            return csv_records_locate(records, (const char *)records->block->data, err);
        }
    }
}

static Status list_records(CsvRecords *records, Error *err) {
    const CsvMarks *marks = &records->marks;
    TRY(MEMORY_RESERVE(records->budget, records->items, records->item_capacity, marks->line_count,
                       err));
    uint32_t first = 0;
    for (size_t i = 0; i < marks->line_count; first = marks->line_ends[i++]) {
        records->items[records->count] = (CsvRecord){first, marks->line_ends[i] - first};
        if (marks->line_ends[i] - first == 1) {
            Slice line = csv_raw_field(records, records->count, 0);
            if (csv_trim(line, true, false).size == 0 ||
                (unsigned char)line.data[0] == records->dialect->comment)
                continue;
        } else if (UNLIKELY(marks->positions[marks->line_ends[i]] - marks->positions[first] ==
                            marks->line_ends[i] - first) &&
                   records->dialect->skips_empty_rows) {
            continue;
        }
        records->count++;
    }
    records->next_offset += marks->positions[first] + 1;
    return STATUS_OK;
}

Status csv_records_next(CsvRecords *records, Error *err) {
    records->count = 0;
    while (records->count == 0 && records->next_offset < records->end_offset) {
        TRY(read_lines(records, err));
        TRY(list_records(records, err));
    }
    return STATUS_OK;
}

static Slice records_text(const CsvRecords *records, size_t first, size_t last) {
    const char *start = csv_raw_field(records, first, 0).data;
    Slice end = csv_raw_field(records, last, records->items[last].field_count - 1);
    return (Slice){start, (size_t)(end.data + end.size - start)};
}

static Status check_encoding(const CsvRecords *records, Error *err) {
    if (text_is_utf8(records_text(records, 0, records->count - 1)))
        return STATUS_OK;
    for (size_t i = 0; i < records->count; i++)
        for (size_t j = 0; j < records->items[i].field_count; j++) {
            Slice field = csv_raw_field(records, i, j);
            if (text_is_utf8(field))
                continue;
            Slice good = excerpt(field);
            while (!text_is_utf8(good))
                good.size--;
            error_format(err, ERR_MALFORMED_CSV_RECORD,
                         "column %zu is not valid UTF-8, at <%.*s\\x%02X>. Save the file as UTF-8, "
                         "or convert it, as with `iconv -f WINDOWS-1252 -t UTF-8`",
                         j + 1, SLICE_ARGS(good), (unsigned char)good.data[good.size]);
            return csv_records_locate(records, field.data, err);
        }
    return STATUS_OK;
}

Status csv_records_check(const CsvRecords *records, size_t field_count, Error *err) {
    TRY(check_encoding(records, err));
    for (size_t i = 0; i < records->count; i++) {
        uint32_t found = records->items[i].field_count;
        if (found == field_count)
            continue;
        Slice text = records_text(records, i, i);
        error_format(err, ERR_MALFORMED_CSV_RECORD,
                     "expected %zu field%s but found %u, in <%.*s>. Quote a value that holds the "
                     "separator, name another separator with sep => ';', or skip a title above the "
                     "header with skipRows => N",
                     field_count, field_count == 1 ? "" : "s", found, SLICE_ARGS(excerpt(text)));
        return csv_records_locate(records, text.data, err);
    }
    return STATUS_OK;
}

Slice csv_unescape(const CsvDialect *dialect, Slice text) {
    if (dialect->escape == CSV_NONE && !memchr(text.data, dialect->quote, text.size))
        return text;
    char *out = (char *)text.data;
    for (size_t i = 0; i < text.size; i++) {
        int byte = (unsigned char)text.data[i], next = (unsigned char)text.data[i + 1];
        i += byte == dialect->quote ||
             (byte == dialect->escape && (next == dialect->quote || next == dialect->escape));
        *out++ = text.data[i];
    }
    return (Slice){text.data, (size_t)(out - text.data)};
}
