/* The statistics of a new file, as the JSON in its add action. */
#pragma once

#include "column/bounds.h"
#include "delta/definition.h"

/* A field that has statistics, or a struct that holds some. */
typedef struct IndexedField IndexedField;
typedef LIST(IndexedField) IndexedFields;
struct IndexedField {
    const Field *field;
    size_t position; /* among the data columns, or in its struct */
    IndexedFields children;
};

/* The fields that the table's properties choose. With `strict`, naming a column that cannot have
 * statistics is an error. */
Status statistics_choose_fields(Arena *arena, const Definition *definition, bool strict,
                                IndexedFields *out, Error *err);
/* `columns` has a summary for each data column. Strings keep `prefix_length` characters. */
Status statistics_print(const IndexedFields *fields, size_t prefix_length, int64_t row_count,
                        const ColumnSummary *columns, Bytes *out, Error *err);
/* The statistics of a file of `row_count` rows, some of which a deletion vector now hides. */
Status statistics_loosen(Slice statistics, int64_t row_count, Bytes *out, Error *err);
/* The type of a checkpoint's stats_parsed. */
Status statistics_type(Arena *arena, const IndexedFields *fields, const Type **out, Error *err);
/* Follows a field's new name in delta.dataSkippingStatsColumns; with NULL, takes the field out. */
Status statistics_rename_column(Arena *arena, Metadata *metadata, Names path, const char *name,
                                Error *err);
