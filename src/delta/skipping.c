/* Turns statistics into bounds that are true whoever wrote them: each is widened for what writers
 * are known to cut or round, and anything malformed is unknown. */
#include "delta/skipping.h"

#include <math.h>

#include "column/decimal.h"
#include "column/text.h"
#include "delta/partition.h"
#include "delta/properties.h"
#include "delta/widening.h"
#include "expr/prune.h"
#include "formats/json/json_parse.h"
#include "formats/json/json_print.h"
#include "formats/json/json_scan.h"

typedef enum Part { PART_ROWS, PART_MIN, PART_MAX, PART_NULLS, PARTS } Part;

static const char PART_KEYS[PARTS][16 + MEMORY_PADDING] = {"\"numRecords\"", "\"minValues\"",
                                                           "\"maxValues\"", "\"nullCount\""};

typedef struct Files {
    const Skipping *skipping;
    const FileAction *const *actions;
    uint32_t count;
} Files;

/* Reads one field's statistics from many files. */
typedef struct FieldReader {
    const Type *type;
    bool was_float;
    size_t cut_bytes; /* a string maximum of this size may be only a prefix */
    JsonPath paths[PARTS];
    JsonParser parser;
    Bytes text;
    Arena arena;
} FieldReader;

static void field_reader_release(FieldReader *reader) {
    json_parser_release(&reader->parser);
    bytes_release(&reader->text);
    arena_release(&reader->arena);
}

/* Only plain digits: a number with a fraction or an exponent has been through a double. */
static ALWAYS_INLINE bool read_integer(Slice token, int64_t *out) {
    bool negative = token.size && token.data[0] == '-';
    size_t digits = token.size - negative;
    uint64_t value = 0;
    for (size_t i = negative; i < token.size; i++) {
        unsigned digit = (unsigned)token.data[i] - '0';
        if (digit > 9)
            return false;
        value = value * 10 + digit;
    }
    *out = (int64_t)(negative ? -value : value);
    return digits >= 1 && digits <= 19 && value <= (uint64_t)INT64_MAX + negative;
}

int64_t file_row_count(const FileAction *file) {
    Slice key = slice_of(PART_KEYS[PART_ROWS]);
    Slice token;
    int64_t rows;
    json_scan(file->statistics, &(JsonPath){&key, 1}, 1, &token);
    return read_integer(token, &rows) && rows >= 0 ? rows : -1;
}

static bool unquote(FieldReader *reader, Slice *token) {
    if (token->size < 2 || token->data[0] != '"')
        return false;
    if (!memchr(token->data, '\\', token->size)) {
        *token = (Slice){token->data + 1, token->size - 2};
        return true;
    }
    const Json *string;
    Error ignored;
    if (json_parse(&reader->parser, *token, &string, &ignored) != STATUS_OK)
        return false;
    *token = string->text;
    return true;
}

/* Old writers end a cut maximum with U+FFFD, which is not the greatest character, or with nothing.
 * The byte 0xFF is greater than all text. */
static Status widen_string(FieldReader *reader, Value *max, Error *err) {
    const Slice replacement = SLICE("\uFFFD");
    Slice text = max->bytes;
    if (slice_ends_with(text, replacement))
        text.size -= replacement.size;
    else if (text.size < reader->cut_bytes)
        return STATUS_OK;
    else if (slice_ends_with(text, SLICE("?"))) /* what Java makes of half a surrogate pair */
        text.size--;
    reader->text.size = 0;
    TRY(bytes_append_slice(&reader->text, text, err));
    TRY(bytes_append_byte(&reader->text, 0xFF, err));
    *max = value_bytes(bytes_slice(&reader->text));
    return STATUS_OK;
}

/* Most writers leave NaN, the largest, out of a maximum. The digits of a FLOAT, read as a DOUBLE,
 * may be more than it was. */
static void widen_float(const FieldReader *reader, bool is_max, Value *value) {
    if (reader->was_float)
        value->real = nextafterf((float)value->real, -INFINITY);
    value->is_null = is_max || isnan(value->real);
}

/* A decimal may have been through a double, which keeps 15 digits. */
static void widen_decimal(const Type *type, bool is_max, Value *value) {
    Int128 size = value->integer < 0 ? -value->integer : value->integer;
    Int128 error = size < DECIMAL_POWERS[15] ? 0 : size / DECIMAL_POWERS[15] + 1;
    value->integer += is_max ? error : -error;
    value->is_null = !decimal_fits(value->integer, type->precision);
}

/* Timestamps are cut to milliseconds, and a zone's offset to minutes, which old offsets were not.
 */
static void widen_timestamp(const Type *type, Slice text, bool is_max, Value *value) {
    const int64_t whole_minutes_from = 2 * 366 * MICROS_PER_DAY;
    bool has_old_offset = type->kind == TYPE_TIMESTAMP && value->integer < whole_minutes_from &&
                          !slice_ends_with(text, SLICE("Z"));
    int64_t error = has_old_offset ? 60 * MICROS_PER_SECOND : 0;
    value->integer += is_max ? error + 999 : -error;
    value->is_null = value->integer != (int64_t)value->integer;
}

static Status read_bound(FieldReader *reader, Slice token, bool is_max, Value *out, Error *err) {
    const Type *type = reader->type;
    bool is_quoted = unquote(reader, &token);
    bool needs_quotes = type->kind >= TYPE_STRING;
    if ((needs_quotes && !is_quoted) || !text_parse(type, token, NULL, out))
        *out = VALUE_NULL;
    else if (type_is_float(type))
        widen_float(reader, is_max, out);
    else if (type->kind == TYPE_DECIMAL)
        widen_decimal(type, is_max, out);
    else if (type_is_timestamp(type))
        widen_timestamp(type, token, is_max, out);
    else if (type->kind == TYPE_STRING && is_max)
        return widen_string(reader, out, err);
    return STATUS_OK;
}

