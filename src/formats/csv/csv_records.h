/* A range of a CSV file as records, a block at a time. Blank lines and comments are left out. */
#pragma once

#include "column/type.h"
#include "formats/csv/csv_marks.h"
#include "store/store.h"

typedef struct CsvRecord {
    uint32_t first_mark; /* the one before its first field */
    uint32_t field_count;
} CsvRecord;

typedef struct CsvRecords {
    /* Set by the caller, and the rest zeroed. */
    Budget *budget;
    const CsvDialect *dialect;
    InputFile *file;
    uint64_t next_offset, end_offset; /* both between records */
    size_t block_bytes;

    uint64_t block_offset;
    Buffer *block;
    CsvRecord *items;
    size_t count;
    CsvMarks marks;
    size_t item_capacity, position_capacity, line_capacity;
} CsvRecords;

/* At the end, `count` is 0. Broken quoting is reported only after the records before it. */
Status csv_records_next(CsvRecords *records, Error *err);
/* Fails unless each record of the block is UTF-8 and has so many fields. */
Status csv_records_check(const CsvRecords *records, size_t field_count, Error *err);
/* Leaves the file open. */
void csv_records_release(CsvRecords *records);

/* Puts the file and the line of `at`, a place in the block, before the error's message. */
Status csv_records_locate(const CsvRecords *records, const char *at, Error *err);
/* Where the line that holds `offset` ends, past its line end, whatever the quotes. */
Status csv_next_line(InputFile *file, uint64_t offset, uint64_t *out, Error *err);

/* As written, with any quotes. The byte after it may be read. */
static inline Slice csv_raw_field(const CsvRecords *records, size_t record, size_t field) {
    const uint32_t *marks = records->marks.positions + records->items[record].first_mark + field;
    uint32_t start = marks[0] + 1;
    return (Slice){(const char *)records->block->data + start, marks[1] - start};
}

static inline bool csv_is_blank(char letter) {
    return letter == ' ' || letter == '\t';
}

static inline Slice csv_trim(Slice text, bool leading, bool trailing) {
    while (leading && text.size && csv_is_blank(text.data[0]))
        text = slice_from(text, 1);
    while (trailing && text.size && csv_is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* Takes off the quotes and what the dialect trims, and says whether there were quotes. */
static ALWAYS_INLINE bool csv_unquote(const CsvDialect *dialect, Slice *text) {
    if (UNLIKELY(dialect->trim_leading | dialect->trim_trailing))
        *text = csv_trim(*text, dialect->trim_leading, dialect->trim_trailing);
    if ((unsigned char)text->data[0] != dialect->quote)
        return false;
    *text = (Slice){text->data + 1, csv_trim(*text, false, true).size - 2};
    return true;
}

/* Undoes the escapes of a field that was quoted, in place. */
Slice csv_unescape(const CsvDialect *dialect, Slice text);
