/* The options of Delta's DataFrame writer. As in Spark, those that it does not know are passed
 * over. */
#include "commands/writer.h"

#include "column/text.h"
#include "formats/files/options.h"

static Status refuse_value(const char *name, const char *value, const char *wanted, Error *err) {
    return error_set(err, ERR_DELTA_ILLEGAL_OPTION,
                     "invalid value '%s' for the option '%s': it must be %s", value, name, wanted);
}

/* Delta has a class of its own for a bad value. */
static Status read_flag(const Properties *options, const char *name, bool *out, Error *err) {
    if (option_flag(options, name, out, err) == STATUS_OK)
        return STATUS_OK;
    err->error_class = ERR_DELTA_ILLEGAL_OPTION;
    return STATUS_FAILED;
}

static Status read_number(const Properties *options, const char *name, int64_t *out, Error *err) {
    const char *text = properties_get(options, name);
    Value number;
    if (!text)
        return STATUS_OK;
    if (!text_parse(type_simple(TYPE_LONG), slice_of(text), NULL, &number) || number.integer < 0)
        return refuse_value(name, text, "a non-negative integer", err);
    *out = (int64_t)number.integer;
    return STATUS_OK;
}

static Status read_app_version(const Properties *options, WriterOptions *out, Error *err) {
    out->app_id = properties_get(options, "txnAppId");
    out->app_version = -1;
    TRY(read_number(options, "txnVersion", &out->app_version, err));
    if (!out->app_id == (out->app_version < 0))
        return STATUS_OK;
    return error_set(err, ERR_DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS,
                     "both txnVersion and txnAppId must be specified for idempotent writes");
}

static Status read_overwrite_mode(const AstWrite *ast, WriterOptions *out, Error *err) {
    const char *name = "partitionOverwriteMode", *mode = properties_get(&ast->options, name);
    if (mode)
        out->is_dynamic = strcasecmp(mode, "dynamic") == 0;
    if (mode && !out->is_dynamic && strcasecmp(mode, "static") != 0)
        return refuse_value(name, mode, "'STATIC' or 'DYNAMIC'", err);
    if (mode && out->is_dynamic && out->replace_where)
        return error_set(err, ERR_DELTA_REPLACE_WHERE_WITH_DYNAMIC_PARTITION_OVERWRITE,
                         "replaceWhere and partitionOverwriteMode = dynamic cannot both be set");
    if (out->replace_where || ast->method == WRITE_OVERWRITE)
        out->is_dynamic = false;
    out->is_dynamic |= ast->method == WRITE_OVERWRITE_PARTITIONS;
    return STATUS_OK;
}

Status writer_options_read(Statement *statement, const AstWrite *ast, WriterOptions *out,
                           Error *err) {
    static const char *const UNSUPPORTED[] = {"replaceOn", "replaceUsing", "targetAlias"};
    const Settings *settings = &statement->session->settings;
    const Properties *options = &ast->options;
    for (size_t i = 0; i < COUNT_OF(UNSUPPORTED); i++)
        if (properties_get(options, UNSUPPORTED[i]))
            return error_set(err, ERR_UNSUPPORTED_FEATURE,
                             "the option %s is not supported: use replaceWhere or MERGE",
                             UNSUPPORTED[i]);
    *out = (WriterOptions){.partitioning = ast->partitioning,
                           .clustering = ast->clustering,
                           .replace_where = properties_get(options, "replaceWhere"),
                           .user_metadata = properties_get(options, "userMetadata"),
                           .codec = properties_get(options, "compression"),
                           .merges_schema = settings->evolves_schemas,
                           .is_dynamic = settings->overwrites_dynamically};
    Codec codec;
    bool changes_data = true;
    int64_t file_rows = (int64_t)settings->write.file_rows;
    if (out->codec && (!ast->format || strcasecmp(ast->format, "delta") == 0))
        TRY(codec_choose(out->codec, &codec, err));
    TRY(read_flag(options, "mergeSchema", &out->merges_schema, err));
    TRY(read_flag(options, "overwriteSchema", &out->overwrites_schema, err));
    TRY(read_flag(options, "castToSchema", &out->casts_safely, err));
    TRY(read_flag(options, "dataChange", &changes_data, err));
    TRY(read_number(options, "maxRecordsPerFile", &file_rows, err));
    out->keeps_rows = !changes_data;
    out->file_rows = (uint64_t)file_rows;
    TRY(read_app_version(options, out, err));
    return read_overwrite_mode(ast, out, err);
}

Status writer_record(Target *target, Error *err) {
    const WriterOptions *options = target->writer;
    if (options->mode)
        TRY(target_parameter(target, "mode", options->mode, err));
    if (options->replace_where)
        TRY(target_parameter(target, "predicate", options->replace_where, err));
    return target_list_parameter(target, "partitionBy", options->partitioning, err);
}
