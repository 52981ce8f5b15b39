/* The slow way to edit a chunk, which serves any column: decode, change and encode again. */
#pragma once

#include "formats/parquet/encoder.h"
#include "formats/parquet/patch.h"

/* `group` is an empty one for just the edit's field, and is finished here. */
Status recode_chunk(const ColumnEdit *edit, RowGroupEncoder *group, Error *err);
