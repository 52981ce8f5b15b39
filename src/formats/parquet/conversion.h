/* Turns a leaf's plain values into the values of a vector, of the stored type or a wider one. */
#pragma once

#include "formats/parquet/file.h"

typedef enum ConversionKind {
    CONVERSION_COPY,        /* the same bytes, or the same string views */
    CONVERSION_FIXED_BYTES, /* FIXED_LEN_BYTE_ARRAY to views that point into the input */
    CONVERSION_WIDEN_INT32,
    CONVERSION_WIDEN_FLOAT,
    CONVERSION_NUMBER, /* any other: through 128 bits, scaled, rebased and checked */
} ConversionKind;

typedef struct Conversion {
    ConversionKind kind;
    const SchemaNode *leaf;
    const Type *type;
    bool is_native; /* as leaf_is_native means it */
    bool is_unsigned, from_nanos, rebases;
    Int128 multiplier;
    const TimeZone *zone;
} Conversion;

/* False if the leaf cannot be read as `type`. */
bool conversion_choose(const ParquetFile *file, const SchemaNode *leaf, const Type *type,
                       Conversion *out);

/* `in` holds `width` bytes a value, unaligned and followed by MEMORY_PADDING; for BYTE_ARRAY a
 * StringView, and for BOOLEAN a byte. False if a value does not fit the type. */
bool conversion_run(const Conversion *conversion, const void *in, uint32_t count, void *out);
