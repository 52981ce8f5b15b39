/* The keys of a field's metadata, which is kept as compact JSON. */
#pragma once

#include "column/type.h"

#define FIELD_COMMENT "comment"
#define FIELD_DEFAULT "CURRENT_DEFAULT"
#define FIELD_GENERATION "delta.generationExpression"
#define FIELD_INVARIANT "delta.invariants"
#define FIELD_TYPE_CHANGES "delta.typeChanges"
#define FIELD_IDENTITY "delta.identity."
#define FIELD_IDENTITY_START FIELD_IDENTITY "start"
#define FIELD_IDENTITY_STEP FIELD_IDENTITY "step"
#define FIELD_IDENTITY_MARK FIELD_IDENTITY "highWaterMark"
#define FIELD_IDENTITY_EXPLICIT FIELD_IDENTITY "allowExplicitInsert"

/* Here and in field_remove, a key that ends in a dot stands for all that start with it. */
bool field_has(const Field *field, const char *key);
Status field_remove(Arena *arena, Field *field, const char *key, Error *err);

/* A scalar's text, or else JSON; NULL if the key is absent. */
Status field_get(Arena *arena, const Field *field, const char *key, const char **out, Error *err);
/* Leaves `*out` as it is if the key is absent. */
Status field_get_number(Arena *arena, const Field *field, const char *key, int64_t *out,
                        Error *err);

Status field_put_json(Arena *arena, Field *field, const char *key, const char *json, Error *err);
/* A NULL text removes the key. */
Status field_put_text(Arena *arena, Field *field, const char *key, const char *text, Error *err);
Status field_put_number(Arena *arena, Field *field, const char *key, int64_t number, Error *err);

/* A key that ends in a dot stands for all that start so. */
bool key_is_prefix(const char *key);