static ALWAYS_INLINE void set_long(Vector *vector, uint32_t row, Slice token, int64_t least) {
    int64_t value;
    bool known = read_integer(token, &value) && value >= least;
    ((int64_t *)vector->values)[row] = known ? value : 0;
    vector->nulls[row] = !known;
}

static ALWAYS_INLINE Status set_bound(FieldReader *reader, Vector *vector, uint32_t row,
                                      Slice token, bool is_max, Error *err) {
    if (reader->type->kind == TYPE_LONG) {
        set_long(vector, row, token, INT64_MIN);
        return STATUS_OK;
    }
    Value value;
    TRY(read_bound(reader, token, is_max, &value, err));
    return vector_set(vector, row, value, err);
}

static Status make_paths(FieldReader *reader, const Type *schema, FieldPath path, Error *err) {
    Slice *keys;
    size_t depth = path.depth + 1;
    TRY(ARENA_ARRAY(&reader->arena, keys, PARTS * depth, err));
    reader->type = schema;
    for (size_t level = 1; level < depth; level++) {
        const Field *field = &reader->type->fields[path.steps[level - 1]];
        reader->type = field->type;
        reader->was_float = field_was_float(field);
        reader->text.size = 0;
        TRY(json_print_string(slice_of(field_stored_name(field)), &reader->text, err));
        TRY(arena_copy(&reader->arena, bytes_slice(&reader->text), &keys[level], err));
    }
    for (Part part = 0; part < PARTS; part++) {
        Slice *own = keys + part * depth;
        memmove(own, keys, depth * sizeof *keys);
        own[0] = slice_of(PART_KEYS[part]);
        reader->paths[part] = (JsonPath){own, part == PART_ROWS ? 1 : depth};
    }
    return STATUS_OK;
}

static Status create_nullable(const Files *files, const Type *type, Vector **out, Error *err) {
    TRY(vector_create(files->skipping->budget, type, files->count, out, err));
    return vector_add_nulls(*out, err);
}

static Status statistics_bounds(const Files *files, FieldPath path, Bounds *out, Error *err) {
    enum { USUAL_CUT = 32 };
    Budget *budget = files->skipping->budget;
    const Metadata *metadata = files->skipping->metadata;
    size_t prefix_length = (size_t)property_number(metadata, PROPERTY_STRING_PREFIX);
    SCOPED(field_reader_release)
    FieldReader reader = {.cut_bytes = MIN(prefix_length, (size_t)USUAL_CUT),
                          .parser.budget = budget,
                          .text.budget = budget,
                          .arena.budget = budget};
    TRY(make_paths(&reader, metadata->schema, path, err));
    /* Writers differ on what a null count means for an array or a map. */
    if (type_is_nested(reader.type) || reader.type->kind == TYPE_NULL)
        return STATUS_OK;
    TRY(create_nullable(files, type_simple(TYPE_LONG), &out->row_count, err));
    TRY(create_nullable(files, type_simple(TYPE_LONG), &out->null_count, err));
    if (reader.type->kind != TYPE_BINARY && reader.type->kind != TYPE_VARIANT) {
        TRY(create_nullable(files, reader.type, &out->min, err));
        TRY(create_nullable(files, reader.type, &out->max, err));
    }
    for (uint32_t row = 0; row < files->count; row++) {
        Slice found[PARTS];
        json_scan(files->actions[row]->statistics, reader.paths, PARTS, found);
        set_long(out->row_count, row, found[PART_ROWS], 0);
        set_long(out->null_count, row, found[PART_NULLS], 0);
        if (out->min) {
            TRY(set_bound(&reader, out->min, row, found[PART_MIN], false, err));
            TRY(set_bound(&reader, out->max, row, found[PART_MAX], true, err));
        }
    }
    return STATUS_OK;
}

static Status partition_bounds(const Files *files, const Field *field, Bounds *out, Error *err) {
    TRY(create_nullable(files, field->type, &out->min, err));
    for (uint32_t row = 0; row < files->count; row++) {
        Value value;
        TRY(partition_read(field, files->actions[row], files->skipping->query->zone, &value, err));
        TRY(vector_set(out->min, row, value, err));
    }
    out->max = vector_retain(out->min);
    out->exact = true;
    return STATUS_OK;
}

bool is_partition_column(const Metadata *metadata, size_t column) {
    FOR_EACH (position, metadata->partition_columns)
        if (*position == column)
            return true;
    return false;
}

static Status file_bounds(void *state, FieldPath path, Bounds *out, Error *err) {
    const Files *files = state;
    const Metadata *metadata = files->skipping->metadata;
    if (path.steps[0] >= metadata->schema->field_count)
        return STATUS_OK;
    if (is_partition_column(metadata, path.steps[0]))
        return partition_bounds(files, &metadata->schema->fields[path.steps[0]], out, err);
    return files->skipping->use_statistics ? statistics_bounds(files, path, out, err) : STATUS_OK;
}

Status skipping_bounds(const Skipping *skipping, const FileAction *const *files, uint32_t count,
                       size_t column, Bounds *out, Error *err) {
    return file_bounds(&(Files){skipping, files, count}, (FieldPath){&column, 1}, out, err);
}

Status skipping_apply(const Skipping *skipping, const FileAction *const *files, uint32_t count,
                      uint8_t *keep, Error *err) {
    const FileQuery *query = skipping->query;
    if (!query->predicate || !count)
        return STATUS_OK;
    return prune(skipping->budget, query->predicate, query->layout, file_bounds,
                 &(Files){skipping, files, count}, count, keep, err);
}
