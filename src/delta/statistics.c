/* PROTOCOL.md, "Per-file Statistics". A bound that some reader would get wrong is left out. */
#include "delta/statistics.h"

#include <inttypes.h>
#include <math.h>
#include <utf8proc.h>

#include "base/name.h"
#include "column/text.h"
#include "delta/properties.h"
#include "formats/json/json_print.h"
#include "formats/json/json_tree.h"

/* ---- Choosing the fields ---- */

/* What delta.dataSkippingStatsColumns names, as a tree over the schema. */
typedef struct Choice {
    bool is_whole;
    struct Choice *fields;
} Choice;

/* Passes one name of `a.b, c`, bare or in backticks. */
static Status take_name(const char **text, Bytes *name, Error *err) {
    const char *at = *text + strspn(*text, " \t\n");
    name->size = 0;
    if (*at == '`') {
        for (at++; *at && (*at != '`' || *++at == '`'); at++)
            TRY(bytes_append_byte(name, (uint8_t)*at, err));
    } else {
        size_t size = strcspn(at, " \t\n.,");
        TRY(bytes_append(name, at, size, err));
        at += size;
    }
    *text = at + strspn(at, " \t\n");
    return STATUS_OK;
}

/* Passes one dotted name and the comma after it, and marks the field if there is one. */
static Status take_column(Arena *arena, const char **text, const Type *type, Choice *choice,
                          bool *found, Error *err) {
    SCOPED(bytes_release) Bytes name = {.budget = arena->budget};
    size_t index;
    TRY(take_name(text, &name, err));
    *found = type->kind == TYPE_STRUCT && type_find_field(type, bytes_text(&name), &index);
    if (*found && !choice->fields)
        TRY(ARENA_ARRAY(arena, choice->fields, type->field_count, err));
    if (*found && **text == '.') {
        ++*text;
        return take_column(arena, text, type->fields[index].type, &choice->fields[index], found,
                           err);
    }
    *found = *found && (**text == ',' || !**text);
    if (*found)
        choice->fields[index].is_whole = true;
    *text += strcspn(*text, ",");
    *text += **text == ',';
    return STATUS_OK;
}

static Status read_choice(Arena *arena, const Metadata *metadata, const char *text, bool strict,
                          Choice *out, Error *err) {
    while (*text) {
        const char *start = text;
        bool found;
        TRY(take_column(arena, &text, metadata->schema, out, &found, err));
        if (strict && !found)
            return error_set(
                err, ERR_DELTA_COLUMN_NOT_FOUND_IN_SCHEMA,
                "delta.dataSkippingStatsColumns names `%.*s`, which is not in the schema",
                (int)strcspn(start, ","), start);
    }
    FOR_EACH (position, metadata->partition_columns)
        if (strict && out->fields && out->fields[*position].is_whole)
            return error_set(err, ERR_DELTA_COLUMN_DATA_SKIPPING_NOT_SUPPORTED_PARTITIONED_COLUMN,
                             "delta.dataSkippingStatsColumns names the partition column `%s`",
                             metadata->schema->fields[*position].name);
    return STATUS_OK;
}

static const Choice *child_choice(const Choice *choice, size_t index) {
    static const Choice nothing;
    if (choice->is_whole)
        return choice;
    return choice->fields ? &choice->fields[index] : &nothing;
}

static Status choose(Arena *arena, IndexedField indexed, const Choice *choice, int64_t *leaves_left,
                     IndexedFields *out, Error *err) {
    const Type *type = indexed.field->type;
    if (type->kind != TYPE_STRUCT) {
        if (!choice->is_whole || *leaves_left == 0)
            return STATUS_OK;
        --*leaves_left;
        return LIST_PUSH(arena, *out, indexed, err);
    }
    for (size_t i = 0; i < type->field_count; i++)
        TRY(choose(arena, (IndexedField){.field = &type->fields[i], .position = i},
                   child_choice(choice, i), leaves_left, &indexed.children, err));
    return indexed.children.count ? LIST_PUSH(arena, *out, indexed, err) : STATUS_OK;
}

Status statistics_choose_fields(Arena *arena, const Definition *definition, bool strict,
                                IndexedFields *out, Error *err) {
    const Metadata *metadata = &definition->metadata;
    const char *named = property_text(metadata, PROPERTY_STATISTICS_COLUMNS);
    int64_t leaves_left = named ? -1 : property_number(metadata, PROPERTY_INDEXED_COLUMNS);
    Choice choice = {.is_whole = !named};
    if (named)
        TRY(read_choice(arena, metadata, named, strict, &choice, err));
    *out = (IndexedFields){0};
    for (size_t i = 0; i < definition->data_columns.count; i++) {
        size_t column = definition->data_columns.items[i];
        TRY(choose(arena, (IndexedField){.field = &metadata->schema->fields[column], .position = i},
                   child_choice(&choice, column), &leaves_left, out, err));
    }
    return STATUS_OK;
}

