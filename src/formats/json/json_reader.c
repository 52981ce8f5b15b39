/* Turning the records of JSON files into batches. The template reads what lines it can, and the
 * parser the rest. A column that is not nested is written straight into its vector. */
#include "formats/json/json_reader.h"

#include "column/string_pack.h"
#include "column/text.h"
#include "formats/files/exact_text.h"
#include "formats/json/json_rows.h"
#include "formats/json/json_table.h"
#include "formats/json/json_template.h"

enum {
    BATCH_TEXT_BYTES = BATCH_BYTES / 2,
    KEPT_BLOCK_SHARE = 3, /* the inverse of the part of a block that is worth keeping it for */
};

typedef struct JsonColumn {
    const Field *field;
    /* The short way: a node of this kind, parsed so. JSON_NULL for none. */
    JsonKind usual_kind;
    TextParser parse;
    size_t width;
} JsonColumn;

typedef struct JsonReader {
    const FormatScan *scan;
    const JsonTable *json;
    Arena arena;
    JsonRecords records;
    JsonRows *rows;
    JsonColumn *columns;
    VectorBuilder **builders; /* have the nested values, and the scalars that took the long way */
    uint32_t batch_rows;
    const Type *type;       /* of the columns that are read */
    JsonTemplate *template; /* NULL for a variant column */
    JsonEvidence unusual;   /* of the parsed records, where the schema is a guess */
} JsonReader;

static JsonKind usual_kind(const JsonOptions *options, const Type *type) {
    if (!json_is_read_in_place(options, type))
        return JSON_NULL;
    return type_is_numeric(type)        ? JSON_NUMBER
           : type->kind == TYPE_BOOLEAN ? JSON_BOOLEAN
                                        : JSON_STRING;
}

static size_t count_vectors(const Type *type) {
    size_t count = 1;
    for (size_t i = 0; i < type->field_count; i++)
        count += count_vectors(type->fields[i].type);
    return count;
}

static Status make_template(JsonReader *reader, Error *err) {
    bool is_guessed = format_is_guessed(reader->scan->table);
    if (reader->json->variant_column)
        return STATUS_OK;
    JsonTemplateRequest request = {.type = reader->type,
                                   .options = &reader->json->options,
                                   .sample = is_guessed ? &reader->json->sample : NULL,
                                   .skips_other_keys =
                                       !is_guessed && !bad_records_rescues(reader->scan->bad)};
    return json_template_create(&reader->arena, request, &reader->template, err);
}

static StatusCode start_reader(void *state, const FormatScan *scan, Error *err) {
    JsonReader *reader = state;
    const FormatTable *table = scan->table;
    *reader =
        (JsonReader){.scan = scan, .json = table->state, .arena.budget = table->runtime->budget};
    const JsonOptions *options = &reader->json->options;
    Fields fields = {0};
    TRY(ARENA_ARRAY(&reader->arena, reader->columns, scan->column_count, err));
    TRY(ARENA_ARRAY(&reader->arena, reader->builders, scan->column_count, err));
    for (size_t i = 0; i < scan->column_count; i++) {
        const Field *field = &table->schema->fields[scan->columns[i]];
        reader->columns[i] = (JsonColumn){.field = field,
                                          .usual_kind = usual_kind(options, field->type),
                                          .parse = text_parser(field->type),
                                          .width = type_width(field->type)};
        TRY(LIST_PUSH(&reader->arena, fields, *field, err));
    }
    TRY(type_struct(&reader->arena, fields.items, fields.count, &reader->type, err));
    TRY(json_rows_create(&reader->arena, reader->type, options, &reader->rows, err));
    TRY(json_records_open(table, scan->split, options->dialect, &reader->records, err));
    size_t row_bytes = count_vectors(reader->type) * sizeof(StringView);
    reader->batch_rows = (uint32_t)MIN(table->runtime->batch_rows, BATCH_BYTES / row_bytes + 1);
    return make_template(reader, err);
}

