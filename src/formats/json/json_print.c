/* Rows as JSON text. */
#include "formats/json/json_print.h"

#include <math.h>

typedef struct Printer {
    const TimeZone *zone;
    const JsonOptions *spark; /* NULL unless it prints as Spark does */
    Bytes *out;
    Error *err;
} Printer;

static ALWAYS_INLINE Status put(const Printer *printer, char byte) {
    return bytes_append_byte(printer->out, (uint8_t)byte, printer->err);
}

static Status print_time(const Printer *printer, const Type *type, Value value) {
    const TimePattern *pattern = printer->spark ? json_time_pattern(printer->spark, type) : NULL;
    int64_t micros =
        (int64_t)((uint64_t)value.integer * (type->kind == TYPE_DATE ? MICROS_PER_DAY : 1));
    if (pattern) {
        SCOPED(bytes_release) Bytes text = {.budget = printer->out->budget};
        TRY(time_pattern_print(pattern, micros, type->kind == TYPE_TIMESTAMP ? printer->zone : NULL,
                               &text, printer->err));
        return json_print_string(bytes_slice(&text), printer->out, printer->err);
    }
    TRY(put(printer, '"'));
    TRY(text_print_iso_timestamp(type, micros, printer->zone,
                                 !printer->spark && micros % 1000 ? 6 : 3, printer->out,
                                 printer->err));
    return put(printer, '"');
}

static Status print_scalar(const Printer *printer, const Type *type, Value value) {
    Bytes *out = printer->out;
    Error *err = printer->err;
    if (type->kind == TYPE_STRING)
        return json_print_string(value.bytes, out, err);
    if (type->kind == TYPE_VARIANT)
        return text_print(type, value, printer->zone, out, err);
    if (printer->spark && type->kind == TYPE_DECIMAL)
        return text_print_java_decimal(type, value, out, err);
    if (type_is_float(type) ? isfinite(value.real) : type->kind <= TYPE_DECIMAL)
        return text_print(type, value, NULL, out, err);
    if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMESTAMP_NTZ ||
        (printer->spark && json_time_pattern(printer->spark, type)))
        return print_time(printer, type, value);
    TRY(put(printer, '"'));
    TRY(type->kind == TYPE_BINARY ? text_print_base64(value.bytes, out, err)
                                  : text_print(type, value, NULL, out, err));
    return put(printer, '"');
}

Status json_print_real(double real, Bytes *out, Error *err) {
    return print_scalar(&(Printer){.out = out, .err = err}, type_simple(TYPE_DOUBLE),
                        value_real(real));
}

static Status print_row(const Printer *printer, const Vector *vector, uint32_t row);

static Status print_label(const Field *field, Bytes *out, Error *err) {
    TRY(json_print_string(slice_of(field->name), out, err));
    return bytes_append_byte(out, ':', err);
}

static Status print_object(const Printer *printer, const Type *type, Vector *const *fields,
                           uint32_t row) {
    TRY(put(printer, '{'));
    for (size_t i = 0, printed = 0; i < type->field_count; i++) {
        if (printer->spark && printer->spark->omits_null_fields && vector_is_null(fields[i], row))
            continue;
        if (printed++)
            TRY(put(printer, ','));
        TRY(print_label(&type->fields[i], printer->out, printer->err));
        TRY(print_row(printer, fields[i], row));
    }
    return put(printer, '}');
}

/* Spark shows a key as it stores it: a time as a number, and a struct or an array in brackets. */
static Status print_stored(const Vector *vector, uint32_t row, Bytes *out, Error *err) {
    const Type *type = vector->type;
    if (vector_is_null(vector, row) || type->kind < TYPE_DATE)
        return text_print_row(vector, row, NULL, out, err);
    if (!type_is_nested(type))
        return text_print(type_simple(TYPE_LONG), vector_get(vector, row), NULL, out, err);
    bool is_struct = type->kind == TYPE_STRUCT;
    ListEntry entry = is_struct ? (ListEntry){vector_slot(vector, row), (uint32_t)type->field_count}
                                : VECTOR_AT(vector, ListEntry, row);
    TRY(bytes_append_byte(out, '[', err));
    for (uint32_t i = 0; i < entry.length; i++) {
        TRY(bytes_append_text(out, i ? "," : "", err));
        TRY(print_stored(vector->children[is_struct ? i : 0], entry.offset + (is_struct ? 0 : i),
                         out, err));
    }
    return bytes_append_byte(out, ']', err);
}

