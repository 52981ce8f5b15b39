/* As in Spark, the columns are settled when the name is made, and the files are listed at each
 * use. */
#include "commands/file_table.h"

#include "commands/catalog_commands.h"
#include "commands/writer.h"
#include "plan/ddl.h"
#include "store/session.h"
#include "table/export.h"
#include "table/sources.h"

/* ---- What the statement says ---- */

/* `*location` is NULL if the statement gives none. */
static Status read_clauses(Arena *arena, const AstCreateTable *ast, FileTable *out,
                           const char **location, Error *err) {
    *location = ast->location ? ast->location : properties_get(&ast->options, "path");
    if (ast->location && properties_get(&ast->options, "path"))
        return error_set(err, ERR_INVALID_OPTIONS, "give LOCATION or the option path, not both");
    if (*location)
        TRY(store_resolve(arena, *location, location, err));
    TRY(name_lower(arena, ast->format, &out->format, err));
    TRY(store_take_options(arena->budget, *location, &ast->options, err));
    FOR_EACH (option, ast->options)
        if (!store_is_setting(option->key) && strcasecmp(option->key, "path") != 0)
            TRY(properties_set(arena, &out->options, option->key, option->value, err));
    FOR_EACH (column, ast->partitioning)
        TRY(LIST_PUSH(arena, out->partitioning, column->name, err));
    return STATUS_OK;
}

/* NULL if the statement lists no columns. */
static Status declared_schema(Arena *arena, const AstCreateTable *ast, const Type **out,
                              Error *err) {
    const AstFields lists[] = {ast->columns, ast->partitioning};
    Fields fields = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        FOR_EACH (column, lists[i]) {
            if (!column->type)
                continue;
            if (column->default_value || column->generation || column->identity)
                return error_at(column->position, err, ERR_UNSUPPORTED_FEATURE,
                                "only a Delta table computes the values of a column such as `%s`",
                                column->name);
            Field field;
            TRY(bind_field(arena, column, &field, err));
            TRY(LIST_PUSH(arena, fields, field, err));
        }
    }
    *out = NULL;
    return ast->columns.count ? type_struct(arena, fields.items, fields.count, out, err)
                              : STATUS_OK;
}

static Status read_schema(Statement *statement, const FileTable *files, const char *location,
                          const Type **schema, Error *err) {
    Plan plan;
    TRY(bind_file_table(statement, files, location, *schema, &plan, err));
    return plan_schema(statement, &plan, schema, err);
}

Status file_view_define(Statement *statement, const AstCreateTable *ast, View *view, Error *err) {
    const Type *schema;
    TRY(read_clauses(&view->arena, ast, &view->files, &view->location, err));
    if (!view->location)
        return error_set(err, ERR_INVALID_OPTIONS, "a view USING %s needs the option path",
                         ast->format);
    TRY(declared_schema(&statement->arena, ast, &schema, err));
    TRY(read_schema(statement, &view->files, view->location, &schema, err));
    return type_copy(&view->arena, schema, &view->schema, err);
}

/* ---- Writing ---- */

static Status write_rows(Statement *statement, const CatalogEntry *entry, const Type *schema,
                         Plan *plan, Exprs values, ExportMode mode, int64_t *row_count,
                         Error *err) {
    Operator *rows;
    ExportRequest request = {.folder = entry->location,
                             .mode = mode,
                             .format = {.name = entry->files.format,
                                        .schema = schema,
                                        .options = entry->files.options,
                                        .zone = statement->expressions.zone,
                                        .parquet = statement->session->settings.write.parquet},
                             .partitioning = entry->files.partitioning,
                             .file_rows = statement->session->settings.write.file_rows};
    TRY(plan_lower(statement, plan, values, &rows, err));
    TRY(export_folder(&statement->exec, &request, rows, row_count, err));
    statement->has_committed = true;
    return STATUS_OK;
}