static void release_reader(void *state) {
    JsonReader *reader = state;
    for (size_t i = 0; reader->builders && i < reader->scan->column_count; i++)
        builder_destroy(&reader->builders[i]);
    json_records_close(&reader->records);
    arena_release(&reader->arena);
}

static Status rescue(const JsonReader *reader, uint32_t row, const Json *member, Error *err) {
    SCOPED(bytes_release) Bytes text = {.budget = reader->arena.budget};
    TRY(json_print_tree(member, &text, err));
    return bad_records_rescue(reader->scan->bad, row, member->key, bytes_slice(&text), true, err);
}

/* Also the earlier of two members with one key. */
static Status rescue_unmatched(const JsonReader *reader, uint32_t row, const Json *object,
                               const Json *const *members, Error *err) {
    SCOPED(memory_free) bool *is_matched = NULL;
    TRY(MEMORY_ZEROED(reader->arena.budget, is_matched, object->span, err));
    for (size_t i = 0; i < reader->scan->column_count; i++)
        if (members[i])
            is_matched[members[i] - object] = true;
    FOR_EACH_JSON (member, object)
        if (!is_matched[member - object])
            TRY(rescue(reader, row, member, err));
    return STATUS_OK;
}

static Status report_value(const JsonReader *reader, const JsonRecord *record, uint32_t row,
                           const Field *field, const Json *node, Error *err) {
    Slice text = text_excerpt(node->text);
    const char *quote = node->kind == JSON_STRING ? "\"" : "";
    error_format(err, ERR_MALFORMED_RECORD_IN_PARSING__WITHOUT_SUGGESTION,
                 "the column `%s` has %s%.*s%s, which is no %s", field->name, quote,
                 SLICE_ARGS(text), quote, type_name(field->type).text);
    size_t within = (uintptr_t)node->key.data - (uintptr_t)record->text.data;
    RecordPlace place = {row, record->text, reader->records.lines.input,
                         record->offset + (within < record->text.size ? within : 0)};
    return bad_records_add(reader->scan->bad, place, err);
}

/* `vector` is NULL for a column that stays in its builder. */
static Status set_unusual(JsonReader *reader, const JsonRecord *record, size_t position,
                          const Json *node, Vector *vector, uint32_t row, Error *err) {
    const JsonColumn *column = &reader->columns[position];
    VectorBuilder **builder = &reader->builders[position];
    if (vector && (!node || node->kind == JSON_NULL))
        return vector_set(vector, row, VALUE_NULL, err);
    if (vector && vector->type->kind == TYPE_STRING)
        return vector_set(vector, row, value_bytes(node->text), err);
    if (!*builder)
        TRY(builder_create(reader->arena.budget, column->field->type, builder, err));
    JsonFit fit;
    TRY(json_rows_append_field(reader->rows, position, node, *builder, &fit, err));
    if (vector) {
        const Vector *values = builder_peek(*builder);
        TRY(vector_set(vector, row, vector_get(values, values->count - 1), err));
    }
    if (fit != JSON_FITS && bad_records_rescues(reader->scan->bad))
        return rescue(reader, row, node, err);
    return fit == JSON_DOES_NOT_FIT ? report_value(reader, record, row, column->field, node, err)
                                    : STATUS_OK;
}

static ALWAYS_INLINE bool set_usual(const JsonReader *reader, const JsonColumn *column,
                                    const Json *node, Slice block, Vector *vector, uint32_t row) {
    if (reader->json->options.is_exact && !text_loses_nothing(vector->type, node->text))
        return false;
    if (vector->type->kind != TYPE_STRING)
        return column->parse(vector->type, node->text, reader->json->options.zone,
                             (char *)vector->values + row * column->width);
    ((StringView *)vector->values)[row] = string_view_padded(node->text.data, node->text.size);
    return (uintptr_t)node->text.data - (uintptr_t)block.data < block.size;
}