static Status print_key(const Printer *printer, const Vector *keys, uint32_t row) {
    if (keys->type->kind == TYPE_STRING || keys->type->kind == TYPE_BINARY)
        return print_row(printer, keys, row);
    SCOPED(bytes_release) Bytes text = {.budget = printer->out->budget};
    TRY(printer->spark ? print_stored(keys, row, &text, printer->err)
                       : text_print_row(keys, row, printer->zone, &text, printer->err));
    return json_print_string(bytes_slice(&text), printer->out, printer->err);
}

static Status print_list(const Printer *printer, const Vector *vector, uint32_t row) {
    bool is_map = vector->type->kind == TYPE_MAP;
    ListEntry entry = VECTOR_AT(vector, ListEntry, row);
    TRY(put(printer, is_map ? '{' : '['));
    for (uint32_t i = 0; i < entry.length; i++) {
        if (i)
            TRY(put(printer, ','));
        if (is_map) {
            TRY(print_key(printer, vector->children[0], entry.offset + i));
            TRY(put(printer, ':'));
        }
        TRY(print_row(printer, vector->children[is_map], entry.offset + i));
    }
    return put(printer, is_map ? '}' : ']');
}

static Status print_row(const Printer *printer, const Vector *vector, uint32_t row) {
    const Type *type = vector->type;
    if (vector_is_null(vector, row))
        return bytes_append_text(printer->out, "null", printer->err);
    if (type->physical == PHYSICAL_STRUCT)
        return print_object(printer, type, vector->children, vector_slot(vector, row));
    if (type->physical == PHYSICAL_LIST)
        return print_list(printer, vector, row);
    return print_scalar(printer, type, vector_get(vector, row));
}

Status json_print_row(const Vector *vector, uint32_t row, const TimeZone *zone, Bytes *out,
                      Error *err) {
    return print_row(&(Printer){zone, NULL, out, err}, vector, row);
}

static StatusCode print_for_lines(const void *context, const Vector *vector, uint32_t row,
                                  bool is_first, Bytes *out, Error *err) {
    (void)is_first;
    Printer printer = *(const Printer *)context;
    printer.out = out;
    printer.err = err;
    return print_row(&printer, vector, row);
}

static Status make_labels(Arena *arena, const Type *type, LineShape *out, Error *err) {
    TRY(ARENA_ARRAY(arena, out->members, type->field_count, err));
    for (size_t i = 0; i < type->field_count; i++) {
        SCOPED(bytes_release) Bytes label = {.budget = arena->budget};
        TRY(make_labels(arena, type->fields[i].type, &out->members[i], err));
        TRY(bytes_append_byte(&label, ',', err));
        if (type->kind == TYPE_STRUCT)
            TRY(print_label(&type->fields[i], &label, err));
        TRY(arena_copy(arena, bytes_slice(&label), &out->members[i].label, err));
    }
    return type->kind == TYPE_STRUCT ? arena_copy(arena, SLICE("}"), &out->closing, err)
                                     : STATUS_OK;
}

Status json_line_style(Arena *arena, const Type *schema, const TimeZone *zone,
                       const JsonOptions *spark, Slice line_end, LineStyle *out, Error *err) {
    Printer *printer;
    TRY(ARENA_NEW(arena, printer, err));
    *printer = (Printer){.zone = zone, .spark = spark};
    *out = (LineStyle){.print = print_for_lines,
                       .context = printer,
                       .is_json = true,
                       .omits_null_fields = spark && spark->omits_null_fields,
                       .marks = {'"', '\\', '\\'},
                       .times = spark ? TIMES_IN_MILLISECONDS : TIMES_EXACT,
                       .zone = zone};
    for (TypeKind kind = TYPE_DATE; spark && kind <= TYPE_TIMESTAMP_NTZ; kind++)
        out->careful_kinds |= (json_time_pattern(spark, type_simple(kind)) != NULL) << kind;
    const char *closing;
    TRY(make_labels(arena, schema, &out->row, err));
    TRY(arena_printf(arena, &closing, err, "}%.*s", SLICE_ARGS(line_end)));
    out->row.closing = slice_of(closing);
    return STATUS_OK;
}

Status json_print_names(Names names, Bytes *out, Error *err) {
    TRY(bytes_append_byte(out, '[', err));
    FOR_EACH (name, names) {
        if (name != names.items)
            TRY(bytes_append_byte(out, ',', err));
        TRY(json_print_string(slice_of(*name), out, err));
    }
    return bytes_append_byte(out, ']', err);
}
