/* The statements about databases, views and the names of tables, and SHOW. */
#include "syntax/grammar.h"

#define DATABASE(verb) verb " DATABASE|" verb " SCHEMA|" verb " NAMESPACE"
#define DATABASE_PROPERTIES(verb) verb " DBPROPERTIES|" verb " PROPERTIES"

static Status parse_only_name(Parser *p, AstStatement *statement) {
    return parse_name(p, &statement->name);
}

static Status parse_nothing(Parser *p, AstStatement *statement) {
    (void)p;
    (void)statement;
    return STATUS_OK;
}

/* COMMENT, LOCATION if that is allowed, and properties after the phrase `properties`. */
static Status parse_clauses(Parser *p, bool has_location, const char *properties, AstCatalog *out) {
    for (;;) {
        if (!out->comment && parser_accept(p, "COMMENT"))
            TRY(parse_text(p, &out->comment));
        else if (has_location && !out->location && parser_accept(p, "LOCATION"))
            TRY(parse_text(p, &out->location));
        else if (!out->properties.count && parser_accept(p, properties))
            TRY(parse_properties(p, &out->properties));
        else if (parser_sees(p, "COMMENT") || parser_sees(p, properties) ||
                 (has_location && parser_sees(p, "LOCATION")))
            return error_at(p->token->position, p->err, ERR_DUPLICATE_CLAUSES,
                            "the clause %.*s is given twice", SLICE_ARGS(p->token->text));
        else
            return STATUS_OK;
    }
}

/* After UNSET PROPERTIES or the like. A key that is not set is never an error. */
static Status parse_removed_keys(Parser *p, Names *out) {
    parser_accept(p, "IF EXISTS");
    return parse_text_list(p, parse_property_key, out);
}

/* ---- Databases ---- */

static Status parse_create_database(Parser *p, AstStatement *statement) {
    statement->catalog.if_not_exists = parser_accept(p, "IF NOT EXISTS");
    TRY(parse_name(p, &statement->name));
    return parse_clauses(p, true, DATABASE_PROPERTIES("WITH"), &statement->catalog);
}

static Status parse_alter_database(Parser *p, AstStatement *statement) {
    TRY(parse_name(p, &statement->name));
    if (parser_accept(p, "SET LOCATION"))
        return parse_text(p, &statement->catalog.location);
    if (parser_accept(p, DATABASE_PROPERTIES("UNSET")))
        return parse_removed_keys(p, &statement->catalog.removed_keys);
    TRY(parser_expect(p, DATABASE_PROPERTIES("SET")));
    return parse_properties(p, &statement->catalog.properties);
}

static Status parse_database_comment(Parser *p, AstStatement *statement) {
    TRY(parse_name(p, &statement->name));
    TRY(parser_expect(p, "IS"));
    statement->catalog.comment = "";
    return parser_accept(p, "NULL") ? STATUS_OK : parse_text(p, &statement->catalog.comment);
}

static Status parse_drop(Parser *p, AstStatement *statement) {
    statement->catalog.if_exists = parser_accept(p, "IF EXISTS");
    TRY(parse_name(p, &statement->name));
    if (statement->kind == AST_DROP_DATABASE && !parser_accept(p, "RESTRICT"))
        statement->catalog.cascade = parser_accept(p, "CASCADE");
    /* There is no trash, so every drop is a purge. */
    if (statement->kind == AST_DROP_TABLE)
        parser_accept(p, "PURGE");
    return STATUS_OK;
}

static Status parse_describe_database(Parser *p, AstStatement *statement) {
    statement->catalog.extended =
        token_is_name(p->token) && token_is_name(p->token + 1) && parser_accept(p, "EXTENDED");
    return parse_name(p, &statement->name);
}

static Status parse_use_catalog(Parser *p, AstStatement *statement) {
    const char *name;
    statement->name.position = p->token->position;
    TRY(p->token->kind == TOKEN_STRING ? parse_text(p, &name) : parse_identifier(p, &name));
    return LIST_PUSH(p->arena, statement->name.parts, name, p->err);
}

/* ---- Views, and renaming ---- */

static Status parse_view_query(Parser *p, AstStatement *statement) {
    const Token *first = p->token;
    TRY(parse_relation_query(p, &statement->query));
    statement->catalog.query_text = parser_text_since(p, first);
    return STATUS_OK;
}

