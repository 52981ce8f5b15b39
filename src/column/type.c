/* The static types, making nested ones, and comparing and printing them. */
#include "column/type.h"

#include <ctype.h>
#include <stdio.h>

#include "base/limits.h"
#include "base/name.h"

static const Type SIMPLE[] = {
    [TYPE_NULL] = {.kind = TYPE_NULL, .physical = PHYSICAL_I8},
    [TYPE_BOOLEAN] = {.kind = TYPE_BOOLEAN, .physical = PHYSICAL_I8},
    [TYPE_BYTE] = {.kind = TYPE_BYTE, .physical = PHYSICAL_I8},
    [TYPE_SHORT] = {.kind = TYPE_SHORT, .physical = PHYSICAL_I16},
    [TYPE_INT] = {.kind = TYPE_INT, .physical = PHYSICAL_I32},
    [TYPE_LONG] = {.kind = TYPE_LONG, .physical = PHYSICAL_I64},
    [TYPE_FLOAT] = {.kind = TYPE_FLOAT, .physical = PHYSICAL_F32},
    [TYPE_DOUBLE] = {.kind = TYPE_DOUBLE, .physical = PHYSICAL_F64},
    [TYPE_STRING] = {.kind = TYPE_STRING, .physical = PHYSICAL_STRING},
    [TYPE_BINARY] = {.kind = TYPE_BINARY, .physical = PHYSICAL_STRING},
    [TYPE_VARIANT] = {.kind = TYPE_VARIANT, .physical = PHYSICAL_STRING},
    [TYPE_DATE] = {.kind = TYPE_DATE, .physical = PHYSICAL_I32},
    [TYPE_TIMESTAMP] = {.kind = TYPE_TIMESTAMP, .physical = PHYSICAL_I64},
    [TYPE_TIMESTAMP_NTZ] = {.kind = TYPE_TIMESTAMP_NTZ, .physical = PHYSICAL_I64},
};

/* Every pair of a precision and a scale below 40, at precision * 40 + scale. */
#define DECIMAL(n)                                                                                 \
    {.kind = TYPE_DECIMAL,                                                                         \
     .physical = (n) / 40 <= DECIMAL_I64_PRECISION ? PHYSICAL_I64 : PHYSICAL_I128,                 \
     .precision = (n) / 40,                                                                        \
     .scale = (n) % 40},
#define TIMES_4(X, n, step) X(n) X((n) + (step)) X((n) + 2 * (step)) X((n) + 3 * (step))
#define DECIMALS_5(n) TIMES_4(DECIMAL, n, 1) DECIMAL((n) + 4)
#define DECIMALS_10(n) DECIMALS_5(n) DECIMALS_5((n) + 5)
#define DECIMALS_40(n)                                                                             \
    DECIMALS_10(n) DECIMALS_10((n) + 10) DECIMALS_10((n) + 20) DECIMALS_10((n) + 30)
#define DECIMALS_200(n)                                                                            \
    DECIMALS_40(n)                                                                                 \
    DECIMALS_40((n) + 40) DECIMALS_40((n) + 80) DECIMALS_40((n) + 120) DECIMALS_40((n) + 160)
#define DECIMALS_800(n)                                                                            \
    DECIMALS_200(n) DECIMALS_200((n) + 200) DECIMALS_200((n) + 400) DECIMALS_200((n) + 600)
static const Type DECIMALS[] = {DECIMALS_800(0) DECIMALS_800(800)};

#define INTERVAL(first, last)                                                                      \
    [first][last] = {.kind = (first) < UNIT_DAY ? TYPE_YEAR_MONTH : TYPE_DAY_TIME,                 \
                     .physical = (first) < UNIT_DAY ? PHYSICAL_I32 : PHYSICAL_I64,                 \
                     .first_unit = (first),                                                        \
                     .last_unit = (last)}
static const Type INTERVALS[UNIT_SECOND + 1][UNIT_SECOND + 1] = {
    INTERVAL(UNIT_YEAR, UNIT_YEAR),     INTERVAL(UNIT_YEAR, UNIT_MONTH),
    INTERVAL(UNIT_MONTH, UNIT_MONTH),   INTERVAL(UNIT_DAY, UNIT_DAY),
    INTERVAL(UNIT_DAY, UNIT_HOUR),      INTERVAL(UNIT_DAY, UNIT_MINUTE),
    INTERVAL(UNIT_DAY, UNIT_SECOND),    INTERVAL(UNIT_HOUR, UNIT_HOUR),
    INTERVAL(UNIT_HOUR, UNIT_MINUTE),   INTERVAL(UNIT_HOUR, UNIT_SECOND),
    INTERVAL(UNIT_MINUTE, UNIT_MINUTE), INTERVAL(UNIT_MINUTE, UNIT_SECOND),
    INTERVAL(UNIT_SECOND, UNIT_SECOND),
};

