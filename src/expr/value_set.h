/* The values on the right of IN: from a list, a subquery, or the keys of a MERGE's source. A set
 * answers for single values by hashing and for ranges by order. Once filled, threads share it. */
#pragma once

#include "expr/expr.h"

/* Empty, and released with the arena. A set of structs holds rows, as in `(a, b) IN (SELECT ...)`:
 * a NULL field makes a comparison unknown. */
Status value_set_create(Arena *arena, const Type *type, ValueSet **out, Error *err);
/* The values may repeat, and may be NULL. The set may keep a reference to the vector. */
Status value_set_add(ValueSet *set, const Vector *values, Selection rows, Error *err);
/* Ends the adding. */
Status value_set_finish(ValueSet *set, Error *err);
