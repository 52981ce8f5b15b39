/* ALTER TABLE and COMMENT ON. */
#include "syntax/grammar.h"

/* ---- Properties and constraints ---- */

static Status parse_set_properties(Parser *p, AstStatement *statement) {
    statement->alter.action = ALTER_SET_PROPERTIES;
    return parse_properties(p, &statement->alter.properties);
}

static Status parse_unset_properties(Parser *p, AstStatement *statement) {
    statement->alter.action = ALTER_UNSET_PROPERTIES;
    statement->alter.if_exists = parser_accept(p, "IF EXISTS");
    return parse_text_list(p, parse_property_key, &statement->alter.keys);
}

static Status parse_add_constraint(Parser *p, AstStatement *statement) {
    statement->alter.action = ALTER_ADD_CONSTRAINT;
    TRY(parse_identifier(p, &statement->alter.name));
    TRY(parser_refuse(p, "PRIMARY KEY|FOREIGN KEY|UNIQUE"));
    TRY(parser_expect(p, "CHECK ("));
    TRY(parse_expression(p, &statement->condition));
    return parser_expect(p, ")");
}

static Status parse_drop_constraint(Parser *p, AstStatement *statement) {
    statement->alter.action = ALTER_DROP_CONSTRAINT;
    statement->alter.if_exists = parser_accept(p, "IF EXISTS");
    return parse_identifier(p, &statement->alter.name);
}

/* ---- Columns ---- */

typedef StatusCode (*ColumnRule)(Parser *p, AstColumnChange *change);

/* One or more, with or without parentheses. Each starts with its name. */
static Status parse_each_column(Parser *p, AstAlterAction action, ColumnRule rule,
                                AstStatement *statement) {
    statement->alter.action = action;
    bool enclosed = parser_accept(p, "(");
    do {
        AstColumnChange change = {0};
        TRY(parse_name(p, &change.path));
        change.field.name = change.path.parts.items[change.path.parts.count - 1];
        change.field.position = change.path.position;
        if (rule)
            TRY(rule(p, &change));
        TRY(LIST_PUSH(p->arena, statement->alter.columns, change, p->err));
    } while (parser_accept(p, ","));
    return enclosed ? parser_expect(p, ")") : STATUS_OK;
}

static Status parse_place(Parser *p, AstColumnChange *change) {
    change->first = parser_accept(p, "FIRST");
    return !change->first && parser_accept(p, "AFTER") ? parse_identifier(p, &change->after)
                                                       : STATUS_OK;
}

static Status parse_definition(Parser *p, AstColumnChange *change) {
    TRY(parse_type(p, &change->field.type));
    TRY(parse_field_options(p, &change->field));
    TRY(parse_place(p, change));
    return parse_field_options(p, &change->field);
}

static Status parse_change(Parser *p, AstColumnChange *change) {
    AstField *field = &change->field;
    if (parser_accept(p, "TYPE"))
        return parse_type(p, &field->type);
    if (parser_accept(p, "COMMENT"))
        return parse_text(p, &field->comment);
    if (parser_accept(p, "SET DEFAULT"))
        return parse_expression(p, &field->default_value);
    if (parser_sees(p, "FIRST|AFTER"))
        return parse_place(p, change);
    if (parser_accept(p, "SET NOT NULL"))
        field->not_null = true;
    else if (parser_accept(p, "DROP NOT NULL"))
        change->drops_not_null = true;
    else if (parser_accept(p, "DROP DEFAULT"))
        change->drops_default = true;
    else if (parser_accept(p, "SYNC IDENTITY"))
        change->syncs_identity = true;
    else if (token_is_name(p->token) && token_is_name(p->token + 1) &&
             !parser_sees(p, "SET|DROP")) {
        /* Hive's form: the old name, the new one, and the whole definition. */
        TRY(parse_identifier(p, &field->name));
        return parse_definition(p, change);
    } else
        return syntax_error(p, "TYPE, COMMENT, FIRST, AFTER, SET, DROP or SYNC IDENTITY");
    return STATUS_OK;
}

static Status parse_new_name(Parser *p, AstColumnChange *change) {
    TRY(parser_expect(p, "TO"));
    return parse_identifier(p, &change->field.name);
}

