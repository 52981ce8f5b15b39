/* A query saved as loose files: by a DataFrame's writer, or by INSERT OVERWRITE DIRECTORY. */
#include "commands/writer.h"
#include "formats/files/options.h"
#include "table/export.h"

#define MARK_KEY "mapreduce.fileoutputcommitter.marksuccessfuljobs"

static Status lower_query(const Command *command, const Type **schema, Operator **rows,
                          Error *err) {
    Statement *statement = command->statement;
    Plan plan;
    Exprs outputs;
    TRY(bind_with(statement, command->ast->with, err));
    TRY(bind_query(statement, command->ast->query, &plan, err));
    TRY(plan_schema(statement, &plan, schema, err));
    TRY(plan_outputs(statement, &plan, &outputs, err));
    return plan_lower(statement, &plan, outputs, rows, err);
}

Status write_files(Command *command, const AstWrite *ast, const char *location, Error *err) {
    Statement *statement = command->statement;
    WriterOptions options;
    Operator *rows;
    ExportRequest request = {.format = {.name = ast->format,
                                        .zone = statement->expressions.zone,
                                        .parquet = statement->session->settings.write.parquet},
                             .partitioning = ast->partitioning};
    TRY(writer_options_read(statement, ast, &options, err));
    TRY(format_settings_apply(
        &statement->arena,
        (FormatSettings){.keeps_null_fields = statement->expressions.formats.keeps_null_fields},
        ast->options, &request.format.options, err));
    TRY(lower_query(command, &request.format.schema, &rows, err));
    if (strcasecmp(ast->format, "noop") == 0)
        return operator_drain(rows, NULL, NULL, err);
    if (!location) {
        /* The format may be the fault: Spark's jdbc and kafka take no path. */
        TRY(row_format_as_spark(&statement->arena, &request.format, &(RowFormat){0}, err));
        return error_set(err, ERR_INVALID_OPTIONS, "a write of %s files needs a path", ast->format);
    }
    if (options.replace_where || options.app_id || ast->clustering.count)
        return error_set(err, ERR_UNSUPPORTED_FEATURE,
                         "replaceWhere, txnAppId and clusterBy need the format delta, not %s",
                         ast->format);
    TRY(store_resolve(&statement->arena, location, &request.folder, err));

    EntryInfo info;
    TRY(store_stat(statement->arena.budget, request.folder, &info, err));
    if (info.kind != ENTRY_MISSING && ast->mode == SAVE_ERROR)
        return error_set(err, ERR_PATH_ALREADY_EXISTS,
                         "the path %s already exists: choose the mode overwrite, append or ignore",
                         request.folder);
    if (info.kind != ENTRY_MISSING && ast->mode == SAVE_IGNORE)
        return STATUS_OK;
    if (ast->mode == SAVE_OVERWRITE)
        request.mode = options.is_dynamic ? EXPORT_REPLACE_PARTITIONS : EXPORT_REPLACE;
    request.file_rows = options.file_rows;
    const Settings *settings = &statement->session->settings;
    bool marks =
        settings_flag(settings, MARK_KEY, settings_flag(settings, "spark.hadoop." MARK_KEY, true));
    TRY(option_flag(&ast->options, MARK_KEY, &marks, err));
    request.omits_mark = !marks;
    int64_t row_count;
    TRY(export_folder(&statement->exec, &request, rows, &row_count, err));
    statement->has_committed = true;
    return command_return_counts(command, (const char *[]){"num_affected_rows"}, &row_count, 1,
                                 err);
}

Status command_insert_directory(Command *command, Error *err) {
    const AstCreateTable *ast = &command->ast->create_table;
    const char *path = properties_get(&ast->options, "path");
    if (!ast->location == !path)
        return error_at(command->ast->position, err, ERR_PARSE_SYNTAX_ERROR,
                        "syntax error: give either the directory's path or the option `path`");
    AstWrite write = {.mode = SAVE_OVERWRITE, .format = ast->format, .options = ast->options};
    return write_files(command, &write, path ? path : ast->location, err);
}
