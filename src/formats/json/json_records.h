/* A split of a JSON file as parsed records, one at a time. */
#pragma once

#include "formats/files/text_lines.h"
#include "formats/json/json_dialect.h"

typedef struct JsonRecord {
    const Json *value; /* NULL if the text is bad, and then the error says why */
    Slice text;        /* its `data` is NULL if there is no record */
    uint64_t offset;   /* of the record, or of its fault */
} JsonRecord;

typedef struct JsonRecords {
    const FormatTable *table;
    TextLines lines;
    JsonDialectParser parser;
    bool is_stream;    /* line ends mean nothing */
    bool has_bad_text; /* the block is not all UTF-8 */
    Bytes repaired;
    /* In a stream. */
    enum { OUTSIDE_ARRAY, AT_FIRST_ELEMENT, AT_ELEMENT, AFTER_ELEMENT } place;
    /* In a line that is an array. */
    JsonRecord array;
    const Json *next_element;
} JsonRecords;

/* A split that is a whole file is a stream if multiLine says so, if it is one long array, or if
 * read_files finds that its records are not lines. */
Status json_records_open(const FormatTable *table, FileSplit split, unsigned dialect,
                         JsonRecords *out, Error *err);
void json_records_close(JsonRecords *records);
/* The next record in the block. It lasts until the next call. */
Status json_records_take(JsonRecords *records, JsonRecord *out, Error *err);
/* Moves to the next block, unless that was the last. */
Status json_records_refill(JsonRecords *records, bool *has_more, Error *err);

/* Whether the rest of the block is good text that starts with the next record, and has one on each
 * line. */
static inline bool json_records_at_line(const JsonRecords *records) {
    return !records->is_stream && !records->lines.separator.size && !records->has_bad_text &&
           !records->array.value;
}
