/* What the evaluator and the pruner ask of a finished ValueSet. All of it is thread-safe. */
#pragma once

#include "expr/value_set.h"

/* A finished set for an IN list, in which structs are plain values whose NULL fields match. */
Status value_set_of_constants(Arena *arena, const Type *type, Exprs constants, ValueSet **out,
                              Error *err);

/* `values IN set` for the selected rows. */
Status value_set_test(const ValueSet *set, const Vector *values, Selection rows, Vector **out,
                      Error *err);
/* The rows for which that is TRUE. `room` has space for all, and may be where they are. */
Status value_set_select(const ValueSet *set, const Vector *values, Selection rows, uint32_t *room,
                        Selection *out, Error *err);

/* Clears keep[i] where no value lies between min[i] and max[i]. NULL is an unknown bound. */
Status value_set_prune(const ValueSet *set, const Vector *min, const Vector *max, uint32_t count,
                       uint8_t *keep, Error *err);
bool value_set_is_empty(const ValueSet *set);
/* A value that was added twice counts twice. */
size_t value_set_size(const ValueSet *set);
