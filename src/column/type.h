/* Spark's data types. Simple and decimal types are static; nested ones live in an arena, which
 * must outlive the vectors that use them. A schema is a struct type. Types never change. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

typedef enum TypeKind {
    TYPE_NULL, /* Spark's VOID */
    TYPE_BOOLEAN,
    TYPE_BYTE,
    TYPE_SHORT,
    TYPE_INT,
    TYPE_LONG,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL, /* unscaled: an i64 up to 18 digits, else an i128 */
    TYPE_STRING,
    TYPE_BINARY,
    TYPE_DATE,          /* days since 1970, proleptic Gregorian */
    TYPE_TIMESTAMP,     /* microseconds since 1970, UTC */
    TYPE_TIMESTAMP_NTZ, /* microseconds since 1970, on a wall clock */
    TYPE_YEAR_MONTH,    /* an interval in months, an i32 */
    TYPE_DAY_TIME,      /* an interval in microseconds, an i64 */
    TYPE_VARIANT,       /* bytes: see variant.h */
    TYPE_ARRAY,
    TYPE_MAP,
    TYPE_STRUCT,
} TypeKind;

typedef enum Physical {
    PHYSICAL_I8, /* also BOOLEAN, as 0 or 1, and VOID */
    PHYSICAL_I16,
    PHYSICAL_I32,
    PHYSICAL_I64,
    PHYSICAL_I128,
    PHYSICAL_F32,
    PHYSICAL_F64,
    PHYSICAL_STRING, /* StringView */
    PHYSICAL_LIST,   /* ListEntry: arrays and maps */
    PHYSICAL_STRUCT, /* no values of its own */
} Physical;

/* Kernels are written once and expanded from these: X(enumerator, name, C type). */
#define SMALL_INTEGER_PHYSICALS(X)                                                                 \
    X(PHYSICAL_I8, i8, int8_t)                                                                     \
    X(PHYSICAL_I16, i16, int16_t) X(PHYSICAL_I32, i32, int32_t) X(PHYSICAL_I64, i64, int64_t)
#define INTEGER_PHYSICALS(X) SMALL_INTEGER_PHYSICALS(X) X(PHYSICAL_I128, i128, Int128)
#define FLOAT_PHYSICALS(X) X(PHYSICAL_F32, f32, float) X(PHYSICAL_F64, f64, double)
#define NUMBER_PHYSICALS(X) INTEGER_PHYSICALS(X) FLOAT_PHYSICALS(X)

typedef enum IntervalUnit {
    UNIT_YEAR,
    UNIT_MONTH,
    UNIT_DAY,
    UNIT_HOUR,
    UNIT_MINUTE,
    UNIT_SECOND,
} IntervalUnit;

enum { DECIMAL_MAX_PRECISION = 38, DECIMAL_I64_PRECISION = 18 };

typedef struct Type Type;

typedef struct Field {
    const char *name;
    const Type *type;
    bool nullable;
    const char *metadata; /* a JSON object, as in a Delta schema; NULL for none */
    /* How a table's files and log know the field, if not by its name; else NULL. */
    const struct StoredName *stored;
} Field;
typedef LIST(Field) Fields;

typedef struct StoredName {
    const char *name;
    int32_t id; /* Parquet's field id */
    bool has_id;
    bool is_by_id; /* a file's column is found by the id, whatever its name */
} StoredName;

static inline const char *field_stored_name(const Field *field) {
    return field->stored ? field->stored->name : field->name;
}

struct Type {
    TypeKind kind;
    Physical physical;
    uint8_t precision, scale;      /* decimals */
    uint8_t first_unit, last_unit; /* intervals: IntervalUnit */
    uint16_t depth;                /* 0 unless nested */
    /* A struct's fields; an array's "element"; a map's "key" and "value". */
    size_t field_count;
    const Field *fields;
    const struct NameIndex *field_names; /* of a very wide struct; else NULL */
};

/* Any kind without parameters; an interval gets its widest range of units. */
const Type *type_simple(TypeKind kind);
/* Needs 1 <= precision <= 38 and 0 <= scale <= precision. */
const Type *type_decimal(int precision, int scale);
const Type *type_interval(IntervalUnit first, IntervalUnit last);
/* These refuse a depth past LIMIT_TYPE_DEPTH. type_struct copies `fields`, but not their names. */
Status type_array(Arena *arena, const Type *element, bool nullable, const Type **out, Error *err);
Status type_map(Arena *arena, const Type *key, const Type *value, bool value_nullable,
                const Type **out, Error *err);
Status type_struct(Arena *arena, const Field *fields, size_t count, const Type **out, Error *err);
/* A nested type of the same kind with other fields, which it keeps: they are in the arena. */
Status type_with_fields(Arena *arena, const Type *type, Fields fields, const Type **out,
                        Error *err);
/* A deep copy, names and metadata included, but not stored names. */
Status type_copy(Arena *arena, const Type *type, const Type **out, Error *err);
/* The same type with every field, element and map value nullable. */
Status type_as_nullable(Arena *arena, const Type *type, const Type **out, Error *err);

/* Ignores nullability, metadata and the case of field names. */
bool type_equals(const Type *a, const Type *b);
/* Ignores case, but prefers an exact match. */
bool type_find_field(const Type *type, const char *name, size_t *index);
/* The bytes of one value in a vector; 0 for a struct. */
size_t type_width(const Type *type);
/* "YEAR" to "SECOND". */
const char *type_unit_name(IntervalUnit unit);

static inline bool type_is_integer(const Type *type) {
    return type->kind >= TYPE_BYTE && type->kind <= TYPE_LONG;
}
static inline bool type_is_timestamp(const Type *type) {
    return type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMESTAMP_NTZ;
}
static inline bool type_is_float(const Type *type) {
    return type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
}
static inline bool type_is_numeric(const Type *type) {
    return type->kind >= TYPE_BYTE && type->kind <= TYPE_DECIMAL;
}
static inline bool type_is_nested(const Type *type) {
    return type->kind >= TYPE_ARRAY;
}

/* As `typeof` prints it: "decimal(12,3)", "struct<a:int,b:array<string>>". */
Status type_print(const Type *type, Bytes *out, Error *err);

/* For messages, in capitals and cut to fit: error_set(..., "%s", type_name(type).text). */
typedef struct TypeName {
    char text[512];
} TypeName;
TypeName type_name(const Type *type);