/* Passes one dotted name and the comma after it. */
static Status take_path(Arena *arena, const char **text, Names *out, Error *err) {
    SCOPED(bytes_release) Bytes name = {.budget = arena->budget};
    for (bool goes_on = true; goes_on; *text += **text != 0) {
        const char *kept;
        TRY(take_name(text, &name, err));
        TRY(arena_text(arena, bytes_slice(&name), &kept, err));
        TRY(LIST_PUSH(arena, *out, kept, err));
        goes_on = **text == '.';
    }
    return STATUS_OK;
}

static Status print_path(Names path, Bytes *out, Error *err) {
    FOR_EACH (name, path) {
        TRY(bytes_append_text(out, name != path.items ? "." : out->size ? "," : "", err));
        TRY(name_print(*name, out, err));
    }
    return STATUS_OK;
}

Status statistics_rename_column(Arena *arena, Metadata *metadata, Names path, const char *name,
                                Error *err) {
    SCOPED(bytes_release) Bytes list = {.budget = arena->budget};
    const char *key = property_key(PROPERTY_STATISTICS_COLUMNS);
    const char *text = property_text(metadata, PROPERTY_STATISTICS_COLUMNS);
    if (!text)
        return STATUS_OK;
    while (*text) {
        Names listed = {0};
        TRY(take_path(arena, &text, &listed, err));
        bool is_changed = listed.count >= path.count && names_overlap(listed, path);
        if (is_changed)
            listed.items[path.count - 1] = name;
        if (name || !is_changed)
            TRY(print_path(listed, &list, err));
    }
    properties_unset(&metadata->configuration, key);
    return properties_set(arena, &metadata->configuration, key, bytes_text(&list), err);
}

/* ---- Printing. Each printer appends nothing when it has nothing to say. ---- */

typedef enum Statistic { STATISTIC_MIN, STATISTIC_MAX, STATISTIC_NULL_COUNT, STATISTICS } Statistic;

static const char *const STATISTIC_NAMES[STATISTICS] = {"minValues", "maxValues", "nullCount"};

typedef struct Printer {
    Statistic statistic;
    size_t prefix_length;
    Bytes *out;
} Printer;

static bool has_bounds(const Type *type) {
    return type_is_numeric(type) || type->kind == TYPE_STRING ||
           (type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMP_NTZ);
}

/* A cut maximum ends in a character that is greater than the first one dropped. */
static Status print_string(const Printer *printer, Slice text, Error *err) {
    size_t kept = 0;
    for (size_t count = 0; count < printer->prefix_length && kept < text.size; count++) {
        int32_t character;
        ssize_t size = utf8proc_iterate((const uint8_t *)text.data + kept,
                                        (ssize_t)(text.size - kept), &character);
        if (size <= 0)
            break;
        kept += (size_t)size;
    }
    if (kept == text.size || printer->statistic == STATISTIC_MIN)
        return json_print_string((Slice){text.data, kept}, printer->out, err);
    uint8_t dropped = (uint8_t)text.data[kept];
    if (dropped >= 0xF4)
        return STATUS_OK;
    TRY(json_print_string((Slice){text.data, kept}, printer->out, err));
    printer->out->size--;
    return bytes_append_text(printer->out, dropped < 0x7F ? "\x7F\"" : "\U0010FFFF\"", err);
}

static Status print_time(const Type *type, Value value, Bytes *out, Error *err) {
    int64_t time = (int64_t)value.integer;
    int64_t days = type->kind == TYPE_DATE ? time : floor_divide(time, MICROS_PER_DAY);
    int32_t year = calendar_from_days((int32_t)days).year;
    if (year < 1 || year > 9999)
        return STATUS_OK;
    TRY(bytes_append_byte(out, '"', err));
    TRY(type->kind == TYPE_DATE ? text_print(type, value, NULL, out, err)
                                : text_print_iso_timestamp(type, time, NULL, 3, out, err));
    return bytes_append_byte(out, '"', err);
}

