/* Type widening: a column's type grows, and its old files stay as they are. */
#pragma once

#include "column/type.h"

/* Between types that are not nested. Equal types do not widen. */
bool type_widens(const Type *from, const Type *to);

/* Notes a change in the field's metadata. `path` leads through arrays and maps, as "element.key"
 * does, and is empty for the field itself. */
Status widening_record(Arena *arena, Field *field, const char *path, const Type *from,
                       const Type *to, Error *err);
/* Refuses a schema that records a change which is no widening. */
Status widening_check(Arena *arena, const Type *schema, Error *err);
/* Whether the field's old statistics may be those of a FLOAT. */
bool field_was_float(const Field *field);
