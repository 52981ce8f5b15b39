/* A schema as a tree that can be changed. Closing it keeps true what depends on its shape: the
 * partition columns' positions, the declared CHAR and VARCHAR types, and the record of widenings.
 */
#pragma once

#include "base/name.h"
#include "delta/snapshot.h"

typedef struct Draft Draft;
typedef LIST(Draft) Drafts;

/* The schema, a field, an array's element, or a map's key or value. */
struct Draft {
    Field field; /* a nested type tells only its kind */
    Drafts children;
    NameIndex names;       /* that its children have had, with where each first stood */
    const char *length;    /* "varchar(3)", or NULL */
    const Type *narrower;  /* what the type was before it was widened, or NULL */
    size_t partition_rank; /* from 1 among the partition columns; else 0 */
    bool is_dropped;
    size_t dropped_children;
};

Status draft_open(Arena *arena, const Metadata *metadata, Draft *out, Error *err);
Status draft_close(Arena *arena, const Draft *schema, Metadata *metadata, Error *err);
Status draft_of_field(Arena *arena, const Field *field, Draft *out, Error *err);

/* NULL if there is no such child. */
Draft *draft_child(const Draft *parent, const char *name);
Status draft_insert(Arena *arena, Draft *parent, size_t position, Draft child, Error *err);
void draft_remove(Draft *parent, Draft *child);
/* To remove many: a dropped child cannot be found, but keeps its place until the sweep. */
void draft_drop(Draft *parent, Draft *child);
void draft_sweep(Draft *schema);
/* Gives a type that is not nested a wider one; VOID may become anything. */
Status draft_widen(Arena *arena, Draft *draft, const Type *type, Error *err);