static Status print_leaf(const Printer *printer, const Type *type, const ColumnSummary *summary,
                         Error *err) {
    if (printer->statistic == STATISTIC_NULL_COUNT)
        return summary->null_count < 0
                   ? STATUS_OK
                   : bytes_printf(printer->out, err, "%" PRId64, summary->null_count);
    Value value = printer->statistic == STATISTIC_MIN ? summary->min : summary->max;
    if (!has_bounds(type) || value.is_null || (type_is_float(type) && !isfinite(value.real)))
        return STATUS_OK;
    if (type->kind == TYPE_STRING)
        return print_string(printer, value.bytes, err);
    if (!type_is_numeric(type))
        return print_time(type, value, printer->out, err);
    return text_print(type, value, NULL, printer->out, err);
}

static Status print_fields(const Printer *printer, const IndexedFields *fields,
                           const ColumnSummary *summaries, Error *err) {
    Bytes *out = printer->out;
    size_t start = out->size;
    FOR_EACH (indexed, *fields) {
        const ColumnSummary *summary = &summaries[indexed->position];
        size_t member = out->size;
        TRY(bytes_append_byte(out, member == start ? '{' : ',', err));
        TRY(json_print_string(slice_of(field_stored_name(indexed->field)), out, err));
        TRY(bytes_append_byte(out, ':', err));
        size_t value = out->size;
        if (!indexed->children.count)
            TRY(print_leaf(printer, indexed->field->type, summary, err));
        else if (summary->fields)
            TRY(print_fields(printer, &indexed->children, summary->fields, err));
        if (out->size == value)
            out->size = member;
    }
    return out->size == start ? STATUS_OK : bytes_append_byte(out, '}', err);
}

Status statistics_print(const IndexedFields *fields, size_t prefix_length, int64_t row_count,
                        const ColumnSummary *columns, Bytes *out, Error *err) {
    TRY(bytes_printf(out, err, "{\"numRecords\":%" PRId64, row_count));
    for (Statistic statistic = 0; fields->count && statistic < STATISTICS; statistic++) {
        TRY(bytes_printf(out, err, ",\"%s\":", STATISTIC_NAMES[statistic]));
        size_t start = out->size;
        TRY(print_fields(&(Printer){statistic, prefix_length, out}, fields, columns, err));
        if (out->size == start)
            TRY(bytes_append_text(out, "{}", err));
    }
    return bytes_append_byte(out, '}', err);
}

Status statistics_loosen(Slice statistics, int64_t row_count, Bytes *out, Error *err) {
    SCOPED(json_parser_release) JsonParser parser = {.budget = out->budget};
    const Json *root = NULL;
    if (statistics.size && json_parse(&parser, statistics, &root, err) != STATUS_OK) {
        if (err->error_class == ERR_OUT_OF_MEMORY)
            return STATUS_FAILED;
        root = NULL;
    }
    TRY(bytes_printf(out, err, "{\"numRecords\":%" PRId64, row_count));
    for (Statistic statistic = 0; statistic < STATISTICS; statistic++) {
        const Json *values = json_member(root, STATISTIC_NAMES[statistic]);
        if (!values)
            continue;
        TRY(bytes_printf(out, err, ",\"%s\":", STATISTIC_NAMES[statistic]));
        TRY(json_print_tree(values, out, err));
    }
    return bytes_append_text(out, ",\"tightBounds\":false}", err);
}

/* `*out` is NULL when no field has the statistic. */
static Status fields_type(Arena *arena, const IndexedFields *fields, Statistic statistic,
                          const Type **out, Error *err) {
    Fields kept = {0};
    FOR_EACH (indexed, *fields) {
        Field field = {.name = field_stored_name(indexed->field), .nullable = true};
        if (indexed->children.count)
            TRY(fields_type(arena, &indexed->children, statistic, &field.type, err));
        else if (statistic == STATISTIC_NULL_COUNT)
            field.type = type_simple(TYPE_LONG);
        else if (has_bounds(indexed->field->type))
            field.type = indexed->field->type;
        if (field.type)
            TRY(LIST_PUSH(arena, kept, field, err));
    }
    *out = NULL;
    return kept.count ? type_struct(arena, kept.items, kept.count, out, err) : STATUS_OK;
}

Status statistics_type(Arena *arena, const IndexedFields *fields, const Type **out, Error *err) {
    Field members[2 + STATISTICS] = {
        {.name = "numRecords", .type = type_simple(TYPE_LONG), .nullable = true}};
    size_t count = 1;
    for (Statistic statistic = 0; statistic < STATISTICS; statistic++) {
        members[count] = (Field){.name = STATISTIC_NAMES[statistic], .nullable = true};
        TRY(fields_type(arena, fields, statistic, &members[count].type, err));
        count += members[count].type != NULL;
    }
    members[count++] =
        (Field){.name = "tightBounds", .type = type_simple(TYPE_BOOLEAN), .nullable = true};
    return type_struct(arena, members, count, out, err);
}
