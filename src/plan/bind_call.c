/* Binds calls: operators that have makers of their own, aggregates and plain functions. */
#include "plan/binding.h"

#include <ctype.h>

#include "plan/explain.h"
#include "plan/function_list.h"
#include "plan/host_function.h"

/* ---- Operators ---- */

Status expr_name_as_call(Binder *binder, const char *function, Exprs arguments, Expr **expr) {
    SCOPED(bytes_release) Bytes list = {.budget = binder->arena->budget};
    const char *name;
    TRY(explain_expressions(arguments, ", ", &list, binder->err));
    TRY(arena_printf(binder->arena, &name, binder->err, "%s(%s)", function, bytes_text(&list)));
    return expr_rename(binder, name, expr);
}

static Status make_in(const ExprContext *context, Exprs arguments, Expr **out, Error *err) {
    Exprs list = {arguments.items + 1, arguments.count - 1, 0};
    return expr_in(context, arguments.items[0], list, out, err);
}

typedef struct Form {
    const char *name;
    size_t least, most; /* arguments */
    StatusCode (*make)(const ExprContext *context, Exprs arguments, Expr **out, Error *err);
    Comparison comparison; /* if there is no maker */
} Form;

static const Form FORMS[] = {
    {"=", 2, 2, NULL, COMPARE_EQUAL},
    {"!=", 2, 2, NULL, COMPARE_NOT_EQUAL},
    {"<", 2, 2, NULL, COMPARE_LESS},
    {"<=", 2, 2, NULL, COMPARE_LESS_EQUAL},
    {">", 2, 2, NULL, COMPARE_GREATER},
    {">=", 2, 2, NULL, COMPARE_GREATER_EQUAL},
    {"<=>", 2, 2, NULL, COMPARE_NULL_SAFE_EQUAL},
    {"and", 1, SIZE_MAX, .make = expr_and},
    {"or", 1, SIZE_MAX, .make = expr_or},
    {"in", 2, SIZE_MAX, .make = make_in},
    {"between", 3, 3, .make = expr_between},
    {"when", 2, SIZE_MAX, .make = expr_case},
    {"case", 3, SIZE_MAX, .make = expr_simple_case},
};

static Status bind_form(const Clause *clause, const Form *form, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    if (ast->arguments.count < form->least || ast->arguments.count > form->most)
        return error_set(binder->err, ERR_WRONG_NUM_ARGS__WITHOUT_SUGGESTION,
                         "%s cannot take %zu arguments", form->name, ast->arguments.count);
    Exprs arguments = {.count = ast->arguments.count};
    TRY(ARENA_ARRAY(binder->arena, arguments.items, arguments.count, binder->err));
    for (size_t i = 0; i < arguments.count; i++)
        TRY(bind_expr(clause, ast->arguments.items[i], &arguments.items[i]));
    if (!form->make)
        return expr_compare(binder->expressions, form->comparison, arguments.items[0],
                            arguments.items[1], out, binder->err);
    TRY(form->make(binder->expressions, arguments, out, binder->err));
    return form->make == expr_between ? expr_name_as_call(binder, "between", arguments, out)
                                      : STATUS_OK;
}

/* struct(a, b + 1) has the fields a and col2. */
static Status bind_struct(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    NamedExprs members = {0};
    FOR_EACH (argument, ast->arguments) {
        NamedExpr member = {.name = own_name(*argument)};
        if ((*argument)->kind == AST_STAR) {
            TRY(expand_star(clause, *argument, &members));
            continue;
        }
        TRY(bind_expr(clause, *argument, &member.expr));
        if ((*argument)->kind == AST_SUBSCRIPT && member.expr->kind == EXPR_FIELD)
            member.name = member.expr->name;
        if (!member.name)
            TRY(arena_printf(binder->arena, &member.name, binder->err, "col%zu",
                             members.count + 1));
        TRY(LIST_PUSH(binder->arena, members, member, binder->err));
    }
    Fields fields = {0};
    Exprs values = {0};
    FOR_EACH (member, members) {
        Field field = {
            .name = member->name, .type = member->expr->type, .nullable = member->expr->nullable};
        TRY(LIST_PUSH(binder->arena, fields, field, binder->err));
        TRY(LIST_PUSH(binder->arena, values, member->expr, binder->err));
    }
    const Type *type;
    TRY(type_struct(binder->arena, fields.items, fields.count, &type, binder->err));
    return expr_struct(binder->expressions, type, values, NULL, out, binder->err);
}

