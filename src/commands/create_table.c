/* CREATE, REPLACE and CREATE OR REPLACE TABLE. The table is committed first and gets its name
 * last, so a name never leads to half a table, and of two racing creators exactly one wins. */
#include "commands/clone.h"
#include "commands/columns.h"
#include "commands/file_table.h"
#include "commands/load.h"
#include "commands/new_folder.h"
#include "commands/optimize.h"
#include "commands/row_rules.h"
#include "commands/writer.h"
#include "delta/definition.h"
#include "delta/properties.h"
#include "delta/schema.h"
#include "store/session.h"

typedef struct Creation {
    Command *command;
    Statement *statement;
    const AstCreateTable *ast;
    Table table;
    bool named; /* the catalog already has it */
    bool managed;
    NewFolder folder;
    Target target;
    Metadata metadata; /* without a schema if the statement gives none */
    CloneSource source;
    Plan plan;
    Exprs outputs;
} Creation;

static void creation_release(Creation *creation) {
    if (creation->folder.claimed)
        transaction_destroy(&creation->statement->transaction);
    new_folder_release(creation->statement->arena.budget, &creation->folder);
}

static QuotedName table_name(const Creation *creation) {
    return name_quoted(creation->command->ast->name.parts);
}

static Status already_exists(const Creation *creation, Error *err) {
    if (creation->ast->if_not_exists)
        return STATUS_OK;
    return error_set(err, ERR_TABLE_OR_VIEW_ALREADY_EXISTS,
                     "cannot create the table %s because it already exists",
                     table_name(creation).text);
}

/* ---- What the statement says ---- */

static Status check_clauses(const Creation *creation, Error *err) {
    const AstStatement *statement = creation->command->ast;
    const AstCreateTable *ast = creation->ast;
    bool has_columns = ast->columns.count;
    FOR_EACH (column, ast->partitioning)
        has_columns |= column->type != NULL;
    if (has_columns && statement->query)
        return error_at(statement->position, err, ERR_PARSE_SYNTAX_ERROR,
                        "operation not allowed: a schema may not be specified in CREATE TABLE AS "
                        "SELECT, whose query gives it");
    return STATUS_OK;
}

static Status declared_schema(Creation *creation, Error *err) {
    Arena *arena = &creation->statement->arena;
    const AstFields lists[] = {creation->ast->columns, creation->ast->partitioning};
    Fields fields = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        FOR_EACH (column, lists[i]) {
            if (!column->type)
                continue;
            Field field;
            TRY(column_define(creation->statement, column, &field, err));
            TRY(LIST_PUSH(arena, fields, field, err));
        }
    }
    /* Without columns, a location means the table that is there. */
    if (!fields.count &&
        (creation->ast->replace || creation->ast->location ||
         properties_get(&creation->ast->options, "path") || creation->table.snapshot))
        return STATUS_OK;
    return type_struct(arena, fields.items, fields.count, &creation->metadata.schema, err);
}

static Status query_schema(Creation *creation, Error *err) {
    Statement *statement = creation->statement;
    TRY(bind_query(statement, creation->command->ast->query, &creation->plan, err));
    TRY(plan_outputs(statement, &creation->plan, &creation->outputs, err));
    const Type *schema;
    TRY(plan_schema(statement, &creation->plan, &schema, err));
    if (!schema->field_count)
        return error_set(err, ERR_DELTA_EMPTY_DATA, "the data for a Delta table has no columns");
    return schema_of_data(&statement->arena, schema, &creation->metadata.schema, err);
}

static Status find_partitioning(const Creation *creation, const Type *schema, Positions *out,
                                Error *err) {
    FOR_EACH (column, creation->ast->partitioning) {
        size_t position;
        if (!type_find_field(schema, column->name, &position))
            return error_at(column->position, err, ERR_DELTA_PARTITION_COLUMN_NOT_FOUND,
                            "the partition column `%s` is not in the table's schema, %s",
                            column->name, type_name(schema).text);
        TRY(LIST_PUSH(&creation->statement->arena, *out, position, err));
    }
    return STATUS_OK;
}

/* As in Spark, OPTIONS are properties too, except for the path and credentials. */
static Status gather_properties(Creation *creation, Error *err) {
    const Properties lists[] = {creation->ast->options, creation->ast->properties};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        FOR_EACH (property, lists[i])
            if (i > 0 ||
                (strcasecmp(property->key, "path") != 0 && !store_is_setting(property->key)))
                TRY(properties_set(&creation->statement->arena, &creation->metadata.configuration,
                                   property->key, property->value, err));
    }
    return STATUS_OK;
}

