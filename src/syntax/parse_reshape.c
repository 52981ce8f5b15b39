/* The clauses that reshape rows: GROUP BY, LATERAL VIEW, PIVOT, UNPIVOT and TABLESAMPLE. */
#include "syntax/grammar.h"

/* ---- GROUP BY ---- */

static Status parse_grouping(Parser *p, bool in_set, AstExpr **out);

static Status parse_groupings(Parser *p, bool in_set, AstExprs *out) {
    do {
        AstExpr *member;
        TRY(parse_grouping(p, in_set, &member));
        TRY(LIST_PUSH(p->arena, *out, member, p->err));
    } while (parser_accept(p, ","));
    return STATUS_OK;
}

static Status make_grouping(Parser *p, const Token *first, AstGroupingKind kind, AstExprs members,
                            AstExpr **out) {
    TRY(make_expr(p, first, AST_GROUPING, NULL, members, out));
    (*out)->grouping = kind;
    return STATUS_OK;
}

/* Inside ROLLUP, CUBE or GROUPING SETS, parentheses hold a list of keys. */
static Status parse_grouping(Parser *p, bool in_set, AstExpr **out) {
    const Token *first = p->token;
    AstGroupingKind kind = GROUPING_LIST;
    if (parser_accept(p, "ROLLUP ("))
        kind = GROUPING_ROLLUP;
    else if (parser_accept(p, "CUBE ("))
        kind = GROUPING_CUBE;
    else if (parser_accept(p, "GROUPING SETS ("))
        kind = GROUPING_SETS;
    else if (in_set && first->span && token_match(first + first->span + 1, ",|)") &&
             !token_starts_query(first + 1))
        p->token++;
    else
        return parse_expression(p, out);
    AstExprs members = {0};
    TRY(parser_check_depth(p, ++p->depth));
    if (kind != GROUPING_LIST || !parser_sees(p, ")"))
        TRY(parse_groupings(p, true, &members));
    p->depth--;
    TRY(parser_expect(p, ")"));
    return make_grouping(p, first, kind, members, out);
}

Status parse_group_by(Parser *p, AstRelation *select) {
    const Token *first = p->token;
    select->kind = AST_AGGREGATE;
    if (parser_accept(p, "( )"))
        return STATUS_OK;
    select->select.group_by_all = !parser_sees(p, "ALL ,|ALL .") && parser_accept(p, "ALL");
    if (select->select.group_by_all)
        return STATUS_OK;
    AstExprs *keys = &select->select.keys;
    TRY(parse_groupings(p, false, keys));
    AstGroupingKind kind = GROUPING_DECLARED;
    if (parser_accept(p, "WITH ROLLUP"))
        kind = GROUPING_ROLLUP;
    else if (parser_accept(p, "WITH CUBE"))
        kind = GROUPING_CUBE;
    else if (!parser_sees(p, "GROUPING SETS"))
        return STATUS_OK;
    AstExpr *all;
    TRY(make_grouping(p, first, kind, *keys, &all));
    *keys = (AstExprs){0};
    TRY(LIST_PUSH(p->arena, *keys, all, p->err));
    return kind == GROUPING_DECLARED ? parse_groupings(p, false, keys) : STATUS_OK;
}

/* ---- LATERAL VIEW ---- */

Status parse_lateral_view(Parser *p, AstRelation **relation) {
    bool outer = parser_accept(p, "OUTER");
    const Token *first = p->token;
    AstRelation *view = NULL;
    TRY(wrap_relation(p, first, AST_TABLE_FUNCTION, &view));
    view->function.is_view = true;
    TRY(parse_identifier(p, &view->function.name));
    TRY(parser_expect(p, "("));
    TRY(parse_arguments(p, &view->function.arguments));
    TRY(wrap_relation(p, first, AST_SUBQUERY_ALIAS, &view));
    if (!parser_sees(p, "AS"))
        TRY(parse_table_alias(p, &view->alias.name));
    const char *column = NULL;
    TRY(parse_table_alias(p, &column));
    while (column) {
        TRY(LIST_PUSH(p->arena, view->alias.columns, TAKE(column), p->err));
        if (parser_accept(p, ","))
            TRY(parse_identifier(p, &column));
    }
    TRY(wrap_relation(p, first, AST_JOIN, relation));
    (*relation)->join.type = outer ? AST_JOIN_LEFT : AST_JOIN_INNER;
    (*relation)->join.lateral = true;
    (*relation)->join.right = view;
    return STATUS_OK;
}

