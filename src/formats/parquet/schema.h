/* From the footer's flat list of schema elements to the tree of file.h, and on to Spark's types. */
#pragma once

#include "formats/parquet/file.h"

/* Sets the file's `root` and `leaves` from its footer. */
Status schema_build(ParquetFile *file, Error *err);

/* The type that Spark gives a leaf; NULL if it has none. */
const Type *leaf_type(const SchemaNode *leaf);

/* For messages: "INT64 (TIMESTAMP in nanoseconds)", "a list". */
TypeName node_type_name(const SchemaNode *node);

/* A struct, list or map as it is stored, even if it stands for a VARIANT. */
Status group_type(const ParquetFile *file, const SchemaNode *node, Arena *arena, const Type **out,
                  Error *err);
