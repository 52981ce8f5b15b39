/* The statements that rearrange a table's files: OPTIMIZE, REORG and CLUSTER BY. */
#include "syntax/grammar.h"

static Status parse_names(Parser *p, AstNames *out) {
    do {
        AstName name;
        TRY(parse_name(p, &name));
        TRY(LIST_PUSH(p->arena, *out, name, p->err));
    } while (parser_accept(p, ","));
    return STATUS_OK;
}

Status parse_name_list(Parser *p, AstNames *out) {
    TRY(parser_expect(p, "("));
    TRY(parse_names(p, out));
    return parser_expect(p, ")");
}

Status parse_optimize(Parser *p, AstStatement *statement) {
    AstOptimize *optimize = &statement->optimize;
    TRY(parse_name_or_path(p, statement));
    optimize->full = parser_accept(p, "FULL");
    TRY(parse_where(p, statement));
    if (!parser_accept(p, "ZORDER BY"))
        return STATUS_OK;
    return parser_sees(p, "(") ? parse_name_list(p, &optimize->columns)
                               : parse_names(p, &optimize->columns);
}

Status parse_reorg(Parser *p, AstStatement *statement) {
    TRY(parse_name(p, &statement->name));
    TRY(parse_where(p, statement));
    TRY(parser_expect(p, "APPLY ("));
    TRY(parser_refuse(p, "UPGRADE UNIFORM"));
    return parser_expect(p, "PURGE )");
}

Status parse_cluster_by(Parser *p, AstStatement *statement) {
    TRY(parser_refuse(p, "AUTO"));
    return parser_accept(p, "NONE") ? STATUS_OK : parse_name_list(p, &statement->optimize.columns);
}
