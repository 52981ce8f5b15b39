/* Batches to and from Arrow's C data interface. */
#pragma once

#include "column/arrow_space.h"
#include "column/batch.h"

struct ArrowSchema;
struct ArrowArray;

/* What is exported is the caller's to release, and needs neither the arena nor the batch.
 * Strings are `utf8`, TIMESTAMP is microseconds in "UTC", decimals are 128 bits. */
Status arrow_export_schema(Budget *budget, const Type *schema, struct ArrowSchema *out, Error *err);
Status arrow_export_batch(Budget *budget, const Type *schema, const Batch *batch,
                          struct ArrowArray *out, Error *err);

/* Exports the batches as one array. */
Status arrow_export_batches(ArrowSpace *space, const Type *schema, const Batch *batches,
                            size_t count, struct ArrowArray *out, Error *err);
/* Exports `rows` of columns that are loaded one at a time, so that each is still in the cache. */
typedef StatusCode (*ColumnLoader)(void *context, size_t column, Vector **out, Error *err);
Status arrow_export_columns(ArrowSpace *space, const Type *schema, Selection rows,
                            ColumnLoader load, void *context, struct ArrowArray *out, Error *err);

/* Maps each Arrow type to the Spark type that holds it: large and view layouts, dictionaries,
 * unsigned integers and every unit of time. The rest are UNSUPPORTED_DATATYPE. */
Status arrow_import_schema(Arena *arena, const struct ArrowSchema *schema, const Type **out,
                           Error *err);
/* The same for a column. */
Status arrow_import_type(Arena *arena, const struct ArrowSchema *schema, const Type **out,
                         Error *err);
/* Copies rows start..start + count of a struct array, so threads may share one array. `type` is
 * from arrow_import_schema. A value that would not survive the conversion is an error. */
Status arrow_import_batch(Budget *budget, const struct ArrowSchema *schema, const Type *type,
                          const struct ArrowArray *array, int64_t start, uint32_t count, Batch *out,
                          Error *err);
/* The same for a whole column. */
Status arrow_import_column(Budget *budget, const struct ArrowSchema *schema, const Type *type,
                           const struct ArrowArray *array, Vector **out, Error *err);
