/* The columns are stored under the names that the query gives them. */
#include "table/export.h"

#include "base/name.h"

/* No reader could tell such columns apart. */
static Status check_distinct_names(Arena *arena, const Type *schema, Error *err) {
    NameIndex seen = {0};
    for (size_t i = 0; i < schema->field_count; i++) {
        TRY(name_index_add(arena, &seen, schema->fields[i].name, i, err));
        if (seen.count == i)
            return error_set(
                err, ERR_COLUMN_ALREADY_EXISTS,
                "a Parquet file cannot have two columns named `%s`: rename one with AS",
                schema->fields[i].name);
    }
    return STATUS_OK;
}

Status export_parquet(Operator *rows, const Type *schema, const ParquetOptions *options,
                      OutputFile *output, int64_t *row_count, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = rows->runtime->budget};
    SCOPED(puller_destroy) Puller *puller = NULL;
    SCOPED(parquet_writer_destroy) ParquetWriter *writer = NULL;
    TRY(check_distinct_names(&arena, schema, err));
    TRY(type_copy(&arena, schema, &schema, err));
    TRY(puller_create(rows, &puller, err));
    TRY(parquet_writer_create(rows->runtime, output, schema, options, &writer, err));
    for (;;) {
        SCOPED(batch_release) Batch batch = {0};
        TRY(runtime_check(rows->runtime, err));
        TRY(puller_next(puller, &batch, err));
        if (!batch.row_count)
            break;
        TRY(parquet_writer_append(writer, batch.columns, batch.selection, err));
    }
    ParquetSummary summary;
    TRY(parquet_writer_finish(writer, &arena, &summary, err));
    *row_count = summary.row_count;
    return STATUS_OK;
}
