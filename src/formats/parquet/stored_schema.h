/* How Silt stores Spark's types: schema elements, and the PLAIN form of values. Every field is
 * optional except a map's key, as in Delta Spark's files. */
#pragma once

#include "column/bounds.h"
#include "formats/parquet/statistics.h"

typedef struct StoredLeaf {
    size_t column;  /* the top-level field */
    FieldPath path; /* from there, through the fields of structs, arrays and maps */
    const Type *type;
    ValueFormat format;
    uint8_t max_definition, max_repetition;
} StoredLeaf;

typedef struct StoredSchema {
    LIST(SchemaElement) elements; /* depth first, without the root */
    LIST(StoredLeaf) leaves;
} StoredSchema;

/* Borrows the fields' names and types. */
Status stored_schema_create(Arena *arena, const Field *fields, size_t count, StoredSchema *out,
                            Error *err);

/* Appends `count` of `vector`'s values, by slot, as PLAIN; a BOOLEAN takes a byte. The format may
 * be another writer's, of any leaf that is native to the vector's type. */
Status plain_encode(ValueFormat format, const Vector *vector, const uint32_t *slots, size_t count,
                    Bytes *out, Error *err);
/* The bytes that plain_encode appends. */
size_t plain_encoded_size(ValueFormat format, const Vector *vector, const uint32_t *slots,
                          size_t count);
/* plain_encode, for a caller that knows that size. */
Status plain_encode_sized(ValueFormat format, const Vector *vector, const uint32_t *slots,
                          size_t count, size_t size, Bytes *out, Error *err);
