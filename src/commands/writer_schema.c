/* Schema enforcement for a DataFrame's writer, which is stricter than INSERT: it casts only among
 * the integers that Parquet stores alike. */
#include "base/name.h"
#include "commands/evolution.h"
#include "commands/writer.h"
#include "delta/properties.h"
#include "delta/schema.h"
#include "delta/widening.h"

typedef struct SchemaCheck {
    const WriterOptions *options;
    bool widens;       /* the table has type widening, and the schema may be merged */
    const char *novel; /* a column or field that would change the table's schema, or NULL */
} SchemaCheck;

static bool is_small_integer(const Type *type) {
    return type->kind >= TYPE_BYTE && type->kind <= TYPE_INT;
}

/* Such a cast may overflow, which is an error, or round to the nearest float. */
static bool cast_cuts_nothing(const Type *from, const Type *to) {
    if (type_is_numeric(from) && type_is_numeric(to))
        return type_is_float(to) || (!type_is_float(from) && from->scale <= to->scale);
    return type_is_timestamp(to) && (type_is_timestamp(from) || from->kind == TYPE_DATE);
}

static Status compare_types(SchemaCheck *check, const char *name, const Type *table,
                            const Type *data, Error *err);

static Status compare_fields(SchemaCheck *check, const char *name, const Type *table,
                             const Type *data, Error *err) {
    bool is_struct = table->kind == TYPE_STRUCT;
    for (size_t i = 0; i < data->field_count; i++) {
        const Field *field = &data->fields[i];
        size_t position = i;
        bool is_in_place =
            i < table->field_count && name_equals(table->fields[i].name, field->name);
        if (!is_struct || is_in_place || type_find_field(table, field->name, &position))
            TRY(compare_types(check, is_struct ? field->name : name, table->fields[position].type,
                              field->type, err));
        else
            check->novel = field->name;
    }
    return STATUS_OK;
}

static Status compare_types(SchemaCheck *check, const char *name, const Type *table,
                            const Type *data, Error *err) {
    if (type_is_nested(table) && table->kind == data->kind)
        return compare_fields(check, name, table, data, err);
    if (data->kind == TYPE_NULL || type_equals(table, data))
        return STATUS_OK;
    bool are_small = is_small_integer(table) && is_small_integer(data);
    bool casts =
        check->options->casts || (check->options->casts_safely && cast_cuts_nothing(data, table));
    if (table->kind == TYPE_NULL || (check->widens && type_widens(table, data)) ||
        (are_small && !casts && data->kind > table->kind))
        check->novel = name;
    else if (!are_small && !casts && !(check->widens && type_widens(data, table)))
        return error_set(err, ERR_DELTA_FAILED_TO_MERGE_FIELDS,
                         "Failed to merge fields '%s' and '%s': the table has %s and the data %s. "
                         "Cast the column, or replace the schema with the option overwriteSchema",
                         name, name, type_name(table).text, type_name(data).text);
    return STATUS_OK;
}

static Status check_partitioning(const Dml *dml, const Metadata *metadata, const Type *data,
                                 Error *err) {
    Names given = dml->command->writer->partitioning, stored = {0};
    TRY(partition_column_names(&dml->command->statement->arena, metadata, &stored, err));
    size_t position;
    FOR_EACH (name, given)
        if (!type_find_field(data, *name, &position))
            return error_set(err, ERR_DELTA_PARTITION_COLUMN_NOT_FOUND,
                             "the partition column `%s` is not in %s", *name, type_name(data).text);
    for (size_t i = 0; i < stored.count && !dml->command->writer->casts; i++)
        if (!type_find_field(data, stored.items[i], &position) &&
            !column_is_computed(&metadata->schema->fields[metadata->partition_columns.items[i]]))
            return error_set(err, ERR_DELTA_PARTITION_COLUMN_NOT_FOUND,
                             "the table's partition column `%s` is not in %s", stored.items[i],
                             type_name(data).text);
    if (!given.count || (given.count == stored.count && names_overlap(given, stored)))
        return STATUS_OK;
    return error_set(err, ERR_DELTA_METADATA_MISMATCH,
                     "Partition columns do not match the partition columns of the table.\n"
                     "Given: [%s]\nTable: [%s]",
                     name_quoted(given).text, name_quoted(stored).text);
}

Status writer_fit_schema(Dml *dml, const Type *data, Error *err) {
    const WriterOptions *options = dml->command->writer;
    const Metadata *metadata = transaction_metadata(dml->target.transaction);
    SchemaCheck check = {.options = options,
                         .widens = options->merges_schema &&
                                   property_number(metadata, PROPERTY_TYPE_WIDENING)};
    if (schema_check_names(dml->command->statement->arena.budget, data, true, err) != STATUS_OK) {
        if (err->error_class == ERR_COLUMN_ALREADY_EXISTS)
            err->error_class = ERR_DELTA_DUPLICATE_COLUMNS_FOUND;
        return STATUS_FAILED;
    }
    TRY(compare_fields(&check, "", metadata->schema, data, err));
    if (!check.novel || options->merges_schema)
        TRY(check_partitioning(dml, metadata, data, err));
    if (!check.novel)
        return STATUS_OK;
    if (options->keeps_rows)
        return error_set(err, ERR_DELTA_DATA_CHANGE_FALSE,
                         "a write with dataChange = false cannot change the table's schema");
    if (options->merges_schema)
        return evolution_apply(dml, data, FIELDS_BY_NAME, err);
    return error_set(err, ERR_DELTA_METADATA_MISMATCH,
                     "A schema mismatch detected when writing to the Delta table %s, at `%s`. To "
                     "add to the schema, set the option mergeSchema to true; to replace it in an "
                     "overwrite, overwriteSchema.\nTable schema: %s\nData schema: %s",
                     name_quoted(dml->command->ast->name.parts).text, check.novel,
                     type_name(metadata->schema).text, type_name(data).text);
}