static Status parse_view_columns(Parser *p, AstFields *out) {
    do {
        AstField column = {.position = p->token->position};
        TRY(parse_identifier(p, &column.name));
        if (parser_accept(p, "COMMENT"))
            TRY(parse_text(p, &column.comment));
        TRY(LIST_PUSH(p->arena, *out, column, p->err));
    } while (parser_accept(p, ","));
    return parser_expect(p, ")");
}

/* Its columns have types, unlike those of any other view. */
static bool sees_view_of_files(const Parser *p) {
    return parser_sees(p, "USING") || (parser_sees(p, "(") && token_is_name(p->token + 1) &&
                                       !token_match(p->token + 2, ",|)|COMMENT"));
}

static Status parse_view_of_files(Parser *p, AstCreateTable **out) {
    TRY(ARENA_NEW(p->arena, *out, p->err));
    if (parser_sees(p, "("))
        TRY(parse_field_list(p, true, &(*out)->columns));
    TRY(parser_expect(p, "USING"));
    TRY(parse_property_key(p, &(*out)->format));
    return parser_accept(p, "OPTIONS") ? parse_properties(p, &(*out)->options) : STATUS_OK;
}

static Status parse_create_view(Parser *p, AstStatement *statement) {
    AstCatalog *view = &statement->catalog;
    view->temporary = token_match(p->token - 2, "TEMP|TEMPORARY") != NULL;
    view->global = view->temporary && token_match(p->token - 3, "GLOBAL");
    view->replace = token_match(p->token - 2 - view->temporary - view->global, "REPLACE") != NULL;
    view->if_not_exists = parser_accept(p, "IF NOT EXISTS");
    if (view->if_not_exists && (view->temporary || view->replace))
        return error_at(statement->position, p->err, ERR_PARSE_SYNTAX_ERROR,
                        "IF NOT EXISTS is not allowed with TEMPORARY or OR REPLACE");
    TRY(parse_name(p, &statement->name));
    if (view->temporary && sees_view_of_files(p))
        return parse_view_of_files(p, &view->files);
    if (parser_accept(p, "("))
        TRY(parse_view_columns(p, &view->columns));
    do
        TRY(parse_clauses(p, false, "TBLPROPERTIES", view));
    while (parser_accept(p, "WITH SCHEMA COMPENSATION"));
    TRY(parser_refuse(p, "WITH SCHEMA BINDING|WITH SCHEMA EVOLUTION|"
                         "WITH SCHEMA TYPE EVOLUTION|PARTITIONED ON|DEFAULT COLLATION"));
    if (view->temporary && view->properties.count)
        return error_at(statement->position, p->err, ERR_PARSE_SYNTAX_ERROR,
                        "operation not allowed: a temporary view has no TBLPROPERTIES");
    TRY(parser_expect(p, "AS"));
    return parse_view_query(p, statement);
}

Status parse_renaming(Parser *p, AstStatement *statement) {
    return parse_name(p, &statement->catalog.other);
}

static Status parse_alter_view(Parser *p, AstStatement *statement) {
    AstCatalog *view = &statement->catalog;
    TRY(parse_name(p, &statement->name));
    if (parser_accept(p, "RENAME TO")) {
        statement->kind = AST_RENAME_VIEW;
        return parse_renaming(p, statement);
    }
    if (parser_accept(p, "SET TBLPROPERTIES"))
        return parse_properties(p, &view->properties);
    if (parser_accept(p, "UNSET TBLPROPERTIES"))
        return parse_removed_keys(p, &view->removed_keys);
    TRY(parser_refuse(p, "WITH SCHEMA"));
    parser_accept(p, "AS");
    return parse_view_query(p, statement);
}

/* ---- SHOW and DESCRIBE ---- */

static Status parse_listing(Parser *p, AstStatement *statement) {
    if (parser_accept(p, "FROM|IN"))
        TRY(parse_name(p, &statement->name));
    if (parser_accept(p, "LIKE") || p->token->kind == TOKEN_STRING)
        return parse_text(p, &statement->catalog.pattern);
    return STATUS_OK;
}

static Status parse_show_columns(Parser *p, AstStatement *statement) {
    TRY(parse_name(p, &statement->name));
    return parser_accept(p, "FROM|IN") ? parse_name(p, &statement->catalog.other) : STATUS_OK;
}

static Status parse_show_properties(Parser *p, AstStatement *statement) {
    TRY(parse_name(p, &statement->name));
    if (!parser_accept(p, "("))
        return STATUS_OK;
    TRY(parse_property_key(p, &statement->catalog.key));
    return parser_expect(p, ")");
}

