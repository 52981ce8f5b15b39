/* How the log describes a deletion vector: PROTOCOL.md, "Deletion Vector Descriptor Schema". */
#pragma once

#include "delta/paths.h"
#include "formats/json/json_parse.h"

typedef enum VectorStorage {
    VECTOR_RELATIVE = 'u',
    VECTOR_INLINE = 'i',
    VECTOR_ABSOLUTE = 'p',
} VectorStorage;

typedef struct DeletionVector {
    VectorStorage storage;
    Slice text;     /* pathOrInlineDv */
    int64_t offset; /* -1 if there is none */
    int64_t size_bytes, cardinality;
    Key identity;         /* of the logical file: its path and this vector */
    const char *location; /* of its file, once it is resolved; NULL for an inline vector */
} DeletionVector;

/* Checks a descriptor of the file `path`, and keeps a copy that has its identity. */
Status deletion_vector_make(Arena *arena, Key path, Slice storage, DeletionVector given,
                            const DeletionVector **out, Error *err);
Status deletion_vector_parse(Arena *arena, Key path, const Json *node, const DeletionVector **out,
                             Error *err);
Status deletion_vector_copy(Arena *arena, Key path, const DeletionVector *vector,
                            const DeletionVector **out, Error *err);
/* Appends the JSON object. */
Status deletion_vector_print(const DeletionVector *vector, Bytes *out, Error *err);

/* Where the store finds the vector's file; NULL for an inline vector. */
Status deletion_vector_location(Arena *arena, const char *table, const DeletionVector *vector,
                                const char **out, Error *err);
/* A copy that has its `location`. */
Status deletion_vector_resolve(Arena *arena, const char *table, Key path,
                               const DeletionVector *vector, const DeletionVector **out,
                               Error *err);
/* The same vector as another table must name it. */
Status deletion_vector_absolute(Arena *arena, const char *table, Key path,
                                const DeletionVector *vector, const DeletionVector **out,
                                Error *err);
/* The `text` of the relative vectors in a new file. */
Status deletion_vector_new_name(Arena *arena, Slice *out, Error *err);
/* Appends the bytes of an inline vector. */
Status deletion_vector_inline_bytes(const DeletionVector *vector, Bytes *out, Error *err);
