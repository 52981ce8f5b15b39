/* An operator that turns its input's batches into Arrow arrays, several batches to an array, on the
 * threads that computed them. In place of each array it gives a batch without columns. */
#pragma once

#include "exec/operator.h"

struct ArrowArray;

Status packer_create(Arena *arena, Operator *input, const Type *schema, Operator **out, Error *err);
/* Tells it, between pulls, how much of its output the reader holds on to. */
void packer_note_kept(Operator *packer, size_t kept_bytes);
/* The array that the next of its batches stands for, which must be taken in order. Returns about
 * how many bytes the array has. */
size_t packer_take(Operator *packer, struct ArrowArray *out);