const Type *type_simple(TypeKind kind) {
    if (kind == TYPE_YEAR_MONTH)
        return type_interval(UNIT_YEAR, UNIT_MONTH);
    if (kind == TYPE_DAY_TIME)
        return type_interval(UNIT_DAY, UNIT_SECOND);
    return &SIMPLE[kind];
}

const Type *type_decimal(int precision, int scale) {
    return &DECIMALS[precision * 40 + scale];
}

const Type *type_interval(IntervalUnit first, IntervalUnit last) {
    return &INTERVALS[first][last];
}

/* Below this, looking every field up costs less than an index for each type would. */
enum { INDEXED_FIELDS = 500 };

static Status index_fields(Arena *arena, Type *type, Error *err) {
    NameIndex *names;
    TRY(ARENA_NEW(arena, names, err));
    for (size_t i = 0; i < type->field_count; i++)
        TRY(name_index_add(arena, names, type->fields[i].name, i, err));
    /* Among names that differ only in case, the exact one must be searched for. */
    type->field_names = names->count == type->field_count ? names : NULL;
    return STATUS_OK;
}

/* Keeps `fields`, which are already in the arena. */
static Status make_nested(Arena *arena, TypeKind kind, const Field *fields, size_t count,
                          const Type **out, Error *err) {
    int depth = 0;
    for (size_t i = 0; i < count; i++)
        depth = MAX(depth, fields[i].type->depth);
    if (depth >= LIMIT_TYPE_DEPTH)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a type is nested more than %d levels deep",
                         LIMIT_TYPE_DEPTH);
    Type *type;
    TRY(ARENA_NEW(arena, type, err));
    *type = (Type){.kind = kind,
                   .physical = kind == TYPE_STRUCT ? PHYSICAL_STRUCT : PHYSICAL_LIST,
                   .depth = depth + 1,
                   .field_count = count,
                   .fields = fields};
    *out = type;
    return count < INDEXED_FIELDS ? STATUS_OK : index_fields(arena, type, err);
}

static Status copy_fields(Arena *arena, const Field *fields, size_t count, Field **out,
                          Error *err) {
    TRY(ARENA_ARRAY(arena, *out, count, err));
    for (size_t i = 0; i < count; i++)
        (*out)[i] = fields[i];
    return STATUS_OK;
}

static Status copy_nested(Arena *arena, TypeKind kind, const Field *fields, size_t count,
                          const Type **out, Error *err) {
    Field *copy;
    TRY(copy_fields(arena, fields, count, &copy, err));
    return make_nested(arena, kind, copy, count, out, err);
}

Status type_array(Arena *arena, const Type *element, bool nullable, const Type **out, Error *err) {
    Field field = {.name = "element", .type = element, .nullable = nullable};
    return copy_nested(arena, TYPE_ARRAY, &field, 1, out, err);
}

Status type_map(Arena *arena, const Type *key, const Type *value, bool value_nullable,
                const Type **out, Error *err) {
    Field fields[] = {{.name = "key", .type = key},
                      {.name = "value", .type = value, .nullable = value_nullable}};
    return copy_nested(arena, TYPE_MAP, fields, 2, out, err);
}

Status type_struct(Arena *arena, const Field *fields, size_t count, const Type **out, Error *err) {
    return copy_nested(arena, TYPE_STRUCT, fields, count, out, err);
}

Status type_with_fields(Arena *arena, const Type *type, Fields fields, const Type **out,
                        Error *err) {
    return make_nested(arena, type->kind, fields.items, fields.count, out, err);
}

Status type_copy(Arena *arena, const Type *type, const Type **out, Error *err) {
    if (!type_is_nested(type)) {
        *out = type;
        return STATUS_OK;
    }
    Field *fields;
    TRY(copy_fields(arena, type->fields, type->field_count, &fields, err));
    for (Field *field = fields; field != fields + type->field_count; field++) {
        TRY(arena_text(arena, slice_of(field->name), &field->name, err));
        if (field->metadata)
            TRY(arena_text(arena, slice_of(field->metadata), &field->metadata, err));
        field->stored = NULL;
        TRY(type_copy(arena, field->type, &field->type, err));
    }
    return make_nested(arena, type->kind, fields, type->field_count, out, err);
}

