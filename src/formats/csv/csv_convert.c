/* Converting records to vectors, a column at a time. Long strings point into the block that they
 * were read in. Each loop does what is usual, and leaves the rest to a function out of line. */
#include <math.h>

#include "column/string_pack.h"
#include "column/text.h"
#include "formats/csv/csv_internal.h"

enum { LONGEST_NUMBER = 128 };

static size_t field_of(const CsvReader *reader, size_t column) {
    return reader->table->fields ? reader->table->fields[column] : column;
}

static Status set_null(Vector *vector, uint32_t row, Error *err) {
    return vector_set(vector, row, VALUE_NULL, err);
}

static Status set_unusual_string(const CsvReader *reader, Slice text, bool is_quoted,
                                 Vector *vector, uint32_t row, Error *err) {
    const CsvOptions *options = &reader->table->options;
    const CsvHabits *habits = reader->records.habits;
    if (!text.size)
        return !is_quoted || options->empty_is_null || (habits && habits->quotes_nulls)
                   ? set_null(vector, row, err)
                   : vector_set(vector, row, value_bytes(options->empty_value), err);
    if (is_quoted) {
        char *space;
        TRY(vector_string_space(vector, text.size, &space, err));
        text = csv_unescape(&options->dialect, text, space);
    }
    if (slice_equals(text, options->cells.null_value))
        return set_null(vector, row, err);
    if (reader->has_bad_text && vector->type->kind == TYPE_STRING) {
        SCOPED(bytes_release) Bytes repaired = {.budget = reader->records.budget};
        TRY(text_repair(text, &repaired, err));
        return vector_set(vector, row, value_bytes(bytes_slice(&repaired)), err);
    }
    ((StringView *)vector->values)[row] = string_view(text.data, text.size);
    return STATUS_OK;
}

static Status convert_strings(const CsvReader *reader, size_t column, Vector *vector, Error *err) {
    CsvDialect dialect = reader->table->options.dialect;
    Slice null_value = reader->table->options.cells.null_value;
    CsvRecords records = reader->records;
    records.dialect = &dialect;
    StringView *views = vector->values;
    size_t lengths = 0, field = field_of(reader, column);
    bool has_bad_text = reader->has_bad_text;
    for (size_t row = 0, first = reader->next_record, count = vector->count; row < count; row++) {
        Slice text = csv_raw_field(&records, first + row, field);
        lengths = MAX(lengths, text.size);
        bool is_quoted = csv_unquote(&dialect, &text);
        if (UNLIKELY(!text.size || has_bad_text || slice_equals(text, null_value) ||
                     (is_quoted && csv_has_escapes(&dialect, text))))
            TRY(set_unusual_string(reader, text, is_quoted, vector, row, err));
        else
            views[row] = string_view_padded(text.data, text.size);
    }
    return lengths > STRING_INLINE_BYTES ? vector_keep_buffer(vector, records.block, err)
                                         : STATUS_OK;
}

static Status report_value(const CsvReader *reader, size_t column, uint32_t row, Slice text,
                           Error *err) {
    const Field *field = &reader->table->schema->fields[column];
    if (bad_records_rescues(reader->scan->bad))
        return bad_records_rescue(reader->scan->bad, row, slice_of(field->name), text, false, err);
    cell_explain(&reader->table->spellings[column], field->name, field_of(reader, column) + 1, text,
                 err);
    err->error_class = ERR_MALFORMED_CSV_RECORD;
    return csv_report(reader, row, text.data, err);
}

bool csv_parse_special(const CsvOptions *options, Slice text, double *out) {
    *out = slice_equals(text, options->positive_infinity)   ? INFINITY
           : slice_equals(text, options->negative_infinity) ? -INFINITY
                                                            : NAN;
    return text.size && (isinf(*out) || slice_equals(text, options->nan_value));
}

/* Spark drops every comma from a DECIMAL, and so reads 1,5 as 15. Only thousands are taken here. */
static bool parse_grouped(const Type *type, Slice text, Value *out) {
    char digits[LONGEST_NUMBER];
    const char *point = memchr(text.data, '.', text.size);
    size_t size = 0, whole = point ? (size_t)(point - text.data) : text.size;
    for (size_t i = 0; i < text.size; i++) {
        if (size == sizeof digits)
            return false;
        if (text.data[i] != ',' || i >= whole || (whole - i) % 4)
            digits[size++] = text.data[i];
    }
    return text_parse(type, (Slice){digits, size}, NULL, out);
}

static size_t shortest_spelling(const Type *type) {
    return type_is_time(type) ? SHORTEST_DATE : 1;
}

static bool parse_unusual(const CsvOptions *options, const CellSpelling *spelling, Slice text,
                          Value *out) {
    const Type *type = spelling->type;
    const TimePattern *pattern = spelling->pattern;
    *out = (Value){0};
    if (type_is_float(type) && csv_parse_special(options, text, &out->real))
        return true;
    if (!spelling->is_plain || spelling->is_exact)
        return cell_parse(spelling, text, out);
    if (type->kind == TYPE_DECIMAL && !options->is_helpful)
        return parse_grouped(type, text, out);
    if (options->is_literal && type->kind == TYPE_BOOLEAN && !slice_is_word(text, "true") &&
        !slice_is_word(text, "false"))
        return false;
    if (options->is_literal && type_is_integer(type) && csv_trim(text, true, true).size < text.size)
        return false;
    return (pattern || text.size >= shortest_spelling(type)) &&
           parse_by_pattern(pattern, type, text, options->cells.zone, out);
}