/* ---- PIVOT and UNPIVOT ---- */

Status parse_column_names(Parser *p, AstExprs *out) {
    bool several = parser_accept(p, "(");
    do {
        const Token *first = p->token;
        AstName name;
        AstExpr *column;
        TRY(parse_name(p, &name));
        TRY(make_expr(p, first, AST_COLUMN, NULL, (AstExprs){0}, &column));
        column->parts = name.parts;
        TRY(LIST_PUSH(p->arena, *out, column, p->err));
    } while (several && parser_accept(p, ","));
    return several ? parser_expect(p, ")") : STATUS_OK;
}

Status parse_pivot(Parser *p, AstRelation **relation) {
    TRY(wrap_relation(p, p->token++, AST_PIVOT, relation));
    AstRelation *pivot = *relation;
    TRY(parser_expect(p, "("));
    TRY(parse_named_expressions(p, &pivot->pivot.aggregates));
    TRY(parser_expect(p, "FOR"));
    TRY(parse_column_names(p, &pivot->pivot.columns));
    TRY(parser_expect(p, "IN ("));
    TRY(parse_named_expressions(p, &pivot->pivot.values));
    return parser_expect(p, ") )");
}

static Status parse_unpivot_row(Parser *p, AstUnpivotRow *out) {
    TRY(parse_column_names(p, &out->columns));
    if (!parser_accept(p, "AS") && parser_sees(p, ",|)"))
        return STATUS_OK;
    return token_is_name(p->token) ? parse_identifier(p, &out->label) : parse_text(p, &out->label);
}

Status parse_unpivot(Parser *p, AstRelation **relation) {
    TRY(wrap_relation(p, p->token++, AST_UNPIVOT, relation));
    AstRelation *unpivot = *relation;
    unpivot->unpivot.include_nulls =
        !parser_accept(p, "EXCLUDE NULLS") && parser_accept(p, "INCLUDE NULLS");
    TRY(parser_expect(p, "("));
    if (parser_sees(p, "(")) {
        TRY(parse_identifier_list(p, &unpivot->unpivot.value_names));
    } else {
        const char *name;
        TRY(parse_identifier(p, &name));
        TRY(LIST_PUSH(p->arena, unpivot->unpivot.value_names, name, p->err));
    }
    TRY(parser_expect(p, "FOR"));
    TRY(parse_identifier(p, &unpivot->unpivot.label_name));
    TRY(parser_expect(p, "IN ("));
    do {
        AstUnpivotRow row = {0};
        TRY(parse_unpivot_row(p, &row));
        TRY(LIST_PUSH(p->arena, unpivot->unpivot.rows, row, p->err));
    } while (parser_accept(p, ","));
    return parser_expect(p, ") )");
}

/* ---- TABLESAMPLE ---- */

Status parse_sample(Parser *p, AstRelation **relation) {
    TRY(wrap_relation(p, p->token++, AST_SAMPLE, relation));
    AstRelation *sample = *relation;
    AstExpr *part, *whole = NULL, *seed = NULL;
    TRY(parser_expect(p, "("));
    bool buckets = parser_accept(p, "BUCKET");
    TRY(parse_value(p, &part));
    if (buckets) {
        TRY(parser_expect(p, "OUT OF"));
        TRY(parse_value(p, &whole));
    } else if (parser_accept(p, "ROWS")) {
        sample->kind = AST_LIMIT;
    } else if (!parser_accept(p, "PERCENT")) {
        return syntax_error(p, "PERCENT or ROWS");
    }
    TRY(parser_expect(p, ")"));
    if (parser_accept(p, "REPEATABLE (")) {
        TRY(parse_value(p, &seed));
        TRY(parser_expect(p, ")"));
    }
    if (sample->kind == AST_LIMIT)
        sample->limit.count = part;
    else
        sample->sample = (AstSample){part, whole, seed};
    return STATUS_OK;
}
