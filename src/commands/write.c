/* A DataFrame's writer. What it does depends on whether the table exists, so it looks, and then
 * runs as the INSERT or CREATE TABLE that has that meaning. */
#include "commands/file_table.h"
#include "commands/optimize.h"
#include "commands/writer.h"
#include "store/session.h"
#include "syntax/parser.h"

static const char *const MODE_NAMES[] = {[SAVE_ERROR] = "ErrorIfExists",
                                         [SAVE_IGNORE] = "Ignore",
                                         [SAVE_APPEND] = "Append",
                                         [SAVE_OVERWRITE] = "Overwrite"};

typedef struct Saving {
    Command *command;
    Arena *arena;
    const AstWrite *ast;
    const char *path; /* or NULL */
    AstName name;
    Table table;
    WriterOptions options;
} Saving;

static Status run_as(Saving *saving, AstStatement statement,
                     StatusCode (*run)(Command *command, Error *err), Error *err) {
    statement.name = saving->name;
    statement.query = saving->command->ast->query;
    Command inner = {.statement = saving->command->statement,
                     .ast = &statement,
                     .writer = &saving->options,
                     .tasks = saving->command->tasks};
    return run(&inner, err);
}

static Status list_clustering(const Saving *saving, AstNames *out, Error *err) {
    FOR_EACH (column, saving->ast->clustering) {
        AstName name = {0};
        TRY(parse_table_name(saving->arena, slice_of(*column), &name.parts, err));
        TRY(LIST_PUSH(saving->arena, *out, name, err));
    }
    return STATUS_OK;
}

/* Of the options, only those that start with "delta." are properties of the table. */
static Status gather_properties(const Saving *saving, AstCreateTable *out, Error *err) {
    const Metadata *earlier = saving->options.earlier;
    if (earlier) {
        out->properties = earlier->configuration;
        out->comment = earlier->description;
        return STATUS_OK;
    }
    FOR_EACH (option, saving->ast->options)
        if (has_prefix(option->key, "delta."))
            TRY(LIST_PUSH(saving->arena, out->properties, *option, err));
    FOR_EACH (property, saving->ast->properties) {
        if (strcmp(property->key, "comment") == 0)
            out->comment = property->value;
        else if (strcmp(property->key, "location") == 0)
            out->location = property->value;
        else
            TRY(LIST_PUSH(saving->arena, out->properties, *property, err));
    }
    return STATUS_OK;
}

static Status create(Saving *saving, AstCreateTable table, Error *err) {
    if (saving->options.keeps_rows)
        return error_set(err, ERR_DELTA_DATA_CHANGE_FALSE,
                         "a write with dataChange = false cannot create a table or replace its "
                         "schema");
    table.format = saving->ast->format;
    if (saving->ast->method != WRITE_SAVE)
        table.location = saving->path;
    FOR_EACH (column, saving->ast->partitioning)
        TRY(LIST_PUSH(saving->arena, table.partitioning, (AstField){.name = *column}, err));
    TRY(list_clustering(saving, &table.clustering, err));
    TRY(gather_properties(saving, &table, err));
    StatusCode status =
        run_as(saving, (AstStatement){.kind = AST_CREATE_TABLE, .create_table = table},
               command_create_table, err);
    if (status != STATUS_OK && err->error_class == ERR_ALL_PARTITION_COLUMNS_NOT_ALLOWED)
        err->error_class = ERR_DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION;
    return status;
}

static Status insert(Saving *saving, bool overwrites, Error *err) {
    AstStatement statement = {.kind = AST_INSERT,
                              .condition = saving->command->ast->condition,
                              .insert.by_name = saving->ast->method != WRITE_INSERT_INTO};
    const char *condition = saving->options.replace_where;
    if (overwrites && condition && !statement.condition)
        TRY(parse_scalar(saving->arena, slice_of(condition), &statement.condition, err));
    statement.insert.overwrite = overwrites && !statement.condition;
    if (saving->table.snapshot && saving->ast->clustering.count) {
        AstNames clustering = {0};
        TRY(list_clustering(saving, &clustering, err));
        TRY(cluster_check_existing(saving->command->statement, &saving->table, clustering, err));
    }
    return run_as(saving, statement, command_insert, err);
}

static Status overwrite(Saving *saving, Error *err) {
    WriterOptions *options = &saving->options;
    if (!options->overwrites_schema || options->replace_where)
        return insert(saving, true, err);
    if (options->is_dynamic && saving->ast->partitioning.count)
        return error_set(err, ERR_DELTA_OVERWRITE_SCHEMA_WITH_DYNAMIC_PARTITION_OVERWRITE,
                         "overwriteSchema cannot be used with dynamic partition overwrite");
    options->earlier = snapshot_metadata(saving->table.snapshot);
    return create(saving, (AstCreateTable){.create = true, .replace = true}, err);
}

