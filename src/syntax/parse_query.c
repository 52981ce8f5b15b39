/* Queries: WITH, set operations, SELECT and its clauses, joins, and what stands in FROM. */
#include "syntax/grammar.h"

#define SET_WORDS "UNION|EXCEPT|MINUS|INTERSECT"

bool token_starts_query(const Token *token) {
    /* ((SELECT 1) UNION ...) is a query, and ((SELECT 1) + 1) is not. */
    for (; token->span; token++) {
        const Token *after = token + token->span + 1;
        if (after->kind != TOKEN_END && !token_match(after, ")|ORDER|LIMIT|OFFSET|" SET_WORDS))
            return false;
    }
    if (token_match(token, "SELECT"))
        return true;
    if (token_match(token, "VALUES"))
        return token[1].kind != TOKEN_SYMBOL || token_match(token + 1, "(|-");
    return token_match(token, "WITH|TABLE|FROM") && token_is_name(token + 1);
}

Status wrap_relation(Parser *p, const Token *first, AstRelationKind kind, AstRelation **relation) {
    AstRelation *input = *relation;
    TRY(ARENA_NEW(p->arena, *relation, p->err));
    **relation = (AstRelation){.kind = kind, .position = first->position, .input = input};
    return input ? parser_deepen(p, &(*relation)->depth, input->depth) : STATUS_OK;
}

/* ---- FROM ---- */

Status parse_table_alias(Parser *p, const char **out) {
    bool bare = token_is_name(p->token) &&
                !parser_sees(p, CLAUSE_WORDS "|JOIN|INNER|CROSS|LEFT|RIGHT|FULL|SEMI|ANTI|NATURAL|"
                                             "ON|USING|SET|WHEN|PIVOT|UNPIVOT|TABLESAMPLE|SELECT");
    return parser_accept(p, "AS") || bare ? parse_identifier(p, out) : STATUS_OK;
}

static Status parse_aliased(Parser *p, bool always, AstRelation **relation) {
    const Token *first = p->token;
    const char *name = NULL;
    TRY(parser_refuse(p, "WITH ("));
    if (parser_sees(p, "TABLESAMPLE ("))
        TRY(parse_sample(p, relation));
    TRY(parse_table_alias(p, &name));
    if (!name && !always)
        return STATUS_OK;
    TRY(wrap_relation(p, first, AST_SUBQUERY_ALIAS, relation));
    (*relation)->alias.name = name;
    if (name && parser_sees(p, "("))
        return parse_identifier_list(p, &(*relation)->alias.columns);
    return STATUS_OK;
}

static Status parse_values(Parser *p, AstRelation **out) {
    *out = NULL;
    TRY(wrap_relation(p, p->token++, AST_VALUES, out));
    AstRelation *values = *out;
    do {
        AstExpr *row;
        TRY(parse_expression(p, &row));
        AstExprs cells = {.items = &row, .count = 1};
        if (row->kind == AST_CALL && row->arguments.count && strcasecmp(row->name, "struct") == 0)
            cells = row->arguments;
        if (values->values.row_count++ && cells.count != values->values.width)
            return error_at(row->position, p->err, ERR_INVALID_INLINE_TABLE__NUM_COLUMNS_MISMATCH,
                            "row %zu of VALUES has %zu columns, but the first has %zu",
                            values->values.row_count, cells.count, values->values.width);
        values->values.width = cells.count;
        FOR_EACH (cell, cells)
            TRY(LIST_PUSH(p->arena, values->values.cells, *cell, p->err));
    } while (parser_accept(p, ","));
    return parse_aliased(p, false, out);
}

Status parse_time_travel(Parser *p, AstRelation *table) {
    if (parser_accept(p, "@")) {
        Names parts = table->table.name.parts;
        const char **last = &parts.items[parts.count - 1];
        if (p->token->kind != TOKEN_WORD && p->token->kind != TOKEN_NUMBER)
            return syntax_error(p, "a version such as v3");
        Slice suffix = p->token++->text;
        return arena_printf(p->arena, last, p->err, "%s@%.*s", *last, SLICE_ARGS(suffix));
    }
    if (parser_accept(p, "VERSION AS OF|FOR VERSION AS OF|SYSTEM_VERSION AS OF|"
                         "FOR SYSTEM_VERSION AS OF")) {
        if (p->token->kind != TOKEN_NUMBER && p->token->kind != TOKEN_STRING &&
            !parser_sees_marker(p))
            return syntax_error(p, "a version");
        return parse_literal(p, &table->table.version);
    }
    if (parser_accept(p, "TIMESTAMP AS OF|FOR TIMESTAMP AS OF|SYSTEM_TIME AS OF|"
                         "FOR SYSTEM_TIME AS OF"))
        return parse_value(p, &table->table.timestamp);
    return STATUS_OK;
}

