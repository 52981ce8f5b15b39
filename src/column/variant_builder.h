/* Writing VARIANT values, one at a time. A value is added whole, or as a container: take a mark,
 * announce and add each child, then close it. */
#pragma once

#include "column/variant.h"

/* Starts as variant_builder_start gives it, and may be used again after each value or failure. */
typedef struct VariantBuilder {
    Bytes value;
    Bytes children; /* of the open containers */
    Bytes keys, key_ends, key_slots;
} VariantBuilder;

VariantBuilder variant_builder_start(Budget *budget);
void variant_builder_release(VariantBuilder *builder);
/* Forgets what was added. */
void variant_builder_reset(VariantBuilder *builder);

/* Of any type that is not nested or an interval; a NULL is JSON's null. */
Status variant_add_value(VariantBuilder *builder, const Type *type, Value value, Error *err);
Status variant_add_integer(VariantBuilder *builder, int64_t integer, Error *err);
Status variant_add(VariantBuilder *builder, Variant variant, Error *err);
/* Any row: structs and maps, whose keys must be strings, become objects. */
Status variant_add_row(VariantBuilder *builder, const Vector *vector, uint32_t row, Error *err);

typedef struct VariantMark {
    size_t value_bytes, children_bytes;
} VariantMark;

static inline VariantMark variant_mark(const VariantBuilder *builder) {
    return (VariantMark){builder->value.size, builder->children.size};
}
Status variant_next_element(VariantBuilder *builder, Error *err);
Status variant_next_member(VariantBuilder *builder, Slice key, Error *err);
/* A key that an object has twice is VARIANT_DUPLICATE_KEY. */
Status variant_close(VariantBuilder *builder, VariantMark mark, VariantKind kind, Error *err);

/* Appends the value in a vector's form, and resets the builder. */
Status variant_finish(VariantBuilder *builder, Bytes *out, Error *err);
