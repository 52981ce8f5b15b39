/* SHOW PARTITIONS, from the log alone. As in Delta Spark, each partition column is a column. */
#include "commands/catalog_commands.h"
#include "commands/report.h"
#include "delta/skipping.h"

static Status bind_partition(Command *command, const Metadata *metadata, Layout layout, Expr **out,
                             Error *err) {
    const ExprContext *context = &command->statement->expressions;
    Exprs terms = {0};
    FOR_EACH (given, command->ast->catalog.partition) {
        Names parts = given->column.parts;
        size_t position;
        if (parts.count != 1 || !type_find_field(metadata->schema, parts.items[0], &position) ||
            !is_partition_column(metadata, position))
            return error_at(given->column.position, err, ERR_NON_PARTITION_COLUMN,
                            "%s is not a partition column", name_quoted(parts).text);
        const Field *field = &metadata->schema->fields[position];
        Expr *column;
        Expr *value;
        TRY(expr_column(context, layout.items[position].id, field, &column, err));
        TRY(bind_expression(command->statement, NULL, given->value, &value, err));
        TRY(expr_cast(context, value, field->type, CAST_ANSI, &value, err));
        TRY(expr_compare(context, COMPARE_NULL_SAFE_EQUAL, column, value, &value, err));
        TRY(LIST_PUSH(context->arena, terms, value, err));
    }
    return expr_and(context, terms, out, err);
}

/* A row for each file. */
static Status report_files(Command *command, Snapshot *snapshot, Error *err) {
    Statement *statement = command->statement;
    const Metadata *metadata = snapshot_metadata(snapshot);
    Layout layout;
    FileSelection selection = {0};
    FileQuery query = {.layout = &layout, .zone = statement->expressions.zone};
    TRY(statement_new_layout(statement, metadata->schema, &layout, err));
    TRY(bind_partition(command, metadata, layout, &query.predicate, err));
    TRY(snapshot_select_files(snapshot, &query, &statement->arena, &selection, err));

    Fields columns = {0};
    FOR_EACH (position, metadata->partition_columns) {
        const Field *field = &metadata->schema->fields[*position];
        Field column = {.name = field->name, .type = field->type, .nullable = true};
        TRY(LIST_PUSH(&statement->arena, columns, column, err));
    }
    Report *report;
    TRY(report_create(command, columns.items, columns.count, &report, err));
    FOR_EACH (file, selection.files)
        for (size_t i = 0; i < columns.count; i++)
            TRY(report_value(report, file->partition_values[i], err));
    return report_return(report, err);
}

static Status keep_distinct_in_order(Command *command, Error *err) {
    Statement *statement = command->statement;
    Layout layout = command->rows->layout;
    Exprs keys = {0};
    SortKeys order = {0};
    for (size_t i = 0; i < layout.count; i++) {
        Expr *column;
        TRY(expr_column(&statement->expressions, layout.items[i].id, &command->schema->fields[i],
                        &column, err));
        TRY(LIST_PUSH(&statement->arena, keys, column, err));
        TRY(LIST_PUSH(&statement->arena, order, ((SortKey){.expr = column}), err));
    }
    TRY(exec_aggregate(&statement->exec, command->rows, layout, keys, (AggregateCalls){0},
                       &command->rows, err));
    return exec_sort(&statement->exec, command->rows, order, UINT64_MAX, &command->rows, err);
}

Status command_show_partitions(Command *command, Error *err) {
    const AstName *name = &command->ast->name;
    Table table;
    TRY(statement_open_table(command->statement, name, &table, err));
    if (!snapshot_metadata(table.snapshot)->partition_columns.count)
        return error_at(name->position, err, ERR_DELTA_SHOW_PARTITION_IN_NON_PARTITIONED_TABLE,
                        "SHOW PARTITIONS is not allowed on %s, which is not partitioned",
                        name_quoted(name->parts).text);
    TRY(report_files(command, table.snapshot, err));
    return keep_distinct_in_order(command, err);
}
