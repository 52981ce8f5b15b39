/* Opening CSV files, and converting their records to vectors, a column at a time. Long strings
 * point into the block that they were read in. */
#include "formats/csv/csv_reader.h"

#include "column/text.h"
#include "formats/csv/csv_internal.h"

enum {
    SPLIT_BYTES = 4 << 20,
    /* A block should hold about a batch of rows, and stay in the cache. */
    BLOCK_BYTES_PER_COLUMN = 16 << 10,
    SMALLEST_BLOCK_BYTES = 64 << 10,
    LARGEST_BLOCK_BYTES = 1 << 20,
    /* As in 2024-1-1. CAST would take a shorter 45322, a spreadsheet's day number, for a year. */
    SHORTEST_DATE = 8,
};

static Status check_types(const Type *schema, Error *err) {
    for (size_t i = 0; i < schema->field_count; i++)
        if (schema->fields[i].type->kind >= TYPE_VARIANT)
            return error_set(err, ERR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE,
                             "a CSV file cannot hold the column `%s` of type %s",
                             schema->fields[i].name, type_name(schema->fields[i].type).text);
    return STATUS_OK;
}

Status csv_table_open(const Runtime *runtime, Arena *arena, Names paths, const CsvOptions *options,
                      const Type *schema, CsvTable *out, Error *err) {
    *out = (CsvTable){.runtime = runtime, .options = *options, .schema = schema};
    if (schema)
        TRY(check_types(schema, err));
    out->options.dialect.skips_empty_rows = !schema && options->inference == CSV_INFER_CAREFULLY;
    bool is_first = true;
    FOR_EACH (path, paths) {
        CsvSplit rows = {.path = *path};
        TRY(runtime_check(runtime, err));
        TRY(csv_read_header(out, arena, schema != NULL, &is_first, &rows, err));
        TRY(csv_add_splits(out, arena, rows, SPLIT_BYTES, err));
    }
    if (!out->schema)
        return error_set(err, ERR_UNABLE_TO_INFER_SCHEMA,
                         "%s is empty, so it has no columns; pass a schema to read it as no rows",
                         paths.items[0]);
    out->field_count = out->schema->field_count;
    return schema || options->inference == CSV_INFER_NOTHING ? STATUS_OK
                                                             : csv_infer_types(out, arena, err);
}

Status csv_reader_open(const CsvTable *table, size_t split, CsvReader **out, Error *err) {
    Budget *budget = table->runtime->budget;
    const CsvSplit *rows = &table->splits.items[split];
    size_t block_bytes = table->field_count * BLOCK_BYTES_PER_COLUMN;
    SCOPED(csv_reader_close) CsvReader *reader = NULL;
    TRY(MEMORY_NEW(budget, reader, err));
    reader->table = table;
    reader->records = (CsvRecords){
        .budget = budget,
        .dialect = &table->options.dialect,
        .next_offset = rows->start,
        .end_offset = rows->end,
        .block_bytes = MIN(MAX(block_bytes, SMALLEST_BLOCK_BYTES), LARGEST_BLOCK_BYTES)};
    TRY(input_open(budget, rows->path, &reader->records.file, err));
    *out = TAKE(reader);
    return STATUS_OK;
}

void csv_reader_close(CsvReader **reader) {
    if (!*reader)
        return;
    input_close(&(*reader)->records.file);
    csv_records_release(&(*reader)->records);
    memory_free(reader);
}

Status csv_reader_next_block(CsvReader *reader, Error *err) {
    TRY(runtime_check(reader->table->runtime, err));
    reader->next_record = 0;
    TRY(csv_records_next(&reader->records, err));
    return reader->records.count
               ? csv_records_check(&reader->records, reader->table->field_count, err)
               : STATUS_OK;
}

static size_t field_of(const CsvReader *reader, size_t column) {
    return reader->table->fields ? reader->table->fields[column] : column;
}

static Status set_null(Vector *vector, uint32_t row, Error *err) {
    return vector_set(vector, row, VALUE_NULL, err);
}

/* Loads and masks whole words, which the block's padding allows. */
static inline StringView padded_string_view(Slice text) {
    static const uint8_t MASKS[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                      255, 255, 255, 255, 255, 255, 255, 255};
    uint64_t bytes[2], mask[2];
    size_t kept = MIN(text.size, STRING_INLINE_BYTES);
    memcpy(bytes, text.data, sizeof bytes);
    memcpy(mask, MASKS + 16 - kept, sizeof mask);
    uint64_t low = bytes[0] & mask[0], high = bytes[1] & mask[1];
    return (StringView){.words = {text.size | low << 32, text.size > STRING_INLINE_BYTES
                                                             ? (uintptr_t)text.data
                                                             : low >> 32 | high << 32}};
}

