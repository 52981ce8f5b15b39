/* VACUUM, RESTORE, CLONE, CONVERT, FSCK, GENERATE, DROP FEATURE and INSERT OVERWRITE DIRECTORY. */
#include "syntax/grammar.h"

static Status parse_retention(Parser *p, const char **hours) {
    const char *sign = parser_accept(p, "-") ? "-" : "";
    if (p->token->kind != TOKEN_NUMBER)
        return syntax_error(p, "a number of hours");
    Slice number = p->token++->text;
    TRY(arena_printf(p->arena, hours, p->err, "%s%.*s", sign, SLICE_ARGS(number)));
    return parser_expect(p, "HOURS");
}

Status parse_vacuum(Parser *p, AstStatement *statement) {
    AstUpkeep *vacuum = &statement->upkeep;
    bool has_type = false;
    TRY(parse_name_or_path(p, statement));
    for (;;) {
        TRY(parser_refuse(p, "USING INVENTORY"));
        if (!has_type && parser_sees(p, "LITE|FULL")) {
            has_type = true;
            vacuum->lite = parser_sees(p, "LITE");
            p->token++;
        } else if (!vacuum->retained_hours && parser_accept(p, "RETAIN")) {
            TRY(parse_retention(p, &vacuum->retained_hours));
        } else if (!vacuum->dry_run && parser_accept(p, "DRY RUN")) {
            vacuum->dry_run = true;
        } else {
            return STATUS_OK;
        }
    }
}

static Status make_table(Parser *p, AstName name, AstRelation **out) {
    TRY(ARENA_NEW(p->arena, *out, p->err));
    **out =
        (AstRelation){.kind = AST_TABLE, .depth = 1, .position = name.position, .table.name = name};
    return STATUS_OK;
}

Status parse_restore(Parser *p, AstStatement *statement) {
    TRY(parse_name(p, &statement->name));
    TRY(make_table(p, statement->name, &statement->query));
    parser_accept(p, "TO");
    TRY(parse_time_travel(p, statement->query));
    if (!statement->query->table.version && !statement->query->table.timestamp)
        return syntax_error(p, "VERSION AS OF or TIMESTAMP AS OF");
    return STATUS_OK;
}

Status parse_clone(Parser *p, AstCreateTable *table) {
    AstName name;
    table->is_empty = parser_sees(p, "LIKE");
    table->is_shallow = parser_sees(p, "SHALLOW");
    parser_accept(p, "LIKE|CLONE|SHALLOW CLONE|DEEP CLONE");
    TRY(parse_name(p, &name));
    TRY(make_table(p, name, &table->cloned));
    TRY(parse_time_travel(p, table->cloned));
    for (;;) {
        if (!table->location && parser_accept(p, "LOCATION"))
            TRY(parse_text(p, &table->location));
        else if (table->is_empty && !table->format && parser_accept(p, "USING"))
            TRY(parse_property_key(p, &table->format));
        else if (!table->properties.count && parser_accept(p, "TBLPROPERTIES"))
            TRY(parse_properties(p, &table->properties));
        else
            return STATUS_OK;
    }
}

Status parse_convert(Parser *p, AstStatement *statement) {
    TRY(parse_name(p, &statement->name));
    statement->upkeep.no_statistics = parser_accept(p, "NO STATISTICS");
    if (!parser_accept(p, "PARTITIONED BY ("))
        return STATUS_OK;
    TRY(parse_fields(p, true, &statement->upkeep.partitioning));
    return parser_expect(p, ")");
}

Status parse_repair(Parser *p, AstStatement *statement) {
    TRY(parse_name_or_path(p, statement));
    statement->upkeep.dry_run = parser_accept(p, "DRY RUN");
    return STATUS_OK;
}

Status parse_generate(Parser *p, AstStatement *statement) {
    TRY(parse_identifier(p, &statement->upkeep.subject));
    TRY(parser_expect(p, "FOR TABLE"));
    return parse_name(p, &statement->name);
}

Status parse_drop_feature(Parser *p, AstStatement *statement) {
    AstUpkeep *drop = &statement->upkeep;
    TRY(p->token->kind == TOKEN_STRING ? parse_text(p, &drop->subject)
                                       : parse_identifier(p, &drop->subject));
    drop->truncates_history = parser_accept(p, "TRUNCATE HISTORY");
    return STATUS_OK;
}

Status parse_insert_directory(Parser *p, AstStatement *statement) {
    AstCreateTable *files = &statement->create_table;
    if (p->token->kind == TOKEN_STRING)
        TRY(parse_text(p, &files->location));
    TRY(parser_refuse(p, "ROW FORMAT|STORED AS"));
    TRY(parser_expect(p, "USING"));
    TRY(parse_property_key(p, &files->format));
    if (parser_accept(p, "OPTIONS"))
        TRY(parse_properties(p, &files->options));
    return parse_relation_query(p, &statement->query);
}
