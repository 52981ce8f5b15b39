/* VARIANT values, in Parquet's variant encoding. In a vector, one is a string of bytes: its
 * metadata (the object keys), then its value. Bytes are checked where they come in, so all but
 * variant_is_valid trust them. */
#pragma once

#include "column/calendar.h"
#include "column/vector.h"

typedef struct Variant {
    const uint8_t *metadata;
    const uint8_t *value;
} Variant;

typedef enum VariantKind {
    VARIANT_NULL,
    VARIANT_SCALAR,
    VARIANT_OBJECT,
    VARIANT_ARRAY,
} VariantKind;

enum { VARIANT_VERSION = 1 };

/* The first byte of a value: | what depends on the basic type, 6 bits | basic type, 2 bits | */
enum { BASIC_PRIMITIVE, BASIC_SHORT_STRING, BASIC_OBJECT, BASIC_ARRAY };
enum {
    PRIMITIVE_NULL,
    PRIMITIVE_TRUE,
    PRIMITIVE_FALSE,
    PRIMITIVE_INT8,
    PRIMITIVE_INT16,
    PRIMITIVE_INT32,
    PRIMITIVE_INT64,
    PRIMITIVE_DOUBLE,
    PRIMITIVE_DECIMAL4,
    PRIMITIVE_DECIMAL8,
    PRIMITIVE_DECIMAL16,
    PRIMITIVE_DATE,
    PRIMITIVE_TIMESTAMP,
    PRIMITIVE_TIMESTAMP_NTZ,
    PRIMITIVE_FLOAT,
    PRIMITIVE_BINARY,
    PRIMITIVE_STRING,
    PRIMITIVE_UUID = 20,
};

/* Also refuses the primitives that Spark has no type for, and nesting past LIMIT_JSON_DEPTH. */
bool variant_is_valid(Slice metadata, Slice value);

/* The bytes of a NULL or unselected row are empty, and give a JSON null. */
Variant variant_open(Slice bytes);
Slice variant_metadata_bytes(Variant variant);
Slice variant_value_bytes(Variant variant);

VariantKind variant_kind(Variant variant);
/* A scalar as the Spark type that holds it: any integer is a BIGINT, a UUID a STRING in `uuid`. */
typedef struct VariantScalar {
    const Type *type;
    Value value;
    char uuid[36];
} VariantScalar;
void variant_scalar(Variant variant, VariantScalar *out);

/* Of an object or array. */
uint32_t variant_count(Variant variant);
Variant variant_child(Variant variant, uint32_t index);
Slice variant_key(Variant object, uint32_t index);
bool variant_find(Variant object, Slice key, Variant *out);

/* As Spark's to_json does. */
Status variant_print(Variant variant, const TimeZone *zone, Bytes *out, Error *err);

/* How files and Arrow hold a VARIANT: STRUCT<value: BINARY NOT NULL, metadata: BINARY NOT NULL>. */
const Type *variant_stored_type(void);
/* One field of that struct for some of a VARIANT vector's `values`. */
Status variant_stored_field(Budget *budget, const Vector *variants, Selection slots, size_t field,
                            Vector **out, Error *err);