static Status add_row(JsonReader *reader, const JsonRecord *record, Vector **vectors, uint32_t row,
                      Error *err) {
    size_t count = reader->scan->column_count;
    if (reader->json->variant_column && record->value)
        return count ? set_unusual(reader, record, 0, record->value, NULL, row, err) : STATUS_OK;
    const Json *object = json_is(record->value, JSON_OBJECT) ? record->value : NULL;
    if (!object)
        TRY(json_report_record(reader->scan->bad, &reader->records, record, row, err));
    else if (format_is_guessed(reader->scan->table))
        TRY(json_evidence_add(&reader->arena, &reader->unusual, object, &reader->json->options,
                              err));
    bool has_more_keys;
    const Json *const *members = json_rows_match(reader->rows, object, &has_more_keys);
    Slice block = buffer_slice(reader->records.lines.block);
    for (size_t i = 0; i < count; i++) {
        const JsonColumn *column = &reader->columns[i];
        const Json *node = members[i];
        if (!node || node->kind == JSON_NULL || node->kind != column->usual_kind ||
            !set_usual(reader, column, node, block, vectors[i], row))
            TRY(set_unusual(reader, record, i, node, vectors[i], row, err));
    }
    return has_more_keys && object && bad_records_rescues(reader->scan->bad)
               ? rescue_unmatched(reader, row, object, members, err)
               : STATUS_OK;
}

/* Enough for the lines that are left, if they are like those at hand. */
static uint32_t expected_rows(const JsonReader *reader) {
    enum { SAMPLED_LINES = 8 };
    const TextLines *lines = &reader->records.lines;
    const char *start = lines->rest.data, *end = start + lines->rest.size, *at = start;
    for (int i = 0; i < SAMPLED_LINES; i++, at++)
        if (!json_records_at_line(&reader->records) || !(at = memchr(at, '\n', (size_t)(end - at))))
            return reader->batch_rows;
    uint64_t left =
        MIN(lines->end_offset - text_lines_offset(lines, start), (uint64_t)BATCH_TEXT_BYTES);
    uint64_t rows = left * SAMPLED_LINES / (size_t)(at - start);
    return (uint32_t)MIN(rows + rows / 4 + SAMPLED_LINES, reader->batch_rows);
}

static Status start_columns(JsonReader *reader, Batch *batch, Error *err) {
    Budget *budget = reader->arena.budget;
    TRY(batch_init(budget, reader->scan->column_count, expected_rows(reader), batch, err));
    for (size_t i = 0; i < batch->column_count; i++) {
        const Type *type = reader->columns[i].field->type;
        TRY(reader->columns[i].usual_kind == JSON_NULL
                ? builder_create(budget, type, &reader->builders[i], err)
                : vector_create_unset(budget, type, batch->row_count, &batch->columns[i], err));
    }
    return reader->template
               ? json_template_start_batch(reader->template, batch->columns, batch->row_count, err)
               : STATUS_OK;
}

static Status finish_columns(JsonReader *reader, Batch *batch, uint32_t count, Error *err) {
    batch->row_count = batch->selection.count = count;
    if (reader->template)
        json_template_end_batch(reader->template);
    for (size_t i = 0; i < batch->column_count; i++) {
        if (batch->columns[i])
            batch->columns[i]->count = count;
        else
            TRY(builder_finish(reader->builders[i], &batch->columns[i], err));
        builder_destroy(&reader->builders[i]);
    }
    return STATUS_OK;
}

/* Until the batch is full or the block has no more. */
static Status add_rows(JsonReader *reader, Batch *batch, uint32_t *count, Error *err) {
    while (*count < batch->row_count) {
        JsonRecord record = {0};
        if (reader->template && json_records_at_line(&reader->records))
            TRY(json_template_read(reader->template, &reader->records.lines.rest, reader->builders,
                                   count, batch->row_count, err));
        if (*count < batch->row_count)
            TRY(json_records_take(&reader->records, &record, err));
        if (!record.text.data)
            break;
        TRY(add_row(reader, &record, batch->columns, (*count)++, err));
    }
    return STATUS_OK;
}