/* The value of each of the table's columns. One that is not named is NULL. */
static Status assign_columns(Statement *statement, const AstInsert *ast, const Type *schema,
                             const Plan *plan, Exprs *out, Error *err) {
    const ExprContext *context = &statement->expressions;
    Exprs outputs;
    size_t expected = ast->columns.count ? ast->columns.count : schema->field_count;
    TRY(plan_outputs(statement, plan, &outputs, err));
    if (outputs.count > expected || (outputs.count < expected && !ast->by_name))
        return error_set(
            err,
            outputs.count > expected ? ERR_INSERT_COLUMN_ARITY_MISMATCH__TOO_MANY_DATA_COLUMNS
                                     : ERR_INSERT_COLUMN_ARITY_MISMATCH__NOT_ENOUGH_DATA_COLUMNS,
            "%zu columns are to be filled, but the data has %zu", expected, outputs.count);
    *out = (Exprs){.count = schema->field_count};
    TRY(ARENA_ARRAY(&statement->arena, out->items, out->count, err));
    for (size_t i = 0; i < outputs.count; i++) {
        const char *name = ast->columns.count ? ast->columns.items[i]
                           : ast->by_name     ? plan->columns.items[i].field.name
                                              : NULL;
        size_t position = i;
        if (name && (!type_find_field(schema, name, &position) || out->items[position]))
            return error_set(err, ERR_UNRESOLVED_COLUMN__WITHOUT_SUGGESTION,
                             "the column `%s` is not in the table, or is named twice", name);
        TRY(expr_assign(context, outputs.items[i], &schema->fields[position],
                        ast->by_name ? FIELDS_BY_NAME : FIELDS_BY_POSITION, &out->items[position],
                        err));
    }
    for (size_t i = 0; i < out->count; i++)
        if (!out->items[i])
            TRY(expr_literal(context, schema->fields[i].type, VALUE_NULL, &out->items[i], err));
    return STATUS_OK;
}

Status file_table_insert(Command *command, const Table *table, Error *err) {
    Statement *statement = command->statement;
    const AstStatement *ast = command->ast;
    if (ast->insert.partition.count || ast->condition || command->explanation)
        return error_set(err, ERR_UNSUPPORTED_FEATURE,
                         "%s is no Delta table, so an INSERT cannot have PARTITION, REPLACE WHERE "
                         "or EXPLAIN",
                         name_quoted(ast->name.parts).text);
    const Type *schema;
    Plan plan;
    Exprs values;
    TRY(bind_stored_columns(&statement->arena, &table->entry, &schema, err));
    TRY(bind_with(statement, ast->with, err));
    TRY(bind_query(statement, ast->query, &plan, err));
    TRY(assign_columns(statement, &ast->insert, schema, &plan, &values, err));
    WriterOptions own;
    if (!command->writer)
        TRY(writer_options_read(statement, &(AstWrite){.mode = SAVE_OVERWRITE}, &own, err));
    bool is_dynamic = (command->writer ? command->writer : &own)->is_dynamic;
    ExportMode mode = !ast->insert.overwrite ? EXPORT_ADD
                      : is_dynamic           ? EXPORT_REPLACE_PARTITIONS
                                             : EXPORT_REPLACE;
    int64_t count;
    TRY(write_rows(statement, &table->entry, schema, &plan, values, mode, &count, err));
    static const char *const NAMES[] = {"num_affected_rows", "num_inserted_rows"};
    return command_return_counts(command, NAMES, (int64_t[]){count, count}, 2, err);
}

/* ---- Creating ---- */

typedef struct FileCreation {
    Statement *statement;
    const AstStatement *ast;
    CatalogEntry entry;
    bool has_name; /* until then, a managed table's folder is ours to remove */
} FileCreation;

static void creation_release(FileCreation *creation) {
    bool existed;
    if (creation->entry.managed && !creation->has_name &&
        store_remove(creation->statement->arena.budget, creation->entry.location, &existed,
                     &(Error){0}) == STATUS_OK)
        creation->entry.managed = false;
}

