/* Users' JSON documents to rows of a given type, as Spark reads them. */
#pragma once

#include "formats/json/json_dialect.h"
#include "formats/json/json_options.h"
#include "formats/json/json_tree.h"

/* One thread at a time. It lives in the arena, and borrows the type and the options. */
typedef struct JsonRows JsonRows;

/* The type is nested, and the keys of its maps are strings. */
Status json_rows_create(Arena *arena, const Type *type, const JsonOptions *options, JsonRows **out,
                        Error *err);
/* Appends one row. A value that does not fit is NULL, and so is the array or map that holds it; a
 * struct keeps its other fields. Unless the options fail fast, bad text is a row of NULLs. */
Status json_rows_append(JsonRows *rows, Slice document, VectorBuilder *builder, Error *err);

/* False unless a string is a time of that type, by the options' pattern or as CAST reads it. */
bool json_read_time(const JsonOptions *options, const Type *type, Slice text, Value *out);
