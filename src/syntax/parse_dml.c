/* INSERT, UPDATE, DELETE and MERGE. */
#include "syntax/grammar.h"

static Status parse_assignments(Parser *p, bool needs_values, AstAssignments *out) {
    do {
        AstAssignment assignment = {0};
        TRY(parse_name(p, &assignment.column));
        if (parser_accept(p, "=|=="))
            TRY(parse_expression(p, &assignment.value));
        else if (needs_values)
            return syntax_error(p, "=");
        TRY(LIST_PUSH(p->arena, *out, assignment, p->err));
    } while (parser_accept(p, ","));
    return STATUS_OK;
}

Status parse_insert(Parser *p, AstStatement *statement) {
    AstInsert *insert = &statement->insert;
    statement->evolves_schema = parser_accept(p, "WITH SCHEMA EVOLUTION");
    insert->overwrite = parser_accept(p, "OVERWRITE");
    if (!insert->overwrite)
        TRY(parser_expect(p, "INTO"));
    if (parser_sees(p, "TABLE") && token_is_name(p->token + 1))
        p->token++;
    TRY(parse_name(p, &statement->name));
    TRY(parser_refuse(p, "WITH ("));
    if (parser_accept(p, "PARTITION (")) {
        TRY(parse_assignments(p, false, &insert->partition));
        TRY(parser_expect(p, ")"));
    }
    TRY(parser_refuse(p, "IF NOT EXISTS|REPLACE USING|REPLACE ON"));
    insert->by_name = parser_accept(p, "BY NAME");
    if (!insert->by_name && parser_sees(p, "(") && !token_starts_query(p->token + 1))
        TRY(parse_identifier_list(p, &insert->columns));
    if (!insert->overwrite && !insert->partition.count && parser_accept(p, "REPLACE WHERE"))
        TRY(parse_expression(p, &statement->condition));
    return parse_relation_query(p, &statement->query);
}

static Status parse_target(Parser *p, AstStatement *statement) {
    TRY(parse_name(p, &statement->name));
    return parse_table_alias(p, &statement->alias);
}

Status parse_where(Parser *p, AstStatement *statement) {
    return parser_accept(p, "WHERE") ? parse_expression(p, &statement->condition) : STATUS_OK;
}

Status parse_update(Parser *p, AstStatement *statement) {
    TRY(parse_target(p, statement));
    TRY(parser_expect(p, "SET"));
    TRY(parse_assignments(p, true, &statement->assignments));
    return parse_where(p, statement);
}

Status parse_delete(Parser *p, AstStatement *statement) {
    TRY(parser_expect(p, "FROM"));
    TRY(parse_target(p, statement));
    return parse_where(p, statement);
}

/* (columns) VALUES (values) */
static Status parse_inserted_values(Parser *p, AstMergeClause *clause) {
    TRY(parser_expect(p, "("));
    do {
        AstAssignment assignment = {0};
        TRY(parse_name(p, &assignment.column));
        TRY(LIST_PUSH(p->arena, clause->assignments, assignment, p->err));
    } while (parser_accept(p, ","));
    TRY(parser_expect(p, ")"));
    TRY(parser_expect(p, "VALUES ("));
    AstExprs values = {0};
    TRY(parse_expressions(p, &values));
    if (values.count != clause->assignments.count)
        return error_at(clause->position, p->err, ERR_PARSE_SYNTAX_ERROR,
                        "the number of inserted values, %zu, does not match the %zu columns",
                        values.count, clause->assignments.count);
    for (size_t i = 0; i < values.count; i++)
        clause->assignments.items[i].value = values.items[i];
    return parser_expect(p, ")");
}

static Status parse_merge_action(Parser *p, AstMergeClause *clause) {
    if (clause->when == AST_WHEN_NOT_MATCHED) {
        TRY(parser_expect(p, "INSERT"));
        clause->action = AST_INSERT;
        clause->star = parser_accept(p, "*");
        return clause->star ? STATUS_OK : parse_inserted_values(p, clause);
    }
    clause->action = AST_DELETE;
    if (parser_accept(p, "DELETE"))
        return STATUS_OK;
    if (!parser_accept(p, "UPDATE SET"))
        return syntax_error(p, "UPDATE SET or DELETE");
    clause->action = AST_UPDATE;
    clause->star = clause->when == AST_WHEN_MATCHED && parser_accept(p, "*");
    return clause->star ? STATUS_OK : parse_assignments(p, true, &clause->assignments);
}

static Status check_clause_order(Parser *p, const AstMergeClause *previous,
                                 const AstMergeClause *clause) {
    static const struct {
        const char *name;
        ErrorClass unconditional;
    } KINDS[] = {
        [AST_WHEN_MATCHED] = {"MATCHED", ERR_NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION},
        [AST_WHEN_NOT_MATCHED] = {"NOT MATCHED",
                                  ERR_NON_LAST_NOT_MATCHED_BY_TARGET_CLAUSE_OMIT_CONDITION},
        [AST_WHEN_NOT_MATCHED_BY_SOURCE] =
            {"NOT MATCHED BY SOURCE", ERR_NON_LAST_NOT_MATCHED_BY_SOURCE_CLAUSE_OMIT_CONDITION},
    };
    if (previous->when > clause->when)
        return error_at(clause->position, p->err, ERR_PARSE_SYNTAX_ERROR,
                        "syntax error: WHEN %s must come before WHEN %s", KINDS[clause->when].name,
                        KINDS[previous->when].name);
    if (previous->when == clause->when && !previous->condition)
        return error_at(previous->position, p->err, KINDS[clause->when].unconditional,
                        "only the last %s clause can omit the condition", KINDS[clause->when].name);
    return STATUS_OK;
}

static Status parse_merge_clause(Parser *p, AstMergeClauses *clauses) {
    AstMergeClause clause = {.position = p->token++->position};
    if (parser_accept(p, "NOT MATCHED BY SOURCE"))
        clause.when = AST_WHEN_NOT_MATCHED_BY_SOURCE;
    else if (parser_accept(p, "NOT MATCHED BY TARGET|NOT MATCHED"))
        clause.when = AST_WHEN_NOT_MATCHED;
    else if (!parser_accept(p, "MATCHED"))
        return syntax_error(p, "MATCHED or NOT MATCHED");
    if (parser_accept(p, "AND"))
        TRY(parse_expression(p, &clause.condition));
    TRY(parser_expect(p, "THEN"));
    TRY(parse_merge_action(p, &clause));
    if (clauses->count)
        TRY(check_clause_order(p, &clauses->items[clauses->count - 1], &clause));
    return LIST_PUSH(p->arena, *clauses, clause, p->err);
}

Status parse_merge(Parser *p, AstStatement *statement) {
    statement->evolves_schema = parser_accept(p, "WITH SCHEMA EVOLUTION");
    TRY(parser_expect(p, "INTO"));
    TRY(parse_target(p, statement));
    TRY(parser_expect(p, "USING"));
    TRY(parse_table_factor(p, &statement->query));
    TRY(parser_expect(p, "ON"));
    TRY(parse_expression(p, &statement->condition));
    while (parser_sees(p, "WHEN"))
        TRY(parse_merge_clause(p, &statement->clauses));
    if (!statement->clauses.count && p->token->kind == TOKEN_END)
        return error_at(p->token->position, p->err, ERR_MERGE_WITHOUT_WHEN,
                        "there must be at least one WHEN clause in a MERGE statement");
    return STATUS_OK;
}