static Status parse_table(Parser *p, AstRelation **out) {
    if (p->copy && (p->token->kind == TOKEN_STRING || parser_sees_marker(p)))
        return parse_copied_files(p, out);
    const Token *first = p->token;
    if (parser_sees_marker(p))
        return parse_relation_marker(p, out);
    AstName name;
    TRY(parse_name(p, &name));
    *out = NULL;
    if (name.parts.count == 1 && parser_accept(p, "(")) {
        TRY(wrap_relation(p, first, AST_TABLE_FUNCTION, out));
        (*out)->function.name = name.parts.items[0];
        return parse_arguments(p, &(*out)->function.arguments);
    }
    TRY(wrap_relation(p, first, AST_TABLE, out));
    (*out)->table.name = name;
    (*out)->table.given = parser_given_relation(p, name.parts);
    return parse_time_travel(p, *out);
}

static Status parse_joins(Parser *p, AstRelation **relation);

static bool sees_lateral(const Parser *p) {
    return parser_sees(p, "LATERAL (") ||
           (parser_sees(p, "LATERAL") && token_is_name(p->token + 1) &&
            token_match(p->token + 2, "("));
}

Status parse_table_factor(Parser *p, AstRelation **out) {
    /* With nothing to its left, LATERAL changes nothing. */
    if (sees_lateral(p))
        p->token++;
    if (parser_sees(p, "VALUES") && token_starts_query(p->token))
        return parse_values(p, out);
    bool is_query = false;
    if (parser_accept(p, "(")) {
        is_query = token_starts_query(p->token);
        TRY(is_query ? parse_relation_query(p, out) : parse_table_factor(p, out));
        if (!is_query)
            TRY(parse_joins(p, out));
        TRY(parser_expect(p, ")"));
    } else {
        TRY(parse_table(p, out));
    }
    return parse_aliased(p, is_query, out);
}

static bool accept_join_type(Parser *p, AstJoinType *out) {
    static const char *const PHRASES[] = {
        [AST_JOIN_INNER] = "JOIN|INNER JOIN|CROSS JOIN",
        [AST_JOIN_LEFT] = "LEFT JOIN|LEFT OUTER JOIN",
        [AST_JOIN_RIGHT] = "RIGHT JOIN|RIGHT OUTER JOIN",
        [AST_JOIN_FULL] = "FULL JOIN|FULL OUTER JOIN",
        [AST_JOIN_SEMI] = "SEMI JOIN|LEFT SEMI JOIN",
        [AST_JOIN_ANTI] = "ANTI JOIN|LEFT ANTI JOIN",
    };
    for (*out = 0; *out < COUNT_OF(PHRASES); ++*out)
        if (parser_accept(p, PHRASES[*out]))
            return true;
    return false;
}

static Status parse_reshaping(Parser *p, AstRelation **relation) {
    for (;;) {
        if (parser_accept(p, "LATERAL VIEW")) {
            TRY(parse_lateral_view(p, relation));
        } else if (parser_sees(p, "PIVOT|UNPIVOT")) {
            TRY(parser_sees(p, "PIVOT") ? parse_pivot(p, relation) : parse_unpivot(p, relation));
            TRY(parse_aliased(p, false, relation));
        } else {
            return STATUS_OK;
        }
    }
}

/* A comma is a cross join, and binds as tightly as any other. */
static Status parse_joins(Parser *p, AstRelation **relation) {
    for (;;) {
        TRY(parse_reshaping(p, relation));
        const Token *first = p->token;
        bool comma = parser_accept(p, ",");
        bool natural = !comma && parser_accept(p, "NATURAL");
        AstJoinType type = AST_JOIN_INNER;
        if (!comma && !accept_join_type(p, &type))
            return natural ? syntax_error(p, "JOIN") : STATUS_OK;
        TRY(wrap_relation(p, first, AST_JOIN, relation));
        AstRelation *join = *relation;
        join->join.type = type;
        join->join.natural = natural;
        join->join.lateral = sees_lateral(p);
        TRY(parse_table_factor(p, &join->join.right));
        TRY(parser_deepen(p, &join->depth, join->join.right->depth));
        if (comma || natural)
            continue;
        if (parser_accept(p, "ON"))
            TRY(parse_expression(p, &join->join.condition));
        else if (parser_accept(p, "USING"))
            TRY(parse_identifier_list(p, &join->join.using_columns));
    }
}

/* ---- SELECT ---- */

