/* What the parts of the parser share: a cursor over tokens, and each other's rules.
 *
 * A `phrase` is tokens that follow each other, "GROUP BY"; `choices` are phrases between bars,
 * "ASC|DESC". Words ignore case, and never match a quoted name. */
#pragma once

#include "syntax/lexer.h"

typedef struct Parser {
    Arena *arena;
    Error *err;
    const Token *token; /* the next one; it never passes TOKEN_END */
    size_t depth;
    AstParameters parameters, relations;
    size_t named_markers, positional_markers;
    int64_t seed;      /* of the last call; 0 if calls get none */
    bool keeps_text;   /* expressions here are stored as they are written */
    AstCopyInto *copy; /* while the source of one is read, whose FROM takes a path */
} Parser;

/* ---- parser.c ---- */

/* The token after the first of `choices` that starts at `token`; NULL if none does. */
const Token *token_match(const Token *token, const char *choices);

static inline bool parser_sees(const Parser *p, const char *choices) {
    return token_match(p->token, choices) != NULL;
}
static inline bool token_is_name(const Token *token) {
    return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED;
}
bool parser_accept(Parser *p, const char *choices);
Status parser_expect(Parser *p, const char *phrase);
/* From the start of `first` to the end of the last token read. */
Slice parser_text_since(const Parser *p, const Token *first);

void parser_format_error(Parser *p, const char *expected) __attribute__((cold));
#define syntax_error(p, expected) (parser_format_error(p, expected), status_failed())
#define unsupported(p, feature)                                                                    \
    error_at((p)->token->position, (p)->err, ERR_UNSUPPORTED_FEATURE, "%s is not supported yet",   \
             feature)
/* Fails with UNSUPPORTED_FEATURE, by its name, if one of `choices` comes next. */
Status parser_refuse(Parser *p, const char *choices);

/* Refuses a tree, or a recursion, that has grown too deep. */
Status parser_check_depth(Parser *p, size_t depth);
/* Raises a node's `*depth` above that of something that it holds. */
Status parser_deepen(Parser *p, uint16_t *depth, size_t inner_depth);

Status parse_identifier(Parser *p, const char **out);
/* a.b.c */
Status parse_name(Parser *p, AstName *out);
/* (a, b, c), of what `rule` reads. */
Status parse_text_list(Parser *p, StatusCode (*rule)(Parser *, const char **), Names *out);
Status parse_identifier_list(Parser *p, Names *out);

/* ---- parse_literal.c ---- */

/* Leaves `*out` NULL if no literal comes next. */
Status parse_literal(Parser *p, AstExpr **out);
/* One or more strings in a row, which must not hold a NUL. */
Status parse_text(Parser *p, const char **out);
Status parse_count(Parser *p, int64_t *out);
Status make_literal(Parser *p, const Token *first, AstLiteralKind kind, Slice value, AstExpr **out);

/* ---- parse_type.c ---- */

Status parse_type(Parser *p, AstType **out);
/* DAY, or DAY TO SECOND. */
Status parse_interval_units(Parser *p, AstType *type);
/* What follows a column's type: NOT NULL, COMMENT, DEFAULT and GENERATED, in any order. */
Status parse_field_options(Parser *p, AstField *field);
/* name [type] [NOT NULL] [COMMENT 'text'], ... */
Status parse_fields(Parser *p, bool needs_types, AstFields *out);

/* ---- parse_expression.c, and parse_primary.c for what has no operator ---- */

Status parse_expression(Parser *p, AstExpr **out);
/* What binds tighter than a predicate such as IN. */
Status parse_value(Parser *p, AstExpr **out);
Status parse_primary(Parser *p, AstExpr **out);
/* With its alias, if it has one. */
Status parse_named_expression(Parser *p, AstExpr **out);
Status parse_expressions(Parser *p, AstExprs *out);
Status parse_named_expressions(Parser *p, AstExprs *out);
/* After the `(`, and through the `)`. */
Status parse_arguments(Parser *p, AstExprs *out);
Status parse_sort_keys(Parser *p, AstSortKeys *out);

/* A node for the text from `first` to here. */
Status make_expr(Parser *p, const Token *first, AstExprKind kind, const char *name,
                 AstExprs arguments, AstExpr **out);
/* The same of one argument, or of two. */
Status make_operation(Parser *p, const Token *first, AstExprKind kind, const char *name, AstExpr *a,
                      AstExpr *b, AstExpr **out);
/* Reads `(query)` into a node of `kind`. */
Status parse_subquery(Parser *p, const Token *first, AstExprKind kind, AstExprs arguments,
                      AstExpr **out);

/* ---- parse_parameter.c ---- */

bool parser_sees_marker(const Parser *p);
Status parse_marker(Parser *p, AstExpr **out);
Status parse_relation_marker(Parser *p, AstRelation **out);
/* NULL unless the caller has given a relation of that name. */
AstRelation *parser_given_relation(const Parser *p, Names name);
/* What `rule` reads must be made of strings and STRING parameters. */
Status parse_constant_string(Parser *p, StatusCode (*rule)(Parser *, AstExpr **), Slice *out);
/* After `IDENTIFIER(`; appends the parts. */
Status parse_identifier_clause(Parser *p, Names *out);
Status parse_execute(Parser *p, AstStatement *statement);

