/* VARIANT values from the group that stores them, plain or shredded. */
#pragma once

#include "formats/parquet/file.h"

/* `stored` has the group's own type: a struct of `metadata`, `value` and `typed_value`. Rows that
 * are not `wanted` are left empty. */
Status unshred(const ParquetFile *file, const char *column, const Vector *stored, Selection wanted,
               Vector **out, Error *err);
/* Whether that is the shape of a type. */
bool is_stored_variant(const Type *type);