static Status define_table(Creation *creation, Error *err) {
    Metadata *metadata = &creation->metadata;
    if (creation->ast->cloned) {
        TRY(clone_open(creation->command, &creation->source, err));
        metadata->schema = creation->source.metadata->schema;
        return STATUS_OK;
    }
    const WriterOptions *writer = creation->command->writer;
    if (writer && writer->earlier) {
        metadata->name = writer->earlier->name;
        metadata->created_millis = writer->earlier->created_millis;
    }
    metadata->description = creation->ast->comment;
    TRY(creation->command->ast->query ? query_schema(creation, err)
                                      : declared_schema(creation, err));
    if (metadata->schema)
        TRY(find_partitioning(creation, metadata->schema, &metadata->partition_columns, err));
    return gather_properties(creation, err);
}

/* ---- Where it goes ---- */

static Status apply_location(Creation *creation, Error *err) {
    Table *table = &creation->table;
    const char *location = creation->ast->location;
    if (!location)
        location = properties_get(&creation->ast->options, "path");
    if (!location)
        return STATUS_OK;
    TRY(store_resolve(&creation->statement->arena, location, &location, err));
    TRY(store_take_options(creation->statement->arena.budget, location, &creation->ast->options,
                           err));
    if (table->location && strcmp(table->location, location) != 0)
        return error_set(err,
                         creation->named ? ERR_DELTA_TABLE_LOCATION_MISMATCH
                                         : ERR_DELTA_AMBIGUOUS_PATHS_IN_CREATE_TABLE,
                         "the table %s is at %s, which does not match the LOCATION %s",
                         table_name(creation).text, table->location, location);
    table->location = location;
    return STATUS_OK;
}

static Status check_folder(const Creation *creation, Error *err) {
    const Table *table = &creation->table;
    if (!creation->folder.occupied ||
        (table->snapshot ? creation->ast->replace : creation->folder.is_marked))
        return STATUS_OK;
    return error_set(err,
                     creation->metadata.schema ? ERR_DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION
                                               : ERR_DELTA_CREATE_EXTERNAL_TABLE_WITHOUT_TXN_LOG,
                     "cannot create the table %s: its location, %s, is not empty and %s",
                     table_name(creation).text, table->location,
                     table->snapshot ? "already holds a Delta table" : "also not a Delta table");
}

/* ---- Naming a table that is already there ---- */

static bool same_nullability(const Type *a, const Type *b) {
    for (size_t i = 0; i < a->field_count; i++)
        if (a->fields[i].nullable != b->fields[i].nullable ||
            !same_nullability(a->fields[i].type, b->fields[i].type))
            return false;
    return true;
}

static bool same_properties(const Properties *a, const Properties *b) {
    FOR_EACH (property, *a) {
        const char *other = properties_get(b, property->key);
        if (!other || strcmp(other, property->value) != 0)
            return false;
    }
    /* Column mapping keeps a property of its own. */
    const char *own = property_key(PROPERTY_HIGHEST_ID);
    return a->count + (properties_get(b, own) && !properties_get(a, own)) == b->count;
}

/* Whatever the statement says about the table must be true of it. */
static Status check_existing(const Creation *creation, Error *err) {
    const Metadata *given = &creation->metadata;
    const Metadata *existing = snapshot_metadata(creation->table.snapshot);
    const char *location = creation->table.location;
    if (given->schema && !(type_equals(given->schema, existing->schema) &&
                           same_nullability(given->schema, existing->schema)))
        return error_set(err, ERR_DELTA_CREATE_TABLE_SCHEME_MISMATCH,
                         "the specified schema does not match the existing schema at %s, in its "
                         "columns or in which are NOT NULL\nspecified: %s\nexisting: %s",
                         location, type_name(given->schema).text, type_name(existing->schema).text);

    Positions partitioning = {0};
    TRY(find_partitioning(creation, existing->schema, &partitioning, err));
    bool same = partitioning.count == existing->partition_columns.count;
    for (size_t i = 0; same && i < partitioning.count; i++)
        same = partitioning.items[i] == existing->partition_columns.items[i];
    if (!same && (given->schema || partitioning.count))
        return error_set(err, ERR_DELTA_CREATE_TABLE_WITH_DIFFERENT_PARTITIONING,
                         "the specified partitioning does not match the existing one at %s",
                         location);
    if (given->configuration.count &&
        !same_properties(&given->configuration, &existing->configuration))
        return error_set(err, ERR_DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY,
                         "the specified properties do not match the existing properties at %s",
                         location);
    return cluster_check_existing(creation->statement, &creation->table, creation->ast->clustering,
                                  err);
}