static Status parse_condition(Parser *p, const char *word, AstRelationKind kind,
                              AstRelation **relation) {
    if (!parser_sees(p, word))
        return STATUS_OK;
    TRY(wrap_relation(p, p->token++, kind, relation));
    return parse_expression(p, &(*relation)->condition);
}

static Status parse_from(Parser *p, AstRelation **out) {
    TRY(parse_table_factor(p, out));
    return parse_joins(p, out);
}

/* From WHERE on. */
static Status parse_select_clauses(Parser *p, const Token *first, AstExprs items,
                                   AstRelation **relation) {
    TRY(parse_condition(p, "WHERE", AST_FILTER, relation));
    TRY(wrap_relation(p, first, AST_PROJECT, relation));
    AstRelation *select = *relation;
    select->select.items = items;
    if (parser_accept(p, "GROUP BY"))
        TRY(parse_group_by(p, select));
    if (parser_sees(p, "HAVING"))
        select->kind = AST_AGGREGATE;
    TRY(parse_condition(p, "HAVING", AST_HAVING, relation));
    if (parser_accept(p, "WINDOW"))
        TRY(parse_named_windows(p, &select->select.windows));
    return parser_accept(p, "QUALIFY") ? parse_expression(p, &select->select.qualify) : STATUS_OK;
}

/* `*relation` is the FROM clause if that came first, and else NULL. */
static Status parse_select(Parser *p, AstRelation **relation) {
    const Token *first = p->token++;
    bool distinct = false;
    if (!parser_sees(p, "ALL FROM|ALL ,"))
        distinct = !parser_accept(p, "ALL") && parser_accept(p, "DISTINCT");
    AstExprs items = {0};
    TRY(parse_named_expressions(p, &items));
    if (!*relation)
        TRY(parser_accept(p, "FROM") ? parse_from(p, relation)
                                     : wrap_relation(p, first, AST_ONE_ROW, relation));
    TRY(parse_reshaping(p, relation));
    TRY(parse_select_clauses(p, first, items, relation));
    return distinct ? wrap_relation(p, first, AST_DISTINCT, relation) : STATUS_OK;
}

static Status parse_query_primary(Parser *p, AstRelation **out) {
    *out = NULL;
    if (parser_sees(p, "SELECT"))
        return parse_select(p, out);
    if (parser_sees(p, "VALUES"))
        return parse_values(p, out);
    if (parser_accept(p, "TABLE"))
        return parse_table(p, out);
    if (parser_accept(p, "FROM")) {
        TRY(parse_from(p, out));
        return parser_sees(p, "SELECT") ? parse_select(p, out) : STATUS_OK;
    }
    if (!parser_accept(p, "("))
        return syntax_error(p, "a query");
    TRY(parse_relation_query(p, out));
    return parser_expect(p, ")");
}

/* A chain of unions of one kind is one node, however long. */
static Status combine(Parser *p, const Token *first, AstSetOperator kind, bool all,
                      AstRelation *right, AstRelation **relation) {
    AstRelation *left = *relation;
    if (kind != AST_UNION || left->kind != AST_SET_OPERATION || left->set.kind != kind ||
        left->set.all != all) {
        *relation = NULL;
        TRY(wrap_relation(p, first, AST_SET_OPERATION, relation));
        (*relation)->set.kind = kind;
        (*relation)->set.all = all;
        TRY(LIST_PUSH(p->arena, (*relation)->set.inputs, left, p->err));
        TRY(parser_deepen(p, &(*relation)->depth, left->depth));
    }
    TRY(LIST_PUSH(p->arena, (*relation)->set.inputs, right, p->err));
    return parser_deepen(p, &(*relation)->depth, right->depth);
}

/* INTERSECT binds tighter than the others. */
static Status parse_set_operations(Parser *p, bool intersections, AstRelation **out) {
    TRY(intersections ? parse_query_primary(p, out) : parse_set_operations(p, true, out));
    while (parser_sees(p, intersections ? "INTERSECT" : "UNION|EXCEPT|MINUS")) {
        const Token *first = p->token++;
        AstSetOperator kind = token_match(first, "UNION") ? AST_UNION : AST_EXCEPT;
        bool all = !parser_accept(p, "DISTINCT") && parser_accept(p, "ALL");
        AstRelation *right;
        TRY(intersections ? parse_query_primary(p, &right) : parse_set_operations(p, true, &right));
        TRY(combine(p, first, intersections ? AST_INTERSECT : kind, all, right, out));
    }
    return STATUS_OK;
}