static Status set_unusual_scalar(const CsvReader *reader, size_t column, Slice text, Vector *vector,
                                 uint32_t row, Error *err) {
    const CsvOptions *options = &reader->table->options;
    Value value;
    if (slice_equals(text, options->cells.null_value) || !csv_trim(text, true, false).size)
        return set_null(vector, row, err);
    if (parse_unusual(options, &reader->table->spellings[column], text, &value))
        return vector_set(vector, row, value, err);
    TRY(report_value(reader, column, row, text, err));
    return set_null(vector, row, err);
}

/* Whether CAST would take some text that the options give another meaning, or none. */
static bool differs_from_cast(const CsvOptions *options, const Type *type) {
    if (type_is_float(type))
        return csv_has_specials(options);
    return time_patterns_find(&options->cells.patterns, type) ||
           (options->is_literal && (type->kind == TYPE_BOOLEAN || type_is_integer(type)));
}

/* The `rows` count from the row `start` of the vector. */
static Status convert_cells(const CsvReader *reader, size_t column, Vector *vector, uint32_t start,
                            Selection rows, Error *err) {
    const CsvOptions *options = &reader->table->options;
    const Type *type = vector->type;
    TextParser parse = text_parser(type);
    size_t width = type_width(type), field = field_of(reader, column);
    bool is_exact = reader->table->spellings[column].is_exact;
    bool is_spelled = !reader->table->spellings[column].is_plain;
    size_t shortest =
        is_spelled || differs_from_cast(options, type) ? SIZE_MAX : shortest_spelling(type);
    FOR_EACH_ROW (offset, rows) {
        uint32_t row = start + offset;
        Slice text = csv_raw_field(&reader->records, reader->next_record + row, field);
        csv_unquote(&options->dialect, &text);
        if (!text.size)
            TRY(set_null(vector, row, err));
        else if (UNLIKELY(text.size < shortest || slice_equals(text, options->cells.null_value) ||
                          !parse(type, text, options->cells.zone,
                                 (char *)vector->values + row * width) ||
                          (is_exact && !text_loses_nothing(type, text))))
            TRY(set_unusual_scalar(reader, column, text, vector, row, err));
    }
    return STATUS_OK;
}

static bool is_read_plainly(const CsvTable *table, size_t column) {
    const Type *type = table->schema->fields[column].type;
    return table->spellings[column].is_plain && csv_has_plain_cells(&table->options, type) &&
           (!differs_from_cast(&table->options, type) || type_is_integer(type));
}

bool csv_conversion_examines(const CsvTable *table, size_t column) {
    return table->sample && is_read_plainly(table, column) &&
           csv_settled_kind(&table->options, &table->sample[table->fields[column]]) ==
               table->schema->fields[column].type->kind;
}

/* Makes them NULL, and leaves the other rows. */
static Status set_empty_cells(const CsvReader *reader, size_t field, Vector *vector, uint32_t start,
                              uint32_t *rows, size_t *count, Error *err) {
    size_t kept = 0, width = type_width(vector->type);
    for (size_t i = 0; i < *count; i++) {
        uint32_t row = start + rows[i];
        if (csv_raw_field(&reader->records, reader->next_record + row, field).size) {
            rows[kept++] = rows[i];
            continue;
        }
        if (UNLIKELY(!vector->nulls))
            TRY(vector_add_nulls(vector, err));
        vector->nulls[row] = 1;
        if (width == sizeof(int64_t))
            ((int64_t *)vector->values)[row] = 0;
        else if (width == sizeof(int32_t))
            ((int32_t *)vector->values)[row] = 0;
        else
            ((int8_t *)vector->values)[row] = 0;
    }
    *count = kept;
    return STATUS_OK;
}

static Status convert_scalars(const CsvReader *reader, size_t column, Vector *vector, Error *err) {
    const Type *type = vector->type;
    size_t field = field_of(reader, column);
    bool examines = csv_conversion_examines(reader->table, column);
    if (!is_read_plainly(reader->table, column))
        return convert_cells(reader, column, vector, 0, selection_all(vector->count), err);
    uint32_t others[CSV_PLAIN_ROWS];
    for (uint32_t start = 0; start < vector->count; start += CSV_PLAIN_ROWS) {
        size_t left =
            csv_read_plain(type->kind, &reader->records, field, reader->next_record + start,
                           MIN(vector->count - start, CSV_PLAIN_ROWS),
                           (char *)vector->values + start * type_width(type), others);
        TRY(set_empty_cells(reader, field, vector, start, others, &left, err));
        if (left && examines)
            csv_examine_cells(&reader->table->options, &reader->records, field,
                              reader->next_record + start, (Selection){others, (uint32_t)left},
                              &reader->evidence[field]);
        if (left)
            TRY(convert_cells(reader, column, vector, start, (Selection){others, (uint32_t)left},
                              err));
    }
    return STATUS_OK;
}

Status csv_convert_column(const CsvReader *reader, size_t column, Vector *vector, Error *err) {
    return vector->type->physical == PHYSICAL_STRING ? convert_strings(reader, column, vector, err)
                                                     : convert_scalars(reader, column, vector, err);
}