static size_t borrowed_bytes(const Vector *vector, uint32_t start, uint32_t end) {
    size_t bytes = 0;
    for (uint32_t row = start; vector && vector->type->kind == TYPE_STRING && row < end; row++) {
        uint32_t size = ((const StringView *)vector->values)[row].size;
        bytes += size > STRING_INLINE_BYTES ? size : 0;
    }
    return bytes;
}

static Status copy_strings(Vector *vector, uint32_t start, uint32_t end, Error *err) {
    size_t bytes = borrowed_bytes(vector, start, end);
    char *space;
    if (!bytes)
        return STATUS_OK;
    TRY(vector_string_space(vector, bytes, &space, err));
    for (StringView *view = (StringView *)vector->values + start; start < end; start++, view++) {
        if (view->size > STRING_INLINE_BYTES) {
            view->pointer = memcpy(space, view->pointer, view->size);
            space += view->size;
        }
    }
    return STATUS_OK;
}

/* The long strings of those rows lie in `text_bytes` of the block. If they are a small part of it,
 * they are copied, so that the block is used again while it is in the cache. */
static Status keep_strings(const JsonReader *reader, Batch *batch, uint32_t start, uint32_t end,
                           size_t text_bytes, Error *err) {
    size_t bytes = 0;
    for (size_t i = 0; i < batch->column_count && bytes < text_bytes / KEPT_BLOCK_SHARE; i++)
        bytes += borrowed_bytes(batch->columns[i], start, end);
    for (size_t i = 0; i < batch->column_count && start < end; i++) {
        Vector *vector = batch->columns[i];
        if (vector && vector->type->kind == TYPE_STRING)
            TRY(bytes < text_bytes / KEPT_BLOCK_SHARE
                    ? copy_strings(vector, start, end, err)
                    : vector_keep_buffer(vector, reader->records.lines.block, err));
    }
    return STATUS_OK;
}

static StatusCode next_batch(void *state, Batch *out, Error *err) {
    JsonReader *reader = state;
    const TextLines *lines = &reader->records.lines;
    SCOPED(batch_release) Batch batch = {0};
    uint32_t count = 0;
    if (lines->is_last && !lines->rest.size && !reader->records.array.value &&
        !reader->records.is_stream)
        return STATUS_OK;
    TRY(start_columns(reader, &batch, err));
    for (size_t text_bytes = 0;;) {
        uint32_t start = count;
        size_t before = lines->rest.size;
        TRY(add_rows(reader, &batch, &count, err));
        TRY(keep_strings(reader, &batch, start, count, before - lines->rest.size, err));
        text_bytes += before - lines->rest.size;
        bool has_more = count < batch.row_count && (!count || text_bytes < BATCH_TEXT_BYTES);
        if (has_more)
            TRY(json_records_refill(&reader->records, &has_more, err));
        if (!has_more)
            break;
    }
    if (!json_evidence_covers(&reader->json->sample, &reader->unusual))
        return format_refute_guess(err);
    TRY(finish_columns(reader, &batch, count, err));
    if (count)
        *out = batch_move(&batch);
    return STATUS_OK;
}

const FileFormat JSON_FORMAT = {
    .name = "json",
    .extensions = "json jsonl ndjson",
    .options = "multiLine lineSep primitivesAsString prefersDecimal inferTimestamp "
               "dropFieldIfAllNull singleVariantColumn dateFormat timestampFormat "
               "timestampNTZFormat locale allowComments allowUnquotedFieldNames allowSingleQuotes "
               "allowNumericLeadingZeros allowNonNumericNumbers allowUnquotedControlChars "
               "allowBackslashEscapingAnyCharacter",
    .refused_options = "enableDateTimeParsingFallback",
    .has_records = true,
    .open = json_table_open,
    .reader_bytes = sizeof(JsonReader),
    .start = start_reader,
    .next = next_batch,
    .release = release_reader,
};