/* There is one partition, so sorting within partitions sorts all the rows. */
static Status parse_ordering(Parser *p, AstRelation *sort) {
    if (parser_accept(p, "ORDER BY"))
        return parse_sort_keys(p, &sort->sort.keys);
    bool clusters = parser_sees(p, "CLUSTER BY");
    if (parser_accept(p, "CLUSTER BY|DISTRIBUTE BY"))
        TRY(parse_expressions(p, &sort->sort.distribution));
    if (!clusters)
        return parser_accept(p, "SORT BY") ? parse_sort_keys(p, &sort->sort.keys) : STATUS_OK;
    FOR_EACH (key, sort->sort.distribution)
        TRY(LIST_PUSH(p->arena, sort->sort.keys, ((AstSortKey){.expr = *key, .nulls_first = true}),
                      p->err));
    return STATUS_OK;
}

/* A WINDOW clause may also follow ORDER BY. */
static Status parse_late_windows(Parser *p, AstRelation *query) {
    while (query->kind == AST_SORT || query->kind == AST_DISTINCT || query->kind == AST_HAVING)
        query = query->input;
    if ((query->kind != AST_PROJECT && query->kind != AST_AGGREGATE) || !query->position.line)
        return STATUS_OK;
    return parser_accept(p, "WINDOW") ? parse_named_windows(p, &query->select.windows) : STATUS_OK;
}

#define ORDERING_WORDS "ORDER BY|SORT BY|CLUSTER BY|DISTRIBUTE BY"

static Status parse_order_and_limit(Parser *p, AstRelation **relation) {
    if (parser_sees(p, ORDERING_WORDS)) {
        TRY(wrap_relation(p, p->token, AST_SORT, relation));
        TRY(parse_ordering(p, *relation));
    }
    if (parser_sees(p, ORDERING_WORDS))
        return error_at(
            p->token->position, p->err, ERR_UNSUPPORTED_FEATURE__COMBINATION_QUERY_RESULT_CLAUSES,
            "of the clauses that order rows, only DISTRIBUTE BY and then SORT BY combine");
    TRY(parse_late_windows(p, *relation));
    if (parser_sees(p, "LIMIT|OFFSET")) {
        TRY(wrap_relation(p, p->token, AST_LIMIT, relation));
        if (!parser_accept(p, "LIMIT ALL") && parser_accept(p, "LIMIT"))
            TRY(parse_expression(p, &(*relation)->limit.count));
        if (parser_accept(p, "OFFSET"))
            TRY(parse_expression(p, &(*relation)->limit.offset));
    }
    if (slice_equals(p->token->text, SLICE("|>")))
        return unsupported(p, "the pipe operator |>");
    return STATUS_OK;
}

Status parse_definitions(Parser *p, AstRelations *out) {
    enum { DEFAULT_LEVELS = 100 };
    bool recursive = parser_sees(p, "RECURSIVE") && !token_match(p->token + 1, "AS|(");
    p->token += recursive;
    do {
        const Token *first = p->token;
        const char *name;
        Names columns = {0};
        AstRelation *definition;
        TRY(parse_identifier(p, &name));
        if (parser_sees(p, "(") && !token_starts_query(p->token + 1))
            TRY(parse_identifier_list(p, &columns));
        int64_t most_levels = DEFAULT_LEVELS;
        if (recursive && parser_accept(p, "MAX RECURSION LEVEL"))
            TRY(parse_count(p, &most_levels));
        parser_accept(p, "AS");
        TRY(parser_expect(p, "("));
        TRY(parse_relation_query(p, &definition));
        TRY(parser_expect(p, ")"));
        TRY(wrap_relation(p, first, AST_SUBQUERY_ALIAS, &definition));
        definition->alias.name = name;
        definition->alias.columns = columns;
        definition->alias.most_levels = recursive ? MAX(most_levels, 1) : 0;
        TRY(LIST_PUSH(p->arena, *out, definition, p->err));
    } while (parser_accept(p, ","));
    return STATUS_OK;
}

Status parse_relation_query(Parser *p, AstRelation **out) {
    const Token *first = p->token;
    AstRelations definitions = {0};
    bool keeps_text = p->keeps_text;
    p->keeps_text = false;
    TRY(parser_check_depth(p, ++p->depth));
    if (parser_accept(p, "WITH"))
        TRY(parse_definitions(p, &definitions));
    TRY(parse_set_operations(p, false, out));
    TRY(parse_order_and_limit(p, out));
    p->depth--;
    p->keeps_text = keeps_text;
    if (definitions.count) {
        TRY(wrap_relation(p, first, AST_WITH, out));
        (*out)->definitions = definitions;
    }
    return STATUS_OK;
}
