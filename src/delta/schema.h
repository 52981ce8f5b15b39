/* Schemas in Delta's JSON form, and what Delta demands of them. */
#pragma once

#include "column/type.h"

/* `text` is followed by MEMORY_PADDING. Field metadata is kept, as compact JSON. */
Status schema_from_json(Arena *arena, Slice text, const Type **out, Error *err);
/* Refuses the types that Delta cannot store. */
Status schema_to_json(const Type *schema, Bytes *out, Error *err);
/* Refuses duplicate names and those with characters that need column mapping, at any depth. */
Status schema_check_names(Budget *budget, const Type *schema, Error *err);

/* The first field at any depth, array elements and map entries included, that passes the test. */
typedef bool (*FieldTest)(const Type *parent, const Field *field, const void *context);
const Field *schema_find(const Type *schema, FieldTest test, const void *context);