/* ---- parse_reshape.c ---- */

/* These start after the words that name them. */
Status parse_group_by(Parser *p, AstRelation *select);
Status parse_lateral_view(Parser *p, AstRelation **relation);
/* One column, or several in parentheses. */
Status parse_column_names(Parser *p, AstExprs *out);
/* These start at their word. */
Status parse_pivot(Parser *p, AstRelation **relation);
Status parse_unpivot(Parser *p, AstRelation **relation);
Status parse_sample(Parser *p, AstRelation **relation);

/* ---- parse_window.c ---- */

/* After the word OVER, and after the word WINDOW. */
Status parse_window(Parser *p, AstWindow **out);
Status parse_named_windows(Parser *p, AstWindows *out);

/* ---- parse_query.c ---- */

/* The words that start the clauses after a select list or a FROM clause. */
#define CLAUSE_WORDS                                                                               \
    "FROM|WHERE|GROUP|HAVING|ORDER|LIMIT|OFFSET|UNION|EXCEPT|INTERSECT|MINUS|WINDOW|QUALIFY|"      \
    "LATERAL|SORT BY|CLUSTER BY|DISTRIBUTE BY"

bool token_starts_query(const Token *token);
/* Makes a node whose input is `*relation`, which may be NULL, and puts it in that one's place. */
Status wrap_relation(Parser *p, const Token *first, AstRelationKind kind, AstRelation **relation);
Status parse_relation_query(Parser *p, AstRelation **out);
/* After the word WITH. */
Status parse_definitions(Parser *p, AstRelations *out);
/* A table, a table function, VALUES or something in parentheses, with its alias. */
Status parse_table_factor(Parser *p, AstRelation **out);
/* VERSION AS OF or TIMESTAMP AS OF, if one comes next. */
Status parse_time_travel(Parser *p, AstRelation *table);
/* Leaves `*out` as it is if no alias comes next. */
Status parse_table_alias(Parser *p, const char **out);

/* ---- parse_dml.c, parse_command.c ---- */

/* Each starts after the words that name its statement. */
Status parse_insert(Parser *p, AstStatement *statement);
Status parse_update(Parser *p, AstStatement *statement);
Status parse_delete(Parser *p, AstStatement *statement);
Status parse_merge(Parser *p, AstStatement *statement);
Status parse_alter_table(Parser *p, AstStatement *statement);
Status parse_table_comment(Parser *p, AstStatement *statement);
Status parse_column_comment(Parser *p, AstStatement *statement);
Status parse_show_functions(Parser *p, AstStatement *statement);
Status parse_describe_function(Parser *p, AstStatement *statement);
Status parse_any_statement(Parser *p, AstStatement **out);
Status parse_property_key(Parser *p, const char **out);
/* WHERE and its condition, if that comes next. */
Status parse_where(Parser *p, AstStatement *statement);
Status parse_field_list(Parser *p, bool needs_types, AstFields *out);
/* ('key' = 'value', ...) */
Status parse_properties(Parser *p, Properties *out);

typedef struct StatementRule {
    const char *start;
    AstStatementKind kind;
    StatusCode (*parse)(Parser *p, AstStatement *statement); /* of what follows the start */
} StatementRule;

/* ---- parse_catalog.c ---- */

/* Reads the start of one of its statements; NULL if none comes next. */
const StatementRule *accept_catalog_statement(Parser *p);
/* After DESCRIBE, and after RENAME TO. */
Status parse_described_table(Parser *p, AstStatement *statement);
Status parse_renaming(Parser *p, AstStatement *statement);
/* A path in quotes gives delta.`path`. */
Status parse_name_or_path(Parser *p, AstStatement *statement);

/* ---- parse_upkeep.c ---- */

/* Each starts after the words that name its statement, and parse_clone after the new table. */
Status parse_vacuum(Parser *p, AstStatement *statement);
Status parse_restore(Parser *p, AstStatement *statement);
Status parse_clone(Parser *p, AstCreateTable *table);
Status parse_convert(Parser *p, AstStatement *statement);
Status parse_repair(Parser *p, AstStatement *statement);
Status parse_generate(Parser *p, AstStatement *statement);
Status parse_drop_feature(Parser *p, AstStatement *statement);
Status parse_insert_directory(Parser *p, AstStatement *statement);

/* ---- parse_copy.c ---- */

Status parse_copy_into(Parser *p, AstStatement *statement);
/* At the path. */
Status parse_copied_files(Parser *p, AstRelation **out);

/* ---- parse_optimize.c ---- */

Status parse_optimize(Parser *p, AstStatement *statement);
Status parse_reorg(Parser *p, AstStatement *statement);
Status parse_cluster_by(Parser *p, AstStatement *statement);
/* (a, b.c) */
Status parse_name_list(Parser *p, AstNames *out);