Status type_as_nullable(Arena *arena, const Type *type, const Type **out, Error *err) {
    if (!type_is_nested(type)) {
        *out = type;
        return STATUS_OK;
    }
    Field *fields;
    TRY(copy_fields(arena, type->fields, type->field_count, &fields, err));
    for (size_t i = 0; i < type->field_count; i++) {
        fields[i].nullable = type->kind != TYPE_MAP || i > 0;
        TRY(type_as_nullable(arena, fields[i].type, &fields[i].type, err));
    }
    return make_nested(arena, type->kind, fields, type->field_count, out, err);
}

bool type_equals(const Type *a, const Type *b) {
    if (a == b)
        return true;
    if (a->kind != b->kind || a->precision != b->precision || a->scale != b->scale ||
        a->first_unit != b->first_unit || a->last_unit != b->last_unit ||
        a->field_count != b->field_count)
        return false;
    for (size_t i = 0; i < a->field_count; i++)
        if (!name_equals(a->fields[i].name, b->fields[i].name) ||
            !type_equals(a->fields[i].type, b->fields[i].type))
            return false;
    return true;
}

bool type_find_field(const Type *type, const char *name, size_t *index) {
    if (type->field_names)
        return name_index_find(type->field_names, name, index);
    bool found = false;
    for (size_t i = 0; i < type->field_count; i++) {
        bool exact = strcmp(type->fields[i].name, name) == 0;
        if (exact || (!found && name_equals(type->fields[i].name, name))) {
            *index = i;
            found = true;
        }
        if (exact)
            break;
    }
    return found;
}

size_t type_width(const Type *type) {
    static const uint8_t WIDTHS[] = {
        [PHYSICAL_I8] = 1,    [PHYSICAL_I16] = 2,   [PHYSICAL_I32] = 4, [PHYSICAL_I64] = 8,
        [PHYSICAL_I128] = 16, [PHYSICAL_F32] = 4,   [PHYSICAL_F64] = 8, [PHYSICAL_STRING] = 16,
        [PHYSICAL_LIST] = 8,  [PHYSICAL_STRUCT] = 0};
    return WIDTHS[type->physical];
}

const char *type_unit_name(IntervalUnit unit) {
    static const char *const NAMES[] = {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"};
    return NAMES[unit];
}

/* Text that is cut at `capacity`, while `size` counts all of it. */
typedef struct Spelling {
    char *data;
    size_t capacity, size;
    bool for_message;
} Spelling;

static void spell(Spelling *out, const char *text, bool is_keyword) {
    for (; *text; text++, out->size++) {
        int letter = (unsigned char)*text;
        if (is_keyword && letter != '_' && isalpha(letter))
            letter = out->for_message ? letter & ~0x20 : letter | 0x20;
        if (out->size < out->capacity)
            out->data[out->size] = (char)letter;
    }
}

static void spell_type(Spelling *out, const Type *type) {
    static const char *const KINDS[] = {
        "void",      "boolean",   "tinyint", "smallint", "int",  "bigint",    "float",
        "double",    "decimal",   "string",  "binary",   "date", "timestamp", "timestamp_ntz",
        "interval ", "interval ", "variant", "array<",   "map<", "struct<"};
    spell(out, KINDS[type->kind], true);
    if (type->kind == TYPE_DECIMAL) {
        char parameters[16];
        (void)snprintf(parameters, sizeof parameters, "(%d,%d)", type->precision, type->scale);
        spell(out, parameters, false);
    } else if (type->kind == TYPE_YEAR_MONTH || type->kind == TYPE_DAY_TIME) {
        spell(out, type_unit_name(type->first_unit), true);
        if (type->last_unit != type->first_unit) {
            spell(out, " to ", true);
            spell(out, type_unit_name(type->last_unit), true);
        }
    } else if (type_is_nested(type)) {
        for (size_t i = 0; i < type->field_count; i++) {
            if (i)
                spell(out, out->for_message ? ", " : ",", false);
            if (type->kind == TYPE_STRUCT) {
                spell(out, type->fields[i].name, false);
                spell(out, out->for_message ? ": " : ":", false);
            }
            spell_type(out, type->fields[i].type);
        }
        spell(out, ">", false);
    }
}

Status type_print(const Type *type, Bytes *out, Error *err) {
    Spelling measured = {0};
    spell_type(&measured, type);
    TRY(bytes_reserve(out, measured.size, err));
    spell_type(&(Spelling){.data = (char *)out->data + out->size, .capacity = measured.size}, type);
    out->size += measured.size;
    return STATUS_OK;
}

TypeName type_name(const Type *type) {
    TypeName name = {{0}};
    Spelling out = {.data = name.text, .capacity = sizeof name.text - 4, .for_message = true};
    spell_type(&out, type);
    if (out.size > out.capacity)
        memcpy(name.text + out.capacity, "...", 4);
    return name;
}