static Status parse_add_columns(Parser *p, AstStatement *statement) {
    return parse_each_column(p, ALTER_ADD_COLUMNS, parse_definition, statement);
}

static Status parse_change_columns(Parser *p, AstStatement *statement) {
    return parse_each_column(p, ALTER_CHANGE_COLUMNS, parse_change, statement);
}

static Status parse_replace_columns(Parser *p, AstStatement *statement) {
    return parse_each_column(p, ALTER_REPLACE_COLUMNS, parse_definition, statement);
}

static Status parse_rename_column(Parser *p, AstStatement *statement) {
    return parse_each_column(p, ALTER_RENAME_COLUMN, parse_new_name, statement);
}

static Status parse_drop_columns(Parser *p, AstStatement *statement) {
    statement->alter.if_exists = parser_accept(p, "IF EXISTS");
    return parse_each_column(p, ALTER_DROP_COLUMNS, NULL, statement);
}

/* ---- Telling them apart ---- */

/* What may follow the table's name. The first row that matches wins. */
static const StatementRule ALTERATIONS[] = {
    {"SET TBLPROPERTIES", AST_ALTER_TABLE, parse_set_properties},
    {"UNSET TBLPROPERTIES", AST_ALTER_TABLE, parse_unset_properties},
    {"ADD CONSTRAINT", AST_ALTER_TABLE, parse_add_constraint},
    {"DROP FEATURE", AST_DROP_FEATURE, parse_drop_feature},
    {"DROP CONSTRAINT", AST_ALTER_TABLE, parse_drop_constraint},
    {"ADD COLUMN|ADD COLUMNS", AST_ALTER_TABLE, parse_add_columns},
    {"ALTER COLUMN|CHANGE COLUMN|ALTER|CHANGE", AST_ALTER_TABLE, parse_change_columns},
    {"REPLACE COLUMNS", AST_ALTER_TABLE, parse_replace_columns},
    {"CLUSTER BY", AST_CLUSTER_BY, parse_cluster_by},
    {"RENAME TO", AST_RENAME_TABLE, parse_renaming},
    {"RENAME COLUMN", AST_ALTER_TABLE, parse_rename_column},
    {"DROP COLUMN|DROP COLUMNS", AST_ALTER_TABLE, parse_drop_columns},
};

Status parse_alter_table(Parser *p, AstStatement *statement) {
    TRY(parse_name(p, &statement->name));
    for (size_t i = 0; i < COUNT_OF(ALTERATIONS); i++) {
        if (parser_accept(p, ALTERATIONS[i].start)) {
            statement->kind = ALTERATIONS[i].kind;
            return ALTERATIONS[i].parse(p, statement);
        }
    }
    TRY(parser_refuse(p, "SET LOCATION|SET SERDE|SET SERDEPROPERTIES|PARTITION|ADD PARTITION|"
                         "ADD IF NOT EXISTS|DROP PARTITION|DROP IF EXISTS|RECOVER PARTITIONS|"
                         "ADD CHECK|ADD PRIMARY KEY|ADD FOREIGN KEY|DEFAULT COLLATION"));
    return syntax_error(p, "a change to the table");
}

static Status parse_comment(Parser *p, const char **out) {
    *out = "";
    TRY(parser_expect(p, "IS"));
    return parser_accept(p, "NULL") ? STATUS_OK : parse_text(p, out);
}

Status parse_table_comment(Parser *p, AstStatement *statement) {
    const char *comment;
    TRY(parse_name(p, &statement->name));
    TRY(parse_comment(p, &comment));
    statement->alter.action = ALTER_SET_PROPERTIES;
    return properties_set(p->arena, &statement->alter.properties, "comment", comment, p->err);
}

Status parse_column_comment(Parser *p, AstStatement *statement) {
    AstColumnChange change = {.path.position = p->token->position};
    Names *parts = &statement->name.parts;
    TRY(parse_name(p, &statement->name));
    if (parts->count < 2)
        return syntax_error(p, "a table's name before the column's");
    change.field.name = parts->items[--parts->count];
    TRY(LIST_PUSH(p->arena, change.path.parts, change.field.name, p->err));
    TRY(parse_comment(p, &change.field.comment));
    statement->alter.action = ALTER_CHANGE_COLUMNS;
    return LIST_PUSH(p->arena, statement->alter.columns, change, p->err);
}
