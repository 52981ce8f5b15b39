/* Decides how each column of an edited file is stored. A file has one schema, so this is settled
 * from the footer alone, and must hold whatever the edits turn out to be. */
#pragma once

#include "formats/parquet/file.h"
#include "formats/parquet/patch.h"

typedef struct ColumnPlan {
    LIST(size_t) source_leaves; /* the stored leaf for each new one; empty if none can be copied */
    bool can_patch;
    bool can_recode;
} ColumnPlan;

typedef struct CopyPlan {
    ColumnPlan *columns;
    LIST(SchemaElement) elements; /* the new file's, without the root */
} CopyPlan;

/* Without `copy`, every column is recoded. */
Status copy_plan_create(Arena *arena, const ParquetFile *source, const Type *schema, Codec codec,
                        bool copy, CopyPlan *out, Error *err);

typedef enum ChunkMethod { METHOD_COPY, METHOD_PATCH, METHOD_RECODE } ChunkMethod;

ChunkMethod copy_plan_method(const ColumnPlan *plan, const ColumnEdit *edit);
