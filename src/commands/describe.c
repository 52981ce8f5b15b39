/* DESCRIBE TABLE, QUERY, HISTORY and DETAIL, in Spark's columns. */
#include "commands/report.h"
#include "commands/target.h"
#include "delta/history.h"
#include "formats/json/json_tree.h"

static const char *const COLUMN_HEADINGS[] = {"col_name", "data_type", "comment"};

static Status report_line(Report *report, const char *name, const char *type, const char *comment,
                          Error *err) {
    TRY(report_text(report, name, err));
    TRY(report_text(report, type, err));
    return report_text(report, comment, err);
}

static Status report_column(Report *report, Arena *arena, const Field *field, Error *err) {
    const char *comment = NULL;
    if (field->metadata) {
        SCOPED(json_parser_release) JsonParser parser = {.budget = arena->budget};
        const Json *metadata;
        TRY(json_parse(&parser, slice_of(field->metadata), &metadata, err));
        TRY(json_text(arena, json_member(metadata, "comment"), &comment, err));
    }
    SCOPED(bytes_release) Bytes type = {.budget = arena->budget};
    TRY(type_print(field->type, &type, err));
    return report_line(report, field->name, bytes_text(&type), comment, err);
}

static Status begin_columns(Command *command, const Type *schema, Report **out, Error *err) {
    TRY(report_create_text(command, COLUMN_HEADINGS, COUNT_OF(COLUMN_HEADINGS), out, err));
    for (size_t i = 0; i < schema->field_count; i++)
        TRY(report_column(*out, &command->statement->arena, &schema->fields[i], err));
    return STATUS_OK;
}

static Status describe_relation(Command *command, const AstRelation *relation, Error *err) {
    Plan plan;
    const Type *schema;
    Report *report;
    command->statement->describe_only = true;
    TRY(bind_query(command->statement, relation, &plan, err));
    TRY(plan_schema(command->statement, &plan, &schema, err));
    TRY(begin_columns(command, schema, &report, err));
    return report_return(report, err);
}

Status command_describe_query(Command *command, Error *err) {
    return describe_relation(command, command->ast->query, err);
}

/* `*out` is NULL for a table that is addressed by its path. */
static Status full_name(Arena *arena, const Table *table, const char **out, Error *err) {
    *out = NULL;
    if (!table->catalog_name)
        return STATUS_OK;
    return arena_printf(arena, out, err, "spark_catalog.default.%s", table->catalog_name);
}

static Status report_table_details(Report *report, Statement *statement, const Table *table,
                                   Error *err) {
    const Metadata *metadata = snapshot_metadata(table->snapshot);
    const Protocol *protocol = snapshot_protocol(table->snapshot);
    CatalogEntry entry = {0};
    const char *name;
    TRY(full_name(&statement->arena, table, &name, err));
    if (name)
        TRY(catalog_find(&statement->session->catalog, &statement->arena, table->catalog_name,
                         &entry, err));
    SCOPED(bytes_release) Bytes properties = {.budget = statement->arena.budget};
    TRY(bytes_printf(&properties, err, "[delta.minReaderVersion=%d,delta.minWriterVersion=%d",
                     protocol->reader_version, protocol->writer_version));
    FOR_EACH (property, metadata->configuration)
        TRY(bytes_printf(&properties, err, ",%s=%s", property->key, property->value));
    TRY(bytes_append_byte(&properties, ']', err));

    const Property lines[] = {{"", ""},
                              {"# Detailed Table Information", ""},
                              {"Name", name},
                              {"Type", entry.managed ? "MANAGED" : "EXTERNAL"},
                              {"Comment", metadata->description},
                              {"Location", table->location},
                              {"Provider", "delta"},
                              {"Table Properties", bytes_text(&properties)}};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (lines[i].value)
            TRY(report_line(report, lines[i].key, lines[i].value, "", err));
    return STATUS_OK;
}

/* A temporary view, or files such as parquet.`path`. */
static bool is_not_delta(const Statement *statement, const AstName *name) {
    if (name->parts.count != 2)
        return statement_find_view(statement, name) != NULL;
    const char *prefix = name->parts.items[0];
    return strcasecmp(prefix, "delta") != 0 && strcasecmp(prefix, "default") != 0;
}

