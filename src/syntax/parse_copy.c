/* COPY INTO, in Databricks' syntax. */
#include "syntax/grammar.h"

/* A string, or a STRING parameter. */
static Status parse_path(Parser *p, const char **out) {
    if (!parser_sees_marker(p))
        return parse_text(p, out);
    Slice text;
    TRY(parse_constant_string(p, parse_marker, &text));
    return arena_text(p->arena, text, out, p->err);
}

static Status refuse_credentials(Parser *p) {
    if (!parser_sees(p, "WITH ("))
        return STATUS_OK;
    return error_at(p->token->position, p->err, ERR_UNSUPPORTED_FEATURE,
                    "COPY INTO does not take WITH (...): give credentials as settings");
}

Status parse_copied_files(Parser *p, AstRelation **out) {
    AstCopyInto *copy = TAKE(p->copy);
    TRY(wrap_relation(p, p->token, AST_COPIED_FILES, &copy->files));
    *out = copy->files;
    TRY(parse_path(p, &copy->location));
    return refuse_credentials(p);
}

static Status parse_source(Parser *p, AstStatement *statement) {
    p->copy = &statement->copy;
    if (!parser_accept(p, "("))
        return parse_copied_files(p, &statement->query);
    TRY(parse_relation_query(p, &statement->query));
    if (!statement->copy.files)
        return syntax_error(p, "a SELECT from a path in quotes");
    return parser_expect(p, ")");
}

static Status parse_validation(Parser *p, AstCopyInto *copy) {
    copy->validates = true;
    copy->validated_rows = -1;
    if (parser_accept(p, "ALL") || p->token->kind != TOKEN_NUMBER)
        return STATUS_OK;
    TRY(parse_count(p, &copy->validated_rows));
    return parser_expect(p, "ROWS");
}

static Status parse_clauses(Parser *p, AstCopyInto *copy) {
    for (;;) {
        bool may_choose = !copy->file_names.count && !copy->pattern;
        if (!copy->validates && parser_accept(p, "VALIDATE"))
            TRY(parse_validation(p, copy));
        else if (may_choose && parser_accept(p, "FILES ="))
            TRY(parse_text_list(p, parse_path, &copy->file_names));
        else if (may_choose && parser_accept(p, "PATTERN ="))
            TRY(parse_path(p, &copy->pattern));
        else if (!copy->format_options.count && parser_accept(p, "FORMAT_OPTIONS"))
            TRY(parse_properties(p, &copy->format_options));
        else if (!copy->copy_options.count && parser_accept(p, "COPY_OPTIONS"))
            TRY(parse_properties(p, &copy->copy_options));
        else if (parser_sees(p, "FILES =|PATTERN ="))
            return error_at(p->token->position, p->err, ERR_DUPLICATE_CLAUSES,
                            "COPY INTO takes either FILES or PATTERN, once");
        else
            return STATUS_OK;
    }
}

Status parse_copy_into(Parser *p, AstStatement *statement) {
    AstCopyInto *copy = &statement->copy;
    TRY(parse_name(p, &statement->name));
    TRY(refuse_credentials(p));
    copy->by_position = parser_accept(p, "BY POSITION");
    if (!copy->by_position && parser_sees(p, "("))
        TRY(parse_identifier_list(p, &copy->columns));
    TRY(parser_expect(p, "FROM"));
    TRY(parse_source(p, statement));
    TRY(parser_expect(p, "FILEFORMAT ="));
    TRY(parse_property_key(p, &copy->format));
    return parse_clauses(p, copy);
}