static Status parse_show_partitions(Parser *p, AstStatement *statement) {
    TRY(parse_name(p, &statement->name));
    if (!parser_accept(p, "PARTITION ("))
        return STATUS_OK;
    do {
        AstAssignment assignment;
        TRY(parse_name(p, &assignment.column));
        TRY(parser_expect(p, "="));
        TRY(parse_value(p, &assignment.value));
        TRY(LIST_PUSH(p->arena, statement->catalog.partition, assignment, p->err));
    } while (parser_accept(p, ","));
    return parser_expect(p, ")");
}

Status parse_described_table(Parser *p, AstStatement *statement) {
    /* A table may be named like any of the words that can come first. */
    if (p->token->kind == TOKEN_WORD && token_is_name(p->token + 1))
        parser_accept(p, "TABLE");
    if (p->token->kind == TOKEN_WORD && token_is_name(p->token + 1))
        statement->catalog.extended = parser_accept(p, "EXTENDED|FORMATTED");
    TRY(parse_name(p, &statement->name));
    TRY(parser_refuse(p, "PARTITION (|AS JSON"));
    return token_is_name(p->token) ? parse_name(p, &statement->catalog.other) : STATUS_OK;
}

/* ---- Telling them apart ---- */

/* Their last word is the name of a table or database instead, unless a name follows it. */
static const StatementRule BEFORE_NAME[] = {
    {DATABASE("DESCRIBE") "|" DATABASE("DESC"), AST_DESCRIBE_DATABASE, parse_describe_database},
    {"SET CATALOG|USE CATALOG", AST_USE_CATALOG, parse_use_catalog},
    {DATABASE("USE"), AST_USE, parse_only_name},
};

static const StatementRule STATEMENTS[] = {
    {DATABASE("CREATE"), AST_CREATE_DATABASE, parse_create_database},
    {DATABASE("ALTER"), AST_ALTER_DATABASE, parse_alter_database},
    {DATABASE("COMMENT ON"), AST_ALTER_DATABASE, parse_database_comment},
    {DATABASE("DROP"), AST_DROP_DATABASE, parse_drop},
    {"USE", AST_USE, parse_only_name},
    {"CREATE VIEW|CREATE TEMP VIEW|CREATE TEMPORARY VIEW|CREATE OR REPLACE VIEW|"
     "CREATE OR REPLACE TEMP VIEW|CREATE OR REPLACE TEMPORARY VIEW|CREATE GLOBAL TEMP VIEW|"
     "CREATE GLOBAL TEMPORARY VIEW|CREATE OR REPLACE GLOBAL TEMP VIEW|"
     "CREATE OR REPLACE GLOBAL TEMPORARY VIEW",
     AST_CREATE_VIEW, parse_create_view},
    {"ALTER VIEW", AST_ALTER_VIEW, parse_alter_view},
    {"DROP TABLE", AST_DROP_TABLE, parse_drop},
    {"DROP VIEW", AST_DROP_VIEW, parse_drop},
    {"REFRESH TABLE", AST_REFRESH, parse_only_name},
    {"SHOW CATALOGS", AST_SHOW_CATALOGS, parse_listing},
    {"SHOW DATABASES|SHOW SCHEMAS|SHOW NAMESPACES", AST_SHOW_DATABASES, parse_listing},
    {DATABASE("SHOW CURRENT"), AST_SHOW_CURRENT, parse_nothing},
    {"SHOW TABLES", AST_SHOW_TABLES, parse_listing},
    {"SHOW VIEWS", AST_SHOW_VIEWS, parse_listing},
    {"SHOW COLUMNS IN|SHOW COLUMNS FROM", AST_SHOW_COLUMNS, parse_show_columns},
    {"SHOW TBLPROPERTIES", AST_SHOW_PROPERTIES, parse_show_properties},
    {"SHOW PARTITIONS", AST_SHOW_PARTITIONS, parse_show_partitions},
    {"SHOW CREATE TABLE", AST_SHOW_CREATE, parse_only_name},
};

const StatementRule *accept_catalog_statement(Parser *p) {
    for (size_t i = 0; i < COUNT_OF(BEFORE_NAME); i++) {
        const Token *after = token_match(p->token, BEFORE_NAME[i].start);
        if (after && (token_is_name(after) || after->kind == TOKEN_STRING)) {
            p->token = after;
            return &BEFORE_NAME[i];
        }
    }
    for (size_t i = 0; i < COUNT_OF(STATEMENTS); i++)
        if (parser_accept(p, STATEMENTS[i].start))
            return &STATEMENTS[i];
    return NULL;
}