/* ---- Writing it ---- */

static Status describe_operation(Creation *creation, Error *err) {
    Target *target = &creation->target;
    if (target->writer && target->writer->mode)
        return writer_record(target, err);
    const Metadata *metadata = transaction_metadata(target->transaction);
    Names partitioning = {0};
    SCOPED(bytes_release) Bytes properties = {.budget = creation->statement->arena.budget};
    TRY(partition_column_names(&creation->statement->arena, metadata, &partitioning, err));
    TRY(properties_print(&metadata->configuration, &properties, err));
    TRY(target_list_parameter(target, "partitionBy", partitioning, err));
    TRY(target_parameter(target, "description", metadata->description, err));
    TRY(target_parameter(target, "isManaged", creation->managed ? "true" : "false", err));
    return target_parameter(target, "properties", bytes_text(&properties), err);
}

static const char *operation_name(const Creation *creation) {
    bool as_select = creation->command->ast->query != NULL;
    if (!creation->ast->replace)
        return as_select ? "CREATE TABLE AS SELECT" : "CREATE TABLE";
    if (!creation->ast->create)
        return as_select ? "REPLACE TABLE AS SELECT" : "REPLACE TABLE";
    return as_select ? "CREATE OR REPLACE TABLE AS SELECT" : "CREATE OR REPLACE TABLE";
}

static Status begin_new_table(Creation *creation, Error *err) {
    Statement *statement = creation->statement;
    Table *table = &creation->table;
    if (table->catalog_name)
        TRY(catalog_prepare(&statement->session->catalog, &statement->arena, err));
    if (!table->location) {
        TRY(catalog_claim_folder(&statement->session->catalog, &statement->arena,
                                 table->catalog_name, &creation->folder.claimed, err));
        table->location = creation->folder.claimed;
        TRY(statement_load_table(statement, table, err));
    }
    return target_begin(creation->command, table, &creation->target, err);
}

/* A query's rows must keep the constraints that the properties give. */
static Status apply_rules(Creation *creation, Error *err) {
    const Snapshot *replaced = creation->table.snapshot;
    RowRules rules;
    if (!creation->ast->cloned)
        TRY(columns_check_defaults(replaced ? snapshot_protocol(replaced) : NULL,
                                   &creation->metadata, err));
    TRY(columns_check_rules(creation->statement, &creation->metadata, &rules, err));
    return creation->outputs.count ? row_rules_insert(&rules, creation->outputs.items, err)
                                   : STATUS_OK;
}

static Status commit(Creation *creation, Error *err) {
    TRY(describe_operation(creation, err));
    creation->target.must_commit = true;
    return target_commit(&creation->target, operation_name(creation), err);
}

static Status write_table(Creation *creation, Error *err) {
    Statement *statement = creation->statement;
    Target *target = &creation->target;
    bool replaces = creation->table.snapshot != NULL;
    bool as_select = creation->command->ast->query != NULL;
    if (!creation->command->writer || !creation->command->writer->earlier)
        TRY(settings_add_table_defaults(&statement->session->settings, &statement->arena,
                                        &creation->metadata.configuration, err));
    TRY(apply_rules(creation, err));
    if (!replaces)
        TRY(begin_new_table(creation, err));
    if (creation->ast->cloned) {
        TRY(clone_write(creation->command, &creation->source, target, err));
        return creation->ast->is_empty ? commit(creation, err) : STATUS_OK;
    }
    if (as_select)
        TRY(target_claim_app_version(target, err));
    if (target->already_applied)
        return STATUS_OK;

    /* The old files are chosen while the transaction still has the old schema. */
    Operator *rows = NULL;
    if (as_select)
        TRY(plan_lower(statement, &creation->plan, creation->outputs, &rows, err));
    if (replaces)
        TRY(load_remove_all(target, err));
    TRY(transaction_set_metadata(target->transaction, &creation->metadata, err));
    TRY(cluster_new_table(target, creation->ast->clustering, err));
    if (as_select) {
        int64_t row_count;
        if (!replaces)
            TRY(new_folder_mark(&creation->statement->arena, creation->table.location,
                                &creation->folder, err));
        TRY(load_rows(target, rows, NULL, &row_count, err));
        TRY(load_metrics(target, replaces, err));
    }
    return commit(creation, err);
}