static Status convert_strings(const CsvReader *reader, size_t column, Vector *vector, Error *err) {
    CsvOptions options = reader->table->options;
    CsvRecords records = reader->records;
    StringView *views = vector->values;
    size_t lengths = 0, field = field_of(reader, column);
    for (size_t row = 0, first = reader->next_record, count = vector->count; row < count; row++) {
        Slice text = csv_raw_field(&records, first + row, field);
        bool is_quoted = csv_unquote(&options.dialect, &text);
        if (is_quoted)
            text = csv_unescape(records.dialect, text);
        if (UNLIKELY(text.size ? slice_equals(text, options.null_value) : !is_quoted))
            TRY(set_null(vector, row, err));
        else
            views[row] = padded_string_view(text);
        lengths = MAX(lengths, text.size);
    }
    return lengths > STRING_INLINE_BYTES ? vector_keep_buffer(vector, records.block, err)
                                         : STATUS_OK;
}

static Status fail_value(const CsvReader *reader, size_t column, Slice text, Error *err) {
    const Field *field = &reader->table->schema->fields[column];
    const char *spelling = "";
    if (type_is_numeric(field->type))
        spelling = " (a number that fits it, with no unit, decimal comma or thousands separator)";
    else if (field->type->kind >= TYPE_DATE && field->type->kind <= TYPE_TIMESTAMP_NTZ)
        spelling = " (year first, as in 2024-01-31)";
    error_format(err, ERR_MALFORMED_CSV_RECORD,
                 "column %zu (`%s`) has '%.*s', which is no %s%s. Correct it, name it as "
                 "nullValue, or read the column as STRING",
                 field_of(reader, column) + 1, field->name, SLICE_ARGS(text),
                 type_name(field->type).text, spelling);
    return csv_records_locate(&reader->records, text.data, err);
}

static Status convert_scalars(const CsvReader *reader, size_t column, Vector *vector, Error *err) {
    CsvOptions options = reader->table->options;
    CsvRecords records = reader->records;
    const Type *type = vector->type;
    TextParser parse = text_parser(type);
    size_t width = type_width(type), field = field_of(reader, column);
    size_t shortest =
        type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMP_NTZ ? SHORTEST_DATE : 1;
    char *out = vector->values;
    for (size_t row = 0, first = reader->next_record, count = vector->count; row < count; row++) {
        Slice text = csv_raw_field(&records, first + row, field);
        csv_unquote(&options.dialect, &text);
        if (UNLIKELY(slice_equals(text, options.null_value))) {
            TRY(set_null(vector, row, err));
        } else if (UNLIKELY(text.size < shortest ||
                            !parse(type, text, options.zone, out + row * width))) {
            if (csv_trim(text, true, false).size)
                return fail_value(reader, column, text, err);
            TRY(set_null(vector, row, err));
        }
    }
    return STATUS_OK;
}

Status csv_reader_next(CsvReader *reader, const size_t *columns, size_t column_count, Batch *out,
                       Error *err) {
    const Runtime *runtime = reader->table->runtime;
    if (reader->next_record == reader->records.count)
        TRY(csv_reader_next_block(reader, err));
    size_t rest = reader->records.count - reader->next_record;
    if (rest == 0)
        return STATUS_OK;
    /* Equal batches, so that a block does not end in a tiny one. */
    uint32_t count = rest / ((rest - 1) / runtime->batch_rows + 1);
    SCOPED(batch_release) Batch batch = {0};
    TRY(batch_init(runtime->budget, column_count, count, &batch, err));
    for (size_t i = 0; i < column_count; i++) {
        const Type *type = reader->table->schema->fields[columns[i]].type;
        TRY(vector_create_unset(runtime->budget, type, count, &batch.columns[i], err));
        if (type->physical == PHYSICAL_STRING)
            TRY(convert_strings(reader, columns[i], batch.columns[i], err));
        else
            TRY(convert_scalars(reader, columns[i], batch.columns[i], err));
    }
    reader->next_record += count;
    *out = batch_move(&batch);
    return STATUS_OK;
}