static Status save_to_path(Saving *saving, Error *err) {
    AstSaveMode mode = saving->ast->mode;
    saving->options.operation = "WRITE";
    saving->options.mode = MODE_NAMES[mode];
    saving->options.tolerates_files = true;
    if (!saving->table.snapshot)
        return create(saving,
                      (AstCreateTable){.create = true, .if_not_exists = mode == SAVE_IGNORE}, err);
    if (mode == SAVE_ERROR)
        return error_set(err, ERR_DELTA_PATH_EXISTS,
                         "a Delta table already exists at %s: choose the mode append, overwrite "
                         "or ignore",
                         saving->table.location);
    if (mode == SAVE_IGNORE)
        return STATUS_OK;
    return mode == SAVE_APPEND ? insert(saving, false, err) : overwrite(saving, err);
}

/* Gives the name to a table that is already at the path, and then writes to it. */
static Status name_existing(Saving *saving, AstName path, Error *err) {
    Statement *statement = saving->command->statement;
    AstStatement naming = {.kind = AST_CREATE_TABLE,
                           .name = saving->name,
                           .create_table = {.create = true, .location = saving->path}};
    saving->name = path;
    TRY(saving->ast->mode == SAVE_APPEND ? insert(saving, false, err) : overwrite(saving, err));
    transaction_destroy(&statement->transaction);
    return command_create_table(&(Command){.statement = statement, .ast = &naming}, err);
}

static Status find_at_path(Saving *saving, AstName *name, Error *err) {
    *name = (AstName){0};
    TRY(LIST_PUSH(saving->arena, name->parts, "delta", err));
    TRY(LIST_PUSH(saving->arena, name->parts, saving->path, err));
    return statement_find_table(saving->command->statement, name, &saving->table, err);
}

static Status check_same_location(const Saving *saving, Error *err) {
    const char *location;
    TRY(store_resolve(saving->arena, saving->path, &location, err));
    if (strcmp(location, saving->table.location) == 0)
        return STATUS_OK;
    return error_set(err, ERR_DELTA_TABLE_LOCATION_MISMATCH,
                     "the table %s is at %s, which does not match the path %s",
                     name_quoted(saving->name.parts).text, saving->table.location, location);
}

static Status save_as_table(Saving *saving, Error *err) {
    AstSaveMode mode = saving->ast->mode;
    AstCreateTable fresh = {
        .create = true, .replace = mode == SAVE_OVERWRITE, .if_not_exists = mode == SAVE_IGNORE};
    saving->options.casts |= mode == SAVE_APPEND;
    if (mode == SAVE_OVERWRITE && !saving->options.replace_where)
        saving->options.operation = "CREATE OR REPLACE TABLE AS SELECT";
    if (mode == SAVE_ERROR || mode == SAVE_IGNORE)
        return create(saving, fresh, err);
    if (saving->table.snapshot && saving->path)
        TRY(check_same_location(saving, err));
    if (saving->table.snapshot)
        return mode == SAVE_APPEND ? insert(saving, false, err) : overwrite(saving, err);
    AstName path = {0};
    if (saving->path && saving->table.entry.kind == CATALOG_NOTHING)
        TRY(find_at_path(saving, &path, err));
    return saving->table.snapshot ? name_existing(saving, path, err) : create(saving, fresh, err);
}

static Status write_table(Saving *saving, Error *err) {
    AstWriteMethod method = saving->ast->method;
    switch (method) {
    case WRITE_SAVE:
        return save_to_path(saving, err);
    case WRITE_SAVE_AS_TABLE:
        return save_as_table(saving, err);
    case WRITE_INSERT_INTO:
        return insert(saving, saving->ast->mode == SAVE_OVERWRITE, err);
    case WRITE_CREATE:
    case WRITE_REPLACE:
    case WRITE_CREATE_OR_REPLACE:
        return create(
            saving,
            (AstCreateTable){.create = method != WRITE_REPLACE, .replace = method != WRITE_CREATE},
            err);
    default:
        saving->options.casts = true;
        return insert(saving, method != WRITE_APPEND, err);
    }
}

Status command_write(Command *command, Error *err) {
    const AstWrite *ast = &command->ast->write;
    Saving saving = {.command = command,
                     .arena = &command->statement->arena,
                     .ast = ast,
                     .path = ast->path ? ast->path : properties_get(&ast->options, "path"),
                     .name = command->ast->name};
    TRY(store_take_options(saving.arena->budget, saving.path, &ast->options, err));
    bool is_delta = !ast->format || strcasecmp(ast->format, "delta") == 0;
    if (ast->method == WRITE_SAVE && !is_delta)
        return write_files(command, ast, saving.path, err);
    if (ast->method == WRITE_SAVE ? !saving.path : !saving.name.parts.count)
        return error_set(err, ERR_DELTA_OPERATION_MISSING_PATH, "the write names no %s",
                         ast->method == WRITE_SAVE ? "path" : "table");
    TRY(writer_options_read(command->statement, ast, &saving.options, err));
    saving.options.recorder = command->writer ? command->writer->recorder : NULL;
    if (ast->method == WRITE_SAVE)
        TRY(find_at_path(&saving, &saving.name, err));
    else
        TRY(statement_find_table(command->statement, &saving.name, &saving.table, err));
    if (ast->method == WRITE_SAVE_AS_TABLE &&
        (!is_delta || (!ast->format && saving.table.entry.kind == CATALOG_FILES)))
        return file_table_save(&(Command){.statement = command->statement,
                                          .ast = command->ast,
                                          .writer = &saving.options},
                               &saving.table, saving.path, err);
    return write_table(&saving, err);
}