static Status put_partitions_last(Arena *arena, Names partitioning, const Type *schema,
                                  const Type **out, Error *err) {
    Fields fields = {0};
    bool *is_partition;
    size_t position;
    TRY(ARENA_ARRAY(arena, is_partition, schema->field_count, err));
    FOR_EACH (name, partitioning) {
        if (!type_find_field(schema, *name, &position) || is_partition[position])
            return error_set(err, ERR_COLUMN_NOT_DEFINED_IN_TABLE,
                             "the partition column `%s` is not in the table, or is named twice",
                             *name);
        is_partition[position] = true;
    }
    for (size_t i = 0; i < schema->field_count; i++)
        if (!is_partition[i])
            TRY(LIST_PUSH(arena, fields, schema->fields[i], err));
    FOR_EACH (name, partitioning)
        if (type_find_field(schema, *name, &position))
            TRY(LIST_PUSH(arena, fields, schema->fields[position], err));
    TRY(type_struct(arena, fields.items, fields.count, out, err));
    return type_as_nullable(arena, *out, out, err);
}

static Status refuse_occupied(Arena *arena, const char *location, Error *err) {
    Names names = {0};
    TRY(store_list(arena, location, "", &names, err));
    if (!names.count)
        return STATUS_OK;
    return error_set(err, ERR_PATH_ALREADY_EXISTS,
                     "a table made from a query cannot go into %s, which is not empty", location);
}

static Status fill_from_query(FileCreation *creation, const Type **schema, Error *err) {
    Statement *statement = creation->statement;
    const CatalogEntry *entry = &creation->entry;
    bool replaces = creation->ast->create_table.replace;
    Plan plan;
    Exprs values;
    if (!replaces)
        TRY(refuse_occupied(&statement->arena, entry->location, err));
    TRY(bind_query(statement, creation->ast->query, &plan, err));
    TRY(plan_schema(statement, &plan, schema, err));
    TRY(plan_outputs(statement, &plan, &values, err));
    TRY(write_rows(statement, entry, *schema, &plan, values, replaces ? EXPORT_REPLACE : EXPORT_ADD,
                   &(int64_t){0}, err));
    return STATUS_OK;
}

/* The files that are there give the partition columns, and the others unless those are listed. */
static Status adopt_files(FileCreation *creation, const Type **schema, Error *err) {
    Statement *statement = creation->statement;
    CatalogEntry *entry = &creation->entry;
    FileSourceRequest request = {.locations = {&entry->location, 1, 1},
                                 .format = entry->files.format,
                                 .options = entry->files.options};
    FileSource *source;
    TRY(declared_schema(&statement->arena, &creation->ast->create_table, &request.schema, err));
    if (file_source_open(&statement->exec, &request, &source, err) != STATUS_OK) {
        *schema = request.schema;
        return request.schema && err->error_class == ERR_PATH_NOT_FOUND ? STATUS_OK : STATUS_FAILED;
    }
    *schema = file_source_schema(source);
    if (!file_source_file_count(source))
        return STATUS_OK;
    entry->files.partitioning = (Names){0};
    Positions partitions = file_source_partition_columns(source);
    FOR_EACH (position, partitions)
        TRY(LIST_PUSH(&statement->arena, entry->files.partitioning,
                      (*schema)->fields[*position].name, err));
    return STATUS_OK;
}

static Status fail_exists(const AstStatement *ast, Error *err) {
    if (ast->create_table.if_not_exists)
        return STATUS_OK;
    return error_set(err, ERR_TABLE_OR_VIEW_ALREADY_EXISTS,
                     "cannot create the table %s because it already exists",
                     name_quoted(ast->name.parts).text);
}

static Status put_entry(NameEdit *edit, Error *err) {
    const CatalogEntry *entry = edit->state;
    bool replaces = edit->ast->create_table.replace && edit->entry.kind == CATALOG_FILES;
    if (edit->entry.kind && !replaces)
        return error_set(err, ERR_TABLE_OR_VIEW_ALREADY_EXISTS,
                         "the name %s was taken while its table was made", entry->name);
    return change_put(edit->change, entry, err);
}