Status command_describe_table(Command *command, Error *err) {
    Statement *statement = command->statement;
    const AstName *name = &command->ast->name;
    if (is_not_delta(statement, name)) {
        AstRelation relation = {.kind = AST_TABLE, .position = name->position, .table.name = *name};
        return describe_relation(command, &relation, err);
    }
    Table table;
    Report *report;
    TRY(statement_open_table(statement, name, &table, err));
    const Metadata *metadata = snapshot_metadata(table.snapshot);
    TRY(begin_columns(command, metadata->schema, &report, err));
    if (metadata->partition_columns.count) {
        TRY(report_line(report, "# Partition Information", "", "", err));
        TRY(report_line(report, "# col_name", "data_type", "comment", err));
    }
    FOR_EACH (position, metadata->partition_columns)
        TRY(report_column(report, &statement->arena, &metadata->schema->fields[*position], err));
    if (command->ast->extended)
        TRY(report_table_details(report, statement, &table, err));
    return report_return(report, err);
}

Status command_describe_history(Command *command, Error *err) {
    Table table;
    Batch history = {0};
    TRY(statement_open_table(command->statement, &command->ast->name, &table, err));
    TRY(snapshot_history(table.snapshot, command->ast->limit, &history, err));
    return command_return_batch(command, history_schema(), &history, err);
}

static Status begin_detail(Command *command, Report **out, Error *err) {
    const Type *text = type_simple(TYPE_STRING);
    const Type *names;
    const Type *map;
    TRY(type_array(&command->statement->arena, text, true, &names, err));
    TRY(type_map(&command->statement->arena, text, text, true, &map, err));
    const Field columns[] = {
        {"format", text, true, NULL},
        {"id", text, true, NULL},
        {"name", text, true, NULL},
        {"description", text, true, NULL},
        {"location", text, true, NULL},
        {"createdAt", type_simple(TYPE_TIMESTAMP), true, NULL},
        {"lastModified", type_simple(TYPE_TIMESTAMP), true, NULL},
        {"partitionColumns", names, true, NULL},
        {"clusteringColumns", names, true, NULL},
        {"numFiles", type_simple(TYPE_LONG), true, NULL},
        {"sizeInBytes", type_simple(TYPE_LONG), true, NULL},
        {"properties", map, true, NULL},
        {"minReaderVersion", type_simple(TYPE_INT), true, NULL},
        {"minWriterVersion", type_simple(TYPE_INT), true, NULL},
        {"tableFeatures", names, true, NULL},
    };
    return report_create(command, columns, COUNT_OF(columns), out, err);
}

static Status report_identity(Report *report, Arena *arena, const Table *table, Error *err) {
    const Metadata *metadata = snapshot_metadata(table->snapshot);
    const char *name;
    const char *location;
    TRY(full_name(arena, table, &name, err));
    TRY(arena_printf(arena, &location, err, "file:%s", table->location));
    const char *const cells[] = {"delta", metadata->id, name ? name : metadata->name,
                                 metadata->description, location};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        TRY(report_text(report, cells[i], err));

    int64_t created;
    int64_t modified;
    bool unknown = __builtin_mul_overflow(metadata->created_millis, 1000, &created) || !created;
    TRY(snapshot_commit_time(table->snapshot, &modified, err));
    TRY(report_value(report, unknown ? VALUE_NULL : value_integer(created), err));
    return report_value(report, value_integer(modified), err);
}

static Status report_files(Report *report, Statement *statement, Snapshot *snapshot, Error *err) {
    const Metadata *metadata = snapshot_metadata(snapshot);
    Names partitioning = {0};
    TRY(partition_column_names(&statement->arena, metadata, &partitioning, err));
    TRY(report_names(report, partitioning, err));
    TRY(report_names(report, (Names){0}, err));

    Layout layout;
    FileSelection selection = {0};
    TRY(statement_new_layout(statement, metadata->schema, &layout, err));
    FileQuery query = {.layout = &layout, .zone = statement->expressions.zone};
    TRY(snapshot_select_files(snapshot, &query, &statement->arena, &selection, err));
    Int128 size_bytes = 0;
    FOR_EACH (file, selection.files)
        size_bytes += file->size_bytes;
    TRY(report_value(report, value_integer(selection.files.count), err));
    return report_value(report, value_integer(size_bytes), err);
}

Status command_describe_detail(Command *command, Error *err) {
    Statement *statement = command->statement;
    Table table;
    Report *report;
    TRY(statement_open_table(statement, &command->ast->name, &table, err));
    TRY(begin_detail(command, &report, err));
    TRY(report_identity(report, &statement->arena, &table, err));
    TRY(report_files(report, statement, table.snapshot, err));
    TRY(report_properties(report, &snapshot_metadata(table.snapshot)->configuration, err));

    const Protocol *protocol = snapshot_protocol(table.snapshot);
    Names features = {0};
    TRY(protocol_feature_names(&statement->arena, protocol, &features, err));
    TRY(report_value(report, value_integer(protocol->reader_version), err));
    TRY(report_value(report, value_integer(protocol->writer_version), err));
    TRY(report_names(report, features, err));
    return report_return(report, err);
}