static Status add_name(Creation *creation, Error *err) {
    Statement *statement = creation->statement;
    CatalogEntry entry = {.location = creation->table.location, .managed = creation->managed};
    bool added = false;
    StatusCode status = catalog_add(&statement->session->catalog, &statement->arena,
                                    creation->table.catalog_name, entry, &added, err);
    if (status == STATUS_OK ? added : err->error_class == ERR_COMMIT_OUTCOME_UNKNOWN)
        creation->folder.claimed = NULL;
    return status == STATUS_OK && !added ? already_exists(creation, err) : status;
}

static Status create_at_location(Creation *creation, Error *err) {
    const Table *table = &creation->table;
    bool only_names = table->snapshot && table->catalog_name && !creation->named &&
                      !creation->command->ast->query && !creation->ast->cloned;
    if (table->snapshot && !only_names)
        TRY(target_begin(creation->command, table, &creation->target, err));
    TRY(define_table(creation, err));
    TRY(only_names ? check_existing(creation, err) : check_folder(creation, err));
    if (!only_names && !creation->metadata.schema)
        return error_set(err, ERR_DELTA_SCHEMA_NOT_PROVIDED,
                         "the table %s needs columns, AS SELECT, or the LOCATION of a Delta table",
                         table_name(creation).text);
    if (creation->command->explanation)
        return load_explain(creation->command,
                            table->snapshot && !only_names ? "Replace" : "Create",
                            creation->plan.root ? &creation->plan : NULL, creation->outputs, err);

    if (!only_names && write_table(creation, err) != STATUS_OK) {
        bool lost_race = !table->snapshot && err->error_class == ERR_DELTA_PROTOCOL_CHANGED;
        if (!lost_race || !creation->ast->if_not_exists)
            return STATUS_FAILED;
    }
    return table->catalog_name && !creation->named ? add_name(creation, err) : STATUS_OK;
}

static Status find_table(Creation *creation, Error *err) {
    Statement *statement = creation->statement;
    Table *table = &creation->table;
    TRY(statement_locate_table(statement, &creation->command->ast->name, table, err));
    creation->named = table->entry.kind != CATALOG_NOTHING;
    if (creation->named && !creation->ast->replace)
        return STATUS_OK;
    if (table->entry.kind == CATALOG_VIEW)
        return error_set(err, ERR_DELTA_CANNOT_WRITE_INTO_VIEW,
                         "%s is a view, and a table cannot replace it", table_name(creation).text);
    if (table->entry.kind == CATALOG_FILES)
        return error_set(err, ERR_DELTA_MISSING_DELTA_TABLE,
                         "%s is not a Delta table, so one cannot replace it: drop it first",
                         table_name(creation).text);
    TRY(apply_location(creation, err));
    if (table->catalog_name) {
        TRY(catalog_check_name(table->catalog_name, err));
        creation->managed = creation->named ? table->entry.managed : !table->location;
    }
    if (!table->location)
        return STATUS_OK;
    /* In this order, a table that another process commits meanwhile is not taken for stray files.
     */
    const WriterOptions *writer = creation->command->writer;
    if (!(creation->ast->replace && creation->command->ast->query) &&
        !(writer && writer->tolerates_files))
        TRY(new_folder_look(&creation->statement->arena, creation->table.location,
                            &creation->folder, err));
    return statement_load_table(statement, table, err);
}

Status command_create_table(Command *command, Error *err) {
    SCOPED(creation_release)
    Creation creation = {
        .command = command, .statement = command->statement, .ast = &command->ast->create_table};
    TRY(check_clauses(&creation, err));
    if (creation.ast->format && strcasecmp(creation.ast->format, "delta") != 0)
        return file_table_create(command, err);
    TRY(find_table(&creation, err));
    bool exists = creation.table.catalog_name ? creation.named : creation.table.snapshot != NULL;
    if (exists && !creation.ast->replace)
        return already_exists(&creation, err);
    if (!exists && !creation.ast->create)
        return error_at(command->ast->name.position, err, ERR_TABLE_OR_VIEW_NOT_FOUND,
                        "the table %s cannot be found, so it cannot be replaced",
                        table_name(&creation).text);
    return create_at_location(&creation, err);
}