/* ---- Aggregates ---- */

static bool may_ignore_nulls(const char *name) {
    static const char *const NAMES[] = {"first", "first_value", "last", "last_value", "any_value"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (strcasecmp(name, NAMES[i]) == 0)
            return true;
    return false;
}

static Status check_modifiers(const AstExpr *ast, bool is_aggregate, Error *err) {
    const char *refused = NULL;
    if (ast->ignore_nulls && !may_ignore_nulls(ast->name))
        refused = "IGNORE NULLS";
    else if (!is_aggregate && (ast->distinct || ast->filter))
        refused = ast->distinct ? "DISTINCT" : "FILTER";
    else if (!is_aggregate && ast->within)
        refused = "WITHIN GROUP";
    if (refused)
        return error_set(err, ERR_INVALID_SQL_SYNTAX__FUNCTION_WITH_UNSUPPORTED_SYNTAX,
                         "the function %s does not take %s", ast->name, refused);
    return STATUS_OK;
}

static bool counts_rows(const AstExpr *ast) {
    const AstExpr *only = ast->arguments.count == 1 ? ast->arguments.items[0] : NULL;
    return strcasecmp(ast->name, "count") == 0 && only && !ast->distinct &&
           ((only->kind == AST_STAR && !only->parts.count) ||
            (only->kind == AST_LITERAL && slice_is_word(only->value, "1")));
}

static Status bind_within(const Clause *inner, const AstExpr *ast, AggregateOrder *out) {
    if (!ast->within)
        return STATUS_OK;
    FOR_EACH (written, ast->within->order) {
        AggregateKey key = {.descending = written->descending, .nulls_first = written->nulls_first};
        TRY(bind_expr(inner, written->expr, &key.expr));
        TRY(LIST_PUSH(inner->binder->arena, *out, key, inner->binder->err));
    }
    return STATUS_OK;
}

/* Spark's name for first and its like does not say whether they ignore NULLs. */
static Status name_pick(Binder *binder, const AstExpr *ast, AggregateCall *call) {
    AggregateCall shown = *call;
    shown.arguments.count = 1;
    if (ast->ignore_nulls && strcmp(call->name, "any_value") != 0)
        shown.name = aggregate_picks_end(call) < 0 ? "first" : "last";
    SCOPED(bytes_release) Bytes text = {.budget = binder->arena->budget};
    TRY(explain_call(&shown, &text, binder->err));
    return arena_text(binder->arena, bytes_slice(&text), &call->text, binder->err);
}

Status bind_aggregate_call(const Clause *inner, const AstExpr *ast, AggregateCall *out) {
    Binder *binder = inner->binder;
    TRY(check_modifiers(ast, true, binder->err));
    Exprs arguments = {0};
    if (!counts_rows(ast))
        TRY(bind_exprs(inner, ast->arguments, &arguments));
    if (!ast->arguments.count && strcasecmp(ast->name, "count") == 0)
        return error_set(binder->err, ERR_WRONG_NUM_ARGS__WITHOUT_SUGGESTION,
                         "count needs an argument; count(*) counts rows");
    const AstExpr *first = ast->arguments.count ? ast->arguments.items[0] : NULL;
    if (first && first->kind == AST_STAR && first->parts.count && !ast->distinct &&
        strcasecmp(ast->name, "count") == 0)
        return error_set(binder->err, ERR_INVALID_USAGE_OF_STAR_OR_REGEX,
                         "%.*s is not allowed: use count(*), or name the columns",
                         SLICE_ARGS(ast->text));
    if (ast->ignore_nulls) {
        Expr *yes;
        TRY(expr_literal(binder->expressions, type_simple(TYPE_BOOLEAN), value_integer(true), &yes,
                         binder->err));
        TRY(LIST_PUSH(binder->arena, arguments, yes, binder->err));
    }
    AggregateOrder order = {0};
    TRY(bind_within(inner, ast, &order));
    *out = (AggregateCall){.distinct = ast->distinct};
    TRY(aggregate_bind_within(binder->expressions, ast->name, arguments, order, out, binder->err));
    if (aggregate_picks_end(out) && arguments.count > 1)
        TRY(name_pick(binder, ast, out));
    return ast->filter ? bind_predicate(inner, ast->filter, &out->filter) : STATUS_OK;
}

static Status bind_aggregate(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    if (!clause->grouping)
        return error_set(binder->err, clause->no_aggregate,
                         "the aggregate %.*s is not allowed here", SLICE_ARGS(ast->text));
    Clause inner = clause_of(binder, clause->sees_below ? clause->scope->below : clause->scope);
    inner.no_aggregate = ERR_NESTED_AGGREGATE_FUNCTION;
    inner.select = clause->select;
    inner.enclosing = ast->name;
    AggregateCall call;
    TRY(bind_aggregate_call(&inner, ast, &call));
    if (clause->aggregate_filter && call.filter)
        TRY(expr_and(binder->expressions, EXPRS(clause->aggregate_filter, call.filter),
                     &call.filter, binder->err));
    else if (clause->aggregate_filter)
        call.filter = clause->aggregate_filter;
    if (clause->item)
        clause->item->has_aggregate = true;
    return grouping_add_call(clause->grouping, &call, out);
}

/* ---- Any call ---- */

/* Replaces a schema, in DDL or as JSON, with a NULL of that type. */
static Status bind_schema_text(Binder *binder, Expr **schema) {
    Value text = (*schema)->literal;
    if ((*schema)->kind != EXPR_LITERAL || (*schema)->type->kind != TYPE_STRING || text.is_null)
        return error_set(binder->err, ERR_INVALID_SCHEMA__NON_STRING_LITERAL,
                         "a schema must be a constant string, as in 'id INT, name STRING'");
    const Type *type;
    if (bind_type_text(binder->arena, text.bytes, &type, binder->err) != STATUS_OK)
        return error_prefix(binder->err, "in the schema '%.*s'", SLICE_ARGS(text.bytes));
    return expr_literal(binder->expressions, type, VALUE_NULL, schema, binder->err);
}

/* Spark's functions that Silt lacks, as patterns for name_is_like. */
static const struct {
    const char *names, *reason;
} LACKING[] = {
    {"current_time|make_time|to_time|try_to_time|time_diff|time_trunc", "there is no TIME type"},
    {"st_*", "there are no GEOMETRY and GEOGRAPHY types"},
    {"input_file_block_*", "a file is not read in blocks"},
    {"from_avro|to_avro|schema_of_avro|from_protobuf|to_protobuf", "there is no such codec"},
    {"collate", "strings always compare by their bytes"},
    {"java_method|reflect|try_reflect|unwrap_udt", "it needs a JVM"},
    {"hll_*|kll_*|theta_*|approx_top_k*", "use approx_count_distinct, percentile_approx or mode"},
    {"try_make_interval", "no type holds both months and days"},
};

static Status suggest_function(Binder *binder, const char *name) {
    for (size_t i = 0; i < COUNT_OF(LACKING); i++)
        if (name_is_like(name, LACKING[i].names))
            return error_set(binder->err, ERR_UNSUPPORTED_FEATURE,
                             "the function `%s` is not supported: %s", name, LACKING[i].reason);
    FunctionInfos known = {0};
    TRY(function_list(binder->arena, &known, binder->err));
    const char *best = NULL;
    size_t least = strlen(name) < 5 ? 2 : 3;
    FOR_EACH (function, known) {
        size_t distance = name_distance(name, function->name);
        if (distance < least && isalpha((unsigned char)function->name[0])) {
            best = function->name;
            least = distance;
        }
    }
    if (!best)
        return STATUS_FAILED;
    return error_set(binder->err, ERR_UNRESOLVED_ROUTINE,
                     "cannot resolve the function `%s`; did you mean `%s`?", name, best);
}

static Status bind_host_call(const Clause *clause, const Function *function, const AstExpr *ast,
                             Expr **out) {
    Exprs arguments = {0};
    TRY(bind_exprs(clause, ast->arguments, &arguments));
    return function_call(clause->binder->expressions, function, arguments, out,
                         clause->binder->err);
}

static bool is_negation_by_name(const AstExpr *ast) {
    return strcasecmp(ast->name, "negative") == 0 && !slice_starts_with(ast->text, SLICE("-"));
}

static bool lacks_seed(const char *name, size_t argument_count) {
    static const struct {
        const char *name;
        size_t seed_position;
    } RANDOM[] = {{"rand", 0},    {"randn", 0},   {"random", 0}, {"randstr", 1},
                  {"shuffle", 1}, {"uniform", 2}, {"uuid", 0}};
    for (size_t i = 0; i < COUNT_OF(RANDOM); i++)
        if (name_equals(name, RANDOM[i].name))
            return argument_count == RANDOM[i].seed_position;
    return false;
}

/* The call still prints as it was written. */
static Status add_seed(Binder *binder, const AstExpr *ast, Exprs arguments, Expr **call) {
    const ExprContext *context = binder->expressions;
    Expr *written = *call, *seed;
    TRY(expr_literal(context, type_simple(TYPE_LONG), value_integer(ast->seed), &seed,
                     binder->err));
    TRY(LIST_PUSH(binder->arena, arguments, seed, binder->err));
    TRY(expr_call(context, ast->name, arguments, call, binder->err));
    return expr_print_as(context, written, call, binder->err);
}

Status bind_call(const Clause *clause, const AstExpr *ast, Expr **out) {
    Binder *binder = clause->binder;
    if (strcasecmp(ast->name, "distributed_sequence_id") == 0)
        return bind_row_sequence(clause, out);
    if (strcasecmp(ast->name, "input_file_name") == 0 && !ast->arguments.count) {
        TRY(bind_input_file_name(clause, out));
        return expr_rename(binder, "input_file_name()", out);
    }
    if (is_window_call(ast))
        return bind_window(clause, ast, out);
    if (strcasecmp(ast->name, "grouping") == 0 || strcasecmp(ast->name, "grouping_id") == 0)
        return bind_grouping_test(clause, ast, out);
    if (generator_exists(ast->name))
        return error_set(binder->err,
                         clause->select ? ERR_UNSUPPORTED_GENERATOR__NESTED_IN_EXPRESSIONS
                                        : ERR_UNSUPPORTED_GENERATOR__OUTSIDE_SELECT,
                         "the generator %s must be a whole select item, or stand in FROM",
                         ast->name);
    if (aggregate_exists(ast->name))
        return bind_aggregate(clause, ast, out);
    TRY(check_modifiers(ast, false, binder->err));
    const Function *of_host;
    TRY(statement_find_function(binder->statement, ast->name, &of_host, binder->err));
    if (of_host)
        return bind_host_call(clause, of_host, ast, out);
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        if (strcasecmp(ast->name, FORMS[i].name) == 0)
            return bind_form(clause, &FORMS[i], ast, out);
    if (uses_calendar_interval(ast))
        return bind_calendar_move(clause, ast, out);
    if (is_time_window_call(ast))
        return read_time_window(clause, ast, out);
    if (strcasecmp(ast->name, "struct") == 0)
        return bind_struct(clause, ast, out);
    Exprs arguments = {0};
    TRY(bind_arguments(clause, ast, &arguments));
    if ((strcasecmp(ast->name, "from_json") == 0 || strcasecmp(ast->name, "from_csv") == 0 ||
         strcasecmp(ast->name, "from_xml") == 0) &&
        arguments.count > 1)
        TRY(bind_schema_text(binder, &arguments.items[1]));
    if ((strcasecmp(ast->name, "variant_get") == 0 ||
         strcasecmp(ast->name, "try_variant_get") == 0) &&
        arguments.count > 2)
        TRY(bind_schema_text(binder, &arguments.items[2]));

    if (expr_call(binder->expressions, ast->name, arguments, out, binder->err) != STATUS_OK)
        return binder->err->error_class == ERR_UNRESOLVED_ROUTINE
                   ? suggest_function(binder, ast->name)
                   : STATUS_FAILED;
    if (ast->seed && lacks_seed(ast->name, arguments.count))
        return add_seed(binder, ast, arguments, out);
    return is_negation_by_name(ast) ? expr_name_as_call(binder, "negative", arguments, out)
                                    : STATUS_OK;
}
