/* Names, text and types spelled so that the parser reads them back. */
#pragma once

#include "column/type.h"

/* In back quotes, unless it is a plain word. */
Status ddl_name(const char *name, Bytes *out, Error *err);
/* Appends `before` and the text as a literal; nothing if the text is NULL. */
Status ddl_text(const char *before, const char *text, Bytes *out, Error *err);
/* With the comments of struct fields. */
Status ddl_type(Arena *arena, const Type *type, Bytes *out, Error *err);

/* A scalar member of the field's metadata, such as "comment"; NULL if it has none. */
Status field_metadata_text(Arena *arena, const Field *field, const char *key, const char **out,
                           Error *err);
