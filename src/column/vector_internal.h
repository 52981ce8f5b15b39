/* What the makers of vectors in this folder share. A vector is one block:
 *
 *   | Vector | VectorOwners | children | values or indices | padding | room for nulls |
 */
#pragma once

#include "column/vector.h"

typedef struct Owner {
    enum { OWNER_MEMORY, OWNER_BUFFER, OWNER_VECTOR } kind;
    void *object;
} Owner;

typedef struct VectorOwners {
    Owner *items; /* `first` until there are more */
    size_t count, capacity;
    Owner first[2];
    Vector **children; /* the references that this vector holds; a view has none */
    size_t child_count;
    uint8_t *spare_nulls;             /* in the block, for vector_add_nulls */
    void *values_block, *nulls_block; /* when they are outside the block */
    char *text;                       /* the unused part of the newest chunk of strings */
    size_t text_free, text_total;
} VectorOwners;

/* A flat vector with `data_bytes` at `values`, and `child_count` children to fill. */
Status vector_allocate(Budget *budget, const Type *type, uint32_t count, size_t data_bytes,
                       size_t child_count, Vector **out, Error *err);
Status vector_add_text_chunk(Vector *vector, size_t size, Error *err);

/* Points a long string at a copy that the vector owns. */
static inline Status vector_own_string(Vector *vector, StringView *view, Error *err) {
    VectorOwners *owners = vector->owners;
    size_t size = view->size;
    if (UNLIKELY(size > owners->text_free))
        TRY(vector_add_text_chunk(vector, size, err));
    view->pointer = memcpy(owners->text, view->pointer, size);
    owners->text += size;
    owners->text_free -= size;
    return STATUS_OK;
}

bool selection_has_none(Selection rows);
/* These write an element for each of `rows`; `has_none` says whether ROW_NONE is among them. */
void gather_values(const Vector *vector, Selection rows, bool has_none, void *out);
void gather_nulls(const Vector *vector, Selection rows, bool has_none, uint8_t *out);
/* A struct's rows of its children, with ROW_NONE where it is NULL. */
void gather_child_rows(const Vector *vector, Selection rows, uint32_t *out);