static Status check_creation(const Command *command, const Table *table, Error *err) {
    const AstCreateTable *ast = &command->ast->create_table;
    if (!file_format_find(ast->format))
        return error_at(command->ast->position, err, ERR_UNSUPPORTED_FEATURE,
                        "a table USING %s is not supported", ast->format);
    if (!table->catalog_name || ast->cloned || ast->clustering.count || command->explanation ||
        (ast->replace && !command->writer))
        return error_at(command->ast->position, err, ERR_UNSUPPORTED_FEATURE,
                        "a table USING %s is not supported with a path as its name, REPLACE, LIKE, "
                        "CLUSTER BY or EXPLAIN",
                        ast->format);
    if (ast->replace && table->entry.kind && table->entry.kind != CATALOG_FILES)
        return error_set(err, ERR_UNSUPPORTED_FEATURE,
                         "a table of %s files cannot replace %s: drop that first", ast->format,
                         table->catalog_name);
    return catalog_check_name(table->catalog_name, err);
}

/* A table that replaces a managed one takes over its folder. */
static Status choose_folder(FileCreation *creation, const CatalogEntry *replaced, Error *err) {
    Statement *statement = creation->statement;
    const Catalog *catalog = &statement->session->catalog;
    CatalogEntry *entry = &creation->entry;
    TRY(catalog_prepare(catalog, &statement->arena, err));
    if (entry->location)
        return STATUS_OK;
    if (replaced->managed)
        entry->location = replaced->location;
    else
        TRY(catalog_claim_folder(catalog, &statement->arena, entry->name, &entry->location, err));
    creation->has_name = replaced->managed;
    entry->managed = true;
    return STATUS_OK;
}

Status file_table_create(Command *command, Error *err) {
    Statement *statement = command->statement;
    Arena *arena = &statement->arena;
    const AstCreateTable *ast = &command->ast->create_table;
    Table table;
    TRY(statement_locate_table(statement, &command->ast->name, &table, err));
    TRY(check_creation(command, &table, err));
    if (table.entry.kind && !ast->replace)
        return fail_exists(command->ast, err);
    SCOPED(creation_release)
    FileCreation creation = {.statement = statement,
                             .ast = command->ast,
                             .entry = {.kind = CATALOG_FILES,
                                       .name = table.catalog_name,
                                       .comment = ast->comment,
                                       .properties = ast->properties}};
    CatalogEntry *entry = &creation.entry;
    const Type *schema;
    TRY(read_clauses(arena, ast, &entry->files, &entry->location, err));
    TRY(choose_folder(&creation, &table.entry, err));
    TRY((command->ast->query ? fill_from_query : adopt_files)(&creation, &schema, err));
    TRY(put_partitions_last(arena, entry->files.partitioning, schema, &schema, err));
    SCOPED(bytes_release) Bytes columns = {.budget = arena->budget};
    TRY(ddl_type(arena, schema, &columns, err));
    entry->columns = bytes_text(&columns);
    StatusCode status = edit_name(command, entry->name, put_entry, entry, err);
    creation.has_name |= status == STATUS_OK || err->error_class == ERR_COMMIT_OUTCOME_UNKNOWN;
    return status;
}

Status file_table_save(Command *command, const Table *table, const char *path, Error *err) {
    const AstWrite *write = &command->ast->write;
    const char *format = write->format ? write->format : table->entry.files.format;
    AstStatement statement = {.name = command->ast->name, .query = command->ast->query};
    Command inner = {.statement = command->statement, .ast = &statement, .writer = command->writer};
    if (write->mode == SAVE_APPEND && table->entry.kind) {
        if (table->entry.kind != CATALOG_FILES || !name_equals(format, table->entry.files.format))
            return error_set(err, ERR_INVALID_OPTIONS, "%s is not a table of %s files",
                             table->catalog_name, format);
        statement.kind = AST_INSERT;
        statement.insert.by_name = true;
        return file_table_insert(&inner, table, err);
    }
    statement.kind = AST_CREATE_TABLE;
    statement.create_table = (AstCreateTable){.create = true,
                                              .replace = write->mode == SAVE_OVERWRITE,
                                              .if_not_exists = write->mode == SAVE_IGNORE,
                                              .format = format,
                                              .location = write->path ? path : NULL,
                                              .options = write->options};
    FOR_EACH (column, write->partitioning)
        TRY(LIST_PUSH(&command->statement->arena, statement.create_table.partitioning,
                      (AstField){.name = *column}, err));
    return file_table_create(&inner, err);
}
