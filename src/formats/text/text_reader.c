/* Spark's formats `text` and `binaryFile`. */
#include "formats/text/text_reader.h"

#include "base/limits.h"
#include "column/string_pack.h"
#include "column/text.h"
#include "formats/files/options.h"
#include "formats/files/text_lines.h"
#include "store/store.h"

/* ---- text ---- */

typedef struct TextReader {
    const FormatScan *scan;
    TextLines lines;
    bool is_whole;
} TextReader;

static StatusCode open_text(FormatTable *table, Arena *arena, Error *err) {
    Field value = {.name = "value", .type = type_simple(TYPE_STRING), .nullable = true};
    if (!table->schema)
        TRY(type_struct(arena, &value, 1, &table->schema, err));
    if (table->schema->field_count != 1 || table->schema->fields[0].type->kind != TYPE_STRING)
        return error_set(err, ERR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE,
                         "a text file has one STRING column, but the schema is %s",
                         type_name(table->schema).text);
    bool is_whole = false;
    TRY(option_flag(&table->options, "wholetext", &is_whole, err));
    if (is_whole)
        return format_split_by_file(table, arena, err);
    for (size_t file = 0; file < table->files.count; file++)
        TRY(text_lines_split(table, arena, file, err));
    return STATUS_OK;
}

static StatusCode start_text(void *state, const FormatScan *scan, Error *err) {
    TextReader *reader = state;
    reader->scan = scan;
    TRY(option_flag(&scan->table->options, "wholetext", &reader->is_whole, err));
    return text_lines_open(scan->table, scan->split, &reader->lines, err);
}

static bool take_row(TextReader *reader, Slice *out) {
    TextLines *lines = &reader->lines;
    if (!reader->is_whole)
        return text_lines_take(lines, out);
    *out = lines->rest;
    if (lines->is_last)
        lines->rest = slice_from(lines->rest, lines->rest.size);
    return lines->is_last && out->size;
}

/* No line is a bad record, so a byte that is not UTF-8 becomes U+FFFD, as Spark shows it. */
static Status make_column(const TextLines *lines, const Slice *rows, uint32_t count, Vector **out,
                          Error *err) {
    SCOPED(bytes_release) Bytes repaired = {.budget = lines->budget};
    Slice all = {rows->data, (size_t)(rows[count - 1].data - rows->data) + rows[count - 1].size};
    bool is_good = text_is_utf8(all);
    TRY(vector_create(lines->budget, type_simple(TYPE_STRING), count, out, err));
    for (uint32_t row = 0; row < count; row++) {
        ((StringView *)(*out)->values)[row] = string_view_padded(rows[row].data, rows[row].size);
        if (is_good)
            continue;
        repaired.size = 0;
        TRY(text_repair(rows[row], &repaired, err));
        TRY(vector_set(*out, row, value_bytes(bytes_slice(&repaired)), err));
    }
    return vector_keep_buffer(*out, lines->block, err);
}

static StatusCode next_text(void *state, Batch *out, Error *err) {
    TextReader *reader = state;
    Slice rows[BATCH_ROWS];
    while (!take_row(reader, rows)) {
        if (reader->lines.is_last)
            return STATUS_OK;
        TRY(text_lines_refill(&reader->lines, err));
    }
    uint32_t count = 1, most = MIN(reader->scan->table->runtime->batch_rows, BATCH_ROWS);
    while (count < most && take_row(reader, &rows[count]))
        count++;
    TRY(batch_init(reader->lines.budget, reader->scan->column_count, count, out, err));
    return out->column_count ? make_column(&reader->lines, rows, count, out->columns, err)
                             : STATUS_OK;
}

static void release_text(void *state) {
    text_lines_close(&((TextReader *)state)->lines);
}

const FileFormat TEXT_FORMAT = {.name = "text",
                                .extensions = "txt text log",
                                .options = "wholetext lineSep",
                                .open = open_text,
                                .reader_bytes = sizeof(TextReader),
                                .start = start_text,
                                .next = next_text,
                                .release = release_text};

/* ---- binaryFile ---- */

enum { BINARY_PATH, BINARY_TIME, BINARY_LENGTH, BINARY_CONTENT, BINARY_COLUMNS };

typedef struct BinaryReader {
    const FormatScan *scan; /* NULL once its row is given */
} BinaryReader;

static StatusCode open_binary(FormatTable *table, Arena *arena, Error *err) {
    Field fields[BINARY_COLUMNS] = {
        {.name = "path", .type = type_simple(TYPE_STRING), .nullable = true},
        {.name = "modificationTime", .type = type_simple(TYPE_TIMESTAMP), .nullable = true},
        {.name = "length", .type = type_simple(TYPE_LONG), .nullable = true},
        {.name = "content", .type = type_simple(TYPE_BINARY), .nullable = true}};
    const Type *given = table->schema;
    TRY(type_struct(arena, fields, BINARY_COLUMNS, &table->schema, err));
    if (given && !type_equals(given, table->schema))
        return error_set(err, ERR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE,
                         "the schema of binaryFile is %s", type_name(table->schema).text);
    return format_split_by_file(table, arena, err);
}

static StatusCode start_binary(void *state, const FormatScan *scan, Error *err) {
    (void)err;
    ((BinaryReader *)state)->scan = scan;
    return STATUS_OK;
}

static Status read_content(Budget *budget, const LooseFile *file, Vector *vector, Error *err) {
    if (file->size_bytes > LIMIT_VALUE_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "%s is longer than the %d MB of a value",
                         file->path, LIMIT_VALUE_BYTES >> 20);
    SCOPED(buffer_release) Buffer *content = NULL;
    TRY(store_read_all(budget, file->path, &content, err));
    Slice text = buffer_slice(content);
    *(StringView *)vector->values = string_view_padded(text.data, text.size);
    return vector_keep_buffer(vector, content, err);
}

static Status read_fact(Budget *budget, const LooseFile *file, size_t column, Vector *vector,
                        Error *err) {
    if (column == BINARY_CONTENT)
        return read_content(budget, file, vector, err);
    if (column == BINARY_LENGTH)
        return vector_set(vector, 0, value_integer(file->size_bytes), err);
    if (column == BINARY_TIME)
        return vector_set(vector, 0, value_integer(file->modified_micros / 1000 * 1000), err);
    SCOPED(bytes_release) Bytes url = {.budget = budget};
    TRY(bytes_printf(&url, err, "%s%s", *file->path == '/' ? "file:" : "", file->path));
    return vector_set(vector, 0, value_bytes(bytes_slice(&url)), err);
}

static StatusCode next_binary(void *state, Batch *out, Error *err) {
    const FormatScan *scan = TAKE(((BinaryReader *)state)->scan);
    if (!scan)
        return STATUS_OK;
    const FormatTable *table = scan->table;
    Budget *budget = table->runtime->budget;
    TRY(batch_init(budget, scan->column_count, 1, out, err));
    for (size_t i = 0; i < scan->column_count; i++) {
        size_t column = scan->columns[i];
        TRY(vector_create(budget, table->schema->fields[column].type, 1, &out->columns[i], err));
        TRY(read_fact(budget, &table->files.items[scan->split.file], column, out->columns[i], err));
    }
    return STATUS_OK;
}

const FileFormat BINARY_FILE_FORMAT = {.name = "binaryFile",
                                       .open = open_binary,
                                       .reader_bytes = sizeof(BinaryReader),
                                       .start = start_binary,
                                       .next = next_binary};
